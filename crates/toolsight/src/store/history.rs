//! Opening a history, and recording in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::db::{Access, Connection};
use super::format::NewRow;
use super::write::maintenance::Maintenance;
use super::write::{SHORT_TIMEOUT, Writer};
use super::{Entry, Event, Intent, Location, Measures, Result, Retention, RunLock, derived_id, index, rows};

/// How long a command that changes the history waits for other writers.
pub(super) const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a reader waits. It needs a turn only to make the tables, take in the spool or update the totals.
pub(super) const READER_TIMEOUT: Duration = Duration::from_secs(2);
/// The first process that opens a SQLite file reads all of its log.
const SHORT_LOG_BYTES: u64 = 512 << 10;
const FEW_ROWS: i64 = 32;

/// A history in SQLite or PostgreSQL, which many threads and processes may use at once. Its methods block.
///
/// It connects when it is first used, and again after a failure. The first failed write prints a warning
/// to stderr. Only writing enforces retention, so reading a history never removes anything from it.
#[derive(Debug)]
pub struct History {
    maintenance: Maintenance,
    pub(super) writer: Arc<Writer>,
}

impl History {
    /// Once this history writes, it asks the store to keep records for at least as long as `retention` says.
    pub fn new(location: Location, retention: Retention) -> Self {
        let writer = Arc::new(Writer::new(location, retention));
        Self { maintenance: Maintenance::new(writer.clone()), writer }
    }

    /// Where it is kept.
    pub fn location(&self) -> &Location {
        &self.writer.location
    }

    /// Connects now, to learn whether the history can be used.
    pub fn check(&self) -> Result<()> {
        self.connected(READER_TIMEOUT, |_| Ok(()))
    }

    /// Whether the last write failed and its record still waits in memory. It does not block.
    pub fn is_down(&self) -> bool {
        self.writer.failure().is_some()
    }

    /// Whether the other methods wait for a network, and so belong on a thread that may block.
    pub(crate) fn is_remote(&self) -> bool {
        self.writer.is_remote()
    }

    /// Notes that a call which may write is about to be sent. After an error the note is kept for later.
    pub fn record_intent(&self, intent: &Intent<'_>) -> Result<()> {
        let row = NewRow::intent(intent);
        if self.is_batched(intent, &row) { self.waking(Ok(())) } else { self.append_or_defer(row) }
    }

    /// Like [`record_intent`](Self::record_intent), for a call that is sent only if the database has it.
    pub(crate) fn commit_intent(&self, intent: &Intent<'_>) -> Result<()> {
        self.writer.commit(&NewRow::intent(intent))
    }

    /// Forgets an intent, because the server asked for input and did nothing.
    pub fn withdraw_intent(&self, id: &str) -> Result<()> {
        self.append_or_defer(NewRow::withdrawal(id))
    }

    /// Keeps a finished call, in place of any intent or earlier result with its id. After `Ok`, any process
    /// can load it.
    pub fn save(&self, entry: &Entry<'_>) -> Result<()> {
        let row = NewRow::call(entry, Measures::of(entry), None);
        self.waking(if self.is_batched(&entry.intent, &row) { Ok(()) } else { self.writer.append(&row) })
    }

    /// Takes a call that could not be saved, to keep if the store recovers while this process lives.
    pub fn save_later(&self, entry: &Entry<'_>) {
        self.writer.defer(NewRow::call(entry, Measures::of(entry), None));
        self.maintenance.wake();
    }

    /// Keeps something that happened in a run between its calls.
    pub fn record_event(&self, event: &Event) -> Result<()> {
        self.append_or_defer(NewRow::event(event))
    }

    /// Counts the text that was read back from a result against the tokens that its cut saved. It neither
    /// warns nor applies retention, since to its caller this is only a read.
    pub fn record_read_back(&self, id: &str, shown: &str) -> Result<()> {
        let Some((call, _)) = self.with_row(id, |_, row| Ok(row))? else { return Ok(()) };
        self.writer.write_or_spool(&NewRow::read_back(call, shown), SHORT_TIMEOUT)
    }

    /// Takes a run's lock, which holds across all processes that share the store. `None` if it is taken.
    pub fn try_lock_run(&self, run: &str) -> Result<Option<RunLock>> {
        self.writer.try_flush()?;
        self.writer.pool.try_lock(rows::hash(run.as_bytes())).map_err(|error| self.writer.named(error))
    }

    /// The rules of a shared run go by the order of all its processes' rows, which batches would lose.
    fn is_batched(&self, intent: &Intent<'_>, row: &NewRow<'_>) -> bool {
        intent.is_own_run && self.writer.try_batch(row)
    }

    /// Where hooks keep what they need between two events.
    pub(crate) fn hook_folder(&self) -> PathBuf {
        match self.location() {
            Location::File(path) => with_suffix(path, "-hooks"),
            remote => {
                let folder = crate::os::data_folder().unwrap_or_default().join("toolsight/hooks");
                folder.join(derived_id(&[&remote.to_string()]))
            }
        }
    }

    pub(crate) fn checkpoint_folder(&self) -> PathBuf {
        self.hook_folder().join("rules")
    }

    /// For a process that ends at once, and whose like start for every call. Closing a SQLite file waits for the
    /// disk four times, so most of them leave that to a later one, as a process that is killed does.
    #[doc(hidden)]
    pub fn prepare_for_exit(&self) {
        let Location::File(path) = self.location() else { return };
        if with_suffix(path, "-wal").metadata().map_or(0, |log| log.len()) < SHORT_LOG_BYTES {
            std::mem::forget(self.writer.clone());
        } else if self.writer.pool.has_connection() {
            // Each of them has to read all the rows that are in no index.
            let _ = self.connected(SHORT_TIMEOUT, |db| index::catch_up(db, FEW_ROWS));
        }
    }

    fn append_or_defer(&self, row: NewRow<'_>) -> Result<()> {
        self.waking(self.writer.append(&row).inspect_err(|_| self.writer.defer(row)))
    }

    /// Any write leaves work for the background: a row to index, or one to try again.
    fn waking(&self, written: Result<()>) -> Result<()> {
        self.maintenance.wake();
        written
    }

    pub(super) fn connected<T>(
        &self,
        timeout: Duration,
        work: impl FnOnce(&dyn Connection) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.writer.connect(timeout).and_then(|db| {
            self.writer.drain_or_warn(&*db, timeout)?;
            work(&*db)
        });
        outcome.map_err(|error| self.writer.named(error))
    }

    /// Reads one consistent state.
    pub(super) fn read<T>(&self, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.connected(READER_TIMEOUT, |db| db.transaction(Access::Read, || work(db)))
    }

    /// Like [`read`](Self::read), but it fails rather than leave out a row that waits for the database.
    pub(super) fn read_complete<T>(&self, work: impl FnOnce(&dyn Connection) -> Result<T>) -> Result<T> {
        self.writer.try_flush()?;
        let outcome = self.writer.connect(READER_TIMEOUT).and_then(|db| {
            self.writer.drain(&*db)?;
            db.transaction(Access::Read, || work(&*db))
        });
        outcome.map_err(|error| self.writer.named(error))
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
