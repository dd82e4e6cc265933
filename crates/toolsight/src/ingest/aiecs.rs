//! The `ToolObservation` of aiecs.

use std::sync::atomic::Ordering;

use toolsight_core::json::{Kind, Node, RawJson};
use toolsight_core::{Basis, Call, Observation, Response, Status, Tool, Verdict};

use super::ItemReader;
use crate::Observed;
use crate::clock::{now, timestamp};
use crate::store::format::moment;
use crate::store::{AIECS_RUN_PREFIX, BadItem, Item, Record, id_at};

/// A call as a `ToolObservation`. One that was imported comes back as it was written.
pub fn to_aiecs(record: &Record) -> String {
    let outcome = record.outcome.as_ref();
    if let Some(original) = outcome.and_then(|outcome| outcome.aiecs.clone()) {
        return original;
    }
    let error = match outcome {
        Some(outcome) => outcome.observation.error.as_ref().map(|error| error.message.as_str()),
        None => Some("The call was sent, and no result was recorded."),
    };
    let data = outcome.map(|outcome| &outcome.body.main).filter(|data| !data.is_empty());
    let arguments = match record.call.arguments.node().kind() {
        Kind::Object => record.call.arguments.to_string(),
        _ => format!(r#"{{"arguments":{}}}"#, record.call.arguments),
    };
    let json = |value: serde_json::Value| value.to_string();
    let fields = [
        ("tool_name", json(record.call.tool.name.as_str().into())),
        ("parameters", arguments),
        ("result", data.map_or_else(|| "null".to_owned(), |data| RawJson::parse_or_string(data).to_string())),
        ("success", json(error.is_none().into())),
        ("error", json(error.into())),
        ("execution_time_ms", json(record.stamp.elapsed_ms.into())),
        // aiecs writes UTC without a zone.
        ("timestamp", json(record.stamp.timestamp.trim_end_matches('Z').into())),
    ];
    format!("{{{}}}", fields.map(|(key, value)| format!("\"{key}\": {value}")).join(", "))
}

/// `success` only means that no exception was raised, so the result is judged like any other.
pub(super) fn read(record: Node<'_>, reader: &ItemReader) -> Result<Item, BadItem> {
    let ItemReader { judge, undated } = reader;
    let [name, parameters, result, success, error, elapsed, time] = record
        .fields(["tool_name", "parameters", "result", "success", "error", "execution_time_ms", "timestamp"])
        .map(|field| field.filter(|field| !field.is_null()));
    let must = |what: &str| BadItem(what.to_owned());
    let name = name.and_then(Node::as_str).ok_or_else(|| must(r#""tool_name" must be a string"#))?;
    let success =
        success.and_then(Node::as_bool).ok_or_else(|| must(r#""success" must be true or false"#))?;
    for (field, kind, rule) in [
        (parameters, Kind::Object, r#""parameters" must be an object"#),
        (error, Kind::String, r#""error" must be a string or null"#),
        (time, Kind::String, r#""timestamp" must be a string"#),
    ] {
        if field.is_some_and(|field| field.kind() != kind) {
            return Err(must(rule));
        }
    }
    let elapsed_ms = elapsed.map(|it| it.as_f64().filter(|ms| ms.is_finite() && *ms >= 0.0));
    let elapsed_ms = elapsed_ms
        .map(|ms| ms.ok_or_else(|| must(r#""execution_time_ms" must be null or a number of at least 0"#)));
    let elapsed_ms = elapsed_ms.transpose()?;

    let arguments = parameters.map_or_else(RawJson::empty_object, |it| RawJson::parse_or_string(it.raw()));
    let call = Call::new(Tool::named(name), arguments);
    let response = if success {
        Response::Text(result.map_or_else(|| "null".to_owned(), as_text))
    } else {
        let evidence = error.map(|error| error.to_text().chars().take(500).collect());
        let verdict = Verdict { evidence, ..Verdict::new(Status::Error, Basis::Protocol, "exception") };
        Response::Stated(Box::new(verdict), error.or(result).map(as_text))
    };
    let Observed { observation, response, .. } = judge.observe(call, response);
    // Its timestamp may be any string. One that is not a time counts as the time of the import.
    let at = time.and_then(|time| moment(&time.to_text()));
    undated.fetch_add(at.is_none().into(), Ordering::Relaxed);
    let at = at.unwrap_or_else(now);
    let observation = Observation { id: id_at(at), timestamp: timestamp(at), elapsed_ms, ..observation };
    let mut imported =
        Record::observed(&format!("{AIECS_RUN_PREFIX}{}", judge.id()), response, observation, true);
    if let Some(outcome) = &mut imported.outcome {
        // In JSON, a bare carriage return can only be layout.
        outcome.aiecs = Some(record.raw().replace('\r', ""));
    }
    Ok(Item::Call(Box::new(imported)))
}

/// A value as a tool would have returned it, without the layout of the file that it was saved in.
fn as_text(value: Node<'_>) -> String {
    let compact = || RawJson::parse(value.raw()).map_or_else(|_| value.raw().to_owned(), |it| it.to_string());
    value.as_str().map_or_else(compact, String::from)
}
