#![cfg(unix)]

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Sandbox;

fn script(sandbox: &Sandbox, options: &[&str], line: &str) -> (i32, Value) {
    let finished = sandbox.run(&[&["run", "--format", "json"], options, &["--", "sh", "-c", line]].concat());
    (finished.code, finished.json())
}

fn text(observation: &Value) -> &str {
    observation["text"].as_str().unwrap()
}

#[test]
fn exit_one_from_grep_and_diff_is_an_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "clay\n");
    sandbox.write("b", "glaze\n");
    let grep = sandbox.run(&["run", "--", "grep", "kiln", "a"]);
    assert_eq!(grep.code, 1);
    assert!(grep.stdout.starts_with(r#"<observation tool="grep" status="empty""#), "{grep:?}");
    let diff = sandbox.run(&["run", "--", "diff", "a", "b"]);
    assert_eq!(diff.code, 1);
    assert!(diff.stdout.contains("Exit code 1.") && diff.stdout.contains("> glaze"), "{diff:?}");
}

#[test]
fn exit_code_and_stderr_are_shown() {
    let (code, observation) = script(&Sandbox::new(), &[], "echo half; echo gave up >&2; exit 7");
    assert_eq!((code, &observation["error"]["code"]), (7, &"7".into()));
    assert!(
        ["Exit code 7.", "half", "gave up"].iter().all(|part| text(&observation).contains(part)),
        "{observation}"
    );
}

#[test]
fn a_pipeline_does_not_hide_its_first_failure() {
    let (code, observation) = script(&Sandbox::new(), &[], "LC_ALL=C cat gone | wc -l");
    assert_eq!(
        (code, &observation["status"], &observation["effect"]),
        (1, &"not_found".into(), &"none".into())
    );
}

#[test]
fn output_is_cleaned_and_decoded_and_says_so() {
    let sandbox = Sandbox::new();
    let (_, coloured) = script(&sandbox, &[], r"printf '10%%\r50%%\r\033[32mdone\033[0m\n'");
    assert_eq!(coloured["data"], "done\n");
    let (_, wide) = script(&sandbox, &[], r"printf '\377\376Z\000o\000\353\000'");
    assert_eq!(wide["data"], "Zoë");
    assert!(text(&wide).contains("UTF-16LE"), "{wide}");
}

#[test]
fn piped_input_reaches_the_command() {
    let finished = Sandbox::new().pipe(&["run", "--format", "json", "--", "sort"], "b\na\n");
    assert_eq!(finished.json()["data"], "a\nb\n");
}

#[test]
fn a_deadline_keeps_the_output_and_ends_the_whole_group() {
    let sandbox = Sandbox::new();
    // Reading the pipe ends only when the grandchild that holds it open is gone.
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("alive")).status().unwrap().success());
    let alive = sandbox.path("alive");
    let reader = std::thread::spawn(move || std::fs::read(alive).unwrap());
    let (code, observation) =
        script(&sandbox, &["--timeout", "3"], "echo started; trap '' TERM; sleep 600 >alive & wait");
    assert_eq!(
        (code, &observation["status"], &observation["data"]),
        (3, &"timeout".into(), &"started\n".into())
    );
    assert_eq!((&observation["effect"], &observation["retryable"]), (&"unknown".into(), &false.into()));
    reader.join().unwrap();
}

#[test]
fn the_exit_code_is_the_commands_own() {
    let sandbox = Sandbox::new();
    sandbox.write("plain", "no program");
    for line in ["test -d .", "test 1 = 2", "true", "exit 2", "exit 200", "kill -TERM $$", "echo a | grep b"]
    {
        let bare = sandbox.shell(&format!("sh -c '{line}'; exit $?")).output().unwrap().status.code();
        assert_eq!(Some(script(&sandbox, &[], line).0), bare, "{line}");
    }
    assert_eq!(sandbox.run(&["run", "--", "./plain"]).code, 126);
}

