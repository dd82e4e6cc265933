//! A client's `tools/call`, given to the router or else to a server.

use std::sync::Arc;
use std::time::Duration;

use toolsight_core::json::{Node, ObjectEdit, RawJson};
use toolsight_core::{Response, Tool};

use super::asking::Channel;
use super::forwarding::Forwarded;
use super::gateway::Member;
use super::{Responder, Shared, rewrite};
use crate::FrontEnd;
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

/// What a `tools/call` asks for.
#[derive(Clone)]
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

/// What answers a call.
#[derive(Clone)]
enum Target {
    Router(Route),
    Member(Arc<Member>),
    /// The one server, which gets every other name.
    Server,
}

impl Shared {
    pub(super) async fn call_tool(self: Arc<Self>, request: Message, asked: ToolCall, responder: Responder) {
        let target = self.target(&asked.name, &request).await;
        let is_bridged = matches!(&target, Target::Member(it) if it.is_modern() != Some(request.is_modern()));
        if !is_bridged && !self.run().options().config.rules.iter().any(|it| it.ask && it.names(&asked.name))
        {
            return self.make_call(target, request, asked, None, responder).await;
        }
        let relay = self.clone();
        let work = move |request, channel: Option<Arc<Channel>>, responder| async move {
            let (front, own_target, own_channel) = (relay.clone(), target.clone(), channel.clone());
            let send = move |request, responder| {
                front.clone().make_call(
                    own_target.clone(),
                    request,
                    asked.clone(),
                    own_channel.clone(),
                    responder,
                )
            };
            match target {
                Target::Member(member) => {
                    member.bridge(relay.run().id(), request, channel, responder, send).await
                }
                _ => send(request, responder).await,
            }
        };
        Box::pin(self.with_channel(request, responder, work)).await;
    }

    async fn target(&self, name: &str, request: &Message) -> Target {
        if self.upstream.is_none() {
            self.read_tool();
        }
        // Reading back must work while a server is down, so the router is asked first.
        if let Some(route) = self.router.find_exact(name) {
            return Target::Router(route);
        } else if self.upstream.is_some() {
            return Target::Server;
        }
        let member = match &self.gateway {
            Some(gateway) => gateway.member_for_tool(name, request).await,
            None => None,
        };
        if let Some(member) = member {
            if member.greeting().is_none()
                && let Err(fault) =
                    Box::pin(member.ready(self.run().options().config.for_tool(name).timeout)).await
            {
                let route = Route::refusing(&name[member.prefix().len()..], Response::Fault(fault));
                return Target::Router(route.on_server(&member.name, member.prefix()));
            }
            let catalog = &member.relay.catalog;
            if catalog.get(name).is_none() {
                Box::pin(member.relay.find_tool(name, request)).await;
            }
            // Without a list, the server decides.
            if catalog.get(name).is_some() || catalog.names().is_empty() {
                return Target::Member(member);
            }
        }
        let others = || self.members().iter().flat_map(|member| member.relay.catalog.names()).collect();
        Target::Router(self.router.find(name).unwrap_or_else(|| self.router.refuse(name, others())))
    }

