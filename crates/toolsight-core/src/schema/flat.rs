//! The usual check of arguments, without the validator: named scalars that need only be of their types.

use serde_json::Value;

use crate::json::{Dialect, Node};

/// Keywords that assert nothing. Formats are not checked.
const REMARKS: [&str; 7] =
    ["description", "title", "default", "examples", "deprecated", "format", "$comment"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    String,
    Integer,
    Number,
    Boolean,
}

/// The schema of an object, as far as its members have nothing but a scalar type.
#[derive(Debug)]
pub(super) struct Flat {
    /// The required ones come first.
    members: Vec<(String, Type)>,
    required: usize,
}

impl Flat {
    pub fn of(schema: &Value) -> Option<Self> {
        let keywords = ["type", "properties", "required", "additionalProperties"];
        if !has_only(schema, &keywords) || schema["type"] != "object" {
            return None;
        }
        let required = schema.get("required").map_or(Some(&[][..]), |it| it.as_array().map(Vec::as_slice))?;
        let properties = schema["properties"].as_object().into_iter().flatten();
        let members = properties.filter_map(|(name, member)| Some((name.clone(), Type::of(member)?)));
        let (mut members, optional): (Vec<_>, Vec<_>) =
            members.partition(|(name, _)| required.iter().any(|it| it == name));
        let has_all_required = members.len() == required.len();
        members.extend(optional);
        (has_all_required && members.len() < u64::BITS as usize)
            .then_some(Self { members, required: required.len() })
    }

    /// False also where only the validator can tell.
    pub fn allows(&self, value: Node<'_>) -> bool {
        let (mut given, mut all_fit) = (0_u64, true);
        let visit = |name: &str, _, value| match self.members.iter().position(|(known, _)| known == name) {
            Some(place) if self.members[place].1.holds(value) => given |= 1 << place,
            _ => all_fit = false,
        };
        value.raw().starts_with('{')
            && Node::parse_members(value.raw(), Dialect::Json, visit).is_ok()
            && all_fit
            && given.trailing_ones() as usize >= self.required
    }
}

impl Type {
    fn of(schema: &Value) -> Option<Self> {
        match schema["type"].as_str().filter(|_| has_only(schema, &["type"]))? {
            "string" => Some(Self::String),
            "integer" => Some(Self::Integer),
            "number" => Some(Self::Number),
            "boolean" => Some(Self::Boolean),
            _ => None,
        }
    }

    fn holds(self, value: Node<'_>) -> bool {
        match value.raw().as_bytes() {
            [b'"', ..] => self == Self::String,
            [b't' | b'f', ..] => self == Self::Boolean,
            [b'-' | b'0'..=b'9', ..] if self == Self::Number => true,
            [b'-' | b'0'..=b'9', rest @ ..] => {
                self == Self::Integer && rest.len() < 18 && rest.iter().all(u8::is_ascii_digit)
            }
            _ => false,
        }
    }
}

fn has_only(schema: &Value, keywords: &[&str]) -> bool {
    let is_known = |keyword: &String| keywords.contains(&&**keyword) || REMARKS.contains(&&**keyword);
    schema.as_object().is_some_and(|all| all.keys().all(is_known))
}
