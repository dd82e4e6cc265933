//! Messages on their way to a client.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::locking::change;

/// While this much is waiting for a client, we stop reading, so that memory stays bounded.
const HIGH_WATER_BYTES: usize = 4 << 20;

/// The sending end. Sending never waits; whoever reads more input first waits for [`room`](Self::room).
#[derive(Clone, Debug)]
pub struct Outbox {
    sender: mpsc::UnboundedSender<Vec<u8>>,
    waiting_bytes: Arc<watch::Sender<usize>>,
}

/// The receiving end, which ends when every [`Outbox`] is gone.
#[derive(Debug)]
pub struct Outflow {
    receiver: mpsc::UnboundedReceiver<Vec<u8>>,
    waiting_bytes: Arc<watch::Sender<usize>>,
}

impl Outbox {
    pub fn channel() -> (Self, Outflow) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let waiting_bytes = Arc::new(watch::Sender::new(0));
        (Self { sender, waiting_bytes: waiting_bytes.clone() }, Outflow { receiver, waiting_bytes })
    }

    pub fn send(&self, message: Vec<u8>) {
        change(&self.waiting_bytes, |bytes| *bytes += message.len());
        let _ = self.sender.send(message);
    }

    pub(super) fn is_full(&self) -> bool {
        *self.waiting_bytes.borrow() > HIGH_WATER_BYTES && !self.sender.is_closed()
    }

    /// Waits until the client has caught up, or has gone.
    pub async fn room(&self) {
        if self.is_full() {
            let mut waiting_bytes = self.waiting_bytes.subscribe();
            tokio::select! {
                _ = waiting_bytes.wait_for(|&bytes| bytes <= HIGH_WATER_BYTES) => {}
                () = self.sender.closed() => {}
            }
        }
    }
}

impl Outflow {
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let message = self.receiver.recv().await?;
        change(&self.waiting_bytes, |bytes| *bytes -= message.len());
        Some(message)
    }
}
