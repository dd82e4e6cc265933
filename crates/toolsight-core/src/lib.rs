#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! - [`Call`] and [`Response`] are what was asked and what came back.
//! - [`decode()`] gives the response's data, [`classify`] its [`Verdict`], and [`fit`] its [`Observation`].
//! - [`config`] reads the owner's settings, which [`contract`] and [`policy`] apply.
//! - [`Observations`] and [`ModelApi`] pass observations on to a model.

mod block;
mod call;
pub mod classify;
pub mod config;
pub mod contract;
pub mod credentials;
mod data;
mod decode;
mod fault;
pub mod fit;
pub mod json;
mod json_form;
pub mod mcp;
mod model_api;
mod observation;
mod observations;
mod openings;
pub mod overrule;
pub mod planted;
pub mod policy;
pub mod prompt;
mod quoting;
pub mod reading;
pub mod recorded;
pub mod redact;
pub mod repeats;
mod response;
pub mod saved;
mod schema;
mod status;
pub mod suggest;
pub mod text;
pub mod tokens;
mod verdict;
mod wording;

pub use call::{Call, Tool};
pub use data::Data;
pub use decode::{decode, decode_text};
pub use fault::Fault;
pub use json_form::data_of;
pub use model_api::{ModelApi, UnknownModelApi, portable_name};
pub use observation::{Counts, ErrorInfo, Observation, Stamp};
pub use observations::Observations;
pub use quoting::{plain_name, quoted};
pub use response::{Body, CommandOutput, HttpResponse, Response, Section};
pub use status::{Basis, Effect, Status, UnknownStatus};
pub use verdict::Verdict;
