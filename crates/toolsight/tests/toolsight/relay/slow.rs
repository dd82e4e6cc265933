//! Healthy work that takes longer than a deadline.

use tokio::time::{Instant, sleep};
use toolsight::Status;
use toolsight::store::{Filter, History, Location, Retention};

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

/// The same call of a tool, under this id.
fn same(id: u32, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": {"order": 7}}))
}

impl Stage {
    /// The result of a call that the server gets and does not answer.
    async fn time_out(&mut self, call: Value) -> Value {
        self.client_says(&call);
        while self.server_hears().await["method"] != "tools/call" {}
        let result = self.client_hears().await["result"].take();
        assert_eq!(status(&result), "timeout");
        result
    }

    async fn server_answers_late(&mut self, id: u32, result: Value) {
        self.server_says(json!({"jsonrpc": "2.0", "id": id, "result": result})).await;
        self.client_hears_nothing(Duration::from_secs(1)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_calls_own_timeout_extends_the_default_deadline_but_not_the_owners() {
    for (config, asked, seconds) in [("", 300_000, 305), ("", 10, 55), ("timeout = 20", 300_000, 20)] {
        let (mut stage, began) =
            (Stage::with(configured(config), RelayOptions::default()).await, Instant::now());
        stage
            .time_out(request(1, "tools/call", json!({"name": "pay", "arguments": {"timeout_ms": asked}})))
            .await;
        assert_eq!(began.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_write_goes_on_and_its_repeats_wait_for_it_past_a_cap() {
    let capped = configured("[[rules]]\ntool = 'pay'\nmax_calls = 1");
    let mut stage = Stage::with(capped, RelayOptions::default()).await;
    let timed_out = stage.time_out(same(1, "pay")).await;
    assert_eq!(stage.server_hears().await["method"], "ping");
    stage.client_says(same(2, "pay"));
    assert_eq!(stage.client_hears().await["result"], timed_out);
    stage.client_says(same(3, "pay"));
    stage.server_hears_nothing().await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "result": text_result("Paid 7.")})).await;
    let answer = stage.client_hears().await;
    assert_eq!(answer["id"], 3);
    insta::assert_snapshot!([text(&timed_out), text(&answer["result"])].join("\n"));
    stage.client_says(same(4, "pay"));
    assert_eq!(status(&stage.client_hears().await["result"]), "denied");
}

#[tokio::test(start_paused = true)]
async fn the_owners_deadline_cancels_and_a_result_that_comes_all_the_same_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(History::new(Location::File(folder.path().join("history.db")), Retention::NONE));
    let options = RunOptions { store: Some(store.clone()), ..configured("timeout = 5") };
    let mut stage = Stage::with(options, RelayOptions::default()).await;
    insta::assert_snapshot!(text(&stage.time_out(same(1, "pay")).await));
    assert_eq!(stage.server_hears().await["params"]["requestId"], 1);
    assert_eq!(stage.server_hears().await["method"], "ping");
    stage.server_answers_late(1, text_result("Paid 7.")).await;
    let recorded = store.list(&Filter::default(), None, 10).unwrap().calls;
    assert_eq!(recorded.iter().map(|call| call.status).collect::<Vec<_>>(), [Some(Status::Ok)]);
    stage.client_says(same(2, "pay"));
    assert!(text(&stage.client_hears().await["result"]).contains("Paid 7."));
    stage.server_hears_nothing().await;
    stage.client_says(same(3, "pay"));
    assert_eq!(stage.server_hears().await["id"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_write_stays_in_doubt_if_it_is_only_said_to_be_cancelled_or_its_server_dies() {
    for config in ["timeout = 5", ""] {
        let mut stage = Stage::with(configured(config), RelayOptions::default()).await;
        stage.time_out(same(1, "pay")).await;
        match config {
            "" => stage.restart_with(tools()).await,
            _ => {
                stage
                    .server_says(
                        r#"{"jsonrpc":"2.0","id":1,"error":{"code":0,"message":"Request cancelled"}}"#,
                    )
                    .await
            }
        }
        stage.client_hears_nothing(Duration::from_secs(1)).await;
        stage.client_says(same(2, "pay"));
        assert!(text(&stage.client_hears().await["result"]).contains("may have taken effect"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_read_is_given_only_while_nothing_can_have_outdated_it() {
    for (pause, writes, is_given) in [(10, false, true), (600, false, false), (10, true, false)] {
        let mut stage = Stage::new().await;
        stage.time_out(same(1, "get_user")).await;
        stage.server_hears().await;
        stage.server_answers_late(1, user()).await;
        if writes {
            stage.round_trip("tools/call", json!({"name": "pay"}), text_result("Paid.")).await;
        }
        sleep(Duration::from_secs(pause)).await;
        stage.client_says(same(2, "get_user"));
        assert_eq!(timeout(Duration::from_secs(1), stage.client_hears()).await.is_ok(), is_given);
    }
}

#[tokio::test(start_paused = true)]
async fn fetching_a_late_writes_answer_outdates_no_read() {
    let mut stage = Stage::new().await;
    stage.time_out(same(1, "pay")).await;
    stage.time_out(same(2, "get_user")).await;
    stage.server_answers_late(1, text_result("Paid.")).await;
    stage.server_answers_late(2, user()).await;
    for (id, tool) in [(3, "pay"), (4, "get_user")] {
        stage.client_says(same(id, tool));
        assert_eq!(status(&stage.client_hears().await["result"]), "ok", "{tool}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_that_the_server_has_lost_is_sent_again_after_one_wait() {
    let mut stage = Stage::new().await;
    stage.time_out(same(1, "get_user")).await;
    stage.server_hears().await;
    stage.client_says(same(2, "get_user"));
    assert_eq!(status(&stage.client_hears().await["result"]), "timeout");
    stage.client_says(same(3, "get_user"));
    assert_eq!(stage.server_hears().await["id"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_never_answered_is_cancelled_after_an_hour() {
    let mut stage = Stage::new().await;
    stage.time_out(same(1, "pay")).await;
    let began = Instant::now();
    stage.server_hears().await;
    assert_eq!(stage.server_hears().await["method"], "notifications/cancelled");
    assert_eq!(began.elapsed().as_secs(), 3_600);
}

#[tokio::test(start_paused = true)]
async fn a_late_answer_is_not_taken_for_that_of_a_new_request_with_its_id() {
    let mut stage = Stage::new().await;
    stage.time_out(same(1, "pay")).await;
    stage.server_hears().await;
    stage.client_says(same(1, "get_user"));
    let sent = stage.server_hears().await;
    stage.server_answers_late(1, text_result("Paid 7.")).await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": sent["id"], "result": user()})).await;
    let answer = stage.client_hears().await;
    assert!(answer["id"] == 1 && text(&answer["result"]).contains("Ada"), "{answer}");
}
