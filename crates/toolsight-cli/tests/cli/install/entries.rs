//! What becomes of each shape of entry.

use serde_json::{Value, json};

use super::{ONE_SERVER, read, read_json, round_trip, run, succeed};
use crate::support::Sandbox;

fn installed_entry(file: &str, entry: Value, options: &str) -> (Value, String) {
    let (text, report) = round_trip(file, &json!({"mcpServers": {"a": entry}}).to_string(), options);
    (serde_json::from_str::<Value>(&text).unwrap()["mcpServers"]["a"].take(), report)
}

#[test]
fn comments_and_layout_stay() {
    let original = r#"{
	// Mine.
	"servers": {
		"db": {
			"command": "${workspaceFolder}/db", // built by make
			"args": [
				// Careful.
				"--write",
			],
		},
		"time": {
			"command": "mcp-time"
		},
	},
}"#;
    let expected = r#"{
	// Mine.
	"servers": {
		"db": {
			"command": "/bin/toolsight", // built by make
			"args": [
				"wrap", "--name", "db", "--budget", "auto", "--timeout", "3600", "--", "${workspaceFolder}/db",
				// Careful.
				"--write",
			],
		},
		"time": {
			"command": "/bin/toolsight",
			"args": ["wrap", "--name=time", "--budget", "auto", "--timeout", "3600", "--", "mcp-time"]
		},
	},
}"#;
    assert_eq!(round_trip("any.txt", original, "").0, expected);
}

#[test]
fn codex_keeps_its_own_timeout_may_read_back_and_passes_our_variables_on() {
    let original = "[mcp_servers.db]\ncommand = 'C:\\db.exe' # mine\ntool_timeout_sec = 900\nenabled_tools = ['query']\n";
    let expected = r#"[mcp_servers.db]
command = "/bin/toolsight" # mine
env_vars = [ "TOOLSIGHT_STORE", "TOOLSIGHT_RUN", "XDG_DATA_HOME", "XDG_CONFIG_HOME" ]
args = ["wrap", "--name=db", "--budget", "auto", "--timeout", "895", "--hide-env", "TOOLSIGHT_STORE,TOOLSIGHT_RUN,XDG_DATA_HOME,XDG_CONFIG_HOME", "--", 'C:\db.exe']
tool_timeout_sec = 900
enabled_tools = ["db_read_result", 'query']
"#;
    assert_eq!(round_trip("copy", original, "").0, expected);
}

