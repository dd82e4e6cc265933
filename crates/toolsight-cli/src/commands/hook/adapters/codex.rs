//! Codex. Its events lack a command's exit code, and a failed patch or MCP call has none. Its transcript has both.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use memchr::{memchr, memmem, memrchr};
use serde_json::{Value, json};
use toolsight::ingest::hosts::{CodingHost, Ending, HostResult, text_of};
use toolsight::{Call, RawJson, Response};
use toolsight_core::json::{Node, quote};

use super::{Adapter, CALL_KEYS, claude_code, string};
use crate::commands::hook::event::{Answer, Event, HostCall, Outcome, View};

pub const ADAPTER: Adapter = Adapter {
    host: CodingHost::Codex,
    conversation_key: "session_id",
    has_unique_ids: true,
    can_ask: false,
    read,
    write,
    look_up: Some(look_up),
};

/// The host cuts a hook's words at 10,000 bytes, which is a quarter of what it shows of an output.
const MOST_VIEW_BYTES: usize = 9_500;
const LEAST_VIEW_BYTES: usize = 2_000;
/// How much of the transcript's end is searched: first for a short record, and then for the longest.
const NEAR_BYTES: u64 = 64 << 10;
const FAR_BYTES: u64 = 1 << 20;
/// The host writes the transcript on another thread, so a record may come a moment after its event.
const PAUSES_MS: [u64; 6] = [0, 1, 4, 15, 40, 100];

fn read(event: Node<'_>) -> Option<Event> {
    let call = || HostCall::read(ADAPTER.host, event, CALL_KEYS, &[]);
    Some(match &*event.get_str("hook_event_name")? {
        "PreToolUse" => Event::Before(call()?),
        "PostToolUse" => {
            let (call, result) = (call()?, event.get("tool_response")?);
            let outcome = match result.as_str() {
                Some(shown) if call.is_shell() => command(&call, &shown, event),
                None if call.is_mcp => Ending::from(Response::Mcp(result.raw().to_owned())).into(),
                _ => call.ending(&result.to_text(), false, None).into(),
            };
            Event::After(call, outcome)
        }
        "UserPromptSubmit" => Event::Prompt(string(event, "prompt")),
        "Stop" => Event::TurnEnd(string(event, "last_assistant_message")),
        _ => return None,
    })
}

fn command(call: &HostCall, shown: &str, event: Node<'_>) -> Outcome {
    let id = call.id.as_deref().unwrap_or_default();
    // There is none for a command that the sandbox has stopped, nor in older versions.
    let Some(record) = await_item(event, id) else {
        let ending = call.ending(shown, false, Node::parse(r#"{"exit_code": 0}"#).ok());
        return Outcome { lacks_exit_code: true, ..ending.into() };
    };
    let [item, started, completed] = record.node().fields(["item", "started_at_ms", "completed_at_ms"]);
    // The transcript keeps up to 64 KiB. The event has the host's cut, or only what came since the last poll.
    let kept = item.and_then(|it| it.get_str("aggregated_output")).filter(|kept| kept.len() > shown.len());
    let is_cut = matches!(call.ending(shown, false, item), Ending::Finished(output) if output.is_cut);
    let view = match kept.as_ref().filter(|_| is_cut) {
        None => View::Host,
        // A script gets the output, and no replacement reaches it.
        Some(_) if id.starts_with("exec-") => View::HostAndReadBack,
        Some(_) if shown.len() > MOST_VIEW_BYTES => View::OursIfFailed(MOST_VIEW_BYTES),
        Some(_) => call.view_unless_end_matters(shown.len().max(LEAST_VIEW_BYTES)),
    };
    let elapsed_ms =
        completed.and_then(Node::as_f64).zip(started.and_then(Node::as_f64)).map(|(end, start)| end - start);
    Outcome { view, elapsed_ms, ..call.ending(kept.as_deref().unwrap_or(shown), false, item).into() }
}

/// The record that holds a call's completed item.
fn await_item(event: Node<'_>, id: &str) -> Option<RawJson> {
    let has_item = |record: Node<'_>| record.at(&["item", "exit_code"]).is_some();
    for (pause, bytes) in PAUSES_MS.into_iter().flat_map(|pause| [(pause, NEAR_BYTES), (0, FAR_BYTES)]) {
        std::thread::sleep(Duration::from_millis(pause));
        let tail = transcript_tail(event, bytes)?;
        if let Some(record) = records_of(&tail, id).find(|it| has_item(*it)) {
            return RawJson::parse(record.raw()).ok();
        }
        // Older versions write no items.
        if bytes == FAR_BYTES && memmem::find(&tail, b"\"item_completed\"").is_none() {
            break;
        }
    }
    None
}

/// Until the agent stops, it takes only records that no event will follow, whose answer it would forestall.
fn look_up(event: Node<'_>, id: &str, name: &str, call: &Call) -> Option<Ending> {
    let ending = |text: Node<'_>, is_error, details| {
        ADAPTER.host.read_result(
            name,
            call.arguments.node(),
            HostResult { text: &text_of(text), is_error, details },
        )
    };
    let (tail, has_stopped) =
        (transcript_tail(event, FAR_BYTES)?, string(event, "hook_event_name") == "Stop");
    let mut endings = records_of(&tail, id).filter_map(|record| {
        let Some(item) = record.get("item") else { return Some(ending(record.get("output")?, false, None)) };
        let [status, result, error, stderr, output] =
            item.fields(["status", "result", "error", "stderr", "aggregated_output"]);
        match (&*status?.as_str()?, result.filter(|it| !it.is_null())) {
            ("declined", _) => Some(Ending::Refused),
            _ if ADAPTER.host.is_shell(name) => has_stopped.then_some(ending(output?, false, Some(item))),
            ("failed", Some(result)) => Some(Response::Mcp(result.raw().to_owned()).into()),
            ("failed", None) => Some(ending(error.and_then(|it| it.get("message")).or(stderr)?, true, None)),
            _ => None,
        }
    });
    endings.find(|ending| *ending != Ending::Unfinished)
}

fn transcript_tail(event: Node<'_>, bytes: u64) -> Option<Vec<u8>> {
    let mut file = File::open(&*event.get_str("transcript_path")?).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(bytes))).ok()?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail).ok().map(|_| tail)
}

/// The payloads of the lines that name a call.
fn records_of<'a>(tail: &'a [u8], id: &str) -> impl Iterator<Item = Node<'a>> {
    let places: Vec<_> = memmem::find_iter(tail, &format!("id\":{}", quote(id))).collect();
    places.into_iter().filter_map(|at| {
        let (start, end) =
            (memrchr(b'\n', &tail[..at]).map_or(0, |it| it + 1), at + memchr(b'\n', &tail[at..])?);
        Node::parse(str::from_utf8(&tail[start..end]).ok()?).ok()?.get("payload")
    })
}

fn write(event: Node<'_>, answer: Answer) -> Option<Value> {
    match answer {
        // After a call, this stops nothing: the reason takes the result's place. `block` would make it an error.
        Answer::View(view) => {
            Some(json!({"continue": false, "stopReason": "toolsight shows this output", "reason": view}))
        }
        answer => claude_code::write(event, answer),
    }
}
