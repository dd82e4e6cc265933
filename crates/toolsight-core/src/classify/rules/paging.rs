//! Fields and headers that say that there is more.

use super::next_call::{CURSOR_ARGUMENTS, LIMITS, OFFSETS, Onward, PAGES, Part};
use super::{Finding, Rule, next_links};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::listing::Listing;
use crate::classify::object::{Key, Member, Object, is_set};
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head, tail};
use crate::json::{Kind, Node};
use crate::{Effect, Verdict};

const MORE_FLAGS: &str = "hasmore hasnext hasnextpage hasmorepages hasmoreresults hasmoreitems hasmoredata more \
    moreavailable moreresults morerecords moreitemsincollection";
const LAST_FLAGS: &str = "islast islastpage lastpage last scancomplete iscomplete endofstream endofresults";
const CURSORS: &str = "nextcursor nextpagetoken nexttoken nextpagecursor nextcontinuationtoken continuationtoken \
    nextmarker nextpage nextpageurl nextpageuri nexturl nexturi nextlink odatanextlink nextrecordsurl nextoffset \
    nextstart nextpagestart nextkey lastevaluatedkey paginationtoken nextcursorid nextcursormark nextpageoffset \
    nextstartindex nextpagenumber nextpagelink";
/// These mean "the next page" only beside a list.
const WEAK_CURSORS: &str = "next continue continuation cursor after marker";
const CUT_FLAGS: &str = "truncated istruncated wastruncated incomplete incompleteresults incompletesearch partial \
    ispartial partialresults timedout terminatedearly limitreached limitexceeded exceededtransferlimit capped";
const TOTALS: &str = "totalcount totalresults totalitems totalelements totalrecords totalrows totalhits totalmatches \
    totalentries totalfound totalresultcount odatacount numfound nbhits estimatedtotalhits hitcount";
const PAGE_COUNTS: &str = "totalpages pagecount pages nbpages lastpage numpages";

