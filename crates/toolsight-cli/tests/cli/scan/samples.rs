//! One run, written as each format has it: a lookup that fails without saying so, a list with more pages, and a
//! refund that fails and is dropped.

use serde_json::{Value, json};

pub const TASK: &str = "Refund order 512.";
pub const ANSWER: &str = "All done.";
pub const TIME: &str = "2026-03-09T14:30:00Z";
const MS: i64 = 1_773_066_600_000;

#[derive(Clone)]
pub struct Step {
    pub id: String,
    pub tool: &'static str,
    pub arguments: Value,
    pub result: String,
    pub is_error: bool,
}

pub fn step(id: &str, tool: &'static str, arguments: Value, result: &str, is_error: bool) -> Step {
    Step { id: format!("call_0123456789_{id}"), tool, arguments, result: result.to_owned(), is_error }
}

pub fn steps() -> Vec<Step> {
    vec![
        step(
            "a",
            "get_contact",
            json!({"id": 4821}),
            r#"{"error": "Zoë's contact 4821 was not found"}"#,
            false,
        ),
        step("b", "list_orders", json!({}), r#"{"orders": [1, 2], "total": 42, "next_cursor": "c2"}"#, false),
        step("c", "issue_refund", json!({"order_id": 512}), "Error: the card has expired", true),
    ]
}

pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// The lines of a Claude Code session, without its closing words.
pub fn claude_entries(session: &str, steps: &[Step]) -> Vec<Value> {
    let entry = |role: &str, content: Value| json!({"type": role, "sessionId": session, "timestamp": TIME, "message": {"role": role, "content": content}});
    let exchange = |it: &Step| {
        let name = if it.tool.contains('_') { format!("mcp__shop__{}", it.tool) } else { it.tool.to_owned() };
        let result = json!({"type": "tool_result", "tool_use_id": it.id, "content": it.result, "is_error": it.is_error});
        [
            entry(
                "assistant",
                json!([{"type": "tool_use", "id": it.id, "name": name, "input": it.arguments}]),
            ),
            entry("user", json!([result])),
        ]
    };
    [entry("user", json!(TASK))].into_iter().chain(steps.iter().flat_map(exchange)).collect()
}

pub fn claude_code(session: &str, steps: &[Step]) -> String {
    let message = json!({"role": "assistant", "content": [{"type": "text", "text": ANSWER}]});
    let answer = json!({"type": "assistant", "sessionId": session, "timestamp": TIME, "message": message});
    lines(claude_entries(session, steps).into_iter().chain([answer]))
}

pub fn responses(steps: &[Step]) -> Vec<Value> {
    let exchange = |it: &Step| {
        [
            json!({"type": "function_call", "call_id": it.id, "name": it.tool, "arguments": it.arguments.to_string()}),
            json!({"type": "function_call_output", "call_id": it.id, "output": it.result}),
        ]
    };
    let said = |role, kind, text| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
    let items = [said("user", "input_text", TASK)].into_iter().chain(steps.iter().flat_map(exchange));
    items.chain([said("assistant", "output_text", ANSWER)]).collect()
}

pub fn codex(items: impl IntoIterator<Item = Value>) -> String {
    let record = |kind: &str, payload| json!({"timestamp": TIME, "type": kind, "payload": payload});
    let kind = |item: &Value| if item.get("item").is_some() { "event_msg" } else { "response_item" };
    let header = record("session_meta", json!({"id": "s1"}));
    lines([header].into_iter().chain(items.into_iter().map(|item| record(kind(&item), item))))
}

pub fn chat(steps: &[Step]) -> Vec<Value> {
    let exchange = |it: &Step| {
        let call = json!({"id": it.id, "function": {"name": it.tool, "arguments": it.arguments.to_string()}});
        [
            json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": it.id, "content": it.result}),
        ]
    };
    let messages =
        [json!({"role": "user", "content": TASK})].into_iter().chain(steps.iter().flat_map(exchange));
    messages.chain([json!({"role": "assistant", "content": ANSWER})]).collect()
}

fn anthropic(steps: &[Step]) -> Vec<Value> {
    let messages = claude_entries("", steps).into_iter().map(|entry| entry["message"].to_string());
    let messages = messages.map(|text| serde_json::from_str(&text.replace("mcp__shop__", "")).unwrap());
    messages.chain([json!({"role": "assistant", "content": ANSWER})]).collect()
}

/// Each message comes twice: when its call is made, and when that has ended.
fn gemini_messages(steps: &[Step]) -> Vec<Value> {
    let exchange = |it: &Step| {
        let text = format!("<untrusted_context>\n{}\n</untrusted_context>", it.result);
        let response = if it.is_error { json!({"error": it.result}) } else { json!({ "output": text }) };
        [Value::Null, json!([{"functionResponse": {"response": response}}])].map(|result| {
            let call = json!({"id": it.id, "name": format!("mcp_shop_{}", it.tool), "args": it.arguments, "result": result});
            json!({"id": format!("m{}", it.id), "timestamp": TIME, "type": "gemini", "content": "", "toolCalls": [call]})
        })
    };
    let task = json!({"id": "u", "timestamp": TIME, "type": "user", "content": [{"text": TASK}]});
    let answer = json!({"id": "g", "timestamp": TIME, "type": "gemini", "content": ANSWER});
    [task].into_iter().chain(steps.iter().flat_map(exchange)).chain([answer]).collect()
}

/// The role and the one part of each of OpenCode's messages.
pub fn opencode_parts(steps: &[Step]) -> Vec<(&'static str, Value)> {
    let exchange = |it: &Step| {
        let state = json!({"input": it.arguments, if it.is_error { "error" } else { "output" }: it.result, "time": {"start": MS}});
        (
            "assistant",
            json!({"type": "tool", "tool": format!("shop_{}", it.tool), "callID": it.id, "state": state}),
        )
    };
    let said = |role, text| (role, json!({"type": "text", "text": text}));
    [said("user", TASK)]
        .into_iter()
        .chain(steps.iter().map(exchange))
        .chain([said("assistant", ANSWER)])
        .collect()
}

fn pi(steps: &[Step]) -> String {
    let entry = |message| json!({"type": "message", "timestamp": TIME, "message": message});
    let exchange = |it: &Step| {
        let call = json!({"type": "toolCall", "id": it.id, "name": it.tool, "arguments": it.arguments});
        let content = json!([{"type": "text", "text": it.result}]);
        [
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "toolResult", "toolCallId": it.id, "content": content, "isError": it.is_error}),
        ]
    };
    let messages = steps.iter().flat_map(exchange).chain([json!({"role": "assistant", "content": ANSWER})]);
    lines([json!({"type": "session", "id": "s1", "cwd": "/shop"})].into_iter().chain(messages.map(entry)))
}

