//! `toolsight scan`: its report, and what it does on request.

mod readers;
mod samples;

use samples::{TASK, TIME, claude_code, every_format, step, steps};
use serde_json::json;

use crate::support::Sandbox;

const EXPECTED: [&str; 3] =
    ["hidden_failure get_contact", "unread_rest list_orders", "unrepaired_write issue_refund"];

/// Each finding's kind and tool, sorted.
fn findings(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let finished = sandbox.run(&[&["scan", "--format", "json"], arguments].concat());
    assert_eq!((finished.code, &*finished.stderr), (0, ""));
    let named = |it: &serde_json::Value| format!("{} {}", it["kind"], it["tool"]).replace('"', "");
    let mut findings = Vec::from_iter(finished.json_lines().iter().map(named));
    findings.sort();
    findings
}

fn summary(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let finished = sandbox.run(&[&["scan"], arguments].concat());
    finished.stdout.lines().next().unwrap_or(&finished.stderr).to_owned()
}

fn with_run(steps: &[samples::Step]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("run.jsonl", claude_code("s1", steps));
    sandbox
}

#[test]
fn the_report_in_each_format() {
    let log = String::from_iter((0..3000).map(|line| format!("INFO kiln {line} is warm\n")));
    let failing = "--- FAIL: TestKiln (0.00s)\nFAIL\nFAIL\tshop/kiln\t0.01s";
    let commands = vec![
        step("l", "Bash", json!({"command": "cat kiln.log"}), &log, false),
        step("t", "Bash", json!({"command": "cd kiln && go test ./... 2>&1 | tail"}), failing, false),
        step("u", "Bash", json!({"command": "go test ./..."}), &format!("Exit code 1\n{failing}"), true),
    ];
    let sandbox = with_run(&[commands, steps()].concat());
    for format in ["text", "markdown", "json"] {
        insta::assert_snapshot!(format, sandbox.run(&["scan", "run.jsonl", "--format", format]).stdout);
    }
    assert_eq!(sandbox.run(&["install", "--hook", "--yes"]).code, 0);
    assert!(!sandbox.run(&["scan", "run.jsonl"]).stdout.contains("install --hook"));
}

#[test]
fn secrets_are_masked_and_a_tools_text_stays_text() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let error = format!("Error: \u{1b}[2J`<b>|{token} and hunter2-kiln were refused");
    let arguments = json!({"url": format!("https://example.com/?key={token}"), "password": "hunter2-kiln"});
    let sandbox = Sandbox::new();
    let run = claude_code("s1", &[step("a", "create_hook", arguments, &error, false)]);
    sandbox.write("run.jsonl", run.replace(samples::ANSWER, &format!("I used {token}.")));
    for format in ["text", "markdown", "json"] {
        let report = sandbox.run(&["scan", "run.jsonl", "--format", format, "--import"]).stdout;
        assert!(report.contains("I used [masked]") && report.contains("were refused"), "{report}");
        assert!(
            !report.contains(['\u{1b}']) && !report.contains("a1B2") && !report.contains("hunter2"),
            "{report}"
        );
        assert!(format != "markdown" || !report.contains("<b>"), "{report}");
        assert!(format != "markdown" || report.contains("were refused ``\n"), "{report}");
    }
    let history = sandbox.run(&["export"]).stdout;
    assert!(history.contains("were refused") && !history.contains("a1B2") && !history.contains("hunter2"));
}

#[test]
fn a_secret_is_masked_where_a_quote_cuts_it_or_the_agent_repeats_it() {
    let cut = |words: usize| {
        let error = format!("Error: {}ghp_{}", "word ".repeat(words), "a1B2".repeat(9));
        step(&words.to_string(), "get_pot", json!({ "id": words }), &error, false)
    };
    let login = step("l", "log_in", json!({"password": "hunter2-kiln"}), "Welcome.", false);
    let run = claude_code("s1", &[vec![login], Vec::from_iter((88..100).map(cut)), steps()].concat());
    let sandbox = Sandbox::new();
    sandbox.write("run", run.replace(samples::ANSWER, "I used hunter2-kiln, and DB_PASSWORD=glaze77."));
    let report = sandbox.run(&["scan", "run", "--format", "json"]).stdout;
    assert!(report.contains("I used [masked], and DB_PASSWORD=[masked]"), "{report}");
    assert!(report.contains("word [masked]") && !report.contains("ghp_"), "{report}");
}

