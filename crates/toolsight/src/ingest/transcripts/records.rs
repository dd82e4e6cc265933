//! Splits a file into JSON values as it is read: one a line, laid out over lines, or the items of outer lists.

use std::cell::Cell;
use std::io::{self, Read};

use toolsight_core::json::{Dialect, Node};
use toolsight_core::text::offset_in;

use crate::MESSAGE_LIMIT;

const CHUNK_BYTES: usize = 1 << 20;
/// An error this near the end of what was read may be a word or an escape that goes on.
const LONGEST_TOKEN: usize = 12;

pub(super) enum Item<'a> {
    Record(Record<'a>),
    ListStart,
    /// The line at which something that is not JSON starts, and what is wrong with it.
    Broken(usize, String),
}

pub(super) struct Record<'a> {
    pub node: Node<'a>,
    /// An offset in the record, and its line.
    counted: Cell<(usize, usize)>,
}

impl Record<'_> {
    /// The line of a part. Parts must be asked for in their order.
    pub fn line_of(&self, part: Node<'_>) -> usize {
        let (text, (from, line)) = (self.node.raw(), self.counted.get());
        let to = offset_in(text, part.raw()).max(from);
        self.counted.set((to, line + line_ends(&text[from..to])));
        self.counted.get().1
    }
}

fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_end = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_end).count()
}

/// Visits each item until `visit` returns false.
pub(super) fn split(
    mut input: impl Read,
    progress: &dyn Fn(u64),
    visit: &mut dyn FnMut(Item<'_>) -> bool,
) -> io::Result<()> {
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    let (mut bytes, mut text) = (Vec::new(), String::new());
    let mut splitter = Splitter { line: 1, open_lists: 0, is_skipping: false };
    loop {
        if text.len() > MESSAGE_LIMIT {
            let (line, limit) = (splitter.line, MESSAGE_LIMIT >> 20);
            return Err(io::Error::other(format!(
                "the record at line {line} is over the limit of {limit} MiB"
            )));
        }
        // A long record is parsed again after each read, so the reads grow with it.
        let wanted = CHUNK_BYTES.max(text.len() / 2);
        bytes.clear();
        let is_last = input.by_ref().take(wanted as u64).read_to_end(&mut bytes)? < wanted;
        progress(bytes.len() as u64);
        text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
        match splitter.take(&text, is_last, visit) {
            Some(taken) if !is_last => _ = text.drain(..taken),
            Some(_) if splitter.open_lists > 0 && !splitter.is_skipping => {
                visit(Item::Broken(splitter.line, "the file ends inside a list".to_owned()));
                return Ok(());
            }
            _ => return Ok(()),
        }
    }
}

struct Splitter {
    line: usize,
    open_lists: usize,
    /// Whether the rest of a broken record is being passed over.
    is_skipping: bool,
}

impl Splitter {
    /// Visits the whole items in `text`, and returns their length, unless the visitor has had enough.
    fn take(&mut self, text: &str, is_last: bool, visit: &mut dyn FnMut(Item<'_>) -> bool) -> Option<usize> {
        let mut rest = text;
        loop {
            let is_near_end = |offset: usize| offset + LONGEST_TOKEN > rest.len() && !is_last;
            let Some(first) = rest.chars().next().filter(|_| !is_near_end(0)) else { break };
            let length = match first {
                // Only a bracket at the start of a line surely starts another record.
                _ if self.is_skipping => {
                    let starts = |&at: &usize| matches!(rest.as_bytes().get(at + 1), Some(b'{' | b'['));
                    let end = memchr::memchr2_iter(b'\n', b'\r', rest.as_bytes()).find(starts);
                    self.is_skipping = end.is_none();
                    self.open_lists *= usize::from(end.is_none());
                    end.map_or(
                        if is_last { rest.len() } else { rest.floor_char_boundary(rest.len() - 2) },
                        |at| at + 1,
                    )
                }
                '\r' if rest.starts_with("\r\n") => 2,
                // Files that were joined end to end have byte order marks and end-of-file marks inside.
                ' ' | '\t' | '\n' | '\r' | ',' | '\u{feff}' | '\u{1a}' => first.len_utf8(),
                '[' => {
                    self.open_lists += 1;
                    visit(Item::ListStart).then_some(1)?
                }
                ']' => {
                    self.open_lists = self.open_lists.saturating_sub(1);
                    1
                }
                _ => match Node::parse_prefix(rest, Dialect::NonFinite) {
                    Ok((node, _)) => {
                        let record = Record { node, counted: Cell::new((0, self.line)) };
                        visit(Item::Record(record)).then_some(node.raw().len())?
                    }
                    Err(error) if is_near_end(error.offset) => break,
                    Err(error) => {
                        let reason = match rest.as_bytes().get(error.offset) {
                            None | Some(b'\n' | b'\r') => "this record is cut short".to_owned(),
                            _ => format!("this record is not JSON: expected {}", error.expected),
                        };
                        self.is_skipping = true;
                        visit(Item::Broken(self.line, reason)).then_some(first.len_utf8())?
                    }
                },
            };
            self.line += line_ends(&rest[..length]);
            rest = &rest[length..];
        }
        Some(text.len() - rest.len())
    }
}
