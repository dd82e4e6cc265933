//! How a command ended and what it printed, whether we ran it or a tool did.

use super::prelude::*;
use super::program::base_name;
use crate::classify::data::programs::{SHELLS, SIGNATURES, TERSE};
use crate::classify::parse::output::{self, Form, Line, WINDOW, is_label, stated_exit_code};

#[derive(Clone, Debug)]
pub struct Run {
    /// `None` if a tool does not state it.
    pub exit_code: Option<i32>,
    /// Hosts often join stderr to it.
    pub stdout: Vec<Line>,
    pub stderr: Vec<Line>,
    /// Whether `head`, `tail` or a search may have left lines out.
    pub may_be_cut: bool,
}

impl Run {
    pub(super) fn of(facts: &Facts<'_>) -> Option<Self> {
        let (object, script) = (&facts.object, facts.script());
        if let Some(output) = facts.command() {
            let code = output.exit_code.or(output.signal.map(|signal| 128 + signal));
            return (!facts.is_inner)
                .then(|| Self::new(script, code, &facts.evidence.body.main, facts.section("stderr")));
        }
        let has_streams =
            || !facts.only_reads && facts.role != Content && object.has("stderr") && !object.is_record();
        if facts.role != Shell && !has_streams() {
            return None;
        } else if facts.json.is_err() {
            return Some(Self::of_text(facts));
        }
        let code = object.integer("exitcode returncode exitstatus rc");
        let code = code.or_else(|| object.integer("code status").filter(|_| object.has("stderr")));
        let [stdout, stderr] =
            ["stdout output", "stderr error"].map(|it| object.set(it).map(Node::to_text).unwrap_or_default());
        // A command may print the record of another process, as `docker inspect` does.
        let is_own = !object.is_record() || object.has("error result logs command");
        (object.has("stdout stderr output") || (code.is_some() && is_own))
            .then(|| Self::new(script, code.and_then(|code| code.try_into().ok()), &stdout, &stderr))
    }

    fn new(script: &Script, exit_code: Option<i32>, stdout: &str, stderr: &str) -> Self {
        let may_be_cut = script.may_hide_lines(tail(stdout, WINDOW).lines().count());
        let (stdout, stderr) = (read(script, stdout, may_be_cut), read(script, stderr, false));
        Self { exit_code, stdout, stderr, may_be_cut }
    }

    /// A tool's text, with the exit code on one of its outer lines.
    fn of_text(facts: &Facts<'_>) -> Self {
        let text = facts.text;
        let mut outer = lines(tail(text, 600)).rev().take(3).chain(lines(head(text, 600)).take(4));
        let stated = outer.find_map(|line| Some((stated_exit_code(line)?, line)));
        let is_output = |line: &&str| !is_label(line) && stated.is_none_or(|(_, said)| said != line.trim());
        let output = Vec::from_iter(tail(text, WINDOW).lines().filter(is_output)).join("\n");
        let mut run = Self::new(facts.script(), stated.map(|(code, _)| code), &output, "");
        // A log that is printed may end in such a line too.
        let script = facts.script();
        let is_log = script.outputs == [Output::Content] && !facts.evidence.response.is_flagged();
        if is_log
            && run.has_answer(script)
            && run.answer(script).is_none()
            && run.own_complaints(script).next().is_none()
        {
            run.exit_code = None;
        }
        run
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &Line> + Clone {
        self.stdout.iter().chain(&self.stderr)
    }

    /// The last few lines of stdout.
    pub fn closing(&self) -> &[Line] {
        &self.stdout[self.stdout.len().saturating_sub(3)..]
    }

    /// Whether stdout holds more than complaints, echoes and what a pipeline makes of no input.
    pub fn has_answer(&self, script: &Script) -> bool {
        let is_filler = |line: &Line| line.form == Form::Echo || "0 null [] {}".holds(&line.text);
        self.stdout.iter().any(|line| !is_filler(line) && speaker(script, line).is_none())
    }

    /// The status for which the exit code is an answer, if it is that of a program which gives such answers.
    pub fn answer(&self, script: &Script) -> Option<Status> {
        script.last()?.answer(self.exit_code?, self.has_answer(script))
    }

    /// The lines in which the shell, or a program that the command names, says that it failed, each with that name.
    pub fn own_complaints<'r>(&'r self, script: &'r Script) -> impl Iterator<Item = (&'r str, &'r Line)> {
        // A log may hold the same words about another run, but then not about what this one names.
        let is_of_this_run = move |&(name, line): &(&str, &Line)| {
            !script.prints(Output::Content)
                || script.is_named_in(&line.text, name)
                || (is_brief(&self.stdout) && !SHELLS.holds(name))
        };
        let said = |line| Some((speaker(script, line)?, line));
        self.stdout.iter().filter_map(said).filter(is_of_this_run).chain(self.stderr.iter().filter_map(said))
    }

