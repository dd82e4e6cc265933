use proptest::prelude::*;
use serde_json::{Value, json};
use toolsight_core::config::Config;
use toolsight_core::json::RawJson;
use toolsight_core::policy::{Decision, Ledger, Outcome};
use toolsight_core::{Body, Call, Effect, Status, Tool};

fn config(require: &str) -> Config {
    Config::parse(&format!("[[rules]]\ntool = 'act'\nrequire = '''{require} '''")).unwrap()
}

fn record(ledger: &mut Ledger, entry: &Value) {
    let call = Call::new(Tool::named(entry["tool"].as_str().unwrap()), &entry["arguments"]);
    let status: Status = entry["status"].as_str().unwrap().parse().unwrap();
    let body = &Body::of(entry["data"].to_string());
    ledger.record(&call, Outcome { status, effect: Effect::None, flagged: false, body });
}

fn decide(ledger: &Ledger, arguments: impl Into<RawJson>) -> Decision {
    let call = Call::new(Tool::named("act"), arguments);
    ledger.decide(&call, &call)
}

/// Searches that are answered from an index.
const INDEXED: [&str; 15] = [
    "history.exists(o, o.tool == 'a' && o.status == 'ok' && o.arguments.k == arguments.k && o.data.n < 2)",
    "history.exists(o, arguments.k == o.data.k && o.data.n == arguments.n)",
    "history.exists(o, o.data.n >= arguments.n)",
    "history.exists(o, o.data.k == arguments.k && arguments.n > o.data.n)",
    "history.all(o, o.tool != 'a' || o.arguments.k != arguments.k)",
    "history.all(o, o.data.n <= arguments.n)",
    "history.exists(o, (o.tool == 'a' && o.data.k == arguments.k) || (o.tool == 'b' && o.arguments.k == arguments.n))",
    "history.exists(o, arguments.k in o.data.ids)",
    "history.exists(o, o.tool == 'a' && o.data.rows.exists(r, r.k == arguments.k && r.n > 0))",
    "history.exists(o, has(o.data.k) && has(arguments.k) && o.data['k'] == arguments.k)",
    "history.exists_one(o, o.tool == 'b' && o.arguments.k == arguments.k)",
    "history.filter(o, o.status == 'ok' && o.arguments.k == arguments.k).size() < 2",
    "history.filter(o, o.tool == 'a').exists(o, o.data.k == arguments.k)",
    "size(history) > 3",
    "arguments.ids.all(id, history.exists(o, o.data.k == id))",
];

const SCANNING: [&str; 4] = [
    "history.exists(o, o.data.k != arguments.k)",
    "history[size(history) - 1].data.n == arguments.n",
    "history.map(o, o.tool).exists(t, t == 'b')",
    "history.exists(o, o.tool == 'a' && history.exists(p, p.tool == 'b' && p.data.k == o.data.k))",
];

fn table() -> impl Strategy<Value = Value> {
    let scalar = || {
        prop::sample::select(vec![
            json!(0),
            json!(1),
            json!(1.0),
            json!(2),
            json!(2.5),
            json!("1"),
            json!(null),
        ])
    };
    let pair = move || prop::collection::btree_map(prop::sample::select(vec!["k", "n"]), scalar(), 1..=2);
    (pair(), prop::collection::vec(scalar(), 0..3), prop::collection::vec(pair(), 0..3), any::<bool>())
        .prop_map(|(pair, ids, rows, has_lists)| {
            let mut table = json!(pair);
            if has_lists {
                (table["ids"], table["rows"]) = (json!(ids), json!(rows));
            }
            table
        })
}

fn entry() -> impl Strategy<Value = Value> {
    let [tool, status] = [vec!["a", "b"], vec!["ok", "ok", "error"]].map(prop::sample::select);
    (tool, status, table(), table())
        .prop_map(|(tool, status, arguments, data)| json!({"tool": tool, "status": status, "arguments": arguments, "data": data}))
}

fn plain_value(value: &Value) -> cel::Value {
    match value {
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), cel::Value::Int),
        Value::Array(items) => items.iter().map(plain_value).collect::<Vec<_>>().into(),
        Value::Object(members) => members
            .iter()
            .map(|(key, it)| (key.clone(), plain_value(it)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
        other => cel::to_value(other).unwrap(),
    }
}

