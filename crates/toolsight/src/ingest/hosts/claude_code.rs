//! Claude Code.

use toolsight_core::json::Node;
use toolsight_core::{HttpResponse, Response, Verdict};

use super::{Ending, HostCall, HostResult, Output, before_last_element};

/// How the error starts when a call was not let through.
const REFUSALS: [&str; 9] = [
    "The user doesn't want to",
    "User rejected tool use",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to",
    "This command requires approval",
    "PreToolUse:",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
];
const UNFINISHED: [&str; 2] = ["[Request interrupted", "Command running in background with ID"];
const DIRECTORY_NOTICE: &str = "Shell cwd was reset to ";
/// These stand in place of an MCP result that is too large, and after one that was cut.
const TOO_LARGE: [&str; 2] =
    ["Error: result (", ") exceeds maximum allowed tokens. Output has been saved to "];
const CUT_NOTICE: &str = "\n\n[OUTPUT TRUNCATED - exceeded ";

pub(super) fn read(call: HostCall<'_>, result: HostResult<'_>) -> Ending {
    let HostResult { is_error, details, .. } = result;
    let detail = |key| details?.get(key).filter(|it| !it.is_null() && it.as_bool() != Some(false));
    let string = |key| detail(key).and_then(Node::as_str);
    let text = without_notices(result.text);
    if is_error && REFUSALS.iter().any(|start| text.starts_with(start)) {
        return Ending::Refused;
    }
    if detail("interrupted").or(detail("backgroundTaskId")).is_some()
        || UNFINISHED.iter().any(|start| text.starts_with(start))
    {
        return Ending::Unfinished;
    }
    let is_withheld = text.starts_with(TOO_LARGE[0]) && text.contains(TOO_LARGE[1]);
    if !is_error && call.name.starts_with("mcp__") && (is_withheld || text.contains(CUT_NOTICE)) {
        // Half of a JSON text would pass for the tool's own broken output.
        let start = text.split_once(CUT_NOTICE).map(|(start, _)| start.to_owned());
        let response = Response::Stated(Verdict::success().into(), start);
        return Ending::Finished(Output { response, is_cut: true, saved_at: None });
    }
    let preview = text.strip_prefix("<persisted-output>\n").and_then(|it| it.split_once("):\n"));
    let text = preview.map_or(text, |(_, start)| start.trim_end_matches("\n...\n</persisted-output>"));
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let failed_with = first.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok());
    let status = detail("code").and_then(Node::to_integer).filter(|it| !(300..400).contains(it));
    let response = match (failed_with, string("stdout"), status) {
        (Some(code), ..) if is_error => call.command(code, without_directory_notice(rest), ""),
        _ if is_error => call.response(None, text, true),
        _ if detail("isImage").is_some() => Response::Text("[image]".to_owned()),
        (_, Some(stdout), _) if call.is_shell => {
            // The host explains exit code 1 of grep, diff and the like in its place.
            let code = i32::from(detail("returnCodeInterpretation").is_some());
            call.command(code, &stdout, without_directory_notice(&string("stderr").unwrap_or_default()))
        }
        _ if call.is_shell && text.ends_with(" completed with no output)") => call.command(0, "", ""),
        _ if call.is_shell => call.command(0, without_directory_notice(text), ""),
        // The result is a summary of the page.
        (.., Some(status)) if call.name == "WebFetch" => Response::Http(HttpResponse {
            method: "GET".to_owned(),
            url: call.arguments.get_str("url").unwrap_or_default().into_owned(),
            status,
            body: string("result").unwrap_or_default().as_bytes().into(),
            ..HttpResponse::default()
        }),
        _ => call.response(None, text, false),
    };
    let saved_at = string("persistedOutputPath").map(|path| path.into_owned().into());
    let has_mark = call.is_shell && text.contains(" truncated] ...");
    Ending::Finished(Output {
        response,
        is_cut: saved_at.is_some() || preview.is_some() || has_mark,
        saved_at,
    })
}

fn without_notices(mut text: &str) -> &str {
    while let Some((_, rest)) =
        text.strip_prefix("<system-reminder>").and_then(|it| it.split_once("</system-reminder>"))
    {
        text = rest.trim_start_matches('\n');
    }
    loop {
        let before = before_last_element(text, "system-reminder");
        if before.len() == text.len() {
            let error =
                text.strip_prefix("<tool_use_error>").and_then(|it| it.strip_suffix("</tool_use_error>"));
            return error.unwrap_or(text);
        }
        text = before;
    }
}

fn without_directory_notice(text: &str) -> &str {
    let (before, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", text));
    if last.starts_with(DIRECTORY_NOTICE) { before.trim_end() } else { text }
}