    /// The line in which a test runner says that it ran nothing, if nothing shows that it ran anything.
    pub fn ran_no_tests(&self, script: &Script) -> Option<&Line> {
        let is_about_tests =
            |word: &String| ["test", "spec", "jest", "mocha", "unit"].iter().any(|part| word.contains(part));
        let runs_tests =
            script.workers().any(|it| it.arguments.iter().take(3).chain([&it.name]).any(is_about_tests));
        let ran_tests = |line: &Line| match line.form {
            Form::NoTests => Some(false),
            Form::Tally(tally) => tally.ran_tests(),
            // Go gives each package a line.
            _ => (line.is_finding() || line.text.starts_with("ok ")).then_some(true),
        };
        // Go and Cargo give no total, so a line that was cut away may be the one that counts.
        let may_be_part =
            self.lines().any(|line| line.text.starts_with("ok ") || line.text.starts_with("test result"));
        let is_unclear = (may_be_part && self.may_be_cut) || script.prints(Output::Content);
        let none = self.lines().find(|line| ran_tests(line) == Some(false));
        none.filter(|_| runs_tests && !is_unclear && !self.lines().any(|line| ran_tests(line) == Some(true)))
    }
}

/// Whether a stream holds no more than a program says when it gives up at once.
pub fn is_brief(stream: &[Line]) -> bool {
    stream.iter().filter(|line| line.form != Form::Hint).count() <= 8
}

/// The lines of a stream, with the forms that they have in the light of the command line.
fn read(script: &Script, stream: &str, may_be_cut: bool) -> Vec<Line> {
    let mut lines = output::read(stream);
    // Programs have no end of words for giving up, so the prose model reads those that have no known form.
    // Scripts, tasks and answers may say anything, and so may a line that is cut from its context.
    let only_works =
        script.outputs.iter().all(|it| matches!(it, Output::Report | Output::Nothing | Output::Echo));
    let runs_code =
        script.programs.is_empty() || script.workers().any(|it| it.has_steps() || it.has_option("run"));
    let may_regret = is_brief(&lines) && only_works && !runs_code && !may_be_cut;
    for line in &mut lines {
        let signer =
            line.text.split_once(": ").and_then(|it| script.all().find(|one| one.name == base_name(it.0)));
        // `program: operand: reason` is how Unix programs complain.
        let least = || match signer {
            Some(it) if it.arguments.iter().any(|word| line.text.contains(&format!(": {word}: "))) => 0.0,
            None if matches!(cause_in(&line.text), Error | InvalidInput) => SURE,
            _ => SURE_IF_SUPPORTED,
        };
        let is_regret = || line.text.matches(' ').count() > 2 && LogOdds::of(&line.text).failure >= least();
        line.form = match line.form {
            _ if script.echoes(&line.text) => Form::Echo,
            _ if signer.is_some_and(|it| it.is_needless(&line.text)) => Form::Remark,
            Form::Plain if may_regret && is_regret() => Form::Regret,
            form => form,
        };
    }
    lines
}

/// The shell or the program of the script whose complaint a line is, as in `ls: cannot access …`.
fn speaker<'l>(script: &Script, line: &'l Line) -> Option<&'l str> {
    let (label, rest) = line.text.split_once([':', '：'])?;
    let name = base_name(label).trim_start_matches('-');
    let signature = SIGNATURES.iter().find(|row| line.text.starts_with(row[0]) && script.runs(row[1]));
    let is_terse = || TERSE.holds(name) && rest.starts_with(' ') && line.form == Form::Plain;
    let is_gits = line.form == Form::Fatal && output::has_gits_label(&line.text);
    let is_own = match signature {
        Some(row) => return (line.form != Form::Remark).then_some(row[1]),
        None if is_gits => return script.runs("git").then_some("git"),
        None if SHELLS.holds(name) || "ssh (eval)".holds(name) => true,
        // `file` signs with the name of the file.
        None => !name.contains(' ') && (script.runs(name) || rest.starts_with(" cannot open `")),
    };
    (is_own && (line.is_bad() || is_terse() || name == "(eval)")).then_some(name)
}
