use std::io::{BufRead, BufReader};

use super::*;

#[test]
fn log_lists_the_latest_calls_last_and_filters_them() {
    let sandbox = Sandbox::new();
    for (tool, text) in
        [("get", r#"{"id": 7}"#), ("search", "Error: connection refused"), ("logs", &long_log())]
    {
        observe(&sandbox, tool, text);
    }
    let tools = |options| log(&sandbox, options).iter().map(|call| call["tool"].clone()).collect::<Vec<_>>();
    assert_eq!(tools(&[]), ["get", "search", "logs"]);
    assert_eq!(tools(&["--status", "ok,partial", "--since", "1h"]), ["get", "logs"]);
    assert_eq!(tools(&["--until", "2020-01-31"]), [""; 0]);
    assert_eq!(tools(&["--cut"]), ["logs"]);
    assert_eq!(log(&sandbox, &["--failed", "--search", "REFUSED"])[0]["hidden_failure"], true);
    let last = sandbox.run(&["log", "-n", "1"]);
    assert!(
        last.stdout.contains("partial") && last.stdout.lines().count() == 1 && last.stderr.contains("--all")
    );
    for wrong in [["--status", "fine"], ["--since", "soon"], ["--slower-than", "500"], ["--store", "none"]] {
        assert_eq!(sandbox.run(&[&["log"], &wrong[..]].concat()).code, 2, "{wrong:?}");
    }
}

#[test]
fn follow_prints_calls_as_they_come() {
    let sandbox = Sandbox::new();
    let first = observe(&sandbox, "get", "1");
    let mut follower = sandbox.command(&["log", "--follow", "--tool", "get"]).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let earlier = lines.next();
    observe(&sandbox, "other", "2");
    let second = observe(&sandbox, "get", "3");
    let later = lines.next();
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert!(earlier.unwrap().contains(&first) && later.unwrap().contains(&second));
}

#[test]
fn show_explains_a_verdict_by_its_signals() {
    let sandbox = Sandbox::new();
    let id = observe(&sandbox, "list_pots", r#"{"ok":false,"error":"no access"}"#);
    let shown = sandbox.run(&["show", &id]).stdout;
    let signals = Vec::from_iter(shown.lines().filter_map(|line| line.strip_prefix("signal    ")));
    assert_eq!(
        signals,
        [
            r#"strong failure from error-flag: "ok": false"#,
            r#"strong failure from error-field: "error": "no access""#
        ]
    );
}

#[test]
fn show_tells_unknown_from_expired() {
    let sandbox = Sandbox::new();
    let id = observe(&sandbox, "logs", &long_log());
    assert!(sandbox.run(&["show", &id]).stdout.contains("more; add --full"));
    assert!(sandbox.run(&["show", &id, "--full"]).stdout.contains("request 2500 served"));
    assert!(sandbox.run(&["prune"]).stdout.starts_with("Removed 0 calls"));
    assert!(sandbox.run(&["prune", "--all"]).stdout.starts_with("Removed 1 call "));
    for (id, word) in [(&*id, "has expired"), ("other", "is unknown")] {
        let done = sandbox.run(&["show", id]);
        assert!(done.code == 1 && done.stderr.contains(word), "{done:?}");
    }
}

#[test]
fn stats_count_reading_back_against_the_tokens_saved() {
    let sandbox = Sandbox::new();
    let id = observe(&sandbox, "logs", &long_log());
    let stats = || sandbox.run(&["stats", "--format", "json"]).json();
    let saved = stats()["tokens_saved"].as_i64().unwrap();
    sandbox.run(&["read", &id, "--budget", "none"]);
    let after = stats();
    assert_eq!((&after["calls"], &after["read_backs"]), (&json!(1), &json!(1)));
    assert_eq!(after["tokens_saved"], saved - after["tokens_read_back"].as_i64().unwrap());
    assert!(saved > 0 && after["tokens_saved"].as_i64() < Some(0), "{after}");
    let table = sandbox.run(&["stats"]).stdout;
    assert!(table.contains("1 read-back took about") && !table.contains("-,"), "{table}");
}

#[test]
fn tool_text_cannot_control_the_terminal() {
    let sandbox = Sandbox::new();
    let hostile = "Error: \u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}gone";
    let id = observe(&sandbox, hostile, hostile);
    for command in [&["log"][..], &["show", &id], &["stats"]] {
        for format in ["text", "json"] {
            let printed = sandbox.run(&[command, &["--format", format]].concat()).stdout;
            assert!(
                printed.contains("title")
                    && !printed.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}'])
            );
        }
    }
    assert_eq!(log(&sandbox, &[])[0]["tool"], hostile);
}

#[test]
fn reading_makes_no_history_and_none_keeps_none() {
    let sandbox = Sandbox::new();
    sandbox.pipe(&["observe", "--store", "none"], "1");
    for command in ["log", "stats", "export", "prune"] {
        let done = sandbox.run(&[command]);
        assert!(done.code == 0 && done.stderr.contains("there is no history at"), "{done:?}");
    }
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_history() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.pipe(&["observe", "--store", "new/calls.db"], "1");
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("new"), mode("new/calls.db")], [0o700, 0o600]);
}

/// The file must never be made again: it stands for the histories that users have.
#[test]
fn a_file_of_format_1_reads_as_it_did() {
    let sandbox = Sandbox::new();
    let fixture =
        |name| std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/history").join(name);
    std::fs::copy(fixture("format-1.db"), sandbox.path("old.db")).unwrap();
    let lines = std::fs::read_to_string(fixture("format-1.jsonl")).unwrap();
    let run = |command: &[&str]| sandbox.run(&[command, &["--store", "old.db"]].concat()).stdout;
    let ids =
        log(&sandbox, &["--store", "old.db"]).into_iter().map(|call| call["id"].as_str().unwrap().to_owned());
    let shown: Vec<_> = ids.take(2).map(|id| run(&["show", &id])).collect();
    insta::assert_snapshot!(
        [run(&["log"]), run(&["log", "--search", "REFUSED"]), run(&["stats"]), shown.join("\n")].join("\n")
    );
    assert_eq!(run(&["export"]), lines);

    sandbox.pipe(&["import", "--store", "new.db"], &lines);
    assert_eq!(sandbox.run(&["export", "--store", "new.db"]).stdout, lines);
}
