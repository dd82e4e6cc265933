//! TOML. It is only read with `toml_edit`, whose printer would change line ends and regroup dotted keys.

use toml_edit::{Item, TableLike};
use toolsight_core::config::explain_toml;
use toolsight_core::text::saved;

use super::{DEPTH_LIMIT, Kind, Member, ParseError, Value};

pub(super) fn parse(text: &str) -> Result<Value, ParseError> {
    let document = toml_edit::Document::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let reason = explain_toml(saved::position(text, offset).line_text, error.message());
        ParseError { offset, reason: reason.to_owned() }
    })?;
    Ok(Value { span: 0..text.len(), kind: table(document.as_table(), text, true, 0) })
}

fn table(source: &dyn TableLike, text: &str, is_line: bool, depth: usize) -> Kind {
    if depth > DEPTH_LIMIT {
        return Kind::Other;
    }
    let member = |(key, item): (&str, &Item)| {
        let key_span = source.key(key)?.span()?;
        let kind = match item {
            Item::Table(inner) => table(inner, text, true, depth + 1),
            Item::Value(inner) => kind(inner, text, depth + 1),
            Item::ArrayOfTables(_) | Item::None => Kind::Other,
        };
        let value = Value { span: item.span().unwrap_or(key_span.clone()), kind };
        let start = dotted_start(&text[..key_span.start]);
        Some(Member { key: key.to_owned(), key_span, start, is_line, value })
    };
    Kind::Table(source.iter().filter_map(member).collect())
}

fn kind(value: &toml_edit::Value, text: &str, depth: usize) -> Kind {
    use toml_edit::Value::{Array, Boolean, Datetime, Float, InlineTable, Integer, String};
    let item =
        |item: &toml_edit::Value| Some(Value { span: item.span()?, kind: kind(item, text, depth + 1) });
    match value {
        String(it) => Kind::Text(it.value().clone()),
        Integer(it) => Kind::Number(*it.value() as f64),
        Float(it) => Kind::Number(*it.value()),
        Boolean(it) => Kind::Bool(*it.value()),
        Array(items) if depth <= DEPTH_LIMIT => Kind::List(items.iter().filter_map(item).collect()),
        InlineTable(inner) => table(inner, text, false, depth),
        Array(_) | Datetime(_) => Kind::Other,
    }
}

/// Walks back over the keys and dots that `before` ends with.
fn dotted_start(mut before: &str) -> usize {
    const SPACE: [char; 2] = [' ', '\t'];
    while let Some(rest) = before.trim_end_matches(SPACE).strip_suffix('.') {
        let rest = rest.trim_end_matches(SPACE);
        before = match rest.chars().next_back() {
            Some(mark @ ('"' | '\'')) => {
                let mut openings = rest[..rest.len() - 1].rmatch_indices(mark).map(|(at, _)| &rest[..at]);
                openings.find(|head| !head.ends_with('\\')).unwrap_or_default()
            }
            _ => rest.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || "_-".contains(it)),
        };
    }
    before.len()
}
