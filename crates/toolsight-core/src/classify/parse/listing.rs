//! Finds the list in a JSON result, and the fields around it that describe it.

use std::cell::OnceCell;

use super::object::{Key, Member, Object, is_container, is_set, only_item};
use crate::classify::data::keys::{self, CURSORS, LIMITS, MORE_FLAGS, OFFSETS, PAGES, PAGING_BLOCKS};
use crate::json::{Kind, Node};

const DEEPEST: usize = 5;
/// A wrapper holds little beside the thing that it wraps.
const WIDEST_WRAPPER: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Listing<'a> {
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
    length: OnceCell<u64>,
}

impl<'a> Listing<'a> {
    pub fn find(root: Node<'a>, object: &Object<'a>) -> Self {
        let mut listing = Self { list: (root.kind() == Kind::Array).then_some(root), ..Self::default() };
        listing.descend(object, DEEPEST);
        listing
    }

    fn descend(&mut self, object: &Object<'a>, depth: usize) {
        self.in_record |= object.is_record();
        self.describe(object, 2);
        let holds_data = |it: &&Member<'a>| {
            let describes = || it.value.kind() == Kind::Object && it.key.is(PAGING_BLOCKS);
            is_container(it.value)
                && !(describes() || it.key.is(keys::SIDE_LISTS) || it.key.is("shards total extensions"))
        };
        let candidates = || object.members.iter().filter(holds_data);
        let Some(best) = candidates().max_by_key(|it| (it.key.is(keys::LISTS), it.value.raw().len())) else {
            return;
        };
        self.has_siblings |= candidates().any(|other| !std::ptr::eq(other, best) && !other.value.is_empty());
        // Database tools return a list with one result for each statement.
        let only_set =
            best.key.is("statements resultsets results").then(|| only_item(best.value).map(Object::of));
        if let Some(only) = only_set.flatten().filter(|only| depth > 0 && only.has("rows")) {
            self.descend(&only, depth - 1);
        } else if best.value.kind() == Kind::Array {
            (self.list, self.name, self.is_results) =
                (Some(best.value), Some(best.key), best.key.is(keys::LISTS));
        } else if depth > 0 && !object.is_record() && object.members.len() <= WIDEST_WRAPPER {
            self.descend(&Object::of(best.value), depth - 1);
        }
    }

    fn describe(&mut self, object: &Object<'a>, depth: usize) {
        self.around.members.extend(&object.members);
        for member in object.all(PAGING_BLOCKS).filter(|it| depth > 0 && it.value.raw().len() < 4096) {
            self.describe(&Object::of(member.value), depth - 1);
        }
    }

    /// How many items came back. This reads the whole list, once.
    pub fn returned(&self) -> Option<u64> {
        self.list.map(|list| *self.length.get_or_init(|| list.items().count() as u64))
    }

    /// Whether there is a list, and it has no items.
    pub fn is_empty(&self) -> bool {
        self.list.is_some_and(Node::is_empty)
    }

    /// Whether the result says in so many words that there is more, or that there is none.
    pub fn says_more(&self) -> Option<bool> {
        let around = &self.around;
        let is_ended = || around.all(CURSORS).chain(around.all("next")).any(|it| !is_set(it.value));
        (around.flag(MORE_FLAGS).or_else(|| around.flag(keys::LAST_FLAGS).map(|is_last| !is_last)))
            .or_else(|| around.count(keys::REMAINING).map(|count| count > 0))
            .or_else(|| (is_ended() && around.set(CURSORS).is_none()).then_some(false))
    }

    /// Whether fields beside the list speak of pages.
    pub fn is_paged(&self) -> bool {
        [OFFSETS, PAGES, LIMITS, MORE_FLAGS, CURSORS, &["next"]].iter().any(|&names| self.around.has(names))
            || self.around.flag("done") == Some(false)
    }
}
