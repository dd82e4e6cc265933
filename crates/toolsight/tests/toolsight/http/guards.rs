//! What the listener refuses, and how it stops.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolsight::mcp::http::listen::{ListenError, ListenOptions, Listener, Origins, Tokens};

use super::client::Proxy;
use super::{call, initialize, modern, request, status, text, until};

pub fn with_tokens() -> ListenOptions {
    let mut tokens = Tokens::default();
    tokens.add("one first-token\ntwo second-token").unwrap();
    ListenOptions { tokens, ..ListenOptions::default() }
}

async fn connect(proxy: &Proxy) -> TcpStream {
    TcpStream::connect(proxy.client.url.split('/').nth(2).unwrap()).await.unwrap()
}

async fn status_line(stream: &mut TcpStream, request: &str) -> String {
    let mut line = [0; 12];
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[tokio::test]
async fn an_address_beyond_loopback_needs_a_token() {
    let refusal = Listener::bind(([0, 0, 0, 0], 0).into(), ListenOptions::default()).await.unwrap_err();
    assert!(matches!(refusal, ListenError::NeedsToken(_)));
}

#[tokio::test]
async fn a_refused_request_starts_no_server() {
    let proxy = Proxy::start(with_tokens()).await;
    let missing = proxy.client.post(&initialize()).await;
    assert_eq!((missing.status(), missing.0.headers()["www-authenticate"].as_bytes()), (401, &b"Bearer"[..]));
    let client = proxy.client.with("authorization", "Bearer first-token");
    for (name, value, status) in [
        ("authorization", "Bearer first", 401),
        ("host", "other.test", 403),
        ("origin", "http://other.test", 403),
        ("content-type", "text/plain", 415),
        ("accept", "text/html", 406),
        ("toolsight-run", "two:x", 400),
    ] {
        assert_eq!(client.with(name, value).post(&initialize()).await.status(), status, "{name}");
    }
    assert_eq!(client.send(Method::GET).await.status(), 405);
    assert_eq!(client.post(&request("tools/list", json!({}))).await.status(), 400);
    assert_eq!(client.request(Method::POST).body("{oops").send().await.unwrap().status(), 400);
    assert_eq!(proxy.server.lives(), (0, 0));
    let health = "GET /health HTTP/1.1\r\nhost: balancer.test\r\n\r\n";
    assert_eq!(status_line(&mut connect(&proxy).await, health).await, "HTTP/1.1 200");
}

#[tokio::test]
async fn a_named_page_may_call_from_a_browser() {
    let origins = Origins { pages: vec!["https://app.test".into()], ..Origins::default() };
    let proxy = Proxy::start(ListenOptions { origins, ..with_tokens() }).await;
    let page = proxy
        .client
        .with("origin", "https://app.test")
        .with("access-control-request-headers", "authorization");
    let preflight = page.send(Method::OPTIONS).await.0;
    assert_eq!(preflight.headers()["access-control-allow-origin"], "https://app.test");
    assert_eq!(preflight.headers()["access-control-allow-headers"], "authorization");
    let local = page.with("origin", "http://localhost:3000").send(Method::OPTIONS).await.0;
    assert!(!local.headers().contains_key("access-control-allow-origin"));
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_before_it_has_all_come() {
    let proxy = Proxy::start(ListenOptions { max_body_bytes: 16, ..with_tokens() }).await;
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
        authorization: Bearer first-token\r\n";
    for rest in
        ["content-length: 17\r\n\r\n", "transfer-encoding: chunked\r\n\r\n11\r\n12345678901234567\r\n"]
    {
        assert_eq!(status_line(&mut connect(&proxy).await, &format!("{head}{rest}")).await, "HTTP/1.1 413");
    }
}

#[tokio::test]
async fn connections_past_the_limit_are_told_so_until_one_closes() {
    let proxy = Proxy::start(ListenOptions { max_connections: 1, ..ListenOptions::default() }).await;
    let (health, mut first) = ("GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n", connect(&proxy).await);
    assert_eq!(status_line(&mut first, health).await, "HTTP/1.1 200");
    assert_eq!(status_line(&mut connect(&proxy).await, health).await, "HTTP/1.1 503");
    first.shutdown().await.unwrap();
    first.read_to_end(&mut Vec::new()).await.unwrap();
    assert_eq!(status_line(&mut connect(&proxy).await, health).await, "HTTP/1.1 200");
}

#[tokio::test]
async fn a_quiet_call_keeps_its_connection_busy() {
    let proxy =
        Proxy::start(ListenOptions { keep_alive: Duration::from_millis(20), ..ListenOptions::default() })
            .await;
    let mut reply = proxy.client.post(&modern(call("slow", json!({})))).await;
    assert_eq!(reply.0.headers()["x-accel-buffering"], "no");
    for _ in 0..2 {
        assert_eq!(reply.next_text().await.unwrap(), ": keep-alive\n\n");
    }
    proxy.server.hears("slow").await.answer("at last").await;
    assert!(text(&reply.next().await.unwrap()).contains("at last"));
}

#[tokio::test]
async fn a_shutdown_closes_streams_and_lets_calls_finish() {
    let proxy = Proxy::start(ListenOptions::default()).await;
    let session = proxy.client.session().await;
    let (stream, slow) = (session.send(Method::GET).await, session.begin(call("slow", json!({}))));
    let subscription = proxy.client.begin(modern(request("subscriptions/listen", json!({}))));
    let (heard, _) = tokio::join!(proxy.server.hears("slow"), proxy.server.hears("subscriptions/listen"));
    proxy.termination.notify_one();
    assert!(stream.all().await.is_empty());
    let farewell = subscription.await.unwrap().all().await.remove(0);
    assert_eq!(farewell["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    heard.answer("finished").await;
    assert!(text(&slow.await.unwrap().all().await[0]).contains("finished"));
    proxy.serving.await.unwrap();
    assert_eq!(proxy.server.lives(), (2, 2));
}

#[tokio::test]
async fn a_call_that_outlasts_the_grace_gets_an_observation() {
    let proxy =
        Proxy::start(ListenOptions { shutdown_grace: Duration::ZERO, ..ListenOptions::default() }).await;
    let slow = call("slow", json!({}));
    let calls = [proxy.client.session().await.begin(slow.clone()), proxy.client.begin(modern(slow))];
    until(|| proxy.server.heard("slow").len() == 2).await;
    proxy.termination.notify_one();
    for call in calls {
        let answer = call.await.unwrap().all().await.remove(0);
        assert_eq!(status(&answer), "unavailable");
        assert!(text(&answer).contains("may or may not have taken effect"));
    }
}
