use proptest::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;
use toolsight_core::json::{Dialect, Kind, Node, ObjectEdit, RawJson};

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..5)
                .prop_map(|pairs| pairs.into_iter().collect()),
        ]
    })
}

fn rebuild(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => node.as_bool().into(),
        Kind::Number => node.as_i64().into(),
        Kind::String | Kind::Other => node.to_text().into(),
        Kind::Array => node.items().map(rebuild).collect(),
        Kind::Object => node.entries().map(|(key, value)| (key, rebuild(value))).collect(),
    }
}

proptest! {
    #[test]
    fn reads_what_serde_writes(value in values()) {
        let pretty = serde_json::to_string_pretty(&value).unwrap();
        prop_assert_eq!(&rebuild(Node::parse(&pretty).unwrap()), &value);
        prop_assert_eq!(RawJson::parse(&pretty).unwrap().to_string(), value.to_string());
    }

    #[test]
    fn the_members_found_while_parsing_are_the_entries(value in values(), is_pretty: bool) {
        let text = if is_pretty { format!("{value:#}") } else { value.to_string() };
        for dialect in [Dialect::Json, Dialect::Python] {
            let mut members = Vec::new();
            let node = Node::parse_members(&text, dialect, |name, key, value| {
                assert_eq!(name, key.to_text());
                members.push((key, value));
            }).unwrap();
            prop_assert_eq!(members, node.entries().raw().collect::<Vec<_>>());
        }
    }

    #[test]
    fn quotes_as_serde_does(text in r#"(\PC|[\x00-\x20"\\]|a{0,40}){0,20}"#) {
        prop_assert_eq!(toolsight_core::json::quote(&text), serde_json::to_string(&text).unwrap());
    }

    #[test]
    fn accepts_exactly_what_serde_accepts(text in r#"([\[\]{},: "\\0-2.eE+é\n-]|true|null|"a"|u00e9){0,9}"#) {
        prop_assert_eq!(Node::parse(&text).is_ok(), serde_json::from_str::<&RawValue>(&text).is_ok());
    }

    #[test]
    fn long_strings_end_and_read_as_in_serde(
        inside in r#"(a{0,40}|é|\\\\|\\"|\\n|\\/|\\u00e9){0,30}"#,
        damage in r#"(|||"|\\|\n|\\q|\\u12)"#,
        more in r#"(a{0,40}|\\\\|\\"){0,9}"#,
    ) {
        let text = format!(r#"["{inside}{damage}{more}", 1]"#);
        prop_assert_eq!(Node::parse(&text).map(rebuild).ok(), serde_json::from_str(&text).ok());
    }

    /// Runs of backslashes, quotes and brackets fall on every place in a block, and across its ends.
    #[test]
    fn members_end_where_they_should_whatever_their_strings_hold(
        texts in prop::collection::vec(r#"(a{0,70}|\\{1,70}|"{1,40}|[\[\]{}('<\n\t]|é){0,12}"#, 1..5),
    ) {
        let value = serde_json::json!([[{"k": texts}], texts, {texts[0].clone(): [1]}]);
        let text = value.to_string();
        let node = Node::parse(&text).unwrap();
        prop_assert_eq!(&rebuild(node), &value);
        prop_assert!(node.items().last().unwrap().get(&texts[0]).is_some());
    }

    #[test]
    fn any_python_that_parses_can_be_walked(text in r#"([\[\](){}<>,: '"\\1bué]|None|f\(|'a'){0,9}"#) {
        if let Ok(node) = Node::parse_as(&text, Dialect::Python) {
            prop_assert_eq!(node.raw(), text.trim());
            rebuild(node);
        }
    }
}

#[test]
fn reads_python_reprs() {
    let text = r#"[{'id': 1, 'name': "O'Neil", 2: (None,), 'at': datetime.date(2020, 1, 2), 'o': <A: it's>, 'x': '\xe9'}]"#;
    let expected = serde_json::json!([
        {"id": 1, "name": "O'Neil", "2": [null], "at": "datetime.date(2020, 1, 2)", "o": "<A: it's>", "x": "é"}
    ]);
    assert_eq!(rebuild(Node::parse_as(text, Dialect::Python).unwrap()), expected);
    assert!(Node::parse(text).is_err());
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = "[".repeat(1_000_000) + &"]".repeat(1_000_000);
    assert_eq!(Node::parse(&text).unwrap().items().count(), 1);
}

#[test]
fn half_a_surrogate_pair_is_replaced() {
    let node = Node::parse(r#""\ud83d\ude00 \ud83d!""#).unwrap();
    assert_eq!(node.as_str().unwrap(), "😀 \u{fffd}!");
}

#[test]
fn an_edit_keeps_the_text_of_other_members() {
    let node = Node::parse(r#"{"a": 1e999, "\ud83d": [1.10 ], "b": 1, "c": 2, "b": 3}"#).unwrap();
    let edited = ObjectEdit::of(node).set("b", "true").remove("c").set("d", "null").finish();
    assert_eq!(edited, r#"{"a":1e999,"\ud83d":[1.10 ],"b":true,"d":null}"#);
}
