//! Trace context in the `_meta` of a `tools/call`.

use toolsight_core::json::{Node, ObjectEdit, quote};

use super::message::{Message, PROTOCOL_VERSION_KEY};
use crate::telemetry::{self, McpRequest, TraceContext};

/// Marks the call that `work` makes as the answer to `request`, whose `_meta` may name its parent.
pub(super) fn serving<F: Future>(request: &Message, work: F) -> impl Future<Output = F::Output> + use<F> {
    let parent = || {
        let meta = request.meta()?;
        TraceContext::parse(&meta.get_str("traceparent")?, meta.get_str("tracestate").as_deref())
    };
    telemetry::answering(telemetry::is_on().then(|| (describe(request, None), parent())), work)
}

/// Makes the present call's span the parent of the server's. Without a span, the request stays as it is.
pub(super) fn pass_on(request: Message, is_remote: bool) -> Message {
    let sent = || describe(&request, Some(if is_remote { "tcp" } else { "pipe" }));
    let Some(context) = telemetry::sending(sent) else { return request };
    let Some(params) = request.params() else { return request };
    let meta = ObjectEdit::of(params.get("_meta")).set("traceparent", quote(&context.traceparent()));
    let meta = match &context.state {
        Some(state) => meta.set("tracestate", quote(state)),
        None => meta.remove("tracestate"),
    };
    request.replacing(params, &ObjectEdit::of(params).set("_meta", meta.finish()).finish())
}

fn describe(request: &Message, transport: Option<&'static str>) -> McpRequest {
    let id = Node::parse(request.raw_id()).map(Node::to_text).unwrap_or_default().into_owned();
    let revision = request.meta().and_then(|meta| meta.get_str(PROTOCOL_VERSION_KEY));
    McpRequest { id, revision: revision.map(Into::into), transport }
}
