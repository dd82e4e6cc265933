//! One suite for both stores. It runs against SQLite, or against the PostgreSQL server whose URL is in
//! `TOOLSIGHT_TEST_POSTGRES`, as `.ci/checks/postgres.sh` arranges.

mod format;
mod queries;
mod records;
mod retention;
mod rules;
mod sharing;
#[cfg(unix)]
mod spool;
mod totals;

use std::process::Command;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tempfile::TempDir;
use toolsight::store::{
    CallResult, Entry, Filter, History, Intent, Item, Location, Lookup, Measures, Record, Retention,
    StoreError, new_id,
};
use toolsight::{Call, Response, Run, RunOptions, Status, Tool};
use toolsight_core::{Basis, Stamp, Verdict, decode};

const FOR_EVER: Retention = Retention { max_age: Some(Duration::MAX), ..Retention::NONE };
const EVERYTHING: Retention = Retention { max_age: Some(Duration::ZERO), ..Retention::NONE };

/// A new, empty store.
struct Place {
    location: Location,
    #[cfg_attr(not(unix), expect(dead_code))]
    folder: TempDir,
}

impl Place {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let location = match std::env::var("TOOLSIGHT_TEST_POSTGRES") {
            Ok(server) => {
                let name = format!("test_{}", new_id());
                let made =
                    Command::new("psql").args([&server, "-qc", &format!("CREATE DATABASE {name}")]).status();
                assert!(made.unwrap().success());
                Location::Postgres(server.replace("/postgres?", &format!("/{name}?")))
            }
            Err(_) => Location::File(folder.path().join("history.db")),
        };
        Self { location, folder }
    }

    fn execute(&self, sql: &str) {
        match &self.location {
            Location::File(path) => rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap(),
            Location::Postgres(url) => {
                let sql = format!("SET search_path = toolsight; {sql}");
                assert!(Command::new("psql").args([url, "-qc", &sql]).status().unwrap().success());
            }
        }
    }

    /// Each one stands for another process.
    fn open(&self) -> History {
        self.open_with(FOR_EVER)
    }

    fn open_with(&self, retention: Retention) -> History {
        History::new(self.location.clone(), retention)
    }
}

fn record_of(tool: Tool, response: Response) -> Record {
    let call = Call::new(tool, json!({"query": "zoë"}));
    let observation = Run::new(RunOptions::default()).observe(call.clone(), response.clone()).observation;
    let stamp =
        Stamp { id: observation.id.clone(), timestamp: observation.timestamp.clone(), elapsed_ms: None };
    let outcome = CallResult {
        body: decode(&response),
        body_is_decoded: true,
        response,
        server_log: String::new(),
        verdict: Verdict::new(observation.status, Basis::Protocol, "test"),
        observation,
        measures: Measures::default(),
        aiecs: None,
    };
    Record { run: "run".into(), server: None, stamp, call, outcome: Some(outcome) }
}

fn record(tool: &str, status: Status, data: &str) -> Record {
    let verdict = Verdict::new(status, Basis::Contract, "test");
    record_of(Tool::named(tool), Response::Stated(Box::new(verdict), Some(data.to_owned())))
}

trait Edit: Sized {
    fn at(self, time: Timestamp) -> Self;
    fn taking(self, ms: f64) -> Self;
    fn in_run(self, run: &str) -> Self;
    fn with(self, edit: impl FnOnce(&mut CallResult)) -> Self;

    fn hours_ago(self, hours: i64) -> Self {
        self.at(Timestamp::now() - SignedDuration::from_hours(hours))
    }
}

impl Edit for Record {
    fn at(mut self, time: Timestamp) -> Self {
        self.stamp.timestamp = format!("{time:.3}");
        self.with(|outcome| outcome.observation.timestamp = format!("{time:.3}"))
    }

    fn taking(mut self, ms: f64) -> Self {
        self.stamp.elapsed_ms = Some(ms);
        self.with(|outcome| outcome.observation.elapsed_ms = Some(ms))
    }

    fn in_run(self, run: &str) -> Self {
        Self { run: run.into(), ..self }
    }

    fn with(mut self, edit: impl FnOnce(&mut CallResult)) -> Self {
        edit(self.outcome.as_mut().unwrap());
        self
    }
}

fn intent(record: &Record) -> Intent<'_> {
    Intent {
        run: &record.run,
        is_own_run: false,
        server: record.server.as_deref(),
        stamp: &record.stamp,
        call: &record.call,
    }
}

fn entry(record: &Record) -> Entry<'_> {
    let outcome = record.outcome.as_ref().unwrap();
    Entry {
        intent: intent(record),
        response: &outcome.response,
        server_log: &outcome.server_log,
        body: &outcome.body,
        body_is_decoded: outcome.body_is_decoded,
        verdict: &outcome.verdict,
        observation: &outcome.observation,
        dry_run: outcome.measures.dry_run,
    }
}

/// Records a call as the call path does, and returns its id.
fn save(history: &History, record: &Record) -> String {
    history.record_intent(&intent(record)).unwrap();
    history.save(&entry(record)).unwrap();
    record.stamp.id.clone()
}

fn import(history: &History, records: impl IntoIterator<Item = Record>) {
    let items = records.into_iter().map(|record| Ok::<_, StoreError>(Item::Call(Box::new(record))));
    history.import(items).unwrap();
}

/// Runs `work` while the database takes no rows, as an import holds the lock for as long as its input lasts.
fn while_locked<T>(place: &Place, work: impl FnOnce() -> T) -> T {
    let (locked, (release, released)) = (&Barrier::new(2), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let stall = std::iter::from_fn(move || {
            locked.wait();
            released.recv().err().map(|_| Err(StoreError::from("given up")))
        });
        let call = record("other", Status::Ok, "1").in_run("imported");
        let first = (0..256).map(move |_| Ok(Item::Call(Box::new(again(&call)))));
        scope.spawn(|| place.open().import(first.chain(stall)));
        locked.wait();
        let outcome = work();
        drop(release);
        outcome
    })
}

/// The same call under a new id.
fn again(record: &Record) -> Record {
    let (mut record, id) = (record.clone(), new_id());
    record.stamp.id.clone_from(&id);
    record.with(|outcome| outcome.observation.id = id)
}

fn found(history: &History, id: &str) -> Record {
    match history.record(id).unwrap() {
        Lookup::Found(record) => *record,
        other => panic!("{id}: {other:?}"),
    }
}

/// The ids of all matching calls, newest first, read in pages of a size.
fn ids(history: &History, filter: &Filter, size: usize) -> Vec<String> {
    let pages = std::iter::successors(Some(history.list(filter, None, size).unwrap()), |page| {
        page.next.map(|next| history.list(filter, Some(next.to_string().parse().unwrap()), size).unwrap())
    });
    pages
        .inspect(|page| assert!(page.calls.len() <= size))
        .flat_map(|page| page.calls)
        .map(|call| call.id)
        .collect()
}

/// Asking for totals takes the newest rows into the indexes.
fn index(history: &History) {
    history.tool_stats(&Filter::default()).unwrap();
}

/// Checks something of rows that are new, and again once they are indexed.
fn before_and_after_indexing(history: &History, check: impl Fn()) {
    check();
    index(history);
    check();
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let end = std::time::Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(std::time::Instant::now() < end, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}
