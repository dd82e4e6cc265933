//! Format 1: how calls and events become rows, and come back.

pub mod row;
pub mod sections;
pub mod shapes;
mod success;

use std::borrow::Cow;
use std::sync::Arc;

use row::{Head, Kind, TOKEN_VALUES, column_text};
use sections::{Content, Sections, Tag, to_json};
use serde::{Deserialize, Serialize};
use shapes::{BodyShape, Envelope, ObservationShape, VerdictShape};
use toolsight_core::json::RawJson;
use toolsight_core::{Body, Call, Observation, Response, Stamp, Tool, Verdict, data_of, decode};

use super::db::{NewRow, Value};
use super::{
    Entry, Event, EventKind, Intent, Item, Measures, Outcome, Record, Result, StoreError, now, timestamp,
};
use crate::clock::read_timestamp;

/// The newest format that this version reads and the one that it writes.
pub const VERSION: i64 = 1;

/// The longest time taken that is believed, a year, so that sums of times cannot overflow.
const LONGEST_US: f64 = 365.0 * 86_400e6;

pub fn check_version(found: i64) -> Result<()> {
    if found <= VERSION {
        return Ok(());
    }
    Err(StoreError(format!(
        "it has format {found}, which is newer than this toolsight reads (format {VERSION}); upgrade toolsight"
    )))
}

/// The time that a timestamp or a date names. One without a zone is in UTC.
pub fn parse_time(text: &str) -> Option<jiff::Timestamp> {
    text.parse().ok().or_else(|| jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok())
}

pub fn moment(text: &str) -> Option<i64> {
    parse_time(text).map(|time| time.as_millisecond())
}

/// A row that is yet to be written.
#[derive(Debug)]
pub struct Draft<'a> {
    pub head: Head<Cow<'a, str>>,
    pub tool: Option<Arc<Tool>>,
    pub sections: Sections<'a>,
}

impl<'a> Draft<'a> {
    fn new(kind: Kind, id: &'a str, run: &'a str, written: &'a str) -> Self {
        let mut sections = Sections::new();
        let at = read_timestamp(written).unwrap_or_else(|| {
            sections.push(Tag::Timestamp, written.as_bytes());
            moment(written).unwrap_or_else(now)
        });
        let head = Head {
            position: 0,
            kind,
            id: column_text(id),
            run: column_text(run),
            server: Cow::default(),
            tool: Cow::default(),
            at,
            status: None,
            elapsed_us: None,
            measures: Measures::default(),
            size: 0,
            definition: None,
            overflow: None,
        };
        Self { head, tool: None, sections }
    }

    fn of_call(kind: Kind, intent: &Intent<'a>) -> Self {
        let mut draft = Self::new(kind, &intent.stamp.id, intent.run, &intent.stamp.timestamp);
        draft.head.server = column_text(intent.server.unwrap_or_default());
        draft.head.tool = column_text(&intent.call.tool.name);
        draft.tool = Some(intent.call.tool.clone());
        draft
    }

    fn sized(mut self) -> Self {
        self.head.size = self.sections.size() as i64;
        self
    }

    pub fn intent(intent: &Intent<'a>) -> Self {
        let mut draft = Self::of_call(Kind::Intent, intent);
        draft.sections.push(Tag::Arguments, intent.call.arguments.as_str().as_bytes());
        draft.sized()
    }

    pub fn withdrawal(id: &'a str) -> Self {
        Self::new(Kind::Withdrawal, id, "", "").sized()
    }

    pub fn event(event: &'a Event) -> Self {
        let mut draft = Self::new(Kind::Event, &event.id, &event.run, &event.timestamp);
        draft.sections.push(Tag::EventKind, to_json(|json| event.kind.serialize(json)));
        draft.sections.push(Tag::Text, event.text.as_bytes());
        draft.sized()
    }

    pub fn call(entry: &Entry<'a>, measures: Measures, aiecs: Option<&'a str>) -> Self {
        let (mut draft, data) =
            (Self::call_with_whole_data(entry, measures), entry.observation.data.as_ref());
        // To compare would take a pass over a large body.
        if measures.cut || data != whole_data(entry.body).as_ref() {
            draft.sections.push(Tag::Data, data.map_or("", RawJson::as_str).as_bytes());
        }
        draft.sections.push_unless_empty(Tag::Aiecs, aiecs.unwrap_or_default().as_bytes());
        draft.sized()
    }

    /// Without a section for the data, which a reader then makes of the body.
    ///
    /// The sections that lists and searches read come first, so that they are in the row itself.
    pub fn call_with_whole_data(entry: &Entry<'a>, measures: Measures) -> Self {
        let Entry { intent, observation, body, .. } = *entry;
        let mut draft = Self::of_call(Kind::Call, &intent);
        draft.head.status = Some(observation.status);
        draft.head.elapsed_us =
            observation.elapsed_ms.map(|ms| (ms * 1e3 + 0.5).clamp(0.0, LONGEST_US) as i64);
        draft.head.measures = measures;
        let (envelope, content, stderr) = Envelope::open(entry.response);
        let is_time_in_head = draft.head.elapsed_ms() == observation.elapsed_ms;
        let [slim, verdict] = match success::sections(entry.verdict, observation).filter(|_| is_time_in_head)
        {
            Some(texts) => texts.map(|text| text.as_bytes().into()),
            None => judgement(entry.verdict, observation).map(Cow::from),
        };
        let sections = &mut draft.sections;
        sections.push(Tag::Observation, slim);
        sections.push(Tag::Arguments, intent.call.arguments.as_str().as_bytes());
        sections.push(Tag::Text, observation.text.as_bytes());
        sections.push(Tag::Verdict, verdict);
        sections.push(Tag::Envelope, envelope.to_json());
        sections.push_unless_empty(Tag::ServerLog, entry.server_log.as_bytes());
        sections.push_unless_empty(Tag::Content, content);
        sections.push_unless_empty(Tag::Stderr, stderr);
        if !entry.body_is_decoded {
            sections.push(Tag::Body, to_json(|json| BodyShape::from(body).serialize(json)));
        }
        draft.sized()
    }

