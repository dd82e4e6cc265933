//! Makes the audit's calls. Nothing can be called without a [`Target`], and only this file makes those.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use toolsight_core::classify::ServerLog;
use toolsight_core::config::Config;
use toolsight_core::contract::Contract;
use toolsight_core::{Basis, Call, Fault, Response, Status, Tool, Verdict};

use super::parameter::Arguments;
use super::sample::{Purpose, Sample};
use crate::backends::declared::DeclaredTool;
use crate::mcp::{Client, ConfiguredServer, ConnectError, Transport};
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
    servers: Vec<Server>,
}

/// The servers whose tools are called.
#[derive(Clone, Debug)]
pub enum Servers {
    /// One that the user has named. Its tools keep their own names.
    Given(Arc<dyn Transport>),
    /// Those of the config, if any. Their tools have their prefixes, as they do in contracts.
    Configured(Vec<ConfiguredServer>),
}

struct Server {
    /// The name and the prefix that the config gives it.
    configured: Option<(String, String)>,
    transport: Arc<dyn Transport>,
    client: Client,
    /// A server that hung or died on one probe must not fail the next for it.
    is_spoilt: bool,
}

/// A tool that may be called.
pub(super) struct Target {
    pub tool: Arc<Tool>,
    owner: Owner,
}

enum Owner {
    Config(DeclaredTool),
    /// The server's place among ours, and its own name for the tool.
    Server(usize, String),
}

impl Caller {
    pub async fn connect(
        config: Arc<Config>,
        secrets: Secrets,
        servers: Servers,
    ) -> Result<Self, ConnectError> {
        let run =
            Run::new(RunOptions { config: unguarded(&config).into(), secrets, ..RunOptions::default() });
        let wanted = match servers {
            Servers::Given(transport) => vec![(None, transport)],
            Servers::Configured(all) => {
                all.into_iter().map(|it| (Some((it.name, it.prefix)), it.transport)).collect()
            }
        };
        let connect = async |(configured, transport): (_, Arc<dyn Transport>)| {
            transport.add_secrets_to(run.secrets());
            let client =
                Client::connect(transport.clone()).await.map_err(|error| error.without(run.secrets()))?;
            Ok(Server { configured, transport, client, is_spoilt: false })
        };
        let connected: Vec<Result<_, ConnectError>> = join_all(wanted.into_iter().map(connect)).await;
        let failure = connected.iter().find_map(|server| server.as_ref().err().cloned());
        let caller = Self { config, run, servers: connected.into_iter().flatten().collect() };
        if let Some(failure) = failure {
            caller.close().await;
            return Err(failure);
        }
        Ok(caller)
    }

    /// The client of the server that the user has named.
    pub fn given(&self) -> Option<&Client> {
        self.servers.first().filter(|server| server.configured.is_none()).map(|server| &server.client)
    }

    /// Each tool of each server: its name here, the server's place, and its definition.
    fn listed(&self) -> impl Iterator<Item = (String, usize, Arc<Tool>)> {
        self.servers.iter().enumerate().flat_map(|(place, server)| {
            let prefix = server.configured.as_ref().map_or("", |(_, prefix)| prefix);
            server.client.tools().into_iter().map(move |tool| (format!("{prefix}{}", tool.name), place, tool))
        })
    }

    /// The servers' tools, then the declared ones that they do not list.
    pub fn tool_names(&self) -> Vec<String> {
        let is_ours = |tool: &Tool| tool.description == read_back::tool("").description;
        let listed = self.listed().filter(|(.., tool)| !is_ours(tool));
        let mut names: Vec<String> = Vec::new();
        for name in listed.map(|(name, ..)| name).chain(self.config.declared_names().map(String::from)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The name of the server that lists this tool.
    pub fn server_of(&self, name: &str) -> Option<&str> {
        let server = &self.servers[self.listed().find(|(listed, ..)| listed == name)?.1];
        Some(server.configured.as_ref().map_or(server.client.server_name(), |(name, _)| name))
    }

    pub fn is_hidden(&self, name: &str) -> bool {
        self.run.is_hidden(name)
    }

    /// The tool, if it is read-only or the user has named it; or else why it must not be called.
    pub fn target(&self, name: &str, is_named: bool) -> Result<Target, String> {
        // Of two tools with one name, the server may run either.
        let listed =
            self.listed().filter(|(listed, ..)| listed == name).min_by_key(|(.., tool)| tool.is_read_only());
        let tool = match &listed {
            Some((_, place, tool)) => match &self.servers[*place].configured {
                Some((server, prefix)) => tool.on_server(server, prefix).into(),
                None => tool.clone(),
            },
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
        let owner = match listed {
            Some((_, place, own)) => Owner::Server(place, own.name.clone()),
            None => {
                Owner::Config(DeclaredTool::load(&self.run, name).map_err(|mistake| mistake.to_string())?)
            }
        };
        Ok(Target { tool, owner })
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
        let (call, reply) = match &target.owner {
            Owner::Config(declared) => exchange(&self.run, declared, &target.tool.name, call, patience).await,
            Owner::Server(place, own) => {
                let client = self.servers[*place].fresh().await?.for_probes();
                exchange(&self.run, &client, own, call, patience).await
            }
        };
        let sample = Sample::new(&self.config, purpose, call, reply);
        if let Owner::Server(place, _) = target.owner {
            self.servers[place].is_spoilt =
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
        join_all(self.servers.iter().map(|server| server.client.close())).await;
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

/// The call and its reply, both without their secrets. `own_name` is the tool's name at its source.
async fn exchange<S>(run: &Run, source: &S, own_name: &str, call: Call, patience: Duration) -> (Call, Reply)
where
    S: Source<Interim = Infallible>,
{
    let (tool, tap) = (call.tool.clone(), Tap { source, own_name, patience, log: OnceLock::new() });
    let Ok(observed) = run.call(&tap, call).await;
    let log = tap.log.into_inner().unwrap_or_default();
    let server_log = ServerLog { text: run.secrets().redact(&log.text).into_owned(), ..log };
    (Call::new(tool, observed.observation.arguments), Reply { server_log, ..observed.response.into() })
}

/// Gives a source the audit's deadline, and keeps what its server logged.
struct Tap<'a, S> {
    source: &'a S,
    own_name: &'a str,
    patience: Duration,
    log: OnceLock<ServerLog>,
}

impl<S: Source<Interim = Infallible>> Source for Tap<'_, S> {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, _: Duration) -> Result<Reply, Infallible> {
        let call = Call::new(
            Tool { name: self.own_name.to_owned(), ..Tool::clone(&call.tool) },
            call.arguments.clone(),
        );
        let answer =
            tokio::time::timeout(self.patience * MOST_DEADLINES, self.source.invoke(&call, self.patience));
        let Ok(Ok(reply)) = answer.await else {
            let verdict = Verdict::new(Status::Timeout, Basis::Protocol, "deadline");
            let verdict = verdict.with_message("It was still reporting progress when we stopped waiting.");
            return Ok(Response::Stated(verdict.into(), None).into());
        };
        self.log.get_or_init(|| reply.server_log.clone());
        Ok(reply)
    }
}