    async fn make_call(
        self: Arc<Self>,
        target: Target,
        request: Message,
        asked: ToolCall,
        channel: Option<Arc<Channel>>,
        responder: Responder,
    ) {
        let (server, mut route) = match target {
            Target::Member(member) => (member.relay_for(&self), None),
            Target::Server => (self.clone(), None),
            Target::Router(route) => (self.clone(), Some(route)),
        };
        let client = self.profile_of(Some(&request));
        if let (None, Some(upstream)) = (&route, &server.upstream) {
            let (listed, has_checked_arguments) = server.current_tool(upstream, &asked, &request).await;
            // The read-back tool is named once the server has given its own name, as it may have done just now.
            route = self.read_tool().filter(|tool| tool.name == asked.name).cloned().map(Route::read_back);
            if route.is_none() {
                let front = client.limit(self.front_end(&listed.tool, &request, channel.as_ref()).await);
                let call = Forwarded { request: &request, listed, asked, channel, client };
                return server
                    .forward_call(upstream, FrontEnd { has_checked_arguments, ..front }, call, responder)
                    .await;
            }
        }
        let Some(route) = route else { return };
        let shape = self.shape(&route.tool, false, &client);
        let front = client.limit(self.front_end(&route.tool, &request, channel.as_ref()).await);
        let calling =
            Box::pin(self.router.call_from(front, route, asked.arguments, self.client.read_scope()));
        let observation = trace::serving(&request, calling).await;
        let result = rewrite::result(&observation, None, shape, request.is_modern());
        responder.send(Message::success(request.raw_id(), &result));
    }

    /// What the rules for a tool need of us.
    async fn front_end(&self, tool: &Tool, request: &Message, channel: Option<&Arc<Channel>>) -> FrontEnd {
        let mut front =
            FrontEnd { approver: channel.and_then(|it| it.approver(request.id())), ..FrontEnd::default() };
        if self.run().needs_reach(tool) {
            Box::pin(self.complete_lists(request)).await;
            front.reach = self.run().reach_for(tool, || self.reach());
        }
        front
    }

    /// A server may change a schema without saying so, and no call is to be refused or repaired by an old one.
    /// Also says whether the arguments have been found sound, so that they need no second check.
    async fn current_tool(&self, upstream: &Upstream, asked: &ToolCall, request: &Message) -> (Listed, bool) {
        let Some(known) = self.catalog.get(&asked.name) else {
            return (Box::pin(self.find_tool(&asked.name, request)).await, false);
        };
        if known.tool.input_schema.is_none() || !self.rewrites() || self.catalog.is_proxy() {
            return (known, false);
        }
        let checked = self.run().preview_arguments(&known.tool, &asked.arguments);
        if checked.refusal.is_none() && checked.repaired.is_none() {
            return (known, checked.warnings.is_empty());
        }
        let meta = self.meta_for(request);
        let refreshing = self.catalog.refresh(upstream, meta.as_deref(), self.listing_timeout(&asked.name));
        if Box::pin(refreshing).await == Some(true) && upstream.has_handshake() {
            self.announce_new_tools();
        }
        (Box::pin(self.find_tool(&asked.name, request)).await, false)
    }

    /// The `_meta` for a request of our own that a client's request calls for, if the server is sessionless.
    pub(super) fn meta_for(&self, request: &Message) -> Option<String> {
        let own = self.membership.as_ref().and_then(|it| it.greeting.get()).map(|it| it.meta.as_ref());
        let borrowed = request.meta().filter(|_| request.is_modern());
        let meta = match own {
            Some(own) => own.map(|own| borrowed.unwrap_or(own.node()))?,
            None => borrowed?,
        };
        Some(ObjectEdit::of(meta).remove("progressToken").finish())
    }

    fn listing_timeout(&self, tool: &str) -> Duration {
        self.run().options().config.for_tool(tool).timeout.clamp(LISTING_TIMEOUT / 5, LISTING_TIMEOUT)
    }

    /// The server's tool with this name.
    pub(super) async fn find_tool(&self, name: &str, request: &Message) -> Listed {
        let mut listed = self.catalog.get(name);
        if let (None, Some(upstream)) = (&listed, &self.upstream) {
            let timeout = self.listing_timeout(name);
            listed = self.catalog.find(name, upstream, self.meta_for(request).as_deref(), timeout).await;
            // Beside other servers, a near miss may be one of theirs.
            if self.membership.is_none() {
                self.run().warn_of_misspelt_tools(&self.catalog.names());
            }
        }
        // An unlisted tool may still exist, so the server decides.
        listed.unwrap_or_else(|| self.catalog.unlisted(name))
    }
}
