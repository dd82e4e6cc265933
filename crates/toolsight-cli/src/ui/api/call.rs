//! One call, and its fixes. Tool data travels as text, so that a browser's JSON parser cannot round it.

use std::borrow::Cow;
use std::time::Instant;

use serde_json::{Value, json};
use toolsight::Status;
use toolsight::store::{CallResult, Filter, History, Lookup, Record, Summary};
use toolsight_core::classify::rules;

use super::{Answer, GATHERING_TIME, Json, Question, Sources, absent};
use crate::original::original;
use crate::ui::fixes::{Comparison, ProjectConfig, offers};

/// An offer is chosen by what it does to this many of the tool's latest calls, within this many tokens in all.
const SAMPLE_CALLS: usize = 40;
const SAMPLE_TOKENS: u32 = 100_000;
/// How many calls one answer may replay, and the largest result, which is about a megabyte.
const REPLAYED_CALLS: usize = 200;
const REPLAYED_TOKENS: u32 = 300_000;
/// How the note starts that records an approval. Only toolsight writes notes.
const APPROVAL: &str = "A person approved";

fn record(history: &History, id: &str) -> Answer<Record> {
    match history.record(id)? {
        Lookup::Found(record) => Ok(*record),
        Lookup::Expired => Err(absent("This call has expired: retention removed it.")),
        Lookup::Unknown => Err(absent("No call has this id.")),
    }
}

pub fn describe(Sources { history, .. }: &Sources, question: &Question) -> Answer {
    let record = record(history, &question.id)?;
    Ok(Json(json!({
        "id": record.stamp.id,
        "tool": record.call.tool.name,
        "server": record.server,
        "run": record.run,
        "timestamp": record.stamp.timestamp,
        "elapsed_ms": record.stamp.elapsed_ms,
        "arguments": record.call.arguments.as_str(),
        "outcome": record.outcome.as_ref().map(describe_outcome),
    })))
}

fn describe_outcome(outcome: &CallResult) -> Value {
    let CallResult { body, verdict, observation, measures, .. } = outcome;
    let (approvals, notes): (Vec<_>, Vec<_>) = body.notes.iter().partition(|note| note.starts_with(APPROVAL));
    let part = |part: Part<'_>| json!({"title": part.title, "shown": utf16_offsets(&part.text, part.shown)});
    json!({
        "status": observation.status,
        "is_partial_by_budget": observation.status == Status::Partial && verdict.status != Status::Partial,
        "effect": observation.effect,
        "retryable": observation.retryable,
        "basis": verdict.basis,
        "rule": verdict.rule,
        "explanation": rules().find(|rule| rule.name == verdict.rule).map(|rule| rule.explanation),
        "evidence": verdict.evidence,
        "signals": verdict.signals,
        "approval": approvals.first(),
        "notes": notes,
        "warnings": observation.warnings,
        "counts": observation.counts,
        "text": observation.text,
        "measures": measures,
        "parts": parts(outcome).into_iter().map(part).collect::<Value>(),
    })
}

/// All of one text of a result.
pub fn text(Sources { history, .. }: &Sources, question: &Question) -> Answer<String> {
    let outcome = record(history, &question.id)?.outcome;
    let part = outcome.as_ref().and_then(|outcome| parts(outcome).into_iter().nth(question.part));
    Ok(part.ok_or_else(|| absent("The result has no such part."))?.text.into_owned())
}

/// One text of a result.
struct Part<'a> {
    title: &'a str,
    text: Cow<'a, str>,
    /// The bytes that a cut left for the model.
    shown: &'a [[usize; 2]],
}

/// The data as it was judged, then as it came.
fn parts(outcome: &CallResult) -> Vec<Part<'_>> {
    let CallResult { body, observation, server_log, response, .. } = outcome;
    let extras = body.extras.iter().map(|section| (&*section.name, &section.text));
    let judged = [("Data", &body.main)].into_iter().chain(extras).chain([("Server's stderr", server_log)]);
    let mut ranges = observation.shown_ranges.0.iter();
    let mut parts: Vec<_> = judged
        .map(|(title, text)| Part {
            title,
            text: text.into(),
            shown: ranges.next().map_or(&[], Vec::as_slice),
        })
        .filter(|part| !part.text.is_empty())
        .collect();
    for (title, text) in original(response) {
        if parts.iter().all(|known| known.text != text) {
            parts.push(Part { title, text: text.into(), shown: &[] });
        }
    }
    parts
}

/// Ranges of bytes as JavaScript counts them. They end where they no longer fit the text, as imported ones may not.
fn utf16_offsets(text: &str, ranges: &[[usize; 2]]) -> Vec<[usize; 2]> {
    let (mut bytes, mut units) = (0, 0);
    let mut convert = |offset| {
        units += text.get(std::mem::replace(&mut bytes, offset)..offset)?.encode_utf16().count();
        Some(units)
    };
    ranges.iter().map_while(|&[start, end]| Some([convert(start)?, convert(end)?])).collect()
}

pub fn fixes(Sources { history, config_file }: &Sources, question: &Question) -> Answer {
    let (record, project) = (record(history, &question.id)?, ProjectConfig::read(config_file)?);
    let (mut sample, mut room) = (Vec::new(), SAMPLE_TOKENS);
    for other in history.list(&same_tool(&record), None, SAMPLE_CALLS)?.calls {
        if let Some(left) =
            room.checked_sub(other.measures.tokens_before).filter(|_| is_other(&other, &record))
            && let Lookup::Found(other) = history.record(&other.id)?
        {
            sample.push(*other);
            room = left;
        }
    }
    Ok(Json(json!({"file": config_file.display().to_string(), "fixes": offers(&record, &sample, &project)?})))
}

/// What some lines of config do to a call, and to the next of its tool's other calls.
pub fn replay(Sources { history, config_file }: &Sources, question: &Question) -> Answer {
    let (record, project) = (record(history, &question.id)?, ProjectConfig::read(config_file)?);
    let pasted = project.with(&question.lines)?;
    let comparison = Comparison::new(project.config()?, pasted.config, &record.call.tool.name);
    let (started, after) = (Instant::now(), question.cursor()?);
    let own = after.is_none().then(|| comparison.after.outcome(&record));

    let page = history.list(&same_tool(&record), after, REPLAYED_CALLS)?;
    let (mut changes, mut replayed, mut too_large, mut next) = (Vec::new(), 0, 0, page.next);
    for call in page.calls.iter().filter(|call| is_other(call, &record)) {
        if call.measures.tokens_before > REPLAYED_TOKENS {
            too_large += 1;
        } else if let Lookup::Found(other) = history.record(&call.id)? {
            replayed += 1;
            changes.extend(
                comparison
                    .change(&other)
                    .map(|[before, after]| json!({"call": call, "before": before, "after": after})),
            );
        }
        if started.elapsed() > GATHERING_TIME {
            next = Some(call.cursor);
            break;
        }
    }
    Ok(Json(json!({
        "own": own,
        "has_table": pasted.has_table,
        "replayed": replayed,
        "too_large": too_large,
        "changes": changes,
        "next": next.map(|next| next.to_string()),
    })))
}

/// Settings go by a tool's name, whatever its server.
fn same_tool(record: &Record) -> Filter {
    Filter { tool: Some(record.call.tool.name.clone()), ..Filter::default() }
}

fn is_other(call: &Summary, record: &Record) -> bool {
    call.status.is_some() && call.id != record.stamp.id
}
