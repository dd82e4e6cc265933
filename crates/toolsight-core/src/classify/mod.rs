//! Decides what a response means.

use crate::{Basis, Body, Call, Response, Status, Verdict};

/// Everything that a verdict may rest on.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub call: &'a Call,
    pub response: &'a Response,
    pub body: &'a Body,
    pub server_log: &'a ServerLog,
    /// When the response arrived, for waits that are given as dates.
    pub now: jiff::Timestamp,
    /// The names of the rules that the owner has turned off for this tool.
    pub disabled_rules: &'a [String],
}

/// What a server wrote to its stderr while a call was in flight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerLog {
    pub text: String,
    /// Whether other calls were in flight too, so that the lines may be theirs.
    pub shared: bool,
}

/// Judges a response. The verdict is not yet [settled](Verdict::settle).
pub fn classify(evidence: &Evidence<'_>) -> Verdict {
    match evidence.response {
        Response::Stated(verdict, _) => (**verdict).clone(),
        Response::Fault(fault) => fault.verdict(evidence.call),
        response if response.is_flagged() => Verdict::new(Status::Error, Basis::Protocol, "flagged"),
        _ => Verdict::new(Status::Ok, Basis::Protocol, "success"),
    }
}
