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
use toolsight_core::policy::Reach;
use toolsight_core::{Call, Observation, Response, Tool, portable_name};

use crate::{Approver, FrontEnd, Run, read_back};

/// A run's tools. A clone has the backends added so far, and shares the run.
#[derive(Clone, Debug)]
pub struct Router {
    run: Run,
    /// Of two tools with one name, the first is called.
    mounts: Vec<Mount>,
    /// The servers that belong here, and are not running.
    absent: Reach,
    approver: Option<Approver>,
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

/// A backend, and how its tools are named.
#[derive(Clone, Debug)]
struct Mount {
    backend: Arc<dyn Backend>,
    /// The name of its server, and the prefix of its tools' names.
    server: Option<(String, String)>,
}

impl Mount {
    fn route(&self, tool: Arc<Tool>) -> Route {
        let route = Route::new(tool, self.backend.clone());
        match &self.server {
            Some((name, prefix)) => route.on_server(name, prefix),
            None => route,
        }
    }

    fn find(&self, name: &str) -> Option<Route> {
        let prefix = self.server.as_ref().map_or("", |(_, prefix)| prefix);
        Some(self.route(self.backend.find(name.strip_prefix(prefix)?)?))
    }

    /// A server that lists a tool twice still has only one.
    fn routes(&self) -> impl Iterator<Item = Route> {
        let mut seen = HashSet::new();
        let tools = self.backend.tools().into_iter().filter(move |tool| seen.insert(tool.name.clone()));
        tools.map(|tool| self.route(tool))
    }
}

impl Router {
    /// A router with no tools.
    pub fn new(run: Run) -> Self {
        Self { run, mounts: Vec::new(), absent: Reach::default(), approver: None, read_tool: OnceLock::new() }
    }

    /// The same backends and approver, for another run.
    pub(crate) fn for_run(&self, run: Run) -> Self {
        Self { run, read_tool: OnceLock::new(), ..self.clone() }
    }

    /// The run that every call goes through.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Says who is asked when a rule with `ask` would deny a call.
    pub fn set_approver(&mut self, approver: Approver) {
        self.approver = Some(approver);
    }

    /// Adds every tool of a backend, or none if one's name is taken.
    pub fn add(&mut self, backend: Arc<dyn Backend>) -> Result<(), ToolboxError> {
        self.mount(Mount { backend, server: None })
    }

    /// The same for the server `name`, with `prefix` before the names of its tools.
    pub(crate) fn add_server(
        &mut self,
        name: &str,
        prefix: &str,
        backend: Arc<dyn Backend>,
    ) -> Result<(), ToolboxError> {
        self.mount(Mount { backend, server: Some((name.to_owned(), prefix.to_owned())) })
    }

    /// Notes a server that belongs here and is not running. It makes no calls, so no rule can miss any.
    pub fn add_absent_server(&mut self, name: &str, prefix: &str) {
        self.absent.add(name, [format!("{prefix}*")]);
    }

    fn mount(&mut self, mount: Mount) -> Result<(), ToolboxError> {
        let mut taken: HashSet<_> = self.routes().map(|route| portable_name(&route.tool.name)).collect();
        for Route { tool, .. } in mount.routes() {
            if tool.name.is_empty() {
                return Err(ToolboxError::Nameless);
            }
            if !taken.insert(portable_name(&tool.name)) {
                return Err(ToolboxError::NameTaken(portable_name(&tool.name)));
            }
        }
        self.mounts.push(mount);
        Ok(())
    }

    /// Adds a backend whose names are known to be sound, or need not suit a model API.
    pub fn push(&mut self, backend: Arc<dyn Backend>) {
        self.mounts.push(Mount { backend, server: None });
    }

    /// The same for the server `name`, with `prefix` before the names of its tools.
    pub fn push_server(&mut self, name: &str, prefix: &str, backend: Arc<dyn Backend>) {
        self.mounts.push(Mount { backend, server: Some((name.to_owned(), prefix.to_owned())) });
    }

    /// Gives the tool of this name a fixed response. A tool that is here already keeps its own definition.
    pub(crate) fn fix_response(&mut self, tool: Tool, response: Response) {
        let tool = self.find_exact(&tool.name).map_or_else(|| tool.into(), |route| route.tool);
        self.mounts
            .insert(0, Mount { backend: Arc::new(OneTool { tool, source: Fixed(response) }), server: None });
    }

