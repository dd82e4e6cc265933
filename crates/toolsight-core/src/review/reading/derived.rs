//! The numbers that follow from data by the arithmetic that a reader does without showing it.

use std::collections::{BTreeMap, BTreeSet};

use super::numbers::{Known, Number};
use super::units::{DAY, Dimension, HOUR, MINUTE, SECOND, Unit};
use super::values::Date;
use crate::json::{Kind, Node};
use crate::review::prose::words;

/// How deep in data a list is looked for.
const DEEPEST_LIST: usize = 6;
/// Arithmetic among more values than this would explain almost any number.
const MOST_PAIRED: usize = 6;
/// Nobody adds up parts of a longer list unaided.
const LONGEST_GROUPED: usize = 100;
const QUANTITIES: [&str; 6] = ["quantity", "qty", "units", "hours", "nights", "shares"];

/// The sum and the count of the numbers under a key, in all records (`""`) or in a group of them.
type Columns = BTreeMap<(String, String), (f64, f64)>;

#[derive(Debug, Default)]
pub struct Derived {
    values: Vec<Known>,
    /// Parts of a whole, in per cent.
    shares: Vec<f64>,
    across_results: Columns,
}

impl Derived {
    pub fn explains(&self, number: &Number) -> bool {
        self.values.iter().any(|known| number.reports(known))
            || (number.is_percentage && self.shares.iter().any(|share| number.is_exactly(*share)))
    }

    /// Whether a number is the sum of a whole column of several values.
    pub fn has_sum(&self, number: &Number) -> bool {
        self.across_results.iter().any(|((key, group), &(sum, count))| {
            group.is_empty() && count > 1.0 && number.reports(&Known::new(sum.abs(), Unit::of_key(key)))
        })
    }

    pub fn add_count(&mut self, count: u64) {
        self.values.push(Known::Plain(count as f64));
    }

    /// Adds the sums and means of a result's columns, and returns how many items or lines it has.
    pub fn add_data(&mut self, data: Node<'_>) -> usize {
        let mut columns = Columns::new();
        let count = self.survey(data, "", 0, &mut columns);
        for (column, (sum, count)) in columns {
            let unit = Unit::of_key(&column.0);
            let (all, all_count) = self.across_results.entry(column).or_default();
            (*all, *all_count) = (*all + sum, *all_count + count);
            for value in [sum, sum / count, *all, *all / *all_count] {
                self.add(value, unit);
            }
        }
        count
    }

    /// Adds the time between each two of a few dates, and of a few times of day.
    pub fn add_spans(&mut self, dates: impl Iterator<Item = Date>, minutes: impl Iterator<Item = u32>) {
        let days: Vec<_> = dates.filter_map(Date::day_number).collect::<BTreeSet<_>>().into_iter().collect();
        let minutes: Vec<_> = minutes.map(i64::from).collect();
        for (points, unit) in [(days, DAY), (minutes, MINUTE)] {
            for (a, b) in pairs(&points).filter(|_| points.len() <= MOST_PAIRED) {
                self.add((a - b) as f64, Some(unit));
            }
        }
    }

    /// Adds a value. A duration also comes in the pieces of "3 days and 4 hours".
    pub fn add(&mut self, value: f64, unit: Option<Unit>) {
        self.values.push(Known::new(value.abs(), unit));
        let Some(unit) = unit.filter(|unit| unit.dimension == Dimension::Time) else { return };
        let seconds = value.abs() * unit.worth;
        for (piece, in_next) in [(DAY, 7.0), (HOUR, 24.0), (MINUTE, 60.0), (SECOND, 60.0)] {
            let whole = (seconds / piece.worth).floor();
            let pieces = [whole, whole % in_next].into_iter().filter(|count| *count > 0.0);
            self.values.extend(pieces.map(|count| Known::Measure(count, piece)));
        }
    }

