//! Words a partial result: how much there is, and the exact call that gets the rest.

use super::arguments::spoken;
use super::prelude::*;
use crate::classify::data::keys::{CURSOR_ARGUMENTS, LIMITS, OFFSETS, PAGES};
use crate::text::quoting::is_quotable;

/// How the result says that the rest can be had: the name of a field, and its value, which is a token or an address.
pub type Onward = (String, String);

/// What is known about a part of an answer.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub unit: &'static str,
    pub total: Option<u64>,
    pub returned: Option<u64>,
    /// How many came before this part.
    pub skipped: Option<u64>,
    pub page: Option<u64>,
    pub onward: Option<Onward>,
}

impl Part {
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
        let mut signal = Signal::incomplete(quote, message, self.next(facts));
        signal.verdict.counts =
            total.or(returned).map(|_| Counts { unit: unit.into(), total, returned, shown: None });
        signal.verdict.cursor = self.onward.clone().map(|(_, value)| value);
        signal
    }

    fn next(&self, facts: &Facts<'_>) -> String {
        if !facts.only_reads && facts.role == Write {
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
        let by_token = |field: &str, value: &str| {
            let key = Key::of(field);
            let stem = key.as_str().trim_start_matches("next");
            let usual = match stem {
                "page" if value.parse::<u64>().is_ok() => PAGES,
                "offset" | "start" | "pagestart" => OFFSETS,
                _ => CURSOR_ARGUMENTS,
            };
            let name = named(&[stem]).or_else(|| named(&[key.as_str()])).or_else(|| named(usual));
            let name = name.or_else(|| (!has_schema).then(|| argument_for(field)))?;
            let schema = facts.parameters().and_then(|it| it.get(&name)).map_or("", Node::raw);
            let value = match is_quotable(value) {
                true if schema.contains("\"string\"") => quoted(value),
                true => spoken(value),
                false => format!("set to the value of {} in the data", plain_name(field)),
            };
            Some(again(&name, &value))
        };
        let step = match &self.onward {
            Some((_, url))
                if url.contains("://") || url.starts_with('/') && url[1..].contains(['/', '?']) =>
            {
                let is_taken = |key: Key| {
                    has_schema && key.is_paging() && !key.is(LIMITS) && named(&[key.as_str()]).is_some()
                };
                let token =
                    url_query(url).find(|(name, value)| is_taken(Key::of(name)) && !value.contains('%'));
                let address = if is_quotable(url) { &quoted(url) } else { "the next link in the result" };
                token.and_then(|it| by_token(it.0, it.1)).or(Some(format!("request {address}.")))
            }
            Some((field, value)) => by_token(field, value).or_else(by_position),
            // Stripe and its kin go on from the id of the last item.
            None => by_position().or_else(|| {
                let id = facts.listing().list?.items().last()?.get("id")?.to_text();
                Some(again(&named(&["startingafter", "afterid"])?, &spoken(&id)))
            }),
        };
        step.or_else(|| Some(format!("{repeat} with a higher {}.", plain_name(&named(LIMITS)?))))
            .unwrap_or_else(|| "narrow the request to see the rest, or say that this is a part.".to_owned())
    }
}

impl Facts<'_> {
    /// The names that the tool takes: those in its schema, and those that this call used.
    pub fn argument_names(&self) -> Vec<String> {
        let declared = self.parameters().into_iter().flat_map(|it| it.entries()).map(|it| it.0.into_owned());
        let guessed = self.listing().around.members.iter().filter_map(|it| match it.key.as_str() {
            _ if self.http().is_none() || self.parameters().is_some() => None,
            // An API that reports its position takes it under the same name. The others are Stripe's and Spring's.
            "object" => Some("starting_after".to_owned()),
            "page" | "totalelements" => Some("page".to_owned()),
            _ => it.key.is(OFFSETS).then(|| it.name.to_text().into_owned()),
        });
        declared.chain(self.arguments.iter().map(|it| it.name.to_string())).chain(guessed).collect()
    }
}

/// Without a schema, a field's name is the best guess at the argument's: `nextPageToken` gives `pageToken`.
fn argument_for(field: &str) -> String {
    let rest = field.split_at_checked(4).filter(|it| it.0.eq_ignore_ascii_case("next")).map_or("", |it| it.1);
    let mut letters = rest.trim_start_matches(['_', '-']).chars();
    let stem = letters.next().map(|first| first.to_lowercase().chain(letters).collect());
    stem.unwrap_or_else(|| field.replace("endCursor", "after"))
}
