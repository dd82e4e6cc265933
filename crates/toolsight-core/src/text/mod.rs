//! Helpers for plain text: slicing, quoting, spelling suggestions, and files as editors save them.

pub(crate) mod block;
pub(crate) mod lazy_regex;
pub(crate) mod quoting;
pub mod saved;
pub mod suggest;

pub(crate) use quoting::visible;
pub use quoting::{plain_name, quoted};

/// The whole characters within the first `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The whole characters within the last `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Where `part`, a slice of `whole`, starts in it.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// The lower-case words of a name or a sentence, parted at punctuation and at `camelCase` humps.
pub fn words(text: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::with_capacity(text.len()), ' ');
    for character in text.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// The media type of base64 data, if its first bytes are those of a well-known format.
pub(crate) fn media_type_of_base64(data: &str) -> Option<&'static str> {
    const OPENINGS: [(&str, &str); 6] = [
        ("iVBORw0KGg", "image/png"),
        ("/9j/", "image/jpeg"),
        ("R0lGOD", "image/gif"),
        ("JVBERi", "application/pdf"),
        ("UEsDB", "application/zip"),
        ("H4sI", "application/gzip"),
    ];
    // WebP has its size between the letters RIFF and WEBP.
    let is_webp = data.starts_with("UklGR") && data.get(12..16) == Some("RUJQ");
    let known = OPENINGS.iter().find(|(opening, _)| data.starts_with(opening));
    known.map(|&(_, media_type)| media_type).or(is_webp.then_some("image/webp"))
}

/// Says why a pattern does not compile, without the library's drawing of it.
pub(crate) fn not_a_pattern(error: &regex::Error) -> String {
    let error = error.to_string();
    format!("this is not a regular expression: {}", error.rsplit("error: ").next().unwrap_or_default())
}
