//! PostgreSQL, for replicas that share one history. The tables are in a schema of their own, `toolsight`.

mod locks;
mod options;
mod session;
mod settings;
mod tls;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use locks::Locks;
use session::{Server, Session};
use settings::Settings;

use super::{Access, Connection, Database, RETENTION_TABLES, Row, RowValues, RunLock, SCHEMA, Value, tables};
use crate::store::{Result, format};

const WORDS: [&str; 5] = ["BIGINT GENERATED ALWAYS AS IDENTITY", "BIGINT", "BYTEA", "1", ""];

/// How long an answer may take, beyond any wait for a lock.
const ANSWER_TIME: Duration = Duration::from_millis(1500);

/// The server ends a transaction whose client has gone quiet, since it may hold a lock that all need, and
/// finds dead clients within a minute, which frees their runs.
const SESSION: &str = "SET search_path = toolsight; SET jit = off; SET idle_in_transaction_session_timeout = '60s'; \
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3";

/// A row takes its position under a lock that lasts until its commit, so positions appear in order and a
/// reader that goes by position misses none. Rows are indexed at once, so the index of fresh ones is empty.
const ADDITIONS: &str = "
    CREATE FUNCTION take_turn() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN PERFORM pg_advisory_xact_lock(1953720679, 2); RETURN NULL; END $$;
    CREATE TRIGGER take_turn BEFORE INSERT ON journal FOR EACH STATEMENT EXECUTE FUNCTION take_turn();
    CREATE INDEX journal_fresh ON journal (seq) WHERE indexed = 0;
    ALTER TABLE journal SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);";
const MIGRATION_LOCK: &str = "SELECT pg_advisory_xact_lock(1953720679, 1)";

#[derive(Debug)]
pub struct Postgres {
    server: Arc<Server>,
    locks: Arc<Locks>,
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self> {
        let server = Arc::new(Server::new(Settings::parse(url)?));
        Ok(Self { locks: Arc::new(Locks::new(server.clone())), server })
    }
}

impl Database for Postgres {
    fn connect(&self, timeout: Duration) -> Result<Box<dyn Connection>> {
        let session = self.server.connect(SESSION)?;
        let connection =
            PostgresConnection { session, timeout: Cell::new(None), is_in_transaction: Cell::new(false) };
        connection.prepare_tables()?;
        connection.set_timeout(timeout)?;
        Ok(Box::new(connection))
    }

    fn try_lock(&self, key: i64) -> Result<Option<RunLock>> {
        self.locks.try_lock(key)
    }
}

#[derive(Debug)]
struct PostgresConnection {
    session: Session,
    timeout: Cell<Option<Duration>>,
    is_in_transaction: Cell<bool>,
}

impl PostgresConnection {
    fn db(&self) -> &dyn Connection {
        self
    }

    fn deadline(&self) -> Duration {
        ANSWER_TIME + 2 * self.timeout.get().unwrap_or(ANSWER_TIME)
    }

    /// Of replicas that start together, one makes the tables while the others wait.
    fn prepare_tables(&self) -> Result<()> {
        if !self.has_table("state")? {
            self.db().transaction(Access::Append, || {
                self.db().execute(MIGRATION_LOCK, &[])?;
                if self.has_table("state")? {
                    return Ok(());
                }
                // `IF NOT EXISTS` would need a right that the user of a prepared schema may lack.
                if self
                    .db()
                    .one("SELECT 1 FROM pg_namespace WHERE nspname = 'toolsight'", &[], |_| ())?
                    .is_none()
                {
                    self.db().execute("CREATE SCHEMA toolsight", &[])?;
                }
                self.session.run(&(tables(SCHEMA, WORDS) + ADDITIONS), self.deadline())
            })?;
        }
        format::check_version(self.db().number("SELECT format FROM state", &[])?.unwrap_or(0))
    }
}

impl Connection for PostgresConnection {
    fn query(
        &self,
        sql: &str,
        values: &[Value<'_>],
        each: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        if matches!(sql, "COMMIT" | "ROLLBACK") {
            self.is_in_transaction.set(false);
        }
        self.session.query(&sql.replace('?', "$"), values, self.deadline(), each)
    }

    fn begin(&self, access: Access) -> Result<()> {
        self.is_in_transaction.set(true);
        let sql = match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Access::Append => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Access::Maintain => "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT FROM state FOR UPDATE",
        };
        self.session.run(sql, self.deadline())
    }

    fn is_in_transaction(&self) -> bool {
        self.is_in_transaction.get()
    }

    fn has_table(&self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'toolsight' AND tablename = ?1";
        Ok(self.db().one(sql, &[name.into()], |_| ())?.is_some())
    }

    fn add_retention_tables(&self) -> Result<()> {
        self.session.run(&tables(RETENTION_TABLES, WORDS), self.deadline())
    }

    fn is_reusable(&self) -> bool {
        self.session.is_open()
    }

    fn set_timeout(&self, timeout: Duration) -> Result<()> {
        if self.timeout.replace(Some(timeout)) == Some(timeout) {
            return Ok(());
        }
        self.session.run(&format!("SET lock_timeout = {}", timeout.as_millis().max(1)), ANSWER_TIME)
    }

    fn append(&self, rows: &[RowValues<'_>]) -> Result<()> {
        let mut places = (1..).map(|place| format!(", ?{place}"));
        let mut tuple = |row: &RowValues<'_>| {
            format!("(DEFAULT, 1{})", places.by_ref().take(row.len()).collect::<String>())
        };
        let tuples: Vec<_> = rows.iter().map(&mut tuple).collect();
        self.db().execute(&format!("INSERT INTO journal VALUES {}", tuples.join(", ")), rows.as_flattened())
    }

    /// Not the tables' size on disk, which stays the same when rows are removed.
    fn used_bytes(&self) -> Result<i64> {
        let sql = "SELECT bytes + (SELECT coalesce(sum(size), 0)::bigint FROM journal \
            WHERE seq > indexed_to AND seq <= (SELECT max(seq) FROM journal)) FROM state";
        Ok(self.db().number(sql, &[])?.unwrap_or(0))
    }

    fn compact(&self) -> Result<()> {
        self.session.run("VACUUM ANALYZE journal, parts, tallies, runs, sieves", Duration::from_secs(600))
    }
}
