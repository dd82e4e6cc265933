//! A rule that asks the client's user, and one that cannot see what it looks for.

use super::*;

const ASK: &str =
    "[[rules]]\ntool = 'pay'\nrequire = 'false'\nask = true\nmessage = 'Paying needs approval.'";

pub fn approval(is_given: bool) -> Value {
    json!({"action": "accept", "content": {"approve": is_given}})
}

async fn session(capabilities: Value) -> Stage {
    let mut stage = Stage::bare(configured(ASK), RelayOptions::default()).await;
    stage.round_trip("initialize", json!({"capabilities": capabilities}), json!({"capabilities": {}})).await;
    stage.round_trip("tools/list", json!({}), json!({"tools": tools()})).await;
    stage
}

fn answer(question: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": question["id"], "result": result})
}

#[tokio::test(start_paused = true)]
async fn only_the_clients_yes_lets_a_call_through_and_only_once() {
    let mut stage = session(json!({"elicitation": {}})).await;
    stage.client_says(call(1, "pay"));
    let question = stage.client_hears().await;
    insta::assert_snapshot!(question["params"]);
    stage.server_says(answer(&question, approval(true))).await;
    stage.server_hears_nothing().await;
    // The person's time is not the tool's.
    tokio::time::sleep(Duration::from_secs(200)).await;
    stage.client_says(answer(&question, approval(true)));
    assert_eq!(stage.server_answers(text_result("paid")).await["params"]["arguments"], json!({"id": 1}));
    assert!(text(&stage.client_hears().await["result"]).contains("A person approved"));

    for refusal in [
        approval(false),
        json!({"action": "accept"}),
        json!({"action": "decline", "content": {"approve": true}}),
    ] {
        stage.client_says(call(1, "pay"));
        let again = stage.client_hears().await;
        stage.client_says(answer(&question, approval(true)));
        stage.client_says(answer(&again, refusal));
        assert_eq!(status(&stage.client_hears().await["result"]), "denied");
    }
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn a_question_ends_with_its_deadline_its_call_or_the_relay() {
    let mut stage = session(json!({"elicitation": {"form": {}}})).await;
    stage.client_says(call(1, "pay"));
    let question = stage.client_hears().await;
    assert_eq!(stage.client_hears().await["params"]["requestId"], question["id"]);
    assert!(text(&stage.client_hears().await["result"]).contains("did not answer"));

    stage.client_says(call(2, "pay"));
    let question = stage.client_hears().await;
    stage.client_says(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}),
    );
    assert_eq!(stage.client_hears().await["params"]["requestId"], question["id"]);

    stage.client_says(call(3, "pay"));
    stage.client_hears().await;
    timeout(Duration::from_secs(5), stage.relay.stop(toolsight::mcp::Shutdown::Now)).await.unwrap();
    assert_eq!(status(&stage.client_hears().await["result"]), "denied");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_shows_no_forms_is_not_asked() {
    for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
        let mut stage = session(capabilities).await;
        stage.client_says(call(1, "pay"));
        assert!(text(&stage.client_hears().await["result"]).contains("Nobody could be asked"));
    }
}

/// A sessionless call of a client that shows forms, which answers the result `asked` if there is one.
pub fn modern_call(id: u32, tool: &str, amount: u32, asked: Option<(&Value, Value)>) -> Value {
    let mut params = json!({"name": tool, "arguments": {"amount": amount}, "_meta": modern_meta()});
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
    params["_meta"]["progressToken"] = id.into();
    if let Some((asked, answer)) = asked {
        params["requestState"] = asked["requestState"].clone();
        params["inputResponses"] = json!({"toolsight": answer});
    }
    request(id, "tools/call", params)
}

#[tokio::test(start_paused = true)]
async fn a_sessionless_approval_holds_for_that_call_and_cannot_be_forged_or_replayed() {
    let mut stage = Stage::bare(configured(ASK), RelayOptions::default()).await;
    stage.round_trip("tools/list", json!({"_meta": modern_meta()}), json!({"tools": tools()})).await;
    let mut asks = async |call: Value| {
        stage.client_says(call);
        let result = stage.client_hears().await["result"].take();
        assert_eq!(result["inputRequests"]["toolsight"]["method"], "elicitation/create", "{result}");
        result
    };
    let forged =
        asks(modern_call(1, "pay", 5, Some((&json!({"requestState": "yes"}), approval(true))))).await;
    let other_amount = asks(modern_call(2, "pay", 500, Some((&forged, approval(true))))).await;

    stage.client_says(modern_call(3, "pay", 500, Some((&other_amount, approval(true)))));
    let sent = stage.server_answers(text_result("paid")).await;
    assert_eq!(sent["params"], modern_call(3, "pay", 500, None)["params"]);
    let answer = stage.client_hears().await;
    assert_eq!((&answer["id"], status(&answer["result"])), (&json!(3), "ok"));

    stage.client_says(modern_call(4, "pay", 500, Some((&other_amount, approval(true)))));
    assert_eq!(stage.client_hears().await["result"]["resultType"], "input_required");
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn a_rule_about_another_servers_tool_denies_and_one_about_a_later_page_does_not() {
    let rules =
        configured("[[rules]]\ntool = 'pay'\nrequire = '!history.exists(o, o.tool == \"read_ticket\")'");
    let mut stage = Stage::with(rules.clone(), RelayOptions::default()).await;
    stage.client_says(call(1, "pay"));
    assert!(text(&stage.client_hears().await["result"]).contains("cannot see"));

    let mut stage = Stage::bare(rules, RelayOptions::default()).await;
    stage.round_trip("tools/list", json!({}), json!({"tools": tools(), "nextCursor": "2"})).await;
    stage.client_says(call(1, "pay"));
    stage.server_answers(json!({"tools": [{"name": "read_ticket"}]})).await;
    assert_eq!(stage.server_hears().await["params"]["name"], "pay");
}