#[test]
fn the_read_back_tool_is_allowed_by_its_own_spelling() {
    let original = r#"{"mcpServers": {"My shop.v2": {"command": "a", "includeTools": ["b"]}}}"#;
    let (installed, _) = round_trip(".gemini/settings.json", original, "");
    assert!(installed.contains(r#""includeTools": ["My_shop_v2_read_result", "b"]"#), "{installed}");
}

#[test]
fn both_shapes_of_zed_are_wrapped() {
    let original = json!({"context_server_timeout": "200", "context_servers": {
        "old": {"command": {"path": "a", "args": []}},
        "new": {"command": "b", "args": [], "timeout": 20},
        "home": {"command": "~/bin/c"},
        "extension": {"settings": {}},
    }});
    let installed: Value = serde_json::from_str(&round_trip("a.json", &original.to_string(), "").0).unwrap();
    let args = |name, timeout, program| {
        json!(["wrap", "--name", name, "--budget", "auto", "--timeout", timeout, "--", program])
    };
    let expected = json!({
        "old": {"command": {"path": "/bin/toolsight", "args": args("old", "195", "a")}},
        "new": {"command": "/bin/toolsight", "args": args("new", "18", "b"), "timeout": 20},
        "home": {"command": "/bin/toolsight wrap --name home --budget auto --timeout 195 -- ~/bin/c"},
        "extension": {"settings": {}},
    });
    assert_eq!(installed["context_servers"], expected);
}

#[test]
fn a_path_with_spaces_is_one_word() {
    for path in ["/Applications/My App.app/server", r"C:\Program Files\a - b\node.exe", "${userHome}/a b"] {
        let (entry, _) = installed_entry(".cursor/mcp.json", json!({"command": path}), "");
        assert_eq!(entry["args"].as_array().unwrap().last().unwrap(), path);
    }
}

#[test]
fn a_command_line_is_wrapped_only_for_a_host_that_splits_it() {
    let line = json!({"command": "cmd /c npx -y server"});
    assert_eq!(
        installed_entry(".cursor/mcp.json", line.clone(), "").0["command"],
        "/bin/toolsight wrap --name a --budget auto --timeout 3600 -- cmd /c npx -y server"
    );
    let (entry, report) = installed_entry(".mcp.json", line.clone(), "");
    assert_eq!(entry, line);
    assert!(report.contains("move the arguments to args"), "{report}");
}

#[test]
fn what_cannot_be_wrapped_is_left_with_the_reason() {
    for (entry, reason) in [
        (json!({"command": "a", "disabled": true}), "disabled"),
        (json!({"command": "a", "enabled": false}), "disabled"),
        (json!({"command": "a", "args": "-y"}), "not a list"),
        (json!({"command": ""}), "no command"),
        (json!({"command": "a", "experimental_environment": "remote"}), "another machine"),
        (json!({"command": "cd x && a"}), "command line"),
        (json!({"command": "KEY=1 a"}), "command line"),
        (json!({"url": "https://example.com"}), "--remote"),
        (json!({"command": r"C:\old\toolsight.exe", "args": ["wrap", "--", "a"]}), "by hand"),
        (json!({"command": "uvx", "args": ["toolsight@0.1", "wrap", "--", "a"]}), "by hand"),
        (json!({"command": "sh", "args": ["-c", "exec toolsight serve"]}), "by hand"),
    ] {
        let (installed, report) = installed_entry("a.json", entry.clone(), "");
        assert_eq!(installed, entry);
        assert!(report.contains(reason), "{report}");
    }
}

#[test]
fn of_duplicate_keys_the_one_that_hosts_use_is_wrapped() {
    let original = r#"{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y", "command": "z"}}}"#;
    let (installed, _) = round_trip("a.json", original, "");
    assert_eq!(installed.matches("toolsight").count(), 1);
    assert!(installed.contains(r#""--", "z"]"#), "{installed}");
}

#[test]
fn opencode_has_the_program_and_its_arguments_in_one_list() {
    let original = r#"{"mcp": {"a": {"type": "local", "command": ["npx", "a"], "timeout": 200000}, "b": {"enabled": false}}}"#;
    let (installed, report) = round_trip("any.json", original, "");
    let ours =
        r#"["/bin/toolsight", "wrap", "--name", "a", "--budget", "auto", "--timeout", "195", "--", "npx""#;
    assert_eq!(installed, original.replace(r#"["npx""#, ours));
    assert_eq!(report.lines().count(), 3, "{report}");
}

#[test]
fn a_config_makes_the_servers_one_run() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", ONE_SERVER);
    sandbox.write("rules.toml", "retries = 'many'");
    let refused = run(&sandbox, "install --file a.json --config rules.toml");
    assert!(refused.code == 2 && refused.stderr.contains("rules.toml:1"), "{refused:?}");
    assert_eq!(read(&sandbox, "a.json"), ONE_SERVER);

    let rules = sandbox.write("rules.toml", "retries = 1");
    succeed(&sandbox, "install --file a.json --config rules.toml");
    succeed(&sandbox, "install --file a.json --timeout 9");
    let args = read_json(&sandbox, "a.json")["mcpServers"]["files"]["args"].take();
    assert_eq!(
        args.as_array().unwrap()[6..11],
        [json!("9"), json!("--config"), json!(rules), json!("--host-run"), json!("--")]
    );

    sandbox.write("a.json", read(&sandbox, "a.json").replace(r#" "--host-run","#, ""));
    assert!(succeed(&sandbox, "install --file a.json --config rules.toml").contains("take that out first"));
    succeed(&sandbox, "uninstall --file a.json");
    assert_eq!(read(&sandbox, "a.json"), ONE_SERVER);
}

#[test]
fn the_report_shows_no_secret() {
    let original = json!({"mcpServers": {
        "a": {"command": "a", "args": ["--token", "SECRET"], "env": {"KEY": "SECRET"}},
        "b": {"command": "b --token SECRET"},
        "c": {"url": "https://me:SECRET@127.0.0.1:1/SECRET?key=SECRET", "headers": {"Authorization": "SECRET"}},
    }});
    let (_, report) = round_trip("a.json", &original.to_string(), "--remote");
    assert_eq!(report.matches("  wrap ").count(), 3);
    assert!(!report.contains("SECRET"), "{report}");
}

#[test]
fn a_second_install_moves_the_path_and_keeps_tuning() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", ONE_SERVER);
    succeed(&sandbox, "install --file a.json --program /old/toolsight --budget 900 --timeout 7");
    succeed(&sandbox, "install --file a.json --program /new/toolsight --timeout 8");
    let args = ["wrap", "--name", "files", "--budget", "900", "--timeout", "8", "--", "npx", "-y", "server"];
    let expected = json!({"command": "/new/toolsight", "args": args});
    assert_eq!(read_json(&sandbox, "a.json")["mcpServers"]["files"], expected);
}

#[test]
fn later_edits_outlast_uninstall() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", ONE_SERVER);
    succeed(&sandbox, "install --file a.json");
    let edit =
        |text: &str| text.replace(r#""npx""#, r#""bunx""#).replace(r#""server"]"#, r#""other"], "env": {}"#);
    let tuned = read(&sandbox, "a.json").replace(r#""--", "#, r#""--store", "none", "--", "#);
    sandbox.write("a.json", edit(&tuned));
    succeed(&sandbox, "uninstall --file a.json");
    assert_eq!(read(&sandbox, "a.json"), edit(ONE_SERVER));
}

#[test]
fn wrapping_by_hand_is_undone_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.json",
        ONE_SERVER.replace(r#""npx", "args": ["#, r#""toolsight", "args": ["wrap", "--", "npx", "#),
    );
    succeed(&sandbox, "uninstall --file a.json --all");
    assert_eq!(read(&sandbox, "a.json"), ONE_SERVER);
}
