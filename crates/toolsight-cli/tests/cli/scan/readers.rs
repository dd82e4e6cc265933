//! Each format, and files as they really are.

use serde_json::json;

use super::samples::*;
use super::{EXPECTED, findings, summary};
use crate::support::Sandbox;

#[test]
fn every_format_gives_the_same_findings() {
    for (name, text, has_flags) in every_format() {
        let sandbox = Sandbox::new();
        sandbox.write("run", &text);
        let mut expected = Vec::from(EXPECTED);
        expected.extend((!has_flags).then_some("hidden_failure issue_refund"));
        expected.sort_unstable();
        assert_eq!(findings(&sandbox, &["run"]), expected, "{name}");
        assert!(summary(&sandbox, &["run"]).starts_with("3 calls in 1 run"), "{name}");
        let write = &sandbox.run(&["scan", "run", "--format", "json"]).json_lines()[0];
        assert_eq!(write["closing_words"], ANSWER, "{name}");
        let line = write["line"].as_u64().unwrap() as usize;
        let near = Vec::from_iter(text.lines().skip(line - 1).take(9)).concat();
        assert!(near.contains("the card has expired") || near.contains("issue_refund"), "{name}: {line}");
    }
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let (sandbox, text) = (Sandbox::new(), claude_code("s1", &steps()));
    sandbox.write("run", &text);
    let clean = sandbox.run(&["scan", "run", "--format", "json"]).stdout;
    assert!(clean.contains("Zoë"));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into(),
        utf16,
    ] {
        sandbox.write("run", saved);
        let finished = sandbox.run(&["scan", "run", "--format", "json"]);
        assert_eq!((finished.stdout, &*finished.stderr), (clean.clone(), ""));
    }
}

#[test]
fn a_time_is_the_same_however_it_is_written() {
    let sandbox = Sandbox::new();
    let time_of = |written: &serde_json::Value| {
        sandbox.write("run", json!({"timestamp": written, "messages": chat(&steps())}).to_string());
        sandbox.run(&["scan", "run", "--format", "json"]).json_lines()[0]["timestamp"].clone()
    };
    let spellings = json!(["2026-03-09 15:30:00+01:00", 1_773_066_600, 1.7730666e12, "1773066600000"]);
    for written in spellings.as_array().unwrap() {
        assert_eq!(time_of(written), "2026-03-09T14:30:00.000Z", "{written}");
    }
    assert!(time_of(&json!(12.5)).is_null());
}

