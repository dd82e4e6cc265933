//! JSON-RPC messages, kept as the bytes that they came in.

use std::sync::Arc;

use toolsight_core::Fault;
use toolsight_core::json::{self, Dialect, Document, Kind, Node, ObjectEdit, Span};
use toolsight_core::text::head;

use super::{Frame, salvage};
use crate::MESSAGE_LIMIT;

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
/// Ours, so outside the range that JSON-RPC reserves.
pub(super) const NO_RESULT: i64 = -31000;

pub(super) const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

/// Each member of a batch takes memory and gets an answer, however small it is.
const MOST_BATCH_MEMBERS: usize = 10_000;

/// The `_meta` key by which each request of a revision without a handshake names its revision.
pub(crate) const PROTOCOL_VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// A request id or a progress token, comparable however it was escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    /// A number, as its digits.
    Number(Arc<str>),
    /// A string.
    Text(Arc<str>),
}

impl Id {
    pub(crate) fn of(node: Node<'_>) -> Option<Self> {
        if node.raw().bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Self::Number(node.raw().into()));
        }
        match node.kind() {
            Kind::Number if node.raw().bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => {
                Some(Self::Number(node.as_f64().filter(|it| it.is_finite())?.to_string().into()))
            }
            Kind::Number => Some(Self::Number(node.raw().into())),
            _ => node.as_str().map(|text| Self::Text(text.into())),
        }
    }

    /// The id as JSON text.
    pub(crate) fn to_json(&self) -> String {
        match self {
            Self::Number(digits) => digits.to_string(),
            Self::Text(text) => json::quote(text),
        }
    }

    /// `"1"` for `1` and the reverse: some servers echo one for the other, and clients put up with it.
    pub(super) fn retyped(&self) -> Self {
        match self {
            Self::Number(digits) => Self::Text(digits.clone()),
            Self::Text(text) => Self::Number(text.clone()),
        }
    }
}

/// A request, a notification or a response. Clones share its text.
#[derive(Clone, Debug)]
pub struct Message(Arc<Members>);

#[derive(Clone, Debug)]
struct Members {
    document: Document,
    /// The original bytes, if they were not UTF-8.
    undecodable: Option<Vec<u8>>,
    has_version: bool,
    method: Option<String>,
    raw_id: Option<Span>,
    id: Option<Id>,
    params: Option<Span>,
    result: Option<Span>,
    error: Option<Span>,
}

/// The params of a `tools/call`.
pub(super) struct CallParams<'a> {
    pub name: Option<Node<'a>>,
    pub arguments: Option<Node<'a>>,
    pub task: Option<Node<'a>>,
    /// Whether the name or the arguments are given twice.
    pub is_doubled: bool,
}

/// What a frame holds.
#[derive(Debug)]
pub(crate) enum Incoming {
    One(Result<Message, Unreadable>),
    Batch(Vec<Result<Message, Unreadable>>),
}

/// A frame that is not a JSON-RPC message.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// Its text, or the start of it if it was over the size limit.
    pub(super) text: String,
    /// Why not; `None` if it was over the size limit.
    pub(super) reason: Option<String>,
    pub(super) is_json: bool,
    pub(super) traces: salvage::Traces,
}

impl Unreadable {
    const SHOWN_BYTES: usize = 64 << 10;

    fn new(text: String, reason: impl ToString, is_json: bool) -> Self {
        let traces = salvage::traces(&text, &text);
        Self { text, reason: Some(reason.to_string()), is_json, traces }
    }

    /// As much of its text as is worth showing.
    pub(super) fn start(&self) -> &str {
        head(&self.text, Self::SHOWN_BYTES)
    }

    /// The fault of a call that got this for an answer.
    pub(crate) fn fault(&self) -> Fault {
        match &self.reason {
            Some(reason) => Fault::Malformed { detail: format!("{reason}:\n{}", self.start()) },
            None => Fault::TooLarge { limit_bytes: MESSAGE_LIMIT },
        }
    }

    /// The answer to a peer that sent this.
    pub fn refusal(&self) -> Message {
        let id =
            self.traces.id.as_ref().filter(|_| !self.traces.is_response).map_or("null".into(), Id::to_json);
        match &self.reason {
            Some(reason) => {
                Message::failure(&id, if self.is_json { INVALID_REQUEST } else { PARSE_ERROR }, reason)
            }
            None => {
                let reason =
                    format!("the message is over the limit of {} MiB; send less", MESSAGE_LIMIT >> 20);
                Message::failure(&id, INVALID_REQUEST, &reason)
            }
        }
    }
}

