//! What an event means for its conversation's run.

use std::sync::Arc;
use std::time::Duration;

use toolsight::ingest::hosts::{DROPPED_BY_HOST, Ending, Output};
use toolsight::store::{EventKind, History, Lookup, Record, new_id};
use toolsight::{
    Announcement, Announcements, Basis, Budget, Call, Check, Effect, Mode, Observed, Reply, Reported,
    Response, Run, RunOptions, Status,
};
use toolsight_core::json::Node;
use toolsight_core::policy::Rule;
use toolsight_core::{Verdict, decode};

use super::adapters::Adapter;
use super::event::{Answer, Event, HostCall, Outcome, View};
use super::{advice, ids};

/// How long a rule waits for its turn. After 10 s the host would end us, and make the call unchecked.
const RULE_TIMEOUT: Duration = Duration::from_secs(5);
const NO_EXIT_CODE: &str = "The host gave no exit code, so it is guessed from the output.";

pub struct Conversation<'a> {
    adapter: &'static Adapter,
    event: Node<'a>,
    /// The ids of its calls are made from this, even if `--run` names another run.
    id: String,
    options: RunOptions,
    announcements: Option<Announcements>,
}

impl<'a> Conversation<'a> {
    pub fn new(adapter: &'static Adapter, event: Node<'a>, mut options: RunOptions) -> Self {
        let id =
            adapter.host.run_id(&event.get_str(adapter.conversation_key).unwrap_or_else(|| new_id().into()));
        options.name.get_or_insert_with(|| id.clone());
        let config = Arc::make_mut(&mut options.config);
        config.timeout = Some(RULE_TIMEOUT);
        config.tools.values_mut().for_each(|tool| (tool.timeout, tool.budget) = (None, None));
        Self { announcements: options.store.as_deref().map(Announcements::of), adapter, event, id, options }
    }

    pub fn answer(&self, event: Event) -> anyhow::Result<Option<Answer>> {
        let answer = match event {
            Event::Before(call) => self.before(self.respelt(call))?,
            Event::After(call, outcome) => self.after(&self.respelt(call), outcome),
            Event::Settled(calls) => {
                calls.into_iter().for_each(|(call, ending)| self.settle(&self.respelt(call), ending));
                None
            }
            Event::Prompt(words) => {
                self.run().record_words(EventKind::Task, &words);
                None
            }
            Event::TurnEnd(words) => {
                self.look_up_open_calls();
                self.announcements.iter().for_each(|announcements| announcements.clear(self.run_id()));
                self.run().record_words(EventKind::Answer, &words);
                None
            }
        };
        self.store().inspect(|store| store.prepare_for_exit());
        Ok(answer)
    }

    fn before(&self, call: HostCall) -> anyhow::Result<Option<Answer>> {
        self.look_up_open_calls();
        let rules = || self.options.config.rules.iter().filter(|rule| rule.names(&call.tool.name));
        // Calls run side by side, so a rule must learn of one before it ends.
        let needs_intent =
            self.is_needed_by_rules(&call) || (self.adapter.look_up.is_some() && self.records(&call));
        let is_announced =
            needs_intent || (call.is_mcp && self.records(&call)) || rules().any(|rule| rule.ask);
        if !is_announced && rules().next().is_none() {
            return Ok(None);
        }
        let mut announcement = Announcement::new(self.run_id(), &call.name, call.id.clone(), &call.arguments);
        let announcements = self.announcements.as_ref().filter(|_| is_announced);
        announcement.id = match self.adapter.has_unique_ids && call.id.is_some() {
            true => ids::first_free(&self.id, &call, |id| needs_intent && self.result_of(id).is_some()),
            // Two calls that are alike may get here at once.
            false => loop {
                announcement.id = ids::first_free(&self.id, &call, |id| self.is_in_use(id));
                if announcements.is_none_or(|it| it.reserve(&announcement)) {
                    break announcement.id.clone();
                }
            },
        };
        let reported = Reported { can_ask: self.adapter.can_ask, needs_intent, ..with_id(&announcement.id) };
        let answer = match crate::block_on(async { Ok(self.run().check(call.to_call(), reported).await) })? {
            Check::Allow => None,
            Check::Ask(question) => {
                announcement.approved.clone_from(&question.rules);
                Some(Answer::Ask(question.to_string()))
            }
            Check::Deny(observation) => {
                announcements.inspect(|it| it.remove(&announcement));
                return Ok(Some(Answer::Deny(advice::on_denial(&call, &observation))));
            }
        };
        announcements.inspect(|it| it.add(&announcement));
        Ok(answer)
    }

