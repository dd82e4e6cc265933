//! Before the call: checks the arguments, and repairs what can be repaired without a guess.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Value, json};

use super::Contract;
use crate::json::{DataPath, Kind, Node, RawJson, quote};
use crate::schema::{Problem, ProblemKind, Spelling};
use crate::text::offset_in;
use crate::text::suggest::closest;
use crate::{Basis, Effect, Status, Verdict, plain_name, quoted};

/// The name of the rule that refuses arguments.
pub const ARGUMENTS_RULE: &str = "input-schema";

/// A repair can uncover another, as when a list of numbers comes as a string of strings.
const MOST_ROUNDS: usize = 4;
const MOST_MENTIONS: usize = 5;
const WHOLE: &str = "the arguments";

/// Some hosts add these to every tool's arguments.
const ADDED_BY_HOSTS: [&str; 1] = ["wait_for_previous"];

/// What a check of the arguments found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArgumentCheck {
    /// The arguments to send, if they differ from those given.
    pub repaired: Option<RawJson>,
    /// Says what was repaired.
    pub repair_note: Option<String>,
    pub warnings: Vec<String>,
    /// Set if the call must not be made.
    pub refusal: Option<Box<Verdict>>,
    /// Whether there is a repair or a refusal that rests on the tool's own schema alone. That schema may be wrong or
    /// out of date, so a tool that checks its arguments itself may be given the last word.
    pub is_advisory: bool,
}

impl Contract {
    /// Checks arguments against the tool's schema and the owner's requirements.
    pub fn check_arguments(&self, given: &RawJson) -> ArgumentCheck {
        let mut problems = self.problems(given.node(), Spelling::Plain);
        if problems.is_empty() {
            return ArgumentCheck::default();
        }
        let is_advisory = !self.owner_minds(given.node(), &problems);
        let mut check = ArgumentCheck { is_advisory, ..ArgumentCheck::default() };
        let (mut arguments, mut places) = (given.clone(), Vec::new());
        for _ in 0..MOST_ROUNDS {
            let Some(repaired) = repair(&arguments, &problems, &mut places) else { break };
            problems = self.problems(repaired.node(), Spelling::Plain);
            arguments = repaired;
        }
        // A whole number that could not be rewritten is an integer all the same.
        let (extras, faults): (Vec<_>, Vec<_>) =
            self.problems(arguments.node(), Spelling::Any).into_iter().partition(Problem::is_extra);
        if !faults.is_empty() {
            let by_tool = self.input_schema().map(|it| it.argument_problems(arguments.node(), Spelling::Any));
            let basis = if by_tool.iter().flatten().all(Problem::is_extra) {
                Basis::Contract
            } else {
                Basis::Protocol
            };
            check.refusal = Some(refusal(&self.tool.name, basis, &faults, &extras).into());
            return check;
        }
        if !places.is_empty() {
            let places = mentioned(places.into_iter(), ", ");
            check.repair_note = Some(format!("Converted to the type that the tool takes: {places}."));
            check.repaired = Some(arguments);
        }
        check.is_advisory &= check.repaired.is_some();
        let extras = extras.iter().filter(|extra| !ADDED_BY_HOSTS.contains(&&*extra.place(WHOLE)));
        check.warnings = extras.take(MOST_MENTIONS).map(extra_warning).collect();
        check
    }

    /// What the tool's schema and the contract object to, with each place once.
    fn problems(&self, arguments: Node<'_>, spelling: Spelling) -> Vec<Problem> {
        let mut problems =
            self.input_schema().map(|it| it.argument_problems(arguments, spelling)).unwrap_or_default();
        problems.extend(self.owners_problems(arguments, spelling));
        let mut seen = HashSet::new();
        problems.retain(|it| seen.insert((it.path.clone(), it.is_extra())));
        problems
    }

    fn owners_problems(&self, arguments: Node<'_>, spelling: Spelling) -> impl Iterator<Item = Problem> {
        let own = self.own();
        let missing = own.required.iter().filter(move |path| path.find(arguments).is_none_or(Node::is_null));
        let missing = missing.map(|path| Problem {
            path: path.0.clone(),
            found: Value::Null,
            kind: ProblemKind::Missing(None),
        });
        own.input_schema
            .iter()
            .flat_map(move |schema| schema.argument_problems(arguments, spelling))
            .chain(missing)
    }

    /// Whether the config stands behind any of these problems. A rule does if it reads the argument at
    /// fault, since a value of another type could slip past its test.
    fn owner_minds(&self, arguments: Node<'_>, problems: &[Problem]) -> bool {
        let rules = self.config.rules.iter().filter(|rule| rule.is_for(&self.tool));
        let is_read = |problem: &Problem| rules.clone().any(|rule| rule.reads_argument(&problem.path));
        self.own().validate_arguments.or(self.config.validate_arguments) == Some(true)
            || self.owners_problems(arguments, Spelling::Any).any(|problem| !problem.is_extra())
            || problems.iter().any(|problem| !problem.is_extra() && is_read(problem))
    }
}

