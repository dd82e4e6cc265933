//! A JSON object's members, found by name in any spelling.

use crate::classify::data::keys;
use crate::classify::text::{Phrases, WordList, head, opens};
use crate::json::{Dialect, Kind, Node, SyntaxError};

/// Envelopes are small. An object with more members than this is a map of data.
const MOST_MEMBERS: usize = 128;

/// A name in lower case without separators, so that `next_page`, `nextPage` and `NextPage` are one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key {
    bytes: [u8; 31],
    length: u8,
}

impl Key {
    pub fn of(name: &str) -> Self {
        let mut key = Self::default();
        for (slot, byte) in key.bytes.iter_mut().zip(name.bytes().take(64).filter(u8::is_ascii_alphanumeric))
        {
            *slot = byte.to_ascii_lowercase();
            key.length += 1;
        }
        key
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }

    pub fn is(&self, names: impl WordList) -> bool {
        names.holds_bytes(&self.bytes[..self.length.into()])
    }

    pub fn is_paging(&self) -> bool {
        [keys::CURSOR_ARGUMENTS, keys::OFFSETS, keys::PAGES, keys::LIMITS].iter().any(|&names| self.is(names))
    }

    /// Whether it has one of some endings, which are parted by spaces.
    pub fn ends_with(&self, endings: &str) -> bool {
        endings.split(' ').any(|end| self.as_str().ends_with(end))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub key: Key,
    /// The key as it was written.
    pub name: Node<'a>,
    pub value: Node<'a>,
}

impl Member<'_> {
    /// The member's start, as a signal quotes it.
    pub fn quote(&self) -> String {
        format!("{}: {}", head(self.name.raw(), 64), head(self.value.raw(), 200))
    }
}

/// The first members of an object; none for any other value.
#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    pub members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    pub fn of(node: Node<'a>) -> Self {
        let member = |(name, value): (Node<'a>, _)| Member { key: Key::of(&name.to_text()), name, value };
        Self { members: node.entries().raw().take(MOST_MEMBERS).map(member).collect() }
    }

    /// Reads JSON or a Python value, and its members in the same pass.
    pub fn parse(text: &'a str) -> Result<(Node<'a>, Self), SyntaxError> {
        let parse = |dialect| {
            let mut members = Vec::new();
            let node = Node::parse_members(text, dialect, |text, name, value| {
                if members.len() < MOST_MEMBERS {
                    members.push(Member { key: Key::of(text), name, value });
                }
            })?;
            Ok((node, Self { members }))
        };
        parse(Dialect::NonFinite).or_else(|error: SyntaxError| {
            let may_be_python = error.offset < text.len() && (text.starts_with(['{', '[']) || text == "None");
            if may_be_python { parse(Dialect::Python).map_err(|_| error) } else { Err(error) }
        })
    }

    /// The members with any of these names.
    pub fn all(&self, names: impl WordList) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(move |member| member.key.is(names))
    }

    /// The members whose values are of a kind.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(move |member| member.value.kind() == kind)
    }

    pub fn get(&self, names: impl WordList) -> Option<Node<'a>> {
        self.all(names).next().map(|member| member.value)
    }

    pub fn has(&self, names: impl WordList) -> bool {
        self.get(names).is_some()
    }

    /// The first such member that [holds something](is_set).
    pub fn set(&self, names: impl WordList) -> Option<Node<'a>> {
        self.all(names).map(|member| member.value).find(|&value| is_set(value))
    }

    /// A boolean, also one written as a string.
    pub fn flag(&self, names: impl WordList) -> Option<bool> {
        self.all(names)
            .find_map(|it| head(it.value.raw(), 8).trim_matches(['"', '\'']).to_lowercase().parse().ok())
    }

    /// An integer, also one written as a string.
    pub fn integer(&self, names: impl WordList) -> Option<i64> {
        self.all(names).find_map(|member| member.value.to_integer())
    }

    pub fn count(&self, names: impl WordList) -> Option<u64> {
        self.integer(names)?.try_into().ok()
    }

    /// An HTTP status that reports a failure.
    pub fn failure_code(&self, names: impl WordList) -> Option<u16> {
        self.integer(names)?.try_into().ok().filter(|code| (400..600).contains(code))
    }

    /// Whether the first such member [says] one of the phrases.
    pub fn says<'p>(&self, names: impl WordList, phrases: impl Phrases<'p>) -> bool {
        self.get(names).is_some_and(|value| says(value, phrases))
    }

    /// Whether this is a stored thing, whose `status` and `error` are its own history.
    pub fn is_record(&self) -> bool {
        self.set(keys::RECORD).is_some() && !self.has("jsonrpc")
    }
}

/// Whether a value is no container, and its start has one of the phrases.
pub fn says<'p>(value: Node<'_>, phrases: impl Phrases<'p>) -> bool {
    !is_container(value) && opens(value.raw(), phrases)
}

/// Whether a value is `null`, `""`, `[]` or `{}`.
pub fn is_vacant(value: Node<'_>) -> bool {
    matches!(value.raw(), "null" | "None" | "\"\"" | "''") || value.is_empty()
}

/// Whether a value is neither vacant, false nor zero.
pub fn is_set(value: Node<'_>) -> bool {
    !is_vacant(value) && !matches!(value.raw(), "false" | "False" | "0" | "\"0\"" | "0.0")
}

/// The same, where a small object counts only by what is in it.
pub fn holds_something(value: Node<'_>, depth: usize) -> bool {
    match value.kind() == Kind::Object && depth > 0 && value.raw().len() < 2000 {
        true => value.entries().any(|(_, inner)| holds_something(inner, depth - 1)),
        false => is_set(value),
    }
}

pub fn is_container(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::Array | Kind::Object)
}

/// The item of a list that has just one.
pub fn only_item(list: Node<'_>) -> Option<Node<'_>> {
    let mut items = list.items();
    items.next().filter(|_| items.next().is_none())
}
