//! Exit codes, and failures behind an exit code of 0.

use super::prelude::*;
use crate::classify::facts::command::*;
use crate::classify::facts::wordings::CARRIED_ON;

pub const EXIT_ANSWER: Rule = Rule {
    name: "exit-answer",
    explanation: "Some exit codes are answers: 1 from `grep`, `diff`, `cmp`, `test` and their kin, 5 from \
        `pytest`, and a broken pipe after `head` has read enough. They count only if stderr holds no \
        complaint.",
    examples: r#"
        + empty $ grep kiln notes.txt => [exit 1]
        + ok $ git diff --exit-code => [exit 1] -a⏎+b⏎
        + ok $ set -o pipefail; yes | head -1 => [exit 141] y⏎
        - not_found $ grep kiln gone.txt => [exit 2] ¦ grep: gone.txt: No such file or directory
    "#,
    detector: OnFailure(exit_answer),
};

fn exit_answer(facts: &Facts<'_>) -> Option<Signal> {
    let output = facts.command().filter(|output| output.timed_out_after_s.is_none())?;
    let code = output.exit_code.or(output.signal.map(|signal| 128 + signal))?;
    answer(facts, code, facts.text, facts.section("stderr"))
        .map(|it| Signal::answer(it, &format!("exit code {code}")))
}

pub const SKIPPED_OPERANDS: Rule = Rule {
    name: "skipped-operands",
    explanation: "`grep`, `find`, `ls`, `cat` and the like go on after a path that they cannot read. Output \
        beside such complaints is `partial`.",
    examples: r#"
        + partial $ find . -name '*.md' => [exit 1] ./a.md⏎ ¦ find: './private': Permission denied
        - unauthorized $ find private => [exit 1] ¦ find: 'private': Permission denied
    "#,
    detector: OnFailure(skipped_operands),
};

fn skipped_operands(facts: &Facts<'_>) -> Option<Signal> {
    facts.command().filter(|output| output.exit_code.is_some() && output.timed_out_after_s.is_none())?;
    skipped(facts, facts.text, facts.section("stderr"))
        .map(|it| Signal::of(Kind::ItemsFailed, facts.section("stderr"), it))
}

pub const EXIT_CODE: Rule = Rule {
    name: "exit-code",
    explanation: "Any other exit code, signal or deadline is a failure. It is sorted by the code where that \
        has a fixed meaning (124, 126, 127, `curl`'s codes), and otherwise by the complaint on stderr.",
    examples: r#"
        + error $ kiln --fire => [exit 127] ¦ sh: 1: kiln: not found
        + unauthorized $ git push => [exit 128] ¦ fatal: Authentication failed for 'origin'
        + error $ make test => [exit 2] test_timeout ... FAILED⏎1 failed, 4 passed⏎
        - ok $ make test => [exit 0] test_timeout ... ok⏎5 passed⏎
    "#,
    detector: OnFailure(exit_code),
};

fn exit_code(facts: &Facts<'_>) -> Option<Signal> {
    let output = facts.command()?;
    let verdict = match (output.timed_out_after_s, output.exit_code, output.signal) {
        (Some(seconds), ..) => Verdict::new(Timeout, Basis::Protocol, "")
            .with_message(format!("{} did not finish in {seconds} s and was stopped.", facts.tool())),
        (None, Some(code), _) => exit_failure(facts, code, facts.text, facts.section("stderr")),
        (None, None, _) => Verdict::new(Error, Basis::Protocol, "")
            .with_message(format!("{} was stopped before it finished.", facts.tool())),
    };
    Some(Signal::failure(verdict))
}

pub const STDERR_FAILURE: Rule = Rule {
    name: "stderr-failure",
    explanation: "Exit code 0 can hide a failure, since a pipeline reports only its last command. A \
        complaint on stderr is a failure if the command printed no answer, and a warning if it did. Warnings \
        and progress are neither. After `2>&1 | tail`, a complaint or a count of errors that closes the \
        output counts too. A pipeline that prints nothing beside other text on stderr gets a warning.",
    examples: r#"
        + not_found $ cat gone.txt | wc -l => [exit 0] 0⏎ ¦ cat: gone.txt: No such file or directory
        + error $ pytest -q | tail -1 => [exit 0] 1 failed, 2 passed in 0.1s⏎
        + error $ make 2>&1 | tail -2 => [exit 0] cc -o kiln kiln.c⏎make: *** [kiln] Error 1⏎
        + ok $ ./sync.sh => [exit 0] 12 copied⏎ ¦ Error: could not reach the mirror
        - ok $ ./sync.sh => [exit 0] ¦ warning: config not found, using defaults
        - ok $ ./sync.sh 2>&1 | tail => [exit 0] Error: the mirror is slow⏎12 copied⏎
        - ok $ make 2>&1 | grep error => [exit 0] kiln.c:1: error: too hot⏎
    "#,
    detector: OnSuccess(stderr_failure),
};

