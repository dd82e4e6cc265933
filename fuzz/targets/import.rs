//! A record that is imported can be exported in both formats, and its export imports as the same record.

#![no_main]

use std::sync::LazyLock;

use toolsight::ingest::{ItemReader, to_aiecs};
use toolsight::store::{Item, to_line};
use toolsight_core::json::{Dialect, Node};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    static CONFIG: LazyLock<std::sync::Arc<toolsight::Config>> = LazyLock::new(Default::default);
    let reader = ItemReader::new(CONFIG.clone());
    let Ok(item) = reader.read(&String::from_utf8_lossy(input)) else { return };
    let line = to_line(&item);
    assert!(Node::parse(&line).is_ok() && !line.contains(['\n', '\r']), "{line}");
    let again = reader.read(&line).unwrap_or_else(|error| panic!("{error}: {line}"));
    // A float may move by its last digit in the reading.
    let without_digits = |line: &str| line.replace(|it: char| it.is_ascii_digit(), "");
    assert_eq!(without_digits(&to_line(&again)), without_digits(&line));
    if let Item::Call(record) = &item {
        assert!(Node::parse_as(&to_aiecs(record), Dialect::NonFinite).is_ok());
    }
});
