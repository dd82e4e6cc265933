//! A tool call: a request with a deadline, and what its observation must say beside the answer.

use std::sync::Arc;
use std::time::Duration;

use toolsight_core::classify::{CallKind, ServerLog};
use toolsight_core::{Call, Fault, Response};

use super::deadline::{InFlight, Timeouts};
use super::overdue::OverdueCall;
use super::restarts;
use super::{RequestKind, Shared, Upstream};
use crate::Reply;
use crate::mcp::{Message, lock};

/// What was seen beside the server's answer to a call.
pub(in crate::mcp) struct Circumstances {
    shared: Arc<Shared>,
    server_log: ServerLog,
    /// The number of restarts before the call, if its author did not know of them all.
    untold_restarts: Option<u64>,
}

impl Circumstances {
    /// The reply with this response. It tells of a restart that the call's author did not know of.
    pub fn around(self, response: Response) -> Reply {
        let warnings = Vec::from_iter(self.untold_restarts.map(|count| {
            lock(&self.shared.state).restarts.note_told(count);
            restarts::warning(&*self.shared.transport)
        }));
        Reply { server_log: self.server_log, warnings, ..response.into() }
    }
}

impl Upstream {
    /// Sends a `tools/call`. The error is the reply to one that got no answer. `read_late` makes a response
    /// of an answer that comes after the deadline.
    pub async fn call(
        &self,
        request: Message,
        call: &Call,
        timeout: Duration,
        read_late: impl FnOnce(Message) -> Option<Response> + Send + Sync + 'static,
    ) -> Result<(Message, Circumstances), Box<Reply>> {
        struct Counted<'a>(&'a Shared);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                lock(&self.0.log).end_call();
            }
        }
        // A dry run sets no deadline, and must neither change a request nor hold one back.
        let (request, kind) = match timeout {
            Duration::MAX => (request, RequestKind::Read),
            _ => (self.asking_for_progress(request), kind_of(call)),
        };
        let (mark, _counted) = (lock(&self.0.log).begin_call(), Counted(&self.0));
        let told = lock(&self.0.state).restarts.told;
        let mut request = InFlight::send(self, request, kind, Timeouts::for_call(call, timeout));
        let answer = request.answer().await;
        let circumstances = Circumstances {
            shared: self.0.clone(),
            server_log: lock(&self.0.log).since(&mark),
            untold_restarts: Some(request.restarts_before).filter(|&count| count > told),
        };
        Err(Box::new(match answer {
            Ok(answer) => return Ok((answer, circumstances)),
            Err(fault @ Fault::Timeout { .. }) => {
                let overdue = Box::new(OverdueCall { request, read: read_late });
                Reply { overdue: Some(overdue), ..circumstances.around(Response::Fault(fault)) }
            }
            Err(Fault::Unreachable { .. }) if lock(&self.0.state).restarts.holds_back(kind, told) => {
                lock(&self.0.state).restarts.note_told(request.restarts_before);
                Response::Stated(restarts::refusal(call, self.transport()).into(), None).into()
            }
            Err(fault) => Reply { server_log: circumstances.server_log, ..fault.into() },
        }))
    }
}

/// Few tools say that they only read, and to hold `get_user` back after a restart would only cost a turn.
fn kind_of(call: &Call) -> RequestKind {
    match call.tool.read_only {
        Some(true) => RequestKind::Read,
        None if CallKind::of(call).only_reads => RequestKind::LikelyRead,
        _ => RequestKind::Write,
    }
}
