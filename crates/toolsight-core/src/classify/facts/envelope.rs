//! Whether a JSON object is the call's envelope or data that happens to have the same keys, and what its error says.

use super::prelude::*;
use crate::classify::data::keys::{CODE, ERROR, MESSAGE, STATUS};
use crate::classify::data::phrases::{JSON_STORES, NO_ERROR, OWN_STATE, PROCESSES};

impl<'a> Facts<'a> {
    /// Whether the outer object is the tool's word on this call.
    pub fn is_envelope(&self) -> bool {
        // `error` may be one in a set of labels, colours or switches.
        let is_vocabulary = self.object.has("warn cancel loading") && !self.object.has(CODE);
        !(is_vocabulary || self.is_stored_text() || self.is_about_something_else())
    }

    /// The call's failure, if the member that shows one stands in its envelope.
    pub fn failure_by(&self, sign: &Member<'_>) -> Option<Signal> {
        self.is_envelope().then(|| Signal::of(Kind::Failure, &sign.quote(), self.envelope_failure(None)))
    }

    /// A stored file may hold any JSON, so that it counts as the tool's only if it speaks like the tool.
    fn is_stored_text(&self) -> bool {
        // A value that is stored under a key often holds that key.
        let is_keyed = self.arguments.has("key");
        let may_hold_json = || match self.path().and_then(|path| path.rsplit('.').next()) {
            Some(extension) => "json jsonl ndjson log out har snap".holds(extension),
            None => is_keyed || self.http().is_some() || self.is_named(JSON_STORES),
        };
        let target = if is_keyed { "@ not found|exist, not found :? @" } else { "@" };
        let is_lone = || self.is_bare() || self.object.has("error");
        let is_message = || self.path().is_some() || (is_lone() && describe(&self.object, 1).contains(' '));
        // A stored text comes as itself, so a place for it that was left empty is the tool's.
        let has_gap = || self.object.get("content").is_some_and(Node::is_null);
        let is_own =
            || self.arguments.mask(self.text).has(target) || has_gap() || (!may_hold_json() && is_message());
        let is_short_answer = self.role == Content && self.command().is_none() && self.text.len() < 1000;
        self.is_content() && !(is_short_answer && is_own())
    }

    /// Whether the object describes a stored thing, another process or what was checked, whose failure is its own.
    fn is_about_something_else(&self) -> bool {
        let object = &self.object;
        let is_described =
            self.payload().any(|it| !it.key.is(keys::RECORD) && !it.key.is("data items results"));
        let is_explained = object.set(ERROR).or(object.set(MESSAGE)).is_some();
        // "Failed" is what became of a thing, where "error" is how envelopes put it.
        let has_failed = object.says("status state result", "^ failed|failure $");
        let is_stored =
            object.is_record() && (is_described || object.has("status state") || self.names_process());
        let is_followed =
            || self.names_process() || self.watches() || (self.is_looked_up() && !object.has(ERROR));
        let has_state = || object.says("state phase status", OWN_STATE) || object.has("done finished");
        let is_report = match self.role {
            _ if object.has("jsonrpc") => false,
            Write => is_stored && object.flag(keys::SUCCESS_FLAGS).is_none(),
            // A checker's own error is one text, alone or beside a flag.
            Check if object.get("error").is_some_and(|it| it.kind() == Json::String) => {
                is_described && !object.has(keys::SUCCESS_FLAGS) && !object.has(STATUS)
            }
            Check => is_described || !object.says(STATUS, "^ error $") || self.is_named("validate lint"),
            _ if !self.only_reads => is_stored,
            _ => is_stored || has_state() || (is_followed() && (is_described || has_failed || !is_explained)),
        };
        let words = || self.arguments.mask(&describe(object, 2));
        let is_kept_out = || {
            !is_stored
                && !has_failed
                && matches!(Cause::of(&words(), None).status, Unauthorized | RateLimited)
        };
        object.has(keys::VERDICT)
            || (is_report && !words().has("@ * not found|exist, not found|exist :|for? @") && !is_kept_out())
    }

