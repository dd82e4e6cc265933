//! Progress, which shows that a slow call is alive. A server sends it only to those who ask, so we always do.

use tokio::time::Instant;
use toolsight_core::json::{Kind, ObjectEdit, quote};

use super::{State, Upstream};
use crate::mcp::{Id, Message, lock};
use crate::store::new_id;

/// Our tokens begin with this. It is random, so that those of a second proxy in front of us are not taken for ours.
pub(super) struct OwnTokens(String);

impl Default for OwnTokens {
    fn default() -> Self {
        Self(format!("toolsight-{}-", new_id()))
    }
}

impl Upstream {
    /// The request with a progress token of ours, unless it has the client's.
    pub(super) fn asking_for_progress(&self, request: Message) -> Message {
        let meta = request.meta().filter(|meta| !meta.is_null());
        let can_ask =
            meta.is_none_or(|meta| meta.kind() == Kind::Object) && request.progress_token().is_none();
        let Some(params) = request.params().filter(|_| can_ask) else { return request };
        let number = self.own_id();
        let token = quote(&format!("{}{number}", lock(&self.0.state).own_tokens.0));
        let meta = ObjectEdit::of(meta).set("progressToken", token).finish();
        request.replacing(params, &ObjectEdit::of(params).set("_meta", meta).finish())
    }
}

impl State {
    /// Starts a request's deadline again, and returns the notification if the client waits for it.
    pub(super) fn note_progress(&mut self, notification: Message) -> Option<Message> {
        let Some(token) = notification.param("progressToken").and_then(Id::of) else {
            return Some(notification);
        };
        let waiting = self.waiting.values_mut().find(|it| it.progress_token.as_ref() == Some(&token));
        let is_awaited = waiting.is_some();
        waiting.into_iter().flat_map(|it| &mut it.active_at).for_each(|at| *at = Instant::now());
        let is_ours = matches!(&token, Id::Text(text) if text.starts_with(&self.own_tokens.0));
        let is_overdue = self.overdue.values().any(|it| it.progress_token.as_ref() == Some(&token));
        (!is_ours && (is_awaited || !is_overdue)).then_some(notification)
    }
}
