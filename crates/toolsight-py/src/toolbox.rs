use pyo3::prelude::*;
use toolsight::embed;

use crate::job::Job;
use crate::process::ProcessBound;
use crate::{detached, exception};

#[pyfunction]
pub fn read_config(py: Python<'_>, file: &str, bytes: &[u8]) -> PyResult<String> {
    detached(py, || embed::read_config(file, bytes))
}

/// Its methods keep the GIL, so that `fork` never copies one of their locks while it is taken.
#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Toolbox(ProcessBound<embed::Toolbox>);

#[pymethods]
impl Toolbox {
    #[new]
    fn new(options: &str) -> PyResult<Self> {
        Ok(Self(ProcessBound::new(embed::Toolbox::new(options).map_err(exception)?)))
    }

    fn for_run(&self, id: String) -> Self {
        Self(ProcessBound::new(self.0.for_run(id)))
    }

    fn for_conversation(&self, key: String, is_lasting: bool) -> Self {
        Self(ProcessBound::new(self.0.for_conversation(key, is_lasting)))
    }

    fn forgetful(&self) -> Self {
        Self(ProcessBound::new(self.0.forgetful()))
    }

    fn run_id(&self) -> String {
        self.0.run_id()
    }

    fn add_function(&self, definition: &str, contract: &str) -> PyResult<()> {
        self.0.add_function(definition, contract).map_err(exception)
    }

    fn add_server(&self, server: &str) -> PyResult<Job> {
        Job::of(self.0.add_server(server))
    }

    fn start_servers(&self) -> PyResult<Job> {
        Job::of(self.0.start_servers())
    }

    fn close(&self) -> PyResult<Job> {
        Job::of(self.0.close())
    }

    fn tools(&self, api: &str) -> PyResult<String> {
        self.0.tools(api).map_err(exception)
    }

    fn loose_ends(&self) -> PyResult<String> {
        self.0.loose_ends().map_err(exception)
    }

    fn call(&self, name: String, arguments: String, traceparent: Option<&str>) -> PyResult<Job> {
        Job::of(self.0.call(name, arguments, traceparent))
    }

    fn intercept(&self, definition: &str, arguments: &str, traceparent: Option<&str>) -> PyResult<Job> {
        Job::of(self.0.intercept(definition, arguments, traceparent))
    }

    fn observe(&self, definition: &str, arguments: &str) -> PyResult<Job> {
        Job::of(self.0.observe(definition, arguments))
    }

    fn run_agent(&self, task: String, settings: &str, traceparent: Option<&str>) -> PyResult<Job> {
        Job::of(self.0.run_agent(task, settings, traceparent))
    }
}
