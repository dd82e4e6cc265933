//! Finds the most that fits a budget.

use super::text::count_lines;
use super::{Budget, Ceiling};
use crate::tokens;

/// Under [`Budget::Auto`], a result is whole up to this many tokens. A smaller cut saves little, and too often
/// removes what the agent uses next.
const WHOLE_TOKENS: usize = 12_000;
/// What a view or a page then takes.
pub(super) const VIEW_TOKENS: usize = 6_000;
/// What a failure then takes. Its cause is short, and the rest is paid for on every later turn.
const FAILURE_BYTES: usize = 12_000;
/// A view never has more bytes than this for each token of the budget.
const BYTES_PER_TOKEN: usize = 8;

/// What a text form must stay within.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    tokens: usize,
    bytes: usize,
    lines: usize,
}

impl Limit {
    /// For a view, or a page that is read back.
    pub fn of_view(budget: Budget, is_failure: bool) -> Self {
        let (tokens, bytes) = match budget {
            Budget::Auto => (VIEW_TOKENS, if is_failure { FAILURE_BYTES } else { usize::MAX }),
            Budget::AutoWithin(most) => {
                return Self::of_view(Budget::Auto, is_failure).within(most, is_failure);
            }
            Budget::Tokens(tokens) => (tokens.max(Budget::MIN_TOKENS), usize::MAX),
            Budget::Bytes(bytes) => (usize::MAX, bytes.max(Budget::MIN_BYTES)),
            Budget::Unlimited => (usize::MAX, usize::MAX),
        };
        Self { tokens, bytes, lines: usize::MAX }
    }

    /// For a result that is shown whole. `is_document` says whether it is source, prose or a diff.
    pub fn of_whole(budget: Budget, is_failure: bool, is_document: bool) -> Self {
        let view = Self::of_view(budget, is_failure);
        match budget {
            Budget::Auto if is_document => {
                Self { tokens: Budget::MOST_AUTO_TOKENS, bytes: usize::MAX, ..view }
            }
            Budget::Auto => Self { tokens: WHOLE_TOKENS, ..view },
            Budget::AutoWithin(most) => {
                // A success that the host would have shown whole stays whole.
                Self::of_whole(Budget::Auto, is_failure, is_document || !is_failure).within(most, is_failure)
            }
            _ => view,
        }
    }

    fn within(self, most: Ceiling, is_failure: bool) -> Self {
        let bytes = self.bytes.min(if is_failure { most.failure_bytes } else { most.bytes });
        Self { bytes, lines: most.lines, ..self }
    }

    pub fn holds(self, text: &str) -> bool {
        let has_few_lines = || text.len() <= self.lines || count_lines(text) <= self.lines;
        text.len() <= self.bytes && has_few_lines() && tokens::fits(text, self.tokens)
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
