//! JSON with comments and trailing commas. Both are blanked, and the rest is read as strict JSON by a
//! reader that takes half surrogate pairs, which hosts written in JavaScript leave in their files.
//! jsonc-parser refuses those, and its `cst` does not give the old layout back when an item is removed again.

use toolsight_core::json::{self, Node};
use toolsight_core::text::offset_in;

use super::{DEPTH_LIMIT, Kind, Member, ParseError, Value};
use crate::input::json::{explain, without_extras};

pub(super) fn parse(text: &str) -> Result<Value, ParseError> {
    let strict = without_extras(text.to_owned());
    if strict.trim_ascii().is_empty() {
        return Ok(Value { span: text.len()..text.len(), kind: Kind::Other });
    }
    let node = Node::parse(&strict)
        .map_err(|error| ParseError { offset: error.offset, reason: explain(&strict, error) })?;
    let root = convert(node, &strict, 0);
    if !root.is_table() {
        return Err(ParseError { offset: root.span.start, reason: "expected an object".to_owned() });
    }
    Ok(root)
}

fn convert(node: Node<'_>, text: &str, depth: usize) -> Value {
    let span_of = |node: Node<'_>| {
        let start = offset_in(text, node.raw());
        start..start + node.raw().len()
    };
    let member = |(key, value): (Node<'_>, Node<'_>)| Member {
        key: key.to_text().into_owned(),
        key_span: span_of(key),
        start: span_of(key).start,
        is_line: false,
        value: convert(value, text, depth + 1),
    };
    let kind = match node.kind() {
        _ if depth > DEPTH_LIMIT => Kind::Other,
        json::Kind::Object => Kind::Table(node.entries().raw().map(member).collect()),
        json::Kind::Array => Kind::List(node.items().map(|item| convert(item, text, depth + 1)).collect()),
        json::Kind::String => Kind::Text(node.to_text().into_owned()),
        _ => node.as_bool().map(Kind::Bool).or(node.as_f64().map(Kind::Number)).unwrap_or(Kind::Other),
    };
    Value { span: span_of(node), kind }
}
