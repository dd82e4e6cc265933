//! The output of `grep` and the like, as the first hits of every file that matched.

use std::fmt::Write;

use super::outline::{Entry, Outline};
use super::picks::{Line, Pick, choose, origins, shortened};
use super::{Extent, Setting, View};
use crate::fit::text::{count_lines, counted, gap, grouped, head, lines, numbered};

const LONGEST_PATH: usize = 260;
const LONGEST_HIT: usize = 200;
/// About what the marker after a file's hits takes.
const GAP_BYTES: usize = 36;

pub struct SearchViewer<'a> {
    total: usize,
    files: usize,
    /// The first hit of each file, then the second of each, and so on.
    picks: Vec<Pick>,
    /// The bytes that the first hits take.
    first_hits: usize,
    outline: Outline<'a>,
}

/// The lines that one file has in the output.
struct File<'a> {
    path: &'a str,
    index: usize,
    /// All of the output from its first line on.
    rest: &'a str,
    lines: usize,
    hits: usize,
    /// Whether the path stands on a line of its own, above the hits.
    is_headed: bool,
}

/// The file of a line such as `src/a.rs:7:text` or `a.txt:text`.
pub fn path_of(line: &str) -> Option<&str> {
    let line = head(line, LONGEST_PATH);
    let drive = if line.get(1..3) == Some(":\\") { 2 } else { 0 };
    let (path, rest) = line.split_at(drive + line[drive..].find(':')?);
    let is_numbered = is_numbered(&rest[1..]);
    // `a.rs-7-key: value` is a line of context.
    let is_context = || {
        path.match_indices('-')
            .any(|(at, _)| path[..at].contains('.') && is_numbered_with(&path[at + 1..], '-'))
    };
    let is_name = path.contains(|it: char| it.is_ascii_alphabetic()) && !path.starts_with([' ', '\t', '[']);
    let is_path = match is_numbered {
        true => {
            !rest[1..].starts_with('0') && (path.contains(['/', '.', '\\']) || !path.contains([' ', '-']))
        }
        false => path.contains(['/', '.']) && !path.contains([' ', '"', '(']) && !is_context(),
    };
    // Neither a time of day nor a name such as `test.py::case` divides a path from a hit.
    let is_time =
        is_numbered && path.ends_with(|it: char| it.is_ascii_digit()) && rest.get(3..4) == Some(":");
    (is_name && is_path && !is_time && !rest.starts_with("::")).then_some(path)
}

/// Whether a line starts as a hit does under its file's name: `7:text`.
pub fn is_numbered(line: &str) -> bool {
    is_numbered_with(line, ':')
}

fn is_numbered_with(line: &str, separator: char) -> bool {
    let rest = line.trim_start_matches(|it: char| it.is_ascii_digit());
    rest.len() < line.len() && rest.starts_with(separator)
}

/// Whether `line` is a file's name, above its first hit.
pub fn heads_hits(line: &str, next: &str) -> bool {
    let name = line.trim_end();
    (is_numbered(next) || is_numbered_with(next, '-'))
        && name.len() <= LONGEST_PATH
        && name.contains(['/', '.'])
        && !name.contains([':', ' '])
        && !is_numbered_with(name, '-')
}

/// Lines that are no hits, such as context, go with the file above them.
fn files(text: &str) -> impl Iterator<Item = File<'_>> {
    let (mut lines, mut file, mut rest) = (lines(text).enumerate().peekable(), None::<File<'_>>, text);
    std::iter::from_fn(move || {
        while let Some((index, line)) = lines.next() {
            let is_headed = lines.peek().is_some_and(|(_, next)| heads_hits(line, next));
            let path = if is_headed { Some(line.trim_end()) } else { path_of(line) };
            let new = path.map(|path| File {
                path,
                index,
                rest,
                lines: 1,
                hits: usize::from(!is_headed),
                is_headed,
            });
            rest = &rest[line.len()..];
            match (&mut file, new) {
                (Some(file), new) if new.as_ref().is_none_or(|new| new.path == file.path) => {
                    file.lines += 1;
                    file.hits += usize::from(new.is_some() || (file.is_headed && is_numbered(line)));
                }
                (Some(_), new) => return std::mem::replace(&mut file, new),
                (None, new) => file = new,
            }
        }
        file.take()
    })
}

