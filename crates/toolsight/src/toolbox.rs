//! Functions, servers and declared tools behind one `call`.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolsight_core::config::Config;
use toolsight_core::{Observation, Observations, Tool};

use crate::backends::declared::DeclaredTools;
use crate::backends::function::{Function, schema};
use crate::mcp::{Client, ConfiguredServer};
use crate::router::{OneTool, Router};
use crate::{Approver, Outcome, Returned, Run, RunOptions, Source, ToolboxError};

/// An agent's tools. Every call gives an [`Observation`], whatever goes wrong.
///
/// Calls need a Tokio runtime. A clone has the tools added so far, and shares the run and the history.
#[derive(Clone, Debug)]
pub struct Toolbox {
    pub(crate) router: Router,
    servers: Vec<Client>,
    history: Arc<Mutex<Observations>>,
}

impl Default for Toolbox {
    fn default() -> Self {
        Self::empty(Run::new(RunOptions::default()))
    }
}

impl Toolbox {
    /// An empty toolbox with the default settings and no store.
    pub fn new() -> Self {
        Self::default()
    }

    /// A toolbox with contracts and rules. It starts with the tools that the config declares, and
    /// [`start_servers`](Self::start_servers) adds those of its servers.
    pub fn with_config(config: Config) -> Result<Self, ToolboxError> {
        Self::with_options(RunOptions { config: Arc::new(config), ..RunOptions::default() })
    }

    /// The same, with every option. A store adds the tool that reads back what was cut.
    pub fn with_options(options: RunOptions) -> Result<Self, ToolboxError> {
        let mut toolbox = Self::empty(Run::new(options));
        let declared = DeclaredTools::load(toolbox.run())?;
        toolbox.router.offer_read_back("toolsight", |_| false);
        toolbox.router.add(Arc::new(declared))?;
        Ok(toolbox)
    }

    fn empty(run: Run) -> Self {
        Self { router: Router::new(run), servers: Vec::new(), history: Arc::default() }
    }

    /// Adds a function, which may block. Schemas that `tool` lacks come from the function's types.
    ///
    /// A thread cannot be stopped, so a call that passes its deadline is reported and left to finish.
    pub fn add_fn<A, R>(
        &mut self,
        tool: impl Into<Tool>,
        function: impl Fn(A) -> Result<R, Outcome> + Send + Sync + 'static,
    ) -> Result<&mut Self, ToolboxError>
    where
        A: DeserializeOwned + JsonSchema,
        R: Returned,
    {
        self.add_source(with_schemas::<A, R>(tool.into())?, Function::blocking(function))
    }

