//! A whole command line: whose output it shows, and whose exit code it ends with.

use super::prelude::*;
use crate::classify::data::programs::{LOG_NAMES, SEARCHERS};
use crate::classify::parse::shell::{self, Command, Link};

/// How many shells within shells are read.
const DEEPEST: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// In their order, with those of an inner `sh -c` in its place.
    pub programs: Vec<Program>,
    /// Those in `$(…)`.
    substituted: Vec<Program>,
    has_unread_parts: bool,
    /// Whether a step is meant to fail, at least at first: after `!`, or in a loop that tries until it can `break`.
    pub expects_failure: bool,
    /// What each pipeline prints.
    pub outputs: Vec<Output>,
}

impl Script {
    pub fn of_argv(argv: &[String]) -> Self {
        let mut script = Self::default();
        script.add(Command { words: argv.to_vec(), ..Command::default() }, DEEPEST);
        Self { outputs: script.pipelines().map(|it| script.output_of(it)).collect(), ..script }
    }

    /// The command that a shell tool was given, as one line or as a list of words.
    pub fn of_call(call: &Call) -> Self {
        let [command, cmd, argv, args] = call.arguments.node().fields(["command", "cmd", "argv", "args"]);
        let Some(command) = command.or(cmd).or(argv) else { return Self::default() };
        let listed = command.items().chain(args.into_iter().flat_map(|args| args.items()));
        let mut words = Vec::from_iter(listed.map(|word| word.to_text().into_owned()));
        match (command.kind(), words.is_empty()) {
            (Json::String, true) => words = ["sh", "-c", &command.to_text()].map(String::from).into(),
            (Json::String, false) => words.insert(0, command.to_text().into_owned()),
            _ => {}
        }
        Self::of_argv(&words)
    }

    fn add(&mut self, command: Command, depth: usize) {
        let is_substituted = command.is_substituted;
        self.expects_failure |= command.is_negated || command.words == ["break"];
        let Some(program) = Program::of(command) else { return };
        match program.inner_line().filter(|_| depth > 0).map(shell::parse) {
            _ if is_substituted => self.substituted.push(program),
            Some((commands, is_whole)) if !commands.is_empty() => {
                self.has_unread_parts |= !is_whole;
                commands.into_iter().for_each(|command| self.add(command, depth - 1));
                if let Some(last) = self.programs.last_mut() {
                    last.link = if program.link == Link::End { last.link } else { program.link };
                    last.files.extend(program.files);
                }
            }
            _ => self.programs.push(program),
        }
    }

    /// The program whose exit code is the script's, if all before it succeed.
    pub fn last(&self) -> Option<&Program> {
        self.programs.last()
    }

    pub fn runs(&self, names: impl WordList) -> bool {
        self.all().any(|program| program.is(names))
    }

    pub fn all(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().chain(&self.substituted)
    }

    pub fn role(&self) -> Role {
        let printer = self.programs.iter().rfind(|program| program.output != Output::Nothing);
        // Output behind another program's exit code is read line by line, and its opening has no special say.
        if self.masks_exit_code() { Content } else { printer.map_or(Shell, Program::role) }
    }

    pub fn only_reads(&self) -> bool {
        !self.has_unread_parts && !self.programs.is_empty() && self.all().all(Program::only_reads)
    }

    fn pipelines(&self) -> impl DoubleEndedIterator<Item = &[Program]> {
        self.programs.split_inclusive(|program| program.link != Link::Pipe)
    }

    /// A filter passes on what it is given, as does `tail` of a report that the script has saved.
    fn output_of(&self, pipeline: &[Program]) -> Output {
        let saves = |it: &&Program| it.output == Output::Report || it.name == "tee";
        let is_saved_report = |word| self.programs.iter().filter(saves).any(|it| it.files.contains(word));
        match pipeline {
            _ if pipeline.iter().any(|it| it.output == Output::Report) => Output::Report,
            [first, ..] if first.name != "tee" && first.arguments.iter().any(is_saved_report) => {
                Output::Report
            }
            [.., last] if !last.files.is_empty() && last.name != "tee" => Output::Nothing,
            _ => pipeline.iter().map(|it| it.output).find(|&it| it != Output::Echo).unwrap_or(Output::Echo),
        }
    }

    /// Whether a pipeline prints stored text of a kind that quotes other runs, as source code seldom does.
    pub fn may_print_logs(&self) -> bool {
        let is_log = |word: &String| LOG_NAMES.iter().any(|part| word.contains(part));
        self.pipelines().zip(&self.outputs).any(|(pipeline, output)| match output {
            Output::Content => pipeline[0].arguments.iter().any(is_log),
            output => matches!(output, Output::Page | Output::Rows),
        })
    }

