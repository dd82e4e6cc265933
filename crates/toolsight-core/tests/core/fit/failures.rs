//! A failure's view shows its cause.

use insta::assert_snapshot;
use toolsight_core::fit::Budget;
use toolsight_core::{Body, Section, Status, Verdict};

use super::samples::word;
use super::{assert_shows, failure, many, show, verdict, view, within};

fn warnings(count: usize) -> String {
    many(count, |i| {
        format!("lib/{0}.c:{i}:5: warning: '{0}' is never used\n  {i} | int {0};\n     | ^~~\n", word(i))
    })
}

fn progress(count: usize) -> String {
    many(count, |i| format!("Fetching {} version 1.{i}\n", word(i)))
}

#[test]
fn a_failed_job_shows_its_step_its_cause_and_its_outcome_without_timestamps() {
    let log = format!(
        "##[group]Install\n{}\n##[group]Test\n{}● kiln › cools down\n\n  Expected: 20\n  Received: 900\n\n    \
         at run (node_modules/runner/index.js:4:1)\n    at check (test/kiln.js:31:7)\n{}\
         Tests: 1 failed, 400 passed\nThe job exited with code 1\n{}",
        progress(300),
        many(200, |i| format!("✓ handles error {}\n", word(i))),
        many(200, |i| format!("✓ rejects {}\n", word(i))),
        many(40, |i| format!("Removing folder {i}\n")),
    );
    let stamped: String = log.lines().map(|line| format!("2025-03-01T10:00:00.1234567Z {line}\n")).collect();
    assert_snapshot!(failure(&stamped, Budget::Bytes(800)));

    // A tool that fetches such a log succeeds, and may name the job and the step on each line.
    let fetched: String = stamped.lines().map(|line| format!("build\tRun tests\t{line}\n")).collect();
    let shown = view(fetched, 900).text;
    assert_shows(
        &shown,
        &["without timestamps", ": build\tRun tests\t##[group]Test\n", ":   Received: 900\n"],
    );
}

#[test]
fn an_error_outranks_any_number_of_warnings_wherever_it_stands() {
    let error = "lib/kiln.c:9:2: error: 'heat' is not declared\n  9 | heat = 1;\n    | ^~~~\n";
    for log in
        [[error, &warnings(400), ""], [&warnings(200), error, &warnings(200)], [&warnings(400), error, ""]]
    {
        assert_shows(&failure(log.concat(), Budget::Bytes(1_200)), &["is not declared", "heat = 1;"]);
    }
}

#[test]
fn the_stream_with_the_errors_gets_the_room() {
    let errors = many(30, |i| format!("{}.ts(3,1): error TS2304: Cannot find the name\n", word(i)));
    for (main, stderr) in [(errors.clone(), warnings(300)), (warnings(300), errors)] {
        let body = Body {
            extras: vec![Section { name: "stderr".into(), text: stderr + &progress(99) }],
            ..Body::of(main + &progress(99))
        };
        let text = show(&verdict(Status::Error), &body, &within(Budget::Bytes(3_600))).text;
        assert_eq!(text.matches("error TS2304").count(), 30, "{text}");
    }
}

#[test]
fn every_failed_test_is_named_with_its_assertion() {
    let test = |i| match i % 40 {
        7 => format!("--- FAIL: Test_{0} (0.01s)\n    {0}_test.go:12: got {i} pots, want 3\n", word(i)),
        _ => format!("--- PASS: Test_{} (0.00s)\n", word(i)),
    };
    let text = failure(many(999, test) + "FAIL\n", Budget::Auto);
    for i in (7..999).step_by(40) {
        assert_shows(&text, &[&format!("FAIL: Test_{}", word(i)), &format!("got {i} pots")]);
    }
}

#[test]
fn what_differs_is_found_far_down_an_assertions_diff() {
    let same = many(60, |i| format!("      \"size\": {i},\n"));
    let log =
        format!("{0}AssertionError: pots differ\n{same}-     \"glaze\": \"blue\",\n{same}{0}", progress(300));
    assert_shows(&failure(log, Budget::Bytes(900)), &["pots differ", "blue"]);
}

#[test]
fn a_cause_with_no_telling_word_is_found_by_its_place() {
    let cause = "These files need formatting:\n\nsrc/kiln.js\n";
    for end in ["", "Command exited with code 2\n"] {
        assert_shows(
            &failure(progress(900) + cause + end, Budget::Bytes(900)),
            &["need formatting", "src/kiln.js"],
        );
    }
}

#[test]
fn a_summary_with_failures_is_not_taken_for_those_without() {
    let summary = |i| format!("Tests run: 12, Failures: {}, Errors: 0\n", u8::from(i == 444));
    assert_shows(&view(many(999, summary), 700).text, &["445: Tests run: 12, Failures: 1"]);
}

