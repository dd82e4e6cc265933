//! Step 1: everything that comes before a call is sent.

use std::pin::pin;
use std::time::Instant;

use toolsight_core::policy::{Decision, Question, Reach, Situation};
use toolsight_core::{Call, Observation, Response, Verdict};

use super::{Approver, Pending, Run};
use crate::{Source, clock};

type Refusal = Box<Verdict>;

/// What a front end brings to one call.
#[derive(Debug, Default)]
pub struct FrontEnd {
    /// Without one, a call that needs approval is denied.
    pub approver: Option<Approver>,
    /// The tools that it offers. Given these, a rule that looks for calls of others denies.
    #[doc(hidden)]
    pub reach: Option<Reach>,
    /// Whether it has checked the arguments, and found nothing to refuse, repair or warn of.
    #[doc(hidden)]
    pub has_checked_arguments: bool,
}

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

impl Run {
    /// Asks the rules alone, for a front end that neither makes the call nor can wait for a person.
    pub async fn check(&self, call: Call) -> Check {
        let mut pending = Pending::begin(self, call, Some(Instant::now()));
        let decision = match self.catch_up_with_peers(&mut pending).await {
            Ok(()) => pending.ticket.decide(&pending.call, Situation { now: now(), ..Situation::default() }),
            Err(denial) => Decision::Deny(denial),
        };
        let check = match decision {
            Decision::Allow => Check::Allow,
            Decision::Ask(denials) => Check::Ask(Question::new(&pending.call, &denials)),
            Decision::Deny(denial) | Decision::Wait(denial) => {
                let observed = self.finish(pending, Response::Stated(denial, None).into()).await;
                return Check::Deny(Box::new(observed.observation));
            }
        };
        pending.span.withdraw();
        check
    }

    /// Lets a call through, or says why not. A dry run lets all through, and warns.
    pub(super) async fn admit(
        &self,
        front: &FrontEnd,
        source: &impl Source,
        pending: &mut Pending,
    ) -> Result<(), Refusal> {
        let checked = async {
            if !front.has_checked_arguments {
                self.check_arguments(source, pending).await?;
            }
            self.check_rules(front, pending).await
        };
        match checked.await {
            Err(refusal) if self.is_dry_run() => {
                let reason = self.secrets().redact(refusal.message.as_deref().unwrap_or_default());
                pending
                    .warnings
                    .push(format!("Outside a dry run this would be {}: {reason}", refusal.status));
                pending.ticket.enter_unchecked();
            }
            checked => checked?,
        }
        self.record_intent(pending).await
    }

    async fn check_arguments(&self, source: &impl Source, pending: &mut Pending) -> Result<(), Refusal> {
        let call = pending.ticket.call();
        let mut checked = pending.contract.check_arguments(&call.arguments);
        if self.is_dry_run() {
            checked.repaired = None;
        } else if source.checks_its_arguments() {
            checked = self.allow_insistence(call, checked).await;
        }
        if let Some(arguments) = checked.repaired {
            let repaired = Call { tool: call.tool.clone(), arguments };
            pending.call = self.secrets().hide_in_call(&repaired);
            pending.recorded = self.mask_call(&pending.call);
            pending.ticket.replace_call(repaired);
            pending.notes.extend(checked.repair_note);
        }
        pending.warnings.extend(checked.warnings.iter().map(|it| self.secrets().redact(it).into_owned()));
        checked.refusal.map_or(Ok(()), Err)
    }

    /// Waits only for a person, or up to the deadline for a call in flight on which the answer depends.
    async fn check_rules(&self, front: &FrontEnd, pending: &mut Pending) -> Result<(), Refusal> {
        let mut approved = Vec::new();
        self.catch_up_with_peers(pending).await?;
        loop {
            let mut call_ended = pin!(self.0.gate.call_ended.notified());
            call_ended.as_mut().enable();
            let situation = Situation { now: now(), reach: front.reach.as_ref(), approved: &approved };
            match pending.ticket.try_to_enter(&pending.call, &pending.recorded.call, situation) {
                Decision::Allow => break,
                Decision::Deny(denial) => return Err(denial),
                Decision::Wait(denial) if self.is_dry_run() => return Err(denial),
                Decision::Ask(mut denials) if self.is_dry_run() => return Err(denials.swap_remove(0).into()),
                Decision::Wait(denial) => {
                    pending.attempts.note_delay();
                    tokio::time::timeout(pending.time_left(), call_ended).await.map_err(|_| denial)?;
                }
                // The other rules are asked again, since the run has gone on meanwhile.
                Decision::Ask(denials) => {
                    approved.extend(Box::pin(self.ask(front.approver.as_ref(), pending, denials)).await?);
                    self.catch_up_with_peers(pending).await?;
                }
            }
        }
        pending.note_approval(&approved);
        Ok(())
    }
}

/// The time as rules know it.
fn now() -> i64 {
    clock::now() / 1_000
}
