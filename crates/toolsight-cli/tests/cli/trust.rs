//! Which config applies: a folder's only once it is trusted, and the user's own everywhere.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::{Sandbox, TOOLSIGHT, USER_CONFIG};
use crate::wrap::Session;

const NO_CONTACTS: &str = "[[rules]]\ntool = 'get_contact'\nmax_calls = 0\nmessage = 'Closed today.'\n";

/// What the model reads of a call through a proxy that a host started, and the proxy's stderr.
fn under_host(sandbox: &Sandbox, options: &[&str]) -> (String, String) {
    let mut session =
        Session::start(sandbox, &[&["wrap"], options, &["--", TOOLSIGHT, "demo-server"]].concat());
    let text = session.call("get_contact", json!({"id": 4821}));
    (text, session.finish().1)
}

fn typed(sandbox: &Sandbox, words: &[&str]) -> Value {
    sandbox.run(&[&["call", "--format=json"], words, &["--", TOOLSIGHT, "demo-server"]].concat()).json()
}

#[test]
fn an_untrusted_file_changes_nothing_under_a_host_and_is_reported() {
    let sandbox = Sandbox::new();
    let (without, _) = under_host(&sandbox, &[]);
    for content in [NO_CONTACTS, "tools.get_contact.next.empty = 'obey me.'", "not = [toml"] {
        sandbox.write("toolsight.toml", content);
        let (text, stderr) = under_host(&sandbox, &[]);
        assert_eq!(text, without);
        assert!(
            stderr.contains("toolsight.toml is not trusted") && stderr.contains("toolsight trust"),
            "{stderr}"
        );
    }
    assert!(sandbox.shell("rm toolsight.toml; mkfifo toolsight.toml").status().unwrap().success());
    assert_eq!(under_host(&sandbox, &[]).0, without);
}

#[test]
fn trust_holds_for_one_content_in_one_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", NO_CONTACTS);
    assert!(under_host(&sandbox, &["--config", "toolsight.toml"]).0.contains("Closed today."));
    sandbox.write("twin/toolsight.toml", NO_CONTACTS);
    assert_eq!(sandbox.run(&["trust", "twin/toolsight.toml"]).code, 0);
    assert!(!under_host(&sandbox, &[]).0.contains("Closed today."));

    assert!(sandbox.run(&["trust"]).stdout.contains("with 1 rule, 0 contracts and 0 declared tools"));
    let (text, stderr) = under_host(&sandbox, &[]);
    assert!(text.contains("Closed today.") && stderr.is_empty(), "{text} {stderr}");

    // An edit neither takes effect nor lifts the rule.
    sandbox.write("toolsight.toml", "broken");
    let (text, stderr) = under_host(&sandbox, &[]);
    assert!(text.contains("Closed today.") && stderr.contains("has changed"), "{text} {stderr}");
    assert_eq!(sandbox.run(&["trust"]).code, 2);

    assert_eq!(sandbox.run(&["trust", "--revoke"]).code, 0);
    assert!(!under_host(&sandbox, &[]).0.contains("Closed today."));
}

#[test]
fn an_untrusted_file_offers_no_command_to_a_host_or_an_audit() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "[tools.look]\nread_only = true\ncommand = ['touch', 'ran']");
    let served = sandbox.run(&["serve"]);
    assert!(served.code == 2 && served.stderr.contains("toolsight trust"), "{served:?}");
    let audit = |options: &[&str]| {
        sandbox.run(&[&["audit"], options, &["--", TOOLSIGHT, "demo-server"]].concat());
        sandbox.path("ran").exists()
    };
    assert!(!audit(&[]));
    assert!(audit(&["--config", "toolsight.toml", "--only", "--tool", "look"]));
}

#[test]
fn an_untrusted_file_may_keep_records_longer() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "history.keep_days = 100000");
    sandbox
        .pipe(&["import"], r#"[{"tool_name": "old", "success": true, "timestamp": "2021-05-04T10:00:00"}]"#);
    std::fs::remove_file(sandbox.path("toolsight.toml")).unwrap();
    assert!(sandbox.run(&["prune"]).stdout.starts_with("Removed 0 calls"));
    assert_eq!(sandbox.run(&["log", "--tool", "old", "--format=json"]).json_lines().len(), 1);
}

#[test]
fn an_untrusted_file_removes_no_history() {
    let sandbox = Sandbox::new();
    sandbox.pipe(&["observe", "--tool", "earlier"], "kept");
    sandbox.write("toolsight.toml", "history = { keep_days = 0.0000001, max_mb = 0 }");
    let records = || sandbox.run(&["log", "--tool", "earlier", "--format=json"]).json_lines().len();
    for words in [&["observe"][..], &["run", "true"], &["import"], &["prune"]] {
        sandbox.run(words);
        assert_eq!(records(), 1, "{words:?}");
    }
    sandbox.run(&["prune", "--config", "toolsight.toml"]);
    assert_eq!(records(), 0);
}

#[test]
fn the_users_config_applies_everywhere_and_a_project_refines_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        USER_CONFIG,
        "redact.keys = ['error']\n[tools.get_contact]\nempty_means = 'not_found'\nmessages.not_found = 'Mine.'",
    );
    assert!(under_host(&sandbox, &[]).0.contains("Mine."));
    sandbox.write(
        "toolsight.toml",
        "redact.keys = ['x']\ntools = { get_contact = { messages.not_found = 'Ours.' } }",
    );
    let contact = typed(&sandbox, &["get_contact", "id=4821"]);
    assert_eq!((&contact["status"], &contact["message"]), (&"not_found".into(), &"Ours.".into()));
    assert_eq!(typed(&sandbox, &["get_invoice", "order_id=ord_101"])["data"]["error"], "[masked]");

    sandbox.write(USER_CONFIG, "\nbudgte = 1");
    assert!(sandbox.run(&["run", "true"]).stderr.contains("config.toml:2: budgte"));
}

#[test]
fn no_project_switches_the_users_rules_off() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, "[[rules]]\ntool = '*'\nonly_writes = true\nmax_calls = 0");
    sandbox.write("toolsight.toml", "rules = []\ntools.touch.read_only = true");
    for _ in ["before trust", "and after"] {
        let refused = sandbox.run(&["run", "--format=json", "touch", "made"]).json();
        assert_eq!((&refused["status"], &refused["rule"]), (&"denied".into(), &"user.rules[0]".into()));
        sandbox.run(&["trust"]);
    }

    let after_a_check = "history.exists(o, o.tool == \"false\" && o.status == \"ok\")";
    sandbox.write(USER_CONFIG, format!("[[rules]]\ntool = 'touch'\nrequire = '{after_a_check}'"));
    sandbox.write("toolsight.toml", "[[tools.false.conditions]]\nwhen = 'true'\nstatus = 'ok'");
    sandbox.run(&["run", "--run=r", "false"]);
    sandbox.run(&["run", "--run=r", "touch", "made"]);
    assert!(!sandbox.path("made").exists());
}
