//! MCP over HTTP, on loopback.

mod client;
mod guards;
mod remote;
mod remote_faults;
pub mod server;
mod sessionless;
mod sessions;
mod site;

use std::time::Duration;

use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";

/// Only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

async fn until(condition: impl Fn() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.expect("the condition never held");
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn initialize() -> Value {
    request("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}))
}

fn call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

fn modern(mut request: Value) -> Value {
    let meta = &mut request["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    request
}

fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = 7.into();
    request
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

fn success(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

fn says(request: &Value, text: &str) -> Value {
    success(request, json!({"content": [{"type": "text", "text": text}]}))
}

/// The observation in an answer.
#[track_caller]
fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

#[track_caller]
fn status(answer: &Value) -> &str {
    text(answer).split('"').nth(3).unwrap()
}

/// Tools that may write, one of which wants an argument in a header.
fn tools() -> Value {
    let region =
        json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    json!([{"name": "echo", "inputSchema": {"type": "object"}}, {"name": "locate", "inputSchema": region}])
}
