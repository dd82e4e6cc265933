//! What a command's exit code and complaints mean.

use super::{Finding, Rule, nothing};
use crate::Status::*;
use crate::classify::example::command;
use crate::classify::programs::Script;
use crate::classify::sort_error;
use crate::classify::subject::{Subject, inferred};
use crate::classify::trace::{Trace, is_diagnostic};
use crate::classify::words::{Words, head, lines, tail};
use crate::{Basis, Effect, Verdict};

pub(super) const TEST_RUNNERS: &str = "pytest unittest jest vitest mocha cargo-test go-test npm-test";
const SIGPIPE: i32 = 13;
/// How much of the end of a stream is searched for the complaint.
pub(super) const WINDOW: usize = 4000;

pub(super) const EXIT_ANSWER: Rule = Rule {
    name: "exit-answer",
    explanation: "Some exit codes are answers: 1 from `grep`, `diff`, `cmp`, `test` and their kin, 5 from `pytest`, \
        and a broken pipe after `head` has read enough. They count only if stderr holds no complaint.",
    matches: &[
        command("grep kiln notes.txt", 1, "", Empty),
        command("git diff --exit-code", 1, "-a\n+b\n", Ok),
        command("set -o pipefail; yes | head -1", 141, "y\n", Ok),
    ],
    spares: &[
        command("grep kiln gone.txt", 2, "", NotFound).beside("grep: gone.txt: No such file or directory")
    ],
    check: |subject| {
        let output = subject.command().filter(|output| output.timed_out_after_s.is_none())?;
        let code = output.exit_code.or(output.signal.map(|signal| 128 + signal))?;
        answer(subject, code, subject.text, subject.section("stderr")).map(Finding::from)
    },
};

pub(super) const SKIPPED_OPERANDS: Rule = Rule {
    name: "skipped-operands",
    explanation: "`grep`, `find`, `ls`, `cat` and the like go on after a path that they cannot read. Output beside \
        such complaints is `partial`.",
    matches: &[
        command("find . -name '*.md'", 1, "./a.md\n", Partial).beside("find: './private': Permission denied")
    ],
    spares: &[command("find private", 1, "", Unauthorized).beside("find: 'private': Permission denied")],
    check: |subject| {
        subject
            .command()
            .filter(|output| output.exit_code.is_some() && output.timed_out_after_s.is_none())?;
        skipped(subject, subject.text, subject.section("stderr")).map(Finding::from)
    },
};

pub(super) const EXIT_CODE: Rule = Rule {
    name: "exit-code",
    explanation: "Any other exit code, signal or deadline is a failure. It is sorted by the code where that has a \
        fixed meaning (124, 126, 127, `curl`'s codes), and otherwise by the complaint on stderr.",
    matches: &[
        command("kiln --fire", 127, "", Error).beside("sh: 1: kiln: not found"),
        command("git push", 128, "", Unauthorized).beside("fatal: Authentication failed for 'origin'"),
        command("make test", 2, "test_timeout ... FAILED\n1 failed, 4 passed\n", Error),
    ],
    spares: &[command("make test", 0, "test_timeout ... ok\n5 passed\n", Ok)],
    check: |subject| {
        let output = subject.command()?;
        let verdict = match (output.timed_out_after_s, output.exit_code, output.signal) {
            (Some(seconds), ..) => Verdict::new(Timeout, Basis::Protocol, "")
                .with_message(format!("{} did not finish in {seconds} s and was stopped.", subject.tool())),
            (None, Some(code), _) => exit_failure(subject, code, subject.text, subject.section("stderr")),
            (None, None, _) => Verdict::new(Error, Basis::Protocol, "")
                .with_message(format!("{} was stopped before it finished.", subject.tool())),
        };
        Some(verdict.into())
    },
};

/// The verdict if this exit code is an answer.
pub(super) fn answer(subject: &Subject<'_>, code: i32, stdout: &str, stderr: &str) -> Option<Verdict> {
    let script = subject.script();
    let last_line = lines(tail(stdout, 300)).next_back().unwrap_or_default();
    let status = if code == 128 + SIGPIPE && !stdout.is_empty() && script.runs("head") {
        Ok
    } else if code == 1 && script.runs("git") && Words::of(last_line).has("^ nothing|no * to commit") {
        return Some(nothing::unchanged(subject));
    } else {
        script
            .answer(code, !matches!(stdout, "" | "0"))
            .filter(|_| complaint(stderr).is_none() && (code != 1 || stderr.is_empty()))?
    };
    let message = match status {
        Ok if code == 1 => "For this command, exit code 1 is an answer (false, or different), not a failure.",
        Ok => "Here the exit code is not a failure.",
        Empty => "The command ran and found no match.",
        _ => return Some(inferred(status)),
    };
    Some(inferred(status).with_message(message))
}

