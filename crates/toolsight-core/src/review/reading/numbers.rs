//! Numbers as people write them, and the values in data that they may stand for.

use super::units::{CURRENCY, Unit};
use crate::review::prose::{stem, word_at};

const SYMBOLS: [char; 5] = ['$', '€', '£', '¥', '₹'];
const MULTIPLES: [(&str, f64); 3] = [("k thousand", 1e3), ("million", 1e6), ("bn billion", 1e9)];
const VAGUE: &str = "about around roughly approximately nearly almost over under than";

/// A number that the task or an observation gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    Plain(f64),
    /// One whose key names its unit.
    Measure(f64, Unit),
    /// A piece of a timestamp, which measures nothing.
    Piece(f64),
}

impl Known {
    pub fn new(value: f64, unit: Option<Unit>) -> Self {
        unit.map_or(Self::Plain(value), |unit| Self::Measure(value, unit))
    }
}

/// A number in a note or an answer. Its sign is ignored, since "owes 20" reports -20.
#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// `1.234` has two readings. Each comes with the worth of its last digit.
    readings: Vec<(f64, f64)>,
    /// What data that names no unit might be, for each 1 of this.
    scales: Vec<f64>,
    /// 1,000 for `3k`.
    multiple: Option<f64>,
    is_approximate: bool,
    /// Its unit, if that is beyond doubt.
    pub unit: Option<Unit>,
    /// Whether it is whole and has no unit.
    pub may_be_count: bool,
    pub is_percentage: bool,
    is_temperature: bool,
}

impl Number {
    /// Reads digits between the text before and after them.
    pub fn read(before: &str, digits: &str, after: &str) -> Self {
        let after = after.trim_start_matches([' ', '-']);
        let word = word_at(after);
        let lower = word.to_lowercase();
        let is_among = |names: &str, word: &str| names.split(' ').any(|name| stem(name) == stem(word));
        let last_word = |text: &str| text.trim_end().rsplit(' ').next().unwrap_or_default().to_lowercase();
        let previous = last_word(before);

        let is_money = previous.ends_with(SYMBOLS)
            || after.starts_with(SYMBOLS)
            || (previous.len() == 3 && Unit::named(&previous) == Some(CURRENCY));
        let unit = if is_money { Some(CURRENCY) } else { Unit::named(&lower) };
        let is_percentage = after.starts_with('%') || lower == "percent";
        let multiple = match word {
            "M" => Some(1e6),
            "B" => Some(1e9),
            _ => MULTIPLES.iter().find(|(names, _)| is_among(names, &lower)).map(|(_, multiple)| *multiple),
        };
        let readings = readings(digits);
        let step = readings.first().map(|(_, step)| *step);
        let may_be_count = step == Some(1.0)
            && unit.is_none()
            && !is_percentage
            && multiple.is_none()
            && !previous.ends_with('#');

        let mut scales = vec![1.0];
        scales.extend(unit.iter().flat_map(|unit| unit.usual_in_data().flat_map(|it| unit.ratios_to(it))));
        scales.extend(is_percentage.then_some(0.01));
        scales.extend((step == Some(0.01)).then_some(100.0));
        scales.dedup();
        let lead = last_word(before.trim_end_matches(SYMBOLS));
        let is_approximate = lead.ends_with(['~', '≈']) || is_among(VAGUE, &lead);
        // The m of "5m" may be minutes, metres or millions.
        let unit = unit.filter(|_| is_money || lower != "m");
        let is_temperature = after.starts_with('°') || lower == "degrees";
        Self { readings, scales, multiple, is_approximate, unit, may_be_count, is_percentage, is_temperature }
    }

    /// The likeliest reading.
    pub fn value(&self) -> f64 {
        self.readings.first().map_or(f64::NAN, |(value, _)| *value)
    }

    /// Whether this is the value, rounded but in the same unit.
    pub fn is_exactly(&self, value: f64) -> bool {
        self.readings.iter().any(|(reading, step)| (reading - value).abs() <= step / 2.0)
    }

    /// Whether a known number would be written this way, after rounding or a change of unit.
    pub fn reports(&self, known: &Known) -> bool {
        match (*known, self.unit) {
            (Known::Piece(_), Some(_)) => false,
            (Known::Measure(value, theirs), Some(own)) if theirs.dimension == own.dimension => {
                self.is_scaled(value, &own.ratios_to(theirs))
            }
            (Known::Plain(value), _) if self.is_temperature => {
                let converted = [value, value * 1.8 + 32.0, (value - 32.0) / 1.8];
                converted.into_iter().any(|value| self.is_scaled(value.abs(), &[1.0]))
            }
            (Known::Plain(value) | Known::Measure(value, _) | Known::Piece(value), _) => {
                self.is_scaled(value, &self.scales)
            }
        }
    }

    fn is_scaled(&self, known: f64, scales: &[f64]) -> bool {
        let multiplied = scales.iter().filter_map(|scale| Some(scale * self.multiple?));
        scales.iter().copied().chain(multiplied).any(|scale| {
            self.readings.iter().any(|&(value, step)| {
                let slack = match self.is_approximate {
                    true => (value * 0.1).max(step / 2.0),
                    // Rounding would let every small number pass as "$0", and 30 s as "1 minute".
                    false if step == 1.0 && scale > 1.0 && value < 10.0 => value * 0.05,
                    false => step * 0.500_001,
                };
                (known / scale - value).abs() <= slack
            })
        })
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
