//! Strings. A tool's whole result is usually one, with an escaped quote every few bytes, so these
//! functions pass over blocks of bytes and do not stop at each escape.

use std::borrow::Cow;

use super::scan::{SyntaxError, expected};
use crate::text::block::{Block, WIDTH, places, skip_escaped_text};

const ALL: u64 = (1 << WIDTH) - 1;

/// The bytes of a block that an odd run of backslashes leads up to. `carry` is 1 if its first byte is
/// escaped, and is set for the next block.
#[inline(always)]
pub(super) fn escaped(backslashes: u64, carry: &mut u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    if backslashes | *carry == 0 {
        return 0;
    }
    let runs = backslashes & !*carry;
    let starts = runs & !(runs << 1);
    // Adding its first bit to a run leaves one bit, just after it.
    let after = |starts| (runs + starts) & !runs;
    let bits = (after(starts & EVEN) & !EVEN) | (after(starts & !EVEN) & EVEN) | (*carry & !backslashes);
    *carry = bits >> WIDTH;
    bits & ALL
}

/// Where to read on after a block in which a string does not end.
#[inline(always)]
pub(super) fn past_block_in_string<const CHECKS: bool>(
    bytes: &[u8],
    block_start: usize,
    quote: u8,
    carry: &mut u64,
) -> usize {
    let mut at = block_start + WIDTH;
    if bytes.get(at - 1) != Some(&b'\\') {
        at = skip_escaped_text::<CHECKS>(bytes, at, quote);
        *carry = u64::from(bytes.get(at - 1) == Some(&b'\\'));
    }
    at
}

/// The end of the string in double quotes at `start`, if it is short and has nothing escaped, as most keys are.
#[inline(always)]
pub(super) fn plain_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let block = (start + 1 < bytes.len()).then(|| Block::at(bytes, start + 1))?;
    let stops = block.equal_to(b'"') | block.equal_to(b'\\') | block.within(0, 0x1f);
    let end = start + 1 + places(stops).next()?;
    (bytes.get(end) == Some(&b'"')).then_some(end + 1)
}

/// The end of the string whose opening quote, single or double, is at `start`.
#[inline(never)]
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (quote, mut at, mut carry) = (bytes[start], start + 1, 0);
    while at < bytes.len() {
        let block = Block::at(bytes, at);
        let closers = block.equal_to(quote) & !escaped(block.equal_to(b'\\'), &mut carry);
        if closers != 0 {
            return Some(at + closers.trailing_zeros() as usize + 1);
        }
        at = past_block_in_string::<false>(bytes, at, quote, &mut carry);
    }
    None
}

/// Checks the JSON string whose opening quote is at `start`, and returns its end.
#[inline(never)]
pub(super) fn check_json_string(bytes: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let (mut at, mut carry) = (start + 1, 0);
    while at < bytes.len() {
        let block = Block::at(bytes, at);
        let (quotes, escaped) = (block.equal_to(b'"'), escaped(block.equal_to(b'\\'), &mut carry));
        let rare_escapes = if escaped == 0 { 0 } else { escaped & !quotes & !block.equal_to(b'n') };
        for place in places((quotes & !escaped) | rare_escapes | block.within(0, 0x1f)) {
            match (&bytes[at + place..], escaped >> place & 1 == 1) {
                ([b'"', ..], _) => return Ok(at + place + 1),
                ([], _) => break,
                (_, false) => return expected("an escape in place of a control character", at + place),
                ([b'/' | b'b' | b'f' | b'r' | b't', ..], true) => {}
                ([b'u', a, b, c, d, ..], true) if [a, b, c, d].iter().all(|it| it.is_ascii_hexdigit()) => {}
                (_, true) => return expected("a valid escape", at + place - 1),
            }
        }
        at = past_block_in_string::<true>(bytes, at, b'"', &mut carry);
    }
    expected("a closing quote", bytes.len())
}

/// The content of a JSON or Python string, given without its quotes.
#[inline]
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    // Most strings are keys, and too short to repay the start of a search.
    let has_escape = match bytes.len() {
        ..WIDTH => bytes.iter().fold(false, |found, &byte| found | (byte == b'\\')),
        _ => memchr::memchr(b'\\', bytes).is_some(),
    };
    if has_escape { Cow::Owned(without_escapes(text)) } else { Cow::Borrowed(text) }
}

#[inline(never)]
fn without_escapes(text: &str) -> String {
    let bytes = text.as_bytes();
    let (mut content, mut length) = (vec![0; bytes.len() + WIDTH], 0);
    // The bytes from `from` on are not copied yet, and those from `at` on not looked at.
    let (mut from, mut at) = (0, 0);
    while at < bytes.len() {
        let start = at;
        for escape in places(Block::at(bytes, start).equal_to(b'\\')).map(|place| start + place) {
            if escape < at {
                continue;
            }
            copy_start(&bytes[from..], &mut content[length..], escape - from);
            length += escape - from;
            (from, at) = match bytes.get(escape + 1) {
                Some(b'"' | b'\\') => (escape + 1, escape + 2),
                _ => {
                    let (character, taken) = escape_at(&text[escape..]).unwrap_or(('\\', 1));
                    length += character.encode_utf8(&mut content[length..]).len();
                    (escape + taken, escape + taken)
                }
            };
        }
        at = at.max(start + WIDTH).min(bytes.len());
        copy_start(&bytes[from..], &mut content[length..], at - from);
        (length, from) = (length + at - from, at);
    }
    content.truncate(length);
    String::from_utf8(content).expect("whole characters were copied")
}

/// Copies at least `count` bytes, since a whole block is quicker to copy than a varying length.
#[inline(always)]
fn copy_start(source: &[u8], target: &mut [u8], count: usize) {
    match (source.first_chunk::<WIDTH>(), target.first_chunk_mut()) {
        (Some(block), Some(start)) => *start = *block,
        _ => target[..count].copy_from_slice(&source[..count]),
    }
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
