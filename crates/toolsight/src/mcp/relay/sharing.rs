//! What serving many clients over HTTP needs of a relay.

use std::sync::Arc;

use reqwest::header::HeaderMap;
use toolsight_core::Tool;
use toolsight_core::json::Node;

use super::{Relay, Shared, call};
use crate::Run;
use crate::mcp::upstream::NotedOrigin;
use crate::mcp::{Id, Message};

impl Relay {
    /// A relay to the same server for another run. The caller keeps the ids of all their requests apart.
    pub(in crate::mcp) fn for_run(&self, run: Run) -> Self {
        Self(self.0.for_run(run).into())
    }

    /// About how many requests are in flight.
    pub(in crate::mcp) fn load(&self) -> usize {
        self.0.upstream.as_ref().map_or(0, |upstream| upstream.load()).max(self.0.workload.size())
    }

    pub(in crate::mcp) fn has_ended(&self) -> bool {
        self.0.upstream.as_ref().is_some_and(|upstream| upstream.has_ended())
    }

    /// Has `headers` sent on with the request `id`, for as long as the result is held.
    pub(in crate::mcp) fn note_origin(&self, id: &Id, headers: HeaderMap) -> Option<NotedOrigin> {
        Some(self.0.upstream.as_ref()?.note_origin(id, headers))
    }

    /// The read-back tool is named after the server, and must have that name on every replica, also on one
    /// that the client has not greeted.
    pub(in crate::mcp) async fn settle_server_name(&self, request: &Message) {
        let Shared { options, catalog, upstream, .. } = &*self.0;
        if let Some(upstream) = upstream
            && options.name.is_none()
            && matches!(request.method(), Some("tools/list" | "tools/call"))
        {
            catalog.find_name(upstream, self.0.meta_for(request).as_deref(), call::LISTING_TIMEOUT).await;
        }
    }

    pub(in crate::mcp) async fn tool_called_by(&self, request: &Message) -> Option<Arc<Tool>> {
        let name = (request.method() == Some("tools/call")).then(|| call::tool_name(request))??;
        if let Some(route) = self.0.router.find_exact(&name) {
            return Some(route.tool);
        }
        let Some(gateway) = &self.0.gateway else { return Some(self.0.find_tool(&name, request).await.tool) };
        gateway.note(request);
        let member = gateway.member_for_tool(&name, request).await?;
        member.ready(call::LISTING_TIMEOUT / 2).await.ok()?;
        Some(member.relay.find_tool(&name, request).await.tool)
    }

    /// Whether a request names no task of another run. To the shared server, we are all one client.
    pub(in crate::mcp) fn may_see_tasks_in(&self, request: &Message) -> bool {
        fn members<'a>(object: Node<'a>, key: &'static str) -> impl Iterator<Item = Node<'a>> {
            object.entries().filter(move |(name, _)| name == key).map(|(_, value)| value)
        }
        let Some(params) = request.params() else { return true };
        let watched =
            members(params, "notifications").flat_map(|it| members(it, "taskIds")).flat_map(Node::items);
        !members(params, "taskId")
            .chain(watched)
            .any(|id| self.0.tasks.is_foreign(&id.to_text(), self.0.run()))
    }
}
