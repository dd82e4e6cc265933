//! Spans on their way out. A call only adds to the queue; one thread does all the rest.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::collector::Collector;
use super::otlp::{Span, size_of_span};
use super::settings::Settings;
use crate::diagnostics;
use crate::locking::lock;

/// New spans are dropped, and counted, while this much is waiting.
const BACKLOG_BYTES: usize = 4 << 20;
const BATCH_BYTES: usize = 512 << 10;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);
const MOST_RETRIES: u8 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    spans: VecDeque<Span>,
    bytes: usize,
    in_flight: usize,
    /// Spans that were given up, and not yet reported.
    lost: usize,
    /// How many threads wait in `flush`.
    flushers: usize,
    /// The process in which the thread was started. A fork has none, and must not send its parent's spans.
    process: Option<u32>,
}

impl State {
    /// Whether there is room for the span.
    fn add(&mut self, span: Span) -> bool {
        let has_room = self.bytes < BACKLOG_BYTES;
        if has_room {
            self.bytes += size_of_span(&span);
            self.spans.push_back(span);
        } else {
            self.lost += 1;
        }
        has_room
    }

    fn take_batch(&mut self) -> Vec<Span> {
        let (mut batch, rest) = (Vec::new(), self.bytes.saturating_sub(BATCH_BYTES));
        while self.bytes > rest
            && let Some(span) = self.spans.pop_front()
        {
            self.bytes -= size_of_span(&span);
            batch.push(span);
        }
        self.in_flight = batch.len();
        batch
    }

    fn unsent(&self) -> usize {
        self.spans.len() + self.in_flight
    }
}

impl Queue {
    pub fn push(&'static self, span: Span, settings: &'static Settings) {
        let (mut state, process) = (lock(&self.state), Some(std::process::id()));
        if state.process != process {
            *state = State { process, ..State::default() };
            if let Err(error) =
                std::thread::Builder::new().name("otlp".into()).spawn(|| self.export(settings))
            {
                diagnostics::say(format!("no spans are exported: {error}"));
            }
        }
        if state.add(span) && (state.spans.len() == 1 || state.bytes >= BATCH_BYTES) {
            self.changed.notify_all();
        }
    }

    pub fn flush(&self) {
        let mut state = lock(&self.state);
        if state.process != Some(std::process::id()) {
            return;
        }
        state.flushers += 1;
        self.changed.notify_all();
        let mut state = self.wait(state, FLUSH_PATIENCE, |state| state.unsent() == 0);
        state.flushers -= 1;
        if let missing @ 1.. = std::mem::take(&mut state.lost) + state.unsent() {
            diagnostics::say(format!("spans that the collector has not confirmed: {missing}"));
        }
    }

    fn export(&self, settings: &Settings) {
        let collector = Collector::new(settings);
        let mut is_failing = false;
        loop {
            let body = settings.encoding.request(&settings.resource, self.next_batch(settings.delay));
            let outcome = collector.as_ref().map_err(String::clone).and_then(|it| self.deliver(it, &body));
            let mut state = lock(&self.state);
            let count = std::mem::take(&mut state.in_flight);
            match &outcome {
                Ok(()) if state.lost > 0 => {
                    diagnostics::say(format!("spans that were dropped: {}", std::mem::take(&mut state.lost)));
                }
                Ok(()) => {}
                Err(_) if is_failing => state.lost += count,
                Err(reason) => {
                    state.lost += count;
                    diagnostics::say(format!("spans are being dropped, and calls go on: {reason}"));
                }
            }
            is_failing = outcome.is_err();
            self.changed.notify_all();
        }
    }

    fn next_batch(&self, delay: Duration) -> Vec<Span> {
        let state = self.changed.wait_while(lock(&self.state), |state| state.spans.is_empty());
        let state = state.unwrap_or_else(PoisonError::into_inner);
        self.wait(state, delay, |state| state.flushers > 0 || state.bytes >= BATCH_BYTES).take_batch()
    }

    /// Tries again after a passing failure, but keeps nobody in `flush` waiting through a pause.
    fn deliver(&self, collector: &Collector<'_>, body: &[u8]) -> Result<(), String> {
        let mut retries = 0;
        loop {
            let Err(failure) = collector.post(body.to_vec()) else { return Ok(()) };
            let state = lock(&self.state);
            let asked = failure.retry_after.filter(|_| retries < MOST_RETRIES && state.flushers == 0);
            let pause = asked.ok_or(failure.reason)?.clamp(FIRST_PAUSE * (1 << retries), LONGEST_PAUSE);
            drop(self.wait(state, pause, |state| state.flushers > 0));
            retries += 1;
        }
    }

    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        longest: Duration,
        is_over: impl Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        let waited = self.changed.wait_timeout_while(state, longest, |state| !is_over(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

#[cfg(test)]
mod tests {
    use super::super::otlp::{Value, attribute};
    use super::*;

    #[test]
    fn the_backlog_and_each_batch_are_bounded_in_bytes() {
        const SIZE: usize = 64 << 10;
        let mut state = State::default();
        for _ in 0..200 {
            let attributes = vec![attribute("result", Value::StringValue("x".repeat(SIZE)))];
            state.add(Span { attributes, ..Span::default() });
        }
        assert_eq!((state.spans.len(), state.lost), (BACKLOG_BYTES / SIZE, 200 - BACKLOG_BYTES / SIZE));
        while !state.spans.is_empty() {
            assert_eq!(state.take_batch().len(), BATCH_BYTES / SIZE);
        }
        assert_eq!(state.bytes, 0);
    }
}
