use std::time::Duration;

use pyo3::prelude::*;
use toolsight::embed;

use crate::{detached, exception};

#[derive(Debug)]
#[pyclass(frozen, module = "toolsight._native")]
pub struct Job(embed::Job);

impl Job {
    pub fn of(job: embed::Result<embed::Job>) -> PyResult<Self> {
        job.map(Self).map_err(exception)
    }
}

#[pymethods]
impl Job {
    fn poll(&self, py: Python<'_>) -> PyResult<(Option<String>, Option<String>)> {
        detached(py, || self.0.poll())
    }

    fn reply(&self, id: u32, head: &str, data: &[u8]) -> PyResult<()> {
        self.0.reply(id, head, data.to_vec()).map_err(exception)
    }

    fn wait(&self, py: Python<'_>, milliseconds: u64) -> bool {
        py.detach(|| self.0.wait(Duration::from_millis(milliseconds)))
    }

    fn pause(&self, py: Python<'_>) {
        py.detach(|| self.0.pause());
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}
