//! Takes off what only carries a result: a code fence, a JSON string, a `{"result": …}`, serialised blocks.

use std::borrow::Cow;

use super::{Facts, Role};
use crate::classify::data::keys;
use crate::classify::parse::{Member, Object, is_container, is_vacant, only_item};
use crate::classify::text::{Words, head};
use crate::json::{Dialect, Kind, Node, array};

/// Unwrapping a string copies it, so larger ones are left as they are.
const LARGEST: usize = 8 << 20;

impl<'a> Facts<'a> {
    /// The result inside this layer, if the layer says nothing of its own.
    pub fn unwrapped(&self) -> Option<Cow<'a, str>> {
        let json = match self.json {
            _ if self.text.len() > LARGEST => return None,
            _ if self.text.starts_with("[TextContent(") => return python_block(self.text),
            Ok(json) => json,
            Err(_) if matches!(self.role, Role::Content | Role::Shell) => return None,
            Err(_) => return sequence(self.text).map(Cow::Owned),
        };
        let inner = match &self.object.members[..] {
            [only] if only.key.is("result") => only.value,
            _ if self.role == Role::Content => return block_text(json),
            [only] if only.key.is(keys::WRAPPERS) => Some(only.value).filter(|_| !self.is_promised(only))?,
            [only] if self.role == Role::Write && self.arguments.holds(&only.name.to_text()) => {
                return Some(only.value.to_text());
            }
            _ if self.object.flag("iserror") == Some(false) => self.object.get("content")?,
            _ => return self.passed_on().or_else(|| json.as_str()).or_else(|| block_text(json)),
        };
        // Not `data`: what stands there is the answer, whatever it looks like.
        let whole = || self.object.has("result response").then(|| inner.raw().into());
        inner.as_str().or_else(|| block_text(inner)).or_else(whole)
    }

    /// The reply that a gateway passes on, beside nothing but the call's own arguments and an empty error.
    fn passed_on(&self) -> Option<Cow<'a, str>> {
        let reply = self.object.members.iter().find(|it| it.key.ends_with("result response"))?;
        let is_mute = |it: &Member<'_>| match is_vacant(it.value) {
            true => it.key.is(keys::ERROR),
            false => !is_container(it.value) && self.arguments.holds(&it.value.to_text()),
        };
        let is_data = reply.value.raw().trim_start_matches(['"', '\'']).starts_with(['{', '[']);
        let is_alone = self.object.members.iter().all(|it| it.name == reply.name || is_mute(it));
        let is_relayed = is_data || self.object.has(keys::ERROR);
        let is_own =
            || self.role == Role::Check || self.watches() || (self.only_reads && self.names_process());
        (is_alone && is_relayed && !is_own()).then(|| reply.value.to_text())
    }

    /// Whether a member is the stored text that a look-up is described as fetching, as `content` is from a tool
    /// that gets the "content of" something.
    fn is_promised(&self, member: &Member<'_>) -> bool {
        let opening = head(&self.evidence.call.tool.description, 40).split_once(" of ").map_or("", |it| it.0);
        let promised = opening.rsplit(' ').next().unwrap_or_default().trim_end_matches('s');
        let is_text = member.value.kind() == Kind::String && !is_vacant(member.value);
        self.role == Role::Lookup && is_text && member.key.is("content text body") && member.key.is(promised)
    }
}

/// The text in an MCP text block, or in a list of a few.
fn block_text(node: Node<'_>) -> Option<Cow<'_, str>> {
    let text = |block| {
        let block = Object::of(block);
        let is_plain = |it: &Member<'_>| {
            it.key.is("text annotations meta") || (it.key.is("type") && it.value.spells("text"))
        };
        let is_block = block.members.iter().all(is_plain) && (block.has("type") || only_item(node).is_some());
        block.get("text").filter(|_| is_block)?.as_str()
    };
    match head(node.raw(), 64).contains("text").then(|| node.kind())? {
        Kind::Array if node.items().nth(16).is_none() => {
            Some(node.items().map(text).collect::<Option<Vec<_>>>()?.join("\n").into())
        }
        _ => text(node),
    }
}

/// The same as Python prints it.
fn python_block(text: &str) -> Option<Cow<'_, str>> {
    let (block, rest) =
        Node::parse_prefix(text.strip_prefix("[TextContent(type='text', text=")?, Dialect::Python).ok()?;
    block.as_str().filter(|_| !rest.contains("Content("))
}

/// The list that a server has sent as one block for each item.
fn sequence(mut text: &str) -> Option<String> {
    let mut items = Vec::new();
    while text.starts_with('{') && text.len() <= LARGEST / 8 {
        let (item, rest) = Node::parse_prefix(text, Dialect::NonFinite).ok()?;
        items.push(item.raw());
        text = rest;
    }
    (text.is_empty() && items.len() > 1).then(|| array(items))
}

/// Parts the data from a code fence around it and from lines that only introduce it.
pub(super) fn without_framing(text: &str, role: Role) -> (&str, &str) {
    let opens_object = text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    let is_one_line = || text.starts_with(['{', '[']) && !head(text, 400).contains('\n');
    if role == Role::Content || opens_object || is_one_line() {
        return ("", text);
    }
    let mut rest = text;
    for _ in 0..2 {
        let heading =
            head(rest, 400).split_once('\n').map(|it| it.0).filter(|line| line.trim_end().ends_with(':'));
        rest = rest[heading.map_or(0, str::len)..].trim_start();
    }
    let is_label = |label: &&str| label.chars().all(|it| it.is_alphabetic() || it == ' ');
    let labelled =
        head(rest, 32).split_once(": ").map(|it| it.0).filter(is_label).map(|it| &rest[it.len() + 2..]);
    let rest =
        labelled.filter(|data| data.starts_with(['{', '[']) && data.ends_with(['}', ']'])).unwrap_or(rest);
    let preamble = &text[..text.len() - rest.len()];
    let fenced = rest.strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
    let tagged = || rest.strip_prefix("<result>")?.strip_suffix("</result>");
    let rest = fenced.map(|it| it.1).or_else(tagged).map_or(rest, str::trim);
    let is_data = role == Role::Page || rest.starts_with(['{', '[']) || fenced.is_some();
    let is_neutral =
        || !Words::of(preamble).has("error|errors|failed|exception|traceback|invalid, not found, could not");
    if preamble.is_empty() || (is_data && is_neutral()) { (preamble, rest) } else { ("", text) }
}
