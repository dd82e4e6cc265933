//! The little that differs between the two databases. All other SQL is common to both.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Mutex;
use std::time::Duration;

pub use sqlite::beside;

use super::{Location, Result, RunLock, StoreError, lock};

/// Why a write failed that ran out of patience.
pub const LOCKED: &str = "it is locked by another process";
const IDLE_CONNECTIONS: usize = 4;

/// The tables, given one database's words for a serial key, a number, bytes, the `indexed` of a new row, and
/// a table that is kept in the order of its key.
fn schema(words: [&str; 5]) -> String {
    let blanks = ["{SERIAL}", "{INT}", "{BYTES}", "{INDEXED}", "{CLUSTERED}"].into_iter().zip(words);
    blanks.fold(include_str!("schema.sql").to_owned(), |sql, (blank, word)| sql.replace(blank, word))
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
pub type NewRow<'a> = [Value<'a>; 15];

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
pub enum Purpose {
    /// Reading one consistent state.
    Read,
    /// Adding rows.
    Append,
    /// Changing indexes and totals, which one process does at a time.
    Upkeep,
}

/// One connection. Parameters are written `?1`, `?2`.
pub trait Connection: Debug + Send {
    fn query(
        &self,
        sql: &str,
        values: &[Value<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()>;

    fn begin(&self, purpose: Purpose) -> Result<()>;

    /// Whether it is fit to use again: open, to the same database, and not in a transaction.
    fn is_sound(&self) -> bool;

    /// How long to wait for another writer.
    fn set_patience(&self, patience: Duration) -> Result<()>;

    /// Adds rows to the journal. Several need a transaction around them.
    fn append(&self, rows: &[NewRow<'_>]) -> Result<()>;

    /// The size that retention goes by.
    fn used_bytes(&self) -> Result<i64>;

    /// Does the housekeeping that writes put off.
    fn tidy(&self) -> Result<()>;

    /// Gives back the space of a write-ahead log that is ours to keep short.
    fn empty_log(&self) -> Result<()> {
        Ok(())
    }

    /// Puts the database in order after many rows have come or gone: space given back, statistics renewed.
    fn settle(&self) -> Result<()>;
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
        purpose: Purpose,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.begin(purpose)?;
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
    fn connect(&self, patience: Duration) -> Result<Box<dyn Connection>>;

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

    pub fn get(&self, patience: Duration) -> Result<Lease<'_>> {
        let mut all_idle = std::iter::from_fn(|| lock(&self.idle).pop()).peekable();
        let had_any = all_idle.peek().is_some();
        let idle = all_idle.find(|connection| connection.is_sound());
        let is_replacement = had_any && idle.is_none();
        let connection = idle.map_or_else(|| self.database()?.connect(patience), Ok)?;
        connection.set_patience(patience)?;
        Ok(Lease { pool: self, connection: Some(connection), is_replacement })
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
pub struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Box<dyn Connection>>,
    /// Whether the earlier connections were no longer sound, so that this may be another database.
    pub is_replacement: bool,
}

impl Deref for Lease<'_> {
    type Target = dyn Connection;

    fn deref(&self) -> &Self::Target {
        self.connection.as_deref().expect("a lease has its connection until it is dropped")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut idle = lock(&self.pool.idle);
        if idle.len() < IDLE_CONNECTIONS {
            idle.extend(self.connection.take_if(|connection| connection.is_sound()));
        }
    }
}
