//! Fields and headers that say that a list goes on.

use keys::{CURSORS, LAST_FLAGS, LIMITS, MORE_FLAGS, OFFSETS, PAGES, TOTALS};

use super::prelude::*;

/// Records are searched for lists up to this size and this depth.
const LARGEST_RECORD: usize = 256 << 10;
const DEEPEST: usize = 4;

pub const MORE_PAGES: Rule = Rule {
    name: "more-pages",
    explanation: "A flag, cursor, link, page count or header points to a next page. The next step gives the \
        exact call, with the argument's name from the input schema. A last page is not partial, even if it \
        has a cursor. Everyday words such as `next` and `is_complete` count only in a result that could be a \
        page.",
    examples: r#"
        + partial list_orders => {"orders":[{"id":1}],"total":42,"next_cursor":"c9"}
        + partial GET /pots => [200] [1,2] ¦ Link: <https://example.com/pots?page=2>; rel="next"
        + partial GET /pots => [200] {"pots":[1],"meta":{"page":1,"total_pages":3}}
        + partial GET /Pot => [200] {"id":"b1","link":[{"relation":"next","url":"https://example.com/p2"}],"entry":[{"n":1}]}
        - ok list_orders => {"nodes":[1],"pageInfo":{"hasNextPage":false,"endCursor":"c9"}}
        - ok get_lesson {"id":1} => {"id":1,"steps":["wedge"],"next":"lesson-2"}
    "#,
    detector: OnSuccess(more_pages),
};

fn more_pages(facts: &Facts<'_>) -> Option<Signal> {
    let (quote, onward) = [in_headers, in_xml, in_fields, in_links].iter().find_map(|find| find(facts))?;
    Some(facts.part(facts.page().unwrap_or(&Listing::default()), onward).signal(facts, &quote))
}

/// The bytes that point to a next page, and the way there if they give one.
type Pointer = (String, Option<Onward>);

fn in_fields(facts: &Facts<'_>) -> Option<Pointer> {
    let listing @ Listing { around, list, .. } = facts.page()?;
    let is_flagged = match listing.says_more() {
        Some(false) => return None,
        stated => stated.is_some() && (list.is_some() || around.flag(MORE_FLAGS).is_some()),
    };
    let has_later_page = || {
        let page = around.count(PAGES).map(|page| page + u64::from(around.has("nbpages")));
        page.zip(around.count(keys::PAGE_COUNTS)).is_some_and(|(page, pages)| page < pages)
            && (facts.role != Lookup || listing.is_results || around.has(LIMITS))
    };
    // Some APIs always send a cursor. A total that is already met outranks it.
    let is_met = |total| total > 0 && listing.returned() == Some(total) && facts.skipped(around) == Some(0);
    let is_all_there = || around.set(CURSORS).is_none() && facts.total(listing).is_some_and(is_met);
    let cursor = facts.cursor(listing).filter(|_| is_flagged || !is_all_there());
    let goes_on = is_flagged || (list.is_some() && !listing.in_record && has_later_page());
    let flags = [MORE_FLAGS, LAST_FLAGS, keys::REMAINING, keys::PAGE_COUNTS];
    let sign =
        cursor.or_else(|| flags.iter().find_map(|&names| around.all(names).next()).filter(|_| goes_on))?;
    let is_clear = !sign.key.is(keys::EVERYDAY_SIGNS)
        || ["page=", "cursor=", "offset="].iter().any(|it| sign.value.raw().contains(it))
        || around.flag("hasmore hasnextpage istruncated") == Some(true);
    let value = Object::of(sign.value).get("href url uri").unwrap_or(sign.value);
    let onward = cursor.map(|_| (sign.name.to_text().into(), value.to_text().into()));
    (is_clear || is_page(facts, listing)).then(|| (sign.quote(), onward))
}

