//! The owner's rules: what an agent may do, whatever it has read.
//!
//! A [`Ledger`] holds what the rules need to know of one run: for each rule, the earlier calls that can
//! change its answer.

mod condition;
mod entry;
mod example;
mod history;
mod patterns;
pub mod repeats;
mod requirement;
mod rule;
mod shape;
mod steps;
mod syntax;

pub use condition::ResultTest;
pub use entry::CallResult;
use entry::Entry;
pub use example::Example;
use history::{Evaluation, History};
pub use requirement::Requirement;
pub use rule::{Rule, ToolNames};

use crate::{Call, Tool, Verdict, quoted};

/// What the rules say of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    Deny(Box<Verdict>),
    /// The answer depends on a call in flight. Ask again when one ends, or give up with this denial.
    Wait(Box<Verdict>),
}

/// The rules, and their memory of one run.
#[derive(Debug, Default)]
pub struct Ledger {
    rules: Vec<RuleState>,
}

#[derive(Debug)]
struct RuleState {
    place: usize,
    rule: Rule,
    history: History,
    calls: u64,
}

impl Ledger {
    pub fn new(rules: &[Rule]) -> Self {
        Self::of(rules.iter().enumerate())
    }

    fn of<'a>(rules: impl IntoIterator<Item = (usize, &'a Rule)>) -> Self {
        let rules = rules.into_iter().map(|(place, rule)| RuleState {
            place,
            rule: rule.clone(),
            history: History::new(),
            calls: 0,
        });
        Self { rules: rules.collect() }
    }

    /// Decides on `call`. Messages quote from `shown`, which is the same call with its secrets hidden.
    pub fn decide(&self, call: &Call, shown: &Call) -> Decision {
        let mut decision = Decision::Allow;
        for state in self.rules.iter().filter(|state| state.rule.is_for(&call.tool)) {
            match state.decide(call, shown) {
                Decision::Allow => {}
                wait @ Decision::Wait(_) => decision = wait,
                denial => return denial,
            }
        }
        decision
    }

    /// Notes that a call is being sent. `ticket` names it until it [ends](Self::end).
    pub fn begin(&mut self, ticket: u64, call: &Call) {
        self.count(&call.tool);
        self.histories().for_each(|(history, require)| history.begin(require, ticket, call));
    }

    /// Notes that a call is no longer in flight.
    pub fn end(&mut self, ticket: u64) {
        self.histories().for_each(|(history, _)| history.end(ticket));
    }

    /// Counts a call towards the caps.
    pub fn count(&mut self, tool: &Tool) {
        self.rules.iter_mut().filter(|it| it.rule.is_for(tool)).for_each(|state| state.calls += 1);
    }

    /// Takes back the count of a call that turned out to do nothing.
    pub fn uncount(&mut self, tool: &Tool) {
        self.rules.iter_mut().filter(|it| it.rule.is_for(tool)).for_each(|state| state.calls -= 1);
    }

    /// Adds an observation to `history`.
    pub fn record(&mut self, call: &Call, outcome: CallResult<'_>) {
        let entry = Entry::ended(call, outcome);
        self.histories().for_each(|(history, require)| history.add(require, &entry));
    }

    /// Adds an observation whose arguments and data were deleted. A rule that needs them fails, and so denies.
    pub fn record_expired(&mut self, tool: &str, outcome: CallResult<'_>) {
        let entry = Entry::expired(tool, outcome);
        self.histories().for_each(|(history, require)| history.add(require, &entry));
    }

    fn histories(&mut self) -> impl Iterator<Item = (&mut History, &Requirement)> {
        self.rules.iter_mut().filter_map(|it| Some((&mut it.history, it.rule.require.as_ref()?)))
    }
}

impl RuleState {
    fn decide(&self, call: &Call, shown: &Call) -> Decision {
        let denial = |reason: &str| Box::new(self.rule.denial(self.place, shown, reason));
        let with_warning = |warning| {
            let mut denial = denial("a rule could not be checked");
            denial.warnings.push(warning);
            denial
        };
        if self.rule.hide {
            return Decision::Deny(denial("it is not available"));
        }
        if let Some(most) = self.rule.max_calls.filter(|most| self.calls >= *most) {
            return Decision::Deny(denial(&format!("its limit of calls in this run, {most}, is reached")));
        }
        match self
            .rule
            .require
            .as_ref()
            .map_or(Evaluation::True, |require| self.history.evaluate(require, call))
        {
            Evaluation::True => Decision::Allow,
            Evaluation::False => Decision::Deny(denial("a rule forbids it")),
            Evaluation::Undecided => {
                Decision::Wait(with_warning("The rule depends on a call that has not ended.".into()))
            }
            Evaluation::Failed(why) => {
                Decision::Deny(with_warning(format!("The rule could not be evaluated: {}.", quoted(&why))))
            }
        }
    }
}
