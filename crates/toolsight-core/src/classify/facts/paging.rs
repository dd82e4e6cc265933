//! Where a list stands among all its items: the total, the position, and the way to the next page.

use super::prelude::*;
use crate::classify::data::keys::{CURSORS, LIMITS, PAGES, TOTALS};

impl<'a> Facts<'a> {
    /// The listing, unless the JSON is content. What a program prints is, unless it is declared as a tool that lists.
    pub fn page(&self) -> Option<&Listing<'a>> {
        let tool = &self.evidence.call.tool;
        let is_declared_list =
            || self.command().is_some() && tool.input_schema.is_some() && Role::of(tool) == Search;
        (self.json.is_ok() && (!self.is_content() || is_declared_list())).then(|| self.listing())
    }

    /// Whether the result is one thing, such as an article, whose lists are its own.
    pub fn is_one_thing(&self) -> bool {
        !self.listing().is_results
            && self.object.get("title name").is_some_and(|it| it.kind() == Json::String)
    }

    /// How many items there are in all.
    pub fn total(&self, listing: &Listing<'_>) -> Option<u64> {
        let header = self.http().and_then(|http| {
            let named =
                "x-total-count x-total x-wp-total total-count".split(' ').find_map(|it| http.header(it));
            let range = http.header("content-range").filter(|range| !range.starts_with("bytes"));
            named.or(range)?.rsplit('/').next()?.parse().ok()
        });
        let around = &listing.around;
        let (named, plain) = (around.count(TOTALS), around.count("total"));
        let plain = plain.or_else(|| Object::of(around.get("total")?).count("value"));
        if header.is_some() || listing.in_record {
            return header;
        } else if listing.is_paged() {
            // A total may be named after the list, as `total_pots` is after `pots`.
            let own = || around.count(&*format!("total{}", listing.name?.as_str()));
            return named.or(plain).or_else(|| around.count("count totalsize found")).or_else(own);
        }
        // In a description of one thing, such as a table, an import or a cart, a total is a fact about that thing.
        let is_fact = !listing.is_results && self.is(&[Lookup, Check, Write]);
        let is_sum = around.has(keys::SUMS) || self.is_named("cart invoice sum summary stats top");
        let is_search = self.role == Search && !listing.has_siblings && !is_sum;
        named.filter(|_| !is_fact).or(plain.filter(|_| is_search)).filter(|&total| !adds_up(listing, total))
    }

    /// How many items came before this page; `None` if a cursor or a page of unknown size hides that.
    pub fn skipped(&self, around: &Object<'_>) -> Option<u64> {
        let number = |names| around.count(names).or_else(|| self.arguments.count(names));
        let from_zero = around.count("number").or(around.count("page").filter(|_| around.has("nbpages")));
        match (number(keys::OFFSETS), from_zero.or_else(|| Some(number(PAGES)?.saturating_sub(1)))) {
            // SCIM counts its `startIndex` from one.
            (Some(offset), _) => Some(offset.saturating_sub(around.has("itemsperpage").into())),
            (None, Some(pages @ 1..)) => pages.checked_mul(number(LIMITS)?),
            _ => (!self.arguments.has(keys::CURSOR_ARGUMENTS)).then_some(0),
        }
    }

    /// The member that offers a way to the next page.
    pub fn cursor<'l>(&self, listing: &'l Listing<'a>) -> Option<&'l Member<'a>> {
        let is_usable = |it: &&Member<'a>| match it.value.kind() {
            _ if listing.list.is_none() || listing.in_record || self.arguments.echo(it.value) => false,
            Json::Object => it.value.get("href").is_some() || it.key.is("continue"),
            // Airtable's `offset` is a token, where everyone else's is a number or a time zone's.
            _ if it.key.is("offset") => it.value.to_text().starts_with(char::is_alphabetic),
            _ if it.key.is("endcursor lastid") => listing.says_more() == Some(true),
            kind => kind != Json::Bool && !it.value.raw().contains(' '),
        };
        let named = listing.around.all(CURSORS).filter(|it| !says(it.value, "^ no more, ^ none $, ^ n a $"));
        let weak = listing.around.all(keys::WEAK_CURSORS).filter(is_usable);
        named.chain(weak).find(|it| is_set(it.value) && it.value.raw() != "-1")
    }

    pub fn part(&self, listing: &Listing<'a>, onward: Option<Onward>) -> Part {
        let (returned, skipped) = (listing.returned(), self.skipped(&listing.around));
        let total = self.total(listing).filter(|&total| Some(total) > returned);
        let page = listing.around.count(PAGES).or_else(|| listing.around.count("number"));
        Part { unit: "items", total, returned, skipped, page, onward }
    }
}

/// Whether a total is the sum of the items or of a field of theirs, as with prices, votes, or the matches in each file.
fn adds_up(listing: &Listing<'_>, total: u64) -> bool {
    let items = || listing.list.filter(|list| list.raw().len() < 8000).into_iter().flat_map(Node::items);
    // Money is often a string, and a list counts as its length.
    let size = |it: Node<'_>| match it.kind() {
        Json::Array => Some(it.items().count() as f64),
        _ => it.to_text().parse().ok(),
    };
    let sum = |name: Node<'_>| items().filter_map(|item| size(item.get(&name.to_text())?)).sum::<f64>();
    let first = items().next().map(Object::of).unwrap_or_default();
    // One item's number is no sum, unless it is a count.
    let has_several = items().nth(1).is_some();
    let is_summed = |it: &&Member<'_>| {
        it.key.is("qty quantity count matches") || (has_several && !it.key.is("id number"))
    };
    let sums = first.members.iter().filter(is_summed).map(|it| sum(it.name));
    let own = has_several.then(|| items().filter_map(size).sum());
    total > 0 && sums.chain(own).any(|sum| (sum - total as f64).abs() < 1e-6)
}
