//! Whether a result holds nothing.

use super::{Facts, Role};
use crate::classify::data::keys;
use crate::classify::data::phrases::{NOTHING_FOUND, OF_LOOK_UP, UNFINISHED};
use crate::classify::parse::{Listing, Member, Object, is_container, is_set, only_item, says};
use crate::classify::signal::inferred;
use crate::classify::text::{Words, head, lines};
use crate::json::{Kind, Node};
use crate::{Effect, Status, Verdict};

/// A result that says "nothing" is short.
const LONGEST: usize = 2000;
const DEEPEST: usize = 5;
const COUNTS: &str = "count total totalcount totalresults rowcount resultcount";

impl<'a> Facts<'a> {
    /// Whether nothing at all came back, or only a word for nothing.
    pub fn is_blank(&self) -> bool {
        let is_word = matches!(self.text, "null" | "None" | "undefined" | "nil" | "(nil)" | "{}");
        // A resource that is named and has no text is an answer.
        let names_resource = || self.evidence.body.notes.iter().any(|note| note.contains("the resource"));
        (self.text.is_empty() || (is_word && (!self.is_file() || self.script().runs("jq yq"))))
            && (self.evidence.body.attachments == 0
                && self.section("structured").is_empty()
                && !names_resource())
    }

    /// The verdict on a write that found nothing to change.
    pub fn unchanged(&self) -> Verdict {
        inferred(Status::Empty)
            .with_message(format!("{} ran, but changed nothing.", self.tool()))
            .with_next("check that the target exists and needs the change. Do not say that it was changed.")
            .with_effect(Effect::None)
    }

    /// Whether the text is a file's, in which `null` and `[]` are content like any other.
    fn is_file(&self) -> bool {
        self.is_content() && (self.path().is_some() || self.command().is_some() || self.role == Role::Shell)
    }

    /// Whether the result is blank, hollow, or says that it holds nothing.
    pub fn is_nothing(&self) -> bool {
        let is_candidate =
            || self.text.len() <= LONGEST && self.evidence.body.attachments == 0 && !self.object.is_record();
        // Some SDKs repeat the text blocks there.
        let is_item = |item: Node<'_>| !item.get("text").is_some_and(|text| text.spells(self.text));
        let has_structured_items = || {
            let listing =
                Object::parse(self.section("structured")).map(|(json, object)| Listing::find(json, &object));
            listing.is_ok_and(|it| {
                it.list.and_then(|list| list.items().next()).is_some_and(is_item)
                    || it.around.set("nextcursor hasmore").is_some()
            })
        };
        *self.cache.is_nothing.get_or_init(|| {
            self.is_blank() || (is_candidate() && self.lacks_data() && !has_structured_items())
        })
    }

    fn lacks_data(&self) -> bool {
        let Self { text, role, .. } = *self;
        let is_heading = || {
            let is_indented = self.evidence.body.main.starts_with(' ');
            self.only_reads
                && text.ends_with(':')
                && !text.contains('\n')
                && !is_indented
                && self.opening().iter().count() <= 8
        };
        let has_list = || text.contains('[') && !self.object.get("data result").is_some_and(Node::is_null);
        match (self.json, &self.object.members[..]) {
            (Err(_), _) if text.starts_with('[') && text.ends_with(']') => self.says_nothing_found(text),
            (Err(_), _) => {
                !self.is_file() && (is_heading() || is_bare_table(text) || self.says_nothing_found(text))
            }
            // A write's `"data": null` is no list of what it changed.
            _ if matches!(self.object.integer("statuscode"), Some(201..=204)) => false,
            _ if self.is_content() || role == Role::Check || (role == Role::Write && !has_list()) => false,
            (_, [only]) if only.key.is("message") => {
                only.value.as_str().is_some_and(|it| self.says_nothing_found(&it))
            }
            (_, [_, ..]) if self.listing().list.is_some_and(|list| !list.is_empty()) => false,
            (Ok(json), _) => self.is_hollow(json, DEEPEST) == Some(true),
        }
    }

