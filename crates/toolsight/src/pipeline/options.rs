use std::sync::Arc;
use std::time::Duration;

use toolsight_core::Call;
use toolsight_core::config::{Config, ToolSettings};

use super::timeout_argument::deadline_asked_by;
use super::{Roster, Secrets};
use crate::store::History;

/// How a [`Run`](super::Run) behaves.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// Contracts, rules, budgets and deadlines.
    pub config: Arc<Config>,
    /// Where calls are recorded. Without a store, what is cut cannot be read back.
    pub store: Option<Arc<History>>,
    /// Whether toolsight acts on calls, or only watches them.
    pub mode: Mode,
    /// The run's id. Processes that share it and the store are one run to the rules.
    pub name: Option<String>,
    /// The members of a named run that its owner has not named, and so does not vouch for.
    #[doc(hidden)]
    pub roster: Option<Roster>,
    /// Whether a host has started this process, so that its hook may announce the calls.
    #[doc(hidden)]
    pub joins_conversations: bool,
    /// What is hidden from observations and the store. The config's secrets are added to it.
    pub secrets: Secrets,
}

/// Whether toolsight acts on calls, or only watches them. Calls are judged and recorded in either mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Rules, repairs, deadlines and retries apply, and the model reads observations.
    #[default]
    Active,
    /// Each call is sent once, as it is, and the model reads the tool's own result. A refusal becomes a warning.
    DryRun,
}

impl RunOptions {
    /// The settings that apply to a call in this mode. Its own timeout argument extends the default deadline.
    pub(crate) fn settings_for(&self, call: &Call) -> ToolSettings {
        let mut settings = self.config.for_tool(&call.tool.name);
        if !self.sets_deadline_of(&call.tool.name) {
            settings.timeout = settings.timeout.max(deadline_asked_by(call).unwrap_or_default());
        }
        match self.mode {
            Mode::Active => settings,
            Mode::DryRun => ToolSettings { timeout: Duration::MAX, retries: 0, ..settings },
        }
    }

    /// Whether the owner has set a tool's deadline.
    pub(crate) fn sets_deadline_of(&self, tool: &str) -> bool {
        self.config.tool(tool).timeout.or(self.config.timeout).is_some()
    }
}
