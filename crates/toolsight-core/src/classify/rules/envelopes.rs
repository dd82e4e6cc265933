//! Errors in the outer object of a JSON result.
//!
//! Only the envelope speaks for the call. The same keys in a record, a row or a file are data.

use super::error_body::{describe, failure};
use super::{Finding, Rule, prose};
use crate::Status::*;
use crate::Verdict;
use crate::classify::example::{http, tool};
use crate::classify::object::{Member, Object, is_container, is_set, is_vacant};
use crate::classify::phrases::is_labelled_error;
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head};
use crate::json::{Kind, Node};

const SUCCESS_FLAGS: &str = "ok success successful succeeded issuccess issuccessful";
/// Where a checker puts its answer.
const VERDICT_KEYS: &str = "valid isvalid passed";
const FAILURE_FLAGS: &str = "error iserror haserror failed";
pub(super) const STATUS_KEYS: &str = "status stat result outcome type kind resultcode";
pub(super) const ERROR_KEYS: &str = "error errors err errormessage errormessages errormsg errordescription errordetails \
    exception fault odataerror usererrors";
pub(super) const MESSAGE_KEYS: &str = "message msg errmsg errormessage errordescription errorsummary detail reason description \
    title note information info text statusmessage statustext faultstring";
pub(super) const CODE_KEYS: &str =
    "code errorcode errcode errno statuscode httpstatus httpcode httpstatuscode status cod retcode ret";
/// What else an error comes with.
const TRIMMINGS: &str = "jsonrpc requestid traceid correlationid timestamp time path instance details hint help \
    suggestion suggestions documentationurl docs retryafter retryable errortype extensions meta metadata apiversion \
    version took duration elapsed tool operation action method stack traceback warnings headers url object name";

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
    check: |subject| (speaks_for_call(subject) && is_flagged(subject)).then(|| failure(subject, None).into()),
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
    ],
    check: error_field,
};

