//! A server at a URL that works.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;
use toolsight::RunOptions;
use toolsight::mcp::Shutdown;

use super::client::Proxy;
use super::guards::with_tokens;
use super::site::{Site, body, events, open_events};
use super::{MODERN, call, initialize, modern, notification, request, says, status, success, text, until};

#[tokio::test]
async fn a_client_that_does_not_wait_is_still_in_the_session_which_is_closed_at_the_end() {
    let site = Site::down().up(|_| None);
    let mut host = site.relay(RunOptions::default());
    let mut echo = call("echo", json!({}));
    echo["id"] = 2.into();
    for message in [initialize(), notification("notifications/initialized", json!({})), echo] {
        host.send(&message);
    }
    assert_eq!(host.next().await["id"], 1);
    assert_eq!(status(&host.next().await), "ok");
    host.relay.stop(Shutdown::Orderly).await;
    for method in ["notifications/initialized", "tools/call", "DELETE"] {
        let visit = &site.visits(method)[0];
        let headers =
            ["mcp-session-id", "mcp-protocol-version", "authorization"].map(|name| visit.header(name));
        assert_eq!(headers, ["first", "2025-06-18", "Bearer the-owners-token"]);
    }
}

#[tokio::test]
async fn what_the_server_says_unasked_arrives_also_after_its_stream_broke() {
    let changed =
        |id| format!("id: {id}\nretry: 1\ndata: {}\n\n", notification("changed", json!({"id": id})));
    let site = Site::down().up(move |visit| match (visit.is("GET"), visit.header("last-event-id")) {
        (true, "") => Some(events(changed(1))),
        (true, "1") => Some(events(changed(2))),
        _ => None,
    });
    let mut host = site.session().await;
    assert_eq!([&host.next().await["params"]["id"], &host.next().await["params"]["id"]], [1, 2]);
}

#[tokio::test]
async fn a_calls_stream_is_resumed_and_the_call_is_not_repeated() {
    let site = Site::down().up(|visit| match visit.header("last-event-id") {
        _ if visit.is("tools/call") => Some(events("id: 9\nretry: 1\ndata:\n\n")),
        "9" => Some(events(format!("data: {}\n\n", says(&json!({"id": 1}), "resumed")))),
        _ => None,
    });
    assert!(text(&site.session().await.ask(&call("echo", json!({}))).await).contains("resumed"));
    assert_eq!(site.visits("tools/call").len(), 1);
}

#[tokio::test]
async fn a_server_of_the_older_transport_is_found_and_reconnected() {
    let stream = Arc::new(Mutex::new(None));
    let current = stream.clone();
    let site = Site::down().up(move |visit| {
        if visit.is("GET") {
            let (outbox, response) = open_events();
            outbox.send(b"event: endpoint\ndata: /messages?s=1\n\n".into());
            *current.lock().unwrap() = Some(outbox);
            return Some(response);
        }
        if visit.target != "/messages?s=1" {
            return Some(StatusCode::METHOD_NOT_ALLOWED.into_response());
        }
        if let Some(answer) = visit.usual_answer() {
            current.lock().unwrap().as_ref()?.send(format!("data: {answer}\n\n").into());
        }
        Some(StatusCode::ACCEPTED.into_response())
    });
    let mut host = site.relay(RunOptions::default());
    assert_eq!(host.ask(&modern(request("server/discover", json!({})))).await["error"]["code"], -32601);
    let mut host = host.greet().await;
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "ok");
    stream.lock().unwrap().take();
    until(|| site.visits("GET").len() == 2).await;
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "ok");
}

#[tokio::test]
async fn headers_are_made_from_the_body_and_the_clients_token_stays_here() {
    let site = Site::down().up(|_| None);
    let proxy = Proxy::with(with_tokens(), RunOptions::default(), Some(site.transport())).await;
    let client = proxy.client.with("authorization", "Bearer first-token").with("cookie", "a=b");
    let client = client.with("mcp-param-region", "=?base64?ZXU=?=").with("mcp-param-unknown", "kept");
    assert_eq!(status(&client.ask(&modern(call("locate", json!({"region": "eu"})))).await), "ok");
    let visit = &site.visits("tools/call")[0];
    for (name, value) in [
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", "locate"),
        ("mcp-param-region", "eu"),
        ("mcp-param-unknown", "kept"),
        ("authorization", "Bearer the-owners-token"),
        ("cookie", ""),
    ] {
        assert_eq!(visit.header(name), value);
    }
}

#[tokio::test]
async fn a_tool_with_an_invalid_mark_is_left_out() {
    let tools = json!([{"name": "good"}, {"name": "bad", "inputSchema": {"x-mcp-header": "A"}}]);
    let site = Site::down().up(move |visit| Some(body(&success(&visit.message, json!({"tools": tools})))));
    let answer = site.relay(RunOptions::default()).ask(&modern(request("tools/list", json!({})))).await;
    assert_eq!(answer["result"]["tools"], json!([{"name": "good"}]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn without_a_session_a_call_is_cancelled_by_closing_its_stream() {
    let behind = Proxy::start(Default::default()).await;
    let mut site = Site::down();
    site.url = behind.client.url.clone();
    let host = site.relay(RunOptions::default());
    host.send(&modern(call("slow", json!({}))));
    behind.server.hears("slow").await;
    host.send(&notification("notifications/cancelled", json!({"requestId": 1})));
    let cancellation = behind.server.hears("notifications/cancelled").await;
    assert_eq!(cancellation.message["params"]["reason"], "the client has disconnected");
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = Site::down().up(|_| None);
    let redirect = |to: &str| Some((StatusCode::TEMPORARY_REDIRECT, [("location", to)]).into_response());
    let url = elsewhere.url.clone();
    let site = Site::down().up(move |visit| match &*visit.target {
        "/mcp" => redirect("/mcp/"),
        _ if visit.is("tools/call") => redirect(&url),
        _ => None,
    });
    let answer = site.session().await.ask(&call("echo", json!({}))).await;
    assert!(text(&answer).contains("echo was not called") && text(&answer).contains(&elsewhere.url));
    assert!(elsewhere.visits("POST").is_empty());
}