    pub fn item(item: &'a Item) -> Self {
        match item {
            Item::Event(event) => Self::event(event),
            Item::Call(record) => match &record.outcome {
                Some(outcome) => {
                    Self::call(&outcome.entry(record.intent()), outcome.measures, outcome.aiecs.as_deref())
                }
                None => Self::intent(&record.intent()),
            },
        }
    }

    pub fn into_owned(self) -> Draft<'static> {
        Draft { head: self.head.into_owned(), tool: self.tool, sections: self.sections.into_owned() }
    }
}

/// The sections of the observation and the verdict.
#[inline(never)]
fn judgement(verdict: &Verdict, observation: &Observation) -> [Vec<u8>; 2] {
    let slim = to_json(|json| ObservationShape::serialize(observation, json));
    [slim, to_json(|json| VerdictShape::serialize(verdict, json))]
}

fn whole_data(body: &Body) -> Option<RawJson> {
    (!body.main.is_empty()).then(|| data_of(&body.main))
}

fn written_time(head: &Head, content: Content<'_>) -> String {
    content
        .get(Tag::Timestamp)
        .map_or_else(|| timestamp(head.at), |text| String::from_utf8_lossy(text).into())
}

pub fn read_event(head: Head, content: Content<'_>) -> Result<Event> {
    Ok(Event {
        kind: content.read(Tag::EventKind, |json| EventKind::deserialize(json))?,
        timestamp: written_time(&head, content),
        text: content.text(Tag::Text).into(),
        id: head.id,
        run: head.run,
    })
}

/// It takes the bytes, to free them before a large result is decoded.
pub fn read_record(head: Head, tool: Arc<Tool>, bytes: Vec<u8>) -> Result<Record> {
    let content = Content(&bytes);
    let call = Call::new(tool, RawJson::parse_or_string(&content.text(Tag::Arguments)));
    let mut stamp = Stamp { id: head.id.clone(), timestamp: written_time(&head, content), elapsed_ms: None };
    let outcome = (head.kind == Kind::Call).then(|| read_outcome(&head, &stamp, &call, bytes)).transpose()?;
    stamp.elapsed_ms = outcome.as_ref().and_then(|outcome| outcome.observation.elapsed_ms);
    Ok(Record { server: head.server_name(), run: head.run, stamp, call, outcome })
}

/// A call's response, and its body if that is not what the response decodes to.
fn read_result(content: Content<'_>) -> Result<(Response, Option<Body>)> {
    let envelope = content.read(Tag::Envelope, |json| Envelope::deserialize(json))?;
    let response = envelope.close(content.bytes(Tag::Content).to_vec(), content.bytes(Tag::Stderr).to_vec());
    let changed =
        content.get(Tag::Body).map(|_| content.read(Tag::Body, |json| BodyShape::deserialize(json)));
    Ok((response, changed.transpose()?.map(Body::from)))
}

/// Gives a call's row the counts of tokens that it was spooled without.
pub fn count_tokens(row: &mut NewRow<'_>) {
    let [Value::Int(kind), .., Value::Bytes(bytes)] = *row else { return };
    let content = Content(bytes);
    if kind == Kind::Call as i64
        && let Ok((response, changed)) = read_result(content)
    {
        let body = changed.unwrap_or_else(|| decode(&response));
        let counted = Measures::default().counted(&body, &content.text(Tag::Text));
        for (place, tokens) in TOKEN_VALUES.into_iter().zip([counted.tokens_before, counted.tokens_after]) {
            row[place] = i64::from(tokens).into();
        }
    }
}

fn read_outcome(head: &Head, stamp: &Stamp, call: &Call, bytes: Vec<u8>) -> Result<Outcome> {
    let content = Content(&bytes);
    let text = |tag| content.get(tag).map(|_| content.text(tag).into_owned());
    let (response, changed) = read_result(content)?;
    let verdict = content.read(Tag::Verdict, |json| VerdictShape::deserialize(json))?;
    let slim = content.read(Tag::Observation, |json| ObservationShape::deserialize(json))?;
    let [shown, data, server_log, aiecs] = [Tag::Text, Tag::Data, Tag::ServerLog, Tag::Aiecs].map(text);
    drop(bytes);

    let body_is_decoded = changed.is_none();
    let body = changed.unwrap_or_else(|| decode(&response));
    let observation = Observation {
        id: stamp.id.clone(),
        tool: call.tool.name.clone(),
        arguments: call.arguments.clone(),
        ok: slim.status.is_ok(),
        data: data.map_or_else(|| whole_data(&body), |data| RawJson::parse(&data).ok()),
        text: shown.unwrap_or_default(),
        elapsed_ms: slim.elapsed_ms.or(head.elapsed_ms()),
        timestamp: stamp.timestamp.clone(),
        ..slim
    };
    let server_log = server_log.unwrap_or_default();
    Ok(Outcome {
        response,
        server_log,
        body,
        body_is_decoded,
        verdict,
        observation,
        measures: head.measures,
        aiecs,
    })
}
