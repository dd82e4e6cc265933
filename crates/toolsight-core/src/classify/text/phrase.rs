//! Lists of words, and the patterns in which phrases are written.
//!
//! A pattern's terms are `word`, `either|or`, `optional?`, `~suffix|or`, `_` (any word), `*` (a few words or none),
//! `#` (a number), `@` (an echoed argument), `^` (the start) and `$` (the end).

/// How many words a `*` may skip.
const LONGEST_GAP: usize = 7;

/// The numbers that a pattern's `#` terms matched, in order.
pub type Numbers = [f64; 3];

/// A list from a data file, or a short one in a string, parted by spaces or bars.
pub trait WordList: Copy {
    fn holds_bytes(self, word: &[u8]) -> bool;

    fn holds(self, word: &str) -> bool {
        self.holds_bytes(word.as_bytes())
    }
}

impl WordList for &[&str] {
    fn holds_bytes(self, word: &[u8]) -> bool {
        self.iter().any(|it| it.len() == word.len() && it.bytes().eq(word.iter().copied()))
    }
}

impl WordList for &str {
    fn holds_bytes(self, word: &[u8]) -> bool {
        let list = self.as_bytes();
        let is_edge = |at: usize| list.get(at).is_none_or(|byte| matches!(byte, b' ' | b'|'));
        let is_at = |at: usize| {
            is_edge(at.wrapping_sub(1)) && is_edge(at + word.len()) && list[at..].starts_with(word)
        };
        word.first().is_some_and(|&first| memchr::memchr_iter(first, list).any(is_at))
    }
}

/// A pattern from a data file.
#[derive(Debug)]
pub struct Phrase {
    pub pattern: &'static str,
    /// For each term that cannot be left out, the [bits](bit) of its words. Most texts lack one, and are not searched.
    pub needs: &'static [u128],
}

/// A word's place in a Bloom filter.
pub const fn bit(word: &str) -> u128 {
    match word.as_bytes() {
        [first, .., last] => 1 << ((*first as usize * 29 + *last as usize * 5 + word.len() * 47) % 128),
        _ => 1,
    }
}

/// Phrases from a data file, or a few patterns in a string, parted by commas.
pub trait Phrases<'p>: Copy {
    /// The patterns that may occur among words with these bits.
    fn candidates(self, present: u128) -> impl Iterator<Item = &'p str>;
}

impl<'p> Phrases<'p> for &'p [Phrase] {
    fn candidates(self, present: u128) -> impl Iterator<Item = &'p str> {
        self.iter().filter(move |it| it.needs.iter().all(|need| need & present != 0)).map(|it| it.pattern)
    }
}

impl<'p> Phrases<'p> for &'p str {
    fn candidates(self, _: u128) -> impl Iterator<Item = &'p str> {
        self.split(',').map(str::trim_ascii)
    }
}

/// The numbers in each occurrence of a phrase among words that are each followed by a space.
pub(super) fn occurrences(phrase: &str, words: &str) -> impl Iterator<Item = Numbers> {
    let (terms, places) = phrase.strip_prefix("^ ").map_or((phrase, usize::MAX), |terms| (terms, 1));
    let (first, others) = first_word(terms);
    let starts =
        std::iter::successors(Some(words), |rest| Some(first_word(rest).1).filter(|rest| !rest.is_empty()));
    starts.take(places).filter_map(move |rest| {
        let mut numbers = Numbers::default();
        match_terms(first, others, rest, &mut numbers).then_some(numbers)
    })
}

fn first_word(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| byte == b' ');
    end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}

fn match_terms(term: &str, others: &str, text: &str, numbers: &mut [f64]) -> bool {
    let then = |text: &str, numbers: &mut [f64]| {
        let (term, others) = first_word(others);
        term.is_empty() || match_terms(term, others, text, numbers)
    };
    let (word, rest) = first_word(text);
    match term.as_bytes() {
        b"$" => text.is_empty(),
        b"*" => std::iter::successors(Some(text), |text| (!text.is_empty()).then(|| first_word(text).1))
            .take(LONGEST_GAP + 1)
            .any(|text| then(text, numbers)),
        [.., b'?'] => match_terms(&term[..term.len() - 1], others, text, numbers) || then(text, numbers),
        _ if word.is_empty() => false,
        b"_" => word != ":" && then(rest, numbers),
        b"#" => {
            let number = word.parse().ok().filter(|_| word.as_bytes()[0].is_ascii_digit());
            number.zip(numbers.split_first_mut()).is_some_and(|(number, (slot, later))| {
                *slot = number;
                then(rest, later)
            })
        }
        [b'~', ..] => {
            let (suffix, words) = term[1..].split_once('|').unwrap_or((&term[1..], ""));
            (word.ends_with(suffix) || words.holds(word)) && then(rest, numbers)
        }
        _ => term.holds(word) && then(rest, numbers),
    }
}
