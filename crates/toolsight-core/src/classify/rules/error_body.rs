//! Reads the code, message and details out of an envelope that reports a failure.

use super::standing::{CODE_KEYS, ERROR_KEYS, MESSAGE_KEYS, STATUS_KEYS};
use super::wire;
use crate::Status::{BadOutput, InvalidInput};
use crate::classify::object::{Member, Object, is_container, is_set};
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::head;
use crate::json::{Kind, Node, RawJson};
use crate::{Effect, Verdict};

/// The verdict on an envelope that is known to report a failure.
pub(super) fn failure(subject: &Subject<'_>, http_status: Option<u16>) -> Verdict {
    let outer = &subject.object;
    let error = outer.set(ERROR_KEYS).map(|error| error.items().next().unwrap_or(error));
    let inner = error.map(Object::of).unwrap_or_default();
    let code = [&inner, outer]
        .into_iter()
        .find_map(|object| object.all(CODE_KEYS).find(|it| !is_container(it.value) && is_set(it.value)));
    let number = inner.integer(CODE_KEYS).or_else(|| outer.integer(CODE_KEYS));
    let relayed = number.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code));
    let message = (inner
        .set(MESSAGE_KEYS)
        .or(error.filter(|it| it.kind() == Kind::String))
        .or_else(|| outer.set(MESSAGE_KEYS)))
    .map(Node::to_text);
    let mut verdict = match message.as_deref().and_then(Trace::find) {
        Some(trace) => wire::trace_failure(subject, trace, http_status),
        None => subject.failure_with_code(&describe(outer, 3), http_status.or(relayed)),
    };
    if verdict.excerpt.is_none() {
        verdict.evidence = message.map(|message| head(&message, 500).to_owned()).or(verdict.evidence);
    }
    // An SDK gives the same code to a result that it cannot send, by which time the tool has run.
    if number.is_some_and(wire::is_refused_request) && verdict.status != BadOutput {
        verdict = Verdict { status: InvalidInput, effect: Some(Effect::None), ..verdict };
    }
    verdict.code = code
        .filter(|it| !it.key.is("status"))
        .map(|it| head(&it.value.to_text(), 100).to_owned())
        .or(verdict.code);
    verdict.details = error
        .filter(|&it| is_container(it) && it.raw().len() < 2000)
        .and_then(|it| RawJson::parse(it.raw()).ok());
    verdict
}

/// The codes and messages in an error, as one text. Keys are left out: `"timeout": false` says nothing.
pub(super) fn describe(object: &Object<'_>, depth: usize) -> String {
    let is_telling = |member: &&Member<'_>| {
        [ERROR_KEYS, MESSAGE_KEYS, CODE_KEYS, STATUS_KEYS, "errortype extensions details data body"]
            .iter()
            .any(|keys| member.key.is(keys))
    };
    let is_blocks = |member: &&Member<'_>| member.key.is("content") && member.value.kind() == Kind::Array;
    let parts =
        object.members.iter().filter(|member| is_telling(member) || is_blocks(member)).filter_map(|member| {
            let value = member.value.items().next().unwrap_or(member.value);
            match value.kind() {
                Kind::String => Some(head(&value.to_text(), 600).to_owned()),
                Kind::Object if depth > 0 => {
                    // Validation errors are often a map from a field to its complaint.
                    let by_field = || {
                        value
                            .entries()
                            .next()
                            .filter(|_| member.key.is("errors"))
                            .map(|(_, it)| head(it.raw(), 300).to_owned())
                    };
                    Some(describe(&Object::of(value), depth - 1))
                        .filter(|text| !text.is_empty())
                        .or_else(by_field)
                }
                _ => None,
            }
        });
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}
