//! The outline of prose: its Markdown headings, or the names of the files that it was joined from.

use super::outline::{Entry, Outline};
use super::source::without_number;
use crate::fit::text::{head, lines};

pub fn outline(text: &str) -> Outline<'_> {
    let mut is_fenced = false;
    let headings = lines(text).enumerate().filter_map(|(index, line)| {
        let line = without_number(head(line, 300)).trim_end();
        is_fenced ^= line.starts_with("```");
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        let is_heading = (1..=6).contains(&level) && title.starts_with(' ') && !is_fenced;
        (is_heading || names_file(line)).then(|| Entry { index, level, text: line.into() })
    });
    Outline::new("headings", headings)
}

/// Whether this is the line that `head` or we ourselves put before each of several files.
fn names_file(line: &str) -> bool {
    (line.starts_with("==> ") && line.ends_with(" <==")) || line.starts_with("[resource \"")
}
