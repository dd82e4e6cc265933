//! Where a list stands among all its items: the total, the position, and the way to the next page.

use super::{Facts, Onward, Part, Role};
use crate::classify::data::keys::{self, CURSORS, LIMITS, PAGES, TOTALS};
use crate::classify::parse::{Key, Listing, Member, Object, is_set, says};
use crate::json::{Kind, Node};

impl<'a> Facts<'a> {
    /// The listing, unless the JSON is content. What a program prints is, unless it is declared as a tool that lists.
    pub fn page(&self) -> Option<&Listing<'a>> {
        let tool = &self.evidence.call.tool;
        let is_declared_list =
            || self.command().is_some() && tool.input_schema.is_some() && Role::of(tool) == Role::Search;
        (self.json.is_ok() && (!self.is_content() || is_declared_list())).then(|| self.listing())
    }

    /// Whether the result is one thing, such as an article, whose lists are its own.
    pub fn is_one_thing(&self) -> bool {
        !self.listing().is_results
            && self.object.get("title name").is_some_and(|it| it.kind() == Kind::String)
    }

    /// How many items there are in all.
    pub fn total(&self, listing: &Listing<'_>) -> Option<u64> {
        let around = &listing.around;
        let header = self.http().and_then(|http| {
            let named =
                "x-total-count x-total x-wp-total total-count".split(' ').find_map(|it| http.header(it));
            let range = || {
                http.header("content-range").filter(|range| !range.starts_with("bytes"))?.rsplit('/').next()
            };
            named.or_else(range)?.parse().ok()
        });
        if header.is_some() || listing.in_record {
            return header;
        }
        // In a description of one thing, such as a table, an import or a cart, a total is a fact about that thing.
        let is_fact = match self.role {
            Role::Check | Role::Write => around.has("totalrows totalrecords totalitems totalentries"),
            role => role == Role::Lookup,
        };
        // The items may be groups of what is counted, as files are of matches.
        let is_count = |key: Key| key.is("qty quantity count matches matchcount hits occurrences");
        let counts_list = |total| (listing.is_results || !is_fact) && !sums_to(listing, total, is_count);
        let is_search = || {
            let is_sum = around
                .has("currency subtotal tax discount amount shipping tip used free aggregations")
                || self.tool_words().any_of("cart invoice sum summary stats top")
                || around.count("total").is_some_and(|total| is_sum_of_items(listing, total));
            self.role == Role::Search && !listing.has_siblings && !is_sum
        };
        // A total may be named after the list, as `total_pots` is after `pots`.
        let is_own = |key: &str| {
            key.strip_prefix("total").or(key.strip_suffix("total")) == listing.name.as_ref().map(Key::as_str)
        };
        let own = || {
            around.members.iter().find(|it| listing.name.is_some() && is_own(it.key.as_str()))?.value.as_u64()
        };
        let plain = || around.count("total").or_else(|| Object::of(around.get("total")?).count("value"));
        (around.count(TOTALS).filter(|&total| listing.is_paged() || counts_list(total)))
            .or_else(|| plain().filter(|_| listing.is_paged() || is_search()))
            .or_else(|| around.count("count totalsize found").filter(|_| listing.is_paged()))
            .or_else(|| {
                own().filter(|_| listing.is_paged() || (self.arguments.get(LIMITS).is_some() && is_search()))
            })
    }

    /// How many items came before this page; `None` if a cursor or a page of unknown size hides that.
    pub fn skipped(&self, around: &Object<'_>) -> Option<u64> {
        let number = |names| around.count(names).or_else(|| self.arguments.count(names));
        if let Some(index) = around.count("startindex").filter(|_| around.has("itemsperpage")) {
            return Some(index.saturating_sub(1));
        }
        let from_zero = around.count("number").or(around.count("page").filter(|_| around.has("nbpages")));
        match (number(keys::OFFSETS), from_zero.or_else(|| number(PAGES).map(|page| page.saturating_sub(1))))
        {
            (Some(offset), _) => Some(offset),
            (None, Some(pages @ 1..)) => pages.checked_mul(number(LIMITS)?),
            _ => self.arguments.find(keys::CURSOR_ARGUMENTS).is_none().then_some(0),
        }
    }

    /// The member that offers a way to the next page.
    pub fn cursor<'l>(&self, listing: &'l Listing<'a>) -> Option<&'l Member<'a>> {
        let around = &listing.around;
        // A queue has a `next` too, and an editor a `cursor`.
        let is_paged = || {
            self.role != Role::Lookup
                || [TOTALS, keys::MORE_FLAGS, keys::LAST_FLAGS].iter().any(|&names| around.has(names))
                || around.has("count total prev previous href")
                || around.get("next").is_some_and(|next| next.raw().contains('?'))
        };
        let is_usable = |it: &&Member<'a>| match it.value.kind() {
            _ if listing.list.is_none() || listing.in_record || self.is_one_thing() || !is_paged() => false,
            Kind::Object => it.value.get("href").is_some() || it.key.is("continue"),
            _ => !it.value.raw().contains(' '),
        };
        // Airtable's `offset` is a token, where everyone else's is a number or a time zone's.
        let is_token = |it: &&Member<'a>| {
            it.value.as_str().is_some_and(|it| it.parse::<f64>().is_err() && !it.contains(':'))
        };
        let weak =
            around.all(keys::WEAK_CURSORS).chain(around.all("offset").filter(is_token)).filter(is_usable);
        let flagged = around.all("endcursor lastid").filter(|_| listing.says_more() == Some(true));
        let is_new =
            |it: &&Member<'a>| it.value.kind() != Kind::Bool && !self.arguments.holds(&it.value.to_text());
        let named = around.all(CURSORS).filter(|it| !says(it.value, "^ no more, ^ none $, ^ n a $"));
        named.chain(weak.chain(flagged).filter(is_new)).find(|it| is_set(it.value) && it.value.raw() != "-1")
    }

    pub fn part(&self, listing: &Listing<'a>, onward: Option<Onward<'a>>) -> Part<'a> {
        let returned = listing.returned();
        Part {
            unit: "items",
            total: self.total(listing).filter(|&total| Some(total) > returned),
            returned,
            skipped: self.skipped(&listing.around),
            page: listing.around.count(PAGES).or_else(|| listing.around.count("number")),
            onward: onward
                .or_else(|| Some(Onward::After(listing.list?.items().last()?.get("id")?.to_text()))),
        }
    }
}

