//! One of a gateway's servers, and how a request crosses from one protocol generation to the other.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use toolsight_core::Fault;
use toolsight_core::json::{Node, ObjectEdit};

use super::Gateway;
use super::lists::Lists;
use crate::diagnostics;
use crate::mcp::catalog::Catalog;
use crate::mcp::message::NO_RESULT;
use crate::mcp::relay::asking::Channel;
use crate::mcp::relay::membership::Membership;
use crate::mcp::relay::{ClientSink, Responder, Shared, response_to};
use crate::mcp::upstream::{Greeting, Upstream};
use crate::mcp::{ConfiguredServer, Frame, Id, Incoming, Message, Outbox, Shutdown, lock};
use crate::router::Router;

/// How often a sessionless server may ask for more input before it answers.
const MOST_ROUNDS: usize = 16;

#[derive(Debug)]
pub(in crate::mcp::relay) struct Member {
    pub name: String,
    pub relay: Arc<Shared>,
    pub upstream: Arc<Upstream>,
    pub(super) membership: Arc<Membership>,
    /// How the latest greeting has ended; `None` while one is awaited.
    pub(super) outcome: watch::Sender<Option<Result<(), Fault>>>,
    pub(super) lists: Lists,
    /// The sessionless requests that it is working on, which can take its questions to the client.
    callers: Mutex<Vec<Arc<Caller>>>,
}

#[derive(Debug)]
struct Caller {
    run: String,
    id: Option<Id>,
    channel: Arc<Channel>,
}

/// Takes what a member says unasked to its gateway.
#[derive(Debug)]
struct ToGateway(Weak<Gateway>, usize);

impl ClientSink for ToGateway {
    fn send(&self, message: Message, about: Option<&Id>) {
        self.0.upgrade().inspect(|gateway| gateway.on_message(&gateway.members[self.1], message, about));
    }

    fn lagging_client(&self) -> Option<Outbox> {
        self.0.upgrade()?.client.lagging_client()
    }
}

impl Member {
    pub(super) fn start(
        front: &Shared,
        server: &ConfiguredServer,
        gateway: &Weak<Gateway>,
        place: usize,
    ) -> Arc<Self> {
        let membership = Arc::new(Membership::new(&server.prefix));
        let relay = Shared {
            catalog: Catalog::of_server(&server.name, &server.prefix).into(),
            membership: Some(membership.clone()),
            tasks: front.tasks.clone(),
            ..Shared::new(
                Router::new(front.run().clone()),
                front.options.clone(),
                Arc::new(ToGateway(gateway.clone(), place)),
            )
        };
        let (relay, upstream) = relay.connect(server.transport.clone());
        let (name, outcome) = (server.name.clone(), watch::Sender::new(None));
        Arc::new(Self {
            name,
            relay,
            upstream,
            membership,
            outcome,
            lists: Lists::default(),
            callers: Mutex::default(),
        })
    }

    pub fn prefix(&self) -> &str {
        &self.membership.prefix
    }

    pub fn greeting(&self) -> Option<&Greeting> {
        self.membership.greeting.get()
    }

    /// Whether it is sessionless, once that is known.
    pub fn is_modern(&self) -> Option<bool> {
        self.greeting().map(|greeting| greeting.meta.is_some())
    }

    pub(super) fn is_starting(&self) -> bool {
        self.outcome.borrow().is_none()
    }

    /// Its relay for the run of `front`.
    pub fn relay_for(&self, front: &Shared) -> Arc<Shared> {
        match self.relay.run().id() == front.run().id() {
            true => self.relay.clone(),
            false => self.relay.for_run(front.run().clone()).into(),
        }
    }

    /// Waits for the outcome of the greeting that is under way, if one is.
    pub(super) async fn settled(&self) -> Result<(), Fault> {
        let mut outcome = self.outcome.subscribe();
        outcome.wait_for(Option::is_some).await.ok().and_then(|it| it.clone()).unwrap_or(Ok(()))
    }

