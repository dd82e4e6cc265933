//! The sentences, effect and retry advice that follow from a status.

use crate::classify::CallKind;
use crate::{Basis, Call, Counts, Effect, Status, Verdict, plain_name};

const CHECK_FIRST: &str =
    "check whether it did before calling it again. Tell the user that it could not be confirmed.";
const NO_ANSWER: &str = "Do not answer from this data. Tell the user that you could not check.";
const NO_OUTCOME: &str = "Do not say that it worked or that it failed. Say that it may or may not have.";
const MEND_FIRST: &str = "read the error, and check what has changed before calling it again.";

impl Verdict {
    /// Fills in whatever the deciding rule left open. Call it once, on the final verdict.
    #[must_use]
    pub fn settle(mut self, call: &Call) -> Self {
        let status = self.status;
        let only_reads = || call.tool.is_read_only() || CallKind::of(call).only_reads;
        let effect = *self.effect.get_or_insert_with(|| effect_of(status, call, only_reads()));
        let is_safe = effect == Effect::None || call.tool.is_repeatable();
        self.retryable.get_or_insert(status.is_transient() && is_safe);
        let Some((what, next)) = sentences(status) else { return self };
        let message = self.message.get_or_insert_with(|| format!("{} {what}", plain_name(&call.tool.name)));
        // The tool said what went wrong, so the failure is certain. A 5xx may hide a success.
        let is_server_fault =
            self.code.as_deref().is_some_and(|code| code.len() == 3 && code.starts_with('5'));
        let is_explained = self.evidence.is_some() && !is_server_fault;
        let is_certain = match status {
            Status::NotFound | Status::InvalidInput | Status::Unauthorized => is_explained,
            // A rule that words its own next step for a plain error has already said what is known.
            Status::Error => is_explained || self.next.is_some(),
            _ => false,
        };
        if is_certain && effect == Effect::Unknown && !is_safe && self.next.is_none() {
            message.push_str(" It may have made some changes.");
            self.next = Some(MEND_FIRST.to_owned());
        }
        let is_in_doubt = effect == Effect::Unknown && !is_certain;
        if is_in_doubt {
            message.push_str(" It may or may not have taken effect.");
        }
        let went_unanswered = (status.is_transient() || status == Status::Unauthorized)
            && effect == Effect::None
            && only_reads();
        if went_unanswered && self.basis != Basis::Contract {
            message.push_str(" You could not check, so the answer is unknown.");
        }
        // A small model answers from what it read last, such as a `false` beside the error.
        self.conclusion = match status {
            Status::Partial => total_again(message, self.counts.as_ref()),
            _ if went_unanswered => Some(NO_ANSWER.to_owned()),
            _ => (is_in_doubt && status.is_transient() && !only_reads()).then(|| NO_OUTCOME.to_owned()),
        };
        let is_open = effect == Effect::Unknown && !is_safe;
        self.next.get_or_insert_with(|| if is_open { CHECK_FIRST } else { next }.to_owned());
        self
    }
}

/// The total, if a message opens with it.
fn total_again(message: &str, counts: Option<&Counts>) -> Option<String> {
    let Counts { total, unit, .. } = counts?;
    Some(format!("There are {} {unit} in total.", (*total)?)).filter(|sentence| message.starts_with(sentence))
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
        Status::NotFound => {
            ("found no such thing.", "try another name or id, or tell the user that there is no such thing.")
        }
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