pub(super) const ERROR_CODE: Rule = Rule {
    name: "error-code",
    explanation: "The envelope has a failure code and no data: an HTTP status from 400 up (RFC 9457 problems too), \
        or an error number other than zero with a message.",
    matches: &[
        tool("get_plan", r#"{"type":"about:blank","title":"Gone fishing","status":503}"#, Unavailable),
        http("GET /user", 200, r#"{"errcode":40001,"errmsg":"invalid credential"}"#, Unauthorized),
    ],
    spares: &[
        tool(r#"get_probe {"id":4}"#, r#"{"id":4,"status":404,"title":"Not Found"}"#, Ok),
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
        tool("list_files", r#"["Error: the share is not reachable: connection refused"]"#, Unavailable),
    ],
    spares: &[
        tool("validate_glaze", r#"{"valid":false,"reason":"Invalid colour"}"#, Ok),
        tool("update_plan", r#"{"message":"Rate limit raised to 50 calls per minute"}"#, Ok),
        tool(r#"get_alert {"id":9}"#, r#"{"id":9,"message":"Error: disk full"}"#, Ok),
    ],
    check: lone_message,
};

/// Whether the outer object is the tool's own word. A stored file is not, unless it names the argument
/// that was refused or cannot have been JSON.
fn speaks_for_call(subject: &Subject<'_>) -> bool {
    if subject.object.members.is_empty() || !subject.is_content() {
        return !subject.object.members.is_empty();
    }
    let path = subject.path();
    let cannot_be_json = path.is_some_and(|path| {
        Words::of(path.rsplit('.').next().unwrap_or_default()).has("^ md|py|rs|docx|xlsx|pdf|csv $")
    });
    let is_own = || cannot_be_json || subject.arguments.mask(subject.text).any_of("@");
    subject.role == Role::Content && subject.command().is_none() && subject.text.len() < 1000 && is_own()
}

/// The members that are the answer itself, as opposed to the envelope and echoed arguments.
fn payload<'a, 'b>(subject: &'b Subject<'a>) -> impl Iterator<Item = &'b Member<'a>> {
    let envelope =
        [SUCCESS_FLAGS, FAILURE_FLAGS, STATUS_KEYS, ERROR_KEYS, MESSAGE_KEYS, CODE_KEYS, TRIMMINGS];
    subject.object.members.iter().filter(move |member| {
        let is_envelope = envelope.iter().any(|keys| member.key.is(keys))
            && !(member.key.is("result") && is_container(member.value));
        !is_envelope
            && holds_something(member.value, 2)
            && (is_container(member.value) || !subject.arguments.holds(&member.value.to_text()))
    })
}

fn holds_something(value: Node<'_>, depth: usize) -> bool {
    match value.kind() {
        Kind::Object if depth > 0 && value.raw().len() < 2000 => {
            value.entries().any(|(_, inner)| holds_something(inner, depth - 1))
        }
        _ => is_set(value),
    }
}

/// Whether the object describes a stored thing or another process, whose failure is not this call's.
fn is_about_something_else(subject: &Subject<'_>) -> bool {
    let is_own_refusal = || {
        subject
            .arguments
            .mask(&describe(&subject.object, 2))
            .has("@ * not found|exist, not found :? @, no such")
    };
    let watches = subject.role != Role::Write
        && subject.tool_words().has("status|state|progress|health|poll|wait, _ result");
    let object = &subject.object;
    // "Failed" is what became of the thing that was looked up, where "error" is how envelopes put it.
    let has_failed =
        || object.get("status state").is_some_and(|it| Words::of(head(it.raw(), 20)).has("^ failed|failure"));
    (object.is_record() || watches || subject.role == Role::Check || (is_looked_up(subject) && has_failed()))
        && !is_own_refusal()
}

/// Whether the object names itself by the id that a look-up asked for.
fn is_looked_up(subject: &Subject<'_>) -> bool {
    let mut scalars = subject.object.members.iter().filter(|member| !is_container(member.value));
    subject.role == Role::Lookup && scalars.any(|member| subject.arguments.holds(&member.value.to_text()))
}

fn is_flagged(subject: &Subject<'_>) -> bool {
    let object = &subject.object;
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
        return !is_stored && !is_verdict;
    }
    let words = |member: &Member<'_>| Words::of(head(member.value.raw(), 60));
    let is_own = |member: &&Member<'_>| {
        // A status that the call set comes back as it was sent, unless an error explains it.
        member
            .value
            .as_str()
            .is_some_and(|status| !subject.arguments.holds(&status) || object.set(ERROR_KEYS).is_some())
    };
    let is_refusal = || {
        payload(subject).count() == 1
            && object.get("message").is_some_and(|it| prose::is_failure(subject, &it.to_text()))
    };
    object.all(STATUS_KEYS).filter(is_own).map(words).any(|status| {
        if status.has("^ error|err|exception $") {
            let has_data = payload(subject).count() > 2 || object.is_record();
            let is_explained = object.members.len() == 1 || object.has(MESSAGE_KEYS) || object.has(ERROR_KEYS) || object.has("code data errortype errorcode");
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

fn error_field(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let Some(error) = object.all(ERROR_KEYS).find(|member| is_error(member.value)) else {
        return mutation_errors(subject).or_else(|| errors_for_list(subject));
    };
    let is_list = error.key.is("errors") && !object.has("data jsonrpc");
    let is_answer = object.has(VERDICT_KEYS)
        || (subject.role == Role::Check && (is_list || payload(subject).next().is_some()));
    let has_own_status = object.get("status state").is_some_and(|it| it.kind() == Kind::String)
        && is_about_something_else(subject);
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
    if !speaks_for_call(subject) || is_row || is_answer || has_own_status || is_stored {
        return None;
    }
    let has_data = payload(subject)
        .any(|member| is_container(member.value) && !member.key.as_str().starts_with("available"));
    let claims_success = object.flag(SUCCESS_FLAGS) == Some(true)
        || object.get("status").is_some_and(|it| Words::of(head(it.raw(), 20)).has("^ ok|success $"));
    Some(if has_data && (error.value.kind() == Kind::Array || object.has("data")) {
        inferred(Partial)
            .with_message("The result holds errors beside its data, so a part failed or is missing.")
            .with_next("use the data, read the errors, and tell the user what is missing.")
            .into()
    } else if claims_success || payload(subject).count() > 3 {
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
    if subject.object.members.is_empty()
        || subject.is_content()
        || matches!(subject.role, Role::Check | Role::Query)
    {
        return None;
    }
    let listing = subject.listing();
    let is_all = |data: Node<'_>| {
        data.raw().len() < 2000 && data.entries().count() == 1 && data.get_str("error").is_some()
    };
    if listing.in_record
        || !(listing.list.is_some_and(Node::is_empty) || subject.object.get("data").is_some_and(is_all))
    {
        return None;
    }
    let errors = listing.around.all("error errors").find(|member| is_error(member.value))?;
    Some(subject.failure(errors.value.raw()).into())
}

/// Whether the value of an error key reports an error, as opposed to its absence or a measurement.
pub(super) fn is_error(value: Node<'_>) -> bool {
    match value.kind() {
        Kind::String => {
            !is_vacant(value)
                && !Words::of(head(value.raw(), 40))
                    .has("^ none|null|ok|success|false|nil|# $, ^ no error|errors, ^ n a $, ^ $")
        }
        Kind::Object if value.raw().len() < 200 => {
            holds_something(value, 1)
                && !matches!(Object::of(value).integer(CODE_KEYS), Some(0 | 200))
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

fn error_code(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let code = object.integer(CODE_KEYS).filter(|code| !matches!(code, 0 | 200..=399))?;
    if !speaks_for_call(subject)
        || object.is_record()
        || subject.role == Role::Check
        || subject.arguments.holds(&code.to_string())
    {
        return None;
    }
    let is_bare = payload(subject).next().is_none();
    let is_failure = if (400..600).contains(&code) {
        let is_response = object.has("headers body statustext") || subject.role == Role::Page;
        is_response || (is_bare && (object.has(MESSAGE_KEYS) || object.has("statuscode")))
    } else {
        let is_named = object.has("errcode errorcode errno");
        let message = object.set(MESSAGE_KEYS).map(Node::to_text)?;
        is_bare
            && (is_named
                || prose::is_failure(subject, &message)
                || (object.has("data") && failure(subject, None).status != Error))
    };
    is_failure.then(|| failure(subject, None).into())
}

fn lone_message(subject: &Subject<'_>) -> Option<Finding> {
    let json = subject.json.ok().filter(|_| subject.text.len() < 1500)?;
    if json.kind() == Kind::Array {
        let only = json.items().next().filter(|_| json.items().nth(1).is_none())?;
        let is_row = matches!(subject.role, Role::Query | Role::Check)
            || subject.is_content()
            || subject.tool_words().any_of("query sql");
        let text = match &Object::of(only).members[..] {
            [error] if error.key.is("error") => error.value.as_str().filter(|_| is_error(error.value)),
            _ => only.as_str().filter(|text| is_labelled_error(&subject.arguments.mask(text))),
        };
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
    let message = subject
        .object
        .all(MESSAGE_KEYS)
        .find(|member| !member.key.is("title description text"))?
        .value
        .as_str()?;
    let is_lone =
        speaks_for_call(subject) && !subject.object.is_record() && payload(subject).next().is_none();
    if !is_lone
        || subject.object.has(VERDICT_KEYS)
        || subject.object.flag(SUCCESS_FLAGS) == Some(true)
        || subject.object.has("timestamp time") && subject.only_reads
    {
        return None;
    }
    let verdict = failure(subject, None);
    let names_quota =
        subject.only_reads && verdict.status == RateLimited && subject.object.members.len() == 1;
    let names_error =
        subject.object.all("code errorcode type").filter_map(|it| it.value.as_str()).any(|name| {
            let name = Words::of(head(&name, 80));
            !name.any_of("no")
                && name.has("error|exception|denied $, not found $, ^ invalid|unauthorized|forbidden")
        });
    (names_quota || names_error || prose::is_failure(subject, &message)).then(|| verdict.into())
}
