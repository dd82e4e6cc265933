//! Units of measure, as an answer or a key such as `total_cents` names them.

use crate::review::prose::{stem, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Money,
    Time,
    Size,
    Mass,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub dimension: Dimension,
    /// Its worth in dollars or the like, seconds, bytes, grams or metres.
    pub worth: f64,
}

const fn unit(dimension: Dimension, worth: f64) -> Unit {
    Unit { dimension, worth }
}

pub const CURRENCY: Unit = unit(Dimension::Money, 1.0);
pub const SECOND: Unit = unit(Dimension::Time, 1.0);
pub const MINUTE: Unit = unit(Dimension::Time, 60.0);
pub const HOUR: Unit = unit(Dimension::Time, 3600.0);
pub const DAY: Unit = unit(Dimension::Time, 86_400.0);

const UNITS: [(&str, Unit); 19] = [
    ("dollar euro pound usd eur gbp chf cad aud inr franc rupee", CURRENCY),
    ("cent pence", unit(Dimension::Money, 0.01)),
    ("ms millis millisecond", unit(Dimension::Time, 0.001)),
    ("s sec second", SECOND),
    ("m min minute", MINUTE),
    ("h hr hour", HOUR),
    ("d day night", DAY),
    ("week", unit(Dimension::Time, 604_800.0)),
    ("byte", unit(Dimension::Size, 1.0)),
    ("kb kib kilobyte", unit(Dimension::Size, 1e3)),
    ("mb mib megabyte", unit(Dimension::Size, 1e6)),
    ("gb gib gigabyte", unit(Dimension::Size, 1e9)),
    ("tb tib terabyte", unit(Dimension::Size, 1e12)),
    ("g gram", unit(Dimension::Mass, 1.0)),
    ("kg kilo kilogram", unit(Dimension::Mass, 1e3)),
    ("lb lbs", unit(Dimension::Mass, 453.592)),
    ("metre meter", unit(Dimension::Length, 1.0)),
    ("km kilometre kilometer", unit(Dimension::Length, 1e3)),
    ("mi mile", unit(Dimension::Length, 1609.344)),
];
/// In a key, these more often mean a minimum, a metre or a place in the calendar.
const DOUBTFUL_IN_KEYS: [&str; 9] = ["m", "min", "h", "d", "second", "minute", "hour", "day", "week"];

impl Unit {
    /// The unit that a lower-case word names.
    pub fn named(word: &str) -> Option<Self> {
        let is_named = |names: &str| names.split(' ').any(|name| stem(name) == stem(word));
        UNITS.iter().find(|(names, _)| is_named(names)).map(|(_, unit)| *unit)
    }

    /// The unit of a key's value, if the key ends in one and names no other.
    pub fn of_key(key: &str) -> Option<Self> {
        let words = words(key);
        let (last, others) = words.split_last()?;
        let is_clear = !DOUBTFUL_IN_KEYS.contains(&last.as_str())
            && others.iter().all(|word| word != "per" && Self::named(word).is_none());
        Self::named(last).filter(|_| is_clear)
    }

    /// How many of another unit make one of this. Sizes go by 1,000 or by 1,024.
    pub fn ratios_to(self, other: Self) -> [f64; 2] {
        let ratio = self.worth / other.worth;
        [ratio, if self.dimension == Dimension::Size { 1024_f64.powf(ratio.log(1e3)) } else { ratio }]
    }

    /// The units in which data that names none may hold this measure: finer ones, and seconds.
    pub fn usual_in_data(self) -> impl Iterator<Item = Self> {
        let is_usual = move |other: &Self| {
            other.dimension == self.dimension && (other.worth <= self.worth || *other == SECOND)
        };
        UNITS.iter().map(|(_, unit)| *unit).filter(is_usual)
    }
}
