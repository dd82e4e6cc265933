//! Steps 5 and 6, and the call path's other use of the store. A store that fails fails no call, except one
//! whose rules need it.

use toolsight_core::fit::{self, Presentation, ReadBack};
use toolsight_core::{Call, Observation, Stamp, Verdict};

use super::judge::Judged;
use super::shared_history::denial;
use super::{KeptResult, Pending, Run, panics};
use crate::store::{Entry, Intent};

impl Run {
    /// Records that a call is about to be sent. One under a rule of a named run is refused if that fails,
    /// since other processes would decide as if it had never been made.
    pub(super) async fn record_intent(&self, pending: &mut Pending) -> Result<(), Box<Verdict>> {
        let Some(store) = self.0.options.store.clone().filter(|_| has_intent(pending)) else { return Ok(()) };
        self.claim(&pending.stamp.id);
        let is_required = pending.ticket.run_lock.is_some();
        if !is_required && !store.is_remote() {
            let _ = store.record_intent(&self.intent(&pending.stamp, &pending.recorded.call));
            return Ok(());
        }
        let (stamp, call) = (pending.stamp.clone(), pending.recorded.call.clone());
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
        let unstored = || present(pending, &pending.call, judged, ReadBack::Unavailable);
        let Some(store) = &self.0.options.store else {
            return self.keep_in_memory(pending, judged).unwrap_or_else(unstored);
        };
        let Some(masked) = panics::catch(|| pending.recorded.mask_result(judged)) else { return unstored() };
        let (call, kept) = (&pending.recorded.call, masked.as_ref().unwrap_or(judged));
        // The record's observation is made anew, since a secret that a cut has halved would not be found in it.
        let is_masked = masked.is_some() || call.arguments != pending.call.arguments;
        let record_of = |read_back| is_masked.then(|| present(pending, call, kept, read_back));

        let read_back = self.0.read_back.get().cloned().unwrap_or(ReadBack::Command);
        let (shown, recorded) =
            (present(pending, &pending.call, judged, read_back.clone()), record_of(read_back));
        let entry = Entry {
            intent: self.intent(&pending.stamp, call),
            response: &kept.reply.response,
            server_log: &kept.reply.server_log.text,
            body: &kept.body,
            body_is_decoded: kept.body_is_decoded,
            verdict: &kept.verdict,
            observation: recorded.as_ref().unwrap_or(&shown),
            dry_run: self.is_dry_run(),
        };
        self.claim(&pending.stamp.id);
        if panics::catch(|| store.save(&entry)).is_some_and(|saved| saved.is_ok()) {
            if masked.is_some() && shown.text.contains(&shown.id) {
                self.secrets().keep_unmasked(&shown.id, judged.body.clone());
            }
            return shown;
        }
        let (shown, recorded) = (unstored(), record_of(ReadBack::Unavailable));
        let observation = recorded.as_ref().unwrap_or(&shown);
        panics::catch(|| store.save_later(&Entry { observation, ..entry }));
        shown
    }

    /// The observation of a run that has no store, if it can read back from memory.
    fn keep_in_memory(&self, pending: &Pending, judged: &Judged) -> Option<Observation> {
        let (results, read_back) = self.cut_results().zip(self.0.read_back.get())?;
        let shown = present(pending, &pending.call, judged, read_back.clone());
        if shown.text.contains(&shown.id) {
            let (run, body) = (self.id().to_owned(), judged.body.clone().into());
            results.add(KeptResult { run, body, observation: shown.clone() });
        }
        Some(shown)
    }

    pub(super) fn intent<'a>(&'a self, stamp: &'a Stamp, call: &'a Call) -> Intent<'a> {
        Intent {
            run: self.id(),
            is_own_run: self.options().name.is_none(),
            server: self.server_of(&call.tool),
            stamp,
            call,
        }
    }
}

/// Whether a call is recorded before it is sent: it may write, or a rule of a named run counts it.
fn has_intent(pending: &Pending) -> bool {
    !pending.call.tool.is_read_only() || pending.ticket.run_lock.is_some()
}

pub(super) fn present(pending: &Pending, call: &Call, judged: &Judged, read_back: ReadBack) -> Observation {
    let Pending { settings, stamp, .. } = pending;
    let how =
        Presentation { budget: settings.budget, keep: settings.keep, reminder: settings.reminder, read_back };
    let fitted = panics::catch(|| {
        #[cfg(test)]
        panics::tests::panic_if_named("panics_in_cutting", call);
        fit::present(stamp, call, &judged.verdict, &judged.body, &how)
    });
    fitted.unwrap_or_else(|| fit::unfitted(stamp, call, &judged.verdict, &judged.body))
}
