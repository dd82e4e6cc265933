//! Sorts a failure into a status, by its code and its words.

use super::prelude::*;
use crate::classify::data::causes::*;

/// How much of an error's text is read.
pub const LONGEST_ERROR: usize = 1200;

/// The first row with a phrase in the text decides. Rows that name a cause go before those that name a
/// symptom, and a refusal of the arguments goes early because it may quote any word.
const CAUSES: &[(Status, &[Phrase])] = &[
    (Error, DEFECT),
    (InvalidInput, MISFIT),
    (Unavailable, UNREACHED),
    (BadOutput, BAD_RESULT),
    (InvalidInput, BAD_ARGUMENTS),
    (RateLimited, RATE_LIMIT),
    (Timeout, TIMEOUT),
    (NotFound, HIDDEN),
    (Unauthorized, NO_ACCESS),
    (Unavailable, OUTAGE),
    (NotFound, NOT_FOUND),
    (BadOutput, UNREADABLE),
    (InvalidInput, BAD_VALUE),
];

/// Why something failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// A failure status; [`Status::Error`] if the words name no cause.
    pub status: Status,
    /// Whether the service was never reached, so that a write cannot have happened.
    pub(super) unreached: bool,
    /// The HTTP status that the text relays.
    pub(super) http_status: Option<u16>,
}

/// Sorts an error by its type's name, which may be empty, and its message.
pub fn sort_error(type_name: &str, message: &str) -> Cause {
    Cause::of(&Words::of(&format!("{}: {}", head(type_name, 200), head(message, LONGEST_ERROR))), None)
}

/// The status that a text's words name.
pub fn cause_in(text: &str) -> Status {
    sort_error("", text).status
}

impl Cause {
    /// `http_status` is the one on the wire or in a field, which outranks any in the words.
    pub(in crate::classify) fn of(words: &Words, http_status: Option<u16>) -> Self {
        let http_status = http_status.or_else(|| relayed_status(words));
        let by_words = CAUSES.iter().find(|(_, phrases)| words.has(*phrases)).map(|&(status, _)| status);
        let status = match (http_status, by_words) {
            // Many APIs send a spent quota as a 400, a 403 or a 503, and a bad key as a 400.
            (Some(400 | 403 | 503), Some(RateLimited)) => RateLimited,
            (Some(400), Some(status @ (Unauthorized | NotFound))) => status,
            // A declined card, and a cursor that has gone stale.
            (Some(402 | 410), Some(it @ InvalidInput)) if !words.any_of("credits balance") => it,
            (Some(500), Some(status)) if status.is_transient() => status,
            (Some(code), _) => status_of_http(code),
            (None, status) => status.unwrap_or(Error),
        };
        let unreached = http_status.is_none() && status == Unavailable && words.has(UNREACHED);
        Self { status, unreached, http_status }
    }
}

fn relayed_status(words: &Words) -> Option<u16> {
    let is_assigned = |code: &u16| matches!(code, 400..=431 | 451 | 500..=511 | 520..=530);
    words.matches(HTTP_STATUS).map(|[code, ..]| code as u16).find(is_assigned)
}

pub fn status_of_http(code: u16) -> Status {
    match code {
        401 | 402 | 403 | 407 | 451 | 511 => Unauthorized,
        404 | 410 => NotFound,
        408 | 504 | 522 | 524 => Timeout,
        420 | 429 => RateLimited,
        423 | 425 | 502 | 503 | 520..=530 => Unavailable,
        400..=499 => InvalidInput,
        _ => Error,
    }
}

/// JSON-RPC's codes for a request that was never run.
pub fn is_refused_request(code: i64) -> bool {
    matches!(code, -32700 | -32602..=-32600)
}
