//! One program in a command line: what is behind its launchers, and what kind of thing it does.

use super::prelude::*;
use crate::classify::data::programs::*;
use crate::classify::parse::shell::{Command, Link};

/// What a program's output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    /// Words from the command line.
    Echo,
    /// Stored text, which may say anything.
    Content,
    /// Names or facts that were asked for.
    Answer,
    Page,
    Rows,
    /// A report on its own work, such as a build's.
    Report,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub arguments: Vec<String>,
    pub output: Output,
    pub link: Link,
    /// The files that its output goes to.
    pub files: Vec<String>,
    input: String,
}

impl Program {
    /// `None` if the command only sets variables.
    pub(super) fn of(command: Command) -> Option<Self> {
        let Command { words, input, outputs: files, link, .. } = command;
        let (name, arguments) = launched(&words).split_first()?;
        let name = match &words[..] {
            [command, flag, ..] if command == "command" && flag.eq_ignore_ascii_case("-v") => "type",
            _ => base_name(name),
        };
        let (name, arguments) = (name.to_owned(), arguments.to_vec());
        let files = if name == "tee" { [files, arguments.clone()].concat() } else { files };
        let program = Self { name, arguments, output: Output::Report, link, files, input };
        Some(Self { output: program.kind_of_output(), ..program })
    }

    fn kind_of_output(&self) -> Output {
        let prints_log =
            || self.has_subcommand(PRINTING_SUBCOMMANDS) || self.has_option("--log-failed -dc --stdout");
        match () {
            () if self.is(QUIET) => Output::Nothing,
            () if self.is(ECHOES) => Output::Echo,
            () if CHECKING_OPTIONS.iter().any(|row| self.is(row[0]) && self.has_option(row[1])) => {
                Output::Report
            }
            () if self.is(PRINTERS) || self.is(SEARCHERS) || self.prints_file() => Output::Content,
            () if self.is(FETCHERS) => Output::Page,
            () if self.is(DATABASES) => Output::Rows,
            () if self.is(LISTERS) || self.looks_in_git() || self.has_option("--help --version") => {
                Output::Answer
            }
            () if prints_log() => Output::Content,
            () if self.has_subcommand(ASKING_SUBCOMMANDS) => Output::Answer,
            () => Output::Report,
        }
    }

    /// Whether its name is listed, alone or with its subcommands, as in `git-diff`.
    pub fn is(&self, names: impl WordList) -> bool {
        let mut name = self.name.clone();
        names.holds(&name)
            || operands(&self.arguments).take(2).any(|(_, operand)| {
                name.extend(["-", operand]);
                names.holds(&name)
            })
    }

    /// `gh run view` has two subcommands. A script's operands and a task's name are none.
    pub fn has_subcommand(&self, subcommands: impl WordList) -> bool {
        let is_task = |word: &str| {
            "test build exec add commit install checkout".holds(word) || (word == "run" && self.name != "gh")
        };
        let words = operands(&self.arguments).map(|(_, word)| word).take(2);
        !(self.has_steps() || self.is(TERSE))
            && words.take_while(|word| !is_task(word)).any(|word| subcommands.holds(word))
    }

    /// Whether one of the options is given. One of a single letter may stand in a cluster such as `-sSd`.
    pub fn has_option(&self, options: &str) -> bool {
        let is_given = |option: &str, word: &str| match option.len() {
            2 => word.starts_with('-') && !word.starts_with("--") && word.contains(&option[1..]),
            _ => word.starts_with(option),
        };
        self.arguments.iter().any(|word| options.split(' ').any(|option| is_given(option, word)))
    }

    /// Whether this is a one-liner that reads a file and handles no errors, so that none that it prints is its own.
    fn prints_file(&self) -> bool {
        let code = || Words::of(&self.arguments.join(" "));
        let reads =
            || code().has("print * open * read, log * read file") && !code().any_of("except catch rescue");
        (self.is("perl ruby") && self.has_option("-p -n"))
            || (self.is(INTERPRETERS) && self.has_option("-c -e -p") && reads())
    }

    /// Whether this is a use of git that only looks, although the subcommand has others.
    fn looks_in_git(&self) -> bool {
        let only_lists =
            || operands(&self.arguments).count() == 1 && !self.has_option("--set --unset --edit");
        (self.is("git-config") && self.has_option("--get --list -l"))
            || (self.is("git-branch git-tag git-remote") && only_lists())
    }

    /// Whether this runs someone's script, which may print anything and go on after a step has failed.
    pub fn is_script(&self) -> bool {
        self.is(INTERPRETERS) || self.is(SHELLS) || self.name.contains('.')
    }

