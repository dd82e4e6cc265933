//! Finds the line that shows a failure in the output of a command whose exit code shows none.

use super::program::{Output, Program};
use super::run::BRIEF_LINES;
use super::{Facts, Run, Script, sort_error};
use crate::classify::data::programs::LISTERS;
use crate::classify::parse::output::{Form, Line};

const BROKEN_PIPE: [&str; 3] = ["Broken pipe", "broken pipe", "EPIPE"];

/// A line that shows a failure. A weak sign only earns a warning.
#[derive(Clone, Copy, Debug)]
pub struct Sign<'a> {
    pub line: &'a Line,
    pub is_strong: bool,
}

impl<'a> Sign<'a> {
    fn strong(line: &'a Line) -> Self {
        Self { line, is_strong: true }
    }

    fn strong_if(self, condition: bool) -> Self {
        Self { is_strong: self.is_strong && condition, ..self }
    }
}

impl Facts<'_> {
    pub fn sign_of_failure<'r>(&'r self, run: &'r Run) -> Option<Sign<'r>> {
        let script = self.script();
        // `head` stops reading once it has enough, and some programs take that for a crash.
        if script.runs("head") && run.lines().any(|line| BROKEN_PIPE.iter().any(|it| line.text.contains(it)))
        {
            return None;
        }
        // A tool that runs code has no command line.
        let works = script.programs.is_empty() || script.prints(Output::Report);
        let is_masked = script.masks_exit_code() || (works && run.exit_code.is_none());
        let echoed = run.stdout.iter().find(|line| {
            let is_failure =
                |(code, program): (i32, &Program)| code != 0 && program.answer(code, true).is_none();
            script.echoed_exit_code(&line.text).is_some_and(is_failure)
        });
        // A program that works and ends with 0 has got over what it complained of.
        let counts = |&(name, _): &(&str, &Line)| is_masked || !script.workers().any(|it| it.name == name);
        let complaint = run.own_complaints(script).find(counts).map(|(_, line)| line);
        let on_stdout = match () {
            () if is_masked => in_masked_output(run, script),
            () if works => in_closing(run, script),
            () => in_place_of_answer(run, script),
        };
        let is_provided_for = script.expects_failure()
            || (script.has_fallback()
                && (run.has_answer(script) || run.stdout.iter().any(|it| script.echoes(&it.text))));
        let is_meant =
            |line: &Line| is_provided_for || self.arguments.iter().any(|it| it.value.contains(&line.text));
        let signs = [on_stderr(run, script, is_masked), on_stdout].into_iter().flatten();
        let signs = signs.filter(|sign| sign.line.is_finding() || !is_meant(sign.line));
        // A probe such as `python -c "import x" || …` answers by crashing.
        let is_probe = |line: &Line| is_provided_for && matches!(line.form, Form::Crash | Form::Frame);
        let signs = signs.map(|sign| sign.strong_if(!is_probe(sign.line)));
        echoed
            .or(complaint.filter(|_| !is_provided_for))
            .map(Sign::strong)
            .or(signs.max_by_key(|sign| sign.is_strong))
    }
}

fn in_masked_output<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    let sign = last_failure(&run.stdout, script, true)?;
    if ![Output::Content, Output::Page, Output::Rows].into_iter().any(|it| script.prints(it)) {
        return Some(sign);
    }
    // Beside a file's text, a line may be the file's.
    let is_own = !script.may_print_logs() && (sign.line.is_finding() || sign.line.form == Form::Fatal);
    let may_run_tests = !script.may_print_logs() || !script.workers().all(Program::is_script);
    (sign.is_strong && script.prints(Output::Report))
        .then(|| sign.strong_if(is_own || (may_run_tests && counts_tests(sign.line))))
}

fn counts_tests(line: &Line) -> bool {
    line.tally().is_some_and(|it| it.passed.or(it.tests).is_some())
}

