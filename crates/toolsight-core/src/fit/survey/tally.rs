//! Counts, with a few examples of what was counted.

use crate::fit::document::Record;
use crate::fit::log::names_trouble;
use crate::fit::text::head;

const EXAMPLES: usize = 5;
/// A field with more values than this is not few-valued.
const MOST_VALUES: usize = 64;

/// A record that is worth showing.
#[derive(Clone, Copy, Debug)]
pub struct Finding<'a> {
    /// Lower is more unusual.
    pub commonness: usize,
    pub record: Record<'a>,
}

#[derive(Clone, Debug, Default)]
pub struct Tally<'a> {
    pub count: usize,
    pub examples: Vec<Record<'a>>,
}

impl<'a> Tally<'a> {
    pub fn add(&mut self, record: Record<'a>) {
        self.count += 1;
        if !self.is_full() && self.examples.last().is_none_or(|last| last.index != record.index) {
            self.examples.push(record);
        }
    }

    pub fn is_full(&self) -> bool {
        self.examples.len() == EXAMPLES
    }

    /// Every record of a handful, or one that stands for many. A larger `weight` makes them less urgent.
    pub fn findings(&self, weight: usize) -> impl Iterator<Item = Finding<'a>> + use<'a, '_> {
        let wanted = if self.count <= EXAMPLES { EXAMPLES } else { 1 };
        let examples = self.examples.iter().take(wanted).enumerate();
        examples.map(move |(place, &record)| Finding {
            commonness: self.count * weight * (1 + 4 * place),
            record,
        })
    }
}

/// A tally for each value of a field, until there are too many.
#[derive(Debug, Default)]
pub struct Tallies<'a> {
    keys: Vec<u64>,
    /// Each with the first text that was seen for it.
    pub values: Vec<(&'a str, Tally<'a>)>,
    pub has_overflowed: bool,
}

impl<'a> Tallies<'a> {
    pub fn add(&mut self, key: u64, text: &'a str, record: Record<'a>) {
        match self.keys.iter().position(|&known| known == key) {
            Some(place) => self.values[place].1.add(record),
            None if self.keys.len() == MOST_VALUES => {
                *self = Self { has_overflowed: true, ..Self::default() }
            }
            None => {
                self.keys.push(key);
                self.values.push((text, Tally { count: 1, examples: vec![record] }));
            }
        }
    }

    fn count(&self) -> usize {
        self.values.iter().map(|(_, tally)| tally.count).sum()
    }

    /// Whether values repeat enough for their counts to mean something.
    pub fn are_few(&self) -> bool {
        !self.values.is_empty() && self.values.len() * 3 <= self.count()
    }

    /// The values with under half an even share, and those that sound like failures.
    pub fn findings(&self) -> Vec<Finding<'a>> {
        let count = if self.are_few() { self.count() } else { 0 };
        let is_severe = |text: &str| names_trouble(head(text, 200));
        let is_odd = |(text, tally): &&(&str, Tally<'a>)| {
            tally.count * 2 * if is_severe(text) { 1 } else { self.values.len() } < count
        };
        let odd: Vec<_> = self.values.iter().filter(is_odd).collect();
        let weight = |text: &str| if is_severe(text) { 1 } else { 2 * odd.len() };
        odd.iter().flat_map(|(text, tally)| tally.findings(weight(text))).collect()
    }
}
