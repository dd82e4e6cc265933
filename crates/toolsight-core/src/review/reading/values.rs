//! Finds the concrete values in a text.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::numbers::{Number, readings};
use crate::review::prose::{pattern, words};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH: &str = r"(?:(?i-u:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)|May|MAY)\b";
const DAY: &str = r"[0-9]{1,2}(?:st|nd|rd|th)?\b";
/// Terms that look like ids or numbers, and are general knowledge.
const TERMS: [&str; 10] =
    ["24/7", "base64", "covid-19", "iso-8601", "sha-256", "sha256", "utf-16", "win32", "x64", "x86"];
/// More digits than this do not fit a float, and are compared as text.
const LONGEST_NUMBER: usize = 15;
const LONGEST_TOKEN: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Mention<'a> {
    pub text: &'a str,
    pub value: Value,
    /// The text from space to space around it, which may be something that we cannot parse.
    pub token: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(Number),
    /// An id, a version, an e-mail address or a URL.
    Name,
    /// The days that a date may mean: `3/9/2026` has two readings.
    Date(Vec<Date>),
    /// The minutes after midnight that a time may mean.
    Time(Vec<u32>),
    Quotation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Date {
    pub year: Option<u32>,
    pub month: u32,
    pub day: Option<u32>,
}

impl Date {
    /// The days since 1970, if the date is whole.
    pub fn day_number(self) -> Option<i64> {
        let (year, month, day) = (self.year?.try_into(), self.month.try_into(), self.day?.try_into());
        let date = jiff::civil::Date::new(year.ok()?, month.ok()?, day.ok()?).ok()?;
        Some(date.duration_since(jiff::civil::date(1970, 1, 1)).as_hours() / 24)
    }

    pub fn agrees_with(self, known: Self) -> bool {
        self.month == known.month
            && (self.day.is_none() || self.day == known.day)
            && (self.year.is_none() || known.year.is_none() || self.year == known.year)
    }
}

/// Dates and times, as alternatives of a pattern.
fn moments() -> String {
    let dates = [
        r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}T?".to_owned(),
        r"[0-9]{1,2}(?:/[0-9]{1,2}/(?:[0-9]{4}|[0-9]{2})|[.-][0-9]{1,2}[.-][0-9]{4})\b".to_owned(),
        format!(r"{DAY}(?: of |[ -]){MONTH}(?:\.?,?[ -][0-9]{{4}}\b)?"),
        format!(r"{MONTH}\.? (?:[0-9]{{4}}\b|(?:the )?{DAY}(?:,? [0-9]{{4}}\b)?)"),
    ];
    let half = r" ?[AaPp]\.?[Mm]\b";
    let time = format!(
        r"[0-9]{{1,2}}(?::[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]+)?)?(?:{half}|Z|\+[0-9:]{{5}})?|{half})"
    );
    format!(r"\b(?<date>{})|(?<time>{time})", dates.join("|")).replace(r"\b", r"(?-u:\b)")
}

/// The dates and times in data.
pub fn moments_in(text: &str) -> impl Iterator<Item = Value> {
    static MOMENT: LazyLock<Regex> = pattern!(moments());
    MOMENT.captures_iter(text).filter_map(|found| moment(&found))
}

/// The values in one sentence of a note or an answer.
pub fn mentions(sentence: &str) -> Vec<Mention<'_>> {
    static QUOTATION: LazyLock<Regex> = pattern!(r#"(?:^|[^0-9])"([^"]+)""#);
    static VALUE: LazyLock<Regex> = pattern!(
        r#"(?<name>https?://[^\s<>"')\]]*[^\s<>"')\].,;:!?]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)|"#,
        &moments(),
        r"|(?<word>24/7|[$€£¥₹]?(?:[0-9]{1,3}(?: [0-9]{3})+(?-u:\b)|[0-9A-Za-z]+)(?:[_-][0-9A-Za-z]+|[.,][0-9]+[A-Za-z]*)*%?)",
    );
    let mention = |start, end, value| {
        let is_joined = |byte: &u8| byte.is_ascii_graphic();
        let from = start - sentence[..start].bytes().rev().take(LONGEST_TOKEN).take_while(is_joined).count();
        let to = end + sentence[end..].bytes().take(LONGEST_TOKEN).take_while(is_joined).count();
        Mention { text: &sentence[start..end], value, token: &sentence[from..to] }
    };
    let quotations = QUOTATION.captures_iter(sentence).filter_map(|found| found.get(1));
    // One lower-case word in quotes is more often a term than a quotation.
    let quotations =
        quotations.filter(|it| words(it.as_str()).len() > 1 || it.as_str().starts_with(char::is_uppercase));
    let mut mentions: Vec<_> = quotations.map(|it| mention(it.start(), it.end(), Value::Quotation)).collect();
    let mut from = 0;
    while let Some(found) = VALUE.captures_at(sentence, from) {
        let (start, end) = (found.get_match().start(), found.get_match().end());
        from = end;
        if let Some(number) = found.name("date").and_then(|date| number_after_month(sentence, date)) {
            from = number;
        } else if found.name("word").is_some() {
            let values = values_of_word(sentence, start, end).into_iter();
            mentions.extend(values.map(|(start, end, value)| mention(start, end, value)));
        } else if let Some(value) = found.name("name").map(|_| Value::Name).or_else(|| moment(&found)) {
            mentions.push(mention(start, end, value));
        }
    }
    mentions
}

