//! The reference pages name the whole interface.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::Value;

use super::pages;

const COMMANDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
const INTRODUCTION: &str = "\
# Commands

<!-- Generated: UPDATE_DOCS=1 cargo test commands_page -->

`toolsight help COMMAND` explains each option, with its default and examples. Options go after the command, and an MCP
server's own command line goes after `--`. A mistake in the command line, the config or an input gives exit code 2.

For completions, put `source <(toolsight completions bash)` in your shell's start-up file. `zsh`, `fish`, `powershell` and
`elvish` work too.

";

#[test]
fn the_commands_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for command in toolsight_cli::command().get_subcommands().filter(|it| !it.is_hide_set()) {
        write!(page, "- `{}`: {}.", command.get_name(), command.get_about().unwrap()).unwrap();
        let shown = command.get_arguments().filter(|it| !it.is_hide_set());
        let options: Vec<_> = shown.filter_map(|it| it.get_long()).map(|it| format!("`--{it}`")).collect();
        if !options.is_empty() {
            write!(page, "\\\n  {}", options.join(" ")).unwrap();
        }
        page.push('\n');
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(COMMANDS, &page).unwrap();
    }
    let written = std::fs::read_to_string(COMMANDS).unwrap().replace("\r\n", "\n");
    assert!(written == page, "docs/commands.md is stale; run: UPDATE_DOCS=1 cargo test commands_page");
}

/// The keys of all the objects that a published schema describes.
fn keys(schema: &str) -> Vec<String> {
    let path = format!("{}/../../schemas/{schema}.schema.json", env!("CARGO_MANIFEST_DIR"));
    let schema: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let objects = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    objects.filter_map(|it| it["properties"].as_object()).flat_map(|it| it.keys().cloned()).collect()
}

#[test]
fn the_manual_names_every_key_and_variable() {
    let pages = pages();
    let manual = pages.iter().filter(|page| page.path.parent().unwrap().ends_with("docs"));
    let code = manual.flat_map(|page| {
        let spans: Vec<_> = page.prose().split('`').skip(1).step_by(2).map(str::to_owned).collect();
        page.blocks().map(|(_, block)| block.to_owned()).chain(spans)
    });
    let code = Vec::from_iter(code).join(" ");
    let named: HashSet<_> = code.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let names = [keys("config"), keys("observation"), Vec::from_iter(crate::compatibility::own_variables())];
    assert!(names.iter().all(|names| !names.is_empty()));
    let missing: Vec<_> = names.iter().flatten().filter(|name| !named.contains(name.as_str())).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
