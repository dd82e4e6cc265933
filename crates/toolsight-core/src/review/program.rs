//! The program that a command line is about.

use crate::classify::Script;
use crate::{Call, plain_name};

/// Programs whose subcommands have little in common.
const SUITES: &str =
    "git gh go cargo npm pnpm yarn bun mise pip uv docker kubectl dotnet terraform aws gcloud brew";
/// Subcommands that are known by the task after them.
const TASK_STARTERS: &str = "npm-run pnpm-run yarn-run bun-run mise-run";
/// Programs that prepare for, or comment on, the one that matters.
const HELPERS: &str = "cd pushd export set source . echo printf sleep true";
/// Programs that matter only if no other does work. So does git, before these.
const CHORES: &str = "mkdir mktemp rm cp mv chmod touch ln kill";

/// For a call that runs a command, the program that its error is about, or else the last that does work, or else the
/// first: `go test`, `npm run lint`, `grep`.
pub fn program_of(call: &Call, error: Option<&str>) -> Option<String> {
    // An editor's `command` is one word, such as `view`, and a path stands beside it.
    if call.arguments.node().get("path").is_some() {
        return None;
    }
    let script = Script::of_call(call);
    let worker =
        script.workers().filter(|it| !it.is(HELPERS)).max_by_key(|it| (!it.is(CHORES), !it.is("git")));
    let first = || script.programs.iter().min_by_key(|it| it.is(HELPERS));
    let usual = worker.or_else(first)?;
    let error = error.unwrap_or_default();
    // zsh refuses a program whose pattern matches no file.
    let unmatched = error.split_once("no matches found: ").and_then(|(_, rest)| rest.lines().next());
    let speaker = error.split_once(": ").map(|(name, _)| name);
    let blamed = [usual].into_iter().chain(&script.programs).find(|program| match unmatched {
        Some(pattern) => program.arguments.iter().any(|word| word == pattern),
        None => speaker == Some(&program.name),
    });
    let program = blamed.unwrap_or(usual);
    let is_subcommand = |word: &&String| {
        word.starts_with(char::is_lowercase) && program.is(format!("{}-{word}", program.name).as_str())
    };
    let subcommand = program.arguments.iter().filter(|_| program.is(SUITES)).find(is_subcommand);
    let mut after_run = program.arguments.iter().skip_while(|word| *word != "run").skip(1);
    let task = after_run.find(|word| !word.starts_with('-')).filter(|_| program.is(TASK_STARTERS));
    let subcommands = subcommand.into_iter().chain(task).map(String::as_str);
    let name = program.name.split_whitespace().next().into_iter().chain(subcommands);
    Some(Vec::from_iter(name.map(plain_name)).join(" "))
}