    pub fn says_nothing_found(&self, text: &str) -> bool {
        let says = |line: &str| {
            let words = self.arguments.mask(head(line, 200));
            let is_good_news = || {
                words.has("no errors|error|issues|problems|conflicts|warnings|vulnerabilities|worries|thanks")
            };
            (words.has(NOTHING_FOUND) && !is_good_news()) || words.has("^ error? no more")
        };
        let is_listing = || lines(text).any(|line| ["- ", "1. ", "|"].iter().any(|it| line.starts_with(it)));
        let may_have_heading = || self.role == Role::Search && self.command().is_none() && !is_listing();
        text.len() < 600
            && self.role != Role::Check
            && lines(text).take(if may_have_heading() { 8 } else { 1 }).any(says)
    }

    /// `Some(true)` if a value holds empty containers and nothing of substance; `None` if it holds substance.
    fn is_hollow(&self, node: Node<'a>, depth: usize) -> Option<bool> {
        if node.is_empty() {
            return Some(true);
        }
        let depth = depth.checked_sub(1)?;
        if node.kind() == Kind::Array {
            // One result for each statement, as opposed to one row.
            return self
                .is_hollow(only_item(node).filter(|it| it.is_empty() || it.get("rows").is_some())?, depth);
        }
        let object = Some(Object::of(node)).filter(|it| node.kind() == Kind::Object && !it.is_record())?;
        let counts_none = object.count(COUNTS) == Some(0);
        let is_listing =
            counts_none || (matches!(self.role, Role::Search | Role::Query) && self.http().is_none());
        // Go's encoder leaves an empty list out, so that only its total is there.
        let mut has_empty = object.count(keys::TOTALS) == Some(0) && !self.tool_words().any_of("count stats");
        for member @ Member { key, value, .. } in &object.members {
            if is_container(*value) {
                has_empty |= !is_no_answer(member) && self.is_hollow(*value, depth)?;
            } else if value.is_null() {
                has_empty |= key.is("data result record item") || object.members.len() == 1;
            } else if is_set(*value) {
                let is_label =
                    counts_none || (is_listing && value.kind() == Kind::String && value.raw().len() < 60);
                (!key.is(COUNTS)
                    && (is_label || is_no_answer(member) || self.arguments.holds(&value.to_text())))
                .then_some(())?;
            }
        }
        // A zero or a `false` tells something of the thing, as a balance does, unless it is about the look-up.
        let is_zero = |it: &Member<'_>| {
            matches!(it.value.raw(), "0" | "0.0" | "false" | "False")
                && !Words::of(&it.name.to_text()).any_of(OF_LOOK_UP)
        };
        let is_answer = |it: &Member<'_>| match it.key.is("status") {
            true => self.is_state(it.value, is_listing),
            false => self.role == Role::Lookup && !is_listing && is_zero(it) && !is_no_answer(it),
        };
        (!object.members.iter().any(is_answer)).then_some(has_empty)
    }

    /// Whether a `status` is that of a thing, such as "shipped", or of a search that is not over, as opposed to an
    /// envelope's or an echoed filter.
    fn is_state(&self, status: Node<'_>, is_listing: bool) -> bool {
        let envelopes = "^ ok|okay|success|successful|succeeded|true|empty|none|no|zero|missing|unknown|absent, ^ not found, ^ #, ^ $";
        let ends_search = || says(status, "^ complete|completed|done|finished $") && self.text.contains('[');
        status.as_str().is_some_and(|status| !self.arguments.holds(&status))
            && if is_listing { says(status, UNFINISHED) } else { !says(status, envelopes) && !ends_search() }
    }
}

/// Whether a text is a table with a header and no rows.
fn is_bare_table(text: &str) -> bool {
    let is_border = |line: &str| line.contains(['-', '─']) && !line.contains(char::is_alphanumeric);
    let is_header_only =
        || lines(text).filter(|line| !is_border(line)).count() == 1 && text.contains(['|', '│']);
    text.ends_with("(0 rows)") || (lines(text).next_back().is_some_and(is_border) && is_header_only())
}

fn is_no_answer(member: &Member<'_>) -> bool {
    // A page has a size of 20, and a shirt has a size of "small".
    let is_word = || member.value.as_str().is_some_and(|text| text.parse::<u64>().is_err());
    member.key.is(keys::SIDE_LISTS)
        || member.key.is(keys::NO_ANSWER)
        || (member.key.is("page limit offset size") && !is_word())
}