#[test]
fn a_line_keeps_the_heading_that_it_stood_under() {
    let line = |i| match (i % 50, i) {
        (0, _) => format!("==> /var/log/{}.log <==\n", word(i / 50)),
        (_, 1_234) => "09:00:00 ERROR the fan has stopped\n".to_owned(),
        _ => format!("09:00:00 INFO served request {i}\n"),
    };
    assert_shows(&view(many(3_000, line), 900).text, &[&format!("{}.log <==\n1235: ", word(24))]);
}

/// Each trace with its error and a frame of the user's own code, which lies deep among those of libraries.
fn traces() -> [(String, &'static str, &'static str); 4] {
    let python = many(40, |i| {
        format!("  File \"/env/site-packages/web/{}.py\", line 9, in go\n    return go()\n", word(i))
    });
    let node = many(40, |i| format!("    at {} (/app/node_modules/web/index.js:9:1)\n", word(i)));
    let java = many(40, |i| format!("\tat org.springframework.web.{}.go(Web.java:9)\n", word(i)));
    let go =
        many(40, |i| format!("net/http.{}()\n\t/usr/local/go/src/net/http/server.go:9 +0x1d\n", word(i)));
    [
        (
            format!(
                "Traceback (most recent call last):\n{python}  File \"kiln.py\", line 7, in fire\n    heat()\n{python}KeyError: 'pot'\n"
            ),
            "KeyError: 'pot'",
            "\"kiln.py\", line 7",
        ),
        (
            format!("TypeError: no pot\n{node}    at fire (/app/kiln.js:7:3)\n{node}"),
            "TypeError: no pot",
            "kiln.js:7:3",
        ),
        (
            format!("java.io.IOException: no pot\n{java}\tat shop.Kiln.fire(Kiln.java:7)\n{java}"),
            "java.io.IOException: no pot",
            "Kiln.java:7",
        ),
        (
            format!("panic: no pot\n\ngoroutine 1 [running]:\n{go}main.fire()\n\t/app/kiln.go:7 +0x2b\n{go}"),
            "panic: no pot",
            "kiln.go:7",
        ),
    ]
}

#[test]
fn a_stack_trace_keeps_the_frames_of_the_users_own_code() {
    for (trace, error, frame) in traces() {
        assert_shows(
            &failure([&*progress(99), &trace, &progress(99)].concat(), Budget::Bytes(900)),
            &[error, frame],
        );
        let with_excerpt = Verdict { excerpt: Some(error.into()), ..verdict(Status::Error) };
        let text = show(&with_excerpt, &Body::of(trace), &within(Budget::Auto)).text;
        assert_shows(&text, &[error, frame]);
        assert!(text.len() < 400, "{text}");
    }
}

#[test]
fn a_containers_prefix_and_terminal_codes_hide_nothing() {
    let [_, (trace, error, frame), ..] = traces();
    let log = [&*progress(99), &trace, &progress(99)].concat();
    for prefix in ["#9 4.210 ", "web-1  | ", "\x1b[31m", "^[[31m"] {
        let text = failure(
            log.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>(),
            Budget::Bytes(900),
        );
        assert_shows(&text, &[error, frame]);
        assert!(!text.contains("[31m"), "{text}");
    }
}

#[test]
fn an_excerpt_does_not_stand_in_for_a_log_that_has_a_trace() {
    let [(trace, error, _), ..] = traces();
    let log = format!("FAIL: the glaze ran\n{}{trace}", progress(99));
    let with_excerpt = Verdict { excerpt: Some(error.into()), ..verdict(Status::Error) };
    assert_shows(&show(&with_excerpt, &Body::of(log), &within(Budget::Auto)).text, &["the glaze ran", error]);
}

#[test]
fn a_short_trace_through_the_users_code_is_whole() {
    let trace = "Traceback (most recent call last):\n  File \"kiln.py\", line 7, in fire\n    heat()\nKeyError: 'pot'";
    let with_excerpt = Verdict { excerpt: Some("KeyError: 'pot'".into()), ..verdict(Status::Error) };
    assert_shows(&show(&with_excerpt, &Body::of(trace), &within(Budget::Auto)).text, &[trace]);
}

#[test]
fn a_diff_or_source_that_a_failed_command_printed_is_whole_by_default() {
    let diff = format!(
        "diff --git a/x b/x\n@@ -0,0 +1,900 @@\n{}",
        many(900, |i| format!("+error: \"{}\",\n", word(i)))
    );
    let source = many(500, |i| format!("def {}():\n    raise ValueError(\"no\")\n", word(i)));
    for text in [diff, source] {
        assert_shows(&failure(&text, Budget::Auto), &[&text]);
    }
}
