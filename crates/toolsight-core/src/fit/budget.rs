use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// The most that an observation's whole text form may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Tokens(usize),
    Bytes(usize),
    Unlimited,
}

impl Default for Budget {
    fn default() -> Self {
        Self::Tokens(6_000)
    }
}

/// Text that does not spell a [`Budget`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a budget; give tokens (6000), bytes (8000b) or none")]
pub struct BadBudget(String);

impl FromStr for Budget {
    type Err = BadBudget;

    fn from_str(text: &str) -> Result<Self, BadBudget> {
        let budget = match text.strip_suffix('b') {
            _ if text == "none" => Ok(Self::Unlimited),
            Some(bytes) => bytes.parse().map(Self::Bytes),
            None => text.parse().map(Self::Tokens),
        };
        budget.map_err(|_| BadBudget(text.to_owned()))
    }
}

/// Which part of a result that is too large is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// What suits the kind of data.
    #[default]
    Auto,
    Head,
    Tail,
}
