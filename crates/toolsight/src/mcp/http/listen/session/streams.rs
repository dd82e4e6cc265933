//! Chooses which of a session's open streams takes a message of the server.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use crate::mcp::http::listen::reply::send_event;
use crate::mcp::relay::ClientSink;
use crate::mcp::{Id, Message, Outbox, lock};

/// How much waits for a client that has no stream open. The oldest is dropped first.
const BACKLOG_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub(super) struct Streams(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// In the order of their opening.
    open: BTreeMap<u64, Stream>,
    opened: u64,
    backlog: VecDeque<Message>,
    backlog_bytes: usize,
}

#[derive(Debug)]
struct Stream {
    outbox: Outbox,
    /// The ids and progress tokens of the requests that it will answer; none for a GET.
    requests: Vec<(Id, Option<Id>)>,
}

/// Dropping it closes the stream.
pub(super) struct OpenStream(Arc<Streams>, u64);

impl Drop for OpenStream {
    fn drop(&mut self) {
        lock(&self.0.0).open.remove(&self.1);
    }
}

impl Streams {
    pub fn open<'a>(
        self: &Arc<Self>,
        outbox: Outbox,
        requests: impl IntoIterator<Item = &'a Message>,
    ) -> OpenStream {
        let requests: Vec<_> =
            requests.into_iter().filter_map(|it| Some((it.id()?, it.progress_token()))).collect();
        let mut state = lock(&self.0);
        if requests.is_empty() {
            state.backlog_bytes = 0;
            state.backlog.drain(..).for_each(|message| send_event(&outbox, message));
        }
        state.opened += 1;
        let key = state.opened;
        state.open.insert(key, Stream { outbox, requests });
        OpenStream(self.clone(), key)
    }
}

impl State {
    fn stream_for(&self, message: &Message, about: Option<&Id>) -> Option<&Stream> {
        let newest = |fits: &dyn Fn(&Stream) -> bool| self.open.values().rfind(|stream| fits(stream));
        let token = message.param("progressToken").and_then(Id::of);
        let is_its_own = |(id, own): &(Id, Option<Id>)| Some(id) == about || (own.is_some() && *own == token);
        let standalone = || newest(&|stream| stream.requests.is_empty());
        let answering = || newest(&|stream| !stream.requests.is_empty());
        newest(&|stream| stream.requests.iter().any(is_its_own)).or_else(|| match message.method() {
            // Over stdio nothing says which request these belong to, but most likely one that is in flight.
            Some(
                "sampling/createMessage" | "elicitation/create" | "roots/list" | "notifications/message",
            ) => answering().or_else(standalone),
            _ => standalone().or_else(answering),
        })
    }
}

impl ClientSink for Streams {
    fn send(&self, message: Message, about: Option<&Id>) {
        let mut state = lock(&self.0);
        match state.stream_for(&message, about) {
            Some(stream) => send_event(&stream.outbox, message),
            None if message.method() == Some("notifications/progress") => {}
            None => {
                while state.backlog_bytes + message.size() > BACKLOG_BYTES
                    && let Some(oldest) = state.backlog.pop_front()
                {
                    state.backlog_bytes -= oldest.size();
                }
                state.backlog_bytes += message.size();
                state.backlog.push_back(message);
            }
        }
    }
}
