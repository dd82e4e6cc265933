//! A toolbox that another language fills and calls.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Map, Value};
use toolsight_core::json::{self, Node, RawJson};
use toolsight_core::{Call, ModelApi, Observation, Tool};

use super::calls::{Function, approver};
use super::conversation::{Conversation, Conversations, Key};
use super::reactor::Reactor;
use super::server::Server;
use super::settings::Settings;
use super::{Job, Result, agent, from_json, invalid, to_json};
use crate::locking::lock;
use crate::router::ReadScope;
use crate::store::{History, Location, Retention};
use crate::telemetry::{self, TraceContext};
use crate::{Run, RunOptions};

#[derive(Debug, Deserialize)]
struct Options {
    settings: Settings,
    /// A place, `true` for the usual one, or `false` to keep nothing. Without any, what is cut stays in memory.
    store: Option<Value>,
    run: Option<String>,
}

/// Tools, and one of the runs that share them. Each call works on the tools that there were when it began.
#[derive(Clone, Debug)]
pub struct Toolbox {
    shared: Arc<Mutex<Shared>>,
    /// `None` for the toolbox's own run.
    key: Option<Key>,
}

#[derive(Debug)]
struct Shared {
    settings: Settings,
    own: Arc<Conversation>,
    others: Conversations,
    functions: Arc<HashSet<String>>,
    has_calls: bool,
}

impl Toolbox {
    /// `options` is a JSON object with `settings`, `store` and `run`.
    pub fn new(options: &str) -> Result<Self> {
        let Options { settings, store, run } = from_json(options)?;
        let config = Arc::new(settings.config()?);
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let store = store.or_else(|| variable("TOOLSIGHT_STORE").map(Value::from));
        let location = match &store {
            Some(Value::Bool(true)) => Some(Location::usual()),
            Some(Value::String(place)) if !matches!(&**place, "" | "none") => Some(place.parse()),
            _ => None,
        };
        let history =
            location.transpose().map_err(invalid)?.map(|it| History::new(it, Retention::of(&config)));
        let name = run.filter(|run| !run.is_empty()).or_else(|| variable("TOOLSIGHT_RUN"));
        let _runtime = Reactor::current()?.enter();
        let options = RunOptions { config, store: history.map(Arc::new), name, ..Default::default() };
        let mut toolbox = crate::Toolbox::with_options(options).map_err(invalid)?;
        toolbox.set_approver(approver(toolbox.run().ask_timeout()));
        let mut own = Conversation { toolbox, scope: ReadScope::Store, loose_ends: Arc::default() };
        if store.is_none() {
            own.run().keep_cut_results();
            own.toolbox = own.toolbox_for(own.run().clone());
        }
        let (others, functions) = Default::default();
        let shared = Shared { settings, own: own.into(), others, functions, has_calls: false };
        Ok(Self { shared: Arc::new(Mutex::new(shared)), key: None })
    }

    /// The same tools, in the run with this id.
    pub fn for_run(&self, id: String) -> Self {
        Self { shared: self.shared.clone(), key: Some(Key::Named(id)) }
    }

    /// The same tools, in the run of a framework's conversation, unless the owner has named a run for this toolbox.
    /// `is_lasting` says that the key is the same in every turn.
    pub fn for_conversation(&self, key: String, is_lasting: bool) -> Self {
        if self.key.is_some() || lock(&self.shared).own.run().options().name.is_some() {
            return self.clone();
        }
        Self {
            shared: self.shared.clone(),
            key: Some(if is_lasting { Key::Named(key) } else { Key::Unnamed(key) }),
        }
    }

    /// The same tools, with nothing remembered from one call to the next.
    pub fn forgetful(&self) -> Self {
        Self { shared: self.shared.clone(), key: Some(Key::OneCall) }
    }

    /// The id under which the history groups its calls.
    pub fn run_id(&self) -> String {
        self.conversation().run().id().to_owned()
    }

    /// `definition` is an entry of an MCP `tools/list`, and `contract` an object with the keys of a tool's table.
    pub fn add_function(&self, definition: &str, contract: &str) -> Result<()> {
        let (tool, contract): (_, Map<_, _>) = (tool_of(definition)?, from_json(contract)?);
        let (name, shared) = (tool.name.clone(), &mut *lock(&self.shared));
        let mut own = Conversation::clone(&shared.own);
        own.toolbox.add_source(tool, Function).map_err(invalid)?;
        if !contract.is_empty() {
            // A run's config is fixed, so a contract takes a new run.
            let options = own.run().options();
            if shared.has_calls && !options.config.rules.is_empty() {
                return Err(invalid(format!(
                    "{name} has a contract, so add it before the first call: rules would forget"
                )));
            }
            let settings = shared.settings.with_contract(&name, contract);
            let name = options.name.clone().or_else(|| shared.has_calls.then(|| own.run().id().to_owned()));
            let run = Run::new(RunOptions { config: settings.config()?.into(), name, ..options.clone() });
            (own.toolbox, shared.settings) = (own.toolbox_for(run), settings);
        }
        shared.own = own.into();
        Arc::make_mut(&mut shared.functions).insert(name);
        Ok(())
    }

