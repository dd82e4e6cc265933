//! How a command ended and what it printed, whether we ran it or a tool did.

use super::program::{Output, base_name};
use super::{Facts, Role, Script};
use crate::classify::data::programs::{SHELLS, TERSE};
use crate::classify::parse::output::{self, Form, Line, is_label, stated_exit_code};
use crate::classify::text::{WordList, head, lines, tail};
use crate::json::Node;

const EXIT_KEYS: &str = "exitcode returncode exitstatus rc";
/// How much of the end of a tool's text is read.
const WINDOW: usize = 64 << 10;
/// A program that gives up at once says no more than this.
pub const BRIEF_LINES: usize = 8;

#[derive(Clone, Debug)]
pub struct Run {
    /// `None` if a tool does not state it.
    pub exit_code: Option<i32>,
    /// Hosts often join stderr to it.
    pub stdout: Vec<Line>,
    pub stderr: Vec<Line>,
    /// How many lines stdout has, with the blank ones.
    line_count: usize,
}

impl Run {
    pub(super) fn of(facts: &Facts<'_>) -> Option<Self> {
        if let Some(output) = facts.command() {
            let code = output.exit_code.or(output.signal.map(|signal| 128 + signal));
            return (!facts.is_inner).then(|| Self::new(code, facts.text, facts.section("stderr")));
        }
        let object = &facts.object;
        let has_streams =
            object.has("stderr") && !object.is_record() && !facts.only_reads && facts.role != Role::Content;
        if facts.role != Role::Shell && !has_streams {
            return None;
        }
        if facts.json.is_err() {
            return Some(Self::of_text(facts));
        }
        // A command may print the record of another process, as `docker inspect` does.
        if object.is_record() && !object.has("stdout stderr output error result logs command") {
            return None;
        }
        let code = object
            .integer(EXIT_KEYS)
            .or_else(|| object.integer("code status").filter(|_| object.has("stderr")));
        let stream = |names| object.set(names).map(Node::to_text).unwrap_or_default();
        (code.is_some() || object.has("stdout stderr output")).then(|| {
            Self::new(
                code.and_then(|code| code.try_into().ok()),
                &stream("stdout output"),
                &stream("stderr error"),
            )
        })
    }

    fn new(exit_code: Option<i32>, stdout: &str, stderr: &str) -> Self {
        let line_count = tail(stdout, WINDOW).lines().count();
        Self { exit_code, stdout: output::read(stdout), stderr: output::read(stderr), line_count }
    }

    /// A tool's text, with the exit code on one of its outer lines.
    fn of_text(facts: &Facts<'_>) -> Self {
        let text = facts.text;
        let mut outer = lines(tail(text, 600)).rev().take(3).chain(lines(head(text, 600)).take(4));
        let stated = outer.find_map(|line| Some((stated_exit_code(line)?, line)));
        let is_output = |line: &&str| !is_label(line) && stated.is_none_or(|(_, said)| said != line.trim());
        let output = Vec::from_iter(tail(text, WINDOW).lines().filter(is_output)).join("\n");
        let mut run = Self::new(stated.map(|(code, _)| code), &output, "");
        // A log that is printed may end in such a line too.
        let script = facts.script();
        let is_log = script.outputs == [Output::Content]
            && !facts.evidence.response.is_flagged()
            && run.has_answer(script);
        if is_log && run.answer(script).is_none() && run.own_complaints(script).next().is_none() {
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
        self.stdout.iter().any(|line| {
            !"0 null [] {}".holds(&line.text) && !script.echoes(&line.text) && speaker(script, line).is_none()
        })
    }

    /// The status for which the exit code is an answer, if it is that of a program which gives such answers.
    pub fn answer(&self, script: &Script) -> Option<crate::Status> {
        script.last()?.answer(self.exit_code?, self.has_answer(script))
    }

    /// The lines in which the shell, or a program that the command names, says that it failed, each with that name.
    pub fn own_complaints<'r>(&'r self, script: &'r Script) -> impl Iterator<Item = (&'r str, &'r Line)> {
        // A log may hold the same words about another run, but then not about what this one names.
        let is_of_this_run = move |&(name, line): &(&str, &Line)| {
            !script.prints(Output::Content)
                || script.is_named_in(&line.text, name)
                || (self.stdout.len() <= BRIEF_LINES && !SHELLS.holds(name))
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
        let is_unclear =
            (may_be_part && script.may_hide_lines(self.line_count)) || script.prints(Output::Content);
        let none = self.lines().find(|line| ran_tests(line) == Some(false));
        none.filter(|_| runs_tests && !is_unclear && !self.lines().any(|line| ran_tests(line) == Some(true)))
    }
}

/// The shell or the program of the script whose complaint a line is, as in `ls: cannot access …`.
fn speaker<'l>(script: &Script, line: &'l Line) -> Option<&'l str> {
    let (label, rest) = line.text.split_once([':', '：'])?;
    let name = match base_name(label).trim_start_matches('-') {
        // These sign with another name than their own.
        "parse error" => "jq",
        "gzip" if script.runs("zcat gunzip") => return Some("gzip").filter(|_| line.form != Form::Remark),
        "(eval)" => return Some("(eval)"),
        _ if rest.starts_with(" cannot open `") => "file",
        _ if output::has_gits_label(&line.text) => "git",
        name => name,
    };
    let is_terse = TERSE.holds(name)
        && rest.starts_with(' ')
        && line.form != Form::Remark
        && !rest.ends_with("file matches");
    (line.is_bad() && (SHELLS.holds(name) || name == "ssh")
        || (line.is_bad() || is_terse) && script.runs(name))
    .then_some(name)
}
