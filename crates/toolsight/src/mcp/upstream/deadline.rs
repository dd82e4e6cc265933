//! Requests with a deadline.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use toolsight_core::{Call, Fault};

use super::supervisor::RESTART_TIMEOUT;
use super::{Phase, RequestKind, RpcResult, Shared, Shutdown, State, Upstream};
use crate::mcp::{Id, Message, lock};

/// Progress extends a deadline up to this, or to ten deadlines if that is longer.
pub(in crate::mcp) const LONGEST_CALL: Duration = Duration::from_secs(60 * 60);

/// How long a call may wait for a person or a model to answer the server's question.
const LONGEST_QUESTION: Duration = Duration::from_secs(10 * 60);

/// The wait for a restart counts toward a call's deadline, but leaves it this much.
const LEAST_AFTER_RESTART: Duration = Duration::from_secs(25);

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Stands for no deadline, and keeps sums of times from overflowing.
const NO_DEADLINE: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// For how many deadlines a server that does one thing at a time may be silent over slow work.
const SILENT_DEADLINES: u32 = 10;

/// How long to wait for an answer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeouts {
    answer: Duration,
    /// How long after cancelling the request a server that stays wholly silent is left alone.
    silence: Duration,
}

impl Timeouts {
    fn for_read(timeout: Duration) -> Self {
        let timeout = timeout.min(NO_DEADLINE);
        Self { answer: timeout, silence: timeout }
    }

    /// A restart would cut a slow write off.
    pub fn for_call(call: &Call, timeout: Duration) -> Self {
        let read = Self::for_read(timeout);
        if call.tool.is_read_only() { read } else { Self { silence: read.answer * SILENT_DEADLINES, ..read } }
    }
}

/// A request with a deadline. Dropping it cancels the request.
pub(super) struct InFlight {
    shared: Arc<Shared>,
    id: Id,
    timeouts: Timeouts,
    answer: oneshot::Receiver<(RpcResult, u64)>,
    /// How many restarts came before its answer or its deadline. The server may die again before that is looked at.
    pub restarts_before: u64,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    /// Its deadline has just passed. It was sent, or last showed progress, at this time.
    TimedOut(Instant),
    LeftRunning,
    Over,
}

impl InFlight {
    pub fn send(upstream: &Upstream, request: Message, kind: RequestKind, timeouts: Timeouts) -> Self {
        let (sender, answer) = oneshot::channel();
        let shared = upstream.0.clone();
        let on_answer =
            Box::new(move |answer| drop(sender.send((answer, lock(&shared.state).restarts.count))));
        let id = upstream.submit(request, kind, timeouts.answer + timeouts.silence, on_answer);
        Self { shared: upstream.0.clone(), id, timeouts, answer, restarts_before: 0, stage: Stage::Waiting }
    }

    /// Waits for the answer until the deadline.
    pub async fn answer(&mut self) -> RpcResult {
        let (began, timeout) = (Instant::now(), self.timeouts.answer);
        let held_before = lock(&self.shared.state).holds.total(began);
        let mut wake = began + timeout;
        let active_at = loop {
            tokio::select! {
                biased;
                answer = &mut self.answer => {
                    self.stage = Stage::Over;
                    // Without one, the client has cancelled it, and this future is about to be dropped.
                    let Ok((answer, restarts)) = answer else { return std::future::pending().await };
                    self.restarts_before = restarts;
                    return answer;
                }
                () = sleep_until(wake) => {}
            }
            let now = Instant::now();
            let (held, due, expired) = self.shared.update(|state| {
                self.restarts_before = state.restarts.count;
                let held = state.holds.total(now) - held_before;
                let due = state.due(&self.id, began, held, timeout);
                (held, due, due.filter(|&due| due <= now).map(|_| state.expire(&self.id)))
            });
            if let Some(active_at) = expired {
                break active_at;
            }
            // During a hold the deadline keeps its distance, however small that is.
            let (soonest, latest) = (if held.is_zero() { now } else { now + POLL_INTERVAL }, now + timeout);
            wake = due.map_or(latest, |due| due.max(soonest).min(latest));
        };
        self.stage = active_at.map_or(Stage::Over, Stage::TimedOut);
        if active_at.is_some() {
            return Err(Fault::Timeout { seconds: timeout.as_secs_f64() });
        }
        self.shared.suspect(Instant::now(), self.timeouts.silence);
        Err(Fault::Unreachable {
            detail: format!("{} is not taking requests", self.shared.transport.describe()),
        })
    }

