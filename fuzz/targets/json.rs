//! The JSON scanner accepts what serde_json accepts and reads the same values. Any dialect can be walked.

#![no_main]

use serde_json::Value;
use serde_json::value::RawValue;
use toolsight_core::json::{Dialect, Kind, Node, ObjectEdit, RawJson, quote};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    let ours = Node::parse(&text);
    assert_eq!(ours.is_ok(), serde_json::from_str::<&RawValue>(&text).is_ok());
    // A `Value` cannot hold everything that is JSON: half a surrogate pair, 1e999, 200 levels.
    if let Ok(value) = serde_json::from_str::<Value>(&text) {
        let node = ours.unwrap();
        assert_eq!(rebuild(node), value);
        assert_eq!(RawJson::parse(&text).unwrap().read::<Value>().unwrap(), value);
        if node.kind() == Kind::Object {
            assert_eq!(serde_json::from_str::<Value>(&ObjectEdit::of(node).finish()).unwrap(), value);
        }
    }
    assert_eq!(serde_json::from_str::<String>(&quote(&text)).unwrap(), text);
    assert!(Node::parse(RawJson::parse_or_string(&text).as_str()).is_ok());
    for dialect in [Dialect::NonFinite, Dialect::Python] {
        match Node::parse_as(&text, dialect) {
            Ok(node) => walk(node, 30),
            Err(_) => assert!(ours.is_err(), "{dialect:?} refuses JSON"),
        }
    }
});

fn rebuild(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => node.as_bool().into(),
        Kind::Number => serde_json::from_str(node.raw()).unwrap(),
        Kind::String => node.as_str().into(),
        Kind::Array => node.items().map(rebuild).collect(),
        Kind::Object => node.entries().map(|(key, value)| (key, rebuild(value))).collect(),
        Kind::Other => panic!("{} is not JSON", node.raw()),
    }
}

fn walk(node: Node<'_>, depth: usize) {
    std::hint::black_box((node.to_text(), node.to_integer::<i64>(), node.is_empty()));
    if depth > 0 {
        node.items().chain(node.entries().map(|(_, value)| value)).for_each(|it| walk(it, depth - 1));
    }
}
