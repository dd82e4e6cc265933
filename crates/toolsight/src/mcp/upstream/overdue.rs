//! A call whose deadline has passed, and whose answer may still come.

use std::time::Duration;

use tokio::time::timeout;
use toolsight_core::Response;
use toolsight_core::json::Node;

use super::deadline::{InFlight, LONGEST_CALL};
use crate::Overdue;
use crate::mcp::{Boxed, Message};

/// How long a server that ignores a cancellation is still listened to.
pub(in crate::mcp) const WAIT_AFTER_CANCELLING: Duration = Duration::from_secs(10 * 60);

pub(super) struct OverdueCall<F> {
    pub request: InFlight,
    pub read: F,
}

impl<F: FnOnce(Message) -> Option<Response> + Send + Sync + 'static> Overdue for OverdueCall<F> {
    fn let_finish(self: Box<Self>) -> Boxed<'static, Option<Response>> {
        let Self { mut request, read } = *self;
        request.leave_running();
        Box::pin(async move { read(timeout(LONGEST_CALL, request.late_answer()).await.ok()??) })
    }

    fn cancel(self: Box<Self>) -> Boxed<'static, Option<Response>> {
        let Self { mut request, read } = *self;
        request.cancel();
        Box::pin(async move {
            let answer = timeout(WAIT_AFTER_CANCELLING, request.late_answer()).await.ok()??;
            // A failure may only be the server's way to say that it has cancelled the call.
            let has_failed = answer.result()?.get("isError").and_then(Node::as_bool) == Some(true);
            read(Some(answer).filter(|_| !has_failed)?)
        })
    }
}
