//! Maps tool names to backends, for every front end.
//!
//! A [`Router`] has the one list of tools, the one tool that reads stored results, and the one answer to a name
//! that nothing has. A server that is given names which it may not have listed, as under `wrap` and `call`, is
//! the front end's default route: it gets what [`Router::find`] does not know.

mod backend;
mod refusal;
mod route;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

pub use backend::Backend;
use backend::Fixed;
pub(crate) use backend::OneTool;
pub use route::Route;
use route::Target;
use toolsight_core::config::ConfigError;
use toolsight_core::contract::{self, Contract};
use toolsight_core::fit::ReadBack;
use toolsight_core::json::RawJson;
use toolsight_core::{Call, Observation, Response, Tool, portable_name};

use crate::{Mode, Run, read_back};

/// A run's tools. A clone has the backends added so far, and shares the run.
#[derive(Clone, Debug)]
pub struct Router {
    run: Run,
    /// Each with the prefix of its tools' names. Of two tools with one name, the first is called.
    backends: Vec<(String, Arc<dyn Backend>)>,
    read_tool: OnceLock<Option<Arc<Tool>>>,
}

/// Why a tool could not be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolboxError {
    /// Another tool has this name, or one that model APIs spell the same.
    #[error("two tools are named {0:?}; rename one, or give one's server a prefix")]
    NameTaken(String),
    /// The tool's name is empty.
    #[error("a tool needs a name")]
    Nameless,
    /// The function's argument cannot be read from a JSON object.
    #[error("the arguments of {0:?} are not an object; take a struct with named fields, or `()` for none")]
    NotAnObject(String),
    /// A declared tool cannot be loaded, most often because an environment variable is not set.
    #[error(transparent)]
    Declaration(#[from] ConfigError),
}

/// Whose stored results a caller may read back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadScope {
    /// Those of every run: the caller owns the store.
    Store,
    /// Only those of the router's run.
    Run,
}

impl Router {
    /// A router with no tools.
    pub fn new(run: Run) -> Self {
        Self { run, backends: Vec::new(), read_tool: OnceLock::new() }
    }

    /// The same backends, for another run.
    pub(crate) fn for_run(&self, run: Run) -> Self {
        Self { backends: self.backends.clone(), ..Self::new(run) }
    }

    /// The run that every call goes through.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Adds every tool of a backend with `prefix` before its name, or none if one's name is taken.
    pub fn add(&mut self, prefix: &str, backend: Arc<dyn Backend>) -> Result<(), ToolboxError> {
        let mut taken: HashSet<_> = self.routes().map(|route| portable_name(&route.tool.name)).collect();
        for Route { tool, .. } in routes_to(prefix, &backend) {
            if tool.name.is_empty() {
                return Err(ToolboxError::Nameless);
            }
            if !taken.insert(portable_name(&tool.name)) {
                return Err(ToolboxError::NameTaken(portable_name(&tool.name)));
            }
        }
        self.push(prefix, backend);
        Ok(())
    }

    /// Adds a backend whose names are known to be sound, or need not suit a model API.
    pub fn push(&mut self, prefix: &str, backend: Arc<dyn Backend>) {
        self.backends.push((prefix.to_owned(), backend));
    }

    /// Gives the tool of this name a fixed response. A tool that is here already keeps its own definition.
    pub(crate) fn fix_response(&mut self, tool: Tool, response: Response) {
        let fixed = |tool| Arc::new(OneTool { tool, source: Fixed(response.clone()) });
        let mut backends: Vec<Arc<dyn Backend>> = Vec::new();
        for Route { tool: listed, target } in self.backend_routes() {
            match target {
                Target::Backend(source) if listed.name != tool.name => {
                    backends.push(Arc::new(OneTool { tool: listed, source }));
                }
                _ => backends.push(fixed(listed)),
            }
        }
        backends.push(fixed(tool.into()));
        self.backends = backends.into_iter().map(|backend| (String::new(), backend)).collect();
    }