/// The arguments with each convertible value replaced and all other bytes kept; `None` if there is none.
fn repair(arguments: &RawJson, problems: &[Problem], places: &mut Vec<String>) -> Option<RawJson> {
    let text = arguments.as_str();
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for problem in problems {
        let ProblemKind::Value { types, options } = &problem.kind else { continue };
        let Some(value) = DataPath(problem.path.clone()).find(arguments.node()) else { continue };
        if let Some(converted) = converted(value, types, options) {
            let start = offset_in(text, value.raw());
            edits.push((start..start + value.raw().len(), converted));
            places.push(problem.place(WHOLE));
        }
    }
    // Only scalars and empty lists are replaced, so no two edits overlap.
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut repaired = (!edits.is_empty()).then(|| text.to_owned())?;
    for (range, value) in edits {
        repaired.replace_range(range, &value);
    }
    RawJson::parse(&repaired).ok()
}

/// The same information in a type that is wanted. `"007"` and `1.10` stay, since converting loses a digit.
fn converted(value: Node<'_>, types: &[&str], options: &[Value]) -> Option<String> {
    let is_integer = |node: Node<'_>| node.kind() == Kind::Number && !node.raw().contains(['.', 'e', 'E']);
    if let Some(integer) = whole_number(&value.to_text()).filter(|_| types.contains(&"integer")) {
        return Some(integer);
    }
    let text = match value.as_str() {
        Some(text) => text.into_owned(),
        None if is_integer(value) => quote(value.raw()),
        // PHP and Lua write an empty object so.
        None if value.kind() == Kind::Array && value.is_empty() => "{}".to_owned(),
        None => return None,
    };
    let inner = Node::parse(&text).ok()?;
    let is_wanted = match inner.kind() {
        Kind::Array => types.contains(&"array"),
        Kind::Object => types.contains(&"object"),
        _ if inner.raw() != text => false,
        Kind::Number => types.contains(&"number") || (types.contains(&"integer") && is_integer(inner)),
        Kind::Bool => types.contains(&"boolean"),
        Kind::String if is_integer(value) => types.contains(&"string"),
        _ => return None,
    };
    let is_option = || serde_json::from_str(&text).is_ok_and(|value: Value| options.contains(&value));
    (is_wanted || is_option()).then_some(text)
}

/// The plain spelling of a number such as `30.0` or `3e1`, where it is certain that no digit changes.
fn whole_number(text: &str) -> Option<String> {
    let number = Node::parse(text).ok().filter(|node| node.kind() == Kind::Number && node.raw() == text)?;
    match text.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => Some(whole.to_owned()),
        _ if text.contains(['e', 'E']) && text.len() <= f64::DIGITS as usize => {
            let exact = 1.0..10_f64.powi(f64::DIGITS as i32);
            number
                .as_f64()
                .filter(|it| it.fract() == 0.0 && exact.contains(&it.abs()))
                .map(|it| it.to_string())
        }
        _ => None,
    }
}

fn refusal(tool: &str, basis: Basis, faults: &[Problem], extras: &[Problem]) -> Verdict {
    let clauses = mentioned(faults.iter().map(|fault| fault.clause(WHOLE)), "; ");
    let fixes = mentioned(faults.iter().map(|fault| fix(fault, extras)), ", ");
    let tool = plain_name(tool);
    let details = faults.iter().map(|fault| json!({"path": fault.place(""), "problem": fault.clause(WHOLE)}));
    let verdict = Verdict::new(Status::InvalidInput, basis, ARGUMENTS_RULE)
        .with_message(format!("{tool} was not called: {clauses}."))
        .with_next(format!("{fixes}, and call {tool} again."))
        .with_effect(Effect::None);
    Verdict { details: Some(details.collect::<Value>().into()), ..verdict }
}

fn fix(fault: &Problem, extras: &[Problem]) -> String {
    let place = fault.place(WHOLE);
    match (&fault.kind, &fault.found) {
        (ProblemKind::Missing(_), _) => {
            let misnamed = extras.iter().find(|it| it.kind == ProblemKind::Extra(fault.path.last().cloned()));
            misnamed
                .map_or(format!("add {place}"), |extra| format!("rename {} to {place}", extra.place(WHOLE)))
        }
        (ProblemKind::Value { options, .. }, Value::String(given)) if !options.is_empty() => {
            let meant = closest(given, options.iter().filter_map(Value::as_str));
            meant.map_or(format!("correct {place}"), |meant| format!("set {place} to {}", quoted(meant)))
        }
        (ProblemKind::Value { types, .. }, _) if types.contains(&"array") => {
            format!("send {place} as a list")
        }
        _ => format!("correct {place}"),
    }
}

fn extra_warning(extra: &Problem) -> String {
    let warning = match extra.path.is_empty() {
        true => "The tool lists no arguments, and may ignore those given.".to_owned(),
        false => format!("The tool does not list the argument {}, and may ignore it.", extra.place(WHOLE)),
    };
    match &extra.kind {
        ProblemKind::Extra(Some(meant)) => format!("{warning} Did you mean {}?", plain_name(meant)),
        _ => warning,
    }
}

/// The first few items, and how many more there are.
fn mentioned(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().saturating_sub(MOST_MENTIONS);
    let rest = (more > 0).then(|| format!("and {more} more"));
    items.take(MOST_MENTIONS).chain(rest).collect::<Vec<_>>().join(separator)
}
