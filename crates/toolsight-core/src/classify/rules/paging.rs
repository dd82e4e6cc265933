//! Fields and headers that say that there is more.

use std::borrow::Cow;

use super::cuts::CUT_FLAGS;
use super::next_call::{CURSOR_ARGUMENTS, LIMITS, OFFSETS, Onward, PAGES, Part, argument_names};
use super::totals::{TOTALS, skipped, total};
use super::{Finding, Rule, next_links};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::listing::Listing;
use crate::classify::object::{Key, Member, Object, is_container, is_set};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head};
use crate::json::Kind;

pub(super) const MORE_FLAGS: &str = "hasmore hasnext hasnextpage hasmorepages hasmoreresults hasmoreitems hasmoredata more \
    moreavailable moreresults morerecords moreitemsincollection";
pub(super) const LAST_FLAGS: &str =
    "islast islastpage lastpage last scancomplete iscomplete endofstream endofresults";
pub(super) const CURSORS: &str = "nextcursor nextpagetoken nexttoken nextpagecursor nextcontinuationtoken continuationtoken \
    nextmarker nextpage nextpageurl nextpageuri nexturl nexturi nextlink odatanextlink nextrecordsurl nextoffset \
    nextstart nextpagestart nextkey lastevaluatedkey paginationtoken nextcursorid nextcursormark nextpageoffset \
    nextstartindex nextpagenumber nextpagelink";
/// Flags and cursors that a task, a playlist or a checkout has too. They count only in [a page](is_page).
const EVERYDAY_SIGNS: &str = "iscomplete last hasnext remainingitems remainingcount nexturl nexturi nextlink \
    nextstart nextkey next after marker";
/// These mean "the next page" only beside a list.
const WEAK_CURSORS: &str = "next continue continuation cursor after marker";
const PAGE_COUNTS: &str = "totalpages pagecount pages nbpages lastpage numpages";

