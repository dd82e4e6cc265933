//! The thread that does what writes put off: the backlog, indexes, retention and checkpoints.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::prune::{Retention, Sweep};
use super::writer::Writer;
use super::{Location, Result, index, lock};

/// A round is due after this many rows, bytes or seconds of writing.
const ROWS: i64 = index::BATCH;
const BYTES: i64 = 4 << 20;
const INTERVAL: Duration = Duration::from_secs(10);

const PATIENCE: Duration = Duration::from_secs(1);
/// How long one round may spend on retention, since a process that is ending waits for it.
const PRUNING_TIME: Duration = Duration::from_millis(500);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

/// It starts with the first write, and ends after a last round when it is dropped.
#[derive(Debug)]
pub struct Keeper {
    writer: Arc<Writer>,
    retention: Retention,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    thread: Option<(SyncSender<()>, JoinHandle<()>)>,
    rows: i64,
    bytes: i64,
    woken: Option<Instant>,
}

impl Keeper {
    pub fn new(writer: Arc<Writer>, retention: Retention) -> Self {
        Self { writer, retention, state: Mutex::default() }
    }

    /// Counts a row that was written.
    pub fn note(&self, bytes: i64) {
        let mut state = lock(&self.state);
        state.rows += 1;
        state.bytes += bytes;
        let many_bytes = BYTES.min(self.retention.max_bytes.map_or(BYTES, |most| most as i64 / 8));
        if state.rows >= ROWS
            || state.bytes >= many_bytes
            || state.woken.is_none_or(|it| it.elapsed() > INTERVAL)
        {
            drop(state);
            self.wake();
        }
    }

    pub fn wake(&self) {
        let mut state = lock(&self.state);
        (state.rows, state.bytes, state.woken) = (0, 0, Some(Instant::now()));
        if state.thread.is_none() {
            let (sender, wakings) = mpsc::sync_channel(1);
            let (writer, retention) = (self.writer.clone(), self.retention);
            let thread = std::thread::Builder::new().name("history".into());
            state.thread =
                thread.spawn(move || keep(&writer, retention, &wakings)).ok().map(|it| (sender, it));
        }
        if let Some((sender, _)) = &state.thread {
            let _ = sender.try_send(());
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((sender, thread)) = lock(&self.state).thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn keep(writer: &Writer, retention: Retention, wakings: &Receiver<()>) {
    let mut retry = FIRST_RETRY;
    let mut is_running = true;
    while is_running {
        is_running = match writer.failure() {
            None => wakings.recv().is_ok(),
            Some(_) => pause(wakings, retry),
        };
        if writer.failure().is_some() && writer.flush(PATIENCE).is_err() {
            retry = SLOWEST_RETRY.min(retry * 2);
            continue;
        }
        retry = FIRST_RETRY;
        // Nothing is lost if this fails: the next round, in any process, does the same work.
        let _ = round(writer, retention);
    }
}

/// Waits out `time`, however often it is woken. False if the keeper has been dropped.
fn pause(wakings: &Receiver<()>, time: Duration) -> bool {
    let end = Instant::now() + time;
    loop {
        if let Err(error) = wakings.recv_timeout(end.saturating_duration_since(Instant::now())) {
            return error == RecvTimeoutError::Timeout;
        }
    }
}

fn round(writer: &Writer, retention: Retention) -> Result<()> {
    if matches!(&writer.location, Location::File(path) if !path.exists()) {
        // Someone has deleted the history, and rows written to the open file would reach no reader.
        writer.reconnect();
        return Ok(());
    }
    let db = writer.pool.get(PATIENCE)?;
    let upkeep = index::catch_up(&*db, index::BATCH / 2)
        .and_then(|()| Sweep::automatic(retention, Instant::now() + PRUNING_TIME).run(&*db));
    db.tidy().and(upkeep.map(drop))
}
