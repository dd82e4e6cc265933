use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};

fn after(tool: &str, input: Value, response: Value) -> Finished {
    let event = json!({
        "hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input, "tool_response": response,
    });
    Sandbox::new().pipe(&["hook"], event.to_string())
}

#[test]
fn a_healthy_or_unfinished_result_costs_the_model_nothing() {
    let command = || json!({"command": "ls"});
    let failure = r#"{"error": {"code": 401, "message": "Unauthorized"}}"#;
    for done in [
        after("Bash", command(), json!({"stdout": "a.txt\n".repeat(20_000), "stderr": ""})),
        after("Bash", command(), json!({"stdout": "", "stderr": ""})),
        after("Bash", command(), json!({"stdout": failure, "stderr": "", "backgroundTaskId": "b1"})),
        after("Grep", json!({"pattern": "401"}), json!({"content": failure, "numFiles": 1})),
        after("mcp__a__b", json!({}), json!(failure)),
    ] {
        assert_eq!((done.code, &*done.stdout, &*done.stderr), (0, "", ""));
    }
}

#[test]
fn bad_input_never_blocks_the_host() {
    for input in ["", "{", "[]", r#"{"tool_name": 7}"#, &" ".repeat(9 << 20)] {
        let done = Sandbox::new().pipe(&["hook"], input);
        assert_eq!((done.code, &*done.stdout), (0, ""));
        assert!(done.stderr.contains("was not recorded"), "{done:?}");
    }
}

#[test]
fn a_bad_config_never_blocks_the_host() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "not toml");
    let done = sandbox.pipe(&["hook"], r#"{"tool_name": "Glob", "tool_response": {}}"#);
    assert!(done.code == 0 && done.stderr.contains("toolsight.toml"), "{done:?}");
}
