//! Greets a client in the name of a remote server that is down.
//!
//! A host gives up on a server whose `initialize` fails. This way it stays, its calls get observations,
//! and it is told to list the tools again when the server has come up.

use std::sync::Arc;

use serde_json::json;
use toolsight_core::Fault;
use toolsight_core::json::ObjectEdit;

use super::{Responder, Shared, response_to};
use crate::diagnostics;
use crate::mcp::{Message, basics};

impl Shared {
    pub(super) fn greet_remote(self: &Arc<Self>, request: Message, responder: Responder) {
        let relay = Arc::downgrade(self);
        self.upstream.request(request.clone(), move |answer| {
            let Some(relay) = relay.upgrade() else { return };
            let answer = match answer {
                Err(fault @ (Fault::Unreachable { .. } | Fault::Rejected { status: 502..=504, .. }))
                    if !relay.upstream.is_stopping() =>
                {
                    let reason = fault.detail().lines().next().unwrap_or_default();
                    diagnostics::say(format!("{reason}; it will be tried until it is up"));
                    let greeting = relay.stand_in(&request);
                    relay.upstream.postpone_handshake(request);
                    greeting
                }
                answer => response_to(request.raw_id(), answer),
            };
            responder.send(relay.rewrite_greeting(&answer).filter(|_| !relay.is_dry_run()).unwrap_or(answer));
        });
    }

    fn stand_in(&self, request: &Message) -> Message {
        let greeting = basics::answer(request, &self.upstream.transport().server_name(), []);
        let capabilities = json!({"tools": {"listChanged": true}}).to_string();
        Message::success(
            request.raw_id(),
            &ObjectEdit::of(greeting.result()).set("capabilities", capabilities).finish(),
        )
    }
}
