//! What came back, before anyone has judged it.

use std::borrow::Cow;

use crate::model::mcp;
use crate::{Fault, Verdict};

/// The raw outcome of invoking a tool.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// The `result` of an MCP `tools/call`, as JSON text.
    Mcp(String),
    /// The `error` of a JSON-RPC reply, as JSON text.
    RpcError(String),
    /// The answer to an HTTP request.
    Http(HttpResponse),
    /// The end of a command.
    Command(CommandOutput),
    /// A function's return value: JSON or any other text.
    Text(String),
    /// A saved result, in any encoding.
    Bytes(Vec<u8>),
    /// A verdict that needs no inference, with any data: a function's own status, or a refusal of ours.
    Stated(Box<Verdict>, Option<String>),
    /// No usable answer came.
    Fault(Fault),
}

impl Response {
    /// Whether the wire itself calls this a failure. A failure that it does not flag is a hidden one.
    pub fn is_flagged(&self) -> bool {
        match self {
            Self::Mcp(result) => mcp::is_flagged(result),
            Self::Http(response) => response.status >= 400,
            // A program that stops gracefully at our deadline exits with 0.
            Self::Command(output) => output.exit_code != Some(0) || output.timed_out_after_s.is_some(),
            Self::Text(_) | Self::Bytes(_) => false,
            Self::Stated(verdict, _) => !verdict.status.is_ok(),
            Self::RpcError(_) | Self::Fault(_) => true,
        }
    }

    /// About how many bytes the tool returned.
    pub fn size(&self) -> usize {
        match self {
            Self::Mcp(text) | Self::RpcError(text) | Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Http(response) => response.body.len(),
            Self::Command(output) => output.stdout.len() + output.stderr.len(),
            Self::Stated(_, data) => data.as_ref().map_or(0, String::len),
            Self::Fault(_) => 0,
        }
    }
}

/// An HTTP response, with the request line that it answers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HttpResponse {
    /// The request's method, in upper case.
    pub method: String,
    /// The request's address.
    pub url: String,
    /// The request's headers, as names and values.
    pub request_headers: Vec<(String, String)>,
    /// The request's body, if it had one.
    pub request_body: Option<String>,
    /// The status code.
    pub status: u16,
    /// The response's headers, as names and values.
    pub headers: Vec<(String, String)>,
    /// The body, after any content encoding has been undone.
    pub body: Vec<u8>,
}

impl HttpResponse {
    /// The first response header with this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

/// How a command ended, and what it printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandOutput {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// `None` if the command did not exit by itself.
    pub exit_code: Option<i32>,
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
    /// Set if we ended the command at its deadline; the output is what it had printed by then.
    pub timed_out_after_s: Option<f64>,
    /// Its standard output, in any encoding.
    pub stdout: Vec<u8>,
    /// Its standard error, in any encoding.
    pub stderr: Vec<u8>,
}

/// A response's data as text: what is judged, stored, shown and read back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    /// The data proper.
    pub main: String,
    /// Further data that must not blur the shape of `main`, such as a command's stderr.
    pub extras: Vec<Section>,
    /// Sentences for the model that hold whatever the status: a conversion made, an exit code.
    pub notes: Vec<String>,
    /// How many images, sounds and links travel beside the text.
    pub attachments: usize,
    /// If `main` was joined from several content blocks, the index of the line at which each starts.
    pub block_lines: Vec<usize>,
}

/// A named part of a [`Body`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// One lower-case word of ours, such as `stderr` or `structured`.
    pub name: Cow<'static, str>,
    /// Its content.
    pub text: String,
}

impl Body {
    /// A body that has only this text.
    pub fn of(main: impl Into<String>) -> Self {
        Self { main: main.into(), ..Self::default() }
    }
}
