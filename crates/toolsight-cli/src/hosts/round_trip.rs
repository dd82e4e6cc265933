//! The laws of install and uninstall, on generated configs in every layout.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::change::Change;
use super::document::{Document, Syntax};
use super::host::Host;
use super::plan::Goal;
use super::selection::Target;
use super::server::{Wrapping, servers};
use super::wrap::Wrapper;

fn run(goal: Goal, text: Option<&str>, syntax: Syntax, takes_hook: bool) -> Option<String> {
    let host = match (syntax, text) {
        (Syntax::Toml, _) => Host::Codex,
        (_, Some(text)) if text.starts_with(r#"{"mcp":"#) => Host::OpenCode,
        _ if takes_hook => Host::ClaudeCode,
        _ => Host::Cursor,
    };
    let target = Target { path: "config".into(), host, takes_hook };
    goal.plan(&target, text, syntax).unwrap_or_else(|error| panic!("{error:#} in {text:?}")).text
}

fn installing(program: &str) -> Goal {
    Goal::Install(Wrapper { program: program.to_owned(), remote: true, ..Wrapper::default() })
}

fn install(text: &str, syntax: Syntax) -> String {
    run(installing("/bin/toolsight"), Some(text), syntax, false).unwrap()
}

fn uninstall(text: &str, syntax: Syntax) -> String {
    run(Goal::Uninstall { by_hand: false }, Some(text), syntax, false).unwrap()
}

/// Fills each `§` of a template with a gap, and each `¿` with a trailing comma or nothing.
fn laid_out(template: String, gaps: &'static [&'static str]) -> impl Strategy<Value = String> {
    let choices = prop::collection::vec((select(gaps), any::<bool>()), template.matches(['§', '¿']).count());
    (choices, any::<bool>()).prop_map(move |(choices, crlf)| {
        let mut choices = choices.into_iter();
        let fill = |character| match character {
            '§' => choices.next().unwrap().0.to_owned(),
            '¿' => if choices.next().unwrap().1 { "," } else { "" }.to_owned(),
            other => other.to_string(),
        };
        let text: String = template.chars().map(fill).collect();
        if crlf { text.replace('\n', "\r\n") } else { text }
    })
}

const JSON_GAPS: &[&str] = &["", "", " ", "\n  ", "\n\n\t", " // é, ]\n", "/* \", */", "\n// a,\n "];
const TOML_GAPS: &[&str] = &["", " ", "\n  ", " # é, ]\n"];

