use serde_json::{Value, json};

use super::{after, before, calls, event, send, with};
use crate::support::{HISTORY, Sandbox, USER_CONFIG};

const NO_PUSH_AFTER_SECRET: &str = r#"[[rules]]
tool = "Bash"
require = '!arguments.command.contains("push") || !history.exists(o, o.tool == "Bash" && o.arguments.command.contains(".env"))'
"#;

fn configured(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(config);
    sandbox
}

fn decision(sandbox: &Sandbox, event: Value) -> Value {
    send(sandbox, "claude-code", event)["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn a_rule_denies_with_its_message_and_otherwise_grants_nothing() {
    let sandbox = configured(
        "[[rules]]\ntool = 'bash'\nrequire = '!arguments.command.contains(\"rm \")'\nmessage = 'Do not delete.'",
    );
    assert_eq!(send(&sandbox, "claude-code", before("1", "ls")), json!(null));
    insta::assert_snapshot!(send(&sandbox, "claude-code", before("2", "rm a")), @r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Do not delete. Next: meet this condition if you can, or tell the user that this is not allowed."}}"#);
    assert_eq!(calls(&sandbox), ["claude-code:s claude-code Bash denied"]);

    // The host starts the hook wherever the agent's shell has gone.
    let event = sandbox.write("src/event.json", before("3", "rm a").to_string());
    let mut hook = sandbox.command(&["hook"]);
    hook.env("CLAUDE_PROJECT_DIR", sandbox.path("")).current_dir(sandbox.path("src"));
    let done = hook.stdin(std::fs::File::open(event).unwrap()).output();
    assert!(String::from_utf8(done.unwrap().stdout).unwrap().contains("Do not delete."));
}

#[test]
fn a_rule_sees_calls_that_have_not_ended_and_none_of_another_conversation() {
    let sandbox = configured(NO_PUSH_AFTER_SECRET);
    assert_eq!(decision(&sandbox, before("1", "cat .env")), json!(null));
    assert_eq!(decision(&sandbox, before("2", "git push")), "deny");
    assert_eq!(decision(&sandbox, with(before("2", "git push"), "session_id", "other")), json!(null));
}

#[test]
fn of_calls_that_race_only_as_many_pass_as_the_cap_allows() {
    let sandbox = configured("[[rules]]\ntool = '*'\nmax_calls = 2");
    for (host, name) in [("claude-code", "PreToolUse"), ("gemini", "BeforeTool")] {
        let call = |number: usize| match host {
            "gemini" => json!({"hook_event_name": name, "session_id": "s", "tool_name": "write_file"}),
            _ => event(name, &number.to_string(), "Write", json!({})),
        };
        let passed = std::thread::scope(|scope| {
            let (sandbox, call) = (&sandbox, &call);
            let racers: Vec<_> =
                (0..5).map(|number| scope.spawn(move || send(sandbox, host, call(number)))).collect();
            racers.into_iter().filter_map(|racer| racer.join().unwrap().is_null().then_some(())).count()
        });
        assert_eq!(passed, 2, "{host}");
    }
}

#[test]
fn a_long_conversation_is_judged_alike_from_its_checkpoint_and_without_it() {
    let sandbox = configured(&format!("{NO_PUSH_AFTER_SECRET}[[rules]]\ntool = 'Bash'\nmax_calls = 22"));
    let make = |id: &str, command| {
        assert_eq!(decision(&sandbox, before(id, command)), json!(null), "{id}");
        send(&sandbox, "claude-code", after(id, command, "a"));
    };
    make("secret", "cat .env");
    // This one stays open across the checkpoints, and must count once.
    assert_eq!(decision(&sandbox, before("slow", "make")), json!(null));
    (0..19).for_each(|number| make(&number.to_string(), "ls"));
    let checkpoints = sandbox.path(&format!("{HISTORY}-hooks/rules"));
    assert_eq!(checkpoints.read_dir().unwrap().count(), 1);
    assert_eq!(decision(&sandbox, before("push", "git push")), "deny");
    send(&sandbox, "claude-code", after("slow", "make", "a"));
    make("last", "ls");
    assert_eq!(decision(&sandbox, before("over", "ls")), "deny");

    // A checkpoint that outlives its history says nothing of the next one.
    for ending in ["", "-wal", "-shm"] {
        let _ = std::fs::remove_file(sandbox.path(&format!("{HISTORY}{ending}")));
    }
    assert_eq!(decision(&sandbox, before("push", "git push")), json!(null));
    make("secret", "cat .env");
    assert_eq!(decision(&sandbox, before("again", "git push")), "deny");
    sandbox.run(&["prune", "--all"]);
    assert!(!checkpoints.exists());
    assert_eq!(decision(&sandbox, before("expired", "git push")), "deny");
}

#[test]
fn a_rule_denies_when_its_history_cannot_be_had() {
    let sandbox = configured(NO_PUSH_AFTER_SECRET);
    sandbox.write("bad.db", "This is no database, and is long enough to tell.".repeat(9));
    for store in ["bad.db", "none"] {
        let done = sandbox.pipe(&["hook", "--store", store], before("1", "git push").to_string());
        assert_eq!(done.json()["hookSpecificOutput"]["permissionDecision"], "deny", "{store}");
        let done = sandbox
            .pipe(&["hook", "--store", store], event("PreToolUse", "2", "Read", json!({})).to_string());
        assert_eq!((done.code, &*done.stdout), (0, ""));
    }
}

#[test]
fn a_question_goes_to_the_hosts_prompt_or_else_denies() {
    let sandbox = configured(
        "[[rules]]\ntool = 'Bash'\nrequire = 'false'\nask = true\nmessage = 'Commands need approval.'",
    );
    insta::assert_snapshot!(send(&sandbox, "claude-code", before("1", "ls")), @r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"toolsight needs your approval for one call. Commands need approval.\nServer: claude-code\nTool: Bash\nArguments: {\"command\":\"ls\"}"}}"#);
    send(&sandbox, "claude-code", after("1", "ls", "a"));
    assert!(sandbox.run(&["export"]).stdout.contains("A person approved"));
    insta::assert_snapshot!(send(&sandbox, "codex", before("1", "ls")), @r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"Commands need approval. Nobody could be asked to approve the call. Next: meet this condition if you can, or tell the user that this is not allowed."}}"#);
}

#[test]
fn a_rule_finds_a_name_whose_marks_the_host_has_replaced() {
    let sandbox = configured("[[rules]]\ntool = 'send-*'\nrequire = 'server != \"my-mail\"'");
    let call = |name| send(&sandbox, "codex", event("PreToolUse", name, name, json!({})));
    assert_eq!(call("mcp__my_mail__send_mail")["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(call("mcp__chat__send_mail"), json!(null));
}

#[test]
fn the_user_hears_that_a_broken_config_has_turned_the_rules_off() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, "not toml");
    let answer = sandbox.pipe(&["hook"], before("1", "ls").to_string()).json();
    assert!(answer["systemMessage"].as_str().unwrap().contains("config.toml:1"), "{answer}");
    assert_eq!(answer.as_object().unwrap().len(), 1);
}
