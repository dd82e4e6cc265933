//! The messages of model APIs: OpenAI's Chat Completions and Responses, and Anthropic's Messages.
//!
//! They may stand alone, in lists, or anywhere near the top of a logged request or a benchmark's record.

use toolsight_core::json::{Dialect, Kind, Node};
use toolsight_core::{Basis, Response, Status, Verdict};

use super::reader::{Asked, Reader, is_true, string};
use super::records::Record;
use super::{Format, Parser, responses};
use crate::ingest::hosts::text_of;

/// How far inside a record messages are looked for.
const DEEPEST: usize = 6;

pub(super) static FORMAT: Format = Format {
    name: "API messages",
    host: None,
    recognises: |record| holds_message(record, DEEPEST),
    start: || Box::new(Messages { is_list_start: true }),
};

struct Messages {
    /// A list that opens with instructions or a question is a new conversation. Any other goes on with the last.
    is_list_start: bool,
}

fn is_message(node: Node<'_>) -> bool {
    match node.fields(["role", "content", "tool_calls", "type"]) {
        [Some(role), content, calls, _] if content.or(calls).is_some() => role.kind() == Kind::String,
        [.., kind] => responses::is_about_call(&string(kind)),
    }
}

fn members(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.items().chain(node.entries().raw().map(|(_, value)| value))
}

fn holds_message(node: Node<'_>, depth: usize) -> bool {
    is_message(node) || (depth > 0 && members(node).any(|member| holds_message(member, depth - 1)))
}

impl Parser for Messages {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        reader.set_time(record.node.get("timestamp"));
        self.visit(record.node, DEEPEST, record, reader);
    }

    fn open_list(&mut self) {
        self.is_list_start = true;
    }
}

impl Messages {
    fn visit(&mut self, node: Node<'_>, depth: usize, record: &Record<'_>, reader: &mut Reader<'_>) {
        if is_message(node) {
            reader.context.line = record.line_of(node);
            self.read_message(node, reader);
        } else if depth > 0 {
            self.is_list_start |= node.items().next().is_some_and(is_message);
            members(node).for_each(|member| self.visit(member, depth - 1, record, reader));
        }
    }

    fn read_message(&mut self, message: Node<'_>, reader: &mut Reader<'_>) {
        let [role, content, calls, old_call, call_id, is_error] =
            message.fields(["role", "content", "tool_calls", "function_call", "tool_call_id", "is_error"]);
        let (role, content) = (string(role), content.unwrap_or(message));
        let has_results = || content.items().any(|block| block.get("tool_use_id").is_some());
        let is_opening = role == "system" || role == "developer" || (role == "user" && !has_results());
        if std::mem::take(&mut self.is_list_start) && is_opening {
            reader.end();
        }
        match &*role {
            "tool" | "function" => return finish(call_id, content, is_true(is_error), reader),
            "user" if is_opening => reader.task(content),
            "assistant" => reader.say(content),
            "" => {
                let has_failed = message.get("error").is_some_and(|error| !error.is_null());
                let result = responses::read(message, reader);
                return result.into_iter().for_each(|(id, output)| finish(id, output, has_failed, reader));
            }
            _ => {}
        }
        for call in calls.into_iter().flat_map(Node::items).chain(old_call.filter(|it| !it.is_null())) {
            let [name, arguments] = call.get("function").unwrap_or(call).fields(["name", "arguments"]);
            reader.ask(Asked::new(call.get("id"), &string(name), arguments));
        }
        for block in content.items() {
            let [kind, id, name, input, call_id, output, is_error] =
                block.fields(["type", "id", "name", "input", "tool_use_id", "content", "is_error"]);
            match string(kind).trim_start_matches("mcp_") {
                "tool_use" => reader.ask(Asked::new(id, &string(name), input)),
                "tool_result" => finish(call_id, output.unwrap_or(block), is_true(is_error), reader),
                _ => {}
            }
        }
    }
}

fn finish(id: Option<Node<'_>>, content: Node<'_>, is_error: bool, reader: &mut Reader<'_>) {
    if let Some(asked) = reader.expect_answered(id) {
        // A result with no content stands for itself.
        let text = if content.get("tool_use_id").is_some() { "".into() } else { result_text(content) };
        reader.finish(&asked, text.as_ref(), &|| match text.is_empty() && content.items().next().is_some() {
            true => without_data(is_error).into(),
            false => response(&text, is_error).into(),
        });
    }
}

/// The texts of content blocks, or any other value as it is.
fn result_text(content: Node<'_>) -> std::borrow::Cow<'_, str> {
    let is_block = |block: Node<'_>| {
        let kinds = ["text", "input_text", "output_text", "image", "input_image", "image_url"];
        block.get("type").is_some_and(|kind| kinds.iter().any(|it| kind.spells(it)))
    };
    match content.items().next().map_or(is_block(content), is_block) {
        true => text_of(content),
        false => content.to_text(),
    }
}

/// What a tool gave. Agent frameworks often pass an MCP result, or its blocks, on as JSON in a string.
pub(super) fn response(text: &str, is_error: bool) -> Response {
    let parsed = |text| Node::parse_as(text, Dialect::NonFinite).ok();
    let is_wrapper = |block: Node<'_>| {
        let is_own = |key: &str| matches!(key, "type" | "text" | "annotations" | "meta" | "_meta");
        block.get("text").is_some() && block.entries().all(|(key, _)| is_own(&key))
    };
    let blocks = parsed(text).filter(|&it| it.items().next().map_or(is_wrapper(it), is_wrapper));
    let inner = blocks.map_or(text.into(), result_text);
    let is_result = |result: Node<'_>| matches!(result.fields(["content", "isError"]), [Some(_), Some(_)]);
    match inner.contains("\"isError\"") && Node::parse_as(&inner, Dialect::NonFinite).is_ok_and(is_result) {
        true if !is_error => Response::Mcp(inner.into_owned()),
        _ if is_error => Response::Mcp(
            serde_json::json!({"isError": true, "content": [{"type": "text", "text": inner}]}).to_string(),
        ),
        _ => Response::Text(inner.into_owned()),
    }
}

/// A result of which only the outcome is known, such as an image.
pub(super) fn without_data(is_error: bool) -> Response {
    let verdict =
        if is_error { Verdict::new(Status::Error, Basis::Protocol, "flagged") } else { Verdict::success() };
    Response::Stated(verdict.into(), None)
}
