//! A named run may span processes. They take turns, and learn of each other's calls from the store.

use std::collections::HashSet;
use std::time::Duration;

use toolsight_core::contract::ARGUMENTS_RULE;
use toolsight_core::policy::repeats::REPEATED_WRITE_RULE;
use toolsight_core::policy::{CallResult, Ledger, Rule};
use toolsight_core::{Basis, Body, Call, Effect, Status, Tool, Verdict, plain_name};

use super::gate::Memory;
use super::{Pending, Run, lock};
use crate::store::{ExpiredCalls, History, Position, Record, RunLock, StoreError};

/// Records come with their whole results, so few are held at once.
pub(super) const BATCH: usize = 32;
/// A process that has no other reason to read the run does so after this many calls, to forget their ids.
const MOST_UNREAD: usize = 1024;
const LOCK_POLL: Duration = Duration::from_millis(15);

/// How far this process has read the run.
#[derive(Debug, Default)]
pub(super) struct Peers {
    position: Position,
    /// How many of the run's calls retention had removed by then.
    expired: i64,
    /// This process's own calls, which its gate already knows.
    own: HashSet<String>,
    /// Calls of other processes that are counted, and whose result may be yet to come.
    open: HashSet<String>,
}

/// The refusal of a call whose rules need a history that cannot be had.
pub(super) fn denial(tool: &Tool, reason: &str) -> Box<Verdict> {
    let message =
        format!("{} was not called: its rules could not be checked, as {reason}.", plain_name(&tool.name));
    let verdict = Verdict::new(Status::Denied, Basis::Contract, "shared-history");
    Box::new(verdict.with_message(message).with_next("tell the user so.").with_effect(Effect::None))
}

impl Run {
    pub(super) fn shared_store(&self) -> Option<&History> {
        self.options().name.as_ref().and(self.options().store.as_deref())
    }

    /// Marks an id that is about to be stored as this process's own.
    pub(super) fn claim(&self, id: &str) {
        if self.shared_store().is_some() && !self.is_conversation() {
            lock(&self.0.gate.peers).own.insert(id.to_owned());
        }
    }

