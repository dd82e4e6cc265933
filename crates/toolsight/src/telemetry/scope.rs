//! How trace context reaches a call and leaves it. It travels with the task, so no source has to carry it.

use std::sync::{Arc, OnceLock};

use super::TraceContext;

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
pub(crate) struct McpRequest {
    pub id: String,
    pub revision: Option<String>,
    /// `pipe` or `tcp`.
    pub transport: Option<&'static str>,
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

/// Makes the call that `work` makes the answer to an MCP request, under any parent that the request names.
pub(crate) fn answering<F: Future>(
    request: Option<(McpRequest, Option<TraceContext>)>,
    work: F,
) -> impl Future<Output = F::Output> {
    Scope::enter(request.map(|(request, parent)| Scope::Caller(parent, Some(request))), work)
}

/// Notes a request that the present call sends, and returns the call's place in its trace, if it has a span.
pub(crate) fn sending(request: impl FnOnce() -> McpRequest) -> Option<TraceContext> {
    let Scope::Call(active) = Scope::current()? else { return None };
    active.sent.get_or_init(request);
    Some(active.context.clone())
}
