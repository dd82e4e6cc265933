//! Each host's hook protocol.

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use serde_json::{Value, json};
use toolsight::Call;
use toolsight::ingest::hosts::{CodingHost, Ending};
use toolsight_core::json::Node;

use super::event::{Answer, Event};

/// The keys of a call's name, arguments and id in Claude Code's events, which most hosts have copied.
const CALL_KEYS: [&str; 3] = ["tool_name", "tool_input", "tool_use_id"];

/// Finds how a call ended, given any event, the host's id and name for the call, and the call.
pub type LookUp = fn(Node<'_>, &str, &str, &Call) -> Option<Ending>;

pub struct Adapter {
    pub host: CodingHost,
    /// The key of the conversation's id in an event.
    pub conversation_key: &'static str,
    /// Whether no two calls of a conversation have the same id.
    pub has_unique_ids: bool,
    /// Whether it puts a hook's question to its user, and refuses the call if nobody is there.
    pub can_ask: bool,
    pub read: fn(Node<'_>) -> Option<Event>,
    /// The answer to an event, if the host takes such an answer.
    pub write: fn(Node<'_>, Answer) -> Option<Value>,
    /// For a host that has no event for the end of some calls.
    pub look_up: Option<LookUp>,
}

impl Adapter {
    pub fn of(host: CodingHost) -> &'static Self {
        match host {
            CodingHost::ClaudeCode => &claude_code::ADAPTER,
            CodingHost::Codex => &codex::ADAPTER,
            CodingHost::Gemini => &gemini::ADAPTER,
            CodingHost::OpenCode => &opencode::ADAPTER,
            CodingHost::Cursor => &cursor::ADAPTER,
            CodingHost::Copilot => &copilot::ADAPTER,
        }
    }
}

/// The string with this key, or an empty one.
fn string(event: Node<'_>, key: &str) -> String {
    event.get_str(key).unwrap_or_default().into_owned()
}

/// The `hookSpecificOutput` of Claude Code, which Codex and Gemini CLI take too.
fn specific_output<const N: usize>(event: Node<'_>, members: [(&str, Value); N]) -> Value {
    let mut output =
        json!({"hookEventName": event.get_str("hook_event_name").unwrap_or("PostToolUse".into())});
    members.into_iter().for_each(|(key, value)| output[key] = value);
    json!({ "hookSpecificOutput": output })
}
