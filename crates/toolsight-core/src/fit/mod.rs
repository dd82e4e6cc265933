//! Fits a judged result to a budget, and renders the observation.

mod budget;
mod render;

pub use budget::{BadBudget, Budget, Keep};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::json::RawJson;
use crate::{Body, Call, Effect, ErrorInfo, Observation, Stamp, Verdict};

/// How an observation is to be shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Presentation {
    pub budget: Budget,
    pub keep: Keep,
    pub reminder: Reminder,
    pub read_back: ReadBack,
}

/// When the data is followed by a reminder that it is not instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reminder {
    /// When the data looks like it carries instructions.
    #[default]
    Auto,
    Always,
    Never,
}

/// How the reader can get what was cut.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ReadBack {
    /// By calling the tool with this name.
    Tool(String),
    /// With `toolsight read`.
    Command,
    /// Not at all, since the result is not stored.
    #[default]
    Unavailable,
}

/// The observation for a settled verdict.
pub fn present(
    stamp: &Stamp,
    call: &Call,
    verdict: &Verdict,
    body: &Body,
    how: &Presentation,
) -> Observation {
    let status = verdict.status;
    let error = (!status.is_ok()).then(|| ErrorInfo {
        code: verdict.code.clone().unwrap_or_else(|| status.to_string()),
        message: verdict.evidence.clone().or_else(|| verdict.message.clone()).unwrap_or_default(),
        details: verdict.details.clone(),
    });
    Observation {
        version: Observation::VERSION,
        id: stamp.id.clone(),
        tool: call.tool.name.clone(),
        arguments: call.arguments.clone(),
        status,
        ok: status.is_ok(),
        message: verdict.message.clone(),
        next: verdict.next.clone(),
        retryable: verdict.retryable.unwrap_or(false),
        retry_after_s: verdict.retry_after_s,
        effect: verdict.effect.unwrap_or(Effect::Unknown),
        basis: verdict.basis,
        rule: Some(verdict.rule.to_string()),
        error,
        counts: verdict.counts.clone(),
        cursor: verdict.cursor.clone(),
        warnings: verdict.warnings.clone(),
        data: (!body.main.is_empty()).then(|| RawJson::parse_or_string(&body.main)),
        text: render::text(&call.tool.name, verdict, body, how.reminder),
        elapsed_ms: stamp.elapsed_ms,
        timestamp: stamp.timestamp.clone(),
    }
}
