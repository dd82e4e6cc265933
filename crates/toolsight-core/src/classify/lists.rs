//! Lists of words, parted by spaces or bars.
//!
//! Judging a healthy result is mostly asking whether its keys are in some list, and nearly always they are
//! not. So each list gets a Bloom filter when it is first used, which is found again by the list's address.

use std::sync::OnceLock;

use crate::block::{Block, WIDTH, places};

const SLOTS: usize = 1024;
const FILTER_BITS: usize = 320;

/// The address and length of a list, and its filter. With its lock it fills one line of the cache.
type Slot = OnceLock<((usize, usize), [u64; FILTER_BITS / 64])>;

static FILTERS: [Slot; SLOTS] = [const { Slot::new() }; SLOTS];

/// A word's bit in every filter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark(u16);

impl Mark {
    pub fn of(word: &[u8]) -> Self {
        let hash = word.iter().fold(0, |hash: u32, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1));
        Self((((hash >> 16) as usize * FILTER_BITS) >> 16) as u16)
    }

    fn place(self) -> (usize, u64) {
        (usize::from(self.0 / 64), 1 << (self.0 % 64))
    }
}

/// A list that is ready for many questions.
#[derive(Clone, Copy, Debug)]
pub(super) struct List {
    words: &'static str,
    /// `None` if other lists have taken the slots for it.
    filter: Option<&'static [u64; FILTER_BITS / 64]>,
}

impl List {
    pub fn of(words: &'static str) -> Self {
        let name = (words.as_ptr().addr(), words.len());
        let build = || {
            let mut filter = [0; _];
            for word in words.as_bytes().split(|&byte| is_parting(byte)) {
                let (index, bit) = Mark::of(word).place();
                filter[index] |= bit;
            }
            (name, filter)
        };
        let first = name.0.wrapping_mul(0x9e37_79b1) >> 12;
        let mut slots = (0..8).map(|step| FILTERS[first.wrapping_add(step) % SLOTS].get_or_init(build));
        Self { words, filter: slots.find(|(owner, _)| *owner == name).map(|(_, filter)| filter) }
    }

    /// Whether it holds the word that has this mark.
    #[inline]
    pub fn holds_marked<'w>(self, mark: Mark, word: impl FnOnce() -> &'w str) -> bool {
        let (index, bit) = mark.place();
        self.filter.is_none_or(|filter| filter[index] & bit != 0) && is_listed(self.words, word())
    }

    pub fn holds(self, word: &str) -> bool {
        self.holds_marked(Mark::of(word.as_bytes()), || word)
    }
}

/// Whether a list holds a word, without the help of a filter.
pub(super) fn is_listed(list: &str, word: &str) -> bool {
    let (list, word) = (list.as_bytes(), word.as_bytes());
    let Some(&first) = word.first().filter(|_| word.len() <= list.len()) else { return false };
    let is_border = |at: usize| list.get(at).is_none_or(|&byte| is_parting(byte));
    let is_entry = |at: usize| {
        is_border(at.wrapping_sub(1))
            && is_border(at + word.len())
            && list[at..].starts_with(word)
            && !word.iter().copied().any(is_parting)
    };
    if list.len() < WIDTH {
        return (0..=list.len() - word.len()).any(|at| list[at] == first && is_entry(at));
    }
    let mut starts = (0..list.len().div_ceil(WIDTH)).map(|block| block * WIDTH);
    starts.any(|start| places(Block::at(list, start).equal_to(first)).any(|at| is_entry(start + at)))
}

fn is_parting(byte: u8) -> bool {
    matches!(byte, b' ' | b'|')
}
