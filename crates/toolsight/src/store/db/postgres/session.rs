//! Blocking use of the async client. Its sockets are served by a thread of their own, so a caller may be on
//! any thread, inside a runtime or not.

use std::error::Error;
use std::fmt;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinHandle};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::settings::Settings;
use super::{ANSWER_TIME, tls};
use crate::store::db::{LOCKED, Row, Value};
use crate::store::{Result, StoreError, lock};

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(refusal) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => LOCKED.into(),
            Some(refusal) => refusal.message().into(),
            None => {
                let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
                Self(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        }
    }
}

type Attempt = JoinHandle<Result<(Client, AbortHandle)>>;

/// A server, and the thread that talks to it.
#[derive(Debug)]
pub struct Server {
    settings: Settings,
    /// Dropping the sender ends the thread.
    runtime: Mutex<Option<(Handle, oneshot::Sender<()>)>>,
    /// An attempt that its caller gave up on. The next one takes it over, since starting anew would keep a
    /// slow server too busy to ever let anyone in.
    unfinished: Mutex<Option<Attempt>>,
}

impl Server {
    pub fn new(settings: Settings) -> Self {
        Self { settings, runtime: Mutex::default(), unfinished: Mutex::default() }
    }

    pub fn runtime(&self) -> Result<Handle> {
        let mut started = lock(&self.runtime);
        if let Some((handle, _)) = &*started {
            return Ok(handle.clone());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (handle, (sender, dropped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::Builder::new().name("postgres".into()).spawn(move || runtime.block_on(dropped))?;
        *started = Some((handle.clone(), sender));
        Ok(handle)
    }

    /// Connects, and runs `setup`.
    pub fn connect(&self, setup: &str) -> Result<Session> {
        let earlier = lock(&self.unfinished).take();
        let mut attempt = earlier.map_or_else(|| self.start_connecting(), Ok)?;
        let connected = match wait(&mut attempt, self.settings.connect_time()) {
            Ok(connected) => connected,
            Err(error) => {
                *lock(&self.unfinished) = Some(attempt);
                return Err(error);
            }
        };
        let (client, socket) = connected.map_err(|error| StoreError(error.to_string()))??;
        let session = Session { client, socket, is_stuck: AtomicBool::new(false) };
        session.run(setup, ANSWER_TIME)?;
        Ok(session)
    }

    fn start_connecting(&self) -> Result<Attempt> {
        let (config, tls) = (self.settings.config.clone(), tls::connector(&self.settings)?);
        let limit = self.settings.connect_time() * 5;
        Ok(self.runtime()?.spawn(async move {
            let connected = tokio::time::timeout(limit, config.connect(tls)).await;
            let (client, connection) = connected.map_err(|_| "the server does not answer")??;
            Ok((client, tokio::spawn(connection).abort_handle()))
        }))
    }
}

/// One connection.
pub struct Session {
    pub client: Client,
    socket: AbortHandle,
    is_stuck: AtomicBool,
}

impl Session {
    pub fn is_open(&self) -> bool {
        !self.is_stuck.load(Relaxed) && !self.client.is_closed()
    }

    /// Runs statements that have no parameters and whose answers do not matter.
    pub fn run(&self, sql: &str, time: Duration) -> Result<()> {
        self.ask(self.client.batch_execute(sql), time)
    }

    pub fn query(
        &self,
        sql: &str,
        values: &[Value<'_>],
        time: Duration,
        each: &mut dyn FnMut(Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let parameters: Vec<_> = values.iter().map(parameter).collect();
        self.ask(self.client.query_typed(sql, &parameters), time)?.iter().try_for_each(|row| {
            let value = |(place, column): (usize, &tokio_postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get::<_, i64>(place).map_or(Value::Null, Value::Int),
                Type::TEXT => row.try_get(place).map_or(Value::Null, Value::Text),
                Type::BYTEA => row.try_get(place).map_or(Value::Null, Value::Bytes),
                _ => Value::Null,
            };
            each(Row(&row.columns().iter().enumerate().map(value).collect::<Vec<_>>()))
        })
    }

    /// A connection that has missed a deadline is closed, since its later answers would queue behind that one.
    fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
        time: Duration,
    ) -> Result<T> {
        let answer = wait(request, time).inspect_err(|_| {
            self.is_stuck.store(true, Relaxed);
            self.socket.abort();
        });
        Ok(answer??)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Session").field("is_open", &self.is_open()).finish()
    }
}

/// Only whole numbers are ever NULL.
fn parameter<'a>(value: &'a Value<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match value {
        Value::Null => (&None::<i64>, Type::INT8),
        Value::Int(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Tokio's own `block_on` panics inside a runtime, and ours are futures that only wait for another thread.
fn wait<T>(future: impl Future<Output = T>, time: Duration) -> Result<T> {
    let (waker, end) = (Waker::from(Arc::new(Unpark(std::thread::current()))), Instant::now() + time);
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(value);
        }
        match end.checked_duration_since(Instant::now()) {
            Some(left) => std::thread::park_timeout(left),
            None => {
                return Err(StoreError(format!("the server did not answer in {:.1} s", time.as_secs_f64())));
            }
        }
    }
}
