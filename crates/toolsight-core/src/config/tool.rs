use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values;
use crate::fit::{Budget, Keep, Reminder};
use crate::json::RawJson;

/// One tool's settings and contract.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    /// The most that one observation may take: tokens (6000), bytes ("8000b") or "none".
    #[serde(deserialize_with = "values::budget")]
    #[schemars(schema_with = "values::budget_schema")]
    pub budget: Option<Budget>,
    /// Which part of a result that is too large is shown.
    pub keep: Keep,
    /// How many seconds a call may go without an answer or progress.
    #[serde(deserialize_with = "values::seconds")]
    #[schemars(schema_with = "values::positive_schema")]
    pub timeout: Option<Duration>,
    /// When the data is followed by a reminder that it is not instructions.
    pub reminder: Option<Reminder>,
    /// The names of classification rules to turn off, beside those of the top level.
    #[serde(deserialize_with = "values::rule_names")]
    pub disabled_rules: Vec<String>,
    /// Arguments that are known to work, for `toolsight audit`.
    #[serde(deserialize_with = "values::tables")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub examples: Vec<RawJson>,
}
