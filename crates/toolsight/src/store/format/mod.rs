//! Format 1: how calls and events become rows, and come back.

pub mod line;
pub(super) mod row;
pub(super) mod sections;
pub(super) mod shapes;

use std::sync::Arc;

use row::{Header, Kind, column_text};
use sections::{Content, Sections, Tag, to_json};
use serde::{Deserialize, Serialize};
use shapes::{BodyShape, Envelope, ObservationShape, ToolShape, VerdictShape};
use toolsight_core::fit::shown_data;
use toolsight_core::json::RawJson;
use toolsight_core::{Body, Call, Observation, Response, Stamp, Tool, data_of, decode, tokens};

use super::{
    CallResult, Entry, Event, EventKind, Intent, Item, Measures, Record, Result, StoreError, new_id, now,
    timestamp,
};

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
pub(super) struct NewRow<'a> {
    pub header: Header,
    pub tool: Option<Arc<Tool>>,
    pub sections: Sections<'a>,
}

impl<'a> NewRow<'a> {
    fn new(kind: Kind, id: &str, run: &str, written: &'a str) -> Self {
        let (mut sections, at) = (Sections::default(), moment(written).unwrap_or_else(now));
        if timestamp(at) != written {
            sections.push(Tag::Timestamp, written.as_bytes());
        }
        let header = Header {
            position: 0,
            kind,
            id: column_text(id),
            run: column_text(run),
            server: String::new(),
            tool: String::new(),
            at,
            status: None,
            elapsed_us: None,
            measures: Measures::default(),
            size: 0,
            definition: None,
            overflow: None,
        };
        Self { header, tool: None, sections }
    }

    fn of_call(kind: Kind, intent: &Intent<'a>) -> Self {
        let mut row = Self::new(kind, &intent.stamp.id, intent.run, &intent.stamp.timestamp);
        row.header.server = column_text(intent.server.unwrap_or_default());
        row.header.tool = column_text(&intent.call.tool.name);
        row.tool = Some(intent.call.tool.clone());
        row
    }

    fn sized(mut self) -> Self {
        self.header.size = self.sections.size() as i64;
        self
    }

    pub fn intent(intent: &Intent<'a>) -> Self {
        let mut row = Self::of_call(Kind::Intent, intent);
        row.sections.push(Tag::Arguments, intent.call.arguments.as_str().as_bytes());
        row.sized()
    }

    pub fn withdrawal(id: &str) -> Self {
        Self::new(Kind::Withdrawal, id, "", "").sized()
    }

    pub fn event(event: &'a Event) -> Self {
        let mut row = Self::new(Kind::Event, &event.id, &event.run, &event.timestamp);
        row.sections.push(Tag::EventKind, to_json(|json| event.kind.serialize(json)));
        row.sections.push(Tag::Text, event.text.as_bytes());
        row.sized()
    }

    /// `call` is the row of the result that was read.
    pub fn read_back(call: Header, shown: &str) -> Self {
        let Self { header, .. } = Self::new(Kind::ReadBack, &new_id(), &call.run, "");
        let measures = Measures { tokens_after: tokens::roughly(shown) as u32, ..Measures::default() };
        let header = Header { server: call.server, tool: call.tool, at: call.at, measures, ..header };
        Self { header, tool: None, sections: Sections::default() }
    }

    /// The sections that lists and searches read come first, so that they are in the row itself.
    pub fn call(entry: &Entry<'a>, measures: Measures, aiecs: Option<&'a str>) -> Self {
        let Entry { intent, observation, body, .. } = *entry;
        let mut row = Self::of_call(Kind::Call, &intent);
        row.header.status = Some(observation.status);
        row.header.elapsed_us =
            observation.elapsed_ms.map(|ms| (ms * 1e3 + 0.5).clamp(0.0, LONGEST_US) as i64);
        row.header.measures = measures;
        let (envelope, content, stderr) = Envelope::split(entry.response);
        let sections = &mut row.sections;
        sections.push(Tag::Observation, to_json(|json| ObservationShape::serialize(observation, json)));
        sections.push(Tag::Arguments, intent.call.arguments.as_str().as_bytes());
        sections.push(Tag::Text, observation.text.as_bytes());
        sections.push(Tag::Verdict, to_json(|json| VerdictShape::serialize(entry.verdict, json)));
        sections.push(Tag::Envelope, to_json(|json| envelope.serialize(json)));
        sections.push_unless_empty(Tag::ServerLog, entry.server_log.as_bytes());
        sections.push_unless_empty(Tag::Content, content);
        sections.push_unless_empty(Tag::Stderr, stderr);
        if !entry.body_is_decoded {
            sections.push(Tag::Body, to_json(|json| BodyShape::from(body).serialize(json)));
        }
        // A reader makes the data of the body where it has no section. To compare a cut one would be slow.
        if measures.cut || observation.data != whole_data(body) {
            sections.push(Tag::Data, observation.data.as_ref().map_or("", RawJson::as_str).as_bytes());
        }
        sections.push_unless_empty(Tag::Aiecs, aiecs.unwrap_or_default().as_bytes());
        row.sized()
    }

