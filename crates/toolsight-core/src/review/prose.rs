//! Sentences and words of a model's text.

use std::sync::LazyLock;

use regex::Regex;

pub use crate::text::words;

/// A pattern that is compiled when it is first used.
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {
        std::sync::LazyLock::new(|| regex::Regex::new(&[$($part),+].concat()).expect("the pattern is valid"))
    };
}
pub(super) use pattern;

/// The text without code blocks, list numbering and emphasis, and with plain quotes and hyphens.
pub fn plain(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = pattern!(
        r"(?m)(?s:```.*?```)|\*\*|`|\[\^?[0-9]{1,2}\]|",
        r"^[ \t>#*|-]*(?:(?i:step|option) [0-9]{1,2}[.:)]?|\(?[0-9]{1,3}[.)]|[0-9]{1,2} \|)[ *]",
    );
    let plain = |character| match character {
        '“' | '”' | '„' | '«' | '»' => '"',
        '‘' | '’' => '\'',
        '\u{2010}' | '\u{2011}' | '−' => '-',
        '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
        _ => character,
    };
    MARKUP.replace_all(text, "").chars().map(plain).collect()
}

/// Splits at line ends, and at full stops that are outside quotes and end no abbreviation.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    for line in text.lines() {
        let (mut start, mut is_quoted) = (0, false);
        for (index, character) in line.char_indices() {
            is_quoted ^= character == '"';
            let is_end = !is_quoted
                && matches!(character, '.' | '!' | '?')
                && line[index + 1..]
                    .strip_prefix(' ')
                    .is_some_and(|rest| rest.starts_with(char::is_uppercase))
                && !["e.g", "i.e"].iter().any(|short| line[..index].ends_with(short));
            if is_end {
                sentences.push(line[start..=index].trim());
                start = index + 1;
            }
        }
        sentences.push(line[start..].trim());
    }
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// Whether a sentence asks, supposes or advises, and so reports nothing.
pub fn is_suggestion(sentence: &str) -> bool {
    static SUGGESTION: LazyLock<Regex> = pattern!(
        r"(?i)\?$|^\W*(?:if|once|unless|should|suppose|try|consider|wait)\b|\be\.g\.|",
        r"\b(?:for (?:example|instance)|try(?:ing)? (?:again|later|searching)|retry|check back|",
        r"I (?:suggest|recommend)|(?:you|I) (?:can|could|might) (?:try|search|ask)|just say)\b",
    );
    SUGGESTION.is_match(sentence)
}

/// What the forms of a lower-case word share: `cancel`, `cancelled` and `cancellation` have one stem.
pub fn stem(word: &str) -> &str {
    let cut = |ending| word.strip_suffix(ending).filter(|stem: &&str| stem.len() >= 3);
    let endings = ["ations", "ation", "ments", "ment", "ies", "ied", "ing", "ion", "ed", "es", "s", "e", "y"];
    let stem = endings.into_iter().find_map(cut).unwrap_or(word);
    match stem.as_bytes() {
        [_, _, .., before, last] if before == last && last.is_ascii() => &stem[..stem.len() - 1],
        _ => stem,
    }
}

/// Whether `text` holds `part`, and not just as a piece of a longer word or number.
pub fn holds_whole(text: &str, part: &str) -> bool {
    // Some scripts put no space around an id.
    let is_joined = |character: char| character.is_ascii_alphanumeric();
    text.match_indices(part).any(|(start, _)| {
        !text[..start].ends_with(is_joined) && !text[start + part.len()..].starts_with(is_joined)
    })
}
