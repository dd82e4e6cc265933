//! `install --check`, on real servers.

use serde_json::{Value, json};

use super::{run, succeed};
use crate::support::{Finished, Sandbox, TOOLSIGHT};

fn check(sandbox: &Sandbox, servers: Value) -> Finished {
    sandbox.write("app/.cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    succeed(sandbox, "install --file app/.cursor/mcp.json");
    run(sandbox, "install --check --file app/.cursor/mcp.json")
}

#[test]
fn an_installed_server_starts() {
    let done = check(&Sandbox::new(), json!({"shop": {"command": TOOLSIGHT, "args": ["demo-server"]}}));
    assert!(done.code == 0 && done.stdout.contains("  ok     shop: "), "{done:?}");
    assert!(done.stdout.ends_with(" tools\nWrapped servers that work: 1 of 1.\n"), "{done:?}");
}

#[test]
fn nothing_to_check_is_no_pass() {
    let done = check(&Sandbox::new(), json!({"far": {"url": "https://example.com"}}));
    assert!(done.code == 1 && done.stdout.contains("skip   far: it is not wrapped"), "{done:?}");
}

#[cfg(unix)]
#[test]
fn each_server_gets_its_env_and_cwd_and_its_own_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("app/bin/start", "exec \"$SERVER\" demo-server");
    let env = json!({"SERVER": TOOLSIGHT, "KEY": "SECRET-0123"});
    let done = check(
        &sandbox,
        json!({
            "script": {"command": "/bin/sh", "args": ["start"], "cwd": "${workspaceFolder}/bin", "env": env},
            "line": {"command": "/bin/sh bin/start", "env": env},
            "missing": {"command": "/no/such/server", "args": ["SECRET"]},
            "crash": {"command": "/bin/sh", "args": ["-c", "echo bad key $KEY >&2; exit 3"], "env": env},
            "prompt": {"command": "a", "env": {"KEY": "${input:key}"}},
        }),
    );
    assert_eq!(done.code, 1);
    for expected in [
        "ok     script",
        "ok     line",
        "FAILED missing: toolsight: no answer from the server: `/no/such/server` could not be started",
        "FAILED crash",
        "bad key [redacted]",
        "skip   prompt: only its host can fill in ${input:key}",
        "2 of 4.",
    ] {
        assert!(done.stdout.contains(expected), "{expected} in {}", done.stdout);
    }
    assert!(!done.stdout.contains("SECRET"), "{done:?}");
}
