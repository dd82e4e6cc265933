//! What an audit found.

use serde::Serialize;
use toolsight_core::Status;
use toolsight_core::classify::logged_failure;
use toolsight_core::config::Config;
use toolsight_core::json::RawJson;
use toolsight_core::text::head;

use super::finding_kind::{FindingKind, Remark, Severity};
use super::habits::{self, Fields};
use super::lies;
use super::parameter::Arguments;
use super::sample::{Purpose, Sample};

const LONGEST_EXCERPT: usize = 400;

/// Serialised, this is the report's JSON form.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub server: Option<String>,
    pub server_version: Option<String>,
    /// Whether the report is of recorded traffic.
    pub from_history: bool,
    /// At most one for each tool and rule, errors first.
    pub findings: Vec<Finding>,
    /// The lies that the config's contracts already cover.
    pub repaired: Vec<Finding>,
    pub tools: Vec<ToolReport>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolReport {
    pub tool: String,
    pub server: Option<String>,
    pub calls: u64,
    /// Why the tool was not called at all.
    pub skipped: Option<String>,
    /// What could not be tried.
    pub notes: Vec<String>,
    /// For a declared HTTP tool, what the model is told when its service misbehaves.
    pub stand_in: Vec<Rehearsal>,
}

/// One misbehaviour of a stand-in, and the observation that it led to.
#[derive(Clone, Debug, Serialize)]
pub struct Rehearsal {
    pub situation: &'static str,
    pub status: Status,
    pub message: Option<String>,
    /// The text form.
    pub told: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub tool: String,
    pub server: Option<String>,
    #[serde(flatten)]
    pub rule: FindingKind,
    pub message: String,
    /// What the call that shows it was meant to try.
    pub probe: String,
    pub arguments: RawJson,
    /// The start of what came back.
    pub result: String,
    /// The failure that the server logged meanwhile.
    pub stderr: Option<String>,
    /// How many calls showed it.
    pub count: u64,
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.rule.severity == severity).count()
    }

    /// How many calls were judged.
    pub fn calls(&self) -> u64 {
        self.tools.iter().map(|tool| tool.calls).sum()
    }

    pub fn findings_of<'a>(&'a self, tool: &'a ToolReport) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| finding.is_of(tool))
    }

    pub fn repaired_of<'a>(&'a self, tool: &'a ToolReport) -> impl Iterator<Item = &'a Finding> {
        self.repaired.iter().filter(|finding| finding.is_of(tool))
    }

    pub(super) fn add(&mut self, inspection: Inspection) {
        self.findings.extend(inspection.findings);
        self.findings.sort_by_key(|finding| finding.rule.severity);
        self.repaired.extend(inspection.repaired);
        self.tools.push(inspection.tool);
    }
}

impl Finding {
    fn is_of(&self, tool: &ToolReport) -> bool {
        (&self.tool, &self.server) == (&tool.tool, &tool.server)
    }
}

/// The findings on one tool so far. It keeps no answers, so a history of any length fits.
#[derive(Debug, Default)]
pub(super) struct Inspection {
    pub tool: ToolReport,
    findings: Vec<Finding>,
    repaired: Vec<Finding>,
    fields: Fields,
}

impl Inspection {
    pub fn new(tool: &str, server: Option<&str>) -> Self {
        let tool =
            ToolReport { tool: tool.to_owned(), server: server.map(str::to_owned), ..ToolReport::default() };
        Self { tool, ..Self::default() }
    }

    pub fn see(&mut self, sample: &Sample, config: &Config) {
        self.tool.calls += 1 + u64::from(sample.twin.is_some());
        let lie = lies::find(sample);
        let unstable = self.fields.compare(sample, config);
        for remark in habits::find(sample, config, lie.is_some()).into_iter().chain(unstable) {
            self.record(remark, sample, false);
        }
        if let Some(lie) = lie {
            let is_repaired = is_repaired(&lie, sample, config);
            self.record(lie, sample, is_repaired);
        }
    }

    /// Looks for a missing thing's answer among those to calls that were broken, or good.
    pub fn compare(&mut self, samples: &[Sample]) {
        let Some(missing) = samples.iter().find(|it| lies::is_success_for_missing(it)) else { return };
        for other in samples.iter().filter(|it| !it.is_flagged() && it.text() == missing.text()) {
            let is_broken = other.purpose.is_malformed() && !other.is_wrapped;
            if is_broken || other.purpose == Purpose::Example {
                let message = format!(
                    "It gave {} the same answer as {}.",
                    other.purpose.describe(),
                    missing.purpose.describe()
                );
                let is_repaired = is_broken && other.is_covered() && other.told.status != missing.told.status;
                self.record(FindingKind::SAME_ANSWER.says(message), other, is_repaired);
            }
        }
    }

    pub fn record(&mut self, remark: Remark, sample: &Sample, is_repaired: bool) {
        let excerpt = |text: &str| {
            let start = head(text, LONGEST_EXCERPT);
            format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
        };
        let list = if is_repaired { &mut self.repaired } else { &mut self.findings };
        match list.iter_mut().find(|finding| finding.rule == remark.rule) {
            Some(finding) => finding.count += 1,
            None => list.push(Finding {
                tool: self.tool.tool.clone(),
                server: self.tool.server.clone(),
                rule: remark.rule,
                message: remark.message,
                probe: sample.purpose.describe(),
                arguments: sample.call.arguments.clone(),
                result: excerpt(sample.text()),
                stderr: logged_failure(&sample.log.text).map(excerpt),
                count: 1,
            }),
        }
    }
}

/// Whether the config makes the model hear the truth of this answer.
pub(super) fn is_repaired(lie: &Remark, sample: &Sample, config: &Config) -> bool {
    let name = &sample.call.tool.name;
    match lie.rule {
        // A deadline alone may be there for any reason. With a case, the owner knows of the hang.
        FindingKind::HANG => {
            config.tool(name).timeout.is_some()
                && config.regressions.iter().any(|case| {
                    case.tool == *name
                        && sample.call.arguments.read().is_ok_and(|it: Arguments| case.arguments == it)
                })
        }
        FindingKind::CRASH => sample.purpose.is_malformed() && sample.is_covered(),
        FindingKind::BROKEN_OUTPUT => false,
        FindingKind::SAME_ANSWER | FindingKind::FAILURE_ON_STDERR => {
            sample.is_covered() && sample.told.status != Status::NotFound
        }
        _ => sample.is_covered(),
    }
}
