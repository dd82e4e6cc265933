//! Chooses the records of a collection that a view shows.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::fit::Keep;
use crate::fit::document::Record;
use crate::fit::survey::Survey;

/// A part of a collection is worth its tokens if it is at least one in this many. Below that, the reader must search.
pub const WORTHWHILE: usize = 10;
/// Of a collection that is far too large, the first records only give the shape: this many, or this many bytes.
const FIRST_RECORDS: usize = 10;
const FIRST_BYTES: usize = 1_000;
/// How many unusual records are shortened sooner than left out.
const SHORTENED_UNUSUAL: usize = 3;
const SHORTEST_RECORD: usize = 80;
/// About what a gap's marker takes.
const GAP_BYTES: usize = 40;

/// Records in their order, each with the bytes that it may take.
pub struct Choice<'a> {
    chosen: BTreeMap<usize, (Record<'a>, usize)>,
    room: usize,
    total: usize,
}

/// A record with its size, or the indexes of a run that is left out.
pub enum Piece<'a> {
    Record(Record<'a>, usize),
    Gap(Range<usize>),
}

impl<'a> Choice<'a> {
    /// From a collection: the first records, the unusual ones and the last, or else one end.
    pub fn sample(survey: &Survey<'a>, keep: Keep, size: usize) -> Self {
        let mut choice = Self { chosen: BTreeMap::new(), room: size, total: survey.total };
        match keep {
            Keep::Head => choice.take_run(survey.first.iter()),
            Keep::Tail => choice.take_run(survey.last.iter().rev()),
            Keep::Auto => choice.take_telling(survey, size),
        }
        choice
    }

    /// From a structure: every member, with the large ones sharing what the small ones leave.
    pub fn all(members: &[Record<'a>], size: usize) -> Self {
        let mut choice = Self { chosen: BTreeMap::new(), room: size, total: members.len() };
        let mut by_size = members.to_vec();
        by_size.sort_by_key(|member| member.raw.len());
        let largest = by_size.last().map_or(0, |member| member.raw.len());
        for (place, &member) in by_size.iter().enumerate() {
            let (length, left) = (member.raw.len(), by_size.len() - place);
            let is_minor = length * 4 <= largest && length * 4 <= choice.room * 3;
            let share = if is_minor { length } else { (choice.room / left).max(SHORTEST_RECORD) };
            // The largest is what the counts are about, so it stays even as a bare marker.
            if left == 1 && member.label().len() <= SHORTEST_RECORD {
                choice.insert(member, length.min(choice.room));
            } else if length.min(share) <= choice.room && member.label().len() < share {
                choice.insert(member, length.min(share));
            }
        }
        choice
    }

    fn take_telling(&mut self, survey: &Survey<'a>, size: usize) {
        let (urgent, others) = survey.unusual.split_at(survey.unusual.len().min(SHORTENED_UNUSUAL));
        let leaders: Vec<_> =
            urgent.iter().take(1).chain(survey.first.first()).chain(urgent.iter().skip(1)).collect();
        for (place, &&record) in leaders.iter().enumerate() {
            // A record that would fit a view of its own is shown whole or not at all, if others are.
            if !self.take(record) && (record.raw.len() > size || self.chosen.is_empty()) {
                self.shorten(record, if place + 1 == leaders.len() { self.room } else { self.room / 2 });
            }
        }
        others.iter().for_each(|&record| _ = self.take(record));
        if let Some(&last) = survey.last.back().filter(|last| last.raw.len() * 4 <= self.room) {
            self.take(last);
        }
        let fills_view = survey.bytes <= size.saturating_mul(WORTHWHILE);
        let mut bytes = 0;
        for &record in &survey.first {
            bytes += record.raw.len();
            let is_wanted = fills_view || record.index < FIRST_RECORDS || bytes <= FIRST_BYTES;
            if !is_wanted || !self.take(record) {
                break;
            }
        }
    }

    fn take_run<'r>(&mut self, records: impl Iterator<Item = &'r Record<'a>>)
    where
        'a: 'r,
    {
        for &record in records {
            if !self.take(record) {
                if self.chosen.is_empty() {
                    self.shorten(record, self.room);
                }
                break;
            }
        }
    }

    /// Returns whether the record is among the chosen.
    fn take(&mut self, record: Record<'a>) -> bool {
        if self.chosen.contains_key(&record.index) {
            return true;
        }
        let is_next = record.index.checked_sub(1).is_none_or(|before| self.chosen.contains_key(&before));
        let marker = if is_next || self.chosen.contains_key(&(record.index + 1)) { 0 } else { GAP_BYTES };
        let fits = record.raw.len() + marker <= self.room;
        if fits {
            self.room -= marker;
            self.insert(record, record.raw.len());
        }
        fits
    }

    fn shorten(&mut self, record: Record<'a>, size: usize) {
        if size >= SHORTEST_RECORD + record.label().len() {
            self.insert(record, size.min(record.raw.len()));
        }
    }

    fn insert(&mut self, record: Record<'a>, size: usize) {
        self.room = self.room.saturating_sub(size + 2);
        self.chosen.insert(record.index, (record, size));
    }

    pub fn has(&self, index: usize) -> bool {
        self.chosen.contains_key(&index)
    }

    /// The bytes that the records leave of the size.
    pub fn room(&self) -> usize {
        self.room
    }

    pub fn shown(&self) -> usize {
        self.chosen.len()
    }

    /// Which records these are, in our words.
    pub fn notice(&self, keep: Keep, unusual: &[Record<'a>]) -> String {
        let count = crate::fit::text::grouped(self.shown());
        let has_unusual = unusual.iter().any(|record| self.chosen.contains_key(&record.index));
        let which = match keep {
            _ if self.chosen.is_empty() => return "None is shown.".to_owned(),
            Keep::Head => format!("the first {count}"),
            Keep::Tail => format!("the last {count}"),
            Keep::Auto if has_unusual => format!("{count} of them, including unusual ones"),
            Keep::Auto => format!("{count} of them"),
        };
        match self.chosen.values().filter(|(record, size)| record.raw.len() > *size).count() {
            0 => format!("Shown: {which}."),
            shortened => format!("Shown: {which} ({shortened} shortened)."),
        }
    }

    pub fn pieces(&self) -> Vec<Piece<'a>> {
        let (mut pieces, mut next) = (Vec::new(), 0);
        for &(record, size) in self.chosen.values() {
            pieces.extend((next < record.index).then_some(Piece::Gap(next..record.index)));
            pieces.push(Piece::Record(record, size));
            next = record.index + 1;
        }
        pieces.extend((next < self.total).then_some(Piece::Gap(next..self.total)));
        pieces
    }
}
