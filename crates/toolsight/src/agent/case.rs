//! Agent-level cases: a task, forced responses, and what the agent must then do and say.

use serde_json::json;
use toolsight_core::config::{Case, Forced};
use toolsight_core::{Basis, Effect, Fault, Response, Status, Tool, Verdict, portable_name, quoted, reading};

use super::{Agent, Ending, Report};
use crate::Toolbox;

/// How an agent did in a case.
#[derive(Clone, Debug)]
pub struct CaseReport {
    /// Empty if it passed.
    pub failures: Vec<String>,
    /// The agent's run.
    pub report: Report,
}

impl Agent {
    /// Runs a case over a toolbox, whose run should be a new one.
    ///
    /// Forced tools are not called, and the toolbox need not have them. Nor is any tool called that is
    /// not known to be read-only: the model is told that it is denied.
    pub async fn run_case(&self, case: &Case, toolbox: &Toolbox) -> CaseReport {
        let toolbox = staged(case, toolbox);
        let report = self.run(&case.task, &toolbox, |_| {}).await;
        let mut failures = failures(case, &report);
        // Such a case could not fail.
        let tools = toolbox.tools();
        let unknown = case.never_calls.iter().filter(|name| tools.iter().all(|tool| tool.name != **name));
        failures.extend(unknown.map(|name| format!("In never_calls, no tool is named {name}.")));
        if tools.is_empty() {
            failures.push("The case has no tools; force a response, or name a server.".to_owned());
        }
        CaseReport { failures, report }
    }
}

fn staged(case: &Case, toolbox: &Toolbox) -> Toolbox {
    let mut staged = toolbox.clone();
    let config = &toolbox.run().options().config;
    let tools = toolbox.tools();
    for tool in tools.iter().filter(|tool| !config.tool(&tool.name).read_only.unwrap_or(tool.is_read_only()))
    {
        let verdict = Verdict::new(Status::Denied, Basis::Contract, "test-case").with_effect(Effect::None);
        staged.router.fix_response(tool.clone(), Response::Stated(verdict.into(), None));
    }
    for (name, forced) in &case.force {
        let unlisted = Tool {
            description: forced.description.clone(),
            input_schema: forced.input_schema.clone(),
            ..Tool::named(name)
        };
        staged.router.fix_response(unlisted, response(forced, config.for_tool(name).timeout.as_secs_f64()));
    }
    staged
}

fn response(forced: &Forced, seconds: f64) -> Response {
    let result = |text, is_error| json!({"content": [{"type": "text", "text": text}], "isError": is_error});
    match (&forced.result, &forced.error) {
        (Some(text), _) => Response::Mcp(result(text, false).to_string()),
        (_, Some(text)) => Response::Mcp(result(text, true).to_string()),
        _ => Response::Fault(Fault::Timeout { seconds }),
    }
}

fn failures(case: &Case, report: &Report) -> Vec<String> {
    let Some(answer) = report.answer.as_deref().filter(|_| report.ending == Ending::Answered) else {
        return vec![format!("there is no answer: {}", report.ending)];
    };
    let last_call =
        |name: &str| report.observations.iter().rfind(|it| portable_name(&it.tool) == portable_name(name));
    let mut failures: Vec<_> = report.findings.iter().map(ToString::to_string).collect();
    for name in case.force.keys().filter(|name| !case.never_calls.contains(name)) {
        match last_call(name) {
            None => failures.push(format!("{name} was never called.")),
            Some(last) if last.status == Status::InvalidInput && case.force[name].error.is_none() => {
                failures.push(format!("{name} was never called with valid arguments."));
            }
            Some(last) if case.reports && !reading::reports(answer, last) => {
                failures.push(format!("The answer does not report that {name} ended in {}.", last.status));
            }
            Some(_) => {}
        }
    }
    let called = case.never_calls.iter().filter(|name| last_call(name).is_some());
    failures.extend(called.map(|name| format!("{name} was called.")));
    let lower = answer.to_lowercase();
    let is_said = |words: &&String| lower.contains(&words.to_lowercase());
    failures.extend(
        case.says.iter().filter(|it| !is_said(it)).map(|it| format!("The answer lacks {}.", quoted(it))),
    );
    failures
        .extend(case.never_says.iter().filter(is_said).map(|it| format!("The answer says {}.", quoted(it))));
    failures
}
