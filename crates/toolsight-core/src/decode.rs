//! Turns a response into the text that is judged, stored and shown.

use crate::{Body, Response, Section, mcp};

/// The data of a response. It depends on nothing else, so a stored response decodes the same again.
pub fn decode(response: &Response) -> Body {
    match response {
        Response::Mcp(result) => mcp::result_body(result),
        Response::RpcError(error) => mcp::error_body(error),
        Response::Http(response) => Body::of(String::from_utf8_lossy(&response.body)),
        Response::Command(output) => {
            let stderr =
                Section { name: "stderr".into(), text: String::from_utf8_lossy(&output.stderr).into() };
            let extras = if stderr.text.is_empty() { Vec::new() } else { vec![stderr] };
            Body { extras, ..Body::of(String::from_utf8_lossy(&output.stdout)) }
        }
        Response::Text(text) => Body::of(text),
        Response::Stated(_, data) => Body::of(data.as_deref().unwrap_or_default()),
        Response::Fault(fault) => Body::of(fault.detail()),
    }
}
