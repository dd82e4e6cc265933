use super::*;

/// As Python's `json.dump(…, indent=2)` writes it.
const AIECS: &str = r#"[
  {
    "tool_name": "search",
    "parameters": {
      "query": "Zo\u00eb"
    },
    "result": [19.90, 123456789012345678901234567890, NaN],
    "success": true,
    "error": null,
    "execution_time_ms": 250.5,
    "timestamp": "2026-01-31T10:27:13.465783"
  },
  {"tool_name": "fetch", "parameters": {}, "result": null, "success": false, "error": "boom", "execution_time_ms": null, "timestamp": "yesterday", "extra": 1},
  {"tool_name": "fetch", "result": "Error: connection refused", "success": true}
]
"#;

fn aiecs(sandbox: &Sandbox) -> String {
    sandbox.run(&["export", "--format", "aiecs"]).stdout
}

#[test]
fn aiecs_comes_back_unchanged_even_by_way_of_our_own_format() {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    assert_eq!(first.pipe(&["import"], AIECS).stdout, "Imported 3 calls.\n");
    assert_eq!(aiecs(&first), AIECS);
    second.pipe(&["import"], first.run(&["export"]).stdout);
    assert_eq!(aiecs(&second), AIECS);
    let slow = &log(&second, &["--slower-than", "250ms"])[0];
    assert_eq!([&slow["timestamp"], &slow["status"]], ["2026-01-31T10:27:13.465Z", "ok"]);
    assert_eq!((log(&second, &["--failed"]).len(), log(&second, &["--hidden"]).len()), (2, 1));
}

#[test]
fn our_calls_export_as_aiecs_with_honest_success() {
    let sandbox = Sandbox::new();
    assert_eq!(aiecs(&sandbox), "[]\n");
    observe(&sandbox, "get", r#"{"price": 19.90}"#);
    observe(&sandbox, "search", "Error: connection refused");
    let text = aiecs(&sandbox);
    assert!(
        text.contains(r#""parameters": {"id":7}, "result": {"price":19.90}, "success": true, "error": null"#)
    );
    let failure = &serde_json::from_str::<Value>(&text).unwrap()[1];
    assert_eq!((failure.as_object().unwrap().len(), &failure["success"]), (7, &json!(false)));
    assert!(failure["error"].as_str().unwrap().contains("connection refused"));
}

#[test]
fn a_bad_record_is_named_and_nothing_is_imported() {
    let good = r#"{"tool_name": "a", "success": true}"#;
    for (input, message) in [
        (format!("{good}\n\n{{oops\n"), "line 3: not JSON"),
        (format!("{good}\n{{\"format\": 2}}"), "line 2: it has format 2, which is newer"),
        (format!("{good}\n{{\"format\": 1, \"type\": \"call\"}}"), "line 2: missing field `run`"),
        (format!("{good}\n{}", recorded("a", "1")), "line 2: this is a recorded call"),
        (format!("{good}\r\n\r\n{{oops\r\n"), "line 3: not JSON"),
        (format!("{good}\r\r{{oops\r"), "line 3: not JSON"),
        (format!("[{good},\r 7]"), "record 2 (line 2): a record must be a JSON object"),
        (r#"{"format": 1, "type": "call", "run": 7}"#.to_owned(), r#"line 1: "run": invalid type"#),
        (format!("[{good},\n 7]"), "record 2 (line 2): a record must be a JSON object"),
        (format!("[{good},\n{good},\n{{\"tool_name\": \"a\"}}]"), r#"record 3 (line 3): "success" must be"#),
        (AIECS.replace("250.5", "-1"), r#"record 1 (line 2): "execution_time_ms" must be"#),
        (format!("[{good}, {{\n\"tool_na"), "record 2 (line 2): not JSON"),
        (format!("[{good},"), "record 2 (line 1): the file ends inside its array"),
    ] {
        let sandbox = Sandbox::new();
        let done = sandbox.pipe(&["import"], &input);
        assert!(
            done.code == 2 && done.stderr.contains(&format!("nothing was imported: {message}")),
            "{done:?}"
        );
        assert_eq!(aiecs(&sandbox), "[]\n");
    }
}

#[test]
fn files_as_people_save_them_import_the_same() {
    let source = Sandbox::new();
    source.pipe(&["import"], AIECS);
    for text in [AIECS.to_owned(), source.run(&["export"]).stdout] {
        let saved = format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n"));
        for bytes in [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let sandbox = Sandbox::new();
            sandbox.pipe(&["import"], bytes);
            assert_eq!(aiecs(&sandbox), AIECS);
        }
    }
}

#[test]
fn json_forms_can_be_imported() {
    let sandbox = Sandbox::new();
    let form = sandbox.pipe(&["observe", "--jsonl", "--store", "none"], recorded("get", r#"{"id": 7}"#));
    sandbox.pipe(&["import"], &form.stdout);
    let line = sandbox.run(&["export"]).json();
    assert!(form.json().as_object().unwrap().iter().all(|(key, value)| line[key] == *value), "{line}");
}

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    let source = Sandbox::new();
    source.pipe(&["import"], AIECS);
    let one = "{\n\"tool_name\": \"a\",\n\"success\": true\n}\n".to_owned();
    for (text, calls) in [(AIECS.to_owned(), 3), (source.run(&["export"]).stdout, 3), (one, 1)] {
        let done = Sandbox::new().pipe(&["import", "--format", "json"], text.replace('\n', "\r"));
        assert_eq!(done.json()["calls"], calls);
    }
}

#[test]
fn aiecs_records_are_marked_as_imported_and_a_missing_time_is_reported() {
    let sandbox = Sandbox::new();
    let done = sandbox.pipe(&["import"], AIECS);
    assert!(done.stderr.contains("filed 2 records under the present time"), "{done:?}");
    let listed = sandbox.run(&["log"]).stdout;
    assert!(listed.matches("[imported]").count() == 3 && !listed.contains("dry run"), "{listed}");
}

#[test]
fn a_search_finds_text_that_json_has_escaped() {
    let sandbox = Sandbox::new();
    observe(&sandbox, "get", r#"{"name": "\u00c9mile \ud83d\ude00"}"#);
    // After the call, whose upkeep would remove such old records.
    sandbox.pipe(&["import"], AIECS);
    let found = |text| log(&sandbox, &["--search", text]).len();
    assert_eq!(["Zoë", "ZOË", "Émile 😀", "émile", "Zoé"].map(found), [1, 1, 1, 1, 0]);
}

#[test]
fn a_field_of_the_wrong_kind_is_named_in_plain_words() {
    let sandbox = Sandbox::new();
    observe(&sandbox, "get", "7");
    let exported = sandbox.run(&["export"]).json();
    let import_with = |key: &str, value| {
        let mut record = exported.clone();
        record[key] = value;
        Sandbox::new().pipe(&["import"], record.to_string())
    };
    for (key, value, message) in [
        ("aiecs", json!(r#"{"success": tru"#), r#""aiecs" must be null or the text of a JSON object"#),
        ("format", json!("one"), r#""format" must be a whole number"#),
        ("type", json!("CALL"), "unknown value `CALL`"),
        ("tokens_after", json!("9"), "expected a whole number"),
    ] {
        let done = import_with(key, value);
        assert!(done.code == 2 && done.stderr.contains(message), "{done:?}");
    }
    assert_eq!(import_with("format", json!(1.0)).stdout, "Imported 1 call.\n");
}
