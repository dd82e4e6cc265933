//! Anthropic Messages.

use serde_json::json;
use toolsight_core::json::{self, Kind, Node, ObjectEdit, quote};

use super::{Request, Stop, ToolCall, Turn, Wire, has_type, text_of, tokens_in, versioned};

const USAGE: [&str; 4] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];

pub struct Messages;

impl Wire for Messages {
    fn path(&self, base: &str, _: &str) -> String {
        versioned(base, "v1", "messages")
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn body(&self, request: &Request<'_>) -> String {
        ObjectEdit::default()
            .set("model", quote(&request.model.name))
            .set("max_tokens", request.reply_tokens.to_string())
            .set("system", quote(request.system))
            .set("messages", json::array(request.messages))
            .set_some([("tools", request.tools)])
            .set_some(request.temperature())
            // Each request repeats the one before, which then costs a fraction.
            .set("cache_control", r#"{"type":"ephemeral"}"#)
            .finish()
    }

    fn turn(&self, reply: Node<'_>) -> Option<Turn> {
        let content = reply.get("content").filter(|content| content.kind() == Kind::Array)?;
        let of_type = |name| content.items().filter(move |block| has_type(*block, name));
        let call = |block| ToolCall {
            id: Some(text_of(block, "id")),
            name: text_of(block, "name"),
            arguments: text_of(block, "input"),
        };
        let stop = match text_of(reply, "stop_reason").as_str() {
            "max_tokens" | "model_context_window_exceeded" => Stop::Cut,
            "refusal" => Stop::Refused("refusal".to_owned()),
            _ => Stop::Done,
        };
        // The API may send a blank text block, but does not take one back.
        let is_blank =
            |block: &Node<'_>| has_type(*block, "text") && text_of(*block, "text").trim().is_empty();
        let blocks: Vec<_> = content.items().filter(|block| !is_blank(block)).map(Node::raw).collect();
        Some(Turn {
            replay: Vec::from_iter((!blocks.is_empty()).then(|| message("assistant", &blocks))),
            text: of_type("text").map(|block| text_of(block, "text")).collect(),
            calls: of_type("tool_use").map(call).collect(),
            stop,
            tokens: tokens_in(reply.get("usage"), &USAGE),
            continuation: None,
        })
    }

    /// A thinking block is signed together with all that came before it.
    fn after_edit(&self, text: String) -> Option<String> {
        let content = Node::parse(&text).ok()?.get("content")?;
        if content.kind() != Kind::Array {
            return Some(text);
        }
        let is_thinking =
            |block: Node<'_>| has_type(block, "thinking") || has_type(block, "redacted_thinking");
        let blocks: Vec<_> = content.items().filter(|block| !is_thinking(*block)).map(Node::raw).collect();
        (!blocks.is_empty()).then(|| message("assistant", &blocks))
    }

    fn answers(&self, mut results: Vec<String>, remark: Option<&str>) -> Vec<String> {
        results.extend(remark.map(|text| json!({"type": "text", "text": text}).to_string()));
        vec![message("user", &results)]
    }
}

fn message(role: &str, blocks: &[impl AsRef<str>]) -> String {
    format!(r#"{{"role":"{role}","content":{}}}"#, json::array(blocks))
}
