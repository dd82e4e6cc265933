//! What the history and spans get of a call: all that the model got, but for passwords and well-known tokens.

use std::borrow::Cow;
use std::sync::Arc;

use toolsight_core::json::{Node, ObjectEdit, RawJson};
use toolsight_core::redact::Redactor;
use toolsight_core::{Body, Call, Observation, Response};

use super::Run;
use super::decode::redact_response;
use super::judge::Judged;
use crate::Reply;

/// Stands among the notes of a stored result in which something was masked.
pub(crate) const MASKED_NOTE: &str = "The history masks the passwords and tokens in this result.";

/// A call as it is recorded.
#[derive(Debug)]
pub(super) struct MaskedCall {
    pub call: Call,
    /// It also knows this call's passwords, which the result may repeat.
    mask: Arc<Redactor>,
}

impl Run {
    pub(super) fn mask_call(&self, call: &Call) -> MaskedCall {
        let Some(mask) = self.history_mask() else {
            return MaskedCall { call: call.clone(), mask: Arc::default() };
        };
        let mask = mask.with_passwords_in(&call.arguments).map_or(mask, Arc::new);
        let arguments = match mask.json(&call.arguments) {
            Some(masked) => self.with_what_rules_compare(call, masked),
            None => call.arguments.clone(),
        };
        MaskedCall { call: Call { tool: call.tool.clone(), arguments }, mask }
    }

    /// Text for the history that is no call's, such as an agent's answer.
    pub(crate) fn mask_text(&self, text: &str) -> String {
        let text = self.secrets().redact(text);
        self.history_mask().map(|mask| mask.text(&text).into_owned()).unwrap_or_else(|| text.into_owned())
    }

    fn history_mask(&self) -> Option<Arc<Redactor>> {
        (self.options().config.redact.mask_history != Some(false)).then(|| self.secrets().history_mask())
    }

    /// The processes of a named run learn of each other's calls from the history. A rule that compared a masked
    /// argument would decide wrongly, so those that a rule reads are recorded as they are.
    fn with_what_rules_compare(&self, call: &Call, masked: RawJson) -> RawJson {
        let rules = self.options().config.rules.iter().filter(|rule| rule.reads_history());
        let rules: Vec<_> = rules.filter(|_| self.options().name.is_some()).collect();
        let with = |arguments: &RawJson, key: &str, value: Node<'_>| {
            RawJson::parse_or_string(&ObjectEdit::of(arguments.node()).set(key, value.raw()).finish())
        };
        let is_compared = |key: &str, value: Node<'_>| {
            let [hidden, shown] = [masked.clone(), with(&masked, key, value)]
                .map(|arguments| Call { tool: call.tool.clone(), arguments });
            rules.iter().any(|rule| rule.mentions(key) || rule.tells_apart(&hidden, &shown))
        };
        let compared = call.arguments.node().entries().filter(|(key, value)| {
            let is_masked = || masked.node().get(key).is_some_and(|it| it.raw() != value.raw());
            !rules.is_empty() && is_masked() && is_compared(key, *value)
        });
        compared.fold(masked.clone(), |arguments, (key, value)| with(&arguments, &key, value))
    }
}

/// A quote that was cut to length may end in the start of a secret, which no pattern knows.
fn mask_cut_end(quote: &mut String, original: &Body, masked: &Body) {
    let start = quote.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || "_-".contains(it)).len();
    let holds_end = |body: &Body| {
        body.extras.iter().map(|it| &it.text).chain([&body.main]).any(|text| text.contains(&quote[start..]))
    };
    if holds_end(original) && !holds_end(masked) {
        quote.replace_range(start.., "[masked]");
    }
}

impl MaskedCall {
    /// The result as it is recorded; `None` if it has nothing to mask.
    pub fn mask_result(&self, judged: &Judged) -> Option<Judged> {
        if !self.may_find_in(judged) {
            return None;
        }
        let Judged { reply, body, verdict, .. } = judged;
        let (mut response, mut server_log) = (reply.response.clone(), reply.server_log.clone());
        let (mut body, mut verdict) = (body.clone(), verdict.clone());
        redact_response(&self.mask, &mut response);
        let is_in_body = self.mask.body(&mut body);
        let is_elsewhere = self.mask.string(&mut server_log.text) | self.mask.verdict(&mut verdict);
        if is_in_body {
            body.notes.push(MASKED_NOTE.to_owned());
            verdict.evidence.iter_mut().for_each(|words| mask_cut_end(words, &judged.body, &body));
        }
        (is_in_body || is_elsewhere || response != reply.response).then(|| Judged {
            reply: Reply { server_log, ..response.into() },
            body,
            body_is_decoded: judged.body_is_decoded && !is_in_body,
            verdict,
        })
    }

    /// The observation for a span, which records no more of it than its text.
    pub fn mask_observation<'a>(&self, observation: &'a Observation) -> Cow<'a, Observation> {
        match self.mask.text(&observation.text) {
            Cow::Owned(text) => Cow::Owned(Observation { text, ..observation.clone() }),
            Cow::Borrowed(_) => Cow::Borrowed(observation),
        }
    }

    /// A quick look, which spares most results a copy.
    fn may_find_in(&self, Judged { reply, body, .. }: &Judged) -> bool {
        let in_text = |text: &str| self.mask.may_find(text.as_bytes());
        let in_body = || in_text(&body.main) || body.extras.iter().any(|section| in_text(&section.text));
        in_text(&reply.server_log.text)
            || match &reply.response {
                Response::Mcp(text) | Response::Text(text) => in_text(text),
                Response::Command(output) => output.argv.iter().any(|word| in_text(word)) || in_body(),
                Response::Http(http) => {
                    let headers = http.request_headers.iter().chain(&http.headers).map(|(_, value)| value);
                    let mut others = headers.chain([&http.url]).chain(&http.request_body);
                    others.any(|text| in_text(text)) || self.mask.may_find(&http.body) || in_body()
                }
                Response::Bytes(_) => in_body(),
                _ => true,
            }
    }
}
