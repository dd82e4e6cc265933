//! Encoded data, such as a picture in base64, which a view names in place of showing it.

use std::borrow::Cow;

use super::text::{counted, end_in, gap, head, offset_in};
use crate::text::media_type_of_base64;

/// A shorter run may be a key, a token or a hash that the reader needs.
const SHORTEST: usize = 800;
/// The widths at which encoders wrap their lines.
const WIDTHS: [usize; 3] = [60, 64, 76];

/// The first blob that starts within `reach` bytes.
pub(super) fn find(text: &str, reach: usize) -> Option<&str> {
    let mut at = 0;
    while at < text.len().min(reach) {
        if text.as_bytes()[at] == b'\\' {
            // A blob must not take the letters of an escape with it.
            at += if text.as_bytes().get(at + 1) == Some(&b'u') { 6 } else { 2 };
            continue;
        }
        let length = encoded_length(&text.as_bytes()[at..]);
        if length >= SHORTEST && encoding(&text[at..at + length]).is_some() {
            return Some(&text[at..at + length]);
        }
        at += length.max(1);
    }
    None
}

/// The length of the run of base64's characters that `bytes` starts with, over as many lines as it fills.
fn encoded_length(bytes: &[u8]) -> usize {
    let run = |at: usize| {
        bytes[at..]
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte))
            .count()
    };
    let ending = |at: usize| {
        [&b"\n"[..], b"\r\n", b"\\n", b"\\r\\n"]
            .iter()
            .find(|it| bytes[at..].starts_with(it))
            .map(|it| it.len())
    };
    let width = run(0);
    let (mut end, mut last) = (width, width);
    while WIDTHS.contains(&width)
        && last == width
        && let Some(ending) = ending(end)
    {
        last = run(end + ending);
        // A word of the text that follows is seldom a whole line, and a multiple of four long.
        let is_whole = bytes.get(end + ending + last).is_none_or(|next| b"\r\n\\\"".contains(next));
        if last == 0 || last > width || last % 4 != 0 || !is_whole {
            break;
        }
        end += ending + last;
    }
    end
}

fn encoding(run: &str) -> Option<&'static str> {
    let start = head(run, SHORTEST).as_bytes();
    let has = |test: fn(&u8) -> bool| start.iter().any(test);
    if start.iter().all(u8::is_ascii_hexdigit) {
        (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)).then_some("hex")
    } else {
        (has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
            .then_some("base64")
    }
}

/// What stands in a blob's place.
pub(super) fn name(blob: &str) -> String {
    let media_type = media_type_of_base64(blob).map(|it| format!(" ({it})")).unwrap_or_default();
    let (size, encoding) = (counted(blob.len(), "bytes"), encoding(blob).unwrap_or("base64"));
    gap(&format!("{size} of {encoding}{media_type}"))
}

/// `text` with each blob's name in its place. JSON stays JSON.
pub(super) fn named(text: &str) -> Cow<'_, str> {
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(blob) = (rest.len() >= SHORTEST).then(|| find(rest, usize::MAX)).flatten() {
        shown.extend([&rest[..offset_in(rest, blob)], &name(blob)]);
        rest = &rest[end_in(rest, blob)..];
    }
    if shown.is_empty() { text.into() } else { (shown + rest).into() }
}
