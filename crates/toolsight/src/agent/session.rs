//! One run of the loop.

use toolsight_core::json::RawJson;
use toolsight_core::loose_ends::{self, LooseEnd, LooseEndKind};
use toolsight_core::reading::{self, Finding, Note};
use toolsight_core::{
    Basis, Call, Effect, ModelApi, Observation, Response, Status, Tool, Verdict, prompt, tokens,
};

use super::conversation::Conversation;
use super::endpoint::{Endpoint, Failure};
use super::wire::{self, Request, Role, Stop, ToolCall, Turn};
use super::{Agent, Ending, Report, Step, text_protocol, wording};
use crate::Toolbox;
use crate::store::{Event, EventKind};

/// The most tokens that one reply may take, reasoning included.
const LONGEST_REPLY: u64 = 8192;
/// With less room than this, a request is not worth its cost.
const SHORTEST_REPLY: u64 = 32;

/// What a turn says, apart from its calls.
struct Said {
    note: Option<Note>,
    text: String,
    /// Whether the text is the answer, if no call comes with it.
    is_answer: bool,
}

pub(super) struct Session<'a, F> {
    agent: &'a Agent,
    task: &'a str,
    toolbox: &'a Toolbox,
    tools: Vec<Tool>,
    on_step: F,
    conversation: Conversation,
    uses_text_protocol: bool,
    /// The findings in notes that the model has been told of.
    told: Vec<Finding>,
    has_returned_answer: bool,
    has_reminded: bool,
    has_store_failed: bool,
    report: Report,
}

