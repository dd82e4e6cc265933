//! The server's event streams: a request's own, the one for what it says unasked, and that of HTTP+SSE.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};
use toolsight_core::Fault;

use super::connection::Connection;
use super::exchange::{SESSION_ENDED, SentRequest};
use super::failure::Rejection;
use crate::mcp::http::events::{Bookmark, Event, EventParser};
use crate::mcp::http::{EVENT_STREAM, has_type};
use crate::mcp::{Frame, Incoming, lock};
use crate::{MESSAGE_LIMIT, web};

/// The wait before a stream is opened again, unless the server names one.
const RETRY: Duration = Duration::from_millis(500);
const SHORTEST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// How often in a row we may fail to take up a request's stream.
const RESUME_ATTEMPTS: u32 = 3;

/// How long an answered stream may take to end, which frees its connection for the next request.
const LINGER: Duration = Duration::from_secs(1);

const CHUNK_BYTES: usize = 16 << 10;

struct Events {
    body: web::Body,
    parser: EventParser,
    ready: VecDeque<Event>,
    /// Whether the stream is one request's own, so that an oversized event need not be read on for its id.
    is_answer: bool,
}

impl Events {
    fn new(response: Response, bookmark: Bookmark) -> Self {
        Self {
            body: web::body(response),
            parser: EventParser::new(MESSAGE_LIMIT, bookmark),
            ready: VecDeque::new(),
            is_answer: false,
        }
    }

    /// `None` once the stream has ended or broken.
    async fn next(&mut self) -> Option<Event> {
        while self.ready.is_empty() {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            self.body.read_buf(&mut chunk).await.ok().filter(|&count| count > 0)?;
            self.ready.extend(self.parser.feed(&chunk));
            if self.is_answer {
                self.ready.extend(self.parser.take_oversized());
            }
        }
        self.ready.pop_front()
    }

    async fn next_message(&mut self) -> Option<Frame> {
        loop {
            let event = self.next().await?;
            if matches!(&*event.name, "" | "message") {
                return Some(event.data);
            }
        }
    }
}

/// The wait before another try, which doubles with each failure up to a limit.
fn pause(bookmark: &Bookmark, failures: u32) -> Duration {
    let first = bookmark.retry.unwrap_or(RETRY).max(SHORTEST_RETRY);
    first.saturating_mul(1 << failures.min(16)).min(LONGEST_RETRY.max(first))
}

impl Connection {
    /// Reads until the answer has come. A broken stream is resumed if it can be; the request is never repeated.
    pub(super) async fn read_answer_stream(
        &self,
        asked: SentRequest<'_>,
        response: Response,
    ) -> Result<(), Fault> {
        let mut events = Events::new(response, Bookmark::default());
        loop {
            events.is_answer = true;
            while let Some(frame) = events.next_message().await {
                let is_answered = match Incoming::from(frame) {
                    Incoming::One(Err(broken)) if broken.traces.is_response || broken.reason.is_none() => {
                        return Err(self.server.unreadable_fault(&broken));
                    }
                    incoming => self.pass_on(asked, incoming).await,
                };
                if is_answered {
                    tokio::spawn(timeout(LINGER, async move { while events.next().await.is_some() {} }));
                    return Ok(());
                }
            }
            let bookmark = events.parser.bookmark;
            let can_resume = bookmark.last_id.is_some() && !asked.request.is_modern();
            let resumed = if can_resume { self.resume(&bookmark).await } else { None };
            events = resumed.ok_or_else(|| Fault::Crashed {
                detail: format!("{} closed the stream before it answered", self.server.address),
            })?;
        }
    }

    async fn resume(&self, bookmark: &Bookmark) -> Option<Events> {
        for failures in 0..RESUME_ATTEMPTS {
            sleep(pause(bookmark, failures)).await;
            if let Ok(events) = self.open(bookmark).await {
                return Some(events);
            }
        }
        None
    }

    /// Opens a stream with GET. The error is the response, if the server gave one.
    async fn open(&self, bookmark: &Bookmark) -> Result<Events, Option<Box<Response>>> {
        let mut headers = self.session().headers();
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        if let Some(id) = &bookmark.last_id {
            headers.insert("last-event-id", id.parse().map_err(|_| None)?);
        }
        let response =
            self.fetch(Method::GET, &self.server.address.url, headers, None).await.map_err(|_| None)?;
        match response.status().is_success() && has_type(response.headers(), EVENT_STREAM) {
            true => Ok(Events::new(response, bookmark.clone())),
            false => Err(Some(response.into())),
        }
    }

    /// Starts to listen for what the server says unasked, unless we already do.
    pub(super) fn listen(self: &Arc<Self>) {
        let mut listening = lock(&self.listening);
        if listening.is_empty() && self.session().revision.is_some() {
            listening.spawn(self.clone().keep_listening());
        }
    }

    async fn keep_listening(self: Arc<Self>) {
        let (mut bookmark, mut failures, mut has_opened) = (Bookmark::default(), 0, false);
        loop {
            match self.open(&bookmark).await.map_err(|response| response.map(|it| it.status())) {
                Ok(mut events) => {
                    while let Some(frame) = events.next_message().await {
                        self.link.receive(frame).await;
                    }
                    (bookmark, failures, has_opened) = (events.parser.bookmark, 0, true);
                }
                // At first, a 404 may only mean that the server has no such stream.
                Err(Some(StatusCode::NOT_FOUND)) if has_opened && self.session().id.is_some() => {
                    return self.end(SESSION_ENDED);
                }
                Err(Some(status)) if !has_opened && !status.is_server_error() => return,
                Err(status) => {
                    failures += 1;
                    // The server may have forgotten the event that we would resume from.
                    bookmark.last_id.take_if(|_| status.is_some_and(|it| it.is_client_error()));
                }
            }
            sleep(pause(&bookmark, failures)).await;
        }
    }

    /// Tries HTTP+SSE, in which one stream names the endpoint and then carries every answer.
    /// The error is a refusal of access, which such a server shows only here.
    pub(super) async fn open_older_transport(self: &Arc<Self>) -> Result<bool, Fault> {
        let mut events = match self.open(&Bookmark::default()).await {
            Ok(events) => events,
            Err(Some(response)) if response.status() == StatusCode::UNAUTHORIZED => {
                return Err(self.server.rejection_fault(&Rejection::read(*response).await));
            }
            Err(_) => return Ok(false),
        };
        let first = events.next().await.filter(|event| event.name == "endpoint");
        let Some(Frame::Whole(path)) = first.map(|event| event.data) else { return Ok(false) };
        let url = &self.server.address.url;
        // Another origin must not get our headers.
        let endpoint =
            url.join(&String::from_utf8_lossy(&path)).ok().filter(|it| it.origin() == url.origin());
        let Some(endpoint) = endpoint else { return Ok(false) };
        lock(&self.session).endpoint = Some(endpoint);
        let connection = self.clone();
        lock(&self.listening).spawn(async move {
            while let Some(frame) = events.next_message().await {
                connection.link.receive(frame).await;
            }
            connection.end("has closed its event stream");
        });
        Ok(true)
    }
}
