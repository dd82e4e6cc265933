//! Holds the server back while its answers would pile up here. That time is not the server's, so deadlines stand still.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::{Link, Shared, Upstream};
use crate::mcp::lock;

/// The server is not read while results of this size wait to be judged, if they are more than `FEW_RESULTS`.
const UNJUDGED_BYTES: usize = 32 << 20;
/// So many never hold it back, whatever their size: a large result must not stall the calls beside it.
const FEW_RESULTS: usize = 2;
/// Smaller results are judged as they come.
const COUNTED_FROM_BYTES: usize = 32 << 10;

/// How long the server has been held back.
#[derive(Default)]
pub(super) struct Holds {
    ended: Duration,
    /// Several streams of one server may be held at once.
    open: usize,
    since: Option<Instant>,
}

impl Holds {
    pub fn total(&self, now: Instant) -> Duration {
        self.ended + self.since.map_or(Duration::ZERO, |since| now - since)
    }
}

struct Hold<'a>(&'a Shared);

impl<'a> Hold<'a> {
    fn begin(shared: &'a Shared) -> Self {
        let holds = &mut lock(&shared.state).holds;
        holds.open += 1;
        holds.since.get_or_insert_with(Instant::now);
        Self(shared)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let holds = &mut lock(&self.0.state).holds;
        holds.open -= 1;
        if holds.open == 0 {
            (holds.ended, holds.since) = (holds.total(Instant::now()), None);
        }
    }
}

/// The large results that have come and have no observation yet.
#[derive(Default)]
pub(super) struct PendingBytes {
    results: usize,
    bytes: usize,
}

impl PendingBytes {
    fn has_room(&self) -> bool {
        self.results <= FEW_RESULTS || self.bytes <= UNJUDGED_BYTES
    }
}

/// Dropping it takes a result out of the count.
pub(in crate::mcp) struct Unjudged(watch::Sender<PendingBytes>, usize);

impl Drop for Unjudged {
    fn drop(&mut self) {
        self.0.send_modify(|pending_bytes| {
            (pending_bytes.results, pending_bytes.bytes) =
                (pending_bytes.results - 1, pending_bytes.bytes - self.1)
        });
    }
}

impl Upstream {
    /// Counts a result of this size as waiting to be judged.
    pub fn note_unjudged(&self, bytes: usize) -> Option<Unjudged> {
        (bytes >= COUNTED_FROM_BYTES).then(|| {
            self.0.pending_bytes.send_modify(|pending_bytes| {
                (pending_bytes.results, pending_bytes.bytes) =
                    (pending_bytes.results + 1, pending_bytes.bytes + bytes)
            });
            Unjudged(self.0.pending_bytes.clone(), bytes)
        })
    }
}

impl Link {
    /// Waits until more may be read from the server.
    pub(in crate::mcp) async fn room(&self) {
        let shared = &*self.shared;
        let lagging = shared.listener.upgrade().and_then(|listener| listener.lagging_client());
        if lagging.is_some() || !shared.pending_bytes.borrow().has_room() {
            let _hold = Hold::begin(shared);
            drop(shared.pending_bytes.subscribe().wait_for(PendingBytes::has_room).await);
            if let Some(outbox) = lagging {
                outbox.room().await;
            }
        }
    }
}
