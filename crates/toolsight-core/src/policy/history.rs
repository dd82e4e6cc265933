//! The `history` of one rule in one run, and the rule's answer over it.

use cel::common::types::CelList;
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;

use super::entry::Entry;
use super::names::HISTORY;
use super::requirement::Requirement;
use super::shape::value_of;
use super::steps::Steps;
use super::syntax::{context, truth};
use crate::Call;

/// What an expression says of a call.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Evaluation {
    True,
    False,
    /// It depends on how a call that is in flight ends.
    Undecided,
    Failed(String),
}

/// The entries that can matter to a requirement, with only the parts that it reads.
#[derive(Debug)]
pub(super) struct History {
    /// The calls that have ended, and then those in flight.
    entries: CelList<'static>,
    /// The tickets of those in flight, in the same order.
    in_flight: Vec<u64>,
    /// The size of the ended ones as JSON.
    bytes: usize,
    /// That JSON, if it is to be saved.
    texts: Option<Vec<String>>,
}

impl History {
    pub fn new() -> Self {
        Self { entries: Vec::new().into(), in_flight: Vec::new(), bytes: 0, texts: None }
    }

    pub fn restored(texts: Vec<String>) -> Self {
        let mut history = Self::new();
        for text in &texts {
            history.bytes += text.len();
            history.insert(history.ended(), value_of(text));
        }
        Self { texts: Some(texts), ..history }
    }

    pub fn saved(&self) -> Vec<String> {
        self.texts.clone().unwrap_or_default()
    }

    /// Adds a call in flight. Its entry has no result, so an expression that reads the result fails.
    pub fn begin(&mut self, requirement: &Requirement, ticket: u64, entry: &Entry<'_>) {
        if let Some(entry) = unless_dismissed(requirement, entry) {
            self.insert(self.entries.len(), entry);
            self.in_flight.push(ticket);
        }
    }

    pub fn end(&mut self, ticket: u64) {
        if let Some(place) = self.in_flight.iter().position(|other| *other == ticket) {
            let place_in_all = self.ended() + place;
            self.edit(|entries| drop(entries.remove(place_in_all)));
            self.in_flight.remove(place);
        }
    }

    /// Adds a call that has ended.
    pub fn add(&mut self, requirement: &Requirement, entry: &Entry<'_>) {
        // Most entries are dismissed without their data, which then need not be parsed.
        let may_matter = unless_dismissed(requirement, &entry.without_data());
        let Some(text) = may_matter.and_then(|_| entry.project(requirement)) else { return };
        let entry = value_of(&text);
        if requirement.depends_on(&entry) {
            self.bytes += text.len();
            self.insert(self.ended(), entry);
            self.texts.iter_mut().for_each(|texts| texts.push(text.clone()));
        }
    }

    /// The same history, and a call of which nothing is known. What holds even so does not depend on unseen calls.
    pub fn with_unknown_call(&self) -> Self {
        let entries = self.entries.iter().map(|entry| entry.clone_as_boxed()).collect::<Vec<_>>().into();
        let mut history = Self { entries, bytes: self.bytes, ..Self::new() };
        history.insert(0, value_of("{}"));
        history
    }

    pub fn evaluate(&self, requirement: &Requirement, call: &Call, now: i64) -> Evaluation {
        let Requirement { expression, arguments, sees_absent_results, .. } = requirement;
        if let Some(field) = arguments.ambiguous_field(call.arguments.node()) {
            return Evaluation::Failed(format!("the argument {field} is given twice"));
        }
        let variable = Variable { history: self, steps: Steps::new(self.bytes) };
        let mut context = context(&variable.steps);
        context.add_variable_from_value("arguments", value_of(&arguments.project(call.arguments.node())));
        context.add_variable_from_value("now", now);
        requirement.name_tool(&call.tool, &mut context);
        context.set_variable_resolver(&variable);
        match truth(expression, &context) {
            outcome if !self.in_flight.is_empty() && (outcome.is_err() || *sees_absent_results) => {
                Evaluation::Undecided
            }
            Ok(true) => Evaluation::True,
            Ok(false) => Evaluation::False,
            Err(error) => Evaluation::Failed(error.to_string()),
        }
    }

    fn ended(&self) -> usize {
        self.entries.len() - self.in_flight.len()
    }

    fn insert(&mut self, place: usize, entry: cel::Value) {
        let entry = entry.try_into().expect("CEL has a type for each value of JSON");
        self.edit(|entries| entries.insert(place, entry));
    }

    fn edit(&mut self, change: impl FnOnce(&mut Vec<Box<dyn Val>>)) {
        let mut entries = std::mem::replace(&mut self.entries, Vec::new().into()).into_inner();
        change(&mut entries);
        self.entries = entries.into();
    }
}

/// An entry that lacks some fields; `None` if no value of those could make it matter.
fn unless_dismissed(requirement: &Requirement, entry: &Entry<'_>) -> Option<cel::Value> {
    let entry = value_of(&entry.project(requirement)?);
    (requirement.sees_absent_results || requirement.depends_on(&entry)).then_some(entry)
}

/// Lends the entries to one evaluation, which a context of its own would copy.
struct Variable<'a> {
    history: &'a History,
    steps: Steps,
}

impl VariableResolver for Variable<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        (name == HISTORY).then(|| {
            self.steps.take_for_reading(self.history.bytes);
            CowVal::Borrowed(&self.history.entries as &dyn Val)
        })
    }
}
