//! Decides what a response means.
//!
//! [`classify`] unwraps the data, reads the tool's [`Role`], and tries the [`rules`] in order until one
//! decides. Rules read bounded heads and tails and the outer levels of JSON, and compile nothing.

mod arguments;
mod browser;
mod cause;
mod example;
mod failure;
mod listing;
mod lists;
mod object;
mod outline;
mod patterns;
mod phrases;
pub mod planted;
mod programs;
mod role;
mod rules;
mod subject;
mod trace;
mod wait;
pub(crate) mod wording;
mod words;
mod work_done;

use arguments::Arguments;
pub(crate) use browser::{is_browser, is_page_failure};
pub use cause::{Cause, sort_error};
pub use example::Example;
pub(crate) use role::runs_code;
pub use role::{Reading, Role};
use rules::Finding;
pub use rules::{Rule, exception_response, logged_failure, rules};
use subject::Subject;
pub use wait::asked_wait;

use crate::{Basis, Body, Call, Effect, Response, Status, Verdict};

/// How many wrappers are taken off a result.
const DEEPEST_WRAPPING: usize = 4;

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
    let reading = Reading::of_exchange(call, response, &arguments);
    let mut verdict = unwrap_and_judge(evidence, &arguments, reading, &body.main, DEEPEST_WRAPPING);
    // A request or a command that succeeded and does not evidently read is left to the tool's name.
    if verdict.status.is_ok() && matches!(response, Response::Http(_) | Response::Command(_)) {
        verdict.effect = if reading.only_reads { Some(Effect::None) } else { verdict.effect };
    } else if verdict.status == Status::BadOutput
        && reading.only_reads
        && matches!(response, Response::Command(_))
    {
        // Its programs are known, and it has ended.
        verdict.effect.get_or_insert(Effect::None);
    } else {
        verdict.effect.get_or_insert(wording::effect_of(verdict.status, call, reading.only_reads));
    }
    verdict
}

fn unwrap_and_judge(
    evidence: &Evidence<'_>,
    arguments: &Arguments<'_>,
    reading: Reading,
    text: &str,
    depth: usize,
) -> Verdict {
    let subject = Subject::new(evidence, arguments, reading, text, depth);
    let unwrapped = subject.wrapped().and_then(|inner| subject.judge_inner(&inner));
    unwrapped.unwrap_or_else(|| judge(&subject))
}

fn judge(subject: &Subject<'_>) -> Verdict {
    let Evidence { response, disabled_rules, .. } = subject.evidence;
    let is_flagged = response.is_flagged();
    let is_on = |rule: &&Rule| !disabled_rules.iter().any(|name| name == rule.name);
    let mut warnings = Vec::new();
    let decided =
        rules::for_subject(subject, is_flagged).filter(is_on).find_map(|rule| match (rule.check)(subject)? {
            Finding::Decided(verdict) => Some(Verdict { rule: rule.name.into(), ..*verdict }),
            Finding::Doubt(warning) => {
                warnings.push(warning);
                None
            }
        });
    let mut verdict = decided.unwrap_or_else(|| match is_flagged {
        true => Verdict::new(Status::Error, Basis::Protocol, "flagged"),
        false => Verdict::success(),
    });
    if verdict.status.is_ok() {
        warnings.dedup();
        verdict.warnings.append(&mut warnings);
    }
    if let Some(http) = subject.http().filter(|http| verdict.status.is_transient() || http.status == 202) {
        let is_limited = verdict.status == Status::RateLimited;
        let wait = wait::in_headers(|name| http.header(name), is_limited, subject.evidence.now);
        verdict.retry_after_s = wait.or(verdict.retry_after_s);
    }
    verdict
}
