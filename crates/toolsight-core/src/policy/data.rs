//! What expressions see of a call and its result.

use super::shape::Shape;
use crate::json::{RawJson, quote};
use crate::{Body, Data, Effect, Status, Verdict};

/// The fields of an entry of `history`.
pub(super) const FIELDS: [&str; 6] = ["tool", "arguments", "status", "data", "effect", "flagged"];

impl Data<'_> {
    /// The parts that `shape` reads. Text that is no value is a string, and no text is `null`.
    pub(super) fn project(&self, shape: &Shape) -> String {
        match self.node() {
            Some(node) => shape.project(node),
            None if self.text().is_empty() => "null".to_owned(),
            None => quote(if shape.is_whole() { self.text() } else { "" }),
        }
    }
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
                ("effect", Some((outcome, _))) => quote(outcome.effect.as_str()),
                (_, Some((_, data))) => data.project(inner),
            };
            members.push(format!("\"{field}\":{value}"));
        }
        Some(format!("{{{}}}", members.join(",")))
    }
}
