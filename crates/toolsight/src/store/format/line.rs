//! One record as one line of JSON.
//!
//! A finished call's line is its observation's JSON form with more keys, so that whatever reads one reads both.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use toolsight_core::json::{Dialect, Kind, Node, RawJson};
use toolsight_core::model::ShownRanges;
use toolsight_core::{Body, Call, Observation, Response, Stamp, Status, Tool, Verdict, decode};

use super::shapes::{BodyShape, Envelope, StoredVerdict, ToolShape};
use super::{VERSION, check_version, moment};
use crate::store::{CallResult, Event, Item, Measures, Record};

const LONGEST_ID: usize = 128;

/// Why a text is not a record that can be imported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadItem(pub(crate) String);

/// Reads a part of a record, or names the field at fault.
fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, BadItem> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
        // The caller knows the position in the file. This one counts from the start of the record.
        let message = error.inner().to_string();
        let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
        let field = error.path().iter().next().map(|_| format!("\"{}\": ", error.path()));
        BadItem(field.unwrap_or_default() + &in_plain_words(reason))
    })
}

/// serde's complaint, without the names of Rust's types.
fn in_plain_words(reason: &str) -> String {
    let reason = reason.replacen("unknown variant", "unknown value", 1);
    let Some((found, expected)) = reason.rsplit_once(", expected ") else { return reason };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number of at least 0",
        "i32" | "i64" => "a whole number",
        "f64" => "a number",
        "a sequence" => "an array",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// Read apart, since some programs save it as `1.0`.
    #[serde(skip_deserializing)]
    format: i64,
    #[serde(rename = "type")]
    kind: LineKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LineKind {
    Call,
    Intent,
    Event,
}

/// What an intent has in place of an observation.
#[derive(Serialize, Deserialize)]
struct Sent {
    id: String,
    tool: String,
    arguments: RawJson,
    status: Option<Status>,
    timestamp: String,
}

#[derive(Serialize, Deserialize)]
struct Context {
    run: String,
    server: Option<String>,
    #[serde(with = "ToolShape")]
    definition: Tool,
}

#[derive(Serialize, Deserialize)]
struct Original<'a> {
    verdict: StoredVerdict,
    envelope: Envelope,
    result: Bytes<'a>,
    stderr: Bytes<'a>,
    server_log: Cow<'a, str>,
    /// Only where a contract changed the data.
    body: Option<BodyShape<'a>>,
    aiecs: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "ShownRanges::is_empty")]
    shown_ranges: ShownRanges,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = r#"a result must be a string or {"base64": "…"}"#)]
enum Bytes<'a> {
    Text(Cow<'a, str>),
    Binary { base64: String },
}

impl<'a> Bytes<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let binary = |_| Self::Binary { base64: BASE64_STANDARD.encode(bytes) };
        str::from_utf8(bytes).map_or_else(binary, |text| Self::Text(text.into()))
    }

    fn into_vec(self) -> Result<Vec<u8>, BadItem> {
        match self {
            Self::Text(text) => Ok(text.into_owned().into_bytes()),
            Self::Binary { base64 } => {
                BASE64_STANDARD.decode(base64).map_err(|it| BadItem(format!("bad base64: {it}")))
            }
        }
    }
}

/// One JSON object, made of the members of several.
struct Joined(Vec<u8>);

impl Joined {
    fn new(kind: LineKind) -> Self {
        Self(Vec::new()).with(&Header { format: VERSION, kind })
    }

    fn with(mut self, object: &impl Serialize) -> Self {
        let joint = self.0.pop().map(|_| self.0.len());
        serde_json::to_writer(&mut self.0, object).expect("our own types always serialise");
        if let Some(joint) = joint {
            self.0[joint] = b',';
        }
        self
    }
}

/// A call or an event as a line of `toolsight export`, without the line's end.
pub fn to_line(item: &Item) -> String {
    let line = match item {
        Item::Event(event) => Joined::new(LineKind::Event).with(event),
        Item::Call(record) => call_line(record),
    };
    String::from_utf8(line.0).expect("JSON is UTF-8")
}

