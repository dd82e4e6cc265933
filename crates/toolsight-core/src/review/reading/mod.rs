//! Checks in code that a model's note or answer says no more than its observations do.
//!
//! The checks read English, and stay silent wherever they were not right four times in five on real runs. They find
//! what is made up, not what is misplaced: a value that stands anywhere in the task or the observations passes.

mod actions;
mod admission;
mod note;
mod totals;
mod values;

use std::collections::HashSet;
use std::fmt;

pub use admission::reports;
pub use note::Note;
use serde::Serialize;

use super::{loose_ends, prose};
use crate::Observation;

/// Something that a text states and the observations do not bear out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Which check found it.
    pub kind: FindingKind,
    /// The words at fault, as they were written.
    pub value: String,
    /// What is wrong, for a person or for the model.
    pub message: String,
    /// The id of the observation that was misread, if there is one.
    pub observation: Option<String>,
}

/// The checks of a note or an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// An e-mail address, a long number or an amount of money that is in neither the task nor the observations.
    UnsupportedValue,
    /// A count or a sum over a partial result, stated as if it were the whole.
    TotalFromPartial,
    /// An action reported as done, although its write is a loose end of the run.
    UnconfirmedAction,
}

impl FindingKind {
    /// The name in JSON, such as `unsupported_value`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnsupportedValue => "unsupported_value",
            Self::TotalFromPartial => "total_from_partial",
            Self::UnconfirmedAction => "unconfirmed_action",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Checks a note or a final answer against the task and the observations so far, oldest first.
///
/// Pass as `task` all that the model was told by people, since it may repeat any of it.
///
/// ```
/// use toolsight_core::reading::{FindingKind, check};
///
/// let findings = check("Order 512 cost $49.", "What did order 512 cost?", &[]);
/// assert_eq!((findings[0].kind, &*findings[0].value), (FindingKind::UnsupportedValue, "$49"));
/// ```
pub fn check(text: &str, task: &str, observations: &[Observation]) -> Vec<Finding> {
    let text = prose::plain(&note::without_plans(text));
    let sentences = prose::sentences(&text);
    let open = loose_ends::find(observations);
    let mut findings = actions::check(&sentences, observations, &open);
    findings.extend(totals::check(&sentences, task, observations));
    findings.extend(values::check(&sentences, task, observations));
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(finding.value.clone()));
    findings
}
