//! The spool file to which this process appends during a burst of small calls.
//!
//! A commit costs as much as all the rest of a small call. An append is one system call, and is as safe against
//! the death of the process. The file is locked for as long as it may grow, and each drain closes it.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::locking::HeldFile;

/// A burst is this many rows, each within this time of the last. For fewer, a file is not worth making.
const BURST_ROWS: u32 = 8;
const BURST_GAP: Duration = Duration::from_millis(50);
/// A batch grows to this only while the database takes no rows. Calls then meet that failure themselves.
const MOST_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct Batch {
    file: Option<HeldFile>,
    last_row: Option<Instant>,
    quick_rows: u32,
    /// All the bytes that were ever appended, and how many of them the database is known to have.
    appended: u64,
    drained: u64,
}

impl Batch {
    /// Notes that a row has come, and tells whether to append it.
    pub fn takes_next_row(&mut self) -> bool {
        let is_quick = self.last_row.replace(Instant::now()).is_some_and(|last| last.elapsed() < BURST_GAP);
        self.quick_rows = if is_quick { self.quick_rows.saturating_add(1) } else { 1 };
        self.quick_rows > BURST_ROWS && self.appended - self.drained < MOST_BYTES
    }

    pub fn append(&mut self, row: &[u8], create: impl FnOnce() -> io::Result<HeldFile>) -> io::Result<()> {
        // After an error the row may be torn and nothing may follow it, so the file is put back only on success.
        let mut file = self.file.take().map_or_else(create, Ok)?;
        file.0.write_all(row)?;
        self.file = Some(file);
        self.appended += row.len() as u64;
        Ok(())
    }

    pub fn has_undrained_rows(&self) -> bool {
        self.appended > self.drained
    }

    /// Lets a drain remove the file. It returns the mark to give to [`drained_to`](Self::drained_to) afterwards.
    pub fn close(&mut self) -> u64 {
        self.file = None;
        self.appended
    }

    pub fn drained_to(&mut self, mark: u64) {
        self.drained = self.drained.max(mark);
    }
}
