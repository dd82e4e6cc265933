//! `toolsight hook`, on events in the hosts' forms. `tests/hosts` runs it under the hosts themselves.

mod adapters;
mod history;
mod output;
mod results;
mod rules;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Sends an event, and returns the answer, which is `null` if there is none.
#[track_caller]
fn send(sandbox: &Sandbox, host: &str, event: Value) -> Value {
    let done = sandbox.pipe(&["hook", "--host", host], event.to_string());
    assert_eq!((done.code, &*done.stderr), (0, ""));
    if done.stdout.is_empty() { Value::Null } else { done.json() }
}

/// An event of Claude Code's kind about one call of the conversation `s`.
fn event(name: &str, id: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": name, "session_id": "s", "tool_use_id": id, "tool_name": tool, "tool_input": input})
}

fn before(id: &str, command: &str) -> Value {
    event("PreToolUse", id, "Bash", json!({ "command": command }))
}

fn after(id: &str, command: &str, stdout: &str) -> Value {
    with(
        event("PostToolUse", id, "Bash", json!({ "command": command })),
        "tool_response",
        json!({ "stdout": stdout }),
    )
}

fn with(mut event: Value, key: &str, value: impl Into<Value>) -> Value {
    event[key] = value.into();
    event
}

/// The run, server, tool and status of each call in the history, oldest first.
fn calls(sandbox: &Sandbox) -> Vec<String> {
    let calls = sandbox.run(&["log", "--format", "json", "--limit", "1000"]).json_lines();
    let line = |call: &Value| {
        ["run", "server", "tool", "status"].map(|key| call[key].as_str().unwrap_or("-")).join(" ")
    };
    calls.iter().map(line).collect()
}
