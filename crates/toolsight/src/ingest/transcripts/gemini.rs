//! Gemini CLI's chats: one document, or a log in which a message is written again whenever it changes.

use std::collections::HashSet;

use toolsight_core::json::Node;

use super::reader::{Asked, Reader, string};
use super::records::Record;
use super::{Format, Parser};
use crate::ingest::hosts::{CodingHost, HostResult};

pub(super) static FORMAT: Format = Format {
    name: "Gemini CLI",
    host: Some(CodingHost::Gemini),
    recognises: |record| match record.fields(["sessionId", "projectHash", "startTime", "type"]) {
        [.., Some(kind)] => kind.spells("gemini"),
        [session, project, start, None] => session.is_some() && project.or(start).is_some(),
    },
    start: || Box::new(Chat::default()),
};

#[derive(Default)]
struct Chat {
    id: String,
    /// The ids of the messages whose words were taken, and of the calls whose results were.
    taken: HashSet<String>,
}

impl Parser for Chat {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        let [session, messages, update] = record.node.fields(["sessionId", "messages", "$set"]);
        if session.is_some() && string(session) != self.id {
            *self = Self { id: string(session), taken: HashSet::new() };
            reader.begin(&self.id);
        }
        let listed = messages.or_else(|| update?.get("messages")).into_iter().flat_map(Node::items);
        listed.chain([record.node]).for_each(|message| self.read_message(message, record, reader));
    }
}

impl Chat {
    fn read_message(&mut self, message: Node<'_>, record: &Record<'_>, reader: &mut Reader<'_>) {
        let [id, kind, time, content, calls] =
            message.fields(["id", "type", "timestamp", "content", "toolCalls"]);
        reader.set_time(time);
        match (
            &*string(kind),
            content.filter(|it| !it.spells("") && (id.is_none() || self.taken.insert(string(id)))),
        ) {
            ("user", Some(content)) => reader.task(content),
            ("gemini", Some(content)) => reader.say(content),
            _ => {}
        }
        let mut is_first = true;
        for call in calls.into_iter().flat_map(Node::items) {
            let [id, name, arguments, status, time, result] =
                call.fields(["id", "name", "args", "status", "timestamp", "result"]);
            let mut parts = result.into_iter().flat_map(|result| result.items().chain([result]));
            let Some(response) = parts.find_map(|part| part.at(&["functionResponse", "response"])) else {
                continue;
            };
            if id.is_some() && !self.taken.insert(string(id)) {
                continue;
            }
            if !std::mem::take(&mut is_first) {
                reader.continue_reply();
            }
            reader.set_time(time);
            reader.context.line = record.line_of(response);
            let asked = Asked::new(id, &string(name), arguments);
            reader.note_reply();
            let [output, error] = response.fields(["output", "error"]);
            let is_error = error.is_some() || status.is_some_and(|it| it.spells("error"));
            let result = HostResult { is_error, ..HostResult::default() };
            reader.finish_as(CodingHost::Gemini, &asked, error.or(output).unwrap_or(response), result);
        }
    }
}
