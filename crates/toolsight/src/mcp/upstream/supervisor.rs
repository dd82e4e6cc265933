//! Starts the server, and starts it again when it dies.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use toolsight_core::Fault;

use super::{Link, Phase, RequestKind, Shared, Shutdown, State, Waiting};
use crate::mcp::lock;

const FIRST_BACK_OFF: Duration = Duration::from_millis(50);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(5);

/// After this many deaths with no answer between them, the server is started only when it is needed.
const EAGER_RESTARTS: u32 = 3;

/// How long a restarted server may take to answer its handshake.
pub(super) const RESTART_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn supervise(shared: Arc<Shared>) {
    let ended = loop {
        let reason = run_connection(&shared).await;
        let failure = lock(&shared.state).handshake.failure.take();
        let summary = match failure.as_ref().and_then(|fault| fault.detail().lines().next()) {
            Some(detail) => detail.to_owned(),
            None => format!("{} {reason}", shared.transport.describe()),
        };
        let detail = match lock(&shared.log).last_lines() {
            words if words.is_empty() => summary.clone(),
            words => format!("{summary}. Its last lines on stderr:\n{words}"),
        };
        let (lost, cancellations, is_hopeless, is_stopping) = shared.update(|state| {
            let is_hopeless = state.never_started();
            (state.end_connection(), state.questions.orphan(), is_hopeless, state.is_stopping)
        });
        let was_refused = matches!(failure, Some(Fault::Rejected { status: ..500, .. }));
        match failure {
            // Its status, such as a 401, says more than that the server cannot be reached.
            Some(fault) if was_refused => {
                lost.into_iter().for_each(|waiting| (waiting.on_answer)(Err(fault.clone())));
            }
            _ => fail(lost, &detail),
        }
        if is_stopping || is_hopeless {
            break if is_stopping { Ok(()) } else { Err(detail) };
        }
        if !lock(&shared.state).handshake.is_postponed {
            let next = if shared.transport.is_remote() { "tried" } else { "started" };
            lock(&shared.log).report(&format!("{summary}; it will be {next} again"));
        }
        if let Some(listener) = shared.listener.upgrade() {
            cancellations
                .into_iter()
                .for_each(|message| drop(tokio::spawn(listener.clone().on_message(message, None))));
        }
        if !back_off(&shared, was_refused).await {
            break Ok(());
        }
    };
    let detail = ended.clone().err().unwrap_or_else(|| "the server has been stopped".to_owned());
    let lost = shared.update(|state| {
        let lost = state.end_connection();
        state.phase = Phase::Closed(detail.clone());
        lost
    });
    fail(lost, &detail);
    shared.ended.send_replace(Some(ended));
}

/// Runs until the connection closes, and returns why it did.
async fn run_connection(shared: &Arc<Shared>) -> String {
    lock(&shared.log).begin_connection();
    let is_replaying = |state: &State| matches!(state.phase, Phase::Replaying(_));
    let (connection, has_replay) = shared.update(|state| {
        state.begin_replay();
        (state.connection, is_replaying(state))
    });
    if connection > 0 && !has_replay {
        shared.announce_reconnect();
    }
    let mut running = shared.transport.run(Link { shared: shared.clone(), connection });
    tokio::select! {
        reason = &mut running => reason,
        () = sleep(RESTART_TIMEOUT), if has_replay => {
            if is_replaying(&lock(&shared.state)) {
                shared.interruption.send_replace(Some(Shutdown::Now));
            }
            running.await
        }
    }
}

/// Waits until it is time for the next connection. Returns false if there is to be none.
async fn back_off(shared: &Shared, was_refused: bool) -> bool {
    let (failures, is_awaited) = {
        let state = lock(&shared.state);
        // Under the lock, so that a request to stop is not wiped out.
        if !state.is_stopping {
            shared.interruption.send_replace(None);
        }
        (state.failures, state.handshake.is_postponed && !was_refused)
    };
    let pause = FIRST_BACK_OFF.saturating_mul(1 << (failures - 1).min(16)).min(LONGEST_BACK_OFF);
    let needed = async || drop(shared.load.subscribe().wait_for(|&load| load > 0).await);
    let wait = async {
        // To try a connection costs little, so a request does not wait out the pause for it.
        if shared.transport.is_remote() {
            sleep(FIRST_BACK_OFF).await;
            let _ = timeout(pause - FIRST_BACK_OFF, needed()).await;
        } else {
            sleep(pause).await;
        }
        if failures > EAGER_RESTARTS && !is_awaited {
            tokio::select! {
                () = needed() => {}
                () = shared.transport.next_login() => {}
            }
        }
    };
    let mut interruption = shared.interruption.subscribe();
    tokio::select! {
        () = wait => true,
        _ = interruption.wait_for(Option::is_some) => false,
    }
}

fn fail(lost: Vec<Waiting>, detail: &str) {
    for waiting in lost {
        let detail = detail.to_owned();
        let was_sent = waiting.active_at.is_some();
        (waiting.on_answer)(Err(if was_sent {
            Fault::Crashed { detail }
        } else {
            Fault::Unreachable { detail }
        }));
    }
}

impl State {
    /// Whether the server died before its first answer, and not of a probe, which earns one more try.
    fn never_started(&self) -> bool {
        let died_of_probe =
            self.waiting.values().any(|waiting| waiting.is_probe && waiting.active_at.is_some());
        let gets_another_try = died_of_probe && self.failures == 0;
        !self.has_answered && !gets_another_try
    }

    /// Ends a connection, and returns the requests that it takes with it. Queued ones wait for the next connection,
    /// unless they have already waited for this one in vain, or may count on its state.
    fn end_connection(&mut self) -> Vec<Waiting> {
        let had_opened = std::mem::take(&mut self.has_sent);
        self.connection += 1;
        self.failures += 1;
        self.phase = Phase::Down;
        self.stuck_at = None;
        self.notices_passed = self.notices_sent;
        self.overdue.clear();
        if self
            .waiting
            .values()
            .any(|waiting| waiting.active_at.is_some() && waiting.kind > RequestKind::Other)
        {
            self.restarts.note_served(RequestKind::Read);
        }
        self.restarts.end_connection();
        let restarts = &self.restarts;
        let is_lost = |waiting: &Waiting| {
            waiting.active_at.is_some() || !had_opened || restarts.holds_back(waiting.kind, restarts.told)
        };
        let lost =
            self.waiting.extract_if(|_, waiting| is_lost(waiting)).map(|(_, waiting)| waiting).collect();
        // Responses and cancellations were meant for the server that is gone.
        self.queue.retain(|message| match message.id() {
            Some(id) => message.is_request() && self.waiting.contains_key(&id),
            None => message.method() == Some("notifications/initialized"),
        });
        lost
    }
}
