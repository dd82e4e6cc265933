//! The range of a numeric field, and the values far outside it.

use super::tally::Finding;
use crate::fit::document::Record;

/// How many values are kept at each end.
const EXTREMES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Extreme<'a> {
    value: f64,
    pub text: &'a str,
    pub record: Record<'a>,
}

/// The largest values, or with their signs changed the smallest, in no order.
#[derive(Debug, Default)]
struct End<'a> {
    kept: Vec<Extreme<'a>>,
    /// The place of the least extreme one, once there are enough.
    innermost: usize,
}

impl<'a> End<'a> {
    fn add(&mut self, extreme: Extreme<'a>) {
        if self.kept.len() < EXTREMES {
            self.kept.push(extreme);
        } else if extreme.value > self.kept[self.innermost].value {
            self.kept[self.innermost] = extreme;
        } else {
            return;
        }
        let inner = |best: usize, place: usize| {
            if self.kept[place].value < self.kept[best].value { place } else { best }
        };
        self.innermost = (0..self.kept.len()).fold(0, inner);
    }

    /// The most extreme first.
    fn sorted(&self) -> Vec<Extreme<'a>> {
        let mut sorted = self.kept.clone();
        sorted.sort_by(|a, b| b.value.total_cmp(&a.value).then(a.record.index.cmp(&b.record.index)));
        sorted
    }
}

#[derive(Debug, Default)]
pub(super) struct Numbers<'a> {
    count: usize,
    /// Sums of the distances from the first value, which keeps their precision for values like timestamps.
    origin: f64,
    sum: f64,
    sum_of_squares: f64,
    /// Whether an integer was too long for a float, so that the order is not certain.
    is_inexact: bool,
    high: End<'a>,
    low: End<'a>,
}

impl<'a> Numbers<'a> {
    pub fn add(&mut self, text: &'a str, record: Record<'a>) {
        let Ok(value) = text.parse::<f64>() else { return };
        self.is_inexact |= value.abs() > 2f64.powi(53) && !text.contains(['e', 'E']);
        if self.count == 0 {
            self.origin = value;
        }
        self.count += 1;
        self.sum += value - self.origin;
        self.sum_of_squares += (value - self.origin).powi(2);
        self.high.add(Extreme { value, text, record });
        self.low.add(Extreme { value: -value, text, record });
    }

    /// The least and the greatest.
    pub fn range(&self) -> Option<[Extreme<'a>; 2]> {
        Some([*self.low.sorted().first()?, *self.high.sorted().first()?]).filter(|_| !self.is_inexact)
    }

    /// Values far beyond the rest, or on the other side of zero from it.
    pub fn findings(&self) -> Vec<Finding<'a>> {
        let Some(depth) = (self.count / 4).min(EXTREMES).checked_sub(1) else { return Vec::new() };
        let (high, low) = (self.high.sorted(), self.low.sorted());
        let spread = high[depth].value + low[depth].value;
        let shift = self.sum / self.count as f64;
        let deviation = (self.sum_of_squares / self.count as f64 - shift * shift).sqrt();
        let mut findings = Vec::new();
        for (end, mean) in [(high, self.origin + shift), (low, -self.origin - shift)] {
            let inner = end[depth].value;
            for (place, extreme) in end.iter().enumerate() {
                let stands_apart = extreme.value - inner > spread || (extreme.value > 0.0 && inner <= 0.0);
                // A long tail has many values like these, so they come after most other findings.
                let is_far = place < 2 && extreme.value - mean > 5.0 * deviation;
                if stands_apart || is_far {
                    let commonness = if stands_apart { 2 } else { 40 } * (place + 1);
                    findings.push(Finding { commonness, record: extreme.record });
                }
            }
        }
        findings
    }
}