/// Where the number starts, if what looks like a day is only its first digits: "in March 12.5% were late".
fn number_after_month(sentence: &str, date: Match<'_>) -> Option<usize> {
    static MORE_DIGITS: LazyLock<Regex> = pattern!(r"^(?:%|\.[0-9]|,[0-9]{1,3}(?:[^0-9]|$))");
    let first_digit = date.as_str().find(|it: char| it.is_ascii_digit())?;
    let is_one_number = date.as_str()[first_digit..].bytes().all(|byte| byte.is_ascii_digit());
    (is_one_number && MORE_DIGITS.is_match(&sentence[date.end()..])).then_some(date.start() + first_digit)
}

/// A number with its unit, both ends of a range, an id, or nothing for a plain word.
fn values_of_word(sentence: &str, start: usize, end: usize) -> Vec<(usize, usize, Value)> {
    static NUMBER: LazyLock<Regex> =
        pattern!(r"^[$€£¥₹]?([0-9][0-9., ]*)(?:-([0-9][0-9.,]{0,2}))?(?:%|[A-Za-z]{1,3}|(?:-[A-Za-z]+)+)?$");
    let word = &sentence[start..end];
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 || TERMS.iter().any(|term| term.eq_ignore_ascii_case(word)) {
        return Vec::new();
    }
    let parts: Vec<_> =
        NUMBER.captures(word).iter().flat_map(|found| found.iter().skip(1).flatten()).collect();
    let is_number = digits <= LONGEST_NUMBER && parts.iter().all(|part| !readings(part.as_str()).is_empty());
    let Some(last) = parts.last().filter(|_| is_number && word != "2FA") else {
        // With one digit, it is more often a term (S3, Q4, IPv6) than an id.
        return Vec::from_iter((digits > 1 || word.contains('_')).then_some((start, end, Value::Name)));
    };
    let (before, after) = (&sentence[..start + parts[0].start()], &sentence[start + last.end()..]);
    parts.iter().map(|part| (start, end, Value::Number(Number::read(before, part.as_str(), after)))).collect()
}

fn moment(found: &Captures<'_>) -> Option<Value> {
    let text = found.get_match().as_str().to_ascii_lowercase();
    let numbers: Vec<u32> =
        text.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
    if found.name("time").is_some() {
        let (hour, minute) = (*numbers.first()?, numbers.get(1).copied().unwrap_or(0));
        let hours = match (text.contains('a'), text.contains('p')) {
            (true, _) => vec![hour % 12],
            (_, true) => vec![hour % 12 + 12],
            _ if (1..12).contains(&hour) && !text.starts_with('0') => vec![hour, hour + 12],
            _ => vec![hour],
        };
        return Some(Value::Time(hours.into_iter().map(|hour| hour * 60 + minute).collect()));
    }
    let month = MONTHS.iter().position(|month| text.contains(month)).map(|index| index as u32 + 1);
    let date =
        |year: u32, month, day| Date { year: Some(if year < 100 { year + 2000 } else { year }), month, day };
    Some(Value::Date(match (month, &numbers[..]) {
        (Some(month), &[year]) if year > 99 => vec![date(year, month, None)],
        (Some(month), &[day]) => vec![Date { year: None, month, day: Some(day) }],
        (Some(month), &[day, year]) => vec![date(year, month, Some(day))],
        (None, &[year, month, day]) if year > 99 => vec![date(year, month, Some(day))],
        (None, &[first, second, year]) => {
            vec![date(year, first, Some(second)), date(year, second, Some(first))]
        }
        _ => return None,
    }))
}
