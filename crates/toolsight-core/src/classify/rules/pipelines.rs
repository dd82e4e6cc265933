//! Failures behind an exit code of 0, since a pipeline reports only its last command.

use super::commands::{
    TEST_RUNNERS, WINDOW, complaint, exit_failure, has_answer, is_complaint, is_report, skipped,
    with_command_effect,
};
use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::Role;
use crate::classify::example::command;
use crate::classify::phrases::CARRIED_ON;
use crate::classify::programs::{Program, Script};
use crate::classify::subject::Subject;
use crate::classify::trace::Trace;
use crate::classify::words::{Words, head, lines, tail};
use crate::{Basis, Verdict};

pub(super) const STDERR_FAILURE: Rule = Rule {
    name: "stderr-failure",
    explanation: "Exit code 0 can hide a failure, since a pipeline reports only its last command. A complaint on \
        stderr is a failure if the command printed no answer, and a warning if it did. Warnings and progress are neither. \
        After `2>&1 | tail`, a complaint or a count of errors that closes the output counts too. A pipeline that \
        prints nothing beside other text on stderr gets a warning.",
    matches: &[
        command("cat gone.txt | wc -l", 0, "0\n", NotFound)
            .beside("cat: gone.txt: No such file or directory"),
        command("pytest -q | tail -1", 0, "1 failed, 2 passed in 0.1s\n", Error),
        command("make 2>&1 | tail -2", 0, "cc -o kiln kiln.c\nmake: *** [kiln] Error 1\n", Error),
        command("./sync.sh", 0, "12 copied\n", Ok).beside("Error: could not reach the mirror"),
    ],
    spares: &[
        command("./sync.sh", 0, "", Ok).beside("warning: config not found, using defaults"),
        command("./sync.sh 2>&1 | tail", 0, "Error: the mirror is slow\n12 copied\n", Ok),
        command("make 2>&1 | grep error", 0, "kiln.c:1: error: too hot\n", Ok),
    ],
    check: |subject| {
        hidden_failure(subject, subject.command().map(|_| subject.text)?, subject.section("stderr"))
    },
};

pub(super) fn hidden_failure(subject: &Subject<'_>, stdout: &str, stderr: &str) -> Option<Finding> {
    if stderr.is_empty() {
        return merged_failure(subject, stdout);
    }
    // `docker logs` and its kin replay another program's stderr.
    let script = subject.script();
    if script.runs("docker-logs podman-logs kubectl-logs")
        || (script.has_fallback && script.only_echoes(stdout))
    {
        return None;
    }
    let by_speaker = || lines(stderr).rev().take(2).find(|line| script.is_terse_speaker(line));
    // With no label, "could not …" may be a remark. It is a cause when a later step was left with nothing to print.
    let is_starved =
        stdout.is_empty() && script.has_steps() && script.last().is_some_and(Program::is_silent_when_empty);
    let by_silence = || {
        let last = lines(stderr).next_back().filter(|line| gives_up(line));
        last.or_else(|| lines(stderr).next().filter(|line| objects(&script, line))).filter(|_| is_starved)
    };
    let line = Trace::find(stderr).map(|trace| trace.telling).or_else(|| complaint(stderr));
    let Some(line) = line.or_else(by_speaker).or_else(by_silence) else {
        let doubt = "Only stdout is empty. Read stderr before you say that nothing was found.";
        // These report their progress there.
        let is_chatty = is_piped_build(&script)
            || script.runs("curl wget")
            || script.last().is_some_and(|it| it.name == "git");
        return (is_starved && !is_chatty).then(|| Finding::Doubt(doubt.into()));
    };
    let stdout = if script.only_echoes(stdout) { "" } else { stdout };
    if let Some(verdict) = skipped(subject, stdout, stderr) {
        return Some(verdict.into());
    }
    if has_answer(stdout) && subject.role == Role::Query {
        return Some(super::batch::some_failed(None).into());
    }
    let is_last_word = lines(stderr).rev().take(3).any(|last| last == line || is_complaint(last))
        || Trace::find(stderr).is_some_and(|trace| trace.ends(stderr));
    // What a build prints before it stops is a log, and no answer.
    let is_stopped_build =
        is_piped_build(&script) && lines(stderr).next_back().is_some_and(|line| ends_work(&script, line));
    Some(match (has_answer(stdout) && !is_stopped_build) || !is_last_word {
        true => {
            Finding::Doubt("The exit code is 0, but stderr reports an error. A step may have failed.".into())
        }
        false => {
            let mut verdict = subject
                .failure(line)
                .with_message("The exit code is 0, but stderr shows that the command failed.");
            if is_report(&script) {
                verdict.status = Error;
            }
            with_command_effect(subject, &script, verdict).into()
        }
    })
}

