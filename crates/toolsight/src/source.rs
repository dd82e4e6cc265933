//! The one seam between the call path and the things that answer calls.

use std::time::Duration;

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
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub response: Response,
    pub server_log: ServerLog,
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { response, server_log: ServerLog::default() }
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        Response::Fault(fault).into()
    }
}
