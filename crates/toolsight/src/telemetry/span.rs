//! What a call's span says, in the words of the MCP and GenAI semantic conventions where they have any.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime};

use toolsight_core::json::Node;
use toolsight_core::{Body, Call, Observation, Response, tokens};

use super::otlp::{self, KeyValue, SpanKind, Status, StatusCode, Value, attribute};
use super::scope::{Active, McpRequest, Scope};
use super::{Telemetry, TraceContext, telemetry};

/// In characters. Callers choose names and ids, so each needs a bound.
const LONGEST_NAME: usize = 128;

/// One call's span. It does nothing if telemetry is off, and ends as cancelled if it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Span {
    active: Option<Arc<Active>>,
    /// `None` if the call is not sampled.
    recording: Option<Box<Recording>>,
}

/// What a span says of its call's run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunInfo<'a> {
    pub id: &'a str,
    pub server: Option<&'a str>,
    pub is_dry_run: bool,
}

#[derive(Debug)]
struct Recording {
    parent_id: Option<u64>,
    tool: String,
    served: Option<McpRequest>,
    began: (SystemTime, Instant),
    attributes: Vec<KeyValue>,
}

impl Span {
    /// Begins the span of a call. `redact` takes the secrets out of its name and arguments.
    pub fn begin(call: &Call, run: RunInfo<'_>, redact: impl Fn(&str) -> Cow<'_, str>) -> Self {
        let Some(Telemetry { settings, .. }) = telemetry() else { return Self::default() };
        let (parent, served) = match Scope::current() {
            Some(Scope::Caller(parent, served)) => (parent, served),
            Some(Scope::Call(outer)) => (Some(outer.context.clone()), None),
            None => (None, None),
        };
        let parent = parent.as_ref().or(settings.parent.as_ref());
        let context = TraceContext::begin(parent, |trace_id| settings.sampler.samples(parent, trace_id));
        let recording = context.is_sampled().then(|| {
            let mut recording = Box::new(Recording {
                parent_id: parent.map(|parent| parent.span_id),
                tool: shorten(&redact(&call.tool.name), LONGEST_NAME),
                served,
                began: (SystemTime::now(), Instant::now()),
                attributes: Vec::new(),
            });
            recording.name("toolsight.run", Some(run.id));
            recording.name("toolsight.server", run.server);
            recording.flag("toolsight.dry_run", run.is_dry_run);
            if let Some(length) = settings.content_length {
                let arguments = redact(call.arguments.as_str());
                recording.set("gen_ai.tool.call.arguments", shorten(&arguments, length));
            }
            recording
        });
        Self { active: Some(Arc::new(Active { context, sent: OnceLock::new() })), recording }
    }

