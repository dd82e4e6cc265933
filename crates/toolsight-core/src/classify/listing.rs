//! Finds the list in a JSON result, and the fields around it that describe it.

use super::object::{Key, Member, Object, is_container};
use super::words::head;
use crate::json::{Kind, Node};

const DEEPEST: usize = 5;
/// A wrapper holds little beside the thing that it wraps.
const WIDEST_WRAPPER: usize = 12;

/// Objects whose members describe the list beside them.
pub(super) const DESCRIBING: &str = "meta metadata pagination paging pageinfo pager page responsemetadata links next \
    resultinfo info nextpage additionaldata searchinformation attr";
const LIST_NAMES: &str = "data items results result records rows value values hits nodes edges entries resources \
    content matches documents objects elements";
/// Lists that are about the result rather than in it.
pub(super) const SIDE_LISTS: &str = "errors warnings columns fields headers schema schemas link links facets included \
    sort filters columnnames columntypes";

#[derive(Clone, Debug, Default)]
pub(super) struct Listing<'a> {
    pub list: Option<Node<'a>>,
    pub name: Option<Key>,
    /// The members of the objects on the way to the list, and of their paging objects.
    pub around: Object<'a>,
    /// Whether the list has a name that APIs give to their results, such as `items` or `rows`.
    pub is_results: bool,
    /// Whether the list belongs to a stored thing, as an invoice's lines do.
    pub in_record: bool,
    /// Whether other lists or objects with content stand beside it.
    pub has_siblings: bool,
}

impl<'a> Listing<'a> {
    pub fn find(root: Node<'a>, object: &Object<'a>) -> Self {
        let mut listing = Self::default();
        if let Some((paging, list)) = Self::headed_list(root) {
            listing.describe(&paging, 0);
            listing.list = Some(list);
        } else if root.kind() == Kind::Array {
            listing.list = Some(root);
        } else {
            listing.descend(object, DEEPEST);
        }
        listing
    }

    /// A pair of paging fields and the list itself.
    fn headed_list(root: Node<'a>) -> Option<(Object<'a>, Node<'a>)> {
        let mut pair = root.items();
        let first = (root.kind() == Kind::Array && head(root.raw(), 40).contains("\"page\""))
            .then(|| pair.next())??;
        Some((Object::of(first), pair.next().filter(|list| list.kind() == Kind::Array)?))
    }

    fn descend(&mut self, object: &Object<'a>, depth: usize) {
        self.in_record |= object.is_record();
        self.describe(object, 2);
        let holds_data = |member: &&Member<'a>| {
            let describes = member.value.kind() == Kind::Object && member.key.is(DESCRIBING);
            is_container(member.value)
                && !(describes || member.key.is(SIDE_LISTS) || member.key.is("shards total extensions"))
        };
        let candidates = || object.members.iter().filter(holds_data);
        let rank = |member: &&Member<'a>| (member.key.is(LIST_NAMES), member.value.raw().len());
        let Some(best) = candidates().max_by_key(rank) else { return };
        self.has_siblings |= candidates().any(|other| !std::ptr::eq(other, best) && !other.value.is_empty());
        if let Some(only) = Self::only_result_set(best).filter(|_| depth > 0) {
            self.descend(&only, depth - 1);
        } else if best.value.kind() == Kind::Array {
            (self.list, self.name) = (Some(best.value), Some(best.key));
            self.is_results = best.key.is(LIST_NAMES);
        } else if depth > 0 && !object.is_record() && object.members.len() <= WIDEST_WRAPPER {
            self.descend(&Object::of(best.value), depth - 1);
        }
    }

    /// Database tools return a list with one result for each statement.
    fn only_result_set(member: &Member<'a>) -> Option<Object<'a>> {
        let mut sets = member.value.items();
        let first = member.key.is("statements resultsets results").then(|| sets.next().map(Object::of))??;
        (first.has("rows") && sets.next().is_none()).then_some(first)
    }

    fn describe(&mut self, object: &Object<'a>, depth: usize) {
        self.around.members.extend(&object.members);
        for member in object.all(DESCRIBING).filter(|member| depth > 0 && member.value.raw().len() < 4096) {
            self.describe(&Object::of(member.value), depth - 1);
        }
    }

    /// A total that is named after the list, as `total_pots` is after `pots`.
    pub fn own_total(&self) -> Option<u64> {
        let name = self.name?;
        let is_own =
            |key: &str| key.strip_prefix("total").or(key.strip_suffix("total")) == Some(name.as_str());
        self.around.members.iter().find(|member| is_own(member.key.as_str()))?.value.as_u64()
    }

    /// How many items came back. This reads the whole list.
    pub fn returned(&self) -> Option<u64> {
        self.list.map(|list| list.items().count() as u64)
    }
}
