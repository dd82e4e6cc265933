//! The JSON in which the core's types are stored and exported.
//!
//! These are spelled out here, and not derived on the types, so that a change to a type cannot change the
//! format unnoticed. A new field needs `#[serde(default)]`, since older records lack it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use toolsight_core::json::RawJson;
use toolsight_core::model::ShownRanges;
use toolsight_core::{
    Basis, Body, CommandOutput, Counts, Effect, ErrorInfo, Fault, HttpResponse, Observation, Response,
    Section, SignalRecord, Status, Tool, Verdict,
};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares the stored form of a struct. The fields after `optional` are left out when they are empty.
macro_rules! shape {
    ($name:ident = $remote:literal {
        $($(#[$attribute:meta])* $field:ident: $type:ty,)*
    } optional {
        $($optional:ident: $optional_type:ty,)*
    }) => {
        #[derive(Debug, Serialize, Deserialize)]
        #[serde(remote = $remote)]
        pub struct $name {
            $($(#[$attribute])* $field: $type,)*
            $(#[serde(default, skip_serializing_if = "is_default")] $optional: $optional_type,)*
        }
    };
}

shape!(ToolShape = "Tool" {
    name: String,
    // The record has it.
    #[serde(skip)]
    server: Option<String>,
} optional {
    description: String,
    input_schema: Option<RawJson>,
    output_schema: Option<RawJson>,
    read_only: Option<bool>,
    idempotent: Option<bool>,
});

shape!(VerdictShape = "Verdict" {
    status: Status,
    basis: Basis,
    rule: Cow<'static, str>,
} optional {
    message: Option<String>,
    next: Option<String>,
    conclusion: Option<String>,
    effect: Option<Effect>,
    retryable: Option<bool>,
    retry_after_s: Option<f64>,
    code: Option<String>,
    evidence: Option<String>,
    details: Option<RawJson>,
    excerpt: Option<String>,
    counts: Option<Counts>,
    cursor: Option<String>,
    warnings: Vec<String>,
    carries_instructions: bool,
    signals: Vec<SignalRecord>,
});

// The skipped fields have a column or a section of their own.
shape!(ObservationShape = "Observation" {
    version: u32,
    status: Status,
    effect: Effect,
    basis: Basis,
    #[serde(skip)] id: String,
    #[serde(skip)] tool: String,
    #[serde(skip, default = "RawJson::empty_object")] arguments: RawJson,
    #[serde(skip)] ok: bool,
    #[serde(skip)] data: Option<RawJson>,
    #[serde(skip)] text: String,
    #[serde(skip)] timestamp: String,
    #[serde(default, skip_serializing_if = "ShownRanges::is_empty")] shown_ranges: ShownRanges,
} optional {
    message: Option<String>,
    next: Option<String>,
    retryable: bool,
    retry_after_s: Option<f64>,
    rule: Option<String>,
    error: Option<ErrorInfo>,
    counts: Option<Counts>,
    cursor: Option<String>,
    warnings: Vec<String>,
    elapsed_ms: Option<f64>,
});

#[derive(Debug, Serialize, Deserialize)]
#[serde(remote = "Fault", rename_all = "snake_case")]
pub enum FaultShape {
    Timeout { seconds: f64 },
    Unreachable { detail: String },
    Crashed { detail: String },
    TooLarge { limit_bytes: usize },
    Malformed { detail: String },
    Rejected { status: u16, retry_after_s: Option<f64>, detail: String },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BodyShape<'a> {
    main: Cow<'a, str>,
    extras: Vec<(Cow<'static, str>, Cow<'a, str>)>,
    notes: Cow<'a, [String]>,
    attachments: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    block_lines: Vec<usize>,
}

impl<'a> From<&'a Body> for BodyShape<'a> {
    fn from(Body { main, extras, notes, attachments, block_lines }: &'a Body) -> Self {
        let extras = extras.iter().map(|Section { name, text }| (name.clone(), text.into())).collect();
        Self {
            main: main.into(),
            extras,
            notes: notes.into(),
            attachments: *attachments,
            block_lines: block_lines.clone(),
        }
    }
}

impl From<BodyShape<'_>> for Body {
    fn from(BodyShape { main, extras, notes, attachments, block_lines }: BodyShape<'_>) -> Self {
        let extras = extras.into_iter().map(|(name, text)| Section { name, text: text.into() }).collect();
        Self { main: main.into(), extras, notes: notes.into(), attachments, block_lines }
    }
}

/// A response without the bytes that it carries, which are kept as they are.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Envelope {
    Mcp,
    RpcError,
    Text,
    Http {
        method: String,
        url: String,
        request_headers: Vec<(String, String)>,
        request_body: Option<String>,
        status: u16,
        headers: Vec<(String, String)>,
    },
    Command {
        argv: Vec<String>,
        exit_code: Option<i32>,
        signal: Option<i32>,
        timed_out_after_s: Option<f64>,
    },
    Stated {
        verdict: Box<StoredVerdict>,
        has_data: bool,
    },
    Fault(#[serde(with = "FaultShape")] Fault),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredVerdict(#[serde(with = "VerdictShape")] pub Verdict);

impl Envelope {
    /// Takes a response apart: its envelope, its content, and a command's stderr.
    pub fn split(response: &Response) -> (Self, &[u8], &[u8]) {
        match response {
            Response::Mcp(text) => (Self::Mcp, text.as_bytes(), &[]),
            Response::RpcError(text) => (Self::RpcError, text.as_bytes(), &[]),
            Response::Text(text) => (Self::Text, text.as_bytes(), &[]),
            Response::Bytes(bytes) => (Self::Text, bytes, &[]),
            Response::Http(HttpResponse {
                method,
                url,
                request_headers,
                request_body,
                status,
                headers,
                body,
            }) => {
                let envelope = Self::Http {
                    method: method.clone(),
                    url: url.clone(),
                    request_headers: request_headers.clone(),
                    request_body: request_body.clone(),
                    status: *status,
                    headers: headers.clone(),
                };
                (envelope, body, &[])
            }
            &Response::Command(CommandOutput {
                ref argv,
                exit_code,
                signal,
                timed_out_after_s,
                ref stdout,
                ref stderr,
            }) => {
                (Self::Command { argv: argv.clone(), exit_code, signal, timed_out_after_s }, stdout, stderr)
            }
            Response::Stated(verdict, data) => {
                let verdict = Box::new(StoredVerdict(Verdict::clone(verdict)));
                let content = data.as_deref().unwrap_or_default().as_bytes();
                (Self::Stated { verdict, has_data: data.is_some() }, content, &[])
            }
            Response::Fault(fault) => (Self::Fault(fault.clone()), &[], &[]),
        }
    }

    /// Puts a response together again.
    pub fn join(self, content: Vec<u8>, stderr: Vec<u8>) -> Response {
        let text = String::from_utf8;
        let text =
            |bytes| text(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        match self {
            Self::Mcp => Response::Mcp(text(content)),
            Self::RpcError => Response::RpcError(text(content)),
            Self::Text => {
                String::from_utf8(content).map_or_else(|it| Response::Bytes(it.into_bytes()), Response::Text)
            }
            Self::Http { method, url, request_headers, request_body, status, headers } => {
                Response::Http(HttpResponse {
                    method,
                    url,
                    request_headers,
                    request_body,
                    status,
                    headers,
                    body: content,
                })
            }
            Self::Command { argv, exit_code, signal, timed_out_after_s } => {
                Response::Command(CommandOutput {
                    argv,
                    exit_code,
                    signal,
                    timed_out_after_s,
                    stdout: content,
                    stderr,
                })
            }
            Self::Stated { verdict, has_data } => {
                Response::Stated(Box::new(verdict.0), has_data.then(|| text(content)))
            }
            Self::Fault(fault) => Response::Fault(fault),
        }
    }
}
