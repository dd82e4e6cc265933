#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! - [`Toolbox`] holds the tools, and [`Outcome`] lets a function state its own status.
//! - [`Observation`] is what every call gives, and [`Observations`] is a list of them.
//! - [`ModelApi`] puts tools and observations into a model API's format.
//! - [`Config`] has contracts, rules and declared tools; [`store`] keeps calls on disk.
//! - [`mcp`] connects to servers.
//! - [`Run::call`] is the one call path under all of these. It takes any [`Source`].
//!
//! Modules that these pages do not show are public only for toolsight's other crates, and may change in any release.

#![warn(missing_docs)]

pub mod agent;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod backends;
mod clock;
#[doc(hidden)]
pub mod diagnostics;
#[doc(hidden)]
pub mod embed;
#[doc(hidden)]
pub mod ingest;
mod locking;
pub mod mcp;
#[doc(hidden)]
pub mod os;
mod pipeline;
pub mod read_back;
#[doc(hidden)]
pub mod router;
#[doc(hidden)]
pub mod scan;
mod source;
pub mod store;
pub mod telemetry;
mod toolbox;
#[doc(hidden)]
pub mod web;

pub use backends::function::{Outcome, Returned, observe};
#[doc(hidden)]
pub use pipeline::{Announcement, Announcements, Check, Reported, Roster};
pub use pipeline::{Approver, FrontEnd, Mode, Observed, Pending, Run, RunOptions, Secrets};
pub use router::ToolboxError;
pub use source::{MESSAGE_LIMIT, Overdue, Reply, Source};
pub use toolbox::Toolbox;
pub use toolsight_core::config::{Config, ConfigError};
pub use toolsight_core::fit::Budget;
pub use toolsight_core::json::RawJson;
pub use toolsight_core::loose_ends;
pub use toolsight_core::policy::Question;
pub use toolsight_core::{
    Basis, Call, CommandOutput, Counts, Effect, ErrorInfo, Fault, HttpResponse, ModelApi, Observation,
    Observations, Response, Status, Tool,
};
pub use {schemars, serde, serde_json, tokio};

/// Runs the guide's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/libraries.md")]
mod guide {}
