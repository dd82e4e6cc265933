//! Decoding and classification.

use toolsight_core::classify::{Evidence, classify};
use toolsight_core::{Body, Verdict, decode};

use super::Pending;
use crate::Reply;

/// A reply with its data and its settled verdict.
pub(super) struct Judged {
    pub reply: Reply,
    pub body: Body,
    pub verdict: Verdict,
}

pub(super) fn judge(pending: &Pending, reply: Reply) -> Judged {
    let body = decode(&reply.response);
    let evidence = Evidence {
        call: &pending.call,
        response: &reply.response,
        body: &body,
        server_log: &reply.server_log,
        now: jiff::Timestamp::now(),
        disabled_rules: &pending.settings.disabled_rules,
    };
    let verdict = classify(&evidence).settle(&pending.call);
    Judged { reply, body, verdict }
}
