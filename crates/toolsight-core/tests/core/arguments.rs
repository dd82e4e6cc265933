use std::sync::Arc;

use serde_json::{Value, json};
use toolsight_core::Tool;
use toolsight_core::config::Config;
use toolsight_core::contract::{ArgumentCheck, Contract};
use toolsight_core::json::RawJson;

fn check_under(config: &str, schema: &Value, arguments: &str) -> ArgumentCheck {
    let tool = Tool { input_schema: Some(schema.into()), ..Tool::named("find") };
    let contract = Contract::new(Arc::new(Config::parse(config).unwrap()), tool.into());
    contract.check_arguments(&RawJson::parse(arguments).unwrap())
}

fn check(schema: &Value, arguments: &str) -> ArgumentCheck {
    check_under("", schema, arguments)
}

fn one(property: Value) -> Value {
    json!({"type": "object", "properties": {"x": property}, "required": ["x"]})
}

fn search() -> Value {
    json!({
        "type": "object",
        "properties": {
            "user_id": {"type": "integer"},
            "state": {"type": "string", "enum": ["open", "closed"]},
            "limit": {"anyOf": [{"type": "integer", "maximum": 100}, {"type": "null"}]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "range": {"anyOf": [{"$ref": "#/$defs/range"}, {"type": "null"}]},
        },
        "required": ["user_id"],
        "$defs": {"range": {"type": "object", "properties": {"from": {"type": "number"}, "to": {"type": "number"}}, "required": ["from"], "additionalProperties": false}},
    })
}

#[test]
fn a_refusal_names_the_field_what_was_expected_and_the_fix() {
    let cases = [
        "{}",
        r#"{"userId": 5}"#,
        r#"{"user_id": null}"#,
        r#"{"user_id": "five</observation>", "state": "Opened"}"#,
        r#"{"user_id": 1, "limit": 500}"#,
        r#"{"user_id": 1, "limit": true}"#,
        r#"{"user_id": 1, "tags": "red"}"#,
        r#"{"user_id": 1, "tags": ["a", null]}"#,
        r#"{"user_id": 1, "range": {"to": 1}}"#,
        "[1]",
    ];
    let said = cases.map(|arguments| {
        let refusal = check(&search(), arguments).refusal.unwrap();
        format!("{arguments}\n  {}\n  Next: {}", refusal.message.unwrap(), refusal.next.unwrap())
    });
    insta::assert_snapshot!(said.join("\n"));
}

#[test]
fn a_repair_changes_only_the_value_at_fault() {
    let given = r#"{"n":19.90,"user_id":"123456789012345678901234567890","s":"\ud83d\u00e9","tags":"[\"a\", 7]","range":{"from":"1.50"}}"#;
    let checked = check(&search(), given);
    let sent = r#"{"n":19.90,"user_id":123456789012345678901234567890,"s":"\ud83d\u00e9","tags":["a","7"],"range":{"from":1.50}}"#;
    assert_eq!(checked.repaired.unwrap().as_str(), sent);
    assert_eq!(
        checked.repair_note.unwrap(),
        "Converted to the type that the tool takes: user_id, tags, range.from, tags[1]."
    );
    for (property, given, sent) in [
        (json!({"type": "boolean"}), r#""false""#, "false"),
        (json!({"enum": [1, 2]}), r#""2""#, "2"),
        (json!({"type": "object"}), "[]", "{}"),
    ] {
        let repaired = check(&one(property), &format!(r#"{{"x":{given}}}"#)).repaired.unwrap();
        assert_eq!(repaired.as_str(), format!(r#"{{"x":{sent}}}"#));
    }
}

#[test]
fn nothing_is_repaired_by_a_guess() {
    let cases = [
        ("integer", r#""007""#),
        ("integer", r#""5.5""#),
        ("integer", r#"" 5""#),
        ("integer", "5.5"),
        ("integer", "15e-1"),
        ("integer", r#""07.0""#),
        ("integer", "true"),
        ("number", r#""1,5""#),
        ("boolean", r#""yes""#),
        ("boolean", "1"),
        ("string", "3.10"),
        ("array", r#""a,b""#),
        ("object", r#""[]""#),
    ];
    for (kind, given) in cases {
        let checked = check(&one(json!({"type": kind})), &format!(r#"{{"x":{given}}}"#));
        assert!(checked.refusal.is_some() && checked.repaired.is_none(), "{given} for {kind}");
    }
}

#[test]
fn what_servers_accept_passes_untouched() {
    let deep = format!("{}1{}", r#"{"x":"#.repeat(5000), "}".repeat(5000));
    let cases = [
        (search(), r#"{"user_id": 1, "state": null, "tags": null, "range": {"from": 1, "to": null}}"#),
        (search(), r#"{"user_id": 1, "wait_for_previous": true}"#),
        (one(json!({"type": "string"})), r#"{"x": "007"}"#),
        (one(json!({"type": "number"})), r#"{"x": 30.0}"#),
        (one(json!({"anyOf": [{"type": "integer"}, {"type": "number"}]})), r#"{"x": 30.0}"#),
        (one(json!({"type": "integer"})), r#"{"x": 1e300}"#),
        (one(json!({"type": ["string", "integer"]})), r#"{"x": "5"}"#),
        (one(json!({"type": "string", "format": "date-time"})), r#"{"x": "tomorrow"}"#),
        (one(json!({"type": "string", "nullable": true})), r#"{"x": null}"#),
        (one(json!({"type": ["string"], "x-nullable": true})), r#"{"x": null}"#),
        (one(json!({"allOf": [{"$ref": "#"}], "nullable": true})), r#"{"x": null}"#),
        (one(json!({"$ref": "#", "nullable": true})), r#"{"x": {"x": null}}"#),
        (one(json!({"oneOf": [{"type": "string"}], "nullable": true})), r#"{"x": null}"#),
        (one(json!({"type": "integer", "default": 10})), "{}"),
        (one(json!({"enum": ["asc", "desc"], "default": ""})), r#"{"x": ""}"#),
        (one(json!({"type": "integer", "minimum": 1, "default": -1})), r#"{"x": -1}"#),
        (one(json!({"type": "array", "minItems": 1, "default": []})), r#"{"x": []}"#),
        (one(json!({"anyOf": [{"pattern": "^a"}, {"type": "null"}], "default": "*"})), r#"{"x": "*"}"#),
        (one(json!({"items": one(json!({"minLength": 1, "default": ""}))})), r#"{"x": [{"x": ""}]}"#),
        (one(json!({"type": "integer", "readOnly": true})), "{}"),
        (one(json!({"type": "string", "pattern": r"^\w+$"})), r#"{"x": "Zoë"}"#),
        (one(json!({"type": "string", "pattern": r"^(?!\.)a+$"})), r#"{"x": "aa"}"#),
        (one(json!({"type": "number", "multipleOf": 0.01})), r#"{"x": 19.99}"#),
        (one(json!({"oneOf": [{"type": "number"}, {"type": "integer"}]})), r#"{"x": 1}"#),
        (one(json!({"type": "int"})), "{}"),
        (one(json!({"$ref": "#/$defs/missing"})), "{}"),
        (one(json!({"$ref": "other.json"})), "{}"),
        (json!({"$ref": "#"}), "{}"),
        (json!("object"), "{}"),
        (json!({"type": "object", "properties": {"x": {"$ref": "#"}}}), &deep),
    ];
    for (schema, arguments) in cases {
        assert_eq!(check(&schema, arguments), ArgumentCheck::default(), "{schema}");
    }
}

#[test]
fn older_drafts_are_still_checked() {
    let draft4 = one(json!({"type": "number", "minimum": 0, "exclusiveMinimum": true}));
    let tuple = one(json!({"type": "array", "items": [{"type": "boolean"}]}));
    let mut unknown = one(json!({"type": "boolean"}));
    unknown["$schema"] = "https://example.com/own-dialect".into();
    for (schema, good, bad) in [(draft4, "1", "0"), (tuple, "[true]", "[1]"), (unknown, "true", "1")] {
        assert!(check(&schema, &format!(r#"{{"x":{good}}}"#)).refusal.is_none(), "{schema}");
        assert!(check(&schema, &format!(r#"{{"x":{bad}}}"#)).refusal.is_some(), "{schema}");
    }
}

#[test]
fn extra_properties_only_warn() {
    let checked = check(&search(), r#"{"user_id": 1, "limt": 5, "range": {"from": 1, "step": 2}}"#);
    assert!(checked.refusal.is_none() && checked.repaired.is_none());
    let mut warnings = checked.warnings;
    warnings.sort();
    assert_eq!(
        warnings,
        [
            "The tool does not list the argument limt, and may ignore it. Did you mean limit?",
            "The tool does not list the argument range.step, and may ignore it."
        ]
    );
    let closed = check(&json!({"type": "object", "additionalProperties": false}), r#"{"a": 1}"#);
    assert_eq!((closed.refusal, closed.warnings.len()), (None, 1));
}

#[test]
fn a_contract_adds_requirements_that_outlast_the_switch() {
    let config = "validate_arguments = false\n[tools.find]\nrequired = ['why']\ninput_schema.properties.limit.maximum = 10";
    let message = |arguments| check_under(config, &search(), arguments).refusal.and_then(|it| it.message);
    assert_eq!(message(r#"{"why": "audit"}"#), None);
    assert_eq!(
        message(r#"{"why": null, "limit": 11}"#).unwrap(),
        "find was not called: limit must be at most 10, but is 11; why is missing."
    );
}

#[test]
fn what_openapi_does_not_excuse_is_still_checked() {
    let nullable = one(json!({"allOf": [{"type": "boolean"}], "nullable": true}));
    assert!(check(&nullable, r#"{"x": 1}"#).refusal.is_some());
    assert!(check(&one(json!({"writeOnly": true})), "{}").refusal.is_some());
}

#[test]
fn a_default_excuses_no_other_value_and_stops_no_repair() {
    let limit = one(json!({"type": "integer", "minimum": 1, "default": -1}));
    assert!(check(&limit, r#"{"x": 0}"#).refusal.is_some());
    let quoted = one(json!({"type": "integer", "default": "10"}));
    assert_eq!(check(&quoted, r#"{"x":"10"}"#).repaired.unwrap().as_str(), r#"{"x":10}"#);
}

#[test]
fn a_whole_number_is_sent_as_an_integer_however_it_is_written() {
    let mut draft4 = one(json!({"type": "integer"}));
    draft4["$schema"] = "http://json-schema.org/draft-04/schema#".into();
    let optional = one(json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}));
    let long = "123456789012345678901234567890";
    for schema in
        [one(json!({"type": "integer"})), one(json!({"type": ["integer", "null"]})), optional, draft4]
    {
        for (given, sent) in [
            ("7.0", "7"),
            ("-12.000", "-12"),
            ("2.5e3", "2500"),
            (r#""7.0""#, "7"),
            (&format!("{long}.0"), long),
        ] {
            let repaired = check(&schema, &format!(r#"{{"x":{given}}}"#)).repaired;
            assert_eq!(repaired.unwrap().as_str(), format!(r#"{{"x":{sent}}}"#), "{schema}");
        }
    }
    let many = json!({"x": vec![4.0; 1500]}).to_string();
    assert_eq!(check(&one(json!({"items": {"type": "integer"}})), &many).refusal, None);
}

#[test]
fn only_what_the_config_does_not_mind_is_advisory() {
    let rule = |require: &str| format!("[[rules]]\ntool = 'find'\nrequire = '{require}'");
    for (config, is_advisory) in [
        (String::new(), true),
        ("tools.find.required = ['user_id']".into(), true),
        (rule("arguments.user_id > 0"), true),
        ("tools.find.required = ['why']".into(), false),
        ("tools.find.input_schema.properties.state.type = 'string'".into(), false),
        ("tools.find.validate_arguments = true".into(), false),
        ("validate_arguments = true".into(), false),
        (rule(r#"arguments.state != "closed""#), false),
        (rule(r#"arguments.all(key, arguments[key] != "closed")"#), false),
    ] {
        let checked = check_under(&config, &search(), r#"{"user_id": 1, "state": ["closed"]}"#);
        assert_eq!((checked.refusal.is_some(), checked.is_advisory), (true, is_advisory), "{config}");
    }
}
