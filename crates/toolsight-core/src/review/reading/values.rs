//! Finds a value that an answer cannot have read or worked out.
//!
//! Most numbers, dates and quoted words in real answers are counted, converted or reworded, so they are left alone.

use std::cell::OnceCell;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Finding, FindingKind};
use crate::review::prose::{is_suggestion, pattern};
use crate::{Observation, quoted};

/// Arithmetic among more numbers than this could give almost any amount.
const MOST_OPERANDS: usize = 8;

static VALUE: LazyLock<Regex> = pattern!(
    r"(?:^|[^\w/.+-])(?<address>[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b)|(?:^|[ (#])(?<digits>[0-9]{7,})(?:$|[ ,)]|\.$)|",
    r"(?<vague>(?i:about|around|roughly|nearly|almost|over|under|than) |[~≈])?",
    r"(?<amount>[$€£][0-9]+(?:,[0-9]{3})*(?:\.[0-9]{2})?)(?<more>\w|[.,][0-9]| (?:thousand|million|billion))?",
);
/// A long number in any other sentence may be a size or a sum.
static NAMES_AN_ID: LazyLock<Regex> =
    pattern!(r"(?i)\b(?:number|id|phone|call|card|code|reference|account)\b");
static NUMBER: LazyLock<Regex> =
    pattern!(r#"(?<cents>(?i:cents)"?[:=] ?)?(?<number>[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)"#);

pub fn check<'a>(sentences: &[&'a str], task: &str, observations: &[Observation]) -> Vec<Finding> {
    let known = OnceCell::new();
    let known = || known.get_or_init(|| known_text(task, observations));
    let unsupported = |found: Captures<'_>| {
        let value = ["address", "digits", "amount"].iter().find_map(|name| found.name(name))?.as_str();
        let is_supported = match amount_in(&found) {
            Some(amount) => may_follow_from(amount, known()),
            // A long number may have been regrouped, as phone numbers are.
            None if found.name("digits").is_some() => {
                known().replace(|it: char| !it.is_ascii_digit(), "").contains(value)
            }
            None => found.name("amount").is_some() || known().contains(&value.to_lowercase()),
        };
        (!is_supported).then(|| Finding {
            kind: FindingKind::UnsupportedValue,
            value: value.to_owned(),
            message: format!("{} is in neither the task nor any observation.", quoted(value)),
            observation: None,
        })
    };
    let statements = sentences.iter().filter(|sentence| !is_suggestion(sentence));
    let values_in = |sentence: &&'a str| {
        let has_id = NAMES_AN_ID.is_match(sentence);
        VALUE.captures_iter(sentence).filter(move |found| has_id || found.name("digits").is_none())
    };
    statements.flat_map(values_in).filter_map(unsupported).collect()
}

/// An exact amount of money, as it was written and as a number.
#[derive(Clone, Copy)]
pub struct Amount<'a> {
    pub text: &'a str,
    value: f64,
}

impl Amount<'_> {
    /// Whether a number would be written this way, after rounding.
    pub fn is(self, number: f64) -> bool {
        (self.value - number).abs() <= if self.text.contains('.') { 0.0051 } else { 0.5 }
    }
}

pub fn amounts(sentence: &str) -> impl Iterator<Item = Amount<'_>> {
    VALUE.captures_iter(sentence).filter_map(|found| amount_in(&found))
}

fn amount_in<'a>(found: &Captures<'a>) -> Option<Amount<'a>> {
    let text =
        found.name("amount").filter(|_| found.name("vague").or(found.name("more")).is_none())?.as_str();
    Some(Amount { text, value: text.replace(['$', '€', '£', ','], "").parse().ok()? })
}

/// All that the model was given, in lower case, without the ids of our own tags.
fn known_text(task: &str, observations: &[Observation]) -> String {
    let texts = observations.iter().map(|it| format!("{}\n{}", it.arguments, it.text.replace(&it.id, "")));
    texts.chain([task.to_owned()]).collect::<Vec<_>>().join("\n").to_lowercase()
}

/// Whether an amount is one of the text's numbers, a sum of some, or one step of arithmetic away from two.
fn may_follow_from(amount: Amount<'_>, text: &str) -> bool {
    let numbers = NUMBER.captures_iter(text).take(MOST_OPERANDS + 1).map(|found| {
        let number: f64 = found["number"].replace(',', "").parse().unwrap_or_default();
        // A whole number may be in cents without saying so.
        let in_cents = if found["number"].contains('.') { number } else { number / 100.0 };
        [if found.name("cents").is_some() { in_cents } else { number }, in_cents]
    });
    let numbers: Vec<[f64; 2]> = numbers.collect();
    if numbers.len() > MOST_OPERANDS || amount.is(0.0) {
        return true;
    }
    let is_sum = |chosen: usize, scale: usize| {
        let terms = numbers.iter().enumerate().filter(|(place, _)| chosen >> place & 1 == 1);
        amount.is(terms.map(|(_, number)| number[scale]).sum())
    };
    let is_step = |(place, first): (usize, &[f64; 2])| {
        let pairs = first.iter().flat_map(|a| numbers[..place].as_flattened().iter().map(move |b| (a, b)));
        pairs
            .flat_map(|(a, b)| [(a - b).abs(), a * b, a / b, b / a, a + a * b, b + a * b])
            .any(|it| amount.is(it))
    };
    (1..1 << numbers.len()).any(|chosen| is_sum(chosen, 0) || is_sum(chosen, 1))
        || numbers.iter().enumerate().any(is_step)
}
