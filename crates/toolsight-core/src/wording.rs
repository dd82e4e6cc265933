//! The sentences, effect and retry advice that follow from a status.

use crate::{Call, Effect, Status, Verdict, plain_name};

impl Verdict {
    /// Fills in whatever the deciding rule left open. Call it once, on the final verdict.
    #[must_use]
    pub fn settle(mut self, call: &Call) -> Self {
        let tool = plain_name(&call.tool.name);
        let effect = *self.effect.get_or_insert(effect_of(self.status, call));
        let is_safe = effect == Effect::None || call.tool.is_repeatable();
        self.retryable.get_or_insert(self.status.is_transient() && is_safe);
        let Some((what, next)) = sentences(self.status) else { return self };
        let message = self.message.get_or_insert_with(|| format!("{tool} {what}"));
        if effect == Effect::Unknown {
            message.push_str(" It may or may not have taken effect.");
        }
        let check =
            "check whether it did before calling it again. Tell the user that it could not be confirmed.";
        self.next.get_or_insert_with(|| if is_safe || self.status.is_ok() { next } else { check }.to_owned());
        self
    }
}

fn effect_of(status: Status, call: &Call) -> Effect {
    match status {
        _ if call.tool.is_read_only() => Effect::None,
        Status::Ok | Status::Partial | Status::Empty => Effect::Applied,
        Status::Timeout | Status::Unavailable | Status::BadOutput | Status::Error => Effect::Unknown,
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
        Status::Unauthorized => ("was refused access.", "tell the user that access was refused."),
        Status::Denied => ("was not called: a rule forbids it.", "tell the user that this is not allowed."),
        Status::RateLimited => ("is being called too often.", later),
        Status::Timeout => ("timed out.", later),
        Status::Unavailable => ("could not reach its service.", later),
        Status::BadOutput => ("returned something unusable.", "do not rely on it. Tell the user so."),
        Status::Error => ("failed.", "try another way, or tell the user that it failed."),
    })
}
