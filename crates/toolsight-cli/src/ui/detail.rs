//! One call, for the page. Tool data travels as text, so that a browser's JSON parser cannot round it.

use std::borrow::Cow;

use serde_json::{Value, json};
use toolsight::Call;
use toolsight::store::{CallResult, Record};
use toolsight_core::classify::{Evidence, ServerLog, rules};
use toolsight_core::review::overrule::overrules;
use toolsight_core::text::head;

use crate::original::original;

const PAGE_BYTES: usize = 48 << 10;
const PAGE_LINES: usize = 1_000;

pub fn describe(record: &Record) -> Value {
    let parts = record.outcome.iter().flat_map(parts);
    json!({
        "id": record.stamp.id,
        "tool": record.call.tool.name,
        "description": record.call.tool.description,
        "server": record.server,
        "run": record.run,
        "timestamp": record.stamp.timestamp,
        "elapsed_ms": record.stamp.elapsed_ms,
        "arguments": record.call.arguments.as_str(),
        "parts": parts.map(|(title, _)| title).collect::<Value>(),
        "outcome": record.outcome.as_ref().map(|outcome| describe_outcome(&record.call, outcome)),
    })
}

fn describe_outcome(call: &Call, outcome: &CallResult) -> Value {
    let CallResult { response, body, verdict, observation, measures, .. } = outcome;
    let server_log = &ServerLog { text: outcome.server_log.clone(), shared: false };
    let evidence =
        Evidence { call, response, body, server_log, now: jiff::Timestamp::now(), disabled_rules: &[] };
    let rule = rules().find(|rule| rule.name == verdict.rule);
    json!({
        "status": observation.status,
        "effect": observation.effect,
        "retryable": observation.retryable,
        "basis": verdict.basis,
        "rule": verdict.rule,
        "explanation": rule.map(|rule| rule.explanation),
        "evidence": verdict.evidence,
        "signals": verdict.signals,
        "warnings": observation.warnings,
        "counts": observation.counts,
        "text": observation.text,
        "measures": measures,
        "overrules": overrules(&evidence, verdict, measures.cut.then_some(measures.tokens_before)),
    })
}

/// The texts of a result, each with its title: the data as it was judged, then as it came.
fn parts(outcome: &CallResult) -> Vec<(&str, Cow<'_, str>)> {
    let body = &outcome.body;
    let extras = body.extras.iter().map(|section| (&*section.name, &section.text));
    let judged =
        [("Data", &body.main)].into_iter().chain(extras).chain([("Server's stderr", &outcome.server_log)]);
    let mut parts: Vec<_> =
        judged.filter(|(_, text)| !text.is_empty()).map(|(title, text)| (title, text.into())).collect();
    for (title, text) in original(&outcome.response) {
        if parts.iter().all(|(_, known): &(_, Cow<'_, str>)| *known != text) {
            parts.push((title, text.into()));
        }
    }
    parts
}

/// The page of a part that starts at a byte. It ends at a line's end, unless one line fills it.
pub fn page(record: &Record, part: usize, offset: usize) -> Option<Value> {
    let (_, text) = parts(record.outcome.as_ref()?).into_iter().nth(part)?;
    let (before, rest) = text.split_at(text.floor_char_boundary(offset));
    let window = head(rest, PAGE_BYTES);
    let line_ends = window.match_indices('\n').map(|(at, _)| at + 1).take(PAGE_LINES);
    let length = match line_ends.enumerate().last() {
        Some((index, end)) if index + 1 == PAGE_LINES || window.len() < rest.len() => end,
        _ => window.len(),
    };
    Some(json!({
        "text": &rest[..length],
        "first_line": before.bytes().filter(|&byte| byte == b'\n').count() + 1,
        "offset": before.len(),
        "next": (length < rest.len()).then(|| before.len() + length),
        "size": text.len(),
    }))
}