pub(super) fn skipped(subject: &Subject<'_>, stdout: &str, stderr: &str) -> Option<Verdict> {
    let script = subject.script();
    let mut complaints = lines(head(stderr, WINDOW));
    let is_partial =
        !stderr.is_empty() && has_answer(stdout) && complaints.all(|line| script.skipped_operand(line));
    is_partial.then(|| {
        inferred(Partial)
            .with_message("Some paths could not be read, so the output covers only the others.")
            .with_next("see stderr for what was left out, and say so if it matters.")
    })
}

pub(super) fn exit_failure(subject: &Subject<'_>, code: i32, stdout: &str, stderr: &str) -> Verdict {
    let script = subject.script();
    let trace = Trace::find(stderr).map(|trace| trace.telling);
    // A long report, such as a test run's, is full of other things' errors.
    let brief = |text: &str| text.len() < 600 && lines(text).count() <= 6;
    let reason = trace
        .or_else(|| brief(stderr).then_some(stderr).filter(|stderr| complaint(stderr).is_some()))
        .or_else(|| complaint(stderr))
        .or_else(|| [stderr, stdout].into_iter().find(|text| !text.is_empty()).filter(|text| brief(text)));
    let mut verdict = subject.failure(reason.unwrap_or_default());
    let shows_code = |stream| Trace::find(stream).is_some() || lines(tail(stream, WINDOW)).any(is_diagnostic);
    if is_report(&script) || shows_code(stderr) || (stderr.is_empty() && shows_code(stdout)) {
        verdict.status = Error;
    }
    let by_code = script.cause(code);
    verdict.status = by_code.unwrap_or(verdict.status);
    verdict.code = Some(code.to_string());
    if subject.command().is_some() && (by_code.is_some() || verdict.status == Error) {
        verdict.basis = Basis::Protocol;
    }
    with_command_effect(subject, &script, verdict)
}

/// Whether the complaints are a build's or a test run's, and so are no answer about what the caller named.
pub(super) fn is_report(script: &Script) -> bool {
    script.runs(TEST_RUNNERS)
        || script.runs(
            "tsc eslint ruff mypy gcc cc g++ clang javac rustc cargo-build cargo-check go-build go-vet make",
        )
}

/// A script may have done much before the step that failed.
pub(super) fn with_command_effect(subject: &Subject<'_>, script: &Script, mut verdict: Verdict) -> Verdict {
    if !subject.only_reads && (script.has_steps() || verdict.status == Error) {
        verdict.effect = Some(Effect::Unknown);
    }
    match verdict.status {
        Error if verdict.code.as_deref() == Some("127") => verdict
            .with_message("A program in the command was not found.")
            .with_next("check its name and that it is installed."),
        Error if subject.only_reads => verdict,
        Error => verdict
            .with_next("read the output for the cause. Steps before the failure may have taken effect."),
        _ => verdict,
    }
}

/// Whether stdout holds more than what a pipeline makes of no input.
pub(super) fn has_answer(stdout: &str) -> bool {
    !matches!(stdout, "" | "0" | "null" | "[]" | "{}")
}

/// The last complaint that names a cause, or else the last of all. A complaint is `error: …`, `fatal: …`, or `name: …` with a system error.
pub(super) fn complaint(stream: &str) -> Option<&str> {
    let complaints = || lines(tail(stream, WINDOW)).rev().take(30).filter(|line| is_complaint(line));
    complaints().find(|line| sort_error("", line).status != Error).or_else(|| complaints().next())
}

/// Whether a label is an error's number in a program's catalogue, such as `E155007`.
fn is_error_number(label: &str) -> bool {
    label
        .strip_prefix('E')
        .is_some_and(|digits| digits.len() >= 4 && digits.bytes().all(|it| it.is_ascii_digit()))
}

pub(super) fn is_complaint(line: &str) -> bool {
    let words = Words::of(head(line, 300));
    let speaker = line.split_once(": ").map(|(name, _)| name).filter(|name| !name.contains(' '));
    let is_labelled = words.has(
        "^ _? :? _? error|fatal|err|exception :, ^ npm err|error, ^ e :, ^ curl : #, ^ * : error|fatal :, ^ _ : error is|in|~ing, \
         ^ * : parser|parse|syntax|runtime|fatal error :, : parse|syntax error $, ^ parse|syntax|runtime error at|in|on|near|func",
    ) || speaker.is_some_and(|name| name.ends_with("Error") || name.ends_with("Exception"))
        || (line.starts_with("make") && line.contains(": *** "))
        || (speaker.is_some() && line.split(": ").nth(1).is_some_and(is_error_number));
    let is_system_error = || {
        words.has(
            ": no such file, : permission denied, : command? not found $, : is|not a directory, : can not, \
             : operation not permitted, : connection refused, : no space left, : read only file, : unable|failed to, \
             : invalid|unrecognized|unknown option, : no module named",
        )
    };
    // Compilers quote the source behind a bar.
    !line.contains("| ")
        && (is_labelled || (speaker.is_some() && is_system_error()))
        && !words
            .has("warning|warn|notice|note|info|debug|hint :, ignored|ignoring|retrying, error : 0|none $")
}
