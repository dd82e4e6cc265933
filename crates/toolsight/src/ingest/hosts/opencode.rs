//! OpenCode.

use super::{Ending, HostCall, HostResult, Output, before_last_element};

/// The built-in tools whose names look like a server's and a tool's.
pub(super) const JOINED_BUILT_INS: [&str; 3] = ["apply_patch", "plan_enter", "plan_exit"];

/// How the error starts when a call was not let through.
const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

pub(super) fn read(call: HostCall<'_>, result: HostResult<'_>) -> Ending {
    let HostResult { text, is_error, details } = result;
    let message = text.strip_prefix("Error: ").unwrap_or(text);
    if is_error && REFUSALS.iter().any(|start| message.starts_with(start)) {
        return Ending::Refused;
    }
    if is_error && message.starts_with("Tool execution aborted") {
        return Ending::Unfinished;
    }
    let saved_at = details.and_then(|it| it.get_str("outputPath")).map(|path| path.into_owned().into());
    let tail = text.strip_prefix("...output truncated...\n\n").and_then(|it| it.split_once("\n\n"));
    let text = before_last_element(tail.map_or(text, |(_, tail)| tail), "system-reminder");
    let exit = details.and_then(|it| it.get("exit")).filter(|_| call.is_shell);
    let response = match exit.map(|code| code.to_integer()) {
        Some(Some(code)) => call.command(code, if text == "(no output)" { "" } else { text }, ""),
        // The host ended the command, and says why after its output.
        Some(None) => call.response(None, text, true),
        None => call.response(None, text, is_error || call.name == "invalid"),
    };
    Ending::Finished(Output { response, is_cut: saved_at.is_some() || tail.is_some(), saved_at })
}
