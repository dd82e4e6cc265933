//! A config as the bindings hold it: the keys of `toolsight.toml`, in JSON.

use serde_json::{Map, Value};
use toolsight_core::config::{Config, ConfigError};

use super::{Result, invalid, to_json};

/// Checks a config file's bytes, and gives its settings as JSON.
pub fn read_config(file: &str, bytes: &[u8]) -> Result<String> {
    let origin = Config::read(file, bytes).map_err(invalid)?.origin;
    let text = origin.as_ref().map_or("", |origin| &origin.text);
    to_json(&toml_edit::de::from_str::<Value>(text).map_err(invalid)?)
}

#[derive(Clone, Debug, Default, serde::Deserialize)]
pub(super) struct Settings(Map<String, Value>);

impl Settings {
    /// Goes by way of TOML, to get the same checks and suggestions as a file.
    pub fn config(&self) -> Result<Config> {
        let text = toml_edit::ser::to_string(&self.0).map_err(|error| {
            invalid(format!("a setting has no TOML form, as None and null have none: {error}"))
        })?;
        Config::parse(&text).map_err(|error| invalid(ConfigError { line: None, ..error }))
    }

    /// The same with a function's own contract. Keys that the config has for that tool outrank it.
    pub fn with_contract(&self, tool: &str, mut contract: Map<String, Value>) -> Self {
        let mut settings = self.0.clone();
        let table = &mut settings.entry("tools").or_insert(Value::Null)[tool];
        contract.extend(table.as_object().cloned().unwrap_or_default());
        *table = contract.into();
        Self(settings)
    }
}
