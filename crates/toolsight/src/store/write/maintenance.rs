//! The thread that does what writes put off: the backlog, the spool, indexes, retention and checkpoints.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::{LONG_TIMEOUT, Writer};
use crate::store::{Location, Result, index, retention};

/// The pause between two rounds, and after one that failed.
const PAUSE: Duration = Duration::from_millis(200);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// How long a round waits for another writer, and spends on retention. A process that is ending waits for it.
const TIMEOUT: Duration = Duration::from_millis(500);

/// It starts with the first write, sleeps while there are none, and ends after a last round when it is dropped.
#[derive(Debug)]
pub struct Maintenance {
    writer: Arc<Writer>,
    thread: OnceLock<Option<Thread>>,
}

#[derive(Debug)]
struct Thread {
    /// Holds a message if there was a write since the last round began.
    writes: SyncSender<()>,
    /// Sends nothing. Dropping it ends a pause.
    running: Sender<()>,
    handle: JoinHandle<()>,
}

impl Maintenance {
    pub fn new(writer: Arc<Writer>) -> Self {
        Self { writer, thread: OnceLock::new() }
    }

    /// Asks for a round soon.
    pub fn wake(&self) {
        let start = || {
            let ((writes, written), (running, stopped)) = (mpsc::sync_channel(1), mpsc::channel());
            let (writer, builder) = (self.writer.clone(), std::thread::Builder::new().name("history".into()));
            let handle = builder.spawn(move || run(&writer, &written, &stopped)).ok()?;
            Some(Thread { writes, running, handle })
        };
        if let Some(thread) = self.thread.get_or_init(start) {
            let _ = thread.writes.try_send(());
        }
    }
}

impl Drop for Maintenance {
    fn drop(&mut self) {
        if let Some(Thread { writes, running, handle }) = self.thread.take().flatten() {
            drop((writes, running));
            let _ = handle.join();
        }
    }
}

fn run(writer: &Writer, written: &Receiver<()>, stopped: &Receiver<()>) {
    while written.recv().is_ok() {
        // Nothing is lost if a round fails: the next one, in any process, does the same work.
        while round(writer).is_err() {
            if stopped.recv_timeout(PAUSE_AFTER_FAILURE) == Err(RecvTimeoutError::Disconnected) {
                let _ = writer.flush(LONG_TIMEOUT);
                return;
            }
        }
        let _ = stopped.recv_timeout(PAUSE);
    }
}

fn round(writer: &Writer) -> Result<()> {
    writer.flush(TIMEOUT)?;
    if matches!(&writer.location, Location::File(path) if !path.exists()) {
        // Someone has deleted the history, and only a call should make a new one.
        writer.pool.clear();
        return Ok(());
    }
    let db = writer.connect(TIMEOUT)?;
    let work = || {
        writer.drain(&*db)?;
        index::catch_up(&*db, index::BATCH / 2)?;
        retention::Policy::extend(&*db, writer.retention)?
            .limits()
            .enforce(&*db, Some(Instant::now() + TIMEOUT))
    };
    work().and(db.checkpoint())
}
