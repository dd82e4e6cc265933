//! What the words of a failure prove about the call: whether their cause is the call's, and whether a write was
//! refused before it ran.

use super::cause::{Cause, LONGEST_ERROR, is_misfit};
use super::{Facts, Role, WorkDone};
use crate::Status::{Error, InvalidInput, NotFound, RateLimited, Unauthorized, Unavailable};
use crate::classify::data::messages::{HALF_DONE, ONLY_WANTED};
use crate::classify::parse::Trace;
use crate::classify::parse::output::is_diagnostic;
use crate::classify::parse::{markup, wait};
use crate::classify::signal::inferred;
use crate::classify::text::{Words, head, lines};
use crate::{Basis, Effect, Response, Verdict};

/// The most of the tool's own words that a verdict keeps.
const LONGEST_EVIDENCE: usize = 500;

/// How SDKs and runtimes pass on an exception without its class.
const UNCAUGHT: &str = "^ error executing|calling tool, errno #, os error #, # client|server error :, \
    ^ error? :? enoent|eacces|eperm|eexist|eisdir|enotdir :";
/// How SDKs refuse arguments, which they do before they call the tool.
const ARGUMENT_CHECKS: &str = "input validation error, invalid arguments|params, unknown tool, ^ * tool _ not found, \
    validation error|errors for call, validation error|errors for * arguments";
/// Steps that follow a write's work.
const LATER_STEPS: &str = "notify|notifying|notification|confirmation|receipt|webhook|audit";

/// Where the words of a failure come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The tool chose them as its answer.
    Reported,
    /// They are the message of an exception that the tool did not catch.
    Uncaught,
    /// They are an exception with its class or its stack trace.
    Crash,
}

