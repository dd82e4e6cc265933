//! The history: every call, its original result, and what the model was shown.
//!
//! A [`History`] is a SQLite file or a PostgreSQL database. Give one to a [`Run`](crate::Run), and ask it what
//! `log`, `stats` and the web page ask.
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
//! A call only appends a row to one table (`write`). A background thread then indexes new rows in batches
//! (`index`) and removes old ones (`retention`). Queries (`query`) see a row whether it is indexed yet or not.

mod db;
mod expired;
pub(crate) mod format;
mod history;
mod id;
mod import;
mod index;
mod location;
mod loose_ends;
mod query;
mod record;
mod retention;
mod rows;
mod write;

pub use db::RunLock;
pub(crate) use expired::ExpiredCalls;
pub use format::line::{BadItem, to_line};
pub use format::parse_time;
pub use history::History;
pub use id::new_id;
pub(crate) use id::{derived_id, id_at};
pub use import::Imported;
pub use index::counts::{Interval, Totals};
pub use location::Location;
pub use query::filter::Filter;
pub use query::list::{Cursor, Page, Step, Summary};
pub use query::lookup::Lookup;
pub use query::stats::{Period, RunSummary, ToolStats};
pub(crate) use record::AIECS_RUN_PREFIX;
pub use record::{CallResult, Entry, Event, EventKind, Intent, Item, Measures, Record, Stored};
pub use retention::{Pruned, Retention};

use crate::clock::{now, timestamp};
use crate::locking::lock;

/// A place in the order in which records were stored. 0 is before the first.
pub type Position = i64;

/// Why a history could not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

impl From<&str> for StoreError {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

type Result<T, E = StoreError> = std::result::Result<T, E>;
