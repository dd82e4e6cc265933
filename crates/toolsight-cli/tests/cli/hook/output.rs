//! What the model is told of a command's output, in the forms that the real hosts give it.
#![cfg(unix)]

use serde_json::{Value, json};

use super::{after, calls, event, send, with};
use crate::support::Sandbox;

const FAILED_TESTS: &str =
    "FAILED tests/test_kiln.py::test_fire - AssertionError\n1 failed, 240 passed in 0.62s\n";
const READ_ONLY: &str = "fatal: Unable to create '/src/.git/index.lock': Read-only file system\n";

fn note(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

fn source() -> String {
    (1..=2_000).map(|it| format!("def glaze_{it}(pot):\n    return pot.fire({it})\n\n")).collect()
}

/// Codex's answer on a command of which it shows `shown`. Its transcript may have the output and the exit code.
fn codex(sandbox: &Sandbox, id: &str, command: &str, shown: &str, kept: Option<(&str, i32)>) -> Value {
    let item = kept.map_or(
        json!({}),
        |(output, code)| json!({"id": id, "aggregated_output": output, "exit_code": code}),
    );
    let record = json!({"payload": {"type": "item_completed", "item": item}});
    let transcript = sandbox.write("rollout.jsonl", format!("{record}\n"));
    let call = with(event("PostToolUse", id, "Bash", json!({ "command": command })), "tool_response", shown);
    send(sandbox, "codex", with(call, "transcript_path", transcript.to_str()))
}

/// Claude Code's view of a large output.
fn view(sandbox: &Sandbox, options: &[&str], command: &str, output: &str) -> String {
    let result = json!({"stdout": "…", "persistedOutputPath": sandbox.write("output.txt", output)});
    let event = with(after("1", command, ""), "tool_response", result);
    let answer = sandbox.pipe(&[&["hook"], options].concat(), event.to_string()).json();
    answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap().to_owned()
}

/// Runs the command that `text` names, in a shell whose profile has set `PATH` anew.
fn follow(sandbox: &Sandbox, text: &str, more: &str) -> String {
    let command = text.split('`').nth(1).unwrap();
    let done = sandbox.shell(&format!("PATH=/nowhere; {command} {more}")).output().unwrap();
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn a_note_names_its_command_and_no_idle_step() {
    let told = send(&Sandbox::new(), "claude-code", after("1", "pytest -q | tail -2", FAILED_TESTS));
    insta::assert_snapshot!(note(&told), @r#"toolsight reads the result of "pytest -q | tail -2" as error. The exit code is 0, but the output shows a failure."#);
}

#[test]
fn what_is_read_back_of_a_failure_is_no_new_failure() {
    let sandbox = Sandbox::new();
    let page = "<observation tool=\"read\" status=\"ok\">\nOf the 1,337 lines, 1 matched. Shown by number: 1.\n\
        <data>\n1337: ======== 52 failed, 343 passed in 4.17s ========\n</data>\n</observation>\n";
    for program in ["toolsight", "/opt/bin/toolsight"] {
        let command = format!("{program} read abwzpsg6h0d7f2ejq3yzb9 --grep passed");
        assert_eq!(send(&sandbox, "claude-code", after(program, &command, page)), Value::Null);
    }
    assert_eq!(calls(&sandbox), ["claude-code:s claude-code Bash ok"; 2]);
}

#[test]
fn claude_codes_limit_on_a_failure_is_counted_in_bytes() {
    let is_told = |letter: &str, cut: usize| {
        let half = letter.repeat(5_000);
        let error = format!("Exit code 1\n{half}\n\n... [{cut} characters truncated] ...\n\n{half}");
        let event = event("PostToolUseFailure", "1", "Bash", json!({"command": "make"}));
        note(&send(&Sandbox::new(), "claude-code", with(event, "error", error))).contains("not its end")
    };
    // In the second, only the middle has wider characters.
    assert_eq!(
        [("a", 20_012), ("a", 19_400), ("é", 5_012), ("窯", 12)].map(|(it, cut)| is_told(it, cut)),
        [true; 4]
    );
    assert_eq!([("a", 9_000), ("é", 100), ("a", 70_000)].map(|(it, cut)| is_told(it, cut)), [false; 3]);
}

#[test]
fn the_model_is_left_free_to_ask_out_of_codexs_sandbox() {
    let sandbox = Sandbox::new();
    let stopped = codex(&sandbox, "1", "git commit", READ_ONLY, None);
    assert_eq!(note(&stopped), r#"toolsight reads the result of "git commit" as a failure."#);
    let piped = codex(&sandbox, "2", "git commit 2>&1 | tail", READ_ONLY, Some((READ_ONLY, 0)));
    assert_eq!(note(&piped), r#"toolsight reads the result of "git commit 2>&1 | tail" as a failure."#);
    assert_eq!(codex(&sandbox, "3", "git commit", READ_ONLY, Some((READ_ONLY, 128))), Value::Null);
    let calls = sandbox.run(&["log", "--format", "json"]).json_lines();
    assert_eq!(Vec::from_iter(calls.iter().map(|it| it["hidden_failure"] == true)), [false, true, false]);
}

#[test]
fn a_command_that_the_host_has_ended_needs_no_word() {
    let output =
        "<shell_metadata>\nshell tool terminated command after exceeding timeout 1000 ms.\n</shell_metadata>";
    let event = json!({
        "event": "after", "sessionID": "s", "tool": "bash", "args": {"command": "pytest"},
        "result": {"output": output, "metadata": {"exit": null}},
    });
    let sandbox = Sandbox::new();
    assert_eq!(send(&sandbox, "opencode", event), Value::Null);
    assert_eq!(calls(&sandbox), ["opencode:s opencode bash timeout"]);
}

#[cfg(unix)]
#[test]
fn each_page_names_a_command_that_works_in_codexs_login_shell() {
    let sandbox = Sandbox::new();
    let answer = codex(&sandbox, "1", "cat kiln.py", "def…9 tokens truncated…", Some((&source(), 0)));
    let second = follow(&sandbox, answer["reason"].as_str().unwrap(), "");
    let third = follow(&sandbox, &second, "");
    assert!(second.contains("def glaze_") && third.contains("def glaze_") && second != third, "{second}");
}

#[cfg(unix)]
#[test]
fn each_page_names_the_store() {
    let sandbox = Sandbox::new();
    let mut page = view(&sandbox, &["--store", "my calls.db"], "cat kiln.py", &source());
    for _ in 0..2 {
        let done = sandbox.shell(page.split('`').nth(1).unwrap()).output().unwrap();
        page = String::from_utf8(done.stdout).unwrap();
        assert!(page.contains("def glaze_"), "{page}");
    }
}

#[test]
fn data_that_names_our_command_is_left_as_it_is() {
    let (sandbox, output) = (Sandbox::new(), "Next: run `toolsight read ID`.\nand then rest");
    let view = view(&sandbox, &["--store", "my calls.db"], "cat notes", output);
    assert!(view.contains(&format!("<data>\n{output}\n</data>")), "{view}");
}

#[cfg(unix)]
#[test]
fn a_search_of_what_the_host_has_cut_says_so() {
    let sandbox = Sandbox::new();
    let kept =
        format!("{}... command output truncated for persistence ...\n{FAILED_TESTS}", "ok\n".repeat(99));
    let told = codex(&sandbox, "exec-1", "pytest", "ok…9 tokens truncated…", Some((&kept, 1)));
    assert!(
        note(&told).starts_with(r#"toolsight has kept the start and the end of the result of "pytest"."#)
    );
    let found = follow(&sandbox, note(&told), "--grep test_glaze");
    assert!(found.contains("No match") && found.contains("The host dropped part of this output."), "{found}");
}

#[test]
fn a_view_of_a_success_says_so_and_asks_for_nothing() {
    let view = view(&Sandbox::new(), &[], "cat kiln.py", &source());
    let lines: Vec<_> = view.lines().collect();
    assert_eq!(lines[1], "Exit code 0.");
    assert!(lines[3].starts_with("For what is not shown, run `"), "{view}");
}

#[test]
fn a_first_page_never_displaces_what_a_later_step_printed() {
    let sandbox = Sandbox::new();
    let has_view = |command: &str, code| {
        let kept = source() + " M kiln.py\n";
        let result = json!({"output": " M kiln.py", "metadata": {"exit": code, "outputPath": sandbox.write("out", &kept)}});
        let event = json!({"event": "after", "tool": "bash", "args": {"command": command}, "result": result});
        let under_codex =
            codex(&sandbox, command, command, "…9 tokens truncated… M kiln.py", Some((&kept, code)));
        [under_codex["reason"].is_string(), send(&sandbox, "opencode", event)["view"].is_string()]
    };
    assert_eq!(has_view("cat kiln.py; git status -s", 0), [false; 2]);
    assert_eq!(has_view("cat kiln.py && make", 2), [true; 2]);
    assert_eq!(has_view("cat kiln.py", 0), [true; 2]);
}

#[test]
fn the_history_claims_no_dry_run_and_no_saving_over_the_hosts_own_cut() {
    let sandbox = Sandbox::new();
    view(&sandbox, &[], "cat kiln.py", &source());
    send(&sandbox, "claude-code", after("2", "git commit -qm Fire", ""));
    let log = sandbox.run(&["log"]).stdout;
    assert!(log.contains("git commit") && !log.contains("dry run"), "{log}");
    let stats = sandbox.run(&["stats"]).stdout;
    assert!(stats.contains("About 0 tokens saved and 0 added."), "{stats}");
}
