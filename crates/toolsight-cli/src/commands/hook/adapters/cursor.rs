//! Cursor, by its documentation. It has not been run.

use serde_json::{Value, json};
use toolsight::Response;
use toolsight::ingest::hosts::{CodingHost, Ending};
use toolsight_core::json::Node;

use super::{Adapter, CALL_KEYS, string};
use crate::commands::hook::event::{Answer, Event, HostCall, Outcome};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::Cursor,
    conversation_key: "conversation_id",
    has_unique_ids: true,
    // It takes `ask` from `preToolUse`, but does not enforce it.
    can_ask: false,
    read,
    write,
    look_up: None,
};

fn read(event: Node<'_>) -> Option<Event> {
    let call = || HostCall::read(ADAPTER.host, event, CALL_KEYS, &[]);
    Some(match &*event.get_str("hook_event_name")? {
        "preToolUse" => Event::Before(call()?),
        "postToolUse" | "postToolUseFailure" => {
            let (call, elapsed_ms) = (call()?, event.get("duration").and_then(Node::as_f64));
            let outcome = Outcome { elapsed_ms, ..ending(&call, event).into() };
            Event::After(call, outcome)
        }
        "beforeSubmitPrompt" => Event::Prompt(string(event, "prompt")),
        "afterAgentResponse" => Event::TurnEnd(string(event, "text")),
        _ => return None,
    })
}

fn ending(call: &HostCall, event: Node<'_>) -> Ending {
    let text = event.get("tool_output").map(Node::to_text).unwrap_or_default();
    match (event.get_str("error_message"), Node::parse(&text).ok()) {
        _ if event.get("is_interrupt").and_then(Node::as_bool) == Some(true) => Ending::Unfinished,
        _ if string(event, "failure_type") == "permission_denied" => Ending::Refused,
        (Some(error), _) => call.ending(&error, true, None),
        (_, Some(_)) if call.is_mcp => Response::Mcp(text.to_string()).into(),
        (_, Some(result)) if call.is_shell() && result.get("exitCode").is_some() => {
            let streams = ["output", "stdout", "stderr"].map(|key| string(result, key));
            call.ending(&streams.concat(), false, Some(result))
        }
        _ => call.ending(&text, false, None),
    }
}

fn write(_: Node<'_>, answer: Answer) -> Option<Value> {
    match answer {
        Answer::Deny(reason) | Answer::Ask(reason) => {
            Some(json!({"permission": "deny", "user_message": reason, "agent_message": reason}))
        }
        Answer::Note(note) => Some(json!({ "additional_context": note })),
        Answer::View(_) | Answer::WarnUser(_) => None,
    }
}
