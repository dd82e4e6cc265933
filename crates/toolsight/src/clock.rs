//! The time, as milliseconds since 1970 and as observations spell it.
//!
//! Each call writes and reads this one spelling, which costs a tenth of what a general parser does.

use std::ops::BitAnd;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

const TEMPLATE: &[u8; 24] = b"0000-00-00T00:00:00.000Z";
const FIELDS: [std::ops::Range<usize>; 7] = [0..4, 5..7, 8..10, 11..13, 14..16, 17..19, 20..23];

pub fn now() -> i64 {
    now_us() / 1_000
}

/// The same in microseconds.
pub fn now_us() -> i64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_secs() as i64 * 1_000_000 + i64::from(since.subsec_micros())
}

/// A time in RFC 3339.
pub fn timestamp(at: i64) -> String {
    let moment = Timestamp::from_millisecond(at).unwrap_or_default();
    let time = Offset::UTC.to_datetime(moment);
    if time.year() < 0 {
        return format!("{moment:.3}");
    }
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i16::from);
    let mut text = *TEMPLATE;
    let values = [time.year(), month, day, hour, minute, second, time.millisecond()];
    for (field, mut value) in FIELDS.into_iter().zip(values) {
        for digit in text[field].iter_mut().rev() {
            *digit += (value % 10) as u8;
            value /= 10;
        }
    }
    String::from_utf8(text.into()).expect("digits are ASCII")
}

/// The time for which [`timestamp`] gives exactly this text.
pub fn read_timestamp(text: &str) -> Option<i64> {
    let text: &[u8; 24] = text.as_bytes().try_into().ok()?;
    let fits = |(&byte, &model): (&u8, &u8)| byte ^ model <= if model == b'0' { 9 } else { 0 };
    if !text.iter().zip(TEMPLATE).map(fits).fold(true, BitAnd::bitand) {
        return None;
    }
    let [year, month, day, hour, minute, second, millisecond] =
        FIELDS.map(|field| text[field].iter().fold(0, |value, &digit| value * 10 + i16::from(digit - b'0')));
    let nanosecond = i32::from(millisecond) * 1_000_000;
    let time =
        DateTime::new(year, month as i8, day as i8, hour as i8, minute as i8, second as i8, nanosecond);
    Some(Offset::UTC.to_timestamp(time.ok()?).ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_spelt_as_jiff_spells_them_and_no_other_text_is_read() {
        for at in (-60_000_000_000_000..250_000_000_000_000).step_by(98_765_432_107) {
            let text = timestamp(at);
            assert_eq!(text, format!("{:.3}", Timestamp::from_millisecond(at).unwrap()));
            assert_eq!(read_timestamp(&text), Some(at));
        }
        for text in ["2026-02-30T09:30:00.000Z", "2026-01-31 09:30:00.000Z", "2026-01-31T09:30:00Z"] {
            assert_eq!(read_timestamp(text), None);
        }
    }
}
