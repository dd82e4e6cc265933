//! Checks syntax and finds where values end, without recursion.

use std::ops::Range;

use memchr::memchr2;
use smallvec::SmallVec;

use super::string::{check_json_string, escaped, past_block_in_string, plain_string_end, string_end};
use crate::text::block::{Block, WIDTH, places};

/// Which spellings of a value are accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// RFC 8259.
    Json,
    /// JSON with `NaN` and `Infinity`, as Python's `json` module writes and reads it.
    NonFinite,
    /// Python's `repr`: single quotes, `None`, tuples, `Decimal('1.5')`, `<objects>`.
    Python,
}

/// Where and why a text is not one well-formed value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at byte {offset}")]
pub struct SyntaxError {
    /// Equal to the text's length when the text ends too early.
    pub offset: usize,
    /// What should have stood there.
    pub expected: &'static str,
}

pub(super) fn expected<T>(expected: &'static str, offset: usize) -> Result<T, SyntaxError> {
    Err(SyntaxError { offset, expected })
}

#[inline(always)]
pub(super) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Takes the place of a member's key, whether that is known to be just a name between quotes, and its value's place.
pub(super) type MemberVisitor<'a> = &'a mut dyn FnMut(Range<usize>, bool, Range<usize>);

/// Checks the value that starts at `at`, and returns its end. If it is an object, `visit` gets its own members.
pub(super) fn check_value(
    bytes: &[u8],
    mut at: usize,
    dialect: Dialect,
    visit: MemberVisitor<'_>,
) -> Result<usize, SyntaxError> {
    const OUTSIDE: u8 = 0;
    let python = dialect == Dialect::Python;
    let (mut closer, mut enclosing) = (OUTSIDE, SmallVec::<[u8; 16]>::new());
    let (mut is_outermost_object, mut key, mut is_key_plain, mut value_start) = (false, 0..0, false, 0);
    loop {
        if closer == b'}' {
            let (key_end, is_plain, after_colon) = check_key(bytes, at, dialect)?;
            if is_outermost_object {
                (key, is_key_plain, value_start) = (at..key_end, is_plain, after_colon);
            }
            at = after_colon;
        }
        let opened = match bytes.get(at) {
            Some(b'{') => Some(b'}'),
            Some(b'[') => Some(b']'),
            Some(b'(') if python => Some(b')'),
            _ => None,
        };
        at = match opened {
            Some(inner) => {
                at = skip_space(bytes, at + 1);
                if bytes.get(at) != Some(&inner) {
                    is_outermost_object = closer == OUTSIDE && inner == b'}';
                    enclosing.push(std::mem::replace(&mut closer, inner));
                    continue;
                }
                at + 1
            }
            None => check_scalar(bytes, at, dialect)?,
        };
        loop {
            if closer == OUTSIDE {
                return Ok(at);
            } else if is_outermost_object {
                visit(key.clone(), is_key_plain, value_start..at);
            }
            at = skip_space(bytes, at);
            if bytes.get(at) == Some(&b',') {
                at = skip_space(bytes, at + 1);
                // Python writes a tuple of one as `(1,)`.
                if !(python && bytes.get(at) == Some(&closer)) {
                    break;
                }
            } else if bytes.get(at) != Some(&closer) {
                return expected("a comma or a closing bracket", at);
            }
            closer = enclosing.pop().unwrap_or(OUTSIDE);
            is_outermost_object = closer == b'}' && enclosing.len() == 1;
            at += 1;
        }
    }
}

/// Checks `key:`, and returns where the key ends, whether it is plain, and where the member's value starts.
#[inline(always)]
fn check_key(bytes: &[u8], at: usize, dialect: Dialect) -> Result<(usize, bool, usize), SyntaxError> {
    let (end, is_plain) = match bytes.get(at) {
        _ if dialect == Dialect::Python => (check_other_scalar(bytes, at, dialect)?, false),
        Some(b'"') => match plain_string_end(bytes, at) {
            Some(end) => (end, true),
            None => (check_json_string(bytes, at)?, false),
        },
        _ => return expected("a key in double quotes", at),
    };
    let colon = skip_space(bytes, end);
    if bytes.get(colon) != Some(&b':') {
        return expected("a colon", colon);
    }
    Ok((end, is_plain, skip_space(bytes, colon + 1)))
}

#[inline(always)]
fn check_scalar(bytes: &[u8], at: usize, dialect: Dialect) -> Result<usize, SyntaxError> {
    match bytes.get(at) {
        Some(b'"') if dialect != Dialect::Python => {
            plain_string_end(bytes, at).map_or_else(|| check_json_string(bytes, at), Ok)
        }
        _ => plain_word_end(bytes, at).map_or_else(|| check_other_scalar(bytes, at, dialect), Ok),
    }
}

/// The end of a natural number or a JSON literal that has a comma or a closing bracket right after it.
#[inline(never)]
fn plain_word_end(bytes: &[u8], at: usize) -> Option<usize> {
    let length = match bytes.get(at..)? {
        [b'0', ..] => 1,
        rest @ [b'1'..=b'9', ..] => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
        [b'f', b'a', b'l', b's', b'e', ..] => 5,
        _ => return None,
    };
    matches!(bytes.get(at + length), Some(b',' | b'}' | b']')).then_some(at + length)
}

