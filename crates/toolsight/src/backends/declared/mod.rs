//! The HTTP endpoints and commands that a config declares as tools.

mod argv;
mod exchange;
mod request;
mod tools;
mod values;
mod variables;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use exchange::Sender;
use request::Endpoint;
pub use tools::DeclaredTools;
use toolsight_core::config::declared::{CommandConfig, Inputs, KeyPath, Mistake};
use toolsight_core::config::{Config, ConfigError};
use toolsight_core::{Call, Response, Tool};
use values::{Refusal, Values};
use variables::Variables;

use crate::{Reply, Run, Secrets, Source};

const UNDECLARED: &str = "add `http` or `command`";

/// A tool from the config, with its environment variables read.
pub struct DeclaredTool {
    tool: Arc<Tool>,
    inputs: Inputs,
    variables: Variables,
    action: Action,
}

enum Action {
    Http { endpoint: Box<Endpoint>, sender: Arc<Sender>, secrets: Secrets },
    Command(CommandConfig),
}

impl DeclaredTool {
    /// One tool, which loads even if another's variables are not set.
    pub fn load(run: &Run, name: &str) -> Result<Self, ConfigError> {
        let tools = DeclaredTools::load_needing(run, |other| other == name)?.tools;
        let undeclared = || run.options().config.locate(KeyPath::of_tool(name).mistake(UNDECLARED));
        tools.into_iter().find(|declared| declared.tool.name == name).ok_or_else(undeclared)
    }

    /// An HTTP tool aimed at a stand-in for its server; `None` for any other name. It reads no
    /// environment variable, and sends none of the declared headers.
    pub fn aimed_at(config: &Config, name: &str, stand_in: SocketAddr) -> Option<Self> {
        let own = config.tool(name);
        let endpoint = Box::new(Endpoint::stand_in(own, own.http.as_ref()?, stand_in)?);
        Some(Self {
            tool: own.declared_tool(name).into(),
            inputs: own.inputs.clone(),
            variables: Variables::default(),
            action: Action::Http { endpoint, sender: Arc::default(), secrets: Secrets::default() },
        })
    }

    fn new(run: &Run, name: &str, sender: Arc<Sender>) -> Result<Self, Mistake> {
        let (own, secrets) = (run.options().config.tool(name), run.secrets().clone());
        // A config that was built in code has not been checked yet.
        own.check_declaration(name)?;
        let variables = Variables::read(name, own, &secrets)?;
        let action = match (&own.http, &own.command) {
            (Some(http), _) => {
                let endpoint = Box::new(Endpoint::new(name, own, http, &variables, &secrets)?);
                Action::Http { endpoint, sender, secrets }
            }
            (None, Some(command)) => {
                for (name, value) in &command.env {
                    value.as_text().inspect(|value| variables::add_written(name, value, &secrets));
                }
                Action::Command(command.clone())
            }
            (None, None) => return Err(KeyPath::of_tool(name).mistake(UNDECLARED)),
        };
        Ok(Self { tool: own.declared_tool(name).into(), inputs: own.inputs.clone(), variables, action })
    }

    pub fn tool(&self) -> &Arc<Tool> {
        &self.tool
    }

    async fn answer(&self, call: &Call, timeout: Duration) -> Result<Reply, Refusal> {
        let values = Values::new(&self.inputs, &self.variables, &call.arguments)?;
        Ok(match &self.action {
            Action::Http { endpoint, sender, secrets } => {
                sender.exchange(endpoint.request(values)?, call, timeout, secrets).await.into()
            }
            Action::Command(config) => argv::run(argv::build(config, values)?, call, timeout).await,
        })
    }
}

impl Source for DeclaredTool {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        Ok(self.answer(call, timeout).await.unwrap_or_else(|refusal| Response::from(refusal).into()))
    }
}

/// Only the name, since the rest holds credentials.
impl std::fmt::Debug for DeclaredTool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("DeclaredTool").field(&self.tool.name).finish()
    }
}
