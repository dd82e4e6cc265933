//! The routes, and the checks that every request passes before its message is read.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use futures_util::StreamExt;

use super::Service;
use super::reply::JsonResponse;
use super::runs::{Caller, RUN_HEADER, is_name};
use crate::mcp::basics::LEGACY_REVISIONS;
use crate::mcp::http::{EVENT_STREAM, JSON, PROTOCOL_VERSION, SESSION_ID, has_type};
use crate::mcp::{Frame, Incoming};

pub(super) const PATH: &str = "/mcp";

const METHODS: HeaderValue = HeaderValue::from_static("GET, POST, DELETE");

/// How long a client may take to send a body.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn router(service: Arc<Service>) -> Router {
    Router::new()
        .route(PATH, any(endpoint))
        .route("/mcp/", any(endpoint))
        .route("/health", get("ok\n"))
        .fallback((StatusCode::NOT_FOUND, "The MCP endpoint is /mcp.\n"))
        .with_state(service)
}

async fn endpoint(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let origins = &service.options.origins;
    if let Err(reason) = origins.check(&head.headers) {
        return JsonResponse::refusal(StatusCode::FORBIDDEN, reason).into_response();
    }
    let page =
        head.headers.get(header::ORIGIN).filter(|it| it.to_str().is_ok_and(|it| origins.names_page(it)));
    let mut response = match head.method {
        Method::OPTIONS if page.is_some() => preflight(&head.headers),
        _ => service.handle(&head.method, &head.headers, body).await.into_response(),
    };
    let (status, headers) = (response.status(), response.headers_mut());
    match status {
        StatusCode::UNAUTHORIZED => {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
        }
        StatusCode::METHOD_NOT_ALLOWED => headers.insert(header::ALLOW, METHODS),
        _ => None,
    };
    if let Some(page) = page {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, page.clone());
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, SESSION_ID.into());
        headers.insert(header::VARY, header::ORIGIN.into());
    }
    response
}

/// Tells a browser that a page which the operator has named may send what it asks to.
fn preflight(headers: &HeaderMap) -> Response {
    let mut allowed = HeaderMap::from_iter([(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS)]);
    let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS);
    allowed.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())));
    (StatusCode::NO_CONTENT, allowed).into_response()
}

impl Service {
    async fn handle(
        &self,
        method: &Method,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Response, JsonResponse> {
        let caller = self.identify(headers)?;
        match *method {
            Method::POST => self.post(&caller, headers, body).await,
            Method::GET | Method::DELETE if !headers.contains_key(SESSION_ID) => Err(JsonResponse::refusal(
                StatusCode::METHOD_NOT_ALLOWED,
                "without a session, only POST is allowed",
            )),
            Method::GET if !accepts(headers, EVENT_STREAM) => {
                Err(JsonResponse::refusal(StatusCode::NOT_ACCEPTABLE, "send Accept: text/event-stream"))
            }
            Method::GET => Ok(self.open_stream(self.sessions.find(&caller, headers)?)),
            Method::DELETE => {
                self.sessions.end(&*self.sessions.find(&caller, headers)?);
                Ok(StatusCode::OK.into_response())
            }
            _ => Err(JsonResponse::refusal(StatusCode::METHOD_NOT_ALLOWED, "send messages with POST")),
        }
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Caller, JsonResponse> {
        let client = self.options.tokens.client(headers).map(str::to_owned);
        if client.is_none() && !self.options.tokens.is_empty() {
            let reason = "send Authorization: Bearer TOKEN, with a token from this server's operator";
            return Err(JsonResponse::refusal(StatusCode::UNAUTHORIZED, reason));
        }
        let run = headers.get(RUN_HEADER).map(|name| name.to_str().unwrap_or_default().to_owned());
        if run.as_deref().is_some_and(|name| !is_name(name)) {
            let reason = "Toolsight-Run must be 1 to 48 of A-Z a-z 0-9 _ . -";
            return Err(JsonResponse::refusal(StatusCode::BAD_REQUEST, reason));
        }
        Ok(Caller { client, run })
    }

    async fn post(&self, caller: &Caller, headers: &HeaderMap, body: Body) -> Result<Response, JsonResponse> {
        // A page can send any other type without asking first.
        if !has_type(headers, JSON) {
            return Err(JsonResponse::refusal(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send Content-Type: application/json",
            ));
        }
        let takes_events = accepts(headers, EVENT_STREAM);
        if !accepts(headers, JSON) {
            let reason = "send Accept: application/json, text/event-stream";
            return Err(JsonResponse::refusal(StatusCode::NOT_ACCEPTABLE, reason));
        }
        let body = tokio::time::timeout(BODY_TIMEOUT, read_body(body, self.options.max_body_bytes)).await;
        let body = body.map_err(|_| {
            let reason =
                format!("the body took longer than the limit of {} s; send less", BODY_TIMEOUT.as_secs());
            JsonResponse::refusal(StatusCode::REQUEST_TIMEOUT, &reason)
        })??;
        let has_session = headers.contains_key(SESSION_ID);
        let names_later_revision =
            headers.get(PROTOCOL_VERSION).is_some_and(|named| LEGACY_REVISIONS.iter().all(|it| named != it));
        match Incoming::from(Frame::Whole(body)) {
            Incoming::One(Err(unreadable)) => {
                Err(JsonResponse(StatusCode::BAD_REQUEST, unreadable.refusal().into_bytes()))
            }
            Incoming::One(Ok(message)) if message.is_modern() || (names_later_revision && !has_session) => {
                self.post_sessionless(caller, headers, message, takes_events).await
            }
            Incoming::One(Ok(request)) if request.method() == Some("initialize") && request.is_request() => {
                self.initialize(caller, request).await
            }
            incoming => {
                self.post_in_session(self.sessions.find(caller, headers)?, incoming, takes_events).await
            }
        }
    }
}

fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let ranges = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let ranges = ranges.flat_map(|value| value.split(',')).filter_map(|range| range.split(';').next());
    let mut ranges = ranges.map(|range| range.trim().to_ascii_lowercase()).peekable();
    let covers = |range: String| range == "*/*" || media_type.starts_with(range.trim_end_matches('*'));
    ranges.peek().is_none() || ranges.any(covers)
}

async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, JsonResponse> {
    let too_large = || {
        let reason = format!("the body is over the limit of {limit} bytes; send less");
        JsonResponse::refusal(StatusCode::PAYLOAD_TOO_LARGE, &reason)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| JsonResponse::refusal(StatusCode::BAD_REQUEST, "the body broke off"))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
