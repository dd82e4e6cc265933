//! What the members say unasked, and the client's subscriptions to it.
//!
//! The subscriptions are ours on both sides, so a client and a server need not be of one generation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;
use toolsight_core::json::{self, Node, ObjectEdit, RawJson, quote};

use super::{Gateway, Member, Phase, lists};
use crate::mcp::basics::{self, SUBSCRIPTION_KEY};
use crate::mcp::message::METHOD_NOT_FOUND;
use crate::mcp::{Id, Message, lock};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const UPDATED: &str = "notifications/resources/updated";
const RESOURCE_SUBSCRIPTIONS: &str = "resourceSubscriptions";

/// A server's further questions are refused while so many are open.
const MOST_QUESTIONS: usize = 1_000;

/// The pause before a subscription that a server has ended is made again.
const RELISTEN_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Subscriptions {
    /// A sessionless client's, each with its id as JSON text and what it asks for.
    open: Mutex<Vec<Weak<(String, RawJson)>>>,
    /// Ours, by the member's name and its URI.
    watches: Mutex<HashMap<(String, String), Weak<Watch>>>,
    /// Those that a session holds at sessionless members.
    of_session: Mutex<HashMap<(String, String), Arc<Watch>>>,
}

/// Our subscription to one resource. Dropping it ends that.
#[derive(Debug)]
struct Watch {
    member: Arc<Member>,
    uri: String,
    _listening: JoinSet<()>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.member.tell_session("resources/unsubscribe", &format!(r#"{{"uri":{}}}"#, quote(&self.uri)));
    }
}

impl Member {
    /// Sends a request whose answer is of no use, if the server has a session.
    fn tell_session(&self, method: &str, params: &str) {
        if self.is_modern() == Some(false) {
            self.upstream.request(Message::request(&self.upstream.own_id(), method, params), drop);
        }
    }

    /// Holds a subscription at a sessionless server, through its restarts, unless it refuses.
    pub(super) async fn listen(&self, wanted: String) {
        let meta = self.greeting().and_then(|greeting| greeting.meta.as_ref()).map(RawJson::as_str);
        let params = ObjectEdit::default().set("notifications", wanted).set_some([("_meta", meta)]).finish();
        while !self.upstream.has_ended() {
            let request = Message::request(&self.upstream.own_id(), "subscriptions/listen", &params);
            if self
                .upstream
                .exchange(request, Duration::MAX)
                .await
                .is_ok_and(|answer| answer.error().is_some())
            {
                return;
            }
            sleep(RELISTEN_PAUSE).await;
        }
    }
}

impl Gateway {
    pub(super) fn on_message(self: &Arc<Self>, member: &Arc<Member>, message: Message, about: Option<&Id>) {
        if let Some(id) = message.request_id().cloned() {
            return self.pass_question_on(member, id, message, about.cloned());
        } else if let Some(id) = message.cancelled_id() {
            return member.relay.workload.cancel(&id);
        }
        let message = match message.param("uri").filter(|_| message.method() == Some(UPDATED)) {
            Some(uri) => message.replacing(uri, &quote(&self.shown_uri(member, &uri.to_text()))),
            None => message,
        };
        let method = message.method().unwrap_or_default();
        let list = method.strip_prefix("notifications/").and_then(|it| it.strip_suffix("/list_changed"));
        if list == Some(lists::RESOURCES.capability) {
            member.forget_resources();
        }
        let is_wanted = |wanted: Node<'_>| match list {
            Some(list) => wanted.get(&format!("{list}ListChanged")).is_some(),
            None => {
                let mut uris = wanted.get(RESOURCE_SUBSCRIPTIONS).into_iter().flat_map(Node::items);
                uris.any(|uri| Some(uri.to_text()) == message.param("uri").map(Node::to_text))
            }
        };
        let is_session = self.session.get().is_some();
        if matches!(method, "" | ACKNOWLEDGED) || *self.phase.borrow() == Phase::Greeting {
            // Ours alone, or too early.
        } else if !is_session && (list.is_some() || method == UPDATED) {
            let open: Vec<_> = lock(&self.subscriptions.open).iter().filter_map(Weak::upgrade).collect();
            for (id, _) in open.iter().map(|it| &**it).filter(|(_, wanted)| is_wanted(wanted.node())) {
                let meta = ObjectEdit::of(message.meta()).set(SUBSCRIPTION_KEY, &**id).finish();
                self.client.send(message.with_params(|params| params.set("_meta", meta)), None);
            }
        // A sessionless client gets only the logs that it has asked for, and a session's server knows of no such asking.
        } else if is_session || member.is_modern() == Some(true) || method != "notifications/message" {
            self.client.send(message.clone(), about);
        }
    }

