//! Makes the audit's calls. Nothing can be called without a [`Target`], and only this file makes those.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use toolsight_core::classify::ServerLog;
use toolsight_core::config::Config;
use toolsight_core::contract::Contract;
use toolsight_core::{Basis, Call, Fault, Response, Status, Tool, Verdict};

use super::parameter::Arguments;
use super::sample::{Purpose, Sample};
use crate::backends::declared::DeclaredTool;
use crate::mcp::{Client, ConnectError, Transport};
use crate::{Reply, Run, RunOptions, Secrets, Source, read_back};

/// How long a probe may go without an answer or progress, unless the owner sets a timeout.
const USUAL_PATIENCE: Duration = Duration::from_secs(15);
/// Lets a `toolsight wrap` with the same timeout answer first.
const GRACE: Duration = Duration::from_secs(1);
/// Progress extends a probe up to this many deadlines.
const MOST_DEADLINES: u32 = 3;

/// Why a tool is skipped that the user could allow.
pub const UNMARKED: &str = "not marked read-only";

pub(super) struct Caller {
    pub config: Arc<Config>,
    run: Run,
    server: Option<Server>,
}

struct Server {
    transport: Arc<dyn Transport>,
    client: Client,
    /// A server that hung or died on one probe must not fail the next for it.
    is_spoilt: bool,
}

/// A tool that may be called.
pub(super) struct Target {
    pub tool: Arc<Tool>,
    declared: Option<DeclaredTool>,
}

impl Caller {
    pub async fn connect(
        config: Arc<Config>,
        secrets: Secrets,
        transport: Option<Arc<dyn Transport>>,
    ) -> Result<Self, ConnectError> {
        let run =
            Run::new(RunOptions { config: unguarded(&config).into(), secrets, ..RunOptions::default() });
        let server = match transport {
            Some(transport) => {
                transport.add_secrets_to(run.secrets());
                let connected = Client::connect(transport.clone()).await;
                let client = connected.map_err(|error| error.without(run.secrets()))?;
                Some(Server { transport, client, is_spoilt: false })
            }
            None => None,
        };
        Ok(Self { config, run, server })
    }

    pub fn client(&self) -> Option<&Client> {
        self.server.as_ref().map(|server| &server.client)
    }

