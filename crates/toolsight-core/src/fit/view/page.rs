//! One contiguous stretch from the start or the end, with an outline of the whole.

use std::cell::OnceCell;

use super::outline::Outline;
use super::{Extent, Origin, Setting, View};
use crate::fit::read::Position;
use crate::fit::text::{count_lines, counted, end_in, gap, head, numbered, offset_in, tail};
use crate::fit::{Keep, blob};

/// About what a blob's name takes.
const NAME_BYTES: usize = 64;

pub struct PageViewer<'a> {
    text: &'a str,
    keep: Keep,
    lines: usize,
    characters: OnceCell<usize>,
    /// Those that the longest first page has.
    blobs: Vec<&'a str>,
    outline: Outline<'a>,
    /// The outline may take this many eighths of the view if it is then complete, and otherwise a quarter less.
    eighths: usize,
}

impl<'a> PageViewer<'a> {
    pub fn new(text: &'a str, setting: Setting<'_>) -> Self {
        let (mut blobs, mut rest, mut reach) = (Vec::new(), text, setting.reach);
        while let Some(blob) = blob::find(rest, reach) {
            reach = reach.saturating_sub(offset_in(rest, blob) + NAME_BYTES);
            rest = &rest[end_in(rest, blob)..];
            blobs.push(blob);
        }
        let (lines, outline) = (count_lines(text), Outline::default());
        Self { text, keep: setting.keep, lines, characters: OnceCell::new(), blobs, outline, eighths: 0 }
    }

    pub fn with_outline(self, outline: Outline<'a>, eighths: usize) -> Self {
        Self { outline, eighths, ..self }
    }

    pub fn draw(&self, size: usize) -> View {
        if self.keep == Keep::Tail {
            return self.last_page(size);
        }
        let most = size / 8 * self.eighths;
        let in_part = || self.outline.draw((size / 4).max(most.saturating_sub(size / 4)));
        let summary = (self.text.len() > size).then(|| self.outline.draw_whole(most).unwrap_or_else(in_part));
        let summary = summary.unwrap_or_default();
        let page = self.first_page(size.saturating_sub(summary.len()));
        View { summary, ..page }
    }

    fn first_page(&self, size: usize) -> View {
        let (mut data, mut origins, mut taken, mut blob_bytes) = (String::new(), Vec::new(), 0, 0);
        for blob in &self.blobs {
            let before = &self.text[taken..offset_in(self.text, blob)];
            if data.len() + before.len() >= size.max(1) {
                break;
            }
            data.extend([before, &blob::name(blob)]);
            origins.push(Origin::of(self.text, before));
            (taken, blob_bytes) = (end_in(self.text, blob), blob_bytes + blob.len());
        }
        let rest = &self.text[taken..];
        let start = head(rest, size.saturating_sub(data.len()));
        let whole_lines =
            start.rfind('\n').map(|at| &start[..=at]).filter(|it| is_enough(data.len() + it.len(), size));
        let whole_lines = if start.len() == rest.len() { Some(start) } else { whole_lines };
        data += whole_lines.unwrap_or(start);
        let page = &self.text[..taken + whole_lines.unwrap_or(start).len()];
        origins.push(Origin::Bytes(taken..page.len()));
        let left_out = self.text.len() - page.len();
        let resume = match whole_lines {
            Some(_) => Position::Unit(count_lines(page)),
            None => Position::Byte(page.len()),
        };
        let view = match whole_lines {
            _ if blob_bytes > 0 => {
                let extent = Extent { unit: "bytes", total: self.text.len(), shown: page.len() - blob_bytes };
                let what = if left_out == 0 { "all of it" } else { "the start" };
                let view = View::new(data, extent, format!("Shown: {what}, except for encoded data."));
                View { unmarked: (left_out > 0).then(|| gap(&counted(left_out, "bytes"))), ..view }
            }
            Some(_) => self.of_lines(page, 0),
            None => self.of_characters(page, "first"),
        };
        View { resume: (left_out > 0).then_some(resume), origins, ..view }
    }

    fn last_page(&self, size: usize) -> View {
        let end = tail(self.text, size);
        let whole_lines = end.split_once('\n').map(|(_, lines)| lines).filter(|it| is_enough(it.len(), size));
        let view = match if end.len() == self.text.len() { Some(end) } else { whole_lines } {
            Some(end) => self.of_lines(end, self.lines - count_lines(end)),
            None => self.of_characters(end, "last"),
        };
        View { origins: vec![Origin::Bytes(self.text.len() - view.data.len()..self.text.len())], ..view }
    }

    fn of_lines(&self, page: &str, first: usize) -> View {
        let shown = count_lines(page);
        let notice = format!("Shown: {}.", numbered(first..first + shown, "lines"));
        View::new(page.to_owned(), Extent { unit: "lines", total: self.lines, shown }, notice)
    }

    fn of_characters(&self, page: &str, end: &str) -> View {
        let total = *self.characters.get_or_init(|| self.text.chars().count());
        let extent = Extent { unit: "characters", total, shown: page.chars().count() };
        let notice = format!("Shown: the {end} {}.", counted(extent.shown, "characters"));
        View::new(page.to_owned(), extent, notice)
    }
}

/// A page ends between lines, unless that would give up most of its `size`.
fn is_enough(whole_lines: usize, size: usize) -> bool {
    whole_lines > 0 && whole_lines * 2 >= size
}
