//! Codex.

use toolsight_core::json::Node;

use super::{Ending, HostCall, HostResult, Output};

/// How a result starts when a call was not let through.
const REFUSALS: [&str; 6] = [
    "Command blocked by PreToolUse hook",
    "Tool call blocked by PreToolUse hook",
    "exec command rejected by user",
    "patch rejected",
    "user rejected MCP tool call",
    "user cancelled MCP tool call",
];
/// The same when the host could not make it. Transcripts have no flag for errors.
const ERRORS: [&str; 9] = [
    "apply_patch verification failed",
    "unsupported call: ",
    "failed to parse function arguments",
    "exec_command failed",
    "write_stdin failed",
    "tool call error: ",
    "collab spawn failed",
    "resources/list failed",
    "resources/read failed",
];
const HEADER_STARTS: [&str; 6] =
    ["Command: ", "Chunk ID: ", "Wall time", "Exit code: ", "Script completed\n", "Script failed\n"];
const CUT_MARKS: [&str; 3] =
    [" tokens truncated…", " chars truncated…", "\n... command output truncated for persistence ...\n"];

pub(super) fn read(call: HostCall<'_>, result: HostResult<'_>) -> Ending {
    let HostResult { text, details, .. } = result;
    let recorded_code = details.and_then(|it| it.get("exit_code")?.to_integer());
    // Beside a recorded exit code the text is the command's own, whatever it looks like.
    let starts_with =
        |starts: &[&str]| recorded_code.is_none() && starts.iter().any(|it| text.starts_with(it));
    if starts_with(&REFUSALS)
        || details.and_then(|it| it.get("status")).is_some_and(|it| it.spells("declined"))
    {
        return Ending::Refused;
    }
    let parts = text.split_once("\nOutput:").filter(|_| starts_with(&HEADER_STARTS));
    let (header, output) =
        parts.map_or(("", text), |(header, it)| (header, it.strip_prefix('\n').unwrap_or(it)));
    if header.contains("\nProcess running with session ID") || starts_with(&["aborted by user"]) {
        return Ending::Unfinished;
    }
    let stated = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok()
    };
    // Older versions wrap the output of the shell and of patches in JSON.
    let wrapped = Some(text).filter(|_| starts_with(&[r#"{"output":"#])).and_then(|it| Node::parse(it).ok());
    let wrapped =
        wrapped.and_then(|it| it.at(&["metadata", "exit_code"])?.to_integer().zip(it.get_str("output")));
    let (code, output) = match &wrapped {
        Some((code, output)) => (Some(*code), &**output),
        None => (recorded_code.or_else(|| header.lines().rev().find_map(stated)), output),
    };
    let is_cut = CUT_MARKS.iter().any(|mark| output.contains(mark));
    let is_notice =
        output.starts_with("Warning: truncated output") || output.starts_with("Total output lines: ");
    let output = output.split_once("\n\n").filter(|_| is_notice).map_or(output, |(_, rest)| rest);
    let is_error = result.is_error
        || starts_with(&ERRORS)
        || header.starts_with("Script failed")
        || code.is_some_and(|code| code != 0);
    let response = call.response(code.filter(|_| call.is_shell), output, is_error);
    Ending::Finished(Output { response, is_cut, saved_at: None })
}
