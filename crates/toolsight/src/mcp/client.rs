//! A client of one server, for calling its tools ourselves.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolsight_core::json::{Dialect, Node, ObjectEdit, quote};
use toolsight_core::{Basis, Call, Effect, Fault, Response, Status, Tool, Verdict, plain_name};

use super::basics::{self, LEGACY_REVISIONS, MODERN_REVISION};
use super::catalog::Catalog;
use super::message::{METHOD_NOT_FOUND, PROTOCOL_VERSION_KEY, TOOLS_CHANGED};
use super::upstream::{EventHandler, RpcResult, Upstream};
use super::{Boxed, Id, Message, Shutdown, Transport, lock, observed, trace};
use crate::router::Backend;
use crate::{Reply, Secrets, Source};

/// How long a server may take to start. Package runners may have to download it first.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How long renewing the list of tools may delay a call's observation.
const RELISTING_TIMEOUT: Duration = Duration::from_secs(10);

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
    tools: Mutex<Vec<Arc<Tool>>>,
    are_tools_stale: AtomicBool,
    /// What the transport sends to the server. The run that observes a call may not know of it.
    secrets: Secrets,
}

#[derive(Debug, Default)]
struct Greeting {
    name: String,
    version: Option<String>,
    /// What each request carries in a revision without a handshake.
    meta: Option<String>,
    is_proxy: bool,
}

/// Why a server could not be used. It names the server, and quotes its last lines on stderr.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(pub String, Option<Box<Fault>>);

impl ConnectError {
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
        Self::connect_within(transport, START_TIMEOUT).await
    }

    /// Like [`connect`](Self::connect), but waits this long for the handshake and again for the tools, in place of a minute.
    pub async fn connect_within(
        transport: Arc<dyn Transport>,
        deadline: Duration,
    ) -> Result<Self, ConnectError> {
        let secrets = Secrets::default();
        transport.add_secrets_to(&secrets);
        let connection = Arc::new_cyclic(|listener: &Weak<Connection>| Connection {
            upstream: Upstream::start(transport, listener.clone(), Arc::new(|_| None)),
            greeting: OnceLock::new(),
            tools: Mutex::default(),
            are_tools_stale: AtomicBool::new(false),
            secrets,
        });
        match connection.greet(deadline).await {
            Ok(greeting) => _ = connection.greeting.set(greeting),
            Err(error) => {
                connection.upstream.stop(Shutdown::Now).await;
                return Err(error);
            }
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
        &self.greeting().name
    }

    /// The version that the server gives, if any.
    pub fn server_version(&self) -> Option<&str> {
        self.greeting().version.as_deref()
    }

    /// The server's tools. After a restart or an announced change, the next call that is answered renews them.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        lock(&self.connection.tools).clone()
    }

    /// The listed tool with this name, or else one of which only the name is known.
    pub fn tool(&self, name: &str) -> Arc<Tool> {
        self.tools().into_iter().find(|tool| tool.name == name).unwrap_or_else(|| Tool::named(name).into())
    }

    /// Stops the server and everything that it started.
    pub async fn close(&self) {
        self.connection.upstream.stop(Shutdown::Orderly).await;
    }

    fn greeting(&self) -> &Greeting {
        self.connection.greeting.get_or_init(Greeting::default)
    }
}

