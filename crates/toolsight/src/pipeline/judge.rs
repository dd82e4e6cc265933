//! Decoding, redaction and classification.

use toolsight_core::classify::planted::PLANTED_RULE;
use toolsight_core::classify::{Evidence, classify_with};
use toolsight_core::redact::Redactor;
use toolsight_core::{Body, Response, Verdict, decode};

use super::{Pending, Run};
use crate::Reply;

/// A reply with its data and its settled verdict.
pub(super) struct Judged {
    pub reply: Reply,
    pub body: Body,
    /// Whether `body` is just what the response decodes to.
    pub body_is_decoded: bool,
    pub verdict: Verdict,
}

impl Run {
    pub(super) fn judge(&self, pending: &Pending, mut reply: Reply) -> Judged {
        let Pending { call, contract, settings, .. } = pending;
        let (mut body, is_redacted) = decode_without_secrets(&self.secrets().redactor(), &mut reply);
        let evidence = Evidence {
            call,
            response: &reply.response,
            body: &body,
            server_log: &reply.server_log,
            now: jiff::Timestamp::now(),
            disabled_rules: &settings.disabled_rules,
        };
        let mut verdict = classify_with(&evidence, pending.reading);
        if !pending.ticket.is_refused() {
            verdict = contract.check_result(call, &reply.response, &mut body, verdict);
            body.notes.extend(pending.notes.iter().cloned());
            verdict.warnings.extend(pending.warnings.iter().cloned());
        }
        if !settings.disabled_rules.iter().any(|rule| rule == PLANTED_RULE) {
            verdict.flag_instructions(&body);
        }
        let body_is_decoded = !is_redacted && !contract.reshapes() && pending.notes.is_empty();
        Judged { reply, body, body_is_decoded, verdict: verdict.settle(call) }
    }
}

/// The data, and whether anything in it was replaced.
fn decode_without_secrets(redactor: &Redactor, reply: &mut Reply) -> (Body, bool) {
    if redactor.is_idle() {
        return (decode(&reply.response), false);
    }
    redactor.string(&mut reply.server_log.text);
    let mut is_redacted = redactor.response(&mut reply.response);
    let mut body = decode(&reply.response);
    if redactor.body(&mut body) {
        // The raw bytes spell a secret in a way that only decoding reveals, so they cannot be kept.
        match &mut reply.response {
            Response::Http(http) => {
                http.body = body.main.clone().into_bytes();
                http.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
            }
            Response::Command(output) => {
                output.stdout = body.main.clone().into_bytes();
                output.stderr = body.extras.iter().flat_map(|section| section.text.bytes()).collect();
            }
            _ => {}
        }
        is_redacted = true;
    }
    if is_redacted {
        body.notes.push("Secrets in the data are shown as [redacted] or [masked].".to_owned());
    }
    (body, is_redacted)
}
