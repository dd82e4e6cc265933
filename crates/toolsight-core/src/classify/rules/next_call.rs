//! Words a partial result: how much there is, and the exact call that gets the rest.

use std::borrow::Cow;

use crate::Status::Partial;
use crate::classify::arguments::spoken;
use crate::classify::lists::is_listed;
use crate::classify::object::Key;
use crate::classify::subject::{Subject, inferred};
use crate::text::quoting::is_quotable;
use crate::{Counts, Verdict, plain_name, quoted};

pub(super) const CURSOR_ARGUMENTS: &str = "cursor pagetoken nextpagetoken nexttoken startcursor nextcursor pagecursor \
    after startingafter continuationtoken continuation continue marker skiptoken exclusivestartkey afterid";
pub(super) const OFFSETS: &str = "offset startat start skip from startindex startoffset retstart";
pub(super) const PAGES: &str = "page currentpage pagenumber pagenum pageno";
pub(super) const LIMITS: &str =
    "limit perpage pagesize maxresults maxitems maxcount maxrows size top first hitsperpage retmax";

/// How the result says that the rest can be had.
#[derive(Clone, Debug, Default)]
pub(super) enum Onward<'a> {
    /// A value to send back, and the name that it came under.
    Token {
        field: Cow<'a, str>,
        value: Cow<'a, str>,
    },
    Address(Cow<'a, str>),
    /// The id of the last item.
    After(Cow<'a, str>),
    #[default]
    Unknown,
}

impl<'a> Onward<'a> {
    pub fn token(field: Cow<'a, str>, value: Cow<'a, str>) -> Self {
        let is_address = value.starts_with("http://")
            || value.starts_with("https://")
            || (value.starts_with('/')
                && (value.contains('?') || field.to_ascii_lowercase().ends_with("url")));
        if is_address { Self::Address(value) } else { Self::Token { field, value } }
    }
}

/// What is known about a part of an answer.
#[derive(Clone, Debug, Default)]
pub(super) struct Part<'a> {
    pub unit: &'static str,
    pub total: Option<u64>,
    pub returned: Option<u64>,
    /// How many came before this part.
    pub skipped: Option<u64>,
    pub page: Option<u64>,
    pub onward: Onward<'a>,
}

