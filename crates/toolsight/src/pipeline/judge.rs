//! Step 4: the verdict on a reply.

use toolsight_core::classify::planted::PLANTED_RULE;
use toolsight_core::classify::{Evidence, classify};
use toolsight_core::contract::Contract;
use toolsight_core::{Body, Call, Verdict};

use super::decode::Decoded;
use super::{Pending, panics};
use crate::Reply;

/// A reply with its data and its settled verdict.
pub(super) struct Judged {
    pub reply: Reply,
    pub body: Body,
    /// Whether `body` is just what the response decodes to.
    pub body_is_decoded: bool,
    pub verdict: Verdict,
}

impl Pending {
    pub(super) fn judge(&self, decoded: Decoded) -> Judged {
        let Decoded { reply, mut body, is_redacted } = decoded;
        let verdict = panics::catch(|| self.settled_verdict(&reply, &mut body))
            .unwrap_or_else(|| panics::unjudged(self, &reply.response, &mut body));
        let body_is_decoded = !is_redacted && !self.contract.reshapes() && self.notes.is_empty();
        Judged { reply, body, body_is_decoded, verdict }
    }

    fn settled_verdict(&self, reply: &Reply, body: &mut Body) -> Verdict {
        #[cfg(test)]
        panics::tests::panic_if_named("panics_in_judging", &self.call);
        let Self { call, settings, .. } = self;
        let was_sent = !self.ticket.is_refused();
        let contract = was_sent.then_some(&*self.contract);
        let mut verdict = verdict_of(call, reply, body, contract, &settings.disabled_rules);
        verdict.check_images(&reply.response, body);
        if was_sent {
            body.notes.extend(self.notes.iter().cloned());
            verdict.warnings.extend(self.warnings.iter().cloned());
        }
        if !settings.disabled_rules.iter().any(|rule| rule == PLANTED_RULE) {
            verdict.flag_instructions(body);
        }
        verdict.settle(call)
    }
}

/// What the classifier and then the contract make of a reply. The contract may reshape `body`.
pub(crate) fn verdict_of(
    call: &Call,
    reply: &Reply,
    body: &mut Body,
    contract: Option<&Contract>,
    disabled_rules: &[String],
) -> Verdict {
    let Reply { response, server_log, .. } = reply;
    let now = jiff::Timestamp::now();
    let inferred = classify(&Evidence { call, response, body, server_log, now, disabled_rules });
    match contract {
        Some(contract) => contract.check_result(call, response, body, inferred),
        None => inferred,
    }
}
