//! Readers of formats, which know nothing of the call.

mod listing;
pub mod markup;
mod object;
pub mod outline;
pub mod output;
mod prose_model;
pub mod shell;
mod sql;
mod tally;
pub mod trace;
pub mod wait;

pub use listing::Listing;
pub use object::{Key, Member, Object, holds_something, is_container, is_set, is_vacant, only_item, says};
pub use prose_model::LogOdds;
pub use sql::Sql;
pub use trace::Trace;

/// A URL's path, without its host and query.
pub fn url_path(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    after_scheme.find('/').map_or("", |start| after_scheme[start..].trim_end_matches('/'))
}

/// The names and values in a URL's query, as they are written.
pub fn url_query(url: &str) -> impl Iterator<Item = (&str, &str)> {
    url.split_once('?').map_or("", |(_, query)| query).split('&').filter_map(|pair| pair.split_once('='))
}

/// The last segment of a URL's path, if it is an id rather than the name of a collection.
pub fn id_in_path(url: &str) -> Option<&str> {
    let last = url_path(url).rsplit('/').next()?;
    let is_version = last.strip_prefix('v').is_some_and(|number| number.parse::<f64>().is_ok());
    (last.contains(|it: char| it.is_ascii_digit() || it == '@') && !is_version).then_some(last)
}
