//! How many items there are in all, and whether a list falls short of that.

use super::cuts::CUT_FLAGS;
use super::next_call::{CURSOR_ARGUMENTS, LIMITS, OFFSETS, Onward, PAGES};
use super::paging::{has_paging_fields, listing, part, says_more};
use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::listing::Listing;
use crate::classify::object::{Key, Object};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, tail};
use crate::json::{Kind, Node};

pub(super) const TOTALS: &str = "totalcount totalresults totalitems totalelements totalrecords totalrows totalhits totalmatches \
    totalentries totalfound totalresultcount odatacount numfound nbhits estimatedtotalhits hitcount";
/// Totals that a table, an import or a cart has too, beside some list of other things.
const EVERYDAY_TOTALS: &str = "totalrows totalrecords totalitems totalentries";

pub(super) const TOTAL_COUNT: Rule = Rule {
    name: "total-count",
    explanation: "The stated total is more than what came back and what came before it. A sum of money is no such total, \
        nor is a count of other things than the list holds.",
    matches: &[
        tool("search_issues", r#"{"total":57,"startAt":0,"issues":[{"id":1}]}"#, Partial),
        http("GET /pots", 200, "[1]", Partial).beside("X-Total-Count: 9"),
    ],
    spares: &[
        tool(r#"search_issues {"offset":56}"#, r#"{"total":57,"issues":[{"id":57}]}"#, Ok),
        tool("get_cart", r#"{"total":250,"items":[{"sku":"A","price":250}]}"#, Ok),
        tool("import_pots", r#"{"total_rows":90,"imported":90,"skipped":[]}"#, Ok),
    ],
    check: total_count,
};

pub(super) const FULL_PAGE: Rule = Rule {
    name: "full-page",
    explanation: "A list is exactly as long as the limit in the call, or the limit's default, and nothing says that it is \
        complete. This is only a warning.",
    matches: &[tool(r#"list_orders {"limit":2}"#, r#"[{"id":1},{"id":2}]"#, Ok)],
    spares: &[tool(r#"list_orders {"limit":2}"#, r#"{"orders":[1,2],"has_more":false}"#, Ok)],
    check: full_page,
};

pub(super) fn total(subject: &Subject<'_>, listing: &Listing<'_>) -> Option<u64> {
    let around = &listing.around;
    let header = || {
        let http = subject.http()?;
        let named = ["x-total-count", "x-total", "x-wp-total", "total-count"]
            .into_iter()
            .find_map(|name| http.header(name));
        named
            .or_else(|| {
                http.header("content-range").filter(|range| !range.starts_with("bytes"))?.rsplit('/').next()
            })?
            .parse()
            .ok()
    };
    let is_paged = || has_paging_fields(around);
    // In a description of one thing, such as a table, a total is a fact about that thing.
    let is_fact = || match subject.role {
        Role::Lookup => true,
        Role::Check | Role::Write => around.has(EVERYDAY_TOTALS),
        _ => false,
    };
    let named = || {
        let counts_list = |&total: &u64| (listing.is_results || !is_fact()) && !sums_counts(listing, total);
        around.count(TOTALS).filter(|total| is_paged() || counts_list(total))
    };
    let is_search = || {
        let is_sum = || {
            around.has("currency subtotal tax discount amount shipping tip used free aggregations")
                || subject.tool_words().any_of("cart invoice sum summary stats top")
        };
        subject.role == Role::Search && !listing.has_siblings && !is_sum() && !sums_items(listing)
    };
    let plain = || {
        let nested = || Object::of(around.get("total")?).count("value");
        let is_limited = || subject.arguments.get(LIMITS).is_some();
        (around.count("total").or_else(nested).filter(|_| is_paged() || is_search()))
            .or_else(|| around.count("count totalsize found").filter(|_| is_paged()))
            .or_else(|| listing.own_total().filter(|_| is_paged() || (is_limited() && is_search())))
    };
    header().or_else(|| if listing.in_record { None } else { named().or_else(plain) })
}

/// The list, if it is short enough to add up.
fn short_list<'a>(listing: &Listing<'a>) -> Option<Node<'a>> {
    listing.list.filter(|list| list.raw().len() < 8000)
}

/// Whether the items' values add up to `total`. Money is often a string, and a list counts as its length.
fn adds_up<'a>(values: impl Iterator<Item = Node<'a>>, total: u64) -> bool {
    let size = |value: Node<'_>| match value.kind() {
        Kind::Array => Some(value.items().count() as f64),
        _ => value.to_text().parse().ok(),
    };
    total > 0 && (values.filter_map(size).sum::<f64>() - total as f64).abs() < 1e-6
}

/// Whether a plain `total` is the sum of the items or of a number in each, as with prices or votes.
fn sums_items(listing: &Listing<'_>) -> bool {
    let Some((list, total)) = short_list(listing).zip(listing.around.count("total")) else { return false };
    let is_summed = |key: &str| adds_up(list.items().filter_map(|item| item.get(key)), total);
    let mut first = list.items().next().into_iter().flat_map(|item| item.entries());
    first.any(|(key, _)| key != "id" && (Key::of(&key).is("qty quantity") || is_summed(&key)))
        || (list.items().nth(1).is_some() && adds_up(list.items(), total))
}

/// Whether the items are groups of what `total` counts, as files are of matches.
fn sums_counts(listing: &Listing<'_>, total: u64) -> bool {
    let Some(list) = short_list(listing) else { return false };
    let first = list.items().next().map(Object::of).unwrap_or_default();
    let mut counts = first.all("qty quantity count matches matchcount hits occurrences");
    counts.any(|count| adds_up(list.items().filter_map(|item| item.get(&count.name.to_text())), total))
}

/// How many items came before this page; `None` if a cursor or a page of unknown size hides that.
pub(super) fn skipped(subject: &Subject<'_>, around: &Object<'_>) -> Option<u64> {
    let number = |names| around.count(names).or_else(|| subject.arguments.count(names));
    if let Some(index) = around.count("startindex").filter(|_| around.has("itemsperpage")) {
        return Some(index.saturating_sub(1));
    }
    let from_zero = around.count("number").or(around.count("page").filter(|_| around.has("nbpages")));
    match (number(OFFSETS), from_zero.or_else(|| number(PAGES).map(|page| page.saturating_sub(1)))) {
        (Some(offset), _) => Some(offset),
        (None, Some(pages @ 1..)) => pages.checked_mul(number(LIMITS)?),
        _ => subject.arguments.find(CURSOR_ARGUMENTS).is_none().then_some(0),
    }
}

fn total_count(subject: &Subject<'_>) -> Option<Finding> {
    let listing = listing(subject).filter(|it| it.list.is_some())?;
    let total = total(subject, listing).filter(|_| says_more(&listing.around).is_none())?;
    let returned = listing.returned()?;
    // No items were asked for, or the aggregates are the answer.
    if returned == 0
        && (listing.has_siblings
            || subject.arguments.count(LIMITS) == Some(0)
            || listing.around.has("aggregations facets"))
    {
        return None;
    }
    // With several lists, the total may be any one's, or all of theirs.
    let lists = || {
        listing
            .around
            .members
            .iter()
            .filter(|it| it.value.kind() == Kind::Array)
            .map(|it| it.value.items().count() as u64)
    };
    let is_met =
        listing.has_siblings && (lists().any(|length| length == total) || lists().sum::<u64>() >= total);
    let seen = skipped(subject, &listing.around)?.saturating_add(returned);
    (seen < total && !is_met).then(|| part(subject, listing, Onward::Unknown).verdict(subject).into())
}

fn full_page(subject: &Subject<'_>) -> Option<Finding> {
    let listing = listing(subject).filter(|it| it.list.is_some() && !it.in_record)?;
    let by_default = || {
        let properties = subject.evidence.call.tool.input_schema.as_ref()?.node().get("properties")?;
        Object::of(properties).get(LIMITS)?.get("default")?.as_u64()
    };
    let in_statement =
        || Some(Words::of(tail(subject.arguments.get("sql query")?, 40)).numbers("limit # $")?[0] as u64);
    let limit = subject
        .arguments
        .count(LIMITS)
        .or_else(in_statement)
        .or_else(by_default)
        .filter(|&limit| limit > 1)?;
    let is_settled = says_more(&listing.around).is_some()
        || listing.around.flag(CUT_FLAGS).is_some()
        || total(subject, listing).is_some()
        || subject.http().is_some_and(|http| http.header("link").is_some());
    (!is_settled && listing.returned() == Some(limit)).then(|| {
        Finding::Doubt(format!("The list is exactly as long as its limit of {limit}, so there may be more."))
    })
}
