//! The hosts' own words are taken out of results.

use serde_json::{Value, json};
use toolsight::ingest::hosts::CodingHost::{self, ClaudeCode, Codex, Gemini, OpenCode};
use toolsight::ingest::hosts::{Ending, HostResult, Output, counted_record_id};
use toolsight::{RawJson, Response};
use toolsight_core::decode;

/// How the call ended, and its data, on one line.
fn read(host: CodingHost, tool: &str, text: &str, is_error: bool, details: Value) -> String {
    let (arguments, details) = (RawJson::from(json!({"command": "make"})), RawJson::from(details));
    match host.read_result(
        tool,
        arguments.node(),
        HostResult { text, is_error, details: Some(details.node()) },
    ) {
        Ending::Finished(Output { response, is_cut, .. }) => {
            let kind = match &response {
                Response::Command(output) => format!("exit {}", output.exit_code.unwrap()),
                _ => if response.is_flagged() { "error" } else { "data" }.to_owned(),
            };
            let body = decode(&response);
            let extras: String = body.extras.iter().map(|it| &*it.text).collect();
            format!("{kind}{}: {}{extras}", if is_cut { ", cut" } else { "" }, body.main)
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn notices_cut_marks_and_exit_codes_are_read_as_the_host_means_them() {
    let untrusted = |text: &str| format!("<untrusted_context>\n{text}\n</untrusted_context>");
    let quoted = r#"MCP tool 'a' reported tool error for function call: {"name":"a"} with response: [{"functionResponse":{"response":{"error":{"content":[{"type":"text","text":"no"}],"isError":true}}}}]"#;
    let preview = "<persisted-output>\nOutput too large (9KB). Full output saved to: /a\n\nPreview (first 2KB):\n1\n...\n</persisted-output>";
    let none = Value::Null;
    for (host, tool, text, is_error, details, expected) in [
        (
            ClaudeCode,
            "Read",
            "1\ta\n\n<system-reminder>\nx\n</system-reminder>\n",
            false,
            &none,
            "data: 1\ta",
        ),
        (ClaudeCode, "Edit", "<tool_use_error>No match.</tool_use_error>", true, &none, "error: No match."),
        (ClaudeCode, "Bash", "Exit code 2\nbad\nShell cwd was reset to /a", true, &none, "exit 2: bad"),
        (ClaudeCode, "Bash", "Exit code 2\nquoted", false, &none, "exit 0: Exit code 2\nquoted"),
        (
            ClaudeCode,
            "Bash",
            "",
            false,
            &json!({"stdout": "a", "stderr": "\nShell cwd was reset to /a"}),
            "exit 0: a",
        ),
        (
            ClaudeCode,
            "Bash",
            "",
            false,
            &json!({"stdout": "", "returnCodeInterpretation": "None"}),
            "exit 1: ",
        ),
        (ClaudeCode, "Bash", preview, false, &none, "exit 0, cut: 1"),
        (ClaudeCode, "Bash", "", false, &json!({"stdout": "", "backgroundTaskId": "b"}), "Unfinished"),
        (ClaudeCode, "Bash", "The user doesn't want to proceed", true, &none, "Refused"),
        (
            Codex,
            "exec_command",
            "Chunk ID: 1\nProcess exited with code 3\nOutput:\nbad\n",
            false,
            &none,
            "exit 3: bad\n",
        ),
        (
            Codex,
            "exec_command",
            "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n",
            false,
            &none,
            "Unfinished",
        ),
        (Codex, "shell", r#"{"output":"a","metadata":{"exit_code":1}}"#, false, &none, "exit 1: a"),
        (Codex, "Bash", "patch rejected", false, &json!({"exit_code": 0}), "exit 0: patch rejected"),
        (
            Codex,
            "Bash",
            "Warning: truncated output (original token count: 9)\nTotal output lines: 4\n\n1…5 tokens truncated…4",
            false,
            &json!({"exit_code": 1}),
            "exit 1, cut: 1…5 tokens truncated…4",
        ),
        (
            Codex,
            "apply_patch",
            "apply_patch verification failed: a",
            false,
            &none,
            "error: apply_patch verification failed: a",
        ),
        (
            Gemini,
            "run_shell_command",
            &untrusted("Output: bad\nExit Code: 3\nProcess Group PGID: 9"),
            false,
            &none,
            "exit 3: bad",
        ),
        (Gemini, "run_shell_command", "Output: (empty)\nProcess Group PGID: 9", false, &none, "exit 0: "),
        (Gemini, "mcp_s_a", &format!("{}\n{}", untrusted("a"), untrusted("b")), false, &none, "data: a\nb"),
        (Gemini, "mcp_s_a", quoted, true, &none, "error: no"),
        (OpenCode, "bash", "(no output)", false, &json!({"exit": 1}), "exit 1: "),
        (
            OpenCode,
            "bash",
            "...output truncated...\n\nFull output saved to: /a\n\nend",
            false,
            &json!({"exit": 0}),
            "exit 0, cut: end",
        ),
    ] {
        assert_eq!(read(host, tool, text, is_error, details.clone()), expected, "{host:?}: {text}");
    }
}

#[test]
fn an_mcp_tool_has_the_name_that_its_server_gave_it() {
    for (host, name, expected) in [
        (ClaudeCode, "mcp__my_shop__get_order", Some("my_shop")),
        (Codex, "mcp__my_shop__get_order", Some("my_shop")),
        (Gemini, "mcp_my_shop_get_order", Some("my_shop")),
        (OpenCode, "my_shop_get_order", Some("my_shop")),
        (OpenCode, "desk_get_order", Some("desk")),
        (Gemini, "get_order", None),
    ] {
        let (tool, server) = host.tool(name, &["my", "my_shop"]);
        assert_eq!((&*tool.name, server.as_deref()), ("get_order", expected));
    }
}

#[test]
fn a_counted_id_does_not_depend_on_the_layout_of_the_arguments() {
    let id = |arguments, earlier| {
        counted_record_id("gemini:1", "a", RawJson::parse(arguments).unwrap().node(), earlier)
    };
    assert_eq!(id(r#"{"a": 1, "b": 2}"#, 0), id(r#"{"b":2,"a":1,"wait_for_previous":true}"#, 0));
    assert_ne!(id("{}", 0), id("{}", 1));
}
