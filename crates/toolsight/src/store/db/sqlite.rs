//! SQLite in WAL mode: a commit survives the death of the process without waiting for the disk.

use std::fs::{OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags};

use super::{
    Access, Connection, Database, LOCKED, RETENTION_TABLES, Row, RowValues, RunLock, SCHEMA, Value, tables,
};
use crate::locking::HeldFile;
use crate::os::{file_identity, free_bytes, open_private};
use crate::store::format::{self, VERSION};
use crate::store::{Result, StoreError, lock};

/// "tsig", in the file's header.
const APPLICATION_ID: i64 = 0x7473_6967;

const WORDS: [&str; 5] = ["INTEGER", "INTEGER", "BLOB", "0", "WITHOUT ROWID"];

const READ_ONLY: &str = "it is read-only; use a copy in a folder where you can write";

const SETTINGS: &str = "PRAGMA synchronous = NORMAL; \
    PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -384; PRAGMA trusted_schema = OFF;";

const PAGE_BYTES: u64 = 8192;
/// The length of the log, in pages, at which a writer no longer leaves the checkpoint to the background.
const LONGEST_LOG: u64 = 32768;
/// The pages that the log gains between checkpoints. After each, one writer waits for the disk.
const CHECKPOINT_PAGES: i64 = 1024;
/// The length of the log, in pages, at which writers are held up so that it can start over.
const LONG_LOG: i64 = 4096;

/// Runs share this many lock files. Two that meet on one only wait for each other.
const LOCK_FILES: i64 = 4096;

/// The position after both the last row and the last indexed one, which may have been pruned.
const APPEND: &str = "INSERT INTO journal VALUES (\
    (SELECT max(indexed_to, coalesce((SELECT max(seq) FROM journal), 0)) + 1 FROM state), \
    0, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)";

/// SQLite's own handler sleeps for whole milliseconds, and most writers are done in a few microseconds.
fn wait_briefly(timeout: Arc<Mutex<Duration>>) -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |attempts| {
        if attempts == 0 {
            since = Instant::now();
        }
        let waits = since.elapsed() < *lock(&timeout);
        if waits {
            std::thread::sleep(Duration::from_micros(20 * attempts.clamp(1, 100) as u64));
        }
        waits
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => LOCKED.into(),
            Some(ErrorCode::ReadOnly) => READ_ONLY.into(),
            Some(ErrorCode::DiskFull) => "the disk is full".into(),
            Some(ErrorCode::NotADatabase) => "it is not a history file; name another file".into(),
            Some(ErrorCode::DatabaseCorrupt) => "the file is damaged; move it away to start a new one".into(),
            _ => Self(error.to_string()),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}

/// The path of something that belongs to a database. Like SQLite's log, it is beside the file itself and not
/// beside a link to it.
fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.canonicalize().unwrap_or_else(|_| database.to_owned()).into_os_string();
    path.push(suffix);
    path.into()
}

pub fn spool_folder(database: &Path) -> PathBuf {
    beside(database, "-spool")
}

#[derive(Debug)]
pub struct File(PathBuf);

