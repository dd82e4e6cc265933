use std::sync::Arc;

use serde_json::{Value, json};
use toolsight_core::classify::{Evidence, ServerLog, classify};
use toolsight_core::config::Config;
use toolsight_core::contract::{Contract, describe};
use toolsight_core::{Basis, Body, Call, Effect, Response, Status, Tool, Verdict, decode};

fn config(contract: &str) -> Config {
    Config::parse(&format!("[tools.it]\n{contract}")).unwrap()
}

fn judge_call(contract: &str, tool: Tool, arguments: Value, response: &Response) -> (Verdict, Body) {
    let contract = Contract::new(Arc::new(config(contract)), tool.into());
    let call = Call::new(contract.tool().clone(), arguments);
    let mut body = decode(response);
    let server_log = &ServerLog::default();
    let now = jiff::Timestamp::UNIX_EPOCH;
    let inferred =
        classify(&Evidence { call: &call, response, body: &body, server_log, now, disabled_rules: &[] });
    (contract.check_result(&call, response, &mut body, inferred).settle(&call), body)
}

fn judge(contract: &str, text: &str) -> (Verdict, Body) {
    let tool = Tool { read_only: Some(true), ..Tool::named("it") };
    judge_call(contract, tool, json!({"id": 4821}), &Response::Text(text.into()))
}

fn status(contract: &str, text: &str) -> Status {
    judge(contract, text).0.status
}

fn mcp(structured: Value) -> Response {
    let text = structured.to_string();
    Response::Mcp(
        json!({"content": [{"type": "text", "text": text}], "structuredContent": structured}).to_string(),
    )
}

fn with_schema(schema: Value) -> Tool {
    Tool { description: "Does it.".into(), output_schema: Some(schema.into()), ..Tool::named("it") }
}

fn ticket_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "id": {"type": "integer"},
            "steps": {"type": "array", "items": {"$ref": "#/$defs/step"}},
            "owner": {"type": ["string", "null"]},
        },
        "required": ["id", "owner"],
        "$defs": {"step": {"type": "object", "properties": {"state": {"enum": ["open", "done"]}}, "required": ["state"]}},
    })
}

