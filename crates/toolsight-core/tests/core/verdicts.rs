//! What a verdict says beyond its status: sentences, waits, counts, effect and retry advice.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolsight_core::classify::{Evidence, Role, ServerLog, classify, rules};
use toolsight_core::review::recorded;
use toolsight_core::{
    Basis, Call, CommandOutput, Effect, Fault, Response, Status, Tool, Verdict, decode, decode_text,
};

fn judge_with(call: &Call, response: &Response, server_log: &ServerLog) -> Verdict {
    let now = "2030-01-01T00:00:00Z".parse().unwrap();
    classify(&Evidence { call, response, body: &decode(response), server_log, now, disabled_rules: &[] })
        .settle(call)
}

pub fn judge(record: Value) -> Verdict {
    let (call, response, log) = recorded::parse_with_log(&record.to_string()).unwrap();
    judge_with(&call, &response, &log)
}

pub fn mcp(tool: impl Into<Value>, arguments: Value, text: &str) -> Verdict {
    let result = json!({"content": [{"type": "text", "text": text}]});
    judge(json!({"kind": "mcp", "tool": tool.into(), "arguments": arguments, "response": {"result": result}}))
}

fn http(method: &str, status: u16, headers: Value, body: &str) -> Verdict {
    let request = json!({"method": method, "url": "https://example.com/pots?limit=2"});
    judge(
        json!({"kind": "http", "request": request, "response": {"status": status, "headers": headers, "body": body}}),
    )
}

