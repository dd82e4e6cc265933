//! Several servers as one run, with real processes.

use serde_json::json;

use crate::support::{Sandbox, TOOLSIGHT};
use crate::wrap::Session;

fn rule(require: &str) -> String {
    format!("[[rules]]\ntool = '*issue_refund'\nrequire = '''{require} '''\nmessage = 'Not after reading.'\n")
}

fn servers(sandbox: &Sandbox, rest: &str) {
    let server = |name| format!("[servers.{name}]\ncommand = ['{TOOLSIGHT}', 'demo-server']\n");
    sandbox.configure(format!(
        "{}{}[servers.gone]\ncommand = ['no-such-program']\n{rest}",
        server("desk"),
        server("shop")
    ));
}

#[test]
fn serve_offers_the_servers_beside_the_declared_tools() {
    let sandbox = Sandbox::new();
    servers(
        &sandbox,
        &(rule("!history.exists(o, o.server == 'desk')")
            + &format!("[tools.hello]\ncommand = ['{TOOLSIGHT}', '--version']")),
    );
    let mut session = Session::start(&sandbox, &["serve"]);
    assert!(
        session.call("shop_issue_refund", json!({"email": "library@example.com"})).contains("status=\"ok\"")
    );
    let log = session.call("desk_read_server_log", json!({}));
    assert!(log.contains("toolsight_read_result"), "{log}");
    assert!(
        session.call("shop_issue_refund", json!({"email": "a@example.com"})).contains("Not after reading.")
    );
    assert!(session.call("gone_anything", json!({})).contains("status=\"unavailable\""));
    assert!(session.call("hello", json!({})).contains("\ntoolsight 0."));
    let listed = session.request("tools/list", json!({}))["result"]["tools"].to_string();
    assert_eq!(
        ["\"hello\"", "_read_result\"", "_get_contact\""].map(|it| listed.matches(it).count()),
        [1, 1, 2]
    );
    let (code, stderr) = session.finish();
    assert!(code == Some(0) && stderr.contains("the server gone cannot be used"), "{stderr}");
    let recorded = sandbox.run(&["log", "--server", "desk"]).stdout;
    assert!(recorded.contains("desk_read_server_log") && !recorded.contains("shop_"), "{recorded}");
}

#[test]
fn call_starts_the_server_that_has_the_tool_and_asks_nobody_through_a_pipe() {
    let sandbox = Sandbox::new();
    servers(&sandbox, &(rule("!history.exists(o, o.server == 'desk')") + "ask = true"));
    let call = |words: &[&str]| sandbox.pipe(&[&["call", "--run", "r"], words].concat(), "y\n").stdout;
    assert!(call(&["shop_issue_refund", "email=library@example.com"]).contains("status=\"ok\""));
    assert!(call(&["desk_read_document", "name=refund-policy"]).contains("Refund policy"));
    assert!(call(&["shop_issue_refund", "email=a@example.com"]).contains("Nobody could be asked"));
}

#[test]
fn a_rule_that_lacks_a_servers_prefix_denies_and_says_so() {
    let sandbox = Sandbox::new();
    let call = |tool| sandbox.run(&["call", tool, "email=library@example.com"]).stdout;
    servers(&sandbox, "[[rules]]\ntool = 'issue_refund'\nexcept = 'desk_*'\nmax_calls = 1");
    insta::assert_snapshot!(call("shop_issue_refund"), @r#"
    <observation tool="shop_issue_refund" status="denied">
    shop_issue_refund was not called: a rule is for issue_refund, without its server's prefix.
    Next: tell the user to add shop_issue_refund to that rule's `tool` or `except` in toolsight's config.
    </observation>
    "#);
    assert!(call("desk_issue_refund").contains("status=\"ok\""));
    servers(&sandbox, "[[rules]]\ntool = ['issue_refund', 'shop_issue_refund']\nmax_calls = 1");
    assert!(call("shop_issue_refund").contains("status=\"ok\""));
}

#[test]
fn a_command_that_is_a_run_of_its_own_does_not_pass_a_rule_about_other_commands() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "toolsight.toml",
        "[[rules]]\ntool = 'toolsight*'\nrequire = '!history.exists(o, o.tool == \"cat\")'",
    );
    assert!(sandbox.run(&["run", "--", TOOLSIGHT, "--version"]).stdout.contains("cannot see"));
    assert!(sandbox.run(&["run", "--run=r", "--", TOOLSIGHT, "--version"]).stdout.contains("status=\"ok\""));
}

#[test]
fn a_mistake_in_a_server_names_its_line() {
    let sandbox = Sandbox::new();
    for (table, fault) in [
        (
            "[servers.a]\nurl = 'https://example.com'\ncommand = ['x']",
            "toolsight.toml:2: servers.a.url: give `command` or `url`",
        ),
        ("[servers.'a b']\ncommand = ['x']", "name the server with"),
        (
            "[servers.a]\ncommand = ['x']\nenv.KEY = '${NOT_SET_ANYWHERE}'",
            "toolsight.toml:3: servers.a.env: this needs the environment",
        ),
    ] {
        sandbox.write("toolsight.toml", table);
        let finished = sandbox.run(&["serve", "--config", "toolsight.toml"]);
        assert!(finished.code == 2 && finished.stderr.contains(fault), "{finished:?}");
    }
}

#[cfg(unix)]
#[test]
fn the_servers_of_one_host_are_one_run_and_a_missing_one_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.configure(rule("!history.exists(o, o.server == 'desk')"));
    let wrap = |name, flags: &[&str]| {
        let mut session = Session::start(
            &sandbox,
            &[&["wrap", "--name", name], flags, &["--", TOOLSIGHT, "demo-server"]].concat(),
        );
        session.request("tools/list", json!({}));
        session
    };
    let refund =
        |session: &mut Session| session.call("issue_refund", json!({"email": "library@example.com"}));
    let (mut shop, _unjoined) = (wrap("shop", &["--host-run"]), wrap("desk", &[]));
    assert!(refund(&mut shop).contains("the server desk, which this run cannot see"));
    let mut desk = wrap("desk", &["--host-run"]);
    assert!(refund(&mut shop).contains("status=\"ok\""));
    desk.call("read_document", json!({"name": "refund-policy"}));
    assert!(refund(&mut shop).contains("Not after reading."));

    // A shell that only launches a server is looked through. One that runs a script is a host of its own.
    let call =
        "toolsight call issue_refund email=library@example.com --host-run -- toolsight demo-server; true";
    sandbox.write("host.sh", call);
    for (script, expected) in [(call, "Not after reading."), ("sh host.sh; true", "cannot see")] {
        let said = String::from_utf8(sandbox.shell(script).output().unwrap().stdout).unwrap();
        assert!(said.contains(expected), "{said}");
    }
}
