//! The time, as milliseconds since 1970 and as observations spell it.

use jiff::Timestamp;

pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// A time in RFC 3339.
pub fn timestamp(at: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(at).unwrap_or_default())
}