fn taking(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

fn said(verdict: Verdict) -> String {
    format!("{} | {}", verdict.message.unwrap_or_default(), verdict.next.unwrap_or_default())
}

#[test]
fn sentences_for_the_model() {
    let pages = r#"{"orders":[1,2,3,4,5],"total":42,"next_cursor":"cur_9f2"}"#;
    let sentences = [
        mcp("get_contact", json!({"id": 4821}), "{}"),
        mcp("search_docs", json!({"query": "<kiln>"}), "[]"),
        mcp("delete_task", json!({"id": "t4"}), ""),
        mcp(taking("list_orders", json!({"page_token": {"type": "string"}})), json!({}), pages),
        mcp(
            taking("list_orders", json!({"start_at": {}})),
            json!({"start_at": 2}),
            r#"{"total":9,"rows":[1,2]}"#,
        ),
        mcp(taking("list_orders", json!({"page": {}})), json!({}), "Page 1 of 3\n- jug"),
        mcp(
            taking("read_file", json!({"offset": {}})),
            json!({"path": "a"}),
            "text\n[Truncated. Use offset=200]",
        ),
        http("GET", 200, json!({"link": "<https://example.com/pots?page=2>; rel=\"next\""}), "[1,2]"),
        mcp("send_invites", json!({}), r#"{"sent":["a","b"],"failed":["c"]}"#),
        mcp("issue_refund", json!({}), "Error: the gateway timed out"),
    ];
    insta::assert_snapshot!(sentences.map(said).join("\n"), @r#"
    get_contact returned no record for id 4821. | try another name or id, or tell the user that there is no such thing.
    search_docs found nothing for query "\u003ckiln>". | try a broader or differently spelled search, or tell the user that nothing matched.
    delete_task reported success and gave no details. | 
    There are 42 items in total. This is only the first page, with 5. | call list_orders again with page_token "cur_9f2".
    There are 9 items in total. This is only one page, with 2. | call list_orders again with start_at 4.
    There is more. This is only a part. | call list_orders again with page 2.
    There is more. This is only a part. | call read_file again with offset 200.
    There are more items. This is only the first page, with 2. | request "https://example.com/pots?page=2".
    There were 3 items in total, and 1 of them failed. | see the data for which. Do not repeat the items that succeeded.
    issue_refund timed out. It may or may not have taken effect. | check whether it did before calling it again. Tell the user that it could not be confirmed.
    "#);
}

#[test]
fn data_that_could_pass_for_an_answer_is_followed_by_the_conclusion() {
    let calls = [
        ("get_stock", r#"{"error":"service unavailable","in_stock":0}"#),
        ("send_mail", r#"{"sent":false,"error":"the request timed out"}"#),
        ("list_orders", r#"{"orders":[1,2],"total":42,"next_cursor":"c"}"#),
        ("list_orders", r#"{"orders":[1,2],"has_more":true}"#),
        ("book_room", r#"{"ok":false,"error":"invalid_auth"}"#),
        ("get_order", r#"{"id":1}"#),
    ];
    let conclusions = calls.map(|(tool, text)| mcp(tool, json!({}), text).conclusion.unwrap_or("-".into()));
    insta::assert_snapshot!(conclusions.join("\n"), @r"
    Do not answer from this data. Tell the user that you could not check.
    Do not say that it worked or that it failed. Say that it may or may not have.
    There are 42 items in total.
    -
    -
    -
    ");
}

#[test]
fn a_healthy_result_gets_no_words() {
    let verdict = mcp("get_order", json!({"id": 1}), r#"{"id":1,"status":"failed"}"#);
    assert_eq!(
        (verdict.status, verdict.basis, verdict.effect),
        (Status::Ok, Basis::Protocol, Some(Effect::None))
    );
    assert_eq!((verdict.message, verdict.next, verdict.warnings.len()), (None, None, 0));
}

#[test]
fn waits_come_from_headers_fields_and_prose() {
    let wait = |headers, body| http("GET", 429, headers, body).retry_after_s;
    assert_eq!(wait(json!({"Retry-After": "7"}), ""), Some(7.0));
    assert_eq!(wait(json!({"Retry-After": "Tue, 01 Jan 2030 00:02:00 GMT"}), ""), Some(120.0));
    let skewed =
        json!({"Date": "Tue, 01 Jan 2030 00:01:30 GMT", "Retry-After": "Tue, 01 Jan 2030 00:02:00 GMT"});
    assert_eq!(wait(skewed, ""), Some(30.0));
    assert_eq!(wait(json!({"X-RateLimit-Reset": "1893456600"}), ""), Some(600.0));
    assert_eq!(wait(json!({"Retry-After": "soon"}), ""), None);
    assert_eq!(wait(json!({}), r#"{"parameters":{"retry_after":35}}"#), Some(35.0));
    assert_eq!(wait(json!({}), r#"{"retryAfterMs":1500}"#), Some(1.5));
    assert_eq!(wait(json!({}), r#"{"resetAt":"2030-01-01T00:00:45Z"}"#), Some(45.0));
    assert_eq!(wait(json!({}), "Please wait 2 minutes."), Some(120.0));
}

#[test]
fn only_what_cannot_have_happened_is_retryable() {
    let advice = |verdict: Verdict| (verdict.effect.unwrap(), verdict.retryable.unwrap());
    let (safe, open) = ((Effect::None, true), (Effect::Unknown, false));
    assert_eq!(advice(http("GET", 503, json!({}), "")), safe);
    assert_eq!(advice(http("POST", 429, json!({}), "")), safe);
    assert_eq!(advice(http("POST", 503, json!({}), "Slow down")), open);
    assert_eq!(advice(mcp("list_pots", json!({}), "Error: 503 Service Unavailable")), safe);
    assert_eq!(advice(mcp("add_pot", json!({}), "Error: connection refused")), open);
    assert_eq!(advice(mcp("add_pot", json!({}), "Error: connection reset by peer")), open);
    assert_eq!(advice(mcp("get_or_create_pot", json!({}), "Error: 503 Service Unavailable")), open);
    assert_eq!(advice(mcp("query", json!({"sql": "CALL fire()"}), "Error: connection lost")), open);
    assert_eq!(advice(mcp("add_pot", json!({}), "Error: size is required")), (Effect::None, false));
    let unmarked = Call::new(Tool::named("list_pots"), json!({}));
    for fault in [Fault::Timeout { seconds: 1.0 }, Fault::Crashed { detail: String::new() }] {
        assert_eq!(advice(judge_with(&unmarked, &Response::Fault(fault), &ServerLog::default())), open);
    }
}

#[test]
fn a_request_tool_has_the_effect_of_its_method() {
    let effect = |tool: Value, arguments| mcp(tool, arguments, r#"{"id":1}"#).effect.unwrap();
    assert_eq!(effect("api".into(), json!({"method": "get", "path": "/pots"})), Effect::None);
    assert_eq!(effect("api".into(), json!({"method": "DELETE", "path": "/pots/1"})), Effect::Applied);
    let with_default = |method| taking("shop_request", json!({"method": {"default": method}}));
    assert_eq!(effect(with_default("GET"), json!({"path": "/pots"})), Effect::None);
    assert_eq!(effect(with_default("POST"), json!({"path": "/pots"})), Effect::Applied);
}

#[test]
fn a_timeout_beside_the_data_is_named() {
    let verdict = mcp("list_alerts", json!({}), r#"{"alerts":[],"timed_out":true}"#);
    assert_eq!((verdict.status, verdict.retryable), (Status::Timeout, Some(true)));
    let verdict = mcp("list_alerts", json!({}), r#"{"alerts":[1],"timed_out":true}"#);
    assert_eq!(verdict.status, Status::Partial);
    assert!(said(verdict).contains("timed out"));
}

#[test]
fn a_page_in_yaml_or_in_a_relayed_body_gets_its_next_call() {
    let tool = taking("list_pots", json!({"offset": {}}));
    let yaml = mcp(tool, json!({}), "pots:\n- id: 1\n- id: 2\ntotal_count: 26");
    assert!(said(yaml).ends_with("call list_pots again with offset 2."));
    let relayed = r#"{"status":200,"headers":{"Link":"</pots?page=2>; rel=next"},"body":[1]}"#;
    let verdict = mcp("request", json!({"method": "GET", "url": "/pots"}), relayed);
    assert_eq!((verdict.basis, verdict.cursor.as_deref()), (Basis::Inferred, Some("/pots?page=2")));
}

#[test]
fn a_write_that_failed_halfway_is_never_retryable() {
    for text in [
        "Error: the order was placed, but the mail server said 429 Too Many Requests",
        "Error: Booked, but the calendar was not found",
        "Error: payment succeeded for order 7, but notifying failed: connection refused",
    ] {
        let verdict = mcp("pay", json!({}), text);
        assert_eq!((verdict.effect, verdict.retryable), (Some(Effect::Unknown), Some(false)), "{text}");
    }
    assert_eq!(mcp("pay", json!({}), "Error: amount is required but missing").effect, Some(Effect::None));
}

#[test]
fn an_explained_error_is_not_called_unconfirmed() {
    assert_eq!(
        said(mcp("click", json!({}), "Error: the button is covered")),
        "click failed. It may have made some changes. | read the error, and check what has changed before calling it again."
    );
    assert!(said(http("POST", 500, json!({}), "Oops")).ends_with("could not be confirmed."));
}

#[test]
fn structured_items_outrank_an_empty_text() {
    let status = |structured: Value| {
        let result =
            json!({"content": [{"type": "text", "text": "No pots found"}], "structuredContent": structured});
        judge(json!({"kind": "mcp", "tool": "list_pots", "response": {"result": result}})).status
    };
    assert_eq!(status(json!({"items": [1, 2]})), Status::Ok);
    assert_eq!(status(json!({"items": []})), Status::Empty);
    assert_eq!(status(json!({"result": [{"type": "text", "text": "No pots found"}]})), Status::Empty);
}

#[test]
fn a_logged_error_is_only_a_warning_with_several_calls_in_flight() {
    let call = Call::new(Tool::named("list_projects"), json!({}));
    let log = ServerLog { text: "2030-01-01 ERROR api: Service Unavailable (503)".into(), shared: true };
    let verdict = judge_with(&call, &Response::Text("[]".into()), &log);
    assert_eq!((verdict.status, verdict.warnings.len()), (Status::Empty, 1));
    let verdict = judge_with(&call, &Response::Text("[]".into()), &ServerLog { shared: false, ..log });
    assert_eq!((verdict.status, verdict.basis), (Status::Unavailable, Basis::Inferred));
}

#[test]
fn a_trace_is_cut_to_its_telling_line() {
    let frames = "  File \"shop.py\", line 9, in ask\n    wait(timeout=3)\n".repeat(500);
    let verdict = mcp(
        "list_pots",
        json!({}),
        &format!("Traceback (most recent call last):\n{frames}PermissionError: pots.db"),
    );
    assert_eq!(
        (verdict.status, verdict.excerpt.as_deref()),
        (Status::Unauthorized, Some("PermissionError: pots.db"))
    );
}

#[test]
fn a_large_result_keeps_its_flag_and_media_is_not_nothing() {
    let result = |result: Value| {
        judge(json!({"kind": "mcp", "tool": "get_map", "response": {"result": result}})).status
    };
    assert_eq!(
        result(json!({"content": [{"type": "text", "text": "x ".repeat(50_000)}], "isError": true})),
        Status::Error
    );
    assert_eq!(
        result(json!({"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]})),
        Status::Ok
    );
}

#[test]
fn a_saved_log_is_data_and_a_saved_error_is_not() {
    let call = Call::new(Tool { read_only: Some(true), ..Tool::named("result") }, json!({}));
    let status = |text: String| judge_with(&call, &Response::Text(text), &ServerLog::default()).status;
    assert_eq!(status(format!("Error: disk full\n{}", "retrying\n".repeat(500))), Status::Ok);
    assert_eq!(status(r#"{"error":"token expired"}"#.into()), Status::Unauthorized);
    assert_eq!(status(r#"{"status":"failed","message":"no luck"}"#.into()), Status::Error);
}

#[test]
fn roles_follow_from_definitions() {
    let roles =
        ["read_file", "getUser", "list-issues", "search_and_replace", "commit_list", "run_command", "frob"];
    let expected =
        [Role::Content, Role::Lookup, Role::Search, Role::Write, Role::Search, Role::Shell, Role::Unknown];
    assert_eq!(roles.map(|name| Role::of(&Tool::named(name))), expected);
}

#[test]
fn encodings_are_decoded_and_named() {
    let utf16: Vec<u8> = "pots, crème".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        decode_text(&[&[0xff, 0xfe], &utf16[..]].concat(), None),
        ("pots, crème".into(), Some("The data was decoded from UTF-16LE.".into()))
    );
    assert_eq!(decode_text(b"plain", Some("iso-8859-1")), ("plain".into(), None));
    assert_eq!(decode_text("\u{feff}crème".as_bytes(), Some("iso-8859-1")), ("crème".into(), None));
    assert_eq!(decode_text(b"\x93\xfa\x96\x7b", Some("Shift_JIS")).0, "日本");
    assert_eq!(decode_text(&"crème brûlée".as_bytes()[..13], None).0, "crème brûl\u{fffd}");
}

/// Pieces of the rules' own examples, which reach far more branches than random text does.
fn spliced() -> impl Strategy<Value = String> {
    let outputs: Vec<String> = rules().flat_map(crate::rules::examples).map(|it| it.text()).collect();
    let piece = (prop::sample::select(outputs), 0..40usize, 0..200usize).prop_map(|(text, from, length)| {
        text.chars().skip(from.saturating_sub(20)).take(length).collect::<String>()
    });
    prop::collection::vec(prop_oneof![4 => piece, 1 => "\\PC{0,4}"], 0..3).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn any_text_gets_a_verdict_and_a_failure_gets_a_next_step(
        text in spliced(),
        argument in "\\PC{0,3}",
        tool in prop::sample::select(vec!["read_file", "get_user", "list_pots", "add_pot", "bash", "fetch"]),
    ) {
        let arguments = json!({"ids": [argument], "url": argument, "command": argument});
        let command = json!({"kind": "command", "argv": ["sh", "-c", argument], "response": {"exit_code": 1, "stderr": text}});
        for verdict in [mcp(tool, arguments, &text), http("GET", 200, json!({}), &text), judge(command)] {
            prop_assert!(verdict.status == Status::Ok || (verdict.message.is_some() && verdict.next.is_some()));
        }
    }
}

#[test]
fn a_cursor_of_digits_keeps_its_zeros() {
    let verdict = mcp("list_pots", json!({}), r#"{"pots":[1],"next_cursor":"0070"}"#);
    assert_eq!(verdict.next.unwrap(), r#"call list_pots again with cursor "0070"."#);
}

#[test]
fn only_the_start_of_a_long_error_is_searched_for_echoes() {
    let status = |echoes: usize| {
        let job = json!({"id": "j7", "error": format!("{}not found", "j7 ".repeat(echoes))});
        mcp("get_job", json!({"id": "j7"}), &job.to_string()).status.is_ok()
    };
    assert_eq!([1, 2_000].map(status), [false, true]);
}

#[test]
fn the_text_that_a_tool_is_described_as_fetching_may_say_anything() {
    let status = |description: &str, text: &str| {
        mcp(json!({"name": "get_slide", "description": description}), json!({"index": 2}), text).status
    };
    let refusal = r#"{"text":"Error: connection refused"}"#;
    assert_eq!(status("Get the text of a slide.", refusal), Status::Ok);
    assert_eq!(status("Get the text of a slide.", r#"{"text":"Showing 3 of 80 pots"}"#), Status::Ok);
    assert_eq!(status("Get the text of a slide.", r#"{"error":"connection refused"}"#), Status::Unavailable);
    assert_eq!(status("Get a slide.", refusal), Status::Unavailable);
}

proptest! {
    /// A space before a result hides it from whatever knows the usual one by its ends.
    #[test]
    fn a_result_is_read_the_same_whether_or_not_it_looks_like_a_lone_text(
        opening in r#"\{"content":\[\{"type":"text","text":|\{"content": \[\{"type": "text", "text": "#,
        text in r#""(a|é|\\"|\\ud800|\\n|\}\]\}|"\},\{"type":"text","text":"|","x":"|"\}\],"isError":true,"y":\[\{"z":"){0,3}"|7|null"#,
        ending in r#"\}\](,"isError":false|, "isError": false|,"isError":true|,"x\\"isError":false){0,2}\}"#,
    ) {
        let result = format!("{opening}{text}{ending}");
        let is_flagged = serde_json::from_str::<Value>(&result.replace("d800", "0041")).unwrap()["isError"] == true;
        let [usual, spaced] = [result.clone(), format!(" {result} ")].map(Response::Mcp);
        prop_assert_eq!(decode(&usual), decode(&spaced));
        prop_assert_eq!([usual.is_flagged(), spaced.is_flagged()], [is_flagged; 2]);
    }
}

#[test]
fn git_changes_nothing_where_it_only_looks() {
    let effect = |line: &str| {
        let argv: Vec<String> = line.split(' ').map(String::from).collect();
        let call = Call::of_command(&argv);
        let output =
            CommandOutput { argv, exit_code: Some(0), stdout: "main".into(), ..CommandOutput::default() };
        judge_with(&call, &Response::Command(output), &ServerLog::default()).effect.unwrap()
    };
    for line in ["git branch", "git -C repo remote -v", "git config --get user.name", "git merge-base a b"] {
        assert_eq!(effect(line), Effect::None, "{line}");
    }
    for line in ["git branch new", "git branch -D old", "git remote add a b", "git config user.name Ada"] {
        assert_eq!(effect(line), Effect::Applied, "{line}");
    }
}

#[test]
fn garbage_from_a_command_that_only_reads_changed_nothing() {
    let judged = |argv: &[&str]| {
        let response = json!({"exit_code": 0, "stdout": "\0\u{1}\u{2}\0".repeat(50), "stderr": ""});
        let verdict = judge(json!({"kind": "command", "argv": argv, "response": response}));
        (verdict.status, verdict.effect)
    };
    assert_eq!(judged(&["cat", "a.bin"]), (Status::BadOutput, Some(Effect::None)));
    assert_eq!(judged(&["./migrate"]), (Status::BadOutput, Some(Effect::Unknown)));
}

#[test]
fn a_failed_write_that_reports_work_may_have_taken_effect() {
    let effect = |text| mcp("create_order", json!({}), text).effect.unwrap();
    assert_eq!(effect("Could not find the coupon. Card charged."), Effect::Unknown);
    assert_eq!(effect("Could not find item 3. Created 2 orders."), Effect::Unknown);
    assert_eq!(effect("Could not find the coupon. The card was not charged."), Effect::None);
}

#[test]
fn a_caveat_gets_a_warning() {
    let caveat = mcp("create_pot", json!({}), "Could not find the glaze. Created pot 12.");
    insta::assert_snapshot!(caveat.warnings.join("\n"), @"The result names a problem, but says that the work was done. Read it, and do not repeat the call.");
}

#[test]
fn a_verdict_keeps_every_signal_with_its_bytes() {
    let text = r#"{"ok":false,"sent":["a"],"failed":["b"],"has_more":true}"#;
    let verdict = mcp("send_invites", json!({}), text);
    let signals =
        verdict.signals.iter().map(|it| format!("{} {} {} {}", it.rule, it.kind, it.strong, it.quote));
    assert_eq!((verdict.status, &*verdict.rule), (Status::Partial, "failed-items"));
    insta::assert_snapshot!(signals.collect::<Vec<_>>().join("\n"), @r#"
    failed-items items failed true "failed": ["b"]
    error-flag failure true "ok": false
    more-pages incomplete true "has_more": true
    "#);
}

#[test]
fn an_ignored_argument_is_named_with_both_values() {
    let calls = [
        ("close_issue", json!({"reason": "not planned"}), r#"{"id":4,"reason":"completed"}"#),
        ("add_issue", json!({"labels": ["bug", "<b>"]}), r#"{"id":4,"labels":[{"name":"Docs"}]}"#),
        ("update_pot", json!({"id": 4, "size": 30}), r#"{"data":{"id":4,"size":12}}"#),
        ("update_pot", json!({"due": "2030-03-01"}), r#"{"id":4,"due":"2030-01-01T00:00:00Z"}"#),
        ("act", json!({"body": r#"{"draft":true}"#}), r#"{"id":4,"draft":false}"#),
    ];
    let warnings = calls.map(|(tool, arguments, text)| mcp(tool, arguments, text).warnings.join(" "));
    insta::assert_snapshot!(warnings.join("\n"), @r#"
    reason was sent as "not planned", but the result has "completed".
    labels was sent with "bug", but the result has ["Docs"].
    size was sent as 30, but the result has 12.
    due was sent as "2030-03-01", but the result has "2030-01-01T00:00:00Z".
    draft was sent as true, but the result has false.
    "#);
}

#[test]
fn a_value_that_was_tidied_resolved_or_withheld_is_not_called_ignored() {
    for (sent, stored) in [
        (json!({"state": "close"}), r#""state":"CLOSED""#),
        (json!({"state": "done"}), r#""state":"completed""#),
        (json!({"assignee": "me"}), r#""assignee":"Ada Lovelace""#),
        (json!({"team": "Kilns"}), r#""team":"7f3a-11""#),
        (json!({"tags": ["t1", "t2"]}), r#""tags":["clay","glaze"]"#),
        (json!({"start": "2030-01-01T23:30:00-05:00"}), r#""start":"2030-01-02T04:30:00Z""#),
        (json!({"weight": 1.26}), r#""weight":1.3"#),
        (json!({"done": "true"}), r#""done":true"#),
        (json!({"version": 3}), r#""version":4"#),
        (json!({"client_secret": "swordfish"}), r#""client_secret":null"#),
        (json!({"status": "shipped"}), r#""status":"success""#),
    ] {
        let warnings = mcp("update_pot", sent, &format!(r#"{{"id":4,{stored}}}"#)).warnings;
        assert_eq!(warnings, [""; 0], "{stored}");
    }
}

#[test]
fn a_signal_quotes_no_half_of_a_word() {
    let text = format!(r#"{{"error":"{} key sk-0123456789abcdef0123456789"}}"#, "no ".repeat(57));
    assert!(mcp("get_pot", json!({}), &text).signals[0].quote.ends_with("no  key"));
}
