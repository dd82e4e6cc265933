use std::sync::Arc;
use std::time::Duration;

use super::db::{Connection, Purpose};
use super::format::Draft;
use super::keeper::Keeper;
use super::writer::Writer;
use super::{
    Entry, Event, Intent, Location, Lookup, Measures, Position, Record, Result, Retention, RunLock, Store,
    journal,
};

/// How long a command that changes the history waits for other writers.
pub(super) const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// How long a reader waits. It needs a turn only to make the tables or to bring totals up to date.
pub(super) const READER_PATIENCE: Duration = Duration::from_secs(2);

/// A history in SQLite or PostgreSQL, which many threads and processes may use at once.
///
/// It connects when it is first used, and again after a failure. The first failed write prints a warning
/// to stderr. Only writing enforces retention, so reading a history never removes anything from it.
#[derive(Debug)]
pub struct History {
    keeper: Keeper,
    pub(super) writer: Arc<Writer>,
}

impl History {
    pub fn new(location: Location, retention: Retention) -> Self {
        let writer = Arc::new(Writer::new(location));
        Self { keeper: Keeper::new(writer.clone(), retention), writer }
    }

    pub fn location(&self) -> &Location {
        &self.writer.location
    }

    /// Connects now, to learn whether the history can be used.
    pub fn check(&self) -> Result<()> {
        self.connected(READER_PATIENCE, |_| Ok(()))
    }

    pub(super) fn connected<T>(
        &self,
        patience: Duration,
        work: impl FnOnce(&dyn Connection) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.writer.connect(patience).and_then(|db| {
            // A database that takes no rows can still be read.
            let _ = self.writer.drain(&*db, patience);
            work(&*db)
        });
        outcome.map_err(|error| self.writer.named(error))
    }

    /// Reads one consistent state.
    pub(super) fn read<T>(&self, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.connected(READER_PATIENCE, |db| db.transaction(Purpose::Read, || work(db)))
    }

    /// Like [`read`](Self::read), but it fails rather than leave out what is spooled.
    pub(super) fn read_whole<T>(&self, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        let outcome = self.writer.connect(READER_PATIENCE).and_then(|db| {
            self.writer.drain(&*db, READER_PATIENCE)?;
            db.transaction(Purpose::Read, || work(&*db))
        });
        outcome.map_err(|error| self.writer.named(error))
    }

    fn spool(&self, draft: &Draft<'_>) -> bool {
        self.writer.append_to_spool(draft).then(|| self.keeper.note(draft.head.size)).is_some()
    }

    fn append(&self, draft: &Draft<'_>) -> Result<()> {
        let written = self.writer.append(draft);
        match written {
            Ok(()) => self.keeper.note(draft.head.size),
            Err(_) => self.keeper.wake(),
        }
        written
    }

    fn save_draft(&self, entry: &Entry<'_>, mut uncounted: Draft<'_>) -> Result<()> {
        if self.spool(&uncounted) {
            return Ok(());
        }
        uncounted.head.measures = uncounted.head.measures.counted(entry.body, &entry.observation.text);
        self.append(&uncounted)
    }

    fn append_or_defer(&self, draft: Draft<'_>) -> Result<()> {
        if self.spool(&draft) {
            return Ok(());
        }
        self.append(&draft).inspect_err(|_| self.defer(draft))
    }

    fn defer(&self, draft: Draft<'_>) {
        self.writer.defer(draft);
        self.keeper.wake();
    }

    /// Fails while calls of this process are missing from the history.
    fn ensure_complete(&self) -> Result<()> {
        match self.writer.failure() {
            Some(failure) if self.is_remote() => Err(failure),
            Some(_) => self.writer.try_flush(),
            None => Ok(()),
        }
    }
}

impl Store for History {
    fn record_intent(&self, intent: &Intent<'_>) -> Result<()> {
        self.append_or_defer(Draft::intent(intent))
    }

    fn withdraw_intent(&self, id: &str) -> Result<()> {
        self.append_or_defer(Draft::withdrawal(id))
    }

    fn save(&self, entry: &Entry<'_>) -> Result<()> {
        self.save_draft(entry, Draft::call(entry, Measures::uncounted(entry), None))
    }

    fn save_later(&self, entry: &Entry<'_>) {
        self.defer(Draft::call(entry, Measures::of(entry), None));
    }

    fn record_event(&self, event: &Event) -> Result<()> {
        self.append_or_defer(Draft::event(event))
    }

    fn load(&self, id: &str) -> Result<Lookup> {
        Ok(match self.record(id)? {
            Lookup::Found(record) => {
                record.into_stored().map_or(Lookup::Unknown, |it| Lookup::Found(it.into()))
            }
            Lookup::Expired => Lookup::Expired,
            Lookup::Unknown => Lookup::Unknown,
        })
    }

    fn run_history(&self, run: &str, after: Position, limit: usize) -> Result<Vec<(Position, Record)>> {
        self.ensure_complete()?;
        self.calls_of_run(run, after, limit)
    }

    fn try_lock_run(&self, run: &str) -> Result<Option<RunLock>> {
        self.ensure_complete()?;
        self.writer.pool.try_lock(journal::hash(run.as_bytes())).map_err(|error| self.writer.named(error))
    }

    fn is_down(&self) -> bool {
        self.writer.failure().is_some()
    }

    fn is_remote(&self) -> bool {
        self.writer.is_remote()
    }
}
