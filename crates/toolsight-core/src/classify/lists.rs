//! Lists of words, parted by spaces or bars.
//!
//! Judging a healthy result is mostly asking whether its keys are in some list, and nearly always they are
//! not. So each list gets a Bloom filter when it is first used, which is found again by the list's address.

use std::sync::OnceLock;

use crate::text::block::{Block, WIDTH, places};

const SLOTS: usize = 1024;
const FILTER_BITS: usize = 320;

/// What was made of a constant text, found again by the text's address and length.
pub(super) struct Prepared<T>([OnceLock<((usize, usize), T)>; SLOTS]);

impl<T> Prepared<T> {
    pub const fn new() -> Self {
        Self([const { OnceLock::new() }; SLOTS])
    }

    /// `None` if other texts have taken the slots for this one.
    #[inline]
    pub fn get(&self, text: &'static str, make: impl Fn() -> T) -> Option<&T> {
        let name = (text.as_ptr().addr(), text.len());
        let first = name.0.wrapping_mul(0x9e37_79b1) >> 12;
        let mut slots =
            (0..8).map(|step| self.0[first.wrapping_add(step) % SLOTS].get_or_init(|| (name, make())));
        slots.find(|(owner, _)| *owner == name).map(|(_, made)| made)
    }
}

/// With its address and lock, a filter fills one line of the cache.
static FILTERS: Prepared<[u64; FILTER_BITS / 64]> = Prepared::new();

/// A word's hash.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hash(u32);

impl Hash {
    pub const EMPTY: Self = Self(0);

    /// The hash of the word with one more byte.
    pub const fn then(self, byte: u8) -> Self {
        Self((self.0 ^ byte as u32).wrapping_mul(0x9e37_79b1))
    }

    pub fn mark(self) -> Mark {
        Mark { first: (((self.0 >> 16) as usize * FILTER_BITS) >> 16) as u16, second: (self.0 >> 10) as u8 }
    }
}

/// A word's bits in every filter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    first: u16,
    /// Another bit, in the same 64 as the first.
    second: u8,
}

impl Mark {
    pub fn of(word: &[u8]) -> Self {
        word.iter().copied().fold(Hash::EMPTY, Hash::then).mark()
    }

    /// The word's bit in a filter that is one number.
    pub fn bit(self) -> u128 {
        1 << (self.first % 128)
    }

    fn place(self) -> (usize, u64) {
        (usize::from(self.first / 64), 1 << (self.first % 64) | 1 << (self.second % 64))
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
    #[inline(never)]
    pub fn of(words: &'static str) -> Self {
        let build = || {
            let mut filter = [0; _];
            for word in words.as_bytes().split(|&byte| is_parting(byte)) {
                let (index, bits) = Mark::of(word).place();
                filter[index] |= bits;
            }
            filter
        };
        Self { words, filter: FILTERS.get(words, build) }
    }

    /// Whether it holds the word that has this mark.
    #[inline]
    pub fn holds_marked<'w>(self, mark: Mark, word: impl FnOnce() -> &'w str) -> bool {
        let (index, bits) = mark.place();
        self.filter.is_none_or(|filter| filter[index] & bits == bits) && is_listed(self.words, word())
    }

    pub fn holds(self, word: &str) -> bool {
        self.holds_marked(Mark::of(word.as_bytes()), || word)
    }
}

/// Whether a list holds a word, without the help of a filter.
#[inline(never)]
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
    Block::all(list).any(|(start, block)| places(block.equal_to(first)).any(|at| is_entry(start + at)))
}

const fn is_parting(byte: u8) -> bool {
    matches!(byte, b' ' | b'|')
}
