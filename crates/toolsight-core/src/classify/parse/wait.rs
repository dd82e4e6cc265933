//! How long a service asks us to wait.

use std::sync::LazyLock;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use crate::HttpResponse;
use crate::classify::data::keys::RESET_HEADERS;
use crate::classify::text::head;

/// Larger numbers are Unix times: no service asks for a wait of three years.
const LONGEST_DELAY_S: f64 = 1e8;

/// A word for waiting. Its groups are the words that lead on to the value, the value, and the word after that.
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    let lead = "(?:retry(?:ing)?|again|resets?|available|wait|back ?off)";
    let links = "((?:[ _-]?(?:after|delay|in|at|for|least|about|time|ms|millis[a-z]*|sec[a-z]*|s))*)";
    Regex::new(&format!(r#"(?i-u){lead}{links}[ "':=]+(\d(?:[\w:.+-]*\w)?|an?|one)( [a-z]+)?"#))
        .expect("it is valid")
});

/// The seconds that an HTTP response asks its client to wait, in its headers or else in its body.
pub fn asked_wait(response: &HttpResponse, now: Timestamp) -> Option<f64> {
    in_headers(|name| response.header(name), matches!(response.status, 403 | 429), now)
        .or_else(|| in_text(head(&String::from_utf8_lossy(&response.body), 1200), now))
}

/// The wait in prose such as "try again in 2 minutes", or in a field such as `"retry_after": 30` or `"resetAt": …`.
pub fn in_text(text: &str, now: Timestamp) -> Option<f64> {
    WAIT.captures_iter(text).find_map(|found| {
        let (links, value) = (found[1].to_lowercase(), &found[2]);
        let count = if value.starts_with(char::is_numeric) { value } else { "1" };
        let unit = if links.ends_with("ms") || links.contains("milli") { Some("ms") } else { None };
        let duration = format!("{count}{}", unit.or(found.get(3).map(|it| it.as_str())).unwrap_or_default());
        // With no unit, the number in "retry 2 of 5" is no wait.
        let is_count = links.is_empty() && number(value).is_some_and(|it| it < LONGEST_DELAY_S);
        seconds(&duration).or_else(|| until(value, now).filter(|_| !is_count))
    })
}

/// The wait in `Retry-After`, or else until a spent quota is reset. Dates are measured from the
/// response's own `Date`, so a wrong local clock does not matter.
pub fn in_headers<'a>(
    header: impl Fn(&str) -> Option<&'a str>,
    is_limited: bool,
    now: Timestamp,
) -> Option<f64> {
    let now = header("date").and_then(date).unwrap_or(now);
    let milliseconds =
        ["retry-after-ms", "x-ms-retry-after-ms"].into_iter().find_map(|name| number(header(name)?));
    let mut names = ["retry-after"].into_iter().chain(RESET_HEADERS.iter().copied().filter(|_| is_limited));
    milliseconds.map(|it| it / 1000.0).or_else(|| names.find_map(|name| until(header(name)?, now)))
}

fn until(value: &str, now: Timestamp) -> Option<f64> {
    let now_s = now.as_millisecond() as f64 / 1000.0;
    let wait = match number(value) {
        Some(delay) if delay < LONGEST_DELAY_S => return Some(delay),
        Some(time) if time < LONGEST_DELAY_S * 1000.0 => time - now_s,
        Some(milliseconds) => milliseconds / 1000.0 - now_s,
        None => date(value).map(|time| time.duration_since(now).as_secs_f64()).or_else(|| seconds(value))?,
    };
    Some(wait.ceil().max(0.0))
}

fn seconds(duration: &str) -> Option<f64> {
    Some(duration.to_lowercase().parse::<SignedDuration>().ok()?.as_secs_f64())
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).or_else(|_| text.parse()).ok()
}
