//! Steps 5 and 6, and the call path's other use of the store. A store that fails never fails a call.

use toolsight_core::fit::{Presentation, ReadBack, present};
use toolsight_core::{Call, Observation, Stamp};

use super::judge::Judged;
use super::{Mode, Pending, Run, panics};
use crate::store::{Entry, Intent};

impl Run {
    pub(super) fn withdraw_intent(&self, pending: &Pending) {
        if let Some(store) = self.0.options.store.as_ref().filter(|_| !pending.call.tool.is_read_only()) {
            let _ = store.withdraw_intent(&pending.stamp.id);
        }
    }

    pub(super) fn record_intent(&self, stamp: &Stamp, call: &Call) {
        if let Some(store) = self.0.options.store.as_ref().filter(|_| !call.tool.is_read_only()) {
            let _ = store.record_intent(&self.intent(stamp, call));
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
