//! The outline of a diff: every file, with the lines that it gains and loses.

use super::outline::{Entry, Outline};
use crate::fit::text::{head, lines};

/// Whether this line is the first of a file's changes, or of a hunk.
pub fn opens_change(line: &str) -> bool {
    line.starts_with("diff --git ") || line.starts_with("@@ -")
}

#[derive(Default)]
struct File<'a> {
    index: usize,
    path: &'a str,
    has_hunks: bool,
    added: usize,
    removed: usize,
}

impl<'a> File<'a> {
    fn entry(self) -> Entry<'a> {
        Entry {
            index: self.index,
            level: 0,
            text: format!("{} +{} -{}", self.path, self.added, self.removed).into(),
        }
    }
}

pub fn outline(text: &str) -> Outline<'_> {
    let (mut lines, mut file) = (lines(text).enumerate().peekable(), None::<File<'_>>);
    // The old and the new lines that the hunk still has. Within them, `--- x` is a removed line.
    let mut left = (0_usize, 0_usize);
    let files = std::iter::from_fn(|| {
        while let Some((index, line)) = lines.next() {
            let path = match (&mut file, line.as_bytes()[0]) {
                (Some(file), sign @ (b'+' | b'-' | b' ' | b'\n' | b'\r')) if left != (0, 0) => {
                    file.added += usize::from(sign == b'+');
                    file.removed += usize::from(sign == b'-');
                    left.0 = left.0.saturating_sub(usize::from(sign != b'+'));
                    left.1 = left.1.saturating_sub(usize::from(sign != b'-'));
                    continue;
                }
                (Some(file), b'@') if opens_change(line) => {
                    (file.has_hunks, left) = (true, hunk_sizes(line));
                    continue;
                }
                (_, b'd') if opens_change(line) => {
                    line.rsplit_once(" b/").map_or(&line[11..], |(_, path)| path)
                }
                // Without git's header, a file starts at its two names.
                (file, b'-') if file.as_ref().is_none_or(|file| file.has_hunks) => {
                    let new = lines.peek().and_then(|(_, next)| next.strip_prefix("+++ "));
                    let Some((old, new)) = line.strip_prefix("--- ").zip(new) else { continue };
                    if new.starts_with("/dev/null") { old } else { new }
                }
                _ => continue,
            };
            left = (0, 0);
            let path = head(path, 140).split('\t').next().unwrap_or_default().trim_end();
            if let Some(done) = file.replace(File { index, path, ..File::default() }) {
                return Some(done);
            }
        }
        file.take()
    });
    Outline::of_files("files with their added and removed lines", files.map(File::entry))
}

/// The two counts of `@@ -7,3 +7,4 @@`. One that is left out is 1.
fn hunk_sizes(line: &str) -> (usize, usize) {
    let size = |range: &str| range.split_once(',').map_or(1, |(_, size)| size.parse().unwrap_or(0));
    let mut sizes = line.split(' ').skip(1).map(size);
    (sizes.next().unwrap_or(0), sizes.next().unwrap_or(0))
}
