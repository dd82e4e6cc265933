//! Clients that begin with `initialize`. Each has a server of its own, so its ids pass unchanged.

mod streams;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use streams::Streams;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::timeout;

use super::Service;
use super::reply::{JsonResponse, PendingResponse};
use super::runs::Caller;
use super::table::Table;
use crate::mcp::basics::LEGACY_REVISIONS;
use crate::mcp::http::{PROTOCOL_VERSION, SESSION_ID};
use crate::mcp::{Incoming, Message, Outbox, Relay, Shutdown};
use crate::store::new_id;
use crate::{Run, diagnostics};

/// How long a server may take to start. Package runners may have to download it first.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// When all places are taken, a session that has been idle this long gives up its own.
const ABANDONED: Duration = Duration::from_secs(60);

/// How long the server of an ended session may take to free its place.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// A client that disconnects leaves its requests running, so the limit on connections does not bound them.
const MOST_REQUESTS: usize = 1_024;

pub(super) struct Sessions {
    open: Table<Session>,
    /// One for each server that is running.
    places: Arc<Semaphore>,
    /// Set at shutdown. The task that stops each running server holds a receiver.
    stopping: watch::Sender<Option<Shutdown>>,
}

/// Dropping it stops its server.
pub(super) struct Session {
    id: String,
    client: Option<String>,
    revision: OnceLock<String>,
    relay: Relay,
    streams: Arc<Streams>,
    has_ended: watch::Sender<bool>,
    /// Keeps a named run in memory.
    _run: Arc<Run>,
}

impl Sessions {
    pub fn new(limit: usize) -> Self {
        Self {
            open: Table::new(|session| session.relay.load() > 0),
            places: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
            stopping: watch::Sender::new(None),
        }
    }

    /// The session that a request names. To another client, it does not exist.
    pub fn find(&self, caller: &Caller, headers: &HeaderMap) -> Result<Arc<Session>, JsonResponse> {
        let Some(id) = headers.get(SESSION_ID) else {
            return Err(JsonResponse::refusal(
                StatusCode::BAD_REQUEST,
                "send the Mcp-Session-Id that initialize gave",
            ));
        };
        let session =
            id.to_str().ok().and_then(|id| self.open.get(id)).filter(|it| it.client == caller.client);
        let session = session.ok_or_else(|| {
            JsonResponse::refusal(StatusCode::NOT_FOUND, "no such session; initialize again")
        })?;
        let known = || LEGACY_REVISIONS.into_iter().chain(session.revision.get().map(String::as_str));
        if headers.get(PROTOCOL_VERSION).is_some_and(|named| known().all(|known| named != known)) {
            let reason = "send the MCP-Protocol-Version that initialize agreed on";
            return Err(JsonResponse::refusal(StatusCode::BAD_REQUEST, reason));
        }
        Ok(session)
    }

    pub fn end(&self, session: &Session) {
        self.open.remove(&session.id);
        session.has_ended.send_replace(true);
    }

    pub fn expire(&self, limit: Duration) {
        self.open.expire(limit);
    }

    /// Waits until no session has a request in flight.
    pub async fn idle(&self) {
        for session in self.open.all() {
            session.relay.idle().await;
        }
    }

    /// Stops every server, and waits for that.
    pub async fn end_all(&self, shutdown: Shutdown) {
        self.stopping.send_replace(Some(shutdown));
        self.stopping.closed().await;
    }

    async fn take_place(&self) -> Result<OwnedSemaphorePermit, JsonResponse> {
        let place = match self.places.clone().try_acquire_owned() {
            Ok(place) => Some(place),
            // A server that is stopping frees its place soon, also if we did not just end its session.
            Err(_) => {
                self.open.make_room(ABANDONED);
                timeout(STOP_TIMEOUT, self.places.clone().acquire_owned()).await.ok().and_then(Result::ok)
            }
        };
        let reason = "too many sessions; try again later, or ask the operator to raise --max-sessions";
        place.ok_or_else(|| JsonResponse::refusal(StatusCode::SERVICE_UNAVAILABLE, reason))
    }

    /// Stops a session's server when the session is over, and only then frees its place.
    fn stop_when_over(&self, session: &Session, place: OwnedSemaphorePermit) {
        let (relay, mut stopping, ended) =
            (session.relay.clone(), self.stopping.subscribe(), session.ended());
        tokio::spawn(async move {
            let shutdown = tokio::select! {
                () = ended => None,
                shutdown = stopping.wait_for(Option::is_some) => shutdown.ok().and_then(|shutdown| *shutdown),
            };
            relay.stop(shutdown.unwrap_or(Shutdown::Orderly)).await;
            drop(place);
        });
    }
}

