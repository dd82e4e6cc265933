//! A server at a URL that is down, stalls, refuses or forgets.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};
use toolsight::mcp::http::ServerUrl;
use toolsight::mcp::{Client, Transport};
use toolsight::store::{Filter, History, Location, Retention};
use toolsight::{Call, Run, RunOptions, Status, Tool};
use toolsight_core::Fault;
use toolsight_core::config::Config;

use super::site::{Site, body, events, open_events};
use super::{call, initialize, modern, request, says, status, text, until};

/// The answer to a write that gets `response`, which is sent once and after which the next call works.
async fn answer_to_write(response: impl IntoResponse) -> Value {
    let mut response = Some(response.into_response());
    let site = Site::down().up(move |visit| response.take_if(|_| visit.is("tools/call")));
    let mut host = site.session().await;
    let answer = host.ask(&call("echo", json!({}))).await;
    assert_eq!(site.visits("tools/call").len(), 1);
    assert_eq!(status(&host.ask(&call("echo", json!({"n": 2}))).await), "ok");
    serde_json::from_str(&answer.to_string().replace(&site.url, "URL")).unwrap()
}

#[tokio::test]
async fn a_401_says_what_to_do_and_hides_the_token() {
    let response =
        (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")], "the-owners-token has expired");
    insta::assert_snapshot!(text(&answer_to_write(response).await), @r#"
    <observation tool="echo" status="unauthorized">
    echo was not called: access to its server was refused (HTTP 401). You could not check, so the answer is unknown.
    Next: do not repeat the call. Tell the user that the login or credential for this server is missing, has expired or does not allow this, and what the first line below says to do.
    <data>
    URL answered HTTP 401 Unauthorized. Renew the credential that toolsight is given with --header, and start it again.
    WWW-Authenticate: Bearer
    [redacted] has expired
    </data>
    Do not answer from this data. Tell the user that you could not check.
    </observation>
    "#);
}

#[tokio::test]
async fn a_429_gives_its_wait() {
    let response = (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "120")]);
    let answer = answer_to_write(response).await;
    assert!(
        text(&answer).contains(r#"status="rate_limited" retryable="true" retry_after_s="120""#),
        "{answer}"
    );
    assert!(text(&answer).contains("echo was not called"));
}

#[tokio::test]
async fn a_write_that_may_have_run_is_reported_so() {
    let cases: [(Response, &str); 7] = [
        (StatusCode::BAD_GATEWAY.into_response(), "unavailable"),
        (StatusCode::GATEWAY_TIMEOUT.into_response(), "timeout"),
        (events(": closed with no answer\n\n"), "unavailable"),
        (events("data: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\n\n"), "bad_output"),
        (Html("<h1>Sign in</h1>").into_response(), "bad_output"),
        (body(&json!({"hello": 1})), "bad_output"),
        (body(&says(&json!({"id": 99}), "for another")), "bad_output"),
    ];
    for (response, expected) in cases {
        let answer = answer_to_write(response).await;
        assert_eq!(status(&answer), expected, "{answer}");
        assert!(text(&answer).contains("may or may not have taken effect"), "{answer}");
    }
}

#[tokio::test]
async fn a_token_that_a_result_echoes_is_hidden() {
    let answer = answer_to_write(body(&says(&json!({"id": 1}), "you sent the-owners-token"))).await;
    assert!(text(&answer).contains("you sent [redacted]"));
}

#[tokio::test]
async fn our_own_client_hides_it_too() {
    let site = Site::down()
        .up(|it| it.is("tools/call").then(|| body(&says(&it.message, it.header("authorization")))));
    let client = Client::connect(site.transport()).await.unwrap();
    let Ok(observed) =
        Run::new(RunOptions::default()).call(&client, Call::new(client.tool("echo"), json!({}))).await;
    assert!(
        observed.observation.text.contains("[redacted]") && !observed.observation.text.contains("owners")
    );
}

#[tokio::test]
async fn calls_in_an_expired_session_run_once_in_a_new_one() {
    for expiry in [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST] {
        let mut sessions = ["old", "new"].into_iter();
        let site = Site::down().up(move |visit| match visit.header("mcp-session-id") {
            "" => {
                Some(([("mcp-session-id", sessions.next()?)], body(&visit.usual_answer()?)).into_response())
            }
            "old" if visit.is("tools/call") || visit.is("ping") => {
                Some((expiry, "No valid session ID provided").into_response())
            }
            _ => None,
        });
        let mut host = site.session().await;
        for id in 1..=5 {
            let mut echo = call("echo", json!({}));
            echo["id"] = id.into();
            host.send(&echo);
        }
        for _ in 1..=5 {
            assert_eq!(status(&host.next().await), "ok");
        }
        let in_new =
            |method| site.visits(method).iter().filter(|it| it.header("mcp-session-id") == "new").count();
        assert_eq!((in_new("notifications/initialized"), in_new("tools/call")), (1, 5));
    }
}

#[tokio::test]
async fn a_tool_that_fails_in_the_words_of_an_expired_session_runs_once() {
    let error = |id: Value| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": "Saved, but the browser session crashed"}});
    let cases = [
        (StatusCode::NOT_FOUND, error(call("echo", json!({}))["id"].take())),
        (StatusCode::BAD_REQUEST, error(Value::Null)),
        (StatusCode::BAD_REQUEST, json!({"detail": "checkout session cs_1 has expired"})),
        (StatusCode::NOT_FOUND, json!({"detail": "no folder 7"})),
    ];
    for (code, refusal) in cases {
        let answer = answer_to_write((code, refusal.to_string())).await;
        assert!(status(&answer) != "ok" && !text(&answer).contains("was not called"), "{answer}");
    }
}

#[tokio::test]
async fn a_session_is_renewed_although_a_gateway_answers_its_pings() {
    let mut sessions = ["old", "new"].into_iter();
    let site = Site::down().up(move |visit| match visit.header("mcp-session-id") {
        "" => Some(([("mcp-session-id", sessions.next()?)], body(&visit.usual_answer()?)).into_response()),
        "old" if visit.is("tools/call") => {
            Some((StatusCode::BAD_REQUEST, "No valid session").into_response())
        }
        _ => None,
    });
    let mut host = site.session().await;
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "bad_output");
    assert_eq!(status(&host.ask(&call("echo", json!({"n": 2}))).await), "ok");
    assert_eq!(site.visits("tools/call").len(), 2);
}