    /// Brings the gate up to date. A call whose rules read history keeps the run's lock, and is denied if
    /// that history cannot be had. For any other write it is a best effort, to notice a repeat.
    pub(super) async fn catch_up_with_peers(&self, pending: &mut Pending) -> Result<(), Box<Verdict>> {
        if self.shared_store().is_none() && !self.is_conversation() {
            return Ok(());
        }
        let tool = pending.call.tool.clone();
        let rules =
            self.options().config.rules.iter().filter(|rule| rule.is_for(&tool) && rule.reads_history());
        let rules: Vec<_> = rules.collect();
        if rules.is_empty() && self.is_conversation() {
            return Ok(());
        }
        let id = pending.stamp.id.clone();
        let read =
            || {
                let id = id.clone();
                self.blocking(move |run| {
                    if run.is_conversation() { run.lock_and_restore(&id) } else { run.lock_and_read() }
                })
            };
        if rules.is_empty() || self.is_dry_run() {
            let is_due = || (lock(&self.0.gate.peers).own.len() + 1).is_multiple_of(MOST_UNREAD);
            if !rules.is_empty() || !tool.is_repeatable() || is_due() {
                let _ = read().await;
            }
            return Ok(());
        }
        if rules.iter().any(|rule| rule.tells_apart(pending.ticket.call(), &pending.call)) {
            return Err(denial(&tool, "they read an argument that is masked in the history"));
        }
        loop {
            match read().await {
                Ok(Some(run_lock)) => {
                    pending.ticket.run_lock = Some(run_lock);
                    return Ok(());
                }
                Ok(None) => pending.attempts.note_delay(),
                Err(_) => return Err(denial(&tool, "the history of this run cannot be read")),
            }
            if pending.time_left() <= LOCK_POLL {
                return Err(denial(&tool, "another call of this run has not ended"));
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// `None` if another call holds the lock.
    pub(super) fn lock_and_read(&self) -> Result<Option<RunLock>, StoreError> {
        let store = self.shared_store().ok_or("the run is not shared")?;
        let Some(run_lock) = store.try_lock_run(self.id())? else { return Ok(None) };
        let (gate, rules) = (&self.0.gate, &self.options().config.rules);
        loop {
            let after = lock(&gate.peers).position;
            let records = store.run_history(self.id(), after, BATCH)?;
            // Asked second, so that a call which expires meanwhile is in one answer or the other.
            let has_rules = rules.iter().any(Rule::reads_history);
            let expired = if has_rules { store.expired_calls(self.id())? } else { Vec::new() };
            let (mut peers, mut memory) = (lock(&gate.peers), lock(&gate.memory));
            if peers.has_missed(&expired) {
                // Counts cannot say which calls are new to us, so we start again from them.
                (peers.position, memory.ledger) = (0, ledger_of(Ledger::new(rules), &expired));
                peers.own.clear();
                peers.open.clear();
                continue;
            }
            records.iter().for_each(|(position, record)| peers.learn(*position, record, &mut memory));
            if records.len() < BATCH {
                return Ok(Some(run_lock));
            }
        }
    }
}

impl Peers {
    /// Whether retention may have removed calls that this process had not read.
    fn has_missed(&mut self, expired: &[ExpiredCalls]) -> bool {
        let count = expired.iter().map(|calls| calls.count).sum();
        std::mem::replace(&mut self.expired, count) < count
            && expired.iter().any(|calls| calls.last_position > self.position)
    }

    pub(super) fn learn(&mut self, position: Position, record: &Record, memory: &mut Memory) {
        let Record { server, stamp, call, outcome, .. } = record;
        self.position = position;
        // A result that comes late is stored under the same id again.
        let is_final = outcome.as_ref().is_some_and(|outcome| outcome.verdict.status != Status::Timeout);
        let is_own = if is_final { self.own.remove(&stamp.id) } else { self.own.contains(&stamp.id) };
        if is_own {
            return;
        }
        let tool = Tool { server: server.clone(), ..Tool::clone(&call.tool) };
        let call = &Call::new(tool, call.arguments.clone());
        // A time that cannot be read counts as now, so that no window leaves the call out.
        let time = stamp.timestamp.parse().unwrap_or_else(|_| jiff::Timestamp::now()).as_second();
        let was_open =
            if is_final { self.open.remove(&stamp.id) } else { !self.open.insert(stamp.id.clone()) };
        let verdict = outcome.as_ref().map(|outcome| &outcome.verdict);
        if !was_open && was_sent(verdict) {
            memory.ledger.count(&call.tool);
        }
        let Some(outcome) = outcome else { return memory.record_abandoned(call, time) };
        if was_open || outcome.verdict.rule == REPEATED_WRITE_RULE {
            // The doubt over this write has been settled, or the model has been told of it.
            memory.repeats.hold_back(call);
        }
        memory.record(call, time, &outcome.verdict, &outcome.body);
    }
}

fn was_sent(verdict: Option<&Verdict>) -> bool {
    verdict.is_none_or(|verdict| verdict.status != Status::Denied && verdict.rule != ARGUMENTS_RULE)
}

/// Tells a new ledger what is left of the expired calls.
pub(super) fn ledger_of(mut ledger: Ledger, expired: &[ExpiredCalls]) -> Ledger {
    let body = &Body::default();
    let unanswered = CallResult { status: Status::Error, effect: Effect::Unknown, flagged: false, body };
    for ExpiredCalls { tool, verdict, count, .. } in expired {
        for _ in 0..*count {
            if was_sent(verdict.as_ref()) {
                ledger.count(tool);
            }
            ledger.record_expired(tool, verdict.as_ref().map_or(unanswered, |it| CallResult::of(it, body)));
        }
    }
    ledger
}
