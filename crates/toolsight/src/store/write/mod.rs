//! Appending for the call path, which must go on whatever state the database is in.
//!
//! A row goes straight into the database. If a SQLite file is locked, or small rows come in a burst, it goes into
//! the [`spool`] beside it. After any other failure it waits in memory, in the backlog. [`maintenance`] empties both.

mod batch;
pub mod maintenance;
mod spool;
mod spool_format;

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use spool::Spool;

use super::db::{Access, Connection, LOCKED, Pool, PooledConnection};
use super::format::NewRow;
use super::format::row::Kind;
use super::rows::{self, Definitions};
use super::{Location, Result, Retention, StoreError, lock};
use crate::diagnostics::say;

/// How long a call waits for another writer when its row can go to the spool, or the store is known to be down.
pub const SHORT_TIMEOUT: Duration = Duration::from_millis(100);
/// How long it waits otherwise.
const TIMEOUT: Duration = Duration::from_secs(1);
/// A cut result and a call under a rule are worth a longer wait.
const LONG_TIMEOUT: Duration = Duration::from_secs(2);
/// A larger row takes longer to copy twice than to commit.
const LARGEST_BATCHED_ROW: i64 = 32 << 10;
const BACKLOG_BYTES: i64 = 4 << 20;
/// Each commit adds a page or more to SQLite's log. Row by row, a backlog would take ten times its size of a
/// disk that has just been full.
const ROWS_PER_COMMIT: usize = 64;

#[derive(Debug, Default)]
struct Backlog {
    /// Why the last write failed, until every row here is written.
    failure: Option<StoreError>,
    rows: VecDeque<NewRow<'static>>,
    bytes: i64,
}

#[derive(Debug)]
pub struct Writer {
    pub location: Location,
    /// What this process's config asks of the store.
    pub retention: Retention,
    pub pool: Pool,
    /// Only SQLite has one.
    pub spool: Option<Spool>,
    definitions: Definitions,
    backlog: Mutex<Backlog>,
    /// Held by the one thread that is writing the backlog.
    flushing: Mutex<()>,
    /// PostgreSQL takes one row at a time anyway. Calls queue here, so that a burst opens no connection for each.
    remote_queue: Mutex<()>,
    has_warned: AtomicBool,
    /// Whether the last reader could not take in the spool.
    is_spool_stuck: AtomicBool,
}

impl Writer {
    pub fn new(location: Location, retention: Retention) -> Self {
        Self {
            pool: Pool::new(&location),
            spool: if let Location::File(path) = &location { Some(Spool::new(path)) } else { None },
            location,
            retention,
            definitions: Definitions::default(),
            backlog: Mutex::default(),
            flushing: Mutex::default(),
            remote_queue: Mutex::default(),
            has_warned: AtomicBool::new(false),
            is_spool_stuck: AtomicBool::new(false),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.location, Location::Postgres(_))
    }

    pub fn failure(&self) -> Option<StoreError> {
        lock(&self.backlog).failure.clone()
    }

    /// An error that says which store it is about.
    pub fn named(&self, error: StoreError) -> StoreError {
        StoreError(format!("cannot use the history at {}: {error}", self.location))
    }

