//! A client's `tools/call` on its way to the server and back, through the call path.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;

use toolsight_core::json::{Node, ObjectEdit, RawJson};
use toolsight_core::{Call, Fault, Observation, Response, Status, plain_name};

use super::call::ToolCall;
use super::rewrite::{self, Shape};
use super::{Responder, Shared};
use crate::mcp::catalog::Listed;
use crate::mcp::http::{HEADER_MISMATCH, INVALID_PARAMS};
use crate::mcp::message::NO_RESULT;
use crate::mcp::upstream::{Answer, Patience, Unjudged, Upstream};
use crate::mcp::{Message, lock};
use crate::{Observed, Reply, Source, diagnostics, telemetry};

/// Errors that the client program must act on, and no model can: a header mismatch, a missing
/// capability, an unsupported revision, and a URL that the user has to visit first.
const CLIENT_ERRORS: [i64; 4] = [HEADER_MISMATCH, -32021, -32022, -32042];

/// Up to this size a result is rewritten within a millisecond, which is not worth a second thread.
const REWRITTEN_IN_PLACE: usize = 2 << 20;

/// An answer that goes back to the client as it is.
struct Interim {
    response: Message,
    /// The task that will hold the result, if one was made.
    task: Option<String>,
}

/// Sends the client's own request to the server.
struct Forwarding<'a> {
    relay: &'a Shared,
    upstream: &'a Upstream,
    request: &'a Message,
    arguments: RawJson,
    /// `None` until the request has been sent.
    last_attempt: Mutex<Option<Attempt>>,
}

/// What is kept of the server's answer, beside the response that is judged.
#[derive(Default)]
struct Attempt {
    /// The text before and after the result in the server's response.
    envelope: Option<(String, String)>,
    /// The whole answer, if the client is to get it unchanged.
    unchanged: Option<Message>,
    _unjudged: Option<Unjudged>,
}

impl Shared {
    pub(super) async fn forward_call(
        &self,
        upstream: &Upstream,
        request: &Message,
        listed: Listed,
        asked: ToolCall,
        responder: Responder,
    ) {
        let ToolCall { arguments, wants_task, .. } = asked;
        let shape = self.shape(&listed.tool.name, listed.is_app);
        let call = Call::new(listed.tool, arguments.clone());
        let source = Forwarding { relay: self, upstream, request, arguments, last_attempt: Mutex::default() };
        let observed = match telemetry::serving(request, self.run().call(&source, call)).await {
            Ok(observed) => observed,
            Err((interim, pending)) => {
                match interim.task {
                    Some(task) => self.tasks.begin(&task, self.run(), pending, shape),
                    None => self.run().withdraw(pending),
                }
                return responder.send(interim.response);
            }
        };
        self.report(&observed.observation);
        let (attempt, request) = (lock(&source.last_attempt).take().unwrap_or_default(), request.clone());
        let is_small = observed.response.size() <= REWRITTEN_IN_PLACE;
        let respond = move || attempt.response(&request, &observed, shape, wants_task);
        responder.send_bytes(if is_small { respond() } else { self.run().blocking(|_| respond()).await });
    }

    /// Says on stderr what the model would have been told, if it is told nothing.
    pub(super) fn report(&self, observation: &Observation) {
        if !self.rewrites() {
            let message = observation.message.as_deref().filter(|_| observation.status != Status::Ok);
            let (tool, message) = (plain_name(&observation.tool), message.unwrap_or_default());
            diagnostics::say(format!("dry run: {tool}: {}. {message}", observation.status).trim_end());
        }
    }
}

impl Attempt {
    /// The response for the client.
    fn response(self, request: &Message, observed: &Observed, shape: Shape, wants_task: bool) -> Vec<u8> {
        let Observed { observation, response } = observed;
        let is_modern = request.is_modern();
        let result = |shape| rewrite::result(observation, Some(response), shape, is_modern);
        match (self.unchanged, self.envelope) {
            (Some(answer), _) => answer.into_bytes(),
            (None, Some((before, after))) => {
                // A bug of ours must not cost the client its answer.
                let result = catch_unwind(AssertUnwindSafe(|| result(shape)))
                    .unwrap_or_else(|_| rewrite::result(observation, None, shape, is_modern));
                [before, result, after].concat().into_bytes()
            }
            // The client expects a task, and would throw at a tool result.
            (None, None) if wants_task && !is_modern && !observation.ok => {
                Message::failure(request.raw_id(), NO_RESULT, &observation.text).into_bytes()
            }
            (None, None) => Message::success(request.raw_id(), &result(shape)).into_bytes(),
        }
    }
}

