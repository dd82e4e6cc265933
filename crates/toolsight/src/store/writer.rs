//! Appending for the call path, which must go on whatever state the database is in.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{iter, slice};

use super::db::{Connection, LOCKED, Lease, Pool, Purpose};
use super::format::Draft;
use super::format::row::Kind;
use super::journal::{self, Commit, Definitions};
use super::spool::{self, Spool};
use super::{Location, Result, StoreError, lock};
use crate::clock::now_us;

/// How long a call waits for another writer, who on a busy machine may be waiting for a processor. A
/// record that misses its turn goes to the backlog.
const PATIENCE: Duration = Duration::from_secs(1);
/// A cut result is worth a longer wait, since the model may need the rest of it.
const PATIENCE_WHEN_CUT: Duration = Duration::from_secs(2);
const PATIENCE_WHEN_CUT_AND_DOWN: Duration = Duration::from_millis(100);
const BACKLOG_BYTES: i64 = 4 << 20;
/// What a row in the backlog takes beside its content.
const DRAFT_BYTES: i64 = 512;
/// Each commit adds a page or more to SQLite's log. Row by row, a backlog would take ten times its size of a
/// disk that has just been full.
const ROWS_PER_COMMIT: usize = 64;

/// The records that wait for the database to recover, oldest first.
#[derive(Debug, Default)]
struct Backlog {
    drafts: VecDeque<Draft<'static>>,
    bytes: i64,
}

#[derive(Debug)]
pub struct Writer {
    pub location: Location,
    pub pool: Pool,
    /// Only SQLite has one.
    pub spool: Option<Spool>,
    definitions: Definitions,
    /// Why the last write failed, until the backlog is written.
    failure: Mutex<Option<StoreError>>,
    has_warned: AtomicBool,
    backlog: Mutex<Backlog>,
    /// Held by the one thread that is writing the backlog.
    flushing: Mutex<()>,
}

impl Writer {
    pub fn new(location: Location) -> Self {
        Self {
            pool: Pool::new(&location),
            spool: if let Location::File(path) = &location { Some(Spool::new(path)) } else { None },
            location,
            definitions: Definitions::default(),
            failure: Mutex::default(),
            has_warned: AtomicBool::new(false),
            backlog: Mutex::default(),
            flushing: Mutex::default(),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.location, Location::Postgres(_))
    }

    pub fn failure(&self) -> Option<StoreError> {
        lock(&self.failure).clone()
    }

    /// An error that says which store it is about.
    pub fn named(&self, error: StoreError) -> StoreError {
        StoreError(format!("cannot use the history at {}: {error}", self.location))
    }

    /// Writes a row to the database, or fails soon. Only the first call of an outage waits.
    pub fn append(&self, draft: &Draft<'_>) -> Result<()> {
        let is_cut = draft.head.measures.cut;
        let Some(failure) = self.failure() else {
            return self.write(slice::from_ref(draft), if is_cut { PATIENCE_WHEN_CUT } else { PATIENCE });
        };
        // Trying a server that is away takes long, so that is left to the keeper.
        if self.is_remote() {
            return Err(failure);
        }
        let patience = if is_cut { PATIENCE_WHEN_CUT_AND_DOWN } else { Duration::ZERO };
        match self.flushing.try_lock() {
            Ok(alone) => self.flush_holding(alone, patience)?,
            // Only a result that may be read back is worth storing out of its order.
            Err(_) if is_cut => {}
            Err(_) => return Err(failure),
        }
        self.write(slice::from_ref(draft), patience)
    }

    /// False if the row has to go to the database. A tool's first row does, which stores its definition and
    /// shows that the database can be used. Tokens need not be counted yet.
    pub fn append_to_spool(&self, draft: &Draft<'_>) -> bool {
        let Draft { head, tool, sections } = draft;
        let is_fit = head.size <= spool::LARGEST_ROW && !head.measures.cut && lock(&self.failure).is_none();
        let now_us = now_us();
        let definition = tool.as_ref().and_then(|tool| self.definitions.known(tool, now_us / 1_000));
        self.spool.as_ref().filter(|_| is_fit).zip(definition).is_some_and(|(spool, definition)| {
            spool.append(now_us, &head.values(Some(definition), None, &[]), sections.slices())
        })
    }