pub(super) const MORE_PAGES: Rule = Rule {
    name: "more-pages",
    explanation: "A flag, cursor, link, page count or header points to a next page. The next step gives the exact call, \
        with the argument's name from the input schema. A last page is not partial, even if it has a cursor. \
        Everyday words such as `next` and `is_complete` count only in a result that could be a page.",
    matches: &[
        tool("list_orders", r#"{"orders":[{"id":1}],"total":42,"next_cursor":"c9"}"#, Partial),
        http("GET /pots", 200, "[1,2]", Partial)
            .beside(r#"Link: <https://example.com/pots?page=2>; rel="next""#),
        http("GET /pots", 200, r#"{"pots":[1],"meta":{"page":1,"total_pages":3}}"#, Partial),
    ],
    spares: &[
        tool("list_orders", r#"{"nodes":[1],"pageInfo":{"hasNextPage":false,"endCursor":"c9"}}"#, Ok),
        tool(r#"get_lesson {"id":1}"#, r#"{"id":1,"steps":["wedge"],"next":"lesson-2"}"#, Ok),
        tool(r#"get_chore {"id":1}"#, r#"{"id":1,"is_complete":false,"tags":["clay"]}"#, Ok),
    ],
    check: more_pages,
};

pub(super) fn listing<'a, 'b>(subject: &'b Subject<'a>) -> Option<&'b Listing<'a>> {
    // What a program prints is content, unless its owner has declared it as a tool that lists.
    let tool = &subject.evidence.call.tool;
    let is_declared_list =
        || subject.command().is_some() && tool.input_schema.is_some() && Role::of(tool) == Role::Search;
    (subject.json.is_ok() && (!subject.is_content() || is_declared_list())).then(|| subject.listing())
}

/// Whether the result says in so many words that there is more, or that there is none.
pub(super) fn says_more(around: &Object<'_>) -> Option<bool> {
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

/// Whether fields beside the list speak of pages.
pub(super) fn has_paging_fields(around: &Object<'_>) -> bool {
    [OFFSETS, PAGES, LIMITS, MORE_FLAGS, CURSORS, "next"].iter().any(|names| around.has(names))
        || around.flag("done") == Some(false)
}

/// Whether the result is one thing, such as an article, whose lists are its own.
pub(super) fn is_one_thing(subject: &Subject<'_>, listing: &Listing<'_>) -> bool {
    !listing.is_results && subject.object.get("title name").is_some_and(|it| it.kind() == Kind::String)
}

/// Whether the result is of the sort that comes in pages, whatever its everyday words say.
fn is_page(subject: &Subject<'_>, listing: &Listing<'_>) -> bool {
    let takes_pages = || {
        let is_paging = |name: &String| {
            [CURSOR_ARGUMENTS, OFFSETS, PAGES, LIMITS].iter().any(|names| Key::of(name).is(names))
        };
        argument_names(subject).iter().any(is_paging)
    };
    let is_one_thing = is_one_thing(subject, listing);
    let holds_records = || listing.list.and_then(|list| list.items().next()).is_some_and(is_container);
    let is_listing = || match subject.role {
        _ if [TOTALS, LIMITS, "count total prev previous"].iter().any(|it| listing.around.has(it)) => true,
        Role::Search | Role::Query | Role::Page => true,
        // Many APIs take every request as a POST.
        Role::Write => subject.http().is_some() && holds_records(),
        _ => holds_records(),
    };
    listing.is_results
        || (listing.list.is_some() && !listing.in_record && !is_one_thing && is_listing())
        || (listing.around.has(PAGES) && !is_one_thing)
        || (takes_pages() && (subject.role != Role::Write || (listing.list.is_some() && !is_one_thing)))
}

pub(super) fn part<'a>(subject: &Subject<'_>, listing: &Listing<'a>, onward: Onward<'a>) -> Part<'a> {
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

/// The way to the next page that the body offers.
pub(super) fn cursor<'a>(subject: &Subject<'_>, listing: &Listing<'a>) -> Option<Onward<'a>> {
    let around = &listing.around;
    // A queue has a `next` too, and an editor a `cursor`.
    let is_paged = || {
        subject.role != Role::Lookup
            || [TOTALS, MORE_FLAGS, LAST_FLAGS, "count total prev previous href"]
                .iter()
                .any(|names| around.has(names))
            || around.get("next").is_some_and(|next| next.raw().contains('?'))
    };
    let is_listing =
        listing.list.is_some() && !listing.in_record && !is_one_thing(subject, listing) && is_paged();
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
    // Airtable's `offset` is a token, where everyone else's is a number or a time zone's.
    let is_token = |text: Cow<'_, str>| text.parse::<f64>().is_err() && !text.contains(':');
    let tokens = around.all("offset").filter(|it| it.value.as_str().is_some_and(is_token));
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
        let onward = match cursor(subject, listing) {
            _ if stated == Some(false) => None,
            Some(onward) => Some(onward).filter(|_| is_flagged || !is_all_there(subject, listing)),
            None => (is_flagged || has_later_page() && !listing.in_record).then_some(Onward::Unknown),
        };
        onward.filter(|_| has_clear_sign(around) || is_page(subject, listing))
    })?;
    Some(part(subject, listing, onward).verdict(subject).into())
}

/// Whether a field speaks of paging in a word that means little else.
fn has_clear_sign(around: &Object<'_>) -> bool {
    let signs =
        [MORE_FLAGS, LAST_FLAGS, CURSORS, WEAK_CURSORS, "remainingitemcount remainingresults totalpages"];
    let is_clear = |member: &Member<'_>| {
        !member.key.is(EVERYDAY_SIGNS)
            || ["page=", "cursor=", "offset="].iter().any(|it| member.value.raw().contains(it))
    };
    signs.iter().any(|names| around.all(names).any(is_clear)) || around.flag(CUT_FLAGS) == Some(true)
}

/// Some APIs always send a cursor. A total that is already met outranks it.
fn is_all_there(subject: &Subject<'_>, listing: &Listing<'_>) -> bool {
    let total = listing.around.count(TOTALS).or_else(|| listing.around.count("total"));
    total.is_some_and(|total| {
        total > 0 && listing.returned() == Some(total) && skipped(subject, &listing.around) == Some(0)
    }) && listing.around.set(CURSORS).is_none()
}
