//! Calls that got no usable answer.

use crate::{Basis, Call, Effect, Status, Verdict, plain_name};

/// Why no usable answer came. A `detail` is shown as data, since it may hold the server's own words.
#[derive(Clone, Debug, PartialEq)]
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
}

impl Fault {
    /// The text to show as data.
    pub fn detail(&self) -> &str {
        match self {
            Self::Unreachable { detail } | Self::Crashed { detail } | Self::Malformed { detail } => detail,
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
                verdict(Status::Timeout, "deadline", format!("{tool} did not answer in {seconds} s."))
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
        }
    }
}
