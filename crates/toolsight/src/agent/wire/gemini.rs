//! Gemini `generateContent`.

use serde_json::json;
use toolsight_core::json::{self, Node, ObjectEdit};

use super::{Request, Role, Stop, ToolCall, Turn, Wire, list, text_of, tokens_in, versioned};

pub struct GenerateContent;

impl Wire for GenerateContent {
    fn path(&self, base: &str, model: &str) -> String {
        versioned(base, "v1beta", &format!("models/{}:generateContent", model.trim_start_matches("models/")))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(|key| ("x-goog-api-key", key.to_owned())))
    }

    fn body(&self, request: &Request<'_>) -> String {
        let config = ObjectEdit::default().set("maxOutputTokens", request.reply_tokens.to_string());
        ObjectEdit::default()
            .set("systemInstruction", json!({"parts": [{"text": request.system}]}).to_string())
            .set("contents", json::array(request.messages))
            .set_some([("tools", request.tools)])
            .set("generationConfig", config.set_some(request.temperature()).finish())
            .finish()
    }

    fn turn(&self, reply: Node<'_>) -> Option<Turn> {
        let tokens = tokens_in(reply.get("usageMetadata"), &["totalTokenCount"]);
        let Some(candidate) = list(reply, "candidates").next() else {
            let reason = reply.at(&["promptFeedback", "blockReason"])?.to_text().into_owned();
            return Some(Turn { stop: Stop::Refused(reason), tokens, ..Turn::default() });
        };
        let parts: Vec<_> = candidate.get("content").into_iter().flat_map(|it| list(it, "parts")).collect();
        let call = |call| ToolCall {
            id: Some(text_of(call, "id")),
            name: text_of(call, "name"),
            arguments: text_of(call, "args"),
        };
        let mut calls: Vec<_> = parts.iter().filter_map(|part| part.get("functionCall")).map(call).collect();
        let (reason, token) = (text_of(candidate, "finishReason"), text_of(candidate, "continuationToken"));
        let continuation =
            (reason == "CONTINUATION" && !token.is_empty()).then_some(("continuationToken", token));
        let stop = match reason.as_str() {
            "" | "STOP" | "FINISH_REASON_UNSPECIFIED" => Stop::Done,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Cut,
            "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" => {
                calls.push(ToolCall {
                    id: None,
                    name: String::new(),
                    arguments: text_of(candidate, "finishMessage"),
                });
                Stop::Done
            }
            reason => Stop::Refused(reason.to_owned()),
        };
        let spoken = parts.iter().filter(|part| part.get("thought").and_then(Node::as_bool) != Some(true));
        let replay = (!parts.is_empty()).then(|| content("model", parts.iter().map(|part| part.raw())));
        let text = spoken.map(|part| text_of(*part, "text")).collect();
        Some(Turn { replay: Vec::from_iter(replay), text, calls, stop, tokens, continuation })
    }

    fn join(&self, first: Vec<String>, rest: Vec<String>) -> Vec<String> {
        let messages = first.iter().chain(&rest).filter_map(|message| Node::parse(message).ok());
        let parts: Vec<_> = messages.flat_map(|message| list(message, "parts")).map(Node::raw).collect();
        Vec::from_iter((!parts.is_empty()).then(|| content("model", parts)))
    }

    fn message(&self, role: Role, text: &str) -> String {
        content(if role == Role::User { "user" } else { "model" }, [json!({"text": text}).to_string()])
    }

    fn answers(&self, mut results: Vec<String>, remark: Option<&str>) -> Vec<String> {
        results.extend(remark.map(|text| json!({"text": text}).to_string()));
        vec![content("user", results)]
    }
}

fn content(role: &str, parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!(r#"{{"role":"{role}","parts":{}}}"#, json::array(parts))
}
