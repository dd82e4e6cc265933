//! The owner's settings: `toolsight.toml`.

mod case;
#[doc(hidden)]
pub mod declared;
mod error;
mod regression;
mod server;
mod tool;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use case::{Case, Forced};
pub use error::{ConfigError, explain_toml};
pub use regression::{Expected, Regression, RegressionServer};
use schemars::JsonSchema;
use serde::Deserialize;
pub use server::ServerConfig;
pub use tool::{Condition, ToolConfig};

use crate::Tool;
use crate::fit::{Budget, Keep, Reminder};
use crate::policy::{Decision, Example, Rule, ToolNames};
pub use crate::redact::RedactConfig;
use crate::text::saved;

/// The deadline unless the owner sets one: under the 60 s at which many clients give up.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(55);

/// A year. Much longer waits overflow the clocks of some systems.
pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 86_400);

/// The settings of toolsight. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "toolsight.toml")]
pub struct Config {
    /// The most that one observation may take: tokens (6000), bytes ("8000b"), "auto" or "none".
    #[serde(deserialize_with = "values::budget")]
    #[schemars(schema_with = "values::budget_schema")]
    pub budget: Option<Budget>,
    /// How many seconds a call may go without an answer or progress.
    #[serde(deserialize_with = "values::seconds")]
    #[schemars(schema_with = "values::positive_schema")]
    pub timeout: Option<Duration>,
    /// How many seconds a person has to approve a call. The default is `timeout` if that is set, and else 300.
    #[serde(deserialize_with = "values::seconds")]
    #[schemars(schema_with = "values::positive_schema")]
    pub ask_timeout: Option<Duration>,
    /// When the data is followed by a reminder that it is not instructions.
    pub reminder: Reminder,
    /// The names of detectors to turn off.
    #[serde(deserialize_with = "values::rule_names")]
    pub disabled_rules: Vec<String>,
    /// How many more times to try a read-only or idempotent tool after a passing failure.
    pub retries: u8,
    /// Whether arguments must meet each tool's own input schema. Unless it is set, a refused call that is
    /// repeated goes to the server.
    pub validate_arguments: Option<bool>,
    /// Whether results are checked against each tool's own output schema. The default is true.
    pub validate_output: Option<bool>,
    /// What is hidden from observations, the history and logs.
    pub redact: RedactConfig,
    /// What an agent may do. Every rule that is for a tool must allow the call.
    pub rules: Vec<Rule>,
    /// Tasks on which `toolsight test` tries an agent, with forced responses.
    pub cases: Vec<Case>,
    /// How much history is kept.
    pub history: HistoryConfig,
    /// What `toolsight hook` does with a coding agent's calls.
    pub hook: HookConfig,
    /// Calls that `toolsight test` makes to live tools.
    pub regressions: Vec<Regression>,
    /// The servers of those calls, by name.
    pub regression_servers: BTreeMap<String, RegressionServer>,
    /// MCP servers, by name. Their tools are offered beside the declared ones.
    pub servers: BTreeMap<String, ServerConfig>,
    /// Settings and contracts, by the name of the tool.
    pub tools: BTreeMap<String, ToolConfig>,
    /// The file that this was read from.
    #[serde(skip)]
    pub origin: Option<Arc<Origin>>,
}

/// A config's file, kept so that a mistake which shows only later can still be given its line.
#[derive(Debug)]
pub struct Origin {
    /// The name under which mistakes are reported.
    pub file: String,
    /// Its text, with LF for every line end.
    pub text: String,
}

/// What `toolsight hook` does with a coding agent's calls.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HookConfig {
    /// Tools whose results are left alone, and are not recorded unless a rule depends on them.
    pub except: Option<ToolNames>,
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
    /// Set for a file that its user has not vouched for: its limits may keep records longer, and never remove any.
    #[serde(skip)]
    pub only_extends: bool,
}

/// The settings that hold for one tool.
#[derive(Clone, Debug)]
pub struct ToolSettings {
    /// The most that one observation may take.
    pub budget: Budget,
    /// Which part of a result that is too large is shown.
    pub keep: Keep,
    /// How long a call may go without an answer or progress.
    pub timeout: Duration,
    /// When data is followed by the reminder that it is not instructions.
    pub reminder: Reminder,
    /// The verdict rules that are off, by the top level and the tool's own table together.
    pub disabled_rules: Vec<String>,
    /// How many more times to try after a passing failure.
    pub retries: u8,
}

impl Config {
    /// Reads a file's bytes, however an editor saved them. Mistakes are reported under the name `file`.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self, ConfigError> {
        let in_file = |error| ConfigError { file: Some(file.to_owned()), ..error };
        let text = saved::normalised(&saved::decode(bytes).map_err(|error| in_file(error.into()))?);
        let config = Self::parse(&text).map_err(in_file)?;
        Ok(Self { origin: Some(Origin { file: file.to_owned(), text }.into()), ..config })
    }

    /// Reads the text of a config.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        // TOML leaves line ends inside multi-line strings to the parser, and they must not differ by editor.
        let text = saved::normalised(text);
        let config: Self =
            toml_edit::de::from_str(&text).map_err(|error| ConfigError::of_toml(&text, &error))?;
        config.check_declared().map_err(|mistake| mistake.into_error(None, Some(&text)))?;
        Ok(config)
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
            retries: own.retries.unwrap_or(self.retries),
        }
    }

    /// What the rule at `place` decides on one of its examples, with no other rule.
    pub fn decide_example(&self, place: usize, example: &Example) -> Decision {
        let server = |name: &str| self.server_of(name).map(str::to_owned);
        let tool = |name: &str| Tool { server: server(name), ..self.tool(name).declared_tool(name) };
        example.decide(&self.rules[place], place, tool)
    }

    /// The tool's table, which is empty if the config does not name the tool.
    pub fn tool(&self, name: &str) -> &ToolConfig {
        static UNNAMED: std::sync::LazyLock<ToolConfig> = std::sync::LazyLock::new(ToolConfig::default);
        self.tools.get(name).unwrap_or(&UNNAMED)
    }
}
