//! Gemini CLI.

use toolsight_core::Response;
use toolsight_core::json::Node;

use super::{Ending, HostCall, HostResult, Output, before_last_element};

/// How the error starts when a call was not let through.
const REFUSALS: [&str; 4] =
    ["Tool execution blocked: ", "Tool execution denied", "User denied execution", "[Operation Cancelled]"];
const UNFINISHED: [&str; 2] = ["Command moved to background", "Command was cancelled by user"];
/// The lines that may follow a command's output, from the last to the first.
const TRAILERS: [&str; 4] = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "];

pub(super) fn read(call: HostCall<'_>, result: HostResult<'_>) -> Ending {
    let text = before_last_element(result.text, "hook_context");
    let cut = text.strip_prefix("Output too large. Showing first ").and_then(|it| it.split_once('\n'));
    let text = without_untrusted_tags(cut.map_or(text, |(_, rest)| rest));
    if result.is_error && REFUSALS.iter().any(|start| text.starts_with(start)) {
        return Ending::Refused;
    }
    let response = match text.strip_prefix("Output: ") {
        Some(output) if call.is_shell => command(call, output),
        _ if call.is_shell && UNFINISHED.iter().any(|start| text.starts_with(start)) => {
            return Ending::Unfinished;
        }
        _ if call.is_shell && text.starts_with("Command was automatically cancelled") => {
            call.response(None, &text, true)
        }
        _ => mcp_error(&text)
            .filter(|_| result.is_error)
            .unwrap_or_else(|| call.response(None, &text, result.is_error)),
    };
    Ending::Finished(Output { response, is_cut: cut.is_some(), saved_at: None })
}

/// Each block of a result has its own pair of tags, and the host has escaped any closing one inside.
fn without_untrusted_tags(text: &str) -> String {
    if !text.starts_with("<untrusted_context") {
        return text.to_owned();
    }
    let inside = |block: &str| match block.trim_start_matches('\n').strip_prefix("<untrusted_context") {
        Some(rest) => rest.split_once('\n').map_or("", |(_, inside)| inside).to_owned(),
        None => block.to_owned(),
    };
    text.split_terminator("\n</untrusted_context>").map(inside).collect::<Vec<_>>().join("\n")
}

fn command(call: HostCall<'_>, mut output: &str) -> Response {
    let [_, _, signal, code] = TRAILERS.map(|label| {
        let (before, last) = output.rsplit_once('\n')?;
        let value = last.strip_prefix(label)?;
        output = before;
        value.parse::<i32>().ok()
    });
    let code = code.or(signal.map(|signal| 128 + signal)).unwrap_or(0);
    call.command(code, if output == "(empty)" { "" } else { output }, "")
}

/// The result that the host quotes in its own sentence about a server's error.
fn mcp_error(text: &str) -> Option<Response> {
    let (_, parts) = text.strip_prefix("MCP tool '")?.split_once("} with response: ")?;
    let response = Node::parse(parts).ok()?.items().next()?.at(&["functionResponse", "response"])?;
    let result = response.get("error").unwrap_or(response);
    Some(Response::Mcp(result.raw().to_owned())).filter(Response::is_flagged)
}
