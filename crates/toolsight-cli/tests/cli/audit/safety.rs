use serde_json::json;

use super::*;

fn unmarked(name: &str, argument: &str) -> Value {
    let mut tool = tool(name, argument);
    tool["annotations"].take();
    tool
}

fn called(sandbox: &Sandbox) -> Vec<String> {
    let mut tools: Vec<_> =
        read(sandbox, "calls").lines().map(|it| it.split(' ').next().unwrap().to_owned()).collect();
    tools.sort();
    tools.dedup();
    tools
}

#[test]
fn an_unmarked_tool_is_never_called() {
    let tools = [
        tool("get_pot", "id"),
        unmarked("list_pots", ""),
        tool("get_and_burn", "id"),
        tool("get_hidden", "id"),
        tool("get_denied", "id"),
    ];
    let sandbox = kiln(&tools.map(|tool| (tool, "say '{}'")));
    let config = r#"
tools.list_pots.examples = [{}]
tools.get_and_burn.read_only = false
rules = [{ tool = "get_hidden", hide = true }, { tool = "get_denied", require = "false" }]
regressions = [{ tool = "list_pots" }]
"#;
    sandbox.write("toolsight.toml", config);
    let finished = audit(&sandbox, &["--write", "--tool", "get_hidden"], &KILN);
    assert_eq!(finished.json()["tools"][1]["skipped"], "not marked read-only");
    let tested = sandbox.run(&["test"]);
    assert!(tested.code == 1 && tested.stdout.contains("not marked read-only"), "{tested:?}");
    assert_eq!(called(&sandbox), ["get_pot"]);

    audit(&sandbox, &["--tool", "list_pots"], &KILN);
    assert_eq!(called(&sandbox), ["get_pot", "list_pots"]);
}

#[test]
fn a_server_with_no_marked_tool_gets_no_clean_bill() {
    let sandbox = kiln(&[(unmarked("get_pot", "id"), "say '{}'")]);
    let finished = sandbox.run(&[&["audit", "--"][..], &KILN].concat());
    assert_eq!((finished.code, sandbox.run(&["audit", "--history"]).code), (3, 3));
    let report = finished.stdout;
    assert!(report.contains("Nothing was checked") && report.contains("--tool NAME"), "{report}");
    let mistyped = audit(&sandbox, &["--tool", "get_pots"], &KILN);
    assert!(mistyped.code == 2 && mistyped.stderr.contains("did you mean get_pot?"), "{mistyped:?}");
}

#[test]
fn a_named_write_gets_no_listed_id_and_no_probe_names_a_host() {
    let sandbox = kiln(&[
        (tool("list_pots", ""), r#"say '[{"id":"p1"}]'"#),
        (tool("get_pot", "pot_id"), "fail 'Not found'"),
        (unmarked("delete_pot", "pot_id"), "fail 'Not found'"),
        (tool("fetch", "url"), "fail 'Connection refused'"),
        (tool("ping", "host"), "say pong"),
    ]);
    audit(&sandbox, &["--tool", "delete_pot"], &KILN);
    let calls = read(&sandbox, "calls");
    assert!(calls.contains(r#"get_pot {"pot_id":"p1"}"#) && calls.contains("get_pot {}"), "{calls}");
    assert!(
        calls
            .lines()
            .filter(|it| it.starts_with("delete_pot"))
            .eq([r#"delete_pot {"pot_id":"toolsightprobezq7x"}"#])
    );
    assert!(calls.contains(r#"fetch {"url":"http://127.0.0.1:"#) && !calls.contains("ping"), "{calls}");
}

#[test]
fn the_calls_are_bounded() {
    let sandbox = kiln(&[(tool("get_pot", "id"), "say '{}'"), (tool("get_glaze", "id"), "say '{}'")]);
    let report = audit(&sandbox, &["--max-calls", "2"], &KILN).json();
    assert_eq!(read(&sandbox, "calls").lines().count(), 2);
    assert_eq!(report["tools"][1]["skipped"], json!("The audit ran out of calls; raise --max-calls."));
}

#[test]
fn a_command_with_a_secret_is_not_recorded() {
    let sandbox = kiln(&[(tool("get_pot", "id"), "say '{}'")]);
    audit(&sandbox, &["--write"], &["sh", "server.sh", "--api-key", "hunter2"]);
    assert!(!read(&sandbox, "toolsight.toml").contains("hunter2"));
    assert_eq!(sandbox.run(&["test"]).code, 2);
    assert_eq!(sandbox.run(&["test", "--", "sh", "server.sh"]).code, 0);
}

#[test]
fn only_a_tool_that_lacks_the_mark_gets_advice_on_it() {
    let audit = |options: &[&str]| {
        let words = [&["audit"], options, &["--", crate::support::TOOLSIGHT, "demo-server"]].concat();
        crate::support::Sandbox::new().run(&words).stdout
    };
    assert!(audit(&["--only", "--tool", "list_refunds"]).ends_with("Skipped 8 tools.\n"));
    assert!(audit(&["--max-calls", "1"]).contains("set read_only = true"));
}
