//! What the rules know of a conversation up to some call, in a file beside the store, so that a new process reads
//! only the calls since then. It is a cache: one that does not fit the store is ignored.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use toolsight_core::Status;
use toolsight_core::policy::{Ledger, SavedRule};

use super::gate::Memory;
use super::shared_history::{BATCH, Peers, ledger_of};
use super::{Run, lock};
use crate::os::open_private;
use crate::store::{History, Lookup, Position, Record, RunLock, StoreError, derived_id};

/// The file is written again once this many calls have been read past it.
const RENEWED_AFTER: usize = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Checkpoint {
    /// The place and the id of the last call in `rules`.
    last: Option<(Position, String)>,
    /// How many of the run's calls retention had removed.
    expired: i64,
    /// The calls before that one whose result may be yet to come. They are not in `rules`.
    open: Vec<String>,
    rules: Vec<SavedRule>,
}

impl Run {
    /// Gives the rules all of the conversation but for the call `own_id`. `None` if another call holds the lock.
    pub(super) fn lock_and_restore(&self, own_id: &str) -> Result<Option<RunLock>, StoreError> {
        let store = self.shared_store().ok_or("the run is not shared")?;
        let Some(run_lock) = store.try_lock_run(self.id())? else { return Ok(None) };
        let signature = Ledger::signature(&self.options().config.rules);
        let name = derived_id(&[env!("CARGO_PKG_VERSION"), self.id(), &signature]);
        let path = store.checkpoint_folder().join(name);
        let mut saved = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        loop {
            if let Some(ledger) = self.read_from(store, saved.take().unwrap_or_default(), &path, own_id)? {
                lock(&self.0.gate.memory).ledger = ledger;
                return Ok(Some(run_lock));
            }
        }
    }

    /// `None` if the checkpoint does not fit the store, or retention has been at work meanwhile.
    fn read_from(
        &self,
        store: &History,
        mut checkpoint: Checkpoint,
        path: &Path,
        own_id: &str,
    ) -> Result<Option<Ledger>, StoreError> {
        let rules = &self.options().config.rules;
        let count_expired =
            || Ok::<i64, StoreError>(store.expired_calls(self.id())?.iter().map(|it| it.count).sum());
        let mut memory = Memory::default();
        memory.ledger = Ledger::restored(rules, std::mem::take(&mut checkpoint.rules));
        if checkpoint.last.is_none() {
            let expired = store.expired_calls(self.id())?;
            checkpoint.expired = expired.iter().map(|it| it.count).sum();
            memory.ledger = ledger_of(memory.ledger, &expired);
        }
        // The last call is read again, to see that this is still the same history.
        let (mut expected, mut learnt) = (checkpoint.last.clone(), 0);
        let (mut after, mut open_since) =
            (expected.as_ref().map_or(0, |(position, _)| position - 1), Vec::new());
        loop {
            let records = store.run_history(self.id(), after, BATCH)?;
            let mut new = records.iter();
            if expected.take().is_some_and(|it| {
                new.next().is_none_or(|(at, record)| (*at, &record.stamp.id) != (it.0, &it.1))
            }) {
                return Ok(None);
            }
            for (position, record) in new {
                checkpoint.open.retain(|id| *id != record.stamp.id);
                open_since.retain(|id| *id != record.stamp.id);
                if is_final(record) {
                    Peers::default().learn(*position, record, &mut memory);
                    checkpoint.open.append(&mut open_since);
                    (checkpoint.last, learnt) = (Some((*position, record.stamp.id.clone())), learnt + 1);
                } else {
                    open_since.push(record.stamp.id.clone());
                }
            }
            match records.last().filter(|_| records.len() == BATCH) {
                Some((position, _)) => after = *position,
                None => break,
            }
        }
        if learnt >= RENEWED_AFTER {
            checkpoint.rules = memory.ledger.save();
            let _ = checkpoint.write(path);
        }
        for id in checkpoint.open.iter().chain(&open_since).filter(|id| *id != own_id) {
            if let Lookup::Found(record) = store.record(id)? {
                Peers::default().learn(0, &record, &mut memory);
            }
        }
        // Asked last, so that a call which has expired meanwhile is not missed.
        Ok((count_expired()? == checkpoint.expired).then_some(memory.ledger))
    }
}

impl Checkpoint {
    /// The run's lock keeps other writers away, and a torn file does not parse.
    fn write(&self, path: &Path) -> io::Result<()> {
        let bytes = serde_json::to_vec(self)?;
        // ext4 waits for the disk when a file is truncated and written again.
        let _ = fs::remove_file(path);
        open_private(path, OpenOptions::new().create_new(true))?.write_all(&bytes)
    }
}

/// A result that comes after its deadline is stored under the same id again.
fn is_final(record: &Record) -> bool {
    record.outcome.as_ref().is_some_and(|outcome| outcome.verdict.status != Status::Timeout)
}
