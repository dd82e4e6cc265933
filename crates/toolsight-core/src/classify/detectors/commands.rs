//! Exit codes, and failures behind an exit code of 0.

use super::prelude::*;
use crate::classify::parse::output::Line;

const SIGPIPE: i32 = 128 + 13;

pub const EXIT_ANSWER: Rule = Rule {
    name: "exit-answer",
    explanation: "Some exit codes are answers: 1 from `grep`, `diff`, `cmp`, `test` and their kin, 2 from \
        `terraform plan`, and a broken pipe after `head` has read enough. They count only if the output holds no \
        complaint, since an earlier step may have ended with the same code.",
    examples: r#"
        + empty $ grep kiln notes.txt => [exit 1]
        + ok $ git diff --exit-code => [exit 1] -a⏎+b⏎
        + ok $ set -o pipefail; yes | head -1 => [exit 141] y⏎
        - not_found $ grep kiln gone.txt => [exit 2] ¦ grep: gone.txt: No such file or directory
        - error $ go vet && grep kiln a.go => [exit 1] ./a.go:5:2: undefined: glaze⏎
    "#,
    detector: OnFailure(|facts| answer(facts, own_run(facts)?)),
};

pub const SKIPPED_OPERANDS: Rule = Rule {
    name: "skipped-operands",
    explanation: "`grep`, `find`, `ls`, `cat` and the like go on after a path that they cannot read. Output \
        beside such complaints is `partial`.",
    examples: r#"
        + partial $ find . -name '*.md' => [exit 1] ./a.md⏎ ¦ find: './private': Permission denied
        - unauthorized $ find private => [exit 1] ¦ find: 'private': Permission denied
    "#,
    detector: OnFailure(|facts| skipped_operands(facts, own_run(facts)?)),
};

pub const EXIT_CODE: Rule = Rule {
    name: "exit-code",
    explanation: "Any other exit code, signal or deadline is a failure. It is sorted by the code where that \
        has a fixed meaning (124, 126, 127, `curl`'s codes), and otherwise by the program's complaint. A crash, a \
        failed build and a failed test run are an `error`, whatever they quote.",
    examples: r#"
        + error $ kiln --fire => [exit 127] ¦ sh: 1: kiln: not found
        + unauthorized $ git push => [exit 128] ¦ fatal: Authentication failed for 'origin'
        + error $ make test => [exit 2] test_timeout ... FAILED⏎1 failed, 4 passed⏎
        + error $ python kiln.py => [exit 1] ¦ FileNotFoundError: No such file or directory: 'kiln.py.ini'
        - ok $ make test => [exit 0] test_timeout ... ok⏎5 passed⏎
    "#,
    detector: OnFailure(exit_code),
};

