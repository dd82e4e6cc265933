use std::time::Duration;

use serde_json::Value;
use toolsight_core::config::Config;
use toolsight_core::fit::Budget;

#[test]
fn a_tools_settings_outrank_the_top_level() {
    let config =
        Config::parse("budget = 900\ntimeout = 5\n[tools.a]\nbudget = '8000b'\nretries = 2").unwrap();
    let [own, other] = ["a", "b"].map(|name| config.for_tool(name));
    assert_eq!((own.budget, own.timeout, own.retries), (Budget::Bytes(8000), Duration::from_secs(5), 2));
    assert_eq!((other.budget, other.retries), (Budget::Tokens(900), 0));
}

#[test]
fn a_mistake_names_its_line_its_key_and_a_fix() {
    let rule = |rest| format!("[[rules]]\ntool = 'a'\nhide = true\n\n[[rules]]\ntool = 'b'\n{rest}");
    let mistakes = [
        "\n[tools.get_contact]\nempty_mean = 'not_found'".to_owned(),
        "[tools.a]\nempty_means = 'notfound'".into(),
        "[tools.a]\nmessages.missing = 'No.'".into(),
        "[tool.a]\nbudget = 900".into(),
        "timeout = '30s'".into(),
        "timeout = nan".into(),
        "retries = -1".into(),
        "[tools.'a.b']\nread_only = 'yes'".into(),
        "[tools.a]\nfields = 'id'".into(),
        "[tools.a]\nfields = []".into(),
        "[tools.a]\nitems = '$.data[*]'".into(),
        "[tools.a]\noutput_schema = { type = 'int' }".into(),
        "[[tools.a.conditions]]\nwhen = 'date.code == 1'\nstatus = 'error'".into(),
        "disabled_rules = ['error-txt']".into(),
        "[redact]\npatterns = ['a+', '(?=x)']".into(),
        "[rules]\ntool = 'a'".into(),
        "budget = 900\nbudget = 800".into(),
        "reminder = always".into(),
        "[[rules]]\nhide = true".into(),
        "retries = 300".into(),
        "[history]\nbudget = 900".into(),
        "empty_means = 'not_found'".into(),
        "[tools.crm.search]\nread_only = true".into(),
        "[tools.'get_*']\nread_only = true".into(),
        "[redact]\nenv = ['$TOKEN']".into(),
        "[[rules]]\ntool = 'a, b'\nhide = true".into(),
        rule(""),
        rule("require = 'arguments.a =='"),
        rule("require = 'argument.a == 1'"),
        rule("require = 'arguments.a.startswith(\"x\")'"),
        rule("require = '!history.exists(o, o.stauts == \"ok\")'"),
        rule("require = '!history.exists(o, o.status == \"okay\")'"),
        rule("max_calls = 1\nallow = [{ argument = {} }]"),
    ];
    let errors = mistakes.map(|text| Config::parse(&text).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_slip_of_the_editor_or_of_habit_is_named_with_its_fix() {
    let require = |expression| format!("rules = [{{ tool = 'a', require = '{expression}' }}]");
    let slips = [
        "reminder = “always”".to_owned(),
        "reminder = \"always”".into(),
        "budget\u{a0}= 900".into(),
        "\u{200b}budget = 900".into(),
        "```toml".into(),
        "// a comment".into(),
        "budget = 900 // tokens".into(),
        "budget: 900".into(),
        "{\"budget\": 900}".into(),
        "budget = 900,".into(),
        "budget = 6,000".into(),
        "budget = 8000b".into(),
        "validate_output = False".into(),
        "tools.a.empty_means = not_found".into(),
        "tools.a.label = null".into(),
        "tools.a.units = {\"a\": \"cents\"}".into(),
        r#"tools.a.command = ["C:\Users\a.exe"]"#.into(),
        r#"tools.a.command = ["C:\tools\new.exe"]"#.into(),
        r#"redact.patterns = ["\d+"]"#.into(),
        r#"redact.patterns = ["\bsecret\b"]"#.into(),
        require("tool == “a”"),
        require("tool == \"“\" and true"),
        require("tool = \"a\""),
    ];
    insta::assert_snapshot!(
        slips.map(|text| format!("{text}\n  {}\n", Config::parse(&text).unwrap_err())).concat()
    );
}

#[test]
fn a_date_is_sent_as_its_text() {
    let tool = "tools.a.http = { method = 'POST', url = 'https://example.com/', body = { on = 2026-01-31 } }";
    let config =
        Config::parse(&format!("{tool}\nregressions = [{{ tool = 'a', arguments.on = 2026-01-31 }}]"))
            .unwrap();
    assert_eq!(config.regressions[0].arguments["on"], "2026-01-31");
    assert_eq!(config.tool("a").http.as_ref().unwrap().body.as_ref().unwrap()["on"], "2026-01-31");
}

#[test]
fn an_expression_nested_without_end_is_refused() {
    for expression in
        ["(".repeat(3000), "!".repeat(3000) + "arguments", "1+".repeat(3000) + "1", "[".repeat(90_000)]
    {
        let outcome = Config::parse(&format!("[[rules]]\ntool = 'a'\nrequire = '{expression} =='"));
        assert_eq!(outcome.unwrap_err().line, Some(3));
    }
}

#[test]
fn the_published_config_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../schemas/config.schema.json");
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Config)).unwrap() + "\n";
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(published == schema, "the schema is stale; run: UPDATE_DOCS=1 cargo test config_schema");
}

