//! The connection to a server: every request gets exactly one answer, whatever the server does.

mod backpressure;
mod call;
mod deadline;
mod greeting;
mod handshake;
mod link;
mod log;
mod origin;
mod overdue;
mod progress;
mod questions;
mod queue;
mod restarts;
mod supervisor;

use std::fmt::Debug;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

pub(super) use backpressure::Unjudged;
pub(super) use deadline::LONGEST_CALL;
use foldhash::HashMap;
pub(super) use greeting::Greeting;
pub use link::Link;
pub use log::LogFilter;
pub(super) use origin::NotedOrigin;
pub(super) use overdue::WAIT_AFTER_CANCELLING;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use toolsight_core::Fault;

use super::{Boxed, Id, Message, Outbox, lock};
use crate::Secrets;

/// Our own requests count from here: far from any client's ids, and still within 32 bits.
const FIRST_OWN_ID: u64 = 1_900_000_000;

/// A way to reach a server.
pub trait Transport: Debug + Send + Sync {
    /// What is reached, for messages: a command line or a URL, with no secrets.
    fn describe(&self) -> String;

    /// A name for a server that gives none.
    fn server_name(&self) -> String;

    /// Runs until the connection closes, and returns why it did, such as "exited with code 1". It is
    /// called again, after a back-off, for as long as the server is needed.
    fn run(&self, link: Link) -> Boxed<'_, String>;

    /// Whether the server runs without us, so that one which cannot be reached now may come up later.
    fn is_remote(&self) -> bool {
        false
    }

    /// Adds the credentials that are sent to the server, which it might send back.
    fn add_secrets_to(&self, _secrets: &Secrets) {}

    /// While the server asks for a login, the command that gives it one.
    fn awaited_login(&self) -> Option<String> {
        None
    }

    /// Waits for that login, and for ever if none is awaited.
    fn next_login(&self) -> Boxed<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// Gets what happens to a server between requests.
pub(super) trait EventHandler: Send + Sync {
    /// Takes a request or a notification of the server. Over HTTP, `about` is the request that it came with.
    fn on_message(self: Arc<Self>, message: Message, about: Option<Id>) -> Boxed<'static, ()>;

    /// The server has been restarted or reached again, and may have other tools.
    fn on_reconnect(self: Arc<Self>);

    /// The client's outbox, while it is so full that the server should wait.
    fn lagging_client(&self) -> Option<Outbox> {
        None
    }
}

/// How soon a server must be gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// Its input is closed, and it gets a moment to finish.
    Orderly,
    /// It is told to terminate at once.
    Now,
}

pub(super) type RpcResult = Result<Message, Fault>;

/// A server that is kept running. Dropping it stops the server.
pub(super) struct Upstream(Arc<Shared>);

