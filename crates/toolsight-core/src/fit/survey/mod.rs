//! One pass over all the records of a collection, which tallies their fields and finds the unusual ones.

mod field;
mod labels;
mod numbers;
mod tally;

use std::collections::{HashSet, VecDeque};

use self::field::Field;
pub(super) use self::labels::Column;
use self::labels::{Label, columns};
use self::tally::Finding;
pub(super) use self::tally::Tallies;
use super::Keep;
use super::document::{Cell, Record, Records, Table};
use super::text::head;
use crate::json::{Kind, Node};

/// Bounds on the fields that are followed, and so on the memory and the time.
const MOST_FIELDS: usize = 512;
const DEEPEST: usize = 6;
const MOST_POSITIONS: usize = 64;
/// So few records are all in `first`, however large they are.
pub(super) const FEW_RECORDS: usize = 5;
const MOST_UNUSUAL: usize = 20;
/// How many records' ids and names are kept, and how many records' other values.
const MOST_LISTED: usize = 2_000;
const MOST_LISTED_IN_FULL: usize = 400;

/// What is known of a collection. It holds only the records that a view might show.
#[derive(Debug)]
pub(super) struct Survey<'a> {
    pub total: usize,
    /// The bytes of all records.
    pub bytes: usize,
    pub first: Vec<Record<'a>>,
    pub last: VecDeque<Record<'a>>,
    /// The most unusual first.
    pub unusual: Vec<Record<'a>>,
    /// A line for each field that has something to tell, the most telling first.
    pub summary: Vec<String>,
    /// What an index of the records can list.
    pub columns: Vec<Column>,
}

impl<'a> Survey<'a> {
    /// `reach` is the most bytes that will be shown.
    pub fn of(records: Records<'a>, table: Option<&Table<'a>>, unit: &str, keep: Keep, reach: usize) -> Self {
        let mut fields = Fields::new(table);
        let (mut total, mut bytes, mut first) = (0, 0, Vec::new());
        let (mut last, mut last_bytes) = (VecDeque::new(), 0);
        let last_reach = if keep == Keep::Tail { reach } else { 0 };
        for record in records {
            match (record.value, table) {
                (Some(value), _) => fields.note_value(ROOT, value, record, 0),
                (None, Some(table)) => fields.note_row(table.cells(record.raw), record),
                (None, None) => {}
            }
            if total < MOST_LISTED && !record.label().is_empty() && record.value.is_some() {
                fields.all[ROOT]
                    .listed
                    .push((total, record.label().trim_end().trim_end_matches(':').trim_end()));
            }
            if bytes <= reach || total < FEW_RECORDS {
                first.push(record);
            }
            while last_bytes > last_reach {
                last_bytes -= last.pop_front().map_or(last_bytes, |dropped: Record<'_>| dropped.raw.len());
            }
            last.push_back(record);
            (total, bytes, last_bytes) = (total + 1, bytes + record.raw.len(), last_bytes + record.raw.len());
        }
        if table.is_some() {
            fields.all.iter_mut().for_each(Field::settle_column);
        }
        let (unusual, summary) = (fields.unusual(), fields.summary(unit));
        Self { total, bytes, first, last, unusual, summary, columns: columns(&fields.all, total) }
    }
}

/// The field that stands for the record itself.
const ROOT: usize = 0;
/// The field for a table's cells that have no column.
const SURPLUS: &str = "(further cells)";

/// The tree of fields seen so far.
struct Fields<'a> {
    all: Vec<Field<'a>>,
}

/// How a field is reached from its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Key<'a> {
    Name(Node<'a>),
    Position(usize),
    AnyItem,
}

impl<'a> Fields<'a> {
    fn new(table: Option<&Table<'a>>) -> Self {
        let mut all = vec![Field::new(String::new(), None, None)];
        if let Some(table) = table {
            let names = table.names().into_iter().chain([SURPLUS.into()]);
            all.extend(names.enumerate().map(|(place, name)| {
                Field::new(head(&name, 80).to_owned(), Some(ROOT), Label::of(head(&name, 80), place == 0))
            }));
            all[ROOT].watched = (1..all.len()).collect();
        }
        Self { all }
    }

    fn note_row(&mut self, cells: impl Iterator<Item = Cell<'a>>, record: Record<'a>) {
        self.all[ROOT].note(Kind::Object, record.raw, record, record.index);
        let row = self.all[ROOT].containers();
        for (field, cell) in self.all[1..].iter_mut().zip(cells) {
            let kind = match cell.raw.as_bytes() {
                [] => Kind::Null,
                [b'-' | b'0'..=b'9', ..] if cell.raw.parse::<f64>().is_ok() => Kind::Number,
                _ => Kind::String,
            };
            field.note(kind, cell.raw, record, row);
        }
        self.note_absences(ROOT, record);
    }

