//! One view of JSON with comments and of TOML, in which every value knows its place in the text.

mod edit;
mod json;
mod toml;

use std::ops::Range;
use std::path::Path;

use anyhow::anyhow;
pub use edit::{Edit, literals};
use toolsight_core::text::saved::{self, Position};

/// Nothing that we read lies deeper than this.
const DEPTH_LIMIT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
}

impl Syntax {
    /// By the ending of a file's name, or else by how its text starts.
    pub fn of(path: &Path, text: Option<&str>) -> Self {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        match (ending.to_str(), text.unwrap_or_default().trim_start().chars().next()) {
            (Some("toml"), _) => Self::Toml,
            (Some("json" | "jsonc"), _) | (_, Some('{' | '/') | None) => Self::Json,
            _ => Self::Toml,
        }
    }
}

#[derive(Debug)]
pub struct Document<'t> {
    pub text: &'t str,
    pub syntax: Syntax,
    /// A table, or [`Kind::Other`] if a JSON text holds only space and comments.
    pub root: Value,
}

#[derive(Debug)]
pub struct Value {
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Text(String),
    Number(f64),
    Bool(bool),
    List(Vec<Value>),
    Table(Vec<Member>),
    Other,
}

#[derive(Debug)]
pub struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    /// Where the key starts, with any dotted keys before it.
    pub start: usize,
    /// Whether line ends, and not commas, part it from its neighbours.
    pub is_line: bool,
    pub value: Value,
}

/// Why a text does not parse. It never quotes the text, which may hold secrets.
#[derive(Debug)]
struct ParseError {
    offset: usize,
    reason: String,
}

impl<'t> Document<'t> {
    pub fn parse(text: &'t str, syntax: Syntax) -> anyhow::Result<Self> {
        let root = match syntax {
            Syntax::Json => json::parse(text),
            Syntax::Toml => toml::parse(text),
        };
        root.map(|root| Self { text, syntax, root }).map_err(|ParseError { offset, reason }| {
            let Position { line, column, .. } = saved::position(text, offset);
            anyhow!("line {line}, column {column}: {reason}")
        })
    }

    /// A value as it is written.
    pub fn literal(&self, value: &Value) -> &'t str {
        &self.text[value.span.clone()]
    }

    /// The line end that the text starts with.
    pub fn line_end(&self) -> &'static str {
        let first_line = self.text.split_inclusive('\n').next().unwrap_or_default();
        if first_line.ends_with("\r\n") { "\r\n" } else { "\n" }
    }
}

impl Value {
    pub fn members(&self) -> &[Member] {
        if let Kind::Table(members) = &self.kind { members } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Kind::List(items) = &self.kind { items } else { &[] }
    }

    /// Of duplicate keys the last counts, as it does for hosts.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.member(key).map(|member| &member.value)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |table, key| table.get(key))
    }

    /// The members that no later duplicate overrides.
    pub fn entries(&self) -> Vec<(&str, &Self)> {
        let mut seen = std::collections::HashSet::new();
        let latest = self.members().iter().rev().filter(|member| seen.insert(&member.key));
        let mut entries: Vec<_> = latest.map(|member| (member.key.as_str(), &member.value)).collect();
        entries.reverse();
        entries
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    /// A number, even one in quotes.
    pub fn number(&self) -> Option<f64> {
        if let Kind::Number(number) = self.kind { Some(number) } else { self.text()?.trim().parse().ok() }
    }

    pub fn is(&self, truth: bool) -> bool {
        matches!(self.kind, Kind::Bool(value) if value == truth)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind, Kind::Table(_))
    }

    /// Where the items or members stand.
    fn parts(&self) -> Vec<Range<usize>> {
        let items = self.items().iter().map(|item| item.span.clone());
        items.chain(self.members().iter().map(|member| member.start..member.value.span.end)).collect()
    }
}