impl From<Frame> for Incoming {
    fn from(frame: Frame) -> Self {
        let (text, undecodable) = match frame {
            Frame::Whole(bytes) => match String::from_utf8(bytes) {
                Ok(text) => (text, None),
                Err(error) => {
                    (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(error.into_bytes()))
                }
            },
            Frame::Oversized { head, tail } => {
                let [head, tail] = [head, tail].map(|end| String::from_utf8_lossy(&end).into_owned());
                let traces = salvage::traces(&head, &tail);
                return Self::One(Err(Unreadable { text: head, reason: None, is_json: false, traces }));
            }
        };
        match document(text) {
            Ok((batch, _)) if batch.root().kind() == Kind::Array && batch.root().items().any(is_message) => {
                if batch.root().items().nth(MOST_BATCH_MEMBERS).is_some() {
                    let reason =
                        format!("the batch is over the limit of {MOST_BATCH_MEMBERS} messages; split it");
                    return Self::One(Err(Unreadable::new(batch.into_text(), reason, true)));
                }
                Self::Batch(batch.root().items().map(|item| Message::parse(item.raw().to_owned())).collect())
            }
            one => Self::One(one.and_then(|one| Message::of(one, undecodable))),
        }
    }
}

/// Where a text has the members of a message. Of duplicates the last counts, as in most parsers.
#[derive(Default)]
struct Places {
    version: Option<Span>,
    raw_id: Option<Span>,
    method: Option<Span>,
    params: Option<Span>,
    result: Option<Span>,
    error: Option<Span>,
}

type Parsed = (Document, Places);

fn document(mut text: String) -> Result<Parsed, Unreadable> {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    let mut places = Places::default();
    let document = Document::parse(text, Dialect::NonFinite, |name, value| match name {
        "jsonrpc" => places.version = Some(value),
        "id" => places.raw_id = Some(value),
        "method" => places.method = Some(value),
        "params" => places.params = Some(value),
        "result" => places.result = Some(value),
        "error" => places.error = Some(value),
        _ => {}
    });
    match document {
        Ok(document) => Ok((document, places)),
        Err((text, error)) => Err(Unreadable::new(text, format_args!("not JSON: {error}"), false)),
    }
}

fn is_message(node: Node<'_>) -> bool {
    node.get("jsonrpc").is_some()
}

impl Message {
    /// Reads one message.
    pub fn parse(text: String) -> Result<Self, Unreadable> {
        Self::of(document(text)?, None)
    }

    fn of(parsed: Parsed, undecodable: Option<Vec<u8>>) -> Result<Self, Unreadable> {
        let (document, Places { version, raw_id, method, params, result, error }) = parsed;
        let method = method.and_then(|method| document.node(method).as_str()).map(Into::into);
        let error = error.filter(|&error| !document.node(error).is_null());
        // A server's JSON log line may well have a `method` or an `error`, but hardly with an id.
        let is_marked = version.is_some() || raw_id.is_some();
        if !is_marked || (method.is_none() && result.is_none() && error.is_none()) {
            let reason = "not a JSON-RPC message: it needs a method, a result or an error";
            return Err(Unreadable::new(document.into_text(), reason, true));
        }
        let has_version = version.is_some();
        let id = raw_id.and_then(|id| Id::of(document.node(id)));
        Ok(Self(Arc::new(Members {
            document,
            undecodable,
            has_version,
            method,
            raw_id,
            id,
            params,
            result,
            error,
        })))
    }

    /// A message whose text we put together from well-formed parts.
    pub(super) fn ours(text: String) -> Self {
        Self::parse(text).expect("our own messages are well-formed")
    }

