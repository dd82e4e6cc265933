//! The conventions of well-known commands.

use super::role::{Reading, Role};
use crate::Status;
use crate::classify::text::{WordList, Words};

const SHELLS: &str = "sh bash zsh dash ksh";
const INTERPRETERS: &str = "python python3 node ruby perl php deno bun make";
/// Programs that run the command that follows their own options.
const LAUNCHERS: &str = "env sudo time timeout nice nohup command exec stdbuf npx uvx xargs";
/// Shell words that come before a command.
const KEYWORDS: &str = "if then elif else while until do";
/// What may end a script without being the source of its output.
const CLOSERS: &str = "done fi esac true";
/// Programs that print stored or given text.
const PRINTERS: &str = "cat head tail less more echo printf sed awk cut sort uniq tr jq yq tac nl strings zcat \
    base64 xxd od diff cmp comm tee journalctl dmesg printenv man";
/// Programs that pass text or names through, and may write files as well.
const FILTERS: &str = "fold fmt paste join column expand unexpand rev iconv gzip gunzip bzcat xzcat zstdcat tar unzip \
    pandoc pdftotext xmllint json.tool bat hexdump shuf basename dirname";
const SEARCHERS: &str =
    "grep egrep fgrep zgrep rg ag ack find fd ls tree locate pgrep which whereis lsof pidof getent apt-cache";
const OTHER_READERS: &str = "wc stat file du df ps pwd whoami id uname test [ true false seq cd sleep readlink \
    realpath basename dirname md5sum sha256sum type";
/// Version control systems other than git, and their subcommands that print what they store.
const REPOSITORIES: &str = "svn svnlook hg bzr brz fossil cvs";
const SHOWING: &str = "cat log diff blame annotate";
const FETCHERS: &str = "curl wget http https xh";
const DATABASES: &str = "psql sqlite3 mysql mariadb duckdb";
/// Programs that go on to their next operand after one fails.
const PER_OPERAND: &str = "grep egrep fgrep rg find fd ls du cat head tail wc stat md5sum sha256sum tree";

/// Programs that write to stderr only when they fail.
const TERSE: &str =
    "sed awk cut sort uniq tr jq grep find cp mv rm mkdir rmdir ln chmod chown touch date expr gzip gunzip";

/// Exit codes that are answers, as programs, code, status with output and status without.
const ANSWERS: &[(&str, i32, Status, Status)] = &[
    (
        "grep egrep fgrep zgrep rg ag ack pgrep pidof lsof locate git-grep git-config",
        1,
        Status::Ok,
        Status::Empty,
    ),
    (
        "diff cmp git-diff git-merge-base git-check-ignore test [ [[ expr jq npm-outdated",
        1,
        Status::Ok,
        Status::Ok,
    ),
    // What `xargs` makes of exit code 1.
    ("grep egrep fgrep rg", 123, Status::Ok, Status::Empty),
    ("type", 127, Status::Partial, Status::NotFound),
    ("which type printenv git-rev-parse git-show-ref", 1, Status::Partial, Status::NotFound),
    ("getent", 2, Status::Partial, Status::NotFound),
    // With no such process it may still print its heading.
    ("ps", 1, Status::Empty, Status::Empty),
    ("pytest", 5, Status::Empty, Status::Empty),
    ("systemctl-is-active systemctl-status", 3, Status::Ok, Status::Ok),
    ("jq", 4, Status::Empty, Status::Empty),
    // An XPath with no match. The code depends on the version.
    ("xmllint", 10, Status::Empty, Status::Empty),
    ("xmllint", 11, Status::Empty, Status::Empty),
];

/// Exit codes that name a cause.
const CAUSES: &[(&str, &[i32], Status)] = &[
    ("curl", &[5, 6, 7, 52, 56], Status::Unavailable),
    ("curl", &[28], Status::Timeout),
    ("curl", &[1, 2, 3], Status::InvalidInput),
    ("wget", &[4], Status::Unavailable),
    ("wget", &[6], Status::Unauthorized),
    ("pytest", &[4], Status::InvalidInput),
];

