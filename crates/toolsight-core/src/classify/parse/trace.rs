//! Finds the telling line of a stack trace.

use crate::classify::text::{Words, head, lines, tail};

/// How much of each end of a text is searched for a trace.
const WINDOW: usize = 4000;
const PYTHON: &str = "Traceback (most recent call last)";

/// A stack trace in Python's, Node's, the JVM's, .NET's, Ruby's, Go's or Rust's layout.
#[derive(Clone, Copy, Debug)]
pub struct Trace<'a> {
    /// The line that says what went wrong.
    pub telling: &'a str,
    /// Whether the text is the trace and little else, as opposed to a log or a page that holds one.
    pub is_whole: bool,
}

impl<'a> Trace<'a> {
    pub fn find(text: &'a str) -> Option<Self> {
        Self::python(text).or_else(|| Self::message_first(text))
    }

    fn python(text: &'a str) -> Option<Self> {
        let start = head(text, WINDOW).find(PYTHON);
        let end = tail(text, WINDOW);
        if start.is_none() && !end.contains(PYTHON) {
            return None;
        }
        let (_, frames) = end.rsplit_once("  File \"")?;
        let mut rest = frames.lines().skip(1).skip_while(|line| line.starts_with(' ') || line.is_empty());
        let telling = rest.next()?.trim();
        let opens = start.is_some_and(|start| lines(&text[..start]).count() <= 2);
        Some(Self { telling, is_whole: opens && rest.count() <= 5 })
    }

    fn message_first(text: &'a str) -> Option<Self> {
        let start = head(text, WINDOW);
        let is_frame = |line: &str| {
            let frame = line.trim_start();
            let is_located = frame.ends_with(|end: char| end == ')' || end == '\'' || end.is_ascii_digit());
            let is_indented =
                frame.len() < line.len() && (frame.starts_with("at ") || frame.starts_with("from "));
            (is_indented && is_located && frame.contains([':', '(']))
                || frame == "stack backtrace:"
                || (frame.starts_with("goroutine ") && frame.ends_with("]:"))
        };
        let first_frame = start.lines().position(is_frame)?;
        let before = || start.lines().take(first_frame).map(str::trim).filter(|line| !line.is_empty());
        let names_error =
            |line: &&str| Words::of(head(line, 200)).has("error|exception|panic :, exception in, panicked");
        let cause = lines(tail(text, WINDOW)).rfind(|line| line.starts_with("Caused by: "));
        let telling = cause.or_else(|| before().filter(names_error).last())?;
        let after = lines(tail(text, WINDOW))
            .rev()
            .take(8)
            .any(|line| line.starts_with("at ") || line.contains(".go:"));
        Some(Self { telling, is_whole: before().count() <= 5 && after })
    }
}
