//! Where in a text the data of a view comes from.
//!
//! A view is drawn many times before one fits, so it notes what it has at hand, and only the last is turned into bytes.

use std::ops::Range;

use crate::fit::text::{end_in, head, lines, offset_in, with_line_feeds};
use crate::json::{Dialect, Node};

/// A line of an excerpt is found by this much of its start, since its middle may be left out.
const LINE_START: usize = 100;

/// Some of the text that a view shows.
#[derive(Clone, Debug)]
pub enum Origin {
    Bytes(Range<usize>),
    /// The lines with these indexes, in order.
    Lines(Vec<usize>),
    /// Parts of the content of the JSON or Python string at these bytes.
    InString(Range<usize>, Vec<Origin>),
    /// Lines that a verdict picked out, which come without their places.
    Excerpt(String),
}

impl Origin {
    /// For `part`, which is a slice of `text`.
    pub fn of(text: &str, part: &str) -> Self {
        Self::Bytes(range_in(text, part))
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        match self {
            Self::Bytes(range) => vec![range.clone()],
            Self::Lines(indexes) => {
                let text = with_line_feeds(text);
                let mut lines = lines(&text).enumerate();
                let find = |wanted: &usize| lines.find(|(index, _)| index == wanted);
                indexes.iter().map_while(find).map(|(_, line)| range_in(&text, line)).collect()
            }
            Self::InString(range, origins) => {
                let raw = &text[range.clone()];
                let string = Node::parse(raw).or_else(|_| Node::parse_as(raw, Dialect::Python));
                let content = string.map(Node::to_text).unwrap_or_default();
                let mut spelling = Spelling { text, at: range.start + 1, content: &content, read: 0 };
                let inner = byte_ranges(&content, origins).into_iter();
                inner.map(|range| spelling.seek(range.start)..spelling.seek(range.end)).collect()
            }
            Self::Excerpt(excerpt) => {
                let mut end = text.len();
                let find = |line: &str| {
                    let start = text[..end].rfind(head(line, LINE_START))?;
                    let length = head(&text[start..end], line.len()).len();
                    end = start;
                    Some(start..start + length)
                };
                excerpt.lines().rev().map(str::trim).filter(|line| !line.is_empty()).map_while(find).collect()
            }
        }
    }
}

/// The bytes of `text` that the origins stand for, in order, with neighbours joined.
pub fn byte_ranges(text: &str, origins: &[Origin]) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = origins.iter().flat_map(|origin| origin.ranges(text)).collect();
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = text.get(last.end..next.start).is_none_or(|gap| gap.is_empty() || gap.trim() == ",");
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

pub(super) fn range_in(text: &str, part: &str) -> Range<usize> {
    offset_in(text, part)..end_in(text, part)
}

/// Walks a string's content and its escaped spelling side by side.
struct Spelling<'a> {
    text: &'a str,
    at: usize,
    content: &'a str,
    read: usize,
}

impl Spelling<'_> {
    /// Where in the text this offset of the content is. Offsets must come in order.
    fn seek(&mut self, offset: usize) -> usize {
        for character in self.content.get(self.read..offset).unwrap_or_default().chars() {
            self.at += match self.text.as_bytes().get(self.at..) {
                Some([b'\\', b'u', ..]) => 6 * character.len_utf16(),
                Some([b'\\', b'U', ..]) => 10,
                Some([b'\\', b'x', ..]) => 4,
                Some([b'\\', ..]) => 2,
                _ => character.len_utf8(),
            };
        }
        self.read = offset;
        self.text.floor_char_boundary(self.at)
    }
}
