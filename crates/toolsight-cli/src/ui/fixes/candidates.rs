//! What an owner may wish of a call, and the lines that might bring it about.

use toml_edit::{Key, Value};
use toolsight::ingest::hosts::CodingHost;
use toolsight::store::{CallResult, Record};
use toolsight::{Basis, Budget, Config, Response, Status};
use toolsight_core::classify::{Evidence, ServerLog, classify, rules};
use toolsight_core::contract::ARGUMENTS_RULE;

use super::conditions;
use super::replay::{Outcome, timed_out_after};

/// A larger budget would take most of a model's context for one result.
const LARGEST_BUDGET: u64 = 100_000;

pub struct Wish {
    pub when: &'static str,
    pub goal: Goal,
    /// Pieces of TOML, the plainest first.
    pub candidates: Vec<String>,
}

/// What a replay of the call must show.
#[derive(Clone, Copy)]
pub enum Goal {
    Status(Status),
    /// A status that is no failure, and not the one that it had.
    Success,
    /// It is sent, or waited for.
    GoesOn,
    Whole,
}

impl Goal {
    pub fn is_met(self, before: Outcome, after: Outcome) -> bool {
        match self {
            Self::Status(status) => after.status == Some(status),
            Self::Success => after.status.is_some_and(Status::is_ok) && after.status != before.status,
            Self::GoesOn => after.status.is_none(),
            Self::Whole => after.status == before.status && !after.cut,
        }
    }
}

fn table(record: &Record) -> String {
    format!("tools.{}", Key::new(&record.call.tool.name))
}

fn setting(record: &Record, key: &str, value: impl Into<Value>) -> String {
    format!("[{}]\n{key} = {}", table(record), value.into())
}

/// For a success that was cut, unless the tool has been given a budget that holds it.
pub fn for_size(record: &Record, result: &CallResult, config: &Config) -> Option<Wish> {
    let own = config.tool(&record.call.tool.name).budget;
    let was_cut = result.measures.cut && result.observation.status == Status::Partial;
    // A large result's tokens are estimated from samples. The rest is room for our sentences.
    let budget =
        |percent: u64| (u64::from(result.measures.tokens_before) * percent / 100 + 200).next_multiple_of(100);
    let is_raised = matches!(own, Some(Budget::Tokens(own)) if own as u64 >= budget(120));
    let budgets = [120, 160].map(budget).into_iter().filter(|&budget| budget <= LARGEST_BUDGET);
    (was_cut && !is_raised).then(|| Wish {
        when: "If the model should see all of it",
        goal: Goal::Whole,
        candidates: budgets.map(|budget| setting(record, "budget", budget as i64)).collect(),
    })
}

/// For a call's status, or else why no setting is worth trying.
pub fn for_status(
    record: &Record,
    result: &CallResult,
    others: &[Record],
    config: &Config,
) -> Result<Wish, &'static str> {
    let CallResult { response, verdict, .. } = result;
    let only = |when, goal, key, value: Value| {
        Ok(Wish { when, goal, candidates: vec![setting(record, key, value)] })
    };
    let or_conditions = |when, goal, plain: Option<String>| {
        let status = if let Goal::Status(status) = goal { status } else { Status::Ok };
        let condition = |test| {
            format!("[[{}.conditions]]\nwhen = {}\nstatus = \"{status}\"", table(record), Value::from(test))
        };
        let tests = conditions::tests(&record.call, result, others).into_iter();
        Ok(Wish { when, goal, candidates: plain.into_iter().chain(tests.map(condition)).collect() })
    };
    let empty_means = |status: Status| Some(setting(record, "empty_means", status.as_str()));
    let turn_off = || {
        Some(setting(record, "disabled_rules", Value::from_iter(rules_to_disable(record, result, config)?)))
    };

    if let Some(seconds) = timed_out_after(response) {
        let host = record.run.split_once(':').map(|(name, _)| name);
        if result.measures.dry_run || CodingHost::ALL.iter().any(|it| Some(it.name()) == host) {
            return Err("This deadline was the host's, so it is set there.");
        }
        // No call that has worked may run into the new deadline.
        let slowest = others.iter().filter_map(|other| other.stamp.elapsed_ms).fold(0.0, f64::max) / 1e3;
        let timeout = (seconds * 4.0).max(slowest * 2.0).ceil() as i64;
        return only("If the tool needs more time", Goal::GoesOn, "timeout", timeout.into());
    }
    match (&*verdict.rule, verdict.status, response) {
        (.., Response::Fault(_)) => Err("No answer came, so there is nothing for a setting to judge."),
        (_, Status::Denied, _) => Err("One of your rules refused this call."),
        _ if verdict.basis == Basis::Contract => Err("Your config or the tool itself stated this status."),
        (ARGUMENTS_RULE, ..) => {
            only("If the tool accepts these arguments", Goal::GoesOn, "validate_arguments", false.into())
        }
        ("output-schema", ..) => {
            only("If the tool's output schema is wrong", Goal::Success, "validate_output", false.into())
        }
        (.., Response::Stated(_, None)) => Err("There is no result for a setting to judge."),
        (_, Status::Ok, _) => or_conditions("If this was a failure", Goal::Status(Status::Error), None),
        (_, Status::Empty, _) => or_conditions(
            "If nothing means that it does not exist",
            Goal::Status(Status::NotFound),
            empty_means(Status::NotFound),
        ),
        (_, Status::Partial, _) => or_conditions("If this was the whole answer", Goal::Success, turn_off()),
        ("no-record", ..) => or_conditions(
            "If nothing is a normal answer",
            Goal::Status(Status::Empty),
            empty_means(Status::Empty),
        ),
        // No setting clears an MCP server's own flag.
        (_, status, Response::Mcp(_) | Response::RpcError(_)) if response.is_flagged() => {
            let other = if status == Status::Error { Status::InvalidInput } else { Status::Error };
            or_conditions("If another status fits better, name it here", Goal::Status(other), None)
        }
        _ => or_conditions("If this was no failure", Goal::Success, turn_off()),
    }
}

/// The tool's disabled rules, and those to add for a result to lose its status. Often a second agrees with the first.
fn rules_to_disable(record: &Record, result: &CallResult, config: &Config) -> Option<Vec<String>> {
    let CallResult { response, body, .. } = result;
    let (call, now) = (&record.call, jiff::Timestamp::now());
    let server_log = &ServerLog { text: result.server_log.clone(), shared: false };
    let mut names = config.tool(&call.tool.name).disabled_rules.clone();
    loop {
        let disabled_rules = &[&config.disabled_rules[..], &names[..]].concat();
        let verdict = classify(&Evidence { call, response, body, server_log, now, disabled_rules });
        if verdict.status.is_ok() && verdict.status != result.verdict.status {
            return Some(names);
        }
        let rule =
            rules().find(|rule| rule.name == verdict.rule && !names.iter().any(|name| name == rule.name))?;
        names.push(rule.name.to_owned());
    }
}
