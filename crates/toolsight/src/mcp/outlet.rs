//! Writes messages to a stream, one a line. Whoever queues a message also writes it, as far as the stream takes
//! it at once. That spares it a turn of the scheduler, and lets the reader start while we tidy up.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::{Context, Poll, Waker, ready};

use tokio::io::AsyncWrite;

use super::lock;

/// Up to this size, copying a message is quicker than a vectored write.
const LARGEST_COPIED: usize = 8 << 10;

/// A queue's way to say that it has a message.
pub(super) type Prompt = Weak<dyn Prompted>;

pub(super) trait Prompted: Send + Sync {
    /// Writes what can be written without waiting. The queue must not be locked.
    fn write_now(&self);
}

pub(super) struct Outlet<W, M>(Mutex<State<W, M>>);

struct State<W, M> {
    /// `None` once the outlet is closed.
    stream: Option<W>,
    next_message: Box<dyn FnMut() -> Option<M> + Send>,
    line: Option<Line<M>>,
    is_broken: bool,
    /// The task that goes on where a prompt could not.
    task: Waker,
}

/// The message that is being written.
struct Line<M> {
    message: M,
    /// The line with its ending, if it cannot be written from the message as that is.
    copy: Option<Vec<u8>>,
    written: usize,
}

impl<M: AsRef<[u8]>> Line<M> {
    /// `is_vectored` says whether the stream takes a message and its ending in one write. In two, a line of
    /// our stderr could come between them, if that goes to the same place.
    fn of(message: M, is_vectored: bool) -> Self {
        let bytes = message.as_ref();
        let copy = match memchr::memchr(b'\n', bytes) {
            // A message that came over HTTP may span lines. In JSON, a line break can only be white space.
            Some(_) => {
                Some(bytes.iter().copied().filter(|byte| !b"\r\n".contains(byte)).chain(*b"\n").collect())
            }
            None => (!is_vectored || bytes.len() <= LARGEST_COPIED).then(|| {
                let mut copy = Vec::with_capacity(bytes.len() + 1);
                copy.extend_from_slice(bytes);
                copy.push(b'\n');
                copy
            }),
        };
        Self { message, copy, written: 0 }
    }

    /// What is left to write, if anything.
    fn rest(&self) -> Option<[&[u8]; 2]> {
        match &self.copy {
            Some(copy) => (self.written < copy.len()).then(|| [&copy[self.written..], &[]]),
            None => Some([self.message.as_ref().get(self.written..)?, b"\n"]),
        }
    }
}

impl<W: AsyncWrite + Unpin + Send + 'static, M: AsRef<[u8]> + Send + 'static> Outlet<W, M> {
    pub fn new(stream: W, next_message: impl FnMut() -> Option<M> + Send + 'static) -> Arc<Self> {
        let (stream, next_message, task) = (Some(stream), Box::new(next_message), Waker::noop().clone());
        Arc::new(Self(Mutex::new(State { stream, next_message, line: None, is_broken: false, task })))
    }

    pub fn prompt(self: &Arc<Self>) -> Prompt {
        Arc::<Self>::downgrade(self)
    }

