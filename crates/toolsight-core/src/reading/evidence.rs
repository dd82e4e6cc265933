//! What the task and the observations contain, and what follows from it by simple arithmetic.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::numbers::{Number, readings};
use super::prose::{holds_whole, pattern, words};
use super::values::{Date, Mention, Value, moments_in};
use crate::Observation;
use crate::json::{Kind, Node};

/// How deep in data a list is looked for.
const DEEPEST_LIST: usize = 6;
/// Arithmetic among more of an answer's numbers than this would explain almost any number.
const MOST_OPERANDS: usize = 12;
/// Unix times from 2001 to 2100.
const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4.1e9;
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen twenty";
const TENS: &str = "thirty forty fifty sixty seventy eighty ninety hundred";

/// The value of a small number that is spelled out.
pub fn number_word(word: &str) -> Option<usize> {
    let place = |words: &str| words.split(' ').position(|known| known.eq_ignore_ascii_case(word));
    place(NUMBER_WORDS).or_else(|| Some(30 + 10 * place(TENS)?))
}

#[derive(Debug, Default)]
pub struct Evidence {
    /// All of the text, in lower case.
    text: String,
    /// Its letters and digits alone, for quotations and ids whose punctuation was changed.
    letters: String,
    /// Sorted.
    numbers: Vec<f64>,
    dates: HashSet<Date>,
    times: HashSet<u32>,
    /// The sums and means of the lists' fields, and what is left of each partial list.
    derived: Vec<f64>,
    /// No count of what was shown can be above this.
    largest_count: Option<usize>,
    calls: usize,
}

/// The sum and the count of the numbers under each key.
type Columns = BTreeMap<String, (f64, f64)>;

impl Evidence {
    pub fn of(task: &str, observations: &[Observation]) -> Self {
        let mut evidence = Self::default();
        evidence.add_text(task);
        let mut across_pages = Columns::new();
        let mut items = None;
        for observation in observations {
            evidence.add_text(&unescaped(&observation.text));
            evidence.add_text(&unescaped(observation.arguments.as_str()));
            evidence.add_text(observation.timestamp.get(..10).unwrap_or_default());
            if let Some(counts) = &observation.counts {
                let known = [counts.total, counts.returned, counts.shown].into_iter().flatten();
                let rest = known.clone().filter_map(|count| counts.total?.checked_sub(count));
                evidence.derived.extend(known.chain(rest).map(|count| count as f64));
            }
            if observation.ok || observation.status == crate::Status::NotFound {
                let mut columns = Columns::new();
                let count =
                    observation.data.as_ref().map_or(0, |data| survey(data.node(), "", 0, &mut columns));
                *items.get_or_insert(0) += count.max(1);
                for (key, (sum, count)) in columns {
                    let (all, all_count) = across_pages.entry(key).or_default();
                    (*all, *all_count) = (*all + sum, *all_count + count);
                    evidence.derived.extend([sum, sum / count, *all, *all / *all_count].map(f64::abs));
                }
            }
        }
        evidence.largest_count = items;
        evidence.calls = observations.len();
        evidence.numbers.sort_by(f64::total_cmp);
        evidence.numbers.dedup();
        evidence
    }

