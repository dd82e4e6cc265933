//! A linear model that tells a failure from other short prose, in many languages.
//!
//! Its features are words, their character n-grams and pairs of nearby words, each hashed to a slot of the weights.
//! `bench/prose_model` trains it, and `features.py` there must stay equal to this file.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::classify::data::messages::NEGATORS;

/// Two signed bytes for each slot, which are read where they lie in the binary.
static WEIGHTS: &[u8; 2 << SLOT_BITS] = include_bytes!("../data/prose_model.bin");
const SLOT_BITS: u32 = 19;
/// What one unit of a weight is worth.
const STEP: f32 = 0.25;

const MOST_CHARACTERS: usize = 240;
const MOST_WORDS: usize = 40;
/// How far apart the words of a pair may stand.
const PAIR_REACH: usize = 4;
/// Pairs are made of this many of a word's first characters, so that its endings do not matter.
const STEM: usize = 5;
/// Gives a feature another slot after a negator.
const NEGATED: u32 = 0x5BD1_E995;
/// Stands for a name: an echoed argument, a quotation, a path or an address.
const NAME: char = crate::classify::text::ECHO;

/// What stands in quotation marks is someone else's wording. A mark within a word is an apostrophe.
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
    let marks = ["\"\"", "``", "“”", "„“", "‘’", "«»", "「」", "『』"].map(|it| it.split_at(it.len() / 2));
    let others = marks.map(|(opening, closing)| format!("|{opening}[^{closing}\n]*{closing}")).concat();
    Regex::new(&format!(r"(?-u:\B)(?:'[^'\n]*'(?-u:\B){others})")).expect("it is valid")
});
/// A run of printable ASCII with a slash, an at sign, or a dot between letters.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[!-~]*(?:[/\\@]|[a-z]\.[a-z])[!-~]*").expect("it is valid"));

/// What the model makes of a text, as natural logarithms of odds: 0 is even, and 3 is 20 to 1.
#[derive(Clone, Copy, Debug)]
pub struct LogOdds {
    /// That it reports a failure or a refusal. A search that found nothing is neither.
    pub failure: f32,
    /// That it says that something is not there.
    pub absence: f32,
}

impl LogOdds {
    pub fn of(text: &str) -> Self {
        let slots = slots(text);
        let sum = |column: usize| {
            let total: i32 = slots.iter().map(|slot| i32::from(WEIGHTS[2 * slot + column] as i8)).sum();
            total as f32 * STEP / (slots.len() as f32).sqrt()
        };
        Self { failure: sum(0), absence: sum(1) }
    }
}

#[derive(Clone, Copy)]
enum Feature {
    Gram = 1,
    Word,
    /// A word of the first clause.
    Opening,
    Adjacent,
    Near,
    /// The first word with a later one.
    First,
}

impl Feature {
    fn slot(self, first: u32, second: u32) -> usize {
        let mixed = first.wrapping_add(self as u32).wrapping_mul(0x9E37_79B1) ^ second;
        (mixed.wrapping_mul(0x85EB_CA6B) >> (32 - SLOT_BITS)) as usize
    }
}

/// FNV-1a over code points.
fn hash(letters: &[char]) -> u32 {
    letters.iter().fold(0x811C_9DC5, |hash, &letter| (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193))
}

