//! Where one name leads.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use toolsight_core::{Call, Response, Tool};

use super::{Backend, Fixed, OneTool, refusal};
use crate::{Reply, Source};

/// A tool, and what answers its calls.
#[derive(Clone, Debug)]
pub struct Route {
    /// The tool as the caller, contracts and rules know it.
    pub tool: Arc<Tool>,
    pub(super) target: Target,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    ReadBack,
    Backend(BackendTool),
}

/// A backend's tool, under the backend's own name for it. As a source, it outlives a panic.
#[derive(Clone, Debug)]
pub(super) struct BackendTool {
    backend: Arc<dyn Backend>,
    /// The tool as its server lists it, if it has one.
    listed: Option<Arc<Tool>>,
}

impl Route {
    /// The route to a backend's tool.
    pub fn new(tool: Arc<Tool>, backend: Arc<dyn Backend>) -> Self {
        Self { tool, target: Target::Backend(BackendTool { backend, listed: None }) }
    }

    /// The same route for a tool of the server `name`, which is known here with `prefix` before its own name.
    #[must_use]
    pub fn on_server(mut self, name: &str, prefix: &str) -> Self {
        let tool = self.tool.on_server(name, prefix).into();
        let own = std::mem::replace(&mut self.tool, tool);
        if let Target::Backend(source) = &mut self.target {
            source.listed = Some(own);
        }
        self
    }

    /// The route of a tool that reads stored results.
    pub fn read_back(tool: Arc<Tool>) -> Self {
        Self { tool, target: Target::ReadBack }
    }

    /// A route that calls nothing. Its tool has no schema, so no other refusal comes first.
    pub fn refusing(name: &str, refusal: Response) -> Self {
        let tool = Arc::new(Tool::named(name).read_only());
        Self::new(tool.clone(), Arc::new(OneTool { tool, source: Fixed(refusal) }))
    }
}

impl Source for BackendTool {
    type Interim = Infallible;

    fn checks_its_arguments(&self) -> bool {
        self.backend.checks_its_arguments()
    }

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let renamed = self.listed.clone().map(|tool| Call::new(tool, call.arguments.clone()));
        let sending = self.backend.send(renamed.as_ref().unwrap_or(call), timeout);
        let reply = AssertUnwindSafe(sending).catch_unwind().await;
        Ok(reply.unwrap_or_else(|panic| refusal::panicked(&call.tool, &*panic).into()))
    }
}