impl Part<'_> {
    pub fn verdict(&self, subject: &Subject<'_>) -> Verdict {
        let Self { unit, total, returned, .. } = *self;
        let which = if self.skipped == Some(0) { "the first page" } else { "one page" };
        let message = match (total, returned) {
            (Some(total), Some(returned)) => {
                format!("There are {total} {unit} in total. This is only {which}, with {returned}.")
            }
            (Some(total), None) => format!("There are {total} {unit} in total. This is only a part."),
            (None, Some(0)) => "There are more pages. This one happens to be empty.".to_owned(),
            (None, Some(returned)) => {
                format!("There are more {unit}. This is only {which}, with {returned}.")
            }
            (None, None) => "There is more. This is only a part.".to_owned(),
        };
        let cursor = match &self.onward {
            Onward::Token { value, .. } | Onward::Address(value) => Some(value.to_string()),
            _ => None,
        };
        let counts = total.or(returned).map(|_| Counts { unit: unit.into(), total, returned, shown: None });
        Verdict { counts, cursor, ..inferred(Partial).with_message(message).with_next(self.next(subject)) }
    }

    fn next(&self, subject: &Subject<'_>) -> String {
        if !subject.only_reads && subject.role == crate::classify::Role::Write {
            return "say that this is a part. Do not repeat the call to get the rest.".to_owned();
        }
        let names = argument_names(subject);
        let named = |known: &str| names.iter().find(|name| is_listed(known, Key::of(name).as_str())).cloned();
        let repeat = if is_bare_request(subject) {
            "repeat the request".to_owned()
        } else {
            format!("call {} again", subject.tool())
        };
        let again = |name: &str, value: &str| format!("{repeat} with {} {value}.", plain_name(name));
        // SCIM counts its `startIndex` from one.
        let first = u64::from(subject.listing().around.has("itemsperpage"));
        let by_position = || {
            let offset = self
                .skipped
                .zip(self.returned)
                .map(|(skipped, returned)| skipped.saturating_add(returned + first));
            let page = self.page.or_else(|| subject.arguments.count(PAGES)).unwrap_or(1).saturating_add(1);
            (named(OFFSETS).zip(offset).or_else(|| Some((named(PAGES)?, page))))
                .map(|(name, number)| again(&name, &number.to_string()))
        };
        let step = match &self.onward {
            Onward::Token { field, value } => {
                let field_key = Key::of(field);
                let stem = field_key.as_str().trim_start_matches("next");
                let guess =
                    || field.get(4..).filter(|_| field_key.as_str().starts_with("next")).map(lower_first);
                let name = named(stem).or_else(|| named(field_key.as_str())).or_else(|| match stem {
                    "page" if value.parse::<u64>().is_ok() => named(PAGES),
                    "offset" | "start" | "pagestart" => named(OFFSETS),
                    _ => named(CURSOR_ARGUMENTS),
                });
                // Without a schema, the field's own name is the best guess at the argument's.
                let has_schema = subject.evidence.call.tool.input_schema.is_some();
                let name = name.or_else(|| {
                    (!has_schema).then(|| guess().unwrap_or_else(|| field.replace("endCursor", "after")))
                });
                let is_text = name.as_deref().is_some_and(|name| takes_text(subject, name));
                let value = match is_quotable(value) {
                    true if is_text => quoted(value),
                    true => spoken(value),
                    false => format!("set to the value of {} in the data", plain_name(field)),
                };
                name.map(|name| again(&name, &value)).or_else(by_position)
            }
            Onward::Address(url) => {
                let query = url
                    .split_once('?')
                    .map_or("", |(_, query)| query)
                    .split('&')
                    .filter_map(|pair| pair.split_once('='));
                let mut paging = query.filter(|(name, value)| {
                    [CURSOR_ARGUMENTS, PAGES, OFFSETS].iter().any(|it| Key::of(name).is(it))
                        && !value.contains('%')
                });
                let argument = paging
                    .find_map(|(name, value)| Some(again(&named(Key::of(name).as_str())?, &spoken(value))));
                let address =
                    if is_quotable(url) { quoted(url) } else { "the next link in the result".to_owned() };
                argument
                    .filter(|_| subject.evidence.call.tool.input_schema.is_some())
                    .or(Some(format!("request {address}.")))
            }
            Onward::After(id) => {
                by_position().or_else(|| Some(again(&named("startingafter afterid")?, &spoken(id))))
            }
            Onward::Unknown => by_position(),
        };
        let wider = || Some(format!("{repeat} with a higher {}.", plain_name(&named(LIMITS)?)));
        step.or_else(wider)
            .unwrap_or_else(|| "narrow the request to see the rest, or say that this is a part.".to_owned())
    }
}

/// The names that the tool takes: those in its schema, and those that this call used.
pub(super) fn argument_names(subject: &Subject<'_>) -> Vec<String> {
    let properties =
        subject.evidence.call.tool.input_schema.as_ref().and_then(|schema| schema.node().get("properties"));
    let declared = properties.into_iter().flat_map(|it| it.entries()).map(|(name, _)| name.into_owned());
    let mut names: Vec<String> =
        declared.chain(subject.arguments.iter().map(|argument| argument.name.to_string())).collect();
    if is_bare_request(subject) {
        // An API that reports its position takes it under the same name. The others are Stripe's and Spring's.
        let around = &subject.listing().around;
        names.extend(
            around.all(OFFSETS).chain(around.all("page")).map(|member| member.name.to_text().into_owned()),
        );
        names.extend((around.has("object") && around.has("hasmore")).then(|| "starting_after".to_owned()));
        names.extend(around.has("totalelements").then(|| "page".to_owned()));
    }
    names
}

fn is_bare_request(subject: &Subject<'_>) -> bool {
    subject.http().is_some() && subject.evidence.call.tool.input_schema.is_none()
}

fn takes_text(subject: &Subject<'_>, name: &str) -> bool {
    let schema = subject.evidence.call.tool.input_schema.as_ref();
    schema
        .and_then(|schema| schema.node().at(&["properties", name]))
        .is_some_and(|it| it.raw().contains("\"string\""))
}

/// `_cursor` as `cursor`, and `PageToken` as `pageToken`.
fn lower_first(name: &str) -> String {
    let mut characters = name.trim_start_matches(['_', '-']).chars();
    characters
        .next()
        .map_or_else(|| "next".to_owned(), |first| first.to_lowercase().chain(characters).collect())
}
