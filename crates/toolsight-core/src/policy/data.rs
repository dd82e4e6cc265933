//! What expressions see of a call and its result.

use std::cell::OnceCell;

use super::shape::Shape;
use crate::json::{Dialect, Kind, Node, RawJson, quote};
use crate::{Body, Effect, Status, Verdict};

/// The fields of an entry of `history`.
pub(super) const FIELDS: [&str; 6] = ["tool", "arguments", "status", "data", "effect", "flagged"];

/// A result's whole data, parsed only if someone asks.
#[derive(Debug)]
pub(crate) struct Data<'a> {
    body: &'a Body,
    node: OnceCell<Option<Node<'a>>>,
}

impl<'a> Data<'a> {
    pub fn new(body: &'a Body) -> Self {
        Self { body, node: OnceCell::new() }
    }

    pub fn text(&self) -> &'a str {
        &self.body.main
    }

    /// The data as a value: the main text if it is one, or else the structured data beside it.
    pub fn node(&self) -> Option<Node<'a>> {
        *self.node.get_or_init(|| {
            let structured = self.body.extras.iter().find(|section| section.name == "structured");
            parse(&self.body.main).or_else(|| parse(&structured?.text))
        })
    }

    /// Whether there is nothing: no text, `null`, `""`, `[]` or `{}`.
    pub fn is_blank(&self) -> bool {
        let is_blank = |node: Node<'_>| node.is_null() || node.is_empty() || node.raw() == "\"\"";
        self.body.attachments == 0 && self.node().map_or(self.text().trim().is_empty(), is_blank)
    }

    /// The parts that `shape` reads. Text that is no value is a string, and no text is `null`.
    pub(super) fn project(&self, shape: &Shape) -> String {
        match self.node() {
            Some(node) => shape.project(node),
            None if self.text().is_empty() => "null".to_owned(),
            None => quote(if shape.is_whole() { self.text() } else { "" }),
        }
    }
}

/// Reads JSON, or Python's spelling of it.
pub(super) fn parse(text: &str) -> Option<Node<'_>> {
    let python = || Node::parse_as(text, Dialect::Python).ok().filter(|node| node.kind() != Kind::Other);
    Node::parse_as(text, Dialect::NonFinite).ok().or_else(python)
}

/// How a call ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    /// The status before any cut to a budget.
    pub status: Status,
    pub effect: Effect,
    /// Whether the data held text that addresses the model.
    pub flagged: bool,
    pub body: &'a Body,
}

impl<'a> Outcome<'a> {
    /// The outcome that a settled verdict states.
    pub fn of(verdict: &Verdict, body: &'a Body) -> Self {
        let effect = verdict.effect.unwrap_or(Effect::Unknown);
        Self { status: verdict.status, effect, flagged: verdict.carries_instructions, body }
    }
}

/// One entry of `history`.
#[derive(Debug)]
pub(super) struct Record<'a> {
    tool: &'a str,
    arguments: &'a RawJson,
    /// `None` while the call is in flight.
    ending: Option<(Outcome<'a>, Data<'a>)>,
}

impl<'a> Record<'a> {
    pub fn new(tool: &'a str, arguments: &'a RawJson, outcome: Option<Outcome<'a>>) -> Self {
        Self { tool, arguments, ending: outcome.map(|outcome| (outcome, Data::new(outcome.body))) }
    }

    /// The parts that `shape` reads, as text; `None` if some are not known yet.
    pub fn project(&self, shape: &Shape) -> Option<String> {
        let mut members = Vec::new();
        for (field, inner) in FIELDS.iter().filter_map(|field| Some((*field, shape.field(field)?))) {
            let value = match (field, &self.ending) {
                ("tool", _) => quote(self.tool),
                ("arguments", _) => inner.project(self.arguments.node()),
                // A result that has not arrived cannot have swayed the model.
                ("flagged", ending) => ending.as_ref().is_some_and(|(it, _)| it.flagged).to_string(),
                (_, None) => return None,
                ("status", Some((outcome, _))) => quote(outcome.status.as_str()),
                ("effect", Some((outcome, _))) => serde_json::json!(outcome.effect).to_string(),
                (_, Some((_, data))) => data.project(inner),
            };
            members.push(format!("\"{field}\":{value}"));
        }
        Some(format!("{{{}}}", members.join(",")))
    }
}
