//! What the task and the observations contain.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::derived::{Derived, pairs, shares_of};
use super::numbers::{Known, Number, readings};
use super::units::{Dimension, MINUTE, Unit};
use super::values::{Date, Mention, Value, moments_in};
use crate::Observation;
use crate::review::prose::{holds_whole, pattern, word_at, words};

/// Arithmetic among more of an answer's numbers than this would explain almost any number.
const MOST_OPERANDS: usize = 12;
/// Unix times from 2001 to 2100.
const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4.1e9;
const DAY_MINUTES: u32 = 24 * 60;
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety hundred";

/// The value of a small number that is spelled out.
pub fn number_word(word: &str) -> Option<usize> {
    let place = |words: &str| words.split(' ').position(|known| known.eq_ignore_ascii_case(word));
    place(NUMBER_WORDS).or_else(|| Some(30 + 10 * place(TENS)?))
}

#[derive(Debug, Default)]
pub struct Sources {
    /// All of the text, in lower case.
    text: String,
    /// Its letters and digits alone, for quotations and ids whose punctuation was changed.
    letters: String,
    numbers: Vec<Known>,
    dates: HashSet<Date>,
    times: HashSet<u32>,
    /// In minutes.
    durations: HashSet<u32>,
    derived: Derived,
    /// No count of what was shown can be above this.
    largest_count: Option<usize>,
    calls: usize,
}

impl Sources {
    pub fn of(task: &str, observations: &[Observation]) -> Self {
        let mut sources = Self::default();
        sources.add_text(task);
        let mut items = None;
        for observation in observations {
            sources.add_text(&unescaped(&observation.text));
            sources.add_text(&unescaped(observation.arguments.as_str()));
            sources.add_text(observation.timestamp.get(..10).unwrap_or_default());
            if let Some(counts) = &observation.counts {
                let known = [counts.total, counts.returned, counts.shown].into_iter().flatten();
                let rest = known.clone().filter_map(|count| counts.total?.checked_sub(count));
                known.chain(rest).for_each(|count| sources.derived.add_count(count));
            }
            if observation.ok || observation.status == crate::Status::NotFound {
                let count = observation.data.as_ref().map_or(0, |data| sources.derived.add_data(data.node()));
                *items.get_or_insert(0) += count.max(1);
            }
        }
        sources.largest_count = items;
        sources.calls = observations.len();
        sources.derived.add_spans(sources.dates.iter().copied(), sources.times.iter().copied());
        sources
    }

