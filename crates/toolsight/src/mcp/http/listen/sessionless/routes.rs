//! Keeps the clients of a shared server apart. Their ids and progress tokens collide, so the server sees ours.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use toolsight_core::json::{Node, ObjectEdit};

use crate::mcp::basics::SUBSCRIPTION_KEY;
use crate::mcp::http::listen::reply::send_event;
use crate::mcp::message::NO_RESULT;
use crate::mcp::relay::ClientSink;
use crate::mcp::{Id, Incoming, Message, Outbox, Relay, lock};

const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

#[derive(Debug, Default)]
pub(super) struct Routes {
    /// By our id, which is also our progress token.
    open: Mutex<HashMap<Id, Client>>,
    opened: AtomicU64,
    first_run: OnceLock<String>,
    has_other_runs: AtomicBool,
}

#[derive(Debug)]
struct Client {
    outbox: Outbox,
    /// Its own id and progress token, as JSON text.
    id: String,
    token: Option<String>,
    wants_logs: bool,
    is_subscription: bool,
}

/// The way back for one request. Dropping it before the answer cancels the request.
pub(super) struct Route {
    routes: Arc<Routes>,
    id: Id,
    relay: Relay,
}

impl Routes {
    /// Returns the request as the server is to see it.
    pub fn open(
        self: &Arc<Self>,
        request: &Message,
        run: &str,
        outbox: Outbox,
        relay: Relay,
    ) -> (Message, Route) {
        self.has_other_runs.fetch_or(self.first_run.get_or_init(|| run.to_owned()) != run, Ordering::Relaxed);
        let id = Id::Text(format!("http-{}", self.opened.fetch_add(1, Ordering::Relaxed)).into());
        let meta = request.meta();
        let [token, log_level] = meta.map_or([None; 2], |meta| meta.fields(["progressToken", LOG_LEVEL_KEY]));
        let token = token.filter(|token| !token.is_null());
        let client = Client {
            outbox,
            id: request.raw_id().to_owned(),
            token: token.map(|token| token.raw().to_owned()),
            wants_logs: log_level.is_some(),
            is_subscription: request.method() == Some("subscriptions/listen"),
        };
        lock(&self.open).insert(id.clone(), client);
        // Written anew, so that no second copy of a member can carry another client's token past us.
        let meta = ObjectEdit::of(meta)
            .remove("progressToken")
            .set_some([("progressToken", token.map(|_| id.to_json()))]);
        let params = ObjectEdit::of(request.params()).set("_meta", meta.finish()).finish();
        let request = request.params().map_or_else(|| request.clone(), |own| request.replacing(own, &params));
        (request.with_id(&id.to_json()), Route { routes: self.clone(), id, relay })
    }
}

impl Route {
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The answer as the client is to see it.
    pub fn answer(self, answer: Vec<u8>) -> Message {
        let id =
            lock(&self.routes.open).remove(&self.id).map_or_else(|| "null".to_owned(), |client| client.id);
        let text = String::from_utf8(answer)
            .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let Ok(answer) = Message::parse(text) else {
            return Message::failure(&id, NO_RESULT, "toolsight: the server's answer could not be read");
        };
        match subscription(answer.result()) {
            Some(ours) => answer.replacing(ours, &id).with_id(&id),
            None => answer.with_id(&id),
        }
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        let was_open = lock(&self.routes.open).remove(&self.id).is_some();
        if was_open {
            let cancellation = Message::cancellation(&self.id, "the client has disconnected");
            self.relay.receive_parsed(Incoming::One(Ok(cancellation)), &Outbox::channel().0);
        }
    }
}

fn subscription(holder: Option<Node<'_>>) -> Option<Node<'_>> {
    holder?.at(&["_meta", SUBSCRIPTION_KEY])
}

impl ClientSink for Routes {
    /// What cannot be traced to one request is dropped, since it may hold another client's data.
    fn send(&self, message: Message, about: Option<&Id>) {
        let open = lock(&self.open);
        let owner = |id: Node<'_>| open.get(&Id::of(id)?);
        let routed = if message.is_request() {
            None
        } else if let Some(ours) = subscription(message.params()) {
            owner(ours).map(|client| (client, message.replacing(ours, &client.id)))
        } else if let Some(ours) = message.param("progressToken") {
            owner(ours).and_then(|client| Some((client, message.replacing(ours, client.token.as_ref()?))))
        } else if let Some(id) = about {
            open.get(id).map(|client| (client, message))
        } else if self.has_other_runs.load(Ordering::Relaxed) {
            None
        } else {
            // A log line over stdio names no request, and may even be about one that is over.
            let mut working = open.values().filter(|client| !client.is_subscription);
            let only = working.next().filter(|client| client.wants_logs && working.next().is_none());
            only.filter(|_| message.method() == Some("notifications/message")).map(|client| (client, message))
        };
        if let Some((client, message)) = routed {
            send_event(&client.outbox, message);
        }
    }
}
