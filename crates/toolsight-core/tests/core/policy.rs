use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolsight_core::config::Config;
use toolsight_core::json::RawJson;
use toolsight_core::policy::{CallResult, Decision, Ledger, Situation};
use toolsight_core::{Body, Call, Effect, Status, Tool};

fn config(require: &str) -> Config {
    Config::parse(&format!("[[rules]]\ntool = 'act'\nrequire = '''{require} '''")).unwrap()
}

fn record(ledger: &mut Ledger, entry: &Value) {
    let call = Call::new(Tool::named(entry["tool"].as_str().unwrap()), &entry["arguments"]);
    let status: Status = entry["status"].as_str().unwrap().parse().unwrap();
    let body = &Body::of(entry["data"].to_string());
    ledger.record(&call, 0, CallResult { status, effect: Effect::None, flagged: false, body });
}

fn decide(ledger: &Ledger, arguments: impl Into<RawJson>) -> Decision {
    let call = Call::new(Tool::named("act"), arguments);
    ledger.decide(&call, &call, Situation::default())
}

/// Ways to read `history`, each of which keeps other entries and fields.
const SEARCHES: [&str; 25] = [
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
    "arguments.ids.all(list, history.exists(o, o.data.k == list))",
    "history.filter(o, o.tool == 'a').filter(p, size(p.data.ids) > 1).map(q, q.data.k) == arguments.ids",
    "history.filter(o, o.tool == 'b')[0].data.k == arguments.k",
    "history.map(o, o.tool == 'a', o.data.n).exists(n, n == arguments.n)",
    "history.exists(o, o.tool == 'a') && !history.exists(o, o.status == 'error' && o.data.n == arguments.n)",
    "history.exists(o, has(o.data) && o.tool == 'b' && !has(o.data.k))",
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
fn a_rule_answers_as_if_it_had_kept_the_whole_run() {
    let sources = SEARCHES.iter().flat_map(|source| [source.to_string(), format!("!({source})")]);
    let rules: Vec<_> = sources.map(|it| (config(&it), cel::Program::compile(&it).unwrap(), it)).collect();
    let functions = cel::Context::default();
    let cases = ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
    proptest!(cases, |(history in prop::collection::vec(entry(), 0..7), arguments in table())| {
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
fn a_rule_keeps_only_the_entries_and_fields_that_it_needs() {
    for require in [
        "!history.exists(o, o.tool == 'a' && o.arguments.k == arguments.k && o.data.n < 5)",
        "history.all(o, o.tool != 'a' || o.data.n >= 5 || o.arguments.k != arguments.k)",
        "history.filter(o, o.tool == 'a' && o.data.n < 5).filter(o, o.arguments.k == arguments.k).size() == 0",
    ] {
        let mut ledger = Ledger::new(&config(require).rules);
        for (tool, k, n) in [("a", "kept", 1), ("b", "other tool", 1), ("a", "other number", 7)] {
            let data = json!({"n": n, "note": "other field"});
            record(&mut ledger, &json!({"tool": tool, "status": "ok", "arguments": {"k": k}, "data": data}));
        }
        let memory = format!("{ledger:?}");
        assert!(memory.contains("kept") && !memory.contains("other "), "{require}");
        assert!(matches!(decide(&ledger, json!({"k": "kept"})), Decision::Deny(_)));
        assert_eq!(decide(&ledger, json!({"k": "other number"})), Decision::Allow);
    }
}

#[test]
fn a_call_waits_only_for_one_whose_result_could_change_the_answer() {
    for test in ["o.effect != 'none'", "has(o.data.id)", "has(o.data)", "'status' in o"] {
        let require =
            format!("!history.exists(o, o.tool == 'act' && {test} && o.arguments.k == arguments.k)");
        let mut ledger = Ledger::new(&config(&require).rules);
        for (ticket, tool, k) in [(1, "act", 1), (2, "look", 2), (3, "act", 3)] {
            ledger.begin(ticket, &Call::new(Tool::named(tool), json!({"k": k})), 0);
        }
        let waits =
            |ledger: &Ledger| [1, 2, 3].map(|k| matches!(decide(ledger, json!({"k": k})), Decision::Wait(_)));
        // A rule that would mistake a call in flight for one with no result waits for every call.
        let waits_for_all = matches!(test, "has(o.data)" | "'status' in o");
        assert_eq!(waits(&ledger), [true, waits_for_all, true], "{test}");
        record(&mut ledger, &json!({"tool": "act", "status": "ok", "arguments": {"k": 9}, "data": {}}));
        [1, 2].into_iter().for_each(|ticket| ledger.end(ticket));
        assert_eq!(waits(&ledger), [waits_for_all, waits_for_all, true], "{test}");
        ledger.end(3);
        assert_eq!(decide(&ledger, json!({"k": 3})), Decision::Allow);
    }
}

#[test]
fn an_expired_call_denies_only_where_its_arguments_could_matter() {
    let mut ledger =
        Ledger::new(&config("!history.exists(o, o.tool == 'act' && o.arguments.k == arguments.k)").rules);
    let outcome =
        CallResult { status: Status::Ok, effect: Effect::Applied, flagged: false, body: &Body::default() };
    ledger.record_expired(&"look".into(), outcome);
    assert_eq!(decide(&ledger, json!({"k": 1})), Decision::Allow);
    ledger.record_expired(&"act".into(), outcome);
    assert!(matches!(decide(&ledger, json!({"k": 1})), Decision::Deny(_)));
}

#[test]
fn searching_a_large_history_once_is_free_and_searching_it_again_and_again_is_not() {
    let mut ledger =
        Ledger::new(&config("arguments.ids.all(id, history.exists(o, o.data.contains(id)))").rules);
    record(&mut ledger, &json!({"tool": "a", "status": "ok", "arguments": {}, "data": "x".repeat(1 << 20)}));
    assert_eq!(decide(&ledger, json!({"ids": vec!["x"; 64]})), Decision::Allow);
    let Decision::Deny(denial) = decide(&ledger, json!({"ids": vec!["x"; 200]})) else { panic!() };
    assert!(denial.warnings[0].contains("over the limit"), "{denial:?}");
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
            CallResult { status: Status::Ok, effect: Effect::None, flagged: false, body: &Body::of(id) };
        ledger.record(&Call::new(Tool::named("a"), json!({})), 0, outcome);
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
