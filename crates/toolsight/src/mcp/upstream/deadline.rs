//! Requests with a deadline.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use toolsight_core::classify::ServerLog;
use toolsight_core::{Call, Fault};

use super::supervisor::RESTART_PATIENCE;
use super::{Answer, Haste, Phase, State, Upstream};
use crate::mcp::{Id, Message, lock};

/// Progress extends a deadline up to this, or to ten deadlines if that is longer.
const LONGEST_CALL: Duration = Duration::from_secs(60 * 60);

/// How long a call may wait for a person or a model to answer the server's question.
const LONGEST_QUESTION: Duration = Duration::from_secs(10 * 60);

/// The wait for a restart counts toward a call's deadline, but leaves it this much.
const LEAST_AFTER_RESTART: Duration = Duration::from_secs(25);

const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// Stands for no deadline, and keeps sums of times from overflowing.
const FOR_EVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// How long to wait for an answer.
#[derive(Clone, Copy, Debug)]
pub(in crate::mcp) struct Patience {
    timeout: Duration,
    /// How long after the deadline a server that stays wholly silent is left alone.
    silence: Duration,
}

impl Patience {
    /// For a request that changes nothing.
    pub fn for_read(timeout: Duration) -> Self {
        let timeout = timeout.min(FOR_EVER);
        Self { timeout, silence: timeout }
    }

    /// A server that does one thing at a time is silent during a slow write, and a restart would cut it off.
    pub fn for_call(call: &Call, timeout: Duration) -> Self {
        let read = Self::for_read(timeout);
        if call.tool.is_read_only() { read } else { Self { silence: read.timeout * 10, ..read } }
    }
}

/// Cancels a request whose caller stops waiting.
struct Guard<'a> {
    upstream: &'a Upstream,
    id: Id,
    /// `None` once there is nothing to cancel.
    reason: Option<&'static str>,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let Some(reason) = self.reason else { return };
        let waiting = self.upstream.0.update(|state| state.forget(&self.id));
        // The protocol forbids cancelling `initialize`.
        if waiting.is_some_and(|waiting| waiting.active_at.is_some() && waiting.setup.is_none()) {
            self.upstream.send(Message::cancellation(&self.id, reason));
        }
    }
}

impl Upstream {
    /// Sends a request and waits for its answer. At the deadline, or when dropped, it is cancelled.
    pub async fn exchange(&self, request: Message, patience: Patience) -> Answer {
        let id = request.id().expect("a request has an id");
        let mut guard = Guard { upstream: self, id, reason: Some("the caller has gone") };
        let (sender, mut answer) = oneshot::channel();
        self.request(request, move |answer| drop(sender.send(answer)));
        let began = Instant::now();
        let held_before = lock(&self.0.state).holds.total(began);
        let mut wake = began + patience.timeout;
        let was_sent = loop {
            tokio::select! {
                           biased;
                           answer = &mut answer => match answer {
                               Ok(answer) => {
            guard.reason = None;
            return answer;
            }
                               // The client has cancelled it, and this future is about to be dropped.
                               Err(_) => std::future::pending().await,
                           },
                           () = sleep_until(wake) => {}
                       }
            let (state, now) = (lock(&self.0.state), Instant::now());
            let held = state.holds.total(now) - held_before;
            wake = match state.due(&guard.id, began, held, patience.timeout) {
                Some((due, was_sent)) if due <= now => break was_sent,
                // During a hold the deadline keeps its distance, however small that is.
                Some((due, _)) if !held.is_zero() => due.max(now + LOOK_AGAIN).min(now + patience.timeout),
                due => due.map_or(now + patience.timeout, |(due, _)| due.min(now + patience.timeout)),
            };
        };
        guard.reason = Some("the deadline has passed");
        drop(guard);
        self.suspect(patience.silence);
        let seconds = patience.timeout.as_secs_f64();
        Err(match was_sent {
            true => Fault::Timeout { seconds },
            false => Fault::Unreachable {
                detail: format!("{} is not taking requests", self.0.transport.describe()),
            },
        })
    }

    /// The same for a tool call, with what the server logged meanwhile.
    pub async fn call(&self, request: Message, patience: Patience) -> (Answer, ServerLog) {
        struct InFlight<'a>(&'a Upstream);
        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                lock(&self.0.0.log).end_call();
            }
        }
        let (mark, _in_flight) = (lock(&self.0.log).begin_call(), InFlight(self));
        let answer = self.exchange(request, patience).await;
        (answer, lock(&self.0.log).since(&mark))
    }

    /// After a deadline, asks for a sign of life, or restarts a server that has long given none.
    fn suspect(&self, silence: Duration) {
        let is_stuck = self.0.update(|state| {
            let now = Instant::now();
            match state.stuck_at {
                _ if state.phase != Phase::Open || !state.has_answered => false,
                Some(stuck_at) => stuck_at <= now,
                None => {
                    state.stuck_at = Some(now + silence);
                    // Revisions without `ping` answer it with an error, which does as well.
                    let ping = Message::request(&state.own_id().to_json(), "ping", "{}");
                    state.offer(ping);
                    false
                }
            }
        });
        if is_stuck {
            lock(&self.0.log)
                .report("the server has been silent since an earlier deadline, so it is stopped");
            self.0.update(|state| state.phase = Phase::Down);
            self.0.interruption.send_replace(Some(Haste::Now));
        }
    }
}

impl State {
    /// When a request's time is up, and whether it has been sent; `None` if its answer is on the way.
    /// `held` is how long we have kept the server waiting since `began`.
    fn due(&self, id: &Id, began: Instant, held: Duration, timeout: Duration) -> Option<(Instant, bool)> {
        let latest = began + LONGEST_CALL.max(timeout * 10);
        let Some(active_at) = self.waiting.get(id)?.active_at else {
            let wait = if self.phase == Phase::Open {
                timeout
            } else {
                timeout.max(RESTART_PATIENCE.min(timeout * 10))
            };
            return Some((latest.min(began + wait + held), false));
        };
        let question = self.questions.latest_slow().filter(|&asked_at| asked_at >= began);
        let waited = self.reopened_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(began));
        let allowance = timeout.saturating_sub(waited).max(timeout.min(LEAST_AFTER_RESTART));
        let due = (active_at + allowance).max(question.map_or(began, |asked_at| asked_at + LONGEST_QUESTION));
        Some((latest.min(due + held), true))
    }
}
