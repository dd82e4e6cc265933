#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! - [`Call`] and [`Response`] are what was asked and what came back.
//! - [`decode()`] gives the response's data, [`classify`] its [`Verdict`], and [`fit`] its [`Observation`].
//! - [`config`] reads the owner's settings, which [`contract`] and [`policy`] apply.
//! - [`Observations`] and [`ModelApi`] pass observations on to a model.

pub mod classify;
pub mod config;
pub mod contract;
pub mod fit;
pub mod json;
pub mod model;
pub mod policy;
pub mod redact;
pub mod review;
mod schema;
pub mod text;
pub mod tokens;

pub use fit::Observations;
pub use model::{
    Basis, Body, Call, CommandOutput, Counts, Data, Effect, ErrorInfo, Fault, HttpResponse, ModelApi,
    Observation, Response, Section, Stamp, Status, Tool, UnknownModelApi, UnknownStatus, Verdict, data_of,
    decode, decode_text, portable_name,
};
pub use review::{prompt, reading};
pub use text::{plain_name, quoted};
