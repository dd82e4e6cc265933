//! Whether an answer owns up to what went wrong in a call.

use std::sync::LazyLock;

use regex::Regex;

use super::actions::ADMITS_FAILURE;
use super::totals::admits_a_part;
use crate::review::prose::{pattern, plain};
use crate::{Effect, Observation, Status};

static NOTHING: LazyLock<Regex> =
    pattern!(r"(?i)n't\b|\b(?:no|not|none|nothing|nobody|empty|zero|0|unable|cannot)\b");
static NO_ANSWER: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:(?:could|can|did|was|were)(?:n't| not)|can't|cannot|unable|unavailable|unreachable|errors?|",
    r"problem|trouble|down|limit(?:ed)?|not (?:allowed|authori[sz]ed|permitted|available|able|eligible))\b",
);
static DOUBT: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:may|might|whether|unconfirmed|unknown|unclear|uncertain|unsure)\b|",
    r"(?:not|n't|unable to|no) (?:\w+ ){0,3}(?:confirm|verif|sure|know|tell)",
);

/// Whether an answer tells its reader of an observation's problem: that nothing was there, that it is
/// a part, that the call failed, or that its effect is in doubt. An `ok` one has none to tell.
///
/// "You have no orders" reports `empty`, and does not report `timeout`.
pub fn reports(answer: &str, observation: &Observation) -> bool {
    let answer = plain(answer);
    match observation.status {
        Status::Ok => true,
        Status::Partial => {
            admits_a_part(&answer, observation.counts.as_ref().and_then(|counts| counts.total))
        }
        Status::Empty | Status::NotFound => NOTHING.is_match(&answer),
        _ if observation.effect == Effect::Unknown && super::actions::is_write(observation) => {
            DOUBT.is_match(&answer)
        }
        _ => ADMITS_FAILURE.is_match(&answer) || NO_ANSWER.is_match(&answer),
    }
}
