//! `install --remote`.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{read, round_trip, succeed};
use crate::support::Sandbox;

/// Nothing listens here.
const DOWN: &str = "http://127.0.0.1:1/mcp";

fn installed(file: &str, entry: &Value) -> (Value, String) {
    let (text, report) = round_trip(file, &json!({"mcpServers": {"a": entry}}).to_string(), "--remote");
    (serde_json::from_str::<Value>(&text).unwrap()["mcpServers"]["a"].take(), report)
}

#[test]
fn an_entry_becomes_a_local_one_with_no_other_keys_and_its_headers_in_variables() {
    let headers = json!({"Authorization": "Bearer ${KEY}"});
    let (entry, _) = installed(".mcp.json", &json!({"type": "http", "url": DOWN, "headers": headers}));
    let mut keys: Vec<_> = entry.as_object().unwrap().keys().collect();
    keys.sort();
    assert_eq!(keys, ["args", "command", "env", "type"]);
    assert_eq!((&entry["type"], &entry["env"]), (&json!("stdio"), &headers));
    assert_eq!(entry["args"].as_array().unwrap()[6..9], ["--url", DOWN, "--header-env=Authorization"]);
}

#[test]
fn codex_passes_on_the_token_and_the_proxy_settings() {
    let codex = format!(
        "[mcp_servers.a]\nurl = '{DOWN}'\nbearer_token_env_var = 'T'\n\n[mcp_servers.a.http_headers]\nRegion = 'eu'\n"
    );
    let (installed, _) = round_trip("config.toml", &codex, "--remote");
    for part in [
        r#""--header-env=Region", "--header=Authorization: Bearer ${T}""#,
        "\nenv_vars = ['T', \"TOOLSIGHT_STORE\"",
        "\"HTTPS_PROXY\"",
        "[mcp_servers.a.env]\nRegion = 'eu'",
    ] {
        assert!(installed.contains(part), "{part} in {installed}");
    }
    let dotted = format!("[mcp_servers.a]\nurl = '{DOWN}'\nhttp_headers.Key = 'a'\nhttp_headers.B = 'b'\n");
    assert_eq!(round_trip("config.toml", &dotted, "--remote").0, dotted);
}

#[test]
fn a_server_that_may_live_on_the_hosts_login_is_left_alone() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let guarded = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let refusal = "HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Bearer\r\nConnection: close\r\n";
            let _ = write!(stream, "{refusal}Content-Length: 0\r\n\r\n");
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    for (entry, reason) in [
        (json!({"url": guarded}), "run `toolsight login`"),
        (json!({"url": guarded, "headers": {"X-Api-Key": "k"}}), "run `toolsight login`"),
        (json!({"url": DOWN, "headers": {"Region": "eu"}}), "cannot be reached"),
        (json!({"url": DOWN, "oauth": {}}), "login settings"),
    ] {
        let (after, report) = installed(".mcp.json", &entry);
        assert!(after == entry && report.contains(reason), "{report}");
    }
    let (keyed, _) = installed(".mcp.json", &json!({"url": DOWN, "headers": {"X-Api-Key": "k"}}));
    assert_eq!(keyed["command"], "/bin/toolsight");
}

#[test]
fn an_entry_that_the_first_release_wrapped_comes_back() {
    let sandbox = Sandbox::new();
    let ours = format!(
        "command = 'toolsight'\nargs = ['wrap', '--name=a', '--budget', '9000b', '--timeout', '295', '--url', '{DOWN}']"
    );
    sandbox.write("a.toml", format!("[mcp_servers.a]\ntoolsight_url = '{DOWN}'\n{ours}\n"));
    succeed(&sandbox, "uninstall --file a.toml");
    assert_eq!(read(&sandbox, "a.toml"), format!("[mcp_servers.a]\nurl = '{DOWN}'\n"));
}