    /// Waits for the answer to a request that has timed out. `None` if none can come any more.
    pub async fn late_answer(&mut self) -> Option<Message> {
        (&mut self.answer).await.ok()?.0.ok()
    }

    /// Lets the server go on with a request that has timed out.
    pub fn leave_running(&mut self) {
        if let Stage::TimedOut(active_at) = std::mem::replace(&mut self.stage, Stage::LeftRunning) {
            self.shared.suspect(active_at, self.timeouts.answer * SILENT_DEADLINES);
        }
    }

    /// Asks the server to stop.
    pub fn cancel(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Over);
        let reason = match stage {
            Stage::Waiting => "the caller has gone",
            Stage::TimedOut(_) | Stage::LeftRunning => "the deadline has passed",
            Stage::Over => return,
        };
        let forgotten = self.shared.update(|state| {
            let forgotten = matches!(stage, Stage::Waiting).then(|| state.forget(&self.id));
            let request = forgotten.as_ref().map_or(state.overdue.get(&self.id), Option::as_ref);
            // The protocol forbids cancelling `initialize`.
            if request.is_some_and(|request| request.active_at.is_some() && request.setup.is_none()) {
                state.offer(Message::cancellation(&self.id, reason));
            }
            forgotten
        });
        drop(forgotten);
        if let Stage::TimedOut(active_at) = stage {
            self.shared.suspect(active_at, self.timeouts.silence);
        }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.cancel();
        lock(&self.shared.state).overdue.remove(&self.id);
    }
}

impl Upstream {
    /// Sends a request that changes nothing, and waits for its answer. At the deadline it is cancelled.
    pub async fn exchange(&self, request: Message, timeout: Duration) -> RpcResult {
        InFlight::send(self, request, RequestKind::Other, Timeouts::for_read(timeout)).answer().await
    }
}

impl Shared {
    /// After a deadline, asks for a sign of life, or restarts a server that has long given none.
    /// `active_at` and `silence` are those of the request whose deadline it was.
    fn suspect(&self, active_at: Instant, silence: Duration) {
        let is_stuck = self.update(|state| {
            let now = Instant::now();
            match state.stuck_at {
                _ if state.phase != Phase::Open || !state.has_answered => false,
                Some(stuck_at) => stuck_at <= now,
                None => {
                    // The server may be at work on an earlier request, which can have more time than this one.
                    let earlier = state.waiting.values().filter_map(|waiting| {
                        Some(waiting.active_at.filter(|&at| at <= active_at)? + waiting.busy_for)
                    });
                    state.stuck_at = earlier.chain([now + silence]).max();
                    // Revisions without `ping` answer it with an error, which does as well.
                    let ping = Message::request(&state.own_id().to_json(), "ping", "{}");
                    state.offer(ping);
                    false
                }
            }
        });
        if is_stuck {
            lock(&self.log).report("the server has been silent since an earlier deadline, so it is stopped");
            self.update(|state| state.phase = Phase::Down);
            self.interruption.send_replace(Some(Shutdown::Now));
        }
    }
}

impl State {
    /// Stops waiting for a request at its deadline. One that was sent becomes overdue, and its `active_at` is returned.
    fn expire(&mut self, id: &Id) -> Option<Instant> {
        let waiting = self.forget(id)?;
        let active_at = waiting.active_at?;
        self.overdue.insert(id.clone(), waiting);
        Some(active_at)
    }

    /// When a request's time is up; `None` if its answer is on the way.
    /// `held` is how long we have kept the server waiting since `began`.
    fn due(&self, id: &Id, began: Instant, held: Duration, timeout: Duration) -> Option<Instant> {
        let latest = began + LONGEST_CALL.max(timeout * 10);
        let Some(active_at) = self.waiting.get(id)?.active_at else {
            let wait = if self.phase == Phase::Open {
                timeout
            } else {
                timeout.max(RESTART_TIMEOUT.min(timeout * 10))
            };
            return Some(latest.min(began + wait + held));
        };
        let question = self.questions.latest_slow().filter(|&asked_at| asked_at >= began);
        let waited = self.reopened_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(began));
        let allowance = timeout.saturating_sub(waited).max(timeout.min(LEAST_AFTER_RESTART));
        let due = (active_at + allowance).max(question.map_or(began, |asked_at| asked_at + LONGEST_QUESTION));
        Some(latest.min(due + held))
    }
}
