//! The order of an audit's calls, and its limits.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use toolsight_core::{Status, plain_name};

use super::caller::{Caller, Target};
use super::listings::Listings;
use super::parameter::Arguments;
use super::plan::{Plan, Probe};
use super::report::Inspection;
use super::sample::{Purpose, Sample};
use super::{Audit, Progress, Repairs, Report, habits, history, lies, mock_api};

const MOST_EXAMPLES: usize = 5;
/// Time for what a server logs after an answer to arrive, so that it is not laid on the next call.
const LOG_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Session<'a> {
    audit: &'a Audit,
    caller: &'a mut Caller,
    listings: Listings,
    calls: u64,
    deadline: Instant,
}

/// One tool that may be called, and its answers so far.
struct Subject {
    target: Target,
    plan: Plan,
    samples: Vec<Sample>,
    /// The first arguments that worked.
    good: Option<Arguments>,
    notes: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn new(audit: &'a Audit, caller: &'a mut Caller) -> Self {
        Self {
            audit,
            caller,
            listings: Listings::default(),
            calls: 0,
            deadline: Instant::now() + audit.max_time,
        }
    }

    pub async fn run(
        mut self,
        names: &[String],
        mut progress: impl FnMut(Progress<'_>),
    ) -> (Report, Repairs) {
        let mut subjects: Vec<_> = names.iter().map(|name| self.subject(name)).collect();
        let total = names.len() * 2;
        // Good calls come first, since one tool's listing holds another's arguments.
        for (done, (tool, subject)) in names.iter().zip(&mut subjects).enumerate() {
            progress(Progress { done, total, tool });
            if let Ok(subject) = subject {
                self.make_good_calls(subject).await;
            }
        }
        let client = self.caller.given();
        let mut report = Report {
            server: client.map(|it| it.server_name().to_owned()),
            server_version: client.and_then(|it| it.server_version()).map(str::to_owned),
            ..Report::default()
        };
        let mut repairs = Repairs::default();
        for (done, (tool, subject)) in names.iter().zip(subjects).enumerate() {
            progress(Progress { done: names.len() + done, total, tool });
            let mut inspection = Inspection::new(tool, self.caller.server_of(tool));
            match subject {
                Ok(subject) => self.examine(subject, &mut inspection, &mut repairs).await,
                Err(reason) => inspection.tool.skipped = Some(reason),
            }
            if inspection.tool.server.is_none()
                && self.is_chosen(tool)
                && !self.caller.is_hidden(tool)
                && Instant::now() < self.deadline
            {
                mock_api::rehearse(&self.audit.config, &mut inspection).await;
            }
            report.add(inspection);
        }
        (report, repairs)
    }

    fn is_named(&self, name: &str) -> bool {
        self.audit.named.iter().any(|named| named == name)
    }

    fn is_chosen(&self, name: &str) -> bool {
        !self.audit.only_named || self.is_named(name)
    }

    fn subject(&self, name: &str) -> Result<Subject, String> {
        if !self.is_chosen(name) {
            return Err("left out by --only".to_owned());
        }
        let target = self.caller.target(name, self.is_named(name))?;
        Ok(Subject {
            plan: Plan::of(&target.tool),
            target,
            samples: Vec::new(),
            good: None,
            notes: Vec::new(),
        })
    }

    async fn make_good_calls(&mut self, subject: &mut Subject) {
        let name = subject.target.tool.name.clone();
        for example in self.audit.config.tool(&name).examples.iter().take(MOST_EXAMPLES) {
            self.send(subject, Probe::new(Purpose::Example, example.read().unwrap_or_default())).await;
        }
        if let Some(probe) = subject.plan.ordinary().filter(|_| subject.good.is_none()) {
            self.send(subject, probe).await;
        }
        let has_address = subject.plan.parameters.iter().any(|it| it.sense.is_address());
        let may_replay = subject.good.is_none() && subject.plan.only_reads && !has_address;
        if let Some(history) = self.audit.history.as_ref().filter(|_| may_replay) {
            for arguments in history::good_arguments(history, self.caller.server_of(&name), &name) {
                self.send(subject, Probe::new(Purpose::Ordinary, arguments)).await;
            }
        }
    }

    async fn examine(&mut self, mut subject: Subject, inspection: &mut Inspection, repairs: &mut Repairs) {
        let name = subject.target.tool.name.clone();
        if subject.plan.only_reads && subject.plan.needs_real_values() {
            for arguments in self.listings.arguments(&name, &subject.plan.parameters) {
                self.send(&mut subject, Probe::new(Purpose::Ordinary, arguments)).await;
            }
        }
        let probes = subject.plan.probes(subject.good.as_ref()).map_err(|unsafe_to_guess| {
            format!(
                "No address is made up for {}; give one in `examples`.",
                plain_name(unsafe_to_guess.name())
            )
        });
        for probe in probes.inspect_err(|note| subject.note(note.clone())).unwrap_or_default() {
            self.send(&mut subject, probe).await;
        }
        if subject.samples.is_empty() {
            inspection.tool.skipped = Some(subject.notes.join(" "));
            return;
        }
        if subject.good.is_none() && subject.plan.needs_real_values() {
            subject.note("No good call was made; give arguments that work in `examples`.".to_owned());
        }
        let config = &self.audit.config;
        subject.samples.iter().for_each(|sample| inspection.see(sample, config));
        inspection.compare(&subject.samples);
        inspection.tool.notes = subject.notes;
        repairs.add(config, &inspection.tool, &subject.samples, self.caller.patience(&name));
    }

    /// Makes a probe, and a second one like it if the answer looks like a lie.
    async fn send(&mut self, subject: &mut Subject, probe: Probe) {
        let is_made =
            |it: &Sample| it.call.arguments.read().is_ok_and(|made: Arguments| made == probe.arguments);
        if subject.samples.iter().any(is_made) {
            return;
        }
        let Some(mut sample) = self.call(subject, &probe.purpose, &probe.arguments).await else { return };
        subject.put_in_context(&mut sample);
        let is_suspect = !sample.is_hang() && lies::find(&sample).is_some_and(|lie| lie.is_error());
        let again = probe.twin.as_ref().or(Some(&probe.arguments).filter(|_| subject.plan.only_reads));
        if let Some(again) = again.filter(|_| is_suspect) {
            let has_logged = lies::logged_cause(&sample).is_some();
            if has_logged {
                sleep(LOG_PAUSE).await;
            }
            let twin = self.call(subject, &probe.purpose, again).await;
            if has_logged && twin.as_ref().is_some_and(|twin| lies::logged_cause(twin).is_none()) {
                // The line was not this call's doing.
                sample.log.text.clear();
                sample = sample.under(&self.audit.config);
            }
            sample.twin = twin.map(Box::new);
        }
        if matches!(probe.purpose, Purpose::Example | Purpose::Ordinary)
            && !sample.is_flagged()
            && sample.told.status.is_ok()
        {
            self.listings.learn(&sample);
            if sample.told.status != Status::Empty || !subject.plan.needs_real_values() {
                subject.good.get_or_insert(probe.arguments);
            }
        }
        subject.samples.push(sample);
    }

    async fn call(
        &mut self,
        subject: &mut Subject,
        purpose: &Purpose,
        arguments: &Arguments,
    ) -> Option<Sample> {
        const OUT_OF_TIME: &str = "The audit ran out of time; raise --max-time.";
        let outcome = match () {
            () if subject
                .samples
                .iter()
                .any(|it| it.is_hang() || (it.is_wrapped && it.plain.status == Status::Timeout)) =>
            {
                Err("It was not called again after it timed out.".to_owned())
            }
            () if self.calls >= self.audit.max_calls => {
                Err("The audit ran out of calls; raise --max-calls.".to_owned())
            }
            () if Instant::now() >= self.deadline => Err(OUT_OF_TIME.to_owned()),
            () => {
                self.calls += 1;
                let answer = self.caller.call(&subject.target, purpose.clone(), arguments);
                timeout_at(self.deadline, answer).await.unwrap_or_else(|_| Err(OUT_OF_TIME.to_owned()))
            }
        };
        outcome.map_err(|note| subject.note(note)).ok()
    }
}

impl Subject {
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Softens what a probe shows, in the light of the good calls.
    fn put_in_context(&self, sample: &mut Sample) {
        let mut healthy = self.samples.iter().filter(|it| it.is_healthy());
        let is_second = self.samples.iter().any(|it| matches!(it.purpose, Purpose::Absent(_)));
        let is_same = healthy.clone().any(|good| good.text() == sample.text());
        match &mut sample.purpose {
            // With its other ids real, the tool may rightly have no use for this one.
            Purpose::Absent(absent) if is_second && is_same => absent.is_sure = false,
            // A page of one item hides nothing if there is only one.
            purpose @ Purpose::SmallestPage if healthy.all(|good| habits::item_count(good) <= Some(1)) => {
                *purpose = Purpose::Ordinary
            }
            _ => {}
        }
    }
}
