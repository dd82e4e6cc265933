//! Several observations, filtered and shown as one text.

use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::limit::VIEW_TOKENS;
use super::{Budget, before_data};
use crate::{Observation, tokens};

/// Observations, oldest first. Serialised, it is an array of their JSON forms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Observations(Vec<Observation>);

impl Observations {
    /// Adds an observation at the end.
    pub fn push(&mut self, observation: Observation) {
        self.0.push(observation);
    }

    /// Those for which `keeps` holds.
    #[must_use]
    pub fn filter(&self, mut keeps: impl FnMut(&Observation) -> bool) -> Self {
        self.iter().filter(|observation| keeps(observation)).cloned().collect()
    }

    /// Those whose status is `ok`, `partial` or `empty`.
    #[must_use]
    pub fn successful(&self) -> Self {
        self.filter(|observation| observation.ok)
    }

    /// Those with any other status.
    #[must_use]
    pub fn failed(&self) -> Self {
        self.filter(|observation| !observation.ok)
    }

    /// Those that are known to have taken longer than `limit`.
    #[must_use]
    pub fn slower_than(&self, limit: Duration) -> Self {
        self.filter(|observation| observation.elapsed_ms.is_some_and(|ms| ms > limit.as_secs_f64() * 1e3))
    }

    /// The text forms as one text within `budget`. The oldest lose their data first; if that is not
    /// enough, the oldest are left out whole. The text says what is missing.
    pub fn render(&self, budget: Budget) -> String {
        let (room, measure): (usize, fn(&str) -> usize) = match budget {
            Budget::Auto | Budget::AutoWithin(_) => (VIEW_TOKENS, tokens::estimate),
            Budget::Tokens(most) => (most.max(Budget::MIN_TOKENS), tokens::estimate),
            Budget::Bytes(most) => (most.max(Budget::MIN_BYTES), str::len),
            Budget::Unlimited => (usize::MAX, str::len),
        };
        let mut parts: Vec<_> = self.iter().map(|observation| format!("{}\n\n", observation.text)).collect();
        let mut used: usize = parts.iter().map(|part| measure(part)).sum();
        for (part, observation) in parts.iter_mut().zip(self.iter()) {
            if used <= room {
                break;
            }
            let shorter = without_data(observation).map(|text| text + "\n\n");
            if let Some(shorter) = shorter.filter(|shorter| measure(shorter) < measure(part)) {
                used = used - measure(part) + measure(&shorter);
                *part = shorter;
            }
        }
        let (mut left_out, mut failures, mut notice) = (0, 0, String::new());
        while used + measure(&notice) > room && left_out < parts.len() {
            used -= measure(&parts[left_out]);
            failures += usize::from(!self[left_out].ok);
            left_out += 1;
            notice = format!(
                "Of {} observations, the oldest {left_out} did not fit here. {failures} of those failed.\n\n",
                parts.len()
            );
        }
        notice.extend(parts.drain(left_out..));
        notice.truncate(notice.trim_end().len());
        notice
    }
}

/// The text form up to its first data element, if it has one. Only tags start a line with `<` there.
fn without_data(observation: &Observation) -> Option<String> {
    let sentences = before_data(&observation.text)?;
    Some(format!("{sentences}\nIts data is left out here, to save room.\n</observation>"))
}

impl Deref for Observations {
    type Target = [Observation];

    fn deref(&self) -> &[Observation] {
        &self.0
    }
}

impl FromIterator<Observation> for Observations {
    fn from_iter<I: IntoIterator<Item = Observation>>(observations: I) -> Self {
        Self(Vec::from_iter(observations))
    }
}

impl IntoIterator for Observations {
    type Item = Observation;
    type IntoIter = std::vec::IntoIter<Observation>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
