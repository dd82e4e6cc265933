//! OpenCode, through the plugin in `hosts/hook_setting/opencode.js`.

use serde_json::{Value, json};
use toolsight::Response;
use toolsight::ingest::hosts::{CodingHost, Ending};
use toolsight_core::json::Node;

use super::{Adapter, string};
use crate::commands::hook::event::{Answer, Event, HostCall, Outcome};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::OpenCode,
    conversation_key: "sessionID",
    // They are the model provider's, and some count from 0 in each reply.
    has_unique_ids: false,
    can_ask: false,
    read,
    write,
    look_up: None,
};

const LEAST_VIEW_BYTES: usize = 8_000;

fn read(event: Node<'_>) -> Option<Event> {
    let servers: Vec<_> = event.get("servers").into_iter().flat_map(Node::items).map(Node::to_text).collect();
    let servers: Vec<&str> = servers.iter().map(|it| &**it).collect();
    let call = || HostCall::read(ADAPTER.host, event, ["tool", "args", "callID"], &servers);
    Some(match &*event.get_str("event")? {
        "before" => Event::Before(call()?),
        "after" => {
            let call = call()?;
            let outcome = match event.get_str("error") {
                Some(error) => call.ending(&error, true, None).into(),
                None => outcome(&call, event.get("result")?),
            };
            Event::After(call, outcome)
        }
        "prompt" => Event::Prompt(string(event, "text")),
        "idle" => Event::TurnEnd(string(event, "text")),
        _ => return None,
    })
}

fn outcome(call: &HostCall, result: Node<'_>) -> Outcome {
    let Some(shown) = result.get_str("output") else {
        return Ending::from(Response::Mcp(result.raw().to_owned())).into();
    };
    let details = result.get("metadata");
    // The model is shown no exit code.
    let code = details.and_then(|it| it.get("exit")?.as_i64()).filter(|&code| code != 0 && call.is_shell());
    let unshown = code.map(|code| format!("Exit code {code}."));
    Outcome { unshown, ..call.ending(&shown, false, details).into() }
        .with_saved_output(call.view_unless_end_matters(shown.len().max(LEAST_VIEW_BYTES)))
}

fn write(_: Node<'_>, answer: Answer) -> Option<Value> {
    Some(match answer {
        Answer::Deny(reason) | Answer::Ask(reason) => json!({ "deny": reason }),
        Answer::Note(note) => json!({ "note": note }),
        Answer::View(view) => json!({ "view": view }),
        Answer::WarnUser(warning) => json!({ "warning": warning }),
    })
}
