//! Numbers as people write them, and the values in data that they may stand for.

use std::ops::RangeInclusive;

use super::prose::stem;

const CURRENCIES: &str = "dollar euro pound cent usd eur gbp chf cad aud inr franc rupee";
const TIME_UNITS: [(&str, f64); 6] = [
    ("ms millisecond", 0.001),
    ("s sec second", 1.0),
    ("m min minute", 60.0),
    ("h hr hour", 3600.0),
    ("d day", 86_400.0),
    ("week", 604_800.0),
];
const BYTE_UNITS: [&str; 4] = ["kb kib kilobyte", "mb mib megabyte", "gb gib gigabyte", "tb tib terabyte"];
const MULTIPLES: [(&str, f64); 3] = [("k thousand", 1e3), ("million", 1e6), ("bn billion", 1e9)];

/// A number in a note or an answer. Its sign is ignored, since "owes 20" reports -20.
#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// `1.234` has two readings. Each comes with the worth of its last digit.
    readings: Vec<(f64, f64)>,
    /// What data in another unit would be, for each 1 of this one.
    scales: Vec<f64>,
    is_approximate: bool,
    /// Whether it is whole and has no unit.
    pub may_be_count: bool,
    pub is_percentage: bool,
}

impl Number {
    /// Reads digits between the text before and after them.
    pub fn read(before: &str, digits: &str, after: &str) -> Self {
        let unit = after.trim_start_matches([' ', '-']);
        let word = unit.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
        let lower = word.to_lowercase();
        let is_among = |names: &str, word: &str| names.split(' ').any(|name| stem(name) == stem(word));
        let is = |names: &str| is_among(names, &lower);
        let previous = before.trim_end().rsplit(' ').next().unwrap_or_default().to_lowercase();
        let symbols = ['$', '€', '£', '¥', '₹'];

        let mut scales = Vec::new();
        if previous.ends_with(symbols)
            || unit.starts_with(symbols)
            || is(CURRENCIES)
            || is_among(CURRENCIES, &previous)
        {
            scales.push(100.0);
        }
        let is_percentage = unit.starts_with('%') || is("percent");
        if is_percentage {
            scales.push(0.01);
        }
        if is("kg kilogram km kilometre kilometer litre liter") {
            scales.push(1000.0);
        }
        if let Some((_, seconds)) = TIME_UNITS.iter().find(|(names, _)| is(names)) {
            // Data is kept in this unit or a finer one, or else in seconds.
            let finer = TIME_UNITS.iter().filter(|(_, other)| other <= seconds || *other == 1.0);
            scales.extend(finer.map(|(_, other)| seconds / other));
        }
        if let Some(power) = BYTE_UNITS.iter().position(|names| is(names)) {
            scales.extend(
                (1..=power as i32 + 1).flat_map(|power| [1000_f64.powi(power), 1024_f64.powi(power)]),
            );
        }
        let multiple = match word {
            "M" => Some(1e6),
            "B" => Some(1e9),
            _ => MULTIPLES.iter().find(|(names, _)| is(names)).map(|(_, multiple)| *multiple),
        };
        let readings = readings(digits);
        let is_whole = readings.first().is_some_and(|(_, step)| *step == 1.0);
        let may_be_count = is_whole && scales.is_empty() && multiple.is_none() && !previous.ends_with('#');
        if readings.first().is_some_and(|(_, step)| *step == 0.01) {
            scales.push(100.0);
        }
        scales.push(1.0);
        let multiplied: Vec<_> = scales.iter().filter_map(|scale| Some(scale * multiple?)).collect();
        scales.extend(multiplied);
        let vague = "about around roughly approximately nearly almost over under than";
        let previous = before.trim_end_matches(symbols).trim_end().rsplit(' ').next().unwrap_or_default();
        let is_approximate = previous.ends_with(['~', '≈']) || is_among(vague, &previous.to_lowercase());
        Self { readings, scales, is_approximate, may_be_count, is_percentage }
    }

    /// The likeliest reading.
    pub fn value(&self) -> f64 {
        self.readings.first().map_or(f64::NAN, |(value, _)| *value)
    }

    /// The values that would be written this way, after rounding or a change of unit.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<f64>> {
        self.readings.iter().flat_map(move |&(value, step)| {
            self.scales.iter().map(move |&scale| {
                let slack = match self.is_approximate {
                    true => (value * 0.1).max(step / 2.0),
                    // Rounding would let every small number pass as "$0", and 30 s as "1 minute".
                    false if step == 1.0 && scale > 1.0 && value < 10.0 => value * 0.05,
                    false => step * 0.500_001,
                };
                (value - slack) * scale..=(value + slack) * scale
            })
        })
    }

    /// Whether this is the value, rounded but in the same unit.
    pub fn is_exactly(&self, value: f64) -> bool {
        self.readings.iter().any(|(reading, step)| (reading - value).abs() <= step / 2.0)
    }

    pub fn stands_for(&self, value: f64) -> bool {
        self.ranges().any(|range| range.contains(&value))
    }
}

/// The values of digits with separators, in English and then in continental style, each with the worth
/// of its last digit.
pub fn readings(digits: &str) -> Vec<(f64, f64)> {
    let read = |(group, point): (char, char)| {
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let groups: Vec<_> = whole.split([group, ' ']).collect();
        let is_grouped =
            groups.len() == 1 || (groups[groups.len() - 1].len() == 3 && !whole.starts_with('0'));
        let value = format!("{}.{fraction}0", groups.concat()).parse().ok().filter(|_| is_grouped)?;
        Some((value, 1.0 / 10_f64.powi(fraction.len().min(300) as i32)))
    };
    let mut readings: Vec<_> = [(',', '.'), ('.', ',')].into_iter().filter_map(read).collect();
    readings.dedup();
    readings
}
