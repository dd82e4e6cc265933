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
        ("TOML", include_str!("manifest-sample.toml").to_owned()),
        ("TOML with many dotted keys", include_str!("dotted-sample.toml").to_owned()),
    ];
    let paragraphs = include_str!("paragraphs.tsv").lines().map(|line| line.split_once('\t').unwrap());
    let all = texts.iter().map(|(name, text)| (*name, text.as_str())).chain(paragraphs);
    let outside: Vec<_> =
        all.map(|(name, text)| (name, ratio(text))).filter(|(_, it)| !(0.95..=1.25).contains(it)).collect();
    assert_eq!(outside, []);
}

#[test]
fn odd_signs_and_space_are_not_underestimated() {
    let jumble = |alphabet: &str| {
        let (signs, mut state) = (alphabet.chars().collect::<Vec<_>>(), 1_u64);
        let pick = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            signs[(state >> 33) as usize % signs.len()]
        };
        (0..2_000).map(pick).collect::<String>()
    };
    let punctuation: String = ('!'..='~').filter(char::is_ascii_punctuation).collect();
    let blocks = (0x2100..0x2c00).chain(0x1_f000..0x1_fb00).step_by(64);
    let blocks = blocks.map(|start| (start..start + 64).filter_map(char::from_u32).collect());
    let alphabets = punctuation.chars().chain(['\t', '\r']).map(String::from).chain(blocks);
    let alphabets = alphabets.chain([punctuation.clone(), " \t".to_owned()]);
    // The blocks of box drawing are priced for their few common characters.
    let under = alphabets
        .filter(|it| ratio(&jumble(it)) < if it.contains(['─', '═', '█']) { 0.8 } else { 0.9 });
    assert_eq!(under.collect::<Vec<_>>(), [""; 0]);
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
