//! What the model is told: only what it cannot see for itself, or is known to overlook.
//!
//! Hosts show these sentences outside the tool's result, with more authority, so they hold none of its data.

use toolsight::ingest::hosts::CodingHost;
use toolsight::store::History;
use toolsight::{Observation, Observed, Response, Status};
use toolsight_core::loose_ends::ignored_argument;
use toolsight_core::{plain_name, quoted};

use super::event::HostCall;
use crate::hosts::with_working_command;

/// `None` if the result speaks for itself.
pub fn on_result(call: &HostCall, observed: &Observed, lacks_exit_code: bool) -> Option<String> {
    let Observed { observation, response } = observed;
    let (status, is_fetch) = (observation.status, matches!(response, Response::Http(_)));
    // Such failures are mostly the sandbox's, and Codex has the model ask to leave it and try again.
    let may_be_sandboxed = call.host == CodingHost::Codex && call.is_shell();
    let is_news = match status {
        _ if lacks_exit_code => !status.is_ok(),
        _ if response.is_flagged() && may_be_sandboxed => false,
        // The host has ended the command, and says so itself.
        Status::Timeout if call.is_shell() && !matches!(response, Response::Command(_)) => false,
        // The model knows that it failed, but perhaps not that trying again at once is useless.
        _ if response.is_flagged() && !is_fetch => status.is_transient() || status == Status::Unauthorized,
        Status::Partial => call.is_mcp,
        // What a file or a search holds says nothing of the call that read it.
        _ => !status.is_ok() && (call.is_shell() || call.is_mcp || is_fetch),
    };
    let verdict = is_news.then(|| {
        let is_blocked = matches!(status, Status::Unauthorized | Status::Unavailable | Status::Timeout);
        match lacks_exit_code || (may_be_sandboxed && is_blocked) {
            true => format!("toolsight reads {} as a failure.", result_of(call)),
            false => {
                format!("toolsight reads {} as {status}. {}", result_of(call), sentences(call, observation))
            }
        }
    });
    let ignored = observation.warnings.iter().filter(|_| call.is_mcp).find_map(|it| ignored_argument(it));
    let ignored =
        ignored.map(|name| format!("toolsight: the result shows that the argument {name} had no effect."));
    joined([verdict, ignored])
}

/// The reason for a denial, which the host shows in place of a result.
pub fn on_denial(call: &HostCall, observation: &Observation) -> String {
    joined([Some(sentences(call, observation)), joined(observation.warnings.iter().cloned().map(Some))])
        .unwrap_or_default()
}

/// How to read a result that the host may have cut. `is_whole` says whether we were given all of it.
pub fn on_reading_back(call: &HostCall, id: &str, is_whole: bool, store: Option<&History>) -> String {
    let way = for_shell(call, &format!("run `toolsight read {id}` with --grep or --from."), store);
    let part = if is_whole { "" } else { "the start and the end of " };
    format!("toolsight has kept {part}{}. If it was cut, {way}", result_of(call))
}

/// The observation that takes the place of a command's output, and of the host's word on its exit code.
pub fn view(call: &HostCall, observed: &Observed, store: Option<&History>) -> String {
    let Observed { observation, response } = observed;
    let (ours, data) = observation.text.split_at(observation.text.find("\n<data").unwrap_or(0));
    // With no key to the statuses, a model may take `partial` for half a success, and reading on for a duty.
    let ours = match response {
        Response::Command(_) if observation.ok && !response.is_flagged() => ours
            .replacen('\n', "\nExit code 0.\n", 1)
            .replacen("\nNext: run `", "\nFor what is not shown, run `", 1),
        _ => ours.to_owned(),
    };
    for_shell(call, &ours, store) + data
}

fn for_shell(call: &HostCall, text: &str, store: Option<&History>) -> String {
    // Codex runs commands in a login shell, whose profile may set a `PATH` without us.
    with_working_command(text, store, call.host != CodingHost::Codex)
}

/// Hosts gather the notes on calls that were made together, so a note says which command it is about.
fn result_of(call: &HostCall) -> String {
    call.command().map_or_else(|| "this result".to_owned(), |it| format!("the result of {}", quoted(&it)))
}

pub fn joined(sentences: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    sentences.into_iter().flatten().reduce(|all, next| format!("{} {next}", all.trim_end()))
}

fn sentences(call: &HostCall, observation: &Observation) -> String {
    // "Bash was refused access" would read as the host's own permission check.
    let message = observation.message.as_ref().map(|message| match message.split_once(' ') {
        Some((first, rest)) if first == call.name && call.is_shell() => format!("The command {rest}"),
        _ => message.clone(),
    });
    // With no cause to act on, the step is only to read the output.
    let has_step = !call.is_shell() || observation.status != Status::Error;
    let next = observation.next.as_ref().filter(|_| has_step).map(|next| {
        let next = next.replacen(
            &format!("call {} ", call.tool.name),
            &format!("call {} ", plain_name(&call.name)),
            1,
        );
        let cursor = observation.cursor.as_deref().map(quoted);
        format!("Next: {}", cursor.map_or(next.clone(), |cursor| next.replace(&cursor, "from the result")))
    });
    joined([message, next]).unwrap_or_default()
}
