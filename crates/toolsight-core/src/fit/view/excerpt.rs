//! The part of a text that a verdict picked out, with the frames of the user's own code if it is a stack trace.

use std::collections::BTreeMap;

use super::picks::shortened;
use crate::fit::log::{Frame, frame};
use crate::fit::text::{head, lines, offset_in};

/// How many lines are searched at each end of the text, and how many frames' lines are kept from each.
const SEARCHED_LINES: usize = 300;
const FRAME_LINES: usize = 8;
const LONGEST_FRAME: usize = 300;
/// With more lines than this beside its frames, a text is a log that has a trace, and more may matter in it.
const MOST_OTHER_LINES: usize = 15;
/// An excerpt with frames is worth its notice only if it saves this many bytes.
const WORTHWHILE_BYTES: usize = 400;

/// The excerpt and the frames, in the order that they have in `text`; `None` if they should not stand in for it.
pub fn with_own_frames(excerpt: &str, text: &str) -> Option<String> {
    let first = lines(text).take(SEARCHED_LINES);
    let last = text.split_inclusive('\n').rev().take(SEARCHED_LINES);
    let filled = first.chain(last).filter(|line| head(line, LONGEST_FRAME).contains(char::is_alphanumeric));
    let searched: BTreeMap<_, _> =
        filled.map(|line| (offset_in(text, line), (line, frame(text, line)))).collect();
    let others = searched.values().filter(|(_, frame)| frame.is_none()).count();
    if others > MOST_OTHER_LINES && others < searched.len() {
        return None;
    }
    let own = || {
        searched
            .iter()
            .filter(|(_, (line, frame))| *frame == Some(Frame::Own) && !excerpt.contains(line.trim()))
    };
    let ends = own().take(FRAME_LINES).chain(own().rev().take(FRAME_LINES));
    let mut shown: BTreeMap<_, _> =
        ends.map(|(&at, (line, _))| ((at, 1), shortened(line, LONGEST_FRAME))).collect();
    let opening = excerpt.trim().lines().next().unwrap_or_default();
    shown.insert((text.rfind(opening).unwrap_or(0), 0), excerpt.to_owned());
    let shown = shown.into_values().collect::<Vec<_>>().join("\n");
    (shown == excerpt || shown.len() + WORTHWHILE_BYTES <= text.len()).then_some(shown)
}
