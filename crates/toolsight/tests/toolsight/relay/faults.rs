use tokio::time::{Instant, sleep};

use super::*;

const DEADLINE: Duration = Duration::from_secs(55);

#[tokio::test(start_paused = true)]
async fn progress_extends_the_deadline_for_up_to_an_hour() {
    let mut stage = Stage::new().await;
    let began = Instant::now();
    stage.client_says(request(1, "tools/call", json!({"name": "pay", "_meta": {"progressToken": "p"}})));
    stage.server_hears().await;
    let progress =
        json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": "p"}});
    let answer = loop {
        sleep(Duration::from_secs(49)).await;
        stage.server_says(&progress).await;
        match stage.client_hears().await {
            heard if heard == progress => {}
            answer => break answer,
        }
    };
    assert_eq!((status(&answer["result"]), began.elapsed().as_secs() / 60), ("timeout", 60));
}

#[tokio::test(start_paused = true)]
async fn the_time_that_a_person_takes_to_answer_does_not_count() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "pay"));
    stage.server_hears().await;
    stage.server_says(request(0, "elicitation/create", json!({}))).await;
    stage.client_hears().await;
    stage.client_hears_nothing(DEADLINE * 5).await;
    stage.client_says(json!({"jsonrpc": "2.0", "id": 0, "result": {"action": "accept"}}));
    let answered = Instant::now();
    assert_eq!(status(&stage.client_hears().await["result"]), "timeout");
    assert_eq!(answered.elapsed().as_secs(), DEADLINE.as_secs());
}

