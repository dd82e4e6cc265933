//! Step 3: a reply's data as text, without its secrets.

use toolsight_core::redact::Redactor;
use toolsight_core::{Body, Response, decode};

use super::{Run, panics};
use crate::Reply;

/// A reply with its data.
pub(super) struct Decoded {
    pub reply: Reply,
    pub body: Body,
    /// Whether anything in the data was replaced.
    pub is_redacted: bool,
}

impl Run {
    pub(super) fn decode(&self, mut reply: Reply) -> Decoded {
        let redactor = self.secrets().redactor();
        match panics::catch(|| decode_without_secrets(&redactor, &mut reply)) {
            Some((body, is_redacted)) => Decoded { reply, body, is_redacted },
            None => panics::undecoded(&reply.response, &redactor),
        }
    }
}

/// The data, and whether anything in it was replaced.
fn decode_without_secrets(redactor: &Redactor, reply: &mut Reply) -> (Body, bool) {
    // What the model reads beside the data would not have reached it without us.
    let known_tokens = Redactor::of_known_tokens();
    if !reply.server_log.text.is_empty() {
        known_tokens.string(&mut reply.server_log.text);
        redactor.string(&mut reply.server_log.text);
    }
    if matches!(reply.response, Response::Fault(_)) {
        known_tokens.response(&mut reply.response);
    }
    if redactor.is_idle() {
        return (decode(&reply.response), false);
    }
    let (mut body, is_redacted) = redact_response(redactor, &mut reply.response);
    if is_redacted {
        body.notes.push("Secrets in the data are shown as [redacted] or [masked].".to_owned());
    }
    (body, is_redacted)
}

/// Replaces in a response, and returns its data and whether anything in that was replaced.
pub(super) fn redact_response(redactor: &Redactor, response: &mut Response) -> (Body, bool) {
    let is_redacted = redactor.response(response);
    let mut body = decode(response);
    if !redactor.body(&mut body) {
        return (body, is_redacted);
    }
    // The raw bytes spell a secret in a way that only decoding reveals, so they cannot be kept.
    match response {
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
    (body, true)
}
