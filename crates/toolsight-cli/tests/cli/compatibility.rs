//! What scripts and saved files rely on. A change to a snapshot here breaks them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use clap::Arg;
use serde_json::Value;

use crate::support::{Sandbox, TOOLSIGHT};

/// Every `TOOLSIGHT_` variable that the crates name, since clap knows only those that stand for an option.
pub fn own_variables() -> BTreeSet<String> {
    let name = regex::Regex::new(r#""(TOOLSIGHT_[A-Z_]+)""#).unwrap();
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut open = vec![crates.join("toolsight/src"), crates.join("toolsight-cli/src")];
    let mut names = BTreeSet::new();
    while let Some(path) = open.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => open.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let source = std::fs::read_to_string(path).unwrap();
                names.extend(name.captures_iter(&source).map(|found| found[1].to_owned()));
            }
        }
    }
    names
}

fn describe(command: &clap::Command, option: &Arg) -> String {
    let text = |value: &std::ffi::OsStr| value.to_string_lossy().into_owned();
    let values = option.get_possible_values();
    let values = values.iter().flat_map(|value| value.get_name_and_aliases()).map(str::to_owned);
    // A default that is settled later, as by the config, is stated in the help alone.
    let help = option.get_help().map(ToString::to_string).unwrap_or_default();
    let stated = help.split_once("[default: ").map(|(_, rest)| rest.trim_end_matches(']').to_owned());
    let takes_values = option.get_action().takes_values();
    let defaults = option.get_default_values().iter().map(|value| text(value)).filter(|_| takes_values);
    let is_repeated = matches!(option.get_action(), clap::ArgAction::Append);
    let traits =
        [(option.is_required_set(), "required"), (is_repeated, "repeats"), (option.is_hide_set(), "hidden")];
    let facts: [(&str, Vec<String>); 7] = [
        ("short", option.get_short().into_iter().map(|short| format!("-{short}")).collect()),
        ("values", values.filter(|_| takes_values).collect()),
        ("split at", option.get_value_delimiter().into_iter().map(String::from).collect()),
        ("default", defaults.chain(stated).collect()),
        ("env", option.get_env().map(text).into_iter().collect()),
        (
            "not with",
            command.get_arg_conflicts_with(option).iter().map(|it| it.get_id().to_string()).collect(),
        ),
        ("is", traits.iter().filter(|(holds, _)| *holds).map(|(_, name)| name.to_string()).collect()),
    ];
    let facts = facts.iter().filter(|(_, values)| !values.is_empty());
    let start = format!("  {}{option}", if option.is_last_set() { "-- " } else { "" });
    facts.fold(start, |line, (label, values)| format!("{line}  {label}: {}", values.join(" ")))
}

#[test]
fn the_command_line_is_stable() {
    let mut root = toolsight_cli::command();
    root.build();
    let mut text = String::new();
    for command in root.get_subcommands().filter(|command| command.get_name() != "help") {
        let options = command.get_arguments().filter(|option| option.get_id() != "help");
        let (positional, named): (Vec<_>, Vec<_>) = options.partition(|option| option.is_positional());
        let named: BTreeSet<_> = named.iter().map(|option| describe(command, option)).collect();
        let lines: Vec<_> = positional.iter().map(|option| describe(command, option)).chain(named).collect();
        writeln!(text, "{}\n{}", command.get_name(), lines.join("\n")).unwrap();
    }
    writeln!(text, "variables: {}", Vec::from_iter(own_variables()).join(" ")).unwrap();
    insta::assert_snapshot!(text);
}

/// The path and the type of each value, without going into those that are a tool's own or vary.
fn outline(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let is_free = ["arguments", "data", "details", "statuses"].iter().any(|key| path.ends_with(key));
    let kind = match value {
        _ if is_free => "any",
        Value::Object(members) => {
            return members.iter().for_each(|(key, it)| outline(&format!("{path}.{key}"), it, lines));
        }
        Value::Array(items) => {
            items.iter().for_each(|item| outline(&format!("{path}[]"), item, lines));
            "list"
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    lines.insert(format!("{path}: {kind}"));
}

#[test]
fn the_json_outputs_are_stable() {
    let sandbox = Sandbox::new();
    let mut lines = BTreeSet::new();
    for words in [
        &["call", "list_orders", "--format=json", "--", TOOLSIGHT, "demo-server"][..],
        &["call", "get_contact", "id=1", "--format=json", "--", TOOLSIGHT, "demo-server"],
        &["log", "--format=json"],
        &["stats", "--format=json"],
        &["audit", "--format=json", "--only", "--tool=get_contact", "--", TOOLSIGHT, "demo-server"],
        &["import", "--format=json"],
        &["prune", "--format=json"],
    ] {
        let output = sandbox.run(words).stdout;
        let values = serde_json::Deserializer::from_str(&output).into_iter();
        values.for_each(|value| outline(words[0], &value.unwrap(), &mut lines));
    }
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

#[test]
fn a_history_of_format_1_takes_new_calls_and_gives_old_results_back() {
    let sandbox = Sandbox::new();
    sandbox.write("old.db", include_bytes!("history/format-1.db"));
    sandbox.configure("history.keep_days = 36500");
    let run = |words: &[&str]| sandbox.pipe(&[words, &["--store", "old.db"]].concat(), "new data");
    let added = run(&["observe", "--format", "json"]);
    assert_eq!(added.stderr, "");
    assert_eq!(run(&["read", added.json()["id"].as_str().unwrap(), "--raw"]).stdout, "new data");

    let old = include_str!("history/format-1.jsonl");
    assert_eq!(run(&["export"]).stdout.strip_prefix(old).map(|new| new.lines().count()), Some(1));
    let cut = run(&["log", "--cut", "--format", "json"]).json();
    let page = run(&["read", cut["id"].as_str().unwrap(), "--jq", "length", "--format", "json"]);
    assert_eq!(page.json()["data"], 2900);
}

/// Version 0.1 guessed a text's encoding, and joined MCP blocks with no marks. These files must never be made again.
#[test]
fn a_result_keeps_the_data_that_its_own_release_decoded() {
    let sandbox = Sandbox::new();
    sandbox.write("old.db", include_bytes!("history/decoded.db"));
    assert_eq!(sandbox.run(&["export", "--store", "old.db"]).stdout, include_str!("history/decoded.jsonl"));
    let menu = sandbox.run(&["log", "--tool", "read_menu", "--format", "json", "--store", "old.db"]).json();
    let page = sandbox.run(&["read", menu["id"].as_str().unwrap(), "--store", "old.db"]);
    assert!(page.stdout.contains("très réputé"), "{page:?}");
}
