//! What a command's exit code and complaints mean.

use super::script::Script;
use super::{Facts, Role, sort_error};
use crate::Status::*;
use crate::classify::parse::trace::{Trace, is_diagnostic};
use crate::classify::signal::inferred;
use crate::classify::text::{Words, head, lines, tail};
use crate::json::Node;
use crate::{Basis, Effect, Verdict};

pub const TEST_RUNNERS: &str = "pytest unittest jest vitest mocha cargo-test go-test npm-test";
const SIGPIPE: i32 = 13;
/// How much of the end of a stream is searched for the complaint.
pub const WINDOW: usize = 4000;

/// The verdict if this exit code is an answer.
pub fn answer(facts: &Facts<'_>, code: i32, stdout: &str, stderr: &str) -> Option<Verdict> {
    let script = facts.script();
    let last_line = lines(tail(stdout, 300)).next_back().unwrap_or_default();
    let status = if code == 128 + SIGPIPE && !stdout.is_empty() && script.runs("head") {
        Ok
    } else if code == 1 && script.runs("git") && Words::of(last_line).has("^ nothing|no * to commit") {
        return Some(unchanged(facts));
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

pub fn skipped(facts: &Facts<'_>, stdout: &str, stderr: &str) -> Option<Verdict> {
    let script = facts.script();
    let mut complaints = lines(head(stderr, WINDOW));
    let is_partial =
        !stderr.is_empty() && has_answer(stdout) && complaints.all(|line| script.skipped_operand(line));
    is_partial.then(|| {
        inferred(Partial)
            .with_message("Some paths could not be read, so the output covers only the others.")
            .with_next("see stderr for what was left out, and say so if it matters.")
    })
}

pub fn exit_failure(facts: &Facts<'_>, code: i32, stdout: &str, stderr: &str) -> Verdict {
    let script = facts.script();
    let trace = Trace::find(stderr).map(|trace| trace.telling);
    // A long report, such as a test run's, is full of other things' errors.
    let brief = |text: &str| text.len() < 600 && lines(text).count() <= 6;
    let reason = trace
        .or_else(|| brief(stderr).then_some(stderr).filter(|stderr| complaint(stderr).is_some()))
        .or_else(|| complaint(stderr))
        .or_else(|| [stderr, stdout].into_iter().find(|text| !text.is_empty()).filter(|text| brief(text)));
    let mut verdict = facts.failure(reason.unwrap_or_default());
    let shows_code = |stream| Trace::find(stream).is_some() || lines(tail(stream, WINDOW)).any(is_diagnostic);
    if is_report(script) || shows_code(stderr) || (stderr.is_empty() && shows_code(stdout)) {
        verdict.status = Error;
    }
    let by_code = script.cause(code);
    verdict.status = by_code.unwrap_or(verdict.status);
    verdict.code = Some(code.to_string());
    if facts.command().is_some() && (by_code.is_some() || verdict.status == Error) {
        verdict.basis = Basis::Protocol;
    }
    with_command_effect(facts, script, verdict)
}

/// Whether the complaints are a build's or a test run's, and so are no answer about what the caller named.
pub fn is_report(script: &Script) -> bool {
    script.runs(TEST_RUNNERS)
        || script.runs(
            "tsc eslint ruff mypy gcc cc g++ clang javac rustc cargo-build cargo-check go-build go-vet make",
        )
}

/// A script may have done much before the step that failed.
pub fn with_command_effect(facts: &Facts<'_>, script: &Script, mut verdict: Verdict) -> Verdict {
    if !facts.only_reads && (script.has_steps() || verdict.status == Error) {
        verdict.effect = Some(Effect::Unknown);
    }
    match verdict.status {
        Error if verdict.code.as_deref() == Some("127") => verdict
            .with_message("A program in the command was not found.")
            .with_next("check its name and that it is installed."),
        Error if facts.only_reads => verdict,
        Error => verdict
            .with_next("read the output for the cause. Steps before the failure may have taken effect."),
        _ => verdict,
    }
}

/// Whether stdout holds more than what a pipeline makes of no input.
pub fn has_answer(stdout: &str) -> bool {
    !matches!(stdout, "" | "0" | "null" | "[]" | "{}")
}

/// The last complaint that names a cause, or else the last of all. A complaint is `error: …`, `fatal: …`, or `name: …` with a system error.
pub fn complaint(stream: &str) -> Option<&str> {
    let complaints = || lines(tail(stream, WINDOW)).rev().take(30).filter(|line| is_complaint(line));
    complaints().find(|line| sort_error("", line).status != Error).or_else(|| complaints().next())
}

/// Whether a label is an error's number in a program's catalogue, such as `E155007`.
fn is_error_number(label: &str) -> bool {
    label
        .strip_prefix('E')
        .is_some_and(|digits| digits.len() >= 4 && digits.bytes().all(|it| it.is_ascii_digit()))
}

pub fn is_complaint(line: &str) -> bool {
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

/// Whether the output is a build's own, passed through `tail` or the like.
pub fn is_piped_build(script: &Script) -> bool {
    is_report(script) && script.hides_exit_code()
}

pub const EXIT_KEYS: &str = "exitcode returncode exitstatus rc";

const EXIT_LINES: &str = "^ exit|return code|status :? # $, ^ exit :? # $, ^ returncode|exitcode :? # $, ^ _? exited with? exit? code|status? :? #, \
    ^ command|process|script * exit|return code|status :? #, ^ command|process|script * with code|status #";

/// The verdict on a command whose exit code a shell tool has flagged, even if it is a search that found nothing.
pub fn flagged_answer(facts: &Facts<'_>) -> Option<Verdict> {
    let (code, output) = match facts.prose() {
        _ if facts.role != Role::Shell => return None,
        Some(text) => exit_line(text)?,
        None => (
            facts.object.integer(EXIT_KEYS)?,
            facts.object.set("stdout output stderr").map_or("", Node::raw).into(),
        ),
    };
    let code = code.try_into().ok()?;
    let Some(answer) = answer(facts, code, "", &output).filter(|it| it.status == Empty) else {
        return facts.prose().map(|_| exit_failure(facts, code, "", &output));
    };
    Some(Verdict { status: NotFound, ..answer }.with_next("try another search, or say that nothing matched."))
}

/// The exit code on one of a text's outer lines, and the end of the output without the tool's labels.
pub fn exit_line(text: &str) -> Option<(i64, String)> {
    let code_in = |line: &str| Words::of(head(line, 120)).numbers(EXIT_LINES).map(|[code, ..]| code as i64);
    let mut outer = lines(tail(text, 600)).rev().take(3).chain(lines(head(text, 600)).take(3));
    let (code, said) = outer.find_map(|line| Some((code_in(line)?, line)))?;
    let is_label = |line: &str| {
        line == said
            || line.starts_with("```")
            || Words::of(head(line, 40)).has("^ stdout|stderr|output :? $")
    };
    let output = tail(text, 4000).lines().filter(|line| !is_label(line.trim()));
    Some((code, output.collect::<Vec<_>>().join("\n").trim().to_owned()))
}

pub fn unchanged(facts: &Facts<'_>) -> Verdict {
    inferred(Empty)
        .with_message(format!("{} ran, but changed nothing.", facts.tool()))
        .with_next("check that the target exists and needs the change. Do not say that it was changed.")
        .with_effect(Effect::None)
}