    fn add_numbers(&mut self, text: &str) {
        static NUMBER: LazyLock<Regex> = pattern!(
            r#"(?:(?-u:\b)(?<key>[A-Za-z_]+)"?[:=] ?"?-?)?"#,
            r"(?<digits>[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]{1,2}(?-u:\b))?)",
            r"(?<date>-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.]+(?:[+-][0-9:]{5})?)?)?",
        );
        for found in NUMBER.captures_iter(text) {
            if found.name("date").is_some() {
                let pieces = found[0].split(|it: char| !it.is_ascii_digit());
                self.numbers.extend(pieces.filter_map(|piece| piece.parse().ok()).map(Known::Piece));
                continue;
            }
            let (digits, unit) =
                (&found["digits"], found.name("key").and_then(|it| Unit::of_key(it.as_str())));
            // A comma may also stand between the numbers of a list or a row.
            let listed = digits.split(',').filter_map(|part| part.parse().ok());
            let grouped = if digits.contains(',') { readings(digits) } else { Vec::new() };
            for number in listed.chain(grouped.into_iter().map(|(value, _)| value)) {
                self.numbers.push(Known::new(number, unit));
                self.add_unix_time(number);
                let named = || Unit::named(&word_at(&text[found.get_match().end()..]).to_lowercase());
                if let Some(unit) = unit.or_else(named).filter(|unit| unit.dimension == Dimension::Time) {
                    self.derived.add(number, Some(unit));
                    self.durations.insert((number * unit.worth / MINUTE.worth) as u32);
                }
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        self.add_numbers(text);
        for moment in moments_in(text) {
            match moment {
                Value::Date(dates) => self.dates.extend(dates),
                Value::Time(times) => self.times.extend(times),
                _ => {}
            }
        }
        let lower = text.to_lowercase();
        let spelled = lower.split(|it: char| !it.is_alphabetic()).filter_map(number_word);
        self.numbers.extend(spelled.map(|number| Known::Plain(number as f64)));
        self.letters.extend(lower.chars().filter(|it| it.is_alphanumeric()));
        self.text.extend([&lower, "\n"]);
    }

    fn add_unix_time(&mut self, number: f64) {
        let seconds = [number, number / 1e3].into_iter().find(|seconds| UNIX_SECONDS.contains(seconds));
        let Some(moment) = seconds.and_then(|it| jiff::Timestamp::from_second(it as i64).ok()) else {
            return;
        };
        let time = jiff::tz::Offset::UTC.to_datetime(moment);
        let (year, month, day) = (time.year() as u32, time.month() as u32, time.day() as u32);
        self.dates.insert(Date { year: Some(year), month, day: Some(day) });
        self.times.insert(time.hour() as u32 * 60 + time.minute() as u32);
        self.numbers.push(Known::Piece(year.into()));
    }

    /// The mentions that nothing here accounts for.
    pub fn unsupported<'a, 'm>(&self, mentions: &'a [Mention<'m>]) -> Vec<&'a Mention<'m>> {
        let (supported, mut rest): (Vec<_>, Vec<_>) = mentions.iter().partition(|it| self.supports(it));
        let mut operands: Vec<_> = supported.iter().filter_map(|it| Some(number_of(it)?.value())).collect();
        operands.truncate(MOST_OPERANDS);
        rest.retain(|mention| {
            let Some(number) = number_of(mention).filter(|it| follows_from(it, &operands)) else {
                return true;
            };
            if operands.len() < MOST_OPERANDS {
                operands.push(number.value());
            }
            false
        });
        rest
    }

    fn supports(&self, mention: &Mention<'_>) -> bool {
        let is_reworded = match &mention.value {
            Value::Number(number) => {
                let is_count = self.largest_count.is_some_and(|largest| number.value() <= largest as f64)
                    || (1.0..=self.calls as f64).contains(&number.value());
                let is_known = self.states(number) || self.derived.explains(number);
                if number.unit.is_some() {
                    return is_known || self.holds_with_unit(mention);
                }
                is_known || (number.may_be_count && is_count)
            }
            Value::Name => false,
            Value::Date(readings) => {
                readings.iter().any(|date| self.dates.iter().any(|&known| date.agrees_with(known)))
            }
            Value::Time(readings) => readings.iter().any(|time| self.has_time(*time)),
            Value::Quotation => {
                let pieces = mention.text.split(['…', '[', ']']).flat_map(|piece| piece.split("..."));
                pieces.map(|piece| words(piece).concat()).all(|piece| self.letters.contains(&piece))
            }
        };
        is_reworded || self.holds_name(mention.text) || holds_whole(&self.text, &mention.token.to_lowercase())
    }

    /// Whether the number itself is written somewhere, in whatever format.
    pub fn states(&self, number: &Number) -> bool {
        self.numbers.iter().any(|known| number.reports(known))
    }

    pub fn has_sum(&self, number: &Number) -> bool {
        self.derived.has_sum(number)
    }

    /// Whether a time of day is a known one, or lies a known duration before or after one.
    fn has_time(&self, time: u32) -> bool {
        let is_apart = |known: &u32| {
            let gap = known.abs_diff(time);
            [gap, DAY_MINUTES.saturating_sub(gap)].iter().any(|gap| self.durations.contains(gap))
        };
        self.times.contains(&time) || (self.times.len() <= MOST_OPERANDS && self.times.iter().any(is_apart))
    }

    /// Whether a measure is copied as it stands. Bare digits are not enough: they leave out the unit.
    fn holds_with_unit(&self, mention: &Mention<'_>) -> bool {
        let is_bare = mention.token.trim_matches(['(', ')', '.', ',', ';', '"']).parse::<f64>().is_ok();
        !is_bare && holds_whole(&self.text, &mention.token.to_lowercase())
    }

    fn holds_name(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let bare = name.trim_start_matches(['v', '$', '€', '£', '¥', '₹']).trim_end_matches('/');
        if holds_whole(&self.text, &name) || holds_whole(&self.text, bare) {
            return true;
        }
        // A shortened hash, a regrouped phone number, "LH441" for LH 441, or "order-512" for order 512.
        let parts = words(&name);
        let is_labelled = matches!(&parts[..], [label, _] if label.chars().all(char::is_alphabetic))
            && name.contains('-')
            && parts.iter().all(|part| holds_whole(&self.text, part));
        let joined = parts.concat();
        let is_digits = joined.len() >= 7 && joined.chars().all(|it| it.is_ascii_hexdigit());
        let is_respaced = joined.len() >= 4 && holds_whole(&self.text, &spaced(&joined));
        is_labelled || is_respaced || (is_digits && self.letters.contains(&joined))
    }
}

/// A code with a space between its letters and its digits.
fn spaced(code: &str) -> String {
    let (letters, rest) = code.split_at(code.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
    format!("{letters} {rest}")
}

fn number_of<'a>(mention: &'a Mention<'_>) -> Option<&'a Number> {
    match &mention.value {
        Value::Number(number) => Some(number),
        _ => None,
    }
}

/// Whether a number is a sum, difference, product or share of numbers that the same text gives.
fn follows_from(number: &Number, operands: &[f64]) -> bool {
    let of_pair = |(a, b): (f64, f64)| {
        let shares = shares_of(a, b).into_iter().filter(|_| number.is_percentage);
        // A tax, or a price for each. Rounded, these would explain too many counts.
        let rates = [a * b / 100.0, a.max(b) / a.min(b)].into_iter().filter(|_| !number.may_be_count);
        [a + b, (a - b).abs(), a * b].into_iter().chain(shares).chain(rates).any(|it| number.is_exactly(it))
    };
    let is_remainder = number.is_percentage && operands.iter().any(|share| number.is_exactly(100.0 - share));
    is_remainder
        || (operands.len() > 2 && number.is_exactly(operands.iter().sum()))
        || pairs(operands).any(of_pair)
}

/// The text with JSON's escapes read, as a model reads them.
fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = pattern!(r#"(?:\\u[0-9a-fA-F]{4})+|\\[nrt"/\\]"#);
    let read = |found: &regex::Captures<'_>| {
        serde_json::from_str::<String>(&format!("\"{}\"", &found[0])).unwrap_or_default()
    };
    ESCAPE.replace_all(text, read).into_owned()
}
