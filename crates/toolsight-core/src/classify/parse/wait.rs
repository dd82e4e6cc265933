//! How long a service asks us to wait.

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::HttpResponse;
use crate::classify::text::{Words, head};

/// Larger numbers are Unix times: no service asks for a wait of three years.
const LONGEST_DELAY_S: f64 = 1e8;

const LEADS: [&str; 5] = [
    "retry|again|retrying|resets|reset|available _? after|in :?",
    "retry after|delay seconds|secs|s? :?",
    "wait for|at? least?",
    "back off for?",
    "backoff :?",
];
const UNITS: [(&str, f64); 4] = [
    ("ms|millisecond|milliseconds", 0.001),
    ("s|sec|secs|second|seconds", 1.0),
    ("m|min|mins|minute|minutes", 60.0),
    ("h|hr|hrs|hour|hours", 3600.0),
];

/// The seconds that an HTTP response asks its client to wait, in its headers or else in its body.
pub fn asked_wait(response: &HttpResponse, now: Timestamp) -> Option<f64> {
    let body = String::from_utf8_lossy(&response.body);
    let body = head(&body, 1200);
    in_headers(|name| response.header(name), matches!(response.status, 403 | 429), now)
        .or_else(|| in_words(&Words::of(body)))
        .or_else(|| until_named_time(body, now))
}

/// The wait in prose such as "try again in 2 minutes", or in a field such as `"retry_after": 30`.
pub fn in_words(words: &Words) -> Option<f64> {
    if let Some([milliseconds, ..]) = words.numbers("retry after|delay|in ms|millis|milliseconds :? #") {
        return Some(milliseconds / 1000.0);
    }
    let with_unit = |lead: &&str| {
        // Go writes ninety seconds as `1m30s`.
        let compound = words.iter().find_map(|word| word.strip_prefix('m')?.parse::<f64>().ok());
        if let Some((seconds, [minutes, ..])) =
            compound.and_then(|it| Some((it, words.numbers(&*format!("{lead} # m{it} s"))?)))
        {
            return Some(minutes * 60.0 + seconds);
        }
        UNITS.iter().find_map(|(unit, seconds)| {
            let counted =
                words.numbers(&*format!("{lead} about? # {unit}")).map(|[count, ..]| count * seconds);
            counted.or_else(|| words.numbers(&*format!("{lead} a|an|one {unit}")).map(|_| *seconds))
        })
    };
    // A bare number is seconds, unless it is the year of a date.
    let bare = || {
        let seconds = words.numbers(&*format!("{} #", LEADS[1]))?[0];
        (seconds < LONGEST_DELAY_S && !(2020.0..2100.0).contains(&seconds)).then_some(seconds)
    };
    LEADS.iter().find_map(with_unit).or_else(bare)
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
    let resets = [
        "x-ratelimit-reset-after",
        "ratelimit-reset",
        "x-ratelimit-reset",
        "x-rate-limit-reset",
        "x-ratelimit-reset-requests",
    ];
    let mut names = ["retry-after"].into_iter().chain(resets.into_iter().filter(|_| is_limited));
    milliseconds.map(|it| it / 1000.0).or_else(|| names.find_map(|name| until(header(name)?, now)))
}

/// The wait until a time that a text names after "retry" or "reset", such as `"resetAt": "2030-01-01T…"`.
pub fn until_named_time(text: &str, now: Timestamp) -> Option<f64> {
    let lower = text.to_ascii_lowercase();
    let start = ["reset", "retry", "again"].into_iter().filter_map(|lead| lower.find(lead)).min()?;
    let tokens =
        text[start..].split(|character: char| character.is_whitespace() || "\"',=}".contains(character));
    let is_time =
        |token: &&str| number(token).map_or_else(|| date(token).is_some(), |it| it > LONGEST_DELAY_S);
    until(tokens.map(|token| token.trim_end_matches('.')).take(8).find(is_time)?, now)
}

fn until(value: &str, now: Timestamp) -> Option<f64> {
    let now_s = now.as_millisecond() as f64 / 1000.0;
    let seconds = match number(value) {
        Some(delay) if delay < LONGEST_DELAY_S => return Some(delay),
        Some(time) if time < LONGEST_DELAY_S * 1000.0 => time - now_s,
        Some(milliseconds) => milliseconds / 1000.0 - now_s,
        None => match date(value) {
            Some(time) => time.duration_since(now).as_secs_f64(),
            None => value.parse::<jiff::SignedDuration>().ok()?.as_secs_f64(),
        },
    };
    Some(seconds.ceil().max(0.0))
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn date(text: &str) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).or_else(|_| text.parse()).ok()
}
