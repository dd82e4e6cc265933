//! Takes off what only carries a result: a code fence, a JSON string, a `{"result": …}`, serialised blocks.

use std::borrow::Cow;

use super::prelude::*;

/// Unwrapping a string copies it, so larger ones are left as they are.
const LARGEST: usize = 8 << 20;

impl<'a> Facts<'a> {
    /// The result inside this layer, if the layer says nothing of its own.
    pub fn unwrapped(&self) -> Option<Cow<'a, str>> {
        let json = match self.json {
            _ if self.text.len() > LARGEST => return None,
            Ok(json) => json,
            Err(_) if self.is(&[Content, Shell]) => return None,
            Err(_) => return sequence(self.text).map(Cow::Owned),
        };
        let inner = match &self.object.members[..] {
            [only] if only.key.is("result") => only.value,
            _ if self.role == Content => return block_text(json),
            [only] if only.key.is(keys::WRAPPERS) => only.value,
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
        let is_mute = |it: &Member<'_>| {
            (is_vacant(it.value) && it.key.is(keys::ERROR)) || self.arguments.echo(it.value)
        };
        let is_data = reply.value.raw().trim_start_matches(['"', '\'']).starts_with(['{', '[']);
        let is_alone = self.object.members.iter().all(|it| it.name == reply.name || is_mute(it));
        let is_relayed = is_data || self.object.has(keys::ERROR);
        let is_own = || self.role == Check || self.watches() || (self.only_reads && self.names_process());
        (is_alone && is_relayed && !is_own()).then(|| reply.value.to_text())
    }
}

/// The text in an MCP text block, or in a list of a few.
fn block_text(node: Node<'_>) -> Option<Cow<'_, str>> {
    let is_plain = |it: &Member<'_>| {
        it.key.is("text annotations meta") || (it.key.is("type") && it.value.spells("text"))
    };
    let is_block =
        |it: &Object<'_>| it.members.iter().all(is_plain) && (it.has("type") || only_item(node).is_some());
    let text = |block| Some(Object::of(block)).filter(is_block)?.get("text")?.as_str();
    head(node.raw(), 64).find("text")?;
    let is_list = node.kind() == Json::Array && node.items().nth(16).is_none();
    if is_list {
        Some(node.items().map(text).collect::<Option<Vec<_>>>()?.join("\n").into())
    } else {
        text(node)
    }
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
    let opens_data =
        text.strip_prefix(['{', '[']).is_some_and(|rest| rest.trim_start().starts_with(['"', '{']));
    if role == Content || opens_data {
        return ("", text);
    }
    // Many tools write their heading before they do their work, so that an error takes the data's place.
    if let [heading, line] = Vec::from_iter(lines(head(text, 600)).take(3))[..]
        && (heading.starts_with('#') || heading.ends_with(':'))
        && !matches!(role, Page | Shell)
        && opens(line, "^ error ~ing, ^ error :? #, ^ failed|unable to fetch|get|retrieve|load")
    {
        return (heading, text[heading.len()..].trim_start());
    }
    let mut rest = text;
    for _ in 0..2 {
        let heading = head(rest, 400).split_once('\n').filter(|it| it.0.trim_end().ends_with(':'));
        rest = rest[heading.map_or(0, |it| it.0.len())..].trim_start();
    }
    let rest = rest.strip_prefix("Result: ").unwrap_or(rest);
    let preamble = &text[..text.len() - rest.len()];
    let fenced = rest.strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
    let tagged = || rest.strip_prefix("<result>")?.strip_suffix("</result>");
    let rest = fenced.map(|it| it.1).or_else(tagged).map_or(rest, str::trim);
    let is_data = role == Page || rest.starts_with(['{', '[']) || fenced.is_some();
    let is_neutral =
        || !Words::of(preamble).has("error|errors|failed|exception|traceback|invalid, not found, could not");
    if preamble.is_empty() || (is_data && is_neutral()) { (preamble, rest) } else { ("", text) }
}