    fn note_value(&mut self, field: usize, value: Node<'a>, record: Record<'a>, depth: usize) {
        let kind = value.kind();
        let holder = self.holders(&self.all[field]).unwrap_or(record.index);
        self.all[field].note(kind, value.raw(), record, holder);
        match kind {
            Kind::Object if depth < DEEPEST => {
                for (place, (key, value)) in value.entries().raw().enumerate() {
                    if let Some(child) = self.child(field, Key::Name(key), place) {
                        self.note_value(child, value, record, depth + 1);
                    }
                }
            }
            Kind::Array if depth < DEEPEST => {
                for (place, item) in value.items().enumerate() {
                    // A record that is a list is a row, whose places are its columns.
                    let is_cell = field == ROOT && place < MOST_POSITIONS && item.kind() != Kind::Object;
                    let (key, place) =
                        if is_cell { (Key::Position(place), place) } else { (Key::AnyItem, 0) };
                    if let Some(child) = self.child(field, key, place) {
                        self.note_value(child, item, record, depth + 1);
                    }
                }
            }
            _ => return,
        }
        self.note_absences(field, record);
    }

    /// Records mostly repeat their keys in order, so `place` is tried first.
    fn child(&mut self, parent: usize, key: Key<'a>, place: usize) -> Option<usize> {
        let children = &self.all[parent].children;
        let mut candidates = children.get(place).into_iter().chain(children);
        if let Some(&(_, child)) = candidates.find(|(known, _)| *known == key) {
            return Some(child);
        }
        let child = self.all.len();
        // A map keyed by ids must not use up the room for fields elsewhere.
        if child >= MOST_FIELDS || children.len() >= MOST_FIELDS / 4 {
            return None;
        }
        let path = &self.all[parent].path;
        let path = match key {
            Key::Name(name) if path.is_empty() => head(&name.to_text(), 80).to_owned(),
            Key::Name(name) => format!("{path}.{}", head(&name.to_text(), 80)),
            Key::Position(place) => format!("{path}[{place}]"),
            Key::AnyItem => format!("{path}[]"),
        };
        let label = Label::of(&path, child == 1).filter(|_| key != Key::AnyItem);
        self.all.push(Field::new(path, Some(parent), label));
        self.all[parent].children.push((key, child));
        self.all[parent].watched.push(child);
        Some(child)
    }

    /// How many objects or arrays so far could have held this field; `None` for the record itself.
    fn holders(&self, field: &Field<'a>) -> Option<usize> {
        field.parent.map(|parent| self.all[parent].containers())
    }

    /// Called at the end of each object or array that is the value of `parent`.
    fn note_absences(&mut self, parent: usize, record: Record<'a>) {
        let (holder, mut watched) =
            (self.all[parent].containers(), std::mem::take(&mut self.all[parent].watched));
        watched.retain(|&child| self.all[child].note_if_absent(record, holder));
        self.all[parent].watched = watched;
    }

    fn with_holders(&self) -> impl Iterator<Item = (&Field<'a>, usize)> {
        self.all.iter().map(|field| (field, self.holders(field).unwrap_or(0)))
    }

    fn unusual(&self) -> Vec<Record<'a>> {
        let mut findings: Vec<Finding<'a>> =
            self.with_holders().flat_map(|(field, holders)| field.findings(holders)).collect();
        // Where many fields are rare, a rare one says little.
        let rare: Vec<_> =
            self.with_holders().filter_map(|(field, holders)| field.presence_if_rare(holders)).collect();
        findings.extend(rare.iter().flat_map(|tally| tally.findings(rare.len().div_ceil(2))));
        findings.sort_by_key(|finding| (finding.commonness, finding.record.index));
        let mut seen = HashSet::new();
        let records = findings.into_iter().map(|finding| finding.record);
        records.filter(|record| seen.insert(record.index)).take(MOST_UNUSUAL).collect()
    }

    fn summary(&self, unit: &str) -> Vec<String> {
        let mut lines: Vec<_> =
            self.with_holders().filter_map(|(field, holders)| field.summary(holders, unit)).collect();
        lines.sort_by_key(|&(rank, _)| rank);
        lines.into_iter().map(|(_, line)| line).collect()
    }
}
