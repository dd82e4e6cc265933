//! Runs the detectors on a result and on the data inside it.

use super::detectors::RULES;
use super::facts::{Arguments, CallKind, Evidence, Facts};
use super::parse::wait;
use super::rule::{Detector, Inner};
use super::signal::Signal;
use crate::{Basis, Response, Status};

/// How many layers inside a result are read.
const DEEPEST: usize = 5;

/// The signals of all rules that are on, in the order of the rules.
pub fn signals(facts: &Facts<'_>) -> Vec<Signal> {
    if let Some(text) = facts.unwrapped().filter(|_| facts.depth < DEEPEST) {
        return signals(&facts.with_text(&text));
    }
    let (mut found, is_flagged) = (Vec::<Signal>::new(), facts.evidence.response.is_flagged());
    for rule in
        RULES.iter().filter(|rule| !facts.evidence.disabled_rules.iter().any(|name| name == rule.name))
    {
        let start = found.len();
        match rule.detector {
            Detector::OnFailure(detect) if is_flagged => found.extend(detect(facts)),
            Detector::OnSuccess(detect) if !is_flagged => found.extend(detect(facts)),
            Detector::Nested(find) if !is_flagged && facts.depth < DEEPEST => {
                found.extend(find(facts).into_iter().flat_map(|inner| inner_signals(facts, inner)));
            }
            _ => {}
        }
        found[start..].iter_mut().for_each(|signal| signal.verdict.rule = rule.name.into());
    }
    for verdict in found.iter_mut().map(|signal| &mut signal.verdict) {
        if let Some(http) = facts.http().filter(|http| verdict.status.is_transient() || http.status == 202) {
            let is_limited = verdict.status == Status::RateLimited;
            let wait = wait::in_headers(|name| http.header(name), is_limited, facts.evidence.now);
            verdict.retry_after_s = wait.or(verdict.retry_after_s);
        }
    }
    found
}

fn inner_signals(outer: &Facts<'_>, inner: Inner<'_>) -> Vec<Signal> {
    let mut found = match inner.response.map(Response::Http) {
        Some(response) => {
            let evidence = Evidence { response: &response, ..*outer.evidence };
            let arguments = Arguments::of(evidence.call, &response);
            let reading = CallKind::of_exchange(evidence.call, &response, &arguments);
            let facts = Facts::new(&evidence, &arguments, reading, &inner.text);
            signals(&Facts { depth: outer.depth + 1, is_inner: true, ..facts })
        }
        None => signals(&Facts { is_inner: true, ..outer.with_text(&inner.text) }),
    };
    found.retain(|signal| (inner.admits)(signal.kind));
    found.iter_mut().for_each(|signal| signal.verdict.basis = Basis::Inferred);
    found
}