    pub fn connect(&self, patience: Duration) -> Result<Lease<'_>> {
        let db = self.pool.get(patience)?;
        if db.is_replacement {
            self.definitions.forget();
        }
        Ok(db)
    }

    /// Takes what any process has spooled into the database, for a reader. Only the first reader of an
    /// outage waits, and warns.
    pub fn drain(&self, db: &dyn Connection, patience: Duration) -> Result<()> {
        let Some(spool) = &self.spool else { return Ok(()) };
        let was_stuck = spool.is_stuck();
        db.set_patience(if was_stuck { Duration::ZERO } else { patience })?;
        let drained = spool.drain(db);
        db.set_patience(patience)?;
        if let Some(error) = drained.as_ref().err().filter(|_| !was_stuck) {
            let error = self.named(error.clone());
            crate::diagnostics::say(format_args!("warning: {error}. The latest calls may be left out."));
        }
        drained
    }

    /// Keeps a row for [`flush`](Self::flush), if there is room.
    pub fn defer(&self, draft: Draft<'_>) {
        let mut backlog = lock(&self.backlog);
        if draft.head.kind == Kind::Call
            && let Some(intent) = backlog.drafts.pop_back_if(|last| last.head.id == draft.head.id)
        {
            backlog.bytes -= intent.head.size + DRAFT_BYTES;
        }
        if backlog.bytes + draft.head.size <= BACKLOG_BYTES {
            backlog.bytes += draft.head.size + DRAFT_BYTES;
            backlog.drafts.push_back(draft.into_owned());
        }
        // Another thread may have just ended the outage, and the backlog must not be forgotten.
        lock(&self.failure).get_or_insert_with(|| self.named("it is catching up".into()));
    }

    /// Writes the backlog, and ends the outage.
    pub fn flush(&self, patience: Duration) -> Result<()> {
        self.flush_holding(lock(&self.flushing), patience)
    }

    /// Like [`flush`](Self::flush), but it waits for nothing.
    pub fn try_flush(&self) -> Result<()> {
        match self.flushing.try_lock() {
            Ok(alone) => self.flush_holding(alone, Duration::ZERO),
            Err(_) => self.failure().map_or(Ok(()), Err),
        }
    }

    fn flush_holding(&self, _alone: MutexGuard<'_, ()>, patience: Duration) -> Result<()> {
        self.connect(patience).map_err(|error| self.fail(error))?;
        let most = if self.is_remote() { 1 } else { ROWS_PER_COMMIT };
        loop {
            let mut backlog = lock(&self.backlog);
            let drafts: Vec<_> = iter::from_fn(|| backlog.drafts.pop_front()).take(most).collect();
            if drafts.is_empty() {
                *lock(&self.failure) = None;
                return Ok(());
            }
            drop(backlog);
            let written = self.write(&drafts, patience);
            let mut backlog = lock(&self.backlog);
            if written.is_err() {
                drafts.into_iter().rev().for_each(|draft| backlog.drafts.push_front(draft));
                return written;
            }
            backlog.bytes -= drafts.iter().map(|draft| draft.head.size + DRAFT_BYTES).sum::<i64>();
        }
    }

    /// Gives back the space that the database holds and does not need, which may be all that a write lacks.
    pub fn make_room(&self) {
        // It holds up other writers, so it would only make a wait for them worse.
        if !self.is_remote() && self.failure().is_some_and(|failure| !failure.0.ends_with(LOCKED)) {
            let _ = self.connect(Duration::ZERO).and_then(|db| db.empty_log());
        }
    }

    /// Starts afresh, since the database is not the one that it was.
    pub fn reconnect(&self) {
        self.pool.clear();
        self.definitions.forget();
        self.spool.iter().for_each(Spool::close);
    }

    fn write(&self, drafts: &[Draft<'_>], patience: Duration) -> Result<()> {
        let written = self.connect(patience).and_then(|db| {
            self.spool.as_ref().map_or(Ok(()), |spool| spool.drain(&*db))?;
            if let [draft] = drafts {
                return journal::append(&*db, &self.definitions, draft, Commit::Now);
            }
            // A definition that is rolled back must not be remembered as stored.
            db.transaction(Purpose::Append, || journal::append_all(&*db, &Definitions::default(), drafts))
        });
        written.map_err(|error| self.fail(error))
    }

    fn fail(&self, error: StoreError) -> StoreError {
        if self.is_remote() && error.0 != LOCKED {
            self.reconnect();
        }
        let error = self.named(error);
        if !self.has_warned.swap(true, Relaxed) {
            let advice = "Calls go on, but what is cut cannot be read back until it works again.";
            crate::diagnostics::say(format_args!("warning: {error}. {advice}"));
        }
        lock(&self.failure).insert(error).clone()
    }
}
