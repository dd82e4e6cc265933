//! Tools of every kind behind one type.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use toolsight_core::{Call, Response, Tool};

use super::refusal;
use crate::mcp::{Boxed, Client};
use crate::{Reply, Source};

/// A tool and what answers it. As a source, it outlives a panic.
#[derive(Clone)]
pub(super) struct Entry {
    pub tool: Arc<Tool>,
    source: Arc<dyn ErasedSource>,
}

impl Entry {
    pub fn new(
        tool: impl Into<Arc<Tool>>,
        source: impl Source<Interim = Infallible> + Send + 'static,
    ) -> Self {
        Self { tool: tool.into(), source: Arc::new(source) }
    }

    /// Stands in for a tool that is not called. It has no schema, so no other refusal comes first.
    pub fn refusing(name: &str, refusal: Response) -> Self {
        Self::new(Tool::named(name).read_only(), Fixed(refusal))
    }

    /// A server's tool, under another name.
    pub fn renamed(name: String, tool: &Arc<Tool>, client: Client) -> Self {
        Self::new(Tool { name, ..Tool::clone(tool) }, Renamed { original: tool.clone(), client })
    }
}

impl Source for Entry {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        let reply = AssertUnwindSafe(self.source.invoke_boxed(call, timeout)).catch_unwind().await;
        reply.unwrap_or_else(|panic| Ok(refusal::panicked(&self.tool, &*panic).into()))
    }
}

impl std::fmt::Debug for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.tool.name)
    }
}

trait ErasedSource: Send + Sync {
    fn invoke_boxed<'a>(&'a self, call: &'a Call, timeout: Duration) -> Boxed<'a, Result<Reply, Infallible>>;
}

impl<S: Source<Interim = Infallible> + Send> ErasedSource for S {
    fn invoke_boxed<'a>(&'a self, call: &'a Call, timeout: Duration) -> Boxed<'a, Result<Reply, Infallible>> {
        Box::pin(async move { self.invoke(call, timeout).await })
    }
}

struct Fixed(Response);

impl Source for Fixed {
    type Interim = Infallible;

    async fn invoke(&self, _: &Call, _: Duration) -> Result<Reply, Infallible> {
        Ok(self.0.clone().into())
    }
}

struct Renamed {
    original: Arc<Tool>,
    client: Client,
}

impl Source for Renamed {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        self.client.invoke(&Call::new(self.original.clone(), call.arguments.clone()), timeout).await
    }
}
