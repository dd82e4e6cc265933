//! What each client gets, by the name that it gives.

use toolsight::mcp::ReadBy;

use super::*;

const CODEX: &str = "codex-mcp-client";
const AI_SDK: &str = "ai-sdk-mcp-client";

/// A relay whose client has this name, its instructions, and the tools that it was given.
async fn greeted(name: &str, run: RunOptions, options: RelayOptions) -> (Stage, String, Value) {
    let mut stage = Stage::bare(run, options).await;
    let hello = json!({"protocolVersion": "2025-11-25", "clientInfo": {"name": name}});
    let greeting = stage.round_trip("initialize", hello, json!({"capabilities": {}})).await;
    let listed = stage.round_trip("tools/list", json!({}), json!({"tools": tools()})).await["tools"].take();
    (stage, greeting["instructions"].as_str().unwrap().to_owned(), listed)
}

async fn named(name: &str) -> Stage {
    greeted(name, RunOptions::default(), RelayOptions::default()).await.0
}

fn typed(data: Value) -> Value {
    json!({"content": [{"type": "text", "text": data.to_string()}], "structuredContent": data})
}

async fn get(stage: &mut Stage, tool: &str, result: &Value) -> Value {
    stage.round_trip("tools/call", json!({"name": tool}), result.clone()).await
}

#[tokio::test(start_paused = true)]
async fn the_instructions_suit_the_client() {
    let mut all = String::new();
    for name in [CODEX, "gemini-cli-mcp-client", AI_SDK] {
        all +=
            &format!("{name}: {}\n", greeted(name, RunOptions::default(), RelayOptions::default()).await.1);
    }
    insta::assert_snapshot!(all);
}

