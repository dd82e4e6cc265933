//! The arguments that a tool's schema marks with `x-mcp-header`, to be repeated in headers.

use std::borrow::Cow;

use reqwest::header::HeaderName;
use toolsight_core::json::{Kind, Node};

pub(super) const PARAM_PREFIX: &str = "mcp-param-";

const KEYWORD: &str = "x-mcp-header";
const DEEPEST: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    pub header: HeaderName,
    path: Vec<String>,
}

impl Mark {
    /// The marked argument as a header states it; `None` if it is missing, null or not a plain value.
    pub fn value<'a>(&self, arguments: Option<Node<'a>>) -> Option<Cow<'a, str>> {
        let value = self.path.iter().try_fold(arguments?, |node, key| node.fields([key])[0])?;
        match value.kind() {
            Kind::Number => Some(without_zero_fraction(value.raw()).into()),
            Kind::String | Kind::Bool => Some(value.to_text()),
            _ => None,
        }
    }
}

/// `42` for `42.0`. Any other text stays as it is.
pub(super) fn without_zero_fraction(number: &str) -> &str {
    let is_zero = |fraction: &str| fraction.bytes().all(|digit| digit == b'0');
    match number.split_once('.') {
        Some((whole, fraction)) if whole.parse::<i64>().is_ok() && is_zero(fraction) => whole,
        _ => number,
    }
}

/// The marks in an input schema, or why one of them is not allowed.
pub(super) fn read(schema: Node<'_>) -> Result<Vec<Mark>, &'static str> {
    let mut marks = Vec::new();
    collect(schema, Some(&[]), 0, &mut marks).map(|()| marks)
}

/// `path` is `None` once the way from the root has left `properties`.
fn collect(
    schema: Node<'_>,
    path: Option<&[String]>,
    depth: usize,
    marks: &mut Vec<Mark>,
) -> Result<(), &'static str> {
    if !schema.raw().contains(KEYWORD) {
        return Ok(());
    }
    if depth > DEEPEST {
        return Err("is nested too deeply");
    }
    schema.items().try_for_each(|choice| collect(choice, None, depth + 1, marks))?;
    for (keyword, value) in schema.entries() {
        match &*keyword {
            KEYWORD => marks.push(mark(schema, value, path, marks)?),
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                for (name, member) in value.entries() {
                    let path = path.filter(|_| keyword == "properties");
                    let path = path.map(|path| [path, &[name.into_owned()]].concat());
                    collect(member, path.as_deref(), depth + 1, marks)?;
                }
            }
            "default" | "const" | "enum" | "examples" => {}
            _ => collect(value, None, depth + 1, marks)?,
        }
    }
    Ok(())
}

fn mark(
    property: Node<'_>,
    name: Node<'_>,
    path: Option<&[String]>,
    earlier: &[Mark],
) -> Result<Mark, &'static str> {
    let path = path.filter(|path| !path.is_empty()).ok_or("is not on a plain property")?;
    let name = name.as_str().filter(|name| !name.is_empty());
    let header = name.and_then(|name| HeaderName::try_from(format!("{PARAM_PREFIX}{name}")).ok());
    let header = header.ok_or("is not a header's name")?;
    if earlier.iter().any(|mark| mark.header == header) {
        return Err("is used twice");
    }
    let is_plain = |kind: Node<'_>| matches!(&*kind.to_text(), "string" | "integer" | "boolean");
    let are_plain = |kinds: Node<'_>| {
        kinds.items().any(is_plain) && kinds.items().all(|kind| is_plain(kind) || kind.to_text() == "null")
    };
    match property.get("type").is_some_and(|kind| is_plain(kind) || are_plain(kind)) {
        true => Ok(Mark { header, path: path.to_vec() }),
        false => Err("is not on a string, an integer or a boolean"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(properties: &str) -> Result<Vec<Mark>, &'static str> {
        read(Node::parse(&format!(r#"{{"type":"object","properties":{properties}}}"#)).unwrap())
    }

    #[test]
    fn a_nested_mark_finds_its_argument() {
        let marks = of(r#"{"a":{"properties":{"b":{"type":"integer","x-mcp-header":"Shard"}}}}"#).unwrap();
        let value = |arguments| marks[0].value(Node::parse(arguments).ok());
        assert_eq!(marks[0].header, "mcp-param-shard");
        assert_eq!(value(r#"{"a":{"b":42.0}}"#).as_deref(), Some("42"));
        assert_eq!(value(r#"{"a":{"b":null}}"#), None);
        assert_eq!(value(r#"{"b":1}"#), None);
    }

    #[test]
    fn a_name_or_a_default_that_spells_the_keyword_is_no_mark() {
        assert_eq!(of(r#"{"x-mcp-header":{"default":{"x-mcp-header":""}}}"#), Ok(Vec::new()));
    }

    #[test]
    fn marks_that_the_protocol_forbids_are_refused() {
        for properties in [
            r#"{"a":{"type":"string","x-mcp-header":""}}"#,
            r#"{"a":{"type":"string","x-mcp-header":"a b"}}"#,
            r#"{"a":{"type":"null","x-mcp-header":"A"}}"#,
            r#"{"a":{"type":"number","x-mcp-header":"A"}}"#,
            r#"{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}"#,
            r#"{"a":{"items":{"type":"string","x-mcp-header":"A"}}}"#,
            r#"{"a":{"anyOf":[{"properties":{"b":{"type":"string","x-mcp-header":"A"}}}]}}"#,
        ] {
            assert!(of(properties).is_err(), "{properties}");
        }
    }
}
