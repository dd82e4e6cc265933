//! Says where a config is wrong, and what was probably meant.

use std::fmt;
use std::ops::Range;

use toml_edit::{Document, Item, TableLike, Value};

use crate::text::saved::{self, NotText, Position};
use crate::text::suggest::{closest, unknown_name};

/// A mistake in a config. It reads `toolsight.toml:3: tools.x.budgt: …`, as far as these are known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    /// The file's name, if the config was read from one.
    pub file: Option<String>,
    /// Counted from 1. A config that was built in code has no lines.
    pub line: Option<usize>,
    /// The dotted path of the key at fault, unless the file is not TOML at all.
    pub key: Option<String>,
    /// What is wrong, and how to mend it.
    pub problem: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{file}:{line}: ")?,
            (None, Some(line)) => write!(formatter, "line {line}: ")?,
            (_, None) => {}
        }
        self.key.iter().try_for_each(|key| write!(formatter, "{key}: "))?;
        formatter.write_str(&self.problem)
    }
}

impl From<NotText> for ConfigError {
    fn from(error: NotText) -> Self {
        Self { file: None, line: Some(error.line), key: None, problem: error.to_string() }
    }
}

impl ConfigError {
    /// The line's text is never quoted, since it may hold a credential.
    pub(super) fn of_toml(text: &str, error: &toml_edit::de::Error) -> Self {
        let span = error.span().unwrap_or_default();
        let Position { line, line_text, .. } = saved::position(text, span.start);
        let (key, problem) = match Document::parse(text) {
            Ok(document) => {
                let key = key_in_table(document.as_table(), &span);
                let misplaced = key.as_deref().and_then(|key| misplaced(key, line_text, error.message()));
                (key, misplaced.unwrap_or_else(|| reword(error.message())))
            }
            Err(_) => (
                key_on_line(line_text),
                format!("this is not valid TOML: {}", explain_toml(line_text, error.message())),
            ),
        };
        Self { file: None, line: Some(line), key, problem }
    }
}

/// Why a line is not TOML: the fix if the slip is a usual one, and else the parser's `message`.
pub fn explain_toml<'m>(line: &str, message: &'m str) -> &'m str {
    let bare = saved::outside_quotes(line);
    let value =
        bare.split_once('=').and_then(|(_, value)| value.split('#').next()).unwrap_or_default().trim();
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    if let Some(fix) = saved::slip(line) {
        fix
    } else if bare.trim_start().starts_with(['/', ';']) || bare.contains(" //") {
        "start a comment with #"
    } else if says(&["escape", "unicode"]) {
        r"write a backslash as \\, or put the text in 'single quotes'"
    } else if says(&["duplicate key"]) {
        "duplicate key; give each key and each [table] once"
    } else if bare.trim() == "{" || (bare.contains(':') && says(&["`=`", "expected key"])) {
        "write key = value, and not key: value as in JSON or YAML"
    } else if matches!(value, "null" | "None") {
        "there is no null; leave the key out"
    } else if matches!(&*value.to_lowercase(), "true" | "false" | "yes" | "no" | "on" | "off") {
        "write true or false, in lower case"
    } else if value.ends_with(',') && !value.contains(['[', '{']) {
        "remove the comma at the end of the line"
    } else if value.contains(',') && value.chars().all(|it| it.is_ascii_digit() || it == ',') {
        "write a number without commas, as in 6000 or 0.5"
    } else if says(&["must be quoted", "invalid float", "invalid boolean"]) {
        "put text in quotes"
    } else {
        message.trim()
    }
}

/// The fix for a key that is unknown only where it stands.
fn misplaced(path: &str, line: &str, message: &str) -> Option<String> {
    let mut names = message.strip_prefix("unknown field")?.split('`').skip(1).step_by(2);
    let key = names.next()?;
    if closest(key, names).is_some() {
        return None;
    }
    let schema = schemars::schema_for!(super::Config);
    let tool =
        path.strip_prefix("tools.").filter(|rest| rest.matches('.').count() == 1 && !rest.contains('['));
    let is_below = |pointer: &str| schema.pointer(&format!("{pointer}/properties/{key}")).is_some();
    let fix = match tool {
        _ if is_below("") => "move it above the first [table]".to_owned(),
        _ if is_below("/$defs/ToolConfig") => "move it under [tools.NAME]".to_owned(),
        Some(name) if line.trim_start().starts_with('[') => {
            format!("for a tool named {name}, write [tools.\"{name}\"]")
        }
        _ => return None,
    };
    Some(format!("unknown key `{key}` here; {fix}"))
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
        "u8" => "a whole number from 0 to 255",
        "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    };
    format!("expected {expected}")
}
