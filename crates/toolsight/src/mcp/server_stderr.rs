//! Reads a server's stderr into its log, line by line, without the credentials that it was started with.

use std::ffi::{OsStr, OsString};
use std::future::poll_fn;
use std::io::{BufRead, Read};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::process::ChildStderr;
use tokio::task::yield_now;
use toolsight_core::redact::{Redactor, find};

use super::{Link, lock};
use crate::os;

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 10;

/// So much is read in one turn, so that a flood holds nothing up.
const CHUNK_BYTES: usize = 4 << 10;

/// What a pipe holds, and so the most that a server can have written which we have not read.
const PIPE_BYTES: usize = 64 << 10;

/// The secrets in a server's arguments, and in its environment, which is ours with `env` on top.
pub(super) fn secrets_of(
    arguments: &[OsString],
    env: &[(OsString, OsString)],
    is_secret: find::IsSecret,
) -> Vec<String> {
    let text = |text: &OsStr| text.to_string_lossy().into_owned();
    let variables = std::env::vars_os().chain(env.iter().cloned());
    let in_variables =
        variables.flat_map(|(name, value)| find::in_setting(&text(&name), &text(&value), is_secret));
    let words: Vec<_> = arguments.iter().map(|word| text(word)).collect();
    // The path of a key is no secret, and a message may need it.
    in_variables.chain(find::in_words(&words, is_secret)).filter(|it| !Path::new(it).exists()).collect()
}

/// Lines are read and logged under one lock, so whoever holds it finds each in the pipe or in the log.
#[derive(Clone)]
pub(super) struct ServerStderr(Arc<Mutex<Reader>>);

struct Reader {
    pipe: ChildStderr,
    chunk: [u8; CHUNK_BYTES],
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    redactor: Redactor,
    link: Link,
}

impl ServerStderr {
    pub fn new(pipe: ChildStderr, redactor: Redactor, link: Link) -> Self {
        Self(Arc::new(Mutex::new(Reader { pipe, chunk: [0; _], line: Vec::new(), redactor, link })))
    }

    /// Logs lines as they come, until the pipe ends.
    pub async fn follow(self) {
        while let count @ 1.. = poll_fn(|context| lock(&self.0).poll_chunk(context)).await {
            if count == CHUNK_BYTES {
                yield_now().await;
            }
        }
        lock(&self.0).end_line();
    }

    /// Logs every line that the server has written so far.
    pub async fn catch_up(&self) {
        if lock(&self.0).empty_pipe().is_none() {
            // The best that can be done is to give `follow` a turn.
            yield_now().await;
        }
    }
}

impl Reader {
    /// Reads and logs a chunk, and returns its size: 0 once the pipe has ended or failed.
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<usize> {
        let mut chunk = ReadBuf::new(&mut self.chunk);
        let count = ready!(Pin::new(&mut self.pipe).poll_read(context, &mut chunk))
            .map_or(0, |()| chunk.filled().len());
        self.log_chunk(count);
        Poll::Ready(count)
    }

    /// `None` on a system where a pipe cannot be read without waiting.
    fn empty_pipe(&mut self) -> Option<()> {
        for _ in 0..PIPE_BYTES / CHUNK_BYTES {
            let count = os::read_without_waiting(&self.pipe, &mut self.chunk)?;
            self.log_chunk(count);
            if count < CHUNK_BYTES {
                break;
            }
        }
        Some(())
    }

    fn log_chunk(&mut self, count: usize) {
        let mut start = 0;
        while start < count {
            let mut piece = Read::take(&self.chunk[start..count], (LONGEST_LINE - self.line.len()) as u64);
            start += piece.read_until(b'\n', &mut self.line).expect("reading a slice does not fail");
            if self.line.ends_with(b"\n") {
                self.end_line();
            } else if self.line.len() == LONGEST_LINE {
                // A secret that was cut in two would not be found.
                let last_word =
                    self.line.iter().rev().take(CHUNK_BYTES).position(|byte| b" ,\"".contains(byte));
                let rest = self.line.split_off(LONGEST_LINE - last_word.unwrap_or(0));
                self.end_line();
                self.line = rest;
            }
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            let line = String::from_utf8_lossy(self.line.strip_suffix(b"\n").unwrap_or(&self.line));
            self.link.log(&self.redactor.text(&line));
            self.line.clear();
        }
    }
}
