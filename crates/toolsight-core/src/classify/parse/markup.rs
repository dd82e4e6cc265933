//! Just enough HTML and XML to tell what a page is.

use crate::classify::text::{Words, head};

/// How much of a page is read. Error pages say what they are early.
pub const WINDOW: usize = 64 << 10;

pub fn is_html(text: &str) -> bool {
    let opens = |tag: &&str| head(text, tag.len()).eq_ignore_ascii_case(tag);
    ["<!doctype html", "<html", "<head", "<body"].iter().any(opens)
}

pub fn is_sign_in_address(url: &str) -> bool {
    let address = url.split('?').next().unwrap_or(url).replace(['/', ':'], " ");
    Words::of(&address).has("login|signin|sso|authorize|saml|auth, sign|log in")
}

/// Each tag's inside, and the text after it.
fn pieces(markup: &str) -> impl Iterator<Item = (&str, &str)> {
    head(markup, WINDOW).split('<').filter_map(|tag| tag.split_once('>'))
}

/// The names of the opening tags, without their namespaces.
pub fn tags(markup: &str) -> impl Iterator<Item = &str> {
    let names = pieces(markup).filter_map(|(tag, _)| tag.split([' ', '\n', '\r', '/']).next());
    names.filter(|name| name.starts_with(char::is_alphabetic)).filter_map(|name| name.rsplit(':').next())
}

/// The text of the first element with this name.
pub fn element<'a>(markup: &'a str, name: &str) -> Option<&'a str> {
    let is_named = |tag: &str| tag.split(' ').next().is_some_and(|tag| tag.eq_ignore_ascii_case(name));
    pieces(markup).find(|(tag, _)| is_named(tag)).map(|(_, text)| text.trim())
}

pub fn visible_text(markup: &str) -> String {
    let shown = pieces(markup).filter(|(tag, _)| !tag.starts_with("script") && !tag.starts_with("style"));
    shown.flat_map(|(_, text)| text.split_whitespace()).collect::<Vec<_>>().join(" ")
}
