//! Honest tool results for agents.
//!
//! A [`Run`] is one agent's sequence of calls. [`Run::call`] takes a [`Call`] and the [`Source`] that
//! can answer it, and always gives back an [`Observation`].

pub mod diagnostics;
pub mod mcp;
pub mod os;

pub mod read_back;

mod run;

mod source;

pub mod store;

pub use run::{Observed, Pending, Run, RunOptions};
pub use source::{MESSAGE_LIMIT, Reply, Source};
pub use toolsight_core::{Call, Observation, Response, Status, Tool};
