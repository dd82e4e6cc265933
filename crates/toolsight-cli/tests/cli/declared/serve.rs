use std::io::Write;
use std::time::Duration;

use serde_json::json;

use super::api::Api;
use super::sandbox;
use crate::wrap::Session;

#[test]
fn declared_tools_are_an_mcp_server_with_contracts_and_rules() {
    let api = Api::answering("{}");
    let sandbox = sandbox(&format!(
        r#"[tools.get_contact]
        description = "Looks up a contact."
        inputs.id = "integer"
        http.url = "{}/contacts/{{id}}"
        empty_means = "not_found"
        messages.not_found = "No contact with id {{id}}."
        [tools.greet]
        command = ["sh", "-c", "cat; echo hello"]
        [tools.wipe]
        command = ["touch", "wiped"]
        [[rules]]
        tool = "wipe"
        hide = true
        [[rules]]
        tool = "greet"
        max_calls = 1"#,
        api.url()
    ));
    let mut session = Session::start(&sandbox, &["serve", "--store", "none"]);
    let listed = session.request("tools/list", json!({}))["result"]["tools"].take();
    let names: Vec<_> =
        listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["get_contact", "greet"]);
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]});
    assert_eq!(
        (&listed[0]["inputSchema"], &listed[0]["annotations"]["readOnlyHint"]),
        (&schema, &json!(true))
    );

    let text = session.call("get_contact", json!({"id": 4821}));
    assert!(text.contains("status=\"not_found\">\nNo contact with id 4821.\n"), "{text}");
    assert_eq!(text.matches("<observation").count(), 1);
    assert_eq!(api.lines(), ["GET /contacts/4821"]);
    assert!(session.call("greet", json!({})).contains("hello"), "a command does not read the MCP stream");
    assert!(session.call("greet", json!({})).contains("status=\"denied\""));
    assert!(session.call("getContact", json!({})).contains("call get_contact"));
    assert!(!session.call("wipes", json!({})).contains("call wipe"));
    assert!(!session.call("wipe", json!({})).contains("status=\"ok\""));
    assert!(!sandbox.path("wiped").exists());
    assert_eq!(session.finish(), (Some(0), String::new()));
}

#[test]
fn a_signal_ends_a_call_in_flight_with_an_observation() {
    let sandbox = sandbox("timeout = 600\ntools.wait.command = ['sh', '-c', 'touch started; sleep 600']");
    let mut child = sandbox.command(&["serve"]).spawn().unwrap();
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "wait"}});
    writeln!(child.stdin.take().unwrap(), "{request}").unwrap();
    while !sandbox.path("started").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    let kill = format!("kill {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let stdout = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(stdout.contains("may or may not have taken effect"), "{stdout}");
}

#[test]
fn what_is_cut_is_read_back_without_running_the_command_again() {
    let sandbox = sandbox(r#"tools.t.command = ["sh", "-c", "echo >> runs; seq -f 'line %g' 5000"]"#);
    let mut session = Session::start(&sandbox, &["serve", "--name", "crm", "--budget", "300"]);
    assert_eq!(session.request("tools/list", json!({}))["result"]["tools"][1]["name"], "crm_read_result");
    let cut = session.call("t", json!({}));
    let id = cut.split_once("id \"").and_then(|(_, rest)| rest.split('"').next()).expect(&cut);
    let read = session.call("crm_read_result", json!({"id": id, "grep": "line 2500"}));
    assert!(read.contains("line 2500"), "{read}");
    assert_eq!(std::fs::read_to_string(sandbox.path("runs")).unwrap(), "\n");
}
