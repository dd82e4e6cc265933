//! The command lines in the manual and in the help parse.

use clap::error::{ContextKind, ErrorKind};

use super::pages;
use crate::support::Sandbox;

/// Why each `toolsight` command in a line of shell would be refused.
fn refusals(line: &str) -> Vec<clap::Error> {
    let words = shlex::split(line).unwrap_or_default();
    let commands = words.split(|word| ["|", ">", ">>", "<", "&&"].contains(&&**word));
    let ours = commands.filter(|words| words.len() > 1 && words[0] == "toolsight");
    ours.filter_map(|words| toolsight_cli::command().try_get_matches_from(words).err())
        .filter(clap::Error::use_stderr)
        .collect()
}

#[test]
fn every_command_line_in_the_manual_parses() {
    assert_eq!(refusals("toolsight export | toolsight import --stor x # typo").len(), 1);
    for page in pages() {
        for line in page.blocks().filter(|(language, _)| *language == "sh").flat_map(|(_, it)| it.lines()) {
            assert!(refusals(line).is_empty(), "{}: {line}", page.path.display());
        }
        // A mention may leave out values, but not name what does not exist.
        let is_unknown = |error: &clap::Error| {
            let is_gap = error.get(ContextKind::InvalidArg).is_some_and(|word| word.to_string() == "…");
            matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand) && !is_gap
        };
        for span in page.prose().split('`').skip(1).step_by(2).filter(|span| !span.contains("COMMAND")) {
            assert!(
                !refusals(&span.replace("\\|", "|")).iter().any(is_unknown),
                "{}: {span}",
                page.path.display()
            );
        }
    }
}

#[test]
fn every_commands_help_has_an_example_that_parses() {
    let root = toolsight_cli::command();
    for command in root.get_subcommands().filter(|it| !it.is_hide_set()).chain([&root]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  toolsight ")).collect();
        assert!(!examples.is_empty(), "{} has no example", command.get_name());
        examples.iter().for_each(|line| assert!(refusals(line).is_empty(), "{line}"));
    }
}

#[test]
fn a_server_without_its_dashes_gets_a_tip() {
    let done = Sandbox::new().run(&["wrap", "npx", "-y", "server"]);
    assert!(done.code == 2 && done.stderr.contains("put -- before the server's command"), "{done:?}");
}
