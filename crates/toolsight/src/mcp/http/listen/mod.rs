//! Serves MCP at `/mcp`, to many clients at once.
//!
//! A client that begins with `initialize` gets a session, with a run and a server of its own. Clients of
//! the sessionless revision share one server, and are told apart by their token and their run's name.

mod access;
mod connections;
mod endpoint;
mod reply;
mod runs;
mod session;
mod sessionless;
mod table;
#[cfg(test)]
mod tests;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use access::{Origins, Tokens, TokensError, is_same_secret};
pub use connections::Connections;
pub use runs::RunScope;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::RunOptions;
use crate::mcp::{RelayOptions, Served, Shutdown};

/// How long the answers of calls that a shutdown has cut off may take to leave.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// Who may connect, and how much they may take.
#[derive(Clone, Debug)]
pub struct ListenOptions {
    /// If there are any, each request needs one. Otherwise only our own user is served.
    pub tokens: Tokens,
    pub origins: Origins,
    pub run_scope: RunScope,
    pub max_connections: usize,
    pub max_sessions: usize,
    pub max_body_bytes: usize,
    /// How long a session, or a run without one, is kept while it is not used.
    pub idle_timeout: Duration,
    /// How long calls in flight may still take at shutdown.
    pub shutdown_grace: Duration,
    /// The longest silence on a response, well under the minute after which load balancers cut it.
    pub keep_alive: Duration,
}

impl Default for ListenOptions {
    fn default() -> Self {
        Self {
            tokens: Tokens::default(),
            origins: Origins::default(),
            run_scope: RunScope::default(),
            max_connections: 1024,
            max_sessions: 256,
            max_body_bytes: 16 << 20,
            idle_timeout: Duration::from_secs(30 * 60),
            shutdown_grace: Duration::from_secs(20),
            keep_alive: Duration::from_secs(15),
        }
    }
}

/// Why we do not listen.
#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("{0} can be reached from other machines, so clients need a bearer token")]
    NeedsToken(SocketAddr),
    #[error("this system does not say which user connects to a port, so clients need a bearer token")]
    CannotTellUsers,
    #[error("cannot listen on {0}: {1}")]
    Bind(SocketAddr, io::Error),
}

/// A bound port, which is ready to [`serve`](Self::serve).
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    options: ListenOptions,
}

/// What the handlers of all requests share.
struct Service {
    options: ListenOptions,
    served: Served,
    relay_options: RelayOptions,
    runs: runs::Runs,
    sessions: session::Sessions,
    sessionless: sessionless::Sessionless,
    is_draining: watch::Sender<bool>,
}

impl Listener {
    pub async fn bind(address: SocketAddr, options: ListenOptions) -> Result<Self, ListenError> {
        if !address.ip().to_canonical().is_loopback() && options.tokens.is_empty() {
            return Err(ListenError::NeedsToken(address));
        }
        let bound = connections::bind(address).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) = bound.map_err(|error| ListenError::Bind(address, error))?;
        if options.tokens.is_empty() && !crate::os::can_tell_users_apart(address) {
            return Err(ListenError::CannotTellUsers);
        }
        Ok(Self { socket, address, options })
    }

    /// The endpoint's URL, with the port that was really bound.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, endpoint::PATH)
    }

    /// Serves until `termination` completes. Then it lets calls in flight finish, and stops the servers.
    pub async fn serve(
        self,
        run_options: RunOptions,
        served: impl Into<Served>,
        relay_options: RelayOptions,
        termination: impl Future<Output = ()>,
    ) {
        let service = Arc::new(Service::new(self.options, run_options, served.into(), relay_options));
        let for_others = service.options.tokens.is_empty().then(access::for_other_users);
        let connections = Connections::new(service.options.max_connections).for_other_users(for_others);
        tokio::select! {
            () = connections.accept(self.socket, endpoint::router(service.clone())) => {}
            () = service.sweep() => {}
            () = termination => {}
        }
        service.is_draining.send_replace(true);
        let finishing = async {
            connections.close().await;
            // A call goes on in its session when its client has disconnected.
            service.sessions.idle().await;
        };
        let shutdown = timeout(service.options.shutdown_grace, finishing)
            .await
            .map_or(Shutdown::Now, |()| Shutdown::Orderly);
        tokio::join!(service.sessions.end_all(shutdown), service.sessionless.stop(shutdown));
        let _ = timeout(CLOSING_TIMEOUT, connections.close()).await;
    }
}

impl Service {
    fn new(
        options: ListenOptions,
        run_options: RunOptions,
        served: Served,
        relay_options: RelayOptions,
    ) -> Self {
        options.tokens.secrets().for_each(|token| run_options.secrets.add(token));
        Self {
            runs: runs::Runs::new(run_options, options.run_scope),
            sessions: session::Sessions::new(options.max_sessions),
            sessionless: sessionless::Sessionless::default(),
            is_draining: watch::Sender::new(false),
            options,
            served,
            relay_options,
        }
    }

    async fn sweep(&self) {
        let limit = self.options.idle_timeout;
        loop {
            sleep((limit / 4).min(LONGEST_SWEEP_INTERVAL)).await;
            self.sessions.expire(limit);
            self.runs.expire(limit);
        }
    }

    /// Completes when the shutdown begins.
    fn draining(&self) -> impl Future<Output = ()> + use<> {
        let mut is_draining = self.is_draining.subscribe();
        async move { drop(is_draining.wait_for(|&is_draining| is_draining).await) }
    }
}
