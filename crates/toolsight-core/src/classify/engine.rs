//! Runs the detectors on a result and on the data inside it.

use super::detectors::RULES;
use super::facts::{Arguments, CallKind, Evidence, Facts};
use super::parse::wait;
use super::rule::{Detector, Inner};
use super::signal::Signal;
use crate::{Basis, Response, Status::RateLimited};

/// The signals of all rules that are on, in the order of the rules. `depth` is how many layers further in are read.
pub fn signals(facts: &Facts<'_>, depth: usize) -> Vec<Signal> {
    if let Some(text) = facts.unwrapped().filter(|_| depth > 0) {
        return signals(&facts.with_text(&text), depth - 1);
    }
    let (mut found, Evidence { response, disabled_rules, now, .. }) = (Vec::<Signal>::new(), *facts.evidence);
    let is_flagged = response.is_flagged();
    for rule in RULES.iter().filter(|rule| !disabled_rules.iter().any(|name| name == rule.name)) {
        let start = found.len();
        match rule.detector {
            Detector::OnFailure(detect) if is_flagged => found.extend(detect(facts)),
            Detector::OnSuccess(detect) if !is_flagged => found.extend(detect(facts)),
            Detector::Nested(find) if !is_flagged && depth > 0 => {
                found.extend(find(facts).map_or(Vec::new(), |it| inner_signals(facts, it, depth - 1)));
            }
            _ => {}
        }
        for Signal { verdict, .. } in &mut found[start..] {
            verdict.rule = rule.name.into();
            let http = facts.http().filter(|http| verdict.status.is_transient() || http.status == 202);
            let wait = http
                .and_then(|it| wait::in_headers(|name| it.header(name), verdict.status == RateLimited, now));
            verdict.retry_after_s = wait.or(verdict.retry_after_s);
        }
    }
    found
}

fn inner_signals(outer: &Facts<'_>, inner: Inner<'_>, depth: usize) -> Vec<Signal> {
    let mut found = match inner.response.map(Response::Http) {
        Some(response) => {
            let evidence = Evidence { response: &response, ..*outer.evidence };
            let arguments = Arguments::of(evidence.call, &response);
            let kind = CallKind::new(&evidence.call.tool, Some(&response), &arguments);
            let facts = Facts::new(&evidence, &arguments, kind, &inner.text);
            signals(&Facts { is_inner: true, ..facts }, depth)
        }
        None => signals(&Facts { is_inner: true, ..outer.with_text(&inner.text) }, depth),
    };
    found.retain(|signal| (inner.admits)(signal.kind));
    found.iter_mut().for_each(|signal| signal.verdict.basis = Basis::Inferred);
    found
}
