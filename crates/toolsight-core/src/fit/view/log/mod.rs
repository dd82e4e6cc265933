//! A log as its errors, the lines that explain them, its end and its rare lines, all by number.

mod ranking;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use self::ranking::{Ranked, rank};
use super::picks::{Line, Pick, choose, origins, shortened};
use super::{Extent, Setting, View};
use crate::fit::document::Record;
use crate::fit::log::{Groups, Parts, Severity, has_codes, is_heading, message, without_codes};
use crate::fit::text::{count_lines, counted, grouped, head, lines};

/// A line is shortened to a twelfth of the view, but to no less and no more than this.
const LINE_BYTES: (usize, usize) = (160, 500);
const LONGEST_HEADING: usize = 1_000;
/// Smaller counts would only clutter the lines.
const FEWEST_COUNTED: usize = 4;
/// Warnings and progress may take this much of a failure's view, or a quarter of it if that is more.
const FILLER_BYTES: usize = 1_500;

pub struct LogViewer {
    total: usize,
    picks: Vec<Pick>,
    /// The size of each group, by the index of its first line.
    counts: HashMap<usize, usize>,
    /// How many lines look like errors, and which of the picks do.
    errors: usize,
    picked_errors: HashSet<usize>,
    is_failure: bool,
    style: Style,
}

/// How a line is shown.
#[derive(Clone, Copy)]
struct Style {
    longest: usize,
    drops_timestamps: bool,
    drops_codes: bool,
}

impl LogViewer {
    pub fn new(text: &str, setting: Setting<'_>) -> Self {
        let (groups, total) = (Groups::of(text), count_lines(text));
        let stamps = || lines(head(text, 64 << 10)).map(Parts::of).filter(|line| !line.timestamp.is_empty());
        // A program's own log has no timestamp on a blank line. One that has got them from whatever ran it.
        let is_stamped_by_runner = stamps().any(|line| line.message.trim().is_empty());
        let longest = (setting.reach / 12).clamp(LINE_BYTES.0, LINE_BYTES.1);
        let style = Style {
            longest: longest.max(setting.reach / 3 / total.max(1)),
            drops_timestamps: is_stamped_by_runner || (setting.is_failure && stamps().nth(1).is_some()),
            drops_codes: has_codes(text),
        };
        let ranked = rank(text, &groups, setting, is_stamped_by_runner);
        let headings = headings(text, &ranked);
        let pick = |ranked: &Ranked<'_>| {
            let heading = headings.get(&ranked.line.index);
            let is_heading = heading.is_some_and(|heading| heading.index == ranked.line.index);
            Pick {
                line: style.show(ranked.line, is_heading),
                heading: heading.filter(|_| !is_heading).map(|&heading| style.show(heading, true)),
                is_filler: ranked.is_filler,
            }
        };
        let is_error = |line: &Record<'_>| {
            groups.find(&message(line.raw)).is_some_and(|group| group.severity >= Severity::Error)
        };
        let picked = ranked.iter().map(|ranked| ranked.line).chain(headings.values().copied());
        let filled = groups.all.iter().filter(|group| !message(group.last.raw).trim().is_empty());
        Self {
            total,
            picks: ranked.iter().map(pick).collect(),
            counts: filled.map(|group| (group.examples[0].index, group.count)).collect(),
            errors: groups.all.iter().filter(|it| it.severity >= Severity::Error).map(|it| it.count).sum(),
            picked_errors: picked.filter(is_error).map(|line| line.index).collect(),
            is_failure: setting.is_failure,
            style,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn draw(&self, size: usize) -> View {
        let chosen =
            choose(&self.picks, size, if self.is_failure { FILLER_BYTES.max(size / 4) } else { size });
        let count = |index: &usize| self.counts.get(index).filter(|&&count| count >= FEWEST_COUNTED);
        let mut data = String::new();
        for (index, text) in &chosen {
            let times = count(index).map(|&count| format!(" (×{})", grouped(count))).unwrap_or_default();
            let _ = writeln!(data, "{}{times}: {text}", index + 1);
        }
        data.pop();
        let dropped = match (self.style.drops_timestamps, self.style.drops_codes) {
            (true, true) => " and without timestamps or terminal codes",
            (true, false) => " and without timestamps",
            (false, true) => " and without terminal codes",
            (false, false) => "",
        };
        let mut notice = format!("Shown: {} of them, with line numbers{dropped}.", chosen.len());
        if chosen.keys().any(|index| count(index).is_some()) {
            notice += " (×N) means that N lines have that line's pattern.";
        }
        let shown_errors = chosen.keys().filter(|index| self.picked_errors.contains(index)).count();
        let patterns = self.counts.keys().filter(|index| !chosen.contains_key(index)).count();
        let _ = match self.errors.saturating_sub(shown_errors) {
            0 if patterns == 0 => Ok(()),
            0 => write!(
                notice,
                " Not shown: {} of {}.",
                grouped(patterns),
                counted(self.counts.len(), "patterns")
            ),
            errors => {
                write!(notice, " Not shown: {} of {}.", grouped(errors), counted(self.errors, "error lines"))
            }
        };
        let extent = Extent { unit: "lines", total: self.total, shown: chosen.len() };
        View { origins: origins(&chosen), ..View::new(data, extent, notice) }
    }
}

impl Style {
    /// The label before a timestamp is the same for many lines, so only a heading keeps it.
    fn show(self, line: Record<'_>, is_heading: bool) -> Line {
        let parts = Parts::of(line.raw);
        let (label, text) = match self.drops_timestamps {
            true => (if is_heading { parts.label } else { "" }, parts.message),
            false => ("", line.raw),
        };
        Line { index: line.index, text: label.to_owned() + &shortened(&without_codes(text), self.longest) }
    }
}

/// The nearest heading at or above each ranked line, by that line's index.
fn headings<'a>(text: &'a str, ranked: &[Ranked<'a>]) -> HashMap<usize, Record<'a>> {
    let mut wanted: Vec<_> = ranked.iter().map(|ranked| ranked.line.index).collect();
    wanted.sort_unstable();
    let (mut wanted, mut found) = (wanted.into_iter().peekable(), HashMap::new());
    let (mut heading, mut label) = (None, "");
    for line in lines(text).enumerate().map(Record::plain) {
        let parts = Parts::of(line.raw);
        let is_new_step =
            !parts.label.is_empty() && std::mem::replace(&mut label, parts.label) != parts.label;
        if line.raw.len() <= LONGEST_HEADING && (is_new_step || is_heading(&without_codes(parts.message))) {
            heading = Some(line);
        }
        if wanted.next_if_eq(&line.index).is_some() {
            found.extend(heading.map(|heading| (line.index, heading)));
        }
    }
    found
}
