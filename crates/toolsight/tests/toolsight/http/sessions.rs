//! Clients that begin with `initialize`.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use toolsight::mcp::http::listen::ListenOptions;

use super::client::Proxy;
use super::guards::with_tokens;
use super::{call, initialize, notification, request, success, text, until, with_progress};

#[tokio::test]
async fn progress_and_questions_go_with_their_call_and_the_rest_waits_for_the_stream() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let (client, other) = (proxy.client.session().await, proxy.client.session().await);
    let others_stream = other.send(Method::GET).await;
    let changed = notification("notifications/resources/list_changed", json!({}));
    proxy.server.hears("initialize").await.send(changed.clone()).await;
    let mut stream = client.send(Method::GET).await;
    assert_eq!(stream.next().await.unwrap(), changed);

    let slow = client.begin(with_progress(call("slow", json!({}))));
    let heard = proxy.server.hears("slow").await;
    let progress = notification("notifications/progress", json!({"progressToken": 7, "progress": 1}));
    let question = request("elicitation/create", json!({}));
    for message in [&progress, &changed, &question] {
        heard.send(message.clone()).await;
    }
    let mut reply = slow.await.unwrap();
    assert_eq!([reply.next().await.unwrap(), reply.next().await.unwrap()], [progress, question.clone()]);
    assert_eq!(stream.next().await.unwrap(), changed);
    let consent = success(&question, json!({"action": "accept"}));
    assert_eq!(client.post(&consent).await.status(), 202);
    assert_eq!(proxy.server.hears("").await.message, consent);
    heard.answer("done").await;
    assert!(text(&reply.all().await[0]).contains("done"));
    other.send(Method::DELETE).await;
    assert!(others_stream.all().await.is_empty());
}

#[tokio::test]
async fn a_notification_cancels_and_a_disconnect_does_not() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let client = proxy.client.session().await;
    let dropped = client.begin(call("dropped", json!({})));
    proxy.server.hears("dropped").await;
    dropped.abort();
    let mut second = call("cancelled", json!({}));
    second["id"] = 2.into();
    let cancelled = client.begin(second);
    proxy.server.hears("cancelled").await;
    client.post(&notification("notifications/cancelled", json!({"requestId": 2}))).await;
    assert!(cancelled.await.unwrap().all().await.is_empty());
    assert_eq!(proxy.server.hears("notifications/cancelled").await.message["params"]["requestId"], 2);
    let again = client.ask(&call("echo", json!({}))).await;
    assert!(again["error"]["message"].as_str().unwrap().contains("still in flight"));
}

#[tokio::test]
async fn a_batch_is_answered_as_one() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let mut second = call("echo", json!({"n": 2}));
    second["id"] = 2.into();
    let answers = proxy.client.session().await.ask(&json!([call("echo", json!({"n": 1})), second])).await;
    assert_eq!(answers.as_array().unwrap().len(), 2);
    for answer in answers.as_array().unwrap() {
        assert!(text(answer).contains(&json!({"n": answer["id"]}).to_string()));
    }
}

#[tokio::test]
async fn a_session_is_only_for_the_client_that_began_it() {
    let proxy = Proxy::start(with_tokens()).await;
    let owner = proxy.client.with("authorization", "Bearer first-token").session().await;
    let (other, list) =
        (owner.with("authorization", "Bearer second-token"), request("tools/list", json!({})));
    assert_eq!(other.post(&list).await.status(), 404);
    assert_eq!([other.send(Method::GET).await.status(), other.send(Method::DELETE).await.status()], [404; 2]);
    assert_eq!(owner.with("mcp-protocol-version", "1999-01-01").post(&list).await.status(), 400);
    assert_eq!(owner.post(&list).await.status(), 200);
}

#[tokio::test]
async fn servers_are_bounded_and_an_ended_session_frees_its_place() {
    let proxy = Proxy::start(ListenOptions { max_sessions: 1, ..ListenOptions::default() }).await;
    let first = proxy.client.session().await;
    assert_eq!(proxy.client.post(&initialize()).await.status(), 503);
    assert_eq!(first.send(Method::DELETE).await.status(), 200);
    proxy.client.session().await;
    assert_eq!(proxy.server.lives(), (2, 1));
    assert_eq!(first.post(&call("echo", json!({}))).await.status(), 404);
}

#[tokio::test]
async fn an_idle_session_expires_and_its_server_is_stopped() {
    let proxy =
        Proxy::start(ListenOptions { idle_timeout: Duration::from_millis(50), ..ListenOptions::default() })
            .await;
    let client = proxy.client.session().await;
    until(|| proxy.server.lives() == (1, 1)).await;
    assert_eq!(client.post(&call("echo", json!({}))).await.status(), 404);
}

#[tokio::test]
async fn a_call_that_names_two_tools_is_refused() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","name":"locate"}}"#;
    let response = proxy.client.session().await.request(Method::POST).body(body).send().await.unwrap();
    assert!(response.text().await.unwrap().contains("given twice"));
}

#[tokio::test]
async fn requests_past_the_limit_of_a_session_are_refused_together() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let session = proxy.client.session().await;
    let _slow = session.begin(call("slow", json!({})));
    proxy.server.hears("slow").await;
    let pings = (2..1_026).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
    let refusal = session.post(&pings.collect()).await;
    assert_eq!(refusal.status(), 429);
    assert!(refusal.all().await[0]["error"]["message"].as_str().unwrap().contains("1024 requests"));
    assert!(proxy.server.heard("ping").is_empty());
}
