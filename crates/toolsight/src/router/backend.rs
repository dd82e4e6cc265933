//! What the router needs of anything that answers calls.

use std::convert::Infallible;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use toolsight_core::{Call, Response, Tool};

use crate::{Reply, Source};

/// A set of tools, and the way to call them.
pub trait Backend: Debug + Send + Sync {
    /// The tools that it has now.
    fn tools(&self) -> Vec<Arc<Tool>>;

    /// The tool with this name.
    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.tools().into_iter().find(|tool| tool.name == name)
    }

    /// Sends a call once, as [`Source::invoke`] does.
    fn send<'a>(&'a self, call: &'a Call, timeout: Duration) -> BoxFuture<'a, Reply>;

    /// As [`Source::checks_its_arguments`].
    fn checks_its_arguments(&self) -> bool {
        false
    }
}

/// The backend of a single tool.
pub(crate) struct OneTool<S> {
    pub tool: Arc<Tool>,
    pub source: S,
}

impl<S: Source<Interim = Infallible> + Send> Backend for OneTool<S> {
    fn tools(&self) -> Vec<Arc<Tool>> {
        vec![self.tool.clone()]
    }

    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        (self.tool.name == name).then(|| self.tool.clone())
    }

    fn checks_its_arguments(&self) -> bool {
        self.source.checks_its_arguments()
    }

    fn send<'a>(&'a self, call: &'a Call, timeout: Duration) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let Ok(reply) = self.source.invoke(call, timeout).await;
            reply
        })
    }
}

impl<S> Debug for OneTool<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.tool.name)
    }
}

/// A source that always gives the same response: a refusal, or a test case's answer.
pub(super) struct Fixed(pub Response);

impl Source for Fixed {
    type Interim = Infallible;

    async fn invoke(&self, _: &Call, _: Duration) -> Result<Reply, Infallible> {
        Ok(self.0.clone().into())
    }
}