    /// `server` is a JSON object with a `prefix`, and a `command` or a `url`.
    pub fn add_server(&self, server: &str) -> Result<Job> {
        let (server, this): (Server, _) = (from_json(server)?, self.clone());
        let secrets = self.conversation().run().secrets().clone();
        Job::new(async move {
            let client = server.connect(&secrets).await?;
            let added =
                this.change(|toolbox| toolbox.add_server_as(&server.prefix, client.clone()).map(drop));
            if added.is_err() {
                client.close().await;
            }
            added.map(|()| String::new()).map_err(invalid)
        })
    }

    /// Starts the config's servers, before anyone else has the toolbox. Gives a JSON array of what went wrong.
    pub fn start_servers(&self) -> Result<Job> {
        let (mut toolbox, this) = (lock(&self.shared).own.toolbox.clone(), self.clone());
        Job::new(async move {
            let problems = toolbox.start_servers().await;
            this.change(|own| *own = toolbox);
            to_json(&problems)
        })
    }

    /// Stops the MCP servers, and waits until they are gone.
    pub fn close(&self) -> Result<Job> {
        let own = lock(&self.shared).own.clone();
        Job::new(async move {
            own.toolbox.close().await;
            Ok(String::new())
        })
    }

    /// The tools in a model API's format, or in `mcp`'s.
    pub fn tools(&self, api: &str) -> Result<String> {
        let tools = self.conversation().toolbox.tools();
        match api {
            "mcp" => Ok(json::array(tools.iter().map(Tool::to_mcp))),
            _ => Ok(api.parse::<ModelApi>().map_err(invalid)?.tools(&tools).to_string()),
        }
    }

    /// The run's loose ends, as a JSON array.
    pub fn loose_ends(&self) -> Result<String> {
        to_json(&lock(&self.conversation().loose_ends).open())
    }

    /// Calls one of the tools, under the application's span if `traceparent` names one. Gives the observation.
    pub fn call(&self, name: String, arguments: String, traceparent: Option<&str>) -> Result<Job> {
        let (conversation, functions) = (self.for_call(), lock(&self.shared).functions.clone());
        traced(traceparent, async move {
            json_of(conversation.call(&name, &arguments, |name| functions.contains(name)).await)
        })
    }

    /// The same for a tool that a framework owns, and calls when the job asks.
    pub fn intercept(&self, definition: &str, arguments: &str, traceparent: Option<&str>) -> Result<Job> {
        let (conversation, tool) = (self.for_call(), tool_of(definition)?);
        let arguments = RawJson::parse_or_string(arguments);
        traced(traceparent, async move { json_of(conversation.intercept(tool, arguments).await) })
    }

    /// Observes a result that was obtained elsewhere, for which the job asks.
    pub fn observe(&self, definition: &str, arguments: &str) -> Result<Job> {
        let call = Call::new(tool_of(definition)?, RawJson::parse_or_string(arguments));
        let conversation = self.for_call();
        Job::new(async move { Ok(conversation.observe(call).await.to_json()) })
    }

    /// Runs the agent loop. Gives its report, without the observations, which come as steps.
    pub fn run_agent(&self, task: String, settings: &str, traceparent: Option<&str>) -> Result<Job> {
        traced(traceparent, agent::run(self.for_call(), task, from_json(settings)?)?)
    }

    fn conversation(&self) -> Arc<Conversation> {
        let Shared { own, others, .. } = &mut *lock(&self.shared);
        self.key.as_ref().map_or_else(|| own.clone(), |key| others.get(key, own))
    }

    fn for_call(&self) -> Arc<Conversation> {
        lock(&self.shared).has_calls = true;
        self.conversation()
    }

    fn change<T>(&self, change: impl FnOnce(&mut crate::Toolbox) -> T) -> T {
        change(&mut Arc::make_mut(&mut lock(&self.shared).own).toolbox)
    }
}

fn tool_of(definition: &str) -> Result<Tool> {
    Tool::from_mcp(Node::parse(definition).map_err(invalid)?).ok_or_else(|| invalid("a tool needs a name"))
}

/// Nobody reads the result of a paused job.
fn json_of(observation: Option<Observation>) -> Result<String> {
    Ok(observation.map(|observation| observation.to_json()).unwrap_or_default())
}

fn traced(
    traceparent: Option<&str>,
    work: impl Future<Output = Result<String>> + Send + 'static,
) -> Result<Job> {
    let parent = traceparent.and_then(|traceparent| TraceContext::parse(traceparent, None));
    Job::new(telemetry::under(parent, work))
}