impl<'a> SearchViewer<'a> {
    pub fn new(text: &'a str, setting: Setting<'_>) -> Self {
        let (mut kept, mut count) = (Vec::new(), 0);
        let entries = files(text).map(|file| {
            let text = format!("{} ({})", file.path, counted(file.hits, "hits"));
            let entry = Entry { index: file.index, level: 0, text: text.into() };
            count += 1;
            kept.extend((count * GAP_BYTES <= setting.reach).then_some(file));
            entry
        });
        let outline = Outline::of_files("files", entries);

        let mut hits: Vec<_> = kept.iter().map(|file| picks_of(file)).collect();
        let (mut picks, mut bytes, mut first_hits) = (Vec::new(), 0, None);
        // What stands above the first file, such as the number of matches.
        let preface = lines(text).enumerate().take(kept.first().map_or(0, |file| file.index.min(3)));
        picks.extend(
            preface
                .filter(|(_, line)| !kept.first().is_some_and(|file| line.starts_with(file.path)))
                .map(|line| pick(line, None)),
        );
        while !hits.is_empty() && bytes <= setting.reach {
            hits.retain_mut(|hits| {
                let pick = hits.next();
                bytes += pick.as_ref().map_or(0, |pick| pick.line.text.len());
                pick.map(|pick| picks.push(pick)).is_some()
            });
            first_hits.get_or_insert(bytes + count * (2 * GAP_BYTES));
        }
        Self { total: count_lines(text), files: count, picks, first_hits: first_hits.unwrap_or(0), outline }
    }

    pub fn draw(&self, size: usize) -> View {
        // If a hit of each file does not fit, their names come first.
        let is_each_shown = self.first_hits <= size;
        let summary = if is_each_shown {
            String::new()
        } else {
            self.outline.draw_whole(size - size / 32).unwrap_or_else(|| self.outline.draw(size - size / 8))
        };
        let markers = if is_each_shown { self.files * GAP_BYTES } else { size / 32 };
        let chosen = choose(&self.picks, size.saturating_sub(summary.len() + markers), 0);
        let (mut data, mut next) = (String::new(), 0);
        for (&index, text) in chosen.iter().chain([(&self.total, &"")]) {
            if next < index {
                let _ = writeln!(data, "{}", gap(&numbered(next..index, "lines")));
            }
            let _ = writeln!(data, "{text}");
            next = index + 1;
        }
        data.truncate(data.trim_end_matches('\n').len());
        let which = if is_each_shown { "each" } else { "some" };
        let notice = format!(
            "Shown: {} of them, the first hits in {which} of {}.",
            grouped(chosen.len()),
            counted(self.files, "files")
        );
        let view = View::new(data, Extent { unit: "lines", total: self.total, shown: chosen.len() }, notice);
        View { summary, unmarked: None, origins: origins(&chosen), ..view }
    }
}

/// A file's hits, and then their context.
fn picks_of<'a>(file: &File<'a>) -> impl Iterator<Item = Pick> + use<'a> {
    let mut lines = (file.index..).zip(lines(file.rest).take(file.lines));
    let heading = file.is_headed.then(|| lines.next()).flatten();
    let path = file.path;
    let is_hit =
        move |line: &str| if heading.is_some() { is_numbered(line) } else { path_of(line).is_some() };
    let is_context =
        move |line: &str| !is_hit(line) && (line.starts_with(path) || is_numbered_with(line, '-'));
    let hits = lines.clone().filter(move |(_, line)| is_hit(line));
    hits.chain(lines.filter(move |(_, line)| is_context(line))).map(move |line| pick(line, heading))
}

fn pick(line: (usize, &str), heading: Option<(usize, &str)>) -> Pick {
    let shown = |(index, line): (usize, &str)| Line {
        index,
        text: shortened(line, LONGEST_HIT + path_of(line).map_or(0, str::len)),
    };
    Pick { line: shown(line), heading: heading.map(shown), is_filler: false }
}
