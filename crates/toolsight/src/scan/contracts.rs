//! The contracts that name the hidden failures of the worst tools.

use std::collections::{BTreeMap, HashSet};

use toolsight_core::{Call, Response};

use super::report::error_pattern;
use super::tally::key_of;
use super::{Progress, Report, Scan};
use crate::audit::Repairs;
use crate::ingest::transcripts::Event;

const MOST_TOOLS: usize = 10;
/// For each tool, how many of its commonest errors get a condition, and on how many successes that is tried.
const MOST_ERRORS: usize = 4;
const MOST_SUCCESSES: usize = 200;
const LARGEST_SAMPLE: usize = 32 << 10;

type Sample = (Call, Response);

#[derive(Default)]
struct Samples {
    /// For each error, how often it came, its first example, and one with other arguments.
    errors: BTreeMap<String, (usize, Sample, Option<Sample>)>,
    successes: Vec<Sample>,
}

impl Report {
    /// The tools with the most hidden failures. A shell is none of them: no contract fits all its programs.
    pub fn repairable_tools(&self) -> Vec<&str> {
        let mut tools =
            Vec::from_iter(self.tools.iter().filter(|it| it.hidden > 0 && it.name.program.is_none()));
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.hidden));
        tools.into_iter().take(MOST_TOOLS).map(|tool| &*tool.name.tool).collect()
    }
}

impl Scan {
    /// What to add to the config for these tools. It has no regression cases, since those would make the calls again.
    pub fn repairs(&self, tools: &[&str], progress: Progress<'_>) -> Repairs {
        let mut tools = BTreeMap::from_iter(tools.iter().map(|&tool| (tool, Samples::default())));
        let mut keys = HashSet::new();
        for file in &self.files {
            self.read(file, progress, &mut |_, event| {
                if let Event::Call(exchange) = event
                    && let Some(samples) = tools.get_mut(&*exchange.call.tool.name)
                    && keys.insert(key_of(&exchange))
                    && let Ok(past) = self.judge(&exchange)
                    && !past.response().is_flagged()
                    && past.response().size() <= LARGEST_SAMPLE
                {
                    let sample = (past.call().clone(), past.response().clone());
                    if !past.verdict().status.is_ok() {
                        let pattern = error_pattern(past.verdict());
                        let (count, first, twin) =
                            samples.errors.entry(pattern).or_insert_with(|| (0, sample.clone(), None));
                        *count += 1;
                        if twin.as_ref().is_none_or(|twin| twin.1 == first.1) && sample.0 != first.0 {
                            *twin = Some(sample);
                        }
                    } else if samples.successes.len() < MOST_SUCCESSES {
                        samples.successes.push(sample);
                    }
                }
            });
        }
        let mut repairs = Repairs::default();
        for (tool, Samples { errors, successes }) in tools {
            let mut errors = Vec::from_iter(errors.into_values());
            errors.sort_by_key(|error| std::cmp::Reverse(error.0));
            let errors = errors.into_iter().take(MOST_ERRORS).map(|(_, first, twin)| (first, twin));
            let samples = errors.chain(successes.into_iter().map(|sample| (sample, None)));
            repairs.add_recorded(&self.run.options().config, tool, samples);
        }
        repairs
    }
}
