//! A line for each record that a view has no room for: its id, its name, and what else fits.

use std::fmt::Write;

use super::records::{Choice, WORTHWHILE};
use crate::fit::survey::{Column, Survey};
use crate::fit::text::grouped;

/// About what the heading takes without the columns' names, and what a line's number takes.
const HEADING_BYTES: usize = 64;
const NUMBER_BYTES: usize = 6;
/// What an index of only some records leaves at least for the summary and the unusual ones.
const SPARE_BYTES: usize = 1_200;
const SEPARATOR: &str = " | ";

pub struct Index<'s> {
    columns: Vec<&'s Column>,
    total: usize,
    /// The bytes to set aside for it.
    pub size: usize,
}

impl<'s> Index<'s> {
    /// The index for a view of `size` bytes; `None` if whole records serve as well, or it would list too few.
    pub fn plan(survey: &'s Survey<'_>, size: usize) -> Option<Self> {
        let total = survey.total;
        let bytes = |column: &Column| {
            let listed = if column.is_label { column.values.len().max(1) } else { total };
            column.name.len() + column.bytes() * total / listed + SEPARATOR.len() * (total + 1)
        };
        let (mut columns, others): (Vec<_>, Vec<_>) =
            survey.columns.iter().partition(|column| column.is_label);
        let mut whole =
            HEADING_BYTES + NUMBER_BYTES * total + columns.iter().map(|it| bytes(it)).sum::<usize>();
        // An index of all may be nearly as large as the records. One of some must be much smaller than they are.
        let (is_complete, spare) = (whole <= size - size / 8, (size / 5).max(SPARE_BYTES));
        let is_smaller = whole * 3 <= survey.bytes * if is_complete { 2 } else { 1 };
        let room = if is_complete { size } else { size.saturating_sub(spare) };
        if columns.is_empty() || !is_smaller || whole > room.saturating_mul(WORTHWHILE) {
            return None;
        }
        for column in others {
            if whole + bytes(column) <= size / 4 * 3 {
                whole += bytes(column);
                columns.push(column);
            }
        }
        Some(Self { columns, total, size: whole.min(room) })
    }

    /// The records that are not in `choice`, as far as they fit in what it has left.
    pub fn draw(&self, choice: &Choice<'_>, unit: &str, place: &str) -> String {
        let names = self.columns.iter().map(|column| &*column.name).collect::<Vec<_>>().join(SEPARATOR);
        let room = (self.size + choice.room()).saturating_sub(HEADING_BYTES + names.len());
        let known = self.columns.iter().map(|column| column.values.len()).max().unwrap_or(0);
        let (mut lines, mut values, mut count) = (String::new(), String::new(), 0);
        for index in (0..known).filter(|&index| !choice.has(index)) {
            values.clear();
            for (place, column) in self.columns.iter().enumerate() {
                values.push_str(if place == 0 { "" } else { SEPARATOR });
                values.push_str(column.values.get(index).map_or("", String::as_str));
            }
            if lines.len() + values.len() > room {
                break;
            }
            let _ = writeln!(lines, "{}: {}", index + 1, values.trim_end_matches([' ', '|']));
            count += 1;
        }
        let others = self.total - choice.shown();
        let which = match count {
            0 => return String::new(),
            _ if count == others => format!("The other {unit}"),
            _ => format!("{} of the other {} {unit}", grouped(count), grouped(others)),
        };
        format!("{which}{place} by number, with {names}:\n{lines}")
    }
}
