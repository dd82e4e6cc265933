//! Envelopes with no error flag or field, where a code or a message is the only sign.

use super::envelopes::sole_error;
use super::error_body::failure;
use super::standing::{
    CODE_KEYS, MESSAGE_KEYS, SUCCESS_FLAGS, VERDICT_KEYS, payload, speaks_for_call, watches,
};
use super::{Finding, Rule, prose, voice};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::{http, tool};
use crate::classify::object::{Member, Object, is_set};
use crate::classify::phrases::{FOREIGN_TROUBLE, NEGATIONS, is_labelled_error};
use crate::classify::role::Role;
use crate::classify::sort_error;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head};
use crate::json::Kind;

pub(super) const ERROR_CODE: Rule = Rule {
    name: "error-code",
    explanation: "The envelope has a failure code and no data: an HTTP status from 400 up (RFC 9457 problems too), \
        or another number or symbol whose message agrees that it is a failure.",
    matches: &[
        tool("get_plan", r#"{"type":"about:blank","title":"Gone fishing","status":503}"#, Unavailable),
        http("GET /user", 200, r#"{"errcode":40001,"errmsg":"invalid credential"}"#, Unauthorized),
    ],
    spares: &[
        tool(r#"get_probe {"id":4}"#, r#"{"id":4,"status":404,"title":"Not Found"}"#, Ok),
        tool("get_ledger_account", r#"{"code":400,"name":"Sales","description":"Pots"}"#, Ok),
        http("GET /user", 200, r#"{"code":0,"msg":"ok","data":{"name":"Ada"}}"#, Ok),
    ],
    check: error_code,
};

pub(super) const LONE_MESSAGE: Rule = Rule {
    name: "lone-message",
    explanation: "An object with nothing but a message, or a list with nothing but one error, is judged like the \
        same words in plain text.",
    matches: &[
        tool(r#"get_user {"id":9}"#, r#"{"detail":"Not found."}"#, NotFound),
        tool(r#"query {"sql":"select * from pots"}"#, r#"[{"error":"connection refused"}]"#, Unavailable),
        tool("list_files", r#"["Error: the share is not reachable: connection refused"]"#, Unavailable),
    ],
    spares: &[
        tool("validate_glaze", r#"{"valid":false,"reason":"Invalid colour"}"#, Ok),
        tool("update_plan", r#"{"message":"Rate limit raised to 50 calls per minute"}"#, Ok),
        tool(r#"get_alert {"id":9}"#, r#"{"id":9,"message":"Error: disk full"}"#, Ok),
    ],
    check: lone_message,
};

fn error_code(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let number = object.integer(CODE_KEYS);
    let code = match number {
        Some(0 | 200..=208 | 300..=308) => return None,
        Some(number) => number.to_string(),
        // A symbol such as `PGRST301`, with the trimmings of an error to tell it from a coupon's code.
        None => object
            .get("code errorcode")
            .filter(|_| object.has("details hint requestid errorcode"))?
            .as_str()?
            .into(),
    };
    if object.is_record()
        || subject.role == Role::Check
        || subject.arguments.holds(&code)
        || !speaks_for_call(subject)
    {
        return None;
    }
    let is_bare = payload(subject).next().is_none();
    let is_failure = if number.is_some_and(|number| (400..600).contains(&number)) {
        let is_response = object.has("headers body statustext responsestatus") || subject.role == Role::Page;
        is_response
            || (is_bare
                && (object.has(MESSAGE_KEYS) || object.has("statuscode errortype"))
                && !is_entry(object))
    } else {
        // Some APIs say "done" with 1, 1000 or 20000, so the message must agree that it is a failure.
        let message = object.all(MESSAGE_KEYS).find(|member| is_set(member.value))?;
        let text = message.value.to_text();
        let is_negative = || {
            let words = subject.arguments.mask(head(&text, 300).split(',').next().unwrap_or_default());
            let is_bad =
                words.has(NEGATIONS) || sort_error("", &text).status != Error && !words.has("^ _? ~ed $");
            !message.key.is("description note text title")
                && ((is_bad && !words.has("^ no * found, success|successful|successfully"))
                    || FOREIGN_TROUBLE.split('|').any(|mark| text.contains(mark)))
        };
        (is_bare && ((number.is_some() && object.has("errcode errorcode errno")) || is_negative()))
            || ((is_bare || subject.role == Role::Write)
                && prose::is_failure(subject, &text)
                && !Words::of(&text).has("^ deleted|created|saved"))
    };
    is_failure.then(|| failure(subject, None).into())
}

/// Whether this is an entry in some catalogue, such as of accounts or rooms: a `code`, and words that name no trouble.
fn is_entry(object: &Object<'_>) -> bool {
    let is_calm = |member: &Member<'_>| {
        let text = member.value.to_text();
        let words = Words::of(head(&text, 300));
        // Trouble is known only by its English words.
        text.is_ascii()
            && !words.has(NEGATIONS)
            && !words.any_of("oops sorry problem exception gone")
            && sort_error("", &text).status == Error
    };
    object.has("name title")
        && object
            .members
            .iter()
            .all(|it| it.key.is("code") || (it.key.is("name title description note") && is_calm(it)))
}

fn lone_message(subject: &Subject<'_>) -> Option<Finding> {
    let json = subject.json.ok().filter(|_| subject.text.len() < 1500)?;
    if json.kind() == Kind::Array {
        let only = json.items().next().filter(|_| json.items().nth(1).is_none())?;
        // A row has only the columns that the query names.
        let is_query = subject.role == Role::Query || subject.tool_words().any_of("query sql");
        let names_column =
            || subject.arguments.iter().any(|it| it.value.to_ascii_lowercase().contains("error"));
        let is_row = subject.role == Role::Check
            || subject.is_content()
            || subject.is_printed_rows()
            || (is_query && (only.kind() == Kind::String || names_column()));
        let labelled = || only.as_str().filter(|text| is_labelled_error(&subject.arguments.mask(text)));
        let text = sole_error(subject, json).or_else(|| labelled().map(Into::into));
        return text.filter(|_| !is_row).map(|text| subject.failure(&text).into());
    }
    // FastAPI lists what it refused.
    if let [detail] = subject.object.members[..]
        && detail.key.is("detail")
        && detail.value.items().any(|it| it.get("loc").is_some())
    {
        return speaks_for_call(subject)
            .then(|| Verdict { status: InvalidInput, ..failure(subject, None) }.into());
    }
    let object = &subject.object;
    let mut messages = object
        .members
        .iter()
        .filter(|member| {
            member.value.kind() == Kind::String
                && (member.key.is("result") || member.key.is(MESSAGE_KEYS))
                && !member.key.is("title description text")
        })
        .peekable();
    messages.peek()?;
    // A zero status and an error's own number leave the message as the only word on what happened.
    let is_lone = !object.is_record()
        && payload(subject).all(|it| it.key.as_str().ends_with("code") && object.has("status"))
        && speaks_for_call(subject);
    let is_definition =
        || object.get("code name").is_some_and(|it| subject.arguments.get("code") == Some(&it.to_text()));
    if !is_lone
        || is_definition()
        || object.has(VERDICT_KEYS)
        || object.flag(SUCCESS_FLAGS) == Some(true)
        || object.has("timestamp time") && subject.only_reads
    {
        return None;
    }
    let verdict = failure(subject, None);
    let names_quota = subject.only_reads && verdict.status == RateLimited && object.members.len() <= 2;
    let names_error = object.all("code errorcode type").filter_map(|it| it.value.as_str()).any(|name| {
        let name = Words::of(head(&name, 80));
        !name.any_of("no")
            && name.has("error|exception|denied $, not found $, ^ invalid|unauthorized|forbidden")
    });
    // A checker's, a job's or a translator's `result` is its answer, whatever it says.
    let is_answer = |member: &Member<'_>| {
        member.key.is("result")
            && (subject.role == Role::Check || watches(subject) || voice::composes(subject))
    };
    let says_so = messages.any(|it| !is_answer(it) && prose::is_failure(subject, &it.value.to_text()));
    (names_quota || names_error || says_so).then(|| verdict.into())
}