    /// The tool that reads stored results, if there are any to read. The first call names it after `server`,
    /// avoiding the router's names and those for which `is_taken` holds.
    pub fn offer_read_back(&self, server: &str, is_taken: impl Fn(&str) -> bool) -> Option<&Arc<Tool>> {
        let make = || {
            let options = self.run.options();
            if options.store.is_none() || options.mode == Mode::DryRun {
                return None;
            }
            let mut tool = read_back::tool(server);
            if is_taken(&tool.name) || self.routes().any(|route| route.tool.name == tool.name) {
                tool = read_back::tool(&format!("toolsight {server}"));
            }
            let tool = Some(Arc::new(tool)).filter(|tool| !self.run.is_hidden(&tool.name));
            let way = tool.as_ref().map_or(ReadBack::Unavailable, |tool| ReadBack::Tool(tool.name.clone()));
            self.run.offer_read_back(way);
            tool
        };
        self.read_tool.get_or_init(make).as_ref()
    }

    /// The tools as a model should see them.
    pub fn tools(&self) -> Vec<Tool> {
        let listed = self.routes().filter(|route| !self.run.is_hidden(&route.tool.name));
        let described = listed.map(|Route { tool, target }| match target {
            Target::ReadBack => Tool::clone(&tool),
            Target::Backend(_) => {
                let description = self.describe(&tool).unwrap_or_else(|| tool.description.clone());
                let contract = Contract::new(self.run.options().config.clone(), tool);
                Tool { description, ..Tool::clone(contract.tool()) }
            }
        });
        described.collect()
    }

    /// The backends' tools as they define them, hidden ones included.
    pub(crate) fn definitions(&self) -> Vec<Arc<Tool>> {
        self.backend_routes().map(|route| route.tool).collect()
    }

    /// The description to list for a tool, with its "Returns:" line; `None` if it is unchanged.
    pub(crate) fn describe(&self, tool: &Tool) -> Option<String> {
        contract::describe(tool, self.run.options().config.tool(&tool.name))
    }

    /// The route of the tool with this name, or of the one that model APIs know by it.
    pub fn find(&self, name: &str) -> Option<Route> {
        let exact = self.backends.iter().find_map(|(prefix, backend)| {
            let own_name = name.strip_prefix(prefix)?;
            let tool = backend.tools().into_iter().find(|tool| tool.name == own_name)?;
            Some(Route::new(prefix, tool, backend.clone()))
        });
        let is_named = |route: &Route| route.tool.name == name || portable_name(&route.tool.name) == name;
        exact.or_else(|| self.routes().find(is_named))
    }

    /// The same, and for any other name a route that refuses it and suggests one that exists.
    pub fn route(&self, name: &str) -> Route {
        self.find(name).unwrap_or_else(|| Route::refusing(name, refusal::unknown_tool(name, &self.tools())))
    }

    /// Makes one call.
    pub async fn call(&self, route: Route, arguments: RawJson, scope: ReadScope) -> Observation {
        let (run, call) = (&self.run, Call::new(route.tool, arguments));
        match route.target {
            Target::ReadBack => {
                let may_read = |owner: &str| scope == ReadScope::Store || owner == run.id();
                run.traced(call, |call| read_back::answer_within(run, call, may_read)).await
            }
            Target::Backend(source) => {
                let Ok(observed) = run.call(&source, call).await;
                observed.observation
            }
        }
    }

    /// Makes one call from a model's own text. An unknown name and malformed arguments are observations too.
    pub async fn call_with_text(&self, name: &str, text: &str) -> Observation {
        let (route, arguments) = match (refusal::read_arguments(text), self.find(name)) {
            (Ok(arguments), found) => (found.unwrap_or_else(|| self.route(name)), arguments),
            (Err(refusal), Some(route)) => {
                (Route::refusing(&route.tool.name, *refusal), RawJson::parse_or_string(text))
            }
            (Err(_), None) => (self.route(name), RawJson::parse_or_string(text)),
        };
        self.call(route, arguments, ReadScope::Store).await
    }

    fn backend_routes(&self) -> impl Iterator<Item = Route> {
        let mut seen = HashSet::new();
        let routes = self.backends.iter().flat_map(|(prefix, backend)| routes_to(prefix, backend));
        routes.filter(move |route| seen.insert(route.tool.name.clone()))
    }

    fn routes(&self) -> impl Iterator<Item = Route> {
        self.backend_routes().chain(self.read_tool.get().cloned().flatten().map(Route::read_back))
    }
}

/// A server that lists a tool twice still has only one.
fn routes_to(prefix: &str, backend: &Arc<dyn Backend>) -> impl Iterator<Item = Route> {
    let mut seen = HashSet::new();
    let tools = backend.tools().into_iter().filter(move |tool| seen.insert(tool.name.clone()));
    tools.map(move |tool| Route::new(prefix, tool, backend.clone()))
}
