//! How a function of the other language ended, as the call path knows it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolsight_core::classify::exception_response;
use toolsight_core::{
    Basis, Call, CommandOutput, Effect, Fault, HttpResponse, Response, Status, Verdict, plain_name,
};

use super::{Result, from_json};
use crate::Outcome;

/// A driver's answer to an event. The data travels beside its description, so that it is never escaped or parsed.
#[derive(Debug)]
pub(super) struct Answer {
    head: Head,
    data: Vec<u8>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Head {
    /// A value: text as it is, and anything else as JSON.
    Text,
    /// The `result` of an MCP `tools/call`.
    Mcp,
    /// Text that a framework has flagged as an error.
    Failed,
    /// An exception's text, with the names of its class and that one's bases.
    Raised {
        classes: Vec<String>,
        /// Whether the exception goes on to a framework, which may then repeat the call.
        #[serde(default)]
        passes: bool,
    },
    Timeout {
        seconds: f64,
    },
    /// Why the value cannot be written as text.
    Unreadable,
    /// Why the function cannot be called with arguments that met its schema.
    Mistyped,
    Http {
        method: String,
        url: String,
        status: u16,
        headers: Vec<(String, String)>,
    },
    /// The data is standard output, and from `stderr_from` on standard error.
    Command {
        argv: Vec<String>,
        exit_code: Option<i32>,
        signal: Option<i32>,
        timed_out_after_s: Option<f64>,
        stderr_from: usize,
    },
    Stated(Stated),
    /// A person's answer, or `None` if there is nobody to ask.
    Approval {
        is_given: Option<bool>,
    },
    Paused,
}

#[derive(Debug, Deserialize)]
struct Stated {
    status: String,
    message: String,
    has_data: bool,
    next: Option<String>,
    effect: Option<String>,
    retry_after_s: Option<f64>,
}

impl Answer {
    pub fn parse(head: &str, data: Vec<u8>) -> Result<Self> {
        Ok(Self { head: from_json(head)?, data })
    }

    pub fn paused() -> Self {
        Self { head: Head::Paused, data: Vec::new() }
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.head, Head::Paused)
    }

    pub fn passes(&self) -> bool {
        matches!(self.head, Head::Raised { passes: true, .. })
    }

    pub fn approval(&self) -> Option<bool> {
        if let Head::Approval { is_given } = self.head { is_given } else { None }
    }

    pub fn into_response(self, call: &Call) -> Response {
        let Self { head, mut data } = self;
        let text = String::from_utf8;
        let text = |data| text(data).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        match head {
            Head::Text => Response::Text(text(data)),
            Head::Mcp => Response::Mcp(text(data)),
            Head::Failed => Response::Mcp(
                json!({"content": [{"type": "text", "text": text(data)}], "isError": true}).to_string(),
            ),
            Head::Raised { classes, .. } => exception_response(&classes, &text(data)),
            Head::Timeout { seconds } => Response::Fault(Fault::Timeout { seconds }),
            Head::Unreadable => Response::Fault(Fault::Malformed { detail: text(data) }),
            Head::Mistyped => {
                let verdict = Verdict::new(Status::InvalidInput, Basis::Protocol, "argument-types");
                Response::Stated(Box::new(verdict.with_effect(Effect::None)), Some(text(data)))
            }
            Head::Http { method, url, status, headers } => Response::Http(HttpResponse {
                method,
                url,
                status,
                headers,
                body: data,
                ..Default::default()
            }),
            Head::Command { argv, exit_code, signal, timed_out_after_s, stderr_from } => {
                let stderr = data.split_off(stderr_from.min(data.len()));
                Response::Command(CommandOutput {
                    argv,
                    exit_code,
                    signal,
                    timed_out_after_s,
                    stdout: data,
                    stderr,
                })
            }
            Head::Stated(stated) => {
                stated.outcome(text(data)).map(Outcome::into_response).unwrap_or_else(|problem| {
                    let message = format!("{} did not state a known status.", plain_name(&call.tool.name));
                    let verdict =
                        Verdict::new(Status::BadOutput, Basis::Contract, "stated").with_message(message);
                    Response::Stated(Box::new(verdict), Some(problem.to_string()))
                })
            }
            Head::Approval { .. } | Head::Paused => {
                Response::Fault(Fault::Crashed { detail: "the call was abandoned".to_owned() })
            }
        }
    }
}

impl Stated {
    fn outcome(self, data: String) -> std::result::Result<Outcome, Box<dyn std::error::Error>> {
        let mut outcome = Outcome::new(self.status.parse()?, self.message);
        if self.has_data {
            outcome = outcome.with_data(data);
        }
        if let Some(next) = self.next {
            outcome = outcome.with_next(next);
        }
        if let Some(effect) = self.effect {
            outcome = outcome.with_effect(serde_json::from_value(effect.into())?);
        }
        if let Some(wait) = self.retry_after_s.and_then(|wait| Duration::try_from_secs_f64(wait).ok()) {
            outcome = outcome.with_wait(wait);
        }
        Ok(outcome)
    }
}
