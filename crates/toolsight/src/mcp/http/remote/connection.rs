//! One connection: a session, or for a server without sessions, all the time that we run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use reqwest::{Method, RequestBuilder, Response, Url};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use toolsight_core::Fault;

use super::Server;
use crate::mcp::http::{PROTOCOL_VERSION, SESSION_ID};
use crate::mcp::upstream::WAIT_AFTER_CANCELLING;
use crate::mcp::{Id, Link, Message, lock};

/// How long `initialize` may take. Nothing else can be sent before its answer.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(25);

/// How long the server may take to accept a notification or a response.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// How long the requests of an expired session get to learn whether they ran.
const SETTLING: Duration = Duration::from_secs(5);

const CLOSING_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    pub server: Arc<Server>,
    pub link: Link,
    pub session: Mutex<Session>,
    /// Reads the stream on which the server speaks unasked.
    pub listening: Mutex<JoinSet<()>>,
    /// A load balancer may tie a session to its replica by a cookie. Sessions share a client, but not these.
    cookies: Jar,
    /// Set to why the session is over.
    ending: watch::Sender<Option<String>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Session {
    pub id: Option<HeaderValue>,
    /// The revision that `initialize` agreed on.
    pub revision: Option<HeaderValue>,
    /// Where messages go, if the server speaks HTTP+SSE.
    pub endpoint: Option<Url>,
}

impl Session {
    pub fn headers(&self) -> HeaderMap {
        let headers = [(SESSION_ID, &self.id), (PROTOCOL_VERSION, &self.revision)];
        headers.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect()
    }
}

/// The messages that are on their way, or whose answers are.
#[derive(Default)]
struct Traffic {
    tasks: JoinSet<Option<Id>>,
    /// With whether the request is of a session, and so needs a notification to cancel it.
    requests: HashMap<Id, (AbortHandle, bool)>,
}

pub(super) async fn run_connection(server: Arc<Server>, link: Link) -> String {
    let ending = watch::Sender::new(None);
    let mut ended = ending.subscribe();
    let connection = Arc::new(Connection {
        server,
        link,
        session: Mutex::default(),
        listening: Mutex::default(),
        cookies: Jar::default(),
        ending,
    });
    let mut traffic = Traffic::default();
    let reason = tokio::select! {
        never = connection.send_all(&mut traffic) => match never {},
        _ = connection.link.interrupted() => None,
        reason = ended.wait_for(Option::is_some) => reason.ok().and_then(|reason| reason.clone()),
    };
    connection.link.closing();
    if reason.is_some() {
        let _ = timeout(SETTLING, async { while traffic.tasks.join_next().await.is_some() {} }).await;
    }
    drop(traffic);
    lock(&connection.listening).abort_all();
    if reason.is_none() {
        let _ = timeout(CLOSING_TIMEOUT, connection.close_session()).await;
    }
    reason.unwrap_or_else(|| "was disconnected".to_owned())
}

impl Connection {
    /// Ends this connection. The next one begins with the handshake again.
    pub fn end(&self, reason: &str) {
        self.link.closing();
        self.ending.send_replace(Some(reason.to_owned()));
    }

    pub fn session(&self) -> Session {
        lock(&self.session).clone()
    }

    /// Sends a request with the owner's headers and this connection's cookies added to `headers`.
    pub async fn fetch(
        &self,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<Vec<u8>>,
    ) -> Result<Response, Fault> {
        let owners = &self.server.address.headers;
        if let Some(kept) = self.cookies.cookies(url) {
            let all: Vec<_> =
                [&kept].into_iter().chain(owners.get_all(COOKIE)).map(HeaderValue::as_bytes).collect();
            headers
                .insert(COOKIE, HeaderValue::from_bytes(&all.join(&b"; "[..])).expect("each part is valid"));
        }
        let request = self.server.client().await?.request(method, url.clone());
        let request =
            body.into_iter().fold(request.headers(owners.clone()).headers(headers), RequestBuilder::body);
        let response = self.server.send(request).await?;
        self.cookies.set_cookies(&mut response.headers().get_all(SET_COOKIE).iter(), response.url());
        Ok(response)
    }

    async fn send_all(self: &Arc<Self>, traffic: &mut Traffic) -> std::convert::Infallible {
        loop {
            tokio::select! {
                message = self.link.next_outgoing() => self.send(message, traffic).await,
                Some(finished) = traffic.tasks.join_next_with_id() => {
                    // The request's id may already be in use again.
                    if let Ok((task, Some(id))) = finished
                        && traffic.requests.get(&id).is_some_and(|(handle, _)| handle.id() == task)
                    {
                        traffic.requests.remove(&id);
                    }
                }
            }
        }
    }

    /// Starts a message on its way, and waits only for the two that others must not overtake.
    async fn send(self: &Arc<Self>, message: Message, traffic: &mut Traffic) {
        if let Some(id) = message.cancelled_id() {
            let Some((task, has_session)) = traffic.requests.remove(&id) else {
                return self.notify_if_greeted(message, traffic);
            };
            if has_session && self.link.is_overdue(&id) {
                // The server may answer all the same.
                tokio::spawn(sleep(WAIT_AFTER_CANCELLING).map(move |()| task.abort()));
            } else {
                // Without a session, closing the request's stream is what cancels it.
                task.abort();
            }
            if !has_session {
                return;
            }
        }
        match (message.method(), message.id()) {
            (Some("initialize"), Some(id)) => {
                if timeout(HANDSHAKE_TIMEOUT, self.initialize(&id, &message)).await.is_err() {
                    let (address, seconds) = (&self.server.address, HANDSHAKE_TIMEOUT.as_secs());
                    let detail = format!("{address} did not answer the handshake in {seconds} s");
                    self.link.fail(&id, Fault::Unreachable { detail });
                }
            }
            (Some("notifications/initialized"), None) => {
                let _ = timeout(DELIVERY_TIMEOUT, self.deliver(message)).await;
                self.listen();
            }
            (Some(_), Some(id)) => {
                let (connection, own_id, has_session) = (self.clone(), id.clone(), !message.is_modern());
                let task = traffic.tasks.spawn(async move {
                    connection.ask(&own_id, message).await;
                    Some(own_id)
                });
                traffic.requests.insert(id, (task, has_session));
            }
            _ => self.notify(message, traffic),
        }
    }

    fn notify_if_greeted(self: &Arc<Self>, message: Message, traffic: &mut Traffic) {
        let session = self.session();
        if session.revision.is_some() || session.endpoint.is_some() {
            self.notify(message, traffic);
        }
    }

    fn notify(self: &Arc<Self>, message: Message, traffic: &mut Traffic) {
        let connection = self.clone();
        traffic.tasks.spawn(async move {
            let _ = timeout(DELIVERY_TIMEOUT, connection.deliver(message)).await;
            None
        });
    }

    async fn close_session(&self) {
        let session = self.session();
        if session.id.is_some() {
            let _ = self.fetch(Method::DELETE, &self.server.address.url, session.headers(), None).await;
        }
    }
}
