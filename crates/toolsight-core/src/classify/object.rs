//! A JSON object's members, found by name in any spelling.

use std::slice::Iter;

use super::lists::{Hash, List};
use crate::json::{Dialect, Kind, Node, SyntaxError};

/// Envelopes are small. An object with more members than this is a map of data.
pub(super) const MOST_MEMBERS: usize = 128;
const USUAL_MEMBERS: usize = 12;
const LONGEST_KEY: usize = 31;

/// Keys that give a stored thing its identity or its history, which envelopes lack.
pub(super) const RECORD_KEYS: &str = "id uuid guid sha gid sid arn createdat updatedat created createdtime startedat \
    finishedat completedat endedat starttime endtime";

/// A name in lower case without separators, so that `next_page`, `nextPage` and `NextPage` are one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key {
    bytes: [u8; LONGEST_KEY],
    length: u8,
    hash: Hash,
}

impl Key {
    pub fn of(name: &str) -> Self {
        let (mut bytes, mut length, mut hash) = ([0; LONGEST_KEY], 0, Hash::EMPTY);
        for &byte in &name.as_bytes()[..name.len().min(64)] {
            if byte.is_ascii_alphanumeric() && length < LONGEST_KEY {
                // Digits have this bit too.
                bytes[length] = byte | 0x20;
                hash = hash.then(byte | 0x20);
                length += 1;
            }
        }
        Self { bytes, length: length as u8, hash }
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    #[inline(never)]
    pub fn is(&self, names: &'static str) -> bool {
        self.is_in(List::of(names))
    }

    #[inline]
    pub fn is_in(&self, names: List) -> bool {
        names.holds_marked(self.hash.mark(), || self.as_str())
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
        let mut object = Self::default();
        node.entries()
            .raw()
            .take(MOST_MEMBERS)
            .for_each(|(name, value)| object.add(&name.to_text(), name, value));
        object
    }

    /// Reads a value, and its members in the same pass.
    pub fn parse(text: &'a str, dialect: Dialect) -> Result<(Node<'a>, Self), SyntaxError> {
        let mut object = Self::default();
        Ok((Node::parse_members(text, dialect, |text, name, value| object.add(text, name, value))?, object))
    }

    #[inline(never)]
    fn add(&mut self, text: &str, name: Node<'a>, value: Node<'a>) {
        if self.members.is_empty() {
            self.members.reserve_exact(USUAL_MEMBERS);
        }
        if self.members.len() < MOST_MEMBERS {
            self.members.push(Member { key: Key::of(text), name, value });
        }
    }

    /// The members with any of these space-separated names.
    pub fn all(&self, names: &'static str) -> impl Iterator<Item = &Member<'a>> {
        let (names, mut rest) = (List::of(names), self.members.iter());
        std::iter::from_fn(move || next_named(&mut rest, names))
    }

    #[inline(never)]
    pub fn get(&self, names: &'static str) -> Option<Node<'a>> {
        self.all(names).next().map(|member| member.value)
    }

    pub fn has(&self, names: &'static str) -> bool {
        self.get(names).is_some()
    }

    /// The first such member that [holds something](is_set).
    #[inline(never)]
    pub fn set(&self, names: &'static str) -> Option<Node<'a>> {
        self.all(names).map(|member| member.value).find(|&value| is_set(value))
    }

    /// A boolean, also one written as a string.
    #[inline(never)]
    pub fn flag(&self, names: &'static str) -> Option<bool> {
        self.all(names).find_map(|member| match member.value.raw().trim_matches(['"', '\'']) {
            "true" | "True" => Some(true),
            "false" | "False" => Some(false),
            _ => None,
        })
    }

    /// An integer, also one written as a string.
    #[inline(never)]
    pub fn integer(&self, names: &'static str) -> Option<i64> {
        self.all(names).find_map(|member| member.value.to_integer())
    }

    pub fn count(&self, names: &'static str) -> Option<u64> {
        self.integer(names)?.try_into().ok()
    }

    /// Whether this is a stored thing, whose `status` and `error` are its own history.
    #[inline(never)]
    pub fn is_record(&self) -> bool {
        self.set(RECORD_KEYS).is_some() && !self.has("jsonrpc")
    }
}

/// All rules share this one loop, which keeps their code short.
#[inline(never)]
fn next_named<'m, 'a>(members: &mut Iter<'m, Member<'a>>, names: List) -> Option<&'m Member<'a>> {
    members.find(|member| member.key.is_in(names))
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