impl Session {
    fn ended(&self) -> impl Future<Output = ()> + use<> {
        let mut has_ended = self.has_ended.subscribe();
        async move { drop(has_ended.wait_for(|&has_ended| has_ended).await) }
    }
}

impl Service {
    /// Starts a server for a new client. The session exists only if the server accepts it.
    pub(super) async fn initialize(
        &self,
        caller: &Caller,
        request: Message,
    ) -> Result<Response, JsonResponse> {
        let place = self.sessions.take_place().await?;
        let (run, streams) = (self.runs.for_session(caller), Arc::new(Streams::default()));
        let relay = Relay::start_for(
            (*run).clone(),
            self.served.clone(),
            self.relay_options.clone(),
            streams.clone(),
        );
        let session = Arc::new(Session {
            id: new_id() + &new_id(),
            client: caller.client.clone(),
            revision: OnceLock::new(),
            relay,
            streams,
            has_ended: watch::Sender::new(false),
            _run: run,
        });
        self.sessions.stop_when_over(&session, place);
        let (outbox, mut answers) = Outbox::channel();
        session.relay.receive_parsed(Incoming::One(Ok(request)), &outbox);
        let Ok(Some(answer)) = timeout(START_TIMEOUT, answers.next()).await else {
            let reason = format!("the server did not answer initialize in {} s", START_TIMEOUT.as_secs());
            return Err(JsonResponse::refusal(StatusCode::GATEWAY_TIMEOUT, &reason));
        };
        let greeting = Message::parse(String::from_utf8_lossy(&answer).into_owned()).ok();
        let Some(result) = greeting.as_ref().and_then(Message::result) else {
            let reason = greeting.as_ref().and_then(|it| it.error()?.get_str("message")).unwrap_or_default();
            diagnostics::say(format!("a session could not begin: {reason}"));
            return Err(JsonResponse(StatusCode::OK, answer));
        };
        session.revision.get_or_init(|| result.get_str("protocolVersion").unwrap_or_default().into_owned());
        let session = self.sessions.open.get_or_insert(&session.id.clone(), || session);
        Ok(([(SESSION_ID, &*session.id)], JsonResponse(StatusCode::OK, answer)).into_response())
    }

    /// Passes on a message or a batch. If the client disconnects, its requests go on.
    pub(super) async fn post_in_session(
        &self,
        session: Arc<Session>,
        incoming: Incoming,
        takes_events: bool,
    ) -> Result<Response, JsonResponse> {
        let messages = match &incoming {
            Incoming::One(message) => std::slice::from_ref(message),
            Incoming::Batch(messages) => messages,
        };
        let answers_due = messages.iter().filter(|it| it.as_ref().map_or(true, Message::is_request)).count();
        if answers_due > 0 && session.relay.load() + answers_due > MOST_REQUESTS {
            let reason = format!("a session may have {MOST_REQUESTS} requests in flight; send fewer at once");
            return Err(JsonResponse::refusal(StatusCode::TOO_MANY_REQUESTS, &reason));
        }
        let (event_box, events) = Outbox::channel();
        let requests = messages.iter().flatten().filter(|message| message.is_request());
        let stream = Some(event_box).filter(|_| takes_events && answers_due > 0);
        let stream = stream.map(|outbox| session.streams.open(outbox, requests));
        let (outbox, mut answers) = Outbox::channel();
        session.relay.receive_parsed(incoming, &outbox);
        drop(outbox);
        if answers_due == 0 {
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        let answering = async move {
            let _held = (session, stream);
            Some(JsonResponse(StatusCode::OK, answers.next().await?))
        };
        Ok(PendingResponse::new(answering, events, self.options.keep_alive).into_response(takes_events).await)
    }

    /// The stream for what the server says unasked.
    pub(super) fn open_stream(&self, session: Arc<Session>) -> Response {
        let (outbox, events) = Outbox::channel();
        let (stream, draining) = (session.streams.open(outbox, []), self.draining());
        let closing = async move {
            let _held = stream;
            tokio::select! {
                () = session.ended() => None,
                () = draining => None,
            }
        };
        PendingResponse::new(closing, events, self.options.keep_alive).into_stream()
    }
}
