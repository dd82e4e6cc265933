mod commands;
mod exchange;
mod faults;
mod ownership;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A line for `observe --jsonl`.
fn recorded(tool: &str, text: &str) -> String {
    let response = json!({"result": {"content": [{"type": "text", "text": text}]}});
    format!(
        "{}\n",
        json!({"kind": "mcp", "tool": {"name": tool}, "arguments": {"id": 7}, "response": response})
    )
}

/// Observes one result, with the default store, and returns its id.
fn observe(sandbox: &Sandbox, tool: &str, text: &str) -> String {
    sandbox.pipe(&["observe", "--jsonl"], recorded(tool, text)).json()["id"].as_str().unwrap().to_owned()
}

fn log(sandbox: &Sandbox, options: &[&str]) -> Vec<Value> {
    let done = sandbox.run(&[&["log", "--format", "json"], options].concat());
    assert_eq!(done.code, 0, "{done:?}");
    done.json_lines()
}

fn long_log() -> String {
    (0..5000).map(|line| format!("INFO request {line} served\n")).collect()
}
