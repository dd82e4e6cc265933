//! A record's content: sections of bytes, each after a one-byte tag and a 32-bit length.
//!
//! Results are kept as they came, with no escaping and no copy. A reader ignores tags that it does not know.

use std::borrow::Cow;

use crate::store::{Result, StoreError};

/// What a section holds. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Observation = 1,
    Arguments = 2,
    /// The text that was shown, or an event's text.
    Text = 3,
    Verdict = 4,
    Envelope = 5,
    Content = 6,
    Stderr = 7,
    ServerLog = 8,
    /// The observation's data, where it is not simply the whole body. Empty if it has none.
    Data = 9,
    /// The body, where it is not what the response decodes to.
    Body = 10,
    Aiecs = 11,
    EventKind = 12,
    /// The timestamp as it was written, where it is not in our own form.
    Timestamp = 13,
    /// The tool's definition, in a row that came through the spool.
    Definition = 14,
}

pub fn write_section(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    out.extend(prefix(tag, bytes));
    out.extend_from_slice(bytes);
}

fn prefix(tag: u8, bytes: &[u8]) -> [u8; 5] {
    let [a, b, c, d] = (bytes.len() as u32).to_le_bytes();
    [tag, a, b, c, d]
}

/// Takes the first section's tag and bytes off `rest`. The bytes are cut short if `rest` is.
pub fn take_section<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let (&[tag, a, b, c, d], after) = rest.split_first_chunk()?;
    let bytes;
    (bytes, *rest) = after.split_at(after.len().min(u32::from_le_bytes([a, b, c, d]) as usize));
    Some((tag, bytes))
}

/// Content that is to be written, in pieces.
#[derive(Debug, Default)]
pub struct Sections<'a>(pub Vec<Cow<'a, [u8]>>);

impl<'a> Sections<'a> {
    pub fn push(&mut self, tag: Tag, bytes: impl Into<Cow<'a, [u8]>>) {
        let bytes = bytes.into();
        self.0.extend([prefix(tag as u8, &bytes).to_vec().into(), bytes]);
    }

    pub fn push_unless_empty(&mut self, tag: Tag, bytes: &'a [u8]) {
        if !bytes.is_empty() {
            self.push(tag, bytes);
        }
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|slice| slice.len()).sum()
    }

    /// A copy of the first `limit` bytes, and the rest in place.
    pub fn split(&self, limit: usize) -> (Vec<u8>, Vec<&[u8]>) {
        let (mut start, mut rest) = (Vec::with_capacity(self.size().min(limit)), Vec::new());
        for slice in &self.0 {
            let (first, last) = slice.split_at(slice.len().min(limit - start.len()));
            start.extend_from_slice(first);
            rest.extend((!last.is_empty()).then_some(last));
        }
        (start, rest)
    }

    pub fn into_owned(self) -> Sections<'static> {
        Sections(self.0.into_iter().map(|bytes| bytes.into_owned().into()).collect())
    }
}

/// Sections that were read. If this is only their start, the last is cut short.
#[derive(Clone, Copy, Debug)]
pub struct Content<'a>(pub &'a [u8]);

impl<'a> Content<'a> {
    pub fn get(self, tag: Tag) -> Option<&'a [u8]> {
        let mut rest = self.0;
        std::iter::from_fn(|| take_section(&mut rest)).find(|(found, _)| *found == tag as u8).map(|it| it.1)
    }

    /// A section's bytes; none if it is absent.
    pub fn bytes(self, tag: Tag) -> &'a [u8] {
        self.get(tag).unwrap_or_default()
    }

    pub fn text(self, tag: Tag) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(tag))
    }

    /// The sections that a text search looks in.
    pub fn searchable(self) -> impl Iterator<Item = &'a [u8]> {
        let tags = [Tag::Arguments, Tag::Text, Tag::Content, Tag::Stderr, Tag::ServerLog];
        tags.into_iter().filter_map(move |tag| self.get(tag))
    }

    /// Reads a section of JSON.
    pub fn read<T>(
        self,
        tag: Tag,
        read: impl FnOnce(&mut JsonReader<'a>) -> serde_json::Result<T>,
    ) -> Result<T> {
        from_json(self.bytes(tag), read)
    }
}

type JsonReader<'a> = serde_json::Deserializer<serde_json::de::SliceRead<'a>>;

pub fn from_json<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(&mut JsonReader<'a>) -> serde_json::Result<T>,
) -> Result<T> {
    read(&mut JsonReader::from_slice(bytes))
        .map_err(|error| StoreError(format!("a record is damaged: {error}")))
}

pub fn to_json(
    write: impl FnOnce(&mut serde_json::Serializer<Vec<u8>>) -> serde_json::Result<()>,
) -> Vec<u8> {
    let mut writer = serde_json::Serializer::new(Vec::with_capacity(192));
    write(&mut writer).expect("our own types always serialise");
    writer.into_inner()
}
