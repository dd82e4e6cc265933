//! The response to a POST: plain JSON if the answer comes first, and else a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use crate::mcp::framing::remove_line_breaks;
use crate::mcp::http::{EVENT_STREAM, JSON};
use crate::mcp::message::{INVALID_REQUEST, NO_RESULT};
use crate::mcp::{Boxed, Message, Outbox, Outflow};

/// A JSON-RPC response, and the status that goes with it.
#[derive(Debug)]
pub(super) struct JsonResponse(pub StatusCode, pub Vec<u8>);

impl JsonResponse {
    pub fn failure(status: StatusCode, id: &str, code: i64, reason: &str) -> Self {
        Self(status, Message::failure(id, code, reason).into_bytes())
    }

    /// Refuses a request before anything in it was acted on.
    pub fn refusal(status: StatusCode, reason: &str) -> Self {
        Self::failure(
            status,
            "null",
            if status.is_client_error() { INVALID_REQUEST } else { NO_RESULT },
            reason,
        )
    }
}

impl IntoResponse for JsonResponse {
    fn into_response(self) -> Response {
        let mut response = (self.0, [(CONTENT_TYPE, JSON)], self.1).into_response();
        if matches!(self.0, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

/// Sends something beside an answer. A reader that is far behind loses notifications, and holds nobody up.
pub(super) fn send_event(outbox: &Outbox, message: Message) {
    if message.is_request() || !outbox.is_full() {
        outbox.send(message.into_bytes());
    }
}

/// What a client is waiting for. It is dropped if the client disconnects.
pub(super) struct PendingResponse {
    /// It gives no answer for a cancelled request. Dropping it must close `events`.
    answering: Option<Boxed<'static, Option<JsonResponse>>>,
    answer: Option<JsonResponse>,
    events: Outflow,
    keep_alive: Duration,
}

enum Part {
    Event(Vec<u8>),
    Answer(JsonResponse),
    Silence,
}

impl PendingResponse {
    pub fn new(
        answering: impl Future<Output = Option<JsonResponse>> + Send + 'static,
        events: Outflow,
        keep_alive: Duration,
    ) -> Self {
        Self { answering: Some(Box::pin(answering)), answer: None, events, keep_alive }
    }

    pub async fn into_response(mut self, takes_events: bool) -> Response {
        loop {
            match self.next().await {
                Some(Part::Answer(answer)) => return answer.into_response(),
                first if takes_events => return self.stream_from(first),
                None => return StatusCode::NO_CONTENT.into_response(),
                Some(_) => {}
            }
        }
    }

    /// A response that is a stream from the start.
    pub fn into_stream(self) -> Response {
        self.stream_from(Some(Part::Silence))
    }

    fn stream_from(self, first: Option<Part>) -> Response {
        let rest = stream::unfold(self, async |mut reply| Some((reply.next().await?, reply)));
        let bytes = stream::iter(first).chain(rest).map(|part| Ok::<_, Infallible>(part.into_event()));
        let headers = [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache, no-transform")];
        (headers, [("x-accel-buffering", "no")], Body::from_stream(bytes)).into_response()
    }

    /// The answer comes last, after all that was sent before it.
    async fn next(&mut self) -> Option<Part> {
        if let Some(answering) = &mut self.answering {
            tokio::select! {
                biased;
                answer = answering => self.answer = answer,
                Some(event) = self.events.next() => return Some(Part::Event(event)),
                () = sleep(self.keep_alive) => return Some(Part::Silence),
            }
            self.answering = None;
        }
        self.events.next().await.map(Part::Event).or_else(|| self.answer.take().map(Part::Answer))
    }
}

impl Part {
    fn into_event(self) -> Vec<u8> {
        let (Self::Event(mut message) | Self::Answer(JsonResponse(_, mut message))) = self else {
            return b": keep-alive\n\n".to_vec();
        };
        remove_line_breaks(&mut message);
        [b"event: message\ndata: ", &message[..], b"\n\n"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reader_that_is_4_mib_behind_loses_notifications_but_no_question() {
        let (outbox, mut unread) = Outbox::channel();
        let message =
            |members: &str| Message::parse(format!(r#"{{"jsonrpc":"2.0","method":"m",{members}}}"#)).unwrap();
        let notification = message(&format!(r#""params":"{}""#, "x".repeat(1 << 20)));
        (0..9).for_each(|_| send_event(&outbox, notification.clone()));
        send_event(&outbox, message(r#""id":1"#));
        drop(outbox);
        let mut are_large = Vec::new();
        while let Some(bytes) = unread.next().await {
            are_large.push(bytes.len() > 1 << 20);
        }
        assert_eq!(are_large, [true, true, true, true, false]);
    }
}
