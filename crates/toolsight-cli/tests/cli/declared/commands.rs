use serde_json::json;

use super::{TOKEN, call, call_with, sandbox, verdict};
use crate::support::Sandbox;

/// A tool `t` that prints each of `words` in parentheses.
fn printing(words: &str, inputs: &str) -> Sandbox {
    sandbox(&format!("[tools.t]\ncommand = ['printf', '(%s)', {words}]\ninputs = {{ {inputs} }}"))
}

#[test]
fn an_argument_is_one_word_that_no_shell_reads() {
    let text = "a b; echo $(id) `id` * '\" {text} ${TOKEN}\nc";
    let observation = call(&printing("'{text}'", "text = 'string'"), &["t", &format!("text={text}")]);
    assert_eq!(observation["data"], format!("({text})"));
}

#[test]
fn an_argument_cannot_become_an_option() {
    let inputs = "a = 'string', b = { type = 'string', default = '' }";
    for words in ["'{a}', '{b}'", "'{b}{a}.txt'", "['-n', '{a}'], '{b}'", "'{a}', '--', '{b}'"] {
        let observation = call(&printing(words, inputs), &["t", "a=--help"]);
        assert_eq!(verdict(&observation), ["invalid_input", "none"], "{words}");
    }
    let list = call(&printing("'{a}'", "a = 'array'"), &["t", r#"a=["x","-y"]"#]);
    assert_eq!(
        list["message"],
        r#"The argument a must not start with "-", since the command would take it for an option."#
    );
    let dashes = call(&printing("'{a}'", "a = 'string'"), &["t", "a=--"]);
    assert_eq!(dashes["status"], "invalid_input");
    let nul = call(&printing("'{a}'", "a = 'string'"), &["t", r#"a:="x\u0000""#]);
    assert_eq!(verdict(&nul), ["invalid_input", "none"]);
}

#[test]
fn a_dash_is_allowed_where_it_is_data_or_the_owners_choice() {
    let inputs = "a = 'string', b = { enum = ['-l', '-w'] }";
    let observation = call(&printing("'{b}', '--a={a}', '--', '{a}'", inputs), &["t", "a=-x", "b=-w"]);
    assert_eq!(observation["data"], "(-w)(--a=-x)(--)(-x)");
}

#[test]
fn groups_lists_and_switches() {
    let sandbox = printing(
        "'go', ['-n', '{limit}'], ['--all', '{all}'], ['-t', '{tags}'], '--only={all}'",
        "limit = { type = 'integer', required = false }, all = { type = 'boolean', default = false }, \
         tags = { type = 'array', default = [] }",
    );
    assert_eq!(call(&sandbox, &["t"])["data"], "(go)(--only=false)");
    let full = call(&sandbox, &["t", "limit=3", "all=true", r#"tags=["a","b c"]"#]);
    assert_eq!(full["data"], "(go)(-n)(3)(--all)(-t)(a)(-t)(b c)(--only=true)");
}

#[test]
fn a_command_gets_its_input_variables_and_directory() {
    let sandbox = sandbox(
        r#"[tools.t]
        inputs = { text = "string", who = "string" }
        command.argv = ["sh", "-c", 'cat here -; printf " %s" "$WHO" "$KEY" "$PLACE"']
        command.env = { WHO = "{who}", KEY = "${TOKEN}" }
        command.stdin = "{text}"
        command.directory = "${PLACE}""#,
    );
    let file = sandbox.write("sub/here", "one ");
    let place = file.parent().unwrap().to_str().unwrap();
    let observation = call_with(&sandbox, &[("PLACE", place)], &["t", "text=two", "who=$HOME"]);
    assert_eq!(observation["data"], format!("one two $HOME [redacted] {place}"));
}

#[test]
fn another_tools_variables_are_hidden_but_not_needed() {
    let sandbox = sandbox(
        "tools.t.command = ['sh', '-c', 'echo key $TOKEN']
         tools.other.command = ['true', '${TOOLSIGHT_UNSET}', '${TOKEN}']",
    );
    let observation = call(&sandbox, &["t"]);
    assert_eq!(observation["status"], "ok");
    assert!(!observation.to_string().contains(TOKEN));
}

#[test]
fn a_missing_program_is_not_a_missing_record() {
    let observation = call(&sandbox("tools.t.command = ['./no-such-program']"), &["t"]);
    assert_eq!(verdict(&observation), ["unavailable", "none"]);
}

#[test]
fn a_required_input_is_needed_even_without_validation() {
    let sandbox =
        sandbox("validate_arguments = false\ntools.t = { command = ['echo', '{a}'], inputs.a = 'string' }");
    assert_eq!(call(&sandbox, &["t"])["message"], "The argument a is missing.");
}

#[test]
fn call_reaches_the_read_back_tool() {
    let sandbox = sandbox("tools.t = { command = ['seq', '-f', 'line %g', '5000'], read_only = true }");
    let cut = call(&sandbox, &["t", "--budget", "300"]);
    assert_eq!(cut["status"], "partial");
    let id = format!("id={}", cut["id"].as_str().unwrap());
    let server = ["--", crate::support::TOOLSIGHT, "demo-server"];
    for (name, server) in [("toolsight_read_result", &[][..]), ("shop_read_result", &server)] {
        let read = call(&sandbox, &[&[name, &id, "grep=line 2500"], server].concat());
        assert_eq!((&read["ok"], &read["tool"]), (&json!(true), &json!(name)));
        assert!(read["data"].to_string().contains("line 2500"), "{read}");
    }
}

#[test]
fn a_declared_list_is_paged_like_any_other() {
    let command = "command = ['cat', 'page.json']";
    let sandbox = sandbox(&format!("[tools.list_pots]\n{command}\n[tools.read_file]\n{command}"));
    sandbox.write("page.json", r#"{"pots": [1, 2], "total": 9, "next_cursor": "c"}"#);
    assert_eq!(call(&sandbox, &["list_pots"])["status"], "partial");
    assert_eq!(call(&sandbox, &["read_file"])["status"], "ok");
}
