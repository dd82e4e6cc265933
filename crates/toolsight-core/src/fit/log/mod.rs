//! What the lines of a program's output are: their patterns, their severity and their part in a stack trace.
//!
//! All of it goes by forms that many programs share. It only orders what a view shows, so a wrong guess
//! costs room and never changes a status or a count.

mod frames;
mod groups;
mod line;
mod severity;
mod words;

pub(super) use frames::{Frame, frame};
pub(super) use groups::{Group, Groups};
pub(super) use line::{Parts, has_codes, is_heading, message, without_codes};
pub(super) use severity::{Severity, is_exit, is_pass, names_trouble, severity};
pub(super) use words::{mix, pattern};

/// Compiles one of our own patterns. They are ASCII, which keeps `\b` fast on text in any script.
fn regex(alternatives: &[&str]) -> regex::bytes::Regex {
    let pattern = format!("(?:{})", alternatives.join(")|(?:"));
    regex::bytes::RegexBuilder::new(&pattern).unicode(false).build().expect("our patterns are valid")
}