    /// Whether a program that does work can fail while the script ends with 0.
    pub fn masks_exit_code(&self) -> bool {
        let sets = |option| self.programs.iter().any(|it| it.name == "set" && it.has_option(option));
        let is_lost = |(at, program): (usize, &Program)| {
            let is_echoed = self.programs.get(at + 1).is_some_and(|next| exit_code_template(next).is_some());
            let mut later = self.programs[at..].iter().map(|it| it.link);
            program.output == Output::Report
                && match program.link {
                    Link::Pipe if !sets("pipefail") => true,
                    Link::Sequence if is_echoed => false,
                    _ => later.any(|link| link == Link::Or || (link == Link::Sequence && !sets("-e"))),
                }
        };
        self.programs.iter().enumerate().any(is_lost)
    }

    /// Whether the script says what to do if a step fails, other than to ignore it.
    pub fn has_fallback(&self) -> bool {
        self.programs.windows(2).any(|pair| pair[0].link == Link::Or && !pair[1].is("true :"))
    }

    /// The code in a line that `echo "exit: $?"` printed, and the program that ended with it.
    pub fn echoed_exit_code(&self, line: &str) -> Option<(i32, &Program)> {
        self.programs.iter().enumerate().skip(1).find_map(|(at, echo)| {
            let (before, variable, after) = exit_code_template(echo)?;
            let code =
                line.strip_prefix(before.trim_start())?.strip_suffix(after.trim_end())?.parse().ok()?;
            let pipeline =
                self.programs[..at - 1].iter().rposition(|it| it.link != Link::Pipe).map_or(0, |end| end + 1);
            Some((code, &self.programs[if variable == "$?" { at - 1 } else { pipeline }]))
        })
    }

    /// Whether a line is what an `echo` says whatever happened before.
    pub fn echoes(&self, line: &str) -> bool {
        self.programs.iter().any(|it| it.output == Output::Echo && it.arguments.join(" ").trim() == line)
            || self.echoed_exit_code(line).is_some()
    }

    /// Whether no output means that nothing was found, rather than that all went well.
    pub fn is_silent_when_empty(&self) -> bool {
        let Some(pipeline @ [first, ..]) = self.pipelines().next_back() else { return false };
        let is_test = |it: &Program| {
            it.is("diff cmp git-merge-base git-check-ignore git-show-ref")
                || (it.is(SEARCHERS) && it.has_option("-q --quiet"))
        };
        let asks = (pipeline.iter().all(Program::only_reads)
            && !matches!(first.output, Output::Nothing | Output::Echo))
            || pipeline.iter().any(|it| it.is(SEARCHERS))
            || first.has_subcommand("list ls search query view");
        asks && !pipeline.iter().any(|it| is_test(it) || !it.files.is_empty())
    }

    /// Whether a text has a word that the command line has too, such as a file's name, apart from `speaker`.
    pub fn is_named_in(&self, text: &str, speaker: &str) -> bool {
        let given = self.all().flat_map(|it| it.arguments.iter().chain([&it.name]));
        let mut words = given.flat_map(|it| it.split([' ', '/', ':', '=', ';'])).filter(|it| *it != speaker);
        words.any(|word| word.contains(char::is_alphanumeric) && whole_word(text, word, 0).is_some())
    }

    pub fn prints(&self, output: Output) -> bool {
        self.outputs.contains(&output)
    }

    /// The programs that do work.
    pub fn workers(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().filter(|program| program.output == Output::Report)
    }

    /// Whether `head`, `tail` or a search may have left out some of this many lines.
    pub fn may_hide_lines(&self, shown: usize) -> bool {
        let cuts = |program: &Program| {
            let mut numbers =
                program.arguments.iter().filter_map(|it| it.trim_start_matches(['-', 'n']).parse().ok());
            !(program.is("cat tee") || (program.is("head tail") && shown < numbers.next().unwrap_or(10)))
        };
        self.programs.iter().any(|program| program.output == Output::Content && cuts(program))
    }
}

/// The text before an exit code that a program echoes, the variable, and the text after it.
fn exit_code_template(echo: &Program) -> Option<(String, &'static str, String)> {
    let text = Some(echo).filter(|it| it.name == "echo")?.arguments.join(" ");
    ["$?", "${PIPESTATUS[0]}", "${pipestatus[1]}"].into_iter().find_map(|variable| {
        text.split_once(variable).map(|(before, after)| (before.to_owned(), variable, after.to_owned()))
    })
}
