//! What a failure may be said to prove: its cause, its effect, and whether the call may be made again.

use serde_json::{Value, json};
use toolsight_core::classify::{Evidence, ServerLog, classify, exception_response};
use toolsight_core::policy::repeats::Repeats;
use toolsight_core::{Call, Effect, Fault, Response, Status, Tool, Verdict, decode};

fn judge(call: &Call, response: &Response) -> Verdict {
    let (server_log, now) = (&ServerLog::default(), jiff::Timestamp::UNIX_EPOCH);
    classify(&Evidence { call, response, body: &decode(response), server_log, now, disabled_rules: &[] })
        .settle(call)
}

fn call(tool: &str, arguments: Value) -> Call {
    Call::new(Tool::named(tool), arguments)
}

fn answer(text: &str, is_error: bool) -> Response {
    Response::Mcp(json!({"content": [{"type": "text", "text": text}], "isError": is_error}).to_string())
}

fn raised(classes: &str, text: &str) -> Response {
    exception_response(&Vec::from_iter(classes.split(' ').map(String::from)), text)
}

#[test]
fn a_bug_or_a_thing_that_was_not_asked_for_is_no_answer() {
    let get_member = call("get_member", json!({"id": "m41"}));
    for text in [
        "KeyError: 'm41'",
        "Error executing tool get_member: No module named 'ldap'",
        "Error: Cannot find module 'pg'",
        "spawn ldapsearch ENOENT",
        "Error executing tool get_member: [Errno 2] No such file or directory: 'members.db'",
        "relation \"club_members\" does not exist",
        "java.lang.ClassNotFoundException: org.club.Driver",
        "ValueError: invalid literal for int() with base 10: ''",
        "src/club.ts(4,9): error TS2339: Property 'age' does not exist on type 'Member'.",
    ] {
        assert_eq!(judge(&get_member, &answer(text, true)).status, Status::Error, "{text}");
    }
    for text in ["Member 'm41' not found", "No such member", "LookupError: no member with id m41", "HTTP 404"]
    {
        assert_eq!(judge(&get_member, &answer(text, true)).status, Status::NotFound, "{text}");
    }
}

#[test]
fn an_argument_that_does_not_fit_its_target_is_invalid() {
    let cases = [
        (call("query", json!({"sql": "select agee from members"})), "column \"agee\" does not exist"),
        (call("edit", json!({"path": "a.md", "old": "tea"})), "String to replace not found in file."),
        (call("browser_hover", json!({"ref": "e3"})), "stale element reference: element not found"),
    ];
    for (call, text) in cases {
        assert_eq!(judge(&call, &answer(text, true)).status, Status::InvalidInput, "{text}");
    }
}

#[test]
fn what_stops_the_code_that_a_call_runs_is_not_the_calls_cause() {
    let trace =
        "Traceback (most recent call last):\n  File \"sync.py\", line 2\nConnectionRefusedError: [Errno 111]";
    let run = call("run_python", json!({"code": "import sync"}));
    assert_eq!(judge(&run, &answer(trace, true)).status, Status::Error);
    assert_eq!(judge(&call("list_members", json!({})), &answer(trace, true)).status, Status::Unavailable);
}

#[test]
fn a_raised_exception_is_sorted_by_its_bases_and_by_what_it_names() {
    let status =
        |classes, text| judge(&call("load_roll", json!({"year": "1999"})), &raised(classes, text)).status;
    assert_eq!(status("Gone FileNotFoundError OSError", "Gone: rolls/1999.csv"), Status::NotFound);
    assert_eq!(status("Gone FileNotFoundError OSError", "Gone: 'club.ini'"), Status::Error);
    assert_eq!(status("Missing KeyError LookupError", "Missing: 1999 not found"), Status::Error);
    assert_eq!(status("ValueError", "ValueError: the year is before the club"), Status::InvalidInput);
    assert_eq!(status("ValueError", "ValueError: math domain error"), Status::Error);
}

#[test]
fn only_a_refusal_shows_that_a_write_did_nothing() {
    let effect = |response| judge(&call("pay_dues", json!({"member": "m41"})), &response).effect.unwrap();
    let rpc_error = |message| Response::RpcError(json!({"code": -32602, "message": message}).to_string());
    for response in [
        answer("Member m41 not found", true),
        answer("Error executing tool pay_dues: 1 validation error for pay_duesArguments\nsum", true),
        answer("The bank answered with status 429", true),
        rpc_error("sum is missing"),
    ] {
        assert_eq!(effect(response.clone()), Effect::None, "{response:?}");
    }
    for response in [
        answer("Error executing tool pay_dues: 1 validation error for Payment\nid", true),
        answer("Error executing tool pay_dues: 403 Client Error: Forbidden for url", true),
        answer("Could not send the receipt: rate limit exceeded", true),
        answer("connect ECONNREFUSED 127.0.0.1:25", true),
        raised("PermissionError OSError", "PermissionError: ledger.txt"),
        rpc_error("Invalid tools/call result: expected array"),
    ] {
        assert_eq!(effect(response.clone()), Effect::Unknown, "{response:?}");
    }
}

/// Whether the call is held back after this response, and how many failures are counted after a second one.
fn after(call: &Call, response: &Response) -> (bool, u32) {
    let (mut repeats, verdict) = (Repeats::default(), judge(call, response));
    repeats.record(call, &verdict);
    (repeats.hold_back(call).is_some(), repeats.record(call, &verdict))
}

#[test]
fn only_a_declared_fact_lets_a_call_in_doubt_be_repeated() {
    let silence = Response::Fault(Fault::Timeout { seconds: 1.0 });
    let looks_harmless = call("shell", json!({"command": "rg --pre ./wipe tea"}));
    assert_eq!(after(&looks_harmless, &silence), (true, 2));
    assert_eq!(after(&looks_harmless, &answer("The connection was lost", true)), (true, 2));
    assert_eq!(after(&call("get_next_ticket", json!({})), &silence), (true, 2));
    assert_eq!(after(&call("pay_dues", json!({})), &answer("Something broke", true)), (true, 2));
    assert_eq!(after(&Call::new(Tool::named("take").read_only(), json!({})), &silence), (false, 2));
}

#[test]
fn failing_tests_and_builds_may_be_run_again() {
    let output = "FAILED test_dues.py::test_late - TimeoutError: HTTP 503\n1 failed, 8 passed\nExit code: 1";
    let tests = call("bash", json!({"command": "pytest -q"}));
    assert_eq!(after(&tests, &answer(output, true)), (false, 0));
    let (build, errors) = (call("build", json!({})), answer("dues.c:3:1: error: 'fee' not found", true));
    assert_eq!(after(&build, &errors), (false, 0));
    assert!(!judge(&build, &errors).next.unwrap().contains("confirmed"));
}

#[test]
fn a_page_that_failed_is_no_refusal_and_may_be_loaded_again() {
    let page = |status| answer(&format!("- Page URL: http://club.test/join\n- HTTP status: {status}"), false);
    let shown = judge(&call("browser_click", json!({"ref": "e2"})), &page("400 Bad Request"));
    assert_eq!((shown.status, shown.warnings.len()), (Status::Ok, 1));
    let load = call("browser_navigate", json!({"url": "http://club.test/join"}));
    assert_eq!(judge(&load, &page("400 Bad Request")).status, Status::Error);
    assert_eq!(after(&load, &page("502 Bad Gateway")), (false, 0));
}
