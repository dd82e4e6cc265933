//! All the declared tools as one backend.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use toolsight_core::config::ConfigError;
use toolsight_core::{Call, Fault, Tool};

use super::DeclaredTool;
use crate::router::Backend;
use crate::{Reply, Run, Source};

/// The HTTP endpoints and commands of a config.
#[derive(Debug)]
pub struct DeclaredTools {
    pub(super) tools: Vec<DeclaredTool>,
    is_halted: watch::Sender<bool>,
}

impl DeclaredTools {
    /// Loads the tools of the run's config. Their credentials become the run's secrets.
    pub fn load(run: &Run) -> Result<Self, ConfigError> {
        Self::load_needing(run, |_| true)
    }

    /// The same, but a tool that is not needed is left out if it cannot be loaded, as when its variables are
    /// not set. Every tool is tried, since a command inherits the others' credentials and may print them.
    pub fn load_needing(run: &Run, is_needed: impl Fn(&str) -> bool) -> Result<Self, ConfigError> {
        let (config, sender, mut tools) = (&run.options().config, Arc::default(), Vec::new());
        for name in config.declared_names() {
            match DeclaredTool::new(run, name, Arc::clone(&sender)) {
                Ok(tool) => tools.push(tool),
                Err(mistake) if is_needed(name) => return Err(config.locate(mistake)),
                Err(_) => {}
            }
        }
        Ok(Self { tools, is_halted: watch::Sender::new(false) })
    }

    /// Ends the calls in flight, and the programs that they started. Each still gets its observation.
    pub fn halt(&self) {
        self.is_halted.send_replace(true);
    }

    async fn halted(&self) {
        let _ = self.is_halted.subscribe().wait_for(|&is_halted| is_halted).await;
    }
}

impl Backend for DeclaredTools {
    fn tools(&self) -> Vec<Arc<Tool>> {
        self.tools.iter().map(|declared| declared.tool.clone()).collect()
    }

    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.tools.iter().map(DeclaredTool::tool).find(|tool| tool.name == name).cloned()
    }

    fn send<'a>(&'a self, call: &'a Call, timeout: Duration) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let Some(tool) = self.tools.iter().find(|declared| declared.tool.name == call.tool.name) else {
                return Fault::Unreachable { detail: "the config does not declare it".to_owned() }.into();
            };
            tokio::select! {
                Ok(reply) = tool.invoke(call, timeout) => reply,
                () = self.halted() => Fault::Crashed { detail: "toolsight was told to stop".to_owned() }.into(),
            }
        })
    }
}
