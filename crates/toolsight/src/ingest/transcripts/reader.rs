//! What all formats share: pairing calls with their results, and telling one call from another.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::path::Path;

use foldhash::quality::FixedState;
use toolsight_core::Call;
use toolsight_core::Tool;
use toolsight_core::json::{Node, RawJson};

use super::{Context, Event, Exchange, messages};
use crate::ingest::hosts::{CodingHost, Ending, HostResult, text_of};
use crate::store::derived_id;
use crate::store::format::moment;

/// A shorter id, such as `call_1`, recurs in other conversations.
const UNIQUE_ID_BYTES: usize = 16;
const MOST_UNANSWERED: usize = 512;
pub(super) const NO_CALL: &str = "this result's call is not in the file";

/// A call that waits for its result.
#[derive(Clone)]
pub(super) struct Asked {
    pub id: String,
    pub name: String,
    pub arguments: RawJson,
}

impl Asked {
    /// The arguments may be a value, or JSON in a string.
    pub fn new(id: Option<Node<'_>>, name: &str, arguments: Option<Node<'_>>) -> Self {
        let arguments = arguments.filter(|it| !it.is_null()).map(Node::to_text).filter(|it| !it.is_empty());
        let arguments = arguments.map_or_else(RawJson::empty_object, |it| RawJson::parse_or_string(&it));
        Self { id: string(id), name: name.to_owned(), arguments }
    }
}

/// A member's text, which is empty if it is missing or null.
pub(super) fn string(node: Option<Node<'_>>) -> String {
    node.filter(|it| !it.is_null()).map(Node::to_text).unwrap_or_default().into_owned()
}

pub(super) fn is_true(node: Option<Node<'_>>) -> bool {
    node.and_then(Node::as_bool) == Some(true)
}

pub(super) struct Reader<'a> {
    pub context: Context,
    sink: &'a mut dyn FnMut(&Context, Event<'_>),
    asked: Vec<Asked>,
    /// The user's last words.
    task: String,
    /// How often each call without a unique id has come in this conversation.
    occurrences: HashMap<u64, usize>,
    /// Whether the model has something new to read.
    awaits_reply: bool,
}

