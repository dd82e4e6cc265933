//! The MCP front end over the router, for one client. Between it and a server, what is not ours passes byte for byte.

mod asking;
mod call;
mod clients;
mod forwarding;
mod gateway;
mod listing;
mod membership;
mod offline_greeting;
mod reach;
mod responder;
mod rewrite;
mod rounds;
mod saved_tools;
#[cfg_attr(not(feature = "listen"), expect(dead_code))]
mod sharing;
mod stdio;
mod tasks;
mod work;

use std::sync::{Arc, Mutex, OnceLock, Weak};

use asking::Channel;
use call::ToolCall;
use gateway::Gateway;
use responder::Responder;
pub use stdio::StartError;
use toolsight_core::Fault;

use super::catalog::Catalog;
use super::message::{INVALID_REQUEST, NO_RESULT, TOOLS_CHANGED};
use super::upstream::{EventHandler, RpcResult, Upstream};
use super::{
    Boxed, ConfiguredServer, Frame, Id, Incoming, Message, Outbox, Shutdown, Transport, Unreadable, basics,
};
use crate::Run;
use crate::router::{Backend, ReadScope, Router};

/// What a [`Relay`] offers to its client.
#[derive(Clone, Debug)]
pub enum Served {
    /// A server, which gets every message and every tool name that is not ours.
    Server(Arc<dyn Transport>),
    /// The tools of a backend in this process, and beside them those of any number of servers.
    Tools(Arc<dyn Backend>, Vec<ConfiguredServer>),
}

impl From<Arc<dyn Transport>> for Served {
    fn from(transport: Arc<dyn Transport>) -> Self {
        Self::Server(transport)
    }
}

impl<T: Transport + 'static> From<Arc<T>> for Served {
    fn from(transport: Arc<T>) -> Self {
        Self::Server(transport)
    }
}

/// How a [`Relay`] behaves.
#[derive(Clone, Debug, Default)]
pub struct RelayOptions {
    /// The server's name in the history and in the read-back tool, in place of the one that it gives.
    pub name: Option<String>,
    /// Leave `outputSchema` and `structuredContent` as they are beside the observation, whatever the client.
    pub keep_structured: bool,
    /// Who reads the results, if the client's name does not tell.
    pub read_by: Option<ReadBy>,
}

/// Who reads a relay's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadBy {
    /// A model, which gets the observation and no `structuredContent` that could hide it.
    Model,
    /// A program, which gets the server's own result, and after it what we have to say.
    Program,
}

/// Gets what a server sends unasked, and the id of the request that it came with, if that is known.
pub(super) trait ClientSink: std::fmt::Debug + Send + Sync {
    fn send(&self, message: Message, about: Option<&Id>);

    /// Whose stored results the client may read back.
    fn read_scope(&self) -> ReadScope {
        ReadScope::Run
    }

    /// The outbox of a client that is behind, if the server is its own and so may wait for it.
    fn lagging_client(&self) -> Option<Outbox> {
        None
    }
}

impl ClientSink for Outbox {
    fn send(&self, message: Message, _about: Option<&Id>) {
        self.send(message.into_bytes());
    }

    fn read_scope(&self) -> ReadScope {
        ReadScope::Store
    }

    fn lagging_client(&self) -> Option<Outbox> {
        self.is_full().then(|| self.clone())
    }
}

/// One client's way to its servers. Clones share it, and dropping the last one stops them.
#[derive(Clone, Debug)]
pub struct Relay(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    router: Router,
    options: RelayOptions,
    /// The router's default route. Without one, we are the server.
    upstream: Option<Arc<Upstream>>,
    /// The servers behind us, if we are the server and there are any.
    gateway: Option<Arc<Gateway>>,
    /// Set if this is the relay of one of those.
    membership: Option<Arc<membership::Membership>>,
    /// The way for our own requests to a client that has begun with `initialize`.
    session: Arc<OnceLock<Arc<Channel>>>,
    /// The same for a sessionless one.
    rounds: Arc<rounds::Rounds>,
    /// Takes the server's own requests and notifications.
    client: Arc<dyn ClientSink>,
    catalog: Arc<Catalog>,
    tasks: Arc<tasks::Tasks>,
    workload: work::Workload,
    server_name: OnceLock<String>,
    /// Set once the client has given a name that we know.
    profile: OnceLock<clients::Profile>,
    /// The definitions on the pages of a list that the client is still fetching.
    listed_so_far: Mutex<Vec<String>>,
}

impl Relay {
    /// Starts the server, on the current runtime. What it sends unasked goes to `outbox`.
    pub fn start(run: Run, served: impl Into<Served>, options: RelayOptions, outbox: Outbox) -> Self {
        Self::start_for(run, served.into(), options, Arc::new(outbox))
    }

    pub(super) fn start_for(
        run: Run,
        served: Served,
        options: RelayOptions,
        client: Arc<dyn ClientSink>,
    ) -> Self {
        let mut relay = Shared::new(Router::new(run), options, client);
        match served {
            Served::Server(transport) => Self(relay.connect(transport).0),
            Served::Tools(backend, servers) => {
                relay.router.push(backend);
                relay.gateway = (!servers.is_empty()).then(|| Gateway::start(&relay, &servers));
                Self(relay.into())
            }
        }
    }

