//! `toolsight._native`: [`toolsight::embed`] and the command line, for the Python package.

mod job;
mod observations;
mod process;
mod toolbox;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyConnectionError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use toolsight::embed::{self, Error};

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::job::Job;
    #[pymodule_export]
    use crate::observations::{check, flattened, instructions, load, parse_note, render, tool_result};
    #[pymodule_export]
    use crate::process::{flush, run_command_line, set_own_command, version};
    #[pymodule_export]
    use crate::toolbox::{Toolbox, read_config};
}

/// Does work without the GIL. A panic becomes an ordinary exception, which PyO3's own is not.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> embed::Result<T> + Send) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or(Err(Error::Bug)).map_err(exception)
}

fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::Connection(message) => PyConnectionError::new_err(message),
        Error::Bug => PyRuntimeError::new_err(error.to_string()),
    }
}