impl<'a> Reader<'a> {
    pub fn new(path: &Path, sink: &'a mut dyn FnMut(&Context, Event<'_>)) -> Self {
        let context = Context {
            format: &messages::FORMAT,
            run: "".into(),
            file: path.into(),
            line: 0,
            time: None,
            is_nested: false,
            is_subagent: false,
        };
        Self {
            context,
            sink,
            asked: Vec::new(),
            task: String::new(),
            occurrences: HashMap::new(),
            awaits_reply: false,
        }
    }

    pub fn emit(&mut self, event: Event<'_>) {
        (self.sink)(&self.context, event);
    }

    pub fn unread(&mut self, reason: &str) {
        self.emit(Event::Unread(reason));
    }

    pub fn end(&mut self) {
        self.emit(Event::End);
        self.context.run = "".into();
        self.asked.clear();
        self.task.clear();
        self.occurrences.clear();
    }

    /// Ends the conversation so far, and begins the one with this id.
    pub fn begin(&mut self, conversation: &str) {
        self.end();
        self.rename(conversation);
    }

    /// The conversation goes on under another id.
    pub fn rename(&mut self, conversation: &str) {
        let format = self.context.format;
        let run = format.host.map(|host| host.run_id(conversation));
        self.context.run =
            run.unwrap_or_else(|| format!("{}:{conversation}", format.name.to_lowercase())).into();
    }

    /// Takes a time in RFC 3339, or in seconds or milliseconds since 1970. A smaller number counts from something else.
    pub fn set_time(&mut self, time: Option<Node<'_>>) {
        let time = time.map(Node::to_text).and_then(|text| match text.parse::<f64>() {
            Ok(seconds @ 1e9..1e10) => Some((seconds * 1000.0) as i64),
            Ok(milliseconds @ 1e12..1e13) => Some(milliseconds as i64),
            _ => moment(&text),
        });
        self.context.time = time.or(self.context.time);
    }

    /// Takes the texts of a user's message, but for those that the host wrote in the user's name.
    pub fn task(&mut self, content: Node<'_>) {
        let is_notice = |text: &str| {
            let starts = ["<", "[Request interrupted", "# AGENTS.md instructions"];
            self.context.format.host.is_some() && starts.iter().any(|start| text.starts_with(start))
        };
        let texts = content.items().chain([content].into_iter().filter(|it| it.items().next().is_none()));
        let texts = Vec::from_iter(texts.map(text_of).filter(|it| !it.trim().is_empty() && !is_notice(it)));
        if !texts.is_empty() && !self.context.is_nested {
            (self.task, self.awaits_reply) = (texts.join("\n"), true);
            (self.sink)(&self.context, Event::Task(&self.task));
        }
    }

    /// Takes the texts of a model's message.
    pub fn say(&mut self, content: Node<'_>) {
        let text = text_of(content);
        if !text.trim().is_empty() && !self.context.is_nested {
            self.note_reply();
            self.emit(Event::Said(text.trim()));
        }
    }

    /// The model's next words or call belong to its last reply.
    pub fn continue_reply(&mut self) {
        self.awaits_reply = false;
    }

    /// The model has replied.
    pub fn note_reply(&mut self) {
        if !self.context.is_nested && std::mem::take(&mut self.awaits_reply) {
            self.emit(Event::Request);
        }
    }

    pub fn ask(&mut self, asked: Asked) {
        self.note_reply();
        self.asked.retain(|other| other.id != asked.id || other.id.is_empty());
        self.asked.drain(..self.asked.len().saturating_sub(MOST_UNANSWERED));
        self.asked.push(asked);
    }

    /// The call that a result with this id answers. Results without ids come in the order of their calls.
    pub fn answered(&mut self, id: Option<Node<'_>>) -> Option<Asked> {
        let id = string(id);
        let place = self.asked.iter().position(|asked| asked.id == id || id.is_empty());
        place.map(|place| self.asked.remove(place))
    }

    /// The same, and reports a result whose call is missing.
    pub fn expect_answered(&mut self, id: Option<Node<'_>>) -> Option<Asked> {
        let asked = self.answered(id);
        if asked.is_none() {
            self.unread(NO_CALL);
        }
        asked
    }

    /// Takes a result that still has its host's notices.
    pub fn finish_as(&mut self, host: CodingHost, asked: &Asked, content: Node<'_>, result: HostResult<'_>) {
        self.finish(asked, content.raw(), &|| {
            let text = text_of(content);
            if text.is_empty() && content.items().next().is_some() {
                return messages::without_data(result.is_error).into();
            }
            host.read_result(&asked.name, asked.arguments.node(), HostResult { text: &text, ..result })
        });
    }

    /// Takes a call's result. `shown` is its text in the transcript.
    pub fn finish(&mut self, asked: &Asked, shown: &str, ending: &dyn Fn() -> Ending) {
        let Asked { id, name, arguments } = asked;
        let (host, time) = (self.context.format.host, self.context.time.unwrap_or_default().to_string());
        let mut identity = vec![id.as_str(), name, arguments.as_str()];
        let occurrence;
        match host {
            // A conversation that was forked or resumed repeats its calls under another name.
            Some(_) if id.len() >= UNIQUE_ID_BYTES => {}
            Some(_) => identity.extend([&*self.context.run, &time]),
            // Benchmarks and local models use the same ids over and over.
            None => {
                identity.extend([shown, &self.task]);
                let count = self.occurrences.entry(FixedState::default().hash_one(&identity)).or_default();
                *count += 1;
                occurrence = count.to_string();
                identity.push(&occurrence);
                if self.context.run.is_empty() {
                    self.context.run = format!("chat:{}", derived_id(&identity)).into();
                }
            }
        }
        let (tool, server) = host.map_or_else(|| (Tool::named(name), None), |host| host.tool(name, &[]));
        let call = Call::new(Tool { server, ..tool }, arguments.clone());
        let exchange = Exchange { id, name, call, identity: &identity, shown_bytes: shown.len(), ending };
        (self.sink)(&self.context, Event::Call(exchange));
        self.awaits_reply |= !self.context.is_nested;
    }
}
