//! JSON as people write it: with comments and trailing commas, and with slips.

use toolsight_core::json::SyntaxError;
use toolsight_core::text::saved;

/// The text with spaces in place of its comments and trailing commas, so that every offset stays.
pub fn without_extras(text: String) -> String {
    let mut bytes = text.into_bytes();
    let (mut at, mut previous, mut comma_after_value) = (0, b'[', None);
    while let Some(&byte) = bytes.get(at) {
        if let Some(length) = comment_length(&bytes[at..]) {
            bytes[at..at + length]
                .iter_mut()
                .filter(|it| !it.is_ascii_whitespace())
                .for_each(|it| *it = b' ');
            at += length;
            continue;
        }
        if !byte.is_ascii_whitespace() {
            if let (b']' | b'}', Some(comma)) = (byte, comma_after_value) {
                bytes[comma] = b' ';
            }
            comma_after_value = (byte == b',' && !b"[{".contains(&previous)).then_some(at);
            previous = byte;
        }
        match &bytes[at..] {
            // It is not closed, and neither is any later one.
            [b'/', b'*', ..] => break,
            [b'"', ..] => at = string_end(&bytes, at),
            _ => at += 1,
        }
    }
    String::from_utf8(bytes).expect("whole characters were blanked")
}

/// The length of the comment that `rest` starts with, if it is closed.
pub fn comment_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'/', b'/', ..] => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
        [b'/', b'*', inside @ ..] => memchr::memmem::find(inside, b"*/").map(|length| length + 4),
        _ => None,
    }
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(length) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + length] == b'"' {
            return at + length + 1;
        }
        at += length + 2;
    }
    bytes.len()
}

/// Why `text` is not JSON, with the fix if the slip is a usual one. It never quotes the text.
pub fn explain(text: &str, error: SyntaxError) -> String {
    let rest = &text[text.floor_char_boundary(error.offset)..];
    let fix = match rest.as_bytes() {
        [b'/', b'*', ..] => return "this comment is not closed".to_owned(),
        [b'\'', ..] => Some("JSON takes double quotes"),
        [b':', ..] if error.expected.contains("end") => Some("put { and } around the whole text"),
        _ if error.expected.contains("escape") => Some(r"write a backslash as \\"),
        _ => saved::slip(saved::position(text, error.offset).line_text),
    };
    format!("expected {}{}", error.expected, fix.map(|fix| format!("; {fix}")).unwrap_or_default())
}
