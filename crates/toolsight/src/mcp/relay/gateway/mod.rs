//! Several servers behind one relay.
//!
//! Each member has a relay of its own, like that of `wrap`, which makes its calls. The relay in front is the
//! client's server: it greets, merges the lists, and gives every other request to the member that it is for.

mod greeting;
mod lists;
mod member;
mod notifications;
mod resources;

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use futures_util::future::join_all;
pub(super) use member::Member;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;
use toolsight_core::json::{Node, quote};

use super::asking::Channel;
use super::{ClientSink, Responder, Shared, response_to};
use crate::mcp::http::INVALID_PARAMS;
use crate::mcp::{ConfiguredServer, Message, Shutdown, basics, lock};

/// What the relays of all runs share.
#[derive(Debug)]
pub(super) struct Gateway {
    pub members: Vec<Arc<Member>>,
    client: Arc<dyn ClientSink>,
    /// The way to a client that has begun with `initialize`.
    session: Arc<OnceLock<Arc<Channel>>>,
    /// When the client's first request came, and the members were greeted.
    began_at: OnceLock<Instant>,
    phase: watch::Sender<Phase>,
    subscriptions: notifications::Subscriptions,
    /// Dropping them lets go of the members.
    tasks: Mutex<JoinSet<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The client takes nothing but its greeting yet.
    Greeting,
    Open,
    Stopping,
}

impl Gateway {
    /// Starts the servers side by side, for the relay `front`.
    pub fn start(front: &Shared, servers: &[ConfiguredServer]) -> Arc<Self> {
        Arc::new_cyclic(|gateway: &Weak<Self>| Self {
            members: servers
                .iter()
                .enumerate()
                .map(|(place, it)| Member::start(front, it, gateway, place))
                .collect(),
            client: front.client.clone(),
            session: front.session.clone(),
            began_at: OnceLock::new(),
            phase: watch::Sender::new(Phase::Greeting),
            subscriptions: notifications::Subscriptions::default(),
            tasks: Mutex::default(),
        })
    }

    /// Notes any message of the client. Its first request tells how to greet the members.
    pub fn note(self: &Arc<Self>, message: &Message) {
        if message.is_request() && message.method() != Some("ping") {
            self.began_at.get_or_init(|| {
                self.members
                    .iter()
                    .for_each(|member| self.spawn(member.clone().greet_and_listen(message.clone())));
                Instant::now()
            });
        }
        if *self.phase.borrow() == Phase::Greeting && !matches!(message.method(), Some("initialize" | "ping"))
        {
            self.phase.send_replace(Phase::Open);
        }
    }

    /// Passes a notification of the client to every server that has a session.
    pub fn broadcast(&self, notification: &Message) {
        // Each member has had our own `initialized`, and a request that is dropped cancels itself.
        if !matches!(
            notification.method(),
            None | Some("notifications/initialized" | "notifications/cancelled")
        ) {
            let sessions = self.members.iter().filter(|member| member.is_modern() == Some(false));
            sessions.for_each(|member| member.upstream.send(notification.clone()));
        }
    }

    pub fn is_starting(&self) -> bool {
        self.members.iter().any(|member| member.is_starting())
    }

    pub async fn stop(&self, shutdown: Shutdown) {
        self.phase.send_replace(Phase::Stopping);
        lock(&self.tasks).abort_all();
        join_all(self.members.iter().map(|member| member.stop(shutdown))).await;
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }

    /// This long after the client's first request.
    fn after_start(&self, wait: Duration) -> Instant {
        self.began_at.get().copied().unwrap_or_else(Instant::now) + wait
    }

    /// The members whose prefix a tool's or a prompt's name has.
    fn candidates<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Arc<Member>> + Clone {
        self.members.iter().filter(move |member| name.starts_with(member.prefix()))
    }

    /// The member for a name that none is known to list.
    fn likeliest(&self, name: &str) -> Option<Arc<Member>> {
        self.candidates(name).min_by_key(|member| std::cmp::Reverse(member.prefix().len())).cloned()
    }