    /// Whether a complaint only says that there was nothing to do, and the line allows for that: `mkdir out || true`.
    pub fn is_needless(&self, complaint: &str) -> bool {
        self.link == Link::Or && NEEDLESS.iter().any(|row| self.is(row[0]) && complaint.contains(row[1]))
    }

    /// Whether it may have done much before it failed.
    pub fn has_steps(&self) -> bool {
        self.is_script() || self.is(TASK_RUNNERS)
    }

    /// The line that this runs, if it is a shell that was given one.
    pub(super) fn inner_line(&self) -> Option<&str> {
        let flag = self.arguments.iter().position(|word| word.starts_with('-') && word.ends_with('c'));
        match flag {
            _ if self.name.contains(' ') => Some(&self.name),
            Some(flag) if self.is(SHELLS) => self.arguments.get(flag + 1).map(String::as_str),
            _ => None,
        }
    }

    pub fn role(&self) -> Role {
        match self.output {
            Output::Content | Output::Echo => Content,
            Output::Answer if self.is(LISTERS) => Content,
            Output::Answer if self.only_reads() => Search,
            Output::Page => Page,
            Output::Rows => Query,
            _ => Shell,
        }
    }

    pub fn only_reads(&self) -> bool {
        let is_known = match self.output {
            Output::Report => false,
            Output::Rows => self.sql().is_some_and(|sql| sql.only_reads()),
            Output::Content | Output::Answer => {
                [PRINTERS, SEARCHERS, LISTERS, PLAIN_SUBCOMMANDS].iter().any(|list| self.is(*list))
            }
            _ => true,
        };
        let writes = |row: &&[&str]| self.is(row[0]) && (row[1] == "*" || self.has_option(row[1]));
        is_known && self.files.is_empty() && !WRITING_OPTIONS.iter().any(writes)
    }

    /// The statements that a database's client was given.
    pub fn sql(&self) -> Option<Sql> {
        let texts = self.arguments.iter().chain([&self.input]).filter(|text| Sql::parse(text).is_statement());
        let texts = Vec::from_iter(texts.map(String::as_str));
        (!texts.is_empty() && !self.has_option("-f --file")).then(|| Sql::parse(&texts.join("\n;")))
    }

    /// The status for which this exit code is an answer rather than a failure.
    pub fn answer(&self, code: i32, has_output: bool) -> Option<Status> {
        let row = ANSWERS.iter().find(|row| row[1].holds(&code.to_string()) && self.is(row[0]))?;
        row[if has_output { 2 } else { 3 }].parse().ok().filter(|&status| status != Error)
    }

    /// The failure that this exit code stands for.
    pub fn cause(&self, code: i32) -> Option<Status> {
        let is_own = |row: &&&[&str]| row[0] == "*" || self.is(row[0]);
        let row = CAUSES.iter().filter(is_own).find(|row| row[1].holds(&code.to_string()))?;
        row[2].parse().ok()
    }
}

/// A line that was given as one word, as to `ssh`, stays as it is.
pub fn base_name(word: &str) -> &str {
    let is_line = word.contains(' ') && !word.ends_with(".exe");
    if is_line { word } else { word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe") }
}

/// The words that are no option, option's value or assignment, with their places.
fn operands(words: &[String]) -> impl Iterator<Item = (usize, &str)> {
    let is_value = |at: usize| at > 0 && VALUE_OPTIONS.holds(&words[at - 1]);
    let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.contains(' '));
    let words = words.iter().map(String::as_str).enumerate();
    words.filter(move |&(at, word)| !word.starts_with('-') && !is_assignment(word) && !is_value(at))
}

/// The command behind any launchers.
fn launched(words: &[String]) -> &[String] {
    let is_duration = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    let mut operands = operands(words).filter(|(_, word)| !is_duration(word)).peekable();
    while let Some((at, word)) = operands.next() {
        let name = base_name(word);
        let pair = format!("{name}-{}", operands.peek().map_or("", |(_, next)| next));
        let is_module = name.starts_with("python") && words.get(at + 1).is_some_and(|flag| flag == "-m");
        let skipped = match () {
            () if operands.peek().is_none() => return &words[at..],
            () if REMOTE_LAUNCHERS.holds(&pair) => 2,
            () if LAUNCHERS.holds(&pair) || REMOTE_LAUNCHERS.holds(name) => 1,
            () if LAUNCHERS.holds(name) || is_module => 0,
            () => return &words[at..],
        };
        if operands.by_ref().take(skipped).count() < skipped || operands.peek().is_none() {
            return &words[at..];
        }
    }
    &[]
}
