//! Claude Code's sessions, and what its SDK streams.

use std::collections::{BTreeSet, HashMap};

use toolsight_core::json::{Node, RawJson};

use super::reader::{Asked, NO_CALL, Reader, is_true, string};
use super::records::Record;
use super::{Event, Format, Parser, read_file};
use crate::ingest::hosts::{CodingHost, HostResult};

pub(super) static FORMAT: Format = Format {
    name: "Claude Code",
    host: Some(CodingHost::ClaudeCode),
    recognises: |record| match record.fields([
        "type",
        "sessionId",
        "session_id",
        "leafUuid",
        "snapshot",
        "message",
    ]) {
        [Some(kind), .., Some(message)] if kind.spells("user") || kind.spells("assistant") => {
            message.get("content").is_some()
        }
        [Some(kind), None, Some(_), ..] => kind.spells("system"),
        [kind, session, _, leaf, snapshot, _] => kind.is_some() && session.or(leaf).or(snapshot).is_some(),
    },
    start: || Box::new(Session::default()),
};

#[derive(Default)]
struct Session {
    id: String,
    /// The id of the model's last message. Each of its blocks has a line, and results may stand between them.
    reply: String,
    has_begun: bool,
    /// By its call's id, the line, block and details of each result that was written before its call.
    early: HashMap<String, (usize, RawJson, Option<RawJson>)>,
}

impl Parser for Session {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        let keys = [
            "type",
            "message",
            "data",
            "subtype",
            "sessionId",
            "session_id",
            "parentUuid",
            "isSidechain",
            "parent_tool_use_id",
        ];
        let [kind, message, data, subtype, session, sdk_session, parent, is_sidechain, sdk_parent] =
            record.node.fields(keys);
        if subtype.is_some_and(|it| it.spells("compact_boundary")) && !reader.context.is_nested {
            return reader.emit(Event::Compaction);
        }
        // Some versions copy each step of a subagent into a line of progress.
        let inner = data.and_then(|data| data.get("message"));
        // A blob repeats a message in the form in which it was sent.
        if message.or(inner).is_none() || kind.is_some_and(|it| it.spells("api-request-blob")) {
            return;
        }
        let (session, was_nested) = (string(session.or(sdk_session)), reader.context.is_nested);
        if !was_nested && (!self.has_begun || (session != self.id && !session.is_empty())) {
            match self.has_begun && parent.is_some_and(|parent| !parent.is_null()) {
                true => reader.rename(&session),
                false => reader.begin(&session),
            }
            (self.id, self.has_begun, reader.context.is_subagent) = (session, true, is_true(is_sidechain));
        }
        reader.context.is_nested |= inner.is_some()
            || (is_true(is_sidechain) && !reader.context.is_subagent)
            || sdk_parent.is_some_and(|parent| !parent.is_null());
        self.read_entry(inner.unwrap_or(record.node), reader);
        reader.context.is_nested = was_nested;
    }

    fn end(&mut self, reader: &mut Reader<'_>) {
        for line in BTreeSet::from_iter(self.early.values().map(|(line, ..)| *line)) {
            reader.context.line = line;
            reader.unread(NO_CALL);
        }
    }
}

impl Session {
    fn read_entry(&mut self, entry: Node<'_>, reader: &mut Reader<'_>) -> Option<()> {
        let [kind, message, time, details, sdk_details, is_meta, is_summary] = entry.fields([
            "type",
            "message",
            "timestamp",
            "toolUseResult",
            "tool_use_result",
            "isMeta",
            "isCompactSummary",
        ]);
        let [id, model, content] = message?.fields(["id", "model", "content"]);
        let (content, details) = (content?, details.or(sdk_details));
        reader.set_time(time);
        if kind?.spells("assistant") {
            if !reader.context.is_nested
                && id.is_some()
                && std::mem::replace(&mut self.reply, string(id)) == self.reply
            {
                reader.continue_reply();
            }
            // The host puts its own notices, such as an API's error, in the model's mouth.
            if !model.is_some_and(|model| model.spells("<synthetic>")) {
                reader.say(content);
            }
        }
        let mut has_results = false;
        for block in content.items() {
            match block.fields(["type", "id", "name", "input", "tool_use_id"]) {
                [Some(kind), id, Some(name), input, _] if kind.spells("tool_use") => {
                    let asked = Asked::new(id, &name.to_text(), input);
                    let Some((line, block, details)) = self.early.remove(&asked.id) else {
                        reader.ask(asked);
                        continue;
                    };
                    reader.note_reply();
                    reader.context.line = line;
                    finish(&asked, block.node(), details.as_ref().map(RawJson::node), reader);
                }
                [Some(kind), .., id] if kind.spells("tool_result") => {
                    has_results = true;
                    match reader.answered(id) {
                        Some(asked) => finish(&asked, block, details, reader),
                        // A parent's transcript shows only some of a subagent's steps.
                        None if reader.context.is_nested => {}
                        None => {
                            let kept = |node: Node<'_>| RawJson::parse_or_string(node.raw());
                            self.early
                                .insert(string(id), (reader.context.line, kept(block), details.map(kept)));
                        }
                    }
                }
                _ => {}
            }
        }
        if kind?.spells("user") && !has_results && !is_true(is_meta) && !is_true(is_summary) {
            reader.task(content);
        }
        Some(())
    }
}

fn finish(asked: &Asked, block: Node<'_>, details: Option<Node<'_>>, reader: &mut Reader<'_>) {
    if matches!(&*asked.name, "Agent" | "Task") {
        details.and_then(|it| it.get_str("agentId")).inspect(|agent| read_subagent(agent, reader));
    }
    let [content, is_error] = block.fields(["content", "is_error"]);
    let result = HostResult { text: "", is_error: is_true(is_error), details };
    reader.finish_as(CodingHost::ClaudeCode, asked, content.unwrap_or(block), result);
}

/// Reads a subagent's own file in the place of its call, since either agent may repair what the other has left.
fn read_subagent(agent: &str, reader: &mut Reader<'_>) {
    let path = reader.context.file.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl"));
    if agent.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
        && !reader.context.is_nested
        && path.is_file()
    {
        let parent = reader.context.clone();
        (reader.context.file, reader.context.is_nested) = (path.as_path().into(), true);
        if let Err(error) = read_file(&path, &|_| {}, reader) {
            reader.unread(&error.to_string());
        }
        reader.context = parent;
    }
}
