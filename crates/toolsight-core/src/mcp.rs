//! The shape of an MCP tool result: which parts are the model's data, and which travel beside it.

use std::borrow::Cow;

use crate::json::{Dialect, Kind, Node};
use crate::{Body, Section, quoted};

/// How deep two values are compared. Deeper ones count as different, so both are shown.
const DEEPEST_COMPARISON: usize = 32;

/// The text of a content block that goes into the observation; `None` for a block that travels beside it.
pub fn block_text(block: Node<'_>) -> Option<Node<'_>> {
    let [kind, text, resource, annotations] = block.fields(["type", "text", "resource", "annotations"]);
    let audience = annotations.and_then(|annotations| annotations.get("audience"));
    let for_user_only = audience.is_some_and(|roles| {
        roles.items().next().is_some() && roles.items().all(|role| role.to_text() == "user")
    });
    match kind.and_then(Node::as_str).as_deref() {
        // A client would throw at a block with no type or no text, so whatever it holds becomes data.
        None => Some(block),
        Some("text") if text.is_none_or(|text| text.kind() != Kind::String) => Some(text.unwrap_or(block)),
        _ if for_user_only => None,
        Some("text") => text,
        Some("resource") => {
            // A `ui://` resource is a page for the host to draw.
            let resource =
                resource.filter(|it| !it.get_str("uri").is_some_and(|uri| uri.starts_with("ui://")));
            resource?.get("text").filter(|text| text.kind() == Kind::String)
        }
        _ => None,
    }
}

/// Whether a value has the shape of a tool result. Some SDKs write no content as `null`, or leave it out.
pub fn is_result(result: Node<'_>) -> bool {
    let mut has_only_known_keys = result.kind() == Kind::Object;
    for (key, value) in result.entries() {
        match (&*key, value.kind()) {
            ("content" | "structuredContent", Kind::Null) | ("isError" | "_meta" | "resultType", _) => {}
            ("content", Kind::Array) | ("structuredContent", _) => return true,
            _ => has_only_known_keys = false,
        }
    }
    has_only_known_keys
}

pub(crate) fn result_body(result: &str) -> Body {
    let Ok(node) = Node::parse_as(result, Dialect::NonFinite) else { return Body::of(result) };
    let [content, structured] = node.fields(["content", "structuredContent"]);
    let structured = structured.filter(|structured| !structured.is_null());
    if !is_result(node) {
        // Not the protocol's shape, so all of it is the data.
        return Body::of(result);
    }
    let mut body = Body::default();
    let mut texts = Vec::new();
    texts.extend(content.and_then(Node::as_str));
    for block in content.into_iter().flat_map(Node::items) {
        let Some(text) = block_text(block) else {
            body.attachments += 1;
            continue;
        };
        body.notes.extend(resource_note(block).filter(|_| body.notes.len() < 5));
        let decoded = text.to_text();
        let replaced = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
        if matches!(decoded, Cow::Owned(_))
            && replaced(&decoded) > replaced(text.raw())
            && has_half_pair(text)
        {
            body.notes.push("Broken characters in the data are shown as \u{fffd}.".to_owned());
        }
        texts.push(decoded);
    }
    body.notes.dedup();
    let structured =
        structured.filter(|&structured| !agrees(&texts, structured) && !repeats(content, structured));
    body.main = if texts.len() == 1 { texts.remove(0).into_owned() } else { texts.join("\n") };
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

fn resource_note(block: Node<'_>) -> Option<String> {
    let uri = block.get("resource")?.get_str("uri")?;
    Some(format!("The data includes the resource {}.", quoted(&uri)))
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

/// Whether the text blocks already say all that the structured data says.
fn agrees(texts: &[Cow<'_, str>], structured: Node<'_>) -> bool {
    let spells = |text: &str, value: Node<'_>| {
        value.as_str().is_some_and(|string| string == text)
            || Node::parse_as(text, Dialect::NonFinite)
                .is_ok_and(|node| same(node, value, DEEPEST_COMPARISON))
    };
    // Some SDKs write a list as one block for each item.
    let lists = |value: Node<'_>| {
        !texts.is_empty()
            && value.items().count() == texts.len()
            && texts.iter().zip(value.items()).all(|(text, item)| spells(text, item))
    };
    let mut values = [Some(structured), wrapped(structured)].into_iter().flatten();
    values.any(|value| texts.iter().any(|text| spells(text, value)) || lists(value))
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
                let mut entries: Vec<_> = object.entries().collect();
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries
            });
            left.len() == right.len()
                && left.iter().zip(&right).all(|(a, b)| a.0 == b.0 && same(a.1, b.1, depth - 1))
        }
        _ => false,
    }
}
