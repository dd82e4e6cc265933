//! The calls that `toolsight test` makes to a live server, and how it finds that server.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::Status;

/// A call, and what the model must be told about it. `toolsight audit --write` adds these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Regression {
    /// The server's name in `regression_servers`. A declared tool has none.
    pub server: Option<String>,
    /// The tool to call.
    pub tool: String,
    /// What to call it with.
    #[serde(default, deserialize_with = "super::values::table")]
    pub arguments: Map<String, Value>,
    /// The status that the call must have, or "failure" for any but ok, partial and empty.
    pub expect: Option<Expected>,
    /// Whether a failure must be flagged by the tool or named by a contract, and not merely inferred.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_guess: bool,
    /// Whether to call the tool even if it is not marked read-only.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub call_unmarked: bool,
}

/// The statuses with which a case passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Expected {
    /// Exactly this status.
    Status(Status),
    /// Any status for which `ok` is false.
    Failure,
}

impl Expected {
    /// Whether a call that ended in `status` passes.
    pub fn allows(self, status: Status) -> bool {
        match self {
            Self::Status(expected) => status == expected,
            Self::Failure => !status.is_ok(),
        }
    }
}

impl TryFrom<String> for Expected {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match &*name {
            "failure" => Ok(Self::Failure),
            name => name.parse().map(Self::Status).map_err(|error| format!("{error}, or failure")),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Status(status) => status.as_str(),
            Self::Failure => "failure",
        })
    }
}

impl Serialize for Expected {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

/// How `toolsight test` reaches a server: by `command` or by `url`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RegressionServer {
    /// The command that starts it, from the folder in which `toolsight test` runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// The address of a remote server.
    pub url: Option<String>,
    /// Headers for `url`, as "Name: value". ${VAR} in one is taken from the environment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
}
