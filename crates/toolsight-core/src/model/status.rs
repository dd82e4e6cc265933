//! The closed lists that an observation is made of.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happened in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Succeeded, and no rule disagrees.
    Ok,
    /// Succeeded in part, has more pages, or was cut.
    Partial,
    /// Ran and returned nothing.
    Empty,
    /// The thing named does not exist.
    NotFound,
    /// The arguments were refused.
    InvalidInput,
    /// The service refused access.
    Unauthorized,
    /// One of the operator's rules refused the call.
    Denied,
    /// The service asks for fewer calls.
    RateLimited,
    /// No answer came in time.
    Timeout,
    /// The service is down or cannot be reached.
    Unavailable,
    /// The result broke its contract or cannot be read.
    BadOutput,
    /// Any other failure.
    Error,
}

impl Status {
    /// Every status, with the successes first.
    pub const ALL: [Self; 12] = [
        Self::Ok,
        Self::Partial,
        Self::Empty,
        Self::NotFound,
        Self::InvalidInput,
        Self::Unauthorized,
        Self::Denied,
        Self::RateLimited,
        Self::Timeout,
        Self::Unavailable,
        Self::BadOutput,
        Self::Error,
    ];

    /// The name in observations, such as `not_found`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Partial => "partial",
            Self::Empty => "empty",
            Self::NotFound => "not_found",
            Self::InvalidInput => "invalid_input",
            Self::Unauthorized => "unauthorized",
            Self::Denied => "denied",
            Self::RateLimited => "rate_limited",
            Self::Timeout => "timeout",
            Self::Unavailable => "unavailable",
            Self::BadOutput => "bad_output",
            Self::Error => "error",
        }
    }

    /// Whether the call succeeded: `ok`, `partial` or `empty`.
    pub fn is_ok(self) -> bool {
        matches!(self, Self::Ok | Self::Partial | Self::Empty)
    }

    /// Whether the service could not answer now, but might later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimited | Self::Timeout | Self::Unavailable)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// A name that is not one of the statuses.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a status; use one of {all}", all = Status::ALL.map(Status::as_str).join(", "))]
pub struct UnknownStatus(pub String);

impl FromStr for Status {
    type Err = UnknownStatus;

    fn from_str(name: &str) -> Result<Self, UnknownStatus> {
        Self::ALL.into_iter().find(|status| status.as_str() == name).ok_or_else(|| UnknownStatus(name.into()))
    }
}

/// Whether the call changed anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// A read, or refused before it ran.
    None,
    /// A tool that may write reported success.
    Applied,
    /// A write may or may not have happened.
    Unknown,
}

impl Effect {
    /// The name in observations.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Applied => "applied",
            Self::Unknown => "unknown",
        }
    }
}

/// What a status rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The wire said so: a flag, a code, a deadline.
    Protocol,
    /// The tool's owner said so.
    Contract,
    /// Read from the result's content; a guess, and labelled as one.
    Inferred,
}

impl Basis {
    /// The name in observations.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Protocol => "protocol",
            Self::Contract => "contract",
            Self::Inferred => "inferred",
        }
    }
}
