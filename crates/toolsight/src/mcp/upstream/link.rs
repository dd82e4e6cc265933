//! A transport's side of the connection.

use std::sync::Arc;

use tokio::time::Instant;
use toolsight_core::Fault;

use super::{Phase, RequestKind, RpcResult, Shared, Shutdown, State};
use crate::mcp::{Frame, Id, Incoming, Message, Unreadable, lock, salvage};

/// What a [`Transport`](super::Transport) takes messages from and gives them to, for one connection.
#[derive(Clone)]
pub struct Link {
    pub(super) shared: Arc<Shared>,
    pub(super) connection: u64,
}

impl Link {
    /// The next message for the server. A request that is taken counts as sent.
    pub async fn next_outgoing(&self) -> Message {
        loop {
            let sendable = self.shared.sendable.notified();
            if let Some(message) = self.take_outgoing() {
                return message;
            }
            sendable.await;
        }
    }

    fn take_outgoing(&self) -> Option<Message> {
        Some(lock(&self.shared.state)).filter(|state| state.connection == self.connection)?.take_outgoing()
    }

    /// Waits until this connection is to end.
    pub async fn interrupted(&self) -> Shutdown {
        let mut interruption = self.shared.interruption.subscribe();
        interruption
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|shutdown| *shutdown)
            .unwrap_or(Shutdown::Now)
    }

    /// Notes that the server is going down, so that requests from now on wait for its next connection.
    pub(crate) fn closing(&self) {
        self.if_current(|state| state.phase = Phase::Down);
    }

    /// Passes on a line of the server's stderr.
    pub fn log(&self, line: &str) {
        lock(&self.shared.log).push(line);
    }

    /// Whether a request's deadline has passed, and its answer is still welcome.
    pub(in crate::mcp) fn is_overdue(&self, id: &Id) -> bool {
        lock(&self.shared.state).overdue.contains_key(id)
    }

    /// Ends one request without an answer from the server.
    pub fn fail(&self, id: &Id, fault: Fault) {
        self.settle(id, Err(fault));
    }

    /// Queues a request again that the server has refused unread, for after [`closing`](Self::closing).
    /// If that has happened to it before, it ends with `fault`.
    pub(crate) fn send_after_reconnect(&self, request: Message, fault: Fault) {
        let Some(id) = request.id() else { return };
        let is_queued = self.if_current(|state| {
            let waiting = state.waiting.get_mut(&id).filter(|waiting| !waiting.was_sent_back)?;
            (waiting.was_sent_back, waiting.active_at) = (true, None);
            state.queue.push_front(request);
            Some(())
        });
        if is_queued.flatten().is_none() {
            self.fail(&id, fault);
        }
    }

    /// Handles what the server sent. It waits while the client is behind.
    pub async fn receive(&self, frame: Frame) {
        self.receive_about(Incoming::from(frame), None).await;
    }

    /// The same, for what came in the response to the request `about`.
    pub(crate) async fn receive_about(&self, incoming: Incoming, about: Option<&Id>) {
        self.deliver(incoming, about).await;
        self.room().await;
    }

    /// The same, without the wait.
    pub(in crate::mcp) async fn deliver(&self, incoming: Incoming, about: Option<&Id>) {
        let (one, batch) = match incoming {
            Incoming::One(message) => (Some(message), Vec::new()),
            Incoming::Batch(messages) => (None, messages),
        };
        for message in one.into_iter().chain(batch) {
            let unasked = self.answer_with(message);
            if let Some((message, listener)) =
                unasked.and_then(|it| Some((it, self.shared.listener.upgrade()?)))
            {
                let about = about.map(|id| lock(&self.shared.state).as_client_knows(id));
                listener.on_message(message, about).await;
            }
        }
    }

    /// Gives a response to its request. Returns what else the client is to get.
    fn answer_with(&self, message: Result<Message, Unreadable>) -> Option<Message> {
        let message = message.map_or_else(|unreadable| self.salvage(&unreadable), Some)?;
        if self.if_current(|state| state.is_log_line(&message)) == Some(true) {
            self.log(&String::from_utf8_lossy(&message.into_bytes()));
            return None;
        }
        match message.id() {
            Some(id) if message.method().is_none() => {
                self.settle(&id, Ok(message));
                None
            }
            None if message.method().is_none() && message.error().is_some() => {
                let Some(id) = self.if_current(|state| state.cause_of_error())? else {
                    return Some(message);
                };
                self.settle(&id, Ok(Message::error_response(&id.to_json(), message.error()?.raw())));
                None
            }
            _ => self.if_current(|state| state.note_unasked(message))?,
        }
    }

    /// Makes what can be made of a line that is not a message.
    fn salvage(&self, unreadable: &Unreadable) -> Option<Message> {
        if let Some((noise, message)) = salvage::message_after_noise(&unreadable.text) {
            self.log(noise);
            return Some(message);
        }
        let traces = &unreadable.traces;
        let is_response = traces.is_response || (traces.is_bare && unreadable.is_json);
        if !is_response && unreadable.reason.is_some() {
            self.log(unreadable.start());
            return None;
        }
        let reason = unreadable.reason.as_deref().unwrap_or("over the size limit");
        lock(&self.shared.log).report(&format!("dropped a message from the server: {reason}"));
        let is_answer = is_response || traces.id.is_none();
        match traces.id.clone().or_else(|| self.if_current(|state| state.only_request()).flatten()) {
            Some(id) if is_answer => self.fail(&id, unreadable.fault()),
            Some(_) => _ = self.if_current(|state| state.offer(unreadable.refusal())),
            None => {}
        }
        None
    }

    /// Gives a request its answer. One that nobody waits for any more is dropped.
    fn settle(&self, id: &Id, answer: RpcResult) {
        let is_accepted = answer.as_ref().is_ok_and(|message| message.result().is_some());
        let mut has_reconnected = false;
        let waiting = self.if_current(|state| {
            state.stuck_at = None;
            if matches!(&state.phase, Phase::Replaying(replayed) if [id, &id.retyped()].contains(&replayed)) {
                has_reconnected = is_accepted;
                match is_accepted {
                    true => state.finish_replay(),
                    false => {
                        state.handshake.failure = answer.as_ref().err().cloned();
                        self.shared.interruption.send_replace(Some(Shutdown::Now));
                    }
                }
            }
            let mut take = |id: &Id| state.forget(id).or_else(|| state.overdue.remove(id));
            let mut waiting = take(id).or_else(|| take(&id.retyped()))?;
            if answer.is_ok() {
                state.has_answered = true;
                state.failures = if waiting.is_listing { state.failures } else { 0 };
                state.restarts.note_served(if is_accepted {
                    waiting.kind
                } else {
                    waiting.kind.min(RequestKind::Read)
                });
                state.notices_passed = state.notices_passed.max(waiting.notices_before);
            }
            if let Some(setup) = waiting.setup.take().filter(|_| is_accepted) {
                state.handshake.accepted(setup);
            }
            Some(waiting)
        });
        if let Some(waiting) = waiting.flatten() {
            (waiting.on_answer)(answer);
        }
        if has_reconnected {
            self.shared.announce_reconnect();
        }
    }

    fn if_current<T>(&self, change: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.shared.update(|state| (state.connection == self.connection).then(|| change(state)))
    }
}

