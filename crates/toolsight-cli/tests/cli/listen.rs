//! `--listen` and `--url`, with real processes. Only Linux listens without a token.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::{Sandbox, TOOLSIGHT};

/// A toolsight that serves HTTP on loopback.
struct Listening {
    child: Child,
    address: String,
}

impl Listening {
    fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("listening on")).expect("it says where it listens");
        std::thread::spawn(|| lines.count());
        Self { child, address: line.split('/').nth(2).unwrap().to_owned() }
    }

    fn wrap_demo(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::start(
            sandbox
                .command(&[&["wrap", "--listen", "0"], options, &["--", TOOLSIGHT, "demo-server"]].concat()),
        )
    }

    #[cfg(unix)]
    fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// The response's head, and its last message.
    fn post(&self, headers: &str, method: &str, params: Value) -> (String, Value) {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
            accept: application/json\r\ncontent-type: application/json\r\n";
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream
            .write_all(format!("{head}{headers}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), serde_json::from_str(body).unwrap())
    }

    /// The header that names a new session.
    #[cfg(target_os = "linux")]
    fn session(&self) -> String {
        let (head, _) = self.post("", "initialize", json!({"protocolVersion": "2025-11-25"}));
        format!("{}\r\n", head.lines().find(|line| line.starts_with("mcp-session-id")).unwrap())
    }

    /// A call's result: in the session that `headers` name, or else without one.
    fn call(&self, headers: &str, tool: &str, arguments: Value) -> Value {
        let (mut headers, mut params) = (headers.to_owned(), json!({"name": tool, "arguments": arguments}));
        if !headers.contains("mcp-session-id") {
            headers += &format!(
                "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n"
            );
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        self.post(&headers, "tools/call", params).1["result"].take()
    }

    #[cfg(target_os = "linux")]
    fn terminate(&self) {
        Command::new("sh").args(["-c", "kill $0", &self.child.id().to_string()]).status().unwrap();
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn status(result: &Value) -> &Value {
    &result["_meta"]["toolsight/observation"]["status"]
}

#[cfg(target_os = "linux")]
#[test]
fn two_hundred_concurrent_clients_each_get_only_their_own_answers() {
    let sandbox = Sandbox::new();
    for has_sessions in [true, false] {
        let (mut proxy, barrier) = (Listening::wrap_demo(&sandbox, &[]), std::sync::Barrier::new(200));
        let client = |number: usize| {
            barrier.wait();
            let headers = if has_sessions { proxy.session() } else { format!("toolsight-run: {number}\r\n") };
            for round in 0..3 {
                // The shop names an address that it does not know.
                let email = format!("client-{number}-round-{round}@example.com");
                let text =
                    proxy.call(&headers, "issue_refund", json!({"email": email}))["content"].to_string();
                assert!(
                    text.contains(&email) && text.matches("client-").count() == text.matches(&email).count(),
                    "{text}"
                );
            }
        };
        std::thread::scope(|scope| (0..200).for_each(|number| drop(scope.spawn(move || client(number)))));
        proxy.terminate();
        assert!(proxy.child.wait().unwrap().success());
    }
}

#[test]
fn a_client_reads_back_its_own_results_on_any_replica_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.write("tokens", "\u{feff}# Ours\r\none first-token\rtwo second-token\r\n\u{1a}");
    sandbox.write("toolsight.toml", "[[rules]]\ntool = 'read_server_log'\nmax_calls = 1");
    let options = ["--token-file", "tokens", "--store", "history.db"];
    let (first, second) =
        (Listening::wrap_demo(&sandbox, &options), Listening::wrap_demo(&sandbox, &options));
    let (one, two) = ("authorization: Bearer first-token\r\n", "authorization: Bearer second-token\r\n");
    let log = first.call(one, "read_server_log", json!({}));
    let id = json!({"id": log["_meta"]["toolsight/observation"]["id"]});
    assert_eq!(status(&second.call(one, "shop_read_result", id.clone())), "partial");
    assert_eq!(status(&second.call(two, "shop_read_result", id)), "not_found");
    assert_eq!(status(&second.call(one, "read_server_log", json!({}))), "denied");
    assert_eq!(status(&second.call(two, "read_server_log", json!({}))), "partial");
}

#[cfg(unix)]
#[test]
fn a_token_from_the_environment_guards_us_and_is_kept_from_the_server() {
    let sandbox = Sandbox::new();
    let script = "echo \"[$TOOLSIGHT_TOKEN]\" > seen; exec \"$0\" demo-server";
    let mut command =
        sandbox.command(&["wrap", "--listen", "127.0.0.1:0", "--", "sh", "-c", script, TOOLSIGHT]);
    command.env("TOOLSIGHT_TOKEN", "the-token");
    let proxy = Listening::start(command);
    let call = ["call", "list_refunds", "--format", "json", "--url", &proxy.url()];
    let refused = sandbox.run(&call);
    assert_eq!(refused.code, 3);
    assert!(refused.stdout.contains("give a valid one with --header"), "{refused:?}");
    let mut command = sandbox.command(&[&call[..], &["--header", "Authorization: Bearer ${KEY}"]].concat());
    let output = command.env("KEY", "the-token").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""ok":true"#), "{output:?}");
    assert_eq!(std::fs::read_to_string(sandbox.path("seen")).unwrap(), "[]\n");
}

#[test]
fn a_proxy_from_the_environment_is_used() {
    let (sandbox, proxy) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = sandbox.command(&["call", "any", "--url", "https://mcp.invalid/mcp"]);
    for name in ["NO_PROXY", "no_proxy", "https_proxy", "ALL_PROXY", "all_proxy"] {
        command.env_remove(name);
    }
    let child =
        command.env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap())).spawn().unwrap();
    let line = BufReader::new(proxy.accept().unwrap().0).lines().next().unwrap().unwrap();
    assert_eq!(line, "CONNECT mcp.invalid:443 HTTP/1.1");
    drop(proxy);
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().contains("any was not called")
    );
}

