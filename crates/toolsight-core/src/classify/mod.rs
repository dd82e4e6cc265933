//! Decides what a response means.
//!
//! [`classify`] works out the facts of a call and its result, lets the detector of each of the [`rules`] report a
//! signal, and resolves the signals by one table. It never fails, reads bounded parts of large data, and compiles
//! each pattern when it is first needed. Each module uses only those that are declared before it.

mod text;

mod data;

mod parse;
mod signal;

mod facts;

mod resolve;
mod rule;

mod detectors;

mod engine;
pub mod planted;
pub(crate) mod wording;

pub use detectors::{exception_response, logged_failure};
use facts::{Arguments, Facts};
pub use facts::{CallKind, Cause, Evidence, Role, ServerLog, sort_error};
pub(crate) use facts::{Script, is_browser, is_page_failure, runs_code};
pub use parse::wait::asked_wait;
pub use rule::Rule;

use crate::{Effect, Response, Status, Verdict};

/// How many layers inside a result are read.
const DEEPEST: usize = 5;

/// Every rule. Of two that give the same kind of signal, the earlier one counts.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    detectors::RULES.iter()
}

/// Judges a response. The verdict is not yet [settled](Verdict::settle).
pub fn classify(evidence: &Evidence<'_>) -> Verdict {
    let Evidence { call, response, body, .. } = *evidence;
    match response {
        Response::Stated(verdict, _) => return (**verdict).clone(),
        Response::Fault(fault) => {
            let mut verdict = fault.verdict(call);
            verdict.effect.get_or_insert(wording::effect_of_silence(call));
            return verdict;
        }
        _ => {}
    }
    let arguments = Arguments::of(call, response);
    let kind = CallKind::new(&call.tool, Some(response), &arguments);
    let signals = engine::signals(&Facts::new(evidence, &arguments, kind, &body.main), DEEPEST);
    let mut verdict = resolve::resolve(&signals, response.is_flagged());
    verdict.effect = match response {
        // A request or a command that succeeded and does not evidently read is left to the tool's name.
        Response::Http(_) | Response::Command(_) if verdict.status.is_ok() && !kind.only_reads => {
            verdict.effect
        }
        // Its programs are known, and it has ended.
        Response::Command(_) if kind.only_reads && verdict.status != Status::Timeout => Some(Effect::None),
        _ => verdict.effect.or(Some(wording::effect_of(verdict.status, call, kind.only_reads))),
    };
    verdict
}