    /// The tool that reads stored results, if there are any to read. The first call names it after `server`,
    /// avoiding the router's names and those for which `is_taken` holds.
    pub fn offer_read_back(&self, server: &str, is_taken: impl Fn(&str) -> bool) -> Option<&Arc<Tool>> {
        self.offer_read_back_as(server, is_taken, |tool| ReadBack::Tool(tool.to_owned()))
    }

    /// The same, for a model that knows the tool by another name.
    pub(crate) fn offer_read_back_as(
        &self,
        server: &str,
        is_taken: impl Fn(&str) -> bool,
        way_back: impl Fn(&str) -> ReadBack,
    ) -> Option<&Arc<Tool>> {
        let make = || {
            let has_results = self.run.options().store.is_some() || self.run.cut_results().is_some();
            if !has_results || self.run.is_dry_run() {
                return None;
            }
            let mut tool = read_back::tool(server);
            if is_taken(&tool.name) || self.routes().any(|route| route.tool.name == tool.name) {
                tool = read_back::tool(&format!("toolsight {server}"));
            }
            let tool = Some(Arc::new(tool)).filter(|tool| !self.run.is_hidden(&tool.name));
            let way = tool.as_ref().map_or(ReadBack::Unavailable, |tool| way_back(&tool.name));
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

    /// The route of the tool with exactly this name.
    pub(crate) fn find_exact(&self, name: &str) -> Option<Route> {
        let read_tool =
            || self.read_tool.get()?.clone().filter(|tool| tool.name == name).map(Route::read_back);
        self.mounts.iter().find_map(|mount| mount.find(name)).or_else(read_tool)
    }

    /// The same, or else that of the tool which model APIs know by this name.
    pub fn find(&self, name: &str) -> Option<Route> {
        self.find_exact(name).or_else(|| self.routes().find(|route| portable_name(&route.tool.name) == name))
    }

    /// A route that refuses a name which nothing has, and suggests one of ours or of the `others`.
    pub fn refuse(&self, name: &str, others: Vec<String>) -> Route {
        let names = self.routes().map(|route| route.tool.name.clone()).chain(others);
        let offered: Vec<_> = names.filter(|name| !self.run.is_hidden(name)).collect();
        Route::refusing(name, refusal::unknown_tool(name, &offered))
    }

    /// The router's tools, as the rules know them.
    pub(crate) fn reach(&self) -> Reach {
        let mut reach = self.absent.clone();
        for Route { tool, .. } in self.backend_routes() {
            reach.add(self.run.server_of(&tool).unwrap_or_default(), [tool.name.clone()]);
        }
        reach
    }

    /// Makes one call.
    pub async fn call(&self, route: Route, arguments: RawJson, scope: ReadScope) -> Observation {
        self.call_from(self.front_end(&route.tool), route, arguments, scope).await
    }

    /// What the router brings to a call of this tool.
    pub(crate) fn front_end(&self, tool: &Tool) -> FrontEnd {
        let reach = self.run.reach_for(tool, || self.reach());
        FrontEnd { approver: self.approver.clone(), reach, ..FrontEnd::default() }
    }

    /// The same, for a front end that has more tools or its own way to a person.
    pub(crate) async fn call_from(
        &self,
        front: FrontEnd,
        route: Route,
        arguments: RawJson,
        scope: ReadScope,
    ) -> Observation {
        let (run, call) = (&self.run, Call::new(route.tool, arguments));
        let Target::Backend(source) = route.target else {
            let may_read = |owner: &str| scope == ReadScope::Store || owner == run.id();
            return run.traced(call, |call| read_back::answer_within(run, &front, call, may_read)).await;
        };
        let Ok(observed) = run.call_from(front, &source, call).await;
        observed.observation
    }

    /// Makes one call from a model's own text. An unknown name and malformed arguments are observations too.
    pub async fn call_with_text(&self, name: &str, text: &str) -> Observation {
        let read = refusal::read_arguments(text);
        let route = match (self.find(name), &read) {
            (None, _) => self.refuse(name, Vec::new()),
            (Some(route), Ok(_)) => route,
            (Some(route), Err(refusal)) => Route::refusing(&route.tool.name, Response::clone(refusal)),
        };
        self.call(route, read.unwrap_or_else(|_| RawJson::parse_or_string(text)), ReadScope::Store).await
    }

    fn backend_routes(&self) -> impl Iterator<Item = Route> {
        let mut seen = HashSet::new();
        self.mounts.iter().flat_map(Mount::routes).filter(move |route| seen.insert(route.tool.name.clone()))
    }

    fn routes(&self) -> impl Iterator<Item = Route> {
        self.backend_routes().chain(self.read_tool.get().cloned().flatten().map(Route::read_back))
    }
}