/// One simple command.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: String,
    arguments: Vec<String>,
}

/// The simple commands in a command line, in order.
#[derive(Clone, Debug, Default)]
pub struct Script {
    programs: Vec<Program>,
    /// Whether it redirects output or substitutes commands, and so may do more than its programs tell.
    is_opaque: bool,
    /// Whether it sends stderr to stdout.
    pub merges_streams: bool,
    /// Whether it says what to do when a step fails, so that it expects one to.
    pub has_fallback: bool,
}

impl Program {
    fn of(words: &[String]) -> Option<Self> {
        let base =
            |word: &str| word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe").to_owned();
        let is_preamble = |word: &String| {
            LAUNCHERS.holds(&base(word))
                || KEYWORDS.holds(word)
                || word.contains('=')
                || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        };
        let start = words.iter().position(|word| !is_preamble(word))?;
        if matches!(&words[..start], [.., command, flag] if command == "command" && flag.eq_ignore_ascii_case("-v"))
        {
            return Some(Self { name: "type".into(), arguments: words[start..].to_vec() });
        }
        let start = match &words[start..] {
            [python, flag, _, ..] if base(python).starts_with("python") && flag == "-m" => start + 2,
            _ => start,
        };
        Some(Self { name: base(&words[start]), arguments: words[start + 1..].to_vec() })
    }

    /// The first operand, such as git's `diff`.
    fn subcommand(&self) -> &str {
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            if "-C -c -n".holds(word) {
                words.next();
            } else if !word.starts_with('-') {
                return word;
            }
        }
        ""
    }

    /// The URL that a fetcher was given.
    pub fn address(&self) -> Option<&str> {
        self.arguments.iter().find(|word| word.contains("://") && self.is(FETCHERS)).map(String::as_str)
    }

    fn is(&self, names: &str) -> bool {
        names.holds(&self.name) || names.holds(&format!("{}-{}", self.name, self.subcommand()))
    }

    fn has_option(&self, options: &str) -> bool {
        self.arguments.iter().any(|word| options.split(' ').any(|option| word.starts_with(option)))
    }

    /// Whether a one-letter option is given, alone or in a cluster such as `-sSd`.
    fn has_letter(&self, letters: &[char]) -> bool {
        self.arguments
            .iter()
            .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letters))
    }

    /// Whether this is a one-liner that reads a file and handles no errors, so that none that it prints is its own.
    fn prints_file(&self) -> bool {
        let reads = || {
            let code = Words::of(&self.arguments.join(" "));
            code.has("open, read file|text") && !code.any_of("except catch rescue")
        };
        (self.is("perl ruby") && self.has_letter(&['p', 'n']))
            || (self.is(INTERPRETERS) && self.has_letter(&['c', 'e', 'p']) && reads())
    }

    /// Whether a first operand is a file or a target, as it is for a script, and so no subcommand.
    fn takes_plain_operands(&self) -> bool {
        self.is(TERSE) || self.is(OTHER_READERS) || self.is(INTERPRETERS) || self.name.contains('.')
    }

    /// Whether this is a use of git that only looks, although the subcommand has others.
    fn looks_in_git(&self) -> bool {
        let mut rest = self.arguments.iter().skip_while(|word| *word != self.subcommand()).skip(1);
        self.is("git-merge-base git-check-ignore git-show-ref")
            || (self.is("git-config") && self.has_option("--get --list -l"))
            || (self.is("git-branch git-tag git-remote")
                && rest.all(|word| "-a -r -v -vv -l --all --list --verbose --show-current".holds(word)))
    }

    fn reading(&self) -> Reading {
        let (role, only_reads) = if self.is(FETCHERS) {
            let sends = self.has_letter(&['X', 'd', 'F', 'T', 'o', 'O'])
                || self.has_option("--request --data --form --json --upload --output --remote-name");
            (Role::Page, self.is("curl") && !sends)
        } else if self.is(PRINTERS) || self.is("git-show git-diff git-log git-blame git-cat-file") {
            let writes = self.is("tee awk")
                || (self.is("sed yq sort") && (self.has_letter(&['i', 'o']) || self.has_option("--in")));
            (Role::Content, !writes)
        } else if self.is(SEARCHERS) || self.is("git-grep git-ls-files") {
            (Role::Content, !self.has_option("-delete -exec -ok -fprint --exec"))
        } else if self.is(FILTERS) || self.prints_file() {
            (Role::Content, self.is(OTHER_READERS))
        } else if self.is(DATABASES) {
            let words = Words::of(&self.arguments.join(" "));
            (
                Role::Query,
                words.any_of("select") && !words.any_of("insert update delete create drop alter into f"),
            )
        } else if "logs log".holds(self.subcommand()) && self.is("docker podman kubectl") {
            (Role::Content, true)
        } else if SHOWING.holds(self.subcommand()) && self.is(REPOSITORIES) {
            (Role::Content, !self.has_letter(&['o']) && !self.has_option("--output"))
        } else if "cat logs".holds(self.subcommand()) && !self.takes_plain_operands() {
            // Of an unknown program, the subcommand tells what the output is, but not that nothing else happens.
            (Role::Content, false)
        } else {
            let asks = self.is("git docker podman kubectl npm pip cargo helm systemctl")
                && "status ls-remote rev-parse get list ls show describe ps inspect view"
                    .holds(self.subcommand());
            (
                if asks { Role::Search } else { Role::Shell },
                asks || self.is(OTHER_READERS) || self.looks_in_git(),
            )
        };
        Reading { role, only_reads }
    }

    /// Whether printing nothing means that nothing was found, rather than that all went well.
    pub fn is_silent_when_empty(&self) -> bool {
        let is_quiet = self.is("grep egrep fgrep rg git-grep")
            && (self.has_letter(&['q']) || self.has_option("--quiet"));
        self.reading().only_reads
            && !is_quiet
            && !self
                .is("test [ true cd sleep diff cmp echo printf git-merge-base git-check-ignore git-show-ref")
    }
}

