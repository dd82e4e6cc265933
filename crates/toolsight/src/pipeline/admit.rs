//! Step 1: everything that comes before a call is sent.

use std::pin::pin;
use std::time::Duration;

use toolsight_core::fit::Budget;
use toolsight_core::policy::{Decision, Reach, Situation};
use toolsight_core::{Call, Verdict};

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
    /// What the budget `auto` stands for. `Unlimited` is for a program, and holds whatever the owner's budget.
    #[doc(hidden)]
    pub budget: Budget,
    /// The deadline where the owner has set none, if its client waits longer than our default.
    #[doc(hidden)]
    pub timeout: Option<Duration>,
}

impl FrontEnd {
    /// The budget that holds where the owner's is `own`.
    pub(crate) fn budget_for(&self, own: Budget) -> Budget {
        if own == Budget::Auto || self.budget == Budget::Unlimited { self.budget } else { own }
    }
}

impl Run {
    /// Lets a call through, or says why not. A dry run lets all through, and warns.
    pub(super) async fn admit(
        &self,
        front: &FrontEnd,
        source: &impl Source,
        pending: &mut Pending,
    ) -> Result<(), Refusal> {
        let settings = &mut pending.settings;
        settings.budget = front.budget_for(settings.budget);
        if let Some(timeout) =
            front.timeout.filter(|_| !self.options().sets_deadline_of(&pending.call.tool.name))
        {
            settings.timeout = settings.timeout.max(timeout);
        }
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
        self.record_intent(pending).await?;
        // A hook cannot wait for a slow call to end, and learns of it from the intent.
        pending.ticket.run_lock.take_if(|_| self.is_conversation());
        Ok(())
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
        if let Some(denial) = self.options().config.deny_for_missing_prefix(&pending.call.tool) {
            return Err(denial.into());
        }
        let mut approved = std::mem::take(&mut pending.approved);
        // A conversation's hook sees every call.
        let reach = front.reach.as_ref().filter(|_| !self.is_conversation());
        self.catch_up_with_peers(pending).await?;
        loop {
            let mut call_ended = pin!(self.0.gate.call_ended.notified());
            call_ended.as_mut().enable();
            let situation = Situation { now: now(), reach, approved: &approved };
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
