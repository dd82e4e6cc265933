//! The owner's rules: what an agent may do, whatever it has read.
//!
//! A [`Ledger`] holds what the rules need to know of one run. It keeps no list of observations: each
//! search of `history` has its own index, so a check costs the same after ten calls or a million.

mod condition;
mod data;
mod example;
mod index;
mod memory;
mod patterns;
mod plan;
pub mod repeats;
mod rule;
mod shape;
mod steps;
mod syntax;

use std::sync::Arc;

pub use condition::ResultTest;
pub use data::Outcome;
use data::Record;
pub use example::Example;
use memory::{Answer, Memory};
pub use rule::{Requirement, Rule, ToolNames};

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
    accounts: Vec<Account>,
    in_flight: Arc<Vec<(u64, Call)>>,
}

#[derive(Debug)]
struct Account {
    place: usize,
    rule: Rule,
    memory: Option<Memory>,
    calls: u64,
}

impl Ledger {
    pub fn new(rules: &[Rule]) -> Self {
        Self::of(rules.iter().enumerate())
    }

    fn of<'a>(rules: impl IntoIterator<Item = (usize, &'a Rule)>) -> Self {
        let accounts = rules.into_iter().map(|(place, rule)| {
            let memory = rule.require.as_ref().map(|require| Memory::new(require.0.clone()));
            Account { place, rule: rule.clone(), memory, calls: 0 }
        });
        Self { accounts: accounts.collect(), in_flight: Arc::default() }
    }

    /// Decides on `call`. Messages quote from `shown`, which is the same call with its secrets hidden.
    pub fn decide(&self, call: &Call, shown: &Call) -> Decision {
        let mut decision = Decision::Allow;
        for account in self.accounts.iter().filter(|account| account.rule.is_for(&call.tool)) {
            match account.decide(call, shown, &self.in_flight) {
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
        if self.accounts.iter().any(|account| account.memory.is_some() && account.rule.reads_history()) {
            Arc::make_mut(&mut self.in_flight).push((ticket, call.clone()));
        }
    }

    /// Notes that a call is no longer in flight.
    pub fn end(&mut self, ticket: u64) {
        Arc::make_mut(&mut self.in_flight).retain(|(other, _)| *other != ticket);
    }

    /// Counts a call towards the caps.
    pub fn count(&mut self, tool: &Tool) {
        self.accounts.iter_mut().filter(|it| it.rule.is_for(tool)).for_each(|account| account.calls += 1);
    }

    /// Takes back the count of a call that turned out to do nothing.
    pub fn uncount(&mut self, tool: &Tool) {
        self.accounts.iter_mut().filter(|it| it.rule.is_for(tool)).for_each(|account| account.calls -= 1);
    }

    /// Adds an observation to `history`.
    pub fn record(&mut self, call: &Call, outcome: Outcome<'_>) {
        let record = Record::new(&call.tool.name, &call.arguments, Some(outcome));
        self.accounts.iter_mut().filter_map(|it| it.memory.as_mut()).for_each(|memory| memory.add(&record));
    }
}

impl Account {
    fn decide(&self, call: &Call, shown: &Call, in_flight: &Arc<Vec<(u64, Call)>>) -> Decision {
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
        match self.memory.as_ref().map_or(Answer::Yes, |memory| memory.check(call, in_flight)) {
            Answer::Yes => Decision::Allow,
            Answer::No => Decision::Deny(denial("a rule forbids it")),
            Answer::NotYet => {
                Decision::Wait(with_warning("The rule depends on a call that has not ended.".into()))
            }
            Answer::Fault(why) => {
                Decision::Deny(with_warning(format!("The rule could not be evaluated: {}.", quoted(&why))))
            }
        }
    }
}
