//! What the words of a failure prove about the call: whether their cause is the call's, and whether a write was
//! refused before it ran.

use super::arguments::Argument;
use super::prelude::*;
use crate::classify::data::causes::*;
use crate::classify::parse::output::is_diagnostic;

/// The most of the tool's own words that a verdict keeps.
const LONGEST_EVIDENCE: usize = 500;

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
        // SOAP sends every fault as a 500, and says in the fault whose it is.
        let is_fault = markup::tags(self.text).any(|tag| tag == "Fault");
        let status = opens(&text, "^ _? client|sender").then_some(400);
        let verdict = self.failure_with_code(&text, if is_fault { status } else { http_status });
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
            let texts = [text, head(self.text, LONGEST_ERROR)];
            verdict.retry_after_s = texts.iter().find_map(|text| wait::in_text(text, self.evidence.now));
        }
        // A command line that is cut off may have done more than it seemed to.
        let is_cut_off = self.role == Shell && cause.status == Unavailable && !cause.unreached;
        if !self.only_reads || (is_cut_off && !self.evidence.call.tool.is_read_only()) {
            let origin = if is_on_wire { Origin::Reported } else { origin };
            // An edit that does not match quotes its text, which may say anything.
            let admits_work = !words.has(MISFIT) && self.admits_work(text, &words);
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
        let runs_code = self.command().is_some() || self.role == Shell;
        if (runs_code && origin == Origin::Crash) || lines(text).any(is_diagnostic) {
            return false;
        }
        let mut named = named_things(text).peekable();
        let names_something = named.peek().is_some();
        let echoes = words.any_of("@") || named.any(|thing| self.arguments.mentions(thing));
        let is_about_file = || words.has("no such file, file|path not found, file|path specified, enoent");
        let is_named = |it: &Argument<'_>| Words::of(&it.name).iter().any(|name| words.any_of(name));
        match cause.status {
            _ if echoes || cause.http_status.is_some() => true,
            NotFound if names_something => false,
            NotFound => !is_about_file() || runs_code || self.path().is_some(),
            InvalidInput if origin == Origin::Crash => {
                self.role == Query || words.has(ARGUMENT_CHECKS) || self.arguments.iter().any(is_named)
            }
            _ => true,
        }
    }

    fn admits_work(&self, text: &str, words: &Words) -> bool {
        let reports_work = |clause: Words| clause.any_of(WORK_DONE) && !clause.any_of(NOT_A_REPORT);
        (words.has(HALF_DONE) && !words.has(ONLY_WANTED))
            || clauses(text).skip(1).map(|clause| self.arguments.mask(clause)).any(reports_work)
            || (words.any_of(LATER_STEPS) && !self.is_named(LATER_STEPS))
    }

    /// Whether the call was turned away before it ran. An exception can come from anywhere in a tool's code,
    /// and a tool that cannot reach one service may have finished with another.
    fn was_refused(&self, words: &Words, cause: Cause, origin: Origin) -> bool {
        let is_refusal = matches!(cause.status, InvalidInput | NotFound | Unauthorized | RateLimited)
            && cause.http_status.is_none_or(|code| code < 500);
        if self.role == Query && self.command().is_none() {
            // A database applies a statement whole or not at all.
            return (is_refusal || cause.unreached)
                && self.arguments.sql.as_ref().is_none_or(|sql| sql.verbs().count() == 1);
        }
        (is_refusal && (origin == Origin::Reported || words.has(ARGUMENT_CHECKS)))
            || (cause.unreached && (self.relays_request() || self.command().is_some()))
    }
}

/// Whether one of a text's first labels is the class of an exception, such as `KeyError:` or `java.io.IOException:`.
fn names_exception(text: &str) -> bool {
    let mut labels =
        head(text, 200).split(": ").take(3).filter_map(|label| label.split_whitespace().next_back());
    labels.any(|label| opens(label.rsplit('.').next().unwrap_or(label), "_ error|exception $"))
}

/// The quoted names and the paths in a message.
fn named_things(text: &str) -> impl Iterator<Item = &str> {
    const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];
    let is_path =
        |it: &str| it.starts_with('/') || (it.contains('/') && it.contains('.') && !it.contains("://"));
    let is_quoted = |it: &str| it.starts_with(QUOTES) && it.matches(QUOTES).count() == 2;
    let things = text.split_whitespace().filter(move |it| is_quoted(it) || is_path(it));
    things.map(|it| it.trim_matches(|it: char| !it.is_alphanumeric())).filter(|it| !it.is_empty())
}
