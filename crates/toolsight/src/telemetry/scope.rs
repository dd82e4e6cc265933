//! How trace context reaches a call and leaves it. It travels with the task, so no source has to carry it.

use std::sync::{Arc, OnceLock};

use toolsight_core::json::{Node, ObjectEdit, quote};

use super::{TraceContext, telemetry};
use crate::mcp::Message;
use crate::mcp::PROTOCOL_VERSION_KEY;

tokio::task_local! {
    static SCOPE: Option<Scope>;
}

#[derive(Clone, Debug)]
pub(super) enum Scope {
    /// Calls are made for someone else, perhaps as the answer to an MCP request.
    Caller(Option<TraceContext>, Option<McpRequest>),
    /// A source is at work on a call of ours.
    Call(Arc<Active>),
}

/// What a source can see of its call's span.
#[derive(Debug)]
pub(super) struct Active {
    pub context: TraceContext,
    /// The first request that was sent for the call.
    pub sent: OnceLock<McpRequest>,
}

/// What a span says about a `tools/call`.
#[derive(Clone, Debug)]
pub(super) struct McpRequest {
    pub id: String,
    pub revision: Option<String>,
    /// `pipe` or `tcp`.
    pub transport: Option<&'static str>,
}

impl McpRequest {
    fn of(request: &Message, transport: Option<&'static str>) -> Self {
        let id = Node::parse(request.raw_id()).map(Node::to_text).unwrap_or_default().into_owned();
        let revision = request.meta().and_then(|meta| meta.get_str(PROTOCOL_VERSION_KEY));
        Self { id, revision: revision.map(Into::into), transport }
    }
}

impl Scope {
    pub fn current() -> Option<Self> {
        SCOPE.try_with(Clone::clone).ok().flatten()
    }

    pub fn enter<F: Future>(scope: Option<Self>, work: F) -> impl Future<Output = F::Output> + use<F> {
        SCOPE.scope(scope, work)
    }
}

/// Makes `parent` the parent of the calls that `work` makes.
pub fn under<F: Future>(parent: Option<TraceContext>, work: F) -> impl Future<Output = F::Output> {
    Scope::enter(Some(Scope::Caller(parent, None)), work)
}

/// Marks the call that `work` makes as the answer to `request`, whose `_meta` may name its parent.
pub(crate) fn serving<F: Future>(request: &Message, work: F) -> impl Future<Output = F::Output> + use<F> {
    let parent = || {
        let meta = request.meta()?;
        TraceContext::parse(&meta.get_str("traceparent")?, meta.get_str("tracestate").as_deref())
    };
    Scope::enter(telemetry().map(|_| Scope::Caller(parent(), Some(McpRequest::of(request, None)))), work)
}

/// Makes the present call's span the parent of the server's. Without a span, the request stays as it is.
pub(crate) fn pass_on(request: Message, is_remote: bool) -> Message {
    let Some(Scope::Call(active)) = Scope::current() else { return request };
    let Some(params) = request.params() else { return request };
    active.sent.get_or_init(|| McpRequest::of(&request, Some(if is_remote { "tcp" } else { "pipe" })));
    let meta = ObjectEdit::of(params.get("_meta")).set("traceparent", quote(&active.context.traceparent()));
    let meta = match &active.context.state {
        Some(state) => meta.set("tracestate", quote(state)),
        None => meta.remove("tracestate"),
    };
    request.replacing(params, &ObjectEdit::of(params).set("_meta", meta.finish()).finish())
}