    pub fn connect(&self, timeout: Duration) -> Result<PooledConnection<'_>> {
        let db = self.pool.get(timeout)?;
        if db.is_new {
            // It may lead to another database than the last one did.
            self.definitions.forget();
            self.spool.iter().for_each(|spool| _ = lock(&spool.batch).close());
        }
        Ok(db)
    }

    /// Spools a small row that is part of a burst, and tells whether it did. Such rows may reach the database
    /// after another process's later ones.
    pub fn try_batch(&self, row: &NewRow<'_>) -> bool {
        let Some(spool) = &self.spool else { return false };
        let is_small = row.header.size <= LARGEST_BATCHED_ROW && !row.header.measures.cut;
        let takes_it = is_small && lock(&spool.batch).takes_next_row();
        let append = || -> Result<()> {
            let definition = self.definitions.store(&*self.connect(SHORT_TIMEOUT)?, row)?;
            Ok(spool.append_to_batch(row, definition)?)
        };
        takes_it && !spool.has_met_lock() && self.failure().is_none() && append().is_ok()
    }

    /// Writes a row to the database or the spool, or fails soon. Only the first call of an outage waits.
    pub fn append(&self, row: &NewRow<'_>) -> Result<()> {
        let _turn = self.is_remote().then(|| lock(&self.remote_queue));
        let is_cut = row.header.measures.cut;
        let timeout = match self.failure() {
            None if is_cut => LONG_TIMEOUT,
            None => TIMEOUT,
            // Only a result that may be read back is worth storing ahead of the backlog.
            Some(_) if is_cut && !self.is_remote() => SHORT_TIMEOUT,
            Some(failure) => return Err(failure),
        };
        self.write_or_spool(row, timeout).map_err(|error| self.fail(error))
    }

    /// One attempt, whose failure starts no outage.
    pub fn write_or_spool(&self, row: &NewRow<'_>, timeout: Duration) -> Result<()> {
        // In a burst, the process that makes a new file keeps the others out while it waits for the disk.
        let db = self.connect(if self.is_remote() { timeout } else { timeout * 4 })?;
        let write = |timeout| db.set_timeout(timeout).and_then(|()| self.write(&*db, row));
        let Some(spool) = &self.spool else { return write(timeout) };
        // While earlier rows are in the spool, this one follows them there.
        let written = if spool.has_met_lock() { Err(LOCKED.into()) } else { write(SHORT_TIMEOUT) };
        match written {
            Err(error) if error.0 == LOCKED => spool.append(row).or_else(|_| write(timeout)),
            written => written,
        }
    }

    /// Writes a row to the database itself.
    pub fn commit(&self, row: &NewRow<'_>) -> Result<()> {
        self.connect(LONG_TIMEOUT).and_then(|db| self.write(&*db, row)).map_err(|error| self.named(error))
    }

    fn write(&self, db: &dyn Connection, row: &NewRow<'_>) -> Result<()> {
        if self.spool.as_ref().is_some_and(|spool| lock(&spool.batch).has_undrained_rows()) {
            self.drain(db)?;
        }
        rows::append(db, self.definitions.store(db, row)?, row)
    }

    /// Afterwards the database has every row that any process had spooled before.
    pub fn drain(&self, db: &dyn Connection) -> Result<()> {
        self.spool.as_ref().map_or(Ok(()), |spool| spool.drain(db))
    }

    /// For a reader, who can go on without the spool. Only the first reader of an outage waits, and warns.
    pub fn drain_or_warn(&self, db: &dyn Connection, timeout: Duration) -> Result<()> {
        let was_stuck = self.is_spool_stuck.load(Relaxed);
        db.set_timeout(if was_stuck { Duration::ZERO } else { timeout })?;
        let drained = self.drain(db);
        self.is_spool_stuck.store(drained.is_err(), Relaxed);
        if let (Err(error), false) = (drained, was_stuck) {
            say(format_args!("warning: {}. The latest calls may be left out.", self.named(error)));
        }
        db.set_timeout(timeout)
    }

    /// Keeps a row in the backlog, if there is room.
    pub fn defer(&self, row: NewRow<'_>) {
        let mut backlog = lock(&self.backlog);
        if row.header.kind == Kind::Call
            && let Some(replaced) = backlog.rows.pop_back_if(|last| last.header.id == row.header.id)
        {
            backlog.bytes -= replaced.header.footprint();
        }
        if backlog.bytes + row.header.footprint() <= BACKLOG_BYTES {
            backlog.bytes += row.header.footprint();
            backlog.rows.push_back(row.into_owned());
        }
        // Another thread may have just ended the outage, and the backlog must not be forgotten.
        backlog.failure.get_or_insert_with(|| self.named("it is catching up".into()));
    }

    /// Fails while rows of this process are in the backlog. Trying a server that is away takes long, so that
    /// is left to the background.
    pub fn try_flush(&self) -> Result<()> {
        match self.failure() {
            Some(failure) if self.is_remote() => Err(failure),
            _ => self.flush(SHORT_TIMEOUT),
        }
    }

    /// Writes the backlog, and ends the outage.
    fn flush(&self, timeout: Duration) -> Result<()> {
        let Some(failure) = self.failure() else { return Ok(()) };
        let Ok(_alone) = self.flushing.try_lock() else { return Err(failure) };
        let db = self.connect(timeout).map_err(|error| self.fail(error))?;
        if !failure.0.ends_with(LOCKED) {
            // The log's own space may be all that a full disk lacks.
            let _ = db.set_timeout(Duration::ZERO).and_then(|()| db.truncate_log());
            db.set_timeout(timeout)?;
        }
        loop {
            let mut backlog = lock(&self.backlog);
            let count = backlog.rows.len().min(ROWS_PER_COMMIT);
            if count == 0 {
                backlog.failure = None;
                return Ok(());
            }
            let batch: Vec<_> = backlog.rows.drain(..count).collect();
            drop(backlog);
            let is_spooled = |row| self.spool.as_ref().is_some_and(|spool| spool.append(row).is_ok());
            if let Err(error) = db.transaction(Access::Append, || rows::append_all(&*db, &batch))
                && !(error.0 == LOCKED && batch.iter().all(is_spooled))
            {
                let mut backlog = lock(&self.backlog);
                batch.into_iter().rev().for_each(|row| backlog.rows.push_front(row));
                drop((backlog, db));
                return Err(self.fail(error));
            }
            lock(&self.backlog).bytes -= batch.iter().map(|row| row.header.footprint()).sum::<i64>();
        }
    }

    fn fail(&self, error: StoreError) -> StoreError {
        if self.is_remote() && error.0 != LOCKED {
            self.pool.clear();
        }
        let error = self.named(error);
        if !self.has_warned.swap(true, Relaxed) {
            say(format_args!(
                "warning: {error}. Calls go on, but what is cut cannot be read back until it works again."
            ));
        }
        lock(&self.backlog).failure.insert(error).clone()
    }
}
