//! The history: every call, its original result, and what the model was shown.
//!
//! The call path needs only a [`Store`]. [`History`] is the real one, in SQLite or PostgreSQL, and also
//! answers the questions of `log`, `stats` and the web page.
//!
//! ```
//! use std::sync::Arc;
//! use toolsight::store::{Filter, History, Location, Retention};
//! use toolsight::{Call, Response, Run, RunOptions, Tool};
//!
//! # let folder = tempfile::tempdir()?;
//! let history = Arc::new(History::new(Location::File(folder.path().join("calls.db")), Retention::default()));
//! let run = Run::new(RunOptions { store: Some(history.clone()), ..RunOptions::default() });
//! run.observe(Call::new(Tool::named("add"), serde_json::json!({"a": 1})), Response::Text("3".into()));
//! assert_eq!(history.list(&Filter::default(), None, 10)?.calls[0].tool, "add");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A call only appends a row to one table, the journal, or to a spool file that leads there. Indexes, totals
//! and retention follow in batches, on a thread of their own or when a reader needs them.

mod db;
mod exchange;
mod filter;
mod format;
mod history;
mod id;
mod index;
mod journal;
mod keeper;
mod list;
mod location;
mod lookup;
mod prune;
mod record;
mod rollup;
mod sieve;
mod spool;
mod stats;
mod tally;
mod writer;

use std::fmt::Debug;

pub use exchange::{BadItem, Imported, ItemReader, to_aiecs, to_line};
pub use filter::Filter;
pub use format::parse_time;
pub use history::History;
pub(crate) use id::id_at;
pub use id::new_id;
pub use list::{Cursor, Page, Step, Summary};
pub use location::Location;
pub use prune::{Pruned, Retention};
pub use record::{Event, EventKind, Item, Measures, Outcome, Record};
pub use stats::{Period, RunSummary, ToolStats};
pub use tally::{Span, Totals};
use toolsight_core::{Body, Call, Observation, Response, Stamp, Verdict};

use crate::clock::{now, timestamp};
use crate::locking::lock;

/// A place that keeps records. Its methods block.
pub trait Store: Debug + Send + Sync {
    /// Notes that a call which may write is about to be sent.
    fn record_intent(&self, intent: &Intent<'_>) -> Result<(), StoreError>;

    /// Forgets an intent, because the server asked for input and did nothing.
    fn withdraw_intent(&self, id: &str) -> Result<(), StoreError>;

    /// Keeps a finished call, in place of its intent if it had one. After `Ok`, any process can load it.
    fn save(&self, entry: &Entry<'_>) -> Result<(), StoreError>;

    /// The original result with this id.
    fn load(&self, id: &str) -> Result<Lookup, StoreError>;

    /// Takes a call that could not be saved, to keep if the store recovers while this process lives.
    fn save_later(&self, _entry: &Entry<'_>) {}

    /// Keeps something that happened in a run between its calls.
    fn record_event(&self, _event: &Event) -> Result<(), StoreError> {
        Err(StoreError::from("this store keeps no events"))
    }

    /// The calls of a run after a position, oldest first, and at most `limit` of them: ask again from the
    /// last until none come. Every process sees the same order. A write with no result yet comes without an
    /// outcome, and again when it has one. It fails rather than leave out a call that this process made.
    fn run_history(
        &self,
        _run: &str,
        _after: Position,
        _limit: usize,
    ) -> Result<Vec<(Position, Record)>, StoreError> {
        Err(StoreError::from("this store cannot list a run"))
    }

    /// Takes a run's lock, which holds across all processes that share the store. `None` if it is taken.
    fn try_lock_run(&self, _run: &str) -> Result<Option<RunLock>, StoreError> {
        Err(StoreError::from("this store cannot lock a run"))
    }

    /// Whether the last write failed and none has worked since. It does not block.
    fn is_down(&self) -> bool {
        false
    }

    /// Whether the other methods wait for a network, and so belong on a thread that may block.
    fn is_remote(&self) -> bool {
        false
    }
}

/// A place in the order in which records were stored. 0 is before the first.
pub type Position = i64;

/// A run's lock. Dropping it releases it, and so does the end of the process.
#[derive(Debug)]
pub struct RunLock {
    _held: Box<dyn Debug + Send + Sync>,
}

impl RunLock {
    /// A lock that lasts as long as `held` does.
    pub fn new(held: impl Debug + Send + Sync + 'static) -> Self {
        Self { _held: Box::new(held) }
    }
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
    /// Whether `body` is just what `response` decodes to, and so need not be stored beside it.
    pub body_is_decoded: bool,
    /// The verdict before any cut, which alone can make a healthy result `partial`.
    pub verdict: &'a Verdict,
    pub observation: &'a Observation,
    /// Whether the model got the raw result, and the observation was only recorded.
    pub dry_run: bool,
}

/// What a store knows of an id.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup<T = Stored> {
    Found(Box<T>),
    /// Retention has removed it.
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
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

impl From<&str> for StoreError {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

type Result<T, E = StoreError> = std::result::Result<T, E>;