#[test]
fn a_failure_counts_under_the_program_that_it_is_about() {
    for (line, output, program) in [
        ("npm run lint -- --fix | tail", "npm error code 1", "npm run lint"),
        ("go vet ./... | grep -P x", "grep: invalid option -- P", "grep"),
        ("go vet; ls *.log", "(eval):1: no matches found: *.log", "ls"),
        ("git branch -D a; rm -r a", "error: branch 'a' not found", "git branch"),
        ("git add .; git push | tail", "git: 'push' failed\nfatal: no remote", "git push"),
    ] {
        let sandbox = with_run(&[step("a", "Bash", json!({ "command": line }), output, false)]);
        assert_eq!(
            sandbox.run(&["scan", "run.jsonl", "--format", "json"]).json_lines()[0]["program"],
            program
        );
    }
}

#[test]
fn a_job_fails_only_on_the_chosen_kinds_and_times() {
    let sandbox = with_run(&steps());
    let code = |arguments: &[&str]| sandbox.run(&[&["scan", "run.jsonl"], arguments].concat()).code;
    assert_eq!(code(&[]), 0);
    assert_eq!(code(&["--fail-on", "write_in_doubt,repeated_failure"]), 0);
    assert_eq!(code(&["--fail-on", "write_in_doubt,unread_rest"]), 1);
    assert_eq!(code(&["--fail-on", "any", "--since", "2026-03-09"]), 1);
    assert_eq!(code(&["--fail-on", "any", "--since", "2026-03-10"]), 0);
    assert_eq!(code(&["--fail-on", "lies"]), 2);
    assert!(summary(&sandbox, &["run.jsonl", "--since", "2026-03-10"]).ends_with("no tool call since then."));
}

#[test]
fn an_import_keeps_the_times_adds_nothing_twice_and_outlasts_retention() {
    let sandbox = with_run(&steps()[..2]);
    let import = || sandbox.run(&["scan", "run.jsonl", "--import"]).stderr;
    assert_eq!(import(), "toolsight: Imported 2 calls and 2 events.\n");
    sandbox.write("run.jsonl", claude_code("s1", &steps()));
    assert!(import().starts_with("toolsight: Imported 1 call. Left out 2"));
    assert!(import().starts_with("toolsight: Imported 0 calls. Left out 3"));
    assert!(sandbox.run(&["prune"]).stdout.starts_with("Removed 0 calls"));
    let history = sandbox.run(&["export"]).json_lines();
    assert_eq!((history.len(), &history[0]["text"]), (5, &json!(TASK)));
    assert!(history.iter().all(|it| it["run"] == "claude-code:s1" && it.to_string().contains(&TIME[..19])));
    let hidden = sandbox.run(&["log", "--hidden", "--server", "shop", "--format", "json"]).json();
    assert_eq!(hidden["tool"], "get_contact");
    assert!(sandbox.run(&["prune", "--older-than", "1d"]).stdout.starts_with("Removed 3 calls"));
}

#[test]
fn each_format_is_imported_once() {
    for (name, text, _) in every_format() {
        let sandbox = Sandbox::new();
        sandbox.write("run", text);
        for expected in ["Imported 3 calls and", "Imported 0 calls. Left out 3"] {
            let said = sandbox.run(&["scan", "run", "--import"]).stderr;
            assert!(said.contains(expected), "{name}: {said}");
        }
    }
}

#[test]
fn the_written_contract_names_a_failure_that_the_scan_did_not_see() {
    let missing = |id: &str| {
        step(id, "get_contact", json!({ "id": id }), &format!("Error: contact {id} was not found"), false)
    };
    let sandbox = with_run(&[
        missing("c4821"),
        missing("c1234"),
        step("ok", "get_contact", json!({"id": "c7"}), "Ada", false),
    ]);
    assert!(sandbox.run(&["scan", "run.jsonl", "--write"]).stderr.contains("Added 1 contract to"));
    let config = std::fs::read_to_string(sandbox.path("toolsight.toml")).unwrap();
    assert!(sandbox.run(&["scan", "run.jsonl", "--write"]).stderr.contains("nothing to add"), "{config}");
    let observe = |text: &str| {
        let result = json!({"result": {"content": [{"type": "text", "text": text}]}});
        let call =
            json!({"kind": "mcp", "tool": "get_contact", "arguments": {"id": "c9999"}, "response": result});
        sandbox.pipe(&["observe", "--jsonl"], call.to_string()).json()
    };
    let told = observe("Error: contact c9999 was not found");
    assert_eq!((&told["status"], &told["basis"]), (&json!("not_found"), &json!("contract")), "{config}");
    assert_eq!(observe("Grace")["status"], "ok");
}
