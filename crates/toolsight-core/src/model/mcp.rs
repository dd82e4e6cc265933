//! The shape of an MCP tool result: which parts are the model's data, and which travel beside it.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::content;
use crate::json::{Dialect, Kind, Node};
use crate::{Body, Section};

/// The key in a result's `_meta` under which the proxy gives its observation's id and status.
pub const OBSERVATION_KEY: &str = "toolsight/observation";

/// The members that the protocol gives a tool result.
pub(crate) const RESULT_KEYS: [&str; 5] = ["content", "structuredContent", "isError", "resultType", "_meta"];

/// How deep two values are compared. Deeper ones count as different, so both are shown.
const DEEPEST_COMPARISON: usize = 32;
const MOST_COMPARED_TEXTS: usize = 8;

/// The members of a tool result, found in one pass over its data. Of duplicates the last counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parts<'a> {
    pub content: Option<Node<'a>>,
    pub structured: Option<Node<'a>>,
    pub meta: Option<Node<'a>>,
    pub is_error: Option<Node<'a>>,
    pub result_type: Option<Node<'a>>,
    /// Whether the value has the protocol's shape. Some SDKs write no content as `null`, or leave it out.
    pub is_result: bool,
    /// Whether it has other members than those above.
    pub has_unknown_members: bool,
}

impl<'a> Parts<'a> {
    /// Checks the text of a result, and returns it with its parts.
    pub fn parse(text: &'a str) -> Option<(Node<'a>, Self)> {
        let mut parts = Self::default();
        let result =
            Node::parse_members(text, Dialect::NonFinite, |name, _, value| parts.add(name, value)).ok()?;
        let is_bare = !parts.has_unknown_members && parts.content.is_none_or(Node::is_null);
        parts.is_result |= is_bare && result.kind() == Kind::Object;
        Some((result, parts))
    }

    fn add(&mut self, name: &str, value: Node<'a>) {
        match name {
            "content" => {
                self.content = Some(value);
                self.is_result |= value.kind() == Kind::Array;
            }
            "structuredContent" => {
                self.structured = Some(value).filter(|value| !value.is_null());
                self.is_result |= !value.is_null();
            }
            "_meta" => self.meta = Some(value),
            "isError" => self.is_error = Some(value),
            "resultType" => self.result_type = Some(value),
            _ => self.has_unknown_members = true,
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = ContentBlock<'a>> + use<'a> {
        self.content.into_iter().flat_map(Node::items).map(ContentBlock::of)
    }
}

/// One block of a result's content.
#[derive(Clone, Debug)]
pub struct ContentBlock<'a> {
    pub whole: Node<'a>,
    pub kind: Option<Cow<'a, str>>,
    /// What goes into the observation; `None` for a block that travels beside it.
    pub text: Option<Node<'a>>,
    pub(super) uri: Option<Cow<'a, str>>,
    pub(super) is_for_user_only: bool,
}

impl<'a> ContentBlock<'a> {
    fn of(whole: Node<'a>) -> Self {
        let [kind, text, resource, annotations] = whole.fields(["type", "text", "resource", "annotations"]);
        let [uri, resource_text] = resource.map_or([None; 2], |resource| resource.fields(["uri", "text"]));
        let (kind, uri) = (kind.and_then(Node::as_str), uri.and_then(Node::as_str));
        let audience = annotations.and_then(|annotations| annotations.get("audience"));
        let is_for_user_only = audience.is_some_and(|roles| {
            roles.items().next().is_some() && roles.items().all(|role| role.spells("user"))
        });
        let is_string = |text: &Node<'_>| text.kind() == Kind::String;
        let text = match kind.as_deref() {
            // A client would throw at a block with no type or no text, so whatever it holds becomes data.
            None => Some(whole),
            Some("text") if text.filter(is_string).is_none() => Some(text.unwrap_or(whole)),
            _ if is_for_user_only => None,
            Some("text") => text,
            // A `ui://` resource is a page for the host to draw.
            Some("resource") if !uri.as_ref().is_some_and(|uri| uri.starts_with("ui://")) => {
                resource_text.filter(is_string)
            }
            _ => None,
        };
        Self { whole, kind, text, uri, is_for_user_only }
    }
}

/// Whether a result has `"isError": true`. A search spares most results the parse.
pub(crate) fn is_flagged(result: &str) -> bool {
    const KEY: &str = "\"isError\"";
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(KEY));
    let is_set = |at: usize| {
        result[at + KEY.len()..].trim_start_matches([':', ' ', '\t', '\r', '\n', '"']).starts_with("true")
    };
    FINDER.find_iter(result.as_bytes()).any(is_set)
        && Parts::parse(result).and_then(|(_, parts)| parts.is_error).is_some_and(|flag| flag.spells("true"))
}

fn decoded<'a>(text: Node<'a>, notes: &mut Vec<String>) -> Cow<'a, str> {
    let decoded = text.to_text();
    if matches!(&decoded, Cow::Owned(decoded) if has_replacement(decoded)) && has_half_pair(text) {
        notes.push("Broken characters in the data are shown as \u{fffd}.".to_owned());
    }
    decoded
}

