//! Text reduced to plain words, and the phrase patterns in which conventions are written.
//!
//! `PermissionDenied`, `PERMISSION_DENIED` and "Permission denied" are the same two words, so one
//! phrase covers codes, type names and prose. Phrases need no compiling, which keeps start-up free.

use super::lists::List;
pub(super) use super::lists::is_listed;

pub(super) use crate::text::{head, tail};

/// Stands for an echoed argument in the text given to [`Words::of`].
pub(super) const ECHO: char = '\u{1}';
/// How many words a `*` may skip.
const LONGEST_GAP: usize = 7;

/// The numbers that a phrase's `#` terms matched, in order.
pub(super) type Numbers = [f64; 3];

/// Lower-case words, each followed by one space. A colon that ends a label is a word too.
#[derive(Clone, Debug, Default)]
pub(super) struct Words(String);

impl Words {
    /// Paths and URLs are left out: the words inside them say nothing about what happened.
    pub fn of(text: &str) -> Self {
        let mut words = Self(String::with_capacity(text.len() + 8));
        for token in text.split_whitespace() {
            let bare = token.trim_start_matches(['\'', '"', '(', '`', '.', '~']);
            if !(bare.starts_with('/') || bare.contains("://")) {
                words.push_token(token);
            } else if bare.contains(ECHO) {
                words.0.push_str("@ ");
            }
            if token.trim_end_matches('*').ends_with(':') {
                words.0.push_str(": ");
            }
        }
        words
    }

    fn push_token(&mut self, token: &str) {
        let mut characters = token.chars().peekable();
        let mut previous = ' ';
        while let Some(current) = characters.next() {
            let next = characters.peek().copied().unwrap_or(' ');
            let in_number = previous.is_ascii_digit() && next.is_ascii_digit();
            match current {
                ',' if in_number => {}
                '.' if in_number => self.0.push('.'),
                '\'' | '’' if previous == 'n' && next == 't' => {
                    characters.next();
                    if !self.0.ends_with("can") {
                        self.0.pop();
                    }
                    self.0.push_str(" not");
                }
                ECHO => {
                    self.end_word();
                    self.0.push_str("@ ");
                }
                _ if current.is_alphanumeric() => {
                    let hump = previous.is_lowercase() || (previous.is_uppercase() && next.is_lowercase());
                    if (current.is_uppercase() && hump)
                        || (previous.is_ascii_digit() && current.is_alphabetic())
                    {
                        self.end_word();
                    }
                    self.0.push(current.to_ascii_lowercase());
                }
                _ => self.end_word(),
            }
            previous = current;
        }
        self.end_word();
    }

    fn end_word(&mut self) {
        if self.0.ends_with("cannot") {
            self.0.insert(self.0.len() - 3, ' ');
        }
        if !self.0.is_empty() && !self.0.ends_with(' ') {
            self.0.push(' ');
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    /// The words before the first colon.
    pub fn first_clause(&self) -> Self {
        Self(self.0.split(": ").next().unwrap_or_default().to_owned())
    }

    /// Whether any word is in the list.
    pub fn any_of(&self, list: &'static str) -> bool {
        let list = List::of(list);
        self.iter().any(|word| list.holds(word))
    }

    /// Whether any of the comma-separated phrases occurs. A phrase's terms are `word`, `either|or`,
    /// `optional?`, `~suffix|or`, `_` (any word), `*` (a few words or none), `#` (a number), `@` (an echoed
    /// argument), `^` (the start) and `$` (the end).
    pub fn has(&self, phrases: &str) -> bool {
        self.matches(phrases).next().is_some()
    }

    /// The numbers in the first phrase that occurs.
    pub fn numbers(&self, phrases: &str) -> Option<Numbers> {
        self.matches(phrases).next()
    }

    /// The numbers in each occurrence of each phrase.
    pub fn matches<'a>(&'a self, phrases: &'a str) -> impl Iterator<Item = Numbers> + 'a {
        phrases.split(',').map(str::trim).flat_map(move |phrase| {
            let (terms, places) = phrase.strip_prefix("^ ").map_or((phrase, usize::MAX), |terms| (terms, 1));
            let (first, others) = first_word(terms);
            let starts = std::iter::successors(Some(self.0.as_str()), |rest| {
                Some(first_word(rest).1).filter(|rest| !rest.is_empty())
            });
            starts.take(places).filter_map(move |rest| {
                let mut numbers = Numbers::default();
                match_terms(first, others, rest, &mut numbers).then_some(numbers)
            })
        })
    }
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

/// The trimmed lines that are not blank.
pub(super) fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn codes_names_and_prose_become_the_same_words() {
        assert_eq!(
            Words::of("HTTPError: NOT_FOUND, can't open /a/b").0,
            "http error : not found can not open "
        );
        assert_eq!(
            Words::of("Doesn't fit 1,500ms; cannot wait 1.5s").0,
            "does not fit 1500 ms can not wait 1.5 s "
        );
    }

    #[test]
    fn phrases_match_by_position() {
        let words = Words::of("Error reading: showing 5 of about 42 rows");
        assert_eq!(words.numbers("page #, # of _? # rows $"), Some([5.0, 42.0, 0.0]));
        assert!(words.has("^ error ~ing : * rows|items"));
        assert!(!words.has("^ reading, show, # of # rows, showing $"));
    }
}
