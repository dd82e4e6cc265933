use serde_json::{Value, json};

/// The same on every run, but with no order to it.
pub fn scattered(index: usize, below: usize) -> usize {
    ((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize % below
}

/// A word of letters alone, different for each index.
pub fn word(index: usize) -> String {
    let syllable =
        |digit: u8| ["ka", "lo", "mi", "nu", "po", "ri", "su", "to", "vi", "zu"][usize::from(digit - b'0')];
    format!("{index:03}").bytes().map(syllable).collect()
}

pub fn orders(count: usize) -> Vec<Value> {
    let status = |i| ["paid", "shipped"][scattered(i, 2)];
    (0..count)
        .map(|i| json!({"id": format!("o{i}"), "status": status(i), "cents": 100 + scattered(i, 900)}))
        .collect()
}

pub fn access_log(count: usize) -> Vec<String> {
    let line =
        |i| format!("10:{:02}:{:02} INFO GET /orders/{} 200", i / 60 % 60, i % 60, scattered(i, 99_999));
    (0..count).map(line).collect()
}
