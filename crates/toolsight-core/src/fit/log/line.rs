//! The parts of one line.

use std::borrow::Cow;

use crate::fit::text::{head, offset_in, without_ending};

/// The start of a line is enough to judge it by.
pub(super) const LONGEST_READ: usize = 1_024;
const LONGEST_LABEL: usize = 200;
const LONGEST_HEADING: usize = 200;

/// A line, divided at the timestamp that it starts with.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    /// Tab-separated fields before the timestamp, in which CI services name the job and the step.
    pub label: &'a str,
    pub timestamp: &'a str,
    pub message: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(line: &'a str) -> Self {
        let line = without_ending(line);
        let after_tabs = memchr::memchr_iter(b'\t', head(line, LONGEST_LABEL).as_bytes()).map(|at| at + 1);
        let stamped = [0].into_iter().chain(after_tabs.take(2)).find_map(|start| {
            let (label, rest) = line.split_at(start);
            let message = after_timestamp(rest)?;
            Some(Self { label, timestamp: &rest[..rest.len() - message.len()], message })
        });
        stamped.unwrap_or(Self { label: "", timestamp: "", message: line })
    }
}

/// What follows a leading `2025-06-01T10:00:00.123Z `, `[10:00:00] ` or the like.
fn after_timestamp(line: &str) -> Option<&str> {
    let line = line.strip_prefix('\u{feff}').unwrap_or(line);
    let opened = line.strip_prefix('[');
    let time = opened.unwrap_or(line);
    let time = after_shape(time, "0000-00-00").and_then(|rest| rest.strip_prefix(['T', ' '])).unwrap_or(time);
    let mut rest = after_shape(time, "00:00:00")?;
    if let Some(fraction) = rest.strip_prefix(['.', ',']) {
        rest = fraction.trim_start_matches(|it: char| it.is_ascii_digit());
    }
    rest = ["Z", "+00:00", "-00:00"].iter().find_map(|zone| after_shape(rest, zone)).unwrap_or(rest);
    if opened.is_some() {
        rest = rest.strip_prefix(']')?;
    }
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') }
}

/// In `shape`, a 0 stands for any digit.
fn after_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    let agrees =
        |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    start.bytes().zip(shape.bytes()).all(agrees).then_some(rest)
}

/// Some CI services spell the escape character as `^[` in the logs that they give.
const SPELLED_CODE: &str = "^[[";

pub fn has_codes(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(0x1b, b'^', bytes)
        .any(|at| bytes[at] == 0x1b || text[at..].starts_with(SPELLED_CODE))
}

pub fn without_codes(text: &str) -> Cow<'_, str> {
    match has_codes(text) {
        true => anstream::adapter::strip_str(&text.replace(SPELLED_CODE, "\x1b[")).to_string().into(),
        false => text.into(),
    }
}

/// What a line is judged by: the start of what the program itself printed, without terminal codes.
pub fn message(line: &str) -> Cow<'_, str> {
    let message = head(Parts::of(line).message, LONGEST_READ);
    without_codes(after_container(message).unwrap_or(message))
}

/// What follows the `#7 1.25 ` of a container's build step, or the `web-1  | ` of a running one.
fn after_container(message: &str) -> Option<&str> {
    let (name, rest) = head(message, LONGEST_LABEL).split_once(' ')?;
    let after = if name.starts_with('#') {
        rest.split_once(' ').filter(|(seconds, _)| seconds.contains('.') && seconds.parse::<f64>().is_ok())?.1
    } else {
        rest.trim_start_matches(' ').strip_prefix("| ").filter(|_| name.starts_with(char::is_alphabetic))?
    };
    Some(&message[offset_in(message, after)..])
}

/// Whether a message names what follows it, as `=== host-3`, `==> a.log <==` and a CI step's title do.
pub fn is_heading(message: &str) -> bool {
    const OPENINGS: [&str; 8] =
        ["##[group]", "::group::", "section_start:", "==> ", "> Task ", "TASK [", "## ", "$ "];
    const RULES: [&str; 8] = ["===", "---", "___", "***", "###", "───", "━━━", "⎯⎯⎯"];
    let message = message.strip_prefix("[INFO] ").unwrap_or(message);
    !message.starts_with(|it: char| it == ' ' || it.is_ascii_digit())
        && message.len() <= LONGEST_HEADING
        && OPENINGS.iter().chain(&RULES).any(|opening| message.starts_with(opening))
        && message.contains(char::is_alphanumeric)
}