/// Members, as a key and a value, of which each entry's first is the one that starts the server.
fn entry(syntax: Syntax) -> impl Strategy<Value = Vec<(&'static str, &'static str)>> {
    let (odd_commands, env, headers): (&[&str], _, _) = match syntax {
        Syntax::Json => (
            &[r#""npx -y a""#, r#""\u006epx\/""#, r#"{§"path":§"a"¿§}"#, r#"{"args":[§],"path":"a"}"#],
            r#"{§"KEY": "x"¿§}"#,
            r#"{"A": "b"}"#,
        ),
        Syntax::Toml => (&[r"'C:\bin\a.exe'", "'''a'''"], "{ KEY = 'x' }", "{ A = 'b' }"),
    };
    let commands = [&[r#""npx""#, r#""/opt/My App/é""#, r#""${workspaceFolder}/a""#], odd_commands].concat();
    let lists = select(&["[§]", r#"[§"-y"§¿§]"#, r#"[§"--"§,§"wrap",§7¿§]"#][..]);
    let local = (select(commands), prop::option::of(lists)).prop_map(|(command, args)| {
        [("command", command)].into_iter().chain(args.map(|args| ("args", args))).collect()
    });
    let remote = subsequence(
        vec![("type", r#""http""#), ("headers", headers), ("bearer_token_env_var", r#""T""#)],
        0..=3,
    )
    .prop_map(|rest| [vec![("url", r#""https://example.com/mcp""#)], rest].concat());
    let allowed = select(&["[§]", r#"[§"a"¿§]"#, r#"[§"s0_read_result",§"b"§]"#][..]);
    let forwarded = select(&["[§]", r#"[§"A"¿§]"#, r#"[§"XDG_DATA_HOME"§]"#][..]);
    let variables =
        forwarded.prop_flat_map(move |it| subsequence(vec![("env", env), ("env_vars", it)], 0..=2));
    let local = (local, variables).prop_map(|(first, variables): (Vec<_>, _)| [first, variables].concat());
    (prop_oneof![3 => local, 1 => remote], prop::option::of(allowed))
        .prop_map(|(first, allowed)| {
            first.into_iter().chain(allowed.map(|it| ("includeTools", it))).collect::<Vec<_>>()
        })
        .prop_shuffle()
}

fn json_config(gaps: &'static [&'static str]) -> impl Strategy<Value = String> {
    let shell = select(
        &[r#"§{§"mcpServers":§{§@¿§}¿§}§"#, r#"{"projects": {"/a": {"mcpServers": {@}}}, "n": 1.10}"#][..],
    );
    (prop::collection::vec(entry(Syntax::Json), 1..4), shell).prop_flat_map(move |(entries, shell)| {
        let entries = entries.iter().enumerate().map(|(number, members)| {
            let members: Vec<_> =
                members.iter().map(|(key, value)| format!("§\"{key}\"§:§{value}§")).collect();
            format!("§\"s{number}\": {{{}¿§}}", members.join(","))
        });
        laid_out(shell.replace('@', &entries.collect::<Vec<_>>().join(",")), gaps)
    })
}

fn opencode_config() -> impl Strategy<Value = String> {
    let entries = [
        r#""type":§"local",§"command":§[§"npx"§¿§]"#,
        r#""command":§[§"/opt/My App/a"§,§"--",§"b"§]§,"type":"local","environment":{§}"#,
        r#""type":§"remote"§,§"url":§"{env:URL}""#,
        r#""headers":§{§"A": "b"¿§},§"url":"https://example.com","type":"remote""#,
    ];
    select(entries.to_vec())
        .prop_flat_map(|entry| laid_out(format!(r#"{{"mcp":§{{§"s0":§{{§{entry}¿§}}¿§}}}}"#), JSON_GAPS))
}

fn toml_config() -> impl Strategy<Value = String> {
    let line_end = select(&["\n", " # note\n", "\n\n  "][..]);
    (entry(Syntax::Toml), 0..6, line_end, any::<bool>()).prop_flat_map(|(members, style, end, is_ended)| {
        let joined = |dots: &str, separator: &str| {
            let members = members.iter().map(|(key, value)| format!("{dots}{key} = {value}"));
            members.collect::<Vec<_>>().join(separator)
        };
        let config = match style {
            0 => format!("model = 'x'\n[mcp_servers.s0]{end}{}", joined("", end)),
            1 => format!("[mcp_servers]\ns0 = {{ {} }}", joined("", ", ")),
            2 => joined("mcp_servers.s0.", end),
            3 => format!("[mcp_servers]\n{}", joined(r#""a \", b" . "#, end)),
            4 => format!("mcp_servers = {{{}}}", joined("'a.b'.", ",")),
            _ => format!("[mcp_servers.s0]\n{}\n[mcp_servers.s0.tools.a]\nb = 1", joined("  ", end)),
        };
        laid_out(config + if is_ended { end } else { "" }, TOML_GAPS)
    })
}

fn obeys_the_laws(original: &str, syntax: Syntax) -> Result<(), TestCaseError> {
    let installed = install(original, syntax);
    let document = Document::parse(&installed, syntax).unwrap();
    let servers = servers(&document, Host::Unknown);
    prop_assert!(!servers.is_empty());
    for server in servers {
        let wrapping = server.wrapping();
        prop_assert!(matches!(wrapping, Wrapping::InArgs(_) | Wrapping::InLine(_)), "{installed}");
    }
    prop_assert_eq!(&install(&installed, syntax), &installed);
    prop_assert_eq!(uninstall(original, syntax), original);
    prop_assert_eq!(uninstall(&installed, syntax), original);
    let moved = run(installing("/new/toolsight"), Some(&installed), syntax, false).unwrap();
    prop_assert_eq!(&moved, &installed.replace("/bin/toolsight", "/new/toolsight"));
    let ruled =
        Wrapper { program: "toolsight".into(), config: Some("/rules.toml".into()), ..Wrapper::default() };
    let ruled = run(Goal::Install(ruled), Some(&installed), syntax, false).unwrap();
    prop_assert_eq!(ruled.matches("--host-run").count(), installed.matches("--budget").count());
    prop_assert_eq!(uninstall(&ruled, syntax), original);
    Ok(())
}

/// What a host does to its file: it parses it, changes something, and prints it its own way.
fn rewritten(text: &str) -> serde_json::Value {
    let mut value: serde_json::Value = serde_json::from_str(text).unwrap();
    value["theme"] = "dark".into();
    value.sort_all_objects();
    value
}

fn settings() -> impl Strategy<Value = String> {
    let templates = [
        "",
        "\n",
        "§{§}§",
        r#"{§"model": "a"¿§}§"#,
        r#"{§"hooks":§{§}§}"#,
        r#"{"hooks": {§"PostToolUse":§[§]¿§}}"#,
        r#"{"a": 1,§"hooks": {§"Stop": [], "PostToolUseFailure": [§{"hooks": [{"command": "b"}]}¿§]}}"#,
    ];
    select(templates.to_vec()).prop_flat_map(|template| laid_out(template.to_owned(), JSON_GAPS))
}

proptest! {
    #[test]
    fn json_comes_back_byte_for_byte(original in json_config(JSON_GAPS)) {
        obeys_the_laws(&original, Syntax::Json)?;
    }

    #[test]
    fn a_command_that_is_a_list_comes_back_byte_for_byte(original in opencode_config()) {
        obeys_the_laws(&original, Syntax::Json)?;
    }

    #[test]
    fn toml_comes_back_byte_for_byte(original in toml_config()) {
        obeys_the_laws(&original, Syntax::Toml)?;
    }

    #[test]
    fn a_later_rewrite_is_kept(original in json_config(&[""])) {
        let original = original.replace(",]", "]").replace(",}", "}");
        let later = format!("{:#}", rewritten(&install(&original, Syntax::Json)));
        let restored: serde_json::Value = serde_json::from_str(&uninstall(&later, Syntax::Json)).unwrap();
        prop_assert_eq!(restored, rewritten(&original));
    }

    #[test]
    fn later_comments_are_kept(original in json_config(JSON_GAPS)) {
        let later = install(&original, Syntax::Json).replace("\"args\"", "// mine,\n\"args\"");
        let restored = uninstall(&later, Syntax::Json);
        prop_assert_eq!(restored.matches("// mine,\n").count(), later.matches("// mine,\n").count());
        let squeezed = |text: &str| text.replace("// mine,\n", "").split_whitespace().collect::<String>();
        prop_assert_eq!(squeezed(&restored), squeezed(&original));
    }

    #[test]
    fn the_hook_comes_out_byte_for_byte(original in prop::option::of(settings())) {
        let add = |text: Option<&str>| run(installing("/it's/toolsight"), text, Syntax::Json, true).unwrap();
        let installed = add(original.as_deref());
        prop_assert_eq!(installed.matches("toolsight' hook").count(), 6);
        prop_assert_eq!(&add(Some(&installed)), &installed);
        let removed = run(Goal::Uninstall { by_hand: false }, Some(&installed), Syntax::Json, false);
        prop_assert_eq!(removed, original);
    }

    #[test]
    fn a_damaged_file_is_refused_or_edited_and_never_panics(
        original in prop_oneof![json_config(JSON_GAPS), toml_config()],
        at in any::<prop::sample::Index>(),
    ) {
        let mut characters: Vec<_> = original.chars().collect();
        characters.remove(at.index(characters.len()));
        let damaged = String::from_iter(characters);
        let target = Target { path: "config".into(), host: Host::Unknown, takes_hook: false };
        for syntax in [Syntax::Json, Syntax::Toml] {
            match installing("toolsight").plan(&target, Some(&damaged), syntax) {
                Ok(plan) => {
                    let is_changed = plan.changes.iter().any(|(_, it)| matches!(it, Change::Made(..)));
                    let installed = plan.text.unwrap();
                    prop_assert_eq!(is_changed, installed != damaged);
                    prop_assert_eq!(&uninstall(&installed, syntax), &damaged);
                }
                Err(error) => prop_assert!(error.to_string().starts_with("line "), "{error:#}"),
            }
        }
    }
}
