//! Finds the fields that a jq filter reads and the data does not have. jq gives null for those, and no error.

use regex::Regex;

use crate::quoted;
use crate::text::head;
use crate::text::suggest::closest;

const MOST_WARNINGS: usize = 3;
/// How much of the data is searched for a field to suggest.
const SAMPLE_BYTES: usize = 64 << 10;
/// The fields of the objects that jq's own functions make, by a part of those functions' names.
const MADE_BY_JQ: [(&str, &[&str]); 2] =
    [("entries", &["key", "value"]), ("match", &["offset", "length", "string", "captures", "name"])];

/// A sentence for each such field. `json` is what the filter ran on.
pub fn unknown_fields(filter: &str, json: &str) -> Vec<String> {
    // JSON inside a string has its keys in escaped quotes.
    if filter.contains("fromjson") {
        return Vec::new();
    }
    // `.name`, `."name"` and `.["name"]`. The last alternative passes over other strings.
    let reads = Regex::new(r#"\.([A-Za-z_][A-Za-z0-9_]*)|\.\[?"([ !#-\[\]-~]+)"|"(?:[^"\\]|\\.)*""#)
        .expect("it is valid");
    let mut unknown = Vec::new();
    for found in reads.captures_iter(filter) {
        let Some(name) = found.get(1).or(found.get(2)) else { continue };
        let is_unknown = unknown.len() < MOST_WARNINGS
            && !unknown.contains(&name.as_str())
            && !is_made(filter, name.as_str(), name.start())
            && !has_key(json, name.as_str());
        unknown.extend(is_unknown.then_some(name.as_str()));
    }
    let sentence = |name| {
        let pieces: Vec<_> = head(json, SAMPLE_BYTES).split('"').collect();
        let keys = pieces.windows(2).filter(|pair| pair[1].trim_start().starts_with(':')).map(|pair| pair[0]);
        let hint =
            closest(name, keys).map(|key| format!(" Did you mean {}?", quoted(key))).unwrap_or_default();
        format!("Nothing in the data has a field {}, so jq takes it for null.{hint}", quoted(name))
    };
    unknown.into_iter().map(sentence).collect()
}

fn has_key(json: &str, name: &str) -> bool {
    let key = format!("\"{name}\"");
    memchr::memmem::find_iter(json.as_bytes(), &key)
        .any(|at| json[at + key.len()..].trim_start().starts_with(':'))
}

/// Whether the filter itself may have made the field that it reads at `place`.
fn is_made(filter: &str, name: &str, place: usize) -> bool {
    let is_made_at = |(at, _): (usize, &str)| {
        let after = filter[at + name.len()..].trim_start_matches(['"', ']', ' ']);
        let is_assigned = after.starts_with('=') && !after.starts_with("==");
        let is_key = after.starts_with(':') && at < place && filter[at..place].contains('}');
        is_assigned || is_key || filter[..at].ends_with("?<")
    };
    filter.match_indices(name).any(is_made_at)
        || MADE_BY_JQ.iter().any(|(function, fields)| filter.contains(function) && fields.contains(&name))
}