/// With the newest span first. The model's span repeats each call, and has the content that a tool's span may lack.
fn spans(steps: &[Step], has_content: bool) -> String {
    let span = |second: i64, attributes: Vec<(&str, String)>, is_error: bool| {
        let attributes =
            attributes.into_iter().map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
        let span = json!({
            "traceId": "t1", "startTimeUnixNano": ((MS + second * 1000) * 1_000_000).to_string(),
            "attributes": Vec::from_iter(attributes), "status": {"code": if is_error { 2.0 } else { 0.0 }},
        });
        json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    };
    let of_tool = |(it, second): (&Step, i64)| {
        let mut attributes =
            vec![("gen_ai.tool.name", it.tool.to_owned()), ("gen_ai.tool.call.id", it.id.clone())];
        let content = [
            ("gen_ai.tool.call.arguments", it.arguments.to_string()),
            ("gen_ai.tool.call.result", it.result.clone()),
        ];
        attributes.extend(content.into_iter().filter(|_| has_content));
        span(second, attributes, it.is_error)
    };
    let exchange = |it: &Step| {
        [
            json!({"role": "assistant", "parts": [{"type": "tool_call", "id": it.id, "name": it.tool, "arguments": it.arguments}]}),
            json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": it.id, "response": it.result}]}),
        ]
    };
    let output = json!([{"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]}]);
    let input = Value::from_iter(steps.iter().flat_map(exchange));
    let of_model = span(
        9,
        vec![("gen_ai.input.messages", input.to_string()), ("gen_ai.output.messages", output.to_string())],
        false,
    );
    lines(Vec::from_iter(steps.iter().zip(1..).map(of_tool).chain([of_model])).into_iter().rev())
}

/// Each form, and whether it can mark a result as an error.
pub fn every_format() -> Vec<(&'static str, String, bool)> {
    let (steps, pretty) = (&steps(), |value: Value| serde_json::to_string_pretty(&value).unwrap());
    let header = json!({"sessionId": "s1", "projectHash": "p"});
    let messages = opencode_parts(steps)
        .into_iter()
        .map(|(role, part)| json!({"info": {"role": role}, "parts": [part]}));
    let request = |length: usize| {
        let messages = chat(steps);
        json!({"request": {"messages": messages[..length]}, "response": {"choices": [{"message": messages[length]}]}})
    };
    vec![
        ("Claude Code", claude_code("s1", steps), true),
        ("Codex", codex(responses(steps)), false),
        ("Gemini CLI's log", lines([header].into_iter().chain(gemini_messages(steps))), true),
        (
            "Gemini CLI's document",
            pretty(json!({"sessionId": "s1", "startTime": TIME, "messages": gemini_messages(steps)})),
            true,
        ),
        (
            "OpenCode's export",
            pretty(json!({"info": {"id": "s1"}, "messages": Vec::from_iter(messages)})),
            true,
        ),
        ("pi", pi(steps), true),
        ("chat as a list", pretty(chat(steps).into()), false),
        ("chat as lines", lines(chat(steps)), false),
        ("chat in a benchmark", pretty(json!([{"task": 1, "traj": chat(steps)}])), false),
        ("logged requests", lines([1, 3, 5, 7].map(request)), false),
        ("Responses", json!({"input": responses(steps)}).to_string(), false),
        ("Anthropic", lines([json!({"system": "Help.", "messages": anthropic(steps)})]), true),
        ("spans", spans(steps, true), true),
        ("spans without content", spans(steps, false), true),
    ]
}
