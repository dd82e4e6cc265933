//! A JSON object's members, found by name in any spelling.

use super::lists::{List, Mark};
use crate::json::{Kind, Node};

/// Envelopes are small. An object with more members than this is a map of data.
const MOST_MEMBERS: usize = 128;
const LONGEST_KEY: usize = 31;

/// Keys that give a stored thing its identity or its history, which envelopes lack.
const RECORD_KEYS: &str = "id uuid guid sha gid sid arn createdat updatedat created createdtime startedat \
    finishedat completedat endedat starttime endtime";

/// A name in lower case without separators, so that `next_page`, `nextPage` and `NextPage` are one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key {
    bytes: [u8; LONGEST_KEY],
    length: u8,
    mark: Mark,
}

impl Key {
    pub fn of(name: &str) -> Self {
        let (mut bytes, mut length) = ([0; LONGEST_KEY], 0);
        for (slot, byte) in bytes.iter_mut().zip(name.bytes().take(64).filter(u8::is_ascii_alphanumeric)) {
            *slot = byte.to_ascii_lowercase();
            length += 1;
        }
        Self { bytes, length, mark: Mark::of(&bytes[..length.into()]) }
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }

    pub fn is(&self, names: &'static str) -> bool {
        self.is_in(List::of(names))
    }

    #[inline]
    pub fn is_in(&self, names: List) -> bool {
        names.holds_marked(self.mark, || self.as_str())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member<'a> {
    pub key: Key,
    /// The key as it was written.
    pub name: Node<'a>,
    pub value: Node<'a>,
}

/// The first members of an object; none for any other value.
#[derive(Clone, Debug, Default)]
pub(super) struct Object<'a> {
    pub members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    pub fn of(node: Node<'a>) -> Self {
        let entries = node.entries().raw().take(MOST_MEMBERS);
        Self {
            members: entries
                .map(|(name, value)| Member { key: Key::of(&name.to_text()), name, value })
                .collect(),
        }
    }

    /// The members with any of these space-separated names.
    pub fn all(&self, names: &'static str) -> impl Iterator<Item = &Member<'a>> {
        let names = List::of(names);
        self.members.iter().filter(move |member| member.key.is_in(names))
    }

    pub fn get(&self, names: &'static str) -> Option<Node<'a>> {
        self.all(names).next().map(|member| member.value)
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.get(names).is_some()
    }

    /// The first such member that [holds something](is_set).
    pub fn set(&self, names: &'static str) -> Option<Node<'a>> {
        self.all(names).map(|member| member.value).find(|&value| is_set(value))
    }

    /// A boolean, also one written as a string.
    pub fn flag(&self, names: &'static str) -> Option<bool> {
        self.all(names).find_map(|member| match member.value.raw().trim_matches(['"', '\'']) {
            "true" | "True" => Some(true),
            "false" | "False" => Some(false),
            _ => None,
        })
    }

    /// An integer, also one written as a string.
    pub fn integer(&self, names: &'static str) -> Option<i64> {
        self.all(names).find_map(|member| member.value.to_integer())
    }

    pub fn count(&self, names: &'static str) -> Option<u64> {
        self.integer(names)?.try_into().ok()
    }

    /// Whether this is a stored thing, whose `status` and `error` are its own history.
    pub fn is_record(&self) -> bool {
        self.set(RECORD_KEYS).is_some() && !self.has("jsonrpc")
    }
}

/// Whether a value is `null`, `""`, `[]` or `{}`.
pub(super) fn is_vacant(value: Node<'_>) -> bool {
    matches!(value.raw(), "null" | "None" | "\"\"" | "''") || value.is_empty()
}

/// Whether a value is neither vacant, false nor zero.
pub(super) fn is_set(value: Node<'_>) -> bool {
    !is_vacant(value) && !matches!(value.raw(), "false" | "False" | "0" | "\"0\"" | "0.0")
}

pub(super) fn is_container(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::Array | Kind::Object)
}
