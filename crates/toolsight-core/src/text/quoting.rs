//! The two ways in which a tool's or a caller's text may enter our own sentences.

use std::fmt::Write;

const LONGEST_VALUE: usize = 200;
const LONGEST_NAME: usize = 128;

/// A value for use in a sentence: JSON-quoted, short, and unable to open a tag or hide text.
///
/// ```
/// assert_eq!(toolsight_core::quoted("a<b\n"), r#""a\u003cb\n""#);
/// ```
pub fn quoted(value: &str) -> String {
    let mut text = String::from('"');
    for character in value.chars().take(LONGEST_VALUE) {
        match character {
            '"' | '\\' => text.extend(['\\', character]),
            '\n' => text.push_str("\\n"),
            '\t' => text.push_str("\\t"),
            _ if character == '<' || is_invisible(character) => push_escaped(&mut text, character),
            _ => text.push(character),
        }
    }
    text + if value.chars().nth(LONGEST_VALUE).is_some() { "…\"" } else { "\"" }
}

/// All of `text` for a person, with JSON's escapes for the characters that would hide or reorder some of it.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|it| if is_invisible(it) { push_escaped(&mut shown, it) } else { shown.push(it) });
    shown
}

fn push_escaped(text: &mut String, character: char) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        let _ = write!(text, "\\u{unit:04x}");
    }
}

/// Whether [`quoted`] keeps all of a value, as it must for one that is to be sent back.
pub(crate) fn is_quotable(value: &str) -> bool {
    value.len() <= LONGEST_VALUE
}

/// A tool's or an argument's name for use in a sentence or an attribute, with odd characters replaced.
pub fn plain_name(name: &str) -> String {
    if name.len() <= LONGEST_NAME && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return name.to_owned();
    }
    let is_plain = |character: char| character.is_alphanumeric() || "_-./:$@[]".contains(character);
    name.chars()
        .take(LONGEST_NAME)
        .map(|character| if is_plain(character) { character } else { '_' })
        .collect()
}

fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(character, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}
