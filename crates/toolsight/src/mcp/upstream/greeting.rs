//! Our own handshake, which finds the newest revision that a server speaks.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::maybe_done;
use tokio::time::timeout;
use toolsight_core::Fault;
use toolsight_core::json::{Node, ObjectEdit, RawJson, quote};

use super::{RpcResult, Upstream};
use crate::mcp::Message;
use crate::mcp::basics::{CAPABILITIES_KEY, LEGACY_REVISIONS, MODERN_REVISION};
use crate::mcp::message::PROTOCOL_VERSION_KEY;

const CLIENT_INFO: &str = concat!(r#"{"name":"toolsight","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// Some older servers never answer a request that they do not know. After this, `initialize` is sent too.
const LOCAL_WAIT: Duration = Duration::from_secs(1);
const REMOTE_WAIT: Duration = Duration::from_secs(10);

/// What a server has said of itself.
#[derive(Debug)]
pub(in crate::mcp) struct Greeting {
    /// The result of `initialize` or `server/discover`.
    pub result: RawJson,
    /// What each request carries in a revision without a handshake.
    pub meta: Option<RawJson>,
}

impl Greeting {
    pub fn capability(&self, path: &[&str]) -> Option<Node<'_>> {
        self.result.node().get("capabilities")?.at(path)
    }
}

impl Upstream {
    /// Tries `server/discover`, and then `initialize`, as a client with these capabilities in each generation.
    /// The error is the answer that says most.
    pub async fn greet(
        &self,
        modern: &str,
        legacy: &str,
        deadline: Duration,
    ) -> Result<Greeting, Box<RpcResult>> {
        let ask =
            |method, params: &str| self.exchange(Message::request(&self.own_id(), method, params), deadline);
        let initialize = &ObjectEdit::default()
            .set("protocolVersion", quote(LEGACY_REVISIONS[0]))
            .set("capabilities", legacy)
            .set("clientInfo", CLIENT_INFO)
            .finish();
        let meta = ObjectEdit::default()
            .set(PROTOCOL_VERSION_KEY, quote(MODERN_REVISION))
            .set(CAPABILITIES_KEY, modern)
            .set("io.modelcontextprotocol/clientInfo", CLIENT_INFO)
            .finish();
        let modern = ObjectEdit::default().set("_meta", &*meta).finish();
        let discovered = |answer: &RpcResult| {
            let result =
                answer.as_ref().ok()?.result().filter(|it| lists_modern(it.get("supportedVersions")))?;
            let [result, meta] = [result.raw(), &meta].map(RawJson::parse_or_string);
            Some(Greeting { result, meta: Some(meta) })
        };

        // It stays in flight beside `initialize`, since only a server that dies with it in flight is started again.
        let mut discovery = pin!(maybe_done(async {
            let answer = ask("server/discover", &modern).await;
            let supported = answer.as_ref().ok().and_then(|it| it.error()?.at(&["data", "supported"]));
            if lists_modern(supported) { ask("server/discover", &modern).await } else { answer }
        }));
        let wait = if self.transport().is_remote() { REMOTE_WAIT } else { LOCAL_WAIT };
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

        let mut answer = ask("initialize", initialize).await;
        if early.is_none() && matches!(answer, Err(Fault::Crashed { .. })) {
            answer = ask("initialize", initialize).await;
        }
        if let Some(greeting) = self.initialized(&answer) {
            return Ok(greeting);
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

    /// Completes the handshake, if this answer to `initialize` accepts it.
    pub fn initialized(&self, answer: &RpcResult) -> Option<Greeting> {
        let result = RawJson::parse_or_string(answer.as_ref().ok()?.result()?.raw());
        self.send(Message::notification("notifications/initialized", "{}"));
        Some(Greeting { result, meta: None })
    }
}

fn lists_modern(revisions: Option<Node<'_>>) -> bool {
    revisions.is_some_and(|list| list.items().any(|revision| revision.to_text() == MODERN_REVISION))
}
