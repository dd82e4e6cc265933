//! Observations on their way to a model or a file.

use serde_json::{Value, json};
use toolsight::{Budget, ModelApi, Observation, Observations, Outcome, RawJson, Tool, observe};
use toolsight_core::{portable_name, tokens};

fn history() -> Observations {
    let note = |n| observe("read", format!("note-{n} {}\n<data>\n", "lorem ipsum ".repeat(60)));
    (0..9)
        .map(|n| if n % 3 == 1 { observe("get", Outcome::not_found(format!("No {n}."))) } else { note(n) })
        .collect()
}

#[test]
fn a_history_keeps_to_any_budget_and_loses_its_oldest_data_first() {
    let history = history();
    let whole = history.iter().map(|it| &*it.text).collect::<Vec<_>>().join("\n\n");
    assert_eq!(history.render(Budget::Unlimited), whole);
    for most in (Budget::MIN_BYTES..whole.len()).step_by(37) {
        let text = history.render(Budget::Bytes(most));
        assert!(text.len() <= most);
        let kept = [0, 2, 3, 5, 6, 8].map(|n| text.contains(&format!("note-{n}")));
        assert!(kept.is_sorted() && !kept[0], "{text}");
        assert!(text.contains("left out"), "{text}");
        let most = most / 3;
        assert!(tokens::estimate(&history.render(Budget::Tokens(most))) <= most);
    }
    insta::assert_snapshot!(history.render(Budget::Bytes(Budget::MIN_BYTES)));
    assert_eq!(Observations::default().render(Budget::default()), "");
}

#[test]
fn a_history_is_filtered_saved_and_loaded() {
    let history = history();
    assert_eq!((history.failed().len(), history.successful().len()), (3, 6));
    assert_eq!(
        serde_json::from_str::<Observations>(&serde_json::to_string(&history).unwrap()).unwrap(),
        history
    );
}

#[test]
fn loading_keeps_the_tools_digits_and_refuses_what_cannot_be_trusted() {
    let observation = observe("price", r#"{"price":19.90,"id":123456789012345678901234567890}"#);
    let text = observation.to_json();
    assert_eq!(Observation::from_json(&format!("\u{feff}{text}\r\n")).unwrap(), observation);
    for (right, wrong, said) in [
        (r#""version":1"#, r#""version":2"#, "upgrade"),
        (r#""ok":true"#, r#""ok":false"#, "`ok` must be true"),
        (r#""status":"ok""#, r#""status":"fine""#, "not_found"),
    ] {
        let error = Observation::from_json(&text.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn the_published_schema_is_current_and_requires_every_key() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../schemas/observation.schema.json");
    let schema = Observation::schema();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, format!("{schema:#}\n")).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(published == schema, "{path} is stale; run: UPDATE_DOCS=1 cargo test published_schema");
    let keys = |object: &Value| -> Value { object.as_object().unwrap().keys().cloned().collect() };
    let promised = "version id tool arguments status ok message next retryable retry_after_s effect basis rule \
        error counts cursor warnings data text elapsed_ms timestamp";
    assert_eq!(schema["required"], Value::from_iter(promised.split(' ')));
    for observation in history() {
        assert_eq!(keys(&json!(observation)), schema["required"]);
    }
    for part in ["ErrorInfo", "Counts"].map(|name| &schema["$defs"][name]) {
        assert_eq!(keys(&part["properties"]), part["required"]);
    }
}

#[test]
fn each_api_gets_its_own_shapes() {
    let schema =
        RawJson::from(json!({"$schema": "x", "type": "object", "properties": {"id": {"type": "integer"}}}));
    let tools = [Tool { input_schema: Some(schema), ..Tool::new("crm.get", "Gets.") }, Tool::named("ping")];
    let (found, missing) =
        (observe("crm.get", 7), observe("crm.get", Outcome::not_found("No.").with_next("stop.")));
    let report = ModelApi::ALL.map(|api| {
        assert_eq!(api.as_str().parse(), Ok(api));
        assert_eq!(api.tools(&[]).as_str(), "[]");
        let blank = Observation { text: " ".into(), ..missing.clone() };
        assert!(api.tool_result("c", &blank).as_str().contains("not_found"));
        format!(
            "{api:?}\n{}\n{}\n{}\n",
            api.tools(&tools),
            api.tool_result("c1", &found),
            api.tool_result("c2", &missing)
        )
    });
    insta::assert_snapshot!(report.join("\n"));
    assert!(!ModelApi::Gemini.tool_result("", &found).as_str().contains(r#""id""#));
}

#[test]
fn names_that_apis_refuse_become_ones_that_they_take_and_stay_apart() {
    let long = "a".repeat(100);
    let names = ["", "3d", "-a", "検索", "保存", &format!("{long}1"), &format!("{long}2")].map(portable_name);
    for (place, name) in names.iter().enumerate() {
        assert!(name.len() <= 64 && name.starts_with(['_', 'a']) && name.is_ascii(), "{name}");
        assert_eq!(&portable_name(name), name);
        assert!(!names[..place].contains(name));
    }
}
