//! With no config, the model gets the tool's answer, and no secret goes further than it would without us.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::{HISTORY, Sandbox};
use crate::wrap::Session;

/// Made of parts, so that no scanner takes this file for a leak.
fn token() -> String {
    format!("glpat-{}", "Xy7z".repeat(6))
}

/// All that the history's files hold, also outside the records.
fn stored(sandbox: &Sandbox) -> String {
    let export = sandbox.run(&["export"]).stdout;
    assert!(!export.is_empty());
    let (top_folder, _) = HISTORY.split_once('/').unwrap();
    let files =
        sandbox.shell(&format!("find {top_folder} -type f -exec cat {{}} +")).output().unwrap().stdout;
    export + &String::from_utf8_lossy(&files)
}

fn run(sandbox: &Sandbox, words: &[&str]) -> Value {
    sandbox.run(&[&["run", "--format=json"], words].concat()).json()
}

#[test]
fn passwords_and_tokens_reach_the_model_but_not_the_history() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "toolsight.toml",
        "[tools.sign_in]\ninputs.dbPassword = 'string'\ncommand = ['echo', 'in with {dbPassword}']",
    );
    let signed_in = sandbox.run(&["call", "sign_in", "dbPassword=open sesame"]).stdout;
    assert!(signed_in.contains("in with open sesame"), "{signed_in}");
    let line = format!("echo {} --password=tr0mbone", token());
    assert_eq!(run(&sandbox, &["sh", "-c", &line])["data"], format!("{} --password=tr0mbone\n", token()));

    let history = stored(&sandbox);
    assert!(history.contains("in with [masked]"));
    for secret in ["sesame", "tr0mbone", &token()] {
        assert!(!history.contains(secret), "{secret}");
    }
}

#[test]
fn only_the_owner_can_turn_the_masking_off() {
    let sandbox = Sandbox::new();
    sandbox.write("toolsight.toml", "redact.mask_history = false");
    run(&sandbox, &["echo", &token()]);
    assert!(!stored(&sandbox).contains(&token()));
    run(&sandbox, &["--config", "toolsight.toml", "echo", &token()]);
    assert!(stored(&sandbox).contains(&token()));
}

#[test]
fn the_model_reads_back_what_the_tool_gave() {
    let sandbox = Sandbox::new();
    let lines: Vec<_> = (1..=900).map(|at| if at == 450 { token() } else { format!("line {at}") }).collect();
    sandbox.write("keys.txt", lines.join("\n"));
    sandbox.write(
        "own.toml",
        "budget = 200\ntools.list.command = ['cat', 'keys.txt']\ntools.list.keep = 'head'",
    );
    let mut session = Session::start(&sandbox, &["serve", "--config", "own.toml"]);
    session.call("list", json!({}));
    let id = sandbox.run(&["log", "--format=json"]).json()["id"].as_str().unwrap().to_owned();
    let page = session.call("toolsight_read_result", json!({"id": id, "from": 450, "count": 1}));
    assert!(page.contains(&token()), "{page}");
    drop(session);

    assert!(!stored(&sandbox).contains(&token()));
    let later = sandbox.run(&["read", &id, "--from=450", "--count=1"]).stdout;
    assert!(later.contains("[masked]") && later.contains("The history masks"), "{later}");
    assert!(sandbox.run(&["read", &id, "--raw"]).stderr.contains("masks"));
}

#[test]
fn rules_and_the_guard_on_repeats_see_through_the_mask_across_processes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "toolsight.toml",
        r#"
        [tools.redeem]
        inputs = { token = "string", password = "string" }
        command = ["true", "{token}", "{password}"]
        [tools.reset]
        inputs.password = "string"
        command = ["sh", "-c", "sleep 60", "{password}"]
        timeout = 0.2
        [[rules]]
        tool = "redeem"
        require = '!history.exists(o, o.status != "denied" && o.tool == tool && o.arguments.token == arguments.token)'
        "#,
    );
    let status = |words: &[&str]| {
        sandbox
            .run(&[&["call", "--run=r", "--format=json"], words, &["password=k3ttle-drum"]].concat())
            .json()["status"]
            .clone()
    };
    let redeemed = ["token=voucher-1", "token=voucher-2", "token=voucher-1"]
        .map(|it| status(&["redeem", it]) != "denied");
    assert_eq!(redeemed, [true, true, false]);
    assert_eq!([(); 3].map(|()| status(&["reset"])), ["timeout", "denied", "timeout"]);
    assert!(!stored(&sandbox).contains("k3ttle"));
}

#[test]
fn a_servers_credentials_stay_out_of_what_is_quoted_from_its_stderr() {
    let sandbox = Sandbox::new();
    let secrets = ["plum-cake", "w0rd%21x", "9f8e7d6c5b4a39281706", "sw0rdfish", "in-a-header"];
    sandbox.write(
        "server.sh",
        format!(r#"echo "Error: eu-west $CRM_PASS $DATABASE $VAULT $HEADERS $* {}" >&2; exit 1"#, token()),
    );
    let mut command = sandbox.command(&["call", "any", "--", "sh", "server.sh", "--api-key", secrets[3]]);
    command.envs([("CRM_PASS", secrets[0]), ("VAULT", secrets[2]), ("REGION", "eu-west")]);
    command.env("DATABASE", format!("mysql://app:{}@db/shop", secrets[1]));
    command.env("HEADERS", json!({"Authorization": format!("Bearer {}", secrets[4])}).to_string());
    let shown = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(shown.contains("Error: eu-west [redacted] mysql://app:[redacted]@db/shop"), "{shown}");
    let seen = shown + &stored(&sandbox);
    for secret in secrets.into_iter().chain([&*token()]) {
        assert!(!seen.contains(secret), "{secret}");
    }
}

#[test]
fn a_setting_from_the_environment_stays_in_a_declared_tools_data() {
    let sandbox = Sandbox::new();
    sandbox
        .write("toolsight.toml", "tools.t.command = ['echo', '${STAGE}', '--password=${WORD}', '${OTHER}']");
    let mut command = sandbox.command(&["call", "t"]);
    command.envs([("STAGE", "production"), ("WORD", "marmalade"), ("OTHER", "x81kq0Zr")]);
    let shown = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(shown.contains("\nproduction --password=[redacted] [redacted]\n"), "{shown}");
}

#[test]
fn a_stock_password_and_a_commit_stay_in_a_declared_tools_data() {
    let (sandbox, commit) = (Sandbox::new(), "3fa91c2b71d04e6a8c5f9d0e1b2a3c4d5e6f7a8b");
    sandbox.write(
        "toolsight.toml",
        "tools.t.command = ['echo', '${PGPASSWORD}', '${GIT_SHA}', '${DB_PASSWORD}']",
    );
    let mut command = sandbox.command(&["call", "t"]);
    command.envs([("PGPASSWORD", "postgres"), ("GIT_SHA", commit), ("DB_PASSWORD", "postgres2")]);
    let shown = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(shown.contains(&format!("\npostgres {commit} [redacted]\n")), "{shown}");
}