#[tokio::test(start_paused = true)]
async fn a_schema_is_not_promised_if_masking_may_break_it() {
    for client in ["mcp", AI_SDK] {
        for (key, is_promised) in [("Name", false), ("pin", true)] {
            let run = configured(&format!("redact.keys = ['{key}']"));
            let listed = greeted(client, run, RelayOptions::default()).await.2;
            assert_eq!(listed[0].get("outputSchema").is_some(), is_promised, "{client} {key}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn structured_data_is_removed_only_where_it_would_hide_the_observation() {
    let (healthy, partial) = (json!({"name": "Ada"}), json!({"items": [1], "has_more": true}));
    let failed = json!({"error": "rate limit exceeded"});
    for (client, read_by, tool, data, is_kept) in [
        ("claude-code", None, "get_user", &healthy, false),
        ("Visual Studio Code - Insiders", None, "get_user", &healthy, false),
        ("mcp", Some(ReadBy::Model), "get_user", &healthy, false),
        ("mcp", None, "get_user", &healthy, true),
        ("mcp", None, "get_user", &partial, true),
        ("mcp", None, "get_user", &failed, false),
        ("mcp", None, "pay", &healthy, true),
        ("mcp", None, "pay", &partial, false),
    ] {
        let options = RelayOptions { read_by, ..RelayOptions::default() };
        let (mut stage, _, listed) = greeted(client, RunOptions::default(), options).await;
        assert_eq!(listed[0].get("outputSchema").is_some(), client == "mcp" && read_by.is_none());
        let shown = get(&mut stage, tool, &typed(data.clone())).await;
        assert_eq!(shown.get("structuredContent"), is_kept.then_some(data), "{client} {tool}");
        assert!(text(&shown).starts_with("<observation "));
    }
}

#[tokio::test(start_paused = true)]
async fn a_program_gets_a_healthy_result_as_it_is_whatever_the_budget() {
    let large = typed(json!({"name": "Ada", "notes": vec!["a note"; 20_000]}));
    for (client, read_by) in [(CODEX, None), (AI_SDK, None), ("mcp", Some(ReadBy::Program))] {
        let options = RelayOptions { read_by, ..RelayOptions::default() };
        let (mut stage, _, listed) = greeted(client, configured("budget = '900b'"), options).await;
        assert_eq!(listed[0]["outputSchema"], tools()[0]["outputSchema"]);
        assert_eq!(get(&mut stage, "get_user", &large).await, large);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hidden_failure_is_flagged_and_told_after_the_data() {
    let failed = typed(json!({"error": "rate limit exceeded"}));
    for client in [CODEX, AI_SDK] {
        let mut shown = get(&mut named(client).await, "get_user", &failed).await;
        let told = shown["content"].as_array_mut().unwrap().pop().unwrap();
        insta::allow_duplicates!(insta::assert_snapshot!("told", told["text"].as_str().unwrap()));
        assert_eq!(shown.as_object_mut().unwrap().remove("isError"), Some(json!(true)));
        assert_eq!(shown, failed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_remark_changes_nothing_that_a_script_parses() {
    for (data, said) in [
        (json!({"items": [1], "has_more": true}), "partial"),
        (json!({"error": "no such user"}), "not_found"),
    ] {
        let result = typed(data);
        let mut shown = get(&mut named(CODEX).await, "get_user", &result).await;
        let meta = shown["content"][0].as_object_mut().unwrap().remove("_meta").unwrap();
        assert!(meta["toolsight/remarks"].as_str().unwrap().contains(said), "{meta}");
        assert_eq!(shown, result);

        let shown = get(&mut named(AI_SDK).await, "get_user", &result).await;
        assert!(shown["content"][1]["text"].as_str().unwrap().contains(said), "{shown}");
        assert_eq!((&shown["content"][0], shown.get("isError")), (&result["content"][0], None));
    }
}

#[tokio::test(start_paused = true)]
async fn codex_gets_the_observation_only_for_a_call_that_its_model_made_itself() {
    let (mut stage, result) = (named(CODEX).await, typed(json!({"name": "Ada"})));
    for (call_id, item_id, is_direct) in
        [("call_1", "fc_1", true), ("exec-1", "ctc_1", false), ("exec-2", "fc_2", false)]
    {
        let params = json!({"name": "get_user", "_meta": {"callId": call_id, "itemId": item_id}});
        let shown = stage.round_trip("tools/call", params, result.clone()).await;
        assert_eq!((shown == result, shown.get("structuredContent").is_none()), (!is_direct, is_direct));
    }
}

#[tokio::test(start_paused = true)]
async fn a_program_gets_no_secret_and_no_withheld_field() {
    let run = configured("[tools.get_user]\nfields = ['name']");
    run.secrets.add("hunter2-hunter2");
    let mut stage = greeted(CODEX, run, RelayOptions::default()).await.0;
    for (tool, data) in [("get_user", r#"{"name": "Ada", "pin": "hunter3"}"#), ("pay", "key hunter2-hunter2")]
    {
        let shown = get(&mut stage, tool, &text_result(data)).await.to_string();
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_default_budget_and_deadline_are_the_hosts_and_the_owners_come_first() {
    let lines = text_result(&(0..3000).map(|number| format!("{number}\n")).collect::<String>());
    for (client, config, expected) in
        [("opencode", "", "partial"), ("opencode", "budget = 'none'", "ok"), ("mcp", "", "ok")]
    {
        let mut stage = greeted(client, configured(config), RelayOptions::default()).await.0;
        let shown = get(&mut stage, "pay", &lines).await;
        assert_eq!((status(&shown), text(&shown).lines().count() < 2000), (expected, expected == "partial"));
    }
    for (config, seconds) in [("", 295), ("timeout = 9", 9)] {
        let mut stage = greeted(CODEX, configured(config), RelayOptions::default()).await.0;
        stage.client_says(call(1, "pay"));
        stage.server_hears().await;
        stage.client_hears_nothing(Duration::from_secs(seconds - 1)).await;
        let timed_out = stage.client_hears().await;
        assert!(text(&timed_out["result"]).contains(&format!("{seconds} s")), "{timed_out}");
    }
}
