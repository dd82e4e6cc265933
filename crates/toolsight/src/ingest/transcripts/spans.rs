//! OpenTelemetry's GenAI spans, in OTLP's JSON or as an SDK's console exporter prints them.
//!
//! A tool's own span has its call, and so may the messages in a model's span. Spans come in any order.

use std::collections::{BTreeMap, HashMap};

use toolsight_core::json::{Kind, Node, RawJson, array, quote};

use super::reader::{Asked, Reader, string};
use super::records::Record;
use super::{Format, Parser, messages};
use crate::store::format::moment;

/// How much is held back to be put in order. Beyond it, a trace may be read as two.
const MOST_HELD_BYTES: usize = 32 << 20;
const DEEPEST: usize = 32;

pub(super) static FORMAT: Format = Format {
    name: "OTel",
    host: None,
    recognises: |record| match record.fields([
        "resourceSpans",
        "attributes",
        "context",
        "traceId",
        "trace_id",
    ]) {
        [None, attributes, context, id, other_id] => {
            attributes.is_some() && context.or(id).or(other_id).is_some()
        }
        _ => true,
    },
    start: || Box::new(Traces::default()),
};

#[derive(Default)]
struct Traces {
    traces: BTreeMap<String, Trace>,
    held_bytes: usize,
}

#[derive(Default)]
struct Trace {
    conversation: Option<String>,
    /// By a call's id or by the words, since each of a model's spans repeats the messages before it.
    steps: HashMap<String, Step>,
    count: usize,
}

struct Step {
    /// Its time in nanoseconds, and its place among those that came with it.
    order: (i64, usize),
    line: usize,
    content: Content,
}

enum Content {
    Task(RawJson),
    Said(RawJson),
    Call { asked: Asked, result: Option<String>, is_error: bool, has_span: bool },
}

impl Parser for Traces {
    fn read(&mut self, record: &Record<'_>, reader: &mut Reader<'_>) {
        fn list<'a>(key: &'static str) -> impl Fn(Node<'a>) -> Vec<Node<'a>> {
            move |node| node.get(key).map_or(vec![node], |list| list.items().collect())
        }
        let scopes = list("resourceSpans")(record.node).into_iter().flat_map(list("scopeSpans"));
        scopes.flat_map(list("spans")).for_each(|span| _ = self.read_span(span, record.line_of(span)));
        if self.held_bytes > MOST_HELD_BYTES {
            self.end(reader);
        }
    }

    fn end(&mut self, reader: &mut Reader<'_>) {
        let mut conversations = BTreeMap::<String, HashMap<String, Step>>::new();
        for (id, trace) in std::mem::take(self).traces {
            let steps = conversations.entry(trace.conversation.unwrap_or(id)).or_default();
            for (key, step) in trace.steps {
                if steps.get(&key).is_none_or(|other| step.order < other.order) {
                    steps.insert(key, step);
                }
            }
        }
        for (id, steps) in conversations {
            reader.begin(&id);
            let mut steps = Vec::from_iter(steps.into_values());
            steps.sort_by_key(|step| step.order);
            for Step { order: (time, _), line, content } in steps {
                (reader.context.line, reader.context.time) =
                    (line, Some(time / 1_000_000).filter(|&it| it > 0));
                match content {
                    Content::Task(words) => reader.task(words.node()),
                    Content::Said(words) => reader.say(words.node()),
                    Content::Call { asked, result, is_error, .. } => {
                        reader.note_reply();
                        reader.finish(&asked, result.as_deref().unwrap_or_default(), &|| match &result {
                            Some(text) => messages::response(text, is_error).into(),
                            None => messages::without_data(is_error).into(),
                        });
                    }
                }
            }
        }
    }
}

