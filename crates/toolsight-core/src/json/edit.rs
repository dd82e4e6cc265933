use std::borrow::Cow;
use std::fmt::Write;

use super::Node;
use crate::text::block::{Block, WIDTH, places};

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + text.len() / 4 + 2);
    push_quoted(&mut quoted, text);
    quoted
}

/// Appends `text` as a JSON string.
pub fn push_quoted(quoted: &mut String, text: &str) {
    let (bytes, mut from) = (text.as_bytes(), 0);
    quoted.push('"');
    for (start, block) in Block::all(bytes) {
        let special = block.equal_to(b'"') | block.equal_to(b'\\') | block.within(0, 0x1f);
        for at in places(special).map(|place| start + place).take_while(|&at| at < bytes.len()) {
            push_piece(quoted, &text[from..], at - from);
            quoted.push('\\');
            from = at + 1;
            match bytes[at] {
                b'"' | b'\\' => from = at,
                b'\n' => quoted.push('n'),
                b'\r' => quoted.push('r'),
                b'\t' => quoted.push('t'),
                0x08 => quoted.push('b'),
                0x0c => quoted.push('f'),
                control => _ = write!(quoted, "u{control:04x}"),
            }
        }
    }
    quoted.push_str(&text[from..]);
    quoted.push('"');
}

/// Appends the first `length` bytes of `text`. Copying a fixed length and taking some back is quicker than copying
/// a varying one.
#[inline(always)]
fn push_piece(to: &mut String, text: &str, length: usize) {
    match text.get(..WIDTH).filter(|_| length <= WIDTH) {
        Some(block) => {
            to.push_str(block);
            to.truncate(to.len() - WIDTH + length);
        }
        None => to.push_str(&text[..length]),
    }
}

/// A JSON array of values that are already JSON text.
pub fn array(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::from("[");
    for item in items {
        if text.len() > 1 {
            text.push(',');
        }
        text.push_str(item.as_ref());
    }
    text + "]"
}

/// Appends an object to a text, member by member.
#[derive(Debug)]
pub struct ObjectWriter<'a> {
    text: &'a mut String,
    is_empty: bool,
}

impl<'a> ObjectWriter<'a> {
    /// `members` writes all of them.
    pub fn write(text: &'a mut String, members: impl FnOnce(&mut Self)) {
        text.push('{');
        let mut object = Self { text, is_empty: true };
        members(&mut object);
        object.text.push('}');
    }

    /// Begins a member, whose value is then appended to the text that this returns. `key` needs no escapes.
    #[inline(always)]
    pub fn member(&mut self, key: &'static str) -> &mut String {
        if !std::mem::take(&mut self.is_empty) {
            self.text.push(',');
        }
        self.text.push('"');
        self.text.push_str(key);
        self.text.push_str("\":");
        self.text
    }

    /// Copies the members of `object`, but for those with these keys.
    pub fn copy_except(&mut self, object: Node<'_>, keys: &[&str]) {
        for (key, value) in object.entries().raw() {
            if !keys.contains(&&*key.to_text()) {
                self.copy(key.raw(), value.raw());
            }
        }
    }

    fn copy(&mut self, quoted_key: &str, value: &str) {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        self.text.extend([comma, quoted_key, ":", value]);
    }
}

/// Changes some members of an object and keeps the text of all others.
#[derive(Clone, Debug, Default)]
pub struct ObjectEdit<'a> {
    members: Vec<Member<'a>>,
}

#[derive(Clone, Debug)]
struct Member<'a> {
    quoted_key: Cow<'a, str>,
    value: Cow<'a, str>,
}

impl Member<'_> {
    fn is(&self, key: &str) -> bool {
        Node(&self.quoted_key).spells(key)
    }
}

impl<'a> ObjectEdit<'a> {
    /// Starts from `object`'s members. Anything but an object has none.
    pub fn of(object: impl Into<Option<Node<'a>>>) -> Self {
        let members = object.into().into_iter().flat_map(|object| object.entries().raw());
        let members = members.map(|(key, value)| Member { quoted_key: key.0.into(), value: value.0.into() });
        Self { members: members.collect() }
    }

    /// Sets a member, in place if it exists. `value` is JSON text.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl Into<Cow<'a, str>>) -> Self {
        let mut value = Some(value.into());
        self.members
            .retain_mut(|member| !member.is(key) || value.take().map(|value| member.value = value).is_some());
        self.members.extend(value.map(|value| Member { quoted_key: quote(key).into(), value }));
        self
    }

    /// Sets the members that have a value.
    #[must_use]
    pub fn set_some<'k, V: Into<Cow<'a, str>>>(
        self,
        members: impl IntoIterator<Item = (&'k str, Option<V>)>,
    ) -> Self {
        let present = members.into_iter().filter_map(|(key, value)| Some((key, value?)));
        present.fold(self, |object, (key, value)| object.set(key, value))
    }

    /// Removes every member with this key.
    #[must_use]
    pub fn remove(mut self, key: &str) -> Self {
        self.members.retain(|member| !member.is(key));
        self
    }

    /// The object as JSON text.
    pub fn finish(self) -> String {
        let length: usize = self.members.iter().map(|m| m.quoted_key.len() + m.value.len() + 2).sum();
        let mut text = String::with_capacity(length + 2);
        ObjectWriter::write(&mut text, |object| {
            self.members.iter().for_each(|member| object.copy(&member.quoted_key, &member.value));
        });
        text
    }
}
