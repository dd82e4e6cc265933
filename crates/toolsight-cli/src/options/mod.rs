//! The options that commands share.

pub mod agent;
pub mod approval;
mod config;
pub mod listen;
pub mod results;
pub mod server;
mod store;

use std::sync::Arc;

use anyhow::ensure;
use clap::{Arg, Args};
pub use config::ConfigOptions;
pub use store::StoreOptions;
use toolsight::{Roster, RunOptions};
use toolsight_core::policy::Rule;

use crate::config::StartedBy;
use crate::terminal::remark;

/// The options of every command that makes observations.
#[derive(Debug, Args)]
pub struct Options {
    #[command(flatten)]
    pub config: ConfigOptions,
    #[command(flatten)]
    pub store: StoreOptions,
    /// Join the run with this id, so that rules see the calls of other processes in it
    #[arg(long, env = "TOOLSIGHT_RUN", hide_env_values = true, value_name = "ID")]
    run: Option<String>,
    /// Be one run with the other servers that the same host process has started, unless --run names one
    #[arg(long)]
    host_run: bool,
}

impl Options {
    /// The options of a command that the user typed.
    pub fn resolve(&self) -> anyhow::Result<RunOptions> {
        self.resolve_as(StartedBy::User)
    }

    pub fn resolve_as(&self, started_by: StartedBy) -> anyhow::Result<RunOptions> {
        let config = Arc::new(self.config.load_as(started_by)?);
        let store = self.store.for_calls(&config)?;
        let name = self.run.clone().filter(|name| !name.is_empty());
        ensure!(
            name.is_none() || store.is_some() || !config.rules.iter().any(Rule::reads_history),
            "the rules of a named run read its history from the store; remove `--store none`"
        );
        // Left on its own, this process still works, and the rules that need the others deny.
        let (name, roster) =
            match store.as_deref().filter(|_| self.host_run && name.is_none()).map(Roster::of_host) {
                Some(Ok((name, roster))) => (Some(name), Some(roster)),
                Some(Err(error)) => {
                    remark(format_args!("warning: cannot join the host's run: {error}"));
                    (None, None)
                }
                None => (name, None),
            };
        let joins_conversations = started_by == StartedBy::Host;
        Ok(RunOptions { config, store, name, roster, joins_conversations, ..RunOptions::default() })
    }
}

/// Keeps out of a command's help the shared options that it takes, as all do, but has no use for.
pub fn unused(ids: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |option| if ids.contains(&option.get_id().as_str()) { option.hide(true) } else { option }
}
