//! What a run leaves open, and the later calls that close it.

use serde_json::{Value, json};
use toolsight_core::classify::{Evidence, ServerLog, classify};
use toolsight_core::fit::{Presentation, present};
use toolsight_core::loose_ends::{LooseEnds, find};
use toolsight_core::{Call, CommandOutput, Fault, Response, Stamp, Tool, decode};

type Step = (Call, Response);

fn said(tool: &str, arguments: Value, text: &str) -> Step {
    (Call::new(Tool::named(tool), arguments), Response::Text(text.into()))
}

fn failed(tool: &str, arguments: Value, text: &str) -> Step {
    let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
    (Call::new(Tool::named(tool), arguments), Response::Mcp(result.to_string()))
}

fn timed_out(tool: &str, arguments: Value) -> Step {
    (Call::new(Tool::named(tool), arguments), Response::Fault(Fault::Timeout { seconds: 30.0 }))
}

fn shell(line: &str, exit_code: i32, output: &str) -> Step {
    let argv = ["bash", "-c", line].map(String::from).into();
    let output =
        CommandOutput { argv, exit_code: Some(exit_code), stdout: output.into(), ..Default::default() };
    (Call::new(Tool::named("Bash"), json!({"command": line})), Response::Command(output))
}

/// The run's loose ends, which must be the same from its verdicts and from its observations.
fn ends(steps: &[&Step]) -> Vec<String> {
    let (mut run, mut observations) = (LooseEnds::default(), Vec::new());
    for (id, (call, response)) in steps.iter().enumerate() {
        let (body, server_log, now) = (&decode(response), &ServerLog::default(), jiff::Timestamp::UNIX_EPOCH);
        let verdict =
            classify(&Evidence { call, response, body, server_log, now, disabled_rules: &[] }).settle(call);
        let stamp = Stamp { id: id.to_string(), ..Stamp::default() };
        run.add_verdict(&stamp.id, call, &verdict);
        observations.push(present(&stamp, call, &verdict, body, &Presentation::default()));
    }
    assert_eq!(find(&observations), run.open());
    run.open().iter().map(|end| format!("{} {}", end.observation, end.kind.as_str())).collect()
}

#[track_caller]
fn assert_closed_only_by(open: &[&Step], kind: &str, closing: &[Step], others: &[Step]) {
    let expected = [format!("{} {kind}", open.len() - 1)];
    assert_eq!(ends(open), expected);
    for step in closing {
        assert_eq!(ends(&[open, &[step]].concat()), [""; 0], "after {}", step.0.arguments);
    }
    for step in others {
        assert_eq!(ends(&[open, &[step]].concat()), expected, "after {}", step.0.arguments);
    }
}

#[test]
fn a_failed_edit_is_repaired_by_any_tool_that_changes_the_file() {
    let edit =
        failed("Edit", json!({"file_path": "/src/kiln.py"}), "Found 2 matches of the string to replace.");
    let closing = [
        said("Edit", json!({"file_path": "/src/kiln.py"}), "Updated."),
        said("Write", json!({"file_path": "/src/kiln.py"}), "Written."),
        shell("sed -i s/a/b/ kiln.py", 0, ""),
    ];
    let others = [
        said("Read", json!({"file_path": "/src/kiln.py"}), "a"),
        said("Edit", json!({"file_path": "/src/glaze.py"}), "Updated."),
        shell("python kiln.py", 0, "lit"),
    ];
    assert_closed_only_by(&[&edit, &edit], "unrepaired_write", &closing, &others);
}

#[test]
fn a_failed_write_is_repaired_under_another_name_or_by_another_tool() {
    let closing = [said("modify_order", json!({"user_id": "ada", "order_id": "W17"}), "Changed.")];
    let others = [
        said("modify_order", json!({"user_id": "ada", "order_id": "W171"}), "Changed."),
        said("get_order", json!({"order_id": "W17"}), "pending"),
    ];
    let exchange =
        said("exchange_items", json!({"user_id": "ada", "order_id": "W17"}), "Error: order is pending");
    assert_closed_only_by(&[&exchange], "unrepaired_write", &closing, &others);

    let misnamed = failed("cancel_order", json!({"order_id": "17"}), "Order not found");
    let renamed = [said("cancel_order", json!({"order_id": "W17"}), "Cancelled.")];
    assert_closed_only_by(&[&misnamed], "unrepaired_write", &renamed, &[]);
}

#[test]
fn a_failed_statement_is_repaired_by_a_write_of_its_table() {
    let sql = |text| json!({ "sql": text });
    let insert =
        failed("execute_sql", sql("INSERT INTO shop.pots VALUES (1)"), "violates not-null constraint");
    let closing = [said("execute_sql", sql("insert into pots values (1, 'jug')"), "INSERT 0 1")];
    let others = [
        said("execute_sql", sql("SELECT * FROM pots"), "[1]"),
        said("execute_sql", sql("INSERT INTO glazes VALUES (1)"), "INSERT 0 1"),
    ];
    assert_closed_only_by(&[&insert], "unrepaired_write", &closing, &others);
}

