//! Codex's rollouts.
//!
//! A call's result may come up to three times: as what the model was shown, as Codex's own record of its end, and,
//! if the command outlasts its call, in pieces through `write_stdin`. The first that is whole counts.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use toolsight_core::Response;
use toolsight_core::json::Node;

use super::reader::{Asked, Reader, string};
use super::records::Record;
use super::{Event, Format, Parser, responses};
use crate::ingest::hosts::{CodingHost, HostResult, text_of};

const HOST: CodingHost = CodingHost::Codex;
/// About how much of a result Codex shows the model. Its own record has more.
const MOST_SHOWN_BYTES: usize = 40_000;
const RUNNING: &str = "\nProcess running with session ID ";

pub(super) static FORMAT: Format = Format {
    name: "Codex",
    host: Some(HOST),
    recognises: |record| {
        let is_known =
            |kind: Node<'_>| ["session_meta", "response_item", "event_msg"].iter().any(|it| kind.spells(it));
        matches!(record.fields(["type", "payload"]), [Some(kind), Some(_)] if is_known(kind))
    },
    start: || Box::new(Rollout::default()),
};

#[derive(Default)]
struct Rollout {
    /// The ids of the calls whose results were taken.
    finished: HashSet<String>,
    /// By the id of its process, each command that still runs, with its output so far.
    running: HashMap<String, (Asked, String)>,
    /// Whether the latest script has called a tool.
    has_script_called: bool,
    is_after_header: bool,
}

impl Parser for Rollout {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        let [Some(kind), Some(payload), time] = record.node.fields(["type", "payload", "timestamp"]) else {
            return;
        };
        reader.set_time(time);
        let is_header = kind.spells("session_meta");
        // A fork's header is followed by that of its parent.
        let follows_header = std::mem::replace(&mut self.is_after_header, is_header);
        match &*kind.to_text() {
            _ if is_header && !follows_header => {
                *self = Self { is_after_header: true, ..Self::default() };
                reader.begin(&string(payload.get("id")));
            }
            "compacted" => reader.emit(Event::Compaction),
            "event_msg" => _ = self.read_end(payload.get("item").unwrap_or(payload), reader),
            "response_item" => {
                if let Some((id, output)) = responses::read(payload, reader)
                    && let Some(asked) = reader.answered(id)
                    && !self.finished.contains(&asked.id)
                {
                    self.read_output(asked, output, reader);
                }
            }
            _ => {}
        }
    }
}

impl Rollout {
    fn read_output(&mut self, asked: Asked, output: Node<'_>, reader: &mut Reader<'_>) {
        let text = text_of(output);
        let (header, printed) = text.split_once("\nOutput:\n").unwrap_or(("", &text));
        // A script stands for the calls that it has made, unless it fails by itself.
        if asked.name == "exec"
            && std::mem::take(&mut self.has_script_called)
            && !text.starts_with("Script failed")
        {
            return;
        }
        let is_poll = asked.name == "write_stdin" && !header.is_empty();
        let (asked, mut earlier) = match is_poll {
            true => match self.running.remove(&string(asked.arguments.node().get("session_id"))) {
                Some(command) => command,
                None => return,
            },
            false => (asked, String::new()),
        };
        if let Some((_, process)) = header.split_once(RUNNING) {
            earlier.push_str(printed);
            self.running.insert(process.lines().next().unwrap_or_default().to_owned(), (asked, earlier));
            return;
        }
        let text = if is_poll { format!("{header}\nOutput:\n{earlier}{printed}").into() } else { text };
        self.finish(asked, HostResult { text: &text, ..HostResult::default() }, None, reader);
    }

    /// Reads Codex's record of a call's end, which is the only trace of one that a script has made.
    fn read_end(&mut self, item: Node<'_>, reader: &mut Reader<'_>) -> Option<()> {
        let [kind, id, call_id, status] = item.fields(["type", "id", "call_id", "status"]);
        let (id, is_error) = (call_id.or(id), status.is_some_and(|it| it.spells("failed")));
        let made = |name: &str, arguments: serde_json::Value| Asked {
            arguments: arguments.into(),
            ..Asked::new(id, name, None)
        };
        let mut response = None;
        let (made, text) = match &*kind?.to_text() {
            _ if self.finished.contains(&string(id)) => return None,
            "CommandExecution" | "exec_command_end" if !string(item.get("source")).starts_with("user") => {
                let line = item.get("command")?.items().last()?.to_text();
                (made("exec_command", json!({ "cmd": line })), string(item.get("aggregated_output")))
            }
            "FileChange" => {
                let files =
                    item.get("changes")?.entries().map(|(path, _)| format!("*** Update File: {path}\n"));
                let text = string(item.get("stdout")) + &string(item.get("stderr"));
                (made("apply_patch", json!({ "input": String::from_iter(files) })), text)
            }
            "McpToolCall" => {
                let [server, tool, arguments, result, error] =
                    item.fields(["server", "tool", "arguments", "result", "error"]);
                response =
                    result.filter(|it| !it.is_null()).map(|result| Response::Mcp(result.raw().to_owned()));
                let text = error.map(|error| string(error.get("message").or(Some(error))));
                reader.answered(Some(id?));
                let name = format!("mcp__{}__{}", string(server), string(tool));
                (Asked::new(id, &name, arguments), text.unwrap_or_default())
            }
            _ => return None,
        };
        let running = self.running.extract_if(|_, (asked, _)| asked.id == made.id).next();
        let asked = running.map(|(_, (asked, _))| asked).or_else(|| reader.answered(Some(id?)));
        self.has_script_called |= made.id.starts_with("exec-");
        self.finish(
            asked.unwrap_or(made),
            HostResult { text: &text, is_error, details: Some(item) },
            response,
            reader,
        );
        Some(())
    }

    fn finish(
        &mut self,
        asked: Asked,
        result: HostResult<'_>,
        mcp: Option<Response>,
        reader: &mut Reader<'_>,
    ) {
        let text = if let Some(Response::Mcp(text)) = &mcp { text } else { result.text };
        reader.finish(&asked, toolsight_core::text::head(text, MOST_SHOWN_BYTES), &|| match &mcp {
            Some(response) => response.clone().into(),
            None => HOST.read_result(&asked.name, asked.arguments.node(), result),
        });
        self.finished.insert(asked.id);
    }
}
