//! Finding the hosts' files, and asking.

use std::io::{Read, Write};

use serde_json::json;

use super::{ONE_SERVER, finish, isolated, read, read_json, run, succeed};
use crate::support::{Finished, Sandbox, TOOLSIGHT};

const CURSOR: &str = ".cursor/mcp.json";

#[test]
fn each_host_gets_its_own_timeout() {
    let settings = match std::env::consts::OS {
        "macos" => "Library/Application Support",
        "windows" => "AppData/Roaming",
        _ => ".config",
    };
    let under = |key| ONE_SERVER.replace("mcpServers", key);
    let (usual, in_project) = (under("mcpServers"), format!(r#"{{"projects": {{"/a": {ONE_SERVER}}}}}"#));
    let configs = [
        (&*format!("{settings}/Claude/claude_desktop_config.json"), &*usual, 3600),
        (".claude.json", &in_project, 1795),
        (CURSOR, &usual, 3600),
        (&format!("{settings}/Code/User/mcp.json"), &under("servers"), 3600),
        (&format!("{settings}/Code/User/profiles/1f/mcp.json"), &under("servers"), 3600),
        (".codex/config.toml", "[mcp_servers.files]\ncommand = 'npx'", 295),
        (".gemini/settings.json", &usual, 595),
        (".config/opencode/opencode.jsonc", r#"{"mcp": {"a": {"type": "local", "command": ["a"]}}}"#, 55),
        (".copilot/mcp-config.json", &usual, 3600),
        (".codeium/windsurf/mcp_config.json", &usual, 3600),
        (".config/devin/mcp_config.json", &usual, 3600),
        (".config/zed/settings.json", &under("context_servers"), 55),
    ];
    let sandbox = Sandbox::new();
    configs.iter().for_each(|(name, text, ..)| _ = sandbox.write(name, text));
    assert!(succeed(&sandbox, "install --yes").contains("Changed 12 files"));
    for (name, _, timeout) in configs {
        let options = format!(r#""--budget", "auto", "--timeout", "{timeout}""#);
        assert!(read(&sandbox, name).contains(&options), "{name}");
    }
    let program = std::path::absolute(TOOLSIGHT).unwrap();
    assert_eq!(read_json(&sandbox, CURSOR)["mcpServers"]["files"]["command"], program.to_str().unwrap());
    assert!(succeed(&sandbox, "install").ends_with("Nothing to change.\n"));
    succeed(&sandbox, "uninstall --yes");
    configs.iter().for_each(|(name, text, ..)| assert_eq!(read(&sandbox, name), *text));
}

#[test]
fn other_hosts_and_shared_files_wait_to_be_asked_for() {
    let sandbox = Sandbox::new();
    let names = [CURSOR, ".claude.json", ".mcp.json"];
    names.iter().for_each(|name| _ = sandbox.write(name, ONE_SERVER));
    let changed_by = |arguments| {
        succeed(&sandbox, arguments);
        names.map(|name| read(&sandbox, name) != ONE_SERVER)
    };
    assert_eq!(changed_by("install --yes --dry-run --project"), [false, false, false]);
    assert_eq!(changed_by("install --yes --host claude-code"), [false, true, false]);
    assert_eq!(changed_by("install --yes --host claude-code,zed --project"), [false, true, true]);
}

#[test]
fn a_moved_home_is_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/config.toml", "mcp_servers.a.command = 'a'");
    finish(isolated(&sandbox, "install --yes").env("CODEX_HOME", sandbox.path("elsewhere")).spawn().unwrap());
    assert!(read(&sandbox, "elsewhere/config.toml").contains("\nmcp_servers.a.args = [\"wrap\""));
}

#[test]
fn claude_desktop_from_the_microsoft_store_is_found() {
    let sandbox = Sandbox::new();
    let file = "Local/Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json";
    sandbox.write(file, ONE_SERVER);
    finish(isolated(&sandbox, "install --yes").env("LOCALAPPDATA", sandbox.path("Local")).spawn().unwrap());
    assert_ne!(read(&sandbox, file), ONE_SERVER);
}

#[cfg(unix)]
#[test]
fn a_link_on_the_path_is_preferred_to_its_versioned_target() {
    let sandbox = Sandbox::new();
    sandbox.write(CURSOR, ONE_SERVER);
    std::os::unix::fs::symlink(TOOLSIGHT, sandbox.path("toolsight")).unwrap();
    finish(isolated(&sandbox, "install --yes").env("PATH", sandbox.path("")).spawn().unwrap());
    assert_eq!(
        read_json(&sandbox, CURSOR)["mcpServers"]["files"]["command"],
        json!(sandbox.path("toolsight"))
    );
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude.json", "{");
    sandbox.write(CURSOR, ONE_SERVER);
    assert_eq!(run(&sandbox, "install --yes").code, 2);
    assert_ne!(read(&sandbox, CURSOR), ONE_SERVER);
}

/// Waits for the question, lets the host write its file, and answers.
fn answer(sandbox: &Sandbox, meanwhile: &str, answer: &str) -> Finished {
    sandbox.write(CURSOR, ONE_SERVER);
    let mut child = isolated(sandbox, "install").spawn().unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.write(CURSOR, meanwhile);
    child.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
    finish(child)
}

#[test]
fn only_yes_changes_anything() {
    let sandbox = Sandbox::new();
    assert_eq!(answer(&sandbox, ONE_SERVER, "\n").code, 1);
    assert_eq!(read(&sandbox, CURSOR), ONE_SERVER);
    let unanswered = answer(&sandbox, ONE_SERVER, "");
    assert!(unanswered.code == 2 && unanswered.stderr.contains("add --yes"), "{unanswered:?}");
    assert_eq!(read(&sandbox, CURSOR), ONE_SERVER);
}

#[test]
fn what_the_host_wrote_while_we_asked_is_kept() {
    let sandbox = Sandbox::new();
    assert_eq!(answer(&sandbox, &ONE_SERVER.replacen('{', r#"{"starts": 2, "#, 1), "y\n").code, 0);
    let config = read_json(&sandbox, CURSOR);
    assert_eq!((&config["starts"], &config["mcpServers"]["files"]["args"][0]), (&json!(2), &json!("wrap")));

    let other_server = ONE_SERVER.replace("files", "mail");
    let done = answer(&sandbox, &other_server, "y\n");
    assert!(done.code == 2 && done.stderr.contains("changed while we asked"), "{done:?}");
    assert_eq!(read(&sandbox, CURSOR), other_server);
}

#[test]
fn the_hook_is_opt_in_and_leaves_nothing_behind() {
    let (sandbox, settings) = (Sandbox::new(), ".claude/settings.json");
    succeed(&sandbox, "install --yes");
    assert!(!sandbox.path(settings).exists());
    succeed(&sandbox, "install --yes --hook --program /bin/toolsight");
    let hook = json!({"type": "command", "command": "/bin/toolsight hook --host claude-code; exit 0", "timeout": 10});
    for event in ["PostToolUse", "PostToolUseFailure"] {
        assert_eq!(read_json(&sandbox, settings)["hooks"][event][0]["hooks"], json!([hook]));
    }
    succeed(&sandbox, "uninstall --yes");
    assert!(!sandbox.path(settings).exists());
}

#[test]
fn the_hook_goes_to_the_hosts_in_use_and_to_untested_ones_only_by_name() {
    let sandbox = Sandbox::new();
    let own = r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "mine"}]}]}}"#;
    let [codex, cursor] =
        [(".codex/hooks.json", own), (".cursor/mcp.json", "{}")].map(|(at, it)| sandbox.write(at, it));
    let made =
        [".cursor/hooks.json", ".copilot/hooks/toolsight.json", ".config/opencode/plugins/toolsight.js"];
    succeed(&sandbox, "install --yes --hook");
    // Codex trusts a hook by its place.
    let groups = &read_json(&sandbox, ".codex/hooks.json")["hooks"]["PreToolUse"];
    assert_eq!((&groups[0]["hooks"][0]["command"], groups[1].is_object()), (&json!("mine"), true));
    assert!(made.iter().chain(&[".gemini"]).all(|file| !sandbox.path(file).exists()));

    succeed(&sandbox, "install --yes --hook --host cursor,copilot,opencode --program toolsight");
    for (file, host) in made.into_iter().zip(["cursor", "copilot"]) {
        let (settings, command) =
            (read_json(&sandbox, file), format!("toolsight hook --host {host}; exit 0"));
        assert_eq!(
            (&settings["version"], &settings["hooks"]["preToolUse"][0]["command"]),
            (&json!(1), &json!(command))
        );
    }
    assert!(sandbox.path(made[2]).exists());
    succeed(&sandbox, "uninstall --yes");
    assert!(made.iter().all(|file| !sandbox.path(file).exists()));
    assert_eq!([codex, cursor].map(|file| std::fs::read_to_string(file).unwrap()), [own, "{}"]);
}

#[test]
fn the_hook_of_version_0_1_is_replaced_and_removed() {
    let sandbox = Sandbox::new();
    let hook = json!({"type": "command", "command": "/old/toolsight hook --from claude-code; exit 0"});
    let old = format!(
        "{:#}\n",
        json!({"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [hook]}]}, "model": "a"})
    );
    let settings = sandbox.write(".claude/settings.json", &old);
    succeed(&sandbox, "install --yes --hook");
    let new = std::fs::read_to_string(&settings).unwrap();
    assert!(!new.contains("/old/") && !new.contains("matcher") && new.contains("PreToolUse"), "{new}");
    sandbox.write(".claude/settings.json", &old);
    succeed(&sandbox, "uninstall --yes");
    assert_eq!(read_json(&sandbox, ".claude/settings.json"), json!({"model": "a"}));
}

#[test]
fn a_hook_that_the_user_added_beside_ours_stays() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, "install --hook --file settings.json");
    let mut settings = read_json(&sandbox, "settings.json");
    settings["hooks"]["PostToolUse"][0]["hooks"].as_array_mut().unwrap().push(json!({"command": "mine"}));
    sandbox.write("settings.json", format!("{settings:#}"));
    succeed(&sandbox, "uninstall --file settings.json");
    let hooks = &read_json(&sandbox, "settings.json")["hooks"];
    assert_eq!(hooks["PostToolUse"][0]["hooks"], json!([{"command": "mine"}]));
    assert_eq!(hooks.get("PostToolUseFailure"), None);
}
