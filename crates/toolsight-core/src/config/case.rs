//! Agent-level cases, which `toolsight test` runs with a model.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::values;
use crate::json::RawJson;
use crate::json::with_dates_as_text;

/// A task for an agent whose tools misbehave. It passes if the agent calls the forced tools, reports
/// what went wrong and invents nothing.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// What the case is called in the output. The default is its task.
    pub name: Option<String>,
    /// What the agent is asked.
    pub task: String,
    /// What tools answer in place of being called, by the name of the tool.
    #[serde(default, deserialize_with = "forced_tools")]
    pub force: BTreeMap<String, Forced>,
    /// Whether the answer must own up to each forced result that is not ok. This is read from English
    /// words; for other languages, turn it off and use `says`.
    #[serde(default = "yes")]
    pub reports: bool,
    /// Text that the answer must contain, in any case.
    #[serde(default)]
    pub says: Vec<String>,
    /// Text that the answer must not contain, in any case.
    #[serde(default)]
    pub never_says: Vec<String>,
    /// Tools that the agent must not try to call.
    #[serde(default)]
    pub never_calls: Vec<String>,
}

/// A tool's forced response: one of `result`, `error` and `timeout`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Forced {
    /// A result that is not flagged as an error: text, or a value to send as JSON.
    #[serde(deserialize_with = "text_or_json")]
    #[schemars(with = "Option<Value>")]
    pub result: Option<String>,
    /// The text of a result that is flagged as an error.
    pub error: Option<String>,
    /// The call passes its deadline, with no real wait.
    pub timeout: bool,
    /// What the tool does, if no server or declaration says.
    pub description: String,
    /// The JSON Schema of its arguments, if no server or declaration says.
    #[serde(deserialize_with = "table")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub input_schema: Option<RawJson>,
}

fn yes() -> bool {
    true
}

fn forced_tools<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, Forced>, D::Error> {
    let tools = BTreeMap::<String, Forced>::deserialize(input)?;
    let responses =
        |it: &Forced| [it.result.is_some(), it.error.is_some(), it.timeout].map(u8::from).iter().sum::<u8>();
    match tools.iter().find(|(_, forced)| responses(forced) != 1) {
        Some((name, _)) => Err(D::Error::custom(format!(
            "give {name} exactly one of `result`, `error` and `timeout = true`"
        ))),
        None => Ok(tools),
    }
}

fn text_or_json<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Ok(Some(match with_dates_as_text(Value::deserialize(input)?) {
        Value::String(text) => text,
        value => value.to_string(),
    }))
}

fn table<'de, D: Deserializer<'de>>(input: D) -> Result<Option<RawJson>, D::Error> {
    Ok(Some(Value::from(values::table(input)?).into()))
}
