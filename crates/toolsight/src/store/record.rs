//! What the history holds.

use serde::{Deserialize, Serialize};
use toolsight_core::{Body, Call, Observation, Response, Stamp, Tool, Verdict, decode, tokens};

use super::{new_id, now, timestamp};

/// Starts the id of the run that a file of aiecs records becomes.
pub(crate) const AIECS_RUN_PREFIX: &str = "aiecs:";

/// A call that is about to be sent.
#[derive(Clone, Copy, Debug)]
pub struct Intent<'a> {
    /// The id of the run.
    pub run: &'a str,
    /// Whether no other process adds to the run.
    pub is_own_run: bool,
    /// The name of the server, if it has one.
    pub server: Option<&'a str>,
    /// The call's id and time.
    pub stamp: &'a Stamp,
    /// The tool and the arguments, without secrets.
    pub call: &'a Call,
}

/// A finished call that is to be saved.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The call, and where it was made.
    pub intent: Intent<'a>,
    /// The original result.
    pub response: &'a Response,
    /// What the server wrote to stderr during the call.
    pub server_log: &'a str,
    /// The whole data as it was judged.
    pub body: &'a Body,
    /// Whether `body` is just what `response` decodes to, and so need not be stored beside it.
    pub body_is_decoded: bool,
    /// The verdict before any cut.
    pub verdict: &'a Verdict,
    /// What the model was told.
    pub observation: &'a Observation,
    /// Whether the model got the raw result, and the observation was only recorded.
    pub dry_run: bool,
}

/// What reading back needs of a stored result.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// The id of the run.
    pub run: String,
    /// The tool and the arguments, without secrets.
    pub call: Call,
    /// The original result.
    pub response: Response,
    /// The whole data as it was judged, which is what reading back pages through.
    pub body: Body,
    /// What the model was told.
    pub observation: Observation,
}

/// A call or an event.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A call.
    Call(Box<Record>),
    /// An event.
    Event(Event),
}

/// All that is known of one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The id of the run.
    pub run: String,
    /// The name of the server, if it has one.
    pub server: Option<String>,
    /// The call's id and time.
    pub stamp: Stamp,
    /// The tool and the arguments, without secrets.
    pub call: Call,
    /// `None` for a write that was sent and has no recorded result: it may still be running, or its process died.
    pub outcome: Option<CallResult>,
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub struct CallResult {
    /// The original result.
    pub response: Response,
    /// What the server wrote to stderr during the call.
    pub server_log: String,
    /// The whole data as it was judged.
    pub body: Body,
    /// False if a contract changed the data.
    pub body_is_decoded: bool,
    /// The verdict before any cut, with its rule and evidence.
    pub verdict: Verdict,
    /// Its `text` is exactly what the model was shown, unless this was a dry run.
    pub observation: Observation,
    /// What toolsight made of the result.
    pub measures: Measures,
    /// The aiecs `ToolObservation` that this was imported from, as it was written.
    pub aiecs: Option<String>,
}

/// What toolsight made of a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measures {
    /// The call failed, and the wire called it a success.
    pub hidden_failure: bool,
    /// The model was not shown all of the data as it came.
    pub cut: bool,
    /// The model got the raw result, and the observation was only recorded.
    pub dry_run: bool,
    /// The estimated tokens of the whole data.
    pub tokens_before: u32,
    /// The estimated tokens of the observation's text.
    pub tokens_after: u32,
}

/// Something that happened in a run between its calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// What happened.
    #[serde(rename = "event")]
    pub kind: EventKind,
    /// Its id.
    pub id: String,
    /// The id of the run.
    pub run: String,
    /// When it began, in RFC 3339.
    pub timestamp: String,
    /// Its words.
    pub text: String,
}

/// What an [`Event`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// What the agent was asked to do.
    Task,
    /// The agent's note on what it has seen.
    Note,
    /// The agent's final answer.
    Answer,
    /// A note or an answer did not pass a check.
    FailedCheck,
}

impl Event {
    /// An event that happens now.
    pub fn new(run: &str, kind: EventKind, text: impl Into<String>) -> Self {
        Self { kind, id: new_id(), run: run.to_owned(), timestamp: timestamp(now()), text: text.into() }
    }
}

impl Record {
    /// The record that saving an entry would make.
    pub(crate) fn of(entry: &Entry<'_>) -> Self {
        let outcome = CallResult {
            response: entry.response.clone(),
            server_log: entry.server_log.to_owned(),
            body: entry.body.clone(),
            body_is_decoded: entry.body_is_decoded,
            verdict: entry.verdict.clone(),
            observation: entry.observation.clone(),
            measures: Measures::of(entry),
            aiecs: None,
        };
        let Intent { run, server, stamp, call, .. } = entry.intent;
        let (run, server) = (run.to_owned(), server.map(str::to_owned));
        Self { run, server, stamp: stamp.clone(), call: call.clone(), outcome: Some(outcome) }
    }

    /// The record of a call whose observation was made elsewhere, which also has to stand for its verdict.
    pub(crate) fn observed(run: &str, response: Response, observation: Observation, dry_run: bool) -> Self {
        let Observation { id, tool, arguments, timestamp, elapsed_ms, .. } = observation.clone();
        let verdict = Verdict {
            effect: Some(observation.effect),
            message: observation.message.clone(),
            evidence: observation.error.as_ref().map(|error| error.message.clone()),
            ..Verdict::new(
                observation.status,
                observation.basis,
                observation.rule.clone().unwrap_or_default(),
            )
        };
        let mut outcome = CallResult {
            body: decode(&response),
            body_is_decoded: true,
            response,
            server_log: String::new(),
            verdict,
            observation,
            measures: Measures { dry_run, ..Measures::default() },
            aiecs: None,
        };
        let (stamp, call) = (Stamp { id, timestamp, elapsed_ms }, Call::new(Tool::named(tool), arguments));
        outcome.measures = Measures::of(&outcome.entry(Intent {
            run,
            is_own_run: false,
            server: None,
            stamp: &stamp,
            call: &call,
        }));
        Self { run: run.to_owned(), server: None, stamp, call, outcome: Some(outcome) }
    }

    pub(super) fn intent(&self) -> Intent<'_> {
        Intent {
            run: &self.run,
            is_own_run: false,
            server: self.server.as_deref(),
            stamp: &self.stamp,
            call: &self.call,
        }
    }

    pub(super) fn into_stored(self) -> Option<Stored> {
        let CallResult { response, body, observation, .. } = self.outcome?;
        Some(Stored { run: self.run, call: self.call, response, body, observation })
    }
}

impl CallResult {
    pub(super) fn entry<'a>(&'a self, intent: Intent<'a>) -> Entry<'a> {
        Entry {
            intent,
            response: &self.response,
            server_log: &self.server_log,
            body: &self.body,
            body_is_decoded: self.body_is_decoded,
            verdict: &self.verdict,
            observation: &self.observation,
            dry_run: self.measures.dry_run,
        }
    }
}

impl Measures {
    pub(super) fn of(entry: &Entry<'_>) -> Self {
        let shown = &entry.observation.text;
        let mut data = entry.body.extras.iter().map(|section| &section.text).chain([&entry.body.main]);
        Self {
            hidden_failure: !entry.verdict.status.is_ok() && !entry.response.is_flagged(),
            cut: data.any(|text| text.len() > shown.len() || !shown.contains(text.trim())),
            dry_run: entry.dry_run,
            tokens_before: tokens::roughly_in(entry.body) as u32,
            tokens_after: tokens::roughly(shown) as u32,
        }
    }
}
