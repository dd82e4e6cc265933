//! The outline of a list of files: the line at which each folder starts.

use super::outline::{Entry, Outline};
use crate::fit::text::lines;

pub fn is_path(line: &str) -> bool {
    let line = line.trim_end();
    line.contains(['/', '\\'])
        && line.matches(' ').count() <= 2
        && !line.starts_with([' ', '\t'])
        && !line.contains(": ")
}

pub fn outline(text: &str) -> Outline<'_> {
    let mut previous = "";
    let folders = lines(text).enumerate().flat_map(move |(index, line)| {
        let shared = line.bytes().zip(previous.bytes()).take_while(|(a, b)| a == b).count();
        previous = line;
        let ends = line.match_indices(['/', '\\']).map(|(at, _)| at).enumerate();
        // Of the folders that start here, the outermost is the one to list.
        let (level, end) = ends.into_iter().find(|&(_, end)| end >= shared)?;
        Some(Entry { index, level, text: line[..=end].into() })
    });
    Outline::new("folders", folders)
}