    fn survey(&mut self, node: Node<'_>, key: &str, depth: usize, columns: &mut Columns) -> usize {
        match node.kind() {
            _ if depth > DEEPEST_LIST => 0,
            Kind::Array => {
                if node.items().nth(LONGEST_GROUPED).is_none() {
                    self.add_groups(node, columns);
                }
                node.items().map(|item| self.survey(item, key, depth + 1, columns).max(1)).sum()
            }
            Kind::Object => {
                if depth == 0 {
                    self.add_pairs(node);
                }
                let inner = node.entries().map(|(key, value)| self.survey(value, &key, depth + 1, columns));
                let inner: usize = inner.sum();
                if depth == 0 { inner.max(node.entries().count()) } else { inner }
            }
            _ => {
                if let Some(number) = number_in(node) {
                    count_in(columns, key, "", number);
                }
                if depth == 0 { node.to_text().split(['\n', ',']).count() } else { 0 }
            }
        }
    }

    /// Adds what a record's few numbers come to in twos: what is used of a limit, and what is left.
    fn add_pairs(&mut self, record: Node<'_>) {
        let fields = numbers_of(record);
        let fields: Vec<_> = fields.iter().map(|(key, value)| (*value, Unit::of_key(key))).collect();
        for ((a, unit), (b, other)) in pairs(&fields).filter(|_| fields.len() <= MOST_PAIRED) {
            if unit == other {
                self.add(a + b, unit);
                self.add(a - b, unit);
                self.shares.extend(shares_of(a, b).into_iter().chain([a, b].map(|it| 100.0 * it / (a + b))));
            }
        }
    }

    /// Counts the records that share a value, such as the unpaid ones, and prices times quantities.
    fn add_groups(&mut self, list: Node<'_>, columns: &mut Columns) {
        let mut sizes = BTreeMap::<String, f64>::new();
        for record in list.items() {
            let numbers = numbers_of(record);
            let is_label = |value: &Node<'_>| matches!(value.kind(), Kind::String | Kind::Bool);
            for (key, label) in record.entries().filter(|(_, value)| is_label(value)) {
                let group = format!("{key}={}", label.raw());
                numbers.iter().for_each(|(key, number)| count_in(columns, key, &group, *number));
                *sizes.entry(group).or_default() += 1.0;
            }
            let is_quantity = |key: &str| words(key).iter().any(|word| QUANTITIES.contains(&word.as_str()));
            let Some((_, quantity)) = numbers.iter().find(|(key, _)| is_quantity(key)) else { continue };
            for (key, price) in numbers.iter().filter(|(key, _)| !is_quantity(key)) {
                self.add(price * quantity, Unit::of_key(key));
                count_in(columns, key, "times quantity", price * quantity);
            }
        }
        let length = list.items().count() as f64;
        self.shares.extend(sizes.values().map(|size| 100.0 * size / length));
    }
}

/// The smaller number as a share of the larger, and the change from either to the other, in per cent.
pub fn shares_of(a: f64, b: f64) -> [f64; 3] {
    let (low, high) = (a.min(b), a.max(b));
    [low / high, (high - low) / high, (high - low) / low].map(|share| 100.0 * share)
}

pub fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().enumerate().flat_map(|(index, &a)| values[..index].iter().map(move |&b| (a, b)))
}

fn count_in(columns: &mut Columns, key: &str, group: &str, number: f64) {
    let (sum, count) = columns.entry((key.to_owned(), group.to_owned())).or_default();
    (*sum, *count) = (*sum + number, *count + 1.0);
}

fn number_in(node: Node<'_>) -> Option<f64> {
    let is_scalar = matches!(node.kind(), Kind::Number | Kind::String);
    is_scalar.then(|| node.to_text().parse().ok().filter(|number: &f64| number.is_finite()))?
}

/// A record's numbers, without its ids.
fn numbers_of(record: Node<'_>) -> Vec<(String, f64)> {
    let is_id = |key: &str| words(key).last().is_some_and(|word| word == "id" || word == "number");
    let numbers = record.entries().filter_map(|(key, value)| Some((key.to_string(), number_in(value)?)));
    numbers.filter(|(key, _)| !is_id(key)).take(2 * MOST_PAIRED).collect()
}
