//! Our own requests to the client: an approval, or a question that one of several servers has.
//!
//! Their ids are random and known to no server, so only the client can answer them, and each only once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::oneshot;
use toolsight_core::json::{Node, RawJson};

use super::ClientSink;
use crate::Approver;
use crate::mcp::basics::CAPABILITIES_KEY;
use crate::mcp::{Id, Message, lock};
use crate::store::new_id;

const ELICIT: &str = "elicitation/create";

/// The way to a client: its session, or the [rounds](super::rounds) of one request.
#[derive(Debug)]
pub(super) struct Channel {
    sink: Arc<dyn ClientSink>,
    capabilities: RawJson,
    /// Begins each of our ids.
    prefix: String,
    /// The requests that wait for an answer; `None` once none can come.
    open: Mutex<Option<HashMap<Id, oneshot::Sender<Message>>>>,
    /// The client's latest try at a request that goes in rounds.
    pub retry: Mutex<Option<Message>>,
}

impl Channel {
    /// The way to the client that has sent `request`, which is `initialize` or a sessionless one.
    pub fn new(sink: Arc<dyn ClientSink>, request: &Message) -> Arc<Self> {
        let capabilities = RawJson::parse_or_string(capabilities(request));
        Arc::new(Self {
            sink,
            capabilities,
            prefix: format!("toolsight-{}-", new_id()),
            open: Mutex::new(Some(HashMap::new())),
            retry: Mutex::default(),
        })
    }

    pub fn supports(&self, method: &str) -> bool {
        let capability = match method {
            ELICIT => "elicitation",
            "sampling/createMessage" => "sampling",
            "roots/list" => "roots",
            _ => return false,
        };
        self.capabilities.node().get(capability).is_some()
    }

    /// Takes a response of the client, or gives it back if it is not to a request of ours.
    pub fn take_answer(&self, response: Message) -> Option<Message> {
        let Some(id) =
            response.id().filter(|id| matches!(id, Id::Text(text) if text.starts_with(&self.prefix)))
        else {
            return Some(response);
        };
        let _ = lock(&self.open).as_mut()?.remove(&id)?.send(response);
        None
    }

    pub fn close(&self) {
        lock(&self.open).take();
    }

    /// Sends a request that belongs to the client's request `about`. Dropping the future cancels it.
    pub async fn ask(&self, method: &str, params: &str, about: Option<&Id>) -> Option<Message> {
        struct Asked<'a>(&'a Channel, Id, Option<&'a Id>);
        impl Drop for Asked<'_> {
            fn drop(&mut self) {
                if lock(&self.0.open).as_mut().is_some_and(|open| open.remove(&self.1).is_some()) {
                    self.0
                        .sink
                        .send(Message::cancellation(&self.1, "the answer is no longer needed"), self.2);
                }
            }
        }
        let (id, (sender, answer)) =
            (Id::Text(format!("{}{}", self.prefix, new_id()).into()), oneshot::channel());
        lock(&self.open).as_mut()?.insert(id.clone(), sender);
        let asked = Asked(self, id, about);
        self.sink.send(Message::request(&asked.1.to_json(), method, params), about);
        answer.await.ok()
    }

    /// Puts approvals to the client's user as a form, if the client can show one.
    pub fn approver(self: &Arc<Self>, about: Option<Id>) -> Option<Approver> {
        let [form, url] = self.capabilities.node().get("elicitation")?.fields(["form", "url"]);
        let channel = Some(self.clone()).filter(|_| form.is_some() || url.is_none())?;
        Some(Approver::new(move |question| {
            // Some hosts accept a form that has no field without showing it.
            let field = json!({"type": "boolean", "title": "Allow this call"});
            let schema = json!({"type": "object", "properties": {"approve": field}, "required": ["approve"]});
            let form = json!({"message": question.to_string(), "requestedSchema": schema}).to_string();
            let (channel, about) = (channel.clone(), about.clone());
            async move {
                let answer = channel.ask(ELICIT, &form, about.as_ref()).await?;
                let result = answer.result()?;
                let is_ticked = result.at(&["content", "approve"]).and_then(Node::as_bool) == Some(true);
                Some(is_ticked && result.get_str("action")? == "accept")
            }
        }))
    }

    /// A request as it is sent after the client has answered: with the id and the `_meta` of the latest try.
    pub fn renew(&self, request: Message) -> Message {
        let Some(retry) = lock(&self.retry).clone() else { return request };
        request
            .with_params(|params| params.set_some([("_meta", retry.meta().map(|it| it.raw().to_owned()))]))
            .with_id(retry.raw_id())
    }
}

/// What the client says that it can do, in `initialize` or in a sessionless request.
pub(super) fn capabilities(request: &Message) -> &str {
    let stated =
        request.meta().and_then(|meta| meta.get(CAPABILITIES_KEY)).or_else(|| request.param("capabilities"));
    stated.map_or("{}", Node::raw)
}
