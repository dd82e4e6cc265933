//! A client of one server, for calling its tools ourselves.

mod call;
mod elicitation;
mod greeting;
mod task;

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

pub use elicitation::{Elicitor, Form};
use greeting::Greeting;
use tokio::time::{sleep, timeout};
use toolsight_core::json::{Node, ObjectEdit};
use toolsight_core::{Call, Fault, Tool};

use super::catalog::Catalog;
use super::message::{METHOD_NOT_FOUND, TOOLS_CHANGED};
use super::upstream::{EventHandler, RpcResult, Upstream};
use super::{Boxed, Id, Message, Shutdown, Transport, lock};
use crate::router::Backend;
use crate::{Reply, Secrets, Source};

/// How long a server may take to start. Package runners may have to download it first.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How long renewing the list of tools may delay a call's observation.
const RELISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// Changes of the tools often come in a burst, and are then fetched once.
const RELISTING_DELAY: Duration = Duration::from_millis(200);

/// How a [`Client`] connects.
#[derive(Clone, Debug)]
pub struct ClientOptions {
    /// How long to wait for the handshake, and again for the tools. The default is a minute.
    pub deadline: Duration,
    /// Answers the server's forms. Without one, the server is told that it cannot ask.
    pub elicitor: Option<Elicitor>,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self { deadline: START_TIMEOUT, elicitor: None }
    }
}

/// A connection to a server, which is started again if it dies. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    connection: Arc<Connection>,
    /// Whether we stay for an answer that comes after its deadline.
    awaits_late_answers: bool,
    /// Whether the result of another toolsight is taken as the observation that it is.
    reads_observations: bool,
}

#[derive(Debug)]
struct Connection {
    upstream: Upstream,
    greeting: OnceLock<Greeting>,
    elicitor: Option<Elicitor>,
    listing: Mutex<Listing>,
    are_tools_stale: AtomicBool,
    /// Whether a task is about to list the tools again.
    is_relisting_due: AtomicBool,
    /// Held while the tools are listed.
    relisting: tokio::sync::Mutex<()>,
    /// Whether a sessionless server is still to be asked to announce changes of its tools.
    must_subscribe: AtomicBool,
    /// What the transport sends to the server. The run that observes a call may not know of it.
    secrets: Secrets,
}

#[derive(Debug, Default)]
struct Listing {
    tools: Vec<Arc<Tool>>,
    catalog: Catalog,
}

/// Why a server could not be used. It names the server, and quotes its last lines on stderr.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(pub String, Option<Box<Fault>>);

impl ConnectError {
    /// Whether the server wants a login or a credential, and has got none that it accepts.
    pub fn needs_login(&self) -> bool {
        matches!(self.1.as_deref(), Some(Fault::Rejected { status: 401, .. }))
    }

    pub(crate) fn without(self, secrets: &Secrets) -> Self {
        Self(secrets.redact(&self.0).into_owned(), self.1)
    }
}

impl From<ConnectError> for Fault {
    /// The fault of a call that needed this server. A refusal of access stays one.
    fn from(ConnectError(detail, rejection): ConnectError) -> Self {
        rejection.map_or(Self::Unreachable { detail }, |rejection| *rejection)
    }
}

impl Client {
    /// Starts a server, greets it and lists its tools. Its stderr is kept as evidence, and not passed on.
    pub async fn connect(transport: Arc<dyn Transport>) -> Result<Self, ConnectError> {
        Self::connect_with(transport, ClientOptions::default()).await
    }

    /// Like [`connect`](Self::connect), but waits this long for the handshake and again for the tools, in place of a minute.
    pub async fn connect_within(
        transport: Arc<dyn Transport>,
        deadline: Duration,
    ) -> Result<Self, ConnectError> {
        Self::connect_with(transport, ClientOptions { deadline, ..ClientOptions::default() }).await
    }