/// A program whose own exit code is 0 is doubted only for how it closes. Some runners give 0 whatever they found.
fn in_closing<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    let is_verdict = |line: &Line| matches!(line.form, Form::Verdict | Form::Fatal) || counts_tests(line);
    let is_report = script.outputs.last().is_none_or(|&it| it == Output::Report);
    last_failure(run.closing(), script, false)
        .filter(|sign| is_report && sign.is_strong && is_verdict(sign.line))
}

/// A question that is refused gets the complaint where its answer would start.
fn in_place_of_answer<'r>(run: &'r Run, script: &Script) -> Option<Sign<'r>> {
    let asks = script
        .programs
        .iter()
        .any(|it| matches!(it.output, Output::Answer | Output::Rows) && !it.is(LISTERS));
    let first = run.stdout.iter().find(|line| !script.echoes(&line.text))?;
    let is_refusal = first.form == Form::Fatal
        || (first.is_complaint() && sort_error("", &first.text).status != crate::Status::Error);
    (asks && is_refusal && script.programs.len() > 1).then_some(Sign::strong(first))
}

fn on_stderr<'r>(run: &'r Run, script: &Script, is_masked: bool) -> Option<Sign<'r>> {
    let has_answer = run.has_answer(script);
    let has_passed = run.stdout.iter().any(|line| line.tally().is_some_and(|it| it.is_success()));
    // `docker logs` and its kin replay another program's stderr.
    if script.runs("docker-logs podman-logs kubectl-logs") || has_passed {
        return None;
    }
    let is_starved = run.stdout.is_empty() && script.programs.len() > 1;
    match last_failure(&run.stderr, script, is_masked) {
        Some(sign) if sign.line.form == Form::Regret => is_starved.then_some(sign),
        Some(sign) => Some(sign.strong_if(is_masked || !has_answer)),
        None => {
            let line = run.stderr.iter().find(|line| is_starved && line.form == Form::Plain)?;
            let is_strong = sort_error("", &line.text).http_status.is_some();
            // These report their progress there.
            let is_doubtful = script.is_silent_when_empty() && !script.runs("curl wget git");
            (is_strong || is_doubtful).then_some(Sign { line, is_strong })
        }
    }
}

/// The last line of a stream that shows a failure which nothing after it makes good.
fn last_failure<'l>(stream: &'l [Line], script: &Script, is_masked: bool) -> Option<Sign<'l>> {
    // Where several programs report, one's success says nothing about another.
    let has_several_reports = script.workers().count() > 1;
    let is_script = script.programs.is_empty() || script.workers().any(Program::is_script);
    let may_go_on = is_script || !is_masked;
    let (mut has_passed, mut has_gone_on, mut weak) = (false, false, None);
    // Behind a pipe, what passing tests have printed may be flushed after their runner's `Ran 3 tests`, `OK`.
    let verdict = stream.windows(2).rposition(|pair| pair[0].text.starts_with("Ran ") && pair[1].is_good());
    let stream = verdict.filter(|_| !has_several_reports).map_or(stream, |at| &stream[..at + 2]);
    for line in stream.iter().rev().filter(|line| !script.echoes(&line.text)) {
        let is_strong = match line.form {
            _ if !line.is_bad() => {
                has_passed |= line.is_good() || line.text.ends_with("(ignored)");
                has_gone_on |= line.form == Form::Plain;
                continue;
            }
            Form::Verdict => true,
            Form::Tally(tally) if tally.is_of_tests() => true,
            // A script may be counting errors for its answer.
            Form::Tally(_) => !is_script && (!has_passed || has_several_reports),
            Form::Diagnostic => !has_passed || has_several_reports,
            Form::Crash => !has_passed,
            Form::Fatal => !(has_passed || (has_gone_on && may_go_on)),
            _ => !has_passed && (!has_gone_on || (!may_go_on && stream.len() <= BRIEF_LINES)),
        };
        if is_strong {
            return Some(Sign::strong(line));
        }
        weak = weak.or((!has_passed).then_some(Sign { line, is_strong }));
    }
    weak
}