#[track_caller]
fn assert_valid(config: &str) {
    Config::parse(config).unwrap_or_else(|error| panic!("{error} in {config}"));
    let schema = schemars::schema_for!(Config);
    jsonschema::validate(schema.as_value(), &toml_edit::de::from_str(config).unwrap()).unwrap();
}

/// The keys of every table in the schema.
fn all_keys() -> Vec<String> {
    let schema = schemars::schema_for!(Config).to_value();
    let tables = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    tables
        .filter_map(|table| table.get("properties").and_then(Value::as_object))
        .flat_map(|it| it.keys().cloned())
        .collect()
}

/// Unlike the schema, this file is not generated, so a key cannot be renamed or narrowed in passing.
#[test]
fn a_config_with_every_key_still_loads() {
    let config = include_str!("every-key.toml");
    assert_valid(config);
    let words: Vec<_> = config.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    all_keys().iter().for_each(|key| assert!(words.contains(&&**key), "add {key} to every-key.toml"));
}

#[test]
fn the_manual_names_every_key_and_its_configs_are_valid() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
    let manual: String =
        files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    let blocks = manual.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.filter(|block| !block.contains("[dependencies]")).for_each(assert_valid);
    let code = manual.split('`').skip(1).step_by(2);
    let words: Vec<_> =
        code.flat_map(|code| code.split(|it: char| !it.is_alphanumeric() && it != '_')).collect();
    all_keys().iter().for_each(|key| assert!(words.contains(&&**key), "no page names {key}"));
}

#[test]
fn a_schema_whose_references_multiply_or_chain_too_far_is_refused() {
    let load = |length: usize, link: fn(String) -> String| {
        let step =
            |place| format!("d{place} = {}\n", link(format!("{{ '$ref' = '#/$defs/d{}' }}", place + 1)));
        let definitions: String = (0..length).map(step).collect();
        let table = "[tools.t.input_schema]\n'$ref' = '#/$defs/d0'\n[tools.t.input_schema.'$defs']";
        Config::parse(&format!("{table}\n{definitions}d{length} = {{}}")).map(drop).map_err(|it| it.problem)
    };
    let (chained, doubled): (fn(_) -> _, fn(_) -> _) =
        (|next| next, |next| format!("{{ anyOf = [{next}, {next}] }}"));
    assert_eq!([load(99, chained), load(12, doubled)], [Ok(()), Ok(())]);
    assert!(load(100, chained).unwrap_err().contains("chain past 100"));
    assert!(load(13, doubled).unwrap_err().contains("multiply past 10000"));
}
