use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Node, SyntaxError, quote, scan};

/// An owned JSON value on one line, with its numbers, key order and escapes as they were written.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RawJson(String);

impl RawJson {
    /// Checks that `text` is one JSON value, and drops the space between its tokens.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Node::parse(text).map(|node| Self(compact(node.raw())))
    }

    /// `text` as a JSON string.
    pub fn string(text: &str) -> Self {
        Self(quote(text))
    }

    /// The value that `text` spells if it is JSON, or else `text` as a string.
    pub fn parse_or_string(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|_| Self::string(text))
    }

    /// `{}`.
    pub fn empty_object() -> Self {
        Self("{}".to_owned())
    }

    /// The value as JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value, to look into without parsing it again.
    pub fn node(&self) -> Node<'_> {
        Node(&self.0)
    }

    /// Reads the value as a `T`, such as a [`serde_json::Value`].
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(&self.0)
    }
}

/// Drops the space between the tokens of well-formed JSON.
fn compact(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut compacted = String::with_capacity(text.len());
    let (mut kept_from, mut at) = (0, 0);
    while at < bytes.len() {
        at = match bytes[at] {
            b'"' => scan::value_end(bytes, at).unwrap_or(bytes.len()),
            b' ' | b'\n' | b'\r' | b'\t' => {
                compacted.push_str(&text[kept_from..at]);
                kept_from = scan::skip_space(bytes, at);
                kept_from
            }
            _ => at + 1,
        };
    }
    compacted + &text[kept_from..]
}

impl From<&serde_json::Value> for RawJson {
    fn from(value: &serde_json::Value) -> Self {
        Self(value.to_string())
    }
}

impl From<serde_json::Value> for RawJson {
    fn from(value: serde_json::Value) -> Self {
        Self::from(&value)
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.read::<&RawValue>().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Self(compact(raw.get())))
    }
}

impl schemars::JsonSchema for RawJson {
    fn schema_name() -> Cow<'static, str> {
        "AnyJson".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
