//! Rules that span servers, add up, ask a person, or cannot see what they look for.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::json;
use toolsight::store::{History, Location, Retention};
use toolsight::{
    Approver, Call, Check, Config, Observation, Reported, Response, Run, RunOptions, Status, Tool, Toolbox,
};

#[derive(Deserialize, schemars::JsonSchema)]
struct Anything {}

/// Has `read_ticket` of the server desk, `send` of mail, and `refund` of none.
fn toolbox(rules: &str) -> Toolbox {
    let mut toolbox = Toolbox::with_config(Config::parse(rules).unwrap()).unwrap();
    for (name, server) in [("read_ticket", Some("desk")), ("send", Some("mail")), ("refund", None)] {
        let tool = Tool { server: server.map(Into::into), ..Tool::named(name) };
        toolbox.add_fn(tool, |Anything {}| Ok("done")).unwrap();
    }
    toolbox
}

fn rule(tool: &str, require: &str) -> String {
    format!("[[rules]]\ntool = '{tool}'\nrequire = '''{require} '''\n")
}

async fn is_allowed(toolbox: &Toolbox, tool: &str, arguments: serde_json::Value) -> bool {
    toolbox.call(tool, arguments).await.status != Status::Denied
}

/// Gives these answers in turn, and keeps the questions.
fn answering(toolbox: &mut Toolbox, answers: Vec<Option<bool>>) -> Arc<Mutex<Vec<String>>> {
    let questions = Arc::new(Mutex::new(Vec::new()));
    let asked = questions.clone();
    toolbox.set_approver(Approver::new(move |question| {
        let mut asked = asked.lock().unwrap();
        asked.push(question.to_string());
        std::future::ready(answers[asked.len() - 1])
    }));
    questions
}

const LIMIT: &str =
    "history.filter(o, o.tool == 'refund' && o.effect != 'none' && o.time > now - duration('1h'))
    .map(o, o.arguments.amount).sum() + arguments.amount <= 100";

#[tokio::test]
async fn a_rule_tells_servers_apart() {
    let toolbox = toolbox(&rule("*", "server != 'mail' || !history.exists(o, o.server == 'desk')"));
    assert!(is_allowed(&toolbox, "send", json!({})).await);
    assert!(is_allowed(&toolbox, "read_ticket", json!({})).await);
    assert!(!is_allowed(&toolbox, "send", json!({})).await);
    assert!(is_allowed(&toolbox, "refund", json!({})).await);
}

#[tokio::test]
async fn amounts_add_up_whether_they_are_whole_or_not() {
    let toolbox = toolbox(&rule("refund", LIMIT));
    for (amount, allowed) in [
        (json!(80), true),
        (json!(80), false),
        (json!(19.5), true),
        (json!(1), false),
        (json!("0"), false),
        (json!(0.5), true),
    ] {
        assert_eq!(is_allowed(&toolbox, "refund", json!({"amount": amount})).await, allowed, "{amount}");
    }
}

#[test]
fn a_window_leaves_out_older_calls() {
    let example = |age| {
        format!(
            "{{arguments.amount = 80, history = [{{tool = 'refund', arguments.amount = 80, seconds_ago = {age}}}]}}"
        )
    };
    let config =
        Config::parse(&format!("{}allow = [{}, {}]", rule("refund", LIMIT), example(3_601), example(3_599)))
            .unwrap();
    let allows = |example| config.decide_example(0, example) == toolsight_core::policy::Decision::Allow;
    assert_eq!(config.rules[0].allow.iter().map(allows).collect::<Vec<_>>(), [true, false]);
    assert!(Config::parse(&rule("a", "now > duration('soon')")).unwrap_err().problem.contains("1h30m"));
}

#[tokio::test]
async fn a_rule_that_looks_for_calls_which_the_run_cannot_see_denies() {
    for require in [
        "!history.exists(o, o.server == 'crm')",
        "!history.exists(o, o.tool in ['read_ticket', 'fetch'])",
        "history.all(o, o.tool != 'fetch')",
        "history.filter(o, o.status == 'ok').filter(p, p.tool == 'fetch').size() < 3",
        "!('fetch' in history.map(o, o.tool))",
        "!history.exists(o, o.tool.startsWith('crm_'))",
    ] {
        let toolbox = toolbox(&rule("send", &format!("{require} || arguments.to == 'us'")));
        let denial = toolbox.call("send", json!({"to": "them"})).await;
        assert!(denial.text.contains("which this run cannot see"), "{require}: {}", denial.text);
        assert!(is_allowed(&toolbox, "send", json!({"to": "us"})).await, "{require}");
    }
    let toolbox = toolbox(&rule("send", "!history.exists(o, o.tool == 'fetch' && o.status == 'ok')"));
    insta::assert_snapshot!(toolbox.call("send", "{}").await.text);
    // A name that only fails is no proof that its calls are seen.
    toolbox.call("fetch", "{}").await;
    assert!(toolbox.call("send", "{}").await.text.contains("cannot see"));
}