/// A failure that shows in stdout, as after `2>&1 | tail`: a test runner's summary, or a short output that
/// ends in the complaint of the shell or of a program that the command names.
pub(super) fn merged_failure(subject: &Subject<'_>, output: &str) -> Option<Finding> {
    let script = subject.script();
    let mut ending = lines(tail(output, 400)).rev().take(3);
    let last = ending.clone().next()?;
    let counts_failures = |line: &&str| {
        Words::of(line)
            .numbers("# failed|failing, ^ failed failures|errors #")
            .is_some_and(|[failed, ..]| failed > 0.0)
    };
    if script.runs(TEST_RUNNERS)
        && let Some(summary) = ending.find(counts_failures)
    {
        let verdict = Verdict { status: Error, ..subject.failure(summary) }
            .with_message("The output says that tests failed.");
        return Some(with_command_effect(subject, &script, verdict).into());
    }
    if script.is_masked() && !script.runs(TEST_RUNNERS) {
        let closing = lines(tail(output, WINDOW))
            .rfind(|line| !(line.contains("| ") || Words::of(head(line, 80)).has("hint|note|help :")));
        let trace =
            Trace::find(output).filter(|trace| trace.ends(output) || (last == "}" && script.runs("head")));
        let reason = trace
            .map(|trace| trace.telling)
            .or_else(|| complaint(output).filter(|_| closing.is_some_and(is_complaint)))
            .or_else(|| {
                closing.filter(|line| ends_work(&script, line)).map(|line| complaint(output).unwrap_or(line))
            })
            .or_else(|| closing.filter(|line| Words::of(line).has("^ failed|unable to, ^ could not")));
        if let Some(reason) = reason {
            let verdict = Verdict { code: None, ..exit_failure(subject, 1, "", reason) };
            let message = "The exit code is 0, but the output ends in an error.";
            return Some(Verdict { basis: Basis::Inferred, ..verdict }.with_message(message).into());
        }
    }
    let is_own_report = (script.runs("patch") && Words::of(last).has("^ # out of # hunk|hunks failed"))
        || (script.runs("file") && last == output && last.contains(": cannot open `"));
    if is_own_report {
        return Some(with_command_effect(subject, &script, subject.failure(last)).into());
    }
    let (speaker, _) = last.split_once(": ").filter(|_| output.len() < 600 && lines(output).count() <= 4)?;
    let speaker = speaker.rsplit('/').next()?;
    let is_ours =
        script.runs(speaker) || (matches!(speaker, "sh" | "bash" | "zsh" | "fatal") && !subject.is_content());
    let verdict = (is_ours && is_complaint(last)).then(|| subject.failure(last))?;
    (verdict.status != Error || Words::of(last).has("^ _ : error|fatal"))
        .then(|| with_command_effect(subject, &script, verdict).into())
}

fn gives_up(line: &str) -> bool {
    let words = Words::of(head(line, 300));
    words.has("^ failed|unable to, ^ could|can not")
        && !words.has(CARRIED_ON)
        && !words.has("ignored|ignoring|retrying|continuing, falling back, load module")
}

/// Whether one of the script's programs, or a helper named after it, says that it cannot use its input.
fn objects(script: &Script, line: &str) -> bool {
    let Some((speaker, rest)) = line.split_once(": ") else { return false };
    let words = Words::of(head(rest, 300));
    (script.runs(speaker) || speaker.split_once('-').is_some_and(|(name, _)| script.runs(name)))
        && words.has("not in _ format, not recognized|installed, not a|an * file|archive, unexpected end")
        && !words.has(CARRIED_ON)
        && !words.any_of("warning note ignored ignoring")
}

/// Whether a line is one with which a compiler, a build or a runtime closes after an error.
fn ends_work(script: &Script, line: &str) -> bool {
    let words = Words::of(head(line, 300));
    let tally = words.numbers(
        "^ found? # error|errors generated|found? $, ^ found # error|errors in, ^ # _ and # error|errors generated $",
    );
    // Any other program may be counting errors for its answer.
    (is_report(script) && tally.is_some_and(|[count, ..]| count > 0.0))
        || words.has("compilation terminated|aborted, ^ caused by : * exception|error :")
        || (line.starts_with("make: *** ") && !words.any_of("ignored"))
}

/// Whether the output is a build's own, passed through `tail` or the like.
pub(super) fn is_piped_build(script: &Script) -> bool {
    is_report(script) && script.hides_exit_code()
}
