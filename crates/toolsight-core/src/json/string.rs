//! Strings. A tool's whole result is usually one, with an escaped quote every few bytes, so these
//! functions pass over blocks of bytes and do not stop at each escape.

use std::borrow::Cow;

use super::scan::{SyntaxError, expected};

const BLOCK: usize = 32;

/// The first position from `at` on for which `judge` has an answer.
///
/// `may_matter` sees a byte and the two before it, and must be true wherever `judge` could answer. It
/// has no branches, so that the compiler turns the test of a block into vector instructions.
#[inline(always)]
fn find<T>(
    bytes: &[u8],
    mut at: usize,
    may_matter: impl Fn(u8, u8, u8) -> bool,
    judge: impl Fn(usize) -> Option<T>,
) -> Option<T> {
    while at < bytes.len() {
        let end = bytes.len().min(at + BLOCK);
        if let Some(found) = (at..end).find_map(&judge) {
            return Some(found);
        }
        at = end;
        while let Some(block) = bytes[at - 2..].first_chunk::<{ BLOCK + 2 }>()
            && !(0..BLOCK).fold(false, |any, i| any | may_matter(block[i], block[i + 1], block[i + 2]))
        {
            at += BLOCK;
        }
    }
    None
}

/// Whether an odd number of backslashes comes before this position.
fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

#[inline(always)]
fn may_close(quote: u8, second_last: u8, last: u8, byte: u8) -> bool {
    (byte == quote) & ((last != b'\\') | (second_last == b'\\'))
}

/// The end of the string whose opening quote, single or double, is at `start`.
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let quote = bytes[start];
    let closes = |at: usize| (bytes[at] == quote && !is_escaped(bytes, at)).then_some(at + 1);
    find(bytes, start + 1, |second_last, last, byte| may_close(quote, second_last, last, byte), closes)
}

/// Checks the JSON string whose opening quote is at `start`, and returns its end.
pub(super) fn check_json_string(bytes: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let may_matter = |second_last, last, byte| {
        let is_rare_escape = (last == b'\\') & (byte != b'"') & (byte != b'n') & (byte != b'\\');
        (byte < b' ') | is_rare_escape | may_close(b'"', second_last, last, byte)
    };
    let judge = |at: usize| match bytes[at] {
        b'\\' => None,
        _ if bytes[at - 1] == b'\\' && is_escaped(bytes, at) => match bytes[at..] {
            [b'"' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => None,
            [b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => None,
            _ => Some(expected("a valid escape", at - 1)),
        },
        b'"' => Some(Ok(at + 1)),
        ..b' ' => Some(expected("an escape in place of a control character", at)),
        _ => None,
    };
    find(bytes, start + 1, may_matter, judge).unwrap_or(expected("a closing quote", bytes.len()))
}

/// The content of a JSON or Python string, given without its quotes.
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let Some(mut at) = memchr::memchr(b'\\', bytes) else { return Cow::Borrowed(text) };
    let mut content = Vec::with_capacity(bytes.len());
    content.extend_from_slice(&bytes[..at]);
    while at < bytes.len() {
        // Copying a whole word and taking some back is quicker than copying a varying length.
        if let Some(word) = bytes[at..].first_chunk::<8>() {
            let plain = bytes_before_backslash(*word);
            content.extend_from_slice(word);
            content.truncate(content.len() - 8 + plain);
            at += plain;
            if plain == 8 {
                continue;
            }
        }
        match bytes[at..] {
            [b'\\', b'"', ..] => {
                content.push(b'"');
                at += 2;
            }
            [b'\\', ..] => {
                let (character, length) = escape_at(&text[at..]).unwrap_or(('\\', 1));
                content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                at += length;
            }
            _ => {
                content.push(bytes[at]);
                at += 1;
            }
        }
    }
    Cow::Owned(String::from_utf8(content).expect("whole characters were copied"))
}

fn bytes_before_backslash(word: [u8; 8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let zero_at_backslash = u64::from_le_bytes(word) ^ (ONES * u64::from(b'\\'));
    let zeros = zero_at_backslash.wrapping_sub(ONES) & !zero_at_backslash & (ONES << 7);
    zeros.trailing_zeros() as usize / 8
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape_at(text: &str) -> Option<(char, usize)> {
    let hex = |from: usize, digits: usize| u32::from_str_radix(text.get(from..from + digits)?, 16).ok();
    let (code, length) = match text.as_bytes().get(1)? {
        b'n' => (0x0a, 2),
        b'r' => (0x0d, 2),
        b't' => (0x09, 2),
        b'b' => (0x08, 2),
        b'f' => (0x0c, 2),
        &same @ (b'"' | b'\'' | b'\\' | b'/') => (u32::from(same), 2),
        b'x' => (hex(2, 2)?, 4),
        b'U' => (hex(2, 8)?, 10),
        b'u' => match (hex(2, 4)?, text.get(6..8), hex(8, 4)) {
            (high @ 0xd800..=0xdbff, Some("\\u"), Some(low @ 0xdc00..=0xdfff)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12)
            }
            (code, ..) => (code, 6),
        },
        _ => return None,
    };
    Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), length))
}
