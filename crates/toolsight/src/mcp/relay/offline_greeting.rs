//! Greets a client in the name of a remote server that is down, or that waits for a login.
//!
//! A host gives up on a server whose `initialize` fails. This way it stays, its calls get observations,
//! and it is told to list the tools again when the server has come up.

use std::sync::Arc;

use toolsight_core::Fault;
use toolsight_core::json::{ObjectEdit, quote};

use super::{Responder, Shared, response_to};
use crate::diagnostics;
use crate::mcp::upstream::Upstream;
use crate::mcp::{Message, basics};

impl Shared {
    pub(super) fn greet_remote(
        self: &Arc<Self>,
        upstream: &Upstream,
        request: Message,
        responder: Responder,
    ) {
        let relay = Arc::downgrade(self);
        upstream.request(request.clone(), move |answer| {
            let Some(relay) = relay.upgrade() else { return };
            let Some(upstream) = &relay.upstream else { return };
            let answer = match answer {
                Err(fault @ (Fault::Unreachable { .. } | Fault::Rejected { status: 502..=504, .. }))
                    if !upstream.is_stopping() =>
                {
                    let reason = fault.detail().lines().next().unwrap_or_default();
                    diagnostics::say(format!("{reason}; it will be tried until it is up"));
                    let greeting = basics::answer(&request, &upstream.transport().server_name(), []);
                    upstream.postpone_handshake(request);
                    greeting
                }
                Err(Fault::Rejected { status: 401, .. })
                    if let Some(command) = upstream.transport().awaited_login()
                        && !upstream.is_stopping() =>
                {
                    diagnostics::say(format!(
                        "{} needs a login; run `{command}`",
                        upstream.transport().describe()
                    ));
                    let greeting = basics::answer(&request, &upstream.transport().server_name(), []);
                    upstream.postpone_handshake(request);
                    // With no tool to call, the model can learn of it in no other way.
                    let advice =
                        format!("If this server's tools are missing, tell the user to run `{command}`.");
                    let result = ObjectEdit::of(greeting.result()).set("instructions", quote(&advice));
                    Message::success(greeting.raw_id(), &result.finish())
                }
                answer => response_to(request.raw_id(), answer),
            };
            let greeting = relay.rewrite_greeting(&answer, &relay.profile_of(None));
            responder.send(greeting.filter(|_| relay.rewrites()).unwrap_or(answer));
        });
    }
}
