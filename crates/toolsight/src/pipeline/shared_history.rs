//! A named run may span processes. They take turns, and learn of each other's calls from the store.

use std::collections::HashSet;
use std::time::Duration;

use toolsight_core::contract::ARGUMENTS_RULE;
use toolsight_core::policy::repeats::REPEATED_WRITE_RULE;
use toolsight_core::{Basis, Effect, Status, Verdict, plain_name};

use super::gate::Memory;
use super::{Mode, Pending, Run, lock};
use crate::store::{Position, Record, RunLock, Store, StoreError};

/// Records come with their whole results, so few are held at once.
const BATCH: usize = 32;
/// A process that has no other reason to read the run does so after this many calls, to forget their ids.
const MOST_UNREAD: usize = 1024;
const LOCK_POLL: Duration = Duration::from_millis(15);

/// How far this process has read the run.
#[derive(Debug, Default)]
pub(super) struct Peers {
    position: Position,
    /// This process's own calls, which its gate already knows.
    own: HashSet<String>,
    /// Writes of other processes that were seen without a result.
    open: HashSet<String>,
}

impl Run {
    pub(super) fn shared_store(&self) -> Option<&dyn Store> {
        self.options().name.as_ref().and(self.options().store.as_deref())
    }

    /// Marks an id as this process's own.
    pub(super) fn claim(&self, id: &str) {
        if self.shared_store().is_some() {
            lock(&self.0.gate.peers).own.insert(id.to_owned());
        }
    }

    /// Brings the gate up to date. A call whose rules read history keeps the run's lock, and is denied if
    /// that history cannot be had. For any other write it is a best effort, to notice a repeat.
    pub(super) async fn catch_up_with_peers(&self, pending: &mut Pending) -> Result<(), Box<Verdict>> {
        let tool = pending.call.tool.clone();
        let rules =
            self.options().config.rules.iter().filter(|rule| rule.is_for(&tool) && rule.reads_history());
        let rules: Vec<_> = rules.collect();
        if rules.is_empty() || self.options().mode == Mode::DryRun {
            let is_due = || lock(&self.0.gate.peers).own.len().is_multiple_of(MOST_UNREAD);
            if !rules.is_empty() || !tool.is_repeatable() || is_due() {
                let _ = self.blocking(Self::lock_and_read).await;
            }
            return Ok(());
        }
        let denial = |reason: &str| {
            let message = format!(
                "{} was not called: its rules could not be checked, as {reason}.",
                plain_name(&tool.name)
            );
            let verdict = Verdict::new(Status::Denied, Basis::Contract, "shared-history");
            Box::new(verdict.with_message(message).with_next("tell the user so.").with_effect(Effect::None))
        };
        if rules.iter().any(|rule| rule.tells_apart(pending.ticket.call(), &pending.call)) {
            return Err(denial("they read an argument that is masked in the history"));
        }
        loop {
            match self.blocking(Self::lock_and_read).await {
                Ok(Some(run_lock)) => {
                    pending.ticket.run_lock = Some(run_lock);
                    return Ok(());
                }
                Ok(None) => pending.attempts.note_delay(),
                Err(_) => return Err(denial("the history of this run cannot be read")),
            }
            if pending.time_left() <= LOCK_POLL {
                return Err(denial("another call of this run has not ended"));
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// `None` if another call holds the lock.
    fn lock_and_read(&self) -> Result<Option<RunLock>, StoreError> {
        let store = self.shared_store().ok_or("the run is not shared")?;
        let Some(run_lock) = store.try_lock_run(self.id())? else { return Ok(None) };
        let gate = &self.0.gate;
        loop {
            let after = lock(&gate.peers).position;
            let records = store.run_history(self.id(), after, BATCH)?;
            if records.is_empty() {
                return Ok(Some(run_lock));
            }
            for (position, record) in records {
                lock(&gate.peers).learn(position, &record, &mut lock(&gate.memory));
            }
        }
    }
}

impl Peers {
    fn learn(&mut self, position: Position, record: &Record, memory: &mut Memory) {
        let Record { stamp, call, outcome, .. } = record;
        self.position = position;
        let is_own =
            if outcome.is_some() { self.own.remove(&stamp.id) } else { self.own.contains(&stamp.id) };
        if is_own {
            return;
        }
        let Some(outcome) = outcome else {
            self.open.insert(stamp.id.clone());
            memory.ledger.count(&call.tool);
            return memory.record_abandoned(call);
        };
        let verdict = &outcome.verdict;
        let was_open = self.open.remove(&stamp.id);
        if was_open || verdict.rule == REPEATED_WRITE_RULE {
            // The doubt over this write has been settled, or the model has been told of it.
            memory.repeats.hold_back(call);
        }
        let was_refused = verdict.status == Status::Denied || verdict.rule == ARGUMENTS_RULE;
        if !was_open && !was_refused {
            memory.ledger.count(&call.tool);
        }
        memory.record(call, verdict, &outcome.body);
    }
}
