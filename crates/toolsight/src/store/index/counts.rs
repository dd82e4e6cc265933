//! Totals over calls, which can be added to each other and taken away again.

use std::collections::BTreeMap;

use serde::Serialize;
use toolsight_core::Status;

use crate::store::format::row::{Header, Kind, NO_STATUS, status_number};

/// The lengths of time for which totals are kept. They start at whole minutes, hours and days of UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interval {
    /// A minute.
    Minute,
    /// An hour.
    Hour,
    /// A day.
    Day,
}

impl Interval {
    pub(in crate::store) const LONGEST_FIRST: [Self; 3] = [Self::Day, Self::Hour, Self::Minute];

    /// Its length.
    pub fn milliseconds(self) -> i64 {
        match self {
            Self::Minute => 60_000,
            Self::Hour => 3_600_000,
            Self::Day => 86_400_000,
        }
    }

    pub(in crate::store) fn floor(self, at: i64) -> i64 {
        at - at.rem_euclid(self.milliseconds())
    }

    pub(in crate::store) fn ceiling(self, at: i64) -> i64 {
        self.floor(at + self.milliseconds() - 1)
    }
}

/// Counts over some calls. Tokens are estimates, and a dry run neither saves nor adds any.
/// Nor does a view of a host's built-in tool, since the host would have cut the output too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    /// All calls, with a result or without.
    pub calls: i64,
    /// The statuses that occur.
    pub statuses: BTreeMap<Status, i64>,
    /// Writes that have no recorded result.
    pub unknown: i64,
    /// All calls but those that are `ok`, `partial` or `empty`, as [`Filter::failed`](crate::store::Filter) takes them.
    pub failed: i64,
    /// Failures that the tool reported as successes.
    pub hidden_failures: i64,
    /// Results that were not shown whole.
    pub cut: i64,
    /// The tokens of the whole data.
    pub tokens_before: i64,
    /// The tokens of the observations.
    pub tokens_after: i64,
    /// How often a result was read back.
    pub read_backs: i64,
    /// The tokens that those readings took.
    pub tokens_read_back: i64,
    /// By the calls whose observation was shorter than their data, less what was read back. It can be negative.
    pub tokens_saved: i64,
    /// By the others.
    pub tokens_added: i64,
    /// The tokens saved, counted once more for each later call of the same run, which sends them again.
    pub tokens_saved_resent: i64,
    /// The same for the tokens added.
    pub tokens_added_resent: i64,
}

/// The places of the counts after those of the statuses. Their order is part of the format.
const HIDDEN: usize = NO_STATUS + 1;
const CUT: usize = HIDDEN + 1;
const BEFORE: usize = HIDDEN + 2;
const AFTER: usize = HIDDEN + 3;
const SAVED: usize = HIDDEN + 4;
const ADDED: usize = HIDDEN + 5;
const SAVED_RESENT: usize = HIDDEN + 6;
const ADDED_RESENT: usize = HIDDEN + 7;
const READ_BACKS: usize = HIDDEN + 8;
const READ_BACK_TOKENS: usize = HIDDEN + 9;

/// The stored form of [`Totals`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::store) struct Counts([i64; READ_BACK_TOKENS + 1]);

impl Counts {
    /// The counts of one call or read-back.
    pub fn of(header: &Header) -> Self {
        let (mut counts, measures) = (Self::default(), header.measures);
        if header.kind == Kind::ReadBack {
            (counts.0[READ_BACKS], counts.0[READ_BACK_TOKENS]) = (1, measures.tokens_after.into());
            return counts;
        }
        counts.0[status_number(header.status)] = 1;
        counts.0[HIDDEN] = measures.hidden_failure.into();
        counts.0[CUT] = measures.cut.into();
        counts.0[BEFORE] = measures.tokens_before.into();
        counts.0[AFTER] = measures.tokens_after.into();
        // A conversation's run is `HOST:ID`, and the server of a built-in tool is its host.
        let is_built_in = header.run.split_once(':').is_some_and(|(host, _)| host == header.server);
        if !measures.dry_run && !is_built_in {
            counts.0[SAVED] = measures.tokens_before.saturating_sub(measures.tokens_after).into();
            counts.0[ADDED] = measures.tokens_after.saturating_sub(measures.tokens_before).into();
        }
        counts
    }