struct Shared {
    transport: Arc<dyn Transport>,
    listener: Weak<dyn EventHandler>,
    state: Mutex<State>,
    /// Signalled when there may be something to send.
    sendable: Notify,
    /// Set to end the current connection.
    interruption: watch::Sender<Option<Shutdown>>,
    /// Set when the server is gone for good, to why if it never started.
    ended: watch::Sender<Option<Result<(), String>>>,
    /// The number of requests that wait for an answer.
    load: watch::Sender<usize>,
    pending_bytes: watch::Sender<backpressure::PendingBytes>,
    log: Mutex<log::Log>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// Counts the connections, so that a link of an earlier one is ignored.
    connection: u64,
    is_stopping: bool,
    has_answered: bool,
    /// Whether a message of the server has had the `jsonrpc` member.
    writes_version: bool,
    /// When the latest restart was complete.
    reopened_at: Option<Instant>,
    /// Whether this connection has got as far as taking a queued message.
    has_sent: bool,
    /// The connections that have ended since a request was last answered.
    failures: u32,
    queue: queue::Queue,
    /// How many notifications and responses have been sent. Some servers answer these with an error without an id.
    notices_sent: u64,
    /// How many of them came before a request that has been answered, and so are past such an error.
    notices_passed: u64,
    own_tokens: progress::OwnTokens,
    holds: backpressure::Holds,
    waiting: HashMap<Id, Waiting>,
    /// The requests whose deadline has passed, and whose answer is still welcome.
    overdue: HashMap<Id, Waiting>,
    restarts: restarts::Restarts,
    origins: HashMap<Id, Arc<origin::Origin>>,
    own_ids: u64,
    handshake: handshake::Handshake,
    questions: questions::Questions,
    /// Set while the server has said nothing since a deadline passed: when to take it for stuck.
    stuck_at: Option<Instant>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Open,
    /// Between two connections.
    Down,
    /// Only the handshake is sent, until this request of it is answered.
    Replaying(Id),
    /// Gone for good, and why.
    Closed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum RequestKind {
    /// Anything but a tool call.
    #[default]
    Other,
    /// A call of a tool that is declared read-only.
    Read,
    /// A call that reads by its looks. It may still set up state, as `select_database` does.
    LikelyRead,
    Write,
}

struct Waiting {
    kind: RequestKind,
    on_answer: Box<dyn FnOnce(RpcResult) + Send>,
    /// When the request was sent or last showed progress; `None` while it is queued.
    active_at: Option<Instant>,
    /// For how long after that the server may be silent because it is busy with this request.
    busy_for: Duration,
    progress_token: Option<Id>,
    /// The value of [`State::notices_sent`] when the request was sent.
    notices_before: u64,
    /// The request, if it sets up something that a restart would lose.
    setup: Option<Message>,
    /// Whether the request only asks which revisions the server knows. Some older servers die of that.
    is_probe: bool,
    /// Whether it asks for the tools, as each restart makes us do. Its answer shows no recovery.
    is_listing: bool,
    /// Whether a server has refused it unread once already.
    was_sent_back: bool,
}

impl State {
    fn own_id(&mut self) -> Id {
        self.own_ids += 1;
        Id::Number((FIRST_OWN_ID + self.own_ids).to_string().into())
    }

    /// Queues a message that nobody waits on, or drops it if the server has stopped reading.
    fn offer(&mut self, message: Message) {
        if !self.queue.is_full() {
            self.queue.push_back(message);
        }
    }

    /// Stops waiting for a request. If it is still queued, it is never sent.
    fn forget(&mut self, id: &Id) -> Option<Waiting> {
        let waiting = self.waiting.remove(id)?;
        if waiting.active_at.is_none() {
            self.queue.remove_request(id);
        }
        Some(waiting)
    }
}

impl Shared {
    /// Changes the state, and wakes whoever waits on it.
    fn update<T>(&self, edit: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let outcome = edit(&mut state);
        self.load.send_replace(state.waiting.len());
        if !state.queue.is_empty() || !state.handshake.replay.is_empty() {
            self.sendable.notify_waiters();
        }
        outcome
    }

    fn announce_reconnect(&self) {
        self.listener.upgrade().into_iter().for_each(EventHandler::on_reconnect);
    }
}

impl Upstream {
    /// Starts the server, on the current runtime.
    pub fn start(transport: Arc<dyn Transport>, listener: Weak<dyn EventHandler>, log: LogFilter) -> Self {
        let shared = Arc::new(Shared {
            transport,
            listener,
            state: Mutex::default(),
            sendable: Notify::new(),
            interruption: watch::Sender::new(None),
            ended: watch::Sender::new(None),
            load: watch::Sender::new(0),
            pending_bytes: watch::Sender::default(),
            log: Mutex::new(log::Log::new(log)),
        });
        tokio::spawn(supervisor::supervise(shared.clone()));
        Self(shared)
    }

    pub fn transport(&self) -> &dyn Transport {
        &*self.0.transport
    }

    /// An id for a request of our own, as JSON text.
    pub fn own_id(&self) -> String {
        lock(&self.0.state).own_id().to_json()
    }

    pub fn is_waiting_for(&self, id: &Id) -> bool {
        lock(&self.0.state).waiting.contains_key(id)
    }

    /// Sends a request, with no deadline. `on_answer` runs once unless the request is cancelled, and
    /// before anything that the server sends later is handled.
    pub fn request(&self, request: Message, on_answer: impl FnOnce(RpcResult) + Send + 'static) {
        self.submit(request, RequestKind::Other, Duration::ZERO, Box::new(on_answer));
    }

