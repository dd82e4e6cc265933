//! `doctor`.

use serde_json::json;

use super::{finish, isolated, run, succeed};
use crate::support::{Finished, Sandbox, TOOLSIGHT};

fn with_shop(file: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let servers = json!({"shop": {"command": TOOLSIGHT, "args": ["demo-server"]}, "far": {"url": "http://127.0.0.1:1"}});
    sandbox.write(file, json!({"mcpServers": servers}).to_string());
    sandbox
}

#[track_caller]
fn says(done: &Finished, code: i32, parts: &[&str]) {
    assert!(
        done.code == code && parts.iter().all(|part| done.stdout.contains(part)),
        "{}{}",
        done.stdout,
        done.stderr
    );
}

#[test]
fn it_says_what_is_wrapped_and_hooked_and_what_was_last_recorded() {
    let sandbox = with_shop(".claude.json");
    says(
        &run(&sandbox, "doctor"),
        1,
        &["shop: it is not wrapped; `toolsight install` wraps it", "No host uses toolsight"],
    );

    succeed(&sandbox, "install --yes --hook");
    let healthy = [
        "ok     shop: ",
        "skip   far: it is not wrapped; `toolsight install --remote` wraps it",
        "hook   it runs from ",
        "config none",
        "history.db; no call yet",
    ];
    says(&run(&sandbox, "doctor"), 0, &healthy);

    succeed(&sandbox, &format!("call list_orders --run claude-code:1 -- {TOOLSIGHT} demo-server"));
    run(&sandbox, &format!("call get_contact id=1 --run codex:1 -- {TOOLSIGHT} demo-server"));
    says(&run(&sandbox, "doctor"), 0, &["history.db; last call: list_orders, ", " ago\n", "No problems"]);
}

#[test]
fn it_says_that_a_folders_config_is_ignored_until_it_is_trusted() {
    let sandbox = with_shop(".cursor/mcp.json");
    succeed(&sandbox, "install --yes");
    sandbox.write("toolsight.toml", "retries = 1");
    says(&run(&sandbox, "doctor"), 1, &["config none", "toolsight.toml is not trusted", "`toolsight trust`"]);
    succeed(&sandbox, "trust");
    says(&run(&sandbox, "doctor"), 0, &["toolsight.toml\n"]);

    let elsewhere = sandbox.write("other/toolsight.toml", "");
    sandbox.write(".codex/config.toml", format!("[projects.'{}']", elsewhere.parent().unwrap().display()));
    says(&run(&sandbox, "doctor"), 1, &["other", "is not trusted", "Found 1 problem."]);
}

#[test]
fn it_says_how_to_mend_a_moved_program_and_a_broken_config() {
    let sandbox = with_shop(".claude.json");
    succeed(&sandbox, "install --yes --hook --program /gone/toolsight");
    let gone = [
        "shop: the host cannot run /gone/toolsight. Run `toolsight install --host claude-code`",
        "the hook does nothing",
    ];
    says(&run(&sandbox, "doctor"), 1, &gone);

    sandbox.write("rules.toml", "");
    succeed(&sandbox, "install --yes --hook --config rules.toml");
    says(&run(&sandbox, "doctor"), 0, &["rules.toml\n"]);
    sandbox.write("rules.toml", "retries = 'many'");
    says(&run(&sandbox, "doctor"), 1, &["FAILED shop", "a config cannot be used: ", "rules.toml:1"]);
}

#[test]
fn a_later_install_updates_the_hook_and_keeps_its_config() {
    let sandbox = with_shop(".claude.json");
    let hook = || std::fs::read_to_string(sandbox.path(".claude/settings.json")).unwrap();
    ["first.toml", "second.toml"].iter().for_each(|name| _ = sandbox.write(name, ""));
    succeed(&sandbox, "install --yes --hook --program /gone/toolsight");
    says(&run(&sandbox, "install --yes --config first.toml"), 0, &["update the hook"]);
    assert!(hook().contains("first.toml") && !hook().contains("/gone/"), "{}", hook());
    let before = hook();
    succeed(&sandbox, "install --yes --hook");
    assert_eq!(hook(), before);

    succeed(&sandbox, "install --file .claude.json --config second.toml");
    says(&run(&sandbox, "doctor"), 0, &["config shop: ", "config the hook: "]);
    succeed(&sandbox, "install --yes --config second.toml");
    assert_eq!(hook(), before.replace("first.toml", "second.toml"));
}

#[test]
fn a_new_server_and_a_new_hook_get_the_config_that_their_host_uses() {
    let sandbox = with_shop(".claude.json");
    let read = |name| std::fs::read_to_string(sandbox.path(name)).unwrap();
    sandbox.write("rules.toml", "");
    succeed(&sandbox, "install --yes --config rules.toml");
    sandbox.write(
        ".claude.json",
        read(".claude.json").replacen("\"far\"", r#""new":{"command":"new"},"far""#, 1),
    );
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": {"other": {"command": "other"}}}"#);
    succeed(&sandbox, "install --yes --hook");
    assert_eq!(read(".claude.json").matches("rules.toml").count(), 2);
    assert!(read(".claude/settings.json").contains("rules.toml"));
    assert!(read(".cursor/mcp.json").contains("wrap") && !read(".cursor/mcp.json").contains("rules.toml"));
}

#[test]
fn it_says_that_codex_withholds_a_variable_from_a_line_written_by_hand() {
    let sandbox = Sandbox::new();
    let entry = format!(
        "[mcp_servers.a]\ncommand = '{TOOLSIGHT}'\nargs = ['wrap', '--', '{TOOLSIGHT}', 'demo-server']\n"
    );
    let doctor = || {
        finish(isolated(&sandbox, "doctor").env("TOOLSIGHT_STORE", sandbox.path("moved.db")).spawn().unwrap())
    };
    sandbox.write(".codex/config.toml", &entry);
    says(&doctor(), 1, &["does not pass your TOOLSIGHT_STORE on to a", "history.db"]);
    sandbox.write(".codex/config.toml", entry + "env_vars = ['TOOLSIGHT_STORE']");
    says(&doctor(), 0, &["moved.db"]);
}
