//! The units that match a regular expression.

use std::fmt::Write;

use super::pattern::Pattern;
use super::{Answer, BadRequest, OUTSIDE, Position, Request};
use crate::fit::document::{Document, Form, Record};
use crate::fit::text::{counted, grouped, head, offset_in, tail, without_ending};
use crate::json::{Dialect, Node};
use crate::{Counts, quoted};

/// A longer unit is shown only around its match.
const LONGEST_UNIT: usize = 4_000;

pub(super) struct Search<'a> {
    text: &'a str,
    unit: &'static str,
    total: usize,
    matches: usize,
    /// The matching units from the requested one on, each with the place of its first match. There is one
    /// more than a page can hold, if there are that many.
    found: Vec<(Record<'a>, usize)>,
    most: usize,
    header: Option<&'a str>,
    elsewhere: Option<String>,
}

impl<'a> Search<'a> {
    pub fn new(
        document: &Document<'a>,
        pattern: &str,
        request: &Request,
        reach: usize,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Self, BadRequest> {
        let pattern = Pattern::compile(pattern, is_wanted)?;
        let most = request.count.unwrap_or(usize::MAX).min(reach / 4);
        let (mut total, mut matches, mut found) = (0, 0, Vec::new());
        let escapes = matches!(document.form, Form::Json(_) | Form::Values(..));
        for record in document.records().take_while(|_| is_wanted()) {
            total += 1;
            let Some(at) = find(&pattern, without_ending(record.raw), escapes) else { continue };
            matches += 1;
            let is_reached = match request.from {
                Some(Position::Unit(index)) => record.index >= index,
                Some(Position::Byte(offset)) => {
                    offset_in(document.text, record.raw) + record.raw.len() > offset
                }
                None => true,
            };
            if is_reached && found.len() <= most {
                found.push((record, at));
            }
        }
        let (before, after) = document.around(document.span());
        let is_outside = [before, after]
            .iter()
            .any(|text| !text.trim().is_empty() && find(&pattern, text, escapes).is_some());
        let elsewhere = is_outside.then(|| match document.container() {
            Some(_) => format!(
                "It also matches around them, in id {}.",
                quoted(&format!("{}.{OUTSIDE}", request.id))
            ),
            None => "It also matches before the first or after the last.".to_owned(),
        });
        let header = if let Form::Table(table) = &document.form { Some(table.header) } else { None };
        Ok(Self {
            text: document.text,
            unit: document.unit(),
            total,
            matches,
            found,
            most,
            header,
            elsewhere,
        })
    }

    pub fn draw(&self, size: usize) -> Answer<'a> {
        let (mut page, mut shown) = (String::new(), 0);
        for &(record, at) in self.found.iter().take(self.most) {
            let line = self.line(record, at, size.clamp(16, LONGEST_UNIT));
            if shown > 0 && page.len() + line.len() > size {
                break;
            }
            let _ = writeln!(page, "{line}");
            shown += 1;
        }
        page.pop();
        let resume = self.found.get(shown).map(|(record, _)| Position::Unit(record.index));
        let mut answer =
            Answer { resume, is_empty: shown == 0 && self.elsewhere.is_none(), ..Answer::default() };
        let content = &mut answer.shown.content;
        let searched = counted(self.total, self.unit);
        content.notices.push(match self.matches {
            0 => format!("No match in the {searched}."),
            count => {
                format!("Of the {searched}, {} matched. Shown by number: {}.", grouped(count), grouped(shown))
            }
        });
        content.notices.extend(self.elsewhere.clone());
        if let Some(header) = self.header.filter(|header| shown > 0 && header.len() <= size) {
            content.show(Some("header".into()), without_ending(header));
        }
        content.show(None, page);
        let total = Some(self.matches as u64);
        answer.shown.counts =
            Some(Counts { unit: "matches".into(), total, returned: total, shown: Some(shown as u64) });
        answer.shown.is_text = true;
        answer
    }

    fn line(&self, record: Record<'a>, at: usize, longest: usize) -> String {
        let (number, raw) = (record.index + 1, without_ending(record.raw));
        if raw.len() <= longest {
            return format!("{number}: {raw}");
        }
        let start = at - tail(&raw[..at], longest / 8).len();
        let from = Position::Byte(offset_in(self.text, raw) + start);
        format!("{number} (in part; from {from}): {}", head(&raw[start..], longest / 2))
    }
}

/// Where the first match is. In JSON, `Zoë` must also find `"Zo\u00eb"`.
fn find(pattern: &Pattern<'_>, text: &str, escapes: bool) -> Option<usize> {
    if let Some(start) = pattern.find(text) {
        return Some(start);
    }
    let mut rest = Some(text).filter(|text| escapes && text.contains('\\'))?;
    loop {
        let (string, after) = Node::parse_prefix(&rest[rest.find(['"', '\''])?..], Dialect::Python).ok()?;
        if string.raw().contains('\\') && pattern.find(&string.to_text()).is_some() {
            return Some(offset_in(text, string.raw()));
        }
        rest = after;
    }
}