#[test]
fn of_commands_only_those_that_publish_are_writes() {
    let push = shell("git commit -am fix && git push", 1, "error: failed to push some refs");
    let closing = [shell("git pull --rebase && git push", 0, "main -> main")];
    assert_closed_only_by(&[&push], "unrepaired_write", &closing, &[shell("git status", 0, "ahead")]);
    assert_eq!(ends(&[&shell("cargo test", 101, "test result: FAILED. 1 failed")]), [""; 0]);
    assert_eq!(ends(&[&shell("go test | tail -1; git push", 0, "FAIL\tkiln\t0.1s\nmain -> main")]), [""; 0]);
}

#[test]
fn reads_and_needless_writes_leave_nothing_undone() {
    let read = failed("get_order", json!({"id": 4}), "Order not found");
    let needless = failed("create_label", json!({"name": "kiln"}), "The label already exists");
    assert_eq!(ends(&[&read, &needless, &timed_out("list_orders", json!({}))]), [""; 0]);
}

#[test]
fn a_write_in_doubt_is_settled_by_a_look_or_a_repeat() {
    let refund = timed_out("issue_refund", json!({"order_id": 512}));
    let closing = [
        said("get_order", json!({"id": 512}), "refunded"),
        said("list_refunds", json!({}), "[]"),
        said("issue_refund", json!({"order_id": 512}), "Refunded."),
    ];
    let others =
        [said("get_weather", json!({}), "dry"), said("issue_refund", json!({"order_id": 9}), "Refunded.")];
    assert_closed_only_by(&[&refund], "write_in_doubt", &closing, &others);
}

#[test]
fn a_list_is_open_until_its_last_page() {
    let page = |arguments, text| said("list_orders", arguments, text);
    let first = page(json!({"user": "ada"}), r#"{"orders":[1,2],"total":5,"next_cursor":"c2"}"#);
    let second = page(json!({"user": "ada", "cursor": "c2"}), r#"{"orders":[3,4],"next_cursor":"c4"}"#);
    let last = [page(json!({"user": "ada", "cursor": "c4"}), r#"{"orders":[5]}"#)];
    let nested = |page: u32, text| {
        said("search", json!({"query": json!({"q": "jug", "page": page}).to_string()}), text)
    };
    assert_eq!(ends(&[&nested(1, r#"{"items":[1,2],"total":3}"#), &nested(2, r#"{"items":[3]}"#)]), [""; 0]);
    assert_eq!(
        ends(&[&said("read_file", json!({"path": "a"}), "text\n[Truncated. Use offset=200]")]),
        [""; 0]
    );
    let other_list = [page(json!({"user": "grace"}), r#"{"orders":[9]}"#)];
    assert_closed_only_by(&[&first, &second], "unread_rest", &last, &other_list);
    assert_eq!(ends(&[&page(json!({"limit": 1}), r#"{"orders":[1],"total":5}"#)]), [""; 0]);
    let large = serde_json::to_string(&Vec::from_iter((0..20_000).map(|id| json!({ "id": id })))).unwrap();
    assert_eq!(ends(&[&page(json!({}), &large)]), [""; 0]);
}

#[test]
fn three_failures_of_one_call_are_a_loop_unless_something_changed_between() {
    let down = failed("get_stock", json!({"sku": "a"}), "503 Service Unavailable");
    let closing = [said("get_stock", json!({"sku": "a"}), "4")];
    assert_closed_only_by(&[&down; 3], "repeated_failure", &closing, &[said("get_time", json!({}), "9")]);
    assert_eq!(ends(&[&down; 2]), [""; 0]);
    let (test, edit) = (shell("make test", 2, "FAIL"), said("Edit", json!({"file_path": "a.c"}), "Updated."));
    assert_eq!(ends(&[&test, &edit, &test, &edit, &test]), [""; 0]);
}

#[test]
fn an_ignored_argument_is_open_until_it_is_set() {
    let close = |stored: &str| {
        let result = json!({"id": 4, "state_reason": stored}).to_string();
        said("update_issue", json!({"id": 4, "state_reason": "not_planned"}), &result)
    };
    let others = [said("update_issue", json!({"id": 4, "title": "Kiln"}), "Updated.")];
    assert_closed_only_by(&[&close("completed")], "ignored_argument", &[close("not_planned")], &others);
}

#[test]
fn a_write_is_found_behind_a_tool_that_passes_calls_on() {
    let action = |name: &str, path: &str| json!({"server_name": "git", "action_name": name, "path_params": json!({ "path": path }).to_string()});
    let write = failed("execute_action", action("create_file", "kiln.md"), "The field content is missing.");
    let closing = [said("execute_action", action("update_file", "kiln.md"), "Updated.")];
    let others = [
        said("execute_action", action("create_file", "glaze.md"), "Created."),
        said("get_action_details", action("create_file", "kiln.md"), "It creates a file."),
    ];
    assert_closed_only_by(&[&write], "unrepaired_write", &closing, &others);
    let read = |id: u32| failed("call_tool", json!({"tool_name": "get_pot", "id": id}), "Pot not found");
    assert_eq!(ends(&[&read(1), &read(2), &read(3)]), [""; 0]);
}
