//! Functions, servers and declared tools behind one `call`.

mod entry;
mod function;
mod outcome;
mod refusal;
mod schema;
mod stand_in;

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};

use entry::Entry;
use function::Function;
use futures_util::future::join_all;
pub use outcome::{Outcome, Returned, observe};
pub(crate) use refusal::unknown_tool;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolsight_core::config::{Config, ConfigError};
use toolsight_core::contract::Contract;
use toolsight_core::fit::ReadBack;
use toolsight_core::json::RawJson;
use toolsight_core::{Call, Observation, Observations, Tool, portable_name};

use crate::backends::declared::DeclaredTool;
use crate::mcp::Client;
use crate::{Run, RunOptions, Source, read_back};

/// An agent's tools. Every call gives an [`Observation`], whatever goes wrong.
///
/// Calls need a Tokio runtime. A clone has the tools added so far, and shares the run and the history.
#[derive(Clone, Debug)]
pub struct Toolbox {
    run: Run,
    entries: Vec<Entry>,
    servers: Vec<Client>,
    /// Reads stored results, if there is a store.
    read_tool: Option<Arc<Tool>>,
    history: Arc<Mutex<Observations>>,
}

/// Why a tool could not be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolboxError {
    #[error("two tools are named {0:?}; rename one, or give one's server a prefix")]
    NameTaken(String),
    #[error("a tool needs a name")]
    Nameless,
    #[error("the arguments of {0:?} are not an object; take a struct with named fields, or `()` for none")]
    NotAnObject(String),
    /// A declared tool cannot be loaded, most often because an environment variable is not set.
    #[error(transparent)]
    Declaration(#[from] ConfigError),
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

    /// A toolbox with contracts and rules. It starts with the tools that the config declares.
    pub fn with_config(config: Config) -> Result<Self, ToolboxError> {
        Self::with_options(RunOptions { config: Arc::new(config), ..RunOptions::default() })
    }

    /// The same, with every option. A store adds the tool that reads back what was cut.
    pub fn with_options(options: RunOptions) -> Result<Self, ToolboxError> {
        let run = Run::new(options);
        let declared = DeclaredTool::load_all(&run)?;
        let read_tool = run.options().store.as_ref().map(|_| Arc::new(read_back::tool("toolsight")));
        let read_tool = read_tool.filter(|tool| !run.is_hidden(&tool.name));
        run.offer_read_back(
            read_tool.as_ref().map_or(ReadBack::Unavailable, |it| ReadBack::Tool(it.name.clone())),
        );
        let mut toolbox = Self { read_tool, ..Self::empty(run) };
        toolbox.add_entries(declared.into_iter().map(|it| Entry::new(it.tool().clone(), it)).collect())?;
        Ok(toolbox)
    }

    fn empty(run: Run) -> Self {
        Self { run, entries: Vec::new(), servers: Vec::new(), read_tool: None, history: Arc::default() }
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
        self.add_entries(vec![Entry::new(tool.into(), source)])
    }

    /// Adds every tool of an MCP server, or none if one's name is taken.
    pub fn add_server(&mut self, client: Client) -> Result<&mut Self, ToolboxError> {
        self.add_server_as("", client)
    }

    /// The same, with `prefix` before each name: `"crm_"` makes `crm_search`, also for contracts and rules.
    pub fn add_server_as(&mut self, prefix: &str, client: Client) -> Result<&mut Self, ToolboxError> {
        // A server that lists a tool twice still has only one.
        let mut seen = HashSet::new();
        let tools = client.tools().iter().filter(|tool| seen.insert(&tool.name));
        let entries =
            tools.map(|tool| Entry::renamed(format!("{prefix}{}", tool.name), tool, client.clone()));
        self.add_entries(entries.collect())?.servers.push(client);
        Ok(self)
    }

    fn add_entries(&mut self, entries: Vec<Entry>) -> Result<&mut Self, ToolboxError> {
        let mut taken: HashSet<_> =
            self.entries.iter().map(|entry| portable_name(&entry.tool.name)).collect();
        taken.extend(self.read_tool.iter().map(|tool| tool.name.clone()));
        for name in entries.iter().map(|entry| &entry.tool.name) {
            if name.is_empty() {
                return Err(ToolboxError::Nameless);
            }
            if !taken.insert(portable_name(name)) {
                return Err(ToolboxError::NameTaken(portable_name(name)));
            }
        }
        self.entries.extend(entries);
        Ok(self)
    }

    /// The tools as a model should see them. [`ModelApi::tools`](crate::ModelApi::tools) takes the list.
    pub fn tools(&self) -> Vec<Tool> {
        let visible = self.entries.iter().filter(|entry| !self.run.is_hidden(&entry.tool.name));
        let described = visible.map(|entry| {
            let contract = Contract::new(self.run.options().config.clone(), entry.tool.clone());
            let description =
                self.run.describe(&entry.tool).unwrap_or_else(|| entry.tool.description.clone());
            Tool { description, ..Tool::clone(contract.tool()) }
        });
        described.chain(self.read_tool.as_deref().cloned()).collect()
    }

    /// Makes one call. `arguments` is the model's own text, or a JSON value. An unknown name and
    /// malformed arguments are observations too.
    pub async fn call(&self, name: &str, arguments: impl Display) -> Observation {
        let observation = self.answer(name, arguments.to_string()).await;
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
        let answers = calls.into_iter().map(|(name, text)| async move { self.answer(&name, text).await });
        let observations = join_all(answers).await;
        let mut history = self.lock_history();
        observations.iter().cloned().for_each(|observation| history.push(observation));
        observations
    }

    async fn answer(&self, name: &str, text: String) -> Observation {
        let read = refusal::read_arguments(&text);
        let arguments = read.as_ref().map_or_else(|_| RawJson::parse_or_string(&text), RawJson::clone);
        let read_tool = self.read_tool.as_ref().filter(|tool| tool.name == name);
        let entry = match (self.find(name), read) {
            (_, Ok(_)) if let Some(tool) = read_tool => {
                return read_back::answer(&self.run, Call::new(tool.clone(), arguments)).await;
            }
            (_, Err(refusal)) if read_tool.is_some() => Entry::refusing(name, *refusal),
            (Some(entry), Ok(_)) => entry.clone(),
            (Some(entry), Err(refusal)) => Entry::refusing(&entry.tool.name, *refusal),
            (None, _) => Entry::refusing(name, refusal::unknown_tool(name, &self.tools())),
        };
        let Ok(observed) = self.run.call(&entry, Call::new(entry.tool.clone(), arguments)).await;
        observed.observation
    }

    /// The tool with this name, or the one that model APIs know by it.
    fn find(&self, name: &str) -> Option<&Entry> {
        let exact = self.entries.iter().find(|entry| entry.tool.name == name);
        exact.or_else(|| self.entries.iter().find(|entry| portable_name(&entry.tool.name) == name))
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
        &self.run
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