    /// The member that a tool belongs to. Of several that list it, that is the first.
    pub async fn member_for_tool(&self, name: &str, request: &Message) -> Option<Arc<Member>> {
        if self.candidates(name).nth(1).is_some() {
            let lister = || self.candidates(name).find(|member| member.relay.catalog.get(name).is_some());
            if lister().is_none() {
                Box::pin(self.fetch(lists::TOOLS, request)).await;
            }
            if let Some(member) = lister() {
                return Some(member.clone());
            }
        }
        self.likeliest(name)
    }

    async fn member_for_prompt(&self, name: &str, request: &Message) -> Option<Arc<Member>> {
        if self.candidates(name).nth(1).is_some() {
            self.fetch(lists::PROMPTS, request).await;
        }
        let lists_it = |member: &&Arc<Member>| {
            member.keys(lists::PROMPTS).contains(&name[member.prefix().len()..].to_owned())
        };
        self.candidates(name).find(lists_it).cloned().or_else(|| self.likeliest(name))
    }
}

impl Shared {
    pub(super) fn members(&self) -> &[Arc<Member>] {
        self.gateway.as_ref().map_or(&[], |gateway| &gateway.members)
    }

    /// Answers any request but `tools/call`.
    pub(super) async fn serve_request(
        self: Arc<Self>,
        gateway: Arc<Gateway>,
        request: Message,
        responder: Responder,
    ) {
        let method = request.method().unwrap_or_default();
        let answer = match method {
            "initialize" | "server/discover" => self.greet(&gateway, &request).await,
            "tools/list" => self.list_tools(&gateway, &request).await,
            _ if let Some(list) = lists::List::of(method) => gateway.list(list, &request).await,
            "subscriptions/listen" if request.is_modern() => gateway.listen(&request).await,
            "logging/setLevel" if !request.is_modern() => gateway.set_log_level(&request),
            "resources/subscribe" | "resources/unsubscribe" if request.is_modern() => {
                basics::answer(&request, "", [])
            }
            "prompts/get"
            | "completion/complete"
            | "resources/read"
            | "resources/subscribe"
            | "resources/unsubscribe" => {
                return self.route_request(&gateway, request, responder).await;
            }
            _ if let Some(id) = request.param("taskId") => {
                let server = self.tasks.server_of(&id.to_text());
                match gateway.members.iter().find(|member| Some(&member.name) == server.as_ref()) {
                    Some(member) if matches!(method, "tasks/get" | "tasks/result") => {
                        return member.relay_for(&self).poll_task(request, responder).await;
                    }
                    Some(member) => member.request(request).await,
                    None => Message::failure(request.raw_id(), INVALID_PARAMS, "no such task"),
                }
            }
            _ => basics::answer(&request, self.server_name(), []),
        };
        responder.send(answer);
    }

    /// Gives a request about a prompt or a resource to the member that has it.
    async fn route_request(self: &Arc<Self>, gateway: &Gateway, request: Message, responder: Responder) {
        let subject = request.param("ref").or(request.params());
        let [name, uri] = subject.map_or([None; 2], |it| it.fields(["name", "uri"]));
        let routed = match (name.and_then(Node::as_str), uri) {
            (_, Some(uri)) => {
                let found = gateway.member_for_resource(&uri.to_text(), &request).await;
                found.map(|(member, own)| (member, request.replacing(uri, &quote(&own))))
            }
            (Some(name), None) => {
                gateway.member_for_prompt(&name, &request).await.map(|it| (it, request.clone()))
            }
            (None, None) => None,
        };
        let Some((member, request)) = routed else {
            return responder.send(Message::failure(
                request.raw_id(),
                INVALID_PARAMS,
                "no server has this prompt or resource",
            ));
        };
        if let Err(fault) = member.ready(self.run().options().config.for_tool("").timeout).await {
            return responder.send(response_to(request.raw_id(), Err(fault)));
        }
        if member.is_modern() == Some(request.is_modern()) {
            return responder.send(member.request(request).await);
        }
        if let Some(answer) = gateway.subscribe_in_session(&member, &request) {
            return responder.send(answer);
        }
        let run = self.run().id().to_owned();
        self.with_channel(request, responder, move |request, channel, responder| async move {
            let sender = member.clone();
            let send = move |request, responder: Responder| {
                let member = sender.clone();
                async move { responder.send(member.request(request).await) }
            };
            member.bridge(&run, request, channel, responder, send).await;
        })
        .await;
    }
}
