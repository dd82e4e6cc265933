//! The way to a next page outside a JSON result's own fields: in headers, link lists and XML.

use super::next_call::Onward;
use super::pages;
use crate::classify::object::Object;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head, tail};

pub(super) fn find<'a>(subject: &Subject<'a>) -> Option<Onward<'a>> {
    in_headers(subject).or_else(|| in_xml(subject)).or_else(|| in_links(subject))
}

fn in_headers<'a>(subject: &Subject<'a>) -> Option<Onward<'a>> {
    let http = subject.http()?;
    let links = http.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("link"));
    let next = links.flat_map(|(_, value)| value.split('<')).filter_map(|link| link.split_once('>')).find(
        |(_, parameters)| {
            // Sentry always sends a next link, and says beside it whether that has results.
            Words::of(parameters).has("rel next") && !parameters.contains("results=\"false\"")
        },
    );
    let token = ["x-next-page", "x-next-cursor", "x-ms-continuation", "x-continuation-token"]
        .into_iter()
        .find_map(|name| {
            Some(Onward::token(name[2..].into(), http.header(name).filter(|value| !value.is_empty())?.into()))
        });
    let is_range = || {
        let range = Words::of(http.header("content-range").filter(|_| http.status == 206)?);
        range.numbers("# # #").is_none_or(|[_, end, size]| end + 1.0 < size).then_some(Onward::Unknown)
    };
    next.filter(|_| !pages::is_html(subject.text))
        .map(|(url, _)| Onward::Address(url.into()))
        .or(token)
        .or_else(is_range)
}

/// A list of links with one whose relation is `next`, as in FHIR, OpenStack and Atom's JSON forms.
fn in_links<'a>(subject: &Subject<'a>) -> Option<Onward<'a>> {
    let mut links =
        subject.object.get("link links").filter(|_| !subject.is_content())?.items().take(16).map(Object::of);
    let next =
        links.find(|link| link.get("rel relation").is_some_and(|relation| relation.to_text() == "next"))?;
    subject.listing().list?;
    Some(Onward::Address(next.get("url href")?.to_text()))
}

fn in_xml<'a>(subject: &Subject<'a>) -> Option<Onward<'a>> {
    let text = subject
        .prose()
        .filter(|text| text.starts_with('<') && !pages::is_html(text) && !subject.is_content())?;
    let find = |name| {
        [head(text, 2000), tail(text, 2000)]
            .into_iter()
            .find_map(|end| pages::element(end, name))
            .filter(|it| !it.is_empty())
    };
    let names = ["NextContinuationToken", "NextMarker", "NextToken", "resumptionToken"];
    let token = names.into_iter().find_map(|name| Some(Onward::token(name.into(), find(name)?.into())));
    let number = |name| find(name)?.parse::<u64>().ok();
    // OpenSearch counts from zero or from one, so the last item is given the benefit of the doubt.
    let is_short = || {
        let end = number("opensearch:startIndex")?.saturating_add(number("opensearch:itemsPerPage")?);
        Some(end < number("opensearch:totalResults")?)
    };
    token.or_else(|| {
        (find("IsTruncated") == Some("true") || is_short() == Some(true)).then_some(Onward::Unknown)
    })
}