    /// A row from a spool file. Version 0.1 spooled calls without their counts of tokens.
    pub fn spooled(mut header: Header, content: &[u8]) -> NewRow<'static> {
        if header.kind == Kind::Call
            && header.measures.tokens_after == 0
            && let Ok((response, changed)) = read_result(Content(content))
        {
            header.measures.tokens_before =
                tokens::roughly_in(&changed.unwrap_or_else(|| decode(&response))) as u32;
            header.measures.tokens_after = tokens::roughly(&Content(content).text(Tag::Text)) as u32;
        }
        NewRow { header, tool: None, sections: Sections(vec![content.to_vec().into()]) }
    }

    pub fn definition_json(&self) -> Option<Vec<u8>> {
        self.tool.as_ref().map(|tool| to_json(|json| ToolShape::serialize(tool, json)))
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

    pub fn into_owned(self) -> NewRow<'static> {
        NewRow { header: self.header, tool: self.tool, sections: self.sections.into_owned() }
    }
}

fn whole_data(body: &Body) -> Option<RawJson> {
    (!body.main.is_empty()).then(|| data_of(&body.main))
}

fn written_time(header: &Header, content: Content<'_>) -> String {
    content
        .get(Tag::Timestamp)
        .map_or_else(|| timestamp(header.at), |text| String::from_utf8_lossy(text).into())
}

pub(super) fn read_event(header: Header, content: Content<'_>) -> Result<Event> {
    Ok(Event {
        kind: content.read(Tag::EventKind, |json| EventKind::deserialize(json))?,
        timestamp: written_time(&header, content),
        text: content.text(Tag::Text).into(),
        id: header.id,
        run: header.run,
    })
}

/// It takes the bytes, to free them before a large result is decoded.
pub(super) fn read_record(header: Header, tool: Arc<Tool>, bytes: Vec<u8>) -> Result<Record> {
    let content = Content(&bytes);
    let call = Call::new(tool, RawJson::parse_or_string(&content.text(Tag::Arguments)));
    let mut stamp =
        Stamp { id: header.id.clone(), timestamp: written_time(&header, content), elapsed_ms: None };
    let outcome =
        (header.kind == Kind::Call).then(|| read_outcome(&header, &stamp, &call, bytes)).transpose()?;
    stamp.elapsed_ms = outcome.as_ref().and_then(|outcome| outcome.observation.elapsed_ms);
    Ok(Record { server: header.server_name(), run: header.run, stamp, call, outcome })
}

/// A call's response, and its body if that is not what the response decodes to.
fn read_result(content: Content<'_>) -> Result<(Response, Option<Body>)> {
    let envelope = content.read(Tag::Envelope, |json| Envelope::deserialize(json))?;
    let response = envelope.join(content.bytes(Tag::Content).to_vec(), content.bytes(Tag::Stderr).to_vec());
    let changed =
        content.get(Tag::Body).map(|_| content.read(Tag::Body, |json| BodyShape::deserialize(json)));
    Ok((response, changed.transpose()?.map(Body::from)))
}

fn read_outcome(header: &Header, stamp: &Stamp, call: &Call, bytes: Vec<u8>) -> Result<CallResult> {
    let content = Content(&bytes);
    let text = |tag| content.get(tag).map(|_| content.text(tag).into_owned());
    let (response, changed) = read_result(content)?;
    let verdict = content.read(Tag::Verdict, |json| VerdictShape::deserialize(json))?;
    let slim = content.read(Tag::Observation, |json| ObservationShape::deserialize(json))?;
    let [shown, data, server_log, aiecs] = [Tag::Text, Tag::Data, Tag::ServerLog, Tag::Aiecs].map(text);
    drop(bytes);

    let body_is_decoded = changed.is_none();
    let mut body = changed.unwrap_or_else(|| decode(&response));
    // Another release may have decoded the response otherwise. If all of it was shown, the text has its reading.
    let whole = shown.as_deref().filter(|_| body_is_decoded && data.is_none()).and_then(shown_data);
    if let Some(whole) = whole.filter(|whole| whole.trim() != body.main.trim()) {
        body.main = whole.to_owned();
    }
    let observation = Observation {
        id: stamp.id.clone(),
        tool: call.tool.name.clone(),
        arguments: call.arguments.clone(),
        ok: slim.status.is_ok(),
        data: data.map_or_else(|| whole_data(&body), |data| RawJson::parse(&data).ok()),
        text: shown.unwrap_or_default(),
        elapsed_ms: slim.elapsed_ms.or(header.elapsed_ms()),
        timestamp: stamp.timestamp.clone(),
        ..slim
    };
    let server_log = server_log.unwrap_or_default();
    Ok(CallResult {
        response,
        server_log,
        body,
        body_is_decoded,
        verdict,
        observation,
        measures: header.measures,
        aiecs,
    })
}
