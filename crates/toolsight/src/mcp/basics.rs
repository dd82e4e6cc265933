//! What any server of tools answers in the same way, in every revision.

use serde_json::json;
use toolsight_core::Tool;
use toolsight_core::json::{self, Dialect, Node, ObjectEdit};

use super::Message;
use super::message::METHOD_NOT_FOUND;

/// The revisions that begin with `initialize`, newest first.
pub(crate) const LEGACY_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The revision without a handshake.
pub(crate) const MODERN_REVISION: &str = "2026-07-28";

pub(super) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(super) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
pub(super) const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";

/// Answers any request but `tools/call`, for a server that has a fixed list of tools and nothing else.
pub fn answer<'a>(
    request: &Message,
    server_name: &str,
    tools: impl IntoIterator<Item = &'a Tool>,
) -> Message {
    let info = json!({"name": server_name, "version": env!("CARGO_PKG_VERSION")});
    let result = match request.method() {
        Some("initialize") => {
            let asked = request.param("protocolVersion").map(Node::to_text).unwrap_or_default();
            let revision =
                LEGACY_REVISIONS.into_iter().find(|&known| known == asked).unwrap_or(LEGACY_REVISIONS[0]);
            json!({"protocolVersion": revision, "capabilities": {"tools": {}}, "serverInfo": info})
                .to_string()
        }
        Some("server/discover") => {
            let meta = json!({ SERVER_INFO_KEY: info });
            json!({"supportedVersions": [MODERN_REVISION], "capabilities": {"tools": {}}, "_meta": meta})
                .to_string()
        }
        Some("tools/list") => format!(r#"{{"tools":{}}}"#, json::array(tools.into_iter().map(Tool::to_mcp))),
        Some("ping") if !request.is_modern() => "{}".to_owned(),
        _ => return Message::failure(request.raw_id(), METHOD_NOT_FOUND, "Method not found"),
    };
    cacheable(request, &result)
}

/// Like [`complete`], for a result that must say how it may be cached. It may not.
pub(super) fn cacheable(request: &Message, result: &str) -> Message {
    let caching = [("ttlMs", "0"), ("cacheScope", r#""private""#)];
    let caching = caching.map(|(key, value)| (key, request.is_modern().then_some(value)));
    complete(
        request,
        &ObjectEdit::of(Node::parse_as(result, Dialect::NonFinite).ok()).set_some(caching).finish(),
    )
}

/// `answer` as the answer to a sessionless request, with the members that an older server leaves out.
pub(super) fn as_sessionless(request: &Message, answer: Message) -> Message {
    match answer.result().filter(|result| result.get("resultType").is_none()) {
        Some(result) if request.method() == Some("resources/read") => cacheable(request, result.raw()),
        Some(result) => complete(request, result.raw()),
        None => answer.with_id(request.raw_id()),
    }
}

/// The response that gives `result`, a JSON object, as the final answer to `request`.
pub fn complete(request: &Message, result: &str) -> Message {
    let kind = [("resultType", request.is_modern().then_some(r#""complete""#))];
    Message::success(
        request.raw_id(),
        &ObjectEdit::of(Node::parse_as(result, Dialect::NonFinite).ok()).set_some(kind).finish(),
    )
}

/// The name that a server gives itself in a result.
pub(super) fn server_info(result: Node<'_>) -> Option<Node<'_>> {
    result.get("serverInfo").or_else(|| result.at(&["_meta", SERVER_INFO_KEY]))
}
