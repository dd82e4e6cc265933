//! Clients that share a server, and what keeps them apart.

use std::sync::Arc;

use serde_json::json;
use toolsight::RunOptions;
use toolsight::mcp::http::listen::{ListenOptions, RunScope};
use toolsight_core::config::Config;

use super::client::{Client, Proxy};
use super::guards::with_tokens;
use super::{call, modern, notification, request, status, success, text, until, with_progress};

#[tokio::test]
async fn two_hundred_calls_in_flight_with_one_id_and_one_token_each_get_their_own() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let begin = |number| proxy.client.begin(modern(with_progress(call("slow", json!({"client": number})))));
    let calls: Vec<_> = (0..200).map(begin).collect();
    until(|| proxy.server.heard("slow").len() == 200).await;
    for heard in proxy.server.heard("slow").iter().rev() {
        let params = &heard.message["params"];
        let (token, number) = (&params["_meta"]["progressToken"], &params["arguments"]["client"]);
        heard
            .send(notification("notifications/progress", json!({"progressToken": token, "progress": number})))
            .await;
        heard.answer(&format!("for client {number}.")).await;
    }
    for (number, call) in calls.into_iter().enumerate() {
        let [progress, answer] = &call.await.unwrap().all().await[..] else { panic!("not two messages") };
        assert_eq!(progress["params"], json!({"progressToken": 7, "progress": number}));
        assert!(answer["id"] == 1 && text(answer).contains(&format!("for client {number}.")));
    }
    assert_eq!(proxy.server.lives(), (1, 0));
}

#[tokio::test]
async fn only_a_disconnect_cancels_and_a_log_line_of_unknown_owner_is_dropped() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let begin = |tool| {
        let mut call = modern(call(tool, json!({})));
        call["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = "info".into();
        proxy.client.with("toolsight-run", tool).begin(call)
    };
    let (staying, leaving) = (begin("staying"), begin("leaving"));
    let (stays, leaves) = tokio::join!(proxy.server.hears("staying"), proxy.server.hears("leaving"));
    let log = |data| notification("notifications/message", json!({"level": "info", "data": data}));
    stays.send(log("whose?")).await;
    let forged = modern(notification("notifications/cancelled", json!({"requestId": stays.message["id"]})));
    assert_eq!(proxy.client.post(&forged).await.status(), 202);
    leaving.abort();
    assert_eq!(
        proxy.server.hears("notifications/cancelled").await.message["params"]["requestId"],
        leaves.message["id"]
    );
    leaves.send(log("the last words of the cancelled call")).await;
    stays.answer("done").await;
    assert_eq!(staying.await.unwrap().all().await.len(), 1);
}

#[tokio::test]
async fn a_lone_request_gets_the_log_lines_that_it_asked_for() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let mut slow = modern(call("slow", json!({})));
    slow["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = "info".into();
    let (reply, log) =
        (proxy.client.begin(slow), notification("notifications/message", json!({"data": "hello"})));
    proxy.server.hears("slow").await.send(log.clone()).await;
    assert_eq!(reply.await.unwrap().next().await.unwrap(), log);
}

#[tokio::test]
async fn a_subscription_gets_its_notifications_under_its_own_id() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let subscription = proxy.client.begin(modern(request("subscriptions/listen", json!({}))));
    let heard = proxy.server.hears("subscriptions/listen").await;
    let meta = |id| json!({"_meta": {"io.modelcontextprotocol/subscriptionId": id}});
    let changed = |id| notification("notifications/prompts/list_changed", meta(id));
    for message in [changed(json!("another")), changed(heard.message["id"].clone())] {
        heard.send(message).await;
    }
    heard.send(success(&heard.message, meta(heard.message["id"].clone()))).await;
    let expected = [changed(json!(1)), success(&json!({"id": 1}), meta(json!(1)))];
    assert_eq!(subscription.await.unwrap().all().await, expected);
}

#[tokio::test]
async fn headers_must_agree_with_the_body() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let (client, locate) = (&proxy.client, modern(call("locate", json!({"region": "Köln"}))));
    let right = client.with("mcp-param-region", "=?base64?S8O2bG4=?=");
    for wrong in [
        client.clone(),
        client.with("mcp-param-region", "Bonn"),
        right.with("mcp-name", "echo"),
        right.with("mcp-method", "tools/list"),
        right.with("mcp-protocol-version", "2025-11-25"),
    ] {
        let reply = wrong.post(&locate).await;
        assert_eq!((reply.status(), reply.all().await[0]["error"]["code"].as_i64()), (400, Some(-32020)));
    }
    assert!(proxy.server.heard("locate").is_empty());
    assert_eq!(status(&right.ask(&locate).await), "ok");
    assert_eq!(client.post(&modern(request("initialize", json!({})))).await.status(), 404);
}

#[tokio::test]
async fn a_task_is_only_for_the_run_that_made_it() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let (owner, other) = (proxy.client.with("toolsight-run", "a"), proxy.client.with("toolsight-run", "b"));
    let (slow, poll) =
        (owner.begin(modern(call("slow", json!({})))), modern(request("tasks/get", json!({"taskId": "1"}))));
    let heard = proxy.server.hears("slow").await;
    heard.send(success(&heard.message, json!({"resultType": "task", "taskId": "1"}))).await;
    slow.await.unwrap();
    assert_eq!(other.ask(&poll).await["error"]["message"], "no such task");
    owner.begin(poll);
    proxy.server.hears("tasks/get").await;
}

async fn capped(run_scope: RunScope) -> [Client; 2] {
    let config = Arc::new(Config::parse("[[rules]]\ntool = 'echo'\nmax_calls = 1").unwrap());
    let run = RunOptions { config, ..RunOptions::default() };
    let proxy = Proxy::with(ListenOptions { run_scope, ..with_tokens() }, run, None).await;
    ["Bearer first-token", "Bearer second-token"].map(|token| proxy.client.with("authorization", token))
}

async fn may_call(client: &Client) -> bool {
    status(&client.ask(&modern(call("echo", json!({"n": 1})))).await) == "ok"
}

async fn may_call_in_session(client: &Client) -> bool {
    status(&client.session().await.ask(&call("echo", json!({"n": 1}))).await) == "ok"
}

#[tokio::test]
async fn a_run_is_a_session_or_a_name_within_a_client() {
    let [one, two] = capped(RunScope::Session).await;
    assert!(may_call(&one).await && !may_call(&one).await && may_call(&two).await);
    assert!(may_call_in_session(&one).await && may_call_in_session(&one).await);
    let [one, two] = [one, two].map(|client| client.with("toolsight-run", "task-1"));
    assert!(may_call(&one).await && !may_call(&one).await && !may_call_in_session(&one).await);
    assert!(may_call(&two).await);
}

#[tokio::test]
async fn with_a_run_for_each_client_neither_a_name_nor_a_session_gets_past_a_cap() {
    let [one, two] = capped(RunScope::Client).await;
    assert!(may_call(&one).await && may_call(&two).await);
    assert!(!may_call(&one.with("toolsight-run", "new")).await && !may_call_in_session(&one).await);
}
