//! What the targets share: a way from few bytes to large texts, and the laws of the text form.

use toolsight_core::fit::Budget;
use toolsight_core::{Observation, tokens};

/// The most that an input grows to.
const LONGEST: usize = 24 << 10;

/// The input as text, in which what stands between two `~` is repeated 40 times. Views begin only past the
/// budget, which mutation alone is slow to reach.
pub fn inflate(input: &[u8]) -> String {
    let text = String::from_utf8_lossy(input);
    let mut inflated = String::new();
    for (place, piece) in text.split('~').enumerate() {
        for round in 0..if place % 2 == 1 && inflated.len() + 40 * piece.len() < LONGEST { 40 } else { 1 } {
            // `^` counts the rounds, so that records differ.
            inflated += &piece.replace('^', &round.to_string());
        }
    }
    inflated
}

/// A workable budget.
pub fn budget(byte: u8) -> Budget {
    let extra = usize::from(byte >> 1);
    match byte & 1 {
        0 => Budget::Bytes(Budget::MIN_BYTES + extra * 16),
        _ => Budget::Tokens(Budget::MIN_TOKENS + extra * 4),
    }
}

/// The text fits the budget, nothing in it closes an element early, and the JSON form is JSON.
pub fn check_observation(observation: &Observation, budget: Budget) {
    let text = &observation.text;
    match budget {
        Budget::Bytes(most) => assert!(text.len() <= most, "over {most} bytes: {text}"),
        Budget::Tokens(most) => assert!(tokens::estimate(text) <= most, "over {most} tokens: {text}"),
        _ => assert!(budget.holds(text)),
    }
    check_elements(text);
    let form = serde_json::to_string(observation).expect("the JSON form can be written");
    serde_json::from_str::<&serde_json::value::RawValue>(&form).expect("the JSON form is JSON");
}

/// Reads the text as a model would: an element ends at the first tag that closes it, in any case.
fn check_elements(text: &str) {
    let lower = text.to_ascii_lowercase();
    let inside = lower.strip_prefix("<observation tool=\"").and_then(|it| it.strip_suffix("</observation>"));
    let mut rest = inside.unwrap_or_else(|| panic!("no frame: {text}"));
    let mut suffixes = Vec::new();
    loop {
        let (ours, element) = rest.split_once("\n<data").unwrap_or((rest, ""));
        let has_tag = |name| ours.contains(&format!("<{name}")) || ours.contains(&format!("</{name}"));
        assert!(!has_tag("data") && !has_tag("observation"), "a tag outside the elements: {text}");
        let Some(suffix_end) = element.find([' ', '>']) else { break };
        let suffix = &element[..suffix_end];
        let (data, after) =
            element.split_once(&format!("</data{suffix}>")).unwrap_or_else(|| panic!("left open: {text}"));
        assert!(data.ends_with('\n') && after.starts_with('\n'), "closed by the data: {text}");
        let imitates =
            ["<data", "</data", "<observation", "</observation"].iter().any(|it| data.contains(it));
        assert!(!imitates || !suffix.is_empty(), "a tag in a plain element: {text}");
        suffixes.push(suffix);
        rest = after;
    }
    assert!(suffixes.windows(2).all(|pair| pair[0] == pair[1]), "an element made by the data: {text}");
}