    /// The server's tools, then the declared ones that it does not list.
    pub fn tool_names(&self) -> Vec<String> {
        let is_ours = |tool: &Tool| tool.description == read_back::tool("").description;
        let listed = self.client().into_iter().flat_map(Client::tools).filter(|tool| !is_ours(tool));
        let mut names: Vec<String> = Vec::new();
        for name in listed.map(|tool| tool.name.clone()).chain(self.config.declared_names().map(String::from))
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The name of the server that lists this tool.
    pub fn server_of(&self, name: &str) -> Option<&str> {
        self.client()
            .filter(|client| client.tools().iter().any(|it| it.name == name))
            .map(Client::server_name)
    }

    pub fn is_hidden(&self, name: &str) -> bool {
        self.run.is_hidden(name)
    }

    /// The tool, if it is read-only or the user has named it; or else why it must not be called.
    pub fn target(&self, name: &str, is_named: bool) -> Result<Target, String> {
        let listed: Vec<_> =
            self.client().into_iter().flat_map(Client::tools).filter(|it| it.name == name).collect();
        // Of two tools with one name, the server may run either.
        let listed = listed.iter().find(|tool| !tool.is_read_only()).or(listed.first());
        let tool = match listed {
            Some(tool) => tool.clone(),
            None if self.config.declares(name) => self.config.tool(name).declared_tool(name).into(),
            None => return Err("there is no such tool".to_owned()),
        };
        let tool = Contract::new(self.config.clone(), tool).tool().clone();
        if self.is_hidden(name) {
            return Err("hidden by a rule".to_owned());
        }
        if !tool.is_read_only() && !is_named {
            return Err(UNMARKED.to_owned());
        }
        let declared = listed.is_none().then(|| DeclaredTool::load(&self.run, name));
        Ok(Target { tool, declared: declared.transpose().map_err(|mistake| mistake.to_string())? })
    }

    pub fn patience(&self, name: &str) -> Duration {
        self.config.tool(name).timeout.or(self.config.timeout).unwrap_or(USUAL_PATIENCE)
    }

    /// Makes one call, or says why there is no answer to judge.
    pub async fn call(
        &mut self,
        target: &Target,
        purpose: Purpose,
        arguments: &Arguments,
    ) -> Result<Sample, String> {
        let call = Call::new(target.tool.clone(), serde_json::Value::from(arguments.clone()));
        let patience = self.patience(&call.tool.name) + GRACE;
        let (call, reply) = match (&target.declared, &mut self.server) {
            (Some(declared), _) => exchange(&self.run, declared, call, patience).await,
            (None, Some(server)) => {
                exchange(&self.run, &server.fresh().await?.for_probes(), call, patience).await
            }
            (None, None) => return Err("there is no server".to_owned()),
        };
        let sample = Sample::new(&self.config, purpose, call, reply);
        if let Some(server) = self.server.as_mut().filter(|_| target.declared.is_none()) {
            server.is_spoilt =
                matches!(sample.response, Response::Fault(_)) || sample.plain.status == Status::Timeout;
        }
        match &sample.response {
            Response::Stated(verdict, _) => {
                Err(verdict.message.clone().unwrap_or_else(|| verdict.status.to_string()))
            }
            Response::Fault(Fault::Unreachable { detail }) => {
                Err(format!("It could not be reached: {detail}"))
            }
            _ => Ok(sample),
        }
    }

    pub async fn close(&self) {
        if let Some(client) = self.client() {
            client.close().await;
        }
    }
}

impl Server {
    async fn fresh(&mut self) -> Result<&Client, String> {
        if self.is_spoilt {
            self.client.close().await;
            let client = Client::connect(self.transport.clone()).await;
            self.client = client.map_err(|_| "The server did not start again.")?;
            self.is_spoilt = false;
        }
        Ok(&self.client)
    }
}

/// The config without what would refuse, repair or repeat a probe. The operator's rules stay.
pub(super) fn unguarded(config: &Config) -> Config {
    let mut config = Config { validate_arguments: Some(false), retries: 0, ..config.clone() };
    for own in config.tools.values_mut() {
        (own.validate_arguments, own.input_schema, own.retries) = (None, None, None);
        own.required.clear();
    }
    config
}

/// The call and its reply, both without their secrets.
async fn exchange<S>(run: &Run, source: &S, call: Call, patience: Duration) -> (Call, Reply)
where
    S: Source<Interim = Infallible>,
{
    let (tool, tap) = (call.tool.clone(), Tap { source, patience, log: OnceLock::new() });
    let Ok(observed) = run.call(&tap, call).await;
    let log = tap.log.into_inner().unwrap_or_default();
    let server_log = ServerLog { text: run.secrets().redact(&log.text).into_owned(), ..log };
    (Call::new(tool, observed.observation.arguments), Reply { server_log, ..observed.response.into() })
}

/// Gives a source the audit's deadline, and keeps what its server logged.
struct Tap<'a, S> {
    source: &'a S,
    patience: Duration,
    log: OnceLock<ServerLog>,
}

impl<S: Source<Interim = Infallible>> Source for Tap<'_, S> {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, _: Duration) -> Result<Reply, Infallible> {
        let answer =
            tokio::time::timeout(self.patience * MOST_DEADLINES, self.source.invoke(call, self.patience));
        let Ok(Ok(reply)) = answer.await else {
            let verdict = Verdict::new(Status::Timeout, Basis::Protocol, "deadline");
            let verdict = verdict.with_message("It was still reporting progress when we stopped waiting.");
            return Ok(Response::Stated(verdict.into(), None).into());
        };
        self.log.get_or_init(|| reply.server_log.clone());
        Ok(reply)
    }
}
