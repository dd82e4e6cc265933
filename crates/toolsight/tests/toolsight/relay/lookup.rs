//! Looking up a tool that the client has not listed.

use tokio::time::{Instant, sleep};

use super::*;

fn page_with_late() -> Value {
    json!({"tools": [{"name": "late", "inputSchema": {"type": "object", "required": ["key"]}}]})
}

/// Calls `late`, and answers only the call. Returns whether the list was asked for.
async fn call_ignoring_lists(stage: &mut Stage, id: u32) -> bool {
    stage.client_says(call(id, "late"));
    let mut was_asked = false;
    while let heard = stage.server_hears().await
        && heard["id"] != id
    {
        was_asked |= heard["method"] == "tools/list";
    }
    stage.server_says(json!({"jsonrpc": "2.0", "id": id, "result": text_result("done")})).await;
    assert_eq!(status(&stage.client_hears().await["result"]), "ok");
    was_asked
}

/// Calls `late`, whose definition must now be fetched and used.
async fn call_with_definition(stage: &mut Stage) {
    stage.client_says(call(9, "late"));
    assert_eq!(stage.server_answers(page_with_late()).await["method"], "tools/list");
    assert_eq!(status(&stage.client_hears().await["result"]), "invalid_input");
}

#[tokio::test(start_paused = true)]
async fn a_list_that_ran_out_of_time_is_asked_for_again() {
    let mut stage = Stage::new().await;
    assert!(call_ignoring_lists(&mut stage, 1).await);
    call_with_definition(&mut stage).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_changes_between_its_pages_is_asked_for_again() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "other"));
    stage.server_answers(json!({"tools": page_with_late()["tools"], "nextCursor": "2"})).await;
    let second = stage.server_hears().await;
    stage.server_says(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})).await;
    stage.client_hears().await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": second["id"], "result": {"tools": []}})).await;
    stage.server_answers(text_result("done")).await;
    stage.client_hears().await;
    call_with_definition(&mut stage).await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_ignores_lists_is_asked_ever_less_often() {
    let (mut stage, mut asked) = (Stage::new().await, Vec::new());
    for minute in 0..20 {
        if call_ignoring_lists(&mut stage, minute).await {
            asked.push(minute);
        }
        sleep(Duration::from_secs(61)).await;
    }
    assert_eq!(asked, [0, 1, 2, 4, 8, 16]);
}

#[tokio::test(start_paused = true)]
async fn calls_that_come_together_wait_for_one_list() {
    let (stage, began) = (Stage::new().await, Instant::now());
    (1..=3).for_each(|id| stage.client_says(call(id, "late")));
    for _ in 1..=3 {
        while stage.server_hears().await["method"] != "tools/call" {}
    }
    assert_eq!(began.elapsed().as_secs(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_refuses_to_list_is_not_asked_again() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "late"));
    let error = json!({"code": -32601, "message": "Method not found"});
    stage
        .server_says(json!({"jsonrpc": "2.0", "id": stage.server_hears().await["id"], "error": error}))
        .await;
    stage.server_answers(text_result("done")).await;
    stage.client_hears().await;
    sleep(NEVER).await;
    assert!(!call_ignoring_lists(&mut stage, 2).await);
}
