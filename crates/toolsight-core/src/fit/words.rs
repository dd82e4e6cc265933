//! The words of a line, with those that vary from line to line masked.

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

/// The start of a line is enough to tell its pattern.
const LONGEST_READ: usize = 1_024;

pub(super) fn hash(word: &[u8]) -> u64 {
    word.iter().fold(1, |hash: u64, &byte| hash.rotate_left(7) ^ u64::from(byte)) | 1 << 63
}

pub(super) fn mix(pattern: u64, word: u64) -> u64 {
    (pattern.rotate_left(26) ^ word ^ 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Gives `visit` each word's hash, or [`VARIABLE`]. A status code is a number that is not masked.
pub(super) fn each_word(line: &str, mut visit: impl FnMut(u64)) {
    let bytes = &line.as_bytes()[..line.len().min(LONGEST_READ)];
    let class_at = |at: usize| bytes.get(at).map_or(0, |&byte| CLASSES[usize::from(byte)]);
    let (mut at, mut awaits_status, mut follows_label) = (0, false, false);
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
            visit(hash(word));
        } else {
            let is_status = (follows_label && word.len() <= 3)
                || (awaits_status && is_http_status(word) && bytes[start - 1] == b' ');
            awaits_status &= !is_status;
            follows_label = false;
            visit(if is_status { hash(word) } else { VARIABLE });
        }
    }
}

fn is_http_status(word: &[u8]) -> bool {
    matches!(word, [b'1'..=b'5', b'0'..=b'2', b'0'..=b'9'])
}

/// What lines have in common that differ only in their numbers and ids.
pub(super) fn pattern(line: &str) -> u64 {
    let mut pattern = u64::from(line.trim_ascii().is_empty());
    each_word(line, |word| pattern = mix(pattern, word));
    pattern
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Severity {
    Routine,
    Warning,
    Error,
    Fatal,
}

/// How bad a line sounds. It only orders what is shown, so a wrong guess costs little.
pub(super) fn severity(line: &str) -> Severity {
    let line = super::text::head(line, LONGEST_READ).trim_end();
    if line.ends_with("... ok") || line.contains(" PASSED") || line.trim_start().starts_with(['✓', '✔']) {
        return Severity::Routine;
    }
    let is_marked = line.starts_with("E  ") || line.starts_with("not ok") || line.contains(['✗', '✕', '✘']);
    let words = line.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.map(word_severity).fold(if is_marked { Severity::Error } else { Severity::Routine }, Ord::max)
}

fn word_severity(word: &str) -> Severity {
    let mut lower = [0; 12];
    let length = word.len().min(lower.len());
    lower[..length].copy_from_slice(&word.as_bytes()[..length]);
    lower.make_ascii_lowercase();
    match &lower[..length] {
        b"fatal" | b"panic" | b"panicked" | b"critical" | b"crit" | b"emerg" | b"segfault" | b"killed"
        | b"oom" | b"corrupt" | b"corrupted" | b"corruption" | b"deadlock" => Severity::Fatal,
        b"error" | b"err" | b"fail" | b"failed" | b"failure" | b"failures" | b"exception" | b"traceback"
        | b"severe" | b"refused" | b"denied" | b"declined" | b"rejected" | b"aborted" | b"crashed"
        | b"exceeded" | b"unable" | b"cannot" | b"assertion" => Severity::Error,
        b"warn" | b"warning" | b"timeout" | b"timed" | b"invalid" => Severity::Warning,
        _ if word.ends_with("Error") || word.ends_with("Exception") => Severity::Error,
        _ => Severity::Routine,
    }
}
