//! The words of a line, with those that vary from line to line masked.

use super::line::LONGEST_READ;

/// Stands for any word that holds a number or looks like an id.
pub(super) const VARIABLE: u64 = 0;

const NARROW: u8 = 1;
const WIDE: u8 = 2;
const DIGIT: u8 = 4;
const NOT_HEX: u8 = 8;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => NARROW | DIGIT,
            b'a'..=b'f' | b'A'..=b'F' | b'-' => NARROW,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' | b'.' | b'+' => NARROW | NOT_HEX,
            0x80.. => WIDE | NOT_HEX,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

fn hash(word: &[u8]) -> u64 {
    word.iter().fold(1, |hash: u64, &byte| hash.rotate_left(7) ^ u64::from(byte)) | 1 << 63
}

pub fn mix(pattern: u64, word: u64) -> u64 {
    (pattern.rotate_left(26) ^ word ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Gives `visit` each word's hash, or [`VARIABLE`]. A status code is not masked, and neither is a
/// count of no failures, since their lines mean something else than those with other numbers.
pub(super) fn each_word(line: &str, mut visit: impl FnMut(u64)) {
    let bytes = &line.as_bytes()[..line.len().min(LONGEST_READ)];
    let class_at = |at: usize| bytes.get(at).map_or(0, |&byte| CLASSES[usize::from(byte)]);
    let (mut at, mut awaits_status, mut follows_label, mut follows_failures) = (0, false, false, false);
    while at < bytes.len() {
        let (start, script) = (at, class_at(at) & (NARROW | WIDE));
        let mut seen = 0;
        while class_at(at) & script != 0 {
            seen |= class_at(at);
            at += 1;
        }
        let word = &bytes[start..at];
        if word.is_empty() {
            at += 1;
        } else if seen & DIGIT == 0 && (seen & NOT_HEX != 0 || word.len() < 4) {
            awaits_status |= matches!(word, b"GET" | b"POST" | b"PUT" | b"PATCH" | b"DELETE" | b"HEAD");
            follows_label = matches!(word, b"status" | b"status_code" | b"code" | b"exit" | b"rc");
            follows_failures = counts_failures(word);
            visit(hash(word));
        } else {
            let is_status = (follows_label && word.len() <= 3)
                || (awaits_status && is_http_status(word) && bytes[start - 1] == b' ');
            let precedes_failures = || counts_failures(bytes.get(at + 1..).unwrap_or_default());
            let is_no_failures = word == b"0" && (follows_failures || precedes_failures());
            awaits_status &= !is_status;
            (follows_label, follows_failures) = (false, false);
            visit(if is_status || is_no_failures { hash(word) } else { VARIABLE });
        }
    }
}

fn counts_failures(word: &[u8]) -> bool {
    matches!(word, [b'f' | b'F', b'a', b'i', b'l', ..] | [b'e' | b'E', b'r', b'r', b'o', ..])
}

fn is_http_status(word: &[u8]) -> bool {
    matches!(word, [b'1'..=b'5', b'0'..=b'2', b'0'..=b'9'])
}

/// What lines have in common that differ only in their numbers and ids.
pub fn pattern(line: &str) -> u64 {
    let mut pattern = u64::from(line.trim_ascii().is_empty());
    each_word(line, |word| pattern = mix(pattern, word));
    pattern
}