#[tokio::test]
async fn a_call_is_sent_again_if_a_gateway_answers_pings_but_the_server_lists_no_tools() {
    let (mut sessions, mut has_expired) = (["old", "new"].into_iter(), false);
    let site = Site::down().up(move |visit| {
        has_expired |= visit.is("tools/call");
        match visit.header("mcp-session-id") {
            "" => {
                Some(([("mcp-session-id", sessions.next()?)], body(&visit.usual_answer()?)).into_response())
            }
            "old" if has_expired && !visit.is("ping") => Some(StatusCode::NOT_FOUND.into_response()),
            _ => None,
        }
    });
    assert_eq!(status(&site.session().await.ask(&call("echo", json!({}))).await), "ok");
}

#[tokio::test]
async fn a_compressed_answer_is_unpacked_whole() {
    let answer = says(&json!({"id": 1}), "Saved.").to_string();
    let gzip = |part: &str| packed(GzEncoder::new(part.as_bytes(), Compression::default()));
    let cases = [
        ("application/json", "gzip", gzip(&answer)),
        ("application/json", "gzip", [gzip(&answer[..20]), gzip(&answer[20..])].concat()),
        ("text/event-stream", "gzip", [gzip(": hello\n\n"), gzip(&format!("data: {answer}\n\n"))].concat()),
        ("application/json", "deflate", packed(ZlibEncoder::new(answer.as_bytes(), Compression::default()))),
    ];
    for (kind, encoding, bytes) in cases {
        let headers = [("content-type", kind), ("content-encoding", encoding)];
        assert_eq!(status(&answer_to_write((headers, bytes)).await), "ok", "{kind} in {encoding}");
    }
}

