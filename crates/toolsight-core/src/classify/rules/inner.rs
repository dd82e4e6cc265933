//! Data that stands inside other data, and is judged again on its own.

use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::example::{command, http, tool};
use crate::classify::object::{Object, is_set};
use crate::classify::outline;
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head, lines};
use crate::json::{Dialect, Kind, Node};
use crate::{Basis, HttpResponse, Verdict};

/// How much text may stand on either side of the data that it comments on.
const LONGEST_COMMENT: usize = 600;
/// A body is copied out of its string, so larger ones are left as they are.
const LARGEST_BODY: usize = 8 << 20;

pub(super) const RELAYED_BODY: Rule = Rule {
    name: "relayed-body",
    explanation: "A tool that makes requests returns a successful status with its headers and body. Those are judged \
        as if the request had been made directly.",
    matches: &[
        tool(
            r#"request {"method":"GET","url":"/pots"}"#,
            r#"{"status":200,"headers":{},"body":"{\"ok\":false,\"error\":\"invalid_auth\"}"}"#,
            Unauthorized,
        ),
        command("curl -i example.com/pots", 0, "HTTP/2 200\r\nx-total-count: 9\r\n\r\n[1,2]", Partial),
    ],
    spares: &[tool(
        r#"request {"method":"GET","url":"/jobs/7"}"#,
        r#"{"status":200,"headers":{},"body":{"id":7,"status":"failed"}}"#,
        Ok,
    )],
    check: relayed_body,
};

pub(super) const EMBEDDED_JSON: Rule = Rule {
    name: "embedded-json",
    explanation: "JSON with a few lines of comment before or after it is judged like JSON alone. An empty list \
        counts only on a line of its own, and not under a label such as `Filters:`.",
    matches: &[tool(
        "list_pots",
        "Fetched 2 pots.\n{\"pots\":[1,2],\"next_cursor\":\"c9\"}\nTip: see get_pot.",
        Partial,
    )],
    spares: &[
        tool(r#"get_ticket {"id":4}"#, "The shop answers\n{\"error\":\"no stock\"}\nto every order.", Ok),
        tool("list_tasks", "[ ] buy milk", Ok),
    ],
    check: embedded_json,
};

pub(super) const KEYED_TEXT: Rule = Rule {
    name: "keyed-text",
    explanation: "YAML, TOON, form encoding and other `key: value` text is judged like the same fields in JSON. \
        Labels written for people, such as `Status:`, can show paging but no failure.",
    matches: &[
        tool("list_pots", "pots:\n- id: 1\n- id: 2\ntotal_count: 26\noffset: 0", Partial),
        tool("list_pots", "pots[2]{id,name}:\n  1,jug\n  2,bowl\ntotal: 57", Partial),
        tool("save_pot", "pot: 4\nok: false\nerror: permission denied", Unauthorized),
        http("POST /token", 200, "hint=Ask+again&error=invalid_grant", Unauthorized),
    ],
    spares: &[
        tool(r#"get_order {"id":4}"#, "Items:\n- jug\n- bowl\nTotal: 57", Ok),
        tool(r#"get_kiln {"id":4}"#, "Name: Big Bertha\nError: E4, door open", Ok),
        tool(r#"read_file {"path":"a.yaml"}"#, "pots:\n- jug\nhas_more: true\n", Ok),
    ],
    check: keyed_text,
};

/// An inner verdict as the outer rule's own. It is always a guess, and a plain success says nothing.
fn adopt(mut verdict: Verdict) -> Option<Finding> {
    match verdict.status {
        Ok => verdict.warnings.pop().map(Finding::Doubt),
        _ => Some(Verdict { basis: Basis::Inferred, ..verdict }.into()),
    }
}

/// The text, if the tool itself laid it out.
fn own_prose<'a>(subject: &Subject<'a>) -> Option<&'a str> {
    subject.prose().filter(|_| !matches!(subject.role, Role::Content | Role::Shell | Role::Check))
}

fn relayed_body(subject: &Subject<'_>) -> Option<Finding> {
    if !subject.relays_request || subject.text.len() > LARGEST_BODY {
        return None;
    }
    let (status, headers, body) = match subject.prose() {
        Some(text) => in_text(text)?,
        None => {
            in_fields(&subject.object).or_else(|| in_fields(&Object::of(subject.object.get("response")?)))?
        }
    };
    let method = subject.arguments.method().unwrap_or(if subject.only_reads { "GET" } else { "POST" });
    let response = HttpResponse {
        method: method.to_owned(),
        url: subject.address().unwrap_or_default(),
        status: u16::try_from(status).ok().filter(|status| (200..300).contains(status))?,
        headers,
        ..HttpResponse::default()
    };
    // A body that is prose has been converted or left out by the tool, so only data is judged.
    adopt(subject.judge_relayed(
        response,
        Some(&*body).filter(|body| body.trim_start().starts_with(['{', '[', '<']))?,
    )?)
}

/// A status, headers and a body.
type Parts<'a> = (i64, Vec<(String, String)>, std::borrow::Cow<'a, str>);

fn in_fields<'a>(object: &Object<'a>) -> Option<Parts<'a>> {
    let status = object.integer("status statuscode")?;
    let body = object.all("body data json text content").find(|member| is_set(member.value))?.value;
    // A page of prose is not worth copying out of its string.
    body.raw().trim_start_matches(['"', '\'']).starts_with(['{', '[', '<', '\\', ' ']).then_some(())?;
    let headers = Object::of(object.get("headers").unwrap_or(body));
    let headers = headers.members.iter().filter(|_| object.has("headers"));
    Some((
        status,
        headers.map(|it| (it.name.to_text().into(), it.value.to_text().into())).collect(),
        body.to_text(),
    ))
}

