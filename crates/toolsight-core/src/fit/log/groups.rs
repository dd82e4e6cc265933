//! Groups the lines of a log by pattern.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::words::{VARIABLE, each_word, mix, pattern};
use super::{Severity, message, severity};
use crate::fit::document::Record;
use crate::fit::text::lines;

/// How many lines of a group are remembered: of any, and of one with errors, whose lines each name a test or
/// a place. Twice as many are, if the further ones differ in more than numbers.
const EXAMPLES: usize = 8;
const ERROR_EXAMPLES: usize = 64;
/// With more exact patterns than this, or more that occur once, words such as names vary too.
const MOST_EXACT: usize = 2_000;
const MOST_SINGLE: usize = 60;
/// Bounds on the memory and the time that grouping by likeness takes.
const MOST_REMEMBERED: usize = 1 << 16;
const MOST_TEMPLATES: usize = 48;
const MOST_WORDS: usize = 40;
/// So many lines after an error or a warning count as near it.
const NEAR: usize = 10;

/// Lines of one pattern.
#[derive(Debug)]
pub struct Group<'a> {
    pub count: usize,
    /// How many of them closely follow an error or a warning.
    pub near_trouble: usize,
    pub severity: Severity,
    /// The first few.
    pub examples: Vec<Record<'a>>,
    pub last: Record<'a>,
}

/// The groups in order of their first lines. Every line is in exactly one.
#[derive(Debug, Default)]
pub struct Groups<'a> {
    pub all: Vec<Group<'a>>,
    by_pattern: HashMap<u64, usize, BuildHasherDefault<Prehashed>>,
}

impl<'a> Groups<'a> {
    pub fn of(text: &'a str) -> Self {
        let exact = Self::by(text, |_, _, groups| (groups < MOST_EXACT).then_some(groups));
        exact
            .filter(|groups| groups.all.iter().filter(|group| group.count == 1).count() <= MOST_SINGLE)
            .unwrap_or_else(|| {
                let mut templates = Templates::default();
                let place = |line: &str, severity, groups| Some(templates.place(line, severity, groups));
                Self::by(text, place).unwrap_or_default()
            })
    }

    /// The group of a line's [`message`], unless the text has too many patterns to remember.
    pub fn find(&self, message: &str) -> Option<&Group<'a>> {
        self.by_pattern.get(&pattern(message)).map(|&index| &self.all[index])
    }

    /// `place` gives the group for a line of a new pattern: an old one, the next one, or `None` to give up.
    fn by(text: &'a str, mut place: impl FnMut(&str, Severity, usize) -> Option<usize>) -> Option<Self> {
        let (mut groups, mut trouble_ends) = (Self::default(), 0);
        for line in lines(text).enumerate().map(Record::plain) {
            let message = message(line.raw);
            let pattern = pattern(&message);
            let known = groups.by_pattern.get(&pattern).copied();
            let index = match known {
                Some(index) => index,
                None => {
                    let severity = severity(&message);
                    let index = place(&message, severity, groups.all.len())?;
                    if index == groups.all.len() {
                        let examples = Vec::new();
                        groups.all.push(Group { count: 0, near_trouble: 0, severity, examples, last: line });
                    }
                    if groups.by_pattern.len() < MOST_REMEMBERED {
                        groups.by_pattern.insert(pattern, index);
                    }
                    index
                }
            };
            let group = &mut groups.all[index];
            (group.count, group.last) = (group.count + 1, line);
            group.near_trouble += usize::from(line.index < trouble_ends);
            if group.severity > Severity::Routine {
                trouble_ends = line.index + NEAR;
            }
            let most = if group.severity >= Severity::Error { ERROR_EXAMPLES } else { EXAMPLES };
            if group.examples.len() < if known.is_none() { 2 * most } else { most } {
                group.examples.push(line);
            }
        }
        Some(groups)
    }
}

/// Patterns are hashes already.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn finish(&self) -> u64 {
        self.0.rotate_left(32)
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| mix(hash, byte.into()));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}

/// Groups lines of one length and severity that agree in half their words, after the Drain algorithm.
#[derive(Default)]
struct Templates {
    by_outline: HashMap<(usize, Severity), Vec<Template>>,
    words: Vec<u64>,
}

struct Template {
    /// `None` where the lines differ.
    words: Vec<Option<u64>>,
    group: usize,
}

impl Templates {
    fn place(&mut self, line: &str, severity: Severity, next_group: usize) -> usize {
        self.words.clear();
        // Blank lines stay apart from lines of bare punctuation.
        self.words.extend(line.trim_ascii().is_empty().then_some(!VARIABLE));
        each_word(line, |word| self.words.push(word));
        self.words.dedup_by(|a, b| (*a, *b) == (VARIABLE, VARIABLE));
        self.words.truncate(MOST_WORDS);
        let templates = self.by_outline.entry((self.words.len(), severity)).or_default();
        let is_full = templates.len() == MOST_TEMPLATES;
        let likest = templates.iter_mut().map(|template| (template.likeness(&self.words), template));
        match likest.max_by_key(|&(likeness, _)| likeness) {
            Some((0.., template)) => template.absorb(&self.words),
            Some((_, template)) if is_full => template.group,
            _ => {
                templates.push(Template {
                    words: self.words.iter().copied().map(Some).collect(),
                    group: next_group,
                });
                next_group
            }
        }
    }
}

impl Template {
    /// How many more of the template's fixed words agree than disagree.
    fn likeness(&self, words: &[u64]) -> isize {
        let score = |(fixed, &word): (&Option<u64>, &u64)| match *fixed {
            Some(fixed) if fixed != word => -1,
            None | Some(VARIABLE) => 0,
            Some(_) => 1,
        };
        self.words.iter().zip(words).map(score).sum()
    }

    fn absorb(&mut self, words: &[u64]) -> usize {
        for (fixed, &word) in self.words.iter_mut().zip(words) {
            *fixed = fixed.filter(|&fixed| fixed == word);
        }
        self.group
    }
}