fn slots(text: &str) -> Vec<usize> {
    let (mut slots, mut stems) = (Vec::new(), vec![hash(&['^'])]);
    let (mut is_opening, mut is_negated) = (true, false);
    for word in words(text).iter().map(String::as_str).chain(["$"]) {
        let padded: Vec<char> = [" ", word, " "].into_iter().flat_map(str::chars).collect();
        let letters = &padded[1..padded.len() - 1];
        let stem = hash(&letters[..letters.len().min(STEM)]);
        is_opening &= !matches!(word, "." | ":");
        is_negated &= !is_stop(word) && word != "$";
        let polarity = if is_negated { NEGATED } else { 0 };
        let grams = (3..=5).flat_map(|size| padded.windows(size));
        slots.push(Feature::Word.slot(hash(letters), polarity));
        slots.extend(grams.map(|gram| Feature::Gram.slot(hash(gram), polarity)));
        slots.extend(is_opening.then(|| Feature::Opening.slot(stem, polarity)));
        slots.extend((stems.len() > 2).then(|| Feature::First.slot(stems[1], stem)));
        slots.extend(stems.last().map(|&last| Feature::Adjacent.slot(last, stem)));
        slots.extend(stems.iter().rev().take(PAIR_REACH).map(|&near| Feature::Near.slot(near, stem)));
        stems.push(stem);
        is_negated |= NEGATORS.contains(&word);
    }
    slots
}

fn is_stop(word: &str) -> bool {
    matches!(word, "." | "," | ":" | "?")
}

/// Lower-case words and signs. A number is `0`, `4` if it may be a failing HTTP status, or else `1`.
fn words(text: &str) -> Vec<String> {
    let start: String = text.chars().take(MOST_CHARACTERS).collect();
    let text = QUOTATION.replace_all(&start, NAME.to_string());
    let closing = |address: &str| address.chars().next_back().filter(|&last| sign(last).is_some());
    let text = ADDRESS.replace_all(&text, |found: &Captures<'_>| {
        String::from_iter([NAME].into_iter().chain(closing(&found[0])))
    });
    let letters: Vec<char> =
        text.replace('’', "'").replace("n't", " not").replace('\'', "").chars().collect();
    let is_letter =
        |it: char| it.is_ascii_alphabetic() || (matches!(it, 'À'..='\u{1fff}') && sign(it).is_none());
    let tokens = letters.chunk_by(|&left, &right| {
        (is_letter(left) && is_letter(right) && !(left.is_ascii_lowercase() && right.is_ascii_uppercase()))
            || (left.is_ascii_digit() && right.is_ascii_digit())
    });
    let plain = |token: &[char]| match *token {
        ['0'] => Some("0".into()),
        ['4' | '5', _, _] => Some("4".into()),
        ['0'..='9', ..] => Some("1".into()),
        // Pictures, kana, Han and Hangul are each a word.
        [it @ ('\u{2600}'..='\u{27bf}' | '\u{3040}'..='\u{d7ff}' | '\u{1f300}'..='\u{1faff}')] => {
            Some(it.into())
        }
        [first, ..] if !is_letter(first) => sign(first).map(String::from),
        _ => Some(token.iter().flat_map(|it| it.to_lowercase()).collect()),
    };
    let mut words: Vec<String> = tokens.filter_map(plain).skip_while(|word| is_stop(word)).collect();
    words.dedup_by(|word, before| is_stop(word) && is_stop(before));
    words.truncate(MOST_WORDS);
    words.pop_if(|last| last == ".");
    words
}

fn sign(character: char) -> Option<char> {
    match character {
        '.' | '!' | ';' | '\n' | '。' | '！' | '；' | '।' => Some('.'),
        ',' | '，' | '、' | '،' => Some(','),
        ':' | '：' => Some(':'),
        '?' | '？' | '؟' => Some('?'),
        NAME => Some('@'),
        _ => None,
    }
}

#[test]
fn the_features_and_the_odds_are_those_of_the_training_script() {
    let samples =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/core/prose_model.jsonl"))
            .unwrap();
    assert!(samples.lines().count() > 5);
    for sample in samples.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        let text = sample["text"].as_str().unwrap();
        let (mut found, LogOdds { failure, absence }) = (slots(text), LogOdds::of(text));
        found.sort_unstable();
        assert_eq!(sample["slots"], serde_json::json!(found), "{text}");
        for (at, odds) in [failure, absence].into_iter().enumerate() {
            assert!((sample["log_odds"][at].as_f64().unwrap() - f64::from(odds)).abs() < 0.001, "{text}");
        }
    }
}
