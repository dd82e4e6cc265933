//! When a call is tried again, and how much of its deadline is left.

use std::time::Duration;

use toolsight_core::{Effect, Verdict};

use super::Pending;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// An attempt with less time than this would only turn a clear failure into a timeout.
const SHORTEST_ATTEMPT: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(super) struct Attempts {
    allowed_retries: u8,
    retries: u8,
    /// Whether time has gone on anything but the present attempt.
    is_delayed: bool,
    /// Whether an earlier attempt may have taken effect.
    left_doubt: bool,
}

impl Attempts {
    pub fn new(allowed_retries: u8) -> Self {
        Self { allowed_retries, ..Self::default() }
    }

    pub fn note_delay(&mut self) {
        self.is_delayed = true;
    }

    /// Adds what the last attempt's verdict cannot know.
    pub fn report(&self, verdict: &mut Verdict) {
        if self.retries > 0 {
            verdict.warnings.push(format!("This is the result of attempt {}.", u16::from(self.retries) + 1));
        }
        if self.left_doubt && verdict.effect == Some(Effect::None) {
            verdict.effect = Some(Effect::Unknown);
            verdict.warnings.push("An earlier attempt may have taken effect.".to_owned());
        }
    }
}

impl Pending {
    /// The whole deadline, or after a wait what remains of it, in hundredths of a second.
    pub(super) fn time_left(&self) -> Duration {
        match self.started.filter(|_| self.attempts.is_delayed) {
            Some(started) => {
                let left = self.settings.timeout.saturating_sub(started.elapsed());
                Duration::from_millis(left.as_millis().div_ceil(10) as u64 * 10)
            }
            None => self.settings.timeout,
        }
    }

    /// How long to pause before trying again; `None` if this verdict is the last.
    pub(super) fn plan_retry(&mut self, verdict: &Verdict) -> Option<Duration> {
        let is_worth_it = verdict.retryable == Some(true) && verdict.status.is_transient();
        // Only the tool's or its owner's word makes a retry safe.
        if self.attempts.retries >= self.attempts.allowed_retries
            || !is_worth_it
            || !self.call.tool.is_repeatable()
        {
            return None;
        }
        let asked = Duration::try_from_secs_f64(verdict.retry_after_s.unwrap_or(0.0).max(0.0)).ok()?;
        let pause = back_off(self.attempts.retries).max(asked);
        self.attempts.note_delay();
        if pause.saturating_add(SHORTEST_ATTEMPT) > self.time_left() {
            return None;
        }
        self.overdue = None;
        self.attempts.retries += 1;
        self.attempts.left_doubt |= verdict.effect == Some(Effect::Unknown);
        Some(pause)
    }
}

/// Doubles each time, less up to a half at random so that calls which failed together part ways.
fn back_off(retries: u8) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(retries.into())).min(LONGEST_PAUSE);
    full.mul_f64(1.0 - f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 2.0)
}
