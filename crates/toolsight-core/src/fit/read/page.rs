//! One page of units, or of the inside of a unit that is larger than a page.
//!
//! Pages of text join into exactly the text. Pages of a JSON collection are each valid JSON.

use std::ops::Range;

use super::{Draft, OUTSIDE, Position, Request, TEXT, outside};
use crate::fit::document::{Document, Form};
use crate::fit::limit::Limit;
use crate::fit::text::{counted, end_in, grouped, head, numbered, offset_in, singular, without_ending};
use crate::json::Kind;
use crate::{Counts, quoted};

pub(super) struct Pager<'a> {
    document: Document<'a>,
    total: usize,
    /// The index of the first unit of the page.
    first: usize,
    /// Where the page starts, and the ends of the units that it may hold.
    start: usize,
    ends: Vec<usize>,
    /// Whether the page starts inside its first unit.
    is_inside: bool,
    /// The size at which the text is shown whole, if all of it was asked for.
    whole_size: Option<usize>,
    /// Other parts that the reader should know of.
    hint: Option<String>,
}

impl<'a> Pager<'a> {
    pub fn new(document: Document<'a>, request: &Request, limit: Limit) -> Self {
        let from = request.from.unwrap_or(Position::Unit(0));
        let (mut total, mut first, mut start, mut ends, mut is_inside) = (0, 0, 0, Vec::new(), false);
        let mut previous_end = 0;
        for span in spans(&document) {
            let is_reached = match from {
                Position::Unit(index) => total >= index,
                Position::Byte(offset) => span.end > offset,
            };
            if is_reached && ends.is_empty() {
                (first, start) = (total, span.start);
                if let Position::Byte(offset) = from {
                    start = start.max(document.text.floor_char_boundary(offset));
                    is_inside = start > span.start;
                }
            }
            let has_room =
                previous_end <= start + limit.reach() && request.count.is_none_or(|it| ends.len() < it);
            if is_reached && has_room {
                ends.push(span.end);
            }
            (total, previous_end) = (total + 1, span.end);
        }
        let is_all = request.from.is_none() && request.count.is_none() && limit.holds(document.text);
        let whole_size = is_all.then(|| document.text.len().min(limit.reach()));
        let hint = hint(&document, request);
        Self { document, total, first, start, ends, is_inside, whole_size, hint }
    }

    pub fn draw(&self, size: usize) -> Draft<'a> {
        let (text, unit) = (self.document.text, self.document.unit());
        let fitting = self.ends.partition_point(|&end| end - self.start <= size);
        // The rest of a member is no JSON value, so no others can follow it on its page.
        let is_piece = self.is_inside && self.document.container().is_some();
        let mut answer = match fitting {
            _ if self.whole_size.is_some_and(|whole| whole <= size) && !text.is_empty() => {
                return self.whole();
            }
            _ if self.ends.is_empty() => {
                let mut answer = self.counted(0, None);
                let notice = format!("There is nothing there: the data has {}.", counted(self.total, unit));
                answer.shown.content.notices.push(notice);
                Draft { is_empty: true, ..answer }
            }
            0 => self.piece(head(&text[self.start..self.ends[0]], size.max(char::MAX_LEN_UTF8))),
            _ if is_piece => self.piece(&text[self.start..self.ends[0]]),
            count => self.units(count),
        };
        let is_string = matches!(&self.document.form, Form::Json(json) if json.main.kind() == Kind::String);
        if answer.resume.is_none() || (is_string && self.start == 0) {
            answer.shown.content.notices.extend(self.hint.clone());
        }
        answer
    }

    fn whole(&self) -> Draft<'a> {
        let mut answer = Draft::default();
        answer.shown.counts = self.counted(self.total, None).shown.counts;
        answer.shown.content.show(None, self.document.text);
        answer
    }

    fn units(&self, count: usize) -> Draft<'a> {
        let (unit, end) = (self.document.unit(), self.first + count);
        let page = &self.document.text[self.start..self.ends[count - 1]];
        let mut answer = self.counted(count, (end < self.total).then_some(Position::Unit(end)));
        let rest = if self.is_inside { ", starting inside the first" } else { "" };
        let range = numbered(self.first..end, unit);
        let content = &mut answer.shown.content;
        content.notices.push(format!("The data has {}. Shown: {range}{rest}.", self.size_and_place()));
        if let Form::Table(table) = &self.document.form
            && self.start > 0
            && table.header.len() <= page.len().max(200)
        {
            content.show(Some("header".into()), without_ending(table.header));
        }
        match self.document.container().map(|container| container.raw()) {
            Some(raw) => content.show(None, [&raw[..1], page, &raw[raw.len() - 1..]].concat()),
            None => content.show(None, page),
        }
        answer.shown.is_text = self.document.container().is_none();
        answer
    }

    fn piece(&self, piece: &'a str) -> Draft<'a> {
        let end = self.start + piece.len();
        let is_last = end == self.ends[0];
        let next_unit = Some(Position::Unit(self.first + 1)).filter(|_| self.first + 1 < self.total);
        let resume = if is_last { next_unit } else { Some(Position::Byte(end)) };
        let mut answer = self.counted(usize::from(is_last), resume);
        let rest = match self.ends[0] - end {
            0 => "up to its end".to_owned(),
            bytes => format!("which has {} more", grouped(bytes)),
        };
        answer.shown.content.notices.push(format!(
            "The data has {}. Shown: {} of {} {}, {rest}.",
            self.size_and_place(),
            counted(piece.len(), "bytes"),
            singular(self.document.unit()),
            self.first + 1,
        ));
        answer.shown.content.show(None, piece);
        answer
    }

    fn counted(&self, shown: usize, resume: Option<Position>) -> Draft<'a> {
        let mut answer = Draft { resume, ..Draft::default() };
        let total = Some(self.total as u64);
        let unit = self.document.unit().to_owned();
        answer.shown.counts = Some(Counts { unit, total, returned: total, shown: Some(shown as u64) });
        answer.shown.is_text = true;
        answer
    }

    fn size_and_place(&self) -> String {
        let size = counted(self.total, self.document.unit());
        match &self.document.form {
            Form::Json(json)
                if self.document.container().is_some() && (1..=40).contains(&json.path.len()) =>
            {
                format!("{size} in {}", quoted(&json.path))
            }
            _ => size,
        }
    }
}

/// The bytes of each unit. Outside a JSON collection they adjoin and cover the text: a header goes with the
/// first row, and the space after a value with that value.
fn spans<'a>(document: &Document<'a>) -> impl Iterator<Item = Range<usize>> + use<'a> {
    let (text, is_container) = (document.text, document.container().is_some());
    let mut records = document.records().peekable();
    std::iter::from_fn(move || {
        let record = records.next()?;
        if is_container {
            return Some(offset_in(text, record.raw)..end_in(text, record.raw));
        }
        let start = if record.index == 0 { 0 } else { offset_in(text, record.raw) };
        Some(start..records.peek().map_or(text.len(), |next| offset_in(text, next.raw)))
    })
}

fn hint(document: &Document<'_>, request: &Request) -> Option<String> {
    let id = |part| quoted(&format!("{}.{part}", request.id));
    match &document.form {
        _ if request.jq.is_some() => None,
        Form::Json(json) if json.main.kind() == Kind::String => {
            Some(format!("The lines of its long string have id {}.", id(TEXT)))
        }
        _ => outside(document).map(|_| format!("What stands around them has id {}.", id(OUTSIDE))),
    }
}