fn in_text(text: &str) -> Option<Parts<'_>> {
    let start = head(text, 8000);
    let end = [start.find("\r\n\r\n"), start.find("\n\n")].into_iter().flatten().min()?;
    let (top, body) = text.split_at(end);
    let status = lines(top).take(3).find_map(super::relayed::status_in_line)?;
    let headers = lines(top).filter_map(|line| line.split_once(": "));
    Some((status.into(), headers.map(|(name, value)| (name.into(), value.into())).collect(), body.into()))
}

fn embedded_json(subject: &Subject<'_>) -> Option<Finding> {
    let text = own_prose(subject).filter(|_| subject.role != Role::Page)?;
    let line_starts = head(text, LONGEST_COMMENT).match_indices('\n').map(|(at, _)| at + 1);
    let start = std::iter::once(0).chain(line_starts).find(|&at| text[at..].starts_with(['{', '[']))?;
    let (json, after) = Node::parse_prefix(&text[start..], Dialect::NonFinite).ok()?;
    if after.len() > LONGEST_COMMENT || after.contains(['{', '[']) {
        return None;
    }
    let verdict = subject.judge_inner(json.raw())?;
    // A record may quote an error, and an empty list may be one field among those in the comment.
    let is_quoted = subject.role == Role::Lookup || lines(&text[..start]).count() > 2;
    let is_trusted = match verdict.status {
        Partial => true,
        Empty => {
            let before = if start == 0 { subject.preamble } else { &text[..start] };
            let rest = &text[start + json.raw().len()..];
            !is_quoted && subject.only_reads && json.is_empty() && is_only_comment(before, rest)
        }
        _ => !is_quoted,
    };
    is_trusted.then(|| adopt(verdict))?
}

/// Whether the text around an empty list or object only comments on it, and is not itself the answer.
fn is_only_comment(before: &str, after: &str) -> bool {
    let stands_alone = after.lines().next().is_none_or(|rest| rest.trim().is_empty());
    let counts_items = Words::of(before)
        .numbers("found|fetched|returned|showing|got|total :? #")
        .is_some_and(|[count, ..]| count > 0.0);
    let label = Words::of(lines(before).next_back().unwrap_or_default());
    stands_alone
        && !counts_items
        && !label.has(
            "^ _? filter|filters|params|parameters|arguments|options|headers|metadata|errors|warnings _? : $",
        )
}

fn keyed_text(subject: &Subject<'_>) -> Option<Finding> {
    let json = outline::as_json(own_prose(subject)?)?;
    let keys = Object::of(Node::parse(&json).ok()?).members;
    let is_for_people = subject.text.contains(' ')
        && keys.iter().any(|member| member.name.to_text().starts_with(char::is_uppercase));
    let verdict = subject.judge_inner(&json).filter(|_| keys.len() > 1)?;
    // For people, "Total" is as often a sum, and "Next" a step.
    let is_paged = || {
        keys.iter()
            .any(|it| Words::of(&it.name.to_text()).any_of("cursor token page pages more offset results"))
    };
    (!is_for_people || (verdict.status == Partial && is_paged())).then(|| adopt(verdict))?
}

pub(super) const INNER_ENVELOPE: Rule = Rule {
    name: "inner-envelope",
    explanation: "The failure stands one level down, with no data beside it: in a block such as `meta` or `status`, \
        or in an upstream's reply that a tool has wrapped in its own success.",
    matches: &[
        http("GET /pots", 200, r#"{"meta":{"rc":"error","msg":"Login required"},"data":[]}"#, Unauthorized),
        tool(
            "list_pots",
            r#"{"success":true,"data":{"success":false,"message":"Invalid API key"}}"#,
            Unauthorized,
        ),
    ],
    spares: &[
        tool(r#"get_run {"id":4}"#, r#"{"success":true,"data":{"status":"failed","error":"too hot"}}"#, Ok),
        http("GET /pots", 200, r#"{"status":{"error_code":0,"error_message":null},"data":[1]}"#, Ok),
    ],
    check: inner_envelope,
};

fn inner_envelope(subject: &Subject<'_>) -> Option<Finding> {
    let mut objects = subject.object.members.iter().filter(|it| it.value.kind() == Kind::Object);
    let member = objects.find(|it| !it.value.is_empty()).filter(|_| subject.text.len() < 2000)?;
    let is_block = member.key.is("meta status header head responseheader responsestatus baseresp")
        || member.key.as_str().ends_with("response");
    if !(is_block || member.key.is("data result"))
        || matches!(subject.role, Role::Content | Role::Check | Role::Query)
        || super::standing::payload(subject).any(|other| other.name != member.name)
        || super::standing::watches(subject)
    {
        return None;
    }
    let inner = Object::of(member.value);
    let is_explained = || inner.set(super::standing::MESSAGE_KEYS).or(inner.set("error")).is_some();
    let is_refusal = || inner.flag("success ok") == Some(false) && is_explained();
    // A cluster or a device has a status block too, and there the failure is the thing's own.
    let is_state =
        || inner.get("state phase").is_some_and(|it| !Words::of(head(it.raw(), 20)).any_of("error"));
    let verdict =
        ((is_block && !is_state()) || is_refusal()).then(|| subject.judge_inner(member.value.raw()))??;
    (!verdict.status.is_ok() && verdict.rule != super::nothing::NO_RECORD.name).then(|| verdict.into())
}
