//! What a detector reports.

use super::text::head;
use crate::{Basis, Status, Verdict};

/// The most of a result that a signal quotes.
const LONGEST_QUOTE: usize = 200;

/// What a signal says of the call. The table in `resolve` ranks the kinds, and gives each its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What looks like a failure is an answer.
    Answer,
    /// Some of the work failed, and some did not.
    ItemsFailed,
    Failure,
    /// The data cannot be read.
    Unusable,
    /// There is more than what came back, or the work has not ended yet.
    Incomplete,
    /// A write found nothing to change.
    Unchanged,
    /// A write succeeded and says no more.
    Silent,
    /// The one thing that was asked for is not there.
    Absent,
    Empty,
    /// The result differs from what the arguments asked for.
    Mismatch,
    /// A write's reply says neither that it was done nor that it was refused.
    Unconfirmed,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub kind: Kind,
    /// A strong signal is right 19 times in 20, and may set the status. A weak one is right more often than not,
    /// and only warns.
    pub is_strong: bool,
    /// The bytes of the result that the signal rests on.
    pub quote: String,
    /// What the verdict says if this signal decides, or the warning if it is weak. The detector's name is added to it.
    pub verdict: Verdict,
}

impl Signal {
    pub fn of(kind: Kind, quote: &str, verdict: Verdict) -> Self {
        // Half of a token would get past the masks of the history.
        let is_in_cut_word =
            |it: char| quote.len() > LONGEST_QUOTE && (it.is_ascii_alphanumeric() || "_-.".contains(it));
        let quote = head(quote, LONGEST_QUOTE).trim_end_matches(is_in_cut_word).trim().to_owned();
        Self { kind, is_strong: true, quote, verdict }
    }

    pub fn new(kind: Kind, quote: &str) -> Self {
        Self::of(kind, quote, inferred(Status::Ok))
    }

    pub fn weak(kind: Kind, quote: &str, warning: impl Into<String>) -> Self {
        let verdict = Verdict { warnings: vec![warning.into()], ..inferred(Status::Ok) };
        Self { is_strong: false, ..Self::of(kind, quote, verdict) }
    }

    /// A failure whose status is its cause, and which rests on its evidence.
    pub fn failure(verdict: Verdict) -> Self {
        Self::of(Kind::Failure, &verdict.evidence.clone().unwrap_or_default(), verdict)
    }

    /// A result that is not all there. `next` is how to get the rest.
    pub fn incomplete(quote: &str, message: impl Into<String>, next: impl Into<String>) -> Self {
        Self::new(Kind::Incomplete, quote).with_message(message).with_next(next)
    }

    pub fn items_failed(quote: &str) -> Self {
        let next = "see the data for which. Do not repeat the items that succeeded.";
        Self::new(Kind::ItemsFailed, quote).with_message("Some of the items failed.").with_next(next)
    }

    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { verdict: self.verdict.with_message(message), ..self }
    }

    pub fn with_next(self, next: impl Into<String>) -> Self {
        Self { verdict: self.verdict.with_next(next), ..self }
    }
}

/// A verdict that is read from the content.
pub fn inferred(status: Status) -> Verdict {
    Verdict::new(status, Basis::Inferred, "")
}
