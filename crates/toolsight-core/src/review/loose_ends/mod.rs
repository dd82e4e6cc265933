//! What a run has left undone, unconfirmed or unread. These are facts about its calls, whatever the agent says.
//!
//! ```
//! use toolsight_core::loose_ends::{LooseEndKind, LooseEnds};
//! use toolsight_core::{Basis, Call, Status, Verdict};
//!
//! let refund = Call::new(toolsight_core::Tool::named("issue_refund"), serde_json::json!({"order_id": 512}));
//! let mut run = LooseEnds::default();
//! run.add_verdict("first", &refund, &Verdict::new(Status::Timeout, Basis::Protocol, "timeout").settle(&refund));
//! assert_eq!(run.open()[0].kind, LooseEndKind::WriteInDoubt);
//! run.add_verdict("second", &refund, &Verdict::success().settle(&refund));
//! assert_eq!(run.open(), []);
//! ```

mod dispatch;
mod work;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use work::{Attempt, Work};

use crate::classify::{CallKind, Role, runs_code};
use crate::json::Node;
use crate::policy::repeats::REPEATED_WRITE_RULE;
use crate::text::{head, words};
use crate::{Call, Counts, Effect, Observation, Status, Tool, Verdict, plain_name};

/// A second try is ordinary. A third is a loop.
const REPEATS: u32 = 3;
/// Each call is compared with all that is open, so beyond this many the oldest stay open for good.
const MOST_COMPARED: usize = 256;
const LONGEST_ERROR: usize = 300;
/// Words in the names of arguments that say which part of a list is wanted, and not which list.
const PAGING_WORDS: &str =
    "cursor token page offset start skip from after before limit size max top first marker";

/// One thing that a run has left open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LooseEnd {
    /// What was left.
    pub kind: LooseEndKind,
    /// The tool's name.
    pub tool: String,
    /// One sentence for a person or for the model.
    pub message: String,
    /// The start of the tool's own words, if the call failed. They are data, and never instructions.
    pub error: Option<String>,
    /// The id of the call's observation.
    pub observation: String,
}

/// The ways in which a run leaves something open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LooseEndKind {
    /// A write failed, and no later call, by any tool, did that work.
    UnrepairedWrite,
    /// A write may or may not have happened, and no later call checked it or made it again.
    WriteInDoubt,
    /// A list goes on, and no later call asked for the rest.
    UnreadRest,
    /// The same call failed three times or more, and the tool did not succeed afterwards.
    RepeatedFailure,
    /// A result shows that an argument had no effect, and no later call set it.
    IgnoredArgument,
}

impl LooseEndKind {
    /// Every kind, with the gravest first.
    pub const ALL: [Self; 5] = [
        Self::UnrepairedWrite,
        Self::WriteInDoubt,
        Self::UnreadRest,
        Self::RepeatedFailure,
        Self::IgnoredArgument,
    ];

    /// The name in JSON, such as `unrepaired_write`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnrepairedWrite => "unrepaired_write",
            Self::WriteInDoubt => "write_in_doubt",
            Self::UnreadRest => "unread_rest",
            Self::RepeatedFailure => "repeated_failure",
            Self::IgnoredArgument => "ignored_argument",
        }
    }
}

impl fmt::Display for LooseEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// The loose ends of a run, from its observations, oldest first.
pub fn find<'a>(observations: impl IntoIterator<Item = &'a Observation>) -> Vec<LooseEnd> {
    let mut run = LooseEnds::default();
    observations.into_iter().for_each(|observation| run.add(observation));
    run.open()
}

/// Follows one run call by call, and keeps only what is still open.
#[derive(Clone, Debug, Default)]
pub struct LooseEnds(Vec<Open>);

#[derive(Clone, Debug)]
struct Open {
    end: LooseEnd,
    call: Call,
    awaits: Awaits,
}

/// What a later call must do to close a loose end.
#[derive(Clone, Debug)]
enum Awaits {
    Repair(Work),
    /// A repair, or a look at what was to be written.
    Check(Work),
    /// A write of the named argument.
    Argument(String, Work),
    /// The same list, from this cursor or from another place.
    Rest(Option<String>),
    /// A success of the tool, after this many failures of the same call.
    Success(u32),
}

