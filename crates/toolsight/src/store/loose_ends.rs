//! The loose ends of a stored run.

use toolsight_core::loose_ends::{LooseEnd, LooseEnds};
use toolsight_core::{Basis, Status, Verdict};

use super::db::number_list;
use super::format::row::{HEADER, Kind, column_text};
use super::rows::{Reader, header_and_content, select_first};
use super::{Filter, History, Result};

/// How many rows are held in memory at a time.
const BATCH: usize = 256;

impl History {
    /// What a run has left undone, unconfirmed or unread, oldest first. It reads every call of the run.
    pub fn loose_ends(&self, run: &str) -> Result<Vec<LooseEnd>> {
        self.loose_ends_of_latest(run, i32::MAX as usize)
    }

    /// Like [`loose_ends`](Self::loose_ends), as if the run had only its latest calls.
    pub fn loose_ends_of_latest(&self, run: &str, calls: usize) -> Result<Vec<LooseEnd>> {
        let filter = Filter { run: Some(column_text(run)), ..Filter::default() };
        self.read(|db| {
            let condition = filter.condition(db, Kind::Intent)?;
            let sql = select_first("seq DESC", &condition.sql, calls);
            let (mut ends, mut reader) = (LooseEnds::default(), Reader::new(db));
            for batch in db.all(&sql, &condition.values, |row| row.int(0))?.rchunks(BATCH) {
                let batch = number_list(batch.iter().copied());
                let sql =
                    format!("SELECT {HEADER}, content FROM journal WHERE seq IN ({batch}) ORDER BY seq");
                let rows = db.all(&sql, &[], |row| {
                    let (header, content) = header_and_content(row);
                    (header, content.0.to_vec())
                })?;
                for (header, start) in rows {
                    let (call, verdict) = reader.call_and_verdict(&header, start)?;
                    let unanswered = || Verdict::new(Status::Timeout, Basis::Protocol, "").settle(&call);
                    ends.add_verdict(&header.id, &call, &verdict.unwrap_or_else(unanswered));
                }
            }
            Ok(ends.open())
        })
    }
}