    /// Like [`connect`](Self::connect), with options.
    pub async fn connect_with(
        transport: Arc<dyn Transport>,
        ClientOptions { deadline, elicitor }: ClientOptions,
    ) -> Result<Self, ConnectError> {
        let secrets = Secrets::default();
        transport.add_secrets_to(&secrets);
        let connection = Arc::new_cyclic(|listener: &Weak<Connection>| Connection {
            upstream: Upstream::start(transport, listener.clone(), Arc::new(|_| None)),
            greeting: OnceLock::new(),
            elicitor,
            listing: Mutex::default(),
            are_tools_stale: AtomicBool::new(false),
            is_relisting_due: AtomicBool::new(false),
            relisting: tokio::sync::Mutex::default(),
            must_subscribe: AtomicBool::new(false),
            secrets,
        });
        if let Err(error) = connection.open(deadline).await {
            connection.upstream.stop(Shutdown::Now).await;
            return Err(error);
        }
        Ok(Self { connection, awaits_late_answers: true, reads_observations: true })
    }

    /// For a program that ends after its call: one that times out is cancelled, since nobody would get its answer.
    #[must_use]
    pub fn for_one_call(&self) -> Self {
        Self { awaits_late_answers: false, ..self.clone() }
    }

    /// The same, and every result stays as the server wrote it.
    pub(crate) fn for_probes(&self) -> Self {
        Self { reads_observations: false, ..self.for_one_call() }
    }

    /// The name that the server gives itself, or else one made from its address.
    pub fn server_name(&self) -> &str {
        &self.connection.greeting().name
    }

    /// The version that the server gives, if any.
    pub fn server_version(&self) -> Option<&str> {
        self.connection.greeting().version.as_deref()
    }

    /// The server's tools. They are renewed when it announces a change, and by the first call after a restart.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        lock(&self.connection.listing).tools.clone()
    }

    /// The listed tool with this name, or else one of which only the name is known.
    pub fn tool(&self, name: &str) -> Arc<Tool> {
        self.find(name).unwrap_or_else(|| Tool::named(name).into())
    }

    /// Stops the server and everything that it started.
    pub async fn close(&self) {
        self.connection.upstream.stop(Shutdown::Orderly).await;
    }
}

impl Connection {
    async fn open(self: &Arc<Self>, deadline: Duration) -> Result<(), ConnectError> {
        let greeting = self.greet(deadline).await.map_err(|answer| self.failure("the handshake", &answer))?;
        self.must_subscribe.store(greeting.needs_subscription, Ordering::Relaxed);
        self.greeting.get_or_init(|| greeting);
        self.are_tools_stale.store(false, Ordering::Relaxed);
        let has_no_tools =
            |answer: &RpcResult| answer.as_ref().is_ok_and(|it| it.error_code() == Some(METHOD_NOT_FOUND));
        let _relisting = self.relisting.lock().await;
        match self.list_tools(deadline).await {
            Err(answer) if !has_no_tools(&answer) => Err(self.failure("tools/list", &answer)),
            _ => Ok(()),
        }
    }

    fn greeting(&self) -> &Greeting {
        self.greeting.get().expect("nothing is asked of a server before its greeting")
    }

    /// A request with what the server's revision wants in each.
    fn request(&self, method: &str, params: ObjectEdit<'_>) -> Message {
        let params = params.set_some([("_meta", self.greeting().meta.clone())]).finish();
        Message::request(&self.upstream.own_id(), method, &params)
    }

    /// Fetches all pages within one deadline.
    async fn list_tools(self: &Arc<Self>, deadline: Duration) -> Result<(), Box<RpcResult>> {
        if self.must_subscribe.swap(false, Ordering::Relaxed) {
            self.subscribe();
        }
        let (catalog, meta) = (Catalog::default(), self.greeting().meta.as_deref());
        let tools = timeout(deadline, catalog.fetch(&self.upstream, meta, deadline)).await;
        let tools = tools.map_err(|_| Err(Fault::Timeout { seconds: deadline.as_secs_f64() }))??;
        *lock(&self.listing) = Listing { tools, catalog };
        Ok(())
    }

    /// Lists the tools again if they may have changed. If the list does not come, the old one stays.
    async fn renew_tools(self: &Arc<Self>) {
        let _relisting = self.relisting.lock().await;
        if self.greeting.get().is_some() && self.are_tools_stale.swap(false, Ordering::Relaxed) {
            let _ = self.list_tools(RELISTING_TIMEOUT).await;
        }
    }

