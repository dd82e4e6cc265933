//! What is not ours passes unchanged.

use toolsight::Status;
use toolsight::store::{Filter, History, Location, Retention};

use super::*;

/// Values that a trip through a parsed tree would change or refuse.
const FRAGILE: &str =
    r#"{ "z":1e999, "a":[19.90, 123456789012345678901234567890], "half":"\ud83d", "z":NaN }"#;

#[tokio::test(start_paused = true)]
async fn other_traffic_passes_byte_for_byte_in_both_directions() {
    let mut stage = Stage::new().await;
    let asks = |method| {
        format!(r#"{{ "method":"{method}", "id":"\u0061", "jsonrpc":"2.0", "params":{FRAGILE}, "x":1 }}"#)
    };
    let answer = format!(r#"{{"result": {FRAGILE}, "id": "\u0061", "jsonrpc": "2.0"}}"#);
    let notification =
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/unheard-of","params":{FRAGILE}}}"#);

    for message in [asks("resources/read"), notification.clone()] {
        stage.client_says(&message);
        assert_eq!(stage.server_hears_text().await, message);
    }
    for message in [asks("sampling/createMessage"), answer.clone(), notification] {
        stage.server_says(&message).await;
        assert_eq!(stage.client_hears_text().await, message);
    }
    stage.client_says(&answer);
    assert_eq!(stage.server_hears_text().await, answer);
}

#[tokio::test(start_paused = true)]
async fn a_call_and_all_of_its_result_but_the_text_keep_their_bytes() {
    let mut stage = Stage::new().await;
    let request = r#"{"id":99999999999999999999, "jsonrpc":"2.0", "method":"tools/call", "params":{"name":"pay", "arguments":{"n": 1.10}, "_meta":{"progressToken":1}}}"#;
    stage.client_says(request);
    assert_eq!(stage.server_hears_text().await, request);
    let image =
        format!(r#"{{"type":"image", "data":"iVBORw0KGgoA", "mimeType":"image/png", "_meta":{FRAGILE}}}"#);
    let result = format!(
        r#"{{"content":[{image},{{"type":"text","text":"paid"}}],"new":{FRAGILE},"_meta":{{"k":{FRAGILE}}}}}"#
    );
    stage.server_says(format!(r#"{{"jsonrpc":"2.0", "result":{result}, "id":99999999999999999999}}"#)).await;
    let heard = stage.client_hears_text().await;
    assert!(
        heard.starts_with(r#"{"jsonrpc":"2.0", "result":{"content":[{"type":"text","text":"<observation "#)
    );
    assert!(
        heard.contains(&format!(r#",{image}],"new":{FRAGILE},"_meta":{{"k":{FRAGILE},"toolsight/"#)),
        "{heard}"
    );
    assert!(heard.ends_with(r#", "id":99999999999999999999}"#));
}

#[tokio::test(start_paused = true)]
async fn messages_reach_the_server_in_order_and_answers_come_back_as_they_are_ready() {
    let mut stage = Stage::new().await;
    [call(1, "pay"), request(2, "ping", json!({})), call(3, "get_user")]
        .iter()
        .for_each(|it| stage.client_says(it));
    for id in 1..=3 {
        assert_eq!(stage.server_hears().await["id"], id);
    }
    stage.server_says(json!({"jsonrpc": "2.0", "id": 3, "result": text_result("three")})).await;
    assert_eq!(stage.client_hears().await["id"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_passes_and_the_call_gets_no_late_answer() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "pay"));
    stage.server_hears().await;
    let notice = r#"{"jsonrpc":"2.0", "method":"notifications/cancelled", "params":{"requestId":1}}"#;
    stage.client_says(notice);
    assert_eq!(stage.server_hears_text().await, notice);
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "result": text_result("late")})).await;
    stage.client_hears_nothing(NEVER).await;
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn interim_answers_and_errors_for_the_client_program_pass() {
    let mut stage = Stage::new().await;
    let question = json!({"resultType": "input_required", "inputRequests": {}, "requestState": "s"});
    let visit = json!({"code": -32042, "message": "sign in first", "data": {"elicitations": []}});
    for (key, value) in [("result", question), ("error", visit)] {
        stage.client_says(call(1, "pay"));
        stage.server_hears().await;
        let answer = json!({"jsonrpc": "2.0", "id": 1, key: value});
        stage.server_says(&answer).await;
        assert_eq!(stage.client_hears().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_answered_as_a_batch() {
    let mut stage = Stage::new().await;
    stage.client_says(
        json!([call(1, "get_user"), {"jsonrpc": "2.0", "method": "note"}, request(2, "ping", json!({})), 5]),
    );
    for _ in 0..3 {
        stage.server_hears().await;
    }
    let answers =
        json!([{"jsonrpc": "2.0", "id": 2, "result": {}}, {"jsonrpc": "2.0", "id": 1, "result": user()}]);
    stage.server_says(answers).await;
    let heard = stage.client_hears().await;
    assert_eq!((&heard[0]["error"]["code"], &heard[1]["id"]), (&json!(-32600), &json!(2)));
    assert_eq!(status(&heard[2]["result"]), "ok");
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_changes_nothing_and_sets_no_deadline() {
    let mut stage = Stage::bare(
        RunOptions { mode: toolsight::Mode::DryRun, ..RunOptions::default() },
        RelayOptions::default(),
    )
    .await;
    for (method, result) in
        [("initialize", json!({"instructions": "Hi."})), ("tools/list", json!({"tools": tools()}))]
    {
        assert_eq!(stage.round_trip(method, json!({}), result.clone()).await, result);
    }
    stage.client_says(call(1, "get_user"));
    stage.server_hears().await;
    stage.client_hears_nothing(NEVER).await;
    let answer = r#"{"jsonrpc":"2.0", "id":1, "result":{"content": [{"type":"text", "text":"{}"}]}}"#;
    stage.server_says(answer).await;
    assert_eq!(stage.client_hears_text().await, answer);
    stage.client_hears_nothing(NEVER).await;
}

#[tokio::test]
async fn in_a_dry_run_an_id_is_free_once_answered_and_its_result_is_still_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(History::new(Location::File(folder.path().join("history.db")), Retention::NONE));
    let options =
        RunOptions { mode: toolsight::Mode::DryRun, store: Some(store.clone()), ..RunOptions::default() };
    let mut stage = Stage::with(options, RelayOptions::default()).await;
    // Large enough to be judged on another thread.
    let result = text_result(&"a line\n".repeat(50_000));
    for _ in 0..3 {
        assert_eq!(stage.round_trip("tools/call", json!({"name": "pay"}), result.clone()).await, result);
    }
    stage.relay.idle().await;
    let recorded = store.list(&Filter::default(), None, 10).unwrap().calls;
    assert_eq!(recorded.iter().map(|call| call.status).collect::<Vec<_>>(), [Some(Status::Partial); 3]);
}
