//! What a run shows as it goes, and what it leaves.

use std::fmt;

use serde::Serialize;
use toolsight_core::Observation;
use toolsight_core::loose_ends::LooseEnd;
use toolsight_core::reading::{Finding, Note};

/// Something that has just happened in a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Step<'a> {
    /// What the model said beside its calls.
    Thought(&'a str),
    /// What the model wrote about its last observation.
    Note(&'a Note),
    /// A call that is about to be made.
    Call {
        /// The name that the model gave.
        tool: &'a str,
        /// The arguments, as the model wrote them.
        arguments: &'a str,
    },
    /// The answer to a call.
    Observation(&'a Observation),
    /// A finding that goes back to the model.
    FailedCheck(&'a Finding),
    /// Something that the loop did by itself, such as waiting out a rate limit.
    Notice(&'a str),
}

/// The outcome of a run.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The run's id in the history.
    pub run: String,
    /// The model's last answer, if it gave one.
    pub answer: Option<String>,
    /// The checks that the answer still fails.
    pub findings: Vec<Finding>,
    /// What the run has left undone, unconfirmed or unread.
    pub loose_ends: Vec<LooseEnd>,
    /// Why the run ended.
    #[serde(flatten)]
    pub ending: Ending,
    /// How many replies the model gave.
    pub steps: usize,
    /// As the provider counts them, or estimated where it does not.
    pub tokens: u64,
    /// The model's notes, in order.
    pub notes: Vec<Note>,
    /// The answer to each call, in order.
    pub observations: Vec<Observation>,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "ending", content = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The model gave its answer.
    Answered,
    /// The limit on steps was reached.
    StepLimit,
    /// The limit on tokens was reached.
    TokenLimit,
    /// The conversation does not fit the model's context, even with every observation shrunk.
    ContextFull,
    /// The answer stops short, at the limit for one reply.
    AnswerCut,
    /// The model or its provider declined to go on.
    Refused(String),
    /// The provider failed, or could not be reached.
    ModelFailed(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered => formatter.write_str("the model answered"),
            Self::StepLimit => formatter.write_str("the run reached its limit of steps"),
            Self::TokenLimit => formatter.write_str("the run reached its limit of tokens"),
            Self::ContextFull => formatter.write_str("the task and the tools do not fit the model's context"),
            Self::AnswerCut => formatter.write_str("the answer was cut at the limit for one reply"),
            Self::Refused(reason) => write!(formatter, "the model declined: {reason}"),
            Self::ModelFailed(reason) => formatter.write_str(reason),
        }
    }
}
