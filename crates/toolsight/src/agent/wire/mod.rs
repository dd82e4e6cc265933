//! The model APIs' wire formats. Messages are JSON text, so that a model's own turns go back to it as
//! they came, with their signatures and unknown fields.

mod anthropic;
mod chat;
mod gemini;
mod responses;

pub(super) use chat::has_broken_off;
use serde_json::json;
use toolsight_core::ModelApi;
use toolsight_core::json::Node;

pub(super) fn of(api: ModelApi) -> &'static dyn Wire {
    match api {
        ModelApi::Anthropic => &anthropic::Messages,
        ModelApi::OpenAiChat => &chat::ChatCompletions,
        ModelApi::OpenAiResponses => &responses::Responses,
        ModelApi::Gemini => &gemini::GenerateContent,
    }
}

pub(super) trait Wire: Sync {
    /// The request's path, given the base URL's.
    fn path(&self, base: &str, model: &str) -> String;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(bearer))
    }

    fn body(&self, request: &Request<'_>) -> String;

    /// Reads a reply, or gives `None` if it is not one of this API's.
    fn turn(&self, reply: Node<'_>) -> Option<Turn>;

    /// The messages of one turn that came in two replies.
    fn join(&self, first: Vec<String>, rest: Vec<String>) -> Vec<String> {
        [first, rest].concat()
    }

    /// One of the model's messages as it may be sent once something before it has changed, if anything is left of it.
    fn after_edit(&self, message: String) -> Option<String> {
        Some(message)
    }

    /// A message of plain text.
    fn message(&self, role: Role, text: &str) -> String {
        json!({"role": if role == Role::User { "user" } else { "assistant" }, "content": text}).to_string()
    }

    /// The messages that answer a turn: each call's result, and then a remark of ours.
    fn answers(&self, mut results: Vec<String>, remark: Option<&str>) -> Vec<String> {
        results.extend(remark.map(|remark| self.message(Role::User, remark)));
        results
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    User,
    Model,
}

pub(super) struct Request<'a> {
    pub model: &'a super::Model,
    pub system: &'a str,
    pub tools: Option<&'a str>,
    pub messages: &'a [String],
    pub reply_tokens: u64,
}

impl Request<'_> {
    /// The member that every API names alike, if it is to be sent.
    fn temperature(&self) -> [(&'static str, Option<String>); 1] {
        [("temperature", self.model.temperature.map(|value| json!(value).to_string()))]
    }
}

/// One reply of the model.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// The messages that stand for it in later requests. APIs refuse an empty one.
    pub replay: Vec<String>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    /// Of the request and the reply together.
    pub tokens: Option<u64>,
    /// If the reply is unfinished, the member with which the same request gets the rest.
    pub continuation: Option<(&'static str, String)>,
}

impl Turn {
    pub fn followed_by(mut self, rest: Self, wire: &dyn Wire) -> Self {
        self.calls.extend(rest.calls);
        Self {
            replay: wire.join(self.replay, rest.replay),
            text: self.text + &rest.text,
            calls: self.calls,
            tokens: self.tokens.into_iter().chain(rest.tokens).reduce(u64::saturating_add),
            ..rest
        }
    }
}

#[derive(Debug)]
pub(super) struct ToolCall {
    /// `None` if the API knows of no such call, so that its result must go back as plain text.
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum Stop {
    #[default]
    Done,
    /// The reply ran out of room.
    Cut,
    Refused(String),
}

pub(super) fn bearer(token: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {token}"))
}

/// `base` and `rest`, with `version` between them unless `base` names a version.
fn versioned(base: &str, version: &str, rest: &str) -> String {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|it| it.starts_with(char::is_numeric));
    if base.split('/').any(is_version) {
        format!("{base}/{rest}")
    } else {
        format!("{base}/{version}/{rest}")
    }
}

/// OpenAI-compatible servers have base paths of any form, so only an empty one is completed.
fn openai_path(base: &str, rest: &str) -> String {
    let base = base.strip_suffix(rest).unwrap_or(base).trim_end_matches('/');
    format!("{}/{rest}", if base.is_empty() { "/v1" } else { base })
}

fn list<'a>(node: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    node.get(key).into_iter().flat_map(Node::items)
}

/// A member as text: a string's content, or any other value's JSON. A missing or null one is empty.
fn text_of(node: Node<'_>, key: &str) -> String {
    node.get(key).filter(|it| !it.is_null()).map(|it| it.to_text().into_owned()).unwrap_or_default()
}

fn has_type(node: Node<'_>, name: &str) -> bool {
    node.get_str("type").is_some_and(|kind| kind == name)
}

/// The sum of those of a usage report's counts that it has.
fn tokens_in(usage: Option<Node<'_>>, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|key| usage?.get(key)?.as_u64()).reduce(u64::saturating_add).filter(|&sum| sum > 0)
}
