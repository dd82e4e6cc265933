//! A client's `tools/call` on its way to the server and back, through the call path.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolsight_core::fit::Budget;
use toolsight_core::json::{Node, RawJson};
use toolsight_core::{Call, Fault, Observation, Response, Status, Tool, plain_name};

use super::asking::Channel;
use super::call::ToolCall;
use super::clients::Profile;
use super::rewrite::{self, Shape};
use super::{Responder, Shared};
use crate::mcp::catalog::Listed;
use crate::mcp::http::{HEADER_MISMATCH, INVALID_PARAMS};
use crate::mcp::message::NO_RESULT;
use crate::mcp::upstream::{LONGEST_CALL, Unjudged, Upstream};
use crate::mcp::{Message, lock, observed, trace};
use crate::{FrontEnd, Observed, Reply, Source, diagnostics};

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

/// A call that is for the server.
pub(super) struct Forwarded<'a> {
    pub request: &'a Message,
    pub listed: Listed,
    pub asked: ToolCall,
    /// The way by which the client may be asked before the call is sent.
    pub channel: Option<Arc<Channel>>,
    pub client: Profile,
}

/// Sends the client's own request to the server.
struct Forwarding<'a> {
    relay: &'a Shared,
    upstream: &'a Upstream,
    request: &'a Message,
    arguments: RawJson,
    channel: Option<Arc<Channel>>,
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
    /// The whole answer, if it is the observation of another toolsight, and the response that we read in it.
    observed: Option<(Message, Response)>,
    has_warnings: bool,
    _unjudged: Option<Unjudged>,
}

impl Shared {
    pub(super) async fn forward_call(
        &self,
        upstream: &Upstream,
        mut front: FrontEnd,
        call: Forwarded<'_>,
        responder: Responder,
    ) {
        let Forwarded { request, listed, asked: ToolCall { arguments, wants_task, .. }, channel, client } =
            call;
        let shape = self.shape(&listed.tool, listed.is_app, &client);
        if matches!(shape, Shape::ForPrograms { .. }) {
            front.budget = Budget::Unlimited;
        }
        let tool = match self.catalog.is_proxy() {
            // The other proxy checks the server's schemas.
            true => Tool { input_schema: None, output_schema: None, ..Tool::clone(&listed.tool) }.into(),
            false => listed.tool,
        };
        let call = Call::new(tool, arguments.clone());
        let source =
            Forwarding { relay: self, upstream, request, arguments, channel, last_attempt: Mutex::default() };
        let mut observed = match trace::serving(request, self.run().call_from(front, &source, call)).await {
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
        self.membership.iter().for_each(|membership| membership.note_links(&observed.response));
        let (mut attempt, request) = (lock(&source.last_attempt).take().unwrap_or_default(), request.clone());
        if let Some((answer, theirs)) = attempt.observed.take() {
            let result = answer.result().map(Node::raw).unwrap_or_default();
            let clean = self.run().secrets().redact(result);
            let hides_nothing = clean == result && observed.response == theirs;
            let has_contract = self.run().options().config.tools.contains_key(&observed.observation.tool);
            if hides_nothing && !has_contract && !attempt.has_warnings {
                return responder.send(answer);
            }
            // Our observation takes the place of its text, and its other blocks stay.
            observed.response = Response::Mcp(clean.into_owned());
        }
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
    /// The client's own bytes, unless the arguments were repaired, the server is one of several, or this is a
    /// second attempt.
    fn request_for(&self, call: &Call) -> Message {
        let mut request = match call.arguments == self.arguments {
            true => self.request.clone(),
            false => self.request.with_params(|params| params.set("arguments", call.arguments.as_str())),
        };
        if let Some(channel) = &self.channel {
            request = channel.renew(request);
        }
        if let Some(membership) = &self.relay.membership {
            request = membership.translate(request);
        }
        match lock(&self.last_attempt).replace(Attempt::default()) {
            Some(_) => request.with_id(&self.upstream.own_id()),
            None => request,
        }
    }

    /// Behind another toolsight, only a deadline that our owner has set may come before its own.
    fn timeout_behind_proxy(&self, call: &Call, timeout: Duration) -> Duration {
        match self.relay.run().options().sets_deadline_of(&call.tool.name) {
            true => timeout.saturating_add(observed::DEADLINE_MARGIN),
            false => timeout.max(LONGEST_CALL),
        }
    }
}

impl Source for Forwarding<'_> {
    type Interim = Interim;

    fn checks_its_arguments(&self) -> bool {
        true
    }

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Interim> {
        let Self { upstream, relay: Shared { catalog, .. }, .. } = self;
        let request = trace::pass_on(self.request_for(call), upstream.transport().is_remote());
        let ids = self.request.request_id().zip(request.request_id()).filter(|(first, id)| first != id);
        let _origin = ids.and_then(|(first, id)| upstream.pass_origin_on(first, id.clone()));
        let is_proxy = catalog.is_proxy();
        let timeout = if is_proxy { self.timeout_behind_proxy(call, timeout) } else { timeout };
        let (own_request, own_call) = (self.request.clone(), call.clone());
        let read_late =
            move |answer| Some(split(final_or_interim(&own_request, answer).ok()?, &own_call, is_proxy).0);
        let (answer, circumstances) = match upstream.call(request, call, timeout, read_late).await {
            Ok(answered) => answered,
            Err(reply) => {
                // The server may also have been away when we asked for its list.
                let was_away = matches!(
                    reply.response,
                    Response::Fault(Fault::Unreachable { .. } | Fault::Rejected { .. })
                );
                if was_away && catalog.get(&call.tool.name).is_none() {
                    catalog.forget();
                }
                return Ok(*reply);
            }
        };
        if answer.error_code() == Some(HEADER_MISMATCH) {
            catalog.forget();
        }
        let answer =
            final_or_interim(self.request, answer.with_id(self.request.raw_id())).map_err(|it| *it)?;
        let unchanged = (!self.relay.rewrites()).then(|| answer.clone());
        let observed = is_proxy.then(|| answer.clone());
        let (response, envelope) = split(answer, call, is_proxy);
        let is_observed = matches!(response, Response::Stated(..)) && unchanged.is_none();
        let observed = observed.filter(|_| is_observed).map(|answer| (answer, response.clone()));
        let (_unjudged, reply) = (upstream.note_unjudged(response.size()), circumstances.around(response));
        let has_warnings = !reply.warnings.is_empty();
        *lock(&self.last_attempt) = Some(Attempt { envelope, unchanged, observed, has_warnings, _unjudged });
        Ok(reply)
    }
}

/// The response in a final answer, and the text before and after its result.
fn split(answer: Message, call: &Call, is_proxy: bool) -> (Response, Option<(String, String)>) {
    match answer.into_result() {
        Ok((before, result, after)) => {
            let theirs = is_proxy.then(|| observed::read(&result, call)).flatten();
            (theirs.unwrap_or(Response::Mcp(result)), Some((before, after)))
        }
        Err(error) => (Response::RpcError(error), None),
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
