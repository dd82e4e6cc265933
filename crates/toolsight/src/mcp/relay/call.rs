//! A client's `tools/call`, given to the router or else to the server.

use std::sync::Arc;
use std::time::Duration;

use toolsight_core::Tool;
use toolsight_core::json::{Node, ObjectEdit, RawJson};
use toolsight_core::policy::Reach;

use super::{Responder, Shared, rewrite};
use crate::mcp::catalog::Listed;
use crate::mcp::http::INVALID_PARAMS;
use crate::mcp::message::{CallParams, INVALID_REQUEST};
use crate::mcp::upstream::Upstream;
use crate::mcp::{Message, trace};
use crate::router::Route;

/// The most that looking up an unlisted tool may delay its call.
pub(super) const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn tool_name(request: &Message) -> Option<String> {
    Some(request.param("name")?.as_str()?.into_owned())
}

/// The `_meta` for a request of our own that a sessionless client's request calls for.
pub(super) fn borrowed_meta(request: &Message) -> Option<String> {
    let meta = request.meta().filter(|_| request.is_modern())?;
    Some(ObjectEdit::of(meta).remove("progressToken").finish())
}

/// What a `tools/call` asks for.
pub(super) struct ToolCall {
    name: String,
    pub arguments: RawJson,
    pub wants_task: bool,
}

impl ToolCall {
    /// The error is for a call that the rules could not judge, although a lenient server might run it.
    pub fn read(call: &Message) -> Result<Self, (i64, &'static str)> {
        let CallParams { name, arguments, task, is_doubled } = call.call_params();
        if !call.is_request() {
            return Err((INVALID_REQUEST, "a tool call needs a string or a number as its id"));
        } else if is_doubled {
            // Parsers differ on which of two members counts.
            return Err((INVALID_REQUEST, "the name or the arguments are given twice; give each once"));
        }
        let name =
            name.and_then(Node::as_str).ok_or((INVALID_PARAMS, "a tool call needs a name, as a string"))?;
        let arguments = arguments.filter(|arguments| !arguments.is_null());
        let arguments = arguments.map_or_else(RawJson::empty_object, |it| RawJson::parse_or_string(it.raw()));
        Ok(Self { name: name.into_owned(), arguments, wants_task: task.is_some_and(|task| !task.is_null()) })
    }
}

impl Shared {
    pub(super) async fn call_tool(self: Arc<Self>, request: Message, asked: ToolCall, responder: Responder) {
        // Reading back must work while the server is down, so the router is asked first.
        if let (None, Some(upstream)) = (self.router.find(&asked.name), &self.upstream) {
            let listed = self.current_tool(upstream, &asked, &request).await;
            // The read-back tool is named once the server has given its own name, as it may have done just now.
            if self.read_tool().is_none_or(|tool| tool.name != asked.name) {
                return self.forward_call(upstream, &request, listed, asked, responder).await;
            }
        }
        self.read_tool();
        let route =
            self.router.find(&asked.name).unwrap_or_else(|| self.router.refuse(&asked.name, Vec::new()));
        responder.send(self.answer_by_router(&request, route, asked.arguments).await);
    }

    async fn answer_by_router(&self, request: &Message, route: Route, arguments: RawJson) -> Message {
        let shape = self.shape(&route.tool.name, false);
        let calling = self.router.call(route, arguments, self.client.read_scope());
        let observation = trace::serving(request, calling).await;
        Message::success(request.raw_id(), &rewrite::result(&observation, None, shape, request.is_modern()))
    }

    /// A server may change a schema without saying so, and no call is to be refused or repaired by an old one.
    async fn current_tool(&self, upstream: &Upstream, asked: &ToolCall, request: &Message) -> Listed {
        let known = self
            .catalog
            .get(&asked.name)
            .filter(|known| known.tool.input_schema.is_some() && self.rewrites() && !self.catalog.is_proxy());
        if known.is_some_and(|known| {
            let checked = self.run().preview_arguments(&known.tool, &asked.arguments);
            checked.refusal.is_some() || checked.repaired.is_some()
        }) {
            let meta = borrowed_meta(request);
            let has_changed =
                self.catalog.refresh(upstream, meta.as_deref(), self.listing_timeout(&asked.name)).await;
            if has_changed == Some(true) && upstream.has_handshake() {
                self.announce_new_tools();
            }
        }
        self.find_tool(&asked.name, request).await
    }

    /// The tools whose calls pass through here.
    pub(super) fn reach(&self) -> Reach {
        let mut reach = self.router.reach();
        reach.add(self.server_name(), self.catalog.names());
        reach
    }

    fn listing_timeout(&self, tool: &str) -> Duration {
        self.run().options().config.for_tool(tool).timeout.clamp(LISTING_TIMEOUT / 5, LISTING_TIMEOUT)
    }

    pub(super) async fn find_tool(&self, name: &str, request: &Message) -> Listed {
        if let Some(route) = self.router.find(name) {
            return Listed { tool: route.tool, is_app: false };
        }
        let mut listed = self.catalog.get(name);
        if let (None, Some(upstream)) = (&listed, &self.upstream) {
            let timeout = self.listing_timeout(name);
            listed = self.catalog.find(name, upstream, borrowed_meta(request).as_deref(), timeout).await;
            self.run().warn_of_misspelt_tools(&self.catalog.names());
        }
        // An unlisted tool may still exist, so the server decides.
        listed.unwrap_or_else(|| Listed { tool: Tool::named(name).into(), is_app: false })
    }
}
