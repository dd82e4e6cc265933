//! What a recorded call comes to under a config. No tool is called, and nothing is stored.

use serde::Serialize;
use toolsight::store::Record;
use toolsight::{Budget, Config, Fault, Reply, Response, Run, RunOptions, Status};
use toolsight_core::classify::ServerLog;
use toolsight_core::contract::{ARGUMENTS_RULE, Contract};

/// What the model would be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// The status before any cut. `None` if only the tool could tell, since the call would now be sent or waited for.
    pub status: Option<Status>,
    pub cut: bool,
}

/// Gives recorded results to the call path.
#[derive(Debug)]
pub struct Replayer(Run);

impl Replayer {
    fn new(config: Config) -> Self {
        Self(Run::new(RunOptions {
            config: Config { rules: Vec::new(), ..config }.into(),
            ..RunOptions::default()
        }))
    }

    /// For when only statuses matter. Cutting is most of the work on a large result.
    pub(super) fn without_budget(mut config: Config, tool: &str) -> Self {
        config.tools.entry(tool.to_owned()).or_default().budget = Some(Budget::Unlimited);
        Self::new(config)
    }

    pub fn outcome(&self, record: &Record) -> Outcome {
        let of_status = |status| Outcome { status, cut: false };
        let Some(result) = &record.outcome else { return of_status(None) };
        let (config, call) = (&self.0.options().config, &record.call);
        // Only the tool's own deadline outranks a flag that the call may have been made with.
        if let Some(deadline) = config.tool(&call.tool.name).timeout.map(|it| it.as_secs_f64()) {
            match (timed_out_after(&result.response), record.stamp.elapsed_ms) {
                (Some(seconds), _) if deadline > seconds => return of_status(None),
                (None, Some(ms)) if ms / 1e3 > deadline => return of_status(Some(Status::Timeout)),
                _ => {}
            }
        }
        if let Response::Stated(refusal, None) = &result.response {
            let accepts = || {
                let contract = Contract::new(config.clone(), call.tool.clone());
                contract.check_arguments(&call.arguments).refusal.is_none()
            };
            let is_sent = refusal.rule == ARGUMENTS_RULE && accepts();
            return of_status((!is_sent).then_some(result.verdict.status));
        }
        let server_log = ServerLog { text: result.server_log.clone(), shared: false };
        let seen =
            self.0.observe(call.clone(), Reply { server_log, ..result.response.clone().into() }).observation;
        let status = if seen.rule.as_deref() == Some("budget") { Status::Ok } else { seen.status };
        Outcome { status: Some(status), cut: !seen.shown_ranges.is_empty() }
    }
}

/// The deadline in seconds that a response ran into, if it did.
pub(super) fn timed_out_after(response: &Response) -> Option<f64> {
    match response {
        Response::Fault(Fault::Timeout { seconds }) => Some(*seconds),
        Response::Command(output) => output.timed_out_after_s,
        _ => None,
    }
}

/// One tool under two configs.
#[derive(Debug)]
pub struct Comparison {
    before: Replayer,
    pub after: Replayer,
}

impl Comparison {
    pub fn new(before: Config, after: Config, tool: &str) -> Self {
        let changes_budget = before.for_tool(tool).budget != after.for_tool(tool).budget;
        let [before, after] = [before, after].map(|config| match changes_budget {
            true => Replayer::new(config),
            false => Replayer::without_budget(config, tool),
        });
        Self { before, after }
    }

    /// A call's outcomes before and after, if they differ.
    pub fn change(&self, record: &Record) -> Option<[Outcome; 2]> {
        Some([self.before.outcome(record), self.after.outcome(record)])
            .filter(|[before, after]| before != after)
    }
}