#[test]
fn a_command_that_stops_gracefully_at_its_deadline_has_timed_out() {
    let (code, observation) =
        script(&Sandbox::new(), &["--timeout", "2"], "trap 'exit 0' TERM; echo started; sleep 600 & wait");
    assert_eq!((code, &observation["status"]), (3, &"timeout".into()));
}

/// Waits for a file that a command makes, and gives its text.
fn wait_for(sandbox: &Sandbox, name: &str) -> String {
    let started = Instant::now();
    loop {
        match std::fs::read_to_string(sandbox.path(name)) {
            Ok(text) if text.ends_with('\n') => return text,
            _ => assert!(started.elapsed() < Duration::from_secs(60), "{name} never came"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn send(signal: &str, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn a_background_process_lives_on_and_may_still_print() {
    let sandbox = Sandbox::new();
    let job = "(until [ -e go ]; do sleep 0.1; done; echo late; echo late >&2; echo > lived) & echo done";
    let (code, observation) = script(&sandbox, &[], job);
    assert_eq!((code, &observation["data"]), (0, &"done\n".into()));
    assert!(text(&observation).contains("running in the background"), "{observation}");
    sandbox.write("go", "");
    wait_for(&sandbox, "lived");
}

#[test]
fn a_signal_reaches_the_command_which_decides_how_to_end() {
    for signal in ["TERM", "USR1"] {
        let sandbox = Sandbox::new();
        let line =
            format!("trap 'sleep 1; echo tidied; exit 9' {signal}; echo > up; while sleep 0.1; do :; done");
        let child = sandbox.command(&["run", "--", "sh", "-c", &line]).process_group(0).spawn().unwrap();
        wait_for(&sandbox, "up");
        send(signal, &child);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(9), "{signal}");
        assert!(String::from_utf8(output.stdout).unwrap().contains("\ntidied\n"));
    }
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let sandbox = Sandbox::new();
    let line = "exec nohup toolsight run -- sh -c 'echo > up; read word; kill -HUP $$; echo $word'";
    let mut child = sandbox.shell(line).stdin(std::process::Stdio::piped()).spawn().unwrap();
    wait_for(&sandbox, "up");
    send("HUP", &child);
    child.stdin.take().unwrap().write_all(b"survived\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && String::from_utf8(output.stdout).unwrap().contains("\nsurvived\n"));
}

#[test]
fn a_missing_program_is_an_observation() {
    let finished = Sandbox::new().run(&["run", "--format", "json", "--", "no-such-program-here"]);
    let observation = finished.json();
    assert_eq!(
        (finished.code, &observation["status"], &observation["effect"]),
        (127, &"error".into(), &"none".into())
    );
}

#[test]
fn a_recorded_call_may_carry_its_servers_stderr() {
    let call = r#"{"kind":"mcp","tool":"list_projects","response":{"result":{"content":[{"type":"text","text":"[]"}]},"stderr":"ERROR Unauthorized (401)"}}"#;
    assert_eq!(Sandbox::new().pipe(&["observe", "--jsonl"], call).json()["status"], "unauthorized");
}

#[test]
fn a_carriage_return_drops_only_progress() {
    let shown = |output: &str| Sandbox::new().pipe(&["run", "--format", "json", "--", "cat"], output).json();
    for data in ["a,b\rc,d\n", "a,5%\rb,6%\r", "Rates\rup 5%\rdown 2%\n", "25/12/2026\r26/12/2026\n"] {
        let observation = shown(data);
        assert!(observation["data"] == data && !text(&observation).contains("removed"), "{observation}");
    }
    for progress in
        ["Got:  9% (1/11)\r", "\r[1/2] a\r[2/2] b\r", "⠋ wait\r⠙ wait\r", "Wait...\r", "a\r\x1b[K"]
    {
        assert_eq!(shown(&format!("a\rb\n{progress}done\n"))["data"], "a\rb\ndone\n", "{progress:?}");
    }
}