fn stderr_failure(facts: &Facts<'_>) -> Option<Signal> {
    hidden_failure(facts, facts.command().map(|_| facts.text)?, facts.section("stderr"))
}

pub fn hidden_failure(facts: &Facts<'_>, stdout: &str, stderr: &str) -> Option<Signal> {
    if stderr.is_empty() {
        return merged_failure(facts, stdout);
    }
    // `docker logs` and its kin replay another program's stderr.
    let script = facts.script();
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
        last.or_else(|| lines(stderr).next().filter(|line| objects(script, line))).filter(|_| is_starved)
    };
    let line = Trace::find(stderr).map(|trace| trace.telling).or_else(|| complaint(stderr));
    let Some(line) = line.or_else(by_speaker).or_else(by_silence) else {
        let doubt = "Only stdout is empty. Read stderr before you say that nothing was found.";
        // These report their progress there.
        let is_chatty = is_piped_build(script)
            || script.runs("curl wget")
            || script.last().is_some_and(|it| it.name == "git");
        return (is_starved && !is_chatty).then(|| Signal::weak(Kind::Failure, stderr, doubt));
    };
    let stdout = if script.only_echoes(stdout) { "" } else { stdout };
    if let Some(verdict) = skipped(facts, stdout, stderr) {
        return Some(Signal::of(Kind::ItemsFailed, line, verdict));
    }
    if has_answer(stdout) && facts.role == Role::Query {
        return Some(Signal::items_failed(line));
    }
    let is_last_word = lines(stderr).rev().take(3).any(|last| last == line || is_complaint(last))
        || Trace::find(stderr).is_some_and(|trace| trace.ends(stderr));
    // What a build prints before it stops is a log, and no answer.
    let is_stopped_build =
        is_piped_build(script) && lines(stderr).next_back().is_some_and(|line| ends_work(script, line));
    Some(match (has_answer(stdout) && !is_stopped_build) || !is_last_word {
        true => Signal::weak(
            Kind::Failure,
            line,
            "The exit code is 0, but stderr reports an error. A step may have failed.",
        ),
        false => {
            let mut verdict = facts
                .failure(line)
                .with_message("The exit code is 0, but stderr shows that the command failed.");
            if is_report(script) {
                verdict.status = Error;
            }
            Signal::failure(with_command_effect(facts, script, verdict))
        }
    })
}

/// A failure that shows in stdout, as after `2>&1 | tail`: a test runner's summary, or a short output that
/// ends in the complaint of the shell or of a program that the command names.
pub fn merged_failure(facts: &Facts<'_>, output: &str) -> Option<Signal> {
    let script = facts.script();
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
        let verdict = Verdict { status: Error, ..facts.failure(summary) }
            .with_message("The output says that tests failed.");
        return Some(Signal::failure(with_command_effect(facts, script, verdict)));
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
                closing.filter(|line| ends_work(script, line)).map(|line| complaint(output).unwrap_or(line))
            })
            .or_else(|| closing.filter(|line| Words::of(line).has("^ failed|unable to, ^ could not")));
        if let Some(reason) = reason {
            let verdict = Verdict { code: None, ..exit_failure(facts, 1, "", reason) };
            let message = "The exit code is 0, but the output ends in an error.";
            return Some(
                Signal::failure(Verdict { basis: Basis::Inferred, ..verdict }).with_message(message),
            );
        }
    }
    let is_own_report = (script.runs("patch") && Words::of(last).has("^ # out of # hunk|hunks failed"))
        || (script.runs("file") && last == output && last.contains(": cannot open `"));
    if is_own_report {
        return Some(Signal::failure(with_command_effect(facts, script, facts.failure(last))));
    }
    let (speaker, _) = last.split_once(": ").filter(|_| output.len() < 600 && lines(output).count() <= 4)?;
    let speaker = speaker.rsplit('/').next()?;
    let is_ours =
        script.runs(speaker) || (matches!(speaker, "sh" | "bash" | "zsh" | "fatal") && !facts.is_content());
    let verdict = (is_ours && is_complaint(last)).then(|| facts.failure(last))?;
    (verdict.status != Error || Words::of(last).has("^ _ : error|fatal"))
        .then(|| Signal::failure(with_command_effect(facts, script, verdict)))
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

