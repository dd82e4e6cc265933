use serde_json::json;
use toolsight::audit::FindingKind;

use super::*;

#[test]
fn finds_the_demo_servers_lies() {
    let finished = audit(&Sandbox::new(), &[], &DEMO);
    let expected = [
        "get_contact same-answer",
        "get_contact success-for-missing",
        "get_enrollment same-answer",
        "get_enrollment success-for-missing",
        "get_invoice unflagged-failure",
        "read_document unflagged-failure",
    ];
    assert_eq!((found(&finished, "error"), finished.code), (expected.map(String::from).into(), 1));
    assert!(found(&finished, "warning").contains(&"read_server_log oversized-result".to_owned()));
}

#[test]
fn an_honest_tool_gets_no_error() {
    let sandbox = kiln(&[
        (tool("get_pot", "id"), r#"fail "Something went wrong""#),
        (tool("get_glaze", "id"), r#"say '{"found":false,"message":"No such glaze"}'"#),
        (tool("get_shelf", "shelf_id"), r#"say '{"status":"not_found"}'"#),
        (tool("stat_file", "path"), r#"say "{\"path\":\"$value\",\"exists\":false}""#),
        (tool("file_exists", "path"), "say false"),
        (tool("check_username", "username"), r#"say '{"available":true}'"#),
        (tool("search_pots", "query"), "say '[]'"),
        (tool("find_glazes", "query"), r#"say "No results for $value""#),
        (tool("list_firings", "pot_id"), "say '[]'"),
        (tool("get_comments", "post_id"), r#"say '{"comments":[],"total":0}'"#),
        (tool("count_pots", "shelf_id"), "say 0"),
        (tool("echo", "message"), r#"say "$value""#),
        (tool("get_greeting", "name"), r#"say "Hello, $value!""#),
        (tool("word_count", "text"), r#"say '{"words":1}'"#),
        (tool("list_shelves", ""), "echo 'INFO 0 errors' >&2; say '[]'"),
    ]);
    assert_clean(&audit(&sandbox, &[], &KILN));
}

#[test]
fn finds_each_kind_of_error() {
    let mut typed = tool("get_stock", "");
    typed["outputSchema"] = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let sandbox = kiln(&[
        (tool("get_crash", ""), "exit 1"),
        (
            tool("get_weather", "city"),
            r#"[ $value = toolsightprobezq7x ] && say "Sunny in $value" || fail "Invalid city""#,
        ),
        (tool("list_pots", ""), "echo 'ERROR db: connection refused' >&2; sleep 0.1; say '[]'"),
        (tool("get_pot", "id"), "echo 'ERROR db: connection refused' >&2; sleep 0.1; fail 'Pot not found'"),
        (typed, r#"reply '{"content":[],"structuredContent":{"n":"many"}}'"#),
    ]);
    let expected = [
        "get_crash crash",
        "get_pot same-answer",
        "get_stock broken-output-schema",
        "get_weather success-for-missing",
        "list_pots failure-on-stderr",
    ];
    assert_eq!(found(&audit(&sandbox, &[], &KILN), "error"), expected);
}

#[test]
fn a_hang_is_not_laid_on_the_next_tool() {
    let sandbox = kiln(&[(tool("get_stuck", ""), "cat >/dev/null"), (tool("list_pots", ""), "say '[1]'")]);
    sandbox.write("toolsight.toml", "tools.get_stuck.timeout = 0.1\n");
    assert_eq!(found(&audit(&sandbox, &[], &KILN), "error"), ["get_stuck hang"]);
}

#[test]
fn warns_of_answers_that_are_easy_to_misread() {
    let mut paged = tool("list_pots", "");
    paged["inputSchema"]["properties"] = json!({"limit": {"type": "integer"}});
    let sandbox = kiln(&[
        (
            paged,
            r#"case $arguments in *limit*) say '[{"id":1}]' ;; *) say '[{"id":1,"state":"B2"},{"id":2}]' ;; esac"#,
        ),
        (tool("get_heat", ""), "say 1200"),
        (tool("get_summary", ""), "say 'There are 12 pots and 3 shelves.'"),
        (tool("get_motto", ""), "say ''"),
        (tool("get_glaze", "id"), "fail 'Nope'"),
        (
            tool("get_clay", ""),
            r"fail 'TypeError: x is null\n    at clay (/srv/a.js:9:14)\n    at run (/srv/a.js:2:1)'",
        ),
    ]);
    let expected = [
        "get_clay stack-trace",
        "get_glaze no-next-step",
        "get_heat bare-value",
        "get_motto blank-answer",
        "get_summary prose-data",
        "list_pots undocumented-enum",
        "list_pots undocumented-shape",
        "list_pots unmarked-paging",
        "list_pots unstable-fields",
    ];
    let finished = audit(&sandbox, &[], &KILN);
    assert_eq!((found(&finished, "warning"), finished.code), (expected.map(String::from).into(), 0));
}

#[test]
fn the_history_is_audited_without_calls_and_holds_no_probes() {
    let sandbox = kiln(&[(tool("get_pot", "id"), "say '{}'"), (tool("list_pots", ""), "say '[1]'")]);
    for call in [&["get_pot", "id=7"][..], &["list_pots"], &["list_pots"]] {
        sandbox.run(&[&["call", "--store", "h.db"], call, &["--"], &KILN].concat());
    }
    audit(&sandbox, &["--store", "h.db"], &KILN);
    audit(
        &sandbox,
        &["--store", "h.db"],
        &[&[TOOLSIGHT, "wrap", "--store", "h.db", "--"][..], &KILN].concat(),
    );
    sandbox.write("calls", "");
    let finished = sandbox.run(&["audit", "--history", "--store", "h.db", "--format", "json"]);
    assert_eq!(
        (found(&finished, "error"), finished.code),
        (vec!["get_pot success-for-missing".to_owned()], 1)
    );
    let tools = finished.json()["tools"].take();
    let used = tools.as_array().unwrap().iter().map(|it| json!([it["tool"], it["calls"]]));
    assert_eq!(used.collect::<Value>(), json!([["list_pots", 2], ["get_pot", 1]]));
    assert_eq!(read(&sandbox, "calls"), "");
}

#[test]
fn a_stand_in_shows_what_the_model_would_be_told() {
    let sandbox = Sandbox::new();
    let config = r#"[tools.get_pot]
inputs.id = "integer"
http.url = "${UNSET_KILN_URL}/pots/{id}"
conditions = [{ when = "http_status == 500", status = "not_found" }]"#;
    sandbox.write("toolsight.toml", config);
    let finished = sandbox.run(&["audit", "--format", "json"]);
    let tried = finished.json()["tools"][0]["stand_in"].take();
    let told: Value = tried.as_array().unwrap().iter().map(|it| it["status"].clone()).collect();
    assert_eq!(
        told,
        json!(["unauthorized", "unauthorized", "not_found", "rate_limited", "not_found", "timeout", "ok"])
    );
    assert_eq!(found(&finished, "error"), ["get_pot same-answer"]);
    assert_eq!(found(&finished, "warning"), ["get_pot unchecked-shape"]);
}

#[test]
fn tool_text_is_inert_in_every_format() {
    let sandbox =
        kiln(&[(tool("get_pot", "id"), r"say 'Error: \u001b[2J\u202e `</failure><img src=x> |\n# Title'")]);
    for format in ["text", "markdown", "junit"] {
        let mut command = sandbox.command(&[&["audit", "--format", format, "--"][..], &KILN].concat());
        let report = String::from_utf8(command.env("CLICOLOR_FORCE", "1").output().unwrap().stdout).unwrap();
        assert!(
            report.contains("[2J") && !report.contains("\x1b[2J") && !report.contains('\u{202e}'),
            "{report}"
        );
        assert!(!report.contains("\n# Title") && (format == "text" || !report.contains("<img")), "{report}");
    }
}

#[test]
fn every_rule_is_documented() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/audit.md")).unwrap();
    for rule in FindingKind::ALL {
        assert!(page.contains(&format!("| `{}` | {} |", rule.name, rule.severity.as_str())), "{}", rule.name);
    }
}
