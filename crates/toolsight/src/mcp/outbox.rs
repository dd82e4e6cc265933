//! Messages on their way to a client.

use std::sync::Arc;

use tokio::io::AsyncWrite;
use tokio::sync::{mpsc, watch};

use super::outlet::{Outlet, Prompt};
use crate::locking::change;

/// While this much is waiting for a client, we stop reading, so that memory stays bounded.
const HIGH_WATER_BYTES: usize = 4 << 20;

/// The sending end. Sending never waits; whoever reads more input first waits for [`room`](Self::room).
#[derive(Clone, Debug)]
pub struct Outbox {
    sender: mpsc::UnboundedSender<Vec<u8>>,
    waiting_bytes: Arc<watch::Sender<usize>>,
    outlet: Option<Prompt>,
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
        (
            Self { sender, waiting_bytes: waiting_bytes.clone(), outlet: None },
            Outflow { receiver, waiting_bytes },
        )
    }

    /// An outbox whose messages go to `stream`, and the work that writes them: until the client has gone, or
    /// until `closing` and all that was sent before it.
    pub(super) fn to_stream<W: AsyncWrite + Unpin + Send + 'static, F: Future>(
        stream: W,
        closing: F,
    ) -> (Self, impl Future<Output = ()> + use<W, F>) {
        let (outbox, mut outflow) = Self::channel();
        let outlet = Outlet::new(stream, move || outflow.try_next());
        let outbox = Self { outlet: Some(outlet.prompt()), ..outbox };
        let writing = async move {
            tokio::select! {
                () = outlet.run() => {}
                _ = closing => outlet.finish().await,
            }
        };
        (outbox, writing)
    }

    pub fn send(&self, message: Vec<u8>) {
        change(&self.waiting_bytes, |bytes| *bytes += message.len());
        let _ = self.sender.send(message);
        if let Some(outlet) = self.outlet.as_ref().and_then(Prompt::upgrade) {
            outlet.write_now();
        }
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
        self.receiver.recv().await.inspect(|message| self.note_taken(message))
    }

    fn try_next(&mut self) -> Option<Vec<u8>> {
        self.receiver.try_recv().ok().inspect(|message| self.note_taken(message))
    }

    fn note_taken(&self, message: &[u8]) {
        change(&self.waiting_bytes, |bytes| *bytes -= message.len());
    }
}