    pub fn of_resending([saved, added]: [i64; 2]) -> Self {
        let mut counts = Self::default();
        (counts.0[SAVED_RESENT], counts.0[ADDED_RESENT]) = (saved, added);
        counts
    }

    pub fn saved_and_added(&self) -> [i64; 2] {
        [self.0[SAVED] - self.0[READ_BACK_TOKENS], self.0[ADDED]]
    }

    pub fn calls(&self) -> i64 {
        self.0[..=NO_STATUS].iter().sum()
    }

    pub fn failed(&self) -> i64 {
        let succeeded = Status::ALL.into_iter().zip(self.0).filter(|(status, _)| status.is_ok());
        self.calls() - succeeded.map(|(_, count)| count).sum::<i64>()
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours = ours.saturating_add(theirs));
    }

    /// Resending is not kept for each call, so the calls that go take their share of it.
    pub fn take_away(&mut self, other: &Self) {
        for (once, resent) in [(SAVED, SAVED_RESENT), (ADDED, ADDED_RESENT)] {
            let share =
                i128::from(self.0[resent]) * i128::from(other.0[once]) / i128::from(self.0[once].max(1));
            self.0[resent] -= share as i64;
        }
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours = (*ours - theirs).max(0));
    }

    pub fn totals(&self) -> Totals {
        let statuses: BTreeMap<_, _> =
            Status::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0).collect();
        Totals {
            calls: self.calls(),
            failed: self.failed(),
            statuses,
            unknown: self.0[NO_STATUS],
            hidden_failures: self.0[HIDDEN],
            cut: self.0[CUT],
            tokens_before: self.0[BEFORE],
            tokens_after: self.0[AFTER],
            read_backs: self.0[READ_BACKS],
            tokens_read_back: self.0[READ_BACK_TOKENS],
            tokens_saved: self.saved_and_added()[0],
            tokens_added: self.0[ADDED],
            tokens_saved_resent: self.0[SAVED_RESENT],
            tokens_added_resent: self.0[ADDED_RESENT],
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(self.0)
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut counts = Self::default();
        counts.0.iter_mut().zip(decode(bytes)).for_each(|(count, number)| *count = number);
        counts
    }
}

/// A histogram of times in microseconds, with 16 bins to each doubling. Each bin has its count and its sum,
/// so a percentile is exact when its bin holds one value, and never more than about 6% off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::store) struct Histogram(BTreeMap<i64, [i64; 2]>);

impl Histogram {
    pub fn record(&mut self, time: i64) {
        let shift = time.max(16).ilog2() - 4;
        self.change(i64::from(shift) * 16 + (time >> shift), [1, time]);
    }

    /// Adds `other`, or with a sign of -1 takes it away.
    pub fn add(&mut self, other: &Self, sign: i64) {
        other.0.iter().for_each(|(&bin, change)| self.change(bin, change.map(|number| number * sign)));
    }

    pub fn add_encoded(&mut self, bytes: &[u8]) {
        let mut numbers = decode(bytes);
        while let (Some(bin), Some(count), Some(sum)) = (numbers.next(), numbers.next(), numbers.next()) {
            self.change(bin, [count, sum]);
        }
    }

    fn change(&mut self, bin: i64, [count, sum]: [i64; 2]) {
        let totals = self.0.entry(bin).or_default();
        *totals = [totals[0].saturating_add(count), totals[1].saturating_add(sum)];
        if totals[0] <= 0 {
            self.0.remove(&bin);
        }
    }

    /// The time in milliseconds that this percentage of the calls did not exceed.
    pub fn percentile(&self, percent: i64) -> Option<f64> {
        let mut rank = (self.0.values().map(|[count, _]| count).sum::<i64>() * percent + 99) / 100;
        let [count, sum] = self.0.values().find(|[count, _]| {
            rank -= count;
            rank <= 0
        })?;
        Some((sum / count) as f64 / 1e3)
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(self.0.iter().flat_map(|(&bin, &[count, sum])| [bin, count, sum]))
    }
}

/// LEB128: seven bits to a byte, the lowest first.
fn encode(numbers: impl IntoIterator<Item = i64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for number in numbers {
        let mut rest = number.max(0);
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    bytes
}

fn decode(bytes: &[u8]) -> impl Iterator<Item = i64> {
    let number =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |number, byte| number << 7 | i64::from(byte & 0x7f));
    bytes.split_inclusive(|byte| byte & 0x80 == 0).map(number)
}