pub const STDERR_FAILURE: Rule = Rule {
    name: "stderr-failure",
    explanation: "Exit code 0 can hide a failure: after a pipe, a `;` or `|| true` it is another program's. The \
        output is then read for forms that programs share, on either stream: a count of failures, a verdict such as \
        `FAIL`, a compiler's diagnostic, a crash, a fatal line with only hints after it, or an echoed `$?`. The \
        prose model reads brief output in no such form. A later success outweighs a logged error. A \
        program whose own code is 0 fails only by its closing verdict, or by a complaint in place of an answer. \
        What `cat` or `grep` prints from a file is content.",
    examples: r#"
        + not_found $ cat gone.txt | wc -l => [exit 0] 0⏎ ¦ cat: gone.txt: No such file or directory
        + error $ uv run kilntest 2>&1 | tail -1 => [exit 0] 9 firings: 8 passed, 1 failed⏎
        + error $ make 2>&1 | tail -2 => [exit 0] cc -o kiln kiln.c⏎make: *** [kiln] Error 1⏎
        + error $ ./fire > log; echo "rc=$?" => [exit 0] rc=3⏎
        + ok $ ./sync.sh => [exit 0] 12 copied⏎ ¦ Error: could not reach the mirror
        - ok $ ./sync.sh => [exit 0] ¦ warning: config not found, using defaults
        + ok $ python3 -c "import glaze" || echo absent => [exit 0] absent⏎ ¦ ModuleNotFoundError: No module named 'glaze'
        + error $ kilnctl up 2>&1 | tail => [exit 0] no schedule file was provided: not found⏎
        - ok $ mkdir pots || true => [exit 0] ¦ mkdir: cannot create directory 'pots': File exists
        - ok $ python3 pots.py | head -1 => [exit 0] pot 1⏎ ¦ BrokenPipeError: [Errno 32] Broken pipe
        - empty $ ! ls lock => [exit 0] ¦ ls: cannot access 'lock': No such file or directory
        - ok $ for i in 1 2; do cat up && break; sleep 1; done => [exit 0] up⏎ ¦ cat: up: No such file or directory
        - ok $ python3 -m unittest 2>&1 | tail => [exit 0] Ran 2 tests in 0.1s⏎OK⏎error: no such glaze⏎
        - ok $ make 2>&1 | tail => [exit 0] rm: cannot remove 'a.o': No such file or directory⏎make: [all] Error 1 (ignored)⏎built⏎
        + ok $ python3 note.py; cat ci.txt => [exit 0] noted⏎== 1 failed, 3 passed in 0.1s ==⏎
        - ok $ while read l; do echo "$l"; done < ci.txt => [exit 0] == 1 failed, 3 passed in 0.1s ==⏎
        - ok $ tee copy < ci.txt | head => [exit 0] == 1 failed, 3 passed in 0.1s ==⏎
        - ok $ kilnctl show 2>&1 | tail => [exit 0] Name: Ada⏎Topic: error budgets⏎
        - ok $ npm test 2>&1 | tail => [exit 0] TypeError: expected in this test⏎4 passing⏎
        - ok $ grep -h error build.log | tail => [exit 0] kiln.c:1: error: too hot⏎
    "#,
    detector: OnSuccess(|facts| hidden_failure(facts, own_run(facts)?)),
};

pub const RELAYED_EXIT: Rule = Rule {
    name: "relayed-exit",
    explanation: "A tool that runs commands often succeeds whatever the command did. Its exit code, in a \
        field or on a line of its own, and its output are judged like any command's.",
    examples: r#"
        + not_found run_command {"command":"ls gone"} => {"stdout":"","stderr":"ls: gone: No such file or directory","exit_code":2}
        + error bash {"command":"make"} => cc -o kiln kiln.c⏎Exit code: 2
        + empty bash {"command":"grep x a.txt"} => Exit code: 1
        + error bash {"command":"go test 2>&1 | tail -2"} => FAIL⏎FAIL kiln 0.2s
        - ok get_job {"id":7} => {"id":7,"exit_code":137}
        - ok bash {"command":"cat build.log"} => make: cc: No such file or directory⏎Exit code: 2
    "#,
    detector: OnSuccess(relayed_exit),
};

pub const FLAGGED_EXIT: Rule = Rule {
    name: "flagged-exit",
    explanation: "A tool that runs commands flags an exit code with `isError`. The failure is sorted like any \
        command's. A search that only found nothing gets `not_found`, since a flag is never cleared.",
    examples: r#"
        + not_found bash {"command":"grep kiln a.txt"} => [isError] Command failed with exit code 1
        + error bash {"command":"pytest"} => [isError] E   TimeoutError⏎1 failed⏎Exit code: 1
        + error bash {"command":"pytest"} => [isError] E   Not found: pot⏎1 failed
        - timeout bash {"command":"pytest"} => [isError] FAILED test_pot⏎Command timed out after 30 seconds
    "#,
    detector: OnFailure(flagged_exit),
};

pub const NO_TESTS: Rule = Rule {
    name: "no-tests",
    explanation: "A test runner selected no tests. That is `empty`, and no pass.",
    examples: r#"
        + empty $ cargo test glazz => [exit 0] test result: ok. 0 passed; 0 failed; 42 filtered out⏎
        + empty $ go test -run Glazz => [exit 0] ok  kiln 0.1s [no tests to run]⏎
        - ok $ go test -run Glaze ./... => [exit 0] ok  kiln 0.1s [no tests to run]⏎ok  glaze 0.2s⏎
        - ok $ cargo test | tail -1 => [exit 0] test result: ok. 0 passed; 0 failed; 0 filtered out⏎
    "#,
    detector: OnSuccess(|facts| no_tests(facts, passed_run(facts)?)),
};

