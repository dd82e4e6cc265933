//! The types that every other folder speaks in: a call, its response, the verdict and the observation.

mod call;
mod content;
pub(crate) mod data;
mod decode;
mod fault;
mod image;
mod json_form;
#[doc(hidden)]
pub mod mcp;
mod model_api;
mod observation;
mod response;
mod sentence;
mod status;
mod verdict;

pub use call::{Call, Tool};
pub use data::Data;
pub use decode::{decode, decode_text};
pub use fault::Fault;
pub use json_form::data_of;
pub use model_api::{ModelApi, UnknownModelApi, portable_name};
pub use observation::{Counts, ErrorInfo, Observation, ShownRanges, Stamp};
pub use response::{Body, CommandOutput, HttpResponse, Response, Section};
pub use sentence::Sentence;
pub use status::{Basis, Effect, Status, UnknownStatus};
pub use verdict::{SignalRecord, Verdict};