impl Script {
    pub fn of_argv(argv: &[String]) -> Self {
        let Some(program) = Program::of(argv) else { return Self::default() };
        let flag = program.arguments.iter().position(|word| word.starts_with('-') && word.ends_with('c'));
        match flag.and_then(|flag| program.arguments.get(flag + 1)) {
            Some(line) if SHELLS.holds(&program.name) => Self::of_line(line),
            _ => Self { programs: vec![program], ..Self::default() },
        }
    }

    /// Splits a shell line well enough to name its programs.
    pub fn of_line(line: &str) -> Self {
        let mut script = Self {
            programs: Vec::new(),
            is_opaque: line.contains("$(") || line.contains('`'),
            merges_streams: line.contains("2>&1") || line.contains("|&"),
            has_fallback: line.split("||").skip(1).any(|then| !matches!(then.trim(), "true" | ":")),
        };
        let line = line.replace("2>&1", "").replace("2>/dev/null", "").replace(">&2", "");
        let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
        for character in line.chars().chain([';']) {
            match (character, quote) {
                ('\'' | '"', None) => quote = Some(character),
                (_, Some(open)) if character == open => quote = None,
                (' ' | '\t' | ';' | '|' | '&' | '\n' | '(' | ')', None) => {
                    words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                    if !matches!(character, ' ' | '\t') {
                        script
                            .programs
                            .extend(Program::of(&std::mem::take(&mut words)).filter(|it| it.name != "set"));
                    }
                }
                _ => {
                    script.is_opaque |= character == '>' && quote.is_none();
                    word.push(character);
                }
            }
        }
        script.is_opaque |= quote.is_some();
        script
    }

    /// The program whose exit code is the script's.
    pub fn last(&self) -> Option<&Program> {
        self.programs.last()
    }

