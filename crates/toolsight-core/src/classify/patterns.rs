//! The phrase patterns in which conventions are written.
//!
//! A phrase's terms are `word`, `either|or`, `optional?`, `~suffix|or`, `_` (any word), `*` (a few words or none),
//! `#` (a number), `@` (an echoed argument), `^` (the start) and `$` (the end). Most phrases need a word that
//! a text lacks, so each list is indexed by those words when it is first used.

use super::lists::{Mark, Prepared, is_listed};

/// How many words a `*` may skip.
const LONGEST_GAP: usize = 7;

/// The numbers that a phrase's `#` terms matched, in order.
pub(super) type Numbers = [f64; 3];

struct Phrase {
    text: &'static str,
    /// The marks of the words that may stand for each term that cannot be left out.
    needs: Vec<u128>,
}

static INDEXES: Prepared<Vec<Phrase>> = Prepared::new();

/// A filter of some words.
pub(super) fn marks<'a>(words: impl Iterator<Item = &'a str>) -> u128 {
    words.fold(0, |marks, word| marks | Mark::of(word.as_bytes()).bit())
}

/// The phrases that may occur among words with these marks.
pub(super) fn candidates(phrases: &'static str, present: u128) -> impl Iterator<Item = &'static str> {
    let each = move || phrases.split(',').map(str::trim);
    let indexed = |text: &'static str| {
        let is_needed =
            |term: &&str| !term.ends_with('?') && !term.starts_with(['^', '$', '*', '_', '#', '~']);
        Phrase { text, needs: text.split(' ').filter(is_needed).map(|term| marks(term.split('|'))).collect() }
    };
    let index = INDEXES.get(phrases, || each().map(indexed).collect());
    let possible =
        index.into_iter().flatten().filter(move |it| it.needs.iter().all(|need| need & present != 0));
    possible.map(|phrase| phrase.text).chain(index.is_none().then(each).into_iter().flatten())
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
            (word.ends_with(suffix) || is_listed(words, word)) && then(rest, numbers)
        }
        _ => is_listed(term, word) && then(rest, numbers),
    }
}
