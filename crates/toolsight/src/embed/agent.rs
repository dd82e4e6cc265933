//! The agent loop, whose steps go to the driver.

use std::sync::Arc;

use serde::Deserialize;

use super::conversation::Conversation;
use super::job::{Event, tell};
use super::{Result, invalid, to_json};
use crate::agent::{Agent, Model, Report, Step};

#[derive(Debug, Deserialize)]
pub(super) struct Settings {
    model: String,
    base_url: Option<String>,
    system: String,
    notes: bool,
    text_protocol: bool,
    max_steps: Option<usize>,
    max_tokens: Option<u64>,
    context_tokens: Option<usize>,
}

pub(super) fn run(
    conversation: Arc<Conversation>,
    task: String,
    settings: Settings,
) -> Result<impl Future<Output = Result<String>>> {
    let mut model = Model::from_env(&settings.model, settings.base_url.as_deref()).map_err(invalid)?;
    model.text_protocol = settings.text_protocol;
    model.context_tokens = settings.context_tokens.unwrap_or(model.context_tokens);
    let mut agent = Agent::new(model);
    (agent.system, agent.notes) = (settings.system, settings.notes);
    agent.max_steps = settings.max_steps.unwrap_or(agent.max_steps);
    agent.max_tokens = settings.max_tokens.unwrap_or(agent.max_tokens);
    Ok(async move {
        let report = agent.run(&task, &conversation.toolbox, |step| report_step(&conversation, step)).await;
        // The history is the other language's to keep.
        conversation.toolbox.take_history();
        to_json(&Report { observations: Vec::new(), ..report })
    })
}

fn report_step(conversation: &Conversation, step: Step<'_>) {
    let (step, text) = match step {
        Step::Thought(text) => ("thought", text.to_owned()),
        Step::Note(note) => ("note", note.to_string()),
        Step::Call { tool, arguments } => ("call", format!("{tool} {arguments}")),
        Step::Observation(observation) => {
            conversation.note(observation);
            ("observation", observation.to_json())
        }
        Step::FailedCheck(finding) => ("failed_check", finding.to_string()),
        Step::Notice(text) => ("notice", text.to_owned()),
    };
    tell(&Event::Step { step, text: &text });
}
