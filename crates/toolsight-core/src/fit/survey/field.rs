//! What one field holds across all records.

use std::cmp::Reverse;

use super::labels::{Label, MOST_IN_CELL};
use super::numbers::Numbers;
use super::tally::{Finding, Tallies, Tally};
use super::{Key, MOST_LISTED, MOST_LISTED_IN_FULL};
use crate::fit::document::Record;
use crate::fit::log::{mix, pattern};
use crate::fit::text::{clipped, grouped, head, singular};
use crate::json::Kind;

/// A summary line names this many of the commonest values, and as many of the rarest.
const NAMED_VALUES: usize = 6;
const LONGEST_VALUE: usize = 80;
const KINDS: [(Kind, &str); 7] = [
    (Kind::Null, "null"),
    (Kind::Bool, "boolean"),
    (Kind::Number, "number"),
    (Kind::String, "string"),
    (Kind::Array, "array"),
    (Kind::Object, "object"),
    (Kind::Other, "other"),
];

#[derive(Debug, Default)]
pub(super) struct Field<'a> {
    pub path: String,
    pub children: Vec<(Key<'a>, usize)>,
    /// The children that still want examples of their absence.
    pub watched: Vec<usize>,
    pub parent: Option<usize>,
    /// Of the holders (the objects or arrays in the parent's place), those with the field and the first without.
    present: Tally<'a>,
    absent: Tally<'a>,
    last_holder: Option<usize>,
    kinds: [Tally<'a>; KINDS.len()],
    values: Tallies<'a>,
    /// Of strings, which may all differ and still follow a few patterns.
    patterns: Tallies<'a>,
    numbers: Numbers<'a>,
    /// Set if it may be an id or a name.
    pub label: Option<Label>,
    /// Its values in the first records, by their index. Of the fields inside lists, only names have them.
    pub listed: Vec<(usize, &'a str)>,
}

/// The order of summary lines, for when not all fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Uneven,
    Varied,
    Range,
    Constant,
}

impl<'a> Field<'a> {
    pub fn new(path: String, parent: Option<usize>, label: Option<Label>) -> Self {
        Self { path, parent, label, ..Self::default() }
    }

    /// How many of its values so far were objects or arrays.
    pub fn containers(&self) -> usize {
        self.kinds[Kind::Object as usize].count + self.kinds[Kind::Array as usize].count
    }

    pub fn note(&mut self, kind: Kind, text: &'a str, record: Record<'a>, holder: usize) {
        if self.last_holder.replace(holder) != Some(holder) {
            self.present.add(record);
        }
        self.kinds[kind as usize].add(record);
        match kind {
            Kind::Array | Kind::Object => return,
            Kind::Number => self.numbers.add(text, record),
            Kind::String if !self.patterns.has_overflowed => self.patterns.add(pattern(text), text, record),
            _ => {}
        }
        if !self.values.has_overflowed {
            self.values.add(fingerprint(text), text, record);
        }
        let most = if self.label.is_some() { MOST_LISTED } else { MOST_LISTED_IN_FULL };
        if record.index < most && kind != Kind::Null && self.is_listable() {
            let earlier = self.listed.iter().rev().take_while(|(index, _)| *index == record.index).count();
            self.listed.extend((earlier < MOST_IN_CELL).then_some((record.index, text)));
        }
    }

    fn is_listable(&self) -> bool {
        self.parent.is_some() && (self.is_name() || !self.path.contains("[]"))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.label, Some(Label::Name(_)))
    }

    /// Whether most of `total` records have a value here.
    pub fn is_usual(&self, total: usize) -> bool {
        self.listed.chunk_by(|a, b| a.0 == b.0).count() * 2 >= total.min(MOST_LISTED)
    }

    /// The same, and not with a few values that repeat.
    pub fn tells_apart(&self, total: usize) -> bool {
        self.is_usual(total) && !self.values.are_few()
    }

    /// Whether its values in all `total` records are known, and differ.
    pub fn varies(&self, total: usize) -> bool {
        total <= MOST_LISTED_IN_FULL && self.listed.windows(2).any(|pair| pair[0].1 != pair[1].1)
    }

    /// Cells have no types. In a column of text, those that happen to spell numbers are text too.
    pub fn settle_column(&mut self) {
        let (numbers, strings) = (Kind::Number as usize, Kind::String as usize);
        if self.kinds[numbers].count < self.kinds[strings].count {
            self.kinds[strings].count += std::mem::take(&mut self.kinds[numbers]).count;
            self.numbers = Numbers::default();
        }
    }

    /// Returns whether more examples are wanted.
    pub fn note_if_absent(&mut self, record: Record<'a>, holder: usize) -> bool {
        if self.last_holder != Some(holder) {
            self.absent.add(record);
        }
        !self.absent.is_full()
    }

    pub fn presence_if_rare(&self, holders: usize) -> Option<&Tally<'a>> {
        (self.present.count > 0 && self.present.count * 4 <= holders).then_some(&self.present)
    }

    pub fn findings(&self, holders: usize) -> Vec<Finding<'a>> {
        let mut findings = self.values.findings();
        if !self.values.are_few() {
            findings.extend(self.patterns.findings());
        }
        findings.extend(self.numbers.findings());
        let seen: usize = self.kinds.iter().map(|kind| kind.count).sum();
        findings.extend(
            self.kinds.iter().filter(|kind| kind.count * 4 <= seen).flat_map(|kind| kind.findings(2)),
        );
        let absent = Tally {
            count: holders.saturating_sub(self.present.count),
            examples: self.absent.examples.clone(),
        };
        if absent.count * 4 <= holders {
            findings.extend(absent.findings(2));
        }
        findings
    }

    pub fn summary(&self, holders: usize, unit: &str) -> Option<(Rank, String)> {
        let absent = holders.saturating_sub(self.present.count);
        let is_scalar = self.children.is_empty() && self.present.count > 0;
        let is_listed = self.values.are_few() || (self.values.values.len() == 1 && absent > 0);
        let mut facts = if is_listed { self.list_values(unit) } else { self.describe(unit) };
        let mut rank = match (is_listed, facts.len()) {
            (true, 1) => Rank::Constant,
            (true, _) => Rank::Varied,
            (false, _) => Rank::Range,
        };
        if is_scalar && absent > 0 && !self.path.ends_with("[]") {
            if facts.is_empty() {
                facts.push(format!("present {}", grouped(self.present.count)));
            }
            facts.push(format!("absent {}", grouped(absent)));
            rank = Rank::Varied;
        }
        if !self.findings(holders).is_empty() {
            rank = Rank::Uneven;
        }
        // Addresses are long, and mostly repeat what an id or a name says.
        if self.values.values.first().is_some_and(|(text, _)| is_address(text)) {
            rank = Rank::Constant;
        }
        let name = if self.path.is_empty() { "values" } else { &self.path };
        (!facts.is_empty()).then(|| (rank, format!("{}: {}", on_one_line(name), facts.join(", "))))
    }

    fn list_values(&self, unit: &str) -> Vec<String> {
        let mut values: Vec<_> = self.values.values.iter().collect();
        values.sort_by_key(|(_, tally)| Reverse(tally.count));
        let fact = |(text, tally): &(&str, Tally<'_>)| counted_at(&value_name(text), tally, unit);
        let mut facts: Vec<_> = values.iter().map(|value| fact(value)).collect();
        if facts.len() > 2 * NAMED_VALUES + 1 {
            let middle = NAMED_VALUES..facts.len() - NAMED_VALUES;
            let count = values[middle.clone()].iter().map(|(_, tally)| tally.count).sum();
            facts.splice(middle.clone(), [format!("{} other values {}", middle.len(), grouped(count))]);
        }
        facts.extend(self.kind_counts(unit, |kind| matches!(kind, Kind::Array | Kind::Object)));
        facts
    }

    fn describe(&self, unit: &str) -> Vec<String> {
        let mut facts = Vec::new();
        for (word, extreme) in ["min", "max"].into_iter().zip(self.numbers.range().into_iter().flatten()) {
            let text = clipped(extreme.text, LONGEST_VALUE);
            facts.push(format!("{word} {text} ({} {})", singular(unit), extreme.record.index + 1));
        }
        if self.kinds.iter().filter(|kind| kind.count > 0).count() > 1 {
            facts.extend(self.kind_counts(unit, |_| true));
        }
        facts
    }

    fn kind_counts(&self, unit: &str, is_wanted: fn(Kind) -> bool) -> impl Iterator<Item = String> {
        let kinds = KINDS.iter().map(|&(kind, name)| (kind, name, &self.kinds[kind as usize]));
        let seen = kinds.filter(move |&(kind, _, tally)| tally.count > 0 && is_wanted(kind));
        seen.map(move |(_, name, tally)| counted_at(name, tally, unit))
    }
}

