//! Data that stands inside other data, and is read again on its own.

use std::borrow::Cow;

use super::prelude::*;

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
        as the only item of a list, or in an upstream's reply that a tool has wrapped in its own success.",
    examples: r#"
        + unauthorized GET /pots => [200] {"meta":{"rc":"error","msg":"Login required"},"data":[]}
        + unauthorized list_pots => {"success":true,"data":{"success":false,"message":"Invalid API key"}}
        + rate_limited call_api => {"took":3,"status":"ok","api_response":"{\"error\":\"Too many requests\"}"}
        + unavailable query {"sql":"select * from pots"} => [{"error":"connection refused"}]
        + unavailable list_files => ["Error: the share is not reachable: connection refused"]
        - ok query {"sql":"select error from jobs"} => [{"error":"permission denied"}]
        - ok get_run {"id":4} => {"success":true,"data":{"status":"failed","error":"too hot"}}
        - ok GET /pots => [200] {"status":{"error_code":0,"error_message":null},"data":[1]}
    "#,
    detector: Nested(inner_envelope),
};

fn inner_envelope<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let json = facts.json.ok().filter(|_| facts.text.len() < 8000 && !facts.object.is_record())?;
    if facts.is(&[Content, Check]) || facts.watches() {
        return None;
    }
    let part = if json.kind() == Json::Array { json } else { sole_part(facts)? };
    let text = only_item(part).filter(|&item| is_reply(facts, item)).unwrap_or(part).to_text();
    let is_own_text = || !facts.composes() && !facts.is(&[Shell, Page]) && facts.is_labelled_error(&text);
    (text.starts_with('{') || is_own_text()).then(|| inner(text, |kind| kind == Kind::Failure))?
}

/// Whether a list's only item is the reply: the call is for one thing, or the item holds nothing but an error that
/// was neither asked for nor counted as a result.
fn is_reply(facts: &Facts<'_>, item: Node<'_>) -> bool {
    let is_for_one = (!facts.is(&[Search, Query]) || facts.path().is_some()) && !facts.names_process();
    let is_error = |it: &Member<'_>| {
        it.key.is("error suggestion hint")
            || !is_set(it.value)
            || facts.arguments.echo(it.value)
            || (it.key.is("status message") && item.get("error").is_some_and(|it| it.kind() == Json::String))
    };
    let is_data = facts.is_named("log logs")
        || facts.arguments.mentions("error")
        || facts.listing().around.set("total count returned totalcount rowcount").is_some()
        || (facts.role == Query && (facts.command().is_some() || !is_container(item)));
    let item = Object::of(item);
    (is_for_one && (item.has(keys::ERROR) || item.has(keys::MESSAGE)))
        || (!is_data && item.members.iter().all(is_error))
}

/// All that an envelope holds, if that may be a reply or a status.
fn sole_part<'a>(facts: &Facts<'a>) -> Option<Node<'a>> {
    let is_data = |it: &Member<'_>| {
        it.key.is("data result results output responsedata") || it.key.ends_with("response")
    };
    let mut members = facts.object.members.iter().filter(|it| is_set(it.value) && !it.key.is(keys::ERROR));
    let part = members.find(|it| it.value.kind() == Json::Object || is_data(it))?;
    // A gateway may say beside the reply whom it called.
    let is_label = |it: &Member<'_>| {
        it.value.kind() == Json::String && (part.key.ends_with("response") || it.key.ends_with("name"))
    };
    // What a read returns under a thing's name may be the thing's own failure, unless it is one of access.
    let is_thing = || {
        facts.only_reads
            && !(is_data(part) || part.key.is(keys::STATUS_BLOCKS) || facts.arguments.echo(part.name))
            && matches!(cause_in(part.value.raw()), Error | InvalidInput)
    };
    (facts.payload().all(|it| it.name == part.name || is_label(it)) && !is_thing()).then_some(part.value)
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
    let text = facts.prose().filter(|_| !facts.is(&[Content, Shell, Check, Page]))?;
    let line_starts = head(text, LONGEST_COMMENT).match_indices('\n').map(|(at, _)| at + 1);
    let (before, rest) =
        text.split_at([0].into_iter().chain(line_starts).find(|&at| text[at..].starts_with(['{', '[']))?);
    let (json, after) = Node::parse_prefix(rest, Dialect::NonFinite).ok()?;
    if after.len() > LONGEST_COMMENT || after.contains(['{', '[']) {
        return None;
    }
    // A record may quote an error, and an empty list may be one field among those in the comment.
    if facts.role == Lookup || lines(before).count() > 2 {
        return inner(json.raw(), is_partial);
    } else if !json.is_empty() {
        return inner(json.raw(), |kind| is_fault(kind) || kind == Kind::Mismatch);
    }
    let before = if before.is_empty() { facts.preamble } else { before };
    let stands_alone = rest[json.raw().len()..].lines().next().is_none_or(|rest| rest.trim().is_empty());
    let is_field = Words::of(lines(before).next_back().unwrap_or_default()).has(phrases::FIELD_LABELS);
    (facts.only_reads && stands_alone && !is_field).then(|| inner(json.raw(), |kind| kind == Kind::Empty))?
}

pub const KEYED_TEXT: Rule = Rule {
    name: "keyed-text",
    explanation: "YAML, TOON and other `key: value` text is judged like the same fields in \
        JSON. Labels that are written for people, such as `Status:`, are no fields.",
    examples: r#"
        + partial list_pots => pots:⏎- id: 1⏎- id: 2⏎total_count: 26⏎offset: 0
        + partial list_pots => pots[2]{id,name}:⏎  1,jug⏎  2,bowl⏎total: 57
        + unauthorized save_pot => pot: 4⏎ok: false⏎error: permission denied
        - ok get_kiln {"id":4} => Name: Big Bertha⏎Error: E4, door open
        - ok read_file {"path":"a.yaml"} => pots:⏎- jug⏎has_more: true⏎
    "#,
    detector: Nested(keyed_text),
};

fn keyed_text<'a>(facts: &Facts<'a>) -> Option<Inner<'a>> {
    let json = outline::as_json(facts.prose().filter(|_| !facts.is(&[Content, Shell, Check]))?)?;
    // Lists have lost their items on the way, so that they cannot be compared with the arguments.
    inner(json, |kind| !matches!(kind, Kind::Silent | Kind::Mismatch))
}