    fn after(&self, call: &HostCall, outcome: Outcome) -> Option<Answer> {
        let announcement = self.take_announcement(call);
        let is_observation = call.is_mcp && is_observation(&outcome.ending);
        // Unannounced, a wrapped server's call is in its proxy's run. Only a rule needs it here too.
        let is_elsewhere = is_observation && announcement.is_none() && !self.is_needed_by_rules(call);
        if !self.records(call) || is_elsewhere {
            return None;
        }
        let (id, approved) =
            announcement.map_or_else(|| (self.id_of(call), Vec::new()), |it| (it.id, it.approved));
        // A proxy has recorded it, or a second copy of this hook.
        if self.result_of(&id).is_some() {
            return None;
        }
        let Outcome { ending, elapsed_ms, view, unshown, lacks_exit_code } = outcome;
        let has_result = matches!(ending, Ending::Finished(_));
        let is_whole = matches!(ending, Ending::Finished(Output { is_cut: false, .. }));
        let mut reply = reply_to(ending);
        if lacks_exit_code {
            // Nothing shows that a failure was a hidden one.
            let code = i32::from(self.has_failed(call, &reply.response));
            if let Response::Command(output) = &mut reply.response {
                output.exit_code = Some(code);
            }
            reply.warnings.push(NO_EXIT_CODE.to_owned());
        }
        let view_bytes = self.view_bytes(call, view, &reply.response);
        let observed =
            self.record(call.to_call(), reply, Reported { approved, elapsed_ms, ..with_id(&id) }, view_bytes);
        let Observed { observation, .. } = &observed;
        // The host's own cut is better than one of ours that cannot be read back.
        let is_stored = self.store().is_some_and(|store| !store.is_down());
        if view_bytes.is_some() && is_stored {
            return Some(Answer::View(advice::view(call, &observed, self.store())));
        }
        if !has_result || is_observation || self.is_left_out(call) {
            return None;
        }
        let read_back = (view == View::HostAndReadBack && is_stored)
            .then(|| advice::on_reading_back(call, &observation.id, is_whole, self.store()));
        let [unshown, read_back] = [unshown, read_back].map(|it| it.filter(|_| !observation.ok));
        advice::joined([unshown, advice::on_result(call, &observed, lacks_exit_code), read_back])
            .map(Answer::Note)
    }

    /// Records a call unless an event of its own has done so.
    fn settle(&self, call: &HostCall, ending: Ending) {
        let id = ids::first_free(&self.id, call, |_| false);
        self.take_announcement(call);
        if self.records(call) && !is_observation(&ending) && self.result_of(&id).is_none() {
            self.record(call.to_call(), reply_to(ending), with_id(&id), None);
        }
    }

    /// Records the announced calls that have ended without an event.
    fn look_up_open_calls(&self) {
        let (Some(look_up), Some(announcements)) = (self.adapter.look_up, &self.announcements) else {
            return;
        };
        for announcement in announcements.of_run(self.run_id()) {
            let Announcement { id, name, host_id: Some(host_id), .. } = &announcement else { continue };
            let Some(Record { mut call, server, outcome: None, .. }) = self.record_of(id) else { continue };
            let Some(ending) = look_up(self.event, host_id, name, &call) else { continue };
            Arc::make_mut(&mut call.tool).server = server;
            self.record(call, reply_to(ending), with_id(id), None);
            announcements.remove(&announcement);
        }
    }

    /// With no view of ours the model gets the host's own result, so nothing is cut and the record says so.
    fn record(&self, call: Call, reply: Reply, reported: Reported, view_bytes: Option<usize>) -> Observed {
        let mut options = self.options.clone();
        Arc::make_mut(&mut options.config).budget = Some(view_bytes.map_or(Budget::Unlimited, Budget::Bytes));
        options.mode = if view_bytes.is_some() { Mode::Active } else { Mode::DryRun };
        Run::new(options).observe_reported(call, reply, reported)
    }

    fn view_bytes(&self, call: &HostCall, view: View, response: &Response) -> Option<usize> {
        match view {
            _ if self.store().is_none() || self.is_left_out(call) => None,
            View::Ours(bytes) => Some(bytes),
            View::OursIfFailed(bytes) => self.has_failed(call, response).then_some(bytes),
            View::Host | View::HostAndReadBack => None,
        }
    }

