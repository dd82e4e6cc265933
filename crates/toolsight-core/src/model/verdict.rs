use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::json::RawJson;
use crate::{Basis, Counts, Effect, Status};

/// A judgement of one response, before it is fitted to a budget.
///
/// `message`, `next` and `warnings` are our own voice: a tool's text enters them only through
/// [`quoted`](crate::quoted). Fields left `None` are filled by [`settle`](Self::settle).
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// How the call ended.
    pub status: Status,
    /// What the status rests on.
    pub basis: Basis,
    /// The name of the rule that decided it.
    pub rule: Cow<'static, str>,
    /// What happened, for the model.
    pub message: Option<String>,
    /// What the model should do next.
    pub next: Option<String>,
    /// What follows the data, where the data might be taken for an answer.
    pub conclusion: Option<String>,
    /// Whether the call changed anything.
    pub effect: Option<Effect>,
    /// Whether making the same call again is both safe and worth it.
    pub retryable: Option<bool>,
    /// How long the service asked us to wait.
    pub retry_after_s: Option<f64>,
    /// The tool's own error code.
    pub code: Option<String>,
    /// The tool's own words that decided the verdict, kept short.
    pub evidence: Option<String>,
    /// Anything more that is known of a failure.
    pub details: Option<RawJson>,
    /// The part of the data to show in place of all of it, such as a stack trace's telling line.
    pub excerpt: Option<String>,
    /// How much of the whole answer the tool returned.
    pub counts: Option<Counts>,
    /// The tool's own token for its next page.
    pub cursor: Option<String>,
    /// Weak evidence, which left the status alone.
    pub warnings: Vec<String>,
    /// Whether the data holds text that addresses the model.
    pub carries_instructions: bool,
    /// All that the classifier's detectors reported, also what was outranked. The model is not shown these.
    pub signals: Vec<SignalRecord>,
}

/// What one detector reported, as it is kept to explain a verdict. Histories store it under these names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignalRecord {
    /// The rule whose detector reported it.
    pub rule: Cow<'static, str>,
    /// What it says of the call, such as `failure` or `incomplete`.
    pub kind: Cow<'static, str>,
    /// A strong signal may set the status. A weak one only warns.
    pub strong: bool,
    /// The bytes of the result that it rests on.
    pub quote: String,
}

impl Verdict {
    /// A verdict that says nothing but its status.
    pub fn new(status: Status, basis: Basis, rule: impl Into<Cow<'static, str>>) -> Self {
        Self {
            status,
            basis,
            rule: rule.into(),
            message: None,
            next: None,
            conclusion: None,
            effect: None,
            retryable: None,
            retry_after_s: None,
            code: None,
            evidence: None,
            details: None,
            excerpt: None,
            counts: None,
            cursor: None,
            warnings: Vec::new(),
            carries_instructions: false,
            signals: Vec::new(),
        }
    }

    /// The verdict on a result about which no rule has anything to say.
    pub fn success() -> Self {
        Self::new(Status::Ok, Basis::Protocol, "success")
    }

    /// Sets what the model is told.
    #[must_use]
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Sets the model's next step.
    #[must_use]
    pub fn with_next(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    /// Sets the effect, where the rule knows better than the status.
    #[must_use]
    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }
}
