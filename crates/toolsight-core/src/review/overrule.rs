//! The lines of `toolsight.toml` with which an owner who disagrees with a verdict can change it.

use serde::Serialize;
use toml_edit::{Key, Value};

use crate::classify::{Evidence, classify, rules};
use crate::contract::ARGUMENTS_RULE;
use crate::{Basis, Response, Status, Verdict};

/// How much of a result is quoted in a condition.
const QUOTED_CHARACTERS: usize = 60;

/// One way to overrule a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Overrule {
    /// When an owner would want it, such as "If this was no failure".
    pub when: &'static str,
    /// TOML, ready to paste.
    pub lines: String,
}

/// The ways to overrule the verdict on one result. `cut_tokens` is its size, if it was cut.
pub fn overrules(evidence: &Evidence<'_>, verdict: &Verdict, cut_tokens: Option<u32>) -> Vec<Overrule> {
    let Evidence { call, response, body, .. } = *evidence;
    let table = format!("tools.{}", Key::new(&call.tool.name));
    let setting = |when, line: &str| Overrule { when, lines: format!("[{table}]\n{line}") };
    let condition = |when, status: Status| {
        // A line such as `{` is in every result of the tool.
        let mut telling =
            body.main.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
        let start: String = telling.next()?.chars().take(QUOTED_CHARACTERS).collect();
        let test = Value::from(format!("text.contains({})", cel_string(&start)));
        Some(Overrule {
            when,
            lines: format!("[[{table}.conditions]]\nwhen = {test}\nstatus = \"{status}\""),
        })
    };
    let rule = &*verdict.rule;
    let turn_off = |when| {
        let names = Value::from_iter(objecting_rules(evidence, verdict.status)?);
        Some(setting(when, &format!("disabled_rules = {names}")))
    };
    let by_status = match (rule, verdict.status, response) {
        (.., Response::Fault(crate::Fault::Timeout { seconds })) => {
            Some(setting("If the tool needs more time", &format!("timeout = {}", (seconds * 4.0).ceil())))
        }
        (ARGUMENTS_RULE, ..) if verdict.basis == Basis::Protocol => {
            Some(setting("If the tool accepts these arguments", "validate_arguments = false"))
        }
        ("output-schema", ..) if verdict.basis == Basis::Protocol => {
            Some(setting("If the tool's output schema is wrong", "validate_output = false"))
        }
        (.., Response::Fault(_) | Response::Stated(..)) => None,
        _ if verdict.basis == Basis::Contract => None,
        (_, Status::Ok, _) => condition("If this was a failure", Status::Error),
        (_, Status::Empty, _) => {
            Some(setting("If nothing means that it does not exist", "empty_means = \"not_found\""))
        }
        ("no-record", ..) => Some(setting("If nothing is a normal answer", "empty_means = \"empty\"")),
        _ if response.is_flagged() => {
            let other =
                if verdict.status == Status::Unavailable { Status::Error } else { Status::Unavailable };
            condition("If another status fits better, name it here", other)
        }
        (_, Status::Partial, _) => turn_off("If this was the whole answer"),
        _ => turn_off("If this was no failure"),
    };
    // A fifth more than the estimate leaves room for the envelope and for a somewhat larger result.
    let budget = cut_tokens
        .filter(|_| verdict.status.is_ok())
        .map(|tokens| (u64::from(tokens) * 6 / 5 + 200).next_multiple_of(100));
    let by_size =
        budget.map(|budget| setting("If the model should see all of it", &format!("budget = {budget}")));
    by_status.into_iter().chain(by_size).collect()
}

/// The rules to turn off for a result to lose its status. Often a second rule agrees with the first.
fn objecting_rules(evidence: &Evidence<'_>, status: Status) -> Option<Vec<String>> {
    let mut names = Vec::new();
    loop {
        let verdict = classify(&Evidence { disabled_rules: &names, ..*evidence });
        if verdict.status.is_ok() && verdict.status != status {
            return Some(names).filter(|names| !names.is_empty());
        }
        let rule =
            rules().find(|rule| rule.name == verdict.rule && !names.iter().any(|name| name == rule.name))?;
        names.push(rule.name.to_owned());
    }
}

/// CEL reads JSON's escapes, but a pair of single quotes is easier on the eye around JSON data.
fn cel_string(text: &str) -> String {
    match text.contains(['\'', '\\']) || text.contains(char::is_control) || !text.contains('"') {
        true => crate::json::quote(text),
        false => format!("'{text}'"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::ServerLog;
    use crate::{Call, Tool, decode};

    #[test]
    fn a_condition_quotes_a_line_that_says_something() {
        let call = Call::new(Tool::named("get_pot"), serde_json::json!({}));
        let response = Response::Text("{\n  \"state\": \"gone\"\n}".into());
        let evidence = Evidence {
            call: &call,
            response: &response,
            body: &decode(&response),
            server_log: &ServerLog::default(),
            now: jiff::Timestamp::UNIX_EPOCH,
            disabled_rules: &[],
        };
        let lines = &overrules(&evidence, &classify(&evidence), None)[0].lines;
        assert!(lines.contains(r#"text.contains('"state": "gone"')"#), "{lines}");
    }
}
