//! The headers in which a sessionless request repeats parts of its body, for whatever routes it.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::PROTOCOL_VERSION;
use super::marks::{Mark, PARAM_PREFIX, without_zero_fraction};
use crate::mcp::Message;
use crate::mcp::message::PROTOCOL_VERSION_KEY;

const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

const OPENING: &str = "=?base64?";
const CLOSING: &str = "?=";

/// Each header that is due, with its value; `None` for one that must be left out.
fn due<'a>(request: &'a Message, marks: &[Mark]) -> Vec<(HeaderName, Option<Cow<'a, str>>)> {
    let key = match request.method() {
        Some("tools/call" | "prompts/get") => Some("name"),
        Some("resources/read") => Some("uri"),
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => Some("taskId"),
        _ => None,
    };
    let name = key.and_then(|key| request.param(key)?.as_str()).map(|name| (NAME, Some(name)));
    let arguments = if marks.is_empty() { None } else { request.param("arguments") };
    let standard = [(PROTOCOL_VERSION, revision(request)), (METHOD, request.method().map(Cow::from))];
    let marked = marks.iter().map(|mark| (mark.header.clone(), mark.value(arguments)));
    standard.into_iter().chain(name).chain(marked).collect()
}

/// The revision that a sessionless request names in its body.
pub(super) fn revision(request: &Message) -> Option<Cow<'_, str>> {
    request.meta()?.get_str(PROTOCOL_VERSION_KEY)
}

/// Sets the headers from the body, in place of any that were there.
pub(super) fn set(headers: &mut HeaderMap, request: &Message, marks: &[Mark]) {
    for (name, value) in due(request, marks) {
        headers.remove(&name);
        headers.extend(value.map(|value| (name, encode(&value))));
    }
}

/// Checks a client's headers against its body. The error says which one differs.
#[cfg_attr(not(feature = "listen"), expect(dead_code))]
pub(super) fn check(headers: &HeaderMap, request: &Message, marks: &[Mark]) -> Result<(), String> {
    for (name, expected) in due(request, marks) {
        let is_param = name.as_str().starts_with(PARAM_PREFIX);
        let agrees = |given: &HeaderValue, expected: &str| match is_param || name == NAME {
            true => decode(given).is_some_and(|it| it == expected || without_zero_fraction(&it) == expected),
            false => given == expected,
        };
        let mut given = headers.get_all(&name).iter();
        let problem = match (given.next(), given.next(), expected) {
            (None, _, None) => continue,
            (Some(given), None, Some(expected)) if agrees(given, &expected) => continue,
            (None, ..) => "is missing",
            (_, Some(_), _) => "is given twice",
            _ => "does not match the body",
        };
        return Err(format!("Header mismatch: {name} {problem}"));
    }
    Ok(())
}

fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with(OPENING) && text.ends_with(CLOSING));
    let text =
        if is_plain { text.to_owned() } else { [OPENING, &BASE64_STANDARD.encode(text), CLOSING].concat() };
    HeaderValue::try_from(text).expect("the text is printable ASCII")
}

fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    match text.strip_prefix(OPENING).and_then(|rest| rest.strip_suffix(CLOSING)) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_a_header_cannot_hold_is_encoded() {
        for (text, is_encoded) in [
            ("eu west", false),
            ("", false),
            ("Köln", true),
            (" a", true),
            ("a\r\nB: c", true),
            ("=?base64?a?=", true),
        ] {
            let value = encode(text);
            assert_eq!(value != text, is_encoded, "{text}");
            assert_eq!(decode(&value).as_deref(), Some(text));
        }
        assert_eq!(decode(&HeaderValue::from_static("=?base64?!?=")), None);
    }
}
