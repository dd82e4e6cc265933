//! The owner's settings.

use std::time::Duration;

use crate::fit::{Budget, Keep, Reminder};

/// The deadline unless the owner sets one: under the 60 s at which many clients give up.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(55);

/// Settings for all tools.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub budget: Option<Budget>,
    pub timeout: Option<Duration>,
    pub reminder: Reminder,
    pub disabled_rules: Vec<String>,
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
    pub fn for_tool(&self, _name: &str) -> ToolSettings {
        ToolSettings {
            budget: self.budget.unwrap_or_default(),
            keep: Keep::Auto,
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            reminder: self.reminder,
            disabled_rules: self.disabled_rules.clone(),
        }
    }
}
