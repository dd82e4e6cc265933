//! The units that match a regular expression.

use std::collections::VecDeque;

use super::pattern::Pattern;
use super::{BadRequest, Draft, OUTSIDE, Position, Request};
use crate::fit::document::{Document, Form, Record};
use crate::fit::text::{clipped, counted, grouped, head, offset_in, tail, without_ending};
use crate::json::{Dialect, Node};
use crate::{Counts, quoted};

/// A longer unit is shown only around its match.
const LONGEST_UNIT: usize = 4_000;

pub(super) struct Search<'a> {
    text: &'a str,
    unit: &'static str,
    total: usize,
    matches: usize,
    /// From the requested unit on. There is one more than a page can hold, if there are that many.
    found: Vec<Match<'a>>,
    has_context: bool,
    most: usize,
    header: Option<&'a str>,
    elsewhere: Option<String>,
}

struct Match<'a> {
    record: Record<'a>,
    /// Where in the record the pattern first matches.
    at: usize,
    /// The units around it that are no other match's context.
    before: Vec<Record<'a>>,
    after: Vec<Record<'a>>,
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
        let most = request.count.unwrap_or(usize::MAX).min(reach / 4 / (1 + request.context));
        let (mut total, mut matches, mut found) = (0, 0, Vec::<Match<'a>>::new());
        let mut before = VecDeque::new();
        let escapes = matches!(document.form, Form::Json(_) | Form::Values(..));
        for record in document.records().take_while(|_| is_wanted()) {
            total += 1;
            let Some(at) = find(&pattern, without_ending(record.raw), escapes) else {
                match found.last_mut() {
                    Some(last) if record.index <= last.record.index + request.context => {
                        last.after.push(record)
                    }
                    _ => before.push_back(record),
                }
                before.pop_front_if(|first| first.index + request.context <= record.index);
                continue;
            };
            matches += 1;
            let is_reached = match request.from {
                Some(Position::Unit(index)) => record.index >= index,
                Some(Position::Byte(offset)) => {
                    offset_in(document.text, record.raw) + record.raw.len() > offset
                }
                None => true,
            };
            if is_reached && found.len() <= most {
                found.push(Match { record, at, before: before.iter().copied().collect(), after: Vec::new() });
            }
            before.clear();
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
            has_context: request.context > 0,
            most,
            header,
            elsewhere,
        })
    }

    pub fn draw(&self, size: usize) -> Draft<'a> {
        let (mut page, mut shown) = (String::new(), 0);
        for found in self.found.iter().take(self.most) {
            // The first match is shown in any case, with as much of its context as fits.
            let lines =
                self.lines(found, size.clamp(16, LONGEST_UNIT), if shown == 0 { size } else { usize::MAX });
            if shown > 0 && page.len() + lines.len() > size {
                break;
            }
            page += &lines;
            shown += 1;
        }
        page.pop();
        let resume = self.found.get(shown).map(|found| Position::Unit(found.record.index));
        let mut answer =
            Draft { resume, is_empty: shown == 0 && self.elsewhere.is_none(), ..Draft::default() };
        let content = &mut answer.shown.content;
        let searched = counted(self.total, self.unit);
        content.notices.push(match self.matches {
            0 => format!("No match in the {searched}."),
            count => {
                format!("Of the {searched}, {} matched. Shown by number: {}.", grouped(count), grouped(shown))
            }
        });
        if self.has_context && shown > 0 {
            content
                .notices
                .push("A colon follows the number of a match, and a dash that of its context.".to_owned());
        }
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

    /// A match between its context, of which the nearest units are kept that fit in `size` bytes with it.
    fn lines(&self, found: &Match<'a>, longest: usize, size: usize) -> String {
        let mut lines = self.line(found.record, found.at, longest) + "\n";
        let context = |record: &Record<'_>| {
            format!("{}- {}\n", record.index + 1, clipped(without_ending(record.raw), longest))
        };
        for distance in 0..found.before.len().max(found.after.len()) {
            let before = found.before.iter().nth_back(distance).map(context).unwrap_or_default();
            let after = found.after.get(distance).map(context).unwrap_or_default();
            if before.len() + lines.len() + after.len() > size {
                break;
            }
            lines = before + &lines + &after;
        }
        lines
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