    /// Takes what the client sent, and never waits. The answers to its requests go to `reply_to`.
    pub fn receive(&self, frame: Frame, reply_to: &Outbox) {
        self.receive_parsed(Incoming::from(frame), reply_to);
    }

    pub(super) fn receive_parsed(&self, incoming: Incoming, reply_to: &Outbox) {
        match incoming {
            Incoming::One(message) => self.0.dispatch(message, Responder::single(reply_to)),
            Incoming::Batch(messages) => {
                let responder = Responder::batch(reply_to);
                messages.into_iter().for_each(|message| self.0.dispatch(message, responder.clone()));
            }
        }
    }

    /// Waits until every request so far has been answered.
    pub async fn idle(&self) {
        self.0.workload.idle().await;
        if let Some(upstream) = &self.0.upstream {
            upstream.idle().await;
        }
    }

    /// Stops the server and everything that it started. Calls in flight get their observations.
    pub async fn stop(&self, shutdown: Shutdown) {
        self.0.session.get().inspect(|session| session.close());
        self.0.rounds.clear();
        if let Some(upstream) = &self.0.upstream {
            upstream.stop(shutdown).await;
        }
        if let Some(gateway) = &self.0.gateway {
            gateway.stop(shutdown).await;
        }
        self.idle().await;
    }
}

impl Shared {
    fn new(router: Router, options: RelayOptions, client: Arc<dyn ClientSink>) -> Self {
        Self {
            router,
            options,
            upstream: None,
            gateway: None,
            membership: None,
            session: Arc::default(),
            rounds: Arc::default(),
            client,
            catalog: Arc::default(),
            tasks: Arc::default(),
            workload: work::Workload::default(),
            server_name: OnceLock::new(),
            profile: OnceLock::new(),
            listed_so_far: Mutex::default(),
        }
    }

    /// Starts the server that is to be the default route.
    fn connect(self, transport: Arc<dyn Transport>) -> (Arc<Self>, Arc<Upstream>) {
        transport.add_secrets_to(self.run().secrets());
        let relay = Arc::new_cyclic(|listener: &Weak<Self>| {
            let upstream = Upstream::start(transport, listener.clone(), self.run().log_filter());
            Self { upstream: Some(upstream.into()), ..self }
        });
        let upstream = relay.upstream.clone().expect("it has just been set");
        (relay, upstream)
    }

    /// A relay to the same servers for another run.
    fn for_run(&self, run: Run) -> Self {
        Self {
            router: self.router.for_run(run),
            options: self.options.clone(),
            upstream: self.upstream.clone(),
            gateway: self.gateway.clone(),
            membership: self.membership.clone(),
            session: self.session.clone(),
            rounds: self.rounds.clone(),
            client: self.client.clone(),
            catalog: self.catalog.clone(),
            tasks: self.tasks.clone(),
            workload: work::Workload::default(),
            server_name: OnceLock::new(),
            profile: OnceLock::new(),
            listed_so_far: Mutex::default(),
        }
    }

    fn dispatch(self: &Arc<Self>, message: Result<Message, Unreadable>, responder: Responder) {
        let message = match message {
            Ok(message) => message,
            Err(unreadable) => return responder.send(unreadable.refusal()),
        };
        let asked = match (message.method() == Some("tools/call"))
            .then(|| ToolCall::read(&message))
            .transpose()
        {
            Ok(asked) => asked,
            Err((code, reason)) => return responder.send(Message::failure(message.raw_id(), code, reason)),
        };
        if message.method() == Some("initialize") {
            self.session.get_or_init(|| Channel::new(self.client.clone(), &message));
        }
        self.gateway.iter().for_each(|gateway| gateway.note(&message));
        let Some(id) = message.request_id().cloned() else { return self.pass_on(message) };
        if self.workload.has(&id) || self.upstream.as_ref().is_some_and(|it| it.is_waiting_for(&id)) {
            let reason = "this id belongs to a request that is still in flight; use a new one";
            return responder.send(Message::failure(message.raw_id(), INVALID_REQUEST, reason));
        }
        self.meet_client(&message);
        if let Some(asked) = asked {
            return self.workload.start(id, self.clone().call_tool(message, asked, responder));
        }
        if let Some(gateway) = self.gateway.clone() {
            return self.workload.start(id, self.clone().serve_request(gateway, message, responder));
        }
        match message.method() {
            Some("tasks/get" | "tasks/result") if self.upstream.is_some() => {
                self.workload.start(id, self.clone().poll_task(message, responder))
            }
            Some("initialize")
                if let Some(upstream) = self.upstream.as_ref().filter(|it| it.transport().is_remote()) =>
            {
                self.greet_remote(upstream, message, responder)
            }
            Some("initialize" | "server/discover") => {
                self.forward(message.clone(), responder, move |relay, answer| relay.greeted(&message, answer))
            }
            Some("tools/list") => {
                let request = message.clone();
                self.forward(message, responder, move |relay, answer| {
                    let rewritten = relay.rewrite_listing(&request, answer);
                    let is_first_page = listing::is_first_page(&request);
                    if is_first_page && answer.result().is_some_and(|it| it.get_str("nextCursor").is_none()) {
                        relay.catalog.note_whole();
                    }
                    relay.run().publish(|| relay.reach());
                    rewritten
                });
            }
            _ => self.forward(message, responder, |_, _| None),
        }
    }

