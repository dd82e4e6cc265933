//! Data that stands inside other data, and is read again on its own.

use std::borrow::Cow;

use super::prelude::*;
use crate::json::Dialect;

/// How much text may stand on either side of the data that it comments on.
const LONGEST_COMMENT: usize = 600;

fn inner<'a>(text: impl Into<Cow<'a, str>>, admits: fn(Kind) -> bool) -> Option<Inner<'a>> {
    Some(Inner { text: text.into(), response: None, admits })
}

fn is_partial(kind: Kind) -> bool {
    matches!(kind, Kind::Incomplete | Kind::ItemsFailed)
}

fn is_fault(kind: Kind) -> bool {
    is_partial(kind) || matches!(kind, Kind::Failure | Kind::Unusable)
}

pub const INNER_ENVELOPE: Rule = Rule {
    name: "inner-envelope",
    explanation: "The failure stands further down, with no data beside it: in a block such as `meta` or `status`, \
        or in an upstream's reply that a tool has wrapped in its own success, also as a string.",
    examples: r#"
        + unauthorized GET /pots => [200] {"meta":{"rc":"error","msg":"Login required"},"data":[]}
        + unauthorized list_pots => {"success":true,"data":{"success":false,"message":"Invalid API key"}}
        + rate_limited call_api => {"took":3,"status":"ok","api_response":"{\"error\":\"Too many requests\"}"}
        - ok get_run {"id":4} => {"success":true,"data":{"status":"failed","error":"too hot"}}
        - ok GET /pots => [200] {"status":{"error_code":0,"error_message":null},"data":[1]}
    "#,
    detector: Nested(inner_envelope),
};

fn inner_envelope<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let json = facts.json.ok().filter(|_| facts.text.len() < 8000 && !facts.object.is_record())?;
    if matches!(facts.role, Role::Content | Role::Check) || facts.watches() {
        return None;
    }
    // A call for one thing gets no list of them, so that a list's only item is its reply.
    let is_for_one = || !matches!(facts.role, Role::Search | Role::Query) && !facts.names_process();
    let item = only_item(json).filter(|it| it.kind() == Json::Object && is_for_one());
    let (text, is_reply) =
        item.map(|it| (it.to_text(), facts.role == Role::Lookup)).or_else(|| sole_part(facts))?;
    let is_failed = match Object::parse(&text) {
        // A cluster or a device has a status block too, and there the failure is the thing's own.
        Ok((_, it)) => {
            (is_reply && (!it.has("state phase") || it.says("state phase", "error"))) || is_refusal(&it)
        }
        Err(_) => {
            !facts.composes()
                && !matches!(facts.role, Role::Shell | Role::Page)
                && facts.is_labelled_error(&text)
        }
    };
    is_failed.then(|| inner(text, |kind| kind == Kind::Failure))?
}

/// All that an envelope holds, and whether its name shows it to be a reply or a status, as opposed to data.
fn sole_part<'a>(facts: &Facts<'a>) -> Option<(Cow<'a, str>, bool)> {
    let is_part = |it: &&Member<'_>| {
        it.value.kind() == Json::Object
            || it.key.is("data result results output")
            || it.key.ends_with("response")
    };
    let part = facts.object.members.iter().filter(is_part).find(|it| is_set(it.value))?;
    let is_reply = part.key.ends_with("response");
    // A gateway may say beside the reply whom it called.
    let is_label =
        |it: &Member<'_>| it.value.kind() == Json::String && (is_reply || it.key.ends_with("name"));
    let is_sole = facts.payload().all(|it| it.name == part.name || is_label(it)) && !part.key.is(keys::ERROR);
    // What a read returns under a thing's name may be the thing's own failure, unless it is one of access.
    let is_thing = || {
        facts.only_reads
            && !says(part.name, "data|result|results|output|body|payload")
            && !facts.arguments.holds(&part.name.to_text())
    };
    let is_reply = is_reply || part.key.is(keys::STATUS_BLOCKS);
    let is_own =
        || !is_reply && is_thing() && matches!(sort_error("", part.value.raw()).status, Error | InvalidInput);
    (is_sole && !is_own()).then(|| (part.value.to_text(), is_reply))
}

/// Whether an object is nothing but a failure, or only wraps another.
fn is_refusal(object: &Object<'_>) -> bool {
    let mut held = object.members.iter().filter(|it| is_set(it.value));
    let sole = held.next().filter(|_| held.next().is_none());
    let is_explained = object.set(keys::ERROR).or(object.set(keys::MESSAGE)).is_some();
    let is_code = object.failure_code("status statuscode").is_some();
    // One word under `error` is as likely a setting or a colour.
    let is_error = |it: &Member<'_>| it.key.is(keys::ERROR) && it.value.raw().contains([' ', '_']);
    let is_hollow = !object.members.iter().any(|it| is_set(it.value));
    sole.is_some_and(|it| it.value.kind() == Json::Object || is_code || is_error(it))
        || (object.flag(keys::SUCCESS_FLAGS) == Some(false) && (is_explained || is_hollow))
        || (object.set("error").is_some() && object.failure_code(keys::CODE).is_some())
}