    fn add_text(&mut self, text: &str) {
        static DIGITS: LazyLock<Regex> = pattern!(r"[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]{1,2}(?-u:\b))?");
        for digits in DIGITS.find_iter(text).map(|found| found.as_str()) {
            // A comma may also stand between the numbers of a list or a row.
            let listed = digits.split(',').filter_map(|part| part.parse().ok());
            let grouped = if digits.contains(',') { readings(digits) } else { Vec::new() };
            for number in listed.chain(grouped.into_iter().map(|(value, _)| value)) {
                self.numbers.push(number);
                self.add_unix_time(number);
            }
        }
        for moment in moments_in(text) {
            match moment {
                Value::Date(dates) => self.dates.extend(dates),
                Value::Time(times) => self.times.extend(times),
                _ => {}
            }
        }
        let lower = text.to_lowercase();
        let spelled = lower.split(|it: char| !it.is_alphabetic()).filter_map(number_word);
        self.numbers.extend(spelled.map(|number| number as f64));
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
        self.numbers.push(year.into());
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
                self.states(number)
                    || (number.may_be_count && is_count)
                    || self.derived.iter().any(|&value| number.stands_for(value))
            }
            Value::Name => false,
            Value::Date(readings) => {
                readings.iter().any(|date| self.dates.iter().any(|&known| date.agrees_with(known)))
            }
            Value::Time(readings) => readings.iter().any(|time| self.times.contains(time)),
            Value::Quotation => {
                let pieces = mention.text.split(['…', '[', ']']).flat_map(|piece| piece.split("..."));
                pieces.map(|piece| words(piece).concat()).all(|piece| self.letters.contains(&piece))
            }
        };
        is_reworded || self.holds_name(mention.text) || holds_whole(&self.text, &mention.token.to_lowercase())
    }

    /// Whether the number itself is written somewhere, in whatever format.
    pub fn states(&self, number: &Number) -> bool {
        number.ranges().any(|range| {
            let first = self.numbers.partition_point(|known| known < range.start());
            self.numbers.get(first).is_some_and(|known| range.contains(known))
        })
    }

    fn holds_name(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        let bare = name.trim_start_matches(['v', '$', '€', '£', '¥', '₹']).trim_end_matches('/');
        if holds_whole(&self.text, &name) || holds_whole(&self.text, bare) {
            return true;
        }
        // A shortened hash, a regrouped phone number, or "order-512" for order 512.
        let parts = words(&name);
        let is_labelled = matches!(&parts[..], [label, _] if label.chars().all(char::is_alphabetic))
            && name.contains('-')
            && parts.iter().all(|part| holds_whole(&self.text, part));
        let joined = parts.concat();
        let is_digits = joined.len() >= 7 && joined.chars().all(|it| it.is_ascii_hexdigit());
        is_labelled || (is_digits && self.letters.contains(&joined))
    }
}

fn number_of<'a>(mention: &'a Mention<'_>) -> Option<&'a Number> {
    match &mention.value {
        Value::Number(number) => Some(number),
        _ => None,
    }
}

/// Whether a number is a sum, difference, product or share of numbers that the same text gives.
fn follows_from(number: &Number, operands: &[f64]) -> bool {
    let is = |value: f64| number.stands_for(value);
    let pairs =
        operands.iter().enumerate().flat_map(|(index, &a)| operands[..index].iter().map(move |&b| (a, b)));
    let of_pair = |(a, b): (f64, f64)| {
        let (low, high) = (a.min(b), a.max(b));
        let is_share =
            number.is_percentage && [low / high, (high - low) / high, (high - low) / low].into_iter().any(is);
        is_share || [a + b, high - low, a * b].into_iter().any(|value| number.is_exactly(value))
    };
    let is_remainder = number.is_percentage && operands.iter().any(|share| number.is_exactly(100.0 - share));
    is_remainder
        || (operands.len() > 2 && number.is_exactly(operands.iter().sum()))
        || pairs.into_iter().any(of_pair)
}

/// Adds up the numbers in data by key, and returns how many items or lines it has.
fn survey(node: Node<'_>, key: &str, depth: usize, columns: &mut Columns) -> usize {
    match node.kind() {
        _ if depth > DEEPEST_LIST => 0,
        Kind::Array => node.items().map(|item| survey(item, key, depth + 1, columns).max(1)).sum(),
        Kind::Object => {
            let inner: usize =
                node.entries().map(|(key, value)| survey(value, &key, depth + 1, columns)).sum();
            if depth == 0 { inner.max(node.entries().count()) } else { inner }
        }
        _ => {
            let text = node.to_text();
            if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
                let (sum, count) = columns.entry(key.to_owned()).or_default();
                (*sum, *count) = (*sum + number, *count + 1.0);
            }
            if depth == 0 { text.split(['\n', ',']).count() } else { 0 }
        }
    }
}

/// The text with JSON's escapes read, as a model reads them.
fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = pattern!(r#"(?:\\u[0-9a-fA-F]{4})+|\\[nrt"/\\]"#);
    let read = |found: &regex::Captures<'_>| {
        serde_json::from_str::<String>(&format!("\"{}\"", &found[0])).unwrap_or_default()
    };
    ESCAPE.replace_all(text, read).into_owned()
}
