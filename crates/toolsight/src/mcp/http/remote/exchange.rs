//! One POST, and what comes of it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use tokio::time::timeout;
use toolsight_core::Fault;
use toolsight_core::json::quote;

use super::connection::{Connection, Session};
use super::failure::Rejection;
use crate::mcp::http::{
    EVENT_STREAM, HEADER_MISMATCH, JSON, MISSING_CAPABILITY, SESSION_ID, UNSUPPORTED_REVISION, has_type,
    mirror,
};
use crate::mcp::message::METHOD_NOT_FOUND;
use crate::mcp::{Frame, Id, Incoming, Message, lock};
use crate::store::new_id;
use crate::{MESSAGE_LIMIT, web};

/// The errors by which a sessionless server shows what it is.
const MODERN_ERRORS: [i64; 3] = [HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION];

/// Shorter than the time that the calls of an ended session get to settle.
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) const SESSION_ENDED: &str = "has ended the session";

/// A request whose answer is awaited.
#[derive(Clone, Copy)]
pub(super) struct SentRequest<'a> {
    pub id: &'a Id,
    pub request: &'a Message,
}

impl Connection {
    /// Opens a session, over HTTP+SSE if the server turns out to know nothing newer.
    pub(super) async fn initialize(self: &Arc<Self>, id: &Id, request: &Message) {
        *lock(&self.session) = Session::default();
        *lock(&self.listening) = JoinSet::new();
        let asked = SentRequest { id, request };
        let outcome = match self.post(request).await {
            Ok(Ok(response)) => {
                lock(&self.session).id = response.headers().get(SESSION_ID).cloned();
                self.read_answer(asked, response).await
            }
            Ok(Err(rejection)) => {
                let may_be_older = rejection.suggests_older_server() && !rejection.answers(request);
                match if may_be_older { self.open_older_transport().await } else { Ok(false) } {
                    Ok(true) => return self.ask(id, request.clone()).await,
                    Ok(false) => self.take_rejection(asked, rejection).await,
                    Err(fault) => Err(fault),
                }
            }
            Err(fault) => Err(fault),
        };
        outcome.unwrap_or_else(|fault| self.link.fail(id, fault));
    }

    /// Sends a request, and gives the link its answer or its fault.
    pub(super) async fn ask(&self, id: &Id, request: Message) {
        let asked = SentRequest { id, request: &request };
        let outcome = match self.post(&request).await {
            Ok(Ok(_)) if self.session().endpoint.is_some() => Ok(()),
            Ok(Ok(response)) => self.read_answer(asked, response).await,
            Ok(Err(rejection)) if self.seems_expired(&request, &rejection) => {
                let is_unread = request.method() != Some("tools/call") || self.has_lost_session().await;
                // Either way, since a gateway may answer the probes for a session that is gone behind it.
                self.end(SESSION_ENDED);
                if is_unread {
                    return self.link.send_after_reconnect(request, self.server.rejection_fault(&rejection));
                }
                match rejection.answers(&request) {
                    true => self.take_rejection(asked, rejection).await,
                    false => Err(Fault::Malformed { detail: self.server.describe_rejection(&rejection, "") }),
                }
            }
            Ok(Err(rejection)) => self.take_rejection(asked, rejection).await,
            Err(fault) => Err(fault),
        };
        outcome.unwrap_or_else(|fault| self.link.fail(id, fault));
    }

    /// Sends a notification or a response.
    pub(super) async fn deliver(&self, message: Message) {
        // A 404 for `initialized` is left for the first request to find, which can then be told of it.
        let _ = self.post(&message).await;
    }