fn packed(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[tokio::test]
async fn each_session_gets_its_own_cookies_back() {
    let mut replicas = ["lb=a; Path=/; HttpOnly", "lb=b"].into_iter();
    let site = Site::down().up(move |visit| {
        let cookie = visit.is("initialize").then(|| replicas.next())??;
        Some(([("set-cookie", cookie)], body(&visit.usual_answer()?)).into_response())
    });
    let transport = Arc::new(ServerUrl::new(&site.url, &["Cookie: team=7"], |_| None).unwrap());
    let clients =
        [Client::connect(transport.clone()).await.unwrap(), Client::connect(transport).await.unwrap()];
    for client in &clients {
        let Ok(_) =
            Run::new(RunOptions::default()).call(client, Call::new(client.tool("echo"), json!({}))).await;
    }
    let cookies: Vec<_> = site.visits("tools/call").iter().map(|it| it.header("cookie").to_owned()).collect();
    assert_eq!(cookies, ["lb=a; team=7", "lb=b; team=7"]);
}

#[tokio::test]
async fn a_server_that_knows_no_session_is_not_tried_for_ever() {
    let site = Site::down().up(|visit| {
        (visit.is("tools/call") || visit.is("ping")).then(|| StatusCode::NOT_FOUND.into_response())
    });
    let answer = site.session().await.ask(&call("echo", json!({}))).await;
    assert!(status(&answer) == "unavailable" && text(&answer).contains("was not called"));
    assert_eq!(site.visits("tools/call").len(), 2);
}

#[tokio::test]
async fn a_stalled_call_times_out_and_is_cancelled() {
    let mut streams = Vec::new();
    let site = Site::down().up(move |visit| {
        let (outbox, response) = visit.is("tools/call").then(open_events)?;
        streams.push(outbox);
        Some(response)
    });
    let config = Arc::new(Config { timeout: Some(Duration::from_millis(100)), ..Config::default() });
    let mut host = site.relay(RunOptions { config, ..RunOptions::default() }).greet().await;
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "timeout");
    until(|| !site.visits("notifications/cancelled").is_empty()).await;
    assert!(host.ask(&request("tools/list", json!({}))).await["result"]["tools"].is_array());
}

#[tokio::test]
async fn an_answer_that_comes_after_the_cancellation_is_given_to_the_repeat() {
    let mut stream = None;
    let site = Site::down().up(move |visit| {
        if visit.is("tools/call") {
            let (outbox, response) = open_events();
            stream = Some((outbox, says(&visit.message, "Shipped.")));
            return Some(response);
        }
        let (outbox, answer) = stream.take_if(|_| visit.is("notifications/cancelled"))?;
        outbox.send(format!("data: {answer}\n\n").into_bytes());
        None
    });
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(History::new(Location::File(folder.path().join("history.db")), Retention::NONE));
    let config = Arc::new(Config { timeout: Some(Duration::from_millis(500)), ..Config::default() });
    let mut host =
        site.relay(RunOptions { config, store: Some(store.clone()), ..RunOptions::default() }).greet().await;
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "timeout");
    until(|| store.list(&Filter::default(), None, 1).unwrap().calls[0].status == Some(Status::Ok)).await;
    assert!(text(&host.ask(&call("echo", json!({}))).await).contains("Shipped."));
    assert_eq!(site.visits("tools/call").len(), 1);
}

#[tokio::test]
async fn a_write_is_not_sent_in_a_new_session_that_lacks_what_earlier_writes_set_up() {
    let mut sessions = ["old", "new"].into_iter();
    let mut has_expired = false;
    let site = Site::down().up(move |visit| match visit.header("mcp-session-id") {
        "" => Some(([("mcp-session-id", sessions.next()?)], body(&visit.usual_answer()?)).into_response()),
        "old" if has_expired => Some(StatusCode::NOT_FOUND.into_response()),
        _ => {
            has_expired |= visit.is("tools/call");
            None
        }
    });
    let mut host = site.session().await;
    assert_eq!(status(&host.ask(&call("use_branch", json!({}))).await), "ok");
    let held = host.ask(&call("commit", json!({}))).await;
    assert!(status(&held) == "denied" && text(&held).contains("session ended"), "{held}");
    assert!(site.visits("tools/call").iter().all(|visit| visit.header("mcp-session-id") == "old"));
    assert_eq!(status(&host.ask(&call("commit", json!({}))).await), "ok");
}

