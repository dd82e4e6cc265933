//! What only Windows has: batch files, `cmd.exe`, job objects and drive letters.
#![cfg(windows)]

use std::os::windows::process::CommandExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{HISTORY, Sandbox, TOOLSIGHT};
use crate::wrap::Session;

/// Writes a batch file, in which `%TOOLSIGHT%` is the command under test.
fn batch(sandbox: &Sandbox, name: &str, lines: &[&str]) -> String {
    let program = std::path::absolute(TOOLSIGHT).unwrap();
    let text = format!("@echo off\r\nset TOOLSIGHT=\"{}\"\r\n{}\r\n", program.display(), lines.join("\r\n"));
    sandbox.write(name, text).to_str().unwrap().to_owned()
}

#[test]
fn run_shows_the_output_and_passes_the_exit_code_on() {
    let sandbox = Sandbox::new();
    let script =
        batch(&sandbox, "my tools/make.cmd", &["echo building %1", "echo gave up 1>&2", "exit /b 7"]);
    let done = sandbox.run(&["run", "--", &script, "a&b"]);
    let parts = ["Exit code 7.", "building \"a&b\"", "gave up"];
    assert!(done.code == 7 && parts.iter().all(|part| done.stdout.contains(part)), "{done:?}");
    assert!(sandbox.run(&["log"]).stdout.contains("make"));
    assert!(sandbox.path(HISTORY).is_file());
    assert_eq!(sandbox.run(&["run", "--", "no-such-program"]).code, 127);
}

#[test]
fn a_server_that_is_a_batch_file_is_found_on_the_path_as_npx_is() {
    let sandbox = Sandbox::new();
    batch(&sandbox, "node js/npx.cmd", &["%TOOLSIGHT% %*"]);
    sandbox.write("node js/npx", "#!/bin/sh");
    let mut call = sandbox.command(&["call", "get_contact", "id=4821", "--", "npx", "demo-server"]);
    let output = call.env("PATH", sandbox.path("node js")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("status=\"not_found\""), "{output:?}");
}

#[test]
fn the_child_of_a_command_that_times_out_is_ended() {
    let sandbox = Sandbox::new();
    // The grandchild holds the history open, so that it cannot be deleted, and never ends by itself.
    let script = batch(&sandbox, "hang.cmd", &["%TOOLSIGHT% ui --listen 0 --store held.db"]);
    sandbox.run(&["run", "--store", "held.db", "--", "cmd", "/c", "exit"]);
    let done = sandbox.run(&["run", "--timeout", "10", "--", &script]);
    assert!(done.stdout.contains("status=\"timeout\"") && done.stdout.contains("http://"), "{done:?}");
    let began = Instant::now();
    while std::fs::remove_file(sandbox.path("held.db")).is_err() {
        assert!(began.elapsed() < Duration::from_secs(30), "the grandchild lives on");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_server_that_cmd_launches_joins_its_hosts_run() {
    let sandbox = Sandbox::new();
    sandbox.configure("[[rules]]\ntool = 'list_refunds'\nmax_calls = 1\nmessage = 'Only once.'");
    let mut direct = Session::start(&sandbox, &["wrap", "--host-run", "--", TOOLSIGHT, "demo-server"]);
    assert!(!direct.call("list_refunds", json!({})).contains("Only once."));
    let line = "%TOOLSIGHT% call list_refunds --host-run -- %TOOLSIGHT% demo-server";
    let output = sandbox.program(&batch(&sandbox, "launch.cmd", &[line]), &[]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("Only once."), "{output:?}");
}

fn hook_line(sandbox: &Sandbox, program: &str) -> String {
    assert_eq!(sandbox.run(&["install", "--yes", "--hook", "--host", "codex", "--program", program]).code, 0);
    let settings: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path(".codex/hooks.json")).unwrap()).unwrap();
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
}

#[test]
fn a_hooks_line_does_not_start_with_a_quote_which_powershell_would_not_run() {
    let line = hook_line(&Sandbox::new(), r"C:\Users\Ada L\toolsight.exe");
    assert_eq!(line, "C:/Users/Ada' L/toolsight.exe' hook --host codex; exit 0");
}

#[test]
fn a_hook_works_when_its_host_falls_back_to_cmd() {
    let sandbox = Sandbox::new();
    sandbox.configure("[[rules]]\ntool = 'Bash'\nrequire = 'false'\nmessage = 'No commands.'");
    let line = hook_line(&sandbox, std::path::absolute(TOOLSIGHT).unwrap().to_str().unwrap());
    let event =
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": {}});
    let event = std::fs::File::open(sandbox.write("event.json", event.to_string())).unwrap();
    let output = sandbox.program("cmd", &["/c"]).raw_arg(line).stdin(event).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("No commands."), "{output:?}");
}

#[test]
fn doctor_starts_a_command_line_with_backslashes() {
    let sandbox = Sandbox::new();
    batch(&sandbox, "bin/shop.cmd", &["%TOOLSIGHT% demo-server"]);
    let servers = json!({"mcpServers": {"shop": {"command": r"bin\shop.cmd --stdio"}}});
    sandbox.write(".cursor/mcp.json", servers.to_string());
    assert_eq!(sandbox.run(&["install", "--yes"]).code, 0);
    let done = sandbox.run(&["doctor"]);
    assert!(done.code == 0 && done.stdout.contains("ok     shop: "), "{done:?}");
}
