//! The limits on what the relay remembers and waits for, at their real values.

use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep};

use super::*;

#[tokio::test(start_paused = true)]
async fn a_call_waits_10_s_for_a_page_of_tools() {
    let (stage, began) = (Stage::new().await, Instant::now());
    stage.client_says(call(1, "unlisted"));
    while stage.server_hears().await["method"] != "tools/call" {}
    assert_eq!(began.elapsed().as_secs(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_1000_pages_of_tools() {
    let (stage, mut pages) = (Stage::new().await, 0);
    stage.client_says(call(1, "unlisted"));
    while stage.server_answers(json!({"tools": [], "nextCursor": pages.to_string()})).await["id"] != 1 {
        pages += 1;
    }
    assert_eq!(pages, 1_000);
}

#[tokio::test(start_paused = true)]
async fn a_question_with_1000_later_ones_no_longer_stops_a_deadline() {
    for (later, minutes) in [(999, 10), (1_000, 0)] {
        let (mut stage, began) = (Stage::new().await, Instant::now());
        stage.client_says(call(1, "pay"));
        stage.server_hears().await;
        for id in 0..=later {
            stage
                .server_says(request(id, if id == 0 { "elicitation/create" } else { "ping" }, json!({})))
                .await;
            stage.client_hears().await;
            sleep(Duration::from_millis(1)).await;
        }
        assert_eq!(status(&stage.client_hears().await["result"]), "timeout");
        assert_eq!(began.elapsed().as_secs() / 60, minutes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_with_500_later_ones_of_its_kind_is_judged_without_its_call() {
    for are_finished in [false, true] {
        let mut stage = Stage::new().await;
        for id in (0..=500).map(|number| number.to_string()) {
            stage.begin_task(&id).await;
            if are_finished {
                stage.round_trip("tasks/result", json!({"taskId": id}), user()).await;
            }
        }
        for (id, tool) in [("1", "get_user"), ("0", "task")] {
            let result = stage.round_trip("tasks/result", json!({"taskId": id}), user()).await;
            assert!(
                text(&result).starts_with(&format!(r#"<observation tool="{tool}" status="ok">"#)),
                "{result}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn past_4096_requests_in_flight_a_client_is_read_at_100_messages_a_second() {
    let ((sender, mut lives), (mut client, input)) = (mpsc::unbounded_channel(), tokio::io::duplex(1 << 20));
    let lines: String =
        (0..5_000).map(|id| format!("{}\n", request(id, "prompts/list", json!({})))).collect();
    client.write_all(lines.as_bytes()).await.unwrap();
    let (run, streams) = (Run::new(RunOptions::default()), (input, tokio::io::sink()));
    let puppet = Arc::new(Puppet(sender));
    tokio::spawn(Relay::serve_streams(run, puppet, RelayOptions::default(), streams, std::future::pending()));
    let (life, began) = (lives.recv().await.unwrap(), Instant::now());
    for (count, tenths_of_seconds) in [(4_096, 0), (200, 20)] {
        for _ in 0..count {
            life.link.next_outgoing().await;
        }
        assert_eq!(began.elapsed().as_millis() / 100, tenths_of_seconds);
    }
}
