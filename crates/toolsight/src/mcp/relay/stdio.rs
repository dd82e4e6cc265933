//! A relay whose client is on a pair of streams.

use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio::task::unconstrained;
use tokio::time::{sleep, timeout};

use super::{Relay, RelayOptions, Served};
use crate::mcp::framing::Frames;
use crate::mcp::{Outbox, Shutdown};
use crate::{MESSAGE_LIMIT, Run};

/// How long requests in flight may still take once the client's input has ended.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// The same, for a server that is still starting: a script may pipe in all of its requests at once.
const LAST_ANSWERS_AT_START: Duration = Duration::from_secs(10);

/// How long we stay to tell the client that its server did not start, or to write what is left.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(1);

/// With this many requests in flight, the client's messages are read only one for each `TRICKLE`. Reading does not
/// stop, since a cancellation or the end of the input may be among them.
const MANY_REQUESTS: usize = 4_096;
const TRICKLE: Duration = Duration::from_millis(10);

/// A server ended before its first answer. The text names it, and quotes its last lines on stderr.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the server did not start: {0}")]
pub struct StartError(pub String);

impl Relay {
    /// Relays for the client on `streams`, until its input ends or `termination` completes.
    pub async fn serve_streams(
        run: Run,
        served: impl Into<Served>,
        options: RelayOptions,
        streams: (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
        termination: impl Future<Output = ()>,
    ) -> Result<(), StartError> {
        let (last_call, closing) = oneshot::channel::<()>();
        let (outbox, writing) = Outbox::to_stream(streams.1, closing);
        let mut writer = tokio::spawn(writing);
        let relay = Self::start(run, served, options, outbox.clone());
        let mut reading = pin!(relay.read_all(streams.0, &outbox));
        // A message is passed on before anything else is looked at. In a flood that takes the task's whole budget.
        let serving = async {
            tokio::select! {
                biased;
                () = &mut reading => relay.finish_answering().await,
                _ = unconstrained(&mut writer) => {}
                Err(_) = unconstrained(relay.server_ended()) => drop(timeout(CLOSING_TIMEOUT, &mut reading).await),
            }
        };
        let shutdown = tokio::select! {
            biased;
            () = serving => Shutdown::Orderly,
            () = unconstrained(termination) => Shutdown::Now,
        };
        relay.stop(shutdown).await;
        if last_call.send(()).is_ok() {
            // A script may be slow to read a large last answer; a host that stops us does not wait.
            let _ = timeout(
                if shutdown == Shutdown::Now { CLOSING_TIMEOUT } else { LAST_ANSWERS_AT_START },
                writer,
            )
            .await;
        }
        relay.server_ended().await.map_err(StartError)
    }

    /// Waits until the server, if there is one, is gone for good. An error says why it never started.
    async fn server_ended(&self) -> Result<(), String> {
        match &self.0.upstream {
            Some(upstream) => upstream.ended().await,
            None => Ok(()),
        }
    }

    async fn read_all(&self, input: impl AsyncRead + Unpin, outbox: &Outbox) {
        let mut frames = Frames::new(input, MESSAGE_LIMIT);
        while let Some(frame) = frames.next().await {
            self.receive(frame, outbox);
            outbox.room().await;
            if self.load() >= MANY_REQUESTS {
                sleep(TRICKLE).await;
            }
            tokio::task::consume_budget().await;
        }
    }

    async fn finish_answering(&self) {
        let is_starting = self.0.upstream.as_ref().is_some_and(|upstream| !upstream.has_answered())
            || self.0.gateway.as_ref().is_some_and(|gateway| gateway.is_starting());
        let deadline = if is_starting { LAST_ANSWERS_AT_START } else { LAST_ANSWERS };
        let _ = timeout(deadline, self.idle()).await;
    }
}
