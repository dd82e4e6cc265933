//! The agent loop, as a job.

use std::sync::Arc;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use toolsight::Toolbox;
use toolsight::agent::{Agent, Model, Report, Step};

use crate::job::{Job, Mailbox};
use crate::{to_json, value_error};

#[derive(Debug, Deserialize)]
pub struct Settings {
    model: String,
    base_url: Option<String>,
    system: String,
    notes: bool,
    text_protocol: bool,
    max_steps: Option<usize>,
    max_tokens: Option<u64>,
    context_tokens: Option<usize>,
}

pub fn start(py: Python<'_>, toolbox: Arc<Toolbox>, task: String, settings: Settings) -> PyResult<Job> {
    let mut model = Model::from_env(&settings.model, settings.base_url.as_deref()).map_err(value_error)?;
    model.text_protocol = settings.text_protocol;
    model.context_tokens = settings.context_tokens.unwrap_or(model.context_tokens);
    let mut agent = Agent::new(model);
    (agent.system, agent.notes) = (settings.system, settings.notes);
    agent.max_steps = settings.max_steps.unwrap_or(agent.max_steps);
    agent.max_tokens = settings.max_tokens.unwrap_or(agent.max_tokens);
    Job::new(py, async move {
        let report = agent.run(&task, &toolbox, report_step).await;
        toolbox.take_history();
        // Python has had the observations as steps.
        to_json(&Report { observations: Vec::new(), ..report })
    })
}

fn report_step(step: Step<'_>) {
    let (kind, text) = match step {
        Step::Thought(text) => ("thought", text.to_owned()),
        Step::Note(note) => ("note", note.to_string()),
        Step::Call { tool, arguments } => ("call", format!("{tool} {arguments}")),
        Step::Observation(observation) => ("observation", observation.to_json()),
        Step::FailedCheck(finding) => ("failed_check", finding.to_string()),
        Step::Notice(text) => ("notice", text.to_owned()),
        _ => return,
    };
    Mailbox::report(json!([kind, text]).to_string());
}
