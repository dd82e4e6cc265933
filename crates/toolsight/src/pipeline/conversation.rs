//! The run of a coding agent's conversation. Its hook checks and records the calls that the host makes, and a proxy
//! joins it for the calls that the hook has announced.

use std::time::Instant;

use toolsight_core::policy::{Decision, Question, Situation};
use toolsight_core::{Call, Observation, Response};

use super::shared_history::denial;
use super::{Announcement, Announcements, Observed, Pending, Run, RunOptions, lock};
use crate::store::{Event, EventKind};
use crate::{Reply, clock};

/// What the rules say of a call that another program is about to make.
#[derive(Debug)]
pub enum Check {
    /// It may be made.
    Allow,
    /// It may be made if a person says yes to this.
    Ask(Question),
    /// It may not, and this has been recorded.
    Deny(Box<Observation>),
}

/// What is known of a call that another program makes.
#[derive(Clone, Debug, Default)]
pub struct Reported {
    /// Its id in the history, if every process must come to the same.
    pub id: Option<String>,
    /// The rules that [asked](Check::Ask), if a person has allowed it.
    pub approved: Vec<String>,
    /// How long it took.
    pub elapsed_ms: Option<f64>,
    /// Before the call: whether the program can put a question to a person.
    pub can_ask: bool,
    /// Before the call: whether to record that it has begun.
    pub needs_intent: bool,
}

impl Run {
    /// Joins the run that the options name. Its rules get their history from a checkpoint, which suits a process
    /// that lives for one call.
    #[doc(hidden)]
    pub fn of_conversation(options: RunOptions) -> Self {
        Self::with(options, true)
    }

    pub(super) fn is_conversation(&self) -> bool {
        self.0.is_conversation
    }

    /// Asks the rules alone, for a front end that neither makes the call nor can wait for a person.
    #[doc(hidden)]
    pub async fn check(&self, call: Call, reported: Reported) -> Check {
        let mut pending = Pending::begin(self, call, Some(Instant::now()));
        pending.stamp.id = reported.id.unwrap_or(pending.stamp.id);
        let checked = async {
            self.catch_up_with_peers(&mut pending).await?;
            let situation = Situation { now: clock::now() / 1_000, ..Situation::default() };
            let check = match pending.ticket.decide(&pending.call, situation) {
                Decision::Allow => Check::Allow,
                Decision::Ask(denials) if reported.can_ask => {
                    Check::Ask(Question::new(&pending.call, &denials))
                }
                Decision::Ask(denials) => {
                    self.ask(None, &mut pending, denials).await.map(|_| Check::Allow)?
                }
                Decision::Deny(denial) | Decision::Wait(denial) => return Err(denial),
            };
            let (tool, intent) = (&pending.call.tool, self.intent(&pending.stamp, &pending.recorded.call));
            let store = self.shared_store().filter(|_| reported.needs_intent);
            let is_lost = store.is_some_and(|store| store.record_intent(&intent).is_err());
            match is_lost && self.options().config.rules.iter().any(|rule| rule.may_depend_on(tool)) {
                true => Err(denial(tool, "the call cannot be recorded in the history")),
                false => Ok(check),
            }
        };
        match checked.await {
            Ok(check) => {
                pending.span.withdraw();
                check
            }
            Err(denial) => Check::Deny(
                self.finish(pending, Response::Stated(denial, None).into()).await.observation.into(),
            ),
        }
    }

    /// Like [`observe`](Self::observe), with what the program that made the call has said of it.
    #[doc(hidden)]
    pub fn observe_reported(&self, call: Call, mut reply: Reply, reported: Reported) -> Observed {
        let mut pending = Pending::begin(self, call, None);
        pending.stamp.id = reported.id.unwrap_or(pending.stamp.id);
        pending.stamp.elapsed_ms = reported.elapsed_ms;
        pending.note_approval(&reported.approved);
        pending.warnings.append(&mut reply.warnings);
        pending.ticket.mark_made_elsewhere();
        self.observe_reply(pending, reply)
    }

    /// Records the user's or the agent's words, without their secrets. The store warns if it cannot.
    #[doc(hidden)]
    pub fn record_words(&self, kind: EventKind, words: &str) {
        if let Some(store) = self.options().store.as_ref().filter(|_| !words.trim().is_empty()) {
            let _ = store.record_event(&Event::new(self.id(), kind, self.mask_text(words)));
        }
    }

    /// The conversation that a proxy's call is of, with the hook's announcement. A call without one stays in the
    /// last conversation, whose rules would otherwise be blind to it, and it to their history.
    pub(super) fn conversation_of(&self, call: &Call) -> Option<(Self, Option<Announcement>)> {
        let options = self.options();
        let store = options.store.as_deref().filter(|_| options.joins_conversations)?;
        // A run that its owner has named keeps its calls.
        let may_join =
            |run: &str| options.roster.is_some() || options.name.as_deref().is_none_or(|own| own == run);
        let announcement = Announcements::of(store).take(call, may_join);
        let mut last = lock(&self.0.last_conversation);
        if let Some(Announcement { run, .. }) = &announcement
            && last.as_ref().is_none_or(|last| last.id() != run)
        {
            *last = Some(Self::of_conversation(RunOptions { name: Some(run.clone()), ..options.clone() }));
        }
        let conversation = last.clone()?;
        self.0.server.get().inspect(|name| conversation.name_server(name));
        self.0.read_back.get().inspect(|&way| conversation.offer_read_back(way.clone()));
        Some((conversation, announcement))
    }
}
