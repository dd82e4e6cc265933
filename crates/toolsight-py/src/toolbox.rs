//! The toolbox, and the parts that outlive a change of its config.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;
use serde_json::Value;
use toolsight::mcp::http::ServerUrl;
use toolsight::mcp::{Client, ServerCommand, Transport};
use toolsight::store::{History, Location, Retention};
use toolsight::{Call, Config, ConfigError, ModelApi, RawJson, RunOptions, Secrets, Tool};
use toolsight_core::json::{self, Node};

use crate::answer::Answer;
use crate::job::{Job, PythonFunction, lock};
use crate::process::{ProcessBound, Reactor};
use crate::{agent, detached, to_json, value_error};

/// Checks a config file's bytes, and gives its settings as JSON.
#[pyfunction]
pub fn read_config(py: Python<'_>, file: &str, bytes: &[u8]) -> PyResult<String> {
    detached(py, || {
        let origin = Config::read(file, bytes).map_err(value_error)?.origin;
        let text = origin.as_ref().map_or("", |origin| &origin.text);
        to_json(&toml_edit::de::from_str::<Value>(text).map_err(value_error)?)
    })
}

/// Goes by way of TOML, to get the same checks and suggestions as a file.
fn config_of(json: &str) -> PyResult<Config> {
    let settings: Value = serde_json::from_str(json).map_err(value_error)?;
    let text = toml_edit::ser::to_string(&settings)
        .map_err(|error| value_error(format!("a setting has no TOML form, as None has none: {error}")))?;
    Config::parse(&text).map_err(|error| value_error(ConfigError { line: None, ..error }))
}

fn tool_of(definition: &str) -> PyResult<Tool> {
    Tool::from_mcp(Node::parse(definition).map_err(value_error)?)
        .ok_or_else(|| value_error("a tool needs a name"))
}

#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Store(ProcessBound<Arc<History>>);

#[pymethods]
impl Store {
    /// With no location, the one in the user's data folder.
    #[new]
    fn new(location: Option<&str>, config: &str) -> PyResult<Self> {
        let location = location.map_or_else(Location::usual, str::parse).map_err(value_error)?;
        Ok(Self(ProcessBound::new(Arc::new(History::new(location, Retention::of(&config_of(config)?))))))
    }
}

#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Server(ProcessBound<Arc<OnceLock<Connected>>>);

#[derive(Debug)]
struct Connected {
    client: Client,
    transport: Arc<dyn Transport>,
}

impl Server {
    fn connect(&self, py: Python<'_>, transport: Arc<dyn Transport>) -> PyResult<Job> {
        let slot = Arc::clone(&self.0);
        Job::new(py, async move {
            let secrets = Secrets::default();
            transport.add_secrets_to(&secrets);
            let client = Client::connect(transport.clone()).await;
            let client =
                client.map_err(|it| PyConnectionError::new_err(secrets.redact(&it.0).into_owned()))?;
            Ok(slot.get_or_init(|| Connected { client, transport }).client.server_name().to_owned())
        })
    }
}

#[pymethods]
impl Server {
    #[new]
    fn new() -> Self {
        Self(ProcessBound::new(Arc::default()))
    }

    fn start(
        &self,
        py: Python<'_>,
        words: Vec<OsString>,
        env: Vec<(OsString, OsString)>,
        directory: Option<PathBuf>,
    ) -> PyResult<Job> {
        self.connect(py, Arc::new(ServerCommand { env, directory, ..ServerCommand::new(words) }))
    }

    fn reach(&self, py: Python<'_>, url: &str, headers: Vec<String>) -> PyResult<Job> {
        let _runtime = Reactor::current(py)?.enter();
        let url = ServerUrl::new(url, &headers, |name| std::env::var(name).ok()).map_err(value_error)?;
        self.connect(py, Arc::new(url))
    }

    fn close(&self, py: Python<'_>) -> PyResult<Job> {
        let client = self.0.get().map(|connected| connected.client.clone());
        Job::new(py, async move {
            if let Some(client) = client {
                client.close().await;
            }
            Ok(String::new())
        })
    }
}

/// Each call works on the tools that there were when it began.
#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Toolbox(ProcessBound<Mutex<Arc<toolsight::Toolbox>>>);

impl Toolbox {
    fn current(&self) -> Arc<toolsight::Toolbox> {
        lock(&self.0).clone()
    }
}

#[pymethods]
impl Toolbox {
    #[new]
    fn new(config: &str, store: Option<PyRef<'_, Store>>, run: Option<String>) -> PyResult<Self> {
        let config = Arc::new(config_of(config)?);
        let store = store.map(|store| Arc::<History>::clone(&store.0));
        let options = RunOptions { config, store, name: run, ..RunOptions::default() };
        let toolbox = toolsight::Toolbox::with_options(options).map_err(value_error)?;
        Ok(Self(ProcessBound::new(Mutex::new(Arc::new(toolbox)))))
    }

    fn run_id(&self) -> String {
        self.current().run().id().to_owned()
    }

    /// `definition` is an entry of an MCP `tools/list`.
    fn add_function(&self, definition: &str) -> PyResult<()> {
        let tool = tool_of(definition)?;
        Arc::make_mut(&mut *lock(&self.0)).add_source(tool, PythonFunction).map(drop).map_err(value_error)
    }

    fn add_server(&self, server: PyRef<'_, Server>, prefix: &str) -> PyResult<()> {
        let connected = server.0.get().ok_or_else(|| value_error("the server is not connected"))?;
        connected.transport.add_secrets_to(self.current().run().secrets());
        let client = connected.client.clone();
        Arc::make_mut(&mut *lock(&self.0)).add_server_as(prefix, client).map(drop).map_err(value_error)
    }

    /// The tools in a model API's format, or in MCP's.
    fn tools(&self, py: Python<'_>, api: &str) -> PyResult<String> {
        let toolbox = self.current();
        detached(py, || match api {
            "mcp" => Ok(json::array(toolbox.tools().iter().map(Tool::to_mcp))),
            _ => Ok(api.parse::<ModelApi>().map_err(value_error)?.tools(&toolbox.tools()).to_string()),
        })
    }

    fn call(&self, py: Python<'_>, name: String, arguments: String) -> PyResult<Job> {
        let toolbox = self.current();
        Job::new(py, async move {
            let observation = toolbox.call(&name, arguments).await;
            // The history is Python's to keep.
            toolbox.take_history();
            Ok(observation.to_json())
        })
    }

    fn observe(
        &self,
        py: Python<'_>,
        definition: &str,
        arguments: &str,
        answer: PyRef<'_, Answer>,
    ) -> PyResult<String> {
        let ended = answer.take().ok_or_else(|| value_error("the answer has been used"))?;
        let toolbox = self.current();
        detached(py, || {
            let call = Call::new(tool_of(definition)?, RawJson::parse_or_string(arguments));
            let response = ended.into_response(&call);
            Ok(toolbox.run().observe(call, response).observation.to_json())
        })
    }

    fn run_agent(&self, py: Python<'_>, task: String, settings: &str) -> PyResult<Job> {
        agent::start(py, self.current(), task, serde_json::from_str(settings).map_err(value_error)?)
    }
}