#[test]
fn indexed_rules_answer_as_plain_cel_does() {
    let sources =
        INDEXED.iter().chain(&SCANNING).flat_map(|source| [source.to_string(), format!("!({source})")]);
    let rules: Vec<_> = sources.map(|it| (config(&it), cel::Program::compile(&it).unwrap(), it)).collect();
    let functions = cel::Context::default();
    proptest!(|(history in prop::collection::vec(entry(), 0..7), arguments in table())| {
        let mut context = functions.new_inner_scope();
        context.add_variable_from_value("history", plain_value(&json!(history)));
        context.add_variable_from_value("arguments", plain_value(&arguments));
        for (config, program, source) in &rules {
            let mut ledger = Ledger::new(&config.rules);
            history.iter().for_each(|entry| record(&mut ledger, entry));
            let plain = program.execute(&context);
            prop_assert_eq!(decide(&ledger, &arguments) == Decision::Allow, plain == Ok(true.into()), "{} is {:?}", source, plain);
        }
    });
}

#[test]
fn a_rule_knows_whether_it_scans() {
    for source in INDEXED.iter().chain(&SCANNING) {
        assert_eq!(config(source).rules[0].may_scan(), SCANNING.contains(source), "{source}");
    }
}

#[test]
fn a_rule_keeps_only_what_it_needs_and_forgets_nothing() {
    let config =
        config("!history.exists(o, o.tool == 'a' && o.arguments.k == arguments.k && o.data.n < arguments.n)");
    let mut ledger = Ledger::new(&config.rules);
    let entry =
        |k, n| json!({"tool": "a", "status": "ok", "arguments": {"k": k}, "data": {"n": n, "unread": n}});
    record(&mut ledger, &entry("first", 1));
    record(&mut ledger, &entry("other", 1));
    let size = format!("{ledger:?}").len();
    (2..2000).for_each(|n| record(&mut ledger, &entry("other", n)));
    assert!(format!("{ledger:?}").len() < size + 10);
    assert!(matches!(decide(&ledger, json!({"k": "first", "n": 2})), Decision::Deny(_)));
    assert_eq!(decide(&ledger, json!({"k": "new", "n": 2})), Decision::Allow);
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies_and_says_why() {
    let ledger = Ledger::new(&config("arguments.amount < 100").rules);
    let warning = |arguments: &str| match decide(&ledger, RawJson::parse(arguments).unwrap()) {
        Decision::Deny(denial) => denial.warnings.concat(),
        other => panic!("{other:?} for {arguments}"),
    };
    assert_eq!(warning("{}"), r#"The rule could not be evaluated: "No such key: amount"."#);
    assert!(warning(r#"{"amount": 1, "Amount": 900}"#).contains("given twice"));
    assert!(warning(r#"{"amount": 900, "amount": 1}"#).contains("given twice"));
    assert!(warning(r#"{"amount": "5"}"#).contains("could not be evaluated"));
    assert!(matches!(decide(&Ledger::new(&config("arguments.n").rules), json!({"n": 1})), Decision::Deny(_)));
}

#[test]
fn long_ids_that_round_to_one_float_stay_apart() {
    let mut ledger = Ledger::new(&config("history.exists(o, o.data == arguments.id)").rules);
    for id in ["9007199254740993", "123456789012345678901234567891"] {
        let outcome =
            Outcome { status: Status::Ok, effect: Effect::None, flagged: false, body: &Body::of(id) };
        ledger.record(&Call::new(Tool::named("a"), json!({})), outcome);
        let allows = |id: &str| {
            decide(&ledger, RawJson::parse(&format!(r#"{{"id":{id}}}"#)).unwrap()) == Decision::Allow
        };
        assert!(allows(id) && !allows(&format!("{}2", &id[..id.len() - 1])));
    }
}

#[test]
fn rules_pick_their_tools_by_pattern() {
    let config = Config::parse("[[rules]]\ntool = ['a*b*a', 'x_*']\nexcept = '*_ok'\nhide = true").unwrap();
    let names = ["aba", "a_b_a", "aa", "x_", "x_ok", "ax_"];
    assert_eq!(names.map(|name| config.rules[0].names(name)), [true, true, false, true, false, false]);
}

#[test]
fn a_condition_that_cannot_be_true_or_false_does_not_load() {
    let load = |require: &str| Config::parse(&format!("[[rules]]\ntool = 'a'\nrequire = '{require}'"));
    let values = [
        "1",
        "\"yes\"",
        "arguments.n + 1",
        "history",
        "history.filter(o, o.flagged)",
        "true && size(history)",
    ];
    for require in values {
        let error = load(require).unwrap_err().to_string();
        assert!(error.contains("not true or false"), "{require}: {error}");
    }
    for require in ["arguments.sure", "arguments.n > 1 ? arguments.sure : true", "!has(arguments.n)"] {
        assert!(load(require).is_ok(), "{require}");
    }
}

#[test]
fn a_pattern_is_matched_in_each_way_to_write_it_and_a_broken_one_does_not_load() {
    for require in [
        "arguments.id.matches('^ord_[0-9]+$')",
        "matches(arguments.id, '^ord_[0-9]+$')",
        "['^x', '^ord_[0-9]+$'].exists(p, arguments.id.matches(p))",
    ] {
        let ledger = Ledger::new(&config(require).rules);
        let allows = |id| decide(&ledger, json!({"id": id})) == Decision::Allow;
        assert_eq!([allows(json!("ord_7")), allows(json!("ord_x")), allows(json!(7))], [true, false, false]);
    }
    let error = Config::parse("[[rules]]\ntool = 'a'\nrequire = 'tool.matches(\"(\")'").unwrap_err();
    assert_eq!(error.problem, "in `matches`, this is not a regular expression: unclosed group");
    let ledger = Ledger::new(&config("!tool.matches(arguments.pattern)").rules);
    assert!(matches!(decide(&ledger, json!({"pattern": "("})), Decision::Deny(_)));
}

#[test]
fn an_expression_past_a_limit_is_refused_by_that_limit() {
    let problem = |require: &str| {
        Config::parse(&format!("[[rules]]\ntool = 'a'\nrequire = '''{require} '''"))
            .err()
            .map(|it| it.problem)
    };
    let dots = |count| vec!["arguments.sure"; count].join(" || ");
    assert_eq!(problem(&dots(200)), None);
    assert!(problem(&dots(201)).unwrap().contains("over 200 operators"));
    assert_eq!(problem(&format!(r#"tool in ["it's", {}]"#, r#""a.b","#.repeat(300))), None);

    let nested = |levels| format!("{}true{}", "(".repeat(levels), ")".repeat(levels));
    assert_eq!(problem(&nested(16)), None);
    for require in [nested(17), format!("true{}", " == true".repeat(20))] {
        assert!(problem(&require).unwrap().contains("over 16 levels"), "{require}");
    }
}

#[test]
fn a_rule_sees_32_levels_of_a_value() {
    let ledger = Ledger::new(&config("arguments.a == arguments.b").rules);
    let sees_equal_numbers = |levels| {
        let [a, b] = ["1", "1.0"].map(|it| format!("{}{it}{}", "[".repeat(levels), "]".repeat(levels)));
        decide(&ledger, RawJson::parse(&format!(r#"{{"a":{a},"b":{b}}}"#)).unwrap()) == Decision::Allow
    };
    // The arguments are the first level.
    assert_eq!([31, 32].map(sees_equal_numbers), [true, false]);
}

#[test]
fn searching_a_long_list_takes_steps_and_searching_a_map_does_not() {
    let ledger = Ledger::new(&config("arguments.ids.all(id, id in arguments.known)").rules);
    let (ids, known) = (vec!["0"; 10_000], Vec::from_iter((0..30_000).map(|it: u32| it.to_string())));
    let Decision::Deny(denial) = decide(&ledger, json!({"ids": ids, "known": known})) else { panic!() };
    assert!(denial.warnings[0].contains("limit of 1000000 steps"), "{denial:?}");
    assert_eq!(decide(&ledger, json!({"ids": ids[..8_000], "known": known})), Decision::Allow);
    let keyed: Value = known.into_iter().map(|id| (id, true)).collect();
    assert_eq!(decide(&ledger, json!({"ids": ids, "known": keyed})), Decision::Allow);
}
