//! The owner's settings: `toolsight.toml`.

mod error;
mod tool;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::time::Duration;

pub use error::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;
pub use tool::ToolConfig;

use crate::fit::{Budget, Keep, Reminder};

/// The deadline unless the owner sets one: under the 60 s at which many clients give up.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(55);

/// A year. Much longer waits overflow the clocks of some systems.
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 86_400);

/// The settings of toolsight. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "toolsight.toml")]
pub struct Config {
    /// The most that one observation may take: tokens (6000), bytes ("8000b") or "none".
    #[serde(deserialize_with = "values::budget")]
    #[schemars(schema_with = "values::budget_schema")]
    pub budget: Option<Budget>,
    /// How many seconds a call may go without an answer or progress.
    #[serde(deserialize_with = "values::seconds")]
    #[schemars(schema_with = "values::positive_schema")]
    pub timeout: Option<Duration>,
    /// When the data is followed by a reminder that it is not instructions.
    pub reminder: Reminder,
    /// The names of classification rules to turn off.
    #[serde(deserialize_with = "values::rule_names")]
    pub disabled_rules: Vec<String>,
    /// How much history is kept.
    pub history: HistoryConfig,
    /// Settings and contracts, by the name of the tool.
    pub tools: BTreeMap<String, ToolConfig>,
}

/// How much history is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryConfig {
    /// Records older than this many days are deleted.
    #[serde(deserialize_with = "values::positive")]
    #[schemars(schema_with = "values::positive_schema")]
    pub keep_days: Option<f64>,
    /// The oldest records are deleted when the store is over this many megabytes.
    pub max_mb: Option<u64>,
}

/// The settings that hold for one tool.
#[derive(Clone, Debug)]
pub struct ToolSettings {
    pub budget: Budget,
    pub keep: Keep,
    pub timeout: Duration,
    pub reminder: Reminder,
    pub disabled_rules: Vec<String>,
}

impl Config {
    /// Reads the text of a config file.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        // TOML leaves line ends inside multi-line strings to the parser, and they must not differ by editor.
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n");
        let text = text.replace('\r', "\n");
        toml_edit::de::from_str(&text).map_err(|error| ConfigError::of_toml(&text, &error))
    }

    /// The tool's own settings, and the top level's where it has none.
    pub fn for_tool(&self, name: &str) -> ToolSettings {
        let own = self.tool(name);
        ToolSettings {
            budget: own.budget.or(self.budget).unwrap_or_default(),
            keep: own.keep,
            timeout: own.timeout.or(self.timeout).unwrap_or(DEFAULT_TIMEOUT),
            reminder: own.reminder.unwrap_or(self.reminder),
            disabled_rules: [&self.disabled_rules[..], &own.disabled_rules[..]].concat(),
        }
    }

    /// The tool's table, which is empty if the config does not name the tool.
    pub fn tool(&self, name: &str) -> &ToolConfig {
        static UNNAMED: std::sync::LazyLock<ToolConfig> = std::sync::LazyLock::new(ToolConfig::default);
        self.tools.get(name).unwrap_or(&UNNAMED)
    }
}