    /// A request. `id` and `params` are JSON text.
    pub(crate) fn request(id: &str, method: &str, params: &str) -> Self {
        Self::ours(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#,
            json::quote(method)
        ))
    }

    /// A notification. `params` is JSON text.
    pub(crate) fn notification(method: &str, params: &str) -> Self {
        Self::ours(format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json::quote(method)))
    }

    /// A response. `id` and `result` are JSON text.
    pub(crate) fn success(id: &str, result: &str) -> Self {
        Self::ours(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
    }

    /// An error response. `id` is JSON text.
    pub fn failure(id: &str, code: i64, message: &str) -> Self {
        Self::error_response(id, &format!(r#"{{"code":{code},"message":{}}}"#, json::quote(message)))
    }

    /// The same, with the whole `error` as JSON text.
    pub(super) fn error_response(id: &str, error: &str) -> Self {
        Self::ours(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
    }

    pub(super) fn cancellation(id: &Id, reason: &str) -> Self {
        let params = format!(r#"{{"requestId":{},"reason":{}}}"#, id.to_json(), json::quote(reason));
        Self::notification("notifications/cancelled", &params)
    }

    /// `None` for a response.
    pub fn method(&self) -> Option<&str> {
        self.0.method.as_deref()
    }

    /// `None` for a notification.
    pub fn id(&self) -> Option<Id> {
        self.0.id.clone()
    }

    /// The id, if this is a request.
    pub(super) fn request_id(&self) -> Option<&Id> {
        self.0.id.as_ref().filter(|_| self.0.method.is_some())
    }

    /// The id as it was written, for use in an answer.
    pub fn raw_id(&self) -> &str {
        self.0.raw_id.map_or("null", |span| self.0.document.node(span).raw())
    }

    /// Whether it has the `jsonrpc` member, which a few servers leave out.
    pub(super) fn has_version(&self) -> bool {
        self.0.has_version
    }

    /// Whether it expects an answer.
    pub fn is_request(&self) -> bool {
        self.request_id().is_some()
    }

    pub(crate) fn params(&self) -> Option<Node<'_>> {
        self.0.params.map(|span| self.0.document.node(span))
    }

    /// A member of its `params`.
    pub fn param(&self, key: &str) -> Option<Node<'_>> {
        self.params()?.get(key)
    }

    /// The `_meta` of the params.
    pub(crate) fn meta(&self) -> Option<Node<'_>> {
        self.param("_meta")
    }

    pub(super) fn call_params(&self) -> CallParams<'_> {
        let mut params = CallParams { name: None, arguments: None, task: None, is_doubled: false };
        for (key, value) in self.params().into_iter().flat_map(Node::entries) {
            match &*key {
                "name" => params.is_doubled |= params.name.replace(value).is_some(),
                "arguments" => params.is_doubled |= params.arguments.replace(value).is_some(),
                "task" => params.task = Some(value),
                _ => {}
            }
        }
        params
    }

    /// The result of a response that has no error.
    pub(crate) fn result(&self) -> Option<Node<'_>> {
        self.0.result.filter(|_| self.0.error.is_none()).map(|span| self.0.document.node(span))
    }

    pub(crate) fn error(&self) -> Option<Node<'_>> {
        self.0.error.map(|span| self.0.document.node(span))
    }

    pub(super) fn error_code(&self) -> Option<i64> {
        self.error()?.get("code")?.as_i64()
    }

    /// The token under which this request asks for progress.
    pub(super) fn progress_token(&self) -> Option<Id> {
        Id::of(self.meta()?.get("progressToken")?)
    }

    /// Whether this request is of a revision without a handshake (2026-07-28 and later).
    pub(crate) fn is_modern(&self) -> bool {
        self.meta().is_some_and(|meta| meta.get(PROTOCOL_VERSION_KEY).is_some())
    }

    /// The request that this notification cancels.
    pub(crate) fn cancelled_id(&self) -> Option<Id> {
        self.method().filter(|&method| method == "notifications/cancelled")?;
        Id::of(self.param("requestId")?)
    }

    pub(crate) fn size(&self) -> usize {
        self.0.document.root().raw().len()
    }

    /// The same message with `node`, which is part of it, replaced by the JSON text `value`.
    #[must_use]
    pub(crate) fn replacing(&self, node: Node<'_>, value: &str) -> Self {
        Self::ours(self.0.document.replace(self.0.document.span_of(node), value))
    }

    /// The same request or notification with edited `params`.
    #[must_use]
    pub(super) fn with_params<'a>(&'a self, edit: impl FnOnce(ObjectEdit<'a>) -> ObjectEdit<'a>) -> Self {
        let edited = edit(ObjectEdit::of(self.params())).finish();
        match self.params() {
            Some(params) => self.replacing(params, &edited),
            None => Self::ours(ObjectEdit::of(self.0.document.root()).set("params", edited).finish()),
        }
    }

    /// The same message with another id, which is JSON text.
    #[must_use]
    pub(crate) fn with_id(self, id: &str) -> Self {
        match self.0.raw_id.map(|span| self.0.document.node(span)) {
            Some(own) if own.raw() != id => self.replacing(own, id),
            _ => self,
        }
    }

    /// The text before a response's result, the result, and the text after it; or else its error.
    pub(super) fn into_result(self) -> Result<(String, String, String), String> {
        match (self.0.result, self.error()) {
            (Some(span), None) => Ok(Arc::unwrap_or_clone(self.0).document.split(span)),
            (_, error) => Err(error.map_or("null", Node::raw).to_owned()),
        }
    }

    /// The bytes that it came in.
    pub fn into_bytes(self) -> Vec<u8> {
        let Members { document, undecodable, .. } = Arc::unwrap_or_clone(self.0);
        undecodable.unwrap_or_else(|| document.into_text().into_bytes())
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        self.0.undecodable.as_deref().unwrap_or(self.0.document.as_str().as_bytes())
    }
}
