//! The program that a command line is about.

use crate::classify::Script;
use crate::{Call, plain_name};

/// Programs whose subcommands have little in common.
const SUITES: &str =
    "git gh go cargo npm pnpm yarn bun pip uv docker kubectl dotnet terraform aws gcloud brew";
/// Programs that prepare for, or comment on, the one that matters.
const HELPERS: &str = "cd pushd export set source . echo printf sleep true";
/// Programs that matter only if no other does work.
const CHORES: &str = "git mkdir mktemp rm cp mv chmod touch ln kill";

/// For a call that runs a command, the last program that does work, or else the first: `go test`, `grep`.
pub fn program_of(call: &Call) -> Option<String> {
    // An editor's `command` is one word, such as `view`, and a path stands beside it.
    if call.arguments.node().get("path").is_some() {
        return None;
    }
    let script = Script::of_call(call);
    let worker = script.workers().filter(|it| !it.is(HELPERS)).max_by_key(|it| !it.is(CHORES));
    let first = || script.programs.iter().min_by_key(|it| it.is(HELPERS));
    let program = worker.or_else(first)?;
    let is_subcommand = |word: &&String| {
        word.starts_with(char::is_lowercase) && program.is(format!("{}-{word}", program.name).as_str())
    };
    let subcommand = program.arguments.iter().filter(|_| program.is(SUITES)).find(is_subcommand);
    let name = program.name.split_whitespace().next().into_iter().chain(subcommand.map(String::as_str));
    Some(Vec::from_iter(name.map(plain_name)).join(" "))
}