fn call_line(Record { run, server, stamp, call, outcome }: &Record) -> Joined {
    let context = Context { run: run.clone(), server: server.clone(), definition: Tool::clone(&call.tool) };
    let Some(outcome) = outcome else {
        let sent = Sent {
            id: stamp.id.clone(),
            tool: call.tool.name.clone(),
            arguments: call.arguments.clone(),
            status: None,
            timestamp: stamp.timestamp.clone(),
        };
        return Joined::new(LineKind::Intent).with(&sent).with(&context);
    };
    let (envelope, result, stderr) = Envelope::split(&outcome.response);
    let original = Original {
        verdict: StoredVerdict(outcome.verdict.clone()),
        envelope,
        result: Bytes::new(result),
        stderr: Bytes::new(stderr),
        server_log: outcome.server_log.as_str().into(),
        body: (!outcome.body_is_decoded).then(|| BodyShape::from(&outcome.body)),
        aiecs: outcome.aiecs.as_deref().map(Cow::from),
        shown_ranges: outcome.observation.shown_ranges.clone(),
    };
    Joined::new(LineKind::Call)
        .with(&outcome.observation)
        .with(&outcome.measures)
        .with(&context)
        .with(&original)
}

pub(crate) fn read(line: Node<'_>, format: Node<'_>) -> Result<Item, BadItem> {
    let format =
        format.to_integer().ok_or_else(|| BadItem(r#""format" must be a whole number"#.to_owned()))?;
    check_version(format).map_err(|error| BadItem(error.0))?;
    let text = line.raw();
    let Header { kind, .. } = from_json(text)?;
    if kind == LineKind::Event {
        let event: Event = from_json(text)?;
        return check(&event.id, &event.run, &event.timestamp).map(|()| Item::Event(event));
    }
    let Context { run, server, definition } = from_json(text)?;
    let Sent { id, tool, arguments, timestamp, .. } = from_json(text)?;
    check(&id, &run, &timestamp)?;
    let outcome = (kind == LineKind::Call).then(|| read_outcome(text)).transpose()?;
    let elapsed_ms = outcome.as_ref().and_then(|outcome| outcome.observation.elapsed_ms);
    let call = Call::new(Tool { name: tool, ..definition }, arguments);
    Ok(Item::Call(Box::new(Record {
        run,
        server,
        stamp: Stamp { id, timestamp, elapsed_ms },
        call,
        outcome,
    })))
}

fn read_outcome(text: &str) -> Result<CallResult, BadItem> {
    let original: Original<'_> = from_json(text)?;
    // It is exported as it stands, as one member of an array.
    let is_object = |text| Node::parse_as(text, Dialect::NonFinite).is_ok_and(|it| it.kind() == Kind::Object);
    if !original.aiecs.as_deref().is_none_or(is_object) {
        return Err(BadItem(r#""aiecs" must be null or the text of a JSON object"#.to_owned()));
    }
    let response = original.envelope.join(original.result.into_vec()?, original.stderr.into_vec()?);
    Ok(CallResult {
        server_log: original.server_log.into(),
        body_is_decoded: original.body.is_none(),
        body: original.body.map_or_else(|| decode(&response), Body::from),
        response,
        verdict: original.verdict.0,
        observation: Observation { shown_ranges: original.shown_ranges, ..from_json(text)? },
        measures: from_json::<Measures>(text)?,
        aiecs: original.aiecs.map(String::from),
    })
}

/// Reads a bare JSON form. Its data stands in for the original result, which it does not have.
pub(crate) fn read_observation(line: Node<'_>, run: &str) -> Result<Item, BadItem> {
    let observation: Observation = from_json(line.raw())?;
    check_version(observation.version.into()).map_err(|error| BadItem(error.0))?;
    check(&observation.id, run, &observation.timestamp)?;
    let verdict =
        Verdict::new(observation.status, observation.basis, observation.rule.clone().unwrap_or_default());
    let data = observation.data.as_ref().map(|data| data.node().to_text().into_owned());
    let response = Response::Stated(Box::new(verdict), data);
    Ok(Item::Call(Box::new(Record::observed(run, response, observation, false))))
}

fn check(id: &str, run: &str, timestamp: &str) -> Result<(), BadItem> {
    if id.is_empty() || id.len() > LONGEST_ID || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        Err(BadItem(format!(r#""id" must be 1 to {LONGEST_ID} ASCII characters, without spaces"#)))
    } else if run.is_empty() {
        Err(BadItem(r#""run" must not be empty"#.to_owned()))
    } else if moment(timestamp).is_none() {
        Err(BadItem(r#""timestamp" must be a time such as "2026-01-31T09:30:00Z""#.to_owned()))
    } else {
        Ok(())
    }
}