/// A name and its count. A single one gets its place too, in case there is no room for the record.
fn counted_at(name: &str, tally: &Tally<'_>, unit: &str) -> String {
    // A bare count would run together with a value that has digits.
    let times = if name.contains(|it: char| it.is_ascii_digit()) { "×" } else { "" };
    match tally.examples[..] {
        [only] if tally.count == 1 => format!("{name} {times}1 ({} {})", singular(unit), only.index + 1),
        _ => format!("{name} {times}{}", grouped(tally.count)),
    }
}

/// A value as it was written. A string loses its quotes only if it cannot be taken for anything else.
fn value_name(text: &str) -> String {
    let bare = text.trim_matches(['"', '\'']);
    let is_word = bare.starts_with(char::is_alphabetic)
        && bare.len() + 2 >= text.len()
        && bare.chars().all(|character| character.is_alphanumeric() || "_-./".contains(character))
        && !["null", "true", "false", "none", "absent"].iter().any(|word| bare.eq_ignore_ascii_case(word));
    match text {
        "" => "(empty)".to_owned(),
        // A table's cell, which has no quotes of its own.
        _ if bare == text && text.contains([',', ' ']) => {
            format!("\"{}\"", on_one_line(&clipped(text, LONGEST_VALUE)))
        }
        _ => on_one_line(&clipped(if is_word { bare } else { text }, LONGEST_VALUE)),
    }
}

pub(super) fn is_address(text: &str) -> bool {
    head(text, 12).contains("://")
}

pub(super) fn on_one_line(text: &str) -> String {
    text.replace('\n', "\\n").replace('\r', "\\r")
}

fn fingerprint(text: &str) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    text.as_bytes().chunks(8).map(word).fold(mix(0, text.len() as u64), mix)
}