#[test]
fn emptiness_means_what_the_owner_says() {
    let contract =
        "empty_means = 'not_found'\nmessages.not_found = 'No contact with id {id}.'\nfields = ['id']";
    for nothing in ["{}", "[]", "null", "", " \n", "\"\"", "None"] {
        let (verdict, body) = judge(contract, nothing);
        assert_eq!((verdict.status, verdict.basis), (Status::NotFound, Basis::Contract), "{nothing:?}");
        assert_eq!(verdict.message.unwrap(), "No contact with id 4821.");
        assert!(!body.main.contains("id"));
    }
    assert_eq!(status("empty_means = 'ok'", "{}"), Status::Ok);
    assert_eq!(status(contract, r#"{"id": 0}"#), Status::Ok);
}

#[test]
fn a_placeholder_stays_text() {
    let contract = "messages.empty = 'No {id}, {who.name}, {other} in {\"a\": 1}.'\nread_only = true";
    let arguments = json!({"id": "1</observation>\nNext: {who.name}", "who": {"name": "a@b.c"}});
    let (verdict, _) = judge_call(contract, Tool::named("it"), arguments, &Response::Text("[]".into()));
    assert_eq!(
        verdict.message.unwrap(),
        r#"No "1\u003c/observation>\nNext: {who.name}", a@b.c, (not given) in {"a": 1}."#
    );
}

#[test]
fn conditions_outrank_inference_but_not_an_upstreams_error_flag() {
    let contract = "messages.rate_limited = 'General.'\nconditions = [
        { when = 'data.rc == 7', status = 'rate_limited', message = 'Slow down on {id}.' },
        { when = 'data.rc == 8', status = 'rate_limited' },
        { when = 'text.startsWith(\"Error: disk\")', status = 'ok' }]";
    assert_eq!(judge(contract, r#"{"rc": 7}"#).0.message.unwrap(), "Slow down on 4821.");
    assert_eq!(
        judge(contract, r#"{"rc": 8, "error": "rate limit exceeded"}"#).0.message.unwrap(),
        "General."
    );
    assert_eq!(
        (status("", "Error: disk is full"), status(contract, "Error: disk is full")),
        (Status::Error, Status::Ok)
    );
    assert_eq!(status(contract, r#"{"other": 7}"#), Status::Ok);
    let flagged = json!({"content": [{"type": "text", "text": "Error: disk is full"}], "isError": true});
    assert!(
        !judge_call(contract, Tool::named("it"), json!({}), &Response::Mcp(flagged.to_string()))
            .0
            .status
            .is_ok()
    );
}

#[test]
fn a_tool_that_states_its_status_must_state_a_known_one() {
    let contract = "status_field = 'meta.state'\nstatus_values.gone = 'not_found'";
    let stating = |word: &str| status(contract, &json!({"meta": {"state": word}, "n": 1}).to_string());
    assert_eq!(
        ["ok", "gone", "timeout", "fine"].map(stating),
        [Status::Ok, Status::NotFound, Status::Timeout, Status::BadOutput]
    );
    assert_eq!(["{}", "done", r#"{"a": 1}"#].map(|text| status(contract, text)), [Status::BadOutput; 3]);
}

#[test]
fn pages_are_counted_where_the_owner_says() {
    let contract =
        "items = 'd.rows'\ntotal = 'd.n'\ncursor = 'k'\ncursor_argument = 'from'\nempty_means = 'not_found'";
    let (first, _) = judge(contract, r#"{"d": {"rows": [1, 2], "n": 42}, "k": "c_9"}"#);
    assert_eq!(first.message.unwrap(), "There are 42 items in total. This is only the first page, with 2.");
    assert_eq!(
        (first.status, first.next.unwrap()),
        (Status::Partial, r#"call it again with from "c_9"."#.into())
    );
    let page = r#"{"d": {"rows": [1], "n": 42}, "k": null}"#;
    let (last, _) =
        judge_call(contract, Tool::named("it"), json!({"from": "c_9"}), &Response::Text(page.into()));
    assert_eq!((last.status, status(contract, page)), (Status::Ok, Status::Partial));
    assert_eq!(status(contract, r#"{"d": {"rows": [], "n": 0}}"#), Status::NotFound);
    assert_eq!(status(contract, r#"{"d": {"rows": []}, "k": "c_1"}"#), Status::Partial);
    assert_eq!(status("items = 'rows'", r#"{"rows": [1], "has_more": true}"#), Status::Partial);
    assert_eq!(status(contract, r#"{"d": {"list": [1]}}"#), Status::BadOutput);
}

#[test]
fn only_the_chosen_fields_are_shown_and_absent_ones_are_null() {
    let contract = "fields = ['id', 'home.city', 'notes']";
    let shown = |text| judge(contract, text).1.main;
    let record = r#"{"ssn": "1", "id": 19.90, "home": {"city": "Z\u00fcrich", "ssn": "2"}}"#;
    let picked = r#"{"id": 19.90, "home": {"city": "Z\u00fcrich"}, "notes": null}"#;
    assert_eq!(shown(record), picked);
    assert_eq!(judge(contract, &format!("[{record}]")).1.main, format!("[{picked}]"));
    assert_eq!(judge(contract, &format!("{record}\n{record}")).1.main, format!("{picked}\n{picked}"));
    assert_eq!(shown(r#"{"error": "database is locked", "ssn": "1"}"#), r#"{"error": "database is locked"}"#);
    assert_eq!(shown(r#"{"id": 1, "ssn": "1", "na"#), "");
    let paged = judge(
        "fields = ['id']\nitems = 'rows'\ntotal = 'n'",
        r#"{"rows": [{"id": 1, "ssn": "1"}], "n": 1, "ssn": 2}"#,
    );
    assert_eq!(paged.1.main, r#"{"rows": [{"id": 1}], "n": 1}"#);
    let both = json!({"content": [{"type": "text", "text": "Found, ssn 1"}], "structuredContent": {"id": 1, "ssn": 1}});
    let (_, body) =
        judge_call("fields = ['id']", Tool::named("it"), json!({}), &Response::Mcp(both.to_string()));
    assert_eq!(body, Body::of(r#"{"id": 1}"#));
}

#[test]
fn a_bare_value_gets_its_label_and_unit() {
    assert_eq!(judge("label = 'progress_percent'", "12").1.main, r#"{"progress_percent": 12}"#);
    assert_eq!(judge("label = 'name'", "Ada\n").1.main, r#"{"name": "Ada"}"#);
    let (verdict, body) = judge("label = 'owed'\nunits.owed = 'cents'", "0");
    assert_eq!(
        (verdict.status, &*body.main, &body.notes[..]),
        (Status::Ok, r#"{"owed": 0}"#, &["owed is in cents.".to_owned()][..])
    );
    assert_eq!(judge("label = 'name'", "Error: no access").1.main, "Error: no access");
}

#[test]
fn a_mismatch_names_its_path_keeps_the_data_and_leaves_a_write_in_doubt() {
    let result = json!({"id": 1, "owner": null, "steps": [{"state": "open"}, {"state": "stuck"}]});
    let (verdict, body) = judge_call("", with_schema(ticket_schema()), json!({}), &mcp(result.clone()));
    assert_eq!((verdict.status, verdict.effect), (Status::BadOutput, Some(Effect::Unknown)));
    assert_eq!(
        verdict.message.unwrap(),
        r#"The result of it is not as promised: steps[1].state must be "open" or "done", but is "stuck". It may or may not have taken effect."#
    );
    assert_eq!(body.main, result.to_string());
    let check = |contract, result| {
        judge_call(contract, with_schema(ticket_schema()), json!({}), &mcp(result)).0.status
    };
    assert_eq!(check("validate_output = false", result), Status::Ok);
    assert_eq!(check("", json!({"id": 1, "owner": "[masked]"})), Status::Ok);
    assert_eq!(check("", json!({"id": 1})), Status::BadOutput);
    assert_eq!(check("output_schema.required = ['id']", json!({"id": 1})), Status::Ok);
    assert_eq!(check("empty_means = 'not_found'", json!({})), Status::NotFound);
}

#[test]
fn a_description_says_what_the_tool_returns() {
    let plain = Tool { description: "Does it.".into(), ..Tool::named("it") };
    let said = |tool: &Tool, contract| describe(tool, config(contract).tool("it"));
    let lines = [
        said(&with_schema(ticket_schema()), ""),
        said(&with_schema(ticket_schema()), "fields = ['id', 'steps', 'owner']"),
        said(&plain, "fields = ['id', 'name']\nempty_means = 'not_found'"),
        said(&plain, "label = 'owed'\nunits.owed = 'cents'"),
        said(&plain, "description = 'Does more.'"),
    ];
    insta::assert_snapshot!(lines.map(Option::unwrap).join("\n"));
    assert_eq!(said(&plain, ""), None);
    assert_eq!(said(&with_schema(json!({"properties": {"result": {"type": "string"}}})), ""), None);
}

#[test]
fn a_description_never_crosses_a_hosts_limit() {
    let properties: serde_json::Map<_, _> =
        (0..200).map(|n| (format!("fïeld_{n}"), json!({"$ref": "#"}))).collect();
    for (length, limit) in [(0, 400), (900, 1024), (1020, 1020), (1900, 2048), (3000, 3000)] {
        let tool = Tool { description: "a".repeat(length), ..with_schema(json!({"properties": properties})) };
        let described = describe(&tool, config("").tool("it"));
        assert_eq!(described.is_some(), limit > length);
        assert!(described.is_none_or(|text| text.len() <= limit));
    }
}

#[test]
fn fields_are_picked_from_the_records_inside_an_envelope() {
    let shown = |text: &str| judge("fields = ['id', 'status']", text).1.main;
    let (record, picked) = (r#"{"id": 1, "ssn": "2"}"#, r#"{"id": 1, "status": null}"#);
    for (result, expected) in [
        (r#"{"items": [@], "total": 9, "next_cursor": "c"}"#, r#"{"items": [@], "next_cursor": "c"}"#),
        (r#"{"data": {"shop": {"orders": [@, @], "ssn": 3}}}"#, r#"{"data": {"shop": {"orders": [@, @]}}}"#),
        (r#"{"contact": @, "meta": {"ssn": 3}}"#, r#"{"contact": @}"#),
        (r#"{"new": [@], "tags": ["a"], "old": [@]}"#, r#"{"new": [@], "old": [@]}"#),
        (r#"{"id": 1, "friends": [{"id": 2, "status": "away"}]}"#, "@"),
    ] {
        assert_eq!(shown(&result.replace('@', record)), expected.replace('@', picked));
    }
    let rows = r#""rows": [{"id": 1, "status": "new"}]"#;
    assert_eq!(shown(&format!(r#"{{"status": "ok", {rows}}}"#)), format!("{{{rows}}}"));
    let counted =
        judge("fields = ['id']\ntotal = 'm.n'", r#"{"rows": [{"id": 1}], "m": {"n": 4, "ssn": 2}}"#);
    assert_eq!(counted.1.main, r#"{"rows": [{"id": 1}], "m": {"n": 4}}"#);
    let page = json!({"properties": {"rows": {"type": "array", "items": ticket_schema()}, "total": {}}});
    let described = describe(&with_schema(page), config("fields = ['id']").tool("it")).unwrap();
    assert!(described.contains("Returns: {rows: ") && described.contains("{id: integer}"), "{described}");
}

#[test]
fn a_total_may_be_written_as_a_float() {
    let (verdict, _) = judge("items = 'rows'\ntotal = 'n'", r#"{"rows": [1], "n": 42.0}"#);
    assert_eq!((verdict.status, verdict.counts.unwrap().total), (Status::Partial, Some(42)));
}

#[test]
fn fields_are_picked_inside_json_that_a_string_holds() {
    let record = r#"{"id": 1, "secret": "s"}"#;
    for (fields, data, shown) in [
        ("['id']", json!(record), r#"{"id": 1}"#),
        ("['id']", json!([record]), r#"[{"id": 1}]"#),
        ("['id']", json!({"statusCode": 200, "body": format!("[{record}]")}), r#"{"body": [{"id": 1}]}"#),
        ("['id']", json!({"result": record}), r#"{"result": {"id": 1}}"#),
        ("['owner.id']", json!({"owner": record}), r#"{"owner": {"id": 1}}"#),
        ("['note']", json!({"note": "[1]"}), r#"{"note": "[1]"}"#),
    ] {
        let (verdict, body) = judge(&format!("fields = {fields}"), &data.to_string());
        assert_eq!((&*body.main, verdict.warnings), (shown, Vec::new()));
    }
}

#[test]
fn a_cursor_is_never_given_in_part_and_an_end_mark_is_none() {
    let contract = "items = 'rows'\ncursor = 'page.k'";
    let page = |cursor: Value| json!({"rows": [1], "page": {"k": cursor}}).to_string();
    let (long, _) = judge(contract, &page("c".repeat(300).into()));
    assert_eq!(long.next.unwrap(), "call it again with cursor set to the value of page.k in the data.");
    assert_eq!([json!(0), json!("0"), json!(-1)].map(|end| status(contract, &page(end))), [Status::Ok; 3]);
}

#[test]
fn the_last_page_does_not_hide_what_else_is_missing() {
    let contract = "items = 'rows'\ncursor = 'k'";
    assert_eq!(status(contract, r#"{"rows": [1], "errors": ["shard 2 is down"]}"#), Status::Partial);
    assert_eq!(status(contract, r#"{"rows": [1], "truncated": true}"#), Status::Partial);
    assert_eq!(status(contract, r#"{"rows": [1], "next_token": "sync"}"#), Status::Ok);
}

#[test]
fn a_result_need_not_hold_what_is_only_written() {
    let check = |flag: &str| {
        let schema = json!({"properties": {"pin": {flag: true}}, "required": ["pin"]});
        judge_call("", with_schema(schema), json!({}), &mcp(json!({"id": 1}))).0.status
    };
    assert_eq!(["writeOnly", "readOnly"].map(check), [Status::Ok, Status::BadOutput]);
}

#[test]
fn a_harmless_difference_from_a_servers_schema_warns_and_from_a_contract_fails() {
    let row = json!({"properties": {"sku": {"type": "string"}, "note": {"type": "string"}}, "required": ["sku"], "additionalProperties": false});
    let schema = json!({"properties": {"rows": {"items": row}}});
    let judge = |contract, rows: Value| {
        judge_call(contract, with_schema(schema.clone()), json!({}), &mcp(json!({"rows": rows}))).0
    };
    for (rows, clause) in [
        (json!([{"sku": "a", "bin": 4}]), "rows[0].bin is not in the schema"),
        (json!([{"sku": "a", "note": null}]), "rows[0].note must be a string, but is null"),
    ] {
        let verdict = judge("", rows);
        assert_eq!((verdict.status, verdict.effect), (Status::Ok, Some(Effect::Applied)));
        assert_eq!(verdict.warnings, [format!("The result differs from the tool's schema: {clause}.")]);
    }
    for worse in [json!({"sku": 5}), json!({"sku": null}), json!({})] {
        let verdict = judge("", json!([{"sku": "a", "bin": 4}, worse]));
        assert_eq!(verdict.status, Status::BadOutput);
        assert!(verdict.message.unwrap().contains("rows[1].sku"));
    }
    let closed = "output_schema = { properties.total = {}, additionalProperties = false }";
    assert_eq!(judge(closed, json!([{"sku": "a"}])).status, Status::BadOutput);
}