    pub fn runs(&self, names: &str) -> bool {
        self.programs.iter().any(|program| program.is(names))
    }

    pub fn reading(&self) -> Reading {
        let only_reads = !self.is_opaque && self.programs.iter().all(|program| program.reading().only_reads);
        let speaker = self.programs.iter().rfind(|program| !CLOSERS.holds(&program.name));
        let role = speaker.map_or(Role::Shell, |program| program.reading().role);
        Reading { role, only_reads: only_reads && !self.programs.is_empty() }
    }

    /// Whether the output is a working program's stdout and stderr, with its exit code hidden by `| tail` or `|| true`.
    pub fn is_masked(&self) -> bool {
        self.merges_streams && self.hides_exit_code()
    }

    /// The same, wherever stderr goes.
    pub fn hides_exit_code(&self) -> bool {
        let hides = |program: &Program| {
            let is_operand =
                |word: &String| !word.starts_with(|first: char| first == '-' || first.is_ascii_digit());
            program.is("true tee")
                || (program.is("head tail cat") && !program.arguments.iter().any(is_operand))
        };
        let works = |program: &Program| {
            let shows = || Words::of(&program.arguments.join(" ")).any_of("log logs cat view show diff");
            program.is(INTERPRETERS) || (program.reading().role == Role::Shell && !shows())
        };
        let last = self.programs.iter().rposition(|program| !hides(program));
        last.is_some_and(|last| last + 1 < self.programs.len() && works(&self.programs[last]))
    }

    /// Whether the output is only what a closing `echo` says whatever happened before.
    pub fn only_echoes(&self, output: &str) -> bool {
        self.programs.len() > 1
            && self.last().is_some_and(|it| it.name == "echo" && it.arguments.join(" ") == output)
    }

    /// Whether a line of stderr is from one of its programs that write nothing there but errors.
    pub fn is_terse_speaker(&self, line: &str) -> bool {
        let speaker = line.split_once(": ").map_or("", |(name, _)| name);
        let names = if speaker == "gzip" { "gzip gunzip zcat" } else { speaker };
        TERSE.holds(speaker) && self.runs(names) && !Words::of(line).any_of("warning matches ignored")
    }

    /// Whether a failure may have come after earlier steps had taken effect.
    pub fn has_steps(&self) -> bool {
        self.programs.len() > 1
            || self.runs(SHELLS)
            || self.runs(INTERPRETERS)
            || self.programs.iter().any(|it| it.name.contains('.'))
    }

    /// Whether a line of stderr is the complaint of a program that went on with its other operands.
    pub fn skipped_operand(&self, line: &str) -> bool {
        let speaker = line.split_once(": ").and_then(|(path, _)| path.rsplit('/').next());
        speaker.is_some_and(|name| PER_OPERAND.holds(name) && self.runs(name))
            && !line.contains(": WARNING: ")
    }

    /// The status for which this exit code is an answer rather than a failure.
    pub fn answer(&self, code: i32, has_output: bool) -> Option<Status> {
        let program = self.last()?;
        let row = ANSWERS.iter().find(|(names, answer, ..)| *answer == code && program.is(names));
        row.map(|&(_, _, with_output, without)| if has_output { with_output } else { without })
    }

    /// The failure that this exit code stands for.
    pub fn cause(&self, code: i32) -> Option<Status> {
        let by_program = |program: &Program| {
            CAUSES
                .iter()
                .find(|(names, codes, _)| codes.contains(&code) && program.is(names))
                .map(|row| row.2)
        };
        // The shell's and `timeout`'s codes, and those of sysexits.h.
        self.last().and_then(by_program).or(match code {
            124 => Some(Status::Timeout),
            126 | 77 => Some(Status::Unauthorized),
            // A missing program says nothing about what was asked of it.
            127 => Some(Status::Error),
            66 => Some(Status::NotFound),
            64 | 65 => Some(Status::InvalidInput),
            69 | 75 => Some(Status::Unavailable),
            _ => None,
        })
    }
}
