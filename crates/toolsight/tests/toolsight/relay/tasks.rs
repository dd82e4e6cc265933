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
