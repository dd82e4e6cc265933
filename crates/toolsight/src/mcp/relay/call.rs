//! A client's `tools/call`, taken through the call path.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolsight_core::json::{Node, ObjectEdit, RawJson};
use toolsight_core::model::mcp::LoneText;
use toolsight_core::{Call, Fault, Observation, Response, Status, Tool, plain_name};

use super::rewrite::{self, Shape};
use super::{Responder, Shared, response_to};
use crate::mcp::catalog::Listed;
use crate::mcp::http::{HEADER_MISMATCH, INVALID_PARAMS};
use crate::mcp::message::{CallParams, INVALID_REQUEST, NO_RESULT};
use crate::mcp::upstream::{Answer, Patience, Unjudged};
use crate::mcp::{Message, lock};
use crate::{Observed, Reply, Source, diagnostics, read_back, telemetry};

/// The most that looking up an unlisted tool may delay its call.
pub(super) const LISTING_PATIENCE: Duration = Duration::from_secs(10);

/// Errors that the client program must act on, and no model can: a header mismatch, a missing
/// capability, an unsupported revision, and a URL that the user has to visit first.
const CLIENT_ERRORS: [i64; 4] = [HEADER_MISMATCH, -32021, -32022, -32042];

/// Up to this size a result is rewritten within a millisecond, which is not worth a second thread.
const REWRITTEN_IN_PLACE: usize = 2 << 20;

/// About what a response takes beside the text of its observation.
const ROOM_AROUND_TEXT: usize = 256;

pub(super) fn tool_name(request: &Message) -> Option<String> {
    Some(request.param("name")?.as_str()?.into_owned())
}

/// The `_meta` for a request of our own that a sessionless client's request calls for.
pub(super) fn borrowed_meta(request: &Message) -> Option<String> {
    let meta = request.meta().filter(|_| request.is_modern())?;
    Some(ObjectEdit::of(meta).remove("progressToken").finish())
}

/// What a `tools/call` asks for.
pub(super) struct Asked {
    name: String,
    arguments: RawJson,
    wants_task: bool,
}

impl Asked {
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

/// An answer that goes back to the client as it is.
struct Interim {
    response: Message,
    /// The task that will hold the result, if one was made.
    task: Option<String>,
}

/// Sends the client's own request to the server.
struct Forwarding<'a> {
    relay: &'a Shared,
    request: &'a Message,
    arguments: RawJson,
    shape: Shape,
    wants_task: bool,
    has_sent: AtomicBool,
    /// The text before and after the result in the server's response.
    envelope: Mutex<Option<(String, String)>>,
    /// Taken by whoever answers first. A dry run passes the server's answer on at once.
    responder: Mutex<Option<Responder>>,
    unjudged: Mutex<Option<Unjudged>>,
}

impl Shared {
    pub(super) async fn call_tool(self: Arc<Self>, request: Message, asked: Asked, responder: Responder) {
        let Asked { name, arguments, wants_task } = asked;
        let listed = self.find_tool(&name, &request).await;
        if self.read_tool().is_some_and(|tool| tool.name == name) {
            return responder
                .send(Box::pin(self.read_back(&request, Call::new(listed.tool, arguments))).await);
        }
        let shape = self.shape(&name, listed.is_app);
        let source = Forwarding {
            relay: &self,
            request: &request,
            arguments: arguments.clone(),
            shape,
            wants_task,
            has_sent: AtomicBool::new(false),
            envelope: Mutex::default(),
            responder: Mutex::new(Some(responder)),
            unjudged: Mutex::default(),
        };
        let calling = pin!(self.run.call(&source, Call::new(listed.tool, arguments)));
        match telemetry::serving(&request, calling).await {
            Ok(observed) => {
                self.report(&observed);
                if observed.response.size() <= REWRITTEN_IN_PLACE {
                    // Mostly that has been done, and this does nothing.
                    source.hand_over(&observed.observation, &observed.response);
                } else {
                    let (wrapping, request) = (source.wrapping(), request.clone());
                    let wrap =
                        move |_: &_| wrapping.around(&request, &observed.observation, &observed.response);
                    source.answer(Box::pin(self.run.blocking(wrap)).await);
                }
            }
            Err((interim, pending)) => {
                match interim.task {
                    Some(task) => self.tasks.begin(&task, &self.run, pending, shape),
                    None => self.run.withdraw(pending),
                }
                source.answer(interim.response.into_bytes());
            }
        }
    }

    async fn read_back(&self, request: &Message, call: Call) -> Message {
        let shape = self.shape(&call.tool.name, false);
        let may_read = |run: &str| run == self.run.id() || self.audience.owns_store();
        let reading = self.run.traced(call, |call| read_back::answer_within(&self.run, call, may_read));
        let observation = telemetry::serving(request, reading).await;
        Message::success(request.raw_id(), &rewrite::result(&observation, None, shape, request.is_modern()))
    }

