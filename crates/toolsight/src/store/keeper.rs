//! The thread that does what writes put off: the backlog, the spool, indexes, retention and checkpoints.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::prune::{Retention, Sweep};
use super::writer::Writer;
use super::{Location, Result, index, lock};

/// A round is due after this many rows or bytes, or this long after the first of them.
const ROWS: i64 = index::BATCH;
const BYTES: i64 = 4 << 20;
const INTERVAL: Duration = Duration::from_secs(1);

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
    /// Whether the thread knows that there are rows since its last round.
    is_expecting: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
struct State {
    thread: Option<(SyncSender<Due>, JoinHandle<()>)>,
    rows: i64,
    bytes: i64,
}

/// When a round is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Due {
    Now,
    AfterInterval,
}

impl Keeper {
    pub fn new(writer: Arc<Writer>, retention: Retention) -> Self {
        Self { writer, retention, state: Mutex::default(), is_expecting: Arc::default() }
    }

    /// Counts a row that was written.
    pub fn note(&self, bytes: i64) {
        let mut state = lock(&self.state);
        state.rows += 1;
        state.bytes += bytes;
        let many_bytes = BYTES.min(self.retention.max_bytes.map_or(BYTES, |most| most as i64 / 8));
        if state.rows >= ROWS || state.bytes >= many_bytes {
            self.ask(&mut state, Due::Now);
        } else if !self.is_expecting.swap(true, Relaxed) {
            self.ask(&mut state, Due::AfterInterval);
        }
    }

    pub fn wake(&self) {
        self.ask(&mut lock(&self.state), Due::Now);
    }

    fn ask(&self, state: &mut State, due: Due) {
        if due == Due::Now {
            (state.rows, state.bytes) = (0, 0);
        }
        if state.thread.is_none() {
            let (sender, wakings) = mpsc::sync_channel(2);
            let (writer, retention, is_expecting) =
                (self.writer.clone(), self.retention, self.is_expecting.clone());
            let thread = std::thread::Builder::new().name("history".into());
            let thread = thread.spawn(move || keep(&writer, retention, &is_expecting, &wakings));
            state.thread = thread.ok().map(|it| (sender, it));
        }
        if let Some((sender, _)) = &state.thread {
            let _ = sender.try_send(due);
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

fn keep(writer: &Writer, retention: Retention, is_expecting: &AtomicBool, wakings: &Receiver<Due>) {
    let mut retry = FIRST_RETRY;
    let (mut is_running, mut is_first, mut is_behind) = (true, true, false);
    while is_running {
        is_running = match writer.failure() {
            None if is_behind => pause(wakings, SLOWEST_RETRY),
            None => wait_for_round(wakings, std::mem::take(&mut is_first)),
            Some(_) => pause(wakings, retry),
        };
        is_expecting.store(false, Relaxed);
        if writer.failure().is_some() {
            writer.make_room();
            if writer.flush(PATIENCE).is_err() {
                retry = SLOWEST_RETRY.min(retry * 2);
                continue;
            }
        }
        retry = FIRST_RETRY;
        // Nothing is lost if this fails: the next round, in any process, does the same work.
        is_behind = round(writer, retention, is_running).is_err();
    }
}

/// False if the keeper has been dropped.
fn wait_for_round(wakings: &Receiver<Due>, is_first: bool) -> bool {
    match wakings.recv() {
        Ok(Due::AfterInterval) if !is_first => {
            wakings.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Disconnected)
        }
        due => due.is_ok(),
    }
}

/// Waits out `time`, however often it is woken. False if the keeper has been dropped.
fn pause(wakings: &Receiver<Due>, time: Duration) -> bool {
    let end = Instant::now() + time;
    loop {
        if let Err(error) = wakings.recv_timeout(end.saturating_duration_since(Instant::now())) {
            return error == RecvTimeoutError::Timeout;
        }
    }
}

fn round(writer: &Writer, retention: Retention, is_running: bool) -> Result<()> {
    if matches!(&writer.location, Location::File(path) if !path.exists()) {
        // Someone has deleted the history, and only a call should make a new one.
        writer.reconnect();
        return Ok(());
    }
    let db = writer.connect(PATIENCE)?;
    match &writer.spool {
        Some(spool) if is_running => spool.turn_over(&*db)?,
        Some(spool) => spool.finish(&*db)?,
        None => {}
    }
    let upkeep = index::catch_up(&*db, index::BATCH / 2)
        .and_then(|()| Sweep::automatic(retention, Instant::now() + PRUNING_TIME).run(&*db));
    db.tidy().and(upkeep.map(drop))
}