impl Traces {
    fn read_span(&mut self, span: Node<'_>, line: usize) -> Option<()> {
        let first = |keys: [&str; 2]| {
            keys.iter().find_map(|key| span.get(key).or_else(|| span.at(&["context", key])))
        };
        let time = |keys| {
            first(keys)
                .and_then(|it| it.to_integer().or_else(|| moment(&it.to_text())?.checked_mul(1_000_000)))
        };
        let start = time(["startTimeUnixNano", "start_time"]).unwrap_or_default();
        let end = time(["endTimeUnixNano", "end_time"]).unwrap_or(start);
        let attributes = attributes(span.get("attributes")?);
        let attribute = |key: &str| attributes.get(key).map(|value| value.node());
        let trace = self.traces.entry(string(first(["traceId", "trace_id"]))).or_default();
        trace.conversation =
            attribute("gen_ai.conversation.id").map(|id| string(Some(id))).or(trace.conversation.take());
        let mut add = |key: String, time, content: Content| {
            trace.count += 1;
            let has_span = |content: &Content| matches!(content, Content::Call { has_span: true, .. });
            let step = Step { order: (time, trace.count), line, content };
            let Some(known) = trace.steps.get_mut(&key) else {
                self.held_bytes += key.len() + step.content.size();
                return drop(trace.steps.insert(key, step));
            };
            let is_better = (has_span(&step.content), known.order) > (has_span(&known.content), step.order);
            let other = if is_better { std::mem::replace(known, step) } else { step };
            // A tool's span often lacks the content, which the messages have.
            if let (
                Content::Call { asked, result: result @ None, .. },
                Content::Call { asked: told, result: Some(text), .. },
            ) = (&mut known.content, other.content)
            {
                (*asked, *result) = (told, Some(text));
            }
        };
        if let Some(name) = attribute("gen_ai.tool.name") {
            let id = attribute("gen_ai.tool.call.id").or(first(["spanId", "span_id"]));
            let asked = Asked::new(id, &name.to_text(), attribute("gen_ai.tool.call.arguments"));
            let [code, named_code, message, description] = span
                .get("status")
                .map(|it| it.fields(["code", "status_code", "message", "description"]))
                .unwrap_or_default();
            let is_error = code.and_then(Node::to_integer) == Some(2)
                || string(code.or(named_code)).ends_with("ERROR")
                || attribute("error.type").is_some();
            let error = message.or(description).or(attribute("error.type")).filter(|_| is_error);
            let result = attribute("gen_ai.tool.call.result").or(error).map(|it| it.to_text().into_owned());
            let key =
                if asked.id.is_empty() { format!("{line} {start} {}", asked.name) } else { asked.id.clone() };
            add(key, start, Content::Call { asked, result, is_error, has_span: true });
        }
        let mut asked = HashMap::new();
        for (key, time) in [("gen_ai.input.messages", start), ("gen_ai.output.messages", end)] {
            let messages = RawJson::parse_or_string(&string(attribute(key)));
            for message in messages.node().items() {
                for part in message.get("parts").into_iter().flat_map(Node::items) {
                    let [kind, id, name, arguments, response, result, words] =
                        part.fields(["type", "id", "name", "arguments", "response", "result", "content"]);
                    let words = string(words);
                    match (&*string(kind), &*string(message.get("role"))) {
                        ("text", "user") => add(words.clone(), time, Content::Task(RawJson::string(&words))),
                        ("text", "assistant") => {
                            add(words.clone(), time, Content::Said(RawJson::string(&words)))
                        }
                        ("tool_call", _) => {
                            drop(asked.insert(string(id), Asked::new(id, &string(name), arguments)))
                        }
                        ("tool_call_response", _) => {
                            let Some(asked) = asked.remove(&string(id)) else { continue };
                            let result = Some(string(response.or(result)));
                            add(
                                string(id),
                                time,
                                Content::Call { asked, result, is_error: false, has_span: false },
                            );
                        }
                        _ => {}
                    }
                }
            }
        }
        Some(())
    }
}

impl Content {
    fn size(&self) -> usize {
        size_of::<Step>()
            + match self {
                Self::Task(words) | Self::Said(words) => words.as_str().len(),
                Self::Call { asked, result, .. } => {
                    asked.arguments.as_str().len() + result.as_ref().map_or(0, String::len)
                }
            }
    }
}

/// A span's attributes as plain JSON. They are an object, or OTLP's list of keys and typed values.
fn attributes(node: Node<'_>) -> HashMap<String, RawJson> {
    let typed =
        node.items().filter_map(|pair| Some((string(pair.get("key")), plain(pair.get("value")?, DEEPEST))));
    let untyped = node.entries().map(|(key, value)| (key.into_owned(), value.raw().to_owned()));
    typed.chain(untyped).map(|(key, value)| (key, RawJson::parse_or_string(&value))).collect()
}

fn plain(typed: Node<'_>, depth: usize) -> String {
    let Some((kind, value)) = typed.entries().next().filter(|_| depth > 0) else { return "null".to_owned() };
    let members = value.get("values").into_iter().flat_map(Node::items);
    match &*kind {
        "arrayValue" => array(members.map(|item| plain(item, depth - 1))),
        "kvlistValue" => {
            let pair = |it: Node<'_>| {
                Some(format!("{}:{}", quote(&it.get_str("key")?), plain(it.get("value")?, depth - 1)))
            };
            format!("{{{}}}", Vec::from_iter(members.filter_map(pair)).join(","))
        }
        "intValue" if value.kind() == Kind::String => value.to_text().into_owned(),
        _ => value.raw().to_owned(),
    }
}
