use proptest::prelude::*;
use toolsight_core::tokens::estimate;

use crate::fit::samples::{access_log, orders};

fn ratio(text: &str) -> f64 {
    estimate(text) as f64 / bpe_openai::o200k_base().count(text) as f64
}

#[test]
fn the_estimate_is_at_most_5_percent_under_and_25_over() {
    let records = serde_json::Value::Array(orders(100));
    let texts = [
        ("JSON", records.to_string()),
        ("pretty JSON", format!("{records:#}")),
        ("log", access_log(100).join("\n")),
        ("Rust", include_str!("../../src/fit/cut.rs").to_owned()),
        ("TOML", include_str!("../../Cargo.toml").to_owned()),
    ];
    let paragraphs = include_str!("paragraphs.tsv").lines().map(|line| line.split_once('\t').unwrap());
    let all = texts.iter().map(|(name, text)| (*name, text.as_str())).chain(paragraphs);
    let outside: Vec<_> =
        all.map(|(name, text)| (name, ratio(text))).filter(|(_, it)| !(0.95..=1.25).contains(it)).collect();
    assert_eq!(outside, []);
}

#[test]
fn a_long_text_costs_about_the_sum_of_its_pieces() {
    let lines = access_log(10_000);
    let pieces: usize = lines.chunks(500).map(|chunk| estimate(&chunk.join("\n"))).sum();
    assert!(estimate(&lines.join("\n")).abs_diff(pieces) * 50 < pieces);
}

proptest! {
    #[test]
    fn any_text_takes_at_most_a_token_a_byte(text in any::<String>()) {
        prop_assert!(estimate(&text) <= text.len());
    }
}
