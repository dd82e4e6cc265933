//! The examples that stand beside each rule. Tests run them, and the reference page prints them.

use std::fmt;

use serde_json::json;

use super::{Evidence, ServerLog, classify, exception_response};
use crate::json::RawJson;
use crate::{Call, CommandOutput, HttpResponse, Response, Status, Tool, Verdict, decode};

/// A call, what came back, and the status that it gets.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub status: Status,
    wire: Wire,
    /// `tool {arguments}`, `METHOD /path` or a command line.
    call: &'static str,
    output: &'static str,
    /// Stderr, or an HTTP header.
    beside: &'static str,
}

#[derive(Clone, Copy, Debug)]
enum Wire {
    Mcp { is_error: bool },
    RpcError,
    Raised,
    Http(u16),
    Exit(i32),
}

pub(super) const fn tool(call: &'static str, output: &'static str, status: Status) -> Example {
    Example { status, wire: Wire::Mcp { is_error: false }, call, output, beside: "" }
}

pub(super) const fn flagged(call: &'static str, output: &'static str, status: Status) -> Example {
    Example { wire: Wire::Mcp { is_error: true }, ..tool(call, output, status) }
}

pub(super) const fn rpc_error(call: &'static str, error: &'static str, status: Status) -> Example {
    Example { wire: Wire::RpcError, ..tool(call, error, status) }
}

/// `exception` is its class, and after a colon its message.
pub(super) const fn raised(call: &'static str, exception: &'static str, status: Status) -> Example {
    Example { wire: Wire::Raised, ..tool(call, exception, status) }
}

pub(super) const fn http(request: &'static str, code: u16, body: &'static str, status: Status) -> Example {
    Example { wire: Wire::Http(code), ..tool(request, body, status) }
}

pub(super) const fn command(line: &'static str, code: i32, stdout: &'static str, status: Status) -> Example {
    Example { wire: Wire::Exit(code), ..tool(line, stdout, status) }
}

impl Example {
    /// Adds stderr, or a header to an HTTP response.
    pub(super) const fn beside(self, beside: &'static str) -> Self {
        Self { beside, ..self }
    }

    /// The settled verdict that the example gets today.
    pub fn verdict(&self, disabled_rules: &[String]) -> Verdict {
        let (call, response) = self.exchange();
        let log = if matches!(self.wire, Wire::Mcp { .. }) { self.beside } else { "" };
        let evidence = Evidence {
            call: &call,
            response: &response,
            body: &decode(&response),
            server_log: &ServerLog { text: log.to_owned(), shared: false },
            now: jiff::Timestamp::UNIX_EPOCH,
            disabled_rules,
        };
        classify(&evidence).settle(&call)
    }

    pub(super) fn exchange(&self) -> (Call, Response) {
        let (first, rest) = self.call.split_once(' ').unwrap_or((self.call, "{}"));
        let tool_call = || Call::new(Tool::named(first), RawJson::parse_or_string(rest));
        match self.wire {
            Wire::Mcp { is_error } => {
                let result = json!({"content": [{"type": "text", "text": self.output}], "isError": is_error});
                (tool_call(), Response::Mcp(result.to_string()))
            }
            Wire::RpcError => (tool_call(), Response::RpcError(self.output.to_owned())),
            Wire::Raised => {
                let class = self.output.split(':').take(1).map(String::from);
                (tool_call(), exception_response(&Vec::from_iter(class), self.output))
            }
            Wire::Http(status) => {
                let response = HttpResponse {
                    method: first.to_owned(),
                    url: format!("https://example.com{rest}"),
                    status,
                    headers: self
                        .beside
                        .split_once(": ")
                        .map(|(name, value)| (name.into(), value.into()))
                        .into_iter()
                        .collect(),
                    body: self.output.into(),
                    ..HttpResponse::default()
                };
                (Call::of_request(first, &response.url), Response::Http(response))
            }
            Wire::Exit(code) => {
                let argv = ["sh", "-c", self.call].map(String::from).to_vec();
                let call = Call::of_command(&argv);
                let (stdout, stderr) = (self.output.into(), self.beside.into());
                (
                    call,
                    Response::Command(CommandOutput {
                        argv,
                        exit_code: Some(code),
                        stdout,
                        stderr,
                        ..CommandOutput::default()
                    }),
                )
            }
        }
    }

    /// The call on one line.
    pub fn call(&self) -> &'static str {
        self.call
    }
}

/// What came back, on one line.
impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let visible = |text: &str| text.replace('\n', "⏎").replace('\r', "").replace(char::is_control, "␀");
        match self.wire {
            Wire::Mcp { is_error: false } => {}
            Wire::Mcp { is_error: true } => formatter.write_str("[isError] ")?,
            Wire::RpcError => formatter.write_str("[JSON-RPC error] ")?,
            Wire::Raised => formatter.write_str("[raised] ")?,
            Wire::Http(code) => write!(formatter, "[{code}] ")?,
            Wire::Exit(code) => write!(formatter, "[exit {code}] ")?,
        }
        formatter.write_str(&visible(if self.output.is_empty() { "(nothing)" } else { self.output }))?;
        match self.wire {
            _ if self.beside.is_empty() => Ok(()),
            Wire::Http(_) => write!(formatter, " [{}]", self.beside),
            _ => write!(formatter, " [stderr: {}]", visible(self.beside)),
        }
    }
}
