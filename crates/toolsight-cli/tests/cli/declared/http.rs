use std::io::{Read, Write};

use serde_json::{Value, json};
use toolsight::backends::declared::DeclaredTool;
use toolsight::{Call, Config, Run, RunOptions, Status};

use super::api::{Api, respond};
use super::{TOKEN, call, call_with, sandbox, verdict};
use crate::support::Sandbox;

/// A config in which `API` is the server's address and the tool is `t`.
fn declare(api: &Api, table: &str) -> Sandbox {
    sandbox(&format!("[tools.t]\n{}", table.replace("API", &api.url())))
}

#[test]
fn an_empty_record_becomes_the_owners_not_found() {
    let api = Api::start(|request, stream| match &*request.line {
        "GET /contacts/7" => respond(stream, "200 OK", r#"{"id": 7, "name": "Ada", "salary": 1}"#),
        _ => respond(stream, "200 OK", "{}"),
    });
    let sandbox = sandbox(&format!(
        r#"[tools.get_contact]
        inputs.id = "integer"
        http.url = "{}/contacts/{{id}}"
        empty_means = "not_found"
        messages.not_found = "No contact with id {{id}}."
        fields = ["id", "name", "email", "notes"]"#,
        api.url()
    ));
    let finished = sandbox.run(&["call", "get_contact", "id=4821"]);
    assert_eq!(finished.code, 1, "{finished:?}");
    let start = "<observation tool=\"get_contact\" status=\"not_found\">\nNo contact with id 4821.\n";
    assert!(finished.stdout.starts_with(start), "{finished:?}");
    let found = call(&sandbox, &["get_contact", "id=7.0"]);
    assert_eq!(found["data"], json!({"id": 7, "name": "Ada", "email": null, "notes": null}));
    assert_eq!(call(&sandbox, &["get_contact", "id=seven"])["status"], "invalid_input");
    assert_eq!(api.lines(), ["GET /contacts/4821", "GET /contacts/7"]);
}

#[test]
fn every_member_of_a_compressed_body_is_unpacked_and_no_other_encoding_is_invited() {
    let api = Api::start(|_, stream| {
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nConnection: close\r\n\r\n").unwrap();
        for member in [r#"{"id""#, ":7}"] {
            let mut packer = flate2::write::GzEncoder::new(&mut *stream, flate2::Compression::default());
            packer.write_all(member.as_bytes()).unwrap();
            packer.finish().unwrap();
        }
    });
    let sandbox = declare(&api, "http = { url = 'API/a', headers.Accept-Encoding = 'gzip, br' }");
    let observation = call(&sandbox, &["t"]);
    assert_eq!((&observation["status"], &observation["data"]), (&json!("ok"), &json!({"id": 7})));
    assert_eq!(api.requests()[0].header("accept-encoding"), Some("identity"));
}

#[test]
fn an_empty_body_that_is_declared_as_compressed_is_no_failure() {
    for head in ["204 No Content", "201 Created\r\nContent-Length: 0"] {
        let api = Api::start(move |_, stream| {
            write!(stream, "HTTP/1.1 {head}\r\nContent-Encoding: gzip\r\n\r\n").unwrap()
        });
        let sandbox = declare(&api, "http = { method = 'POST', url = 'API/a' }");
        assert_eq!(verdict(&call(&sandbox, &["t"])), ["ok", "applied"], "{head}");
    }
}

#[test]
fn parts_of_the_url_are_encoded() {
    let api = Api::answering(r#"{"a":1}"#);
    let sandbox = declare(
        &api,
        r#"http.url = "API/files/{name}.txt?q={q}&page={page}"
        http.query = { "a b" = "x&{q}", key = "${TOKEN}" }
        inputs = { name = "string", q = "string", page = { type = "integer", required = false } }"#,
    );
    call(&sandbox, &["t", "name=../a/é?#%41\\", "q=1&b=2 {page}"]);
    let q = "1%26b%3D2%20%7Bpage%7D";
    let path = "/files/..%2Fa%2F%C3%A9%3F%23%2541%5C.txt";
    assert_eq!(api.lines(), [format!("GET {path}?q={q}&a%20b=x%26{q}&key=tok%2F9f%2B2c%26e1%3D77")]);
}

#[test]
fn a_segment_that_would_name_another_resource_is_refused() {
    let api = Api::answering("{}");
    let table =
        "http = { method = 'DELETE', url = 'API/a/{x}{y}/b' }\ninputs = { x = 'string', y = 'string' }";
    let sandbox = declare(&api, table);
    for arguments in [["x=", "y="], ["x=.", "y="], ["x=..", "y="], ["x=.", "y=."]] {
        assert_eq!(verdict(&call(&sandbox, &[&["t"], &arguments[..]].concat())), ["invalid_input", "none"]);
    }
    call(&sandbox, &["t", "x=%2e", "y=."]);
    assert_eq!(api.lines(), ["DELETE /a/%252e./b"]);
}

#[test]
fn inputs_that_no_text_names_go_in_the_query_or_the_body() {
    let inputs = "inputs = { tag = 'array', limit = { type = 'integer', default = 20 } }";
    let api = Api::answering(r#"{"a":1}"#);
    for method in ["GET", "POST"] {
        let sandbox = declare(&api, &format!("http = {{ method = '{method}', url = 'API' }}\n{inputs}"));
        call(&sandbox, &["t", r#"tag=["a b",2]"#, "undeclared=1"]);
    }
    assert_eq!(api.lines(), ["GET /?tag=a%20b&tag=2&limit=20", "POST /"]);
    assert_eq!(api.requests()[1].body, r#"{"tag":["a b",2],"limit":20}"#);
}

#[test]
fn bodies_are_built_from_values() {
    let api = Api::answering(r#"{"id":1}"#);
    let start = r#"http.method = "POST"
        http.url = "API"
        inputs = { note = "string", amount = "number", by = { type = "string", required = false } }"#;
    let body =
        r#"http.body = { text = "Re: {note}", lines = [{ amount = "{amount}", n = 1 }], by = "{by}" }"#;
    let form = r#"http.form = { note = "{note}", amount = "{amount}", by = "{by}" }"#;
    for table in [body, form] {
        let sandbox = declare(&api, &format!("{start}\n{table}"));
        assert_eq!(
            verdict(&call(&sandbox, &["t", r#"note=","b":"${TOKEN}"#, "amount=19.90"])),
            ["ok", "applied"]
        );
    }
    let [json, form] = &api.requests()[..] else { panic!() };
    assert_eq!(json.body, r#"{"text":"Re: \",\"b\":\"${TOKEN}","lines":[{"amount":19.90,"n":1}]}"#);
    assert_eq!(json.header("content-type"), Some("application/json"));
    assert_eq!(form.body, "amount=19.90&note=%22%2C%22b%22%3A%22%24%7BTOKEN%7D");
    assert_eq!(form.header("content-type"), Some("application/x-www-form-urlencoded"));
}

#[test]
fn an_argument_adds_no_header_and_no_cookie() {
    let api = Api::answering(r#"{"a":1}"#);
    let sandbox = declare(
        &api,
        "http.url = 'API'\nhttp.headers = { X-Who = '{a}', Cookie = 'a={a}' }\ninputs.a = 'string'",
    );
    assert_eq!(verdict(&call(&sandbox, &["t", "a=me\r\nX-Role: admin"])), ["invalid_input", "none"]);
    call(&sandbox, &["t", "a=me; b=1"]);
    let [request] = &api.requests()[..] else { panic!() };
    assert_eq!(
        [request.header("x-who"), request.header("cookie")],
        [Some("me; b=1"), Some("a=me%3B%20b%3D1")]
    );
}

#[test]
fn credentials_are_sent_and_never_shown_or_stored() {
    let api = Api::start(|request, stream| {
        let echo = json!({"line": request.line, "headers": request.headers, "sorted_by": "name"});
        respond(stream, "200 OK", &echo.to_string());
    });
    let sandbox = sandbox(
        r#"[tools.t]
        http.url = "${BASE}/echo?sort_key=name&k=${TOKEN}"
        http.headers = { Authorization = "Bearer ${TOKEN}", X-Api-Key = "written-out-key" }"#,
    );
    let base = format!("{}/v1/\r\n", api.url());
    let shown = call_with(&sandbox, &[("BASE", &base)], &["t", "--store", "history.db"]);
    assert_eq!(api.requests()[0].header("authorization").unwrap(), format!("Bearer {TOKEN}"));
    assert_eq!(shown["data"]["line"], "GET /v1/echo?sort_key=name&k=[redacted]");
    assert!(shown["text"].as_str().unwrap().contains(&api.address.to_string()), "an address is no secret");
    let stored =
        ["history.db", "history.db-wal"].map(|file| std::fs::read(sandbox.path(file)).unwrap_or_default());
    for text in [shown.to_string(), String::from_utf8_lossy(&stored.concat()).into_owned()] {
        assert!(text.contains("sorted_by"));
        assert!(![TOKEN, "tok%2F9f", "written-out-key"].iter().any(|secret| text.contains(secret)));
    }
}

#[test]
fn a_login_in_the_url_is_sent_as_basic() {
    let api = Api::answering(r#"{"a":1}"#);
    let sandbox = sandbox("tools.t.http.url = 'http://me:${TOKEN}@${HOST}/a'");
    assert_eq!(call_with(&sandbox, &[("HOST", &api.address.to_string())], &["t"])["status"], "ok");
    assert_eq!(api.requests()[0].header("authorization"), Some("Basic bWU6dG9rLzlmKzJjJmUxPTc3"));
}

#[test]
fn credentials_follow_a_redirect_only_within_the_origin() {
    let other = Api::answering(r#"{"a":1}"#);
    let elsewhere = other.url();
    let api = Api::start(move |request, stream| match request.line.strip_prefix("GET /old") {
        Some(query) => respond(stream, &format!("301 Moved\r\nLocation: /new{query}"), ""),
        None => respond(stream, &format!("302 Found\r\nLocation: {elsewhere}{}", &request.line[4..]), ""),
    });
    let sandbox = declare(&api, "http = { url = 'API/old', headers.X-Custom = '${TOKEN}' }");
    assert_eq!(call(&sandbox, &["t"])["data"], json!({"a": 1}));
    assert_eq!(api.requests()[1].header("x-custom"), Some(TOKEN));
    assert!(!format!("{:?}", other.requests()).contains(TOKEN));

    let observation = call(&declare(&api, "http.url = 'API/old?k=${TOKEN}'"), &["t"]);
    assert_eq!(observation["ok"], false);
    assert_eq!(other.lines(), ["GET /new"], "an address that holds the key is not visited");
}

#[test]
fn a_circle_of_redirects_ends() {
    let api = Api::start(|_, stream| respond(stream, "302 Found\r\nLocation: /", ""));
    assert_eq!(call(&declare(&api, "http.url = 'API'"), &["t"])["ok"], false);
    assert_eq!(api.lines().len(), 6);
}

#[test]
fn a_write_is_sent_once_whatever_comes_back() {
    for head in ["301 Moved", "302 Found", "303 See Other", "307 Again", "308 Again", "503 Down", ""] {
        let api = Api::start(move |_, stream| {
            if !head.is_empty() {
                respond(stream, &format!("{head}\r\nLocation: /other"), "");
            }
        });
        for table in ["http = { method = 'POST', url = 'API' }", "http.url = 'API'\nread_only = false"] {
            let observation = call(&declare(&api, &format!("{table}\nretries = 2")), &["t"]);
            assert_eq!(
                observation["ok"],
                head.starts_with("302") || head.starts_with("303"),
                "{observation}"
            );
            assert!(!head.is_empty() || observation["effect"] == "unknown", "{observation}");
        }
        assert_eq!(api.lines(), ["POST /", "GET /"], "{head}");
    }
}

#[test]
fn a_refused_connection_changed_nothing() {
    // Bound and not listening, so the port refuses and stays ours.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/?k=${{TOKEN}}", socket.local_addr().unwrap());
    let observation = call(&sandbox(&format!("tools.t.http = {{ method = 'POST', url = '{url}' }}")), &["t"]);
    assert_eq!(verdict(&observation), ["unavailable", "none"]);
    assert!(observation["data"].as_str().unwrap().contains("refused"), "{observation}");
}

#[test]
fn a_write_that_stalls_may_have_happened() {
    for sent in ["", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"] {
        let api = Api::start(move |_, stream| {
            let _ = stream.write_all(sent.as_bytes()).and_then(|()| stream.read(&mut [0]));
        });
        let observation =
            call(&declare(&api, "http = { method = 'POST', url = 'API' }\ntimeout = 0.5"), &["t"]);
        assert_eq!(verdict(&observation), ["timeout", "unknown"]);
        assert_eq!(observation["retryable"], false);
    }
}

#[test]
fn a_body_that_is_cut_short_or_endless_is_no_answer() {
    let status = |api: Api| -> Value { call(&declare(&api, "http.url = 'API'"), &["t"])["status"].take() };
    let announcing = |length: u64| {
        Api::start(move |_, stream| {
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n[1]").unwrap()
        })
    };
    assert_eq!(status(announcing(9)), "unavailable");
    assert_eq!(status(announcing(1 << 40)), "bad_output");
    let endless = Api::start(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let _ = std::io::copy(&mut std::io::repeat(b'a'), stream);
    });
    assert_eq!(status(endless), "bad_output");
}

#[test]
fn loopback_is_reached_without_the_proxy() {
    let (api, proxy) = (Api::answering(r#"{"a":1}"#), Api::answering("{}"));
    let env = [("HTTP_PROXY", &*proxy.url()), ("NO_PROXY", ""), ("no_proxy", "")];
    assert_eq!(call_with(&declare(&api, "http.url = 'API'"), &env, &["t"])["data"], json!({"a": 1}));
    assert!(proxy.lines().is_empty());
}

#[tokio::test]
async fn a_tool_can_be_aimed_at_a_stand_in_without_its_credentials() {
    let (real, stand_in) = (Api::answering("{}"), Api::answering(r#"{"a":1}"#));
    let with_login = format!("http://me:pass@{}/c/{{id}}", real.address);
    for url in ["${BASE}/c/{id}", &with_login, "${BASE}?id={id}&to=a/b&k=${KEY}"] {
        let table =
            format!("[tools.t]\ninputs.id = 'integer'\nhttp = {{ url = '{url}', headers.Key = 'abcd' }}");
        let tool = DeclaredTool::aimed_at(&Config::parse(&table).unwrap(), "t", stand_in.address).unwrap();
        let call = Call::new(tool.tool().clone(), json!({"id": 1}));
        let Ok(observed) = Run::new(RunOptions::default()).call(&tool, call).await;
        assert_eq!(observed.observation.status, Status::Ok);
    }
    assert_eq!(stand_in.lines(), ["GET /c/1", "GET /c/1", "GET /?id=1&to=a/b&k=stand-in"]);
    assert!(stand_in.requests().iter().all(|it| it.header("key").or(it.header("authorization")).is_none()));
    assert!(real.lines().is_empty());
}
