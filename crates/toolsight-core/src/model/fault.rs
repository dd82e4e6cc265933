//! Calls that got no usable answer.

use crate::{Basis, Call, Effect, Status, Verdict, plain_name};

/// Why no usable answer came. A `detail` is shown as data, since it may hold the server's own words.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's line covers its fields")]
pub enum Fault {
    /// The deadline passed after the call was sent.
    Timeout { seconds: f64 },
    /// The call was never sent: the server is not running or cannot be reached.
    Unreachable { detail: String },
    /// The server or the connection went away after the call was sent.
    Crashed { detail: String },
    /// The answer was over the size limit.
    TooLarge { limit_bytes: usize },
    /// The answer broke the protocol.
    Malformed { detail: String },
    /// A server at a URL, or a gateway before it, gave an HTTP error in place of an answer.
    Rejected { status: u16, retry_after_s: Option<f64>, detail: String },
}

impl Fault {
    /// The text to show as data.
    pub fn detail(&self) -> &str {
        match self {
            Self::Unreachable { detail }
            | Self::Crashed { detail }
            | Self::Malformed { detail }
            | Self::Rejected { detail, .. } => detail,
            Self::Timeout { .. } | Self::TooLarge { .. } => "",
        }
    }

    /// The unsettled verdict on a call that ended this way.
    pub fn verdict(&self, call: &Call) -> Verdict {
        let tool = plain_name(&call.tool.name);
        let verdict =
            |status, rule, message| Verdict::new(status, Basis::Protocol, rule).with_message(message);
        match self {
            Self::Timeout { seconds } => {
                let message = format!("{tool} did not answer in {seconds} s (toolsight's own deadline).");
                verdict(Status::Timeout, "deadline", message)
            }
            Self::Unreachable { .. } => {
                let message =
                    format!("{tool} was not called: its server is not running or cannot be reached.");
                verdict(Status::Unavailable, "unreachable", message).with_effect(Effect::None)
            }
            Self::Crashed { .. } => {
                verdict(Status::Unavailable, "crash", format!("The server stopped before {tool} answered."))
            }
            Self::TooLarge { limit_bytes } => {
                let message =
                    format!("The answer of {tool} was over the limit of {} MiB.", limit_bytes >> 20);
                let verdict = verdict(Status::BadOutput, "size-limit", message);
                match call.tool.is_repeatable() {
                    true => verdict.with_next("ask for less, with a filter, a range or a smaller page."),
                    false => verdict,
                }
            }
            Self::Malformed { .. } => verdict(
                Status::BadOutput,
                "malformed-reply",
                format!("The answer of {tool} could not be read."),
            ),
            &Self::Rejected { status, retry_after_s, .. } => {
                Verdict { retry_after_s, code: Some(status.to_string()), ..rejection(status, &tool) }
            }
        }
    }
}

/// The status is about the way to the server. So a 404 does not mean that the thing asked for is missing.
fn rejection(code: u16, tool: &str) -> Verdict {
    let refused = |status, reason: &str| {
        Verdict::new(status, Basis::Protocol, "server-status")
            .with_message(format!("{tool} was not called: {reason} (HTTP {code})."))
            .with_effect(Effect::None)
    };
    let failed = |status| {
        Verdict::new(status, Basis::Protocol, "server-status")
            .with_message(format!("The server of {tool} failed to answer (HTTP {code})."))
    };
    match code {
        401 | 403 | 407 => refused(Status::Unauthorized, "access to its server was refused").with_next(
            "do not repeat the call. Tell the user that the login or credential for this server is missing, \
            has expired or does not allow this, and what the first line below says to do.",
        ),
        429 => refused(Status::RateLimited, "its server has had too many requests"),
        413 => refused(Status::InvalidInput, "the arguments are too large for its server"),
        408 => refused(Status::Unavailable, "its server did not get the request in time"),
        300..=399 | 404 | 405 | 410 => {
            refused(Status::Unavailable, "its server is not at the configured URL")
        }
        400..=499 => refused(Status::Error, "its server refused the request"),
        504 => failed(Status::Timeout),
        _ => failed(Status::Unavailable),
    }
}
