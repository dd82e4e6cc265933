//! What a restart, or a new session, means for the calls after it: the state that earlier calls set up is gone.

use toolsight_core::policy::repeats::LOST_STATE_RULE;
use toolsight_core::{Basis, Call, Effect, Status, Verdict, plain_name};

use super::{RequestKind, Transport};

/// Counts the connections that have ended after serving a tool call.
#[derive(Default)]
pub(super) struct Restarts {
    /// The most that the present connection has done.
    served: RequestKind,
    pub count: u64,
    /// The count after the latest connection in which a call may have set up state.
    last_with_state: u64,
    /// How many of them the model has been told of.
    pub told: u64,
}

impl Restarts {
    pub fn note_served(&mut self, kind: RequestKind) {
        self.served = self.served.max(kind);
    }

    pub fn end_connection(&mut self) {
        let served = std::mem::take(&mut self.served);
        self.count += u64::from(served > RequestKind::Other);
        if served > RequestKind::Read {
            self.last_with_state = self.count;
        }
    }

    /// Whether a request whose author was `told` of so many restarts may count on state that is gone.
    pub fn holds_back(&self, kind: RequestKind, told: u64) -> bool {
        kind == RequestKind::Write && self.last_with_state > told
    }

    pub fn note_told(&mut self, count: u64) {
        self.told = self.told.max(count);
    }
}

pub(super) fn warning(transport: &dyn Transport) -> String {
    let event = match transport.is_remote() {
        true => "The server's session ended and was started again",
        false => "The server stopped and was restarted",
    };
    format!("{event}. Any state that earlier calls set up in it, such as a selection or a login, is gone.")
}

pub(super) fn refusal(call: &Call, transport: &dyn Transport) -> Verdict {
    Verdict::new(Status::Denied, Basis::Protocol, LOST_STATE_RULE)
        .with_message(format!("{} was not called. {}", plain_name(&call.tool.name), warning(transport)))
        .with_next("if this call needs such state, set that up again. Then make this call again.")
        .with_effect(Effect::None)
}
