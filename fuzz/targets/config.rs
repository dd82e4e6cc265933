//! `toolsight.toml`, with its rules and contracts.
//!
//! Line ends and a byte order mark make no difference, each mistake is explained, and each rule decides its examples.

#![no_main]

use toolsight::Config;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input).replace(['\r', '\u{feff}'], "");
    let read = |text: &str| Config::read("toolsight.toml", text.as_bytes());
    let (config, from_windows) = (read(&text), read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    assert_eq!(config.is_ok(), from_windows.is_ok());
    match config {
        Err(error) => assert!(error.to_string().contains("toolsight.toml")),
        Ok(config) => {
            for (place, rule) in config.rules.iter().enumerate() {
                rule.allow
                    .iter()
                    .chain(&rule.deny)
                    .for_each(|example| drop(config.decide_example(place, example)));
            }
        }
    }
});
