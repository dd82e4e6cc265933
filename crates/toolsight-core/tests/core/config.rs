use std::time::Duration;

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
fn an_expression_nested_without_end_is_refused() {
    for expression in
        ["(".repeat(3000), "!".repeat(3000) + "arguments", "1+".repeat(3000) + "1", "[".repeat(90_000)]
    {
        let outcome = Config::parse(&format!("[[rules]]\ntool = 'a'\nrequire = '{expression} =='"));
        assert_eq!(outcome.unwrap_err().line, 3);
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

#[test]
fn the_configs_in_the_docs_are_valid_and_meet_the_schema() {
    let schema = jsonschema::validator_for(schemars::schema_for!(Config).as_value()).unwrap();
    for page in [include_str!("../../../../docs/config.md"), include_str!("../../../../docs/rules.md")] {
        let blocks: Vec<_> =
            page.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            Config::parse(block).unwrap_or_else(|error| panic!("{error} in {block}"));
            schema.validate(&toml_edit::de::from_str(block).unwrap()).unwrap();
        }
    }
}
