//! Small helpers for slices and sentences.

use std::borrow::Cow;

pub(super) use crate::text::{head, offset_in, tail};

/// Where `part`, a slice of `whole`, ends in it.
pub(super) fn end_in(whole: &str, part: &str) -> usize {
    offset_in(whole, part) + part.len()
}

/// What stands in the place of something that a view leaves out.
pub(super) fn gap(what: &str) -> String {
    format!("… {what} left out …")
}

/// About `size` bytes of `text`, with a count of what follows them.
pub(super) fn clipped(text: &str, size: usize) -> Cow<'_, str> {
    let kept = head(text, size);
    match text.len() - kept.len() {
        0 => text.into(),
        rest => (kept.to_owned() + &gap(&counted(rest, "bytes"))).into(),
    }
}

/// About `size` bytes of a sentence of ours. Both ends stay, since the last words often matter most.
pub(super) fn abridged(sentence: &str, size: usize) -> Cow<'_, str> {
    if sentence.len() <= size {
        return sentence.into();
    }
    format!("{}…{}", head(sentence, size / 2), tail(sentence, size / 2)).into()
}

pub(super) fn without_ending(line: &str) -> &str {
    let line = line.strip_suffix('\n').unwrap_or(line);
    line.strip_suffix('\r').unwrap_or(line)
}

/// The lines of `text`, each with its ending.
pub(super) fn lines(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let line;
        (line, text) = text.split_at(end);
        (end > 0).then_some(line)
    })
}

/// The lines that follow `line`, one of the [`lines`] of `text`.
pub(super) fn lines_after<'a>(text: &'a str, line: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    lines(&text[end_in(text, line)..])
}

/// The lines that come before it, the nearest first.
pub(super) fn lines_before<'a>(text: &'a str, line: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    text[..offset_in(text, line)].split_inclusive('\n').rev()
}

/// A text whose lines end in carriage returns alone, with line feeds in their place. No offset changes.
pub(super) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let start = head(text, 64 << 10).as_bytes();
    let count = |byte| memchr::memchr_iter(byte, start).count();
    if count(b'\r') < 2 || count(b'\r') <= 2 * count(b'\n') || memchr::memmem::find(start, b"\r\n").is_some()
    {
        return text.into();
    }
    text.replace('\r', "\n").into()
}

pub(super) fn indentation(line: &str) -> usize {
    line.bytes().map_while(|byte| [(b' ', 1), (b'\t', 4)].iter().find(|it| it.0 == byte)).map(|it| it.1).sum()
}

pub(super) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
        + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

/// A number with commas between its thousands.
pub(super) fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A number and its unit, which is given in the plural.
pub(super) fn counted(number: usize, unit: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { singular(unit) } else { unit })
}

pub(super) fn singular(unit: &str) -> &str {
    match unit {
        "entries" => "entry",
        "matches" => "match",
        _ => unit.strip_suffix('s').unwrap_or(unit),
    }
}

/// The units at these indexes, numbered from 1 and without commas, as `from` takes them.
pub(super) fn numbered(indexes: std::ops::Range<usize>, unit: &str) -> String {
    match indexes.len() {
        1 => format!("{} {}", singular(unit), indexes.end),
        _ => format!("{unit} {}-{}", indexes.start + 1, indexes.end),
    }
}
