//! Whether a result holds nothing.

use super::prelude::*;
use crate::classify::data::phrases::{
    ENVELOPE_STATUS, NONE_YET, NOT_NOTHING, NOTHING_FOUND, OF_LOOK_UP, UNFINISHED,
};

/// A result that says "nothing" is short.
const LONGEST: usize = 2000;
const DEEPEST: usize = 5;
const COUNTS: &str = "count total totalcount totalresults rowcount resultcount";

impl<'a> Facts<'a> {
    /// Whether nothing at all came back, or only a word for nothing.
    pub fn is_blank(&self) -> bool {
        let is_word = matches!(self.text, "null" | "None" | "undefined" | "nil" | "(nil)" | "{}");
        let body = self.evidence.body;
        // A resource that is named and has no text is an answer.
        let names_resource = || body.notes.iter().any(|note| note.contains("the resource"));
        let has_more = || body.attachments > 0 || !self.section("structured").is_empty() || names_resource();
        (self.text.is_empty() || (is_word && (!self.is_file() || self.script().runs("jq yq")))) && !has_more()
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
        self.is_content() && (self.path().is_some() || self.command().is_some() || self.role == Shell)
    }

    /// Whether the result is blank, hollow, or says that it holds nothing.
    pub fn is_nothing(&self) -> bool {
        let is_short = self.text.len() <= LONGEST && self.evidence.body.attachments == 0;
        // Some SDKs repeat the text blocks in `structuredContent`.
        let is_item = |item: Node<'_>| !item.get("text").is_some_and(|text| text.spells(self.text));
        let has_items = |it: Listing<'_>| {
            it.list.is_some_and(|it| it.items().any(is_item)) || it.says_more() == Some(true)
        };
        let structured =
            || Object::parse(self.section("structured")).map(|(json, it)| Listing::find(json, &it));
        let lacks_data = || is_short && self.lacks_data() && !structured().is_ok_and(has_items);
        *self.cache.is_nothing.get_or_init(|| self.is_blank() || lacks_data())
    }

    fn lacks_data(&self) -> bool {
        let Self { text, role, .. } = *self;
        let is_heading = || self.only_reads && !text.contains('\n') && self.opening().has("^ * : $");
        let has_list = || text.contains('[') && !self.object.get("data result").is_some_and(Node::is_null);
        match (self.json, &self.object.members[..]) {
            (Err(_), _) if text.starts_with('[') && text.ends_with(']') => self.says_nothing_found(text),
            (Err(_), _) if self.is_file() => false,
            (Err(_), _) => is_heading() || is_bare_table(text) || self.says_nothing_found(text),
            // A write's `"data": null` is no list of what it changed.
            _ if matches!(self.object.integer("statuscode"), Some(201..=204)) => false,
            _ if self.is_content() || role == Check || (role == Write && !has_list()) => false,
            (_, [only]) if only.key.is("message") => self.says_nothing_found(&only.value.to_text()),
            (_, [_, ..]) if self.listing().list.is_some_and(|list| !list.is_empty()) => false,
            (Ok(json), _) => self.is_hollow(json, DEEPEST) == Some(true),
        }
    }

    pub fn says_nothing_found(&self, text: &str) -> bool {
        // "No webhooks configured" is the answer of `list_webhooks`, and any other tool's failure.
        let is_own = |it: &Words| self.role == Search && it.has(NONE_YET) && self.names_own_work(it);
        let says = |words: Words| (words.has(NOTHING_FOUND) || is_own(&words)) && !words.has(NOT_NOTHING);
        let is_listing = || lines(text).any(|line| ["- ", "1. ", "|"].iter().any(|it| line.starts_with(it)));
        let may_have_heading = || self.role == Search && self.command().is_none() && !is_listing();
        let words = |line: &str| self.arguments.mask(head(line, 200));
        let is_title = |line: &str| words(line).any_of(": @ search searching results");
        let is_heading = |line: &str| line.starts_with(['#', '*', '=', '-', '─', '━']) || is_title(line);
        let headings = || lines(text).take(7).take_while(|it| may_have_heading() && is_heading(it)).count();
        text.len() < 600 && self.role != Check && lines(text).take(headings() + 1).map(words).any(says)
    }

    /// `Some(true)` if a value holds empty containers and nothing of substance; `None` if it holds substance.
    fn is_hollow(&self, node: Node<'a>, depth: usize) -> Option<bool> {
        let depth = depth.checked_sub(1)?;
        if node.is_empty() {
            return Some(true);
        } else if let Some(set) = only_item(node).filter(|it| it.is_empty() || it.get("rows").is_some()) {
            // One result for each statement, as opposed to one row.
            return self.is_hollow(set, depth);
        }
        let object = Some(Object::of(node)).filter(|it| node.kind() == Json::Object && !it.is_record())?;
        let counts_none = object.count(COUNTS) == Some(0);
        let is_listing = counts_none || (self.is(&[Search, Query]) && self.http().is_none());
        let is_thing = self.role == Lookup && !is_listing;
        // Go's encoder leaves an empty list out, so that only its total is there.
        let mut has_empty = object.count(keys::TOTALS) == Some(0) && !self.is_named("count stats");
        let is_asked = |key: Key| self.is_named(key.as_str()) || (is_thing && key.is("columns fields"));
        for &Member { key, name, value } in &object.members {
            let is_substance = match value.kind() {
                _ if self.arguments.echo(value) => false,
                // The state of a thing, or of a search that is not over, as opposed to an envelope's.
                Json::String if key.is("status") && is_listing => says(value, UNFINISHED),
                Json::String if key.is("status") => !says(value, ENVELOPE_STATUS),
                // Columns only describe a query's rows, but they are the answer about a table.
                _ if key.is(keys::SIDE_LISTS) => is_set(value) && is_asked(key) && !object.has(keys::LISTS),
                _ if key.is(keys::NO_ANSWER) => false,
                // A page has a size of 20, and a shirt has a size of "small".
                _ if key.is("page limit offset size") && value.to_integer::<i64>().is_some() => false,
                Json::Array | Json::Object => {
                    self.is_hollow(value, depth).inspect(|it| has_empty |= it).is_none()
                }
                Json::Null => {
                    has_empty |= key.is("data result record item") || object.members.len() == 1;
                    false
                }
                // Beside an empty list, a short text is its label.
                kind if is_set(value) => {
                    !(counts_none || (is_listing && kind == Json::String && value.raw().len() < 60))
                }
                Json::String => false,
                // A zero or a `false` tells something of the thing, as a balance does, unless it is about the look-up.
                _ => is_thing && !Words::of(name.raw()).any_of(OF_LOOK_UP),
            };
            (!is_substance).then_some(())?;
        }
        Some(has_empty)
    }
}

/// Whether a text is a table with a header and no rows.
fn is_bare_table(text: &str) -> bool {
    let is_border = |line: &str| line.contains(['-', '─']) && !line.contains(char::is_alphanumeric);
    let is_header_only =
        || lines(text).filter(|line| !is_border(line)).count() == 1 && text.contains(['|', '│']);
    text.ends_with("(0 rows)") || (lines(text).next_back().is_some_and(is_border) && is_header_only())
}
