//! Guesses what kind of text a result is, from a sample of its lines.

use std::collections::HashSet;

use super::source::without_number;
use super::{diff, paths, search, snapshot};
use crate::fit::blob;
use crate::fit::log::{Severity, message, pattern, severity};
use crate::fit::text::{head, lines, tail};

/// Lines are judged in windows at the start, at the end and in between.
const WINDOWS: usize = 5;
const WINDOW_BYTES: usize = 4_096;
/// How much of each end of a failure's output is searched for an error.
const SEARCHED_BYTES: usize = 128 << 10;
const LONGEST_LINE: usize = 1_024;
const FEWEST_LINES: usize = 8;

const LEVELS: [&str; 10] =
    ["INFO", "DEBUG", "TRACE", "WARN", "WARNING", "ERROR", "FATAL", "NOTICE", "CRITICAL", "SEVERE"];
const TEST_OPENINGS: [&str; 9] =
    ["--- PASS", "--- FAIL", "=== RUN", "ok ", "not ok ", "PASS ", "FAIL ", "✓", "✔"];
const TEST_BANNERS: [&str; 4] =
    [" test session starts =", " short test summary info =", "test result: ", "Test Suites: "];
const KEYWORDS: [&str; 18] = [
    "def ",
    "class ",
    "return ",
    "import ",
    "fn ",
    "pub ",
    "func ",
    "function ",
    "let ",
    "const ",
    "var ",
    "#include",
    "#define",
    "/*",
    "if ",
    "end\n",
    "//",
    "<",
];

/// What a text that is neither JSON nor a table is. A wrong guess changes the view, never the counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    Log,
    Search,
    Snapshot,
    Paths,
    Diff,
    Source,
    Prose,
    Other,
}

impl TextKind {
    /// What a call that failed has printed is a log, unless it is plainly something else.
    pub fn of(text: &str, is_failure: bool) -> Self {
        let sample = Sample::of(text);
        let ends = || lines(tail(text, SEARCHED_BYTES)).chain(lines(head(text, SEARCHED_BYTES)));
        match sample.kind(text) {
            kind if !is_failure || !text.trim_end().contains('\n') => kind,
            Self::Other | Self::Paths => Self::Log,
            Self::Search if sample.percent(is_error) >= 20 => Self::Log,
            Self::Source | Self::Prose | Self::Diff if ends().any(is_error) => Self::Log,
            kind => kind,
        }
    }

    /// Whether it is read for its every line, so that a part of it is of little use.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Diff | Self::Source | Self::Prose)
    }
}

/// Some of a text's lines that are not blank.
struct Sample<'a>(Vec<&'a str>);

impl<'a> Sample<'a> {
    fn of(text: &'a str) -> Self {
        Self(sample(text))
    }

    fn percent(&self, test: impl Fn(&str) -> bool) -> usize {
        self.0.iter().filter(|line| test(line)).count() * 100 / self.0.len().max(1)
    }

    fn kind(&self, text: &str) -> TextKind {
        let (logged, code) = (self.percent(is_logged), self.percent(is_code));
        let (reads_as_prose, is_long) = (self.percent(is_prose) >= 40, self.0.len() >= FEWEST_LINES);
        let has_fences = self.0.iter().any(|line| without_number(line).starts_with("```"));
        if self.percent(snapshot::is_node) >= 30 {
            TextKind::Snapshot
        } else if is_long && lines(head(text, 256)).chain(lines(tail(text, 1_024))).any(is_test_banner) {
            // A test run that mostly failed is mostly code and diffs.
            TextKind::Log
        } else if lines(head(text, 2 * WINDOW_BYTES)).any(diff::opens_change) && self.percent(is_change) >= 50
        {
            TextKind::Diff
        } else if is_long && self.percent(is_diagnostic) >= 8 {
            TextKind::Log
        } else if self.is_search(logged >= 15) {
            TextKind::Search
        } else if blob::find(head(text, WINDOW_BYTES), WINDOW_BYTES)
            .is_some_and(|it| it.len() > WINDOW_BYTES / 2)
        {
            TextKind::Other
        } else if is_long && logged >= 15 && logged >= code {
            let is_log = !reads_as_prose || self.percent(has_level) >= 15 || is_repetitive(&self.0);
            if is_log { TextKind::Log } else { TextKind::Prose }
        } else if code >= 15 && !has_fences {
            TextKind::Source
        } else if reads_as_prose || has_fences {
            TextKind::Prose
        } else if is_long && self.percent(paths::is_path) >= 90 {
            TextKind::Paths
        } else if is_long && is_repetitive(&self.0) {
            TextKind::Log
        } else {
            TextKind::Other
        }
    }

    /// Whether nearly all lines are hits, their context or the names above them. Hits in one log are a log.
    fn is_search(&self, is_logged: bool) -> bool {
        let mut files: Vec<_> = self.0.iter().filter_map(|line| search::path_of(line)).collect();
        files.dedup();
        files.truncate(100);
        let is_of_a_file = |line: &str| {
            search::path_of(line).is_some()
                || line.trim_end() == "--"
                || files.iter().any(|it| line.starts_with(it))
        };
        let is_headed = self.0.windows(2).any(|pair| search::heads_hits(pair[0], pair[1]));
        (files.len() > usize::from(is_logged) && self.percent(is_of_a_file) >= 80)
            || (is_headed && self.percent(search::is_numbered) >= 40)
    }
}