    /// When the subscription ends, a change may be missed, so the next call renews both it and the tools.
    fn subscribe(self: &Arc<Self>) {
        let wanted = ObjectEdit::default().set("notifications", r#"{"toolsListChanged":true}"#);
        let connection = Arc::downgrade(self);
        self.upstream.request(self.request("subscriptions/listen", wanted), move |answer| {
            let was_open = match answer {
                Ok(answer) => answer.result().is_some(),
                Err(fault) => matches!(fault, Fault::Crashed { .. } | Fault::Unreachable { .. }),
            };
            if let Some(connection) = connection.upgrade().filter(|_| was_open) {
                connection.must_subscribe.store(true, Ordering::Relaxed);
                connection.are_tools_stale.store(true, Ordering::Relaxed);
            }
        });
    }

    fn failure(&self, step: &str, answer: &RpcResult) -> ConnectError {
        let server = self.upstream.transport().describe();
        // As a call's own fault, a 5xx would say that the tool may have run.
        let rejection =
            answer.as_ref().err().filter(|fault| matches!(fault, Fault::Rejected { status: ..500, .. }));
        let reason = match answer {
            Ok(answer) => format!(
                "{server} refused {step}: {}",
                self.secrets.redact(answer.error().or(answer.result()).map_or("", Node::raw))
            ),
            Err(Fault::Timeout { seconds }) => {
                let silence = format!("{server} did not answer {step} in {seconds} s; is it an MCP server?");
                match self.secrets.redact(&self.upstream.last_lines()) {
                    words if words.is_empty() => silence,
                    words => format!("{silence} Its last lines that were no MCP message:\n{words}"),
                }
            }
            Err(Fault::TooLarge { .. }) => {
                format!("{server} answered {step} with a message over the size limit")
            }
            Err(fault) => fault.detail().to_owned(),
        };
        ConnectError(reason, rejection.cloned().map(Box::new))
    }
}

impl EventHandler for Connection {
    fn on_reconnect(self: Arc<Self>) {
        self.are_tools_stale.store(true, Ordering::Relaxed);
    }

    fn on_message(self: Arc<Self>, message: Message, _about: Option<Id>) -> Boxed<'static, ()> {
        let refusal = || Message::failure(message.raw_id(), METHOD_NOT_FOUND, "Method not found");
        match message.method() {
            Some(TOOLS_CHANGED) if !self.is_relisting_due.swap(true, Ordering::Relaxed) => {
                self.are_tools_stale.store(true, Ordering::Relaxed);
                tokio::spawn(async move {
                    sleep(RELISTING_DELAY).await;
                    self.is_relisting_due.store(false, Ordering::Relaxed);
                    self.renew_tools().await;
                });
            }
            Some(TOOLS_CHANGED) => self.are_tools_stale.store(true, Ordering::Relaxed),
            _ if !message.is_request() => {}
            Some("ping") => self.upstream.send(Message::success(message.raw_id(), "{}")),
            Some(method) => match self.answer_question(method, message.params()) {
                Some(answering) => {
                    let (id, connection) = (message.raw_id().to_owned(), Arc::downgrade(&self));
                    tokio::spawn(async move {
                        let answer = Message::success(&id, &answering.await);
                        connection.upgrade().into_iter().for_each(|it| it.upstream.send(answer.clone()));
                    });
                }
                None => self.upstream.send(refusal()),
            },
            None => {}
        }
        Box::pin(async {})
    }
}

impl Backend for Client {
    fn checks_its_arguments(&self) -> bool {
        true
    }

    fn tools(&self) -> Vec<Arc<Tool>> {
        self.tools()
    }

    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        lock(&self.connection.listing).tools.iter().find(|tool| tool.name == name).cloned()
    }

    fn send<'a>(&'a self, call: &'a Call, timeout: Duration) -> Boxed<'a, Reply> {
        Box::pin(async move {
            let Ok(reply) = self.invoke(call, timeout).await;
            reply
        })
    }
}

impl Source for Client {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let reply = self.call(call, timeout).await;
        Ok(Reply { overdue: reply.overdue.filter(|_| self.awaits_late_answers), ..reply })
    }
}
