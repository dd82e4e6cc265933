//! Single lines of a text in order of importance, of which a view shows as many as fit.

use std::collections::BTreeMap;

use super::Origin;
use crate::fit::blob;
use crate::fit::text::{counted, gap, head, tail, without_ending};

/// About what a line's number and its ending take.
const LINE_BYTES: usize = 7;

/// A line as it would be shown, with its index in the text.
#[derive(Clone, Debug)]
pub struct Line {
    pub index: usize,
    pub text: String,
}

#[derive(Debug)]
pub struct Pick {
    pub line: Line,
    /// What the line stands under. The line is never shown without it.
    pub heading: Option<Line>,
    /// Whether the line is only worth showing if there is room to spare.
    pub is_filler: bool,
}

/// The first picks that fit in `size` bytes, of which filler takes at most `filler_size`, by their index.
pub fn choose(picks: &[Pick], size: usize, filler_size: usize) -> BTreeMap<usize, &str> {
    let (mut chosen, mut room, mut filler_room) = (BTreeMap::new(), size, filler_size);
    for pick in picks {
        let lines = || pick.heading.iter().chain([&pick.line]);
        let is_new = |line: &&Line| !chosen.contains_key(&line.index);
        let cost: usize = lines().filter(is_new).map(|line| line.text.len() + LINE_BYTES).sum();
        if cost > room {
            break;
        }
        if pick.is_filler {
            let Some(left) = filler_room.checked_sub(cost) else { continue };
            filler_room = left;
        }
        room -= cost;
        chosen.extend(lines().map(|line| (line.index, &*line.text)));
    }
    chosen
}

/// Where the lines that [`choose`] gave come from.
pub fn origins(chosen: &BTreeMap<usize, &str>) -> Vec<Origin> {
    vec![Origin::Lines(chosen.keys().copied().collect())]
}

/// A line without its ending, in about `size` bytes. Its end stays too, since a reason often comes last.
pub fn shortened(line: &str, size: usize) -> String {
    let line = blob::named(without_ending(line));
    // A marker would take as much room as it saves.
    if line.len() <= size + 40 {
        return line.into_owned();
    }
    let (start, end) = (head(&line, size - size / 4), tail(&line, size / 4));
    [start, &gap(&counted(line.len() - start.len() - end.len(), "bytes")), end].concat()
}
