//! Tells a log, which may be sampled, from source, prose and diffs, which may not.

use std::collections::HashSet;

use super::text::{head, lines, tail};
use super::words::pattern;

/// Lines are judged in windows at the start, at the end and in between.
const WINDOWS: usize = 5;
const WINDOW_BYTES: usize = 4_096;
const LONGEST_LINE: usize = 1_024;
const FEWEST_LINES: usize = 8;

const LEVELS: [&str; 10] =
    ["INFO", "DEBUG", "TRACE", "WARN", "WARNING", "ERROR", "FATAL", "NOTICE", "CRITICAL", "SEVERE"];
const TEST_OPENINGS: [&str; 8] = ["--- PASS", "--- FAIL", "=== RUN", "ok ", "not ok ", "PASS ", "FAIL ", "✓"];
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

pub(super) fn is_log(text: &str) -> bool {
    let sample = sample(text);
    if sample.len() < FEWEST_LINES {
        return false;
    }
    // A test run that mostly failed is mostly code and diffs.
    if lines(head(text, 256)).chain(lines(tail(text, 1_024))).any(is_test_banner) {
        return true;
    }
    let percent =
        |test: fn(&str) -> bool| sample.iter().filter(|line| test(line)).count() * 100 / sample.len();
    let (logged, code, reads_as_prose) = (percent(is_logged), percent(is_code), percent(is_prose) >= 40);
    if is_diff(head(text, 2 * WINDOW_BYTES)) {
        false
    } else if logged >= 15 && logged >= code {
        !reads_as_prose || percent(has_level) >= 15 || is_repetitive(&sample)
    } else {
        code < 15 && !reads_as_prose && is_repetitive(&sample)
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

fn is_diff(start: &str) -> bool {
    lines(start).any(|line| line.starts_with("diff --git ") || line.starts_with("@@ -"))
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
    // Tools that read files often number the lines.
    let line = line
        .trim_start()
        .split_once(['\t', '→'])
        .filter(|(number, _)| number.parse::<u32>().is_ok())
        .map_or(line, |(_, line)| line);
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
    let line = line.trim_end().trim_end_matches(['"', '”', '」']);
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
