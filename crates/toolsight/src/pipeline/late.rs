//! Answers that come after their deadline. Each is recorded in place of its timeout, and is given to the model
//! when it makes the same call again.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use toolsight_core::{Call, Effect, Response, Verdict};

use super::{Observed, Pending, Run, lock};

/// So many calls are remembered for a repeat. The answer to an older one is still recorded.
const MOST_CALLS: usize = 64;

/// How many repeats wait for a call that is still running, before one goes its usual way. The server may have lost it.
const WAITS_FOR_WRITE: u32 = 10;
const WAITS_FOR_READ: u32 = 1;

/// How long after its coming the answer to a read stands for a new one.
const READ_IS_FRESH: Duration = Duration::from_secs(5 * 60);

const LATE: &str =
    "This answer came after the deadline. It is that of the earlier, identical call, which was sent once.";

/// The calls of a run that have timed out and may still be answered, oldest first.
#[derive(Debug, Default)]
pub(super) struct LateCalls(VecDeque<LateCall>);

#[derive(Debug)]
struct LateCall {
    fingerprint: u64,
    is_read: bool,
    timed_out: Observed,
    /// Closed without a value if no answer can come any more.
    answer: watch::Receiver<Option<(Observed, Instant)>>,
    waits_left: u32,
}

impl LateCall {
    fn is_of_use(&self) -> bool {
        match &*self.answer.borrow() {
            Some((_, came_at)) => !self.is_read || came_at.elapsed() < READ_IS_FRESH,
            None => self.answer.has_changed().is_ok(),
        }
    }
}

/// The wait for the response to a call that has timed out.
pub(super) struct LateResponse {
    response: BoxFuture<'static, Option<Response>>,
    is_cancelled: bool,
}

impl Run {
    /// Decides what becomes of a call that has timed out, if its source can still get its answer. The owner's
    /// deadline cancels it. The default one only makes sure that the model is answered in time.
    pub(super) fn follow_up(&self, pending: &mut Pending, verdict: &mut Verdict) -> Option<LateResponse> {
        let overdue = pending.overdue.take()?;
        if self.options().sets_deadline_of(&pending.call.tool.name) {
            return Some(LateResponse { response: overdue.cancel(), is_cancelled: true });
        }
        verdict.next =
            Some("it has not been stopped. Make the same call again to wait for its answer.".into());
        Some(LateResponse { response: overdue.let_finish(), is_cancelled: false })
    }

    /// Remembers a call that has timed out, and observes its answer when that comes.
    pub(super) fn await_late(&self, mut pending: Pending, late: LateResponse, timed_out: Observed) {
        pending.ticket.run_lock = None;
        let (call, (sender, answer)) = (pending.ticket.call(), watch::channel(None));
        let (fingerprint, is_read) = (self.fingerprint(call), call.tool.is_read_only());
        let waits_left = match (late.is_cancelled, call.tool.is_repeatable()) {
            (true, _) => 0,
            (false, true) => WAITS_FOR_READ,
            (false, false) => WAITS_FOR_WRITE,
        };
        let calls = &mut lock(&self.0.late_calls).0;
        calls.retain(LateCall::is_of_use);
        if calls.len() == MOST_CALLS {
            calls.pop_front();
        }
        calls.push_back(LateCall { fingerprint, is_read, timed_out, answer, waits_left });
        let run = self.clone();
        tokio::spawn(async move {
            let Some(response) = late.response.await else { return };
            let observed = run.process(response.into(), move |run, reply| {
                pending.notes.push(LATE.to_owned());
                pending.note_elapsed();
                let judged = pending.judge(run.decode(reply));
                pending.ticket.settle(&judged.verdict, &judged.body);
                Observed {
                    observation: run.store_and_present(&pending, &judged),
                    response: judged.reply.response,
                }
            });
            sender.send_replace(Some((observed.await, Instant::now())));
        });
    }

    /// What to answer to the repeat of a call that has timed out: its late answer, or after another deadline its
    /// timeout again. `None` if the call is to be made.
    pub(super) async fn join_late_call(&self, call: &Call) -> Option<Observed> {
        let mut answer = {
            let calls = &mut lock(&self.0.late_calls).0;
            let fingerprint = (!calls.is_empty()).then(|| self.fingerprint(call))?;
            // A write may outdate what a read has found, unless it only fetches its own late answer.
            let is_answered =
                |late: &LateCall| late.fingerprint == fingerprint && late.answer.borrow().is_some();
            let may_write = !call.tool.is_read_only() && !calls.iter().any(is_answered);
            calls.retain(|late| late.is_of_use() && !(late.is_read && may_write));
            let is_same = |late: &&mut LateCall| late.fingerprint == fingerprint;
            let same = calls.iter_mut().filter(is_same);
            let late = same.max_by_key(|late| late.answer.borrow().is_some())?;
            if late.answer.borrow().is_none() {
                late.waits_left = late.waits_left.checked_sub(1)?;
            }
            late.answer.clone()
        };
        let wait = self.options().settings_for(call).timeout;
        drop(timeout(wait, answer.wait_for(Option::is_some)).await);
        let calls = &mut lock(&self.0.late_calls).0;
        let Some((observed, _)) = answer.borrow().clone() else {
            let late = calls.iter().find(|late| late.answer.same_channel(&answer) && late.is_of_use())?;
            return Some(late.timed_out.clone());
        };
        calls.retain(|late| !late.answer.same_channel(&answer));
        if observed.observation.effect != Effect::Unknown {
            // The doubt is settled, so a further repeat is meant as a new call.
            lock(&self.0.gate.memory).repeats.hold_back(call);
        }
        Some(observed)
    }

    fn fingerprint(&self, call: &Call) -> u64 {
        lock(&self.0.gate.memory).repeats.fingerprint(call)
    }
}
