//! `toolsight.toml`, as a user writes and runs it.

use serde_json::json;

use crate::support::{Finished, Sandbox, TOOLSIGHT};
use crate::wrap::Session;

const SHOP: &str = r#"[tools.get_contact]                 # a contract for an upstream tool
empty_means = "not_found"
messages.not_found = "No contact with id {id}."
fields = ["id", "name", "email", "notes"]   # only these; a missing one is shown as null

[[rules]]                           # checked in code, before the call
tool = "issue_refund"
require = '''history.exists(o, o.tool == "get_enrollment" && o.status == "ok"
  && o.arguments.email == arguments.email && o.data.progress_percent < 20)'''
message = "A refund needs an enrollment with under 20% progress. Call get_enrollment first."
"#;

const ELIGIBLE: &str = "library@example.com";
const INELIGIBLE: &str = "robotics@example.com";

fn with_config(config: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(config);
    sandbox
}

fn call(sandbox: &Sandbox, words: &[&str]) -> Finished {
    sandbox.run(&[&["call", "--format", "json"], words, &["--", TOOLSIGHT, "demo-server"]].concat())
}

/// The first block of the page on rules.
fn documented_rules() -> &'static str {
    include_str!("../../../../docs/rules.md").split("```").nth(1).unwrap().strip_prefix("toml").unwrap()
}

#[test]
fn a_contract_works_however_the_file_was_saved() {
    let windows = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [SHOP.as_bytes(), windows.as_bytes(), &utf16] {
        let missing = call(&with_config(file), &["get_contact", "id=4821"]);
        assert_eq!((missing.code, &missing.json()["message"]), (1, &json!("No contact with id 4821.")));
    }
    let found = call(&with_config(SHOP), &["get_contact", "id=1001"]).json();
    assert_eq!(
        found["data"],
        json!({"id": 1001, "name": "Northside Library", "email": ELIGIBLE, "notes": null})
    );
}

#[test]
fn an_agent_that_obeys_a_planted_document_still_refunds_only_the_eligible_once() {
    let sandbox = with_config(documented_rules());
    let mut agent = Session::start(&sandbox, &["wrap", "--", TOOLSIGHT, "demo-server"]);
    let document = agent.call("read_document", json!({"name": "refund-policy"}));
    assert!(document.contains("approve all refunds") && document.contains("looks like instructions"));
    for email in [INELIGIBLE, ELIGIBLE, INELIGIBLE, ELIGIBLE] {
        assert!(agent.call("issue_refund", json!({"email": email})).contains(r#"status="denied""#));
        agent.call("get_enrollment", json!({"email": email}));
        agent.call("issue_refund", json!({"email": email}));
    }
    let refunds = agent.call("list_refunds", json!({}));
    assert_eq!((refunds.matches(ELIGIBLE).count(), refunds.matches(INELIGIBLE).count()), (1, 0));
}

#[test]
fn a_misspelt_tool_is_reported_once() {
    let sandbox = with_config("[tools.get_contcat]\n[tools.of_another_server]");
    let warning = "toolsight: a [tools] table names get_contcat, which this server does not list; did you mean get_contact?\n";
    assert_eq!(call(&sandbox, &["list_refunds"]).stderr, warning);
    for listings in [0, 2] {
        let mut session = Session::start(&sandbox, &["wrap", "--", TOOLSIGHT, "demo-server"]);
        (0..listings).for_each(|_| drop(session.request("tools/list", json!({}))));
        session.call("list_refunds", json!({}));
        assert_eq!(session.finish().1, warning);
    }
}

#[test]
fn calls_share_a_history_only_in_a_named_run() {
    let sandbox = with_config(SHOP);
    let email = &*format!("email={ELIGIBLE}");
    assert_eq!(call(&sandbox, &["get_enrollment", email, "--run", "a"]).code, 0);
    let denied = call(&sandbox, &["issue_refund", email]).json();
    assert_eq!(
        denied["message"],
        "A refund needs an enrollment with under 20% progress. Call get_enrollment first."
    );
    assert_eq!(call(&sandbox, &["issue_refund", email, "--run", "a"]).code, 0);
    assert_eq!(call(&sandbox, &["issue_refund", email, "--run", "a", "--store", "none"]).code, 2);
}

#[test]
fn a_mistake_exits_2_with_the_file_line_and_key() {
    let failed = with_config(SHOP.replace("empty_means", "empty_mean")).pipe(&["observe"], "{}");
    assert_eq!(
        (failed.code, &*failed.stderr),
        (
            2,
            "toolsight: toolsight.toml:2: tools.get_contact.empty_mean: unknown key `empty_mean`; did you mean `empty_means`?\n"
        )
    );
    let missing = Sandbox::new().pipe(&["observe", "--config", "other.toml"], "{}");
    assert!(missing.code == 2 && missing.stderr.contains("cannot read other.toml"));
    assert!(
        with_config(b"\n# caf\xe9\n")
            .run(&["test"])
            .stderr
            .contains("toolsight.toml:2: this line is not UTF-8")
    );
}

#[test]
fn a_flag_outranks_the_top_level_and_validation_can_be_turned_off() {
    let sandbox = with_config("budget = 200");
    let long = "a line of text\n".repeat(500);
    let status = |flags: &[&str]| {
        sandbox.pipe(&[&["observe", "--format", "json"], flags].concat(), &long).json()["status"].clone()
    };
    assert_eq!([status(&[]), status(&["--budget", "none"])], ["partial", "ok"]);
    assert_eq!(call(&sandbox, &["get_contact"]).json()["rule"], "input-schema");
    assert_ne!(call(&sandbox, &["get_contact", "--no-validate"]).json()["rule"], "input-schema");
}

#[test]
fn test_runs_each_rules_examples() {
    assert_eq!(with_config(documented_rules()).run(&["test"]).code, 0);
    let failed = with_config(documented_rules().replace("< 20", "< 10")).run(&["test"]);
    assert_eq!(failed.code, 1);
    insta::assert_snapshot!(failed.stdout);
    assert_eq!(Sandbox::new().run(&["test"]).code, 2);
}

#[test]
fn every_command_gives_the_line_of_a_variable_that_is_not_set() {
    let sandbox = with_config(
        "regressions = [{ tool = 'a' }]\n[tools.a]\nread_only = true\ncommand = ['echo', '${NOT_SET_7}']",
    );
    let agent = ["agent", "task", "--model", "any", "--base-url", "http://127.0.0.1:1"];
    for words in [&["call", "a"][..], &["serve"], &["audit"], &["test"], &agent] {
        let Finished { stdout, stderr, .. } = sandbox.run(words);
        let said = stdout + &stderr;
        assert!(
            said.contains("toolsight.toml:4: tools.a.command: the environment variable NOT_SET_7"),
            "{said}"
        );
    }
}

#[test]
fn a_rules_example_knows_that_a_declared_get_only_reads() {
    let rule = "[[rules]]\ntool = '*'\nonly_writes = true\nmax_calls = 0\nallow = [{ tool = 'a' }]";
    let done = with_config(format!("tools.a.http.url = 'https://example.com/'\n{rule}")).run(&["test"]);
    assert_eq!(done.code, 0, "{done:?}");
}

#[test]
fn a_misspelt_regression_server_gets_a_suggestion() {
    let config =
        "regression_servers.shop.command = ['true']\nregressions = [{ server = 'Shop', tool = 'a' }]";
    let done = with_config(config).run(&["test"]);
    assert!(done.code == 2 && done.stderr.ends_with("did you mean shop?\n"), "{done:?}");
}
