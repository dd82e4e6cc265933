//! What expressions see of a call and its result.

use super::requirement::Requirement;
use super::shape::Shape;
use crate::json::{RawJson, quote};
use crate::{Body, Call, Data, Effect, Status, Tool, Verdict};

/// The fields of an entry of `history`.
pub(super) const FIELDS: [&str; 8] =
    ["tool", "server", "time", "arguments", "status", "data", "effect", "flagged"];
/// Those that a call in flight lacks.
pub(super) const RESULT_FIELDS: [&str; 3] = ["status", "data", "effect"];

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
pub struct CallResult<'a> {
    /// The status before any cut to a budget.
    pub status: Status,
    pub effect: Effect,
    /// Whether the data held text that addresses the model.
    pub flagged: bool,
    pub body: &'a Body,
}

impl<'a> CallResult<'a> {
    /// The outcome that a settled verdict states.
    pub fn of(verdict: &Verdict, body: &'a Body) -> Self {
        let effect = verdict.effect.unwrap_or(Effect::Unknown);
        Self { status: verdict.status, effect, flagged: verdict.carries_instructions, body }
    }
}

/// One entry of `history`.
#[derive(Debug)]
pub(super) struct Entry<'a> {
    tool: &'a Tool,
    /// When the call began, in seconds since 1970. `None` if the history no longer has it.
    time: Option<i64>,
    /// `None` if the history no longer has them.
    arguments: Option<&'a RawJson>,
    /// `None` while the call is in flight.
    outcome: Option<CallResult<'a>>,
    /// `None` in both of those cases.
    data: Option<Data<'a>>,
}

impl<'a> Entry<'a> {
    pub fn in_flight(call: &'a Call, time: i64) -> Self {
        Self {
            tool: &call.tool,
            time: Some(time),
            arguments: Some(&call.arguments),
            outcome: None,
            data: None,
        }
    }

    pub fn ended(call: &'a Call, time: i64, outcome: CallResult<'a>) -> Self {
        Self { outcome: Some(outcome), data: Some(Data::new(outcome.body)), ..Self::in_flight(call, time) }
    }

    pub fn expired(tool: &'a Tool, outcome: CallResult<'a>) -> Self {
        Self { tool, time: None, arguments: None, outcome: Some(outcome), data: None }
    }

    pub fn without_data(&self) -> Self {
        Self { data: None, ..*self }
    }

    /// The parts that `requirement` reads and that are known, as a JSON object. `None` if it reads no entry.
    pub fn project(&self, requirement: &Requirement) -> Option<String> {
        let shape = requirement.entry.as_ref()?;
        let member = |field| {
            let inner = shape.field(field)?;
            let value = match field {
                "tool" => quote(&requirement.names.respell(&self.tool.name)),
                "server" => quote(self.tool.server.as_deref().unwrap_or_default()),
                "time" => self.time?.to_string(),
                "arguments" => inner.project(self.arguments?.node()),
                // A result that has not arrived cannot have swayed the model.
                "flagged" => self.outcome.is_some_and(|outcome| outcome.flagged).to_string(),
                "status" => quote(self.outcome?.status.as_str()),
                "effect" => quote(self.outcome?.effect.as_str()),
                _ => self.data.as_ref()?.project(inner),
            };
            Some(format!("\"{field}\":{value}"))
        };
        Some(format!("{{{}}}", FIELDS.into_iter().filter_map(member).collect::<Vec<_>>().join(",")))
    }
}