    /// Queues a request, and returns the id under which the server gets it.
    fn submit(
        &self,
        mut request: Message,
        kind: RequestKind,
        busy_for: Duration,
        on_answer: Box<dyn FnOnce(RpcResult) + Send>,
    ) -> Id {
        // The client has had its answer to an overdue call and may use the id again, but the server has not.
        // The same goes for a call that waits while the client is asked a question.
        let is_in_use = |id: Id| {
            let state = lock(&self.0.state);
            state.overdue.contains_key(&id) || state.waiting.contains_key(&id)
        };
        if request.id().is_some_and(is_in_use) {
            request = request.with_id(&self.own_id());
        }
        let id = request.id().expect("a request has an id");
        let waiting = Waiting {
            kind,
            on_answer,
            active_at: None,
            busy_for,
            progress_token: request.progress_token(),
            notices_before: 0,
            setup: handshake::is_setup(&request).then(|| request.clone()),
            is_probe: request.method() == Some("server/discover"),
            is_listing: request.method() == Some("tools/list"),
            was_sent_back: false,
        };
        let refused = self.0.update(|state| {
            let detail = match &state.phase {
                Phase::Closed(reason) => reason.clone(),
                _ if state.restarts.holds_back(kind, state.restarts.told) => "it was restarted".to_owned(),
                _ if state.queue.is_full() => format!(
                    "the server has stopped reading its input, and the limit of {} MiB is waiting for it",
                    queue::LIMIT_BYTES >> 20
                ),
                _ => {
                    state.waiting.insert(id.clone(), waiting);
                    state.queue.push_back(request);
                    return None;
                }
            };
            Some((waiting, detail))
        });
        if let Some((waiting, detail)) = refused {
            (waiting.on_answer)(Err(Fault::Unreachable { detail }));
        }
        id
    }

    /// Sends a notification, or the response to one of the server's requests.
    pub fn send(&self, message: Message) {
        let cancelled = self.0.update(|state| {
            let id = message.cancelled_id();
            // The client has had its answer to that one, so it means a later request with the same id.
            if id.as_ref().is_some_and(|id| state.overdue.contains_key(id)) {
                return None;
            }
            let cancelled = id.and_then(|id| state.forget(&id));
            let message = match message.method() {
                Some(_) => Some(message),
                None => state.answer_question(message),
            };
            message.into_iter().for_each(|message| state.offer(message));
            cancelled
        });
        drop(cancelled);
    }

    /// Whether the client began with `initialize`, so that its requests need no `_meta`.
    pub fn has_handshake(&self) -> bool {
        lock(&self.0.state).handshake.is_known()
    }

    /// Whether the server has answered anything yet.
    pub fn has_answered(&self) -> bool {
        lock(&self.0.state).has_answered
    }

    /// How many requests wait for an answer.
    pub fn load(&self) -> usize {
        *self.0.load.borrow()
    }

    /// The last lines of the running server's log.
    pub fn last_lines(&self) -> String {
        lock(&self.0.log).last_lines()
    }

    pub fn is_stopping(&self) -> bool {
        lock(&self.0.state).is_stopping
    }

    /// Whether the server is gone for good.
    pub fn has_ended(&self) -> bool {
        self.0.ended.borrow().is_some()
    }

    /// Waits until no request is waiting.
    pub async fn idle(&self) {
        let _ = self.0.load.subscribe().wait_for(|&load| load == 0).await;
    }

    /// Waits until the server is gone for good. An error says why it never started.
    pub async fn ended(&self) -> Result<(), String> {
        let mut ended = self.0.ended.subscribe();
        ended.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone()).unwrap_or(Ok(()))
    }

    /// Stops the server and everything that it started.
    pub async fn stop(&self, shutdown: Shutdown) {
        self.ask_to_stop(shutdown);
        let _ = self.ended().await;
    }

    fn ask_to_stop(&self, shutdown: Shutdown) {
        self.0.update(|state| state.is_stopping = true);
        self.0.interruption.send_replace(Some(shutdown));
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.ask_to_stop(Shutdown::Orderly);
    }
}

impl Debug for Upstream {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Upstream").field(&self.0.transport.describe()).finish()
    }
}
