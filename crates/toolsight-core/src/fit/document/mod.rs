//! Finds the units of a text: the items, entries, rows or lines that are counted, sampled and paged.

mod json;
mod table;

use std::borrow::Cow;

pub(super) use json::{Json, few_members, members, step};
pub(super) use table::{Cell, Table};

use super::text::{end_in, lines, offset_in};
use crate::json::{Dialect, Kind, Node};

/// How much other text may stand before or after JSON, such as `Contents of URL:` or a code fence.
const MARGIN: usize = 1_000;

/// A text and the way in which it divides.
#[derive(Debug)]
pub(super) struct Document<'a> {
    pub text: &'a str,
    pub form: Form<'a>,
}

#[derive(Debug)]
pub(super) enum Form<'a> {
    /// One JSON value or Python repr.
    Json(Json<'a>),
    /// Several of them in a row, such as JSON Lines.
    Values(&'a str, Dialect),
    Table(Table<'a>),
    Lines,
}

/// One unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record<'a> {
    pub index: usize,
    /// Its own text, which for an entry includes the key, and for a line or row the ending.
    pub raw: &'a str,
    pub value: Option<Node<'a>>,
}

impl<'a> Record<'a> {
    pub fn plain((index, raw): (usize, &'a str)) -> Self {
        Self { index, raw, value: None }
    }

    fn of((index, value): (usize, Node<'a>)) -> Self {
        Self { index, raw: value.raw(), value: Some(value) }
    }

    /// An entry's key and colon.
    pub fn label(&self) -> &'a str {
        &self.raw[..self.raw.len() - self.value.map_or(self.raw, Node::raw).len()]
    }
}

pub(super) type Records<'a> = Box<dyn Iterator<Item = Record<'a>> + 'a>;

impl<'a> Document<'a> {
    pub fn of(text: &'a str) -> Self {
        let form = json_form(text).or_else(|| Table::find(text).map(Form::Table)).unwrap_or(Form::Lines);
        Self { text, form }
    }

    /// The array or object whose members are the units, if there is one.
    pub fn container(&self) -> Option<Node<'a>> {
        match &self.form {
            Form::Json(json) => {
                Some(json.main).filter(|main| matches!(main.kind(), Kind::Array | Kind::Object))
            }
            _ => None,
        }
    }

    /// The content of the one huge string that makes a JSON value large, if that is what does.
    pub fn inner_text(&self) -> Option<Cow<'a, str>> {
        if let Form::Json(json) = &self.form { json.main.as_str() } else { None }
    }

    pub fn unit(&self) -> &'static str {
        match (&self.form, self.container()) {
            (_, Some(container)) => unit_of(container),
            (Form::Values(..), _) => "items",
            (Form::Table(_), _) => "rows",
            _ => "lines",
        }
    }

    /// The stretch of the text that holds the units.
    pub fn span(&self) -> &'a str {
        match (&self.form, self.container()) {
            (_, Some(container)) => container.raw(),
            (Form::Values(span, _), _) => span,
            (Form::Table(table), _) => table.body,
            _ => self.text,
        }
    }

    pub fn records(&self) -> Records<'a> {
        match (&self.form, self.container()) {
            (_, Some(container)) => members(container),
            (&Form::Values(span, dialect), _) => Box::new(values(span, dialect).enumerate().map(Record::of)),
            (Form::Table(table), _) => Box::new(table.rows().enumerate().map(Record::plain)),
            _ => Box::new(lines(self.text).enumerate().map(Record::plain)),
        }
    }

    /// The text before and after one of its slices.
    pub fn around(&self, span: &str) -> (&'a str, &'a str) {
        (&self.text[..offset_in(self.text, span)], &self.text[end_in(self.text, span)..])
    }
}

pub(super) fn unit_of(container: Node<'_>) -> &'static str {
    if container.kind() == Kind::Object { "entries" } else { "items" }
}

fn values(mut rest: &str, dialect: Dialect) -> impl Iterator<Item = Node<'_>> {
    std::iter::from_fn(move || {
        let value;
        (value, rest) = Node::parse_prefix(rest, dialect).ok()?;
        (matches!(value.kind(), Kind::Array | Kind::Object) || rest.is_empty()).then_some(value)
    })
}

fn json_form(text: &str) -> Option<Form<'_>> {
    let openings = lines(text).take_while(|line| offset_in(text, line) <= MARGIN).filter_map(|line| {
        let start = line.find(['{', '[', '(', '"'])?;
        let label = line[..start].trim_matches([' ', '\t', '\u{feff}']);
        (label.is_empty() || (label.ends_with(':') && start <= MARGIN)).then(|| offset_in(text, line) + start)
    });
    let dialects = [Dialect::NonFinite, Dialect::Python];
    openings.take(3).find_map(|start| dialects.into_iter().find_map(|dialect| json_at(text, start, dialect)))
}

fn json_at(text: &str, start: usize, dialect: Dialect) -> Option<Form<'_>> {
    let mut values = values(&text[start..], dialect);
    let first = values.next()?;
    let last = values.last();
    let span = &text[start..end_in(text, last.unwrap_or(first).raw())];
    let rest = text[start + span.len()..].trim();
    (rest.len() <= MARGIN && start + rest.len() < span.len())
        .then(|| if last.is_some() { Form::Values(span, dialect) } else { Form::Json(Json::new(first)) })
}
