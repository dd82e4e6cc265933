use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

/// The most that an observation's whole text form may take.
///
/// Parsing refuses a budget under the workable minimum. One that is built directly is raised to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Budget {
    /// Cuts only when that pays: a result that is merely longish stays whole, and source, prose and diffs
    /// stay whole the longest.
    #[default]
    Auto,
    /// The same under a known host: a success is whole up to its limit, and nothing is so large that it cuts again.
    AutoWithin(Ceiling),
    /// A hard limit in estimated tokens.
    Tokens(usize),
    /// A hard limit in bytes.
    Bytes(usize),
    /// Everything is shown.
    Unlimited,
}

/// The most that a host shows of one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ceiling {
    /// The most bytes of a success.
    pub bytes: usize,
    /// The most bytes of a failure.
    pub failure_bytes: usize,
    /// The most lines of either.
    pub lines: usize,
}

impl Budget {
    /// The fewest tokens that hold the tags, the notices and a little data.
    pub const MIN_TOKENS: usize = 200;
    /// The same in bytes.
    pub const MIN_BYTES: usize = 600;
    /// The most tokens that an observation takes under [`Auto`](Self::Auto).
    pub const MOST_AUTO_TOKENS: usize = 24_000;

    /// Whether `text` is within the budget.
    pub fn holds(self, text: &str) -> bool {
        match self {
            Self::Auto => crate::tokens::fits(text, Self::MOST_AUTO_TOKENS),
            Self::AutoWithin(most) => {
                text.len() <= most.bytes && text.lines().count() <= most.lines && Self::Auto.holds(text)
            }
            Self::Tokens(most) => crate::tokens::fits(text, most),
            Self::Bytes(most) => text.len() <= most,
            Self::Unlimited => true,
        }
    }
}

/// Text that does not spell a workable [`Budget`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadBudget {
    #[error("{0:?} is not a budget; give tokens (6000), bytes (8000b), auto or none")]
    Unreadable(String),
    #[error(
        "a budget of {0} cannot hold an observation's notices; give at least {tokens} (tokens) or {bytes}b",
        tokens = Budget::MIN_TOKENS,
        bytes = Budget::MIN_BYTES
    )]
    TooSmall(Budget),
}

impl FromStr for Budget {
    type Err = BadBudget;

    fn from_str(text: &str) -> Result<Self, BadBudget> {
        let budget = match text.strip_suffix('b') {
            _ if text == "auto" => Ok(Self::Auto),
            _ if text == "none" => Ok(Self::Unlimited),
            Some(bytes) => bytes.parse().map(Self::Bytes),
            None => text.parse().map(Self::Tokens),
        };
        match budget.map_err(|_| BadBudget::Unreadable(text.to_owned()))? {
            small @ (Self::Tokens(..Self::MIN_TOKENS) | Self::Bytes(..Self::MIN_BYTES)) => {
                Err(BadBudget::TooSmall(small))
            }
            budget => Ok(budget),
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto | Self::AutoWithin(_) => formatter.write_str("auto"),
            Self::Tokens(tokens) => write!(formatter, "{tokens}"),
            Self::Bytes(bytes) => write!(formatter, "{bytes}b"),
            Self::Unlimited => formatter.write_str("none"),
        }
    }
}

impl<'de> Deserialize<'de> for Budget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberOrText)
    }
}

struct NumberOrText;

impl de::Visitor<'_> for NumberOrText {
    type Value = Budget;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(r#"a budget in tokens (6000), bytes ("8000b"), "auto" or "none""#)
    }

    fn visit_i64<E: de::Error>(self, tokens: i64) -> Result<Budget, E> {
        self.visit_str(&tokens.to_string())
    }

    fn visit_u64<E: de::Error>(self, tokens: u64) -> Result<Budget, E> {
        self.visit_str(&tokens.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Budget, E> {
        text.parse().map_err(E::custom)
    }
}

impl JsonSchema for Budget {
    fn schema_name() -> Cow<'static, str> {
        "Budget".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "The most that one observation may take: tokens (6000), bytes (\"8000b\"), \"auto\" or \"none\".",
            "anyOf": [
                { "type": "integer", "minimum": Self::MIN_TOKENS },
                { "type": "string", "pattern": "^([0-9]+b?|auto|none)$" },
            ],
        })
    }
}

/// Which part of a result that is too large is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// What suits the kind of data.
    #[default]
    Auto,
    /// The start.
    Head,
    /// The end.
    Tail,
}
