//! What a client has set up with its server, which a restarted server must be told again.

use std::collections::{BTreeMap, VecDeque};

use toolsight_core::Fault;

use super::{Phase, Shutdown, State, Upstream};
use crate::mcp::Message;

#[derive(Default)]
pub(super) struct Handshake {
    initialize: Option<Message>,
    initialized: Option<Message>,
    /// The log level and the subscriptions, by method and resource.
    settings: BTreeMap<(&'static str, String), Message>,
    /// What is left to send again in this connection.
    pub replay: VecDeque<Message>,
    /// Why the replay got no answer in this connection.
    pub failure: Option<Fault>,
    /// Whether the client was greeted in the name of a server that has not been reached yet.
    pub is_postponed: bool,
}

pub(super) fn is_setup(request: &Message) -> bool {
    matches!(
        request.method(),
        Some("initialize" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe")
    )
}

impl Handshake {
    pub fn is_known(&self) -> bool {
        self.initialize.is_some()
    }

    /// Notes a request that the server accepted.
    pub fn accepted(&mut self, request: Message) {
        let uri = request.param("uri").map(|uri| uri.to_text().into_owned()).unwrap_or_default();
        match request.method() {
            Some("initialize") => self.initialize = Some(request),
            Some("logging/setLevel") => drop(self.settings.insert(("level", uri), request)),
            Some("resources/subscribe") => drop(self.settings.insert(("subscription", uri), request)),
            _ => drop(self.settings.remove(&("subscription", uri))),
        }
    }

    /// Notes a notification that is being sent.
    pub fn notified(&mut self, notification: &Message) {
        if notification.method() == Some("notifications/initialized") {
            self.initialized = Some(notification.clone());
        }
    }
}

impl State {
    /// Opens a new connection, with `initialize` first if the client began with one.
    pub(super) fn begin_replay(&mut self) {
        self.handshake.replay.clear();
        self.phase = Phase::Open;
        if let Some(initialize) = self.handshake.initialize.clone() {
            let id = self.own_id();
            self.handshake.replay.push_back(initialize.with_id(&id.to_json()));
            self.phase = Phase::Replaying(id);
        }
    }

    /// Goes on once `initialize` is answered. Nobody waits for the answers to the rest.
    pub(super) fn finish_replay(&mut self) {
        self.reopened_at = Some(tokio::time::Instant::now());
        self.handshake.replay.extend(self.handshake.initialized.clone());
        for setting in self.handshake.settings.values().cloned().collect::<Vec<_>>() {
            let id = self.own_id().to_json();
            self.handshake.replay.push_back(setting.with_id(&id));
        }
        self.handshake.is_postponed = false;
        self.phase = Phase::Open;
    }
}

impl Upstream {
    /// Keeps trying `initialize` on a server that cannot be reached, and holds other requests behind it.
    pub fn postpone_handshake(&self, initialize: Message) {
        self.0.update(|state| {
            (state.handshake.initialize, state.handshake.is_postponed) = (Some(initialize), true);
            (state.has_answered, state.phase) = (true, Phase::Down);
        });
        self.0.interruption.send_replace(Some(Shutdown::Now));
    }
}
