//! A list of places in a text, by line number, so that one read reaches the right one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use crate::fit::text::{grouped, head};

/// Beyond this many entries on one level, only every second is kept, then every fourth, and so on.
const MOST_ENTRIES: usize = 2_048;
const DEEPEST: usize = 16;
const LONGEST_ENTRY: usize = 160;
const HEADING_BYTES: usize = 64;

#[derive(Debug)]
pub struct Entry<'a> {
    /// The index of its line.
    pub index: usize,
    /// Deeper levels are the first to be left out.
    pub level: usize,
    pub text: Cow<'a, str>,
}

#[derive(Debug, Default)]
pub struct Outline<'a> {
    /// What the entries are, in the plural.
    unit: &'static str,
    total: usize,
    /// Whether each entry starts with a file's path.
    has_paths: bool,
    /// The entries of each level, and how many that level has in all.
    levels: BTreeMap<usize, (Vec<Entry<'a>>, usize)>,
}

impl<'a> Outline<'a> {
    pub fn new(unit: &'static str, entries: impl Iterator<Item = Entry<'a>>) -> Self {
        let mut outline = Self { unit, ..Self::default() };
        for entry in entries {
            let (kept, count) = outline.levels.entry(entry.level.min(DEEPEST)).or_default();
            if count.is_multiple_of((*count / MOST_ENTRIES + 1).next_power_of_two()) {
                if kept.len() == MOST_ENTRIES {
                    *kept = std::mem::take(kept).into_iter().step_by(2).collect();
                }
                kept.push(entry);
            }
            (*count, outline.total) = (*count + 1, outline.total + 1);
        }
        outline
    }

    pub fn of_files(unit: &'static str, entries: impl Iterator<Item = Entry<'a>>) -> Self {
        Self { has_paths: true, ..Self::new(unit, entries) }
    }

    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// Every entry, if that takes at most about `size` bytes. Paths are grouped by folder if they must be.
    pub fn draw_whole(&self, size: usize) -> Option<String> {
        let entries = || self.levels.values().map(|(entries, _)| entries);
        if entries().map(Vec::len).sum::<usize>() < self.total {
            return None;
        }
        if entries().map(|entries| size_of(entries)).sum::<usize>() + HEADING_BYTES <= size {
            return Some(self.draw(size));
        }
        let (mut text, mut current) = (format!("The {}, by folder and line number:\n", self.unit), "");
        for Entry { index, text: path, .. } in entries().flatten() {
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
            if std::mem::replace(&mut current, folder) != folder {
                let _ = writeln!(text, "{folder}/");
            }
            let _ = writeln!(text, "{}: {name}", index + 1);
        }
        (self.has_paths && text.len() <= size).then_some(text)
    }

    /// The upper levels that fit in about `size` bytes, and evenly spaced entries of the next.
    pub fn draw(&self, size: usize) -> String {
        let (mut shown, mut room) = (Vec::new(), size.saturating_sub(HEADING_BYTES));
        for (entries, _) in self.levels.values() {
            let size = size_of(entries);
            let count = entries.len().min(entries.len() * room / size);
            shown.extend((0..count).map(|place| &entries[place * entries.len() / count]));
            room = room.saturating_sub(size);
        }
        shown.sort_by_key(|entry| entry.index);
        let mut text = match shown.len() {
            0 => return String::new(),
            count if count == self.total => format!("The {}, by line number:\n", self.unit),
            count => {
                format!("{} of the {} {}, by line number:\n", grouped(count), grouped(self.total), self.unit)
            }
        };
        for entry in shown {
            let start = head(&entry.text, LONGEST_ENTRY);
            let _ =
                writeln!(text, "{}: {start}{}", entry.index + 1, if start == entry.text { "" } else { "…" });
        }
        text
    }
}

fn size_of(entries: &[Entry<'_>]) -> usize {
    entries
        .iter()
        .map(|entry| entry.text.len().min(LONGEST_ENTRY) + (entry.index + 1).ilog10() as usize + 4)
        .sum()
}
