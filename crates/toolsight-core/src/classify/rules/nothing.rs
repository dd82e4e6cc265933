//! Results with nothing in them.

use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::listing::{Listing, SIDE_LISTS};
use crate::classify::object::{Member, Object, is_container, is_set, is_vacant};
use crate::classify::programs::Program;
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head, lines};
use crate::json::{Kind, Node};
use crate::{Effect, Verdict};

/// A result that says "nothing" is short.
const LONGEST: usize = 2000;
const DEEPEST: usize = 5;

const NOTHING_FOUND: &str = "^ no * found|matched|matching|returned|exists, ^ nothing _? found|matched|matches|to, ^ found|returned 0|no, \
    ^ no more? results|result|matches|rows|records|items|data|entries|output|content|hits|files|documents|messages|changes, \
    ^ no _ _? available|yet|exist|exists, ^ 0 results|matches|rows|records|items|hits, ^ empty result|set|list|array|directory? $, \
    ^ _ _? _? _? is empty $, is empty or, ^ reading|read|showing 0, ^ there are|is|were no, ^ you have no _? ~s $, ^ * returned|yielded no results|rows|data, ^ * did not return|match any, ^ none found, ^ sorry no, ^ no _? _? ~s in|on|for|between|saved|scheduled|due, ^ no _? _? ~s registered|logged? $, ^ no _ have been, ^ no _ _? _? are|were available, contains no ~s $, ^ no * match|matches @, \
    ^ could not find any, successfully no rows|results";
const CHANGE_COUNTS: &str =
    "affectedrows rowsaffected changes rowcount matchedcount deletedcount numupdated numdeleted replacements";

