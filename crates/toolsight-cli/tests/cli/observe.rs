use serde_json::json;

use crate::support::Sandbox;

fn recorded_call() -> String {
    let response = json!({"result": {"content": [{"type": "text", "text": "{\"name\": \"Zoë\"}"}]}});
    json!({"kind": "mcp", "tool": {"name": "get_user"}, "arguments": {"id": 7}, "response": response})
        .to_string()
}

#[test]
fn a_healthy_result_keeps_its_bytes() {
    let sandbox = Sandbox::new();
    let data = r#"{"b": 19.90, "a": 123456789012345678901234567890}"#;
    sandbox.write("result.json", data);
    let text = sandbox.run(&["observe", "--tool", "get_price", "result.json"]);
    assert_eq!(
        text.stdout,
        format!("<observation tool=\"get_price\" status=\"ok\">\n<data>\n{data}\n</data>\n</observation>\n")
    );
    assert_eq!(text.code, 0);
    let json = sandbox.run(&["observe", "--format", "json", "result.json"]);
    assert!(json.stdout.contains(r#""data":{"b":19.90,"a":123456789012345678901234567890}"#));
    assert_eq!(json.json()["error"], json!(null));
}

#[test]
fn a_saved_timeout_is_safe_to_repeat_unless_the_tool_is_named_as_a_write() {
    for (tool, effect, retryable) in [("result", "none", true), ("create_booking", "unknown", false)] {
        let done = Sandbox::new().pipe(&["observe", "--tool", tool, "--format=json"], "Error: timed out");
        let seen = &done.json_lines()[0];
        assert_eq!((&seen["effect"], &seen["retryable"]), (&json!(effect), &json!(retryable)), "{tool}");
    }
}

#[test]
fn a_bad_line_gets_an_error_in_its_place() {
    let call = recorded_call();
    let done = Sandbox::new()
        .pipe(&["observe", "--jsonl"], format!("{call}\n\n{{oops\n{{\"kind\":\"http\"}}\n{call}"));
    let answers = done.json_lines();
    assert_eq!(answers.len(), 4);
    assert_eq!([&answers[0]["status"], &answers[3]["status"]], ["ok", "ok"]);
    assert_eq!([&answers[1]["line"], &answers[2]["line"]], [3, 4]);
    assert_eq!(answers[2]["error"]["message"], r#"line 4: a recorded call needs a "response" object"#);
    assert_eq!(done.code, 2);
}

#[test]
fn a_logged_outage_is_not_taken_for_the_emptiness_that_a_contract_describes() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "[tools.get_user]\nempty_means = 'not_found'");
    for (stderr, status) in [("ERROR connection refused", "unavailable"), ("INFO served", "not_found")] {
        let response = json!({"result": {"content": [{"type": "text", "text": "{}"}]}, "stderr": stderr});
        let call = json!({"kind": "mcp", "tool": "get_user", "arguments": {"id": 7}, "response": response});
        assert_eq!(sandbox.pipe(&["observe", "--jsonl"], call.to_string()).json()["status"], status);
    }
}

#[test]
fn a_missing_file_is_a_wrong_call() {
    let done = Sandbox::new().run(&["observe", "absent.json"]);
    assert_eq!(done.code, 2);
    assert!(done.stderr.starts_with("toolsight: cannot read absent.json: "), "{done:?}");
}

#[test]
fn a_total_may_be_written_as_a_float() {
    let page = r#"{"items": [{"id": 1}], "total": 42.0, "next_cursor": "c"}"#;
    let form = Sandbox::new().pipe(&["observe", "--tool", "list_orders", "--format", "json"], page).json();
    assert_eq!(form["counts"]["total"], 42);
}

#[test]
fn whole_numbers_may_be_written_as_floats() {
    let command = |code| format!(r#"{{"kind":"command","argv":["make"],"response":{{"exit_code":{code}}}}}"#);
    let http = r#"{"kind":"http","request":{"url":"/a"},"response":{"status":404.0}}"#.to_owned();
    let lines = [command("0.0"), http, command("0.5")].join("\r");
    let answers = Sandbox::new().pipe(&["observe", "--jsonl"], lines).json_lines();
    assert_eq!((&answers[0]["ok"], &answers[1]["status"]), (&json!(true), &json!("not_found")));
    assert_eq!(answers[2]["error"]["code"], "bad_record");
}