#[inline(never)]
fn check_other_scalar(bytes: &[u8], at: usize, dialect: Dialect) -> Result<usize, SyntaxError> {
    let python = dialect == Dialect::Python;
    let end = word_end(bytes, at);
    let word = &bytes[at..end];
    let is_name = word.first().is_some_and(u8::is_ascii_alphabetic);
    let opaque = match bytes.get(end) {
        Some(b'"' | b'\'') => matches!(word, b"" | b"b" | b"u"),
        Some(b'<') => word.is_empty(),
        Some(b'(') => is_name,
        _ => false,
    };
    if python && opaque {
        return value_end(bytes, at).map_or_else(|| expected("the end of a value", bytes.len()), Ok);
    }
    let known = match word {
        b"true" | b"false" | b"null" => true,
        b"NaN" | b"Infinity" | b"-Infinity" => dialect != Dialect::Json,
        b"True" | b"False" | b"None" | b"nan" | b"inf" | b"-inf" => python,
        _ => is_number(word),
    };
    if known { Ok(end) } else { expected("a value", if end == bytes.len() && at > 0 { end } else { at }) }
}

pub(super) fn is_number(word: &[u8]) -> bool {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let rest = match word.strip_prefix(b"-").unwrap_or(word) {
        [b'0', rest @ ..] => Some(rest),
        digits => after_digits(digits),
    };
    let rest = rest.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits));
    let rest = rest.and_then(|rest| match rest {
        [b'e' | b'E', b'+' | b'-', digits @ ..] | [b'e' | b'E', digits @ ..] => after_digits(digits),
        _ => Some(rest),
    });
    rest.is_some_and(<[u8]>::is_empty)
}

fn word_end(bytes: &[u8], at: usize) -> usize {
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'+' | b'-');
    at + bytes[at..].iter().take_while(in_word).count()
}

/// The end of the value that starts at `at`, found by its quotes and brackets alone.
#[inline(always)]
pub(super) fn value_end(bytes: &[u8], at: usize) -> Option<usize> {
    match bytes.get(at)? {
        b'"' => plain_string_end(bytes, at).or_else(|| string_end(bytes, at)),
        b'{' | b'[' => container_end(bytes, at),
        _ => plain_word_end(bytes, at).or_else(|| other_value_end(bytes, at)),
    }
}

#[inline(never)]
fn other_value_end(bytes: &[u8], at: usize) -> Option<usize> {
    let at = word_end(bytes, at);
    match bytes.get(at) {
        Some(b'"' | b'\'') => string_end(bytes, at),
        Some(b'<') => angle_end(bytes, at),
        Some(b'{' | b'[' | b'(') => container_end(bytes, at),
        _ => Some(at),
    }
}

#[inline(never)]
fn container_end(bytes: &[u8], at: usize) -> Option<usize> {
    json_container_end(bytes, at).or_else(|| python_container_end(bytes, at))
}

/// Reads a block at a time, with no stop at strings. It gives up at the first sign of Python.
fn json_container_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let (mut depth, mut carry, mut is_in_string) = (0usize, 0, false);
    while at < bytes.len() {
        let block = Block::at(bytes, at);
        let quotes = block.equal_to(b'"') & !escaped(block.equal_to(b'\\'), &mut carry);
        if is_in_string && quotes == 0 {
            at = past_block_in_string::<false>(bytes, at, b'"', &mut carry);
            continue;
        }
        // Each quote flips all the bits from its own on.
        let flips = [1, 2, 4, 8, 16].into_iter().fold(quotes, |bits, shift| bits ^ (bits << shift));
        let outside = if is_in_string { flips } else { !flips };
        is_in_string = outside >> (WIDTH - 1) & 1 == 0;
        let brackets = block.equal_in_any_case(b'{') | block.equal_in_any_case(b'}');
        for place in places((brackets | block.within(b'\'', b')') | block.equal_to(b'<')) & outside) {
            match bytes[at + place] {
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth == 1 => return Some(at + place + 1),
                b'}' | b']' => depth -= 1,
                _ => return None,
            }
        }
        at += WIDTH;
    }
    None
}

#[cold]
fn python_container_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        at = match bytes.get(at)? {
            b'"' | b'\'' => string_end(bytes, at)?,
            b'<' => angle_end(bytes, at)?,
            b'{' | b'[' | b'(' => {
                depth += 1;
                at + 1
            }
            b'}' | b']' | b')' if depth == 1 => return Some(at + 1),
            b'}' | b']' | b')' => {
                depth -= 1;
                at + 1
            }
            _ => at + 1,
        };
    }
}

fn angle_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        at += memchr2(b'<', b'>', &bytes[at..])? + 1;
        depth = if bytes[at - 1] == b'<' { depth + 1 } else { depth - 1 };
        if depth == 0 {
            return Some(at);
        }
    }
}