    /// Takes a notification or a response of the client.
    fn pass_on(self: &Arc<Self>, message: Message) {
        let message = match self.session.get().filter(|_| message.method().is_none()) {
            Some(session) => session.take_answer(message),
            None => Some(message),
        };
        let Some(message) = message else { return };
        self.upstream.iter().for_each(|upstream| upstream.send(message.clone()));
        self.gateway.iter().for_each(|gateway| gateway.broadcast(&message));
        message.cancelled_id().inspect(|id| self.workload.cancel(id));
        if message.method() == Some("notifications/initialized") {
            self.introduce(&message);
        }
    }

    /// Takes the answer to the client's greeting, and returns it as the client is to see it.
    fn greeted(self: &Arc<Self>, request: &Message, answer: &Message) -> Option<Message> {
        let rewritten = self.rewrite_greeting(answer, &self.profile_of(Some(request)));
        if request.is_modern() && answer.result().is_some() {
            self.introduce(request);
        }
        rewritten
    }

    /// Has `work` answer a request, with a way to ask the client if there is one.
    async fn with_channel<F: Future<Output = ()> + Send + 'static>(
        &self,
        request: Message,
        responder: Responder,
        work: impl FnOnce(Message, Option<Arc<Channel>>, Responder) -> F,
    ) {
        if !request.is_modern() {
            return work(request, self.session.get().cloned(), responder).await;
        }
        let begin = |request, channel, responder| work(request, Some(channel), responder);
        responder.send(self.rounds.answer(self.run().id(), request, begin).await);
    }

    /// Passes a request on, and its answer back: as `rewrite` returns it, or else unchanged.
    fn forward(
        self: &Arc<Self>,
        request: Message,
        responder: Responder,
        rewrite: impl FnOnce(&Arc<Self>, &Message) -> Option<Message> + Send + 'static,
    ) {
        let (relay, id) = (Arc::downgrade(self), request.raw_id().to_owned());
        self.request(request, move |answer| {
            let answer = response_to(&id, answer);
            let relay = relay.upgrade();
            // A dry run learns from the answer too.
            let rewritten = relay.and_then(|relay| rewrite(&relay, &answer).filter(|_| relay.rewrites()));
            responder.send(rewritten.unwrap_or(answer));
        });
    }

    /// Asks the server, or answers as the server of the router's tools.
    fn request(&self, request: Message, on_answer: impl FnOnce(RpcResult) + Send + 'static) {
        match &self.upstream {
            Some(upstream) => upstream.request(request, on_answer),
            None => on_answer(Ok(self.answer_ourselves(&request))),
        }
    }

    fn answer_ourselves(&self, request: &Message) -> Message {
        basics::answer(request, self.server_name(), self.router.definitions().iter().map(|tool| &**tool))
    }

    fn run(&self) -> &Run {
        self.router.run()
    }

    /// Whether the client gets observations, and not the server's own answers.
    fn rewrites(&self) -> bool {
        !self.run().is_dry_run()
    }
}

impl EventHandler for Shared {
    fn on_message(self: Arc<Self>, message: Message, about: Option<Id>) -> Boxed<'static, ()> {
        Box::pin(async move {
            let message = match message.method() {
                Some(TOOLS_CHANGED) => {
                    self.catalog.forget();
                    message
                }
                Some("notifications/tasks") => self.rewrite_task_state(message).await,
                _ => message,
            };
            self.client.send(message, about.as_ref());
        })
    }

    fn on_reconnect(self: Arc<Self>) {
        let Some(upstream) = self.upstream.clone().filter(|upstream| upstream.has_handshake()) else {
            // Only a client's next request tells us the `_meta` to ask with.
            return self.catalog.forget();
        };
        tokio::spawn(async move {
            match self.catalog.refresh(&upstream, None, call::LISTING_TIMEOUT).await {
                Some(false) => return,
                Some(true) => {}
                None => self.catalog.forget(),
            }
            self.announce_new_tools();
        });
    }

    fn lagging_client(&self) -> Option<Outbox> {
        self.client.lagging_client()
    }
}

/// The response for a request that is not a tool call. Its id is `id`, which is JSON text.
fn response_to(id: &str, answer: RpcResult) -> Message {
    match answer {
        Ok(response) => response.with_id(id),
        Err(Fault::TooLarge { limit_bytes }) => {
            let reason =
                format!("toolsight: the server's answer was over the limit of {} MiB", limit_bytes >> 20);
            Message::failure(id, NO_RESULT, &reason)
        }
        Err(fault) => Message::failure(
            id,
            NO_RESULT,
            &format!("toolsight: no answer from the server: {}", fault.detail()),
        ),
    }
}