impl Connection {
    /// Tries `initialize` first, since some older servers die of a request that they do not know.
    async fn greet(&self, deadline: Duration) -> Result<Greeting, ConnectError> {
        let ask = |method, params: serde_json::Value| {
            let request = Message::request(&self.upstream.own_id(), method, &params.to_string());
            self.upstream.exchange(request, deadline)
        };
        let us = json!({"name": "toolsight", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": LEGACY_REVISIONS[0], "capabilities": {}, "clientInfo": us});
        let mut answer = ask("initialize", params).await;
        let mut meta = None;
        if answer.as_ref().is_ok_and(|answer| answer.result().is_some()) {
            self.upstream.send(Message::notification("notifications/initialized", "{}"));
        } else if answer.is_ok() {
            let modern = json!({
                PROTOCOL_VERSION_KEY: MODERN_REVISION,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": us,
            });
            let discovered = ask("server/discover", json!({"_meta": modern})).await;
            if discovered.as_ref().is_ok_and(|answer| answer.result().is_some()) {
                (answer, meta) = (discovered, Some(modern.to_string()));
            }
        }
        let result = answer.as_ref().ok().and_then(Message::result);
        let result = result.ok_or_else(|| self.failure("the handshake", &answer))?;
        let info = basics::server_info(result);
        let field = |key| Some(info?.get_str(key)?.into_owned());
        let has_no_tools =
            |answer: &RpcResult| answer.as_ref().is_ok_and(|it| it.error_code() == Some(METHOD_NOT_FOUND));
        if let Some(answer) =
            self.list_tools(meta.as_deref(), deadline).await.err().filter(|it| !has_no_tools(it))
        {
            return Err(self.failure("tools/list", &answer));
        }
        let name = field("name").unwrap_or_else(|| self.upstream.transport().server_name());
        Ok(Greeting { name, version: field("version"), meta, is_proxy: observed::is_proxy(result) })
    }

    /// Fetches all pages within one deadline.
    async fn list_tools(&self, meta: Option<&str>, deadline: Duration) -> Result<(), Box<RpcResult>> {
        let tools = timeout(deadline, Catalog::default().fetch(&self.upstream, meta, deadline)).await;
        *lock(&self.tools) = tools.map_err(|_| Err(Fault::Timeout { seconds: deadline.as_secs_f64() }))??;
        Ok(())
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
        self.are_tools_stale.fetch_or(message.method() == Some(TOOLS_CHANGED), Ordering::Relaxed);
        if message.is_request() {
            self.upstream.send(match message.method() {
                Some("ping") => Message::success(message.raw_id(), "{}"),
                _ => Message::failure(message.raw_id(), METHOD_NOT_FOUND, "Method not found"),
            });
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
        let (Connection { upstream, secrets, are_tools_stale, .. }, greeting) =
            (&*self.connection, self.greeting());
        let params = ObjectEdit::default()
            .set("name", quote(&call.tool.name))
            .set("arguments", call.arguments.as_str())
            .set_some([("_meta", greeting.meta.as_deref())]);
        let request = Message::request(&upstream.own_id(), "tools/call", &params.finish());
        let request = trace::pass_on(request, upstream.transport().is_remote());
        let is_observed = greeting.is_proxy && self.reads_observations;
        let timeout = if is_observed { timeout.saturating_add(observed::DEADLINE_MARGIN) } else { timeout };
        let read = {
            let (call, secrets) = (call.clone(), secrets.clone());
            move |answer| response_of(answer, &call, &secrets, is_observed)
        };
        let read_late = read.clone();
        let (answer, circumstances) = match upstream
            .call(request, call, timeout, move |it| Some(read_late(it)))
            .await
        {
            Ok(answered) => answered,
            Err(reply) => {
                return Ok(Reply { overdue: reply.overdue.filter(|_| self.awaits_late_answers), ..*reply });
            }
        };
        if are_tools_stale.swap(false, Ordering::Relaxed) {
            // If the list does not come, the old one is the best that we have.
            let _ = self.connection.list_tools(greeting.meta.as_deref(), RELISTING_TIMEOUT).await;
        }
        Ok(circumstances.around(read(answer)))
    }
}

fn response_of(answer: Message, call: &Call, secrets: &Secrets, is_observed: bool) -> Response {
    let without_secrets = |text: String| match secrets.redact(&text) {
        Cow::Owned(clean) => clean,
        Cow::Borrowed(_) => text,
    };
    match answer.into_result().map(|(_, result, _)| without_secrets(result)) {
        Ok(result) if asks_for_input(&result) => unanswerable(call, result),
        Ok(result) if is_observed && let Some(response) = observed::read(&result, call) => response,
        Ok(result) => Response::Mcp(result),
        Err(error) => Response::RpcError(without_secrets(error)),
    }
}

fn asks_for_input(result: &str) -> bool {
    let kind =
        Node::parse_as(result, Dialect::NonFinite).ok().and_then(|result| result.get_str("resultType"));
    kind.is_some_and(|kind| kind == "input_required")
}

fn unanswerable(call: &Call, result: String) -> Response {
    let verdict = Verdict::new(Status::Error, Basis::Protocol, "input-required")
        .with_message(format!(
            "{} asked for more input, which cannot be given here.",
            plain_name(&call.tool.name)
        ))
        .with_effect(Effect::None);
    Response::Stated(Box::new(verdict), Some(result))
}
