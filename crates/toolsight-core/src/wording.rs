//! The sentences, effect and retry advice that follow from a status.

use crate::classify::Reading;
use crate::{Basis, Call, Effect, Status, Verdict, plain_name};

const CHECK_FIRST: &str =
    "check whether it did before calling it again. Tell the user that it could not be confirmed.";
const MEND_FIRST: &str = "read the error, and check what has changed before calling it again.";

impl Verdict {
    /// Fills in whatever the deciding rule left open. Call it once, on the final verdict.
    #[must_use]
    pub fn settle(mut self, call: &Call) -> Self {
        let status = self.status;
        let effect = *self.effect.get_or_insert_with(|| {
            effect_of(status, call, call.tool.is_read_only() || Reading::of(call).only_reads)
        });
        let is_safe = effect == Effect::None || call.tool.is_repeatable();
        self.retryable.get_or_insert(status.is_transient() && is_safe);
        let Some((what, next)) = sentences(status) else { return self };
        let message = self.message.get_or_insert_with(|| format!("{} {what}", plain_name(&call.tool.name)));
        // The tool said what went wrong, so the failure is certain. A 5xx may hide a success.
        let is_server_fault =
            self.code.as_deref().is_some_and(|code| code.len() == 3 && code.starts_with('5'));
        let is_explained = status == Status::Error && self.evidence.is_some() && !is_server_fault;
        if is_explained && effect == Effect::Unknown && !is_safe && self.next.is_none() {
            message.push_str(" It may have made some changes.");
            self.next = Some(MEND_FIRST.to_owned());
        }
        // A rule that words its own next step for a plain error has already said what is known.
        if effect == Effect::Unknown && !(status == Status::Error && self.next.is_some()) {
            message.push_str(" It may or may not have taken effect.");
        }
        // Told only that a read failed, a small model still answers from the data beside the error.
        let went_unanswered = status.is_transient() || status == Status::Unauthorized;
        if went_unanswered && call.tool.is_read_only() && self.basis != Basis::Contract {
            message.push_str(" You could not check, so the answer is unknown.");
        }
        let is_open = effect == Effect::Unknown && !is_safe;
        self.next.get_or_insert_with(|| if is_open { CHECK_FIRST } else { next }.to_owned());
        self
    }
}

/// The effect of a call that timed out, crashed or returned garbage. A name is too little to go on here.
pub(crate) fn effect_of_silence(call: &Call) -> Effect {
    if call.tool.is_read_only() { Effect::None } else { Effect::Unknown }
}

pub(crate) fn effect_of(status: Status, call: &Call, only_reads: bool) -> Effect {
    match status {
        Status::Timeout | Status::BadOutput => effect_of_silence(call),
        _ if only_reads => Effect::None,
        Status::Ok | Status::Partial | Status::Empty => Effect::Applied,
        Status::Unavailable | Status::Error => Effect::Unknown,
        _ => Effect::None,
    }
}

fn sentences(status: Status) -> Option<(&'static str, &'static str)> {
    let later = "try again later. If it still fails, tell the user that you could not check.";
    Some(match status {
        Status::Ok => return None,
        Status::Partial => ("returned only part of the answer.", "get the rest, or say that this is a part."),
        Status::Empty => ("ran and returned nothing.", "try other arguments, or say that nothing was found."),
        Status::NotFound => ("found no such thing.", "check the name or id, or say that it was not found."),
        Status::InvalidInput => ("refused the arguments.", "correct the arguments and call it again."),
        Status::Unauthorized => {
            ("was refused access.", "do not repeat the call. Tell the user that access was refused.")
        }
        Status::Denied => ("was not called: a rule forbids it.", "tell the user that this is not allowed."),
        Status::RateLimited => ("is being called too often.", later),
        Status::Timeout => ("timed out.", later),
        Status::Unavailable => ("could not reach its service.", later),
        Status::BadOutput => ("returned something unusable.", "do not rely on it. Tell the user so."),
        Status::Error => ("failed.", "try another way, or tell the user that it failed."),
    })
}
