//! The loose ends of a stored run.

use toolsight_core::loose_ends::{LooseEnd, LooseEnds};
use toolsight_core::{Basis, Status, Verdict};

use super::{Filter, History, Item, Result, StoreError};

impl History {
    /// What a run has left undone, unconfirmed or unread, oldest first. It reads every call of the run.
    pub fn loose_ends(&self, run: &str) -> Result<Vec<LooseEnd>> {
        let mut ends = LooseEnds::default();
        self.each(&Filter { run: Some(run.to_owned()), ..Filter::default() }, |item| {
            if let Item::Call(record) = item {
                let unanswered = || Verdict::new(Status::Timeout, Basis::Protocol, "").settle(&record.call);
                let verdict = record.outcome.map_or_else(unanswered, |outcome| outcome.verdict);
                ends.add_verdict(&record.stamp.id, &record.call, &verdict);
            }
            Ok::<_, StoreError>(())
        })?;
        Ok(ends.open())
    }
}