impl Forwarding<'_> {
    /// The client's own bytes, unless the arguments were repaired or this is a second attempt.
    fn request_for(&self, call: &Call) -> Message {
        let request = match self.request.params().filter(|_| call.arguments != self.arguments) {
            Some(params) => {
                let repaired = ObjectEdit::of(params).set("arguments", call.arguments.as_str());
                self.request.replacing(params, &repaired.finish())
            }
            None => self.request.clone(),
        };
        match lock(&self.last_attempt).replace(Attempt::default()) {
            Some(_) => request.with_id(&self.upstream.own_id()),
            None => request,
        }
    }

    /// Has the list fetched again if the server was away when we asked for it, or wants other headers now.
    fn doubt_catalog(&self, call: &Call, answer: &Answer) {
        let is_stale = match answer {
            Ok(answer) => answer.error_code() == Some(HEADER_MISMATCH),
            Err(Fault::Unreachable { .. } | Fault::Rejected { .. }) => {
                self.relay.catalog.get(&call.tool.name).is_none()
            }
            Err(_) => false,
        };
        if is_stale {
            self.relay.catalog.forget();
        }
    }
}

impl Source for Forwarding<'_> {
    type Interim = Interim;

    fn checks_its_arguments(&self) -> bool {
        true
    }

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Interim> {
        let upstream = self.upstream;
        let request = telemetry::pass_on(self.request_for(call), upstream.transport().is_remote());
        let ids = self.request.request_id().zip(request.request_id()).filter(|(first, id)| first != id);
        let _origin = ids.and_then(|(first, id)| upstream.pass_origin_on(first, id.clone()));
        let (answer, server_log) = upstream.call(request, Patience::for_call(call, timeout)).await;
        self.doubt_catalog(call, &answer);
        let answer = match answer {
            Ok(answer) => final_or_interim(self.request, answer.with_id(self.request.raw_id())),
            Err(fault) => return Ok(Reply { response: Response::Fault(fault), server_log }),
        };
        let answer = answer.map_err(|interim| *interim)?;
        let unchanged = (!self.relay.rewrites()).then(|| answer.clone());
        let (response, envelope) = match answer.into_result() {
            Ok((before, result, after)) => (Response::Mcp(result), Some((before, after))),
            Err(error) => (Response::RpcError(error), None),
        };
        let _unjudged = upstream.note_unjudged(response.size());
        *lock(&self.last_attempt) = Some(Attempt { envelope, unchanged, _unjudged });
        Ok(Reply { response, server_log })
    }
}

fn final_or_interim(request: &Message, response: Message) -> Result<Message, Box<Interim>> {
    // Each look at a result's members passes over all of its data.
    let [kind, task, task_id] =
        response.result().map_or([None; 3], |it| it.fields(["resultType", "task", "taskId"]));
    let kind = kind.and_then(Node::as_str);
    // The two revisions with tasks name them in different places.
    let task_id = task_id.filter(|_| kind.as_deref() == Some("task"));
    let task = task_id.or_else(|| task.filter(|_| request.param("task").is_some())?.get("taskId"));
    let task = task.and_then(Node::as_str).map(String::from);
    let code = response.error_code();
    // The state of a round trip is the client program's to keep, so its refusal is not for the model.
    let refuses_state = code == Some(INVALID_PARAMS) && request.param("requestState").is_some();
    // A kind of result that a later revision adds is not ours to judge either.
    let is_interim =
        kind.is_some_and(|kind| kind != "complete") || code.is_some_and(|it| CLIENT_ERRORS.contains(&it));
    if is_interim || refuses_state || task.is_some() {
        Err(Box::new(Interim { response, task }))
    } else {
        Ok(response)
    }
}
