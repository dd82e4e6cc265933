//! The sessions of the pi coding agent.

use toolsight_core::{CommandOutput, Response};

use super::reader::{Asked, Reader, is_true, string};
use super::records::Record;
use super::{Event, Format, Parser, messages};
use crate::ingest::hosts::{Ending, text_of};

pub(super) static FORMAT: Format = Format {
    name: "pi",
    host: None,
    recognises: |record| matches!(record.fields(["type", "cwd"]), [Some(kind), Some(_)] if kind.spells("session")),
    start: || Box::new(Session),
};

struct Session;

impl Parser for Session {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        let [kind, id, time, message] = record.node.fields(["type", "id", "timestamp", "message"]);
        reader.set_time(time);
        let message = match (&*string(kind), message) {
            ("session", _) => return reader.begin(&string(id)),
            ("compaction", _) => return reader.emit(Event::Compaction),
            (_, message) => message.unwrap_or(record.node),
        };
        let [role, Some(content), call_id, is_error] =
            message.fields(["role", "content", "toolCallId", "isError"])
        else {
            return;
        };
        match &*string(role) {
            "user" => reader.task(content),
            "toolResult" => {
                let Some(asked) = reader.expect_answered(call_id) else { return };
                let (text, is_error) = (text_of(content), is_true(is_error));
                reader.finish(&asked, &text, &|| match command(&asked, &text, is_error) {
                    Some(output) => Response::Command(output).into(),
                    None if is_error && text.ends_with("Command aborted") => Ending::Unfinished,
                    None if text.is_empty() => messages::without_data(is_error).into(),
                    None => messages::response(&text, is_error).into(),
                });
            }
            "assistant" => {
                reader.say(content);
                for block in content.items() {
                    if let [id, Some(name), arguments] = block.fields(["id", "name", "arguments"]) {
                        reader.ask(Asked::new(id, &name.to_text(), arguments));
                    }
                }
            }
            _ => {}
        }
    }
}

/// What the shell printed, without pi's words about its end.
fn command(asked: &Asked, text: &str, is_error: bool) -> Option<CommandOutput> {
    let line = asked.arguments.node().get_str("command").filter(|_| asked.name == "bash")?;
    let (output, code) = if is_error { text.rsplit_once("Command exited with code ")? } else { (text, "0") };
    Some(CommandOutput {
        argv: ["bash", "-c", &line].map(String::from).into(),
        exit_code: Some(code.trim().parse().ok()?),
        stdout: output.trim_start_matches("(no output)").trim_end().into(),
        ..CommandOutput::default()
    })
}