    /// Writes whatever has to wait for the stream, until that fails.
    pub async fn run(&self) {
        poll_fn(|context| if self.poll(context).is_broken { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// The same, but only until all is written.
    pub async fn finish(&self) {
        poll_fn(|context| {
            let state = self.poll(context);
            if state.is_broken || state.line.is_none() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Ends the writing. Returns the stream, and the message that it was at if none of that was written.
    pub fn close(&self) -> (Option<W>, Option<M>) {
        let state = &mut *lock(&self.0);
        (state.stream.take(), state.line.take().filter(|line| line.written == 0).map(|line| line.message))
    }

    fn poll(&self, context: &Context<'_>) -> MutexGuard<'_, State<W, M>> {
        let mut state = lock(&self.0);
        state.task.clone_from(context.waker());
        state.advance();
        state
    }
}

impl<W: AsyncWrite + Unpin, M: AsRef<[u8]>> State<W, M> {
    fn advance(&mut self) {
        self.is_broken = self.is_broken || matches!(self.write_all(), Poll::Ready(Err(_)));
    }

    fn write_all(&mut self) -> Poll<io::Result<()>> {
        let Some(stream) = &mut self.stream else { return Poll::Ready(Ok(())) };
        let context = &mut Context::from_waker(&self.task);
        loop {
            if let Some(line) = &mut self.line {
                while let Some(rest) = line.rest() {
                    let written = match rest {
                        [whole, []] => Pin::new(&mut *stream).poll_write(context, whole),
                        pieces => {
                            Pin::new(&mut *stream).poll_write_vectored(context, &pieces.map(IoSlice::new))
                        }
                    };
                    match ready!(written)? {
                        0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                        count => line.written += count,
                    }
                }
                ready!(Pin::new(&mut *stream).poll_flush(context))?;
            }
            self.line = (self.next_message)().map(|message| Line::of(message, stream.is_write_vectored()));
            if self.line.is_none() {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl<W: AsyncWrite + Unpin + Send, M: AsRef<[u8]> + Send> Prompted for Outlet<W, M> {
    fn write_now(&self) {
        let state = &mut *lock(&self.0);
        // Some streams write on a thread of the runtime, and a request may be dropped outside of it.
        let can_write = tokio::runtime::Handle::try_current().is_ok();
        if can_write {
            state.advance();
        }
        if !can_write || state.is_broken {
            state.task.wake_by_ref();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use tokio::io::{AsyncReadExt, DuplexStream, duplex};

    use super::*;

    /// An outlet to a stream that holds 8 bytes, a way to send through it, and the other end.
    fn narrow() -> (Arc<Outlet<DuplexStream, String>>, impl Fn(&str), DuplexStream) {
        let (near, far) = duplex(8);
        let queue = Arc::new(Mutex::new(VecDeque::new()));
        let source = queue.clone();
        let outlet = Outlet::new(near, move || lock(&source).pop_front());
        let prompt = outlet.prompt();
        let send = move |message: &str| {
            lock(&queue).push_back(message.into());
            prompt.upgrade().unwrap().write_now();
        };
        (outlet, send, far)
    }

    #[tokio::test]
    async fn what_the_stream_does_not_take_at_once_follows_whole_and_in_order() {
        let (outlet, send, mut far) = narrow();
        ["one", "a longer\r\n second", "three"].into_iter().for_each(send);
        let mut heard = [0; 26];
        far.read_exact(&mut heard[..8]).await.unwrap();
        tokio::select! {
            () = outlet.run() => panic!("the stream broke"),
            read = far.read_exact(&mut heard[8..]) => read.unwrap(),
        };
        assert_eq!(&heard, b"one\na longer second\nthree\n");
    }

    #[tokio::test]
    async fn a_stream_without_vectored_writes_gets_each_line_in_one_write() {
        struct Writes(Vec<Vec<u8>>);
        impl AsyncWrite for Writes {
            fn poll_write(
                mut self: Pin<&mut Self>,
                _: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.0.push(bytes.into());
                Poll::Ready(Ok(bytes.len()))
            }
            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
            fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
        }
        let mut messages = ["one", "t\nwo"].into_iter();
        let outlet = Outlet::new(Writes(Vec::new()), move || messages.next());
        outlet.finish().await;
        assert_eq!(outlet.close().0.unwrap().0, [b"one\n", b"two\n"]);
    }

    #[tokio::test]
    async fn a_message_counts_as_unsent_only_if_none_of_it_was_written() {
        for (first, unsent) in [("short", Some("second")), ("too long to fit", None)] {
            let (outlet, send, far) = narrow();
            send(first);
            drop(far);
            send("second");
            outlet.run().await;
            assert_eq!(outlet.close().1.as_deref(), unsent);
        }
    }
}
