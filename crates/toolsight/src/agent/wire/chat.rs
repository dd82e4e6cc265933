//! OpenAI Chat Completions, as OpenAI and its many imitators speak it.

use serde_json::json;
use toolsight_core::json::{self, Kind, Node, ObjectEdit, quote};

use super::{Request, Stop, ToolCall, Turn, Wire, has_type, list, openai_path, text_of, tokens_in};
use crate::store::new_id;

pub struct ChatCompletions;

impl Wire for ChatCompletions {
    fn path(&self, base: &str, _: &str) -> String {
        openai_path(base, "chat/completions")
    }

    fn body(&self, request: &Request<'_>) -> String {
        let system = json!({"role": "system", "content": request.system}).to_string();
        // OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
        let host = request.model.base_url.host_str().unwrap_or_default();
        let is_openai = host.ends_with(".openai.com") || host.ends_with(".azure.com");
        ObjectEdit::default()
            .set("model", quote(&request.model.name))
            .set("messages", json::array([&system].into_iter().chain(request.messages)))
            .set_some([("tools", request.tools)])
            .set_some(request.temperature())
            .set(
                if is_openai { "max_completion_tokens" } else { "max_tokens" },
                request.reply_tokens.to_string(),
            )
            .finish()
    }

    fn turn(&self, reply: Node<'_>) -> Option<Turn> {
        let choice = list(reply, "choices").next().filter(|choice| !has_broken_off(*choice))?;
        let message = choice.get("message").filter(|message| message.kind() == Kind::Object)?;
        let text = match message.get("content").map(Node::kind) {
            Some(Kind::Array) => {
                let parts = list(message, "content").filter(|part| has_type(*part, "text"));
                parts.map(|part| text_of(part, "text")).collect()
            }
            _ => text_of(message, "content"),
        };
        let (mut calls, mut replayed) = (Vec::new(), Vec::new());
        for raw in list(message, "tool_calls") {
            let (call, replay) = read_call(raw, &calls);
            calls.push(call);
            replayed.push(replay);
        }
        let replay = match calls.is_empty() {
            // OpenAI refuses an empty list, which other servers send.
            true => (!text.is_empty()).then(|| ObjectEdit::of(message).remove("tool_calls").finish()),
            false => Some(ObjectEdit::of(message).set("tool_calls", json::array(replayed)).finish()),
        };
        let refusal = text_of(message, "refusal");
        let stop = match text_of(choice, "finish_reason").as_str() {
            _ if !refusal.is_empty() => Stop::Refused(refusal),
            "content_filter" => Stop::Refused("content_filter".to_owned()),
            "length" => Stop::Cut,
            _ => Stop::Done,
        };
        let tokens = tokens_in(reply.get("usage"), &["prompt_tokens", "completion_tokens"]);
        Some(Turn { replay: Vec::from_iter(replay), text, calls, stop, tokens, continuation: None })
    }
}

/// Whether the server failed while it made this choice, whose text is then no answer.
pub fn has_broken_off(choice: Node<'_>) -> bool {
    text_of(choice, "finish_reason") == "error"
}

/// A call, and its JSON with only those repairs that the next request needs: an id of its own for the
/// result to name, and arguments that the server can parse again.
fn read_call(raw: Node<'_>, earlier: &[ToolCall]) -> (ToolCall, String) {
    let function = raw.get("function").unwrap_or(raw);
    let (name, arguments) = (text_of(function, "name"), text_of(function, "arguments"));
    let mut replay = ObjectEdit::of(raw);
    let mut id = text_of(raw, "id");
    if id.is_empty() || earlier.iter().any(|call| call.id.as_ref() == Some(&id)) {
        id = format!("call_{}", new_id());
        replay = replay.set("id", quote(&id));
    }
    if !Node::parse(&arguments).is_ok_and(|arguments| arguments.kind() == Kind::Object) {
        replay = replay.set("function", ObjectEdit::of(function).set("arguments", quote("{}")).finish());
    }
    (ToolCall { id: Some(id), name, arguments }, replay.finish())
}
