//! Whether a JSON object is the call's envelope or data that happens to have the same keys, and what its error says.

use super::{Facts, Role, is_refused_request, sort_error};
use crate::Status::{BadOutput, InvalidInput, NotFound, RateLimited, Unauthorized};
use crate::classify::data::keys::{self, CODE, ERROR, MESSAGE, STATUS};
use crate::classify::data::phrases::{JSON_STORES, NO_ERROR, OWN_STATE, PROCESSES};
use crate::classify::parse::{
    Member, Object, Trace, holds_something, is_container, is_set, is_vacant, only_item, says,
};
use crate::classify::text::{WordList, head};
use crate::json::{Kind, Node, RawJson};
use crate::{Effect, Verdict};

impl<'a> Facts<'a> {
    /// Whether the outer object is the tool's own word. A stored file's is not, unless it speaks like the tool.
    pub fn speaks_for_call(&self) -> bool {
        let is_own = || {
            let extension = self.path().and_then(|path| path.rsplit('.').next());
            // A value that is stored under a key often holds that key.
            let is_keyed = self.arguments.get("key").is_some();
            let target = if is_keyed { "@ not found, @ does not exist, not found :? @" } else { "@" };
            let may_hold_json = match extension {
                Some(extension) => "json jsonl ndjson log out har snap".holds(extension),
                None => is_keyed || self.http().is_some() || self.tool_words().any_of(JSON_STORES),
            };
            extension.is_some_and(|it| "md py rs docx xlsx pdf csv".holds(it))
                || self.arguments.mask(self.text).has(target)
                // A stored text comes as itself, so a place for it that was left empty is the tool's.
                || self.object.get("content").is_some_and(Node::is_null)
                || (!may_hold_json && self.is_bare())
        };
        let is_short_answer =
            self.role == Role::Content && self.command().is_none() && self.text.len() < 1000;
        !self.object.members.is_empty()
            && !is_vocabulary(&self.object)
            && (!self.is_content() || (is_short_answer && is_own()))
    }

    /// The members that are the answer itself, as opposed to the envelope and echoed arguments.
    pub fn payload(&self) -> impl Iterator<Item = &Member<'a>> {
        let envelope =
            [keys::SUCCESS_FLAGS, keys::FAILURE_FLAGS, STATUS, ERROR, MESSAGE, CODE, keys::ERROR_CONTEXT];
        self.object.members.iter().filter(move |it| {
            let is_reply = it.key.is("result response messages") && is_container(it.value);
            (is_reply || !envelope.iter().any(|&keys| it.key.is(keys)))
                && holds_something(it.value, 2)
                && (is_container(it.value) || !self.arguments.holds(&it.value.to_text()))
        })
    }

    /// Whether the envelope holds no answer.
    pub fn is_bare(&self) -> bool {
        self.payload().next().is_none()
    }

    /// Whether the call asks how something else is getting on.
    pub fn watches(&self) -> bool {
        self.role != Role::Write && self.tool_words().has("status|state|progress|health|poll|wait, _ result")
    }

    /// Whether the call is about something that runs, and so has failures of its own.
    pub fn names_process(&self) -> bool {
        self.tool_words().iter().any(|word| PROCESSES.holds(word.strip_suffix('s').unwrap_or(word)))
    }

    /// Whether the object describes a stored thing or another process, whose failure is not this call's.
    pub fn is_about_something_else(&self) -> bool {
        // "Failed" is what became of the thing that was looked up, where "error" is how envelopes put it.
        let has_failed = || self.is_looked_up() && self.object.says("status state", "^ failed|failure");
        let is_missing = || {
            self.arguments
                .mask(&describe(&self.object, 2))
                .has("@ * not found|exist, not found :? @, no such")
        };
        let is_report = self.object.is_record() || self.role == Role::Check || self.watches();
        (is_report || has_failed() || self.has_own_life()) && !is_missing()
    }

    /// Whether a read returned a thing with a life of its own: it is in a state that no envelope reports, or it is
    /// something that runs, is described by more than its error, and that error is no refusal of the read.
    pub fn has_own_life(&self) -> bool {
        let object = &self.object;
        let has_state = object.says("state phase status", OWN_STATE)
            || object.says("state phase", "^ failed $")
            || object.flag("done finished").is_some();

        let is_described = || {
            self.payload().any(|it| !it.key.is("data items results"))
                || object.says("status result", "^ failed|failure $")
        };
        let is_refusal =
            || matches!(sort_error("", &describe(object, 2)).status, NotFound | Unauthorized | RateLimited);
        let is_run = || self.names_process() && is_described() && !is_refusal();
        self.only_reads && !object.has("data jsonrpc") && (has_state || is_run())
    }

    /// Whether the object names itself by the id that a read asked for.
    pub fn is_looked_up(&self) -> bool {
        let last =
            self.address().filter(|_| self.only_reads).and_then(|it| it.rsplit_once('/')).map(|it| it.1);
        let is_asked =
            |value: &str| (self.role == Role::Lookup && self.arguments.holds(value)) || last == Some(value);
        let mut values = self.object.members.iter().map(|member| member.value);
        values.any(|it| !is_container(it) && !is_vacant(it) && is_asked(&it.to_text()))
    }

    /// The error in a list whose one item holds nothing else, unless the call asked for such items.
    pub fn sole_error(&self, list: Node<'_>) -> Option<String> {
        let mut only = Object::of(only_item(list)?);
        only.members.retain(|it| is_set(it.value) && !self.arguments.holds(&it.value.to_text()));
        let is_sole = matches!(only.members[..], [it] if it.key.is("error") && is_error(it.value));
        let was_asked_for = || {
            self.tool_words().any_of("log logs")
                || self.arguments.iter().any(|it| it.value.contains("=error") || it.value == "error")
        };
        (is_sole && !was_asked_for()).then(|| describe(&only, 2))
    }

    /// The verdict on an envelope that is known to report a failure, with its code, message and details.
    pub fn envelope_failure(&self, http_status: Option<u16>) -> Verdict {
        let outer = &self.object;
        let error = outer.set(ERROR).map(|error| error.items().next().unwrap_or(error));
        let inner = error.map(Object::of).unwrap_or_default();
        let code =
            inner.all(CODE).chain(outer.all(CODE)).find(|it| !is_container(it.value) && is_set(it.value));
        let numbered = if inner.integer(CODE).is_some() { &inner } else { outer };
        let text = error.filter(|it| it.kind() == Kind::String);
        let message = inner.set(MESSAGE).or(text).or_else(|| outer.set(MESSAGE)).map(Node::to_text);
        let mut verdict = match message.as_deref().and_then(Trace::find) {
            Some(trace) => self.trace_failure(trace, http_status),
            None => self.failure_with_code(&describe(outer, 3), http_status.or(numbered.failure_code(CODE))),
        };
        if verdict.excerpt.is_none() {
            verdict.evidence = message.map(|message| head(&message, 500).to_owned()).or(verdict.evidence);
        }
        // An SDK gives the same code to a result that it cannot send, by which time the tool has run.
        if numbered.integer(CODE).is_some_and(is_refused_request) && verdict.status != BadOutput {
            verdict = Verdict { status: InvalidInput, effect: Some(Effect::None), ..verdict };
        }
        let code = code.filter(|it| !it.key.is("status")).map(|it| head(&it.value.to_text(), 100).to_owned());
        let details = error.filter(|&it| is_container(it) && it.raw().len() < 2000);
        Verdict {
            code: code.or(verdict.code),
            details: details.and_then(|it| RawJson::parse(it.raw()).ok()),
            ..verdict
        }
    }
}

