//! The words in the names of tools, arguments and fields.

pub(super) use toolsight_core::text::words;

/// The words of a name, each without its plural ending.
pub(super) fn stems(text: &str) -> Vec<String> {
    let stem = |word: String| match word.strip_suffix("ies") {
        Some(start) => format!("{start}y"),
        None if word.ends_with("ss") || word.ends_with("us") => word,
        None => word.strip_suffix('s').unwrap_or(&word).to_owned(),
    };
    words(text).into_iter().map(stem).collect()
}

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

/// Whether any word of `text` is in the list.
pub(super) fn mentions(text: &str, list: &str) -> bool {
    words(text).iter().any(|word| is_listed(list, word))
}