#[tokio::test(start_paused = true)]
async fn a_crash_ends_all_requests_and_the_next_server_is_set_up_like_the_last() {
    let mut stage = Stage::new().await;
    for (method, uri) in
        [("resources/subscribe", "a"), ("resources/subscribe", "b"), ("resources/unsubscribe", "a")]
    {
        stage.round_trip(method, json!({"uri": uri}), json!({})).await;
    }
    for message in [call(1, "pay"), call(2, "get_user"), request(3, "prompts/list", json!({}))] {
        stage.client_says(message);
        stage.server_hears().await;
    }
    stage.life.link.log("panic: out of cheese");
    stage.crash().await;
    let mut answers = [stage.client_hears().await, stage.client_hears().await, stage.client_hears().await];
    answers.sort_by_key(|answer| answer["id"].as_u64());
    let [write, read, other] = answers;
    insta::assert_snapshot!([text(&write["result"]), text(&read["result"])].join("\n"));
    assert!(other["error"]["message"].as_str().unwrap().ends_with("panic: out of cheese"));

    stage.client_says(call(4, "get_user"));
    let initialize = stage.server_hears().await;
    assert_eq!(initialize["params"], json!({"protocolVersion": "2025-11-25"}));
    stage.server_hears_nothing().await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": initialize["id"], "result": {}})).await;
    assert_eq!(stage.server_hears().await["method"], "notifications/initialized");
    assert_eq!(stage.server_answers(json!({})).await["params"], json!({"uri": "b"}));
    assert_eq!(stage.server_answers(user()).await["id"], 4);
    assert_eq!(status(&stage.client_hears().await["result"]), "ok");
    assert_eq!(stage.server_answers(json!({"tools": tools()})).await["method"], "tools/list");
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn a_call_that_was_never_sent_says_so_and_is_not_sent_later() {
    let mut stage = Stage::new().await;
    stage.crash().await;
    stage.client_says(call(1, "pay"));
    stage.crash().await;
    let answer = stage.client_hears().await;
    assert!(text(&answer["result"]).contains("pay was not called"), "{answer}");
    assert_eq!(stage.accept_handshake().await["method"], "tools/list");
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_keeps_dying_is_started_only_when_it_is_needed() {
    let mut stage = Stage::new().await;
    for _ in 0..3 {
        stage.crash().await;
    }
    stage.die();
    assert!(timeout(NEVER, stage.lives.recv()).await.is_err());
    stage.client_says(call(1, "get_user"));
    stage.next_life().await;
    assert_eq!(stage.accept_handshake().await["id"], 1);
}

#[tokio::test(start_paused = true)]
async fn an_answer_to_a_dead_servers_question_never_reaches_the_next_server() {
    let mut stage = Stage::new().await;
    stage.server_says(request(0, "elicitation/create", json!({"message": "Read it?"}))).await;
    stage.client_hears().await;
    stage.crash().await;
    assert_eq!(stage.client_hears().await["method"], "notifications/cancelled");
    stage.accept_handshake().await;
    stage.server_says(request(0, "elicitation/create", json!({"message": "Delete it?"}))).await;
    let second = stage.client_hears().await;
    stage.client_says(json!({"jsonrpc": "2.0", "id": 0, "result": {"action": "accept"}}));
    stage.client_says(json!({"jsonrpc": "2.0", "id": second["id"], "result": {"action": "decline"}}));
    assert_eq!(
        stage.server_hears().await,
        json!({"jsonrpc": "2.0", "id": 0, "result": {"action": "decline"}})
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_is_withdrawn_under_the_id_that_the_client_saw() {
    let mut stage = Stage::new().await;
    let question = request(0, "elicitation/create", json!({}));
    stage.server_says(&question).await;
    stage.client_hears().await;
    stage.crash().await;
    stage.client_hears().await;
    let listing = stage.accept_handshake().await;
    stage.server_says(json!({"jsonrpc": "2.0", "id": listing["id"], "result": {"tools": tools()}})).await;
    let began = Instant::now();
    stage.client_says(call(1, "pay"));
    stage.server_hears().await;
    stage.server_says(&question).await;
    let second = stage.client_hears().await;
    stage
        .server_says(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 0}}),
        )
        .await;
    assert_eq!(stage.client_hears().await["params"]["requestId"], second["id"]);
    assert_eq!(status(&stage.client_hears().await["result"]), "timeout");
    assert_eq!(began.elapsed().as_secs(), DEADLINE.as_secs());
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_restarted_unless_it_may_be_busy_with_a_write() {
    for (first, is_restarted) in [("get_user", true), ("pay", false)] {
        let mut stage = Stage::with(configured("timeout = 55"), RelayOptions::default()).await;
        for (id, tool) in [(1, first), (2, "get_user")] {
            stage.client_says(call(id, tool));
            while stage.server_hears().await["id"] != id {}
            assert_eq!(status(&stage.client_hears().await["result"]), "timeout");
        }
        assert_eq!(timeout(DEADLINE, stage.lives.recv()).await.is_ok(), is_restarted);
    }
}

#[tokio::test(start_paused = true)]
async fn short_deadlines_behind_a_slow_write_do_not_cut_it_off() {
    let mut stage = Stage::with(configured("[tools.get_user]\ntimeout = 5"), RelayOptions::default()).await;
    stage.client_says(call(1, "pay"));
    stage.server_hears().await;
    for id in 2..=4 {
        stage.client_says(call(id, "get_user"));
        while stage.server_hears().await["id"] != id {}
        let answer = stage.client_hears().await;
        assert_eq!((&answer["id"], status(&answer["result"])), (&json!(id), "timeout"));
    }
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "result": text_result("paid")})).await;
    assert_eq!(status(&stage.client_hears().await["result"]), "ok");
}

#[tokio::test(start_paused = true)]
async fn a_server_that_dies_of_a_probe_still_gets_its_handshake() {
    let mut stage = Stage::bare(RunOptions::default(), RelayOptions::default()).await;
    stage.client_says(request(1, "server/discover", json!({"_meta": modern_meta()})));
    stage.server_hears().await;
    stage.crash().await;
    assert_eq!(stage.client_hears().await["error"]["code"], -31000);
    assert_eq!(
        stage.round_trip("initialize", json!({}), json!({"protocolVersion": "x"})).await["protocolVersion"],
        "x"
    );
}