/// Whether `error` is one entry in a set of labels, colours or switches, beside `ok`, `warn` and their kin.
fn is_vocabulary(object: &Object<'_>) -> bool {
    let Some(error) = object.get("error") else { return false };
    let is_label = |it: &Member<'_>| match error.kind() {
        kind if kind != it.value.kind() => false,
        Kind::String => {
            (it.key.is("ok success cancel retry loading") && !says(it.value, "^ true|false|no|yes|# $, ^ $"))
                || (it.key.is("warn warning") && !it.value.raw().contains(' ') && !error.raw().contains(' '))
        }
        kind => kind == Kind::Bool && it.key.is("warn info debug"),
    };
    object.members.iter().any(is_label) && !object.has(CODE)
}

/// Whether the value of an error key reports an error, as opposed to its absence, a measurement or a colour.
pub fn is_error(value: Node<'_>) -> bool {
    match value.kind() {
        Kind::String => {
            let text = head(value.raw(), 40).trim_matches(['"', '\'', '±', '%', ' ']);
            let is_colour = |hex: &str| matches!(hex.len(), 3 | 6) && u32::from_str_radix(hex, 16).is_ok();
            !(text.parse::<f64>().is_ok()
                || text.strip_prefix('#').is_some_and(is_colour)
                || says(value, NO_ERROR))
        }
        Kind::Object if value.raw().len() < 200 => {
            let inner = Object::of(value);
            holds_something(value, 1)
                && !matches!(inner.integer(CODE), Some(0 | 200))
                && !inner.says("code", "^ ok|success $, ^ no error $")
                && (inner.has("code") || inner.members.iter().any(|it| it.value.kind() != Kind::Number))
        }
        Kind::Object | Kind::Array => {
            !value.is_empty() && value.items().next().is_none_or(|it| it.kind() != Kind::Number)
        }
        _ => false,
    }
}

/// The codes and messages in an error, as one text. Keys are left out: `"timeout": false` says nothing.
pub fn describe(object: &Object<'_>, depth: usize) -> String {
    let is_telling = |it: &&Member<'_>| {
        [ERROR, MESSAGE, CODE, STATUS].iter().any(|&keys| it.key.is(keys))
            || it.key.is("errortype extensions details data body")
            || it.key.is(keys::STEP_ERRORS)
            || (it.key.is("content") && it.value.kind() == Kind::Array)
    };
    let part = |member: &Member<'_>| {
        let value = member.value.items().next().unwrap_or(member.value);
        // Validation errors are often a map from a field to its complaint.
        let by_field = || {
            value.entries().next().filter(|_| member.key.is("errors")).map(|it| head(it.1.raw(), 300).into())
        };
        match value.kind() {
            Kind::Object if depth > 0 => {
                Some(describe(&Object::of(value), depth - 1)).filter(|it| !it.is_empty()).or_else(by_field)
            }
            _ => value.as_str().filter(|text| !text.is_empty()).map(|text| head(&text, 600).to_owned()),
        }
    };
    object.members.iter().filter(is_telling).filter_map(part).collect::<Vec<_>>().join("; ")
}
