//! The process: what a fork must leave alone, and the command line.

use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::path::PathBuf;

use pyo3::prelude::*;
use toolsight_cli::Launcher;

use crate::detached;

/// A value that only the process which made it may drop: a forked child must not close its parent's
/// connections, join its threads or stop its servers.
#[derive(Debug)]
pub struct ProcessBound<T> {
    process: u32,
    value: Option<T>,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }
}

impl<T> Deref for ProcessBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only `drop` takes the value")
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            let _ = ManuallyDrop::new(self.value.take());
        }
    }
}

#[pyfunction]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

/// Says how to start toolsight again, which reading back with jq needs.
#[pyfunction]
pub fn set_own_command(program: PathBuf, arguments: Vec<OsString>) {
    Launcher { program, arguments, script: None }.install();
}

#[pyfunction]
pub fn run_command_line(
    py: Python<'_>,
    program: PathBuf,
    arguments: Vec<OsString>,
    script: Option<PathBuf>,
    words: Vec<OsString>,
) -> PyResult<u8> {
    detached(py, || {
        Launcher { program, arguments, script }.install();
        let code = toolsight_cli::main(words);
        // Only a Rust program does this by itself.
        let _ = std::io::stdout().flush();
        Ok(code)
    })
}

/// Sends the spans that are still waiting.
#[pyfunction]
pub fn flush(py: Python<'_>) {
    py.detach(toolsight::telemetry::flush);
}
