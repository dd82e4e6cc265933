use std::borrow::Cow;

use crate::json::RawJson;
use crate::{Basis, Counts, Effect, Status};

/// A judgement of one response, before it is fitted to a budget.
///
/// `message`, `next` and `warnings` are our own voice: a tool's text enters them only through
/// [`quoted`](crate::quoted). Fields left `None` are filled by [`settle`](Self::settle).
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub basis: Basis,
    pub rule: Cow<'static, str>,
    pub message: Option<String>,
    pub next: Option<String>,
    /// What follows the data, where the data might be taken for an answer.
    pub conclusion: Option<String>,
    pub effect: Option<Effect>,
    pub retryable: Option<bool>,
    pub retry_after_s: Option<f64>,
    /// The tool's own error code.
    pub code: Option<String>,
    /// The tool's own words that decided the verdict, kept short.
    pub evidence: Option<String>,
    pub details: Option<RawJson>,
    /// The part of the data to show in place of all of it, such as a stack trace's telling line.
    pub excerpt: Option<String>,
    pub counts: Option<Counts>,
    pub cursor: Option<String>,
    pub warnings: Vec<String>,
    /// Whether the data holds text that addresses the model.
    pub carries_instructions: bool,
}

impl Verdict {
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
        }
    }

    /// The verdict on a result about which no rule has anything to say.
    pub fn success() -> Self {
        Self::new(Status::Ok, Basis::Protocol, "success")
    }

    #[must_use]
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    #[must_use]
    pub fn with_next(self, next: impl Into<String>) -> Self {
        Self { next: Some(next.into()), ..self }
    }

    #[must_use]
    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }
}
