//! Text reduced to plain words.
//!
//! `PermissionDenied`, `PERMISSION_DENIED` and "Permission denied" are the same two words, so one
//! phrase covers codes, type names and prose.

use super::phrase::{Numbers, Phrases, WordList, bit, occurrences};

/// Stands for an echoed argument in the text given to [`Words::of`].
pub const ECHO: char = '\u{1}';

/// Lower-case words, each followed by one space. A colon that ends a label is a word too.
#[derive(Clone, Debug, Default)]
pub struct Words {
    text: String,
    /// A Bloom filter of the words.
    bits: u128,
}

impl Words {
    /// Paths and URLs are left out: the words inside them say nothing about what happened.
    pub fn of(text: &str) -> Self {
        let mut words = Self { text: String::with_capacity(text.len() + 8), ..Self::default() };
        for token in text.split_whitespace() {
            let bare = token.trim_start_matches(['\'', '"', '(', '`', '.', '~']);
            if !(bare.starts_with('/') || bare.contains("://")) {
                words.push_token(token);
            } else if bare.contains(ECHO) {
                words.text.push_str("@ ");
            }
            if token.trim_end_matches('*').ends_with(':') {
                words.text.push_str(": ");
            }
        }
        Self { bits: words.iter().fold(0, |bits, word| bits | bit(word)), ..words }
    }

    fn push_token(&mut self, token: &str) {
        let mut characters = token.chars().peekable();
        let mut previous = ' ';
        while let Some(current) = characters.next() {
            let next = characters.peek().copied().unwrap_or(' ');
            let in_number = previous.is_ascii_digit() && next.is_ascii_digit();
            match current {
                ',' if in_number => {}
                '.' if in_number => self.text.push('.'),
                '\'' | '’' if previous == 'n' && next == 't' => {
                    characters.next();
                    if !self.text.ends_with("can") {
                        self.text.pop();
                    }
                    self.text.push_str(" not");
                }
                ECHO => {
                    self.end_word();
                    self.text.push_str("@ ");
                }
                _ if current.is_alphanumeric() => {
                    let hump = previous.is_lowercase() || (previous.is_uppercase() && next.is_lowercase());
                    if (current.is_uppercase() && hump)
                        || (previous.is_ascii_digit() && current.is_alphabetic())
                    {
                        self.end_word();
                    }
                    self.text.push(current.to_ascii_lowercase());
                }
                _ => self.end_word(),
            }
            previous = current;
        }
        self.end_word();
    }

    fn end_word(&mut self) {
        if self.text.ends_with("cannot") {
            self.text.insert(self.text.len() - 3, ' ');
        }
        if !self.text.is_empty() && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.text.split_ascii_whitespace()
    }

    /// Whether any word is in the list.
    pub fn any_of(&self, list: impl WordList) -> bool {
        self.iter().any(|word| list.holds(word))
    }

    pub fn has<'p>(&self, phrases: impl Phrases<'p>) -> bool {
        self.numbers(phrases).is_some()
    }

    /// The numbers in the first phrase that occurs.
    pub fn numbers<'p>(&self, phrases: impl Phrases<'p>) -> Option<Numbers> {
        self.matches(phrases).next()
    }

    /// The numbers in each occurrence of each phrase.
    pub fn matches<'p>(&self, phrases: impl Phrases<'p>) -> impl Iterator<Item = Numbers> {
        phrases.candidates(self.bits).flat_map(|phrase| occurrences(phrase, &self.text))
    }
}

/// Whether a text's first few words hold one of the phrases.
pub fn opens<'p>(text: &str, phrases: impl Phrases<'p>) -> bool {
    Words::of(super::head(text, 60)).has(phrases)
}

/// The trimmed lines that are not blank.
pub fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

pub fn first_line(text: &str) -> &str {
    lines(super::head(text, 400)).next().unwrap_or_default()
}

pub fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.split(['\n', ';']).flat_map(|line| line.split(". "));
    sentences
        .flat_map(|sentence| sentence.split(", "))
        .flat_map(|clause| clause.split(" but "))
        .map(|it| it.trim_start_matches("but "))
}

/// The first place from `from` on where a value stands, and not as a part of a longer word.
pub fn whole_word(text: &str, value: &str, from: usize) -> Option<usize> {
    text[from..].match_indices(value).map(|(at, _)| from + at).find(|&at| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + value.len()..].starts_with(char::is_alphanumeric)
    })
}

/// A text's letters and digits in lower case, which is all that is left the same when a value is tidied.
pub fn letters(text: &str) -> String {
    text.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[test]
fn codes_names_and_prose_become_the_same_words() {
    let words = Words::of("HTTPError: NOT_FOUND, can't open /a/b; cannot wait 1,500ms or 1.5s");
    assert_eq!(words.text, "http error : not found can not open can not wait 1500 ms or 1.5 s ");
    assert_eq!(words.numbers("page #, wait # _? or # s $"), Some([1500.0, 1.5, 0.0]));
    assert!(words.has("^ _ ~or : * open|shut") && !words.has("^ error, ope, wait # or, open $"));
}
