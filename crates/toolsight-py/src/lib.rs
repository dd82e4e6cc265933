//! `toolsight._native`: the call path, for the Python package. Structured values cross as JSON text.
//!
//! Nothing here calls into Python. A [`Job`](job::Job) hands each call of a Python function back to
//! whoever polls it, so the function runs on that caller's thread or event loop.

mod agent;
mod answer;
mod job;
mod observations;
mod process;
mod toolbox;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::answer::Answer;
    #[pymodule_export]
    use crate::job::{Job, Request};
    #[pymodule_export]
    use crate::observations::{check, flattened, instructions, load, parse_note, render, tool_result};
    #[pymodule_export]
    use crate::process::{flush, run_command_line, set_own_command, version};
    #[pymodule_export]
    use crate::toolbox::{Server, Store, Toolbox, read_config};
}

/// Does work without the GIL. A panic becomes an ordinary exception, which PyO3's own is not.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work)))
        .unwrap_or_else(|_| Err(PyRuntimeError::new_err("toolsight has hit a bug; please report it")))
}

fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(value_error)
}
