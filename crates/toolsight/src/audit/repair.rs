//! The contracts that repair what an audit found, and the cases that keep it repaired.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use toolsight_core::classify::Role;
use toolsight_core::config::{Condition, Config, Expected, Regression};
use toolsight_core::redact::{MASKED, REDACTED};
use toolsight_core::{Call, Response, Status, plain_name};

use super::finding_kind::{FindingKind, Remark};
use super::parameter::Sense;
use super::report::{ToolReport, is_repaired};
use super::sample::{Purpose, Sample};
use super::{condition, lies, made_up};

/// What to add to a config. It holds nothing that the config already has.
#[derive(Clone, Debug, Default)]
pub struct Repairs {
    pub contracts: BTreeMap<String, NewContract>,
    pub cases: Vec<Regression>,
    /// A sentence for each lie that no contract can safely repair.
    pub unrepaired: Vec<String>,
}

/// Keys for a tool's table.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct NewContract {
    pub empty_means: Option<Status>,
    pub validate_arguments: Option<bool>,
    /// In seconds.
    pub timeout: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<NewCondition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NewCondition {
    pub when: String,
    pub status: Status,
    pub message: Option<&'static str>,
    pub next: Option<&'static str>,
}

/// An account that really holds 0 gives the same answer as a default of 0, and the model must know that.
const DEFAULT_RECORD: &str =
    "This is the default that the tool gives when it finds nothing. A real record could look the same.";
const CHECK_DEFAULT: &str =
    "check in another way whether it exists, or tell the user that you cannot be sure.";

impl NewContract {
    /// The config with these keys added; `None` if a condition does not compile.
    fn added_to(&self, config: &Config, tool: &str) -> Option<Arc<Config>> {
        let mut config = config.clone();
        let own = config.tools.entry(tool.to_owned()).or_default();
        own.empty_means = own.empty_means.or(self.empty_means);
        own.validate_arguments = own.validate_arguments.or(self.validate_arguments);
        own.timeout = own.timeout.or(self.timeout.map(Duration::from_secs_f64));
        for NewCondition { when, status, .. } in &self.conditions {
            own.conditions.push(Condition {
                when: when.clone().try_into().ok()?,
                status: *status,
                message: None,
                next: None,
            });
        }
        Some(config.into())
    }
}

impl Repairs {
    /// Adds the contract for a tool's recorded calls. One that failed may have a twin, which failed alike.
    pub(crate) fn add_recorded(
        &mut self,
        config: &Arc<Config>,
        tool: &str,
        calls: impl Iterator<Item = ((Call, Response), Option<(Call, Response)>)>,
    ) {
        let sample =
            |(call, response): (_, Response)| Sample::new(config, Purpose::Recorded, call, response.into());
        let samples =
            calls.map(|(first, twin)| Sample { twin: twin.map(sample).map(Box::new), ..sample(first) });
        let tool = ToolReport { tool: tool.to_owned(), ..ToolReport::default() };
        self.add(config, &tool, &Vec::from_iter(samples), Duration::ZERO);
        self.cases.clear();
    }

    pub(super) fn add(
        &mut self,
        config: &Arc<Config>,
        tool: &ToolReport,
        samples: &[Sample],
        patience: Duration,
    ) {
        let mut mender = Mender {
            original: config,
            config: config.clone(),
            contract: NewContract::default(),
            samples,
            patience,
        };
        let mut mended = Vec::new();
        for sample in samples {
            match lies::find(sample).filter(Remark::is_error) {
                Some(lie) if mender.mend(&lie, sample) => mended.push(sample),
                Some(lie) => {
                    let sentence =
                        format!("{} ({}): {}", plain_name(&tool.tool), lie.rule.name, obstacle(&lie));
                    self.unrepaired.extend((!self.unrepaired.contains(&sentence)).then_some(sentence));
                }
                // A tool that is honest about a bad id today gets a case too, so that it stays so.
                None if matches!(sample.purpose, Purpose::Absent(_))
                    && sample.is_flagged()
                    && !sample.plain.status.is_ok() =>
                {
                    mended.push(sample)
                }
                None if sample.purpose.is_malformed() && mender.is_mistaken_for_missing(sample) => {
                    _ = mender.check_arguments(sample)
                }
                None => {}
            }
        }
        // A malformed call's lie gets a case only if no other call shows that the contract works.
        let has_fair_case = mended.iter().any(|it| !it.purpose.is_malformed() && !it.is_flagged());
        mended.retain(|it| !it.purpose.is_malformed() || !has_fair_case || it.is_hang());
        for case in mended.into_iter().filter_map(|sample| case(&sample.under(&mender.config), tool)) {
            let is_same = |it: &Regression| (&it.tool, &it.arguments) == (&case.tool, &case.arguments);
            let is_twin =
                |it: &Regression| it.tool == case.tool && it.expect.is_none() && case.expect.is_none();
            if !config.regressions.iter().chain(&self.cases).any(|it| is_same(it) || is_twin(it)) {
                self.cases.push(case);
            }
        }
        if mender.contract != NewContract::default() {
            self.contracts.insert(tool.tool.clone(), mender.contract);
        }
    }
}

