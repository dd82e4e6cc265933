//! Errors in the outer object of a JSON result.
//!
//! Only the envelope speaks for the call. The same keys in a record, a row or a file are data.

use super::error_body::failure;
use super::standing::{
    CODE_KEYS, ERROR_KEYS, FAILURE_FLAGS, MESSAGE_KEYS, STATUS_KEYS, SUCCESS_FLAGS, VERDICT_KEYS,
    has_own_life, holds_something, is_about_something_else, is_looked_up, payload, speaks_for_call, watches,
};
use super::{Finding, Rule, prose};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::{http, tool};
use crate::classify::object::{Member, Object, is_container, is_set, is_vacant};
use crate::classify::role::Role;
use crate::classify::sort_error;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head};
use crate::json::{Kind, Node};

pub(super) const ERROR_FLAG: Rule = Rule {
    name: "error-flag",
    explanation: "The envelope says that the call failed: `ok` or `success` is false, `isError` is true, or `status` \
        is an error word. A record's own status is data, and so is a checker's verdict.",
    matches: &[
        tool("post_message", r#"{"ok":false,"error":"channel_not_found"}"#, NotFound),
        tool("save", r#"{"result":"{'status': 'error', 'message': 'disk is on fire'}"}"#, Error),
        http("GET /geocode", 200, r#"{"results":[],"status":"OVER_QUERY_LIMIT"}"#, RateLimited),
    ],
    spares: &[
        tool(r#"get_build {"id":7}"#, r#"{"id":7,"status":"failed","error":"tests timed out"}"#, Ok),
        tool(r#"get_job_status {"job":"a"}"#, r#"{"status":"failed","message":"out of memory"}"#, Ok),
        tool(
            r#"get_task {"task_id":"t1"}"#,
            r#"{"task_id":"t1","status":"failed","error":"out of memory"}"#,
            Ok,
        ),
        tool(r#"update_job {"status":"failed"}"#, r#"{"status":"failed"}"#, Ok),
        tool("is_valid", r#"{"ok":false}"#, Ok),
        tool(r#"read_file {"path":"reply.json"}"#, r#"{"ok":false,"error":"invalid_auth"}"#, Ok),
    ],
    check: |subject| (is_flagged(subject) && speaks_for_call(subject)).then(|| failure(subject, None).into()),
};

pub(super) const ERROR_FIELD: Rule = Rule {
    name: "error-field",
    explanation: "The envelope has an `error` or `errors` with something in it, as in JSON-RPC, GraphQL, JSON:API and \
        most hand-made tools. With data beside the errors, the result is `partial`.",
    matches: &[
        tool("get_rates", r#"{"error":{"code":401,"message":"Who are you?"}}"#, Unauthorized),
        tool("save", r#"{"status":"ok","errors":["row 3 has no date"]}"#, Ok),
        http(
            "POST /graphql",
            200,
            r#"{"data":{"shop":null},"errors":[{"message":"Throttled"}]}"#,
            RateLimited,
        ),
        http(
            "POST /graphql",
            200,
            r#"{"data":{"a":{"n":1},"b":null},"errors":[{"message":"No b"}]}"#,
            Partial,
        ),
    ],
    spares: &[
        tool("get_rates", r#"{"error":null,"errors":[],"eur":1.1}"#, Ok),
        tool("validate_config", r#"{"valid":false,"errors":["port must be a number"]}"#, Ok),
        tool(r#"query {"sql":"select error from jobs"}"#, r#"[{"error":"permission denied"}]"#, Ok),
        tool("fit_curve", r#"{"slope":2.5,"error":0.03}"#, Ok),
        tool(r#"get_import {"id":4}"#, r#"{"rows":90,"errors":["row 3 has no date"]}"#, Ok),
        http("GET /labels.json", 200, r#"{"error":"Something went wrong","cancel":"Cancel"}"#, Ok),
        http("GET /locales/de.json", 200, r#"{"error":"Fehler"}"#, Ok),
    ],
    check: error_field,
};

fn is_flagged(subject: &Subject<'_>) -> bool {
    let object = &subject.object;
    if object.members.is_empty() {
        return false;
    }
    let success =
        object.flag(SUCCESS_FLAGS).or(object.flag("status response").filter(|_| object.has(MESSAGE_KEYS)));
    if success == Some(false)
        || (subject.role == Role::Write
            && object.flag("sent saved") == Some(false)
            && object.has("reason")
            && !object.is_record())
        || object.flag(FAILURE_FLAGS) == Some(true)
        || object.integer("ok success") == Some(0) && object.has("errmsg")
    {
        let is_unexplained = || !object.has(ERROR_KEYS) && !object.has(MESSAGE_KEYS);
        let is_stored = (object.is_record() || (is_looked_up(subject) && is_unexplained()))
            && subject.role != Role::Write
            && payload(subject).next().is_some();
        let is_verdict = subject.role == Role::Check
            && object.set("error").is_none_or(|error| error.kind() != Kind::String);
        return !is_stored && !is_verdict && !has_own_life(subject);
    }
    let words = |member: &Member<'_>| Words::of(head(member.value.raw(), 60));
    let is_own = |member: &&Member<'_>| {
        // A status that the call set comes back as it was sent, unless an error explains it.
        member
            .value
            .as_str()
            .is_some_and(|status| !subject.arguments.holds(&status) || object.set(ERROR_KEYS).is_some())
    };
    // A `type` or a `response` may be "error" for many reasons, and needs a second sign.
    let is_telling = |member: &&Member<'_>| match member.key.as_str() {
        "response" => object.has(MESSAGE_KEYS) || object.has(ERROR_KEYS),
        "type" | "kind" => object.has(ERROR_KEYS) || payload(subject).next().is_none(),
        _ => true,
    };
    let is_refusal = || {
        payload(subject).count() == 1
            && object.get("message").is_some_and(|it| prose::is_failure(subject, &it.to_text()))
    };
    object.all(STATUS_KEYS).filter(|member| may_be_failure(member.value.raw())).filter(is_telling).filter(is_own).map(words).any(|status| {
        if status.has("^ error|err|exception $") {
            // With an `error` as well there are two signs, and the other fields only say what was tried.
            let most_context = match () {
                () if object.set("error").is_some() => 4,
                () if subject.role == Role::Check && watches(subject) => 0,
                () => 2,
            };
            let has_data = payload(subject).count() > most_context || object.is_record() || has_own_life(subject);
            let is_explained = object.members.len() == 1 || object.has(MESSAGE_KEYS) || object.has(ERROR_KEYS) || object.has("code data errortype errorcode content");
            (is_explained && !has_data) || (subject.role == Role::Write && !object.is_record())
        } else {
            status.has(
                "^ fail|failed|failure|nok|notok|unauthorized|forbidden|timeout $, ^ not found $, ^ _ error|denied $, \
                 ^ invalid request|input|argument, ^ over _ limit, ^ rate limited",
            ) && !is_about_something_else(subject)
                && (subject.role == Role::Write || payload(subject).next().is_none() || is_refusal())
        }
    })
}

/// Spares most statuses the phrase search: each failing one is short and has one of these in it.
fn may_be_failure(status: &str) -> bool {
    const SIGNS: [&[u8]; 11] = [
        b"err", b"exc", b"fail", b"no", b"unauth", b"forbid", b"timeout", b"denied", b"invalid", b"limit",
        b"over",
    ];
    // Each sign is compared with the last eight bytes at once, in lower case.
    let packed = |bytes: u64, byte: &u8| bytes << 8 | u64::from(byte | 0x20);
    let signs = SIGNS.map(|sign| (sign.iter().fold(0, packed), (1 << (8 * sign.len())) - 1));
    let mut latest = 0;
    status.len() < 60
        && status.as_bytes().iter().any(|byte| {
            latest = packed(latest, byte);
            signs.iter().any(|&(sign, mask)| latest & mask == sign)
        })
}

fn error_field(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    // An error that the call itself gave, for the tool to store, comes back as it was sent.
    let is_echo = |member: &Member<'_>| {
        let is_given = |text| subject.arguments.iter().any(|it| it.key.is(ERROR_KEYS) && it.value == text);
        member.value.as_str().is_some_and(is_given)
    };
    let Some(error) = object.all(ERROR_KEYS).find(|member| is_error(member.value) && !is_echo(member)) else {
        return mutation_errors(subject).or_else(|| errors_for_list(subject));
    };
    let is_list = error.key.is("errors") && !object.has("data jsonrpc");
    let is_answer = object.has(VERDICT_KEYS)
        || (subject.role == Role::Check && (is_list || payload(subject).next().is_some()));
    let has_own_status = (object.get("status state").is_some_and(|it| it.kind() == Kind::String)
        && is_about_something_else(subject))
        || has_own_life(subject);
    // A map from names to texts is a catalogue of errors. One that reports an error has a message or a code.
    let is_catalogue = || {
        let inner = Object::of(error.value);
        subject.only_reads
            && error.value.kind() == Kind::Object
            && !inner.has(MESSAGE_KEYS)
            && !inner.has(CODE_KEYS)
            && payload(subject).next().is_some()
    };
    let is_stored = object.is_record()
        && (payload(subject).count() > 1
            || subject.role == Role::Lookup
                && !subject.arguments.mask(error.value.raw()).has("not found|exist"));
    let is_row = (object.is_record() && subject.role == Role::Search && subject.http().is_none())
        || (subject.role == Role::Query
            && subject
                .arguments
                .get("sql query")
                .is_some_and(|sql| Words::of(sql).has("^ select * error|errors"))
            && error.value.kind() == Kind::Array
            && !object.has("data"));
    if !speaks_for_call(subject) || is_row || is_answer || has_own_status || is_stored || is_catalogue() {
        return None;
    }
    let has_data = payload(subject)
        .any(|member| is_container(member.value) && !member.key.as_str().starts_with("available"));
    // One plain word that names no cause is as likely a setting, such as `"error": "ignore"`.
    let is_setting = subject.only_reads
        && error.value.as_str().is_some_and(|it| {
            it.chars().all(char::is_alphabetic)
                && Words::of(&it).iter().count() == 1
                && sort_error("", &it).status == Error
        });
    let claims_success = object.flag(SUCCESS_FLAGS) == Some(true)
        || object.get("status").is_some_and(|it| Words::of(head(it.raw(), 20)).has("^ ok|success $"));
    Some(if has_data && (error.value.kind() == Kind::Array || object.has("data")) {
        inferred(Partial)
            .with_message("The result holds errors beside its data, so a part failed or is missing.")
            .with_next("use the data, read the errors, and tell the user what is missing.")
            .into()
    } else if claims_success || payload(subject).count() > if is_setting { 1 } else { 3 } {
        Finding::Doubt("The result has an error field that is filled in.".into())
    } else {
        failure(subject, None).into()
    })
}

/// GraphQL mutations report refusals as data, under `userErrors`.
fn mutation_errors(subject: &Subject<'_>) -> Option<Finding> {
    let data =
        subject.object.get("data").filter(|data| data.raw().len() < 8000 && subject.role != Role::Content)?;
    let errors = data
        .entries()
        .find_map(|(_, mutation)| mutation.get("userErrors").filter(|&errors| is_set(errors)))?;
    Some(Verdict { status: InvalidInput, ..subject.failure(errors.raw()) }.into())
}

/// Errors further down count if they stand in place of the data: alone, or beside an empty list.
fn errors_for_list(subject: &Subject<'_>) -> Option<Finding> {
    // Only a short result can be all error.
    let may_hold_error = subject.text.len() < 8000 && subject.text.contains("rror");
    if !may_hold_error
        || subject.object.members.is_empty()
        || subject.is_content()
        || matches!(subject.role, Role::Check | Role::Query)
    {
        return None;
    }
    let listing = subject.listing();
    if listing.in_record {
        return None;
    }
    // What the tool has counted as a result is one.
    let is_counted =
        || listing.around.count("total count returned totalcount rowcount").is_some_and(|count| count > 0);
    if let Some(error) = listing
        .list
        .filter(|_| listing.is_results && !is_counted())
        .and_then(|list| sole_error(subject, list))
    {
        return Some(subject.failure(&error).into());
    }
    let is_all = |data: Node<'_>| data.entries().count() == 1 && data.get_str("error").is_some();
    if !(listing.list.is_some_and(Node::is_empty) || subject.object.get("data").is_some_and(is_all)) {
        return None;
    }
    let errors = listing.around.all("error errors").find(|member| is_error(member.value))?;
    Some(subject.failure(errors.value.raw()).into())
}

/// The error in a list whose one item holds nothing else, unless the call asked for such items.
pub(super) fn sole_error(subject: &Subject<'_>, list: Node<'_>) -> Option<String> {
    let only = Object::of(list.items().next().filter(|_| list.items().nth(1).is_none())?);
    let mut held = only.members.iter().filter(|member| is_set(member.value));
    let error = held.next().filter(|member| member.key.is("error") && is_error(member.value))?;
    let was_asked_for = subject.tool_words().any_of("log logs")
        || subject.arguments.iter().any(|it| it.value.contains("=error") || it.value == "error");
    (held.next().is_none() && !was_asked_for)
        .then(|| super::error_body::describe(&Object { members: vec![*error] }, 2))
}

/// Whether the value of an error key reports an error, as opposed to its absence or a measurement.
pub(super) fn is_error(value: Node<'_>) -> bool {
    match value.kind() {
        Kind::String => {
            !is_vacant(value)
                && !is_figure(head(value.raw(), 40))
                && !Words::of(head(value.raw(), 40))
                    .has("^ none|null|ok|success|false|nil|# $, ^ no error|errors, ^ n a $, ^ $")
        }
        Kind::Object if value.raw().len() < 200 => {
            let inner = Object::of(value);
            let is_fine = |code: Node<'_>| Words::of(code.raw()).has("^ ok|success|none $, ^ no error $");
            holds_something(value, 1)
                && !matches!(inner.integer(CODE_KEYS), Some(0 | 200))
                && !inner.get("code").filter(|code| code.kind() == Kind::String).is_some_and(is_fine)
                && value
                    .entries()
                    .any(|(_, inner)| inner.kind() != Kind::Number || value.get("code").is_some())
        }
        Kind::Object | Kind::Array => {
            !value.is_empty() && value.items().next().is_none_or(|first| first.kind() != Kind::Number)
        }
        _ => false,
    }
}

/// Whether a quoted text is a measurement or a colour: `"1e-9"`, `"±2%"`, `"#f00"`.
fn is_figure(quoted: &str) -> bool {
    let text = quoted.trim_matches(['"', '\'', '±', '%', ' ']);
    match text.strip_prefix('#') {
        Some(hex) => matches!(hex.len(), 3 | 6) && u32::from_str_radix(hex, 16).is_ok(),
        None => text.parse::<f64>().is_ok(),
    }
}