/// Whether the values add up to `total`. Money is often a string, and a list counts as its length.
fn adds_up<'a>(values: impl Iterator<Item = Node<'a>>, total: u64) -> bool {
    let size = |it: Node<'_>| {
        if it.kind() == Kind::Array { Some(it.items().count() as f64) } else { it.to_text().parse().ok() }
    };
    total > 0 && (values.filter_map(size).sum::<f64>() - total as f64).abs() < 1e-6
}

/// The items of a list that is short enough to add up.
fn few_items<'a>(listing: &Listing<'a>) -> impl Iterator<Item = Node<'a>> {
    listing.list.filter(|list| list.raw().len() < 8000).into_iter().flat_map(Node::items)
}

/// Whether a chosen field of the items adds up to `total`.
fn sums_to(listing: &Listing<'_>, total: u64, is_chosen: impl Fn(Key) -> bool) -> bool {
    let first = few_items(listing).next().map(Object::of).unwrap_or_default();
    let column =
        |name: Node<'_>| adds_up(few_items(listing).filter_map(|item| item.get(&name.to_text())), total);
    first.members.iter().any(|it| is_chosen(it.key) && column(it.name))
}

/// Whether a plain `total` is the sum of the items or of a number in each, as with prices or votes.
fn is_sum_of_items(listing: &Listing<'_>, total: u64) -> bool {
    few_items(listing).next().is_some_and(|first| Object::of(first).has("qty quantity"))
        || sums_to(listing, total, |key| !key.is("id"))
        || (few_items(listing).nth(1).is_some() && adds_up(few_items(listing), total))
}
