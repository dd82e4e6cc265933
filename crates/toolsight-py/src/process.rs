//! What there is one of in a process: the runtime, and the command line.

use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, Once, PoisonError};

use pyo3::prelude::*;
use tokio::runtime::{Builder, EnterGuard, Runtime};
use toolsight_cli::Launcher;

use crate::detached;

/// A Tokio runtime whose thread starts only when something has to be waited for.
#[derive(Debug)]
pub struct Reactor {
    process: u32,
    runtime: Runtime,
    started: Once,
}

impl Reactor {
    /// This process's own, since a forked child has none of its parent's threads. The GIL, which `fork`
    /// holds too, keeps the lock from being copied while it is taken.
    pub fn current(_: Python<'_>) -> PyResult<&'static Self> {
        static CURRENT: Mutex<Option<&'static Reactor>> = Mutex::new(None);
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some(reactor) = current.filter(|reactor| reactor.process == process) {
            return Ok(reactor);
        }
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(*current.insert(Box::leak(Box::new(Self { process, runtime, started: Once::new() }))))
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime.enter()
    }

    pub fn start(&'static self) {
        self.started
            .call_once(|| drop(std::thread::spawn(|| self.runtime.block_on(std::future::pending::<()>()))));
    }
}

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
