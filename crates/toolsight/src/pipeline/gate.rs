//! What a run remembers between calls, and each call's place in it.
//!
//! A call is checked and entered under one short lock, so two calls cannot both pass on the same history.
//! No lock is held while a tool works.

use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use toolsight_core::policy::repeats::{LOST_STATE_RULE, OBSERVED_RULE, REPEATED_WRITE_RULE, Repeats};
use toolsight_core::policy::{CallResult, Decision, Ledger, Rule, Situation};
use toolsight_core::{Body, Call, Effect, Status, Verdict};

use super::lock;
use super::shared_history::Peers;
use crate::store::RunLock;

#[derive(Debug, Default)]
pub(super) struct Gate {
    pub memory: Mutex<Memory>,
    pub peers: Mutex<Peers>,
    pub call_ended: Notify,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    pub ledger: Ledger,
    pub repeats: Repeats,
    tickets: u64,
}

impl Gate {
    pub fn new(rules: &[Rule]) -> Self {
        Self {
            memory: Mutex::new(Memory { ledger: Ledger::new(rules), ..Memory::default() }),
            ..Self::default()
        }
    }
}

impl Memory {
    /// Returns how many times in a row this call has failed.
    pub fn record(&mut self, call: &Call, time: i64, verdict: &Verdict, body: &Body) -> u32 {
        let outcome = CallResult::of(verdict, body);
        self.ledger.record(call, time, outcome);
        if [REPEATED_WRITE_RULE, LOST_STATE_RULE, OBSERVED_RULE].contains(&&*verdict.rule) {
            return 0;
        }
        self.repeats.record(call, verdict)
    }

    /// Records a call that was sent and whose result nobody saw.
    pub fn record_abandoned(&mut self, call: &Call, time: i64) {
        let effect = if call.tool.is_read_only() { Effect::None } else { Effect::Unknown };
        self.ledger.record(
            call,
            time,
            CallResult { status: Status::Error, effect, flagged: false, body: &Body::default() },
        );
        self.repeats.record_abandoned(call);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Unsent,
    InFlight(u64),
    MadeElsewhere,
    Over,
}

/// One call's standing with the gate. However it ends, even by being dropped, the gate learns of it.
#[derive(Debug)]
pub(super) struct Ticket {
    gate: Arc<Gate>,
    call: Call,
    /// When it was entered, or else begun, in seconds since 1970.
    time: i64,
    stage: Stage,
    /// Keeps other processes of the run from deciding until this call is stored.
    pub run_lock: Option<RunLock>,
}

impl Ticket {
    pub fn new(gate: Arc<Gate>, call: Call, time: i64) -> Self {
        Self { gate, call, time, stage: Stage::Unsent, run_lock: None }
    }

    /// The call to send.
    pub fn call(&self) -> &Call {
        &self.call
    }

    pub fn replace_call(&mut self, call: Call) {
        self.call = call;
    }

    pub fn is_refused(&self) -> bool {
        self.stage == Stage::Unsent
    }

    pub fn mark_made_elsewhere(&mut self) {
        self.stage = Stage::MadeElsewhere;
    }

    /// Asks the rules.
    pub fn decide(&self, shown: &Call, situation: Situation<'_>) -> Decision {
        lock(&self.gate.memory).ledger.decide(&self.call, shown, situation)
    }

    /// Asks the rules, and enters the call if they allow it. `shown` is the call without its secrets, and `recorded`
    /// the form in which we know the calls of other processes.
    pub fn try_to_enter(&mut self, shown: &Call, recorded: &Call, situation: Situation<'_>) -> Decision {
        let mut memory = lock(&self.gate.memory);
        let decision = match memory.ledger.decide(&self.call, shown, situation) {
            Decision::Allow => {
                let repeat =
                    memory.repeats.hold_back(&self.call).or_else(|| memory.repeats.hold_back(recorded));
                repeat.map_or(Decision::Allow, |it| Decision::Deny(it.into()))
            }
            refusal => refusal,
        };
        if decision == Decision::Allow {
            self.time = situation.now;
            self.stage = enter(&mut memory, &self.call, self.time);
        }
        decision
    }

    pub fn enter_unchecked(&mut self) {
        self.stage = enter(&mut lock(&self.gate.memory), &self.call, self.time);
    }

    /// Records how the call ended, and returns how many times in a row it has now failed.
    pub fn settle(&mut self, verdict: &Verdict, body: &Body) -> u32 {
        let time = self.time;
        self.leave(|memory, call, stage| match stage {
            // Saved results are often unrelated, so they are no repeats of each other.
            Stage::MadeElsewhere => {
                memory.ledger.count(&call.tool);
                memory.ledger.record(call, time, CallResult::of(verdict, body));
                0
            }
            // Its source has refused it, so it takes nothing from a cap.
            Stage::InFlight(_) if verdict.status == Status::Denied && verdict.rule == LOST_STATE_RULE => {
                memory.ledger.uncount(&call.tool);
                memory.record(call, time, verdict, body)
            }
            _ => memory.record(call, time, verdict, body),
        })
    }

    /// Takes the call back as if it had never been sent.
    pub fn withdraw(&mut self) {
        self.leave(|memory, call, _| memory.ledger.uncount(&call.tool));
        self.stage = Stage::Unsent;
    }

    fn leave<T>(&mut self, record: impl FnOnce(&mut Memory, &Call, Stage) -> T) -> T {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        let mut memory = lock(&self.gate.memory);
        if let Stage::InFlight(number) = stage {
            memory.ledger.end(number);
            // Those who wake need the lock, and so see the record.
            self.gate.call_ended.notify_waiters();
        }
        record(&mut memory, &self.call, stage)
    }
}

fn enter(memory: &mut Memory, call: &Call, time: i64) -> Stage {
    memory.tickets += 1;
    memory.ledger.begin(memory.tickets, call, time);
    Stage::InFlight(memory.tickets)
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if matches!(self.stage, Stage::InFlight(_)) {
            let time = self.time;
            self.leave(|memory, call, _| memory.record_abandoned(call, time));
        }
    }
}
