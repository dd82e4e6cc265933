use pyo3::prelude::*;
use toolsight::embed::observations;

use crate::detached;

#[pyfunction]
pub fn load(py: Python<'_>, observation: &str) -> PyResult<String> {
    detached(py, || observations::load(observation))
}

#[pyfunction]
pub fn flattened(py: Python<'_>, observation: &str) -> PyResult<String> {
    detached(py, || observations::flattened(observation))
}

#[pyfunction]
pub fn tool_result(py: Python<'_>, observation: &str, api: &str, call_id: &str) -> PyResult<String> {
    detached(py, || observations::tool_result(observation, api, call_id))
}

#[pyfunction]
pub fn render(py: Python<'_>, observations: Vec<String>, budget: &str) -> PyResult<String> {
    detached(py, || observations::render(&observations, budget))
}

#[pyfunction]
pub fn instructions(notes: bool) -> String {
    observations::instructions(notes)
}

#[pyfunction]
pub fn parse_note(py: Python<'_>, text: &str) -> PyResult<String> {
    detached(py, || observations::parse_note(text))
}

#[pyfunction]
pub fn check(py: Python<'_>, text: &str, task: &str, observations: Vec<String>) -> PyResult<String> {
    detached(py, || observations::check(text, task, &observations))
}
