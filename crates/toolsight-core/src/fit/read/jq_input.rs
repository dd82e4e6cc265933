//! Any text as the JSON value that a jq filter starts from.

use std::borrow::Cow;

use crate::fit::document::{Cell, Document, Form, Table};
use crate::fit::text::{with_line_feeds, without_ending};
use crate::json::{Dialect, Kind, Node, array, quote};

/// A Python value that lies deeper is given as its text.
const DEEPEST: usize = 64;

/// JSON as it is; an array for several values, for a table's rows (as objects), or for other text's lines.
pub fn jq_input(text: &str) -> Cow<'_, str> {
    if Node::parse(text).is_ok() {
        return text.into();
    }
    if let Cow::Owned(text) = with_line_feeds(text) {
        return jq_input(&text).into_owned().into();
    }
    let document = Document::of(text);
    let records = document.records();
    match &document.form {
        Form::Json(json) => to_json(json.root, 0),
        Form::Values(..) => array(records.filter_map(|record| Some(to_json(record.value?, 0)))).into(),
        Form::Table(table) => {
            let names = unique_names(table);
            array(records.map(|row| row_object(&names, table.cells(row.raw)))).into()
        }
        Form::Lines => array(records.map(|line| quote(without_ending(line.raw)))).into(),
    }
}

fn to_json(value: Node<'_>, depth: usize) -> Cow<'_, str> {
    let raw = value.raw();
    match value.kind() {
        _ if Node::parse(raw).is_ok() => raw.into(),
        Kind::Null => "null".into(),
        Kind::Bool => raw.to_ascii_lowercase().into(),
        Kind::Array if depth < DEEPEST => array(value.items().map(|item| to_json(item, depth + 1))).into(),
        Kind::Object if depth < DEEPEST => {
            object(value.entries().map(|(key, value)| (quote(&key), to_json(value, depth + 1)))).into()
        }
        _ if raw.eq_ignore_ascii_case("nan") => "null".into(),
        _ => match raw.strip_prefix("Decimal('").and_then(|rest| rest.strip_suffix("')")) {
            Some(digits) if is_number(digits) => digits.into(),
            _ => quote(&value.to_text()).into(),
        },
    }
}

/// The quoted column names. A repeated one gets its place added, so that no column is lost.
fn unique_names(table: &Table<'_>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let unique = |(place, name): (usize, Cow<'_, str>)| match seen.insert(name.to_string()) {
        true => quote(&name),
        false => quote(&format!("{name}_{}", place + 1)),
    };
    table.names().into_iter().enumerate().map(unique).collect()
}

/// Cells that spell numbers are numbers, so that they can be summed. `007` does not spell one.
fn row_object<'a>(names: &[String], cells: impl Iterator<Item = Cell<'a>>) -> String {
    object(cells.enumerate().map(|(place, cell)| {
        let name = names.get(place).cloned().unwrap_or_else(|| format!("\"_{}\"", place + 1));
        match cell.raw {
            "" if !cell.is_quoted => (name, "null".into()),
            raw if is_number(raw) => (name, raw.into()),
            _ => (name, quote(&cell.text()).into()),
        }
    }))
}

fn object<'a>(members: impl Iterator<Item = (String, Cow<'a, str>)>) -> String {
    format!("{{{}}}", members.map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(","))
}

/// Exponents are left out: `12e4` is more often a hash than a number.
fn is_number(text: &str) -> bool {
    let is_exponent = text.contains(['e', 'E']) && !text.contains(['.', '+', '-']);
    !is_exponent
        && Node::parse_as(text, Dialect::Json)
            .is_ok_and(|node| node.kind() == Kind::Number && node.raw() == text)
}