    /// The members that are the answer itself, as opposed to the envelope and echoed arguments.
    pub fn payload(&self) -> impl Iterator<Item = &Member<'a>> {
        let envelope =
            [keys::SUCCESS_FLAGS, keys::FAILURE_FLAGS, STATUS, ERROR, MESSAGE, CODE, keys::ERROR_CONTEXT];
        self.object.members.iter().filter(move |it| {
            let is_reply = it.key.is("result response messages") && is_container(it.value);
            (is_reply || !envelope.iter().any(|&keys| it.key.is(keys)))
                && holds_something(it.value, 2)
                && !self.arguments.echo(it.value)
        })
    }

    /// Whether the envelope holds no answer.
    pub fn is_bare(&self) -> bool {
        self.payload().next().is_none()
    }

    /// Whether a key says that the tool did its work, as `moved` does for `move_file`. A switch gives its new state.
    pub fn is_own_deed(&self, key: Key) -> bool {
        let mut stems = ["d", "ed"].iter().filter_map(|end| key.as_str().strip_suffix(end));
        stems.any(|verb| self.is_named(verb)) && !self.is_named("set toggle")
    }

    /// Whether the call asks how something else is getting on.
    pub fn watches(&self) -> bool {
        self.role != Write && self.tool_words().has("status|state|progress|health|poll|wait, _ result")
    }

    /// Whether the call is about something that runs, and so has failures of its own.
    pub fn names_process(&self) -> bool {
        self.tool_words().iter().any(|word| PROCESSES.holds(word.strip_suffix('s').unwrap_or(word)))
    }

    /// Whether the object names itself by the id that a look-up asked for.
    pub fn is_looked_up(&self) -> bool {
        self.role == Lookup && self.object.members.iter().any(|it| self.arguments.echo(it.value))
    }

    /// The verdict on an envelope that is known to report a failure, with its code, message and details.
    pub fn envelope_failure(&self, http_status: Option<u16>) -> Verdict {
        let outer = &self.object;
        let error = outer.set(ERROR).map(|error| error.items().next().unwrap_or(error));
        let inner = error.map(Object::of).unwrap_or_default();
        let numbered = if inner.integer(CODE).is_some() { &inner } else { outer };
        let text = error.filter(|it| it.kind() == Json::String);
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
        let code =
            inner.all(CODE).chain(outer.all(CODE)).find(|it| !is_container(it.value) && is_set(it.value));
        let code = code.filter(|it| !it.key.is("status")).map(|it| head(&it.value.to_text(), 100).to_owned());
        let details = error.filter(|&it| is_container(it) && it.raw().len() < 2000);
        let details = details.and_then(|it| RawJson::parse(it.raw()).ok());
        Verdict { code: code.or(verdict.code), details, ..verdict }
    }
}

/// Whether the value of an error key reports an error, as opposed to its absence or a measurement.
pub fn is_error(value: Node<'_>) -> bool {
    match value.kind() {
        Json::String => !says(value, NO_ERROR),
        Json::Object if value.raw().len() < 200 => {
            let inner = Object::of(value);
            holds_something(value, 1)
                && !inner.says(CODE, "^ ok|success|0|200 $, ^ no error $")
                && (inner.has("code") || inner.members.iter().any(|it| it.value.kind() != Json::Number))
        }
        Json::Array => value.items().next().is_some_and(|it| it.kind() != Json::Number),
        kind => kind == Json::Object,
    }
}

/// The codes and messages in an error, as one text. Keys are left out: `"timeout": false` says nothing.
pub fn describe(object: &Object<'_>, depth: usize) -> String {
    let telling = [ERROR, MESSAGE, CODE, STATUS, keys::ERROR_PARTS];
    let part = |member: &Member<'_>| {
        let value = member.value.items().next().unwrap_or(member.value);
        // Validation errors are often a map from a field to its complaint.
        let by_field =
            || Some(head(value.entries().next().filter(|_| member.key.is("errors"))?.1.raw(), 300).into());
        match value.kind() {
            Json::Object if depth > 0 => {
                Some(describe(&Object::of(value), depth - 1)).filter(|it| !it.is_empty()).or_else(by_field)
            }
            _ => value.as_str().filter(|text| !text.is_empty()).map(|text| head(&text, 600).to_owned()),
        }
    };
    let members = object.members.iter().filter(|it| telling.iter().any(|&keys| it.key.is(keys)));
    members.filter_map(part).collect::<Vec<_>>().join("; ")
}