pub const STRUCTURED_CONTENT: Rule = Rule {
    name: "structured-content",
    explanation: "An MCP result's `structuredContent` is read too, where it says more than the text does.",
    examples: r#"
        + not_found open_pot => [result] {"content":[{"type":"text","text":"See below."}],"structuredContent":{"error":"no such pot"}}
        + partial list_pots => [result] {"content":[{"type":"text","text":"A jug."}],"structuredContent":{"pots":[1],"has_more":true}}
        - ok get_pot => [result] {"content":[{"type":"text","text":"A jug."}],"structuredContent":{"glazes":[],"error":null}}
    "#,
    detector: Nested(|facts| inner(Some(facts.section("structured")).filter(|it| !it.is_empty())?, is_fault)),
};

/// The text, if the tool itself laid it out.
fn own_prose<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    facts.prose().filter(|_| !matches!(facts.role, Role::Content | Role::Shell | Role::Check))
}

pub const EMBEDDED_JSON: Rule = Rule {
    name: "embedded-json",
    explanation: "JSON with a few lines of comment before or after it is judged like JSON alone. An empty \
        list counts only on a line of its own, and not under a label such as `Filters:`.",
    examples: r#"
        + partial list_pots => Fetched 2 pots.⏎{"pots":[1,2],"next_cursor":"c9"}⏎Tip: see get_pot.
        - ok get_ticket {"id":4} => The shop answers⏎{"error":"no stock"}⏎to every order.
        - ok list_tasks => [ ] buy milk
    "#,
    detector: Nested(embedded_json),
};

fn embedded_json<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let text = own_prose(facts).filter(|_| facts.role != Role::Page)?;
    let line_starts = head(text, LONGEST_COMMENT).match_indices('\n').map(|(at, _)| at + 1);
    let (before, rest) =
        text.split_at([0].into_iter().chain(line_starts).find(|&at| text[at..].starts_with(['{', '[']))?);
    let (json, after) = Node::parse_prefix(rest, Dialect::NonFinite).ok()?;
    if after.len() > LONGEST_COMMENT || after.contains(['{', '[']) {
        return None;
    }
    // A record may quote an error, and an empty list may be one field among those in the comment.
    if facts.role == Role::Lookup || lines(before).count() > 2 {
        return inner(json.raw(), is_partial);
    } else if !json.is_empty() {
        return inner(json.raw(), |kind| is_fault(kind) || kind == Kind::Mismatch);
    }
    let before = if before.is_empty() { facts.preamble } else { before };
    let stands_alone = rest[json.raw().len()..].lines().next().is_none_or(|rest| rest.trim().is_empty());
    let count =
        Words::of(before).numbers("found|fetched|returned|showing|got|total :? #").map_or(0.0, |it| it[0]);
    let label = Words::of(lines(before).next_back().unwrap_or_default());
    let is_field = label.has(
        "^ _? filter|filters|params|parameters|arguments|options|headers|metadata|errors|warnings _? : $",
    );
    (facts.only_reads && stands_alone && count == 0.0 && !is_field)
        .then(|| inner(json.raw(), |kind| kind == Kind::Empty))?
}

pub const KEYED_TEXT: Rule = Rule {
    name: "keyed-text",
    explanation: "YAML, TOON, form encoding and other `key: value` text is judged like the same fields in \
        JSON. Labels written for people, such as `Status:`, can show paging but no failure.",
    examples: r#"
        + partial list_pots => pots:⏎- id: 1⏎- id: 2⏎total_count: 26⏎offset: 0
        + partial list_pots => pots[2]{id,name}:⏎  1,jug⏎  2,bowl⏎total: 57
        + unauthorized save_pot => pot: 4⏎ok: false⏎error: permission denied
        + unauthorized POST /token => [200] hint=Ask+again&error=invalid_grant
        - ok get_order {"id":4} => Items:⏎- jug⏎- bowl⏎Total: 57
        - ok get_kiln {"id":4} => Name: Big Bertha⏎Error: E4, door open
        - ok read_file {"path":"a.yaml"} => pots:⏎- jug⏎has_more: true⏎
    "#,
    detector: Nested(keyed_text),
};

fn keyed_text<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let json = outline::as_json(own_prose(facts)?)?;
    let names = Vec::from_iter(Node::parse(&json).ok()?.entries().map(|(name, _)| name.into_owned()));
    let is_for_people =
        facts.text.contains(' ') && names.iter().any(|name| name.starts_with(char::is_uppercase));
    // For people, "Total" is as often a sum, and "Next" a step.
    let is_paged =
        || names.iter().any(|name| Words::of(name).any_of("cursor token page pages more offset results"));
    match is_for_people {
        _ if names.len() < 2 => None,
        true => is_paged().then(|| inner(json, is_partial))?,
        // Lists have lost their items on the way, so that they cannot be compared with the arguments.
        false => inner(json, |kind| !matches!(kind, Kind::Silent | Kind::Mismatch)),
    }
}
