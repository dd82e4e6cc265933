//! JSON with comments and trailing commas. Both are blanked, and the rest is read as strict JSON by a
//! reader that takes half surrogate pairs, which hosts written in JavaScript leave in their files.

use toolsight_core::json::{self, Node};

use super::{DEPTH_LIMIT, Flaw, Kind, Member, Value};

pub(super) fn parse(text: &str) -> Result<Value, Flaw> {
    let strict = blank_extras(text)?;
    if strict.trim_ascii().is_empty() {
        return Ok(Value { span: text.len()..text.len(), kind: Kind::Other });
    }
    let node = Node::parse(&strict)
        .map_err(|error| Flaw { offset: error.offset, reason: format!("expected {}", error.expected) })?;
    let root = convert(node, &strict, 0);
    if !root.is_table() {
        return Err(Flaw { offset: root.span.start, reason: "expected an object".to_owned() });
    }
    Ok(root)
}

fn blank_extras(text: &str) -> Result<String, Flaw> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut previous, mut comma_after_value) = (0, b'[', None);
    while let Some(&byte) = bytes.get(at) {
        let comment_length = match &bytes[at..] {
            [b'/', b'/', ..] => text[at..].find(['\n', '\r']).unwrap_or(text.len() - at),
            [b'/', b'*', ..] => match text[at + 2..].find("*/") {
                Some(length) => length + 4,
                None => return Err(Flaw { offset: at, reason: "this comment is not closed".to_owned() }),
            },
            _ => 0,
        };
        if comment_length > 0 {
            bytes[at..at + comment_length].fill(b' ');
            at += comment_length;
            continue;
        }
        if !byte.is_ascii_whitespace() {
            if let (b']' | b'}', Some(comma)) = (byte, comma_after_value) {
                bytes[comma] = b' ';
            }
            comma_after_value = (byte == b',' && !b"[{".contains(&previous)).then_some(at);
            previous = byte;
        }
        at = if byte == b'"' { string_end(&bytes, at) } else { at + 1 };
    }
    Ok(String::from_utf8(bytes).expect("whole characters were blanked"))
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'"') {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn convert(node: Node<'_>, text: &str, depth: usize) -> Value {
    let span_of = |node: Node<'_>| {
        let start = node.raw().as_ptr().addr() - text.as_ptr().addr();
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
