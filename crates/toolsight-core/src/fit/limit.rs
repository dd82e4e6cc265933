//! Finds the most that fits a budget.

use super::Budget;
use crate::{Status, tokens};

/// The most that a failure takes. Its cause is short, and the rest is paid for on every later turn.
const FAILURE_BYTES: usize = 8_000;
/// A view never has more bytes than this for each token of the budget.
const BYTES_PER_TOKEN: usize = 8;

/// What a text form must stay within.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    tokens: usize,
    bytes: usize,
}

impl Limit {
    pub fn new(budget: Budget, status: Status) -> Self {
        let bytes = if status.is_ok() { usize::MAX } else { FAILURE_BYTES };
        match budget {
            Budget::Tokens(tokens) => Self { tokens: tokens.max(Budget::MIN_TOKENS), bytes },
            Budget::Bytes(most) => Self { tokens: usize::MAX, bytes: bytes.min(most.max(Budget::MIN_BYTES)) },
            Budget::Unlimited => Self { tokens: usize::MAX, bytes: usize::MAX },
        }
    }

    pub fn holds(self, text: &str) -> bool {
        text.len() <= self.bytes && tokens::fits(text, self.tokens)
    }

    /// The most bytes of data that are worth trying.
    pub fn reach(self) -> usize {
        self.bytes.min(self.tokens.saturating_mul(BYTES_PER_TOKEN)).min(u32::MAX as usize)
    }

    /// The draft for about the largest size up to `most` whose text fits.
    ///
    /// Tokens do not add up piece by piece, and notices change with what is shown, so the finished text is
    /// measured each time. No view has to predict its own cost.
    pub fn largest<T>(self, most: usize, draft: impl Fn(usize) -> (String, T)) -> Option<(String, T)> {
        let attempt = |size| Some(draft(size)).filter(|(text, _)| self.holds(text));
        if let Some(best) = attempt(most) {
            return Some(best);
        }
        let (mut best, mut fits, mut fails) = (None, 0, most);
        while fails - fits > 8.max(fits / 32) {
            let size = fits.midpoint(fails);
            match attempt(size) {
                Some(draft) => (best, fits) = (Some(draft), size),
                None => fails = size,
            }
        }
        best.or_else(|| attempt(0))
    }
}