#[tokio::test(start_paused = true)]
async fn a_broken_or_oversized_answer_ends_its_call_at_once() {
    let mut stage = Stage::new().await;
    let frames = [
        Frame::Whole(br#"{"jsonrpc":"2.0","id":1,"result":{"content":[oops]}}"#.to_vec()),
        Frame::Oversized {
            head: br#"{"result":{"content":["#.to_vec(),
            tail: br#"]},"jsonrpc":"2.0","id":2}"#.to_vec(),
        },
    ];
    for id in 1..=3 {
        stage.client_says(call(id, "pay"));
        stage.server_hears().await;
    }
    for (frame, id) in frames.into_iter().zip(1..) {
        stage.life.link.receive(frame).await;
        let answer = stage.client_hears().await;
        assert_eq!((&answer["id"], status(&answer["result"])), (&json!(id), "bad_output"));
        assert!(text(&answer["result"]).contains("may or may not have taken effect"), "{answer}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_without_an_id_ends_the_only_call_unless_it_may_be_about_another_message() {
    let error =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32603, "message": "the till is jammed"}});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"});
    for (other, ends_call) in [(None, true), (Some(call(2, "pay")), false), (Some(notification), false)] {
        let mut stage = Stage::new().await;
        for message in other.into_iter().chain([call(1, "pay")]) {
            stage.client_says(message);
            stage.server_hears().await;
        }
        stage.server_says(&error).await;
        let heard = stage.client_hears().await;
        match ends_call {
            true => assert!(heard["id"] == 1 && text(&heard["result"]).contains("jammed"), "{heard}"),
            false => assert_eq!(heard, error),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn noise_from_the_server_never_reaches_the_client() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "get_user"));
    stage.server_hears().await;
    for noise in [
        "Server ready!",
        r#"{"level":30,"method":"GET"}"#,
        r#"{"id":1,"error":"cache miss"}"#,
        r#"{"id":"r","method":"GET"}"#,
        "[1, 2]",
        "42",
        "{'id': 1}",
    ] {
        stage.server_says(noise).await;
    }
    stage.server_says(format!("Working...{}", json!({"jsonrpc": "2.0", "id": "1", "result": user()}))).await;
    let answer = stage.client_hears().await;
    assert_eq!((&answer["id"], status(&answer["result"])), (&json!(1), "ok"));
}

#[tokio::test(start_paused = true)]
async fn a_clients_bad_message_gets_an_error_and_the_relay_goes_on() {
    let mut stage = Stage::new().await;
    stage.client_says(call(9, "pay"));
    let cases = [
        ("hello".to_owned(), json!(null), -32700),
        (r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"#.to_owned(), json!(7), -32700),
        ("[]".to_owned(), json!(null), -32600),
        (r#"{"jsonrpc":"2.0","id":8}"#.to_owned(), json!(8), -32600),
        (
            r#"{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"pay"}}"#.to_owned(),
            json!(null),
            -32600,
        ),
        (
            r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"pay"}}"#.to_owned(),
            json!(null),
            -32600,
        ),
        (request(6, "tools/call", json!({"name": ["pay"]})).to_string(), json!(6), -32602),
        (call(9, "pay").to_string(), json!(9), -32600),
    ];
    for (line, id, code) in cases {
        stage.client_says(&line);
        let answer = stage.client_hears().await;
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line}");
    }
    assert_eq!(stage.server_answers(text_result("paid")).await["id"], 9);
    assert_eq!(status(&stage.client_hears().await["result"]), "ok");
}