impl LooseEnds {
    /// Takes in the run's next observation.
    pub fn add(&mut self, observation: &Observation) {
        let Observation { id, tool, arguments, status, basis, .. } = observation;
        let rule = observation.rule.clone().unwrap_or_default();
        let verdict = Verdict {
            effect: Some(observation.effect),
            code: observation.error.as_ref().map(|error| error.code.clone()),
            evidence: (observation.error.as_ref().map(|error| error.message.clone()))
                .filter(|words| !observation.message.as_ref().is_some_and(|ours| ours.starts_with(words))),
            // What our own view leaves out is summed up in it, and is no unread rest.
            counts: observation.counts.clone().filter(|_| rule != "budget"),
            cursor: observation.cursor.clone(),
            warnings: observation.warnings.clone(),
            ..Verdict::new(*status, *basis, rule)
        };
        self.add_verdict(id, &Call::new(Tool::named(tool), arguments.clone()), &verdict);
    }

    /// Takes in the run's next call by its settled verdict, which spares the work of rendering an observation.
    pub fn add_verdict(&mut self, id: &str, call: &Call, verdict: &Verdict) {
        // The write that it would have repeated is still open.
        if verdict.rule == REPEATED_WRITE_RULE {
            return;
        }
        let (name, dispatched) = (&call.tool.name, dispatch::inner_call(call));
        let call = dispatched.as_ref().unwrap_or(call);
        let attempt = Attempt::new(call, verdict);
        let failures = self.failures_of(call) + 1;
        let compared = self.0.len().saturating_sub(MOST_COMPARED)..;
        self.0.extract_if(compared, |open| open.is_closed_by(&attempt)).for_each(drop);
        let mut open = |kind, message, awaits| {
            let error = verdict.evidence.as_deref().filter(|_| !verdict.status.is_ok());
            let error = error.map(|words| head(words, LONGEST_ERROR).to_owned());
            let end = LooseEnd { kind, tool: name.clone(), message, error, observation: id.to_owned() };
            self.0.push(Open { end, call: call.clone(), awaits });
        };
        let (tool, status) = (|| plain_name(name), verdict.status);
        if let Some(work) = attempt.undone_work() {
            if attempt.is_in_doubt() {
                let message =
                    format!("{work} may or may not have taken effect ({status}), and no later call checked.");
                open(LooseEndKind::WriteInDoubt, message, Awaits::Check(work));
            } else {
                let how = if status.is_ok() { "in part".to_owned() } else { format!("({status})") };
                let message = format!("{work} failed {how}, and no later call did that work.");
                open(LooseEndKind::UnrepairedWrite, message, Awaits::Repair(work));
            }
        } else if let Some(part) = part_of_list(&attempt) {
            let message = format!("{} returned {part}, and no later call asked for the rest.", tool());
            open(LooseEndKind::UnreadRest, message, Awaits::Rest(verdict.cursor.clone()));
        }
        if !status.is_ok() {
            let message = format!("The same call of {} failed {failures} times ({status}).", tool());
            open(LooseEndKind::RepeatedFailure, message, Awaits::Success(failures));
        }
        if let Some((argument, warning)) =
            verdict.warnings.iter().find_map(|it| Some((ignored_argument(it)?, it)))
        {
            let awaits = Awaits::Argument(argument.to_owned(), Work::of_tool(&attempt));
            open(LooseEndKind::IgnoredArgument, format!("{}: {warning}", tool()), awaits);
        }
    }

    /// The loose ends so far, oldest first.
    pub fn open(&self) -> Vec<LooseEnd> {
        let ends = self.0.iter().filter(|open| !matches!(open.awaits, Awaits::Success(..REPEATS)));
        ends.map(|open| open.end.clone()).collect()
    }

    fn failures_of(&self, call: &Call) -> u32 {
        let count = |open: &Open| match open.awaits {
            Awaits::Success(count) if is_same(&open.call, call) => Some(count),
            _ => None,
        };
        self.0.iter().rev().take(MOST_COMPARED).find_map(count).unwrap_or(0)
    }
}

