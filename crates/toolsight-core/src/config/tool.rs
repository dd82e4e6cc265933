use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::declared::{self, CommandConfig, HttpConfig, Inputs};
use super::values;
use crate::Status;
use crate::fit::{Budget, Keep, Reminder};
use crate::json::{DataPath, RawJson};
use crate::model::Sentence;
use crate::policy::ResultTest;
use crate::schema::Schema;

/// One tool's settings and contract.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    /// The most that one observation may take: tokens (6000), bytes ("8000b"), "auto" or "none".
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
    /// The names of detectors to turn off, beside those of the top level.
    #[serde(deserialize_with = "values::rule_names")]
    pub disabled_rules: Vec<String>,
    /// Arguments that are known to work, for `toolsight audit`.
    #[serde(deserialize_with = "values::tables")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub examples: Vec<RawJson>,
    /// How many more times to try after a passing failure. Only for a read-only or idempotent tool.
    pub retries: Option<u8>,
    /// Whether arguments must meet the tool's own input schema.
    pub validate_arguments: Option<bool>,
    /// Whether results are checked against the tool's own output schema.
    pub validate_output: Option<bool>,

    /// What the tool does, for the model, in place of the server's words.
    pub description: Option<String>,
    /// Whether the tool changes nothing. It outranks the server's hint.
    pub read_only: Option<bool>,
    /// Whether a second identical call has no further effect. It outranks the server's hint.
    pub idempotent: Option<bool>,
    /// Arguments that must be given, beside those that the tool requires.
    pub required: Vec<DataPath>,
    /// A JSON Schema that arguments must meet, beside the tool's own.
    #[serde(deserialize_with = "values::schema")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub input_schema: Option<Arc<Schema>>,
    /// A JSON Schema that results must meet, in place of the tool's own.
    #[serde(deserialize_with = "values::schema")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub output_schema: Option<Arc<Schema>>,
    /// The status of a result with nothing in it.
    pub empty_means: Option<Status>,
    /// Which results mean which status. The first that holds decides.
    pub conditions: Vec<Condition>,
    /// Where the tool states its own status. A result with none, or an unknown one, is `bad_output`.
    pub status_field: Option<DataPath>,
    /// The status that each of the tool's own words stands for.
    pub status_values: BTreeMap<String, Status>,
    /// Where the list of items is.
    pub items: Option<DataPath>,
    /// Where the number of all items is.
    pub total: Option<DataPath>,
    /// Where the token for the next page is.
    pub cursor: Option<DataPath>,
    /// The argument that takes that token. The default is `cursor`.
    pub cursor_argument: Option<String>,
    /// What to tell the model, by status.
    pub messages: BTreeMap<Status, Sentence>,
    /// What the model should do next, by status.
    pub next: BTreeMap<Status, Sentence>,
    /// The only fields to show of each record. An absent one is shown as null.
    #[serde(deserialize_with = "values::fields")]
    pub fields: Option<Vec<DataPath>>,
    /// The name under which a bare value is shown.
    pub label: Option<String>,
    /// The unit of each field that has one.
    pub units: BTreeMap<String, String>,

    /// Declares the tool as an HTTP request.
    pub http: Option<HttpConfig>,
    /// Declares the tool as a command: a list of words, or a table with `argv`.
    #[serde(deserialize_with = "declared::list_or_table")]
    #[schemars(schema_with = "declared::list_or_table_schema")]
    pub command: Option<CommandConfig>,
    /// A declared tool's inputs: for each, a type or a JSON Schema.
    pub inputs: Inputs,
}

/// Gives a status to the results for which an expression holds.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The test of a result.
    pub when: ResultTest,
    /// The status of a result that passes it.
    pub status: Status,
    /// What to tell the model, in place of the status's own sentence.
    pub message: Option<Sentence>,
    /// What the model should do next.
    pub next: Option<Sentence>,
}