pub const RELAYED_EXIT: Rule = Rule {
    name: "relayed-exit",
    explanation: "A tool that runs commands often succeeds whatever the command did. Its exit code, in a \
        field or on a line of its own, is judged like any command's. With no code, a shell's complaint as \
        the only output is a failure, and so is a closing stack trace.",
    examples: r#"
        + not_found run_command {"command":"ls gone"} => {"stdout":"","stderr":"ls: gone: No such file or directory","exit_code":2}
        + error bash {"command":"make"} => cc -o kiln kiln.c⏎Exit code: 2
        + empty bash {"command":"grep x a.txt"} => Exit code: 1
        - ok get_job {"id":7} => {"id":7,"exit_code":137}
        - ok bash {"command":"cat build.log"} => make: cc: No such file or directory
    "#,
    detector: OnSuccess(relayed_exit),
};

fn relayed_exit(facts: &Facts<'_>) -> Option<Signal> {
    let object = &facts.object;
    let is_shell = facts.role == Role::Shell && facts.command().is_none();
    let has_streams =
        || object.has("stderr") && !object.is_record() && !facts.only_reads && facts.command().is_none();
    if !(is_shell || (facts.role != Role::Content && has_streams())) {
        return None;
    }
    let judge = |code: i64, stdout: &str, stderr: &str| match i32::try_from(code).ok()? {
        0 => hidden_failure(facts, stdout, stderr),
        code => Some(match answer(facts, code, stdout, stderr).or_else(|| skipped(facts, stdout, stderr)) {
            Some(verdict) => Signal::answer(verdict, &format!("exit code {code}")),
            None => Signal::failure(exit_failure(facts, code, stdout, stderr)),
        }),
    };
    if let Some(text) = facts.prose() {
        return match exit_line(text) {
            Some((code, output)) => {
                let is_complaint = code != 0 && complaint(&output).is_some();
                if is_complaint { judge(code, "", &output) } else { judge(code, &output, "") }
            }
            None => {
                (merged_failure(facts, text).or_else(|| crashed(facts, text))).or_else(|| still_running(text))
            }
        };
    }
    if object.flag("timedout") == Some(true) {
        return Some(Signal::of(Kind::Failure, "timed out", inferred(Timeout)));
    }
    // A command may print the record of another process, as `docker inspect` does.
    if object.is_record() && !object.has("stdout stderr output error result logs command") {
        return None;
    }
    let code =
        object.integer(EXIT_KEYS).or_else(|| object.integer("code status").filter(|_| object.has("stderr")));
    let stream =
        |object: &Object<'_>, names| object.set(names).map(Node::to_text).unwrap_or_default().into_owned();
    let (stdout, stderr) = (stream(object, "stdout output"), stream(object, "stderr error"));
    let Some(code) = code else { return crashed(facts, &stderr) };
    match stderr.is_empty() && code != 0 && complaint(&stdout).is_some() {
        true => judge(code, "", stdout.trim()),
        false => judge(code, stdout.trim(), stderr.trim()),
    }
}

/// With no exit code to go by, output that ends in a stack trace shows that the code stopped there.
fn crashed(facts: &Facts<'_>, output: &str) -> Option<Signal> {
    let trace = Trace::find(output).filter(|trace| trace.ends(output) && !facts.is_content())?;
    Some(Signal::failure(facts.trace_failure(trace, None)))
}

fn still_running(text: &str) -> Option<Signal> {
    let last = Words::of(lines(tail(text, 200)).next_back()?);
    last.has("^ the? process|command is? still? running * output, ^ the? process|command is? still running")
        .then(|| {
            let verdict =
                inferred(Partial).with_message("The command is still running. This is its output so far.");
            Signal::of(Kind::Unfinished, tail(text, 200), verdict)
                .with_next("read the rest of its output later. Do not start it again.")
        })
}
