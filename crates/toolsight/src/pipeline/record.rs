//! The call path's use of the store. A store that fails never fails a call.

use toolsight_core::fit::{Presentation, Presented, ReadBack, present_text};
use toolsight_core::{Call, Stamp};

use super::judge::Judged;
use super::{Pending, Run};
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
    pub(super) fn store_and_present<'a>(&self, pending: &Pending, judged: &'a Judged) -> Presented<'a> {
        let Pending { call, settings, stamp, .. } = pending;
        let Judged { reply, body, verdict, .. } = judged;
        let show = |read_back| {
            let how = Presentation {
                budget: settings.budget,
                keep: settings.keep,
                reminder: settings.reminder,
                read_back,
            };
            present_text(stamp, call, verdict, body, &how)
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
            observation: &presented.observation,
            dry_run: self.0.options.dry_run,
        };
        let saved =
            if presented.lacks_data() { store.save_with_whole_data(&entry) } else { store.save(&entry) };
        if saved.is_ok() {
            return presented;
        }
        let shown = show(ReadBack::Unavailable).finish();
        store.save_later(&Entry { observation: &shown, ..entry });
        shown.into()
    }

    fn intent<'a>(&'a self, stamp: &'a Stamp, call: &'a Call) -> Intent<'a> {
        Intent { run: self.id(), server: self.server_name(), stamp, call }
    }
}
