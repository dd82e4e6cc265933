//! Steps 3 to 6 one at a time, for calls in transcripts. Most of those need a verdict and no observation.

use toolsight_core::fit::ReadBack;
use toolsight_core::json::{Node, RawJson, array};
use toolsight_core::{Body, Call, Observation, Response, Tool, Verdict};

use super::judge::Judged;
use super::record::present;
use super::{Pending, Run};
use crate::store::{Entry, Intent, Record};

/// A call that was made long ago, as the history would record it: judged, and with its secrets masked.
pub(crate) struct PastCall {
    pending: Pending,
    judged: Judged,
}

impl Run {
    /// Judges a call by the contracts. The run keeps nothing of it.
    pub(crate) fn judge_past(&self, call: Call, response: Response) -> PastCall {
        let mut pending = Pending::begin(self, call, None);
        pending.ticket.mark_made_elsewhere();
        let judged = pending.judge(self.decode(response.into()));
        PastCall { judged: pending.recorded.mask_result(&judged).unwrap_or(judged), pending }
    }

    /// A call as the history would record it.
    pub(crate) fn masked(&self, call: &Call) -> Call {
        self.mask_call(&self.secrets().hide_in_call(call)).call
    }

    /// An agent's words without the secrets that they spell out, or that these arguments of its calls hold.
    pub(crate) fn mask_text_after(&self, arguments: &[RawJson], words: &str) -> String {
        let words = RawJson::string(&self.mask_text(words));
        let together = array([&words].into_iter().chain(arguments).map(RawJson::as_str));
        let masked = self.masked(&Call::new(Tool::named(""), RawJson::parse_or_string(&together)));
        masked.arguments.node().items().next().map(Node::to_text).unwrap_or_default().into_owned()
    }
}

impl PastCall {
    pub fn call(&self) -> &Call {
        &self.pending.recorded.call
    }

    pub fn response(&self) -> &Response {
        &self.judged.reply.response
    }

    pub fn body(&self) -> &Body {
        &self.judged.body
    }

    pub fn verdict(&self) -> &Verdict {
        &self.judged.verdict
    }

    /// What the model would have been told.
    pub fn observation(&self) -> Observation {
        present(&self.pending, self.call(), &self.judged, ReadBack::Command)
    }

    /// Its record, which counts as a dry run, since no model saw our observation.
    pub fn into_record(mut self, id: String, timestamp: String, run: &str, server: Option<&str>) -> Record {
        (self.pending.stamp.id, self.pending.stamp.timestamp) = (id, timestamp);
        Record::of(&Entry {
            intent: Intent { run, is_own_run: false, server, stamp: &self.pending.stamp, call: self.call() },
            response: self.response(),
            server_log: "",
            body: self.body(),
            body_is_decoded: self.judged.body_is_decoded,
            verdict: self.verdict(),
            observation: &self.observation(),
            dry_run: true,
        })
    }
}
