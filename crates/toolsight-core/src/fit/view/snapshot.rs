//! A browser's accessibility snapshot as its controls, its headings, its odd rows and as much text as fits.
//!
//! Nodes are lines such as `- button "Save" [ref=e7]` or `uid=1_7 button "Save"`, nested by indentation.

use std::collections::HashMap;

use super::picks::{Line, Pick, choose, origins, shortened};
use super::{Extent, Setting, View};
use crate::fit::document::Record;
use crate::fit::log::pattern;
use crate::fit::survey::Tallies;
use crate::fit::text::{grouped, head, indentation, lines, lines_after};

const LONGEST_NODE: usize = 240;
/// A longer row is a whole part of the page, and says nothing about one control in it.
const LONGEST_HOLDER: usize = 1_000;
/// Bounds on the memory: the labels that are counted, and the places in a row that are compared.
const MOST_LABELS: usize = 1 << 16;
const MOST_COLUMNS: usize = 256;
const MOST_ODD_ROWS: usize = 20;
/// How many nodes inside an odd row are shown with it.
const ROW_NODES: usize = 12;

/// In place of a label's pattern, which is odd: these count the different labels of a role.
const OUTSIDE_ROWS: u64 = 0;
const IN_ROW: u64 = 2;

struct Node<'a> {
    depth: usize,
    role: &'a str,
    /// Its name or its text; empty for a node that only holds others.
    label: &'a str,
}

impl<'a> Node<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let text = head(line, 1_000).trim();
        let text = text.strip_prefix("- ").or_else(|| Some(text.strip_prefix("uid=")?.split_once(' ')?.1))?;
        let text = text.trim_start_matches('\'');
        let (role, rest) = text.split_at(text.find([' ', ':']).unwrap_or(text.len()));
        let name = rest.strip_prefix(" \"").and_then(|rest| rest.rsplit_once('"')).map(|(name, _)| name);
        let label = name.or_else(|| Some(rest.split_once(": ")?.1)).unwrap_or_default();
        // A title, such as `- Page URL: …`, is no node.
        (role != "Page").then_some(Self { depth: indentation(line), role, label })
    }

    fn is_row(&self) -> bool {
        matches!(self.role, "row" | "listitem" | "article")
    }

    /// The rank of the first node of this kind, of which lower comes first, and how many more double it.
    fn weight(&self) -> Option<(f64, f64)> {
        Some(match self.role {
            "alert" | "alertdialog" | "dialog" | "status" => (1.0, 10.0),
            "textbox" | "searchbox" | "combobox" | "checkbox" | "radio" | "switch" | "slider"
            | "spinbutton" | "button" | "tab" | "menuitem" => (2.0, 60.0),
            _ if self.label.is_empty() => return None,
            "heading" | "columnheader" => (2.0, 40.0),
            "link" => (4.0, 60.0),
            "option" | "img" | "image" => (8.0, 5.0),
            _ => (5.0, 30.0),
        })
    }
}

/// Whether a line is a node that a tool can act on by its reference.
pub fn is_node(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("uid=")
        || (line.starts_with("- ") && (line.contains("[ref=") || line.starts_with("- /url: ")))
}

struct Ranked<'a> {
    rank: f64,
    line: Record<'a>,
    /// The row that a control is in, or the link that an address is of.
    holder: Option<Record<'a>>,
}

