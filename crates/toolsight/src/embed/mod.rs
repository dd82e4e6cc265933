//! What the Python and Node bindings share. Structured values cross as JSON text.
//!
//! Nothing here calls into the other language. Each piece of work is a [`Job`], which hands every call of a function
//! back to whoever polls it, so the function runs on that caller's thread or event loop.

mod agent;
mod answer;
mod calls;
mod conversation;
mod job;
pub mod observations;
mod reactor;
mod server;
mod settings;
mod toolbox;

use std::fmt::Display;

pub use job::Job;
pub use settings::read_config;
pub use toolbox::Toolbox;

/// Why the other language gets an exception.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The caller's mistake.
    #[error("{0}")]
    Invalid(String),
    /// An MCP server could not be started or reached.
    #[error("{0}")]
    Connection(String),
    /// A panic.
    #[error("toolsight has hit a bug; please report it")]
    Bug,
}

/// What the bindings turn into a value or an exception.
pub type Result<T> = std::result::Result<T, Error>;

fn invalid(error: impl Display) -> Error {
    Error::Invalid(error.to_string())
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(invalid)
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(invalid)
}
