//! A regular expression that is cheap in a process that reads little.
//!
//! A hook is a new process for each call, and to compile all our patterns would take longer than its other work. So
//! at first an alternative is compiled only when a text has the literal words that it needs.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memchr::memmem;
use regex::bytes::{Captures, Match, Regex, RegexBuilder};

/// After this much text the whole pattern is compiled, since it searches faster.
const WARM_AFTER_BYTES: usize = 64 << 10;

/// It matches bytes. The pattern sets flags only at its start or inside a group, and has no nested classes.
pub(crate) struct LazyRegex {
    pattern: String,
    whole: OnceLock<Regex>,
    alternatives: Vec<Alternative>,
    bytes_read: AtomicUsize,
}

struct Alternative {
    pattern: String,
    needs: Needs,
    regex: OnceLock<Regex>,
}

/// What any match holds, in lower case.
enum Needs {
    Text(String, Pairs),
    All(Vec<Needs>),
    Any(Vec<Needs>),
}

/// A Bloom filter of the pairs of neighbouring bytes in a text, which spares most searches.
#[derive(Clone, Copy)]
struct Pairs([u64; 4]);

impl LazyRegex {
    pub fn new(pattern: &str) -> Self {
        let flags = if pattern.starts_with("(?i)") { "(?i)" } else { "" };
        let alternatives = alternatives(&mut &*pattern).into_iter().map(|(own, needs)| Alternative {
            pattern: [flags, own].concat(),
            needs,
            regex: OnceLock::new(),
        });
        let alternatives = alternatives.collect();
        Self { pattern: pattern.to_owned(), whole: OnceLock::new(), alternatives, bytes_read: 0.into() }
    }

    pub fn whole(&self) -> &Regex {
        self.whole.get_or_init(|| compile(&self.pattern))
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.is_match_at(text, 0)
    }

    pub fn is_match_at(&self, text: &[u8], start: usize) -> bool {
        match self.candidates(&text[start..]) {
            Some(mut candidates) => candidates.any(|it| it.regex().is_match_at(text, start)),
            None => self.whole().is_match_at(text, start),
        }
    }

    pub fn find<'t>(&self, text: &'t [u8]) -> Option<Match<'t>> {
        self.find_at(text, 0)
    }

    pub fn find_at<'t>(&self, text: &'t [u8], start: usize) -> Option<Match<'t>> {
        match self.candidates(&text[start..]) {
            Some(candidates) => {
                candidates.filter_map(|it| it.regex().find_at(text, start)).min_by_key(Match::start)
            }
            None => self.whole().find_at(text, start),
        }
    }

    pub fn captures<'t>(&self, text: &'t [u8]) -> Option<Captures<'t>> {
        let may_match = self.candidates(text).is_none_or(|mut candidates| candidates.next().is_some());
        may_match.then(|| self.whole().captures(text)).flatten()
    }

    /// The alternatives that may match. `None` once the whole pattern is to be used.
    fn candidates(&self, text: &[u8]) -> Option<impl Iterator<Item = &Alternative>> {
        if self.whole.get().is_some()
            || self.bytes_read.fetch_add(text.len(), Relaxed) + text.len() > WARM_AFTER_BYTES
        {
            return None;
        }
        let lower = text.to_ascii_lowercase();
        let pairs = Pairs::of(&lower);
        Some(self.alternatives.iter().filter(move |it| it.needs.are_met(&lower, pairs)))
    }
}

impl Alternative {
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| compile(&self.pattern))
    }
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a test compiles each pattern")
}

