//! A log as its rare and severe lines, one line for each common pattern, and its end.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::{Extent, View};
use crate::fit::document::Record;
use crate::fit::patterns::{Group, group};
use crate::fit::text::{clipped, counted, end_in, grouped, lines, without_ending};
use crate::fit::words::Severity;

/// The most lines that a view shows, however much room there is.
const MOST_LINES: usize = 100;
const LAST_LINES: usize = 5;
/// How many of the lines after a severe one, such as its stack trace, may go with it.
const TRACE_LINES: usize = 12;
const LONGEST_LINE: usize = 600;

pub struct LogViewer<'a> {
    total: usize,
    /// The lines worth showing, the most urgent first.
    wanted: Vec<Record<'a>>,
    /// The size of each group, by the index of its first line.
    counts: HashMap<usize, usize>,
}

impl<'a> LogViewer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut groups = group(text);
        let total = groups.iter().map(|group| group.count).sum();
        groups.retain(|group| !group.examples[0].raw.trim().is_empty());
        let mut wanted: Vec<_> = groups.iter().flat_map(|group| lines_of(text, group)).collect();
        // Whatever else is shown, the reader learns how the log ends and what most of it is.
        let last = text.strip_suffix('\n').unwrap_or(text).rsplit('\n').zip((0..total).rev());
        let last =
            last.map(|(raw, index)| Record::plain((index, raw))).filter(|line| !line.raw.trim().is_empty());
        wanted.extend(last.take(LAST_LINES).enumerate().map(|(place, line)| (3 + 40 * place, line)));
        wanted.extend(groups.iter().max_by_key(|group| group.count).map(|group| (5, group.examples[0])));
        wanted.extend(groups.first().map(|group| (30, group.examples[0])));
        wanted.sort_by_key(|&(urgency, line)| (urgency, line.index));
        Self {
            total,
            wanted: wanted.into_iter().map(|(_, line)| line).take(MOST_LINES * 4).collect(),
            counts: groups.iter().map(|group| (group.examples[0].index, group.count)).collect(),
        }
    }

    pub fn draw(&self, size: usize) -> View {
        let (mut chosen, mut room) = (BTreeMap::new(), size);
        for line in &self.wanted {
            if chosen.len() == MOST_LINES || chosen.contains_key(&line.index) {
                continue;
            }
            let mut text = (line.index + 1).to_string();
            if let Some(&count @ 2..) = self.counts.get(&line.index) {
                let _ = write!(text, " (×{})", grouped(count));
            }
            let longest = (size / 3).clamp(120, LONGEST_LINE);
            let _ = write!(text, ": {}", clipped(without_ending(line.raw), longest));
            let Some(left) = room.checked_sub(text.len() + 1) else { break };
            room = left;
            chosen.insert(line.index, text);
        }
        let mut notice = format!("Shown: {} of them, with line numbers.", chosen.len());
        if chosen.keys().any(|index| self.counts.get(index).is_some_and(|&count| count > 1)) {
            notice += " (×N) means that N lines have that line's pattern.";
        }
        let unseen = self.counts.keys().filter(|index| !chosen.contains_key(index)).count();
        if unseen > 0 {
            let _ = write!(
                notice,
                " Not shown: {} of {}.",
                grouped(unseen),
                counted(self.counts.len(), "patterns")
            );
        }
        let extent = Extent { unit: "lines", total: self.total, shown: chosen.len() };
        View::new(chosen.into_values().collect::<Vec<_>>().join("\n"), extent, notice)
    }
}

/// A group's lines with their urgency, in which lower comes first. Rarity counts for more than severity,
/// so that routine errors do not crowd out an odd line.
fn lines_of<'a>(text: &'a str, group: &Group<'a>) -> Vec<(usize, Record<'a>)> {
    let first = group.examples[0];
    let weight = match group.severity {
        Severity::Fatal => 1,
        Severity::Error => 2,
        Severity::Warning => 4,
        Severity::Routine => 6,
    };
    let urgency =
        weight * (1 + group.count.ilog2() as usize).pow(2).min(if weight <= 2 { 12 } else { usize::MAX });
    let is_whole = group.count == group.examples.len();
    let examples = group.examples.iter().take(if is_whole { group.count } else { 1 });
    let mut wanted: Vec<_> =
        examples.enumerate().map(|(place, &line)| (urgency * (1 + place), line)).collect();
    if group.severity >= Severity::Error {
        let after = lines(&text[end_in(text, first.raw)..]).zip(first.index + 1..).take(TRACE_LINES);
        let trace =
            after.take_while(|(line, _)| line.starts_with([' ', '\t']) || line.starts_with("Caused by"));
        wanted.extend(
            trace.map(|(raw, index)| (urgency + 2 + index - first.index, Record::plain((index, raw)))),
        );
    }
    wanted
}