/// Whether the result is of the sort that comes in pages, whatever its everyday words say.
fn is_page(facts: &Facts<'_>, listing: &Listing<'_>) -> bool {
    let takes_paging = || facts.argument_names().iter().any(|name| Key::of(name).is_paging());
    let holds_records = listing.list.and_then(|list| list.items().next()).is_some_and(is_container);
    let is_listing = match facts.role {
        _ if listing.around.has(TOTALS) || listing.around.has("page count total prev previous") => true,
        Search | Query | Page => listing.list.is_some() && !listing.in_record,
        // Many APIs take every request as a POST.
        role => holds_records && !listing.in_record && (role != Write || facts.http().is_some()),
    };
    listing.is_results || (!facts.is_one_thing() && (is_listing || takes_paging()))
}

fn in_headers(facts: &Facts<'_>) -> Option<Pointer> {
    let http = facts.http()?;
    // Sentry always sends a next link, and says beside it whether that has results.
    let is_next = |link: &(&str, &str)| opens(link.1, "rel next") && !link.1.contains("results=\"false\"");
    let ends_early = |range| Words::of(range).numbers("# # #").is_none_or(|[_, end, size]| end + 1.0 < size);
    http.headers.iter().filter(|(_, value)| !value.is_empty()).find_map(|(name, value)| {
        let mut links = value.split('<').filter_map(|it| it.split_once('>'));
        let onward = match &*name.to_ascii_lowercase() {
            "link" if !markup::is_html(facts.text) => Some(links.find(is_next)?.0),
            "x-next-page" | "x-next-cursor" | "x-ms-continuation" | "x-continuation-token" => Some(&**value),
            "content-range" if http.status == 206 && ends_early(value) => None,
            _ => return None,
        };
        Some((format!("{name}: {value}"), onward.map(|it| (name[2..].to_lowercase(), it.to_owned()))))
    })
}

/// A list of links with their relations, as in FHIR and STAC.
fn in_links(facts: &Facts<'_>) -> Option<Pointer> {
    let links =
        facts.object.get("link links").filter(|_| facts.page().is_some_and(|it| it.list.is_some()))?;
    let next = links.items().take(20).map(Object::of).find(|it| it.says("rel relation", "^ next $"))?;
    let url =
        next.set("href url").filter(|_| !facts.object.is_record() || facts.object.has("entry"))?.to_text();
    Some((format!("next: {url}"), Some(("link".to_owned(), url.into()))))
}

fn in_xml(facts: &Facts<'_>) -> Option<Pointer> {
    let text = facts.prose().filter(|it| it.starts_with("<?xml") && !facts.is_content())?;
    let name = markup::tags(text).find(|tag| tag.starts_with("Next") && Key::of(tag).is(CURSORS))?;
    let value = markup::element(text, name).filter(|value| !value.is_empty())?;
    Some((format!("<{name}>{value}"), Some((name.to_owned(), value.to_owned()))))
}

pub const TOTAL_COUNT: Rule = Rule {
    name: "total-count",
    explanation: "The stated total is more than what came back and what came before it. A sum of money is no \
        such total, nor is a count of other things than the list holds. On a first page, the total outranks \
        a flag that says that there is no more.",
    examples: r#"
        + partial search_issues => {"total":57,"startAt":0,"issues":[{"id":1}]}
        + partial GET /pots => [200] [1] ¦ X-Total-Count: 9
        + partial list_pots => {"pots":[1,2],"total_count":9,"has_more":false}
        - ok search_issues {"offset":56} => {"total":57,"issues":[{"id":57}]}
        - ok get_cart => {"total":250,"items":[{"sku":"A","price":250}]}
    "#,
    detector: OnSuccess(total_count),
};

fn total_count(facts: &Facts<'_>) -> Option<Signal> {
    let listing @ Listing { around, has_siblings, .. } = facts.page().filter(|it| it.list.is_some())?;
    let (total, skipped, returned) = (facts.total(listing)?, facts.skipped(around)?, listing.returned()?);
    // No items were asked for, or the aggregates are the answer.
    let wants_none =
        || *has_siblings || facts.arguments.count(LIMITS) == Some(0) || around.has("aggregations facets");
    // With several lists, the total may be any one's, or all of theirs.
    let lists = || around.of_kind(Json::Array).map(|it| it.value.items().count() as u64);
    let is_met = *has_siblings && (lists().any(|length| length == total) || lists().sum::<u64>() >= total);
    let is_denied = listing.says_more() == Some(false)
        && (skipped > 0 || returned == 0 || around.flag(MORE_FLAGS).is_none());
    let stated = around.members.iter().find(|it| it.value.to_integer() == Some(total));
    (skipped.saturating_add(returned) < total && !(is_met || is_denied || (returned == 0 && wants_none())))
        .then(|| facts.part(listing, None).signal(facts, &stated.map_or(total.to_string(), Member::quote)))
}