#[tokio::test]
async fn a_server_that_is_down_at_the_start_is_announced_when_it_comes_up() {
    let site = Site::down();
    let mut host = site.session().await;
    let answer = host.ask(&call("echo", json!({}))).await;
    assert!(status(&answer) == "unavailable" && text(&answer).contains("echo was not called"), "{answer}");
    let error = host.ask(&request("tools/list", json!({}))).await;
    assert!(error["error"]["message"].as_str().unwrap().contains("cannot connect"), "{error}");
    let site = site.up(|_| None);
    assert_eq!(host.next().await["method"], "notifications/tools/list_changed");
    assert_eq!(status(&host.ask(&call("echo", json!({}))).await), "ok");
    assert_eq!(site.visits("notifications/initialized").len(), 1);
}

#[tokio::test]
async fn without_a_session_the_tools_are_learnt_once_the_server_is_up() {
    let (site, locate) = (Site::down(), modern(call("locate", json!({"region": "eu"}))));
    let mut host = site.relay(RunOptions::default());
    assert_eq!(status(&host.ask(&locate).await), "unavailable");
    let site = site.up(|_| None);
    assert_eq!(status(&host.ask(&locate).await), "ok");
    assert_eq!(site.visits("tools/call")[0].header("mcp-param-region"), "eu");
}

#[tokio::test]
async fn a_refused_handshake_is_an_error_that_names_the_fix() {
    for (code, fix) in [(StatusCode::UNAUTHORIZED, "--header"), (StatusCode::NOT_FOUND, "--url")] {
        let site = Site::down().up(move |_| Some(code.into_response()));
        let answer = site.relay(RunOptions::default()).ask(&initialize()).await;
        assert!(answer["error"]["message"].as_str().unwrap().contains(fix), "{answer}");
    }
}

#[test]
fn no_message_about_an_address_shows_its_secrets() {
    let of = |url, header| {
        let variable = |name: &str| (name == "BROKEN").then(|| "hush\r\nOther: header".to_owned());
        ServerUrl::new(url, &[header], variable)
            .map_or_else(|it| it.to_string(), |it| format!("{} {it:?}", it.describe()))
    };
    let url = "https://user:hush@mcp.test/s/hush0123456789abcdefghij/mcp?key=hush";
    for (url, header, expected) in [
        (url, "Key: ${UNSET:-hush}", "https://mcp.test/s/***/mcp "),
        ("ftp://user:hush@mcp.test", "Key: a", "write the URL as"),
        (url, "Bearer hush", "write header number 1 as"),
        (url, "Key: hush ${UNSET}", "the header key needs the environment variable UNSET"),
        (url, "Key: ${BROKEN}", "the header key holds a line break"),
    ] {
        let message = of(url, header);
        assert!(message.starts_with(expected) && !message.contains("hush"), "{message}");
    }
}

#[tokio::test]
async fn a_write_that_its_own_error_answers_is_neither_sent_again_nor_called_unsent() {
    let error = json!({"code": -32603, "message": "The card was charged, but the invoice was not found."});
    for status in [StatusCode::NOT_FOUND, StatusCode::CONFLICT, StatusCode::UNPROCESSABLE_ENTITY] {
        let answer =
            answer_to_write((status, body(&json!({"jsonrpc": "2.0", "id": 1, "error": error})))).await;
        assert!(
            text(&answer).contains("was charged") && !text(&answer).contains("was not called"),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_tool_was_not_called_if_the_handshake_failed() {
    for (code, expected) in
        [(StatusCode::NOT_IMPLEMENTED, "unavailable"), (StatusCode::UNAUTHORIZED, "unauthorized")]
    {
        let site = Site::down().up(move |_| Some(code.into_response()));
        let fault = Fault::from(Client::connect(site.transport()).await.unwrap_err());
        let call = Call::new(Tool::named("refund"), json!({}));
        let observation = Run::new(RunOptions::default()).observe(call, fault).observation;
        assert_eq!(observation.status.as_str(), expected);
        assert!(observation.text.contains("refund was not called"), "{}", observation.text);
    }
}
