//! Finds the long collection in a JSON value.

use super::{Record, Records};
use crate::fit::text::{end_in, head, offset_in};
use crate::json::{Kind, Node, quote};

/// Each step down rescans the member, so the depth bounds the time.
const DEEPEST: usize = 12;
/// An object with more members than this is a keyed collection, whatever they hold.
const MOST_FIELDS: usize = 1_000;

/// A JSON value, and the part of it that makes it large.
#[derive(Debug)]
pub struct Json<'a> {
    pub root: Node<'a>,
    pub main: Node<'a>,
    /// The jq path of `main`; empty for the root.
    pub path: String,
    /// The containers on the way to `main`, with their members, so that they are not scanned again.
    pub spine: Vec<(Node<'a>, Vec<Record<'a>>)>,
}

impl<'a> Json<'a> {
    pub fn new(root: Node<'a>) -> Self {
        let mut json = Self::flat(root);
        while json.spine.len() < DEEPEST
            && let Some(members) = few_members(json.main)
            && let Some(&largest) = members.iter().max_by_key(|member| member.raw.len())
            && let Some(value) = largest.value
            && value.raw().len() * 4 >= json.main.raw().len()
        {
            json.path += &step(&json.path, &largest);
            json.spine.push((json.main, members));
            json.main = value;
        }
        json
    }

    /// A value whose own members are the units.
    pub fn flat(root: Node<'a>) -> Self {
        Self { root, main: root, path: String::new(), spine: Vec::new() }
    }
}

pub fn members(container: Node<'_>) -> Records<'_> {
    if container.kind() == Kind::Array {
        return Box::new(container.items().enumerate().map(Record::of));
    }
    let text = container.raw();
    Box::new(container.entries().raw().enumerate().map(move |(index, (key, value))| Record {
        index,
        raw: &text[offset_in(text, key.raw())..end_in(text, value.raw())],
        value: Some(value),
    }))
}

/// The members of a container that is a structure, in which each matters; `None` for a collection.
pub fn few_members(container: Node<'_>) -> Option<Vec<Record<'_>>> {
    let is_array = container.kind() == Kind::Array;
    let most = if is_array { 3 } else { MOST_FIELDS };
    let members: Vec<_> = members(container).take(most + 1).collect();
    let largest = members.iter().map(|member| member.raw.len()).max()?;
    let share = largest as f64 / container.raw().len() as f64;
    let is_object = |member: &Record<'_>| member.value.is_some_and(|value| value.kind() == Kind::Object);
    let is_structure = match members.len() {
        count if count > most => false,
        _ if is_array => share >= 0.9,
        _ if share >= 0.25 => true,
        count => count < 10 || (count <= 128 && !members.iter().all(is_object)),
    };
    is_structure.then_some(members)
}

/// What a jq path grows by on the way from `path` to this member.
pub fn step(path: &str, member: &Record<'_>) -> String {
    let dot = if path.is_empty() { "." } else { "" };
    let label = member.label().trim_end().trim_end_matches(':');
    let Ok(key) = Node::parse_as(label, crate::json::Dialect::Python) else {
        return format!("{dot}[{}]", member.index);
    };
    let key = key.to_text();
    let key = head(&key, 100);
    let is_name = key.starts_with(|first: char| !first.is_ascii_digit())
        && key.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_name { format!(".{key}") } else { format!("{dot}[{}]", quote(key)) }
}
