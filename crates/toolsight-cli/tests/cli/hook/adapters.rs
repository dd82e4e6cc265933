//! What the real hosts' tests cannot show: the hosts that are not run, and rare events.

use serde_json::json;

use super::{calls, event, send, with};
use crate::support::Sandbox;

const FAILED_TESTS: &str = "--- FAIL: TestKiln (0.00s)\nFAIL\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("[[rules]]\ntool = ['Shell', 'bash']\nrequire = 'arguments.command != \"rm a\"'\nmessage = 'No.'\nnext = 'stop.'");
    sandbox
}

#[test]
fn cursor_is_answered_in_its_own_form_even_through_claude_codes_settings() {
    let sandbox = sandbox();
    let call = |name, command: &str| {
        let event = event(name, command, "Shell", json!({ "command": command }));
        with(with(event, "conversation_id", "c"), "cursor_version", "3.0")
    };
    let denial =
        json!({"permission": "deny", "user_message": "No. Next: stop.", "agent_message": "No. Next: stop."});
    assert_eq!(send(&sandbox, "cursor", call("preToolUse", "rm a")), denial);
    let output = json!({"exitCode": 0, "stdout": FAILED_TESTS}).to_string();
    let told =
        send(&sandbox, "claude-code", with(call("postToolUse", "go test | tail"), "tool_output", output));
    assert!(told["additional_context"].as_str().unwrap().contains("as error."), "{told}");
    assert_eq!(calls(&sandbox), ["cursor:c cursor Shell denied", "cursor:c cursor Shell error"]);
}

#[test]
fn copilot_is_answered_in_its_own_form() {
    let sandbox = sandbox();
    let call = |command: &str| json!({"sessionId": "c", "toolName": "bash", "toolArgs": json!({ "command": command }).to_string()});
    let denial = json!({"permissionDecision": "deny", "permissionDecisionReason": "No. Next: stop."});
    assert_eq!(send(&sandbox, "copilot", call("rm a")), denial);
    let result = json!({"resultType": "success", "textResultForLlm": format!("{FAILED_TESTS}<exited with exit code 0>")});
    let told = send(&sandbox, "copilot", with(call("go test | tail"), "toolResult", result));
    assert!(told["additionalContext"].as_str().unwrap().contains("as error."), "{told}");
    assert_eq!(calls(&sandbox), ["copilot:c copilot bash denied", "copilot:c copilot bash error"]);
}

#[test]
fn without_a_transcript_codex_still_hears_of_a_failure_and_keeps_its_own_output() {
    let call = event("PostToolUse", "1", "Bash", json!({"command": "go test | tail"}));
    let told = send(&sandbox(), "codex", with(call, "tool_response", "ok\n".repeat(20_000) + FAILED_TESTS));
    assert!(
        told["hookSpecificOutput"]["additionalContext"].as_str().unwrap().ends_with("as a failure."),
        "{told}"
    );
}