#[tokio::test(start_paused = true)]
async fn a_write_sent_again_right_after_its_cancellation_is_held_back() {
    let mut stage = Stage::new().await;
    let pay = |id| request(id, "tools/call", json!({"name": "pay", "arguments": {"cents": 5}}));
    stage.client_says(pay(1));
    stage.server_hears().await;
    stage.client_says(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}),
    );
    stage.client_says(pay(2));
    assert_eq!(status(&stage.client_hears().await["result"]), "denied");
    assert_eq!(stage.server_hears().await["method"], "notifications/cancelled");
    stage.server_hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn only_a_failure_that_leaves_doubt_holds_the_next_call_back() {
    let cases = [
        ("run_tests", "1 failed, 4 passed\nExit code: 1", false),
        ("browser_click", "Element is not visible", false),
        ("get_order", "Request timed out", true),
        ("pay", "Request timed out", true),
        ("pay", "500 Internal Server Error", true),
    ];
    for (name, words, is_held_back) in cases {
        let mut stage = Stage::new().await;
        stage.round_trip("tools/list", json!({}), json!({"tools": [{"name": name}]})).await;
        let failure = json!({"content": [{"type": "text", "text": words}], "isError": true});
        stage.round_trip("tools/call", json!({"name": name}), failure).await;
        stage.client_says(request(2, "tools/call", json!({"name": name})));
        let refusal = timeout(Duration::from_secs(1), stage.client_hears()).await;
        assert_eq!(refusal.is_ok(), is_held_back, "{name}: {words}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_with_no_result_ends_its_call_at_once() {
    let mut stage = Stage::new().await;
    stage.client_says(r#"{"jsonrpc":"2.0","id":1e2,"method":"tools/call","params":{"name":"pay"}}"#);
    stage.server_hears().await;
    stage.server_says(r#"{"jsonrpc":"2.0","id":100}"#).await;
    assert_eq!(status(&stage.client_hears().await["result"]), "bad_output");
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_restart_counts_toward_the_deadline() {
    let mut stage = Stage::new().await;
    stage.crash().await;
    let began = Instant::now();
    stage.client_says(call(1, "get_user"));
    sleep(Duration::from_secs(20)).await;
    stage.accept_handshake().await;
    stage.server_answers(json!({"tools": tools()})).await;
    assert_eq!((status(&stage.client_hears().await["result"]), began.elapsed().as_secs()), ("timeout", 55));
}

#[tokio::test(start_paused = true)]
async fn the_time_that_a_client_does_not_read_does_not_count() {
    let mut stage = Stage::new().await;
    stage.client_says(call(1, "pay"));
    stage.server_hears().await;
    let flood = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": "x".repeat(5 << 20)});
    assert!(timeout(Duration::from_secs(1_000), stage.server_says(flood)).await.is_err());
    stage.client_hears_text().await;
    stage.client_hears_nothing(Duration::from_secs(54)).await;
    let late = timeout(Duration::from_secs(2), stage.client_hears()).await.unwrap();
    assert_eq!(status(&late["result"]), "timeout");
}

#[tokio::test(start_paused = true)]
async fn a_list_of_tools_that_never_ends_delays_a_call_by_under_a_minute() {
    let stage = Stage::new().await;
    stage.client_says(call(1, "unlisted"));
    let began = tokio::time::Instant::now();
    while let request = stage.server_hears().await
        && request["method"] != "tools/call"
    {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let page = json!({"tools": [], "nextCursor": request["id"].to_string()});
        stage.server_says(json!({"jsonrpc": "2.0", "id": request["id"], "result": page})).await;
    }
    assert!(began.elapsed() < Duration::from_secs(60));
}

#[test]
fn a_server_is_not_read_while_its_large_results_wait_to_be_judged() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().max_blocking_threads(1).build();
    let (runtime, (_busy, until_done)) = (runtime.unwrap(), std::sync::mpsc::channel::<()>());
    runtime.spawn_blocking(move || until_done.recv());
    runtime.block_on(async {
        let mut stage = Stage::new().await;
        let data = "x".repeat(11 << 20);
        for id in 1..=3 {
            stage.client_says(call(id, "get_user"));
            stage.server_hears().await;
            let result = format!(r#"{{"content":[{{"type":"text","text":"{data}"}}]}}"#);
            stage.server_says(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)).await;
            stage.client_hears_nothing(Duration::from_millis(20)).await;
        }
        let note = json!({"jsonrpc": "2.0", "method": "notifications/message"});
        assert!(timeout(Duration::from_millis(20), stage.server_says(&note)).await.is_err());
        stage.client_says(
            json!({"method": "notifications/cancelled", "jsonrpc": "2.0", "params": {"requestId": 1}}),
        );
        timeout(Duration::from_secs(60), stage.server_says(&note)).await.unwrap();
    });
    runtime.shutdown_background();
}

#[tokio::test(start_paused = true)]
async fn our_own_client_quotes_a_server_that_never_greets_it() {
    let (sender, mut lives) = mpsc::unbounded_channel();
    let connecting = tokio::spawn(toolsight::mcp::Client::connect_within(
        Arc::new(Puppet(sender)),
        Duration::from_secs(5),
    ));
    let life = lives.recv().await.unwrap();
    for _discover_and_initialize in 0..2 {
        life.link.next_outgoing().await;
    }
    life.link.receive(Frame::Whole("Password:".into())).await;
    insta::assert_snapshot!(connecting.await.unwrap().unwrap_err(), @"
    `puppet` did not answer the handshake in 5 s; is it an MCP server? Its last lines that were no MCP message:
    Password:
    ");
}
