//! Splices. [`Edit::remove`] is the exact inverse of each way to add an item or a member.

use std::ops::Range;

use anyhow::Context;
use toolsight_core::json::quote;

use super::{Document, Member, Syntax, Value};
use crate::input::json::comment_length;

/// Words as the items of a JSON or TOML list.
pub fn literals(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(", ")
}

/// Changes to a document, each placed by the unchanged text.
#[derive(Debug)]
pub struct Edit<'d> {
    pub document: &'d Document<'d>,
    splices: Vec<(Range<usize>, String)>,
}

impl<'d> Edit<'d> {
    pub fn of(document: &'d Document<'d>) -> Self {
        Self { document, splices: Vec::new() }
    }

    pub fn replace(&mut self, span: Range<usize>, text: impl Into<String>) {
        self.splices.push((span, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// Puts text first in a list or object. In an empty one it touches the bracket.
    pub fn prepend(&mut self, container: &Value, text: &str) {
        let inside = container.span.start + 1;
        if container.parts().is_empty() {
            return self.insert(inside, text);
        }
        let first = self.skip_space(inside);
        self.insert(first, format!("{text},{}", self.separator_before(first)));
    }

    /// Puts text last in a list.
    pub fn append(&mut self, list: &Value, text: &str) {
        match list.items().last() {
            Some(last) => {
                self.insert(last.span.end, format!(",{}{text}", self.separator_before(last.span.start)))
            }
            None => self.prepend(list, text),
        }
    }

    /// Adds a member, laid out like the one that it follows.
    pub fn insert_after(&mut self, member: &Member, key: &str, literal: &str) {
        let text = self.document.text;
        let (key, sign) = match self.document.syntax {
            Syntax::Json => (format!("\"{key}\""), ": "),
            Syntax::Toml => (format!("{}{key}", &text[member.start..member.key_span.start]), " = "),
        };
        let (separator, end) = (self.separator_before(member.start), member.value.span.end);
        if member.is_line {
            let line_end = text[end..].find(['\r', '\n']).map_or(text.len(), |length| end + length);
            let separator = if separator == " " { self.document.line_end() } else { separator };
            self.insert(line_end, format!("{separator}{key}{sign}{literal}"));
        } else {
            self.insert(end, format!(",{separator}{key}{sign}{literal}"));
        }
    }

    /// Removes the items or members at these places, each with one comma. Comments stay.
    pub fn remove(&mut self, container: &Value, places: &[usize]) {
        let parts = container.parts();
        let first_kept = (0..parts.len()).find(|place| !places.contains(place)).unwrap_or(parts.len());
        for &place in places {
            let part = parts[place].clone();
            if container.members().get(place).is_some_and(|member| member.is_line) {
                let line_start = self.line_break_before(part.start).unwrap_or(part.start);
                self.replace(line_start..part.end, "");
                continue;
            }
            let comma_before = (place > first_kept).then(|| self.comma_after(parts[place - 1].end)).flatten();
            let comma = match comma_before {
                Some(comma) if self.skip_space(comma + 1) == part.start => Some(comma..part.start),
                Some(comma) if self.skip_comments(comma + 1) == part.start => Some(comma..comma + 1),
                _ => self.comma_after(part.end).map(|comma| comma..self.skip_space(comma + 1)),
            };
            self.splices.extend(comma.into_iter().chain([part]).map(|span| (span, String::new())));
        }
    }

    pub fn remove_keys(&mut self, table: &Value, keys: &[&str]) {
        let members = table.members().iter().enumerate();
        let places: Vec<_> = members.filter(|(_, it)| keys.contains(&&*it.key)).map(|(at, _)| at).collect();
        self.remove(table, &places);
    }

    /// The new text, which is known to parse.
    pub fn finish(mut self) -> anyhow::Result<String> {
        let (old, mut new, mut done) = (self.document.text, String::new(), 0);
        self.splices.sort_by_key(|(span, _)| span.start);
        for (span, text) in &self.splices {
            new.extend([&old[done..span.start.max(done)], text]);
            done = done.max(span.end);
        }
        new.push_str(&old[done..]);
        Document::parse(&new, self.document.syntax)
            .context("its layout is one that toolsight cannot edit safely, so edit it by hand")?;
        Ok(new)
    }

    /// The line end and indentation before `at` if it starts a line, or else a space.
    fn separator_before(&self, at: usize) -> &'d str {
        self.line_break_before(at).map_or(" ", |start| &self.document.text[start..at])
    }

    fn line_break_before(&self, at: usize) -> Option<usize> {
        let before = self.document.text[..at].trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        Some(before.strip_suffix('\r').unwrap_or(before).len())
    }

    fn comma_after(&self, at: usize) -> Option<usize> {
        Some(self.skip_comments(at)).filter(|&at| self.document.text[at..].starts_with(','))
    }

    fn skip_space(&self, at: usize) -> usize {
        self.document.text.len() - self.document.text[at..].trim_ascii_start().len()
    }

    fn skip_comments(&self, mut at: usize) -> usize {
        loop {
            at = self.skip_space(at);
            let rest = &self.document.text[at..];
            at += match rest.as_bytes() {
                [b'#', ..] => rest.find(['\r', '\n']).unwrap_or(rest.len()),
                bytes if let Some(length) = comment_length(bytes) => length,
                _ => return at,
            };
        }
    }
}