    /// Makes this span the parent of what `work` sends and calls.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        Scope::enter(self.active.clone().map(Scope::Call), work)
    }

    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Ends the span. `result` is what the observation was made from, if a tool was asked.
    pub fn end(&mut self, observation: &Observation, result: Option<(&Response, &Body)>) {
        let Some(recording) = &mut self.recording else { return };
        recording.describe(observation);
        if let Some((response, body)) = result {
            recording.count("toolsight.tokens.result", tokens::roughly_in(body));
            recording.flag("toolsight.hidden_failure", !observation.ok && !response.is_flagged());
        }
        let failure = (!observation.ok).then(|| observation.status.as_str());
        let error_type = failure.map(|status| match result.map(|(response, _)| response) {
            Some(Response::RpcError(error)) if let Some(code) = rpc_code(error) => {
                recording.set("rpc.status_code", code.to_string());
                code.to_string()
            }
            Some(response @ Response::Mcp(_)) if response.is_flagged() => "tool_error".to_owned(),
            _ => status.to_owned(),
        });
        recording.name("error.type", error_type.as_deref());
        self.submit(failure);
    }

    /// Ends the span of a call that the server answered with a question, which is no failure.
    pub fn withdraw(&mut self) {
        self.recording.iter_mut().for_each(|recording| recording.flag("toolsight.interim", true));
        self.submit(None);
    }

    fn submit(&mut self, failure: Option<&'static str>) {
        let Some((mut recording, active)) = self.recording.take().zip(self.active.take()) else { return };
        let Some(Telemetry { settings, queue }) = telemetry() else { return };
        let (operation, kind) = match (recording.served.take(), active.sent.get()) {
            (Some(served), _) => (recording.describe_request(&served), SpanKind::Server),
            (None, Some(sent)) => (recording.describe_request(sent), SpanKind::Client),
            (None, None) => ("execute_tool", SpanKind::Internal),
        };
        recording.set("gen_ai.operation.name", "execute_tool");
        recording.set("gen_ai.tool.name", recording.tool.clone());
        let Recording { parent_id, tool, began: (time, instant), attributes, .. } = *recording;
        let start = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let TraceContext { trace_id, span_id, state, .. } = &active.context;
        let span = otlp::Span {
            trace_id: trace_id.to_be_bytes().into(),
            span_id: span_id.to_be_bytes().into(),
            trace_state: state.as_deref().unwrap_or_default().into(),
            parent_span_id: parent_id.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
            name: format!("{operation} {tool}"),
            kind: kind.into(),
            start_time_unix_nano: start,
            end_time_unix_nano: start + instant.elapsed().as_nanos() as u64,
            attributes,
            status: failure.map(|message| Status { message: message.into(), code: StatusCode::Error.into() }),
            ..otlp::Span::default()
        };
        queue.push(span, settings);
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.recording.iter_mut().for_each(|recording| recording.set("error.type", "cancelled"));
        self.submit(Some("cancelled"));
    }
}

impl Recording {
    /// Leaves out the message and the error, which quote arguments and results.
    fn describe(&mut self, observation: &Observation) {
        self.set("toolsight.observation.id", &*observation.id);
        self.set("toolsight.status", observation.status.as_str());
        self.set("toolsight.basis", observation.basis.as_str());
        self.set("toolsight.effect", observation.effect.as_str());
        self.name("toolsight.rule", observation.rule.as_deref());
        self.count("toolsight.tokens.observation", tokens::roughly(&observation.text));
        if let Some(length) = telemetry().and_then(|telemetry| telemetry.settings.content_length) {
            self.set("gen_ai.tool.call.result", shorten(&observation.text, length));
        }
    }

    /// Returns the method.
    fn describe_request(&mut self, request: &McpRequest) -> &'static str {
        let method = "tools/call";
        self.set("mcp.method.name", method);
        self.name("jsonrpc.request.id", Some(&request.id));
        self.name("mcp.protocol.version", request.revision.as_deref());
        self.name("network.transport", request.transport);
        method
    }

    fn set(&mut self, key: &'static str, text: impl Into<String>) {
        self.attributes.push(attribute(key, Value::StringValue(text.into())));
    }

    fn name(&mut self, key: &'static str, name: Option<&str>) {
        name.into_iter().for_each(|name| self.set(key, shorten(name, LONGEST_NAME)));
    }

    fn flag(&mut self, key: &'static str, flag: bool) {
        self.attributes.push(attribute(key, Value::BoolValue(flag)));
    }

    fn count(&mut self, key: &'static str, count: usize) {
        self.attributes.push(attribute(key, Value::IntValue(count as i64)));
    }
}

fn rpc_code(error: &str) -> Option<i64> {
    Node::parse(error).ok()?.get("code")?.as_i64()
}

/// At most `length` characters, of which the last is `…` if any were left out.
fn shorten(text: &str, length: usize) -> String {
    match text.chars().nth(length) {
        Some(_) if length > 0 => text.chars().take(length - 1).chain(['…']).collect(),
        Some(_) => String::new(),
        None => text.to_owned(),
    }
}