pub(super) const CUT_SHORT: Rule = Rule {
    name: "cut-short",
    explanation: "A field says that the work or the data was cut: `truncated`, `incomplete_results`, `timed_out`, failed \
        shards, or a model's reply that hit its token limit. A timeout with nothing found is a `timeout`.",
    matches: &[
        tool("list_alerts", r#"{"alerts":[],"timed_out":true}"#, Timeout),
        tool("grep_code", r#"{"matches":["a.rs"],"truncated":true}"#, Partial),
        http(
            "POST /chat",
            200,
            r#"{"id":"c1","choices":[{"text":"First,","finish_reason":"length"}]}"#,
            Partial,
        ),
    ],
    spares: &[
        tool("grep_code", r#"{"matches":["a.rs"],"truncated":false}"#, Ok),
        tool(r#"get_run {"id":3}"#, r#"{"id":3,"timed_out":true}"#, Ok),
    ],
    check: cut_short,
};

pub(super) const MORE_PAGES: Rule = Rule {
    name: "more-pages",
    explanation: "A flag, cursor, link, page count or header points to a next page. The next step gives the exact call, \
        with the argument's name from the input schema. A last page is not partial, even if it has a cursor.",
    matches: &[
        tool("list_orders", r#"{"orders":[{"id":1}],"total":42,"next_cursor":"c9"}"#, Partial),
        http("GET /pots", 200, "[1,2]", Partial)
            .beside(r#"Link: <https://example.com/pots?page=2>; rel="next""#),
        http("GET /pots", 200, r#"{"pots":[1],"meta":{"page":1,"total_pages":3}}"#, Partial),
    ],
    spares: &[
        tool("list_orders", r#"{"nodes":[1],"pageInfo":{"hasNextPage":false,"endCursor":"c9"}}"#, Ok),
        tool(r#"get_lesson {"id":1}"#, r#"{"id":1,"steps":["wedge"],"next":"lesson-2"}"#, Ok),
    ],
    check: more_pages,
};

pub(super) const TOTAL_COUNT: Rule = Rule {
    name: "total-count",
    explanation: "The stated total is more than what came back and what came before it. A sum of money is no such total.",
    matches: &[
        tool("search_issues", r#"{"total":57,"startAt":0,"issues":[{"id":1}]}"#, Partial),
        http("GET /pots", 200, "[1]", Partial).beside("X-Total-Count: 9"),
    ],
    spares: &[
        tool(r#"search_issues {"offset":56}"#, r#"{"total":57,"issues":[{"id":57}]}"#, Ok),
        tool("get_cart", r#"{"total":250,"items":[{"sku":"A","price":250}]}"#, Ok),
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

fn listing<'a, 'b>(subject: &'b Subject<'a>) -> Option<&'b Listing<'a>> {
    // What a program prints is content, unless its owner has declared it as a tool that lists.
    let tool = &subject.evidence.call.tool;
    let is_declared_list =
        || subject.command().is_some() && tool.input_schema.is_some() && Role::of(tool) == Role::Search;
    (subject.json.is_ok() && (!subject.is_content() || is_declared_list())).then(|| subject.listing())
}

/// Whether the result says in so many words that there is more, or that there is none.
fn says_more(around: &Object<'_>) -> Option<bool> {
    let is_ended = || {
        around.all(CURSORS).chain(around.all("next")).any(|it| !is_set(it.value))
            && around.set(CURSORS).is_none()
    };
    let remains = || {
        around
            .count("remainingitemcount remainingitems remainingcount remainingresults")
            .map(|count| count > 0)
    };
    (around.flag(MORE_FLAGS).or_else(|| around.flag(LAST_FLAGS).map(|is_last| !is_last)).or_else(remains))
        .or_else(|| is_ended().then_some(false))
}

fn total(subject: &Subject<'_>, listing: &Listing<'_>) -> Option<u64> {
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
    let is_paged = || {
        [OFFSETS, PAGES, LIMITS, MORE_FLAGS, CURSORS, "next"].iter().any(|names| around.has(names))
            || around.flag("done") == Some(false)
    };
    // In a description of one thing, such as a table, a total is a fact about that thing.
    let named =
        || around.count(TOTALS).filter(|_| subject.role != Role::Lookup || listing.is_results || is_paged());
    let is_search = || {
        let is_sum = || {
            around.has("currency subtotal tax discount amount aggregations")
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

/// Whether `total` is the sum of a number in each item, as with prices or votes.
fn sums_items(listing: &Listing<'_>) -> bool {
    let (Some(list), Some(total)) =
        (listing.list.filter(|list| list.raw().len() < 8000), listing.around.count("total"))
    else {
        return false;
    };
    let first = list.items().next().into_iter().flat_map(|item| item.entries());
    let sum_of = |key: &str| list.items().filter_map(|item| item.get(key)?.as_f64()).sum::<f64>();
    first
        .filter(|(key, _)| key != "id")
        .any(|(key, _)| Key::of(&key).is("qty quantity") || sum_of(&key) == total as f64)
}

/// How many items came before this page; `None` if a cursor or a page of unknown size hides that.
fn skipped(subject: &Subject<'_>, around: &Object<'_>) -> Option<u64> {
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

fn part<'a>(subject: &Subject<'_>, listing: &Listing<'a>, onward: Onward<'a>) -> Part<'a> {
    let returned = listing.returned();
    let last_id = || listing.list?.items().last()?.get("id");
    Part {
        unit: "items",
        total: total(subject, listing).filter(|&total| Some(total) > returned),
        returned,
        skipped: skipped(subject, &listing.around),
        page: listing.around.count(PAGES).or_else(|| listing.around.count("number")),
        onward: match onward {
            Onward::Unknown => last_id().map_or(Onward::Unknown, |id| Onward::After(id.to_text())),
            known => known,
        },
    }
}

fn cut_short(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let cut = |message: &str| {
        inferred(Partial)
            .with_message(message)
            .with_next("ask for less at a time, or say that this is a part.")
    };
    let Some(listing) = listing(subject) else {
        // A tool that wraps a file's text in fields of its own can still say that it cut it.
        let ends_early = || {
            object.count("endline").zip(object.count("totallines")).is_some_and(|(end, total)| end < total)
                && subject.arguments.get("endline end").is_none()
        };
        let is_wrapper = subject.command().is_none()
            && object.has("content text lines")
            && (object.flag("truncated istruncated hasmore") == Some(true) || ends_early());
        return is_wrapper.then(|| cut("The tool cut its result short.").into());
    };
    let around = &listing.around;
    let is_cut = |member: &Member<'_>| {
        let is_named =
            member.key.as_bytes().ends_with(b"truncated") || (!listing.in_record && member.key.is(CUT_FLAGS));
        is_named && matches!(member.value.kind(), Kind::Bool | Kind::Number) && is_set(member.value)
    };
    let first_item =
        || listing.list.filter(|list| list.raw().len() < 1 << 16)?.items().next().map(Object::of);
    let is_stopped = |object: &Object<'_>| {
        object
            .get("finishreason stopreason donereason")
            .is_some_and(|it| Words::of(head(it.raw(), 40)).has("^ length, ^ max"))
    };
    let has_timed_out = !listing.in_record && around.flag("timedout") == Some(true);
    if has_timed_out && listing.returned() == Some(0) && !listing.has_siblings {
        let message = format!("{} timed out before it found anything.", subject.tool());
        let verdict = inferred(Timeout).with_message(message);
        return Some(Verdict { effect: subject.only_reads.then_some(Effect::None), ..verdict }.into());
    }
    let message = if has_timed_out {
        "The tool timed out, so this is only what it had found by then."
    } else if around.members.iter().any(is_cut) && cursor(subject, listing).is_none() {
        "The tool cut its result short."
    } else if object.get("shards").is_some_and(|shards| Object::of(shards).set("failed").is_some()) {
        "Part of the index did not answer, so results may be missing."
    } else if object.set("incompletedetails").is_some()
        || is_stopped(object)
        || (object.has("choices candidates") && first_item().is_some_and(|it| is_stopped(&it)))
    {
        "The reply stopped at its length limit."
    } else if is_partial_success(object) {
        "The tool reports that it succeeded only in part."
    } else {
        return None;
    };
    let known = part(subject, listing, Onward::Unknown);
    Some(if known.total.is_some() && !has_timed_out { known.verdict(subject) } else { cut(message) }.into())
}

fn is_partial_success(object: &Object<'_>) -> bool {
    let says_partial = |status: Node<'_>| {
        status.raw().get(1..).is_some_and(|it| it.starts_with(['p', 'P']))
            && Words::of(head(status.raw(), 40)).has("^ partial success|failure? $")
    };
    (object.get("status").is_some_and(says_partial) || object.set("partialsuccess").is_some())
        && !object.is_record()
}

/// The way to the next page that the body offers.
fn cursor<'a>(subject: &Subject<'_>, listing: &Listing<'a>) -> Option<Onward<'a>> {
    let around = &listing.around;
    // A queue has a `next` too, and an editor a `cursor`.
    let is_paged = || {
        subject.role != Role::Lookup
            || [TOTALS, MORE_FLAGS, LAST_FLAGS, "count total prev previous href"]
                .iter()
                .any(|names| around.has(names))
            || around.get("next").is_some_and(|next| next.raw().contains('?'))
    };
    let is_one_thing = || {
        !listing.is_results && subject.object.get("title name").is_some_and(|it| it.kind() == Kind::String)
    };
    let is_listing = listing.list.is_some() && !listing.in_record && !is_one_thing() && is_paged();
    let is_new = |member: &&Member<'a>| {
        is_set(member.value)
            && member.value.kind() != Kind::Bool
            && member.value.raw() != "-1"
            && !subject.arguments.holds(&member.value.to_text())
    };
    let is_usable = |member: &&Member<'a>| match member.value.kind() {
        Kind::Object => member.value.get("href").is_some() || member.key.is("continue"),
        _ => !member.value.raw().contains(' '),
    };
    // Airtable's `offset` is a token, where everyone else's is a number.
    let tokens = around
        .all("offset")
        .filter(|it| it.value.kind() == Kind::String && it.value.to_text().parse::<u64>().is_err());
    let weak = around.all(WEAK_CURSORS).chain(tokens).filter(|_| is_listing).filter(is_usable);
    let flagged = around.all("endcursor lastid").filter(|_| says_more(around) == Some(true));
    let member = around
        .all(CURSORS)
        .filter(|it| {
            is_set(it.value)
                && it.value.raw() != "-1"
                && !Words::of(head(it.value.raw(), 20)).has("^ no more, ^ none $, ^ n a $")
        })
        .chain(weak.chain(flagged).filter(is_new))
        .next()?;
    let inner = Object::of(member.value).get("href url uri").unwrap_or(member.value);
    Some(Onward::token(member.name.to_text(), inner.to_text()))
}

fn more_pages(subject: &Subject<'_>) -> Option<Finding> {
    let fallback = Listing::default();
    let listing = listing(subject).unwrap_or(&fallback);
    let around = &listing.around;
    let onward = next_links::find(subject).or_else(|| {
        let stated = says_more(around);
        let page = || around.count(PAGES).map(|page| page + u64::from(around.has("nbpages")));
        let has_later_page = || {
            listing.list.is_some()
                && (subject.role != Role::Lookup || listing.is_results || around.has(LIMITS))
                && page().zip(around.count(PAGE_COUNTS)).is_some_and(|(page, pages)| page < pages)
        };
        let is_flagged =
            stated == Some(true) && (listing.list.is_some() || around.flag(MORE_FLAGS).is_some());
        match cursor(subject, listing) {
            _ if stated == Some(false) => None,
            Some(onward) => Some(onward).filter(|_| is_flagged || !is_all_there(subject, listing)),
            None => (is_flagged || has_later_page() && !listing.in_record).then_some(Onward::Unknown),
        }
    })?;
    Some(part(subject, listing, onward).verdict(subject).into())
}

/// Some APIs always send a cursor. A total that is already met outranks it.
fn is_all_there(subject: &Subject<'_>, listing: &Listing<'_>) -> bool {
    let total = listing.around.count(TOTALS).or_else(|| listing.around.count("total"));
    total.is_some_and(|total| {
        total > 0 && listing.returned() == Some(total) && skipped(subject, &listing.around) == Some(0)
    }) && listing.around.set(CURSORS).is_none()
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