#[test]
fn records_longer_than_a_read_are_whole() {
    let sandbox = Sandbox::new();
    let padding = json!({"type": "progress", "data": "é".repeat(700_000)});
    let entries = claude_entries("s1", &steps()).into_iter().enumerate();
    sandbox.write(
        "run",
        lines(
            entries
                .flat_map(|(place, entry)| [Some(entry), (place % 3 == 0).then(|| padding.clone())])
                .flatten(),
        ),
    );
    assert_eq!(findings(&sandbox, &["run"]), EXPECTED);
    assert_eq!(sandbox.run(&["scan", "run", "--format", "json"]).json_lines()[0]["line"], 9);
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_read() {
    let (sandbox, text) = (Sandbox::new(), claude_code("s1", &steps()));
    let (first, rest) = text.split_once('\n').unwrap();
    sandbox.write("runs/torn.jsonl", format!("{}\n{rest}{}", &first[..40], &first[..50]));
    sandbox.write("runs/package.json", r#"{"name": "shop"}"#);
    sandbox.write("runs/old.jsonl.gz", b"\x1f\x8b\x08");
    sandbox.write("runs/notes.txt", "not a transcript");
    let finished = sandbox.run(&["scan", "runs", "--format", "json"]);
    assert_eq!((finished.code, finished.json_lines().len()), (0, 3));
    insta::assert_snapshot!(finished.stderr.replace('\\', "/"), @r"
    toolsight: runs/old.jsonl.gz: it is compressed; unpack it first
    toolsight: runs/package.json: it holds no transcript in a known format
    toolsight: runs/torn.jsonl:1: this record is cut short (and 1 more)
    ");
    for path in ["runs/package.json", "runs/notes.txt", "missing"] {
        let finished = sandbox.run(&["scan", path]);
        assert!(finished.code == 2 && finished.stderr.contains(path), "{finished:?}");
    }
}

#[test]
fn a_conversation_that_recurs_counts_once_and_its_longest_copy_decides() {
    let (sandbox, steps) = (Sandbox::new(), steps());
    let repair = step("d", "issue_refund", json!({"order_id": 512}), "Refunded.", false);
    sandbox.write("runs/1.jsonl", claude_code("s1", &steps[..2]));
    sandbox.write("runs/2.jsonl", claude_code("s1", &steps));
    assert_eq!(findings(&sandbox, &["runs"]), EXPECTED);
    sandbox.write("runs/fork.jsonl", claude_code("s2", &[steps, vec![repair]].concat()));
    assert_eq!(findings(&sandbox, &["runs"]), EXPECTED[..2]);
    assert!(summary(&sandbox, &["runs"]).starts_with("4 calls in 2 runs"));
}

#[test]
fn claude_codes_copy_of_a_message_that_it_sent_is_passed_over() {
    let (sandbox, text) = (Sandbox::new(), claude_code("s1", &steps()));
    sandbox.write("run", &text);
    let clean = sandbox.run(&["scan", "run"]).stdout;
    let entries = claude_entries("s1", &steps());
    let result = entries.iter().find(|it| it["message"]["content"][0]["type"] == "tool_result").unwrap();
    let copy = json!({"type": "api-request-blob", "sessionId": "s1", "message": result["message"]});
    sandbox.write("run", format!("{}\n{copy}\n", text.trim_end()));
    assert_eq!(sandbox.run(&["scan", "run"]).stdout, clean);
}

#[test]
fn claude_code_may_write_a_result_before_its_call() {
    let (sandbox, mut entries) = (Sandbox::new(), claude_entries("s1", &steps()));
    entries.swap(5, 6);
    sandbox.write("run", lines(entries.clone()));
    assert_eq!(findings(&sandbox, &["run"]), EXPECTED);
    sandbox.write("run", lines(entries[..6].to_vec()));
    assert!(sandbox.run(&["scan", "run"]).stdout.contains("run:6: this result's call is not in the file"));
}

#[test]
fn ids_that_recur_do_not_make_calls_the_same() {
    let sandbox = Sandbox::new();
    let down = |text| Step { id: "call_1".into(), ..step("", "get_stock", json!({}), text, false) };
    sandbox.write("runs/1.json", json!(chat(&vec![down("Error: the service is down"); 3])).to_string());
    sandbox.write("runs/2.json", json!(chat(&[down("4")])).to_string());
    sandbox.write("runs/3.jsonl", claude_code("s1", &[down("4")]) + &claude_code("s2", &[down("4")]));
    assert!(summary(&sandbox, &["runs"]).starts_with("6 calls in 4 runs"));
    assert!(findings(&sandbox, &["runs"]).contains(&"repeated_failure get_stock".to_owned()));
}

#[test]
fn a_subagents_calls_count_once_and_its_parent_may_repair_them() {
    let sandbox = Sandbox::new();
    let edit = |id, text, is_error| step(id, "Edit", json!({"file_path": "/kiln.c"}), text, is_error);
    let mut inner = claude_entries("s1", &[edit("e", "String to replace not found in file.", true)]);
    inner.iter_mut().for_each(|entry| entry["isSidechain"] = true.into());
    sandbox.write("runs/s1/subagents/agent-a7.jsonl", lines(inner.clone()));
    let mut outer = claude_entries(
        "s1",
        &[step("t", "Agent", json!({}), "I tried.", false), edit("f", "Updated.", false)],
    );
    outer[2]["toolUseResult"] = json!({"agentId": "a7"});
    sandbox.write("runs/s1.jsonl", lines(outer[..3].to_vec()));
    assert_eq!(findings(&sandbox, &["runs"]), ["unrepaired_write Edit"]);
    let progress =
        inner.iter().map(|entry| json!({"type": "progress", "sessionId": "s1", "data": {"message": entry}}));
    for between in [Vec::new(), progress.collect()] {
        sandbox.write("runs/s1.jsonl", lines([&outer[..2], &between, &outer[2..]].concat()));
        assert_eq!(findings(&sandbox, &["runs"]), [""; 0]);
        assert!(summary(&sandbox, &["runs"]).starts_with("3 calls in 1 run"));
    }
}

#[test]
fn the_words_of_a_host_or_of_toolsight_are_not_the_tools() {
    let sandbox = Sandbox::new();
    let observation = "<observation tool=\"get_contact\" status=\"not_found\">\nNo record.\n<data>\n{}\n</data>\n</observation>";
    let too_large =
        "Error: result (81,234 characters) exceeds maximum allowed tokens. Output has been saved to a.";
    let steps = [
        step(
            "a",
            "Write",
            json!({"file_path": "/a"}),
            "The user doesn't want to proceed with this tool use.",
            true,
        ),
        step(
            "b",
            "Bash",
            json!({"command": "ls"}),
            "a\n<system-reminder>Error: failed</system-reminder>",
            false,
        ),
        step("c", "get_contact", json!({"id": 1}), observation, false),
        step("d", "list_pots", json!({}), "<system-reminder>Error: failed</system-reminder>\n[1]", false),
        step("e", "list_pots", json!({}), too_large, false),
        step(
            "f",
            "list_pots",
            json!({}),
            "[{\"id\":\n\n[OUTPUT TRUNCATED - exceeded 25000 token limit]",
            false,
        ),
    ];
    sandbox.write("run", claude_code("s1", &steps));
    assert_eq!(findings(&sandbox, &["run"]), [""; 0]);
    let report = sandbox.run(&["scan", "run"]).stdout;
    assert!(
        report.contains("1 call failed, 0 of them hidden") && report.contains("1 more had no result"),
        "{report}"
    );
}

#[test]
fn a_command_that_outlasts_its_call_in_codex_is_one_call() {
    let sandbox = Sandbox::new();
    let output =
        |end: &str, text: &str| format!("Chunk ID: 1\nWall time: 1 seconds\nProcess {end}\nOutput:\n{text}");
    let start = step(
        "a",
        "exec_command",
        json!({"cmd": "git push"}),
        &output("running with session ID 7", "fatal: no remote\n"),
        false,
    );
    let poll = step("b", "write_stdin", json!({"session_id": 7}), &output("exited with code 128", ""), false);
    let end = json!({"type": "CommandExecution", "id": start.id, "command": ["git push"], "exit_code": 128, "aggregated_output": "fatal: no remote\n"});
    let mut items = responses(&[start, poll]);
    for _ in 0..2 {
        sandbox.write("run", codex(items.clone()));
        assert!(summary(&sandbox, &["run"]).starts_with("1 call in"));
        let found = sandbox.run(&["scan", "run", "--format", "json"]).json();
        assert_eq!((&found["program"], &found["error"]), (&json!("git push"), &json!("fatal: no remote")));
        items.insert(4, json!({"type": "item_completed", "item": end}));
    }
}

#[test]
fn with_no_path_it_reads_the_hosts_own_and_changes_nothing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["scan"]).stderr.contains("there are no transcripts in"));
    let renamed = |host: &str| Vec::from_iter(steps().into_iter().map(|it| Step { id: it.id + host, ..it }));
    sandbox.write(".claude/projects/shop/s1.jsonl", claude_code("s1", &renamed("1")));
    sandbox.write(".codex/sessions/2026/03/09/rollout-s1.jsonl", codex(responses(&renamed("2"))));
    sandbox.write(".gemini/tmp/shop/chats/session-s1.jsonl", &every_format()[2].1);
    let path = sandbox.write(".local/share/opencode/opencode.db", "");
    let db = rusqlite::Connection::open(&path).unwrap();
    let tables = "PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id); INSERT INTO session VALUES ('child', 's1');
        CREATE TABLE message (id, time_created, data); CREATE TABLE part (id, message_id, session_id, time_created, data)";
    db.execute_batch(tables).unwrap();
    for (place, (role, part)) in (0..).zip(opencode_parts(&renamed("3"))) {
        let (id, session) = (format!("m{place}"), if place == 1 { "child" } else { "s1" });
        db.execute(
            "INSERT INTO message VALUES (?1, ?2, ?3)",
            (&id, place, json!({ "role": role }).to_string()),
        )
        .unwrap();
        db.execute(
            "INSERT INTO part VALUES (?1, ?1, ?2, 1773066600000, ?3)",
            (&id, session, part.to_string()),
        )
        .unwrap();
    }
    let expected =
        "12 calls in 4 runs, on 2026-03-09. Read from 4 files (Claude Code, Codex, Gemini CLI, OpenCode).";
    assert_eq!(summary(&sandbox, &[]), expected);
    drop(db);
    assert_eq!(summary(&sandbox, &[]), expected);
    let count = |folder: &std::path::Path| folder.read_dir().unwrap().count();
    assert_eq!((count(path.parent().unwrap()), count(&sandbox.path(".local/share"))), (1, 1));
}
