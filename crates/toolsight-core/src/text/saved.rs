//! Text as editors save it: in UTF-8 or UTF-16, with any line ends, and with slips that cannot be seen.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// Bytes that are not text in the encoding that they start in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this line is not {encoding}; save the file as UTF-8")]
pub struct NotText {
    /// Counted from 1.
    pub line: usize,
    encoding: &'static str,
}

/// A file's text: UTF-8, or what its byte order mark says. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, encoding, true) => {
            let line = position(&text, text.find('\u{fffd}').unwrap_or_default()).line;
            Err(NotText { line, encoding: encoding.name() })
        }
    }
}

/// The text with LF for every line end, and without the marks that editors put at its start and its end.
pub fn normalised(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}

/// A place in a text, as an editor counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'t> {
    pub line: usize,
    pub column: usize,
    /// The whole line, without its end.
    pub line_text: &'t str,
}

/// How many lines end in a text, by LF, CRLF or CR.
pub fn line_ends(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

/// Where the byte at `offset` is.
pub fn position(text: &str, offset: usize) -> Position<'_> {
    let before = crate::text::head(text, offset);
    let start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
    Position {
        line: 1 + line_ends(before),
        column: 1 + before[start..].chars().count(),
        line_text: text[start..].split(['\n', '\r']).next().unwrap_or_default(),
    }
}

/// The fix for a line that does not parse, if it was spoilt by a word processor, a web page or a chat.
pub fn slip(line: &str) -> Option<&'static str> {
    let bare = outside_quotes(line);
    let is_unseen = |character: char| {
        (character.is_whitespace() && !character.is_ascii())
            || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    };
    if line.contains('\0') {
        Some("save the file as UTF-8")
    } else if line.trim_start().starts_with("```") {
        Some("remove the ``` lines that were copied with the text")
    } else if bare.contains(|character| matches!(character, '\u{2018}'..='\u{201f}')) {
        Some("type straight quotes in place of the curly ones")
    } else {
        bare.contains(is_unseen)
            .then_some("retype the line, which holds a no-break space or an invisible character")
    }
}

/// A line without its quoted parts.
pub(crate) fn outside_quotes(mut line: &str) -> String {
    let mut bare = String::new();
    while let Some(start) = line.find(['"', '\''])
        && let Some((_, rest)) = line[start + 1..].split_once(&line[start..=start])
    {
        bare.push_str(&line[..start]);
        line = rest;
    }
    bare + line
}