impl State {
    fn take_outgoing(&mut self) -> Option<Message> {
        if let Some(message) = self.handshake.replay.pop_front() {
            self.notices_sent += u64::from(!message.is_request());
            return Some(message);
        }
        let message = (self.phase == Phase::Open).then(|| self.queue.pop_front())??;
        self.has_sent = true;
        self.handshake.notified(&message);
        self.notices_sent += u64::from(!message.is_request());
        if let Some(waiting) = message.request_id().and_then(|id| self.waiting.get_mut(id)) {
            (waiting.active_at, waiting.notices_before) = (Some(Instant::now()), self.notices_sent);
        }
        Some(message)
    }

    /// Notes a request or a notification of the server, and returns it as the client is to see it, if at all.
    fn note_unasked(&mut self, message: Message) -> Option<Message> {
        self.stuck_at = None;
        if let Some(id) = message.id() {
            return Some(self.ask_question(id, message));
        }
        if let Some(id) = message.cancelled_id() {
            return Some(self.questions.withdraw(&id, message));
        }
        match message.method() {
            Some("notifications/progress") => self.note_progress(message),
            _ => Some(message),
        }
    }

    fn as_client_knows(&self, id: &Id) -> Id {
        self.origins.get(id).map_or(id, |origin| &origin.request).clone()
    }

    /// A JSON log line may have an `id` and an `error`. It lacks the version that the server's messages have.
    fn is_log_line(&mut self, message: &Message) -> bool {
        self.writes_version |= message.has_version();
        let is_awaited =
            || message.result().is_some() && message.id().is_some_and(|id| self.waiting.contains_key(&id));
        !message.has_version() && (self.writes_version || !(self.has_answered || is_awaited()))
    }

    /// The request that an error without an id is about, unless it may be about another message.
    fn cause_of_error(&self) -> Option<Id> {
        self.only_request().filter(|_| self.notices_passed == self.notices_sent)
    }

    /// The one request that an answer without an id can be meant for.
    fn only_request(&self) -> Option<Id> {
        let mut sent = self.waiting.iter().filter(|(_, waiting)| waiting.active_at.is_some());
        sent.next().filter(|_| sent.next().is_none()).map(|(id, _)| id.clone())
    }
}

impl std::fmt::Debug for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Link").field("connection", &self.connection).finish_non_exhaustive()
    }
}