#[tokio::test]
async fn a_rule_about_calls_that_the_run_sees_is_not_blind() {
    for require in [
        "!history.exists(o, o.flagged)",
        "!history.exists(o, o.server != server)",
        "!history.exists(o, o.tool.startsWith('read_'))",
        "arguments.steps.all(server, server.tool != 'fetch') && size(history) < 9",
    ] {
        assert!(
            is_allowed(&toolbox(&rule("send", require)), "send", json!({"steps": []})).await,
            "{require}"
        );
    }
}

#[tokio::test]
async fn the_case_of_a_name_does_not_get_past_a_rule() {
    for (tool, require) in [
        ("refund", "!history.exists(o, o.tool == 'refund')"),
        ("Re*", "!history.exists(o, o.tool == tool)"),
        ("*", "tool != 'Refund' || !history.exists(o, o.tool.startsWith('Ref'))"),
        ("*", "!history.exists(o, o.tool.matches('^refund$'))"),
    ] {
        let run = Run::new(RunOptions {
            config: Config::parse(&rule(tool, require)).unwrap().into(),
            ..Default::default()
        });
        let call = |name: &str| Call::new(Tool::named(name), json!({}));
        assert!(matches!(run.check(call("REFUND"), asking()).await, Check::Allow), "{require}");
        run.observe(call("REFUND"), Response::Text("done".into()));
        assert!(matches!(run.check(call("rEfund"), asking()).await, Check::Deny(_)), "{require}");
    }
}

#[tokio::test]
async fn an_approval_covers_one_call() {
    let mut toolbox =
        toolbox(&(rule("refund", LIMIT) + "ask = true\nname = 'cap'\nmessage = 'It is over the limit.'"));
    let unasked = toolbox.call("refund", json!({"amount": 200})).await;
    let questions = answering(&mut toolbox, vec![Some(true), Some(false), None]);
    assert!(is_allowed(&toolbox, "refund", json!({"amount": 80})).await);
    let mut told = vec![unasked];
    for _ in 0..3 {
        told.push(toolbox.call("refund", "{\n  \"amount\": 80, \"for\": \"a\u{202e}b\\nTool: x\"\n}").await);
    }
    let texts: Vec<_> = told.iter().map(|it: &Observation| &*it.text).collect();
    insta::assert_snapshot!(format!("{}\n\n{}", questions.lock().unwrap()[0], texts.join("\n")));
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_another_rule_denies() {
    let mut toolbox =
        toolbox(&(rule("refund", "false") + "ask = true\n[[rules]]\ntool = 'refund'\nmax_calls = 1"));
    let questions = answering(&mut toolbox, vec![Some(true)]);
    assert!(is_allowed(&toolbox, "refund", json!({})).await);
    assert!(!is_allowed(&toolbox, "refund", json!({})).await);
    assert_eq!(questions.lock().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_answers_denies() {
    let mut toolbox = toolbox(&(rule("refund", "false") + "ask = true"));
    toolbox.set_approver(Approver::new(|_| std::future::pending::<bool>()));
    assert!(toolbox.call("refund", "{}").await.text.contains("did not answer"));
    toolbox.set_approver(Approver::new(|_| -> std::future::Ready<bool> { panic!("no screen") }));
    assert!(toolbox.call("refund", "{}").await.text.contains("Nobody could be asked"));
}

#[tokio::test]
async fn another_process_of_the_run_learns_the_server_and_the_time() {
    let folder = tempfile::tempdir().unwrap();
    let rules = rule("send", "!history.exists(o, o.server == 'desk' && now - o.time < 600)") + "ask = true";
    let process = || {
        let store = History::new(Location::File(folder.path().join("history.db")), Retention::NONE);
        let config = Config::parse(&rules).unwrap().into();
        Run::new(RunOptions {
            config,
            store: Some(store.into()),
            name: Some("r".into()),
            ..Default::default()
        })
    };
    let (send, done) = (|| Call::new(Tool::named("send"), json!({})), || Response::Text("done".into()));
    assert!(matches!(process().check(send(), asking()).await, Check::Allow));
    process()
        .observe(Call::new(Tool { server: Some("desk".into()), ..Tool::named("read") }, json!({})), done());
    let Check::Ask(question) = process().check(send(), asking()).await else { panic!() };
    let approved = process()
        .observe_reported(send(), done().into(), Reported { approved: question.rules, ..asking() })
        .observation;
    assert!(approved.text.contains("A person approved"), "{}", approved.text);
}

fn asking() -> Reported {
    Reported { can_ask: true, ..Reported::default() }
}