    /// Waits until it takes requests. One that was down is tried again at once.
    pub async fn ready(&self, patience: Duration) -> Result<(), Fault> {
        if self.greeting().is_some() {
            return Ok(());
        }
        self.outcome
            .send_if_modified(|it| !self.upstream.is_stopping() && it.take_if(|it| it.is_err()).is_some());
        timeout(patience, self.settled()).await.unwrap_or_else(|_| {
            Err(Fault::Unreachable {
                detail: format!("{} is still starting", self.upstream.transport().describe()),
            })
        })
    }

    pub(super) async fn stop(&self, shutdown: Shutdown) {
        self.upstream.stop(shutdown).await;
        self.outcome
            .send_replace(Some(Err(Fault::Unreachable { detail: "the server has been stopped".to_owned() })));
    }

    /// Writes a line about it to stderr.
    pub(super) fn report(&self, news: &str) {
        diagnostics::say(self.relay.run().secrets().redact(&format!("the server {} {news}", self.name)));
    }

    /// Passes on a request of the client that is no tool call. Dropping the future cancels it.
    pub(super) async fn request(&self, request: Message) -> Message {
        let answer = self.upstream.exchange(self.membership.translate(request.clone()), Duration::MAX).await;
        response_to(request.raw_id(), answer)
    }

    /// Has `send` answer a request, and gives the server's questions the form that the client's generation knows.
    pub async fn bridge<F: Future<Output = ()>>(
        &self,
        run: &str,
        mut request: Message,
        channel: Option<Arc<Channel>>,
        responder: Responder,
        send: impl Fn(Message, Responder) -> F,
    ) {
        struct Leaving<'a>(&'a Member, Arc<Caller>);
        impl Drop for Leaving<'_> {
            fn drop(&mut self) {
                lock(&self.0.callers).retain(|other| !Arc::ptr_eq(other, &self.1));
            }
        }
        let Some(channel) = channel.filter(|_| self.is_modern() != Some(request.is_modern())) else {
            return send(request, responder).await;
        };
        if request.is_modern() {
            let caller = Leaving(self, Arc::new(Caller { run: run.to_owned(), id: request.id(), channel }));
            lock(&self.callers).push(caller.1.clone());
            return send(request, responder).await;
        }
        for _ in 0..MOST_ROUNDS {
            let (outbox, mut answers) = Outbox::channel();
            send(request.clone(), Responder::Single(outbox)).await;
            let Some(Incoming::One(Ok(answer))) = answers.next().await.map(|it| Frame::Whole(it).into())
            else {
                break;
            };
            let Some(asking) =
                answer.result().filter(|it| it.get_str("resultType").as_deref() == Some("input_required"))
            else {
                return responder.send(answer);
            };
            let Some(answers) = answer_all(asking, &channel, request.id()).await else { break };
            let state = [("requestState", asking.get("requestState").map(|it| it.raw().to_owned()))];
            request = request
                .with_params(|it| it.remove("requestState").set("inputResponses", answers).set_some(state));
        }
        let reason = "toolsight: the server needs input that the client has not given";
        responder.send(Message::failure(request.raw_id(), NO_RESULT, reason));
    }

    /// The way to the sessionless client that a question is for. It may hold one run's data, so no other is asked.
    pub(super) fn caller(&self, about: Option<&Id>) -> Option<Arc<Channel>> {
        let callers = lock(&self.callers);
        let named = callers.iter().find(|caller| about.is_some() && caller.id.as_ref() == about);
        let latest = callers.last().filter(|last| callers.iter().all(|caller| caller.run == last.run));
        named.or(latest).map(|caller| caller.channel.clone())
    }
}

/// The `inputResponses` to an `input_required` result, from a client that takes requests.
async fn answer_all(asking: Node<'_>, channel: &Channel, about: Option<Id>) -> Option<String> {
    let mut answers = ObjectEdit::default();
    for (key, question) in
        asking.get("inputRequests").map(Node::entries).map(Vec::from_iter).unwrap_or_default()
    {
        let (method, params) = (question.get_str("method")?, question.get("params").map_or("{}", Node::raw));
        let answer = channel.ask(&method, params, about.as_ref()).await?;
        answers = answers.set(&key, answer.result()?.raw().to_owned());
    }
    Some(answers.finish())
}
