//! Healthy work that takes longer than a deadline.

use tokio::time::sleep;

use super::*;

fn progress(token: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": token}})
}

#[tokio::test(start_paused = true)]
async fn progress_that_the_client_did_not_ask_for_keeps_a_call_alive_and_stays_with_us() {
    let mut stage = Stage::new().await;
    stage.client_says(
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":{"n": 1.10},"_meta":{"k":1e999}}}"#,
    );
    let sent = stage.server_hears_text().await;
    assert!(sent.contains(r#""arguments":{"n": 1.10},"_meta":{"k":1e999,"progressToken":"#), "{sent}");
    let sent: Value = serde_json::from_str(&sent.replace("1e999", "1")).unwrap();
    let progress = progress(&sent["params"]["_meta"]["progressToken"]);
    for _ in 0..4 {
        sleep(Duration::from_secs(40)).await;
        stage.server_says(&progress).await;
    }
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "result": text_result("paid")})).await;
    assert_eq!(status(&stage.client_hears().await["result"]), "ok");
    stage.server_says(&progress).await;
    stage.client_hears_nothing(NEVER).await;
}
