//! JSON records: one a line, or laid out over lines, or in arrays.

use std::fmt::Display;
use std::io::{self, BufRead, Cursor, Read};

use anyhow::anyhow;
use toolsight_core::json::{Dialect, Node};
use toolsight_core::text::saved;

use super::{is_filler, json, lines, read_all};
use crate::terminal;

/// A reason may quote the file, so it needs a bound.
const LONGEST_REASON: usize = 300;

/// The layout is told from the first line that is no comment, if that comes within this many bytes.
const LONGEST_PREAMBLE: usize = 1 << 20;

/// One record's text, or why there is none.
pub struct Record {
    pub line: usize,
    /// Its place among the records, where a line does not tell that.
    number: Option<usize>,
    text: Result<String, String>,
}

impl Record {
    /// What `reader` makes of the record, or else a message that says where it is and what is wrong.
    pub fn read<T, E: Display>(&self, reader: impl FnOnce(&str) -> Result<T, E>) -> Result<T, String> {
        let outcome = self.text.as_ref().map_err(String::clone).and_then(|text| {
            reader(text).map_err(|refusal| match Node::parse_as(text, Dialect::NonFinite) {
                Ok(_) => terminal::clipped(&refusal.to_string(), LONGEST_REASON),
                Err(error) => {
                    let column = saved::position(text, error.offset).column;
                    format!("not JSON at column {column}: {}", json::explain(text, error))
                }
            })
        });
        outcome.map_err(|reason| match self.number {
            Some(number) => format!("record {number} (line {}): {reason}", self.line),
            None => format!("line {}: {reason}", self.line),
        })
    }
}

/// The records of an input. JSON Lines are read as they come, and any other layout is read whole.
pub fn records<'a>(
    mut input: impl BufRead + 'a,
) -> anyhow::Result<Box<dyn Iterator<Item = io::Result<Record>> + 'a>> {
    let mut start = Vec::new();
    let is_document = loop {
        let length = start.len();
        if length > LONGEST_PREAMBLE || input.by_ref().take(1 << 16).read_until(b'\n', &mut start)? == 0 {
            break false;
        }
        let text = json::without_extras(String::from_utf8_lossy(&start[length..]).into_owned());
        let mut lines = text.split('\r').map(|line| line.trim_matches(is_filler));
        if let Some(first) = lines.find(|line| !line.is_empty() && !is_remark(line)) {
            let in_array = first.strip_prefix('[').map(str::trim_start);
            break first == "{"
                || in_array.is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', ']']));
        }
    };
    let input = Cursor::new(start).chain(input);
    if !is_document {
        return Ok(Box::new(lines(input).filter_map(|line| line.map(of_line).transpose())));
    }
    let bytes = read_all(input)?;
    let text = saved::decode(&bytes).map_err(|error| anyhow!("line {}: {error}", error.line))?;
    let text = json::without_extras(text.into_owned());
    Ok(Box::new(Members { text, offset: 0, line: 1, count: 0, is_in_array: false }.map(Ok)))
}

/// Whether a line is a comment, or the fence around text that was copied from Markdown.
fn is_remark(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("```")
}

fn of_line((line, text): super::Line) -> Option<Record> {
    let text = text.map(|text| {
        let mut text = json::without_extras(text);
        // Lines that were taken out of an array keep their commas.
        let kept = text.trim_end().strip_suffix("},").map_or(text.len(), |rest| rest.len() + 1);
        text.truncate(kept);
        text
    });
    let is_empty = text.as_ref().is_ok_and(|text| text.trim().is_empty() || is_remark(text));
    (!is_empty).then_some(Record { line, number: None, text })
}

/// The members of the arrays in a text, and the values outside them.
struct Members {
    text: String,
    offset: usize,
    line: usize,
    count: usize,
    is_in_array: bool,
}

impl Members {
    fn rest(&self) -> &str {
        &self.text[self.offset..]
    }

    fn advance(&mut self, length: usize) {
        self.line += saved::line_ends(&self.rest()[..length]);
        self.offset += length;
    }

    /// Moves to the next value, past space, remarks, commas and the brackets of arrays.
    fn skip_to_value(&mut self) {
        loop {
            self.advance(self.rest().len() - self.rest().trim_start_matches(is_filler).len());
            match self.rest().as_bytes() {
                [b'[', ..] if !self.is_in_array => self.is_in_array = true,
                [b']', ..] if self.is_in_array => self.is_in_array = false,
                [b',', ..] => {}
                _ if is_remark(self.rest()) => {
                    self.advance(self.rest().find(['\n', '\r']).unwrap_or(self.rest().len()));
                    continue;
                }
                _ => return,
            }
            self.advance(1);
        }
    }
}

impl Iterator for Members {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        self.skip_to_value();
        self.count += 1;
        let (line, number, rest) = (self.line, Some(self.count), self.rest());
        if rest.is_empty() {
            let text = Err("the file ends inside its array; it may have been cut short".to_owned());
            return std::mem::take(&mut self.is_in_array).then_some(Record { line, number, text });
        }
        let (record, length) = match Node::parse_prefix(rest, Dialect::NonFinite) {
            Ok((member, _)) => {
                (Record { line, number, text: Ok(member.raw().to_owned()) }, member.raw().len())
            }
            Err(error) => {
                let text = Err(format!("not JSON: {}", json::explain(rest, error)));
                let line = line + saved::position(rest, error.offset).line - 1;
                // Only a brace at the start of a line surely starts another record.
                let length = rest.find("\n{").map_or(rest.len(), |end| end + 1);
                (Record { line, number, text }, length)
            }
        };
        self.advance(length);
        self.is_in_array &= record.text.is_ok() || !self.rest().is_empty();
        Some(record)
    }
}