    pub(super) async fn find_tool(&self, name: &str, request: &Message) -> Listed {
        // Reading back must work while the server is down.
        if let Some(tool) = self.read_tool.get().into_iter().flatten().find(|tool| tool.name == name) {
            return Listed { tool: tool.clone(), is_app: false };
        }
        if let Some(listed) = self.catalog.get(name) {
            return listed;
        }
        let meta = borrowed_meta(request);
        let patience =
            self.run.options().config.for_tool(name).timeout.clamp(LISTING_PATIENCE / 5, LISTING_PATIENCE);
        let listed = Box::pin(self.catalog.find(name, &self.upstream, meta.as_deref(), patience)).await;
        self.run.warn_of_misspelt_tools(&self.catalog.names());
        // An unlisted tool may still exist, so the server decides.
        listed.unwrap_or_else(|| Listed { tool: Tool::named(name).into(), is_app: false })
    }

    /// In a dry run, says what the model would have been told.
    pub(super) fn report(&self, observed: &Observed) {
        let observation = &observed.observation;
        if self.is_dry_run() {
            let message = observation.message.as_deref().filter(|_| observation.status != Status::Ok);
            let (tool, message) = (plain_name(&observation.tool), message.unwrap_or_default());
            diagnostics::say(format!("dry run: {tool}: {}. {message}", observation.status).trim_end());
        }
    }
}

/// How an observation becomes a response.
struct Wrapping {
    /// The text before and after the result in the server's response.
    envelope: Option<(String, String)>,
    shape: Shape,
    wants_task: bool,
}

impl Wrapping {
    fn around(self, request: &Message, observation: &Observation, response: &Response) -> Vec<u8> {
        let is_modern = request.is_modern();
        let Some((before, after)) = self.envelope else {
            let message = if self.wants_task && !is_modern && !observation.ok {
                // The client expects a task, and would throw at a tool result.
                Message::failure(request.raw_id(), NO_RESULT, &observation.text)
            } else {
                let result = rewrite::result(observation, Some(response), self.shape, is_modern);
                Message::success(request.raw_id(), &result)
            };
            return message.into_bytes();
        };
        let mut text = String::with_capacity(observation.text.len() * 5 / 4 + ROOM_AROUND_TEXT) + &before;
        rewrite::push_result(&mut text, observation, Some(response), self.shape, is_modern);
        (text + &after).into_bytes()
    }
}

impl Forwarding<'_> {
    fn wrapping(&self) -> Wrapping {
        Wrapping { envelope: lock(&self.envelope).take(), shape: self.shape, wants_task: self.wants_task }
    }

    fn answer(&self, response: Vec<u8>) {
        if let Some(responder) = lock(&self.responder).take() {
            responder.send_bytes(response);
        }
    }

    /// The client's own bytes, unless the arguments were repaired or this is a second attempt.
    fn request_for(&self, call: &Call) -> Message {
        let request = match self.request.params().filter(|_| call.arguments != self.arguments) {
            Some(params) => {
                let repaired = ObjectEdit::of(params).set("arguments", call.arguments.as_str());
                self.request.replacing(params, &repaired.finish())
            }
            None => self.request.clone(),
        };
        match self.has_sent.swap(true, Ordering::Relaxed) {
            true => request.with_id(&self.relay.upstream.own_id()),
            false => request,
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

    fn pass_on_in_dry_run(&self, answer: &Answer) {
        if self.relay.is_dry_run()
            && answer.is_ok()
            && let Some(responder) = lock(&self.responder).take()
        {
            self.request.request_id().into_iter().for_each(|id| self.relay.workload.free_id(id));
            responder.send(response_to(self.request.raw_id(), answer.clone()));
        }
    }
}

impl Source for Forwarding<'_> {
    type Interim = Interim;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Interim> {
        let upstream = &self.relay.upstream;
        if let Some(reply) = upstream.transport().invoke_directly(call, timeout) {
            return Ok(reply.await);
        }
        let patience =
            Patience::for_call(call, if self.relay.is_dry_run() { Duration::MAX } else { timeout });
        let request = telemetry::pass_on(self.request_for(call), upstream.transport().is_remote());
        let ids = self.request.request_id().zip(request.request_id()).filter(|(first, id)| first != id);
        let _origin = ids.and_then(|(first, id)| upstream.pass_origin_on(first, id.clone()));
        let (answer, server_log) = upstream.call(request, patience).await;
        self.doubt_catalog(call, &answer);
        self.pass_on_in_dry_run(&answer);
        *lock(&self.envelope) = None;
        let response = match answer
            .map(|response| final_or_interim(self.request, response.with_id(self.request.raw_id())))
        {
            Ok(outcome) => match outcome.map_err(|interim| *interim)?.into_result() {
                Ok((before, result, after)) => {
                    *lock(&self.envelope) = Some((before, after));
                    Response::Mcp(result)
                }
                Err(error) => Response::RpcError(error),
            },
            Err(fault) => Response::Fault(fault),
        };
        *lock(&self.unjudged) = upstream.note_unjudged(response.size());
        Ok(Reply { response, server_log })
    }

    fn hand_over(&self, observation: &Observation, response: &Response) {
        if let Some(responder) = lock(&self.responder).take() {
            responder.send_bytes(self.wrapping().around(self.request, observation, response));
        }
    }
}

fn final_or_interim(request: &Message, response: Message) -> Result<Message, Box<Interim>> {
    if response.result().is_some_and(|result| LoneText::of(result.raw()).is_some()) {
        return Ok(response);
    }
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
