//! Files as people save them give the same result as clean ones, and bad ones say what to do.

use crate::support::Sandbox;

/// The same text from different editors and systems.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let little = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let plain =
        [text.trim_end().to_owned(), text.replace('\n', "\r"), format!("{windows}\u{1a}"), marked.clone()];
    plain.map(String::into_bytes).into_iter().chain([little(&marked), big(&marked)]).collect()
}

/// Two records, as they may be laid out.
fn layouts(first: &str, second: &str) -> Vec<String> {
    let spread = |record: &str| format!("{:#}", record.parse::<serde_json::Value>().unwrap());
    let with_comma = |record: &str| format!("{},}}", record.strip_suffix('}').unwrap());
    vec![
        format!("[{first}, {second}]"),
        format!("{}\n{}\n", spread(first), spread(second)),
        format!("// From the shop\n[\n  {first}, /* late */\n  {},\n]\n", with_comma(second)),
        format!("# From the shop\n{first}, // late\n\n{}\n", with_comma(second)),
        format!("```json\n{first}\n{second}\n```\n"),
        format!("```json\n[\n{first},\n{second}\n]\n```\n"),
    ]
}

fn files(first: &str, second: &str) -> impl Iterator<Item = Vec<u8>> {
    savings(&format!("{first}\n{second}\n"))
        .into_iter()
        .chain(layouts(first, second).into_iter().map(Vec::from))
}

#[test]
fn recorded_calls_read_the_same_in_any_layout() {
    let first = r#"{"kind":"http","request":{"url":"https://example.com/a"},"response":{"status":200,"body":"Zoë // ,}"}}"#;
    for file in files(first, r#"{"kind":"command","argv":["grep","x"],"response":{"exit_code":1}}"#) {
        let done = Sandbox::new().pipe(&["observe", "--jsonl", "--store", "none"], &file);
        let seen: Vec<_> =
            done.json_lines().iter().map(|it| format!("{} {}", it["status"], it["data"])).collect();
        assert_eq!(seen, [r#""ok" "Zoë // ,}""#, r#""empty" null"#], "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn an_import_reads_the_same_in_any_layout() {
    let record = |tool| format!(r#"{{"tool_name":"{tool}","parameters":{{}},"result":4,"success":true}}"#);
    for file in files(&record("Zoë"), &record("add")) {
        let sandbox = Sandbox::new();
        let done = sandbox.pipe(&["import"], &file);
        let calls = sandbox.run(&["log", "--format", "json"]).json_lines();
        assert_eq!(Vec::from_iter(calls.iter().map(|call| &call["tool"])), ["Zoë", "add"], "{done:?}");
    }
}

#[test]
fn a_broken_record_does_not_take_the_next_with_it() {
    let good = r#"{"kind":"command","argv":["true"],"response":{"exit_code":0}}"#;
    for bad in ["{", "[1, 2]", "{oops", "/* open"] {
        let answers = Sandbox::new().pipe(&["observe", "--jsonl"], format!("{bad}\n{good}\n")).json_lines();
        assert_eq!(answers.len(), 2, "{bad}");
        assert_eq!([&answers[0]["error"]["code"], &answers[1]["status"]], ["bad_record", "ok"], "{bad}");
    }
}

#[test]
fn a_config_and_its_tests_read_the_same_from_any_editor() {
    let config = r#"# Zoë's
[[rules]]
name = 'café'
tool = 'a'
require = """arguments.text == \"\"\"x
y\"\"\""""
allow = [{ arguments = { text = "x\ny", }, },]
"#;
    for file in savings(config) {
        let sandbox = Sandbox::new();
        sandbox.write("shop.toml", file);
        let done = sandbox.run(&["test", "--config", "~/shop.toml"]);
        assert_eq!(done.stdout, "ok    café allow[0]\n1 passed, 0 failed\n", "{done:?}");
    }
}

#[test]
fn a_slip_in_json_is_named_with_its_fix() {
    for (members, fix) in [
        ("“a”: 1", "straight quotes"),
        ("\"a\":\u{a0}1", "no-break space"),
        ("'a': 1", "double quotes"),
        (r#""a": "C:\Users""#, r"write a backslash as \\"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.json", format!("\n{{{members}}}"));
        for words in [&["install", "--file"][..], &["import"], &["observe", "--jsonl"]] {
            let done = sandbox.run(&[words, &["a.json"]].concat());
            assert!(
                done.code == 2 && done.stderr.contains("line 2") && done.stderr.contains(fix),
                "{done:?}"
            );
        }
    }
}

#[test]
fn a_saved_mcp_result_is_read_as_one() {
    let result = r#"{"content": [{"type": "text", "text": "{\"error\": \"Rate limit exceeded\"}"}]}"#;
    let response = format!("{{\"jsonrpc\": \"2.0\", \"id\": 1,\n\"result\": {result}}}\n");
    let observe = |file: &[u8]| Sandbox::new().pipe(&["observe", "--format", "json"], file).json();
    for file in savings(&response).into_iter().chain([result.into()]) {
        assert_eq!(observe(&file)["data"]["error"], "Rate limit exceeded");
    }
    let message = r#"{"role": "assistant", "content": [{"type": "text", "text": "Hello"}]}"#;
    assert_eq!(observe(message.as_bytes())["data"]["role"], "assistant");
}
