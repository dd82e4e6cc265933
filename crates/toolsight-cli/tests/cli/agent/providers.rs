//! Each provider's requests, errors and habits.

use serde_json::json;

use super::contact;
use super::scripted::{APIS, Api, KEY, Reply, Scripted, finish};
use crate::support::TOOLSIGHT;

#[test]
fn requests_have_each_apis_shape_and_replay_the_models_turn() {
    let mut shapes = String::new();
    for api in APIS {
        let model = Scripted::new(api, [api.calls(&[contact()]), api.says("Done.")]);
        assert_eq!(model.agent(&["--system", "Be brief."]).code, 0);
        let request = model.requests().remove(1);
        let is_telling =
            |line: &&str| line.starts_with("POST") || line.contains(KEY) || line.contains("version");
        let mut body = request.body;
        let tools = body.as_object_mut().unwrap().shift_remove("tools").unwrap();
        assert!(tools.to_string().contains("\"name\":\"get_contact\""));
        let instructions = json!(toolsight_core::prompt::instructions(false)).to_string();
        shapes.extend(request.head.lines().filter(is_telling).flat_map(|line| [line, "\n"]));
        shapes += &(body.to_string().replace(instructions.trim_matches('"'), "INSTRUCTIONS") + "\n\n");
    }
    assert_eq!(shapes.matches("SIGNED").count(), APIS.len());
    insta::assert_snapshot!(shapes);
}

#[test]
fn passing_failures_are_retried_after_the_wait_that_they_ask_for() {
    let delay = json!({"message": "Slow down.", "details": [{"@type": "RetryInfo", "retryDelay": "0.2s"}]});
    for (api, failure, wait) in [
        (Api::Chat, Reply::error(429, "retry-after-ms: 100\r\n", json!({"message": "Slow down."})), "0.1 s"),
        (Api::Anthropic, Reply::error(529, "retry-after: 1\r\n", json!({"message": "Overloaded"})), "1.0 s"),
        (Api::Gemini, Reply::error(429, "", delay), "0.2 s"),
        (Api::Chat, Reply::error(200, "", json!({"code": 502, "message": "Upstream failed."})), "0."),
    ] {
        let model = Scripted::new(api, [failure, api.says("Hello.")]);
        let finished = model.agent(&[]);
        assert_eq!((finished.code, model.requests().len()), (0, 2), "{finished:?}");
        assert!(finished.stderr.contains(&format!("trying again in {wait}")), "{finished:?}");
    }
}

#[test]
fn lasting_failures_end_the_run_with_their_cause() {
    for (failure, requests, advice) in [
        (Reply::error(401, "", json!({"message": "Bad key."})), 1, "401: Bad key.; check the API key"),
        (Reply::error(404, "", json!("model not found")), 1, "check the model's name"),
        (Reply::error(429, "", json!({"code": "insufficient_quota", "message": "Pay up."})), 1, "Pay up."),
        (Reply::error(429, "retry-after: 3600\r\n", json!({"message": "Later."})), 1, "try again in 3600 s"),
        (Reply::error(500, "x-should-retry: false\r\n", json!({"message": "Never."})), 1, "Never."),
        (Reply::error(503, "retry-after-ms: 1\r\n", json!({"message": "Down."})), 5, "Down."),
        (Reply::error(307, "location: /elsewhere\r\n", json!(null)), 1, "the base URL"),
        (Reply { status: 200, headers: "", body: json!("<html>") }, 1, "the base URL"),
    ] {
        let model = Scripted::new(Api::Chat, [failure]);
        let finished = model.agent(&[]);
        assert_eq!(
            (finished.code, model.requests().len(), &*finished.stdout),
            (3, requests, ""),
            "{finished:?}"
        );
        assert!(finished.stderr.lines().last().unwrap().contains(advice), "{finished:?}");
    }
}

