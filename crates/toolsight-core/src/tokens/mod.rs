//! Estimates how many tokens a text takes, without a vocabulary.
//!
//! Tokenizers first split text into runs of letters, digits, signs and space, and never join across them. So
//! the estimate charges for the start of each run, and for each character by what comes just before it.

mod ascii;
mod costs;

use self::costs::Wide;
use crate::Body;
use crate::text::head;

/// A long text is estimated from evenly spaced windows of this many bytes.
const WINDOW: usize = 1 << 10;
const WINDOWS: usize = 128;
/// How much is read between two looks at the sum.
const STRETCH: usize = 1 << 10;

/// About how many tokens `text` takes. It errs on the high side, but is never more than the text's bytes.
///
/// ```
/// assert!((4..=6).contains(&toolsight_core::tokens::estimate("The ferry has left.")));
/// ```
pub fn estimate(text: &str) -> usize {
    estimate_up_to(text, WINDOWS, usize::MAX)
}

/// Whether the [`estimate`] is at most `tokens`. It stops reading once it is not.
pub fn fits(text: &str, tokens: usize) -> bool {
    text.len() <= tokens || estimate_up_to(text, WINDOWS, tokens) <= tokens
}

/// An estimate from fewer windows, for the figures that are reported of every call and that nothing depends on.
pub fn roughly(text: &str) -> usize {
    estimate_up_to(text, WINDOWS / 4, usize::MAX)
}

/// About how many tokens all of a result's data takes.
pub fn roughly_in(body: &Body) -> usize {
    body.extras.iter().map(|section| roughly(&section.text)).sum::<usize>() + roughly(&body.main)
}

/// The estimate, or else some number over `most`.
fn estimate_up_to(text: &str, windows: usize, most: usize) -> usize {
    let read = windows * WINDOW;
    if text.len() <= read {
        return hundredths(text, most.saturating_mul(100)).div_ceil(100).min(text.len());
    }
    let scaled = |sampled: usize| (sampled as f64 / 100.0 * text.len() as f64 / read as f64) as usize;
    let mut sampled = 0;
    for index in 0..windows {
        let rest = &text[text.floor_char_boundary(text.len() / windows * index)..];
        sampled += hundredths(head(rest, WINDOW), usize::MAX);
        if scaled(sampled) > most {
            break;
        }
    }
    scaled(sampled).min(text.len())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Sign,
    Space,
    Break,
}

/// The run of like characters that the text so far ends with.
struct Run {
    class: Class,
    length: usize,
    last: char,
    follows_space: bool,
}

/// It stops once the sum is over `most`.
fn hundredths(mut text: &str, most: usize) -> usize {
    let (mut run, mut sum) = (Run::START, 0);
    while sum <= most {
        let (count, cost) = ascii::read(&mut run, &text.as_bytes()[..text.len().min(STRETCH)]);
        let mut rest = text[count..].chars();
        let Some(character) = rest.next() else { return sum + cost };
        (sum, text) = (sum + cost + run.advance(character), rest.as_str());
    }
    sum
}

impl Run {
    const START: Self = Self { class: Class::Break, length: 1, last: '\n', follows_space: false };

    /// Adds a character, and returns its cost.
    fn advance(&mut self, character: char) -> usize {
        let (class, cost) = self.price(character);
        if class != self.class {
            (self.follows_space, self.class, self.length) = (self.class == Class::Space, class, 0);
        }
        (self.length, self.last) = (self.length + 1, character);
        cost
    }

    fn price(&self, character: char) -> (Class, usize) {
        let place = |class| if self.class == class { self.length } else { 0 };
        match character {
            'a'..='z' | 'A'..='Z' => (Class::Letter, self.letter(character)),
            // Digits go in threes, and do not take in the space before them.
            '0'..='9' if self.class == Class::Space => (Class::Digit, 210),
            '0'..='9' => (Class::Digit, if place(Class::Digit) % 3 == 0 { 105 } else { 0 }),
            ' ' | '\t' => match place(Class::Space) {
                0 => (Class::Space, if character == '\t' { 10 } else { 0 }),
                1 => (Class::Space, 94),
                _ if character != self.last => (Class::Space, 55),
                _ => (Class::Space, if character == '\t' { 7 } else { 3 }),
            },
            '\n' | '\r' => match self.class {
                Class::Sign => (Class::Break, 0),
                Class::Break if [self.last, character] == ['\r'; 2] => (Class::Break, 50),
                Class::Break => (Class::Break, 10),
                _ => (Class::Break, 118),
            },
            _ if character.is_ascii_control() => (Class::Sign, 100),
            _ if character.is_ascii() => (Class::Sign, self.sign(character)),
            _ => match costs::wide(character, place(Class::Letter)) {
                Wide::Letter(cost) if self.class != Class::Letter => (Class::Letter, cost + 60),
                Wide::Letter(cost) | Wide::Ideograph(cost) => (Class::Letter, cost),
                Wide::Sign(_) if character == self.last && "─━═█—…".contains(character) => {
                    (Class::Sign, 30)
                }
                Wide::Sign(cost) => (Class::Sign, cost),
            },
        }
    }

    fn letter(&self, letter: char) -> usize {
        match self.class {
            Class::Letter if !self.last.is_ascii() => 0,
            Class::Letter if letter.is_ascii_uppercase() && self.last.is_ascii_lowercase() => 76,
            Class::Letter => {
                let capital = if letter.is_ascii_uppercase() { 7 } else { 0 };
                costs::letter_pair(self.last as u8, letter as u8)
                    + capital
                    + if self.length >= 8 { 12 } else { 0 }
            }
            // A lone sign, as in `a.b` or `a_b`, mostly joins the word after it.
            Class::Sign if self.length == 1 && !self.follows_space => 10,
            Class::Sign => 77,
            Class::Space => 70,
            Class::Digit => 124,
            Class::Break => 128,
        }
    }

    fn sign(&self, sign: char) -> usize {
        let is_separator = |sign| matches!(sign, '"' | ',' | ':' | ';');
        let is_pair = matches!((self.last, sign), ('(', ')') | ('[', ']') | ('{', '}'));
        match self.class {
            Class::Sign if sign == self.last && self.length >= 4 => costs::repeated_sign(sign),
            Class::Sign if sign == self.last => 10,
            // No idiom of code or JSON is this long.
            Class::Sign if self.length >= 8 => 72,
            Class::Sign if self.length < 3 && (is_pair || is_separator(sign) || is_separator(self.last)) => 5,
            Class::Sign => 38,
            _ => 99,
        }
    }
}
