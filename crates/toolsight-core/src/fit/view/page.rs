//! One contiguous stretch from the start or the end.

use std::cell::OnceCell;

use super::{Extent, View};
use crate::fit::Keep;
use crate::fit::read::Position;
use crate::fit::text::{count_lines, counted, head, numbered, tail};

pub struct PageViewer<'a> {
    text: &'a str,
    keep: Keep,
    lines: usize,
    characters: OnceCell<usize>,
}

impl<'a> PageViewer<'a> {
    pub fn new(text: &'a str, keep: Keep) -> Self {
        Self { text, keep, lines: count_lines(text), characters: OnceCell::new() }
    }

    pub fn draw(&self, size: usize) -> View {
        if self.text.len() <= size {
            return self.of_lines(self.text, 0);
        }
        // A page ends between lines, unless that would give up most of it.
        let is_enough = |whole_lines: &&str| whole_lines.len() * 2 >= size && !whole_lines.is_empty();
        if self.keep == Keep::Tail {
            let end = tail(self.text, size);
            return match end.split_once('\n').map(|(_, whole_lines)| whole_lines).filter(is_enough) {
                Some(end) => self.of_lines(end, self.lines - count_lines(end)),
                None => self.of_characters(end, "last"),
            };
        }
        let start = head(self.text, size);
        match start.rfind('\n').map(|at| &start[..=at]).filter(is_enough) {
            Some(start) => {
                View { resume: Some(Position::Unit(count_lines(start))), ..self.of_lines(start, 0) }
            }
            None => View { resume: Some(Position::Byte(start.len())), ..self.of_characters(start, "first") },
        }
    }

    fn of_lines(&self, page: &str, first: usize) -> View {
        let shown = count_lines(page);
        let notice = format!("Shown: {}.", numbered(first..first + shown, "lines"));
        View::new(page.to_owned(), Extent { unit: "lines", total: self.lines, shown }, notice)
    }

    fn of_characters(&self, page: &str, end: &str) -> View {
        let total = *self.characters.get_or_init(|| self.text.chars().count());
        let extent = Extent { unit: "characters", total, shown: page.chars().count() };
        View::new(
            page.to_owned(),
            extent,
            format!("Shown: the {end} {}.", counted(extent.shown, "characters")),
        )
    }
}
