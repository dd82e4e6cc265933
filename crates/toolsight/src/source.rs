//! The one seam between the call path and the things that answer calls.

use std::time::Duration;

use futures_util::future::BoxFuture;
use toolsight_core::classify::ServerLog;
use toolsight_core::{Call, Fault, Response};

/// The most bytes that one message or result may take.
pub const MESSAGE_LIMIT: usize = 256 << 20;

/// Something that answers tool calls.
pub trait Source: Sync {
    /// An answer that is not yet the result, such as an MCP task. Most sources have none, and use
    /// [`Infallible`](std::convert::Infallible).
    type Interim: Send;

    /// Sends the call once. The source keeps the deadline, since it alone knows how to stop the work and
    /// what has arrived so far. Dropping the future must stop the work too.
    fn invoke(
        &self,
        call: &Call,
        timeout: Duration,
    ) -> impl Future<Output = Result<Reply, Self::Interim>> + Send;

    /// Whether it stands for a server, which checks arguments itself and whose schemas may be wrong. A call that
    /// only such a schema refuses is sent when the model repeats it.
    fn checks_its_arguments(&self) -> bool {
        false
    }
}

/// A response, and what was seen beside it.
#[derive(Debug)]
pub struct Reply {
    /// What the tool gave, or why it gave nothing.
    pub response: Response,
    /// What its server logged meanwhile.
    pub server_log: ServerLog,
    /// Sentences of the source's own for the observation. They hold none of the tool's text.
    pub warnings: Vec<String>,
    /// After a timeout, the call, if the source can still get its answer.
    pub overdue: Option<Box<dyn Overdue>>,
}

/// A call whose deadline has passed. Dropping it, or the future that it gives, cancels the call.
pub trait Overdue: Send + Sync {
    /// Lets the tool go on, and waits for its response.
    fn let_finish(self: Box<Self>) -> BoxFuture<'static, Option<Response>>;

    /// Asks the tool to stop, and waits for the response of one that finishes all the same.
    fn cancel(self: Box<Self>) -> BoxFuture<'static, Option<Response>>;
}

impl std::fmt::Debug for dyn Overdue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Overdue")
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { response, server_log: ServerLog::default(), warnings: Vec::new(), overdue: None }
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        Response::Fault(fault).into()
    }
}
