//! Command lines and SQL: what they do, and whether they failed.

use proptest::prelude::*;
use serde_json::json;
use toolsight_core::{Effect, Status, Verdict};

use crate::verdicts::{judge, mcp};

fn run(line: &str, code: i32, stdout: &str) -> Verdict {
    let response = json!({"exit_code": code, "stdout": stdout});
    judge(json!({"kind": "command", "argv": ["bash", "-c", line], "response": response}))
}

#[test]
fn real_runs_keep_their_outcome_when_the_exit_code_is_hidden() {
    let mut wrong = String::new();
    for recording in include_str!("runs.txt").replace('\r', "").split("\n@@ ").skip(1) {
        let (heading, output) = recording.split_once('\n').unwrap();
        let (code, command) = heading.split_once(' ').unwrap();
        for line in [format!("cd shop && {command} 2>&1 | tail -5"), format!("{command} 2>&1 || true")] {
            for verdict in [run(&line, 0, output), mcp("bash", json!({"command": line}), output)] {
                if verdict.status.is_ok() != (code == "0") {
                    wrong +=
                        &format!("{line}, which ended with {code}: {} by {}\n", verdict.status, verdict.rule);
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn output_is_doubted_only_where_the_exit_code_is_not_the_workers() {
    let is_failure = |line: &str| !run(line, 0, "kiln.c:4:1: error: too hot\n").status.is_ok();
    for line in [
        "kilnc a | tail",
        "kilnc a; true",
        "kilnc a && ls || :",
        "cd src && FAST=1 timeout 60 uv run --with clay kilnc a |& tee log",
        "docker exec -it box sh -c 'kilnc a | head'",
        "for f in *.c; do kilnc $f; done",
        "kilnc a > log 2>&1; tail log",
        "kilnc a | tail; sed -n 4p kiln.c",
        "kilnc - <<'END' | tail\nit's a | b\nEND",
    ] {
        assert!(is_failure(line), "{line}");
    }
    for line in [
        "kilnc a",
        "kilnc 'a | b; c'",
        "set -eo pipefail; kilnc a | tail",
        "cat build.log | tail",
        "kilnc a; cat old.log",
        "git show v1:ci.txt > a; head a",
        "sudo grep -h error $(kilnc --log-path) | head",
        "ssh box 'tail build.log' | head",
        "kilnctl jobs logs 7 | tail",
    ] {
        assert!(!is_failure(line), "{line}");
    }
}

#[test]
fn counts_are_read_in_either_order_and_not_in_sentences() {
    let is_failure = |summary: &str| !run("kilntest | tail", 0, summary).status.is_ok();
    for summary in
        ["Total 9 Passed 8 Failed 1", "glazes fired: 8 ok / 2 broken", "✖ 3 problems (1 error, 2 warnings)"]
    {
        assert!(is_failure(summary), "{summary}");
    }
    for summary in [
        "Passed: 8, Failed: 0",
        "passed 8 failed 0",
        "8 passed, 2 expected failures",
        "✖ 2 problems (0 errors, 2 warnings)",
        "Found 2 errors (2 fixed, 0 remaining).",
        "Moved 3 failed orders to the archive",
    ] {
        assert!(!is_failure(summary), "{summary}");
    }
}

#[test]
fn a_run_is_empty_only_if_no_test_ran() {
    let status = |summary: &str| run("kilntest | tail -3", 0, summary).status;
    for summary in
        ["0 examples, 0 failures", "Tests: 4 skipped, 4 total", "7 deselected in 0.1s", "Ran 0 tests\nOK"]
    {
        assert_eq!(status(summary), Status::Empty, "{summary}");
    }
    for summary in
        ["Tests run: 4, Failures: 0, Skipped: 0", "Ran 5 tests\nOK (skipped=1)", "3 passed, 4 skipped"]
    {
        assert_eq!(status(summary), Status::Ok, "{summary}");
    }
}

#[test]
fn git_gives_up_in_the_users_language() {
    for complaint in ["致命错误：坏的版本", "fatal\u{a0}: mauvaise révision"] {
        assert_eq!(run("git show v9 2>&1 | head", 0, complaint).status, Status::Error, "{complaint}");
    }
}

#[test]
fn an_echoed_exit_code_belongs_to_the_program_before_it() {
    assert_eq!(run("kilnc a | tail; echo ${PIPESTATUS[0]}", 0, "2\n").status, Status::Error);
    assert_eq!(run("kilnc a; echo \"[$?]\"", 0, "[0]\n").status, Status::Ok);
    assert_eq!(run("grep -q pot a; echo \"rc $?\"", 0, "rc 1\n").status, Status::Ok);
}

#[test]
fn a_line_that_may_write_is_no_read() {
    let effect = |line: &str| run(line, 0, "a\n").effect.unwrap();
    for line in ["ls | wc -l 2>/dev/null", "echo \"$(git log -1)\" >&2", "[ -f a ] && grep 'x > y' a"] {
        assert_eq!(effect(line), Effect::None, "{line}");
    }
    for line in
        ["fd -e o -x rm", "sort a > b", "cat $(mktemp)", "[ -n \"$(rm a)\" ]", "ls | xargs rm", "cat 'a"]
    {
        assert_eq!(effect(line), Effect::Applied, "{line}");
    }
}

#[test]
fn a_deep_or_huge_line_gets_a_verdict_and_is_no_read() {
    for piece in ["$(", "(", "a|", "\"${", "cat <<A ", "{𱡀", "sh -c ", "a=("] {
        for count in [3_000, 100_000] {
            assert_eq!(run(&piece.repeat(count), 0, "a\n").effect, Some(Effect::Applied), "{piece}");
        }
    }
}

proptest! {
    #[test]
    fn any_line_gets_a_verdict(line in r#"([ \n|&;<>(){}\[\]$`'"\\=#é𱡀-]|cat |<<E|\nE\n|echo \$\?|sh -c |env |do |done|then |1\.\.){0,24}"#) {
        prop_assert!(run(&line, 3, "3\n").next.is_some());
    }
}

#[test]
fn sql_is_read_past_comments_strings_and_names() {
    let judged = |sql: &str| {
        let verdict = mcp("execute_sql", json!({"query": sql}), "[]");
        (verdict.status, verdict.effect.unwrap())
    };
    for sql in [
        "-- update the report; then\nSELECT 1 FROM pots",
        "/* drop /* old */ table */ select \"delete\", p.update from pots p where note = 'a; insert into b'",
        "BEGIN; WITH a AS (SELECT count(*) FROM pots) SELECT * FROM a; COMMIT;",
    ] {
        assert_eq!(judged(sql), (Status::Empty, Effect::None), "{sql}");
    }
    for sql in
        ["-- select\nDROP TABLE pots", "select 1; delete from pots", "with a as (delete from pots) select 1"]
    {
        assert_eq!(judged(sql), (Status::Ok, Effect::Applied), "{sql}");
    }
    assert_eq!(judged("select fire_kiln(4)").1, Effect::Applied);
    assert_eq!(
        judged(&format!("select 1 from a /* {} */; drop table a", "x".repeat(5_000))).1,
        Effect::Applied
    );
}

#[test]
fn a_query_by_post_is_a_read() {
    assert_eq!(mcp("API-post-shelf-query", json!({}), "[1]").effect, Some(Effect::None));
    assert_eq!(mcp("API-post-shelf", json!({}), "[1]").effect, Some(Effect::Applied));
}
