//! Run locks, as advisory locks of one session. The server frees them when that session ends.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::session::{Server, Session};
use super::{ANSWER_TIME, SESSION};
use crate::store::{Result, RunLock, lock};

#[derive(Debug)]
pub struct Locks {
    server: Arc<Server>,
    session: Mutex<Option<Arc<Session>>>,
    /// The server lets a session take a lock again, so the threads that share it take turns here.
    held: Mutex<HashSet<i64>>,
}

impl Locks {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, session: Mutex::default(), held: Mutex::default() }
    }

    pub fn try_lock(self: &Arc<Self>, key: i64) -> Result<Option<RunLock>> {
        if !lock(&self.held).insert(key) {
            return Ok(None);
        }
        let mut held = Held { locks: self.clone(), key, session: None };
        let session = self.session()?;
        session.query("SELECT 1 WHERE pg_try_advisory_lock($1)", &[key.into()], ANSWER_TIME, &mut |_| {
            held.session = Some(session.clone());
            Ok(())
        })?;
        Ok(held.session.is_some().then(|| RunLock { _held: Box::new(held) }))
    }

    fn session(&self) -> Result<Arc<Session>> {
        let mut current = lock(&self.session);
        match current.as_ref().filter(|session| session.is_open()) {
            Some(session) => Ok(session.clone()),
            None => Ok(current.insert(Arc::new(self.server.connect(SESSION)?)).clone()),
        }
    }
}

#[derive(Debug)]
struct Held {
    locks: Arc<Locks>,
    key: i64,
    /// `None` if the server did not give the lock.
    session: Option<Arc<Session>>,
}

impl Drop for Held {
    /// It does not wait for the server, since a lock may be dropped on an async thread.
    fn drop(&mut self) {
        if let Some((session, runtime)) = self.session.take().zip(self.locks.server.runtime().ok()) {
            let sql = format!("SELECT pg_advisory_unlock('{}'::bigint)", self.key);
            runtime.spawn(async move { session.client.batch_execute(&sql).await });
        }
        lock(&self.locks.held).remove(&self.key);
    }
}
