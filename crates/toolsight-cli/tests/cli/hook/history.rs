use serde_json::json;

use super::{after, before, calls, event, send, with};
use crate::support::{Sandbox, TOOLSIGHT};

#[test]
fn each_call_of_a_conversation_is_recorded_once_with_the_words_around_it() {
    let sandbox = Sandbox::new();
    let send = |event| assert_eq!(send(&sandbox, "claude-code", event), json!(null));
    let words =
        |name: &str, key, text: &str| with(json!({"hook_event_name": name, "session_id": "s"}), key, text);
    let settled = |id, tool, text: &str| with(event("", id, tool, json!({})), "tool_response", text);
    send(words("UserPromptSubmit", "prompt", "Mend the build."));
    // The user's settings and the project's may both have the hook.
    [before("1", "ls"), after("1", "ls", "a"), after("1", "ls", "a"), after("2", "ls", "a")]
        .into_iter()
        .for_each(send);
    send(with(after("3", "make", ""), "tool_response", json!({"stdout": "", "backgroundTaskId": "b"})));
    let batch = [
        settled("2", "Bash", "a"),
        settled("4", "Edit", "<tool_use_error>String to replace not found in file.</tool_use_error>"),
        settled("5", "Write", "The user doesn't want to proceed with this tool use."),
    ];
    send(json!({"hook_event_name": "PostToolBatch", "session_id": "s", "tool_calls": batch}));
    send(words("Stop", "last_assistant_message", "It builds."));
    let recorded = calls(&sandbox);
    let ends: Vec<_> =
        recorded.iter().map(|it| it.strip_prefix("claude-code:s claude-code ").unwrap()).collect();
    assert_eq!(
        (&ends[..3], ends[4], ends.len()),
        (&["Bash ok", "Bash ok", "Bash partial"][..], "Write denied", 5)
    );
    assert!(ends[3].starts_with("Edit ") && ends[3] != "Edit ok");
    let export = sandbox.run(&["export"]).json_lines();
    let words: Vec<_> =
        export.iter().filter_map(|it| Some((it["event"].as_str()?, it["text"].as_str()?))).collect();
    assert_eq!(words, [("task", "Mend the build."), ("answer", "It builds.")]);
}

#[test]
fn repeats_are_all_recorded_where_the_host_gives_no_id_or_one_twice() {
    let sandbox = Sandbox::new();
    for _ in 0..6 {
        let result = json!({"llmContent": "Output: a"});
        let event =
            json!({"hook_event_name": "AfterTool", "session_id": "s", "tool_name": "run_shell_command"});
        send(&sandbox, "gemini", with(event, "tool_response", result));
        let result = json!({"output": "a", "metadata": {"exit": 0}});
        let event =
            json!({"event": "after", "sessionID": "s", "callID": "0", "tool": "bash", "result": result});
        send(&sandbox, "opencode", event);
    }
    let pair = ["gemini:s gemini run_shell_command ok", "opencode:s opencode bash ok"];
    assert_eq!(calls(&sandbox), pair.repeat(6));
}

#[test]
fn a_wrapped_servers_call_is_recorded_once_and_under_the_conversations_rules() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        "[[rules]]\ntool = 'get_contact'\nmax_calls = 1\nrequire = 'history.exists(o, o.tool == \"Bash\")'\n\
         [[rules]]\ntool = 'get_contact'\nrequire = 'false'\nask = true",
    );
    let call = |name| event(name, "2", "mcp__shop__get_contact", json!({"id": 4821}));
    send(&sandbox, "claude-code", after("1", "ls", "a"));
    let asked = send(&sandbox, "claude-code", call("PreToolUse"));
    assert_eq!(asked["hookSpecificOutput"]["permissionDecision"], "ask");

    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "get_contact", "arguments": {"id": 4821}}}),
    ];
    let input: String = requests.iter().map(|it| format!("{it}\n")).collect();
    let answers =
        sandbox.pipe(&["wrap", "--name", "shop", "--", TOOLSIGHT, "demo-server"], input).json_lines();
    let content = &answers.iter().find(|it| it["id"] == 2).unwrap()["result"]["content"];
    let text = content[0]["text"].as_str().unwrap();
    assert!(text.contains("returned no record") && text.contains("A person approved"), "{text}");

    assert_eq!(
        send(&sandbox, "claude-code", with(call("PostToolUse"), "tool_response", content.clone())),
        json!(null)
    );
    assert_eq!(
        calls(&sandbox),
        ["claude-code:s claude-code Bash ok", "claude-code:s shop get_contact not_found"]
    );
}

#[test]
fn a_tool_that_is_left_out_is_recorded_only_if_a_rule_depends_on_it() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        "hook.except = ['Read', 'Web*']\n[[rules]]\ntool = 'Bash'\nrequire = '!history.exists(o, o.tool == \"WebFetch\")'",
    );
    for (id, tool) in [("1", "Read"), ("2", "WebFetch")] {
        let event = with(event("PostToolUse", id, tool, json!({})), "tool_response", json!({"code": 404}));
        assert_eq!(send(&sandbox, "claude-code", event), json!(null));
    }
    assert_eq!(calls(&sandbox), ["claude-code:s claude-code WebFetch not_found"]);
}
