//! Says where a config is wrong, and what was probably meant.

use std::fmt;
use std::ops::Range;

use toml_edit::{Document, Item, TableLike, Value};

use crate::suggest::closest;

/// A mistake in a config. Shown after the file's name and a colon, it reads `3: tools.x.budgt: …`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    /// Counted from 1.
    pub line: usize,
    /// The dotted path of the key at fault, unless the file is not TOML at all.
    pub key: Option<String>,
    pub problem: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(key) => write!(formatter, "{}: {key}: {}", self.line, self.problem),
            None => write!(formatter, "{}: {}", self.line, self.problem),
        }
    }
}

impl ConfigError {
    /// The line's text is never quoted, since it may hold a credential.
    pub(super) fn of_toml(text: &str, error: &toml_edit::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        match Document::parse(text) {
            Ok(document) => {
                Self { line, key: key_in_table(document.as_table(), &span), problem: reword(error.message()) }
            }
            Err(_) => {
                let source = text.lines().nth(line - 1).unwrap_or_default();
                let hint = match source.contains(['\u{a0}', '\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) {
                    true => "; the line has a no-break space or a curly quote, so retype it",
                    false => "",
                };
                let key = key_on_line(source);
                Self {
                    line,
                    key,
                    problem: format!("this is not valid TOML: {}{hint}", error.message().trim()),
                }
            }
        }
    }
}

fn key_on_line(line: &str) -> Option<String> {
    let key = line.split_once('=').map_or(line.trim().strip_prefix('['), |(key, _)| Some(key))?;
    let key = key.trim_matches([' ', '\t', '[', ']']);
    toml_edit::Key::parse(key).is_ok().then(|| key.to_owned())
}

/// The path of the deepest key whose name or value holds `span`.
fn key_in_table(table: &dyn TableLike, span: &Range<usize>) -> Option<String> {
    table.iter().find_map(|(name, item)| {
        let key = table.key(name)?;
        let below = match item {
            _ if holds(key.span(), span) => Some(String::new()),
            Item::Table(table) => key_below(table, table.span(), span),
            Item::ArrayOfTables(tables) => tables.iter().enumerate().find_map(|(index, table)| {
                Some(format!("[{index}]{}", key_below(table, table.span(), span)?))
            }),
            Item::Value(value) => key_in_value(value, span),
            Item::None => None,
        };
        Some(format!("{}{}", toml_edit::Key::new(name), below?))
    })
}

fn key_in_value(value: &Value, span: &Range<usize>) -> Option<String> {
    let inner = match value {
        Value::InlineTable(table) => return key_below(table, table.span(), span),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", key_in_value(item, span)?))),
        _ => None,
    };
    inner.or_else(|| holds(value.span(), span).then(String::new))
}

fn key_below(table: &dyn TableLike, own: Option<Range<usize>>, span: &Range<usize>) -> Option<String> {
    key_in_table(table, span).map(|key| format!(".{key}")).or_else(|| holds(own, span).then(String::new))
}

fn holds(outer: Option<Range<usize>>, inner: &Range<usize>) -> bool {
    outer.is_some_and(|outer| outer.start <= inner.start && inner.end <= outer.end)
}

/// Puts serde's messages, which speak of Rust's types, in the words of TOML.
fn reword(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let unknown = [("unknown field", "key"), ("unknown variant", "value")];
    if let Some((_, what)) = unknown.iter().find(|(start, _)| message.starts_with(start)) {
        let given = names.next().unwrap_or_default();
        return unknown_name(what, given, &names.collect::<Vec<_>>());
    }
    if message.starts_with("missing field") {
        return format!("add the key `{}`", names.next().unwrap_or_default());
    }
    let mismatch = message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.to_owned();
    };
    let expected = match expected {
        "a sequence" if found == "map" => "a list; a list of tables is written with [[double brackets]]",
        "a sequence" => "a list in [brackets]",
        "a boolean" => "true or false, with no quotes",
        "a string" => "text in quotes",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    };
    format!("expected {expected}")
}

/// Says that `given` is none of `known`, with the likely one or else all of them.
pub(crate) fn unknown_name(what: &str, given: &str, known: &[&str]) -> String {
    match closest(given, known.iter().copied()) {
        Some(meant) => format!("unknown {what} `{given}`; did you mean `{meant}`?"),
        None => format!("unknown {what} `{given}`; use one of {}", known.join(", ")),
    }
}