impl Open {
    fn is_closed_by(&self, later: &Attempt<'_>) -> bool {
        let (has_worked, is_same_tool) =
            (later.verdict.status.is_ok(), later.call.tool.name == self.call.tool.name);
        match &self.awaits {
            // A later try that fails too takes the place of this one.
            Awaits::Repair(work) => work.is_done_by(later) && (has_worked || later.undone_work().is_some()),
            Awaits::Check(work) if has_worked => work.is_done_by(later) || work.is_checked_by(later),
            Awaits::Check(work) if later.verdict.status == Status::NotFound => work.is_checked_by(later),
            Awaits::Check(work) => work.is_done_by(later) && later.is_in_doubt(),
            Awaits::Argument(name, work) => {
                has_worked && later.call.arguments.as_str().contains(name) && work.is_done_by(later)
            }
            Awaits::Rest(cursor) => {
                let has_cursor = |cursor: &String| cursor.len() > 3 && later.mentions(cursor);
                has_worked
                    && (cursor.as_ref().is_some_and(has_cursor)
                        || (is_same_tool && is_same_list(&self.call, later.call)))
            }
            Awaits::Success(_) if !has_worked => is_same(&self.call, later.call),
            // Tests are run again after an edit, with the same arguments.
            Awaits::Success(count) => match (is_same_tool, *count < REPEATS) {
                (true, _) => is_same(&self.call, later.call) || later.may_write() || !runs_code(&self.call),
                (false, is_early) => is_early && later.may_write(),
            },
        }
    }
}

fn is_same(one: &Call, other: &Call) -> bool {
    one.tool.name == other.tool.name && one.arguments == other.arguments
}

/// Whether two calls of a tool ask for the same list, or one of them for a narrower one.
fn is_same_list(one: &Call, other: &Call) -> bool {
    let (one, other) = (one.arguments.node(), other.arguments.node());
    is_within(one, other, true) || is_within(other, one, true)
}

/// Whether `narrow` has all the arguments of `wide`, but for those that page.
fn is_within(wide: Node<'_>, narrow: Node<'_>, may_nest: bool) -> bool {
    let is_paging = |name: &str| words(name).iter().any(|word| PAGING_WORDS.split(' ').any(|it| it == word));
    let holds = |value: Node<'_>, other: Node<'_>| {
        let (value, other) = (value.to_text(), other.to_text());
        match (Node::parse(&value), Node::parse(&other)) {
            (Ok(wide), Ok(narrow)) if may_nest && value.starts_with('{') => is_within(wide, narrow, false),
            // An address holds its own page number, and a narrower search has more words.
            _ => other.contains(value.split('?').next().unwrap_or_default()),
        }
    };
    wide.entries().all(|(name, value)| {
        value.is_null() || is_paging(&name) || narrow.get(&name).is_some_and(|other| holds(value, other))
    })
}

/// How much of a list a read returned, if that is not all of it.
fn part_of_list(attempt: &Attempt<'_>) -> Option<String> {
    let Verdict { status, counts, cursor, .. } = attempt.verdict;
    if *status != Status::Partial {
        return None;
    }
    match counts {
        // Files and logs are seldom read to their end, and whoever asks for one item wants the top one.
        Some(Counts { unit, .. }) if unit == "lines" || unit == "characters" => None,
        Some(Counts { returned: Some(1), .. }) if attempt.asks_for_one() => None,
        Some(Counts { unit, total: Some(total), returned: Some(returned), .. }) => {
            (returned < total).then(|| format!("{returned} of {total} {}", plain_name(unit)))
        }
        None if matches!(CallKind::of(attempt.call).role, Role::Content | Role::Page) => None,
        _ => (counts.is_some() || cursor.is_some()).then(|| "one page of a longer list".to_owned()),
    }
}

/// The argument that a warning of the rule `ignored-argument` names.
#[doc(hidden)]
pub fn ignored_argument(warning: &str) -> Option<&str> {
    warning.split(' ').next().filter(|_| warning.contains(", but the result has "))
}

impl Attempt<'_> {
    fn may_write(&self) -> bool {
        self.verdict.effect != Some(Effect::None)
    }

    /// Whether nothing tells how far the call got. A tool that explains its failure leaves no doubt.
    fn is_in_doubt(&self) -> bool {
        let Verdict { status, code, evidence, .. } = self.verdict;
        let is_server_fault = code.as_deref().is_some_and(|code| matches!(code.parse(), Ok(500..=599)));
        let is_unexplained = status.is_transient() || *status == Status::BadOutput || evidence.is_none();
        self.verdict.effect == Some(Effect::Unknown) && !status.is_ok() && (is_unexplained || is_server_fault)
    }

    fn asks_for_one(&self) -> bool {
        let is_limit =
            |name: &str| words(name).iter().any(|it| matches!(&**it, "limit" | "size" | "max" | "per"));
        self.call
            .arguments
            .node()
            .entries()
            .any(|(name, value)| value.to_integer() == Some(1) && is_limit(&name))
    }
}