pub(super) const NOTHING_CHANGED: Rule = Rule {
    name: "nothing-changed",
    explanation: "A write reports that it touched no rows or made no changes.",
    matches: &[
        tool(r#"execute {"sql":"update pots set size=1 where id=9"}"#, r#"{"affectedRows":0}"#, Empty),
        tool("delete_pots", "0 rows deleted", Empty),
        tool("delete_pot", r#"{"deleted":false}"#, Empty),
    ],
    spares: &[tool(r#"execute {"sql":"create table pots (id int)"}"#, r#"{"affectedRows":0}"#, Ok)],
    check: nothing_changed,
};

pub(super) const SILENT_WRITE: Rule = Rule {
    name: "silent-write",
    explanation: "A write returns nothing. It is `ok`, and the model is told that there were no details, so that it \
        neither invents some nor repeats the call.",
    matches: &[
        tool(r#"delete_pot {"id":4}"#, "", Ok),
        http("PUT /pots/4", 204, "", Ok),
        tool("glaze_pot", "{}", Ok),
    ],
    spares: &[tool("list_pots", "", Empty), tool("all_pots", "", Empty)],
    check: |subject| {
        let is_write = match subject.role {
            _ if !subject.text.is_empty() && subject.role == Role::Shell => false,
            _ if subject.command().is_some() || subject.role == Role::Shell => {
                let script = subject.script();
                !script.last().is_some_and(Program::is_silent_when_empty)
                    || super::pipelines::is_piped_build(&script)
            }
            Role::Write => true,
            Role::Query | Role::Unknown => !subject.only_reads,
            _ => subject.http().is_some_and(|http| http.method == "HEAD"),
        };
        let is_silent =
            is_write && (is_blank(subject) || subject.role == Role::Query && subject.text == "[]");
        let message = || format!("{} reported success and gave no details.", subject.tool());
        is_silent
            .then(|| Verdict { basis: crate::Basis::Protocol, ..inferred(Ok).with_message(message()) }.into())
    },
};

pub(super) const NO_RECORD: Rule = Rule {
    name: "no-record",
    explanation: "A look-up by id or name returns `{}`, `null` or nothing, or says that it found none. So does a write that finds no match for its target.",
    matches: &[
        tool(r#"get_contact {"id":4821}"#, "{}", NotFound),
        http("GET /contacts/4821", 200, r#"{"data":null}"#, NotFound),
        tool(r#"get_user {"email":"ada@example.com"}"#, "No user found with email ada@example.com", NotFound),
    ],
    spares: &[
        tool(r#"read_file {"path":"settings.json"}"#, "{}", Ok),
        tool(r#"get_comments {"post_id":7}"#, "[]", Empty),
        tool(r#"get_firing {"id":7}"#, r#"{"status":"pending","result":null}"#, Ok),
    ],
    check: no_record,
};

pub(super) const EMPTY: Rule = Rule {
    name: "empty",
    explanation: "The result is blank, an empty list, an envelope around empty lists, a heading with nothing under it, \
        or a sentence such as \"No matches found\". Zero, false, a state such as \"pending\" and media are answers.",
    matches: &[
        tool(r#"search_pots {"query":"teal"}"#, r#"{"ok":true,"total":0,"pots":[]}"#, Empty),
        tool(r#"search_pots {"query":"teal"}"#, "No pots found.", Empty),
    ],
    spares: &[
        tool("count_pots", "0", Ok),
        tool("get_balance", r#"{"balance":0,"holds":[]}"#, Ok),
        tool(r#"get_pot {"id":4}"#, r#"{"id":4,"tags":[]}"#, Ok),
    ],
    check: |subject| {
        // These writes have done their work even if they list nothing.
        let needs_no_items =
            || subject.role == Role::Write && subject.tool_words().any_of("clear checkout switch");
        (is_nothing(subject) && !needs_no_items()).then(|| empty(subject).into())
    },
};

/// Whether nothing at all came back, or only a word for nothing.
fn is_blank(subject: &Subject<'_>) -> bool {
    let body = subject.evidence.body;
    let has_more = body.attachments > 0 || !subject.section("structured").is_empty();
    let is_word = matches!(subject.text, "null" | "None" | "undefined" | "nil" | "(nil)" | "{}");
    !has_more
        && (subject.text.is_empty() || (is_word && (!is_file(subject) || subject.script().runs("jq yq"))))
}

/// Whether the text is a file's, in which `null` and `[]` are content like any other.
fn is_file(subject: &Subject<'_>) -> bool {
    subject.is_content()
        && (subject.path().is_some() || subject.command().is_some() || subject.role == Role::Shell)
}

/// Whether structured content beside the text holds items, or points to more.
fn has_structured_items(subject: &Subject<'_>) -> bool {
    Node::parse(subject.section("structured")).is_ok_and(|json| {
        let listing = Listing::find(json, &Object::of(json));
        listing.list.is_some_and(|list| !list.is_empty())
            || listing.around.set("nextcursor hasmore").is_some()
    })
}

pub(super) fn is_nothing(subject: &Subject<'_>) -> bool {
    if is_blank(subject) || subject.text.len() > LONGEST || subject.evidence.body.attachments > 0 {
        return is_blank(subject);
    }
    let has_items = || subject.listing().list.is_some_and(|list| !list.is_empty());
    let is_object = !subject.object.members.is_empty();
    if (is_object && (subject.object.is_record() || has_items())) || has_structured_items(subject) {
        return false;
    }
    let is_heading = || {
        let words = subject.opening();
        subject.only_reads
            && subject.text.ends_with(':')
            && !subject.text.contains('\n')
            && words.iter().count() <= 8
            && !subject.evidence.body.main.starts_with(' ')
    };
    let has_list =
        || subject.text.contains('[') && !subject.object.get("data result").is_some_and(Node::is_null);
    match subject.json {
        Err(_) if subject.text.starts_with('[') && subject.text.ends_with(']') => {
            says_nothing_found(subject.text, subject)
        }
        Err(_) if is_file(subject) => false,
        Result::Ok(_) if subject.is_content() || subject.role == Role::Check => false,
        // A write's `"data": null` is no list of what it changed.
        Result::Ok(_) if subject.role == Role::Write && !has_list() => false,
        Result::Ok(json) => match &subject.object.members[..] {
            [only] if only.key.is("message") => {
                only.value.as_str().is_some_and(|it| says_nothing_found(&it, subject))
            }
            _ => is_hollow(subject, json, DEEPEST) == Some(true),
        },
        Err(_) => is_heading() || is_bare_table(subject.text) || says_nothing_found(subject.text, subject),
    }
}

/// Whether a text is a table with a header and no rows.
fn is_bare_table(text: &str) -> bool {
    let is_border = |line: &str| line.contains(['-', '─']) && !line.contains(char::is_alphanumeric);
    let is_header_only =
        || lines(text).filter(|line| !is_border(line)).count() == 1 && text.contains(['|', '│']);
    text.ends_with("(0 rows)") || (lines(text).next_back().is_some_and(is_border) && is_header_only())
}

pub(super) fn says_nothing_found(text: &str, subject: &Subject<'_>) -> bool {
    let says = |line: &str| {
        let words = subject.arguments.mask(head(line, 200));
        words.has(NOTHING_FOUND)
            && !words.has("no errors|error|issues|problems|conflicts|warnings|vulnerabilities|worries|thanks")
            || words.has("^ error? no more")
    };
    let is_listing =
        lines(text).any(|line| line.starts_with("- ") || line.starts_with("1. ") || line.starts_with('|'));
    let may_have_heading = subject.role == Role::Search && !is_listing && subject.command().is_none();
    let mut candidates = lines(text).take(if may_have_heading { 8 } else { 1 });
    text.len() < 600 && subject.role != Role::Check && candidates.any(says)
}

/// `Some(true)` if a value holds empty containers and nothing of substance; `None` if it holds substance.
fn is_hollow(subject: &Subject<'_>, node: Node<'_>, depth: usize) -> Option<bool> {
    if node.is_empty() {
        return Some(true);
    }
    let depth = depth.checked_sub(1)?;
    if node.kind() == Kind::Array {
        // One result for each statement, as opposed to one row.
        let only = node.items().next().filter(|only| {
            node.items().nth(1).is_none() && (only.is_empty() || only.get("rows").is_some())
        })?;
        return is_hollow(subject, only, depth);
    }
    let object = if subject.json == Result::Ok(node) { &subject.object } else { &Object::of(node) };
    if object.is_record() || node.kind() != Kind::Object {
        return None;
    }
    let counts = "count total totalcount totalresults rowcount resultcount";
    let counts_none = object.count(counts) == Some(0);
    let is_listing =
        counts_none || (matches!(subject.role, Role::Search | Role::Query) && subject.http().is_none());
    let mut has_empty = false;
    for member in &object.members {
        let is_trimming = is_trimming(member);
        if is_container(member.value) && !is_trimming {
            has_empty |= is_hollow(subject, member.value, depth)?;
        } else if member.key.is(counts) && is_set(member.value) && !is_container(member.value) {
            return None;
        } else if member.value.is_null()
            && (member.key.is("data result record item") || object.members.len() == 1)
        {
            has_empty = true;
        } else if !is_trimming && is_set(member.value) && !subject.arguments.holds(&member.value.to_text()) {
            let is_label = member.value.kind() == Kind::String && member.value.raw().len() < 60;
            if !(is_listing && (is_label || counts_none)) {
                return None;
            }
        }
    }
    let is_answer = |member: &Member<'_>| match member.key.is("status") {
        true => is_state(subject, member.value, is_listing),
        false => {
            subject.role == Role::Lookup && !is_listing && is_zero_answer(member) && !is_trimming(member)
        }
    };
    let may_be_hollow = has_empty || subject.json != Result::Ok(node);
    (!may_be_hollow || !object.members.iter().any(is_answer)).then_some(has_empty)
}

/// Whether a member is about the call or the page, and so no part of the answer.
fn is_trimming(member: &Member<'_>) -> bool {
    // A page has a size of 20, and a shirt has a size of "small".
    let is_word = || member.value.as_str().is_some_and(|text| text.parse::<u64>().is_err());
    member.key.is(SIDE_LISTS)
        || (member.key.is("page limit offset size") && !is_word())
        || member.key.is(
            "ok success status code message msg meta metadata pagination paging pageinfo responsemetadata shards took \
             perpage pagesize startat maxresults kind object url apiversion etag query sql islast \
             last first totalpages jsonrpc id requestid relation scancomplete odatacontext",
        )
}

/// Whether a `status` is that of a thing, such as "shipped", or of a search that is not over, as opposed to an
/// envelope's or an echoed filter.
fn is_state(subject: &Subject<'_>, status: Node<'_>, is_listing: bool) -> bool {
    let Some(status) = status.as_str().filter(|status| !subject.arguments.holds(status)) else {
        return false;
    };
    let words = Words::of(head(&status, 40));
    if is_listing {
        return words.has("^ pending|queued|running|processing|indexing $, ^ in progress $");
    }
    let is_envelopes = words.has(
        "^ ok|okay|success|successful|succeeded|true|empty|none|no|zero|missing|unknown|absent, ^ not found, ^ #, ^ $",
    );
    let ends_search = || words.has("^ complete|completed|done|finished $") && subject.text.contains('[');
    !is_envelopes && !ends_search()
}

/// Whether a zero or a `false` tells something of the thing, as a balance does, and not of the look-up.
fn is_zero_answer(member: &Member<'_>) -> bool {
    let of_look_up = "found|exists|exist|error|errors|err|errno|errcode|ret|rc|code|status|count|total|num|results|returned|\
        more|next|cursor|truncated|cached|page|pages|start|skip|index|ms|time|elapsed|duration";
    matches!(member.value.raw(), "0" | "0.0" | "false" | "False")
        && !Words::of(&member.name.to_text()).has(of_look_up)
}

fn empty(subject: &Subject<'_>) -> Verdict {
    let tool = subject.tool();
    match (subject.role, subject.arguments.searched()) {
        (Role::Write, _) => inferred(Empty)
            .with_message(format!("{tool} reported success, but listed nothing that it changed."))
            .with_next("check the current state before you say that it is done."),
        (Role::Search | Role::Query, Some(searched)) => inferred(Empty)
            .with_message(format!("{tool} found nothing for {searched}."))
            .with_next("try a broader or differently spelled search, or tell the user that nothing matched."),
        (Role::Content, _) if subject.command().is_none() => {
            inferred(Empty).with_next("say that there is nothing in it.")
        }
        _ => inferred(Empty),
    }
}

fn no_record(subject: &Subject<'_>) -> Option<Finding> {
    let none_for = |named| {
        inferred(NotFound).with_message(format!("{} returned no record for {named}.", subject.tool())).into()
    };
    if subject.role == Role::Lookup && subject.object.flag("found") == Some(false) {
        return subject.arguments.named().map(none_for);
    }
    if subject.role == Role::Write
        && subject.prose().is_some_and(|text| text.len() < 600)
        && subject.opening().has("^ no match|matching * found, ^ no * : @ not found")
    {
        return Some(inferred(NotFound).into());
    }
    let is_keyed =
        subject.role == Role::Content && subject.arguments.get("key").is_some() && !subject.text.is_empty();
    if !(subject.role == Role::Lookup || is_keyed)
        || subject.http().is_some_and(|http| http.status == 204)
        || !is_nothing(subject)
    {
        return None;
    }
    let is_absent = match subject.json {
        _ if is_blank(subject) => true,
        Result::Ok(_) => {
            // A thing with no tags is still there.
            let is_collection = |it: &Member<'_>| {
                it.value.is_empty() && it.key.as_str().ends_with('s') && !it.key.is("results details address")
            };
            let is_gap =
                |it: &Member<'_>| (is_vacant(it.value) || is_container(it.value)) && !is_collection(it);
            !subject.text.contains('[') && subject.object.members.iter().any(is_gap)
        }
        Err(_) => {
            subject.opening().has("^ no, ^ there is no")
                && !subject
                    .opening()
                    .has("^ no * ~s|data|information|history found|returned|available|in|on|for")
        }
    };
    subject.arguments.named().filter(|_| is_absent).map(none_for)
}

pub(super) fn unchanged(subject: &Subject<'_>) -> Verdict {
    inferred(Empty)
        .with_message(format!("{} ran, but changed nothing.", subject.tool()))
        .with_next("check that the target exists and needs the change. Do not say that it was changed.")
        .with_effect(Effect::None)
}

fn nothing_changed(subject: &Subject<'_>) -> Option<Finding> {
    if subject.only_reads
        || !matches!(subject.role, Role::Write | Role::Query)
        || subject.text.len() > LONGEST
    {
        return None;
    }
    // Statements that change the schema touch no rows when they succeed, and one of several may have.
    let statement = subject.arguments.get("sql query statement");
    let is_uncounted = |statement: &str| {
        !Words::of(statement).has("^ update|delete|insert")
            || statement.trim_end_matches([';', ' ', '\n']).contains(';')
    };
    if statement.is_some_and(is_uncounted) {
        return None;
    }
    let is_unchanged = match subject.json {
        Result::Ok(json) => {
            let object = Object::of(json.items().next().unwrap_or(json));
            let others_changed =
                object.members.iter().any(|it| it.key.as_str().ends_with("count") && is_set(it.value))
                    || object.set("upsertedid").is_some();
            let denies_deed = || {
                let deed = object
                    .all("deleted removed moved renamed updated")
                    .find(|it| it.value.as_bool() == Some(false));
                deed.is_some_and(|it| {
                    subject.tool_words().iter().any(|verb| it.key.as_str().strip_suffix('d') == Some(verb))
                })
            };
            (object.count(CHANGE_COUNTS) == Some(0) || denies_deed())
                && !object.is_record()
                && !others_changed
        }
        Err(_) => {
            let words = subject.opening();
            let says_none = words.has(
                "^ * 0 _? s? affected|updated|deleted|modified|changed|replaced, ^ * updated|deleted|modified|replaced|removed|affected :? 0, \
                 ^ update|delete 0 $, ^ no changes|occurrences|rows|matches, ^ nothing to|was|changed",
            );
            says_none && words.matches("#").all(|[number, ..]| number == 0.0)
        }
    };
    is_unchanged.then(|| unchanged(subject).into())
}
