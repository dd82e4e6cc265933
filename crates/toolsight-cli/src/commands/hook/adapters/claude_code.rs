//! Claude Code and the Claude Agent SDK.

use serde_json::{Value, json};
use toolsight::ingest::hosts::{CodingHost, Ending, text_of};
use toolsight_core::json::{Node, ObjectEdit};

use super::{Adapter, CALL_KEYS, specific_output, string};
use crate::commands::hook::event::{Answer, Event, HostCall, Outcome, View};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::ClaudeCode,
    conversation_key: "session_id",
    has_unique_ids: true,
    can_ask: true,
    read,
    write,
    look_up: None,
};

/// The host would show the first 2 KB.
const VIEW_BYTES: usize = 8_000;
/// Of a failed command's output, the host drops all after this many bytes, and then cuts the middle.
const KEPT_BYTES: usize = 30_000;
const END_IS_DROPPED: &str = "The host keeps only the first 30,000 bytes of a failed command's output, so the last \
    lines above are probably not its end. If the command is safe to repeat, add `; echo \"exit $?\"` to it, and \
    toolsight will show its errors.";

fn read(event: Node<'_>) -> Option<Event> {
    let call = |event| HostCall::read(ADAPTER.host, event, CALL_KEYS, &[]);
    Some(match event.get_str("hook_event_name").as_deref() {
        Some("PreToolUse") => Event::Before(call(event)?),
        Some("PostToolBatch") => {
            let calls = event.get("tool_calls")?.items();
            Event::Settled(calls.filter_map(|item| Some(without_event(call(item)?, item))).collect())
        }
        Some("UserPromptSubmit") => Event::Prompt(string(event, "prompt")),
        Some("Stop") => Event::TurnEnd(string(event, "last_assistant_message")),
        Some("PostToolUse" | "PostToolUseFailure") | None => {
            let call = call(event)?;
            let elapsed_ms = event.get("duration_ms").and_then(Node::as_f64);
            let outcome = Outcome { elapsed_ms, ..outcome(&call, event)? };
            Event::After(call, outcome)
        }
        Some(_) => return None,
    })
}

fn outcome(call: &HostCall, event: Node<'_>) -> Option<Outcome> {
    let [result, error, is_interrupt] = event.fields(["tool_response", "error", "is_interrupt"]);
    if is_interrupt.and_then(Node::as_bool) == Some(true) {
        return Some(Ending::Unfinished.into());
    }
    if let Some(error) = error.and_then(Node::as_str) {
        let unshown = (call.is_shell() && seems_to_lack_end(&error)).then(|| END_IS_DROPPED.to_owned());
        return Some(Outcome { unshown, ..call.ending(&error, true, None).into() });
    }
    let result = result?;
    let text = match (result.get("file"), result.get("structuredPatch")) {
        _ if call.is_mcp && result.entries().next().is_none() => text_of(result),
        _ if call.is_mcp
            && let Some(content) = result.get("content") =>
        {
            text_of(content)
        }
        _ if call.is_shell() => result.as_str().unwrap_or_default(),
        (Some(file), _) => {
            file.get_str("content").unwrap_or_else(|| format!("[{}]", string(result, "type")).into())
        }
        // The rest repeats the arguments, and holds all of the old file.
        (_, Some(_)) => ObjectEdit::default()
            .set_some([("filePath", result.get("filePath").map(Node::raw))])
            .finish()
            .into(),
        _ => result.to_text(),
    };
    let details = Some(result).filter(|_| !call.is_mcp);
    Some(Outcome::from(call.ending(&text, false, details)).with_saved_output(View::Ours(VIEW_BYTES)))
}

/// The host counts the middle that it cut in UTF-16 units, so the size in bytes is an estimate.
fn seems_to_lack_end(error: &str) -> bool {
    let cut =
        error.split_once(" characters truncated] ...").and_then(|(start, _)| start.rsplit_once("... ["));
    let cut: usize = cut.and_then(|(_, count)| count.parse().ok()).unwrap_or(0);
    let shown = error.encode_utf16().count().max(1);
    // A longer text shows that the limit is higher.
    let units = Some(shown.saturating_add(cut)).filter(|&units| units < KEPT_BYTES + 200);
    units.is_some_and(|units| units * error.len() / shown >= KEPT_BYTES * 9 / 10)
}

/// A call has no event of its own if the host has refused it, or found fault with its arguments.
fn without_event(call: HostCall, item: Node<'_>) -> (HostCall, Ending) {
    let text = item.get("tool_response").map(text_of).unwrap_or_default();
    let is_unanswered = text.starts_with("toolsight needs your approval");
    let ending = if is_unanswered { Ending::Refused } else { call.ending(&text, true, None) };
    (call, ending)
}

pub(super) fn write(event: Node<'_>, answer: Answer) -> Option<Value> {
    let decision = |decision: &str, reason: String| {
        specific_output(
            event,
            [("permissionDecision", decision.into()), ("permissionDecisionReason", reason.into())],
        )
    };
    Some(match answer {
        Answer::Deny(reason) => decision("deny", reason),
        Answer::Ask(question) => decision("ask", question),
        Answer::Note(note) => specific_output(event, [("additionalContext", note.into())]),
        // The host drops a replacement that lacks the tool's own shape.
        Answer::View(view) => specific_output(
            event,
            [("updatedToolOutput", json!({"stdout": view, "stderr": "", "interrupted": false}))],
        ),
        Answer::WarnUser(warning) => json!({ "systemMessage": warning }),
    })
}
