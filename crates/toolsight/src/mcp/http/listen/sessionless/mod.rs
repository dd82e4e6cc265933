//! Clients of the revision without sessions, who share one server.

mod routes;

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use routes::Routes;
use serde_json::json;
use toolsight_core::json::{Kind, Node};

use super::Service;
use super::reply::{JsonResponse, PendingResponse};
use super::runs::Caller;
use crate::Tool;
use crate::mcp::basics::{self, MODERN_REVISION};
use crate::mcp::http::marks::{self, PARAM_PREFIX};
use crate::mcp::http::{HEADER_MISMATCH, INVALID_PARAMS, MISSING_CAPABILITY, UNSUPPORTED_REVISION, mirror};
use crate::mcp::message::{INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::mcp::{Incoming, Message, Outbox, Relay, Shutdown, lock};

/// These would change the shared server for everyone, and the revision has none of them.
const SESSION_METHODS: [&str; 6] = [
    "initialize",
    "logging/setLevel",
    "resources/subscribe",
    "resources/unsubscribe",
    "tasks/list",
    "tasks/result",
];

#[derive(Default)]
pub(super) struct Sessionless {
    /// Started by the first request.
    server: Mutex<Option<Relay>>,
    routes: Arc<Routes>,
}

impl Sessionless {
    pub async fn stop(&self, shutdown: Shutdown) {
        let server = lock(&self.server).clone();
        if let Some(server) = server {
            server.stop(shutdown).await;
        }
    }
}

impl Service {
    /// Passes on a request. If the client disconnects, it is cancelled.
    pub(super) async fn post_sessionless(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        request: Message,
        takes_events: bool,
    ) -> Result<Response, JsonResponse> {
        // The only notification cancels by id, and an id does not say whose request it is.
        if request.method().is_some() && request.raw_id() == "null" {
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        check(headers, &request)?;
        let run = self.runs.for_request(caller);
        let relay = self.shared_server().for_run((*run).clone());
        if !relay.may_see_tasks_in(&request) {
            return Err(refusal(&request, INVALID_PARAMS, "no such task"));
        }
        relay.settle_server_name(&request).await;
        if let Some(tool) = relay.tool_called_by(&request).await {
            check_marked(headers, &request, &tool)?;
        }
        let is_subscription = request.method() == Some("subscriptions/listen");
        let farewell = is_subscription.then(|| (self.draining(), end_of_subscription(&request)));
        let (event_box, events) = Outbox::channel();
        let (request, route) = self.sessionless.routes.open(&request, run.id(), event_box, relay.clone());
        let params = headers.iter().filter(|(name, _)| name.as_str().starts_with(PARAM_PREFIX));
        let origin = relay
            .note_origin(route.id(), params.map(|(name, value)| (name.clone(), value.clone())).collect());
        let (outbox, mut answers) = Outbox::channel();
        relay.receive_parsed(Incoming::One(Ok(request)), &outbox);
        drop(outbox);
        let answering = async move {
            let _held = (run, origin);
            let answer = match farewell {
                None => route.answer(answers.next().await?),
                Some((draining, farewell)) => tokio::select! {
                    answer = answers.next() => route.answer(answer?),
                    () = draining => farewell,
                },
            };
            let code = answer.error_code();
            Some(JsonResponse(code.map_or(StatusCode::OK, status_of), answer.into_bytes()))
        };
        Ok(PendingResponse::new(answering, events, self.options.keep_alive).into_response(takes_events).await)
    }

    fn shared_server(&self) -> Relay {
        let mut server = lock(&self.sessionless.server);
        // One that could not start gets another try with each request.
        server.take_if(|server| server.has_ended() && !*self.is_draining.borrow());
        let start = || {
            let (run, routes) = (self.runs.unnamed(), self.sessionless.routes.clone());
            Relay::start_for(run, self.served.clone(), self.relay_options.clone(), routes)
        };
        server.get_or_insert_with(start).clone()
    }
}

fn check(headers: &HeaderMap, request: &Message) -> Result<(), JsonResponse> {
    if !request.is_request() {
        return Err(JsonResponse::refusal(
            StatusCode::BAD_REQUEST,
            "send one request, whose id is a string or a number",
        ));
    }
    let capabilities = request.meta().and_then(|it| it.get(basics::CAPABILITIES_KEY));
    let (Some(revision), Some(Kind::Object)) = (mirror::revision(request), capabilities.map(Node::kind))
    else {
        let reason = "params._meta needs io.modelcontextprotocol/protocolVersion and \
            io.modelcontextprotocol/clientCapabilities";
        return Err(refusal(request, INVALID_PARAMS, reason));
    };
    mirror::check(headers, request, &[]).map_err(|reason| refusal(request, HEADER_MISMATCH, &reason))?;
    if revision != MODERN_REVISION {
        let data = json!({"supported": [MODERN_REVISION], "requested": revision});
        let error =
            json!({"code": UNSUPPORTED_REVISION, "message": "Unsupported protocol version", "data": data});
        return Err(JsonResponse(
            StatusCode::BAD_REQUEST,
            Message::error_response(request.raw_id(), &error.to_string()).into_bytes(),
        ));
    }
    match SESSION_METHODS.contains(&request.method().unwrap_or_default()) {
        true => Err(refusal(request, METHOD_NOT_FOUND, "Method not found")),
        false => Ok(()),
    }
}

fn check_marked(headers: &HeaderMap, request: &Message, tool: &Tool) -> Result<(), JsonResponse> {
    let marks =
        tool.input_schema.as_ref().and_then(|schema| marks::read(schema.node()).ok()).unwrap_or_default();
    mirror::check(headers, request, &marks).map_err(|reason| refusal(request, HEADER_MISMATCH, &reason))
}

fn refusal(request: &Message, code: i64, reason: &str) -> JsonResponse {
    JsonResponse::failure(status_of(code), request.raw_id(), code, reason)
}

fn status_of(code: i64) -> StatusCode {
    match code {
        METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        PARSE_ERROR | INVALID_REQUEST | INVALID_PARAMS | HEADER_MISMATCH | MISSING_CAPABILITY
        | UNSUPPORTED_REVISION => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// Tells a client that its subscription was ended on purpose.
fn end_of_subscription(request: &Message) -> Message {
    basics::complete(
        request,
        &format!(r#"{{"_meta":{{"{}":{}}}}}"#, basics::SUBSCRIPTION_KEY, request.raw_id()),
    )
}
