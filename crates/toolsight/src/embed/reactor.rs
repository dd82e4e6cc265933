//! The process's one runtime.

use std::sync::{Mutex, Once};

use tokio::runtime::{Builder, EnterGuard, Runtime};

use super::{Result, invalid};
use crate::locking::lock;

/// A Tokio runtime whose thread starts only when something has to be waited for.
#[derive(Debug)]
pub(super) struct Reactor {
    process: u32,
    runtime: Runtime,
    started: Once,
}

impl Reactor {
    /// This process's own, since a forked child has none of its parent's threads. Python calls it with the GIL,
    /// which `fork` holds too, so the lock is never copied while it is taken.
    pub fn current() -> Result<&'static Self> {
        static CURRENT: Mutex<Option<&'static Reactor>> = Mutex::new(None);
        let (mut current, process) = (lock(&CURRENT), std::process::id());
        if let Some(reactor) = current.filter(|reactor| reactor.process == process) {
            return Ok(reactor);
        }
        let runtime = Builder::new_current_thread().enable_all().build().map_err(invalid)?;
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
