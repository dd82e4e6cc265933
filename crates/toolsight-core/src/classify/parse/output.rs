//! Sorts the lines that a program printed by their form, whatever the program.

use std::sync::LazyLock;

use super::tally::Tally;
use crate::classify::data::output::*;
use crate::classify::text::{head, tail};
use crate::text::lazy_regex::LazyRegex;

/// How much of the end of a stream is read.
pub const WINDOW: usize = 64 << 10;
const MOST_LINES: usize = 400;
const LONGEST_LINE: usize = 300;

type Table = &'static [&'static [&'static str]];

/// `data/output.txt` explains each form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Excuse,
    Remark,
    NoTests,
    Tally(Tally),
    Verdict,
    Diagnostic,
    Exception,
    Crash,
    Frame,
    Fatal,
    Complaint,
    Regret,
    Success,
    Hint,
    /// What an `echo` in the command line prints.
    Echo,
    Plain,
}

const FORMS: [(Form, Table); 14] = [
    (Form::Excuse, EXCUSES),
    (Form::Verdict, WARNED_VERDICTS),
    (Form::Remark, REMARKS),
    (Form::NoTests, NO_TESTS),
    (Form::Verdict, VERDICTS),
    (Form::Diagnostic, DIAGNOSTICS),
    (Form::Exception, EXCEPTIONS),
    (Form::Crash, CRASHES),
    (Form::Frame, FRAMES),
    (Form::Fatal, FATAL),
    (Form::Complaint, COMPLAINTS),
    (Form::Regret, REGRETS),
    (Form::Success, SUCCESSES),
    (Form::Hint, HINTS),
];

// These are compiled when the first command is judged, so that other calls do not wait for them.
static PATTERNS: LazyLock<[LazyRegex; FORMS.len()]> = LazyLock::new(|| FORMS.map(|(_, table)| any_of(table)));
static DIAGNOSTIC: LazyLock<LazyRegex> = LazyLock::new(|| any_of(DIAGNOSTICS));
static PREFIX: LazyLock<LazyRegex> = LazyLock::new(|| any_of(PREFIXES));
static EXIT_LINE: LazyLock<LazyRegex> = LazyLock::new(|| any_of(EXIT_LINES));
static LABEL: LazyLock<LazyRegex> = LazyLock::new(|| any_of(LABELS));

fn any_of(table: Table) -> LazyRegex {
    LazyRegex::new(&Vec::from_iter(table.iter().map(|row| format!("(?:{})", row[0]))).join("|"))
}

/// A line that is not blank.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub form: Form,
}

/// The last lines of a stream.
pub fn read(stream: &str) -> Vec<Line> {
    let last = tail(stream, WINDOW).lines().filter(|line| !line.trim().is_empty()).rev().take(MOST_LINES);
    let mut lines = Vec::from_iter(last.map(|line| Line::of(head(line, LONGEST_LINE))));
    lines.reverse();
    lines
}

impl Line {
    fn of(line: &str) -> Self {
        let line = anstream::adapter::strip_str(line).to_string();
        let line = line.trim_end();
        let bare = || form_of(line.get(PREFIX.find(line.as_bytes())?.end()..)?);
        Self { text: line.trim_start().to_owned(), form: form_of(line).or_else(bare).unwrap_or(Form::Plain) }
    }

    /// Whether a program says in this line why it cannot go on.
    pub fn is_complaint(&self) -> bool {
        matches!(self.form, Form::Fatal | Form::Complaint | Form::Regret)
    }

    /// Whether the line reports a failure of some code: a test, a build or a crash.
    pub fn is_finding(&self) -> bool {
        let has_failures = self.tally().is_some_and(|it| it.has_failures());
        has_failures || self.is_crash() || matches!(self.form, Form::Verdict | Form::Diagnostic)
    }

    pub fn is_crash(&self) -> bool {
        matches!(self.form, Form::Exception | Form::Crash | Form::Frame)
    }

    pub fn counts_tests(&self) -> bool {
        self.tally().is_some_and(|it| it.passed.or(it.tests).is_some())
    }

    pub fn is_bad(&self) -> bool {
        self.is_complaint() || self.is_finding()
    }

    pub fn tally(&self) -> Option<Tally> {
        if let Form::Tally(tally) = self.form { Some(tally) } else { None }
    }
}

fn form_of(line: &str) -> Option<Form> {
    let by_pattern = PATTERNS.iter().position(|it| it.is_match(line.as_bytes())).map(|at| FORMS[at].0);
    match (by_pattern, Tally::of(line)) {
        _ if has_gits_label(line) => Some(Form::Fatal),
        (Some(Form::Verdict), Some(tally)) if tally.failed.is_none() => by_pattern,
        (_, tally) => tally.map(Form::Tally).or(by_pattern),
    }
}

pub fn has_gits_label(line: &str) -> bool {
    let label = line.split_once([':', '：']).and_then(|(label, _)| label.split_whitespace().next());
    label.is_some_and(|label| GIT_FATAL.contains(&label)) && !line.starts_with([' ', '\t'])
}

/// Whether a line is a compiler's or a checker's complaint about a place in a source file.
pub fn is_diagnostic(line: &str) -> bool {
    DIAGNOSTIC.is_match(head(line, LONGEST_LINE).as_bytes())
}

/// The code in a line such as `Exit code: 2`.
pub fn stated_exit_code(line: &str) -> Option<i32> {
    let code = EXIT_LINE.captures(head(line, LONGEST_LINE).as_bytes())?.get(1)?;
    line.get(code.range())?.parse().ok()
}

/// Whether a line is one that a tool puts around a command's output, or in its place.
pub fn is_label(line: &str) -> bool {
    line.len() < LONGEST_LINE && LABEL.is_match(line.trim().as_bytes())
}

#[test]
fn each_row_matches_its_example_before_any_other_table_does() {
    for (form, table) in FORMS {
        for row in table {
            let example = row[1].replace('␣', " ");
            assert!(LazyRegex::new(row[0]).is_match(example.as_bytes()), "{example}");
            assert_eq!(form_of(&example), Some(form), "{example}");
        }
    }
    assert!(PREFIX.is_match(PREFIXES[0][1].as_bytes()) && LABELS.iter().all(|row| is_label(row[1])));
    assert_eq!(stated_exit_code(EXIT_LINES[0][1]), Some(2));
}
