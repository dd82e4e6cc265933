//! Masks the values of keys in text that is not just JSON: Python reprs, log lines, JSON that was cut short.

use regex::Regex;

use super::MASKED;
use crate::json::{Dialect, Node};

/// Finds `"key": `, `'key': ` and the `key='` of an object's repr.
#[derive(Clone)]
pub(super) struct KeyFinder(Regex);

impl KeyFinder {
    /// `None` if there are no keys.
    pub fn new(keys: &[String]) -> Option<Self> {
        let names = keys.iter().map(|key| regex::escape(key)).reduce(|all, name| all + "|" + &name)?;
        let pattern = format!(r#"(?i)["'](?:{names})(\\*["'])[ \t]*:\s*|(?-u:\b)(?:{names})=[bu]?(\\*["'])"#);
        let finder = regex::RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        Some(Self(finder.expect("the keys are escaped")))
    }

    /// `None` if there is nothing to mask.
    pub fn mask(&self, text: &str) -> Option<String> {
        let (mut clean, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(found) = self.0.captures_at(text, at) {
            let (quote, start) = match found.get(2) {
                Some(opening) => (opening.as_str(), opening.start()),
                None => (found.get(1)?.as_str(), found.get(0)?.end()),
            };
            at = start + value_length(&text[start..]);
            let value = &text[start..at];
            if value.trim_matches(['\\', '"', '\'']) != MASKED && !matches!(value, "" | "null" | "None") {
                clean.extend([&text[copied..start], quote, MASKED, quote]);
                copied = at;
            }
        }
        (copied > 0).then(|| clean + &text[copied..])
    }
}

/// The length of the value that `text` starts with. One that is broken takes the rest of its line too.
fn value_length(text: &str) -> usize {
    let read = match Node::parse_prefix(text, Dialect::Python) {
        Ok((value, _)) => return value.raw().len(),
        Err(error) => text.floor_char_boundary(error.offset),
    };
    let line_end = || text[read..].find(['\r', '\n']).map_or(text.len(), |end| read + end);
    escaped_string_length(text).unwrap_or_else(line_end)
}

/// The length of a string inside another, whose quotes have backslashes before them.
fn escaped_string_length(text: &str) -> Option<usize> {
    let escapes = text.len() - text.trim_start_matches('\\').len();
    let quote = text[escapes..].chars().next().filter(|it| escapes > 0 && matches!(it, '"' | '\''))?;
    let closes = |&end: &usize| end - text[..end].trim_end_matches('\\').len() == escapes;
    let mut quotes = text.match_indices(quote).skip(1).map(|(end, _)| end);
    Some(quotes.find(closes).map_or(text.len(), |end| end + 1))
}
