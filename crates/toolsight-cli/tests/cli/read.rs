use serde_json::{Value, json};

use crate::support::Sandbox;

/// A result that was observed in one process, to be read in others.
struct Saved {
    sandbox: Sandbox,
    id: String,
}

impl Saved {
    fn new(text: &str) -> Self {
        let sandbox = Sandbox::new();
        let id =
            sandbox.pipe(&["observe", "--format", "json"], text).json()["id"].as_str().unwrap().to_owned();
        Self { sandbox, id }
    }

    fn read(&self, options: &[&str]) -> Value {
        self.sandbox.run(&[&["read", &self.id, "--format", "json"], options].concat()).json()
    }
}

fn table() -> String {
    (1..=5_000).fold("id,amount\r\n".to_owned(), |text, n| text + &format!("o{n},{n}\r\n"))
}

#[test]
fn the_original_comes_back_exactly() {
    let saved = Saved::new(&table());
    assert_eq!(saved.sandbox.run(&["read", &saved.id, "--raw"]).stdout, table());
    assert_eq!(saved.sandbox.run(&["read", &saved.id, "--out", "copy.csv"]).code, 0);
    assert_eq!(std::fs::read_to_string(saved.sandbox.path("copy.csv")).unwrap(), table());
}

#[test]
fn rows_are_paged_searched_and_summed() {
    let saved = Saved::new(&table());
    let page = saved.read(&["--from", "4000", "--count", "1"]);
    assert_eq!([&page["data"], &page["cursor"], &page["id"]], ["o4000,4000\r\n", "4001", &saved.id]);
    assert_eq!(saved.read(&["--grep", "^o777,"])["data"], "777: o777,777");
    assert_eq!(saved.read(&["--jq", "map(.amount) | add"])["data"], 12_502_500);
    assert_eq!(saved.read(&["--jq", ".[0] | [.id, .amount] | @csv"])["data"], "\"o1\",1");
    assert_eq!(saved.read(&["--jq", ".[] | select(.amount < 0)"])["status"], "empty");
}

#[test]
fn an_answer_has_context_the_results_age_and_doubts_about_a_filter() {
    let saved = Saved::new(&table());
    let found = saved.read(&["--grep", "^o777,", "--context", "1"]);
    assert_eq!(found["data"], "776- o776,776\n777: o777,777\n778- o778,778");
    assert!(found["message"].as_str().unwrap().ends_with(" old."), "{found}");
    let none = saved.read(&["--jq", ".[] | select(.amout > 5)"]);
    assert!(none["text"].as_str().unwrap().contains("Did you mean \"amount\"?"), "{none}");
    assert_eq!(saved.read(&["--jq", "map(.amount | stderr) | length"])["warnings"], json!([]));
}

#[test]
fn a_filters_output_is_paged_too() {
    let page = Saved::new(&table()).read(&["--jq", "map(.amount)", "--from", "10", "--budget", "600b"]);
    assert_eq!(
        (&page["status"], &page["data"][0], &page["counts"]["total"]),
        (&json!("partial"), &json!(10), &json!(5_000))
    );
    assert!(page["text"].as_str().unwrap().len() <= 600);
}

#[test]
fn a_filter_keeps_long_numbers() {
    let saved = Saved::new(r#"{"id": 123456789012345678901234567890, "price": 19.90}"#);
    let text = saved.sandbox.run(&["read", &saved.id, "--jq", "[.id, .price]"]).stdout;
    assert!(text.contains("[123456789012345678901234567890,19.90]"), "{text}");
}

#[test]
fn a_filter_reaches_nothing_but_the_data() {
    let saved = Saved::new("[1]");
    saved.sandbox.write("near.json", "7");
    saved.sandbox.write("near.jq", "def seven: 7;");
    let reaching = [
        "env",
        "$ENV",
        "input",
        "halt",
        "halt_error",
        r#"import "near" as $n; $n"#,
        r#"include "near"; seven"#,
    ];
    for filter in reaching.into_iter().chain([".[", ".name"]) {
        assert_eq!(saved.read(&["--jq", filter])["status"], "invalid_input", "{filter}");
    }
}

#[test]
fn an_endless_filter_gets_a_failure() {
    let saved = Saved::new("[1]");
    assert_eq!(saved.read(&["--jq", "last(repeat(1))", "--timeout", "0.3"])["status"], "timeout");
    for filter in [r#"repeat("x" * 9999)"#, "def f: 1 + f; f"] {
        assert_eq!(saved.read(&["--jq", filter])["ok"], false, "{filter}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_greedy_filter_gets_a_failure() {
    let answer = Saved::new("[1]").read(&["--jq", r#""x" * 900000000 | length"#]);
    assert_eq!(answer["message"], "The jq filter ran out of memory or recursed too deeply.");
}

#[test]
fn an_unknown_id_is_not_found() {
    let sandbox = Saved::new("[1]").sandbox;
    let done = sandbox.run(&["read", "abc"]);
    assert!(
        done.code == 1 && done.stdout.contains("status=\"not_found\">\nThe id \"abc\" is unknown."),
        "{done:?}"
    );
    let raw = sandbox.run(&["read", "abc", "--out", "copy"]);
    assert!(raw.code == 1 && raw.stdout.is_empty() && !sandbox.path("copy").exists(), "{raw:?}");
    assert_eq!(sandbox.run(&["read", "abc", "--store", "none"]).code, 3);
}

#[test]
fn a_file_in_any_encoding_comes_back_exactly_and_its_decoding_is_told() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (bytes, data, note) in [
        (b"un caf\xe9 et une cr\xe8me".to_vec(), "un caf\u{fffd} et une cr\u{fffd}me", "not text in UTF-8"),
        (b"\xff\x00\x01abc".to_vec(), "\u{fffd}\0\u{1}abc", "Bytes that are not text"),
        (utf16("\u{feff}Zoë"), "Zoë", "UTF-16LE"),
        ("\u{feff}marked".into(), "marked", "status=\"ok\">\n<data>"),
    ] {
        let (sandbox, copy) = (Sandbox::new(), Sandbox::new());
        let form = sandbox.pipe(&["observe", "--format", "json"], &bytes).json();
        assert!(form["data"] == data && form["text"].as_str().unwrap().contains(note), "{form}");
        copy.pipe(&["import"], sandbox.run(&["export"]).stdout);
        let id = form["id"].as_str().unwrap();
        assert_eq!(copy.run(&["read", id, "--format", "json"]).json()["data"], data);
        copy.run(&["read", id, "--out", "copy"]);
        assert_eq!(std::fs::read(copy.path("copy")).unwrap(), bytes);
    }
    let sandbox = Sandbox::new();
    sandbox.write("masking.toml", "redact.keys = ['pin']");
    let arguments = ["observe", "--format", "json", "--config", "masking.toml"];
    let form = sandbox.pipe(&arguments, utf16("\u{feff}{\"pin\": 4821}")).json();
    assert_eq!(
        sandbox.run(&["read", form["id"].as_str().unwrap(), "--raw"]).stdout,
        r#"{"pin": "[masked]"}"#
    );
}

#[test]
fn an_id_that_was_pruned_has_expired() {
    let saved = Saved::new("[1]");
    assert_eq!(saved.sandbox.run(&["prune", "--all"]).code, 0);
    let answer = saved.read(&[]);
    assert_eq!(answer["status"], "not_found");
    assert_eq!(answer["message"], format!("The result with id \"{}\" has expired.", saved.id));
    assert_eq!(answer["next"], "if it is safe to, call the original tool again for less.");
}
