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
    /// `None` if the name has no prefix.
    unprefixed: Option<Arc<Tool>>,
}

impl Route {
    /// The route to a backend's tool, with `prefix` before its name.
    pub fn new(prefix: &str, tool: Arc<Tool>, backend: Arc<dyn Backend>) -> Self {
        let (tool, unprefixed) = match prefix {
            "" => (tool, None),
            _ => (Tool { name: format!("{prefix}{}", tool.name), ..Tool::clone(&tool) }.into(), Some(tool)),
        };
        Self { tool, target: Target::Backend(BackendTool { backend, unprefixed }) }
    }

    /// The route of a tool that reads stored results.
    pub fn read_back(tool: Arc<Tool>) -> Self {
        Self { tool, target: Target::ReadBack }
    }

    /// A route that calls nothing. Its tool has no schema, so no other refusal comes first.
    pub(super) fn refusing(name: &str, refusal: Response) -> Self {
        let tool = Arc::new(Tool::named(name).read_only());
        Self::new("", tool.clone(), Arc::new(OneTool { tool, source: Fixed(refusal) }))
    }
}

impl Source for BackendTool {
    type Interim = Infallible;

    fn checks_its_arguments(&self) -> bool {
        self.backend.checks_its_arguments()
    }

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let renamed = self.unprefixed.clone().map(|tool| Call::new(tool, call.arguments.clone()));
        let sending = self.backend.send(renamed.as_ref().unwrap_or(call), timeout);
        let reply = AssertUnwindSafe(sending).catch_unwind().await;
        Ok(reply.unwrap_or_else(|panic| refusal::panicked(&call.tool, &*panic).into()))
    }
}
