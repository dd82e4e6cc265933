use toolsight_core::Fault;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_result_from_tasks_result_is_observed_as_its_call() {
    let mut stage = Stage::new().await;
    let created = json!({"task": {"taskId": "t1", "status": "working"}});
    let params = json!({"name": "get_user", "task": {"ttl": 1000}});
    assert_eq!(stage.round_trip("tools/call", params, created.clone()).await, created);
    let result = stage.round_trip("tasks/result", json!({"taskId": "t1"}), user()).await;
    assert!(text(&result).starts_with(r#"<observation tool="get_user" status="ok">"#), "{result}");
}

#[tokio::test(start_paused = true)]
async fn a_result_inside_a_tasks_state_is_observed_once_however_it_arrives() {
    let mut stage = Stage::new().await;
    let created = json!({"resultType": "task", "taskId": "t1", "status": "working"});
    let params = json!({"name": "get_user", "_meta": modern_meta()});
    assert_eq!(stage.round_trip("tools/call", params, created.clone()).await, created);
    let working = json!({"taskId": "t1", "status": "working"});
    assert_eq!(stage.round_trip("tasks/get", json!({"taskId": "t1"}), working.clone()).await, working);

    let done = json!({"taskId": "t1", "status": "completed", "result": user()});
    stage.server_says(json!({"jsonrpc": "2.0", "method": "notifications/tasks", "params": done})).await;
    let pushed = stage.client_hears().await["params"].take();
    assert!(text(&pushed["result"]).starts_with(r#"<observation tool="get_user" status="ok">"#), "{pushed}");
    assert_eq!(stage.round_trip("tasks/get", json!({"taskId": "t1"}), done).await, pushed);
}

#[tokio::test(start_paused = true)]
async fn a_failed_task_keeps_its_error_with_the_observation_as_its_message() {
    let failed = json!({"taskId": "old", "status": "failed", "error": {"code": -32603, "message": "boom"}});
    let state = Stage::new().await.round_trip("tasks/get", json!({"taskId": "old"}), failed).await;
    assert_eq!((&state["status"], &state["error"]["code"]), (&json!("failed"), &json!(-32603)));
    assert!(
        state["error"]["message"].as_str().unwrap().starts_with(r#"<observation tool="task" status="error""#)
    );
}

#[tokio::test(start_paused = true)]
async fn a_secret_stays_masked_when_a_task_is_polled_again() {
    let config = toolsight::Config::parse("[redact]\nkeys = ['password']").unwrap().into();
    let mut stage =
        Stage::with(RunOptions { config, ..RunOptions::default() }, RelayOptions::default()).await;
    let result = json!({"content": [], "_meta": {"password": "hunter22"}});
    for _ in 0..2 {
        let shown = stage.round_trip("tasks/result", json!({"taskId": "t"}), result.clone()).await;
        assert!(shown["_meta"]["password"].is_string() && !shown.to_string().contains("hunter22"), "{shown}");
    }
}

/// A relay whose `get_user` may show only a name, and has begun the task `slow`.
async fn with_slow_task() -> Stage {
    let config = toolsight::Config::parse("[tools.get_user]\nfields = ['name']").unwrap().into();
    let mut stage =
        Stage::with(RunOptions { config, ..RunOptions::default() }, RelayOptions::default()).await;
    stage.begin_task("slow").await;
    stage
}

/// Fetches the result of `slow`, which must come under its tool's contract.
async fn finish_slow_task(stage: &mut Stage) -> Value {
    let user = json!({"content": [], "structuredContent": {"name": "Ada", "salary": 1}});
    let result = stage.round_trip("tasks/result", json!({"taskId": "slow"}), user).await;
    assert!(text(&result).starts_with(r#"<observation tool="get_user" status="ok">"#), "{result}");
    assert!(!result.to_string().contains("salary"), "{result}");
    result
}

#[tokio::test(start_paused = true)]
async fn finished_tasks_do_not_push_out_an_unfinished_one() {
    let mut stage = with_slow_task().await;
    for id in (0..600).map(|number| number.to_string()) {
        stage.begin_task(&id).await;
        stage.round_trip("tasks/result", json!({"taskId": id}), user()).await;
    }
    finish_slow_task(&mut stage).await;
}

#[tokio::test(start_paused = true)]
async fn abandoned_tasks_push_out_neither_one_that_is_polled_nor_its_result() {
    let mut stage = with_slow_task().await;
    let working = json!({"taskId": "slow", "status": "working"});
    for number in 0..600 {
        stage.begin_task(&number.to_string()).await;
        stage.round_trip("tasks/get", json!({"taskId": "slow"}), working.clone()).await;
    }
    let first = finish_slow_task(&mut stage).await;
    for number in 600..1_200 {
        stage.begin_task(&number.to_string()).await;
    }
    assert_eq!(finish_slow_task(&mut stage).await, first);
}

#[tokio::test(start_paused = true)]
async fn a_failure_to_fetch_a_result_does_not_stand_for_it_once_it_comes() {
    let mut stage = with_slow_task().await;
    let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "try again"}});
    for (answer, failure) in
        [(r#"{"jsonrpc":"2.0","id":1,"result":oops}"#.into(), "bad_output"), (error.to_string(), "error")]
    {
        stage.client_says(request(1, "tasks/result", json!({"taskId": "slow"})));
        stage.server_hears().await;
        stage.server_says(answer).await;
        assert_eq!(status(&stage.client_hears().await["result"]), failure);
    }
    assert_eq!(finish_slow_task(&mut stage).await, finish_slow_task(&mut stage).await);
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_task_is_lost_may_have_taken_effect() {
    let mut stage = Stage::new().await;
    let (pay, poll) =
        (json!({"name": "pay", "task": {}}), request(1, "tasks/result", json!({"taskId": "t"})));
    stage.round_trip("tools/call", pay, json!({"task": {"taskId": "t", "status": "working"}})).await;

    let rejected = Fault::Rejected { status: 429, retry_after_s: None, detail: "slow down".into() };
    for fault in [Fault::Unreachable { detail: "refused".into() }, rejected] {
        stage.client_says(&poll);
        stage.life.link.fail(&stage.life.link.next_outgoing().await.id().unwrap(), fault);
        let answer = stage.client_hears().await;
        assert_eq!(answer["error"]["code"], -31000, "{answer}");
    }

    stage.client_says(&poll);
    stage.server_hears().await;
    let error = json!({"code": -32602, "message": "Task not found"});
    stage.server_says(json!({"jsonrpc": "2.0", "id": 1, "error": error})).await;
    let result = stage.client_hears().await["result"].take();
    let words = ["may or may not have taken effect", "Task not found"];
    assert!(words.iter().all(|words| text(&result).contains(words)), "{result}");
}
