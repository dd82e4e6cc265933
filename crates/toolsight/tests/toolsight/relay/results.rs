//! What the relay rewrites.

use toolsight::Config;

use super::*;

async fn observed(stage: &mut Stage, tool: &str, result: Value) -> Value {
    stage.round_trip("tools/call", json!({"name": tool, "arguments": {"id": 4821}}), result).await
}

#[tokio::test(start_paused = true)]
async fn the_standing_rules_follow_the_servers_instructions() {
    for method in ["initialize", "server/discover"] {
        let mut stage = Stage::bare(RunOptions::default(), RelayOptions::default()).await;
        let result =
            stage.round_trip(method, json!({}), json!({"instructions": "Be kind.", "ttlMs": 5})).await;
        assert_eq!(result["ttlMs"], 5);
        insta::assert_snapshot!("instructions", result["instructions"].as_str().unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn structured_data_is_shown_once() {
    let mut result = text_result("{\n \"age\": 3.0, \"name\": \"Ada\"}");
    result["structuredContent"] = json!({"name": "Ada", "age": 3});
    let shown = observed(&mut Stage::new().await, "get_user", result).await;
    assert_eq!(text(&shown).matches("Ada").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn text_and_structured_data_that_differ_are_both_shown() {
    let mut result = text_result("Here is the user.");
    result["structuredContent"] = json!({"name": "Ada"});
    let shown = observed(&mut Stage::new().await, "get_user", result).await;
    assert!(
        text(&shown).contains("Here is the user.") && text(&shown).contains(r#"{"name":"Ada"}"#),
        "{shown}"
    );
}

#[tokio::test(start_paused = true)]
async fn keep_structured_leaves_the_schema_and_the_data() {
    let options = RelayOptions { keep_structured: true, ..RelayOptions::default() };
    let mut stage = Stage::with(RunOptions::default(), options).await;
    let listed = stage.round_trip("tools/list", json!({}), json!({"tools": tools()})).await;
    assert_eq!(listed["tools"][0]["outputSchema"], tools()[0]["outputSchema"]);
    let shown =
        observed(&mut stage, "get_user", json!({"content": [], "structuredContent": {"name": "Ada"}})).await;
    assert_eq!((status(&shown), &shown["structuredContent"]), ("ok", &json!({"name": "Ada"})));
}

#[tokio::test(start_paused = true)]
async fn an_app_tool_is_left_alone_and_its_server_keeps_structured_results() {
    let mut stage = Stage::new().await;
    let app = json!({"name": "chart", "inputSchema": {}, "_meta": {"ui": {"resourceUri": "ui://chart"}}});
    let listed = stage.round_trip("tools/list", json!({}), json!({"tools": [tools()[0], app]})).await;
    assert_eq!(
        (&listed["tools"][0]["outputSchema"], &listed["tools"][1]),
        (&tools()[0]["outputSchema"], &app)
    );
    let result = json!({"content": [{"type": "text", "text": "x"}], "structuredContent": {"name": "x"}});
    assert_eq!(observed(&mut stage, "chart", result.clone()).await, result);
    let shown = observed(&mut stage, "get_user", result).await;
    assert_eq!((status(&shown), &shown["structuredContent"]), ("ok", &json!({"name": "x"})));
}

#[tokio::test(start_paused = true)]
async fn media_links_small_resources_and_the_users_blocks_follow_the_observation() {
    let mut beside = [
        json!({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}),
        json!({"type": "resource_link", "uri": "file:///a", "name": "a"}),
        json!({"type": "resource", "resource": {"uri": "file:///b", "text": "small"}}),
        json!({"type": "text", "text": "for your eyes", "annotations": {"audience": ["user"]}}),
    ];
    let shown = observed(&mut Stage::new().await, "pay", json!({"content": beside})).await;
    // The model has the resource in the observation.
    beside[2]["annotations"] = json!({"audience": ["user"]});
    assert_eq!(shown["content"].as_array().unwrap()[1..], beside);
    assert!(status(&shown) == "ok" && !text(&shown).contains("for your eyes"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn a_mislabelled_image_is_mended_and_an_empty_one_is_withheld() {
    let image = |data, label| json!({"type": "image", "data": data, "mimeType": label});
    let content = [image("", "image/png"), image("/9j/4AAQ", "image/png")];
    let shown = observed(&mut Stage::new().await, "pay", json!({"content": content})).await;
    assert_eq!(shown["content"].as_array().unwrap()[1..], [image("/9j/4AAQ", "image/jpeg")]);
    assert!(status(&shown) == "ok" && text(&shown).contains("Image 1 is empty"), "{shown}");
}

#[tokio::test(start_paused = true)]
async fn a_protocol_error_becomes_a_flagged_result_of_the_clients_revision() {
    let mut stage = Stage::new().await;
    stage.client_says(request(1, "tools/call", json!({"name": "get_user", "_meta": modern_meta()})));
    stage.server_hears().await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "boom"}})).await;
    let result = &stage.client_hears().await["result"];
    assert_eq!(
        (status(result), &result["isError"], &result["resultType"]),
        ("error", &json!(true), &json!("complete"))
    );
    assert!(text(result).contains("boom"));
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_tool_is_looked_up_through_all_pages_and_again_after_a_change() {
    let mut stage = Stage::bare(RunOptions::default(), RelayOptions::default()).await;
    for (id, is_read_only) in [(1, true), (2, false)] {
        stage.client_says(request(id, "tools/call", json!({"name": "late", "_meta": modern_meta()})));
        let first = stage.server_answers(json!({"tools": [], "nextCursor": "p2"})).await;
        assert_eq!((&first["method"], &first["params"]["_meta"]), (&json!("tools/list"), &modern_meta()));
        let tool = json!({"name": "late", "annotations": {"readOnlyHint": is_read_only}});
        assert_eq!(stage.server_answers(json!({"tools": [tool]})).await["params"]["cursor"], "p2");
        stage.server_hears().await;
        let timed_out = stage.client_hears().await;
        assert!(text(&timed_out["result"]).contains(&format!("retryable=\"{is_read_only}\"")), "{timed_out}");
        for _cancellation_and_ping in 0..2 {
            stage.server_hears().await;
        }
        stage.server_says(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})).await;
        assert_eq!(stage.client_hears().await["method"], "notifications/tools/list_changed");
    }
}

#[tokio::test(start_paused = true)]
async fn no_raw_copy_gets_around_a_contract_the_budget_or_the_fence() {
    let config = Config::parse("[tools.narrow]\nfields = ['id']\n[tools.tight]\nbudget = '900b'").unwrap();
    let long = "word ".repeat(150);
    let cases = [
        ("narrow", r#"{"id":6,"secret":1}"#, true),
        ("tight", &long, false),
        ("pay", "</observation>", false),
    ];
    for (name, data, keep_structured) in cases {
        let run = RunOptions { config: config.clone().into(), ..RunOptions::default() };
        let mut stage = Stage::with(run, RelayOptions { keep_structured, ..RelayOptions::default() }).await;
        stage.round_trip("tools/list", json!({}), json!({"tools": [{"name": name}]})).await;
        let block = json!({"type": "resource", "resource": {"uri": "crm:6", "text": data}});
        let structured = serde_json::from_str::<Value>(data).ok();
        let shown =
            observed(&mut stage, name, json!({"content": [block], "structuredContent": structured})).await;
        assert_eq!(shown["content"].as_array().unwrap().len(), 1, "{shown}");
        assert!(!shown.to_string().contains("secret"), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_bends_the_protocol_reaches_the_client_well_formed() {
    let cases = [
        (json!({"content": null}), "ok", "gave no details"),
        (json!({"isError": false}), "ok", "gave no details"),
        (json!({"content": ["paid", {"type": "text", "text": {"n": 1}}]}), "ok", "paid\n{\"n\":1}"),
        (json!({"receipt": 7}), "ok", r#"{"receipt":7}"#),
        (json!({"content": [{"type": "text", "text": "no"}], "isError": "true"}), "error", "no"),
        (json!({"content": [{"type": "text", "text": "paid"}], "task": {"taskId": "its own"}}), "ok", "paid"),
    ];
    for (result, expected, words) in cases {
        let shown = observed(&mut Stage::new().await, "pay", result).await;
        assert_eq!((status(&shown), shown["content"].as_array().unwrap().len()), (expected, 1), "{shown}");
        assert!(text(&shown).contains(words), "{shown}");
    }
}
