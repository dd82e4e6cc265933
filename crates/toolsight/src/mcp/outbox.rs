//! Messages on their way to a client.

use std::sync::Arc;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, watch};

use super::framing;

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
    /// A new, empty queue.
    pub fn channel() -> (Self, Outflow) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let waiting_bytes = Arc::new(watch::Sender::new(0));
        (Self { sender, waiting_bytes: waiting_bytes.clone() }, Outflow { receiver, waiting_bytes })
    }

    /// An outbox whose messages go to `stream`, and the work that writes them: until the client has gone, or
    /// until `closing` and all that was sent before it.
    pub(super) fn to_stream<W: AsyncWrite + Unpin + Send + 'static, F: Future>(
        mut stream: W,
        closing: F,
    ) -> (Self, impl Future<Output = ()> + use<W, F>) {
        let (outbox, mut outflow) = Self::channel();
        let writing = async move {
            let mut closing = std::pin::pin!(closing);
            loop {
                tokio::select! {
                    message = outflow.next() => {
                        let Some(line) = message.map(framing::line) else { return };
                        if stream.write_all(&line).await.is_err() || stream.flush().await.is_err() {
                            return;
                        }
                    }
                    _ = &mut closing, if !outflow.receiver.is_closed() => outflow.receiver.close(),
                }
            }
        };
        (outbox, writing)
    }

    /// Queues a message.
    pub fn send(&self, message: Vec<u8>) {
        self.waiting_bytes.send_modify(|bytes| *bytes += message.len());
        let _ = self.sender.send(message);
    }

    pub(super) fn is_full(&self) -> bool {
        *self.waiting_bytes.borrow() > HIGH_WATER_BYTES && !self.sender.is_closed()
    }

    /// Waits until the client has caught up, or has gone.
    pub(crate) async fn room(&self) {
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
    /// The next message; `None` once no more can come.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let message = self.receiver.recv().await?;
        self.waiting_bytes.send_modify(|bytes| *bytes -= message.len());
        Some(message)
    }
}
