//! Honest tool results for agents.
//!
//! A [`Run`] is one agent's sequence of calls. [`Run::call`] takes a [`Call`] and the [`Source`] that
//! can answer it, and always gives back an [`Observation`].

pub mod command;
pub mod diagnostics;
pub mod mcp;
pub mod os;

pub mod read_back;

mod run;

mod source;

pub mod store;

mod toolbox;
pub mod web;

pub use run::{Observed, Pending, Run, RunOptions, Secrets};
pub use source::{MESSAGE_LIMIT, Reply, Source};
pub use toolbox::{Outcome, Returned, Toolbox, ToolboxError, observe};
pub use toolsight_core::config::{Config, ConfigError};
pub use toolsight_core::fit::Budget;
pub use toolsight_core::json::RawJson;
pub use toolsight_core::{
    Basis, CommandOutput, Counts, Effect, ErrorInfo, Fault, History, HttpResponse, ModelApi,
};
pub use toolsight_core::{Call, Observation, Response, Status, Tool};
pub use {schemars, serde, serde_json};
