//! Finds the tools that lie, and keeps them from lying again.
//!
//! An [`Audit`] probes each read-only tool from its schema and gives a [`Report`], with the [`Repairs`]
//! that would make the lies harmless. [`of_history`] gives the same report from recorded calls, and
//! [`run_regressions`] makes the calls that the repairs recorded.

mod caller;
mod condition;
mod finding_kind;
mod habits;
mod history;
mod lies;
mod listings;
mod made_up;
mod mock_api;
mod parameter;
mod plan;
mod regression;
mod repair;
mod report;
mod sample;
mod session;
mod words;

use std::sync::Arc;
use std::time::Duration;

pub use caller::{Servers, UNMARKED};
pub use finding_kind::{FindingKind, Severity};
pub use history::of_history;
pub use regression::{CaseResult, run_regressions};
pub use repair::{NewCondition, NewContract, Repairs};
pub use report::{Finding, Rehearsal, Report, ToolReport};
use toolsight_core::config::Config;
use toolsight_core::plain_name;
use toolsight_core::text::suggest::closest;

use self::caller::Caller;
use self::session::Session;
use crate::Secrets;
use crate::mcp::ConnectError;
use crate::store::History;

/// An audit of servers' tools, and of those that the config declares.
#[derive(Debug)]
pub struct Audit {
    pub config: Arc<Config>,
    pub servers: Servers,
    pub secrets: Secrets,
    /// Tools to call although they are not marked read-only.
    pub named: Vec<String>,
    /// Whether to call the named tools and no others.
    pub only_named: bool,
    /// Where arguments that once worked are looked up. Nothing is added to it.
    pub history: Option<History>,
    pub max_calls: u64,
    pub max_time: Duration,
}

/// How far an audit has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub done: usize,
    pub total: usize,
    pub tool: &'a str,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("there is no tool {name}{}", meant.as_ref().map(|it| format!("; did you mean {it}?")).unwrap_or_default())]
    UnknownTool { name: String, meant: Option<String> },
}

impl Audit {
    pub async fn run(&self, progress: impl FnMut(Progress<'_>)) -> Result<(Report, Repairs), AuditError> {
        let mut caller =
            Caller::connect(self.config.clone(), self.secrets.clone(), self.servers.clone()).await?;
        let names = caller.tool_names();
        let outcome = match self.named.iter().find(|name| !names.contains(name)) {
            Some(name) => {
                let meant = closest(name, names.iter().map(String::as_str)).map(plain_name);
                Err(AuditError::UnknownTool { name: plain_name(name), meant })
            }
            None => Ok(Session::new(self, &mut caller).run(&names, progress).await),
        };
        caller.close().await;
        outcome
    }
}
