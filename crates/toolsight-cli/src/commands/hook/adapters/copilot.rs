//! GitHub Copilot CLI, by its documentation. It has not been run.

use serde_json::{Value, json};
use toolsight::RawJson;
use toolsight::ingest::hosts::CodingHost;
use toolsight_core::json::Node;

use super::{Adapter, string};
use crate::commands::hook::event::{Answer, Event, HostCall};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::Copilot,
    conversation_key: "sessionId",
    has_unique_ids: false,
    can_ask: true,
    read,
    write,
    look_up: None,
};

/// An event does not say what it is, but its members do.
fn read(event: Node<'_>) -> Option<Event> {
    let Some(call) = HostCall::read(ADAPTER.host, event, ["toolName", "toolArgs", "toolCallId"], &[]) else {
        let prompt = event.get_str("prompt").map(|prompt| Event::Prompt(prompt.into_owned()));
        return prompt.or(event.get("stopReason").map(|_| Event::TurnEnd(String::new())));
    };
    let ending = match (event.get("toolResult"), event.get_str("error")) {
        (_, Some(error)) => call.ending(&error, true, None),
        (Some(result), _) => {
            let (text, is_error) =
                (string(result, "textResultForLlm"), string(result, "resultType") != "success");
            match with_exit_code(&text).filter(|_| call.is_shell()) {
                Some((output, code)) => {
                    call.ending(output, is_error, Some(RawJson::from(json!({ "exitCode": code })).node()))
                }
                None => call.ending(&text, is_error, None),
            }
        }
        (None, None) => return Some(Event::Before(call)),
    };
    Some(Event::After(call, ending.into()))
}

/// A command's output is followed by a line such as `<exited with exit code 1>`.
fn with_exit_code(text: &str) -> Option<(&str, i32)> {
    let (output, last) = text.trim_end().strip_suffix('>')?.rsplit_once('<')?;
    Some((output, last.rsplit_once("with exit code ")?.1.parse().ok()?))
}

fn write(_: Node<'_>, answer: Answer) -> Option<Value> {
    match answer {
        Answer::Deny(reason) => {
            Some(json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
        }
        Answer::Ask(question) => {
            Some(json!({"permissionDecision": "ask", "permissionDecisionReason": question}))
        }
        Answer::Note(note) => Some(json!({ "additionalContext": note })),
        Answer::View(_) | Answer::WarnUser(_) => None,
    }
}