#[test]
fn the_key_is_in_no_output_and_not_in_the_history() {
    let api = Api::Chat;
    let echo = api.reply(KEY, &[("read_document", json!({"name": KEY}))], false);
    let model =
        Scripted::new(api, [echo, Reply::error(401, "", json!({"message": format!("Bad key {KEY}")}))]);
    let finished = model.agent(&["--format", "json"]);
    let history = model.sandbox.run(&["export"]).stdout;
    for text in [finished.stdout, finished.stderr, history] {
        assert!(text.contains("[redacted]") && !text.contains(KEY), "{text}");
    }
}

#[test]
fn a_model_without_tool_calls_falls_back_to_the_text_protocol() {
    let api = Api::Chat;
    let refusal = Reply::error(400, "", json!({"message": "m does not support tools"}));
    let model = Scripted::new(
        api,
        [refusal, api.says("<think>TOOL: no</think>TOOL: list_refunds"), api.says("None.")],
    );
    assert_eq!(model.agent(&[]).stdout, "None.\n");
    assert!(model.requests()[2].last_message().contains(r#"tool=\"list_refunds\" status=\"empty\""#));
}

#[test]
fn calls_without_ids_of_their_own_are_given_some() {
    let api = Api::Chat;
    let mut calls = api.calls(&[contact(), contact(), ("get_contact", json!("{bad"))]);
    calls.body["choices"][0]["message"]["tool_calls"][1]["id"] = json!("c0");
    calls.body["choices"][0]["message"]["tool_calls"][2]["id"] = json!(null);
    let model = Scripted::new(api, [calls, api.says("Done.")]);
    model.agent(&[]);
    let request = &model.requests()[1];
    let replayed = request.messages()[2]["tool_calls"].as_array().unwrap();
    let ids: Vec<_> = request.results().into_iter().map(|(id, _)| id).collect();
    assert_eq!(replayed.iter().map(|call| call["id"].as_str().unwrap()).collect::<Vec<_>>(), ids);
    assert!(ids[0] != ids[1] && ids[1] != ids[2]);
    assert_eq!(replayed[2]["function"]["arguments"], "{}");
}

#[test]
fn gemini_may_garble_a_call_or_block_the_prompt() {
    let reply = |body| Reply { status: 200, headers: "", body };
    let garbled = reply(json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}));
    let model =
        Scripted::new(Api::Gemini, [garbled, reply(json!({"promptFeedback": {"blockReason": "SAFETY"}}))]);
    let finished = model.agent(&[]);
    assert!(model.requests()[1].last_message().contains("invalid_input"));
    assert!(finished.code == 3 && finished.stderr.ends_with("the model declined: SAFETY\n"), "{finished:?}");
}

#[test]
fn a_model_that_refuses_chat_completions_is_asked_through_responses() {
    let message =
        "Function tools are not supported for m in /v1/chat/completions. Please use /v1/responses instead.";
    let (refusal, api) = (Reply::error(400, "", json!({"message": message})), Api::Responses);
    let model = Scripted::new(Api::Chat, [refusal, api.calls(&[contact()]), api.says("Done.")]);
    assert_eq!(model.agent(&[]).stdout, "Done.\n");
    let last = model.requests().remove(2);
    assert!(last.head.starts_with("POST /v1/responses") && last.body["tools"][0]["name"].is_string());
    assert!(last.last_message().contains("function_call_output"));
}

#[test]
fn a_reply_that_broke_off_is_no_answer() {
    let mut broken = Api::Chat.says("The total is");
    (broken.body["choices"][0]["finish_reason"], broken.headers) = (json!("error"), "retry-after-ms: 1\r\n");
    let model = Scripted::new(Api::Chat, [broken.clone(), Api::Chat.says("Hello.")]);
    assert_eq!(model.agent(&[]).stdout, "Hello.\n");
    broken.body["choices"][0]["error"] = json!({"message": "Provider disconnected."});
    let finished = Scripted::new(Api::Chat, [broken]).agent(&[]);
    assert!(finished.code == 3 && finished.stderr.ends_with("Provider disconnected.\n"), "{finished:?}");
}

