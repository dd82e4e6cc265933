//! A remote server whose every response the test chooses, and a relay to it.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use toolsight::mcp::http::ServerUrl;
use toolsight::mcp::{Frame, Outbox, Outflow, Relay, RelayOptions};
use toolsight::{Run, RunOptions};

use super::{PATIENCE, initialize, notification, says, success, tools};

#[derive(Clone, Debug)]
pub struct Visit {
    pub method: Method,
    pub target: String,
    pub headers: HeaderMap,
    pub message: Value,
}

impl Visit {
    pub fn is(&self, method: &str) -> bool {
        self.message["method"] == method || self.method == method
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What a plain server says.
    pub fn usual_answer(&self) -> Option<Value> {
        Some(match self.message["method"].as_str().filter(|_| !self.message["id"].is_null())? {
            "initialize" => success(&self.message, json!({"protocolVersion": "2025-06-18"})),
            "tools/list" => success(&self.message, json!({"tools": tools()})),
            _ => says(&self.message, "done"),
        })
    }

    /// That answer, in the session "first".
    fn usual_response(&self) -> Response {
        match self.usual_answer() {
            Some(answer) => ([("mcp-session-id", "first")], body(&answer)).into_response(),
            None if self.method == Method::GET => StatusCode::METHOD_NOT_ALLOWED.into_response(),
            None => StatusCode::ACCEPTED.into_response(),
        }
    }
}

pub fn body(message: &Value) -> Response {
    ([("content-type", "application/json; charset=utf-8")], format!("{message:#}")).into_response()
}

pub fn events(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

/// A stream that lasts until its outbox is dropped.
pub fn open_events() -> (Outbox, Response) {
    let (outbox, outflow) = Outbox::channel();
    let chunks = stream::unfold(outflow, async |mut it| Some((Ok::<_, Infallible>(it.next().await?), it)));
    (outbox, events(Body::from_stream(chunks)))
}

pub struct Site {
    pub url: String,
    /// Until it listens, connections to it are refused.
    socket: Option<TcpSocket>,
    visits: Arc<Mutex<Vec<Visit>>>,
}

impl Site {
    pub fn down() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}/mcp", socket.local_addr().unwrap());
        Self { url, socket: Some(socket), visits: Arc::default() }
    }

    /// Where `respond` returns nothing, the site does the usual.
    pub fn up(mut self, respond: impl FnMut(&Visit) -> Option<Response> + Send + 'static) -> Self {
        let (visits, respond) = (self.visits.clone(), Arc::new(Mutex::new(respond)));
        let handler = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let message = serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap());
            let (method, target) = (head.method, head.uri.to_string());
            let visit = Visit { method, target, headers: head.headers, message: message.unwrap_or_default() };
            visits.lock().unwrap().push(visit.clone());
            respond.lock().unwrap()(&visit).unwrap_or_else(|| visit.usual_response())
        };
        let listener = self.socket.take().unwrap().listen(64).unwrap();
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        self
    }

    pub fn visits(&self, method: &str) -> Vec<Visit> {
        self.visits.lock().unwrap().iter().filter(|visit| visit.is(method)).cloned().collect()
    }

    pub fn transport(&self) -> Arc<ServerUrl> {
        let variable = |name: &str| (name == "TOKEN").then(|| "the-owners-token".to_owned());
        Arc::new(ServerUrl::new(&self.url, &["Authorization: Bearer ${TOKEN}"], variable).unwrap())
    }

    pub fn relay(&self, options: RunOptions) -> Host {
        let (outbox, outflow) = Outbox::channel();
        let relay =
            Relay::start(Run::new(options), self.transport(), RelayOptions::default(), outbox.clone());
        Host { relay, outbox, outflow }
    }

    /// A relay whose client has been through the handshake.
    pub async fn session(&self) -> Host {
        self.relay(RunOptions::default()).greet().await
    }
}

/// A client on stdio.
pub struct Host {
    pub relay: Relay,
    outbox: Outbox,
    outflow: Outflow,
}

impl Host {
    pub async fn greet(mut self) -> Self {
        assert!(self.ask(&initialize()).await["result"]["protocolVersion"].is_string());
        self.send(&notification("notifications/initialized", json!({})));
        self
    }

    pub fn send(&self, message: &Value) {
        self.relay.receive(Frame::Whole(message.to_string().into_bytes()), &self.outbox);
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_slice(&tokio::time::timeout(PATIENCE, self.outflow.next()).await.unwrap().unwrap())
            .unwrap()
    }

    pub async fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        self.next().await
    }
}