fn obstacle(lie: &Remark) -> &'static str {
    match lie.rule {
        FindingKind::SUCCESS_FOR_MISSING | FindingKind::UNFLAGGED_FAILURE => {
            "no contract can tell this answer from a healthy one."
        }
        FindingKind::SAME_ANSWER => "a contract cannot see the log, so only the server can fix this.",
        _ => "`toolsight wrap` tells the model of it, but only the server can fix it.",
    }
}

fn case(sample: &Sample, tool: &ToolReport) -> Option<Regression> {
    let expect = match (&sample.purpose, sample.told.status) {
        _ if sample.is_hang() && !matches!(sample.purpose, Purpose::Absent(_)) => None,
        (Purpose::Absent(_), Status::NotFound) => Some(Expected::Status(Status::NotFound)),
        (Purpose::Absent(_) | Purpose::Missing(_) | Purpose::Mistyped(_), _) => Some(Expected::Failure),
        // This call should work, and will once its service is back.
        _ => None,
    };
    let arguments = &sample.call.arguments;
    // TOML has no null, and a hidden secret cannot be sent again.
    let has_null = super::sample::leaves(arguments.node()).iter().any(|leaf| leaf.value.is_null());
    let is_fleeting = made_up::has_closed_url(arguments.as_str())
        || [REDACTED, MASKED].iter().any(|it| arguments.as_str().contains(it));
    Some(Regression {
        server: tool.server.clone(),
        tool: tool.tool.clone(),
        arguments: arguments.read().ok().filter(|_| !has_null && !is_fleeting)?,
        expect,
        no_guess: true,
        call_unmarked: !sample.call.tool.is_read_only(),
    })
}

/// Builds one tool's contract, and tries each addition on all its answers.
struct Mender<'a> {
    original: &'a Config,
    /// The original with the contract so far.
    config: Arc<Config>,
    contract: NewContract,
    samples: &'a [Sample],
    patience: Duration,
}

impl Mender<'_> {
    fn mend(&mut self, lie: &Remark, sample: &Sample) -> bool {
        if sample.purpose.is_malformed() && self.check_arguments(sample) {
            return true;
        }
        match lie.rule {
            _ if is_repaired(lie, &sample.under(&self.config), &self.config) => true,
            FindingKind::HANG => {
                let is_set = self.original.tool(&sample.call.tool.name).timeout.is_some();
                self.contract.timeout = (!is_set).then_some(self.patience.as_secs_f64());
                true
            }
            FindingKind::UNFLAGGED_FAILURE => self.add_condition(sample, sample.plain.status, true),
            FindingKind::SUCCESS_FOR_MISSING => self.name_absence(sample),
            _ => false,
        }
    }

    fn is_mistaken_for_missing(&self, sample: &Sample) -> bool {
        !sample.is_flagged()
            && self.samples.iter().any(|it| it.text() == sample.text() && lies::is_success_for_missing(it))
    }

    fn check_arguments(&mut self, sample: &Sample) -> bool {
        let is_open = self.original.tool(&sample.call.tool.name).validate_arguments.is_none()
            && self.original.validate_arguments != Some(false);
        is_open && self.adopt(NewContract { validate_arguments: Some(true), ..self.contract.clone() }, sample)
    }

    fn name_absence(&mut self, sample: &Sample) -> bool {
        let tool = &sample.call.tool;
        let is_file = matches!(&sample.purpose, Purpose::Absent(absent) if absent.sense == Sense::Path);
        if is_file && sample.text().is_empty() {
            // An empty file gives the same answer.
            return false;
        }
        // `empty_means` takes in empty lists too, which are healthy from a tool that returns lists.
        let has_lists = self.samples.iter().any(|it| it.is_healthy() && it.text().contains('['));
        let fits_empty = sample.is_blank()
            && Role::of(tool) == Role::Lookup
            && !has_lists
            && self.original.tool(&tool.name).empty_means.is_none();
        let status = lies::logged_cause(sample).filter(|it| it.is_transient() || *it == Status::Unauthorized);
        let status = status.unwrap_or(Status::NotFound);
        (fits_empty && self.adopt(NewContract { empty_means: Some(status), ..self.contract.clone() }, sample))
            || self.add_condition(sample, status, false)
    }

    fn add_condition(&mut self, sample: &Sample, status: Status, is_failure: bool) -> bool {
        let Some(when) = condition::matching(sample, is_failure) else { return false };
        let mut contract = self.contract.clone();
        let is_default = !is_failure && sample.plain.status == Status::Ok;
        let (message, next) = is_default.then_some((DEFAULT_RECORD, CHECK_DEFAULT)).unzip();
        contract.conditions.push(NewCondition { when, status, message, next });
        self.adopt(contract, sample)
    }

    /// Takes a contract if it covers this answer and its twin, and changes no healthy one.
    fn adopt(&mut self, contract: NewContract, sample: &Sample) -> bool {
        let Some(config) = contract.added_to(self.original, &sample.call.tool.name) else { return false };
        let covers = |it: &Sample| it.under(&config).is_covered();
        let is_good = |it: &&Sample| {
            it.purpose.is_fair()
                && !it.is_flagged()
                && !it.is_covered()
                && lies::find(it).is_none()
                && (it.told.status.is_ok() || it.purpose == Purpose::Example)
        };
        let is_safe = covers(sample)
            && sample.twin.as_deref().is_none_or(covers)
            && !self.samples.iter().filter(is_good).any(covers);
        if is_safe {
            (self.contract, self.config) = (contract, config);
        }
        is_safe
    }
}
