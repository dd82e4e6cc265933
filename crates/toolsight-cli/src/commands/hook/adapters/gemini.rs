//! Gemini CLI.

use serde_json::{Value, json};
use toolsight::ingest::hosts::{CodingHost, text_of};
use toolsight_core::json::Node;

use super::{Adapter, CALL_KEYS, claude_code, string};
use crate::commands::hook::event::{Answer, Event, HostCall, Outcome, View};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::Gemini,
    conversation_key: "session_id",
    has_unique_ids: false,
    // Its `ask` would outrank a denial by its own policy, and under `--prompt` it waits for ever.
    can_ask: false,
    read,
    write,
    look_up: None,
};

/// The host keeps the two ends of a longer output.
const CUT_AT_CHARACTERS: usize = 40_000;
const VIEW_BYTES: usize = 36_000;

fn read(event: Node<'_>) -> Option<Event> {
    let call = || {
        let mut call = HostCall::read(ADAPTER.host, event, CALL_KEYS, &[])?;
        if let Some(context) = event.get("mcp_context").filter(|it| it.get("tool_name").is_some()) {
            (call.tool.name, call.tool.server) =
                (string(context, "tool_name"), Some(string(context, "server_name")));
            call.is_mcp = true;
        }
        Some(call)
    };
    Some(match &*event.get_str("hook_event_name")? {
        "BeforeTool" => Event::Before(call()?),
        "AfterTool" => {
            let (call, result) = (call()?, event.get("tool_response")?);
            let error = result.at(&["error", "message"]);
            let text = error.or(result.get("llmContent")).map(text_of).unwrap_or_default();
            let is_long = call.is_shell() && text.encode_utf16().count() > CUT_AT_CHARACTERS;
            let view = if is_long { View::OursIfFailed(VIEW_BYTES) } else { View::Host };
            let outcome = Outcome { view, ..call.ending(&text, error.is_some(), None).into() };
            Event::After(call, outcome)
        }
        "BeforeAgent" => Event::Prompt(string(event, "prompt")),
        "AfterAgent" => Event::TurnEnd(string(event, "prompt_response")),
        _ => return None,
    })
}

fn write(event: Node<'_>, answer: Answer) -> Option<Value> {
    match answer {
        Answer::Deny(text) | Answer::Ask(text) | Answer::View(text) => {
            Some(json!({"decision": "deny", "reason": text}))
        }
        answer => claude_code::write(event, answer),
    }
}
