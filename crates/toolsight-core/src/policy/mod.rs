//! The owner's rules: what an agent may do, whatever it has read.
//!
//! A [`Ledger`] holds what the rules need to know of one run: for each rule, the earlier calls that can
//! change its answer.

mod condition;
mod entry;
mod example;
mod functions;
mod history;
mod names;
mod patterns;
mod question;
mod reach;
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
pub use question::Question;
pub use reach::Reach;
pub use requirement::Requirement;
pub use rule::{Rule, ToolNames};
use serde::{Deserialize, Serialize};

use crate::{Call, Tool, Verdict, plain_name, quoted};

const HOW_TO_SHARE: &str = "tell the user to make the servers one run, with `toolsight install --config FILE` \
    or one `toolsight serve`, or to correct the name in the rule.";

/// What the rules say of a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    Deny(Box<Verdict>),
    /// The answer depends on a call in flight. Ask again when one ends, or give up with this denial.
    Wait(Box<Verdict>),
    /// These denials stand unless a person allows the call. There is at least one.
    Ask(Vec<Verdict>),
}

/// What a decision rests on, beside the call and the history.
#[derive(Clone, Copy, Debug, Default)]
pub struct Situation<'a> {
    /// The time, in seconds since 1970.
    pub now: i64,
    /// The calls that the run can see; `None` if its owner vouches that it sees all.
    pub reach: Option<&'a Reach>,
    /// The names of the rules that a person has waived for this call.
    pub approved: &'a [String],
}

/// The rules, and their memory of one run.
#[derive(Debug, Default)]
pub struct Ledger {
    rules: Vec<RuleState>,
    /// The tools that have answered, which the run sees although no list may have them.
    answered: Reach,
}

#[derive(Debug)]
struct RuleState {
    place: usize,
    rule: Rule,
    history: History,
    calls: u64,
}

/// What one rule knows of a run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SavedRule {
    calls: u64,
    entries: Vec<String>,
}

impl Ledger {
    /// A ledger that knows what was [saved](Self::save) under the same [signature](Self::signature), and that
    /// can be saved in turn.
    pub fn restored(rules: &[Rule], saved: Vec<SavedRule>) -> Self {
        let (mut ledger, mut saved) = (Self::new(rules), saved.into_iter());
        for state in &mut ledger.rules {
            let SavedRule { calls, entries } = saved.next().unwrap_or_default();
            (state.calls, state.history) = (calls, History::restored(entries));
        }
        ledger
    }

    /// The calls that have ended, as far as a [restored](Self::restored) ledger keeps them.
    pub fn save(&self) -> Vec<SavedRule> {
        self.rules.iter().map(|it| SavedRule { calls: it.calls, entries: it.history.saved() }).collect()
    }

    /// All that decides what these rules keep of a run.
    pub fn signature(rules: &[Rule]) -> String {
        let parts = rules
            .iter()
            .map(|it| (&it.tool, &it.except, it.only_writes, it.require.as_ref().map(|it| &it.source)));
        format!("{:?}", Vec::from_iter(parts))
    }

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
        Self { rules: rules.collect(), answered: Reach::default() }
    }

    /// Decides on `call`. Messages quote from `shown`, which is the same call with its secrets hidden.
    pub fn decide(&self, call: &Call, shown: &Call, situation: Situation<'_>) -> Decision {
        let (mut wait, mut asking) = (None, Vec::new());
        for state in self.rules.iter().filter(|state| state.rule.is_for(&call.tool)) {
            if state.rule.ask && situation.approved.contains(&state.rule.label(state.place)) {
                continue;
            }
            match state.decide(call, shown, situation, &self.answered) {
                Decision::Allow => {}
                Decision::Wait(denial) => wait = Some(denial),
                Decision::Deny(denial) if state.rule.ask => asking.push(*denial),
                denial => return denial,
            }
        }
        match wait {
            Some(denial) => Decision::Wait(denial),
            None if asking.is_empty() => Decision::Allow,
            None => Decision::Ask(asking),
        }
    }

    /// Notes that a call is being sent. `ticket` names it until it [ends](Self::end).
    pub fn begin(&mut self, ticket: u64, call: &Call, time: i64) {
        self.count(&call.tool);
        let entry = Entry::in_flight(call, time);
        self.histories().for_each(|(history, require)| history.begin(require, ticket, &entry));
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
        self.rules
            .iter_mut()
            .filter(|it| it.rule.is_for(tool))
            .for_each(|it| it.calls = it.calls.saturating_sub(1));
    }

    /// Adds an observation to `history`. Its call began at `time`, in seconds since 1970.
    pub fn record(&mut self, call: &Call, time: i64, outcome: CallResult<'_>) {
        if outcome.status.is_ok() && self.rules.iter().any(|state| state.rule.searches_history()) {
            self.answered.add(call.tool.server.as_deref().unwrap_or_default(), [call.tool.name.clone()]);
        }
        let entry = Entry::ended(call, time, outcome);
        self.histories().for_each(|(history, require)| history.add(require, &entry));
    }

    /// Adds an observation whose time, arguments and data were deleted. A rule that needs them fails, and so denies.
    pub fn record_expired(&mut self, tool: &Tool, outcome: CallResult<'_>) {
        let entry = Entry::expired(tool, outcome);
        self.histories().for_each(|(history, require)| history.add(require, &entry));
    }

    fn histories(&mut self) -> impl Iterator<Item = (&mut History, &Requirement)> {
        self.rules.iter_mut().filter_map(|it| Some((&mut it.history, it.rule.require.as_ref()?)))
    }
}

impl RuleState {
    fn decide(&self, call: &Call, shown: &Call, situation: Situation<'_>, answered: &Reach) -> Decision {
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
        let Some(require) = &self.rule.require else { return Decision::Allow };
        let evaluation = self.history.evaluate(require, call, situation.now);
        let unseen =
            situation.reach.and_then(|reach| require.unseen(&call.tool, [reach, answered])).filter(|_| {
                self.history.with_unknown_call().evaluate(require, call, situation.now) != evaluation
            });
        match evaluation {
            Evaluation::True | Evaluation::False if let Some(unseen) = unseen => {
                let tool = plain_name(&call.tool.name);
                let message =
                    format!("{tool} was not called: a rule depends on {unseen}, which this run cannot see.");
                Decision::Deny(Box::new(denial("").with_message(message).with_next(HOW_TO_SHARE)))
            }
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