    /// Adds an async function, which is dropped at its deadline.
    pub fn add_async_fn<A, R, F>(
        &mut self,
        tool: impl Into<Tool>,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Result<&mut Self, ToolboxError>
    where
        A: DeserializeOwned + JsonSchema + Send,
        R: Returned,
        F: Future<Output = Result<R, Outcome>> + Send,
    {
        self.add_source(with_schemas::<A, R>(tool.into())?, Function::spawning(function))
    }

    /// Adds a tool that a [`Source`] of your own answers.
    pub fn add_source(
        &mut self,
        tool: impl Into<Tool>,
        source: impl Source<Interim = Infallible> + Send + 'static,
    ) -> Result<&mut Self, ToolboxError> {
        self.router.add(Arc::new(OneTool { tool: Arc::new(tool.into()), source }))?;
        Ok(self)
    }

    /// Adds every tool of an MCP server, or none if one's name is taken.
    pub fn add_server(&mut self, client: Client) -> Result<&mut Self, ToolboxError> {
        self.add_server_as("", client)
    }

    /// The same, with `prefix` before each name: `"crm_"` makes `crm_search`, also for contracts and rules.
    pub fn add_server_as(&mut self, prefix: &str, client: Client) -> Result<&mut Self, ToolboxError> {
        self.add_client(client.clone().server_name(), prefix, client)
    }

    fn add_client(&mut self, name: &str, prefix: &str, client: Client) -> Result<&mut Self, ToolboxError> {
        self.router.add_server(name, prefix, Arc::new(client.clone()))?;
        self.servers.push(client);
        Ok(self)
    }

    /// Starts the config's `[servers]` side by side, and adds their tools. One that cannot be used costs only its
    /// own tools; the result has a sentence about each of those.
    pub async fn start_servers(&mut self) -> Vec<String> {
        let run = self.run().clone();
        let (config, secrets) = (&run.options().config, run.secrets());
        let start = |name: String| async move {
            let server = ConfiguredServer::load(config, &name).map_err(|error| error.to_string())?;
            server.transport.add_secrets_to(secrets);
            let client = Client::connect(server.transport).await.map_err(|error| error.to_string())?;
            Ok::<_, String>((server.prefix, client))
        };
        let mut failures = Vec::new();
        for (name, started) in
            config.servers.keys().zip(join_all(config.servers.keys().cloned().map(start)).await)
        {
            let add = |(prefix, client): (String, _)| {
                self.add_client(name, &prefix, client).map(drop).map_err(|it| it.to_string())
            };
            if let Err(reason) = started.and_then(add) {
                self.router.add_absent_server(name, &config.servers[name].prefix_for(name));
                failures.push(format!("the server {name} cannot be used: {}", secrets.redact(&reason)));
            }
        }
        failures
    }

    /// Says who is asked when a rule with `ask = true` would deny a call. Without an approver, it is denied.
    pub fn set_approver(&mut self, approver: Approver) -> &mut Self {
        self.router.set_approver(approver);
        self
    }

    /// The tools as a model should see them. [`ModelApi::tools`](crate::ModelApi::tools) takes the list.
    pub fn tools(&self) -> Vec<Tool> {
        self.router.tools()
    }

    /// Makes one call. `arguments` is the model's own text, or a JSON value. An unknown name and
    /// malformed arguments are observations too.
    pub async fn call(&self, name: &str, arguments: impl Display) -> Observation {
        let arguments = arguments.to_string();
        let observation = self.router.call_with_text(name, &arguments).await;
        self.lock_history().push(observation.clone());
        observation
    }

    /// Makes several calls at once. Their observations keep their order, also in the history.
    pub async fn call_many(
        &self,
        calls: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>,
    ) -> Vec<Observation> {
        let calls: Vec<_> =
            calls.into_iter().map(|(name, text)| (name.as_ref().to_owned(), text.to_string())).collect();
        let answers = calls
            .into_iter()
            .map(|(name, text)| async move { self.router.call_with_text(&name, &text).await });
        let observations = join_all(answers).await;
        let mut history = self.lock_history();
        observations.iter().cloned().for_each(|observation| history.push(observation));
        observations
    }

    /// A copy of the observations so far.
    pub fn history(&self) -> Observations {
        self.lock_history().clone()
    }

    /// The observations so far, which the toolbox then forgets. Rules and the store do not.
    pub fn take_history(&self) -> Observations {
        std::mem::take(&mut self.lock_history())
    }

    fn lock_history(&self) -> MutexGuard<'_, Observations> {
        crate::locking::lock(&self.history)
    }

    /// The run that every call goes through.
    pub fn run(&self) -> &Run {
        self.router.run()
    }

    /// Stops the MCP servers, and waits until they are gone.
    pub async fn close(&self) {
        join_all(self.servers.iter().map(Client::close)).await;
    }
}

fn with_schemas<A: JsonSchema, R: Returned>(tool: Tool) -> Result<Tool, ToolboxError> {
    let input_schema = tool.input_schema.or_else(schema::of_input::<A>);
    if input_schema.is_none() {
        return Err(ToolboxError::NotAnObject(tool.name));
    }
    Ok(Tool { input_schema, output_schema: tool.output_schema.or_else(R::output_schema), ..tool })
}