#[test]
fn a_wrong_set_up_is_refused_with_its_fix() {
    let (sandbox, taken) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    sandbox.write("empty", "# none yet\n");
    let taken = taken.local_addr().unwrap().to_string();
    for (options, fix) in [
        (&["--listen", "0.0.0.0:0"][..], "set TOOLSIGHT_TOKEN, or give --token-file"),
        (&["--listen", "0", "--token-file", "empty"], "empty holds no token"),
        (&["--listen", "nowhere"], "write a port"),
        (&["--listen", &taken], "cannot listen on"),
        (&["--max-sessions", "3"], "--listen"),
        (&["--url", "http://127.0.0.1/mcp"], "cannot be used with"),
    ] {
        let mut command = sandbox.command(&[&["wrap"], options, &["--", TOOLSIGHT, "demo-server"]].concat());
        let output = command.env_remove("TOOLSIGHT_TOKEN").output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(fix),
            "{output:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn serve_offers_its_tools_and_ends_their_calls_at_shutdown() {
    let sandbox = Sandbox::new();
    let tools = "[tools.greet]\ndescription = 'Greets.'\ncommand = ['echo', 'hello']\n\
        [tools.wait]\ndescription = 'Waits.'\ncommand = ['sh', '-c', 'touch began; sleep 600']";
    sandbox.write("toolsight.toml", tools);
    let mut proxy = Listening::start(sandbox.command(&["serve", "--listen", "0", "--shutdown-grace", "0"]));
    for headers in [proxy.session(), String::new()] {
        assert!(proxy.call(&headers, "greet", json!({}))["content"].to_string().contains("hello"));
    }
    let result = std::thread::scope(|scope| {
        let call = scope.spawn(|| proxy.call("", "wait", json!({})));
        while !sandbox.path("began").exists() && !call.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        proxy.terminate();
        call.join().unwrap()
    });
    assert_eq!(status(&result), "unavailable");
    assert!(proxy.child.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn an_audit_over_http_finds_the_lies_and_its_cases_run_there() {
    let sandbox = Sandbox::new();
    let audit = |server: &Listening, more: &[&str]| {
        sandbox.run(&[&["audit", "--only", "--tool", "get_contact", "--url", &server.url()], more].concat())
    };
    assert_eq!(audit(&Listening::wrap_demo(&sandbox, &[]), &[]).code, 0);
    let bare = Listening::wrap_demo(&sandbox, &["--dry-run"]);
    let found = audit(&bare, &["--write"]);
    assert!(found.code == 1 && found.stdout.contains("error[success-for-missing] get_contact"), "{found:?}");
    assert!(sandbox.run(&["test"]).stdout.ends_with("1 passed, 0 failed\n"));
}
