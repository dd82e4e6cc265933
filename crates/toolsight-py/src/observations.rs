//! Functions over observations, each given in its JSON form.

use pyo3::prelude::*;
use toolsight::{ModelApi, Observation, Observations, RawJson};
use toolsight_core::reading::{self, Note};

use crate::{detached, to_json, value_error};

fn read(observation: &str) -> PyResult<Observation> {
    Observation::from_json(observation).map_err(|error| value_error(format!("not an observation: {error}")))
}

fn read_all(observations: &[String]) -> PyResult<Observations> {
    observations.iter().map(|observation| read(observation)).collect()
}

/// Checks a JSON form, and gives it with every key.
#[pyfunction]
pub fn load(py: Python<'_>, observation: &str) -> PyResult<String> {
    detached(py, || Ok(read(observation)?.to_json()))
}

/// The JSON form with the tool's values as strings, for those that are too deep or too long for Python.
#[pyfunction]
pub fn flattened(py: Python<'_>, observation: &str) -> PyResult<String> {
    let flatten = |value: &mut RawJson| *value = RawJson::string(value.as_str());
    detached(py, || {
        let mut observation = read(observation)?;
        let details = observation.error.as_mut().and_then(|error| error.details.as_mut());
        observation.data.iter_mut().chain(details).chain([&mut observation.arguments]).for_each(flatten);
        Ok(observation.to_json())
    })
}

#[pyfunction]
pub fn tool_result(py: Python<'_>, observation: &str, api: &str, call_id: &str) -> PyResult<String> {
    let api: ModelApi = api.parse().map_err(value_error)?;
    detached(py, || Ok(api.tool_result(call_id, &read(observation)?).to_string()))
}

#[pyfunction]
pub fn render(py: Python<'_>, observations: Vec<String>, budget: &str) -> PyResult<String> {
    detached(py, || Ok(read_all(&observations)?.render(budget.parse().map_err(value_error)?)))
}

#[pyfunction]
pub fn instructions(notes: bool) -> String {
    toolsight_core::prompt::instructions(notes)
}

#[pyfunction]
pub fn parse_note(py: Python<'_>, text: &str) -> PyResult<String> {
    detached(py, || to_json(&Note::parse(text)))
}

#[pyfunction]
pub fn check(py: Python<'_>, text: &str, task: &str, observations: Vec<String>) -> PyResult<String> {
    detached(py, || to_json(&reading::check(text, task, &read_all(&observations)?)))
}