pub const EMPTY_COMMIT: Rule = Rule {
    name: "empty-commit",
    explanation: "`git commit` had nothing to commit, and the exit code is another program's.",
    examples: r#"
        + empty $ git commit -m Glaze | tail -1 => [exit 0] nothing to commit, working tree clean⏎
        - ok $ git commit -m Glaze && git status => [exit 0] [main 3fa91c2] Glaze⏎nothing to commit, working tree clean⏎
    "#,
    detector: OnSuccess(|facts| empty_commit(facts, passed_run(facts)?)),
};

fn passed_run<'f>(facts: &'f Facts<'_>) -> Option<&'f Run> {
    facts.run().filter(|run| run.exit_code.unwrap_or(0) == 0)
}

/// The run of a command that we started, and that ended by itself.
fn own_run<'f>(facts: &'f Facts<'_>) -> Option<&'f Run> {
    facts.command().filter(|output| output.timed_out_after_s.is_none()).and(facts.run())
}

fn exit_code(facts: &Facts<'_>) -> Option<Signal> {
    let output = facts.command()?;
    let (status, what) = match (output.timed_out_after_s, output.exit_code) {
        (Some(seconds), _) => (Timeout, format!("did not finish in {seconds} s and was stopped")),
        (None, Some(code)) => return Some(Signal::failure(facts.exit_failure(facts.run()?, code))),
        (None, None) => (Error, "was stopped before it finished".to_owned()),
    };
    let message = format!("{} {what}.", facts.tool());
    Some(Signal::failure(Verdict::new(status, Basis::Protocol, "").with_message(message)))
}

fn relayed_exit(facts: &Facts<'_>) -> Option<Signal> {
    if facts.role == Shell && facts.object.flag("timedout") == Some(true) {
        return Some(Signal::of(Kind::Failure, "timed out", inferred(Timeout)));
    }
    let run = facts.run().filter(|_| facts.command().is_none())?;
    match run.exit_code {
        None | Some(0) => hidden_failure(facts, run).or_else(|| still_running(run)),
        Some(code) => (answer(facts, run).or_else(|| skipped_operands(facts, run)))
            .or_else(|| Some(Signal::failure(facts.exit_failure(run, code)))),
    }
}

fn flagged_exit(facts: &Facts<'_>) -> Option<Signal> {
    let run = facts.run().filter(|_| facts.command().is_none())?;
    let Some(code) = run.exit_code.filter(|&code| code != 0) else {
        // With no code, the flag may be about the tool's own deadline or connection.
        let is_cut_off = |line: &Line| !line.is_finding() && cause_in(&line.text).is_transient();
        let has_failed = !run.closing().iter().any(is_cut_off)
            && facts.script().last().is_some()
            && run.lines().any(Line::is_finding);
        return has_failed.then(|| Signal::failure(facts.run_failure(run, None)));
    };
    Some(Signal::failure(match answer(facts, run).map(|signal| signal.verdict) {
        Some(verdict) if verdict.status == Status::Empty && facts.script().is_silent_when_empty() => {
            Verdict { status: NotFound, ..verdict }
                .with_next("try another search, or say that nothing matched.")
        }
        _ => facts.exit_failure(run, code),
    }))
}

fn still_running(run: &Run) -> Option<Signal> {
    let mut ends = run.stdout.last().into_iter().chain(run.stdout.first());
    let last = ends.find(|line| Words::of(&line.text).has(phrases::STILL_RUNNING))?;
    let next = "read the rest of its output later. Do not start it again.";
    Some(Signal::incomplete(&last.text, "The command is still running. This is its output so far.", next))
}

