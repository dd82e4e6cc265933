//! A client of one server, for calling its tools ourselves.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolsight_core::json::{Dialect, Node, ObjectEdit, quote};
use toolsight_core::{Basis, Call, Effect, Fault, Response, Status, Tool, Verdict, plain_name};

use super::basics::{self, LEGACY_REVISIONS, MODERN_REVISION};
use super::catalog::Catalog;
use super::message::{METHOD_NOT_FOUND, PROTOCOL_VERSION_KEY};
use super::upstream::{Answer, Listener, Patience, Upstream};
use super::{Boxed, Haste, LogFilter, Message, Transport};
use crate::router::Backend;
use crate::{Reply, Secrets, Source, telemetry};

/// How long a server may take to start. Package runners may have to download it first.
const START_PATIENCE: Duration = Duration::from_secs(60);

/// A connection to a server, which is started again if it dies. Clones share it.
#[derive(Clone, Debug)]
pub struct Client(Arc<Connection>);

#[derive(Debug)]
struct Connection {
    upstream: Upstream,
    greeting: OnceLock<Greeting>,
    /// What the transport sends to the server. The run that observes a call may not know of it.
    secrets: Secrets,
}

#[derive(Debug, Default)]
struct Greeting {
    name: String,
    version: Option<String>,
    /// What each request carries in a revision without a handshake.
    meta: Option<String>,
    tools: Vec<Arc<Tool>>,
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
        Self::connect_logging(transport, Arc::new(|_| None)).await
    }

    /// The same, and passes on the lines of its stderr that `log` returns.
    pub async fn connect_logging(
        transport: Arc<dyn Transport>,
        log: LogFilter,
    ) -> Result<Self, ConnectError> {
        Self::start(transport, log, START_PATIENCE).await
    }

    /// Like [`connect`](Self::connect), but waits this long for the handshake and again for the tools, in place of a minute.
    pub async fn connect_within(
        transport: Arc<dyn Transport>,
        patience: Duration,
    ) -> Result<Self, ConnectError> {
        Self::start(transport, Arc::new(|_| None), patience).await
    }

    async fn start(
        transport: Arc<dyn Transport>,
        log: LogFilter,
        patience: Duration,
    ) -> Result<Self, ConnectError> {
        let secrets = Secrets::default();
        transport.add_secrets_to(&secrets);
        let connection = Arc::new_cyclic(|listener: &Weak<Connection>| Connection {
            upstream: Upstream::start(transport, listener.clone(), log),
            greeting: OnceLock::new(),
            secrets,
        });
        match connection.greet(patience).await {
            Ok(greeting) => _ = connection.greeting.set(greeting),
            Err(error) => {
                connection.upstream.stop(Haste::Now).await;
                return Err(error);
            }
        }
        Ok(Self(connection))
    }

    /// The name that the server gives itself, or else one made from its address.
    pub fn server_name(&self) -> &str {
        &self.greeting().name
    }

    pub fn server_version(&self) -> Option<&str> {
        self.greeting().version.as_deref()
    }

    /// The tools that the server listed when we connected.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.greeting().tools
    }

    /// The listed tool with this name, or else one of which only the name is known.
    pub fn tool(&self, name: &str) -> Arc<Tool> {
        self.tools()
            .iter()
            .find(|tool| tool.name == name)
            .cloned()
            .unwrap_or_else(|| Tool::named(name).into())
    }

    /// Stops the server and everything that it started.
    pub async fn close(&self) {
        self.0.upstream.stop(Haste::Orderly).await;
    }

    fn greeting(&self) -> &Greeting {
        self.0.greeting.get_or_init(Greeting::default)
    }
}

impl Connection {
    /// Tries `initialize` first, since some older servers die of a request that they do not know.
    async fn greet(&self, patience: Duration) -> Result<Greeting, ConnectError> {
        let ask = |method, params: serde_json::Value| {
            let request = Message::request(&self.upstream.own_id(), method, &params.to_string());
            self.upstream.exchange(request, Patience::for_read(patience))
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
        let info = basics::server_info(result.ok_or_else(|| self.failure("the handshake", &answer))?);
        let field = |key| Some(info?.get_str(key)?.into_owned());
        // One deadline for all pages.
        let tools =
            timeout(patience, Catalog::default().fetch(&self.upstream, meta.as_deref(), patience)).await;
        let tools =
            tools.unwrap_or_else(|_| Err(Box::new(Err(Fault::Timeout { seconds: patience.as_secs_f64() }))));
        let has_no_tools =
            |answer: &Answer| answer.as_ref().is_ok_and(|it| it.error_code() == Some(METHOD_NOT_FOUND));
        let tools = tools.or_else(|answer| match has_no_tools(&answer) {
            true => Ok(Vec::new()),
            false => Err(self.failure("tools/list", &answer)),
        })?;
        let name = field("name").unwrap_or_else(|| self.upstream.transport().server_name());
        Ok(Greeting { name, version: field("version"), meta, tools })
    }

    fn without_secrets(&self, text: String) -> String {
        match self.secrets.redact(&text) {
            Cow::Owned(clean) => clean,
            Cow::Borrowed(_) => text,
        }
    }

    fn failure(&self, step: &str, answer: &Answer) -> ConnectError {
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
                match self.without_secrets(self.upstream.last_words()) {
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

impl Listener for Connection {
    fn hear(self: Arc<Self>, message: Message) -> Boxed<'static, ()> {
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
        self.tools().to_vec()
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
        let upstream = &self.0.upstream;
        let id = upstream.own_id();
        // Progress extends the deadline, and a server sends it only to those who ask.
        let meta = ObjectEdit::of(self.greeting().meta.as_deref().and_then(|meta| Node::parse(meta).ok()));
        let params = ObjectEdit::default()
            .set("name", quote(&call.tool.name))
            .set("arguments", call.arguments.as_str())
            .set("_meta", meta.set("progressToken", id.as_str()).finish());
        let request = Message::request(&id, "tools/call", &params.finish());
        let request = telemetry::pass_on(request, upstream.transport().is_remote());
        let (answer, server_log) = upstream.call(request, Patience::for_call(call, timeout)).await;
        let response = match answer.map(Message::into_result) {
            Ok(Ok((_, result, _))) if asks_for_input(&result) => unanswerable(call, result),
            Ok(Ok((_, result, _))) => Response::Mcp(self.0.without_secrets(result)),
            Ok(Err(error)) => Response::RpcError(self.0.without_secrets(error)),
            Err(fault) => Response::Fault(fault),
        };
        Ok(Reply { response, server_log })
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