pub(crate) fn result_body(result: &str) -> Body {
    let parts = Parts::parse(result).map(|(_, parts)| parts).unwrap_or_default();
    if !parts.is_result {
        // Not the protocol's shape, so all of it is the data.
        return Body::of(result);
    }
    let mut notes = Vec::new();
    let mut blocks: Vec<_> =
        parts.blocks().map(|block| (block.clone(), block.text.map(|it| decoded(it, &mut notes)))).collect();
    // Some servers give a bare string for the content.
    let bare = parts.content.filter(|content| content.kind() == Kind::String);
    blocks.extend(bare.map(|text| (ContentBlock::of(text), text.as_str())));
    let texts: Vec<_> = blocks.iter().filter_map(|(_, text)| text.as_deref()).collect();
    let structured = parts.structured.filter(|&it| !agrees(&texts, it) && !repeats(parts.content, it));
    let mut body = content::join(blocks);
    body.notes.extend(notes.pop());
    match structured {
        Some(structured) if body.main.trim().is_empty() => body.main = structured.raw().to_owned(),
        Some(structured) => {
            body.extras.push(Section { name: "structured".into(), text: structured.raw().into() })
        }
        None => {}
    }
    body
}

pub(crate) fn error_body(error: &str) -> Body {
    let fields = Node::parse_as(error, Dialect::NonFinite).map(|error| error.fields(["message", "data"]));
    match fields {
        Ok([Some(message), data]) if data.is_none_or(|data| data.is_null() || data.raw() == r#""""#) => {
            Body::of(message.to_text())
        }
        _ => Body::of(error),
    }
}

fn has_replacement(text: &str) -> bool {
    !text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER)
}

/// serde_json refuses exactly the strings that hold half a surrogate pair.
fn has_half_pair(text: Node<'_>) -> bool {
    serde_json::from_str::<String>(text.raw()).is_err()
}

/// The value inside `{"result": …}` and the like, which SDKs add because the field must be an object.
fn wrapped(structured: Node<'_>) -> Option<Node<'_>> {
    let mut entries = structured.entries();
    let (_, only) = entries.next()?;
    entries.next().is_none().then_some(only)
}

/// The array or object that follows a title or a code fence.
fn after_title(text: &str) -> Option<Node<'_>> {
    Some(Node::parse_prefix(&text[text.find(['{', '['])?..], Dialect::NonFinite).ok()?.0)
}

/// Whether the text blocks already say all that the structured data says.
fn agrees(texts: &[&str], structured: Node<'_>) -> bool {
    let spells = |text: &str, value: Node<'_>| {
        value.as_str().is_some_and(|string| string == text)
            || Node::parse_as(text, Dialect::NonFinite)
                .ok()
                .or_else(|| after_title(text))
                .is_some_and(|node| same(node, value, DEEPEST_COMPARISON))
    };
    // Some SDKs write a list as one block for each item.
    let lists = |value: Node<'_>| {
        !texts.is_empty()
            && value.items().count() == texts.len()
            && texts.iter().zip(value.items()).all(|(text, item)| spells(text, item))
    };
    // Each comparison may pass over all of the value.
    let is_one_text = |value| texts.iter().take(MOST_COMPARED_TEXTS).any(|text| spells(text, value));
    [Some(structured), wrapped(structured)]
        .into_iter()
        .flatten()
        .any(|value| is_one_text(value) || lists(value))
}

/// Whether the structured data is a second copy of the blocks themselves, media and all.
fn repeats(content: Option<Node<'_>>, structured: Node<'_>) -> bool {
    content
        .zip(wrapped(structured))
        .is_some_and(|(content, value)| !content.is_empty() && same(content, value, DEEPEST_COMPARISON))
}

fn same(left: Node<'_>, right: Node<'_>, depth: usize) -> bool {
    if left == right {
        return true;
    }
    match (left.kind(), right.kind()) {
        (Kind::String, Kind::String) => left.as_str() == right.as_str(),
        // `1.0` is `1`, but two long ids that round to one float are not the same.
        (Kind::Number, Kind::Number) => {
            [left, right].iter().any(|number| number.raw().contains(['.', 'e', 'E']))
                && left.as_f64() == right.as_f64()
        }
        (Kind::Array, Kind::Array) if depth > 0 => {
            let mut others = right.items();
            left.items().all(|item| others.next().is_some_and(|other| same(item, other, depth - 1)))
                && others.next().is_none()
        }
        (Kind::Object, Kind::Object) if depth > 0 => {
            let [left, right] = [left, right].map(|object| {
                // SDKs leave out nulls in one form and write them in the other.
                let mut entries: Vec<_> = object.entries().filter(|(_, value)| !value.is_null()).collect();
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries
            });
            left.len() == right.len()
                && left.iter().zip(&right).all(|(a, b)| a.0 == b.0 && same(a.1, b.1, depth - 1))
        }
        _ => false,
    }
}
