//! What the model is told: only what it cannot see for itself, or is known to overlook.
//!
//! Hosts show these sentences outside the tool's result, with more authority, so they hold none of its data.

use toolsight::ingest::hosts::CodingHost;
use toolsight::store::{History, Location};
use toolsight::{Observation, Observed, Response, Status};
use toolsight_core::loose_ends::ignored_argument;
use toolsight_core::{plain_name, quoted};

use super::event::HostCall;
use crate::hosts::{own_path, shell_word};

/// `None` if the result speaks for itself.
pub fn on_result(call: &HostCall, observed: &Observed) -> Option<String> {
    let Observed { observation, response } = observed;
    let (status, is_fetch) = (observation.status, matches!(response, Response::Http(_)));
    let is_news = match status {
        // Such failures are mostly the sandbox's, and Codex has the model ask to leave it and try again.
        _ if response.is_flagged() && call.host == CodingHost::Codex && call.is_shell() => false,
        // The model knows that it failed, but perhaps not that trying again at once is useless.
        _ if response.is_flagged() && !is_fetch => status.is_transient() || status == Status::Unauthorized,
        Status::Partial => call.is_mcp,
        // What a file or a search holds says nothing of the call that read it.
        _ => !status.is_ok() && (call.is_shell() || call.is_mcp || is_fetch),
    };
    let verdict =
        is_news.then(|| format!("toolsight reads this result as {status}. {}", sentences(call, observation)));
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

pub fn read_back(id: &str) -> String {
    format!("toolsight has kept this output. If it was cut, run `toolsight read {id}` with --grep or --from.")
}

/// Makes our first mention of `toolsight read` a command that works in the agent's shell.
pub fn with_working_command(text: &str, store: Option<&History>) -> String {
    if !text.contains("`toolsight read ") {
        return text.to_owned();
    }
    let own =
        own_path().ok().filter(|own| toolsight::os::find_program("toolsight").is_none_or(|it| it != *own));
    let program = own.map_or_else(|| "toolsight".to_owned(), |own| shell_word(&own));
    // A URL may hold a password, and a shell that has the hook's environment finds it there.
    let option = match store.map(History::location) {
        Some(place @ Location::File(path)) if Location::usual().ok().as_ref() != Some(place) => {
            format!("--store {} ", shell_word(&path.to_string_lossy()))
        }
        _ => String::new(),
    };
    text.replacen("`toolsight read ", &format!("`{program} read {option}"), 1)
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
    let next = observation.next.as_ref().map(|next| {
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