impl Facts<'_> {
    /// The verdict on a whole result that the wire calls a failure.
    pub fn reported_failure(&self, http_status: Option<u16>) -> Verdict {
        let verdict = match self.prose().and_then(Trace::find) {
            Some(trace) => self.trace_failure(trace, http_status),
            None if !self.object.members.is_empty() => self.envelope_failure(http_status),
            None if self.text.starts_with('<') => self.markup_failure(http_status),
            None => self.failure_with_code(self.text, http_status),
        };
        Verdict { basis: if verdict.status == Error { Basis::Protocol } else { verdict.basis }, ..verdict }
    }

    pub fn trace_failure(&self, trace: Trace<'_>, http_status: Option<u16>) -> Verdict {
        let telling = head(trace.telling, LONGEST_ERROR);
        let verdict =
            self.failure_of(telling, Cause::of(&self.arguments.mask(telling), http_status), Origin::Crash);
        Verdict { excerpt: verdict.evidence.clone(), ..verdict }
    }

    /// The verdict on HTML or XML that is known to report a failure.
    pub fn markup_failure(&self, http_status: Option<u16>) -> Verdict {
        let text = markup::visible_text(self.text);
        let mut verdict = self.failure_with_code(&text, http_status);
        // SOAP sends every fault as a 500, and says in the fault whose it is.
        if matches!(verdict.status, Error | InvalidInput) && head(self.text, markup::WINDOW).contains("Fault")
        {
            verdict = self.failure(&text);
            if verdict.status == Error && Words::of(head(&text, 40)).has("^ _? client|sender") {
                verdict = Verdict { status: InvalidInput, effect: Some(Effect::None), ..verdict };
            }
        }
        let is_long_page = markup::is_html(self.text) && self.text.len() > 1000;
        Verdict { excerpt: verdict.evidence.clone().filter(|_| is_long_page), ..verdict }
    }

    /// The verdict on a failure that `text` describes.
    pub fn failure(&self, text: &str) -> Verdict {
        self.failure_with_code(text, None)
    }

    /// The same, where an HTTP status is known apart from the text.
    pub fn failure_with_code(&self, text: &str, http_status: Option<u16>) -> Verdict {
        let text = head(text.trim(), LONGEST_ERROR);
        let words = self.arguments.mask(text);
        self.failure_of(text, Cause::of(&words, http_status), self.origin(text, &words))
    }

    /// The same, where the cause and the origin are known.
    pub fn failure_of(&self, text: &str, mut cause: Cause, origin: Origin) -> Verdict {
        let words = self.arguments.mask(text);
        // A status on the wire is the service's own word on this request.
        let is_on_wire = self.http().is_some_and(|http| http.status >= 400);
        if !is_on_wire && !self.is_cause_of_call(text, &words, cause, origin) {
            cause.status = Error;
        }
        let mut verdict = inferred(cause.status);
        verdict.evidence = Some(head(text, LONGEST_EVIDENCE).to_owned()).filter(|text| !text.is_empty());
        verdict.code = cause.http_status.map(|code| code.to_string());
        if cause.status.is_transient() {
            let whole = head(self.text, LONGEST_ERROR);
            verdict.retry_after_s = (cause.retry_after_s.or_else(|| wait::in_words(&Words::of(whole))))
                .or_else(|| wait::until_named_time(whole, self.evidence.now));
        }
        // A command line that is cut off may have done more than it seemed to.
        let is_cut_off = self.role == Role::Shell && cause.status == Unavailable && !cause.unreached;
        if !self.only_reads || (is_cut_off && !self.evidence.call.tool.is_read_only()) {
            let origin = if is_on_wire { Origin::Reported } else { origin };
            // An edit that does not match quotes its text, which may say anything.
            let admits_work = !is_misfit(&words) && self.admits_work(&words);
            let was_refused = !admits_work && self.was_refused(&words, cause, origin);
            verdict.effect = Some(if was_refused { Effect::None } else { Effect::Unknown });
        }
        verdict
    }

    fn origin(&self, text: &str, words: &Words) -> Origin {
        if names_exception(text) || (self.json.is_err() && Trace::find(self.text).is_some()) {
            Origin::Crash
        } else if words.has(UNCAUGHT) || matches!(self.evidence.response, Response::RpcError(_)) {
            Origin::Uncaught
        } else {
            Origin::Reported
        }
    }

    /// Whether a cause is about this call, and not about the code that it ran or some file of the tool's own.
    fn is_cause_of_call(&self, text: &str, words: &Words, cause: Cause, origin: Origin) -> bool {
        let runs_code = self.command().is_some() || self.role == Role::Shell;
        if (runs_code && origin == Origin::Crash) || lines(text).any(is_diagnostic) {
            return false;
        }
        let mut named = named_things(text).peekable();
        let names_something = named.peek().is_some();
        let echoes = words.any_of("@") || named.any(|thing| self.arguments.mentions(thing));
        let is_about_file = || words.has("no such file, file not found, enoent");
        match cause.status {
            _ if echoes || cause.http_status.is_some() => true,
            NotFound if names_something => false,
            NotFound => !is_about_file() || runs_code || self.path().is_some(),
            InvalidInput if origin == Origin::Crash => {
                self.role == Role::Query || words.has(ARGUMENT_CHECKS) || self.names_parameter(words)
            }
            _ => true,
        }
    }

    fn names_parameter(&self, words: &Words) -> bool {
        self.arguments
            .iter()
            .any(|it| Words::of(&it.name).iter().any(|name| words.iter().any(|word| word == name)))
    }

    fn admits_work(&self, words: &Words) -> bool {
        (words.has(HALF_DONE) && !words.has(ONLY_WANTED))
            || WorkDone::of(self).is_some()
            || (words.has(LATER_STEPS) && !self.tool_words().has(LATER_STEPS))
    }

    /// Whether the call was turned away before it ran. An exception can come from anywhere in a tool's code,
    /// and a tool that cannot reach one service may have finished with another.
    fn was_refused(&self, words: &Words, cause: Cause, origin: Origin) -> bool {
        let is_refusal = matches!(cause.status, InvalidInput | NotFound | Unauthorized | RateLimited)
            && cause.http_status.is_none_or(|code| code < 500);
        if self.role == Role::Query && self.command().is_none() {
            // A database applies a statement whole or not at all.
            return (is_refusal || cause.unreached)
                && self.arguments.sql.as_ref().is_none_or(|sql| sql.verbs().count() == 1);
        }
        (is_refusal && (origin == Origin::Reported || words.has(ARGUMENT_CHECKS)))
            || (cause.unreached && (self.relays_request || self.command().is_some()))
    }
}

/// Whether one of a text's first labels is the class of an exception, such as `KeyError:` or `java.io.IOException:`.
fn names_exception(text: &str) -> bool {
    let labels = head(text, 200).split(": ").take(3).filter_map(|label| label.split_whitespace().next_back());
    labels
        .map(|label| label.strip_suffix("Error").or(label.strip_suffix("Exception")))
        .any(|kind| kind.is_some_and(|kind| kind.ends_with(char::is_alphanumeric)))
}

/// The quoted names and the paths in a message.
fn named_things(text: &str) -> impl Iterator<Item = &str> {
    const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];
    let is_path = |token: &str| {
        token.starts_with('/') || (token.contains('/') && token.contains('.') && !token.contains("://"))
    };
    text.split_whitespace()
        .filter(move |token| {
            (token.starts_with(QUOTES) && token.matches(QUOTES).count() == 2) || is_path(token)
        })
        .map(|token| token.trim_matches(|it: char| !it.is_alphanumeric()))
        .filter(|thing| !thing.is_empty())
}
