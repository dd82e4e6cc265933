//! Steps 5 and 6, and the call path's other use of the store. A store that fails fails no call, except one
//! whose rules need it.

use toolsight_core::fit::{Presentation, ReadBack, present};
use toolsight_core::{Call, Observation, Stamp, Verdict};

use super::judge::Judged;
use super::shared_history::denial;
use super::{Mode, Pending, Run, panics};
use crate::store::{Entry, Intent};

impl Run {
    /// Records that a call is about to be sent. One under a rule of a named run is refused if that fails,
    /// since other processes would decide as if it had never been made.
    pub(super) async fn record_intent(&self, pending: &mut Pending) -> Result<(), Box<Verdict>> {
        let Some(store) = self.0.options.store.clone().filter(|_| has_intent(pending)) else { return Ok(()) };
        self.claim(&pending.stamp.id);
        let is_required = pending.ticket.run_lock.is_some();
        if !is_required && !store.is_remote() {
            let _ = store.record_intent(&self.intent(&pending.stamp, &pending.call));
            return Ok(());
        }
        let (stamp, call) = (pending.stamp.clone(), pending.call.clone());
        let recorded = self.blocking(move |run| match is_required {
            true => store.commit_intent(&run.intent(&stamp, &call)),
            false => store.record_intent(&run.intent(&stamp, &call)),
        });
        if recorded.await.is_err() && is_required {
            pending.ticket.withdraw();
            return Err(denial(&pending.call.tool, "the call cannot be recorded in the history"));
        }
        Ok(())
    }

    pub(super) fn withdraw_intent(&self, pending: &Pending) {
        if let Some(store) = self.0.options.store.as_ref().filter(|_| has_intent(pending)) {
            let _ = store.withdraw_intent(&pending.stamp.id);
        }
    }

    /// The observation, which offers reading back only if the result was stored.
    pub(super) fn store_and_present(&self, pending: &Pending, judged: &Judged) -> Observation {
        let Pending { call, settings, stamp, .. } = pending;
        let Judged { reply, body, verdict, .. } = judged;
        let show = |read_back| {
            let how = Presentation {
                budget: settings.budget,
                keep: settings.keep,
                reminder: settings.reminder,
                read_back,
            };
            let fitted = panics::catch(|| {
                #[cfg(test)]
                panics::tests::panic_if_named("panics_in_cutting", call);
                present(stamp, call, verdict, body, &how)
            });
            fitted.unwrap_or_else(|| panics::unfitted(pending, judged))
        };
        let Some(store) = &self.0.options.store else { return show(ReadBack::Unavailable) };
        let presented = show(self.0.read_back.get().cloned().unwrap_or(ReadBack::Command));
        let entry = Entry {
            intent: self.intent(stamp, call),
            response: &reply.response,
            server_log: &reply.server_log.text,
            body,
            body_is_decoded: judged.body_is_decoded,
            verdict,
            observation: &presented,
            dry_run: self.0.options.mode == Mode::DryRun,
        };
        self.claim(&stamp.id);
        if panics::catch(|| store.save(&entry)).is_some_and(|saved| saved.is_ok()) {
            return presented;
        }
        let shown = show(ReadBack::Unavailable);
        panics::catch(|| store.save_later(&Entry { observation: &shown, ..entry }));
        shown
    }

    fn intent<'a>(&'a self, stamp: &'a Stamp, call: &'a Call) -> Intent<'a> {
        Intent { run: self.id(), server: self.server_name(), stamp, call }
    }
}

/// Whether a call is recorded before it is sent: it may write, or a rule of a named run counts it.
fn has_intent(pending: &Pending) -> bool {
    !pending.call.tool.is_read_only() || pending.ticket.run_lock.is_some()
}