impl File {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Makes the file ourselves, since SQLite would let everyone read it. Its log inherits the rights.
    fn create(&self) -> Result<()> {
        // Closing any handle of a file drops this process's locks on it, so none may be held by then.
        static CREATING: Mutex<()> = Mutex::new(());
        let _alone = lock(&CREATING);
        if self.0.is_dir() {
            return Err("it is a folder; name a file".into());
        }
        if self.0.exists() {
            return Ok(());
        }
        match open_private(&self.0, OpenOptions::new().create_new(true)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists || !self.0.exists() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Even a reader must make the log, unless it is told that nobody writes. With no log there, nobody does.
    fn open_immutable(&self) -> rusqlite::Result<rusqlite::Connection> {
        let path = percent_encode(self.0.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        rusqlite::Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)
    }
}

impl Database for File {
    fn connect(&self, timeout: Duration) -> Result<Box<dyn Connection>> {
        self.create()?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut inner = rusqlite::Connection::open_with_flags(&self.0, flags)?;
        let timeout = Arc::new(Mutex::new(timeout));
        inner.busy_handler(Some(wait_briefly(timeout.clone())))?;
        let refusal = inner
            .query_row("PRAGMA schema_version", [], |_| Ok(()))
            .err()
            .and_then(|it| it.sqlite_error_code());
        if refusal == Some(ErrorCode::DatabaseBusy) {
            return Err(LOCKED.into());
        }
        let is_immutable = matches!(refusal, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
            && !beside(&self.0, "-wal").exists();
        if is_immutable {
            inner = self.open_immutable()?;
        }
        inner.set_prepared_statement_cache_capacity(32);
        let sqlite =
            Sqlite { inner, timeout, is_immutable, path: self.0.clone(), identity: file_identity(&self.0) };
        let has_tables = sqlite.has_tables()?;
        // A log that filled the disk would leave no room to copy it into the file, and so could never be emptied.
        let longest_log =
            free_bytes(&self.0).map_or(LONGEST_LOG, |free| (free / 4 / PAGE_BYTES).clamp(64, LONGEST_LOG));
        sqlite.inner.execute_batch(&format!("{SETTINGS} PRAGMA wal_autocheckpoint = {longest_log};"))?;
        if !has_tables {
            // If another process made them, its calls may be what kept us from the lock.
            sqlite.make_tables().or_else(|error| if sqlite.has_tables()? { Ok(()) } else { Err(error) })?;
        }
        Ok(Box::new(sqlite))
    }

    fn try_lock(&self, key: i64) -> Result<Option<RunLock>> {
        let path = beside(&self.0, "-locks").join(key.rem_euclid(LOCK_FILES).to_string());
        let file = open_private(&path, OpenOptions::new().create(true))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(RunLock { _held: Box::new(HeldFile(file)) })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

#[derive(Debug)]
struct Sqlite {
    inner: rusqlite::Connection,
    timeout: Arc<Mutex<Duration>>,
    /// It would not see later writes, so it is used only once.
    is_immutable: bool,
    path: PathBuf,
    /// Once another file has the path, or none, rows written here would reach no reader.
    identity: Option<(u64, u64)>,
}

impl Sqlite {
    fn db(&self) -> &dyn Connection {
        self
    }

    /// Refuses a file that is newer or someone else's, before anything is written to it.
    fn has_tables(&self) -> Result<bool> {
        let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
            FROM pragma_application_id, pragma_user_version";
        let [application, version, objects] =
            self.db().one(sql, &[], |row| [0, 1, 2].map(|column| row.int(column)))?.unwrap_or_default();
        if application != APPLICATION_ID && objects > 0 {
            return Err("it is another program's database; name another file".into());
        }
        format::check_version(version)?;
        Ok(objects > 0)
    }

    fn make_tables(&self) -> Result<()> {
        self.inner.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}"))?;
        // Changing the mode needs a lock that SQLite will not wait for.
        let deadline = Instant::now() + *lock(&self.timeout);
        while let Err(error) = self.db().execute("PRAGMA journal_mode = WAL", &[]) {
            if Instant::now() > deadline {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.db().transaction(Access::Maintain, || {
            if self.has_tables()? {
                return Ok(());
            }
            // A spool that is older than the tables belongs to a history that was deleted.
            match std::fs::remove_dir_all(spool_folder(&self.path)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
            let header =
                format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
            Ok(self.inner.execute_batch(&(tables(SCHEMA, WORDS) + &header))?)
        })
    }

    fn pages(&self, kind: &str) -> Result<i64> {
        Ok(self.db().number(&format!("PRAGMA {kind}"), &[])?.unwrap_or(0))
    }
}

impl Connection for Sqlite {
    fn query(
        &self,
        sql: &str,
        values: &[Value<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.inner.prepare_cached(sql)?;
        let columns = statement.column_count();
        let mut rows =
            statement.query(rusqlite::params_from_iter(values.iter().map(|value| match *value {
                Value::Null => ValueRef::Null,
                Value::Int(number) => ValueRef::Integer(number),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
                Value::Bytes(bytes) => ValueRef::Blob(bytes),
            })))?;
        while let Some(row) = rows.next()? {
            let value = |column| match row.get_ref(column) {
                Ok(ValueRef::Integer(number)) => Value::Int(number),
                Ok(ValueRef::Text(text)) => Value::Text(str::from_utf8(text).unwrap_or_default()),
                Ok(ValueRef::Blob(bytes)) => Value::Bytes(bytes),
                _ => Value::Null,
            };
            each(Row(&(0..columns).map(value).collect::<Vec<_>>()))?;
        }
        Ok(())
    }

    fn begin(&self, access: Access) -> Result<()> {
        self.db().execute(if access == Access::Read { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[])
    }

    fn is_in_transaction(&self) -> bool {
        !self.inner.is_autocommit()
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        Ok(self.db().number("SELECT 1 FROM sqlite_schema WHERE name = ?1", &[name.into()])?.is_some())
    }

    fn add_retention_tables(&self) -> Result<()> {
        Ok(self.inner.execute_batch(&tables(RETENTION_TABLES, WORDS))?)
    }

    fn is_reusable(&self) -> bool {
        !self.is_immutable && file_identity(&self.path) == self.identity
    }

    fn set_timeout(&self, timeout: Duration) -> Result<()> {
        *lock(&self.timeout) = timeout;
        Ok(())
    }

    fn append(&self, rows: &[RowValues<'_>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.db().execute(APPEND, row))
    }

    fn used_bytes(&self) -> Result<i64> {
        Ok((self.pages("page_count")? - self.pages("freelist_count")?) * self.pages("page_size")?)
    }

    fn checkpoint(&self) -> Result<()> {
        let checkpoint = || self.db().one("PRAGMA wal_checkpoint(PASSIVE)", &[], |row| row.int(1));
        let uncopied = self.db().one("PRAGMA wal_checkpoint(NOOP)", &[], |row| row.int(1) - row.int(2))?;
        if uncopied > Some(CHECKPOINT_PAGES) && checkpoint()? > Some(LONG_LOG) {
            // The log starts over only once all of it is copied, which steady writers never let happen.
            // A second pass leaves little to copy while they wait.
            checkpoint()?;
            let timeout = std::mem::replace(&mut *lock(&self.timeout), Duration::from_millis(20));
            let restarted = self.db().execute("PRAGMA wal_checkpoint(RESTART)", &[]);
            *lock(&self.timeout) = timeout;
            restarted?;
        }
        Ok(())
    }

    fn truncate_log(&self) -> Result<()> {
        self.db().execute("PRAGMA wal_checkpoint(TRUNCATE)", &[])
    }

    fn compact(&self) -> Result<()> {
        // Whoever removes every record expects none of their bytes to stay.
        let is_emptied = self.db().number("SELECT max(seq) FROM journal", &[])?.is_none();
        if is_emptied || self.pages("freelist_count")? * 4 > self.pages("page_count")? {
            self.db().execute("VACUUM", &[])?;
        }
        self.truncate_log()
    }
}
