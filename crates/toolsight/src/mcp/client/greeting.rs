//! The handshake, which finds the newest revision that a server speaks.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::maybe_done;
use serde_json::{Value, json};
use tokio::time::timeout;
use toolsight_core::Fault;
use toolsight_core::json::Node;

use super::Connection;
use crate::mcp::basics::{self, LEGACY_REVISIONS, MODERN_REVISION};
use crate::mcp::message::PROTOCOL_VERSION_KEY;
use crate::mcp::upstream::RpcResult;
use crate::mcp::{Message, observed};

/// Some older servers never answer a request that they do not know. After this, `initialize` is sent too.
const LOCAL_WAIT: Duration = Duration::from_secs(1);
const REMOTE_WAIT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Greeting {
    pub name: String,
    pub version: Option<String>,
    /// What each request carries in a revision without a handshake.
    pub meta: Option<String>,
    pub is_proxy: bool,
    /// Whether changes of the tools are announced, but only to a subscriber.
    pub needs_subscription: bool,
}

impl Connection {
    /// Tries `server/discover`, and then `initialize`. The error is the answer that says most.
    pub(super) async fn greet(&self, deadline: Duration) -> Result<Greeting, Box<RpcResult>> {
        let ask = |method, params: &Value| {
            let request = Message::request(&self.upstream.own_id(), method, &params.to_string());
            self.upstream.exchange(request, deadline)
        };
        let us = json!({"name": "toolsight", "version": env!("CARGO_PKG_VERSION")});
        let capabilities = match self.elicitor {
            Some(_) => json!({"elicitation": {"form": {}}}),
            None => json!({}),
        };
        let legacy =
            json!({"protocolVersion": LEGACY_REVISIONS[0], "capabilities": capabilities, "clientInfo": us});
        let mut capabilities = capabilities;
        capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
        let meta = json!({
            PROTOCOL_VERSION_KEY: MODERN_REVISION,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
            "io.modelcontextprotocol/clientInfo": us,
        });
        let modern = json!({"_meta": meta});
        let discovered = |answer: &RpcResult| {
            let result =
                answer.as_ref().ok()?.result().filter(|it| lists_modern(it.get("supportedVersions")))?;
            Some(self.greeting_in(result, Some(meta.to_string())))
        };

        // It stays in flight beside `initialize`, since only a server that dies with it in flight is started again.
        let mut discovery = pin!(maybe_done(async {
            let answer = ask("server/discover", &modern).await;
            let supported = answer.as_ref().ok().and_then(|it| it.error()?.at(&["data", "supported"]));
            if lists_modern(supported) { ask("server/discover", &modern).await } else { answer }
        }));
        let wait = if self.upstream.transport().is_remote() { REMOTE_WAIT } else { LOCAL_WAIT };
        let _ = timeout(wait, &mut discovery).await;
        let early = discovery.as_mut().take_output();
        if let Some(greeting) = early.as_ref().and_then(discovered) {
            return Ok(greeting);
        }
        let is_final = |answer: &RpcResult| match answer {
            Err(Fault::Rejected { status, .. }) => *status == 401,
            Err(Fault::Unreachable { .. }) => true,
            _ => false,
        };
        if let Some(answer) = early.clone().filter(is_final) {
            return Err(answer.into());
        }

        let mut answer = ask("initialize", &legacy).await;
        if early.is_none() && matches!(answer, Err(Fault::Crashed { .. })) {
            answer = ask("initialize", &legacy).await;
        }
        if let Some(result) = answer.as_ref().ok().and_then(Message::result) {
            self.upstream.send(Message::notification("notifications/initialized", "{}"));
            return Ok(self.greeting_in(result, None));
        }
        // A sessionless server that was slow to start refuses `initialize`.
        if early.is_none() && answer.is_ok() {
            let _ = timeout(wait, &mut discovery).await;
        }
        match early.or_else(|| discovery.take_output()) {
            Some(first) if let Some(greeting) = discovered(&first) => Ok(greeting),
            Some(first @ Err(Fault::Rejected { status: 401 | 403, .. })) => Err(first.into()),
            // The server was not started again, so its last words are here.
            Some(first @ Err(Fault::Crashed { .. })) if matches!(answer, Err(Fault::Unreachable { .. })) => {
                Err(first.into())
            }
            _ => Err(answer.into()),
        }
    }

    fn greeting_in(&self, result: Node<'_>, meta: Option<String>) -> Greeting {
        let info = basics::server_info(result);
        let field = |key| Some(info?.get_str(key)?.into_owned());
        let announces = result.at(&["capabilities", "tools", "listChanged"]).and_then(Node::as_bool);
        Greeting {
            name: field("name").unwrap_or_else(|| self.upstream.transport().server_name()),
            version: field("version"),
            is_proxy: observed::is_proxy(result),
            needs_subscription: meta.is_some() && announces == Some(true),
            meta,
        }
    }
}

fn lists_modern(revisions: Option<Node<'_>>) -> bool {
    revisions.is_some_and(|list| list.items().any(|revision| revision.to_text() == MODERN_REVISION))
}
