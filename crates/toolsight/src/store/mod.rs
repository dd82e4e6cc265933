//! The history: every call, its original result, and what the model was shown.

use std::fmt::Debug;

use toolsight_core::{Body, Call, Observation, Response, Stamp, Verdict};

/// A place that keeps records. Its methods block.
pub trait Store: Debug + Send + Sync {
    /// Notes that a call which may write is about to be sent.
    fn record_intent(&self, intent: &Intent<'_>) -> Result<(), StoreError>;

    /// Forgets an intent, because the server asked for input and did nothing.
    fn withdraw_intent(&self, id: &str) -> Result<(), StoreError>;

    /// Keeps a finished call, in place of its intent if it had one.
    fn save(&self, entry: &Entry<'_>) -> Result<(), StoreError>;

    /// The original result with this id.
    fn load(&self, id: &str) -> Result<Lookup, StoreError>;
}

/// A call that is about to be sent.
#[derive(Clone, Copy, Debug)]
pub struct Intent<'a> {
    pub run: &'a str,
    pub server: Option<&'a str>,
    pub stamp: &'a Stamp,
    pub call: &'a Call,
}

/// A finished call.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub intent: Intent<'a>,
    pub response: &'a Response,
    pub server_log: &'a str,
    pub body: &'a Body,
    /// The verdict before any cut, which alone can make a healthy result `partial`.
    pub verdict: &'a Verdict,
    pub observation: &'a Observation,
    /// Whether the model got the raw result, and the observation was only recorded.
    pub dry_run: bool,
}

/// What a store knows of an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Found(Box<Stored>),
    Expired,
    Unknown,
}

/// A stored result.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub run: String,
    pub call: Call,
    pub response: Response,
    /// The whole data as it was judged, which is what reading back pages through.
    pub body: Body,
    pub observation: Observation,
}

/// Why a store could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

/// A new unguessable id for an observation or a run.
pub fn new_id() -> String {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