/// One pass over a snapshot.
#[derive(Default)]
struct Survey<'a> {
    ranked: Vec<Ranked<'a>>,
    /// How many nodes so far had each role and label.
    counts: HashMap<(&'a str, u64), f64>,
    /// The labels at each place inside the rows of each depth.
    columns: HashMap<(usize, usize), Tallies<'a>>,
    /// The row that the current line is in, and how many labels it had so far.
    row: Option<(Record<'a>, Node<'a>, usize)>,
    link: Option<(Record<'a>, f64)>,
}

impl<'a> Survey<'a> {
    fn count(&mut self, role: &'a str, label: u64) -> f64 {
        if self.counts.len() >= MOST_LABELS {
            return self.counts.get(&(role, label)).copied().unwrap_or(0.0);
        }
        *self.counts.entry((role, label)).and_modify(|count| *count += 1.0).or_default()
    }

    fn note(&mut self, line: Record<'a>) {
        let Some(node) = Node::of(line.raw) else {
            // The tool's own words around the snapshot, of which console messages can be many.
            let rank = 0.5 + self.count("", 0) / 4.0 + 4.0 * self.count("", pattern(line.raw) | 1);
            return self.ranked.extend((!line.raw.trim().is_empty()).then_some(Ranked {
                rank,
                line,
                holder: None,
            }));
        };
        self.row.take_if(|(_, row, _)| row.depth >= node.depth);
        if node.role == "/url" {
            let address =
                self.link.take().map(|(link, rank)| Ranked { rank: rank * 1.5, line, holder: Some(link) });
            return self.ranked.extend(address);
        }
        self.compare_with_other_rows(&node);
        let row = self.row.as_ref().filter(|(_, row, _)| !row.label.is_empty());
        // A row's name is its cells' text.
        let is_told =
            row.is_some() && matches!(node.role, "cell" | "gridcell" | "columnheader" | "generic" | "text");
        let holder = row.map(|&(row, ..)| row).filter(|row| row.raw.len() <= LONGEST_HOLDER);
        self.link = None;
        if let Some((first, doubling)) = node.weight().filter(|_| !is_told) {
            // A control that every row has must not push out those that the page has once.
            let alike = self.count(node.role, pattern(node.label) | 1);
            let place = if self.row.is_some() { IN_ROW } else { OUTSIDE_ROWS };
            let unlike = if alike == 0.0 { self.count(node.role, place) } else { 2.0 };
            let rank = first * (1.0 + unlike / doubling + alike / 4.0);
            self.ranked.push(Ranked { rank, line, holder });
            self.link = (node.role == "link").then_some((line, rank));
        }
        if node.is_row() {
            self.row = Some((line, node, 0));
        }
    }

    fn compare_with_other_rows(&mut self, node: &Node<'a>) {
        let Some((line, row, labels)) = self.row.as_mut().filter(|_| !node.label.is_empty()) else { return };
        *labels += 1;
        if self.columns.len() < MOST_COLUMNS || self.columns.contains_key(&(row.depth, *labels)) {
            let column = self.columns.entry((row.depth, *labels)).or_default();
            if !column.has_overflowed {
                column.add(pattern(node.label), node.label, *line);
            }
        }
    }

    fn add_odd_rows(&mut self, text: &'a str) {
        let mut findings: Vec<_> = self.columns.values().flat_map(Tallies::findings).collect();
        findings.sort_by_key(|finding| (finding.commonness, finding.record.index));
        findings.dedup_by_key(|finding| finding.record.index);
        for (place, row) in findings.into_iter().map(|finding| finding.record).take(MOST_ODD_ROWS).enumerate()
        {
            let rank = 1.5 + place as f64 / 4.0;
            self.ranked.push(Ranked { rank, line: row, holder: None });
            let inside = (row.index + 1..).zip(lines_after(text, row.raw)).map(Record::plain);
            let inside = inside.take_while(|line| indentation(line.raw) > indentation(row.raw));
            let telling =
                inside.filter(|line| Node::of(line.raw).is_some_and(|node| node.weight().is_some()));
            let with_row = |line| Ranked { rank: rank + 0.2, line, holder: Some(row) };
            self.ranked.extend(telling.take(ROW_NODES).map(with_row));
        }
    }

    fn keep_first(&mut self, count: usize) {
        self.ranked.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        self.ranked.truncate(count);
    }
}

pub struct SnapshotViewer {
    total: usize,
    picks: Vec<Pick>,
}

impl SnapshotViewer {
    pub fn new(text: &str, setting: Setting<'_>) -> Self {
        let (mut survey, mut total, most) = (Survey::default(), 0, setting.reach / 16);
        for line in lines(text).enumerate().map(Record::plain) {
            survey.note(line);
            total += 1;
            if survey.ranked.len() > 4 * most {
                survey.keep_first(most);
            }
        }
        survey.add_odd_rows(text);
        survey.keep_first(most);
        let shown =
            |line: Record<'_>| Line { index: line.index, text: shortened(line.raw.trim(), LONGEST_NODE) };
        let pick =
            |it: &Ranked<'_>| Pick { line: shown(it.line), heading: it.holder.map(shown), is_filler: false };
        Self { total, picks: survey.ranked.iter().map(pick).collect() }
    }

    pub fn draw(&self, size: usize) -> View {
        let chosen = choose(&self.picks, size, 0);
        let lines: Vec<_> = chosen.iter().map(|(index, text)| format!("{}: {text}", index + 1)).collect();
        let notice = format!(
            "Shown: {} of them, with line numbers and no indentation. Controls and unusual rows come first.",
            grouped(lines.len())
        );
        let extent = Extent { unit: "lines", total: self.total, shown: lines.len() };
        View { origins: origins(&chosen), ..View::new(lines.join("\n"), extent, notice) }
    }
}
