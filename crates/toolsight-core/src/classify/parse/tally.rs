//! Reads the line of counts with which test runners, compilers and linters close.

use crate::classify::data::output::*;

const LONGEST_LINE: usize = 200;

/// The counts in a line such as `1 failed, 8 passed`, `Tests run: 9, Failures: 1` or `Found 2 errors`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    /// Errors, issues and problems, which a program may also count for its answer.
    pub faults: Option<u64>,
    pub skipped: Option<u64>,
    pub tests: Option<u64>,
}

impl Tally {
    /// `None` if the line is a sentence that happens to hold a count.
    pub fn of(line: &str) -> Option<Self> {
        if line.len() > LONGEST_LINE || !line.contains(|it: char| it.is_ascii_digit()) {
            return None;
        }
        let line = line.to_ascii_lowercase();
        let clauses: Vec<Vec<&str>> = line.split([',', ';', '|', '(', ')', '[', ']']).map(words).collect();
        let mut tally = Self::default();
        clauses.iter().for_each(|clause| tally.add(clause));
        let all = || clauses.iter().flatten();
        let is_hash = |it: &str| it.len() > 6 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_known = |word: &&&str| {
            !(word.starts_with(char::is_alphabetic) || is_hash(word))
                || word.contains(['.', '/'])
                || [PASSED, FAILED, FAULTS, SKIPPED, TESTS, WARNINGS, TALLY_WORDS]
                    .iter()
                    .any(|list| list.contains(word))
        };
        let strangers = all().count() - all().filter(is_known).count();
        let counts =
            [tally.passed, tally.failed, tally.faults, tally.skipped, tally.tests].iter().flatten().count();
        // A runner that nobody has heard of has words of its own, but then it gives several counts.
        let allowed = 3 * (counts + usize::from(all().any(|word| WARNINGS.contains(word)))).saturating_sub(1);
        (counts > 0 && strangers <= allowed && !line.contains("0 remaining")).then_some(tally)
    }

    fn add(&mut self, clause: &[&str]) {
        let number = |at: usize| clause.get(at)?.parse::<u64>().ok();
        let is_outcome =
            |word: &&str| [PASSED, FAILED, FAULTS, SKIPPED].iter().any(|list| list.contains(word));
        // In `passed 8 failed 0`, the 8 does not count the failures.
        let labels_lead = clause
            .iter()
            .rposition(is_outcome)
            .map_or(number(0).is_none(), |last| number(last + 1).is_some());
        for (at, word) in clause.iter().enumerate() {
            let before = at.checked_sub(1);
            // `2 tests failed`, `2 lint errors`
            let is_noun = |&at: &usize| TESTS.contains(&clause[at]) || TALLY_WORDS.contains(&clause[at]);
            let leading = || number(before?).or_else(|| number(before.filter(is_noun)?.checked_sub(1)?));
            let count = if labels_lead {
                number(at + 1).or_else(|| leading().filter(|_| TESTS.contains(word)))
            } else {
                leading()
            };
            let is_expected = before.is_some_and(|at| matches!(clause[at], "expected" | "known"));
            let slot = match word {
                _ if is_expected => continue,
                word if PASSED.contains(word) => &mut self.passed,
                word if FAILED.contains(word) => &mut self.failed,
                word if FAULTS.contains(word) => &mut self.faults,
                word if SKIPPED.contains(word) => &mut self.skipped,
                word if TESTS.contains(word) => &mut self.tests,
                _ => continue,
            };
            // `2 problems (0 errors, 2 warnings)`: the later count is the more exact.
            *slot = match (count, *slot) {
                (Some(count), Some(_)) if FAULTS.contains(word) => Some(count),
                (count, earlier) => count.max(earlier),
            };
        }
    }

    pub fn has_failures(&self) -> bool {
        self.failed.max(self.faults) > Some(0)
    }

    pub fn is_success(&self) -> bool {
        !self.has_failures() && self.passed.map_or(self.failed.or(self.faults).is_some(), |passed| passed > 0)
    }

    /// Whether any test ran, if the line tells.
    pub fn ran_tests(&self) -> Option<bool> {
        match (self.passed, self.tests) {
            _ if self.has_failures() => Some(true),
            (Some(passed), _) => Some(passed > 0),
            (None, Some(tests)) => Some(tests > self.skipped.unwrap_or(0)),
            (None, None) => (self.skipped > Some(0) && self.failed.is_none()).then_some(false),
        }
    }
}

fn words(clause: &str) -> Vec<&str> {
    let words = clause
        .split([' ', '\t', ':', '='])
        .map(|word| word.trim_matches(|it: char| !it.is_ascii_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect()
}
