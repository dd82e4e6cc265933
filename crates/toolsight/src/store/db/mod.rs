//! The little that differs between the two databases. All other SQL is common to both.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Mutex;
use std::time::Duration;

pub use sqlite::spool_folder;

use super::{Location, Result, StoreError, lock};

/// Why a write failed that timed out waiting for another writer.
pub const LOCKED: &str = "it is locked by another process";
const IDLE_CONNECTIONS: usize = 4;
const SCHEMA: &str = concat!(include_str!("schema.sql"), include_str!("retention.sql"));
const RETENTION_TABLES: &str = include_str!("retention.sql");

/// A run's lock. Dropping it releases it, and so does the end of the process.
#[derive(Debug)]
pub struct RunLock {
    _held: Box<dyn Debug + Send + Sync>,
}

/// Statements that make tables, given one database's words for a serial key, a number, bytes, the `indexed` of a new row, and
/// a table that is kept in the order of its key.
fn tables(sql: &str, words: [&str; 5]) -> String {
    let blanks = ["{SERIAL}", "{INT}", "{BYTES}", "{INDEXED}", "{CLUSTERED}"].into_iter().zip(words);
    blanks.fold(sql.to_owned(), |sql, (blank, word)| sql.replace(blank, word))
}

/// A parameter of a statement, or a column of its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<Option<i64>> for Value<'_> {
    fn from(number: Option<i64>) -> Self {
        number.map_or(Self::Null, Self::Int)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

/// The values of a row of the journal, after its `seq` and `indexed`.
pub type RowValues<'a> = [Value<'a>; 15];

/// One row of an answer. A column of another type reads as empty.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a>(pub &'a [Value<'a>]);

impl<'a> Row<'a> {
    pub fn optional_int(self, column: usize) -> Option<i64> {
        if let Value::Int(number) = self.0[column] { Some(number) } else { None }
    }

    pub fn int(self, column: usize) -> i64 {
        self.optional_int(column).unwrap_or(0)
    }

    pub fn text(self, column: usize) -> &'a str {
        if let Value::Text(text) = self.0[column] { text } else { "" }
    }

    pub fn bytes(self, column: usize) -> &'a [u8] {
        if let Value::Bytes(bytes) = self.0[column] { bytes } else { &[] }
    }
}

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading one consistent state.
    Read,
    /// Adding rows.
    Append,
    /// Changing indexes and totals, which one process does at a time.
    Maintain,
}

/// One connection. Parameters are written `?1`, `?2`.
pub trait Connection: Debug + Send {
    fn query(
        &self,
        sql: &str,
        values: &[Value<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()>;

    fn begin(&self, access: Access) -> Result<()>;

    fn is_in_transaction(&self) -> bool;

    fn has_table(&self, name: &str) -> Result<bool>;

    fn add_retention_tables(&self) -> Result<()>;

    /// Whether it is still open, and to the same database.
    fn is_reusable(&self) -> bool;

    /// How long to wait for another writer.
    fn set_timeout(&self, timeout: Duration) -> Result<()>;

    /// Adds rows to the journal. Several need a transaction around them.
    fn append(&self, rows: &[RowValues<'_>]) -> Result<()>;

    /// The size that retention goes by.
    fn used_bytes(&self) -> Result<i64>;

    /// Copies a long write-ahead log into the database, if that is ours to do.
    fn checkpoint(&self) -> Result<()> {
        Ok(())
    }

    /// Gives back the space of a write-ahead log that is ours to keep short.
    fn truncate_log(&self) -> Result<()> {
        Ok(())
    }

    /// Puts the database in order after many rows have come or gone: space given back, statistics renewed.
    fn compact(&self) -> Result<()>;
}

impl dyn Connection + '_ {
    pub fn execute(&self, sql: &str, values: &[Value<'_>]) -> Result<()> {
        self.query(sql, values, &mut |_| Ok(()))
    }

    pub fn all<T>(
        &self,
        sql: &str,
        values: &[Value<'_>],
        mut read: impl FnMut(Row<'_>) -> T,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, values, &mut |row| {
            rows.push(read(row));
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn one<T>(
        &self,
        sql: &str,
        values: &[Value<'_>],
        read: impl FnMut(Row<'_>) -> T,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    /// The number that a query gives; `None` for NULL or no row.
    pub fn number(&self, sql: &str, values: &[Value<'_>]) -> Result<Option<i64>> {
        Ok(self.one(sql, values, |row| row.optional_int(0))?.flatten())
    }

    pub fn transaction<T, E: From<StoreError>>(
        &self,
        access: Access,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.begin(access)?;
        let outcome = work().and_then(|value| Ok(self.execute("COMMIT", &[]).map(|()| value)?));
        if outcome.is_err() {
            let _ = self.execute("ROLLBACK", &[]);
        }
        outcome
    }
}

/// Numbers for `IN (…)`, which PostgreSQL does not allow to be empty.
pub fn number_list(numbers: impl IntoIterator<Item = i64>) -> String {
    let list = numbers.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    if list.is_empty() { "NULL".to_owned() } else { list }
}

/// A database that connections can be made to.
trait Database: Debug + Send + Sync {
    /// Connects, checks the format, and makes the tables if there are none.
    fn connect(&self, timeout: Duration) -> Result<Box<dyn Connection>>;

    fn try_lock(&self, key: i64) -> Result<Option<RunLock>>;
}

/// Connections to one database, made when they are first needed.
#[derive(Debug)]
pub struct Pool {
    database: Result<Box<dyn Database>>,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

impl Pool {
    pub fn new(location: &Location) -> Self {
        let database: Result<Box<dyn Database>> = match location {
            Location::File(path) => Ok(Box::new(sqlite::File::new(path))),
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => postgres::Postgres::new(url).map(|server| Box::new(server) as _),
            #[cfg(not(feature = "postgres"))]
            Location::Postgres(_) => {
                Err("this build has no PostgreSQL; turn on the `postgres` feature".into())
            }
        };
        Self { database, idle: Mutex::default() }
    }

    fn database(&self) -> Result<&dyn Database> {
        self.database.as_deref().map_err(StoreError::clone)
    }

    pub fn get(&self, timeout: Duration) -> Result<PooledConnection<'_>> {
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(|connection| connection.is_reusable());
        let is_new = idle.is_none();
        let connection = idle.map_or_else(|| self.database()?.connect(timeout), Ok)?;
        connection.set_timeout(timeout)?;
        Ok(PooledConnection { pool: self, connection: Some(connection), is_new })
    }

    pub fn has_connection(&self) -> bool {
        !lock(&self.idle).is_empty()
    }

    /// Closes the idle connections, since what they are connected to may be gone.
    pub fn clear(&self) {
        let _closed_after_unlocking = std::mem::take(&mut *lock(&self.idle));
    }

    pub fn try_lock(&self, key: i64) -> Result<Option<RunLock>> {
        self.database()?.try_lock(key)
    }
}

/// A connection that goes back to its pool.
#[derive(Debug)]
pub struct PooledConnection<'a> {
    pool: &'a Pool,
    connection: Option<Box<dyn Connection>>,
    /// Whether it has never been used before.
    pub is_new: bool,
}

impl Deref for PooledConnection<'_> {
    type Target = dyn Connection;

    fn deref(&self) -> &Self::Target {
        self.connection.as_deref().expect("it has its connection until it is dropped")
    }
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        let mut idle = lock(&self.pool.idle);
        if idle.len() < IDLE_CONNECTIONS {
            idle.extend(self.connection.take_if(|connection| !connection.is_in_transaction()));
        }
    }
}
