//! Step 1: everything that comes before a call is sent.

use std::pin::pin;

use toolsight_core::policy::Decision;
use toolsight_core::{Call, Verdict};

use super::{Mode, Pending, Run};
use crate::Source;

type Refusal = Box<Verdict>;

impl Run {
    /// Lets a call through, or says why not. A dry run lets all through, and warns.
    pub(super) async fn admit(&self, source: &impl Source, pending: &mut Pending) -> Result<(), Refusal> {
        let checked = async {
            self.check_arguments(source, pending).await?;
            if self.shared_store().is_some() {
                self.catch_up_with_peers(pending).await?;
            }
            self.check_rules(pending).await
        };
        match checked.await {
            Err(refusal) if self.options().mode == Mode::DryRun => {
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
        if source.checks_its_arguments() && self.options().mode == Mode::Active {
            checked = self.allow_insistence(call, checked).await;
        }
        if let Some(arguments) = checked.repaired.filter(|_| self.options().mode == Mode::Active) {
            let repaired = Call { tool: call.tool.clone(), arguments };
            pending.call = self.secrets().hide_in_call(&repaired);
            pending.recorded = self.mask_call(&pending.call);
            pending.ticket.replace_call(repaired);
            pending.notes.extend(checked.repair_note);
        }
        pending.warnings.extend(checked.warnings.iter().map(|it| self.secrets().redact(it).into_owned()));
        checked.refusal.map_or(Ok(()), Err)
    }

    /// Waits, up to the deadline, only if the answer depends on how a call in flight ends.
    async fn check_rules(&self, pending: &mut Pending) -> Result<(), Refusal> {
        loop {
            let mut call_ended = pin!(self.0.gate.call_ended.notified());
            call_ended.as_mut().enable();
            match pending.ticket.try_to_enter(&pending.call, &pending.recorded.call) {
                Decision::Allow => return Ok(()),
                Decision::Deny(denial) => return Err(denial),
                Decision::Wait(denial) if self.options().mode == Mode::DryRun => return Err(denial),
                Decision::Wait(denial) => {
                    pending.attempts.note_delay();
                    tokio::time::timeout(pending.time_left(), call_ended).await.map_err(|_| denial)?;
                }
            }
        }
    }
}
