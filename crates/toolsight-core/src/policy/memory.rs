//! Evaluates one rule's expression over what it remembers of a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cel::common::types::CelList;
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, ExecutionError, FunctionContext, Value};

use super::data::Record;
use super::index::{Index, all, scope};
use super::plan::{COUNT, HISTORY, Plan};
use super::shape::value_of;
use super::syntax::{context, truth};
use crate::Call;

/// What an expression says of a call.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Answer {
    Yes,
    No,
    /// It depends on how a call that is in flight ends.
    NotYet,
    Fault(String),
}

/// CEL's functions must own what they use, so a check lends the state out through an `Arc`.
#[derive(Debug)]
pub(super) struct Memory(Arc<State>);

#[derive(Debug)]
struct State {
    plan: Arc<Plan>,
    indexes: Vec<Index>,
    every_entry: CelList<'static>,
    met_open_call: AtomicBool,
}

impl Memory {
    pub fn new(plan: Arc<Plan>) -> Self {
        let indexes = plan.queries.iter().map(|_| Index::default()).collect();
        Self(Arc::new(State { plan, indexes, every_entry: Vec::new().into(), met_open_call: false.into() }))
    }

    pub fn add(&mut self, record: &Record<'_>) {
        let state = Arc::get_mut(&mut self.0).expect("no check outlives its call");
        state.indexes.iter_mut().zip(&state.plan.queries).for_each(|(index, query)| index.add(query, record));
        let entry = state.plan.every_entry.as_ref().and_then(|shape| record.project(shape));
        if let Some(Ok(entry)) = entry.map(|entry| Box::<dyn Val>::try_from(value_of(&entry))) {
            let mut entries = std::mem::replace(&mut state.every_entry, Vec::new().into()).into_inner();
            entries.push(entry);
            state.every_entry = entries.into();
        }
    }

    pub fn check(&self, call: &Call, in_flight: &Arc<Vec<(u64, Call)>>) -> Answer {
        let State { plan, met_open_call, .. } = &*self.0;
        if let Some(field) = plan.arguments.ambiguous_field(call.arguments.node()) {
            return Answer::Fault(format!("the argument {field} is given twice"));
        }
        if plan.every_entry.is_some() && !in_flight.is_empty() {
            return Answer::NotYet;
        }
        let mut context = context();
        context
            .add_variable_from_value("arguments", value_of(&plan.arguments.project(call.arguments.node())));
        context.add_variable_from_value("tool", call.tool.name.as_str());
        context.set_variable_resolver(&*self.0);
        let (state, in_flight) = (self.0.clone(), in_flight.clone());
        let count =
            move |at: &FunctionContext<'_, '_>, query: i64| state.count(query as usize, at.ptx, &in_flight);
        context.add_function(COUNT, count).expect("no function of CEL has this name");
        met_open_call.store(false, Ordering::Relaxed);
        match truth(&plan.expression, &context) {
            Ok(true) => Answer::Yes,
            Ok(false) => Answer::No,
            Err(_) if met_open_call.load(Ordering::Relaxed) => Answer::NotYet,
            Err(error) => Answer::Fault(error.to_string()),
        }
    }
}

impl State {
    fn count(
        &self,
        number: usize,
        call: &Context<'_, '_>,
        in_flight: &[(u64, Call)],
    ) -> Result<Value, ExecutionError> {
        let query = &self.plan.queries[number];
        let open_calls = in_flight.iter().map(|(_, other)| {
            let record = Record::new(&other.tool.name, &other.arguments, None);
            let matches =
                all(query.own.iter().chain(&query.open).map(|term| match record.project(&term.reads) {
                    Some(entry) => truth(&term.expression, &scope(query, &entry, call)),
                    None => Err(ExecutionError::function_error(HISTORY, "a call is in flight")),
                }));
            self.met_open_call.fetch_or(matches.is_err(), Ordering::Relaxed);
            (matches, 1)
        });
        let mut count = Ok(0);
        for (matches, times) in self.indexes[number].search(query, call).chain(open_calls) {
            match matches {
                // As in CEL's `exists`, one match outweighs any entry that could not be tested.
                Ok(true) if query.stops_at_first => return Ok(Value::Int(1)),
                Ok(true) => count = count.map(|count| count + times),
                Ok(false) => {}
                Err(error) => count = count.and(Err(error)),
            }
        }
        count.map(Value::Int)
    }
}

impl VariableResolver for State {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        (variable == HISTORY).then_some(CowVal::Borrowed(&self.every_entry))
    }
}