/// Reads up to and with the bracket that closes a group. What is not plain text counts as matching anything.
fn alternatives<'p>(rest: &mut &'p str) -> Vec<(&'p str, Needs)> {
    let (mut found, mut start, mut parts, mut text) = (Vec::new(), *rest, Vec::new(), String::new());
    loop {
        let (length, next) = (start.len() - rest.len(), take_char(rest));
        let (literal, group) = match next {
            Some('(') => {
                // Flags, as in `(?i)` or `(?i:…)`.
                if let Some(flags) = rest.strip_prefix('?') {
                    let after = flags.trim_start_matches(|it: char| it.is_ascii_lowercase() || it == '-');
                    *rest = after.strip_prefix(':').unwrap_or(after);
                }
                (None, Some(Needs::Any(alternatives(rest).into_iter().map(|(_, needs)| needs).collect())))
            }
            Some('[') => {
                while let Some(inside) = take_char(rest).filter(|it| *it != ']') {
                    (inside == '\\').then(|| take_char(rest));
                }
                (None, None)
            }
            Some('\\') if rest.starts_with('x') => {
                *rest = &rest["x00".len()..];
                (None, None)
            }
            Some('\\') => (take_char(rest).filter(char::is_ascii_punctuation), None),
            Some('.' | '^' | '$' | '|' | ')') | None => (None, None),
            Some(plain) => (Some(plain.to_ascii_lowercase()), None),
        };
        let is_end = matches!(next, Some('|' | ')') | None);
        let repetition = if is_end { "" } else { take_repetition(rest) };
        let is_optional = repetition.starts_with(['?', '*']) || repetition.starts_with("{0");
        text.extend(literal.filter(|_| !is_optional));
        if (literal.is_none() || !repetition.is_empty()) && !text.is_empty() {
            let pairs = Pairs::of(text.as_bytes());
            parts.push(Needs::Text(std::mem::take(&mut text), pairs));
        }
        parts.extend(group.filter(|_| !is_optional));
        if is_end {
            found.push((&start[..length], Needs::All(std::mem::take(&mut parts))));
            start = *rest;
        }
        if matches!(next, Some(')') | None) {
            return found;
        }
    }
}

fn take_char(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|first| *rest = &rest[first.len_utf8()..])
}

/// Such as `+`, `*?` or `{0,40}`.
fn take_repetition<'a>(rest: &mut &'a str) -> &'a str {
    let after = rest.strip_prefix('{').and_then(|it| it.split_once('}')).map_or(*rest, |(_, after)| after);
    let (repetition, after) = rest.split_at(rest.len() - after.trim_start_matches(['?', '*', '+']).len());
    *rest = after;
    repetition
}

impl Needs {
    fn are_met(&self, lower: &[u8], pairs: Pairs) -> bool {
        match self {
            Self::Text(text, own) => pairs.has_all(*own) && memmem::find(lower, text.as_bytes()).is_some(),
            Self::All(parts) => parts.iter().all(|part| part.are_met(lower, pairs)),
            Self::Any(parts) => parts.iter().any(|part| part.are_met(lower, pairs)),
        }
    }
}

impl Pairs {
    fn of(text: &[u8]) -> Self {
        let mut words = [0; 4];
        for pair in text.windows(2) {
            let bit = pair[0].wrapping_mul(37).wrapping_add(pair[1]);
            words[usize::from(bit / 64)] |= 1 << (bit % 64);
        }
        Self(words)
    }

    fn has_all(self, Self([a, b, c, d]): Self) -> bool {
        (a & !self.0[0]) | (b & !self.0[1]) | (c & !self.0[2]) | (d & !self.0[3]) == 0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_finds_what_the_whole_pattern_finds(
            pattern in r"(\(\?i\))?((a|B|ab|\.|\\\.|\\x61|\\w|\[a\|\]|\(a\|bc\?\)|\(\?i:b\))(\?|\*|\+|\{0,2\}|\{2\}|\+\?)?\|?){1,5}",
            texts in prop::collection::vec("[abcAB.|]{0,6}", 16),
        ) {
            let (lazy, whole) = (LazyRegex::new(&pattern), compile(&pattern));
            for text in &texts {
                prop_assert_eq!(lazy.find(text.as_bytes()), whole.find(text.as_bytes()), "{}", text);
            }
        }
    }
}