impl<'a, F: FnMut(Step<'_>)> Session<'a, F> {
    pub fn new(agent: &'a Agent, task: &'a str, toolbox: &'a Toolbox, on_step: F) -> Self {
        let secrets = toolbox.run().secrets();
        secrets.add(agent.model.key.as_deref().unwrap_or_default());
        secrets.add_url(agent.model.base_url.as_str());
        let report = Report {
            run: toolbox.run().id().to_owned(),
            answer: None,
            findings: Vec::new(),
            loose_ends: Vec::new(),
            ending: Ending::StepLimit,
            steps: 0,
            tokens: 0,
            notes: Vec::new(),
            observations: Vec::new(),
        };
        Self {
            agent,
            task,
            toolbox,
            tools: toolbox.tools(),
            on_step,
            conversation: Conversation::new(agent.model.api, task),
            uses_text_protocol: agent.model.text_protocol,
            told: Vec::new(),
            has_returned_answer: false,
            has_reminded: false,
            has_store_failed: false,
            report,
        }
    }

    pub async fn run(mut self) -> Report {
        self.record(EventKind::Task, self.task);
        self.report.ending = match self.work().await {
            Ok(()) => {
                if self.report.observations.is_empty() {
                    (self.on_step)(Step::Notice("the model answered without calling any tool"));
                }
                Ending::Answered
            }
            Err(Ending::ModelFailed(reason)) => Ending::ModelFailed(self.redacted(&reason)),
            Err(ending) => ending,
        };
        self.report.loose_ends = loose_ends::find(&self.report.observations);
        self.report
    }

    async fn work(&mut self) -> Result<(), Ending> {
        let mut endpoint = Endpoint::new(&self.agent.model).map_err(Ending::ModelFailed)?;
        while self.report.steps < self.agent.max_steps {
            let is_last = self.report.steps + 1 == self.agent.max_steps;
            if is_last && self.report.steps > 0 {
                self.conversation.add_remark(wording::LAST_STEP);
            }
            let mut turn = self.ask(&mut endpoint).await?;
            self.report.steps += 1;
            if let Stop::Refused(reason) = &turn.stop {
                return Err(Ending::Refused(self.redacted(reason)));
            }
            let Said { note, text: said, is_answer } = self.read(&mut turn);
            self.conversation.add_turn(turn.replay);
            let misread = note.map(|note| self.take_note(note)).unwrap_or_default();
            if turn.calls.is_empty() && !said.is_empty() && (is_answer || is_last) {
                self.take_answer(said);
                if turn.stop == Stop::Cut {
                    return Err(Ending::AnswerCut);
                } else if is_last || !self.return_answer() {
                    return Ok(());
                }
            } else if !is_last {
                // Calls in the last step are not made: nobody would read or report their results.
                self.act(&said, turn.calls, turn.stop == Stop::Cut).await;
                self.return_note(misread);
            }
        }
        Err(Ending::StepLimit)
    }

    /// Gets the model's next turn, within the limits on tokens and context.
    async fn ask(&mut self, endpoint: &mut Endpoint) -> Result<Turn, Ending> {
        let context = self.agent.model.context_tokens;
        let reply_room = LONGEST_REPLY.min(context as u64 / 4);
        loop {
            let size = tokens::estimate(&self.body(reply_room));
            let shrunk = self.conversation.shrink_read((size + reply_room as usize).saturating_sub(context));
            if self.announce_shrunk(shrunk) {
                continue;
            }
            let left = self.agent.max_tokens.saturating_sub(self.report.tokens).saturating_sub(size as u64);
            if left < SHORTEST_REPLY {
                return Err(Ending::TokenLimit);
            }
            let body = self.body(reply_room.min(left));
            let (on_step, secrets) = (&mut self.on_step, self.toolbox.run().secrets());
            match endpoint.ask(&body, |notice| on_step(Step::Notice(&secrets.redact(notice)))).await {
                Ok(turn) => {
                    let estimate = || (size + tokens::estimate(&turn.replay.concat())) as u64;
                    self.report.tokens =
                        self.report.tokens.saturating_add(turn.tokens.unwrap_or_else(estimate));
                    return Ok(turn);
                }
                Err(Failure::ContextFull) => {
                    let shrunk = match self.conversation.shrink_read(size / 2) {
                        0 => self.conversation.shrink_unread(),
                        shrunk => shrunk,
                    };
                    if !self.announce_shrunk(shrunk) {
                        return Err(Ending::ContextFull);
                    }
                }
                Err(Failure::NoTools(_)) if !self.uses_text_protocol && self.report.steps == 0 => {
                    self.uses_text_protocol = true;
                    (self.on_step)(Step::Notice(
                        "the model has no tool calls of its own; using the text protocol",
                    ));
                }
                Err(Failure::NeedsResponses(_)) if self.report.steps == 0 => {
                    endpoint.model.api = ModelApi::OpenAiResponses;
                    self.conversation = Conversation::new(endpoint.model.api, self.task);
                    (self.on_step)(Step::Notice("the model needs the Responses API; using that"));
                }
                Err(
                    Failure::NoTools(reason)
                    | Failure::NeedsResponses(reason)
                    | Failure::Passing(reason, _)
                    | Failure::Lasting(reason),
                ) => {
                    return Err(Ending::ModelFailed(reason));
                }
            }
        }
    }

    fn announce_shrunk(&mut self, count: usize) -> bool {
        if count > 0 {
            (self.on_step)(Step::Notice(&format!("the context is short; observations shrunk: {count}")));
        }
        count > 0
    }

    fn body(&self, reply_tokens: u64) -> String {
        let Agent { model, system, notes, .. } = self.agent;
        let role = if system.is_empty() { wording::ROLE } else { system };
        let mut system = format!("{role}\n\n{}", prompt::instructions(*notes));
        if self.uses_text_protocol {
            system = format!("{system}\n\n{}", text_protocol::instructions(&self.tools));
        }
        let api = self.conversation.api;
        let tools = (!self.uses_text_protocol && !self.tools.is_empty()).then(|| api.tools(&self.tools));
        let (tools, messages) = (tools.as_ref().map(RawJson::as_str), &self.conversation.messages());
        wire::of(api).body(&Request { model, system: &system, tools, messages, reply_tokens })
    }

    /// Under the text protocol, this also finds the turn's calls.
    fn read(&self, turn: &mut Turn) -> Said {
        // Some local servers leave a model's reasoning in its text.
        let text = turn.text.split_once("</think>").map_or(&*turn.text, |(_, spoken)| spoken);
        if !self.uses_text_protocol || !turn.calls.is_empty() {
            let (note, text) = Note::split(&self.redacted(text));
            return Said { note, text, is_answer: true };
        }
        let parsed = text_protocol::parse(text);
        if parsed.kept.len() < text.len() {
            turn.replay = vec![wire::of(self.conversation.api).message(Role::Model, parsed.kept)];
        }
        turn.calls = parsed.calls;
        let (note, said) = Note::split(&self.redacted(parsed.lead));
        // A first reply with no label is most often a plan, or a result that the model made up.
        let is_answer =
            parsed.answer.is_some() || (self.report.steps > 1 && !said.starts_with("<observation"));
        Said { note, text: parsed.answer.map_or(said, |answer| self.redacted(answer)), is_answer }
    }

    /// Makes a turn's calls at once, and gives each exactly one observation.
    async fn act(&mut self, thought: &str, calls: Vec<ToolCall>, is_cut: bool) {
        if !thought.is_empty() {
            (self.on_step)(Step::Thought(thought));
            self.record(EventKind::Note, thought);
        }
        if calls.is_empty() {
            self.conversation.add_remark(wording::GO_ON);
            if self.uses_text_protocol {
                self.conversation.add_remark(text_protocol::rules(&self.tools));
            }
            return;
        }
        for call in &calls {
            let arguments = self.redacted(&call.arguments);
            (self.on_step)(Step::Call { tool: &call.name, arguments: &arguments });
        }
        // Arguments that were cut off can still be valid JSON, with a part missing.
        let refusal = |index: usize| match &calls[index] {
            _ if is_cut && index + 1 == calls.len() => Some(wording::CUT_CALL),
            call => call.name.is_empty().then_some(wording::UNREADABLE_CALL),
        };
        let whole = (0..calls.len()).filter(|&index| refusal(index).is_none());
        let whole: Vec<_> =
            whole.map(|index| (calls[index].name.clone(), calls[index].arguments.clone())).collect();
        let mut answered = self.toolbox.call_many(whole).await.into_iter();
        let mut results = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let observation = match refusal(index) {
                Some(message) => self.refuse(call, message),
                None => answered.next().expect("the toolbox answers every call"),
            };
            (self.on_step)(Step::Observation(&observation));
            self.report.observations.push(observation.clone());
            results.push((call.id.clone(), observation));
        }
        self.conversation.add_results(results);
        if self.uses_text_protocol {
            self.conversation.add_remark(text_protocol::CUE);
        }
    }

    fn refuse(&self, call: &ToolCall, message: &str) -> Observation {
        let verdict = Verdict::new(Status::InvalidInput, Basis::Protocol, "malformed-call");
        let verdict = verdict.with_message(message).with_next(wording::WRITE_AGAIN).with_effect(Effect::None);
        let tool = Tool::named(if call.name.is_empty() { "unknown" } else { &call.name });
        let call = Call::new(tool, RawJson::parse_or_string(&call.arguments));
        self.toolbox.run().observe(call, Response::Stated(verdict.into(), None)).observation
    }

    /// Keeps a note, and returns what is wrong with it that the model has not been told.
    fn take_note(&mut self, note: Note) -> Vec<Finding> {
        (self.on_step)(Step::Note(&note));
        self.record(EventKind::Note, &note.to_string());
        let mut findings = self.check(&note.to_string());
        findings.retain(|finding| !self.told.contains(finding));
        self.report.notes.push(note);
        findings
    }

    fn return_note(&mut self, findings: Vec<Finding>) {
        if !findings.is_empty() {
            findings.iter().for_each(|finding| (self.on_step)(Step::FailedCheck(finding)));
            self.conversation.add_remark(wording::about_note(&findings));
            self.told.extend(findings);
        }
    }

    fn take_answer(&mut self, answer: String) {
        self.record(EventKind::Answer, &answer);
        self.report.findings = self.check(&answer);
        self.report.answer = Some(answer);
    }

    /// Sends back the first answer that fails a check, and the first that leaves loose ends. Returns whether it did.
    fn return_answer(&mut self) -> bool {
        let findings = if self.has_returned_answer { &[][..] } else { &self.report.findings };
        let ends = if self.has_reminded { Vec::new() } else { self.ends_to_remind_of() };
        if findings.is_empty() && ends.is_empty() {
            return false;
        }
        self.has_returned_answer |= !findings.is_empty();
        self.has_reminded |= !ends.is_empty();
        findings.iter().for_each(|finding| (self.on_step)(Step::FailedCheck(finding)));
        ends.iter().for_each(|end| (self.on_step)(Step::Notice(&format!("reminded the model: {end}"))));
        self.conversation.add_remark(wording::about_answer(findings, &ends));
        true
    }

    /// An answer that gives a list's true total, or says that it saw a part, has not overlooked the rest.
    fn ends_to_remind_of(&self) -> Vec<LooseEnd> {
        let Report { answer, observations, .. } = &self.report;
        let is_reported = |id: &str| {
            let mut calls = observations.iter().filter(|observation| observation.id == id);
            calls.any(|observation| reading::reports(answer.as_deref().unwrap_or_default(), observation))
        };
        let mut ends = loose_ends::find(observations);
        ends.retain(|end| end.kind != LooseEndKind::UnreadRest || !is_reported(&end.observation));
        ends
    }

    fn check(&mut self, text: &str) -> Vec<Finding> {
        let descriptions = self.tools.iter().flat_map(|tool| [&*tool.name, &tool.description]);
        let given = [self.task, &self.agent.system].into_iter().chain(descriptions).collect::<Vec<_>>();
        let findings = reading::check(text, &given.join("\n"), &self.report.observations);
        findings.iter().for_each(|finding| self.record(EventKind::FailedCheck, &finding.message));
        findings
    }

    fn record(&mut self, kind: EventKind, text: &str) {
        let Some(store) = &self.toolbox.run().options().store else { return };
        if let Err(error) =
            store.record_event(&Event::new(&self.report.run, kind, self.toolbox.run().mask_text(text)))
            && !std::mem::replace(&mut self.has_store_failed, true)
        {
            (self.on_step)(Step::Notice(&format!("the history is missing a part of this run: {error}")));
        }
    }

    fn redacted(&self, text: &str) -> String {
        self.toolbox.run().secrets().redact(text).into_owned()
    }
}
