#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! - [`Call`] and [`Response`] are what was asked and what came back.
//! - [`decode()`] gives the response's data, [`classify`] its [`Verdict`], and [`fit`] its [`Observation`].
//! - [`config`] reads the owner's settings, and [`reading`] checks a model's answer against its observations.
//! - [`loose_ends`] finds what a run has left undone, unconfirmed or unread.
//! - [`Observations`] and [`ModelApi`] pass observations on to a model.
//!
//! Modules that these pages do not show are public only for toolsight's other crates, and may change in any release.

#![warn(missing_docs)]

pub mod classify;
pub mod config;
#[doc(hidden)]
pub mod contract;
#[allow(missing_docs)]
pub mod fit;
pub mod json;
pub mod model;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
pub mod redact;
pub mod review;
mod schema;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod tokens;

pub use fit::Observations;
pub use model::{
    Basis, Body, Call, CommandOutput, Counts, Data, Effect, ErrorInfo, Fault, HttpResponse, ModelApi,
    Observation, Response, Section, SignalRecord, Stamp, Status, Tool, UnknownModelApi, UnknownStatus,
    Verdict, data_of, decode, decode_text, portable_name,
};
pub use review::{loose_ends, prompt, reading};
pub use text::{plain_name, quoted};