    async fn post(&self, message: &Message) -> Result<Result<Response, Rejection>, Fault> {
        let (server, session) = (&self.server, self.session());
        let mut headers = session.headers();
        if message.is_modern() {
            headers = message.id().map(|id| self.link.client_headers(&id)).unwrap_or_default();
            mirror::set(&mut headers, message, &server.marks_for(message));
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let url = session.endpoint.as_ref().unwrap_or(&server.address.url);
        let response = self.fetch(Method::POST, url, headers, Some(message.as_ref().to_vec())).await?;
        Ok(if response.status().is_success() { Ok(response) } else { Err(Rejection::read(response).await) })
    }

    fn seems_expired(&self, request: &Message, rejection: &Rejection) -> bool {
        let session = self.session();
        (session.id.is_some() || session.endpoint.is_some())
            && !request.is_modern()
            && rejection.ends_session(request)
    }

    /// A tool that has run can fail with the status and the words of an expired session. These requests cannot.
    /// A gateway may answer the ping itself.
    async fn has_lost_session(&self) -> bool {
        let is_refused = async |method| {
            let probe = Message::request(&quote(&new_id()), method, "{}");
            matches!(self.post(&probe).await, Ok(Err(rejection)) if rejection.ends_session(&probe))
        };
        let probing = async { is_refused("ping").await || is_refused("tools/list").await };
        timeout(PROBE_TIMEOUT, probing).await.unwrap_or(false)
    }

    /// Passes on the server's own error, unless the status says more than it can.
    async fn take_rejection(
        &self,
        SentRequest { id, request }: SentRequest<'_>,
        rejection: Rejection,
    ) -> Result<(), Fault> {
        let code = rejection.error.as_ref().and_then(Message::error_code);
        let is_modern_error = code.is_some_and(|code| MODERN_ERRORS.contains(&code));
        let status = rejection.status.as_u16();
        let says_more = !(400..=500).contains(&status) || [401, 403, 407, 408, 413, 429].contains(&status);
        let is_answer = is_modern_error || (rejection.answers(request) && !says_more);
        let answer = match rejection.error.as_ref().and_then(Message::error) {
            Some(error) if is_answer => Message::error_response(request.raw_id(), error.raw()),
            // What such a server would say over stdio, and what makes a client try `initialize`.
            _ if request.method() == Some("server/discover") && rejection.suggests_older_server() => {
                Message::failure(request.raw_id(), METHOD_NOT_FOUND, "Method not found")
            }
            _ => return Err(self.server.rejection_fault(&rejection)),
        };
        self.link.receive_about(Incoming::One(Ok(answer)), Some(id)).await;
        Ok(())
    }

    async fn read_answer(&self, asked: SentRequest<'_>, response: Response) -> Result<(), Fault> {
        self.link.room().await;
        if has_type(response.headers(), EVENT_STREAM) {
            return self.read_answer_stream(asked, response).await;
        }
        // Some servers answer on the stream that they speak unasked on.
        if response.status() == StatusCode::ACCEPTED && self.session().id.is_some() {
            return Ok(());
        }
        if has_type(response.headers(), "text/html") || response.content_length() == Some(0) {
            return Err(self.server.rejection_fault(&Rejection::read(response).await));
        }
        let mut body = Vec::new();
        let read = web::body(response).take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut body).await;
        if read.map_err(|error| self.server.broken_fault(&error.to_string()))? > MESSAGE_LIMIT {
            return Err(Fault::TooLarge { limit_bytes: MESSAGE_LIMIT });
        }
        let is_answered = match Incoming::from(Frame::Whole(body)) {
            Incoming::One(Err(unreadable)) => return Err(self.server.unreadable_fault(&unreadable)),
            incoming => self.pass_on(asked, incoming).await,
        };
        let detail =
            || format!("{} sent a message that is not the answer to the request", self.server.address);
        is_answered.then_some(()).ok_or_else(|| Fault::Malformed { detail: detail() })
    }

    /// Gives the link what came in a request's response, and returns whether the answer was part of it.
    pub(super) async fn pass_on(&self, asked: SentRequest<'_>, incoming: Incoming) -> bool {
        let messages = match incoming {
            Incoming::One(message) => vec![message],
            Incoming::Batch(messages) => messages,
        };
        let mut is_answered = false;
        for mut message in messages.into_iter().flatten() {
            let is_ours = |id: Id| [asked.id, &asked.id.retyped()].contains(&&id);
            if message.method().is_none() && message.id().is_none_or(is_ours) {
                message = self.note_answer(asked.request, message.with_id(asked.request.raw_id()));
                is_answered |= message.id().is_some();
            }
            self.link.receive_about(Incoming::One(Ok(message)), Some(asked.id)).await;
        }
        is_answered
    }

    fn note_answer(&self, request: &Message, answer: Message) -> Message {
        match request.method() {
            Some("initialize") => {
                let revision = answer.result().and_then(|result| result.get_str("protocolVersion"));
                lock(&self.session).revision = revision.and_then(|revision| revision.parse().ok());
                answer
            }
            Some("tools/list") if request.is_modern() => self.server.learn_marks(answer),
            _ => answer,
        }
    }
}
