//! Turns a tool's raw result into an honest observation, with no I/O, clock or model.
//!
//! A [`Call`] and its [`Response`] go through [`decode()`], [`classify::classify`] and
//! [`fit::present`], and come out as an [`Observation`]. Most programs want the `toolsight` crate,
//! which runs these steps around real tools.

mod call;
pub mod classify;
pub mod config;
pub mod contract;
mod decode;
mod define;
mod fault;
pub mod fit;
mod history;
pub mod json;
pub mod mcp;
mod model_api;
mod observation;
pub mod planted;
pub mod policy;
pub mod prompt;
mod quoting;
pub mod reading;
pub mod recorded;
pub mod redact;
pub mod repeats;
mod response;
mod schema;
mod status;
pub mod suggest;
pub mod tokens;
mod verdict;
mod wording;

pub use call::{Call, Tool};
pub use decode::{decode, decode_text};
pub use fault::Fault;
pub use history::History;
pub use model_api::{ModelApi, UnknownModelApi, portable_name};
pub use observation::{Counts, ErrorInfo, Observation, Stamp};
pub use quoting::{plain_name, quoted};
pub use response::{Body, CommandOutput, HttpResponse, Response, Section};
pub use status::{Basis, Effect, Status, UnknownStatus};
pub use verdict::Verdict;
