//! Requests with a deadline.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use toolsight_core::classify::ServerLog;
use toolsight_core::{Call, Fault};

use super::supervisor::RESTART_PATIENCE;
use super::{Answer, Haste, Phase, State, Upstream, Waiting};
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
    is_over: bool,
}

impl Guard<'_> {
    /// Returns the request, unless its answer has come.
    fn cancel(&mut self, reason: &str) -> Option<Waiting> {
        self.is_over = true;
        let waiting = self.upstream.0.update(|state| state.forget(&self.id))?;
        // The protocol forbids cancelling `initialize`.
        if waiting.active_at.is_some() && waiting.setup.is_none() {
            self.upstream.send(Message::cancellation(&self.id, reason));
        }
        Some(waiting)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.cancel("the caller has gone");
        }
    }
}

impl Upstream {
    /// Sends a request and waits for its answer. At the deadline, or when dropped, it is cancelled.
    pub async fn exchange(&self, request: Message, patience: Patience) -> Answer {
        let id = request.id().expect("a request has an id");
        let mut guard = Guard { upstream: self, id, is_over: false };
        let (sender, mut answer) = oneshot::channel();
        let busy_for = patience.timeout + patience.silence;
        self.submit(request, busy_for, Box::new(move |answer| drop(sender.send(answer))));
        let began = Instant::now();
        let held_before = lock(&self.0.state).holds.total(began);
        let mut wake = began + patience.timeout;
        let active_at = loop {
            tokio::select! {
                biased;
                answer = &mut answer => {
                    // Without one, the client has cancelled it, and this future is about to be dropped.
                    let Ok(answer) = answer else { return std::future::pending().await };
                    guard.is_over = true;
                    return answer;
                }
                () = sleep_until(wake) => {}
            }
            let (now, held, due) = {
                let (state, now) = (lock(&self.0.state), Instant::now());
                let held = state.holds.total(now) - held_before;
                (now, held, state.due(&guard.id, began, held, patience.timeout))
            };
            // Only once it is cancelled can no other thread still send it.
            if due.is_some_and(|due| due <= now)
                && let Some(cancelled) = guard.cancel("the deadline has passed")
            {
                break cancelled.active_at;
            }
            // During a hold the deadline keeps its distance, however small that is.
            let (soonest, latest) =
                (if held.is_zero() { now } else { now + LOOK_AGAIN }, now + patience.timeout);
            wake = due.map_or(latest, |due| due.max(soonest).min(latest));
        };
        self.suspect(active_at, patience.silence);
        let seconds = patience.timeout.as_secs_f64();
        Err(match active_at.is_some() {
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
        let request = if patience.timeout < FOR_EVER { self.asking_for_progress(request) } else { request };
        let answer = self.exchange(request, patience).await;
        (answer, lock(&self.0.log).since(&mark))
    }

    /// After a deadline, asks for a sign of life, or restarts a server that has long given none.
    /// `active_at` and `silence` are those of the request whose deadline it was.
    fn suspect(&self, active_at: Option<Instant>, silence: Duration) {
        let is_stuck = self.0.update(|state| {
            let now = Instant::now();
            match state.stuck_at {
                _ if state.phase != Phase::Open || !state.has_answered => false,
                Some(stuck_at) => stuck_at <= now,
                None => {
                    // The server may be at work on an earlier request, which can have more time than this one.
                    let earlier = state.waiting.values().filter_map(|waiting| {
                        Some(
                            waiting.active_at.filter(|&at| at <= active_at.unwrap_or(now))?
                                + waiting.busy_for,
                        )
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
            lock(&self.0.log)
                .report("the server has been silent since an earlier deadline, so it is stopped");
            self.0.update(|state| state.phase = Phase::Down);
            self.0.interruption.send_replace(Some(Haste::Now));
        }
    }
}

impl State {
    /// When a request's time is up; `None` if its answer is on the way.
    /// `held` is how long we have kept the server waiting since `began`.
    fn due(&self, id: &Id, began: Instant, held: Duration, timeout: Duration) -> Option<Instant> {
        let latest = began + LONGEST_CALL.max(timeout * 10);
        let Some(active_at) = self.waiting.get(id)?.active_at else {
            let wait = if self.phase == Phase::Open {
                timeout
            } else {
                timeout.max(RESTART_PATIENCE.min(timeout * 10))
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
