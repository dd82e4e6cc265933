//! HTTP connections: so many and no more, and none kept for a peer that neither sends nor reads.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Sleep, sleep, timeout};

use super::access::is_from_our_user;
use crate::os;

/// How long we wait for a request's headers. It is longer than the minute for which load balancers keep
/// an idle connection, so that they close it first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// How long a peer may leave a response unread.
const READER_TIMEOUT: Duration = Duration::from_secs(30);

/// How long, and for how many peers at once, we take trouble to say that we are full.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(1);
const MOST_REFUSALS: usize = 64;

/// The pause after a failure to accept, which mostly means that no file descriptor is left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

const BACKLOG: u32 = 1024;

const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
    content-type: text/plain\r\ncontent-length: 21\r\n\r\ntoo many connections\n";

pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    os::prepare_to_listen(&socket)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// The open connections of one server.
#[derive(Debug)]
pub struct Connections {
    slots: Arc<Semaphore>,
    refusals: Arc<Semaphore>,
    /// Each connection holds a receiver.
    is_closing: watch::Sender<bool>,
    /// What other users of the machine are served, if they are to be told apart.
    for_other_users: Option<Router>,
}

impl Connections {
    pub fn new(limit: usize) -> Self {
        let [slots, refusals] =
            [limit.min(Semaphore::MAX_PERMITS), MOST_REFUSALS].map(|count| Arc::new(Semaphore::new(count)));
        Self { slots, refusals, is_closing: watch::Sender::new(false), for_other_users: None }
    }

    /// Serves the connections of other users of the machine with this router instead.
    pub(super) fn for_other_users(self, router: Option<Router>) -> Self {
        Self { for_other_users: router, ..self }
    }

    /// Serves each new connection with `router`, until this future is dropped.
    pub async fn accept(&self, socket: TcpListener, router: Router) {
        loop {
            let Ok((stream, _)) = socket.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            if let Ok(slot) = self.slots.clone().try_acquire_owned() {
                let _ = stream.set_nodelay(true);
                let for_others = self.for_other_users.as_ref().filter(|_| !is_from_our_user(&stream));
                let serving =
                    serve(stream, for_others.unwrap_or(&router).clone(), self.is_closing.subscribe());
                tokio::spawn(async move { (serving.await, drop(slot)) });
            } else if let Ok(slot) = self.refusals.clone().try_acquire_owned() {
                tokio::spawn(async move { (timeout(REFUSAL_TIMEOUT, refuse(stream)).await, drop(slot)) });
            }
        }
    }

    /// Closes each connection once its current response is complete, and waits for that.
    pub async fn close(&self) {
        self.is_closing.send_replace(true);
        self.is_closing.closed().await;
    }
}

pub(super) async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    mut is_closing: watch::Receiver<bool>,
) {
    let stream = TokioIo::new(Impatient { stream, blocked: None });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(stream, TowerToHyperService::new(router)));
    tokio::select! {
        _ = &mut connection => return,
        _ = is_closing.wait_for(|&is_closing| is_closing) => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

async fn refuse(mut stream: TcpStream) -> io::Result<u64> {
    stream.write_all(FULL).await?;
    stream.shutdown().await?;
    // To close with the request unread would reset the connection, and the peer would lose our answer.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
}

/// A stream whose writes fail once they have been blocked for too long.
struct Impatient<S> {
    stream: S,
    blocked: Option<Pin<Box<Sleep>>>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Impatient<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Impatient<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(context, slices) {
            self.blocked = None;
            return Poll::Ready(written);
        }
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(READER_TIMEOUT))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_reader_is_served_and_one_that_has_stopped_is_not() {
        let (stream, mut peer) = tokio::io::duplex(1);
        let mut stream = Impatient { stream, blocked: None };
        let reading = async {
            for _ in 0..3 {
                sleep(READER_TIMEOUT / 2).await;
                peer.read_u8().await.unwrap();
            }
        };
        tokio::join!(stream.write_all(b"1234"), reading).0.unwrap();
        assert_eq!(stream.write_all(b"5").await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