    fn has_failed(&self, call: &HostCall, response: &Response) -> bool {
        let unrecorded = Run::new(RunOptions { store: None, ..self.options.clone() });
        response.is_flagged() || !unrecorded.observe(call.to_call(), response.clone()).observation.ok
    }

    /// Hosts put `_` in place of the marks in an MCP name, and a rule must still find the name as its server has it.
    fn respelt(&self, mut call: HostCall) -> HostCall {
        let written = self.options.config.rules.iter().filter(|_| call.is_mcp).flat_map(Rule::written_names);
        for written in written.filter(|it| it.contains(['-', '.', ' ']) && it.contains(char::is_alphanumeric))
        {
            let plain = written.replace(['-', '.', ' '], "_");
            call.tool.name = call.tool.name.replace(&plain, written);
            call.tool.server = call.tool.server.map(|it| if it == plain { written.to_owned() } else { it });
        }
        call
    }

    fn is_left_out(&self, call: &HostCall) -> bool {
        let except = self.options.config.hook.except.as_ref();
        except.is_some_and(|names| names.has(&call.name) || names.has(&call.tool.name))
    }

    fn is_needed_by_rules(&self, call: &HostCall) -> bool {
        self.options.config.rules.iter().any(|rule| rule.may_depend_on(&call.tool))
    }

    /// A rule must not pass for want of a call that was left out.
    fn records(&self, call: &HostCall) -> bool {
        !self.is_left_out(call) || self.is_needed_by_rules(call)
    }

    /// The id of a call that was not announced.
    fn id_of(&self, call: &HostCall) -> String {
        let is_other =
            |it: Record| it.call.tool.name != call.tool.name || it.call.arguments != call.arguments;
        match self.adapter.has_unique_ids && call.id.is_some() {
            true => ids::first_free(&self.id, call, |id| self.result_of(id).is_some_and(is_other)),
            false => ids::first_free(&self.id, call, |id| self.is_in_use(id)),
        }
    }

    fn take_announcement(&self, call: &HostCall) -> Option<Announcement> {
        let announcements = self.announcements.as_ref()?;
        let own = Announcement::new(self.run_id(), &call.name, call.id.clone(), &call.arguments);
        let same = announcements.of_run(self.run_id()).into_iter().filter(|it| it.is_of_same_call(&own));
        // Of several, one may be of a call that the user refused, and a proxy has recorded the one that it took.
        same.max_by_key(|it| it.is_taken).inspect(|it| announcements.remove(it))
    }

    fn is_in_use(&self, id: &str) -> bool {
        self.announcements.as_ref().is_some_and(|it| it.has(id)) || self.record_of(id).is_some()
    }

    fn result_of(&self, id: &str) -> Option<Record> {
        self.record_of(id).filter(|record| record.outcome.is_some())
    }

    fn record_of(&self, id: &str) -> Option<Record> {
        match self.store()?.record(id) {
            Ok(Lookup::Found(record)) => Some(*record),
            _ => None,
        }
    }

    fn run(&self) -> Run {
        Run::of_conversation(self.options.clone())
    }

    fn run_id(&self) -> &str {
        self.options.name.as_deref().unwrap_or(&self.id)
    }

    fn store(&self) -> Option<&History> {
        self.options.store.as_deref()
    }
}

fn with_id(id: &str) -> Reported {
    Reported { id: Some(id.to_owned()), ..Reported::default() }
}

fn reply_to(ending: Ending) -> Reply {
    let stated = |status, rule, message: &str, effect| {
        let verdict = Verdict::new(status, Basis::Protocol, rule).with_message(message);
        Reply::from(Response::Stated(Box::new(Verdict { effect, ..verdict }), None))
    };
    match ending {
        Ending::Finished(Output { response, is_cut, .. }) => {
            let warnings = is_cut.then(|| DROPPED_BY_HOST.to_owned());
            Reply { warnings: Vec::from_iter(warnings), ..response.into() }
        }
        Ending::Unfinished => stated(
            Status::Partial,
            "unfinished",
            "The call went on in the background, or was interrupted.",
            None,
        ),
        Ending::Refused => stated(
            Status::Denied,
            "refused-by-host",
            "The user or the host did not allow the call.",
            Some(Effect::None),
        ),
    }
}

/// Whether a result is already one of toolsight's.
fn is_observation(ending: &Ending) -> bool {
    matches!(ending, Ending::Finished(it) if decode(&it.response).main.starts_with("<observation tool="))
}
