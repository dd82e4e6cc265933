//! Groups the lines of a log by pattern.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::document::Record;
use super::text::lines;
use super::words::{Severity, VARIABLE, each_word, mix, pattern, severity};

/// How many lines of each group are remembered.
const EXAMPLES: usize = 8;
/// With more exact patterns than this, or more that occur once, words such as names vary too.
const MOST_EXACT: usize = 2_000;
const MOST_SINGLE: usize = 60;
/// Bounds on the memory and the time that grouping by likeness takes.
const MOST_REMEMBERED: usize = 1 << 16;
const MOST_TEMPLATES: usize = 48;
const MOST_WORDS: usize = 40;

/// Lines of one pattern.
#[derive(Debug)]
pub(super) struct Group<'a> {
    pub count: usize,
    pub severity: Severity,
    /// The first few.
    pub examples: Vec<Record<'a>>,
}

/// The groups in order of their first lines. Every line is in exactly one.
pub(super) fn group(text: &str) -> Vec<Group<'_>> {
    let exact = group_by(text, |_, groups| (groups < MOST_EXACT).then_some(groups));
    exact
        .filter(|groups| groups.iter().filter(|group| group.count == 1).count() <= MOST_SINGLE)
        .unwrap_or_else(|| {
            let mut templates = Templates::default();
            group_by(text, |line, groups| Some(templates.place(line, groups))).unwrap_or_default()
        })
}

/// `place` gives the group for a line of a new pattern: an old one, the next one, or `None` to give up.
fn group_by(text: &str, mut place: impl FnMut(&str, usize) -> Option<usize>) -> Option<Vec<Group<'_>>> {
    let mut known = HashMap::<u64, usize, BuildHasherDefault<Prehashed>>::default();
    let mut groups: Vec<Group<'_>> = Vec::new();
    for line in lines(text).enumerate().map(Record::plain) {
        let pattern = pattern(line.raw);
        let index = match known.get(&pattern) {
            Some(&index) => index,
            None => {
                let index = place(line.raw, groups.len())?;
                if known.len() < MOST_REMEMBERED {
                    known.insert(pattern, index);
                }
                index
            }
        };
        if index == groups.len() {
            groups.push(Group { count: 0, severity: severity(line.raw), examples: Vec::new() });
        }
        let group = &mut groups[index];
        group.count += 1;
        if group.examples.len() < EXAMPLES {
            group.examples.push(line);
        }
    }
    Some(groups)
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
    fn place(&mut self, line: &str, next_group: usize) -> usize {
        self.words.clear();
        // Blank lines stay apart from lines of bare punctuation.
        self.words.extend(line.trim_ascii().is_empty().then_some(!VARIABLE));
        each_word(line, |word| self.words.push(word));
        self.words.dedup_by(|a, b| (*a, *b) == (VARIABLE, VARIABLE));
        self.words.truncate(MOST_WORDS);
        let templates = self.by_outline.entry((self.words.len(), severity(line))).or_default();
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
