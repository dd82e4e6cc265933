//! Finds the line that shows a failure in the output of a command whose exit code shows none.

use super::prelude::*;
use super::run::is_brief;
use crate::classify::data::programs::{LISTERS, REPLAYERS};
use crate::classify::parse::output::{Form, Form::Plain, Form::Remark, Line};

/// A line that shows a failure, and whether it is strong evidence. Weak evidence only earns a warning.
type Sign<'a> = (&'a Line, bool);

impl Facts<'_> {
    pub fn sign_of_failure<'r>(&'r self, run: &'r Run) -> Option<Sign<'r>> {
        let script = self.script();
        // `head` stops reading once it has enough, and some programs take that for a crash.
        if script.runs("head") && run.lines().any(|line| line.form == Form::Excuse) {
            return None;
        }
        let is_failure = |(code, program): (i32, &Program)| code != 0 && program.answer(code, true).is_none();
        let echoed =
            run.stdout.iter().find(|line| script.echoed_exit_code(&line.text).is_some_and(is_failure));
        // A tool that runs code has no command line.
        let works = script.programs.is_empty() || script.prints(Output::Report);
        let is_masked = script.masks_exit_code() || (works && run.exit_code.is_none());
        let goes_on = || run.has_answer(script) || run.stdout.iter().any(|line| line.form == Form::Echo);
        let is_provided_for = script.expects_failure || (script.has_fallback() && goes_on());
        // A program that works and ends with 0 has got over what it complained of.
        let ends_badly =
            run.lines().rfind(|it| !matches!(it.form, Form::Echo | Form::Hint)).is_some_and(Line::is_bad);
        let counts = |&(name, line): &(&str, &Line)| {
            (is_masked && (line.form != Form::Regret || ends_badly))
                || !script.workers().any(|it| it.name == name)
        };
        let complaint = run.own_complaints(script).find(counts).filter(|_| !is_provided_for);
        let on_stdout = match () {
            () if is_masked => in_masked_output(run, script),
            () if works => in_closing(run, script),
            () => in_place_of_answer(run, script),
        };
        let is_meant =
            |line: &Line| is_provided_for || self.arguments.iter().any(|it| it.value.contains(&line.text));
        let signs = [on_stderr(run, script, is_masked), on_stdout].into_iter().flatten();
        let signs = signs.filter(|(line, _)| line.is_finding() || !is_meant(line));
        // A probe such as `python -c "import x" || …` answers by crashing.
        let signs = signs.map(|(line, is_strong)| (line, is_strong && !(is_provided_for && line.is_crash())));
        echoed.or(complaint.map(|it| it.1)).map(|line| (line, true)).or(signs.max_by_key(|sign| sign.1))
    }
}

fn in_masked_output<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    let (line, is_strong) = last_failure(run, &run.stdout, script, true)?;
    if ![Output::Content, Output::Page, Output::Rows].into_iter().any(|it| script.prints(it)) {
        return Some((line, is_strong));
    }
    // Beside a file's text, a line may be the file's.
    let is_own = !script.may_print_logs() && (line.is_finding() || line.form == Form::Fatal);
    let may_run_tests = !script.may_print_logs() || !script.workers().all(Program::is_script);
    (is_strong && script.prints(Output::Report))
        .then_some((line, is_own || (may_run_tests && line.counts_tests())))
}

/// A program whose own exit code is 0 is doubted only for how it closes. Some runners give 0 whatever they found.
fn in_closing<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    let is_verdict = |line: &Line| matches!(line.form, Form::Verdict | Form::Fatal) || line.counts_tests();
    let is_report = script.outputs.last().is_none_or(|&it| it == Output::Report);
    last_failure(run, run.closing(), script, false)
        .filter(|&(line, is_strong)| is_report && is_strong && is_verdict(line))
}

/// A question that is refused gets the complaint where its answer would start, or after a few lines of log.
fn in_place_of_answer<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    // With `--jq`, the answer is the bare text of some field.
    let asks = |it: &Program| {
        matches!(it.output, Output::Answer | Output::Rows) && !it.is(LISTERS) && !it.has_option("--jq -q")
    };
    let mut lines = run.stdout.iter().filter(|line| line.form != Form::Echo);
    let is_refusal =
        |line: &&Line| line.form == Form::Fatal || (line.is_complaint() && cause_in(&line.text) != Error);
    let ends = lines.next().into_iter().chain(lines.next_back().filter(|_| is_brief(&run.stdout)));
    let may_be_refused = script.programs.len() > 1 && script.programs.iter().any(asks);
    ends.filter(|_| may_be_refused).find(is_refusal).map(|line| (line, true))
}

fn on_stderr<'r>(run: &'r Run, script: &Script, is_masked: bool) -> Option<Sign<'r>> {
    let has_passed = run.stdout.iter().any(|line| line.tally().is_some_and(|it| it.is_success()));
    let (line, is_strong) = last_failure(run, &run.stderr, script, is_masked)?;
    let is_starved = run.stdout.is_empty() && script.programs.len() > 1;
    (!has_passed && !script.runs(REPLAYERS) && (line.form != Form::Regret || is_starved))
        .then(|| (line, is_strong && (is_masked || !run.has_answer(script))))
}

/// The last line of a stream that shows a failure which nothing after it makes good.
fn last_failure<'l>(run: &Run, stream: &'l [Line], script: &Script, is_masked: bool) -> Option<Sign<'l>> {
    // Where several programs report, one's success says nothing about another.
    let has_several_reports = script.workers().count() > 1;
    let is_script = script.programs.is_empty() || script.workers().any(Program::is_script);
    // A task runner that stops at a failed step says so itself.
    let may_go_on = is_script || !is_masked || (!run.may_be_cut && script.workers().all(Program::has_steps));
    // An exception that ends a script has a stack trace. One without was caught and printed.
    let is_caught = is_script && !run.may_be_cut && !stream.iter().any(|line| line.form == Form::Frame);
    // Behind a pipe, what passing tests have printed may be flushed after their count and its `OK`.
    let end = stream.windows(2).rposition(|pair| pair[0].counts_tests() && pair[1].form == Form::Success);
    let stream = end.filter(|_| !has_several_reports).map_or(stream, |at| &stream[..at + 2]);
    let (mut has_passed, mut has_gone_on, mut weak) =
        (stream.iter().any(|it| it.form == Form::Excuse), false, None);
    for line in stream.iter().rev() {
        let is_strong = match line.form {
            _ if !line.is_bad() => {
                has_passed |= line.form == Form::Success || line.tally().is_some_and(|it| it.is_success());
                // More bad news is no sign that the program got over it.
                let is_calm = || LogOdds::of(&line.text).failure < SURE_IF_SUPPORTED;
                has_gone_on = has_gone_on || line.form == Remark || (line.form == Plain && is_calm());
                continue;
            }
            Form::Verdict => true,
            Form::Tally(tally) if tally.failed.is_some() || line.counts_tests() => true,
            // A script may be counting errors for its answer.
            Form::Tally(_) => !is_script && (!has_passed || has_several_reports),
            Form::Diagnostic => !has_passed || has_several_reports,
            Form::Exception | Form::Crash => !has_passed && (line.form == Form::Crash || !is_caught),
            Form::Fatal => !(has_passed || (has_gone_on && may_go_on)),
            Form::Regret => !has_passed && !has_gone_on,
            _ => !has_passed && (!has_gone_on || (!may_go_on && is_brief(stream))),
        };
        if is_strong {
            return Some((line, true));
        }
        weak = weak.or((!has_passed && line.form != Form::Regret).then_some((line, false)));
    }
    weak
}