pub const NESTED_LIST: Rule = Rule {
    name: "nested-list",
    explanation: "A list inside a record that was read has paging fields of its own, which say that it goes on.",
    examples: r#"
        + partial get_pot {"id":4} => {"id":4,"reviews":{"items":[1,2],"offset":0,"total":34}}
        + partial get_pot {"id":4} => {"id":4,"glazes":{"nodes":[1],"pageInfo":{"hasNextPage":true}}}
        - ok get_order {"id":4} => {"id":4,"cart":{"lines":[1,2],"total":34}}
    "#,
    detector: OnSuccess(|facts| {
        let may_hold = facts.only_reads && facts.text.len() <= LARGEST_RECORD && facts.text.contains('[');
        nested_list(&facts.object, facts.page().filter(|_| may_hold)?.list, DEEPEST)
    }),
};

/// `main` is the list that the other rules judge.
fn nested_list(outer: &Object<'_>, main: Option<Node<'_>>, depth: usize) -> Option<Signal> {
    let mut objects = outer.of_kind(Json::Object).filter(|it| depth > 0 && !it.key.is("facets aggregations"));
    objects.find_map(|member| {
        let object = Object::of(member.value);
        let listing = Listing::find(member.value, &object);
        let is_own = object.members.iter().any(|it| Some(it.value) == listing.list) && !listing.has_siblings;
        if !is_own || listing.is_empty() || listing.list == main {
            return nested_list(&object, main, depth - 1);
        }
        let (count, name) = (listing.returned()?, quoted(&member.name.to_text()));
        let total = object.count(TOTALS).or_else(|| object.count("total").filter(|_| listing.is_paged()));
        let total = total.filter(|&total| total > count.saturating_add(object.count(OFFSETS).unwrap_or(0)));
        let has_more = listing.around.flag(MORE_FLAGS) == Some(true);
        let all = total.map(|total| total.to_string()).or(has_more.then(|| "more".to_owned()))?;
        let message = format!("The list in {name} has {all} items. Only {count} are here.");
        let next = "fetch that list on its own if you need all of it.";
        Some(Signal::incomplete(&member.quote(), message, next))
    })
}

pub const FULL_PAGE: Rule = Rule {
    name: "full-page",
    explanation: "A list is exactly as long as the limit in the call, or the limit's default, and nothing \
        says that it is complete. This is only a warning. A `LIMIT` that the agent wrote into its own query \
        gets none.",
    examples: r#"
        + ok list_orders {"limit":2} => [{"id":1},{"id":2}]
        + ok list_orders {"limit":2} => {"id":1}⏎{"id":2}
        - ok list_orders {"limit":2} => {"orders":[1,2],"has_more":false}
        - ok query {"sql":"select id from pots limit 2"} => [{"id":1},{"id":2}]
    "#,
    detector: OnSuccess(full_page),
};

fn full_page(facts: &Facts<'_>) -> Option<Signal> {
    let listing = facts.page().filter(|it| it.list.is_some() && !it.in_record)?;
    let by_default = || Object::of(facts.parameters()?).get(LIMITS)?.get("default")?.as_u64();
    let limit = facts.arguments.count(LIMITS).or_else(by_default).filter(|&limit| limit > 1)?;
    let is_settled = listing.says_more().is_some()
        || listing.around.flag(keys::CUT_FLAGS).is_some()
        || facts.total(listing).is_some()
        || facts.http().is_some_and(|http| http.header("link").is_some());
    let warning = format!("The list is exactly as long as its limit of {limit}, so there may be more.");
    (!is_settled && listing.returned() == Some(limit))
        .then(|| Signal::weak(Kind::Incomplete, &format!("{limit} items"), warning))
}