fn sample(text: &str) -> Vec<&str> {
    let filled =
        |text| lines(text).filter(|line| !line.trim().is_empty()).map(|line| head(line, LONGEST_LINE));
    if text.len() <= WINDOWS * WINDOW_BYTES {
        return filled(text).collect();
    }
    let window = |index: usize| {
        let rest = tail(text, WINDOW_BYTES + (text.len() - WINDOW_BYTES) / (WINDOWS - 1) * index);
        let mut bytes = 0;
        // The first is likely to be half a line.
        filled(rest).skip(1).enumerate().map_while(move |(count, line)| {
            bytes += line.len();
            (bytes <= WINDOW_BYTES || count < FEWEST_LINES).then_some(line)
        })
    };
    (0..WINDOWS).flat_map(window).collect()
}

fn has_level(line: &str) -> bool {
    head(line, 64)
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .any(|word| LEVELS.contains(&word))
}

fn is_change(line: &str) -> bool {
    line.starts_with([' ', '+', '-', '@']) || line.starts_with("diff ") || line.starts_with("index ")
}

/// Whether this is how a compiler or a linter starts a message.
fn is_diagnostic(line: &str) -> bool {
    let place = search::path_of(line)
        .map(|path| line[path.len()..].trim_start_matches(|it: char| it == ':' || it.is_ascii_digit()));
    let marks = [" error", " warning", " fatal error", " note:"];
    place.is_some_and(|rest| marks.iter().any(|mark| rest.starts_with(mark)) && !rest.starts_with("  "))
        || ["error: ", "error[", "warning: "].iter().any(|mark| line.starts_with(mark))
        || [": error ", ": warning ", " - error "].iter().any(|mark| place.is_none() && line.contains(mark))
}

/// Whether a line is an error, and not source code or a change that speaks of one.
fn is_error(line: &str) -> bool {
    let line = message(line);
    // Some test runners indent even their summary.
    let least = if line.starts_with([' ', '\t']) { Severity::Fatal } else { Severity::Error };
    let is_quoted = line.starts_with(['+', '-', '@']) || without_number(&line) != line;
    !is_quoted && !is_code(&line) && !line.trim_start().starts_with("# ") && severity(&line) >= least
}

fn is_test_banner(line: &str) -> bool {
    TEST_BANNERS.iter().any(|banner| line.trim_start_matches('=').starts_with(banner))
}

fn is_logged(line: &str) -> bool {
    let start = head(line, 64);
    let is_time = |it: &[u8]| {
        it[2] == b':' && it[5] == b':' && [0, 1, 3, 4, 6, 7].iter().all(|&at| it[at].is_ascii_digit())
    };
    let is_test = TEST_OPENINGS.iter().any(|opening| start.trim_start().starts_with(opening))
        || [" ... ok", " PASSED", "%]"].iter().any(|ending| line.trim_end().ends_with(ending));
    let is_statement = line.trim_end().ends_with([';', '{']);
    !is_statement && (start.as_bytes().windows(8).any(is_time) || is_test || has_level(line))
}

fn is_code(line: &str) -> bool {
    let line = without_number(line);
    let (is_indented, words) = (line.starts_with([' ', '\t', '-']), line.trim());
    let first = words.trim_start_matches("- ").split(' ').next().unwrap_or_default();
    let is_setting = (is_indented && first.ends_with(':')) || words.split(' ').nth(1) == Some("=");
    let is_call = words.ends_with(')') && first.contains('(');
    is_setting
        || is_call
        || words.ends_with(['{', ';', ','])
        || words == "}"
        || words.ends_with("*/")
        || words.contains(", // ")
        || KEYWORDS.iter().any(|keyword| line.trim_start().starts_with(keyword))
}

fn is_prose(line: &str) -> bool {
    let line = without_number(line).trim_end().trim_end_matches(['"', '”', '」']);
    (line.ends_with(['.', '!', '?', '。', '！', '？', '।', '؟']) && !line.ends_with(".."))
        || head(line, 400).contains('。')
        || head(line, 400).split(". ").skip(1).any(|next| next.starts_with(char::is_uppercase))
        // Markdown's headings, lists and link targets.
        || (line.starts_with('#') && line.trim_start_matches('#').starts_with(' '))
        || ["- ", "* "].iter().any(|bullet| line.trim_start().starts_with(bullet))
        || (line.starts_with('[') && line.contains("]: http"))
}

/// Whether few patterns, or few opening words, cover most lines.
fn is_repetitive(sample: &[&str]) -> bool {
    let distinct =
        |key: fn(&str) -> &str| sample.iter().map(|line| pattern(key(line))).collect::<HashSet<_>>().len();
    let has_numbers =
        sample.iter().filter(|line| line.contains(|it: char| it.is_ascii_digit())).count() * 2 > sample.len();
    let has_words = sample.iter().filter(|line| line.trim().contains(' ')).count() * 2 > sample.len();
    distinct(|line| line) * 3 <= sample.len()
        || (has_numbers
            && has_words
            && distinct(|line| line.split_whitespace().next().unwrap_or_default()) * 10 <= sample.len())
}