    /// Asks the client under an id of ours, since those of several servers collide.
    fn pass_question_on(
        self: &Arc<Self>,
        member: &Arc<Member>,
        id: Id,
        question: Message,
        about: Option<Id>,
    ) {
        let method = question.method().unwrap_or_default().to_owned();
        if method == "ping" {
            return member.upstream.send(Message::success(question.raw_id(), "{}"));
        }
        let caller = || member.caller(about.as_ref()).filter(|channel| channel.supports(&method));
        let channel = self.session.get().cloned().or_else(caller);
        let channel = channel.filter(|_| member.relay.workload.size() < MOST_QUESTIONS);
        let (mut phase, upstream) = (self.phase.subscribe(), Arc::downgrade(&member.upstream));
        member.relay.workload.start(id, async move {
            drop(phase.wait_for(|&phase| phase != Phase::Greeting).await);
            let answer = match channel {
                Some(channel) => {
                    channel.ask(&method, question.params().map_or("{}", Node::raw), about.as_ref()).await
                }
                None => None,
            };
            let refusal = || {
                Message::failure("null", METHOD_NOT_FOUND, "toolsight: the client cannot be asked this now")
            };
            upstream
                .upgrade()
                .inspect(|it| it.send(answer.unwrap_or_else(refusal).with_id(question.raw_id())));
        });
    }

    /// Serves `subscriptions/listen`, until it is cancelled or we stop.
    pub(super) async fn listen(&self, request: &Message) -> Message {
        let asked = request.param("notifications");
        let flags = lists::ANNOUNCED.map(|list| format!("{}ListChanged", list.capability));
        let flags = flags.iter().map(|flag| {
            (&**flag, asked.and_then(|it| it.get(flag)?.as_bool()).filter(|&it| it).map(|_| "true"))
        });
        let wanted = ObjectEdit::default().set_some(flags);
        let uris = Vec::from_iter(
            asked.and_then(|it| it.get(RESOURCE_SUBSCRIPTIONS)).into_iter().flat_map(Node::items),
        );
        let mut watches = Vec::new();
        for uri in &uris {
            watches.extend(
                self.member_for_resource(&uri.to_text(), request).await.map(|(it, uri)| self.watch(&it, uri)),
            );
        }
        let uris = (!uris.is_empty()).then(|| json::array(uris.iter().map(|uri| uri.raw())));
        let wanted = wanted.set_some([(RESOURCE_SUBSCRIPTIONS, uris)]).finish();
        let meta = format!(r#""_meta":{{"{SUBSCRIPTION_KEY}":{}}}"#, request.raw_id());
        self.client.send(
            Message::notification(ACKNOWLEDGED, &format!(r#"{{"notifications":{wanted},{meta}}}"#)),
            None,
        );
        let subscription = Arc::new((request.raw_id().to_owned(), RawJson::parse_or_string(&wanted)));
        {
            let mut open = lock(&self.subscriptions.open);
            open.retain(|other| other.strong_count() > 0);
            open.push(Arc::downgrade(&subscription));
        }
        drop(self.phase.subscribe().wait_for(|&phase| phase == Phase::Stopping).await);
        basics::complete(request, &format!("{{{meta}}}"))
    }

    /// Answers a session's `resources/subscribe` or `resources/unsubscribe` for a sessionless member.
    pub(super) fn subscribe_in_session(&self, member: &Arc<Member>, request: &Message) -> Option<Message> {
        let uri = request.param("uri")?.to_text().into_owned();
        let (key, mut held) = ((member.name.clone(), uri.clone()), lock(&self.subscriptions.of_session));
        match request.method()? {
            "resources/subscribe" => held.insert(key, self.watch(member, uri)),
            "resources/unsubscribe" => held.remove(&key),
            _ => return None,
        };
        Some(Message::success(request.raw_id(), "{}"))
    }

    fn watch(&self, member: &Arc<Member>, uri: String) -> Arc<Watch> {
        let mut watches = lock(&self.subscriptions.watches);
        watches.retain(|_, watch| watch.strong_count() > 0);
        let key = (member.name.clone(), uri.clone());
        watches.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (mut listening, listener) = (JoinSet::new(), member.clone());
            member.tell_session("resources/subscribe", &format!(r#"{{"uri":{}}}"#, quote(&uri)));
            if member.is_modern() == Some(true) {
                let wanted = format!(r#"{{"{RESOURCE_SUBSCRIPTIONS}":[{}]}}"#, quote(&uri));
                listening.spawn(async move { listener.listen(wanted).await });
            }
            let watch = Arc::new(Watch { member: member.clone(), uri, _listening: listening });
            watches.insert(key, Arc::downgrade(&watch));
            watch
        })
    }

    /// Sets the level at each server that logs, also at one that is still starting.
    pub(super) fn set_log_level(&self, request: &Message) -> Message {
        for member in &self.members {
            let (member, params) = (member.clone(), request.params().map_or("{}", Node::raw).to_owned());
            self.spawn(async move {
                if member.settled().await.is_ok()
                    && member.greeting().is_some_and(|it| it.capability(&["logging"]).is_some())
                {
                    member.tell_session("logging/setLevel", &params);
                }
            });
        }
        Message::success(request.raw_id(), "{}")
    }
}
