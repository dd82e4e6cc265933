//! A rule is a detector with its name, its explanation and its examples.

use std::borrow::Cow;

use super::facts::Facts;
use super::signal::{Kind, Signal};
use crate::HttpResponse;

/// A named way to read a result.
#[derive(Debug)]
pub struct Rule {
    /// The name in an observation's `rule`, and in the config's `disabled_rules`.
    pub name: &'static str,
    /// What the rule looks for, in Markdown.
    pub explanation: &'static str,
    /// One example a line: `+` if the rule speaks of it or `-` if it spares it, the status, the call, `=>` and the
    /// result. They are the rule's tests and its part of the manual; `tests/core/rules.rs` has the full form.
    pub examples: &'static str,
    pub(super) detector: Detector,
}

#[derive(Clone, Copy, Debug)]
pub enum Detector {
    /// Reads results that the wire calls failures.
    OnFailure(fn(&Facts<'_>) -> Option<Signal>),
    /// Reads results that the wire calls successes.
    OnSuccess(fn(&Facts<'_>) -> Option<Signal>),
    /// Finds data inside a success, for all detectors to read on its own.
    Nested(for<'a> fn(&Facts<'a>) -> Option<Inner<'a>>),
}

/// Data that stands inside other data.
pub struct Inner<'a> {
    pub text: Cow<'a, str>,
    /// The response whose body it is, if the tool passes one on.
    pub response: Option<HttpResponse>,
    /// Whether a kind of signal says something of the outer result too.
    pub admits: fn(Kind) -> bool,
}