#[test]
fn an_unfinished_reply_of_gemini_is_continued() {
    let api = Api::Gemini;
    let mut start = api.says("Let me ");
    start.body["candidates"][0]["finishReason"] = json!("CONTINUATION");
    let without_token = start.clone();
    start.body["candidates"][0]["continuationToken"] = json!("bW9yZQ==");
    let model = Scripted::new(api, [start, api.reply("look.", &[contact()], false), api.says("Done.")]);
    let finished = model.agent(&[]);
    assert!(finished.code == 0 && finished.stderr.contains("Let me look."), "{finished:?}");
    let requests = model.requests();
    assert_eq!(
        (&requests[1].body["continuationToken"], requests[1].messages().len()),
        (&json!("bW9yZQ=="), 1)
    );
    assert!(requests[2].messages().len() == 3 && requests[2].body["continuationToken"].is_null());
    assert_eq!(
        Scripted::new(api, [without_token]).agent(&["--format", "json"]).json()["ending"],
        "answer_cut"
    );
}

#[test]
fn anthropic_gets_no_thinking_that_followed_a_result_which_has_shrunk() {
    let api = Api::Anthropic;
    let (call, full) = (api.calls(&[("list_orders", json!({}))]), json!({"message": "prompt is too long"}));
    let replies = [call.clone(), call.clone(), Reply::error(400, "", full), call, api.says("Done.")];
    let model = Scripted::new(api, replies);
    model.agent(&[]);
    let last = model.requests().remove(4);
    assert!(last.results()[0].1.contains("Left out to save room."));
    let is_signed = [1, 3, 5].map(|turn| last.messages()[turn].to_string().contains("SIGNED"));
    assert_eq!(is_signed, [true, false, true]);
}

#[test]
fn anthropic_takes_a_bearer_token() {
    let model = Scripted::new(Api::Anthropic, [Api::Anthropic.says("Hello.")]);
    let mut command =
        model.sandbox.command(&["agent", "Hi.", "--model", "claude-m", "--", TOOLSIGHT, "demo-server"]);
    command
        .env("ANTHROPIC_BASE_URL", &model.url)
        .env("ANTHROPIC_AUTH_TOKEN", KEY)
        .env_remove("ANTHROPIC_API_KEY");
    assert_eq!(finish(command).code, 0);
    let head = model.requests().remove(0).head;
    assert!(head.contains(&format!("authorization: Bearer {KEY}")) && !head.contains("x-api-key"), "{head}");
}

#[test]
fn a_schema_with_choices_at_its_top_becomes_one_object() {
    let branch =
        |name: &str| json!({"properties": {"by": {"const": name}, name: {}}, "required": ["by", name]});
    let schema = json!({
        "allOf": [{"$ref": "#/$defs/page"}],
        "oneOf": [branch("id"), branch("email")],
        "$defs": {"page": {"properties": {"limit": {"type": "integer"}}, "allOf": [{"$ref": "#/$defs/page"}]}},
    });
    let tool = toolsight::Tool { input_schema: Some(schema.into()), ..toolsight::Tool::named("find") };
    let listed: serde_json::Value =
        serde_json::from_str(toolsight::ModelApi::Anthropic.tool(&tool).as_str()).unwrap();
    let flat = listed["input_schema"].as_object().unwrap();
    assert!(!flat.contains_key("allOf") && !flat.contains_key("oneOf"));
    let by = json!({"anyOf": [{"const": "id"}, {"const": "email"}]});
    assert_eq!(flat["properties"], json!({"limit": {"type": "integer"}, "by": by, "id": {}, "email": {}}));
    assert_eq!(
        (&flat["required"], &flat["description"]),
        (&json!(["by"]), &json!("Give by and id, or by and email."))
    );
}