fn empty_commit(facts: &Facts<'_>, run: &Run) -> Option<Signal> {
    // `git status` ends with the same words.
    let commits = facts.script().runs("git-commit") && !facts.script().runs("git-status");
    let says_unchanged = |line: &&Line| commits && Words::of(&line.text).has("^ nothing|no * to commit");
    Some(Signal::of(Kind::Unchanged, &run.stdout.last().filter(says_unchanged)?.text, facts.unchanged()))
}

fn no_tests(facts: &Facts<'_>, run: &Run) -> Option<Signal> {
    let verdict = inferred(Status::Empty)
        .with_message("No tests ran, so nothing has passed.")
        .with_next("check the filter or the path that selects the tests.");
    Some(Signal::of(Kind::Unchanged, &run.ran_no_tests(facts.script())?.text, verdict))
}

/// The signal if the exit code is an answer.
fn answer(facts: &Facts<'_>, run: &Run) -> Option<Signal> {
    let (script, code) = (facts.script(), run.exit_code?);
    let quote = format!("exit code {code}");
    let did_nothing = empty_commit(facts, run).or_else(|| no_tests(facts, run));
    if let Some(signal) = did_nothing.filter(|_| !run.lines().any(Line::is_bad)) {
        return Some(Signal { kind: Kind::Answer, ..signal });
    }
    let status = match code {
        SIGPIPE if !run.stdout.is_empty() && script.runs("head") => Status::Ok,
        _ => run.answer(script)?,
    };
    let is_troubled = run.own_complaints(script).next().is_some()
        || run.stderr.iter().any(|line| line.is_bad() || (code == 1 && script.programs.len() == 1))
        || (script.prints(Output::Report) && run.stdout.iter().any(Line::is_bad));
    let message = match status {
        Status::Ok if code == 1 => {
            Some("For this command, exit code 1 is an answer (false, or different), not a failure.")
        }
        Status::Ok => Some("Here the exit code is not a failure."),
        Status::Empty => Some("The command ran and found no match."),
        _ => None,
    };
    let verdict = Verdict { message: message.map(String::from), ..inferred(status) };
    (!is_troubled).then(|| Signal::of(Kind::Answer, &quote, verdict))
}

/// The signal if the only complaints are about some of the paths that were to be read.
fn skipped_operands(facts: &Facts<'_>, run: &Run) -> Option<Signal> {
    let script = facts.script();
    let has_steps =
        script.outputs.iter().filter(|it| !matches!(it, Output::Nothing | Output::Echo)).count() > 1;
    let reads_several = |it: &Program| {
        it.arguments.len() > 1 || it.is("find fd du tree") || it.arguments.concat().contains('*')
    };
    let goes_on = |it: &Program| {
        it.is(programs::PER_OPERAND)
            && if has_steps { run.exit_code.unwrap_or(0) == 0 } else { reads_several(it) }
    };
    let went_on = |(name, line): (&str, &Line)| {
        !line.text.contains(" option") && script.all().any(|it| it.name == name && goes_on(it))
    };
    let (_, first) = run.own_complaints(script).next()?;
    let has_failed_work = script.prints(Output::Report) && run.lines().any(Line::is_finding);
    (run.has_answer(script) && run.own_complaints(script).all(went_on) && !has_failed_work).then(|| {
        Signal::new(Kind::ItemsFailed, &first.text)
            .with_message("Some paths could not be read, so the output covers only the others.")
            .with_next("see the complaints for what was left out, and say so if it matters.")
    })
}

/// A failure behind an exit code of 0, or where none is known.
fn hidden_failure(facts: &Facts<'_>, run: &Run) -> Option<Signal> {
    let (line, is_strong) = facts.sign_of_failure(run)?;
    let lead = if run.exit_code.is_some() { "The exit code is 0, but the" } else { "The" };
    let failure = || Signal::of(Kind::Failure, &line.text, facts.run_failure(run, Some(line)));
    Some(if facts.role == Query && !run.stdout.is_empty() && !run.stderr.is_empty() {
        Signal::items_failed(&line.text)
    } else if is_strong {
        skipped_operands(facts, run)
            .unwrap_or_else(|| failure().with_message(format!("{lead} output shows a failure.")))
    } else {
        Signal::weak(Kind::Failure, &line.text, "The output reports an error. A step may have failed.")
    })
}
