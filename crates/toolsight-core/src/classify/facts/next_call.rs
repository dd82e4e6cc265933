//! Words a partial result: how much there is, and the exact call that gets the rest.

use std::borrow::Cow;

use super::arguments::spoken;
use super::{Facts, Role};
use crate::classify::data::keys::{CURSOR_ARGUMENTS, LIMITS, OFFSETS, PAGES};
use crate::classify::parse::{Key, url_query};
use crate::classify::signal::{Kind, Signal};
use crate::text::quoting::is_quotable;
use crate::{Counts, plain_name, quoted};

/// How the result says that the rest can be had.
#[derive(Clone, Debug)]
pub enum Onward<'a> {
    /// The name of a field, and its value to send back.
    Token(Cow<'a, str>, Cow<'a, str>),
    Address(Cow<'a, str>),
    /// The id of the last item.
    After(Cow<'a, str>),
}

impl<'a> Onward<'a> {
    pub fn token(field: Cow<'a, str>, value: Cow<'a, str>) -> Self {
        let is_path =
            value.starts_with('/') && (value.contains('?') || field.to_ascii_lowercase().ends_with("url"));
        let is_address = is_path || value.starts_with("http://") || value.starts_with("https://");
        if is_address { Self::Address(value) } else { Self::Token(field, value) }
    }
}

/// What is known about a part of an answer.
#[derive(Clone, Debug, Default)]
pub struct Part<'a> {
    pub unit: &'static str,
    pub total: Option<u64>,
    pub returned: Option<u64>,
    /// How many came before this part.
    pub skipped: Option<u64>,
    pub page: Option<u64>,
    pub onward: Option<Onward<'a>>,
}

impl Part<'_> {
    pub fn signal(&self, facts: &Facts<'_>, quote: &str) -> Signal {
        let Self { unit, total, returned, .. } = *self;
        let which = if self.skipped == Some(0) { "the first page" } else { "one page" };
        let message = match (total, returned) {
            (Some(total), Some(count)) => {
                format!("There are {total} {unit} in total. This is only {which}, with {count}.")
            }
            (Some(total), None) => format!("There are {total} {unit} in total. This is only a part."),
            (None, Some(0)) => "There are more pages. This one happens to be empty.".to_owned(),
            (None, Some(count)) => format!("There are more {unit}. This is only {which}, with {count}."),
            (None, None) => "There is more. This is only a part.".to_owned(),
        };
        let mut signal =
            Signal::new(Kind::Incomplete, quote).with_message(message).with_next(self.next(facts));
        signal.verdict.counts =
            total.or(returned).map(|_| Counts { unit: unit.into(), total, returned, shown: None });
        if let Some(Onward::Token(_, value) | Onward::Address(value)) = &self.onward {
            signal.verdict.cursor = Some(value.to_string());
        }
        signal
    }

    fn next(&self, facts: &Facts<'_>) -> String {
        if !facts.only_reads && facts.role == Role::Write {
            return "say that this is a part. Do not repeat the call to get the rest.".to_owned();
        }
        let (names, has_schema) = (facts.argument_names(), facts.evidence.call.tool.input_schema.is_some());
        let named = |known: &[&str]| names.iter().find(|name| Key::of(name).is(known)).cloned();
        let is_request = facts.http().is_some() && !has_schema;
        let repeat =
            if is_request { "repeat the request".to_owned() } else { format!("call {} again", facts.tool()) };
        let again = |name: &str, value: &str| format!("{repeat} with {} {value}.", plain_name(name));
        let by_position = || {
            // SCIM counts its `startIndex` from one.
            let first = u64::from(facts.listing().around.has("itemsperpage"));
            let offset =
                self.skipped.zip(self.returned).map(|(skipped, count)| skipped.saturating_add(count + first));
            let page = self.page.or_else(|| facts.arguments.count(PAGES)).unwrap_or(1).saturating_add(1);
            let (name, number) = named(OFFSETS).zip(offset).or_else(|| Some((named(PAGES)?, page)))?;
            Some(again(&name, &number.to_string()))
        };
        let step = match &self.onward {
            Some(Onward::Token(field, value)) => {
                let key = Key::of(field);
                let stem = key.as_str().trim_start_matches("next");
                let usual = match stem {
                    "page" if value.parse::<u64>().is_ok() => PAGES,
                    "offset" | "start" | "pagestart" => OFFSETS,
                    _ => CURSOR_ARGUMENTS,
                };
                let name = named(&[stem]).or_else(|| named(&[key.as_str()])).or_else(|| named(usual));
                let name = name.or_else(|| (!has_schema).then(|| argument_for(field)));
                let schema = name.as_ref().and_then(|name| facts.parameters()?.get(name));
                let value = match is_quotable(value) {
                    true if schema.is_some_and(|it| it.raw().contains("\"string\"")) => quoted(value),
                    true => spoken(value),
                    false => format!("set to the value of {} in the data", plain_name(field)),
                };
                name.map(|name| again(&name, &value)).or_else(by_position)
            }
            Some(Onward::Address(url)) => {
                let is_paging = |key: &Key| [CURSOR_ARGUMENTS, PAGES, OFFSETS].iter().any(|&it| key.is(it));
                let query = url_query(url).map(|(name, value)| (Key::of(name), value));
                let mut paging =
                    query.filter(|(key, value)| has_schema && is_paging(key) && !value.contains('%'));
                let address =
                    if is_quotable(url) { quoted(url) } else { "the next link in the result".to_owned() };
                let argument =
                    paging.find_map(|(key, value)| Some(again(&named(&[key.as_str()])?, &spoken(value))));
                argument.or(Some(format!("request {address}.")))
            }
            Some(Onward::After(id)) => {
                by_position().or_else(|| Some(again(&named(&["startingafter", "afterid"])?, &spoken(id))))
            }
            None => by_position(),
        };
        step.or_else(|| Some(format!("{repeat} with a higher {}.", plain_name(&named(LIMITS)?))))
            .unwrap_or_else(|| "narrow the request to see the rest, or say that this is a part.".to_owned())
    }
}

impl Facts<'_> {
    /// The names that the tool takes: those in its schema, and those that this call used.
    pub fn argument_names(&self) -> Vec<String> {
        let declared =
            self.parameters().into_iter().flat_map(|it| it.entries()).map(|(name, _)| name.into_owned());
        let mut names: Vec<String> =
            declared.chain(self.arguments.iter().map(|it| it.name.to_string())).collect();
        if self.http().is_some() && self.evidence.call.tool.input_schema.is_none() {
            // An API that reports its position takes it under the same name. The others are Stripe's and Spring's.
            let around = &self.listing().around;
            names.extend(
                around.all(OFFSETS).chain(around.all("page")).map(|it| it.name.to_text().into_owned()),
            );
            names
                .extend((around.has("object") && around.has("hasmore")).then(|| "starting_after".to_owned()));
            names.extend(around.has("totalelements").then(|| "page".to_owned()));
        }
        names
    }
}

/// Without a schema, a field's name is the best guess at the argument's: `nextPageToken` gives `pageToken`.
fn argument_for(field: &str) -> String {
    let rest = field.split_at_checked(4).filter(|it| it.0.eq_ignore_ascii_case("next")).map_or("", |it| it.1);
    let mut letters = rest.trim_start_matches(['_', '-']).chars();
    letters.next().map_or_else(
        || field.replace("endCursor", "after"),
        |first| first.to_lowercase().chain(letters).collect(),
    )
}
