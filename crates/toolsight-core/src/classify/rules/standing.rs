//! Whether a JSON object is the call's envelope, or data that happens to have the same keys.

use super::error_body::describe;
use super::voice;
use crate::Status::{NotFound, RateLimited, Unauthorized};
use crate::classify::cause::Cause;
use crate::classify::lists::is_listed;
use crate::classify::object::{Member, Object, is_container, is_set};
use crate::classify::role::Role;
use crate::classify::subject::Subject;
use crate::classify::words::{Words, head};
use crate::json::{Kind, Node};

pub(super) const SUCCESS_FLAGS: &str = "ok success successful succeeded issuccess issuccessful";
/// Where a checker puts its answer.
pub(super) const VERDICT_KEYS: &str = "valid isvalid passed";
pub(super) const FAILURE_FLAGS: &str = "error iserror haserror failed";
pub(super) const STATUS_KEYS: &str = "status stat result outcome type kind resultcode response ack rc";
pub(super) const ERROR_KEYS: &str = "error errors err errormessage errormessages errormsg errordescription errordetail \
    errordetails errortext errorresponse exception fault odataerror usererrors";
pub(super) const MESSAGE_KEYS: &str = "message msg errmsg errormessage errordescription errorsummary detail reason \
    description title note information info text statusmessage statusmsg statustext statusverbose faultstring retmsg \
    resultmsg resultmessage responsemessage responsedetails";
pub(super) const CODE_KEYS: &str = "code errorcode errcode errno statuscode httpstatus httpcode httpstatuscode status \
    cod retcode ret resultcode responsecode responsestatus";
/// What else an error comes with.
const TRIMMINGS: &str = "jsonrpc requestid traceid correlationid timestamp time path instance details hint help \
    suggestion suggestions documentationurl docs retryafter retryable errortype extensions meta metadata apiversion \
    version took duration elapsed executetime tool operation action method stack traceback warnings headers url \
    object name";
/// Things that run, and so have failures of their own.
const PROCESSES: &str = "job run execution build deployment operation task import export pipeline workflow test scan \
    backup delivery sync migration invocation report stat transaction payment";

/// Whether the outer object is the tool's own word. A stored file's is not, unless it speaks like the tool.
pub(super) fn speaks_for_call(subject: &Subject<'_>) -> bool {
    let object = &subject.object;
    if object.members.is_empty() || is_vocabulary(object) {
        return false;
    }
    if !subject.is_content() {
        return true;
    }
    let cannot_be_json = subject.path().is_some_and(|path| {
        Words::of(path.rsplit('.').next().unwrap_or_default()).has("^ md|py|rs|docx|xlsx|pdf|csv $")
    });
    let is_own = || {
        let words = subject.arguments.mask(subject.text);
        // A value that is stored under a key often holds that key.
        let names_target = match subject.arguments.get("key") {
            Some(_) => words.has("@ not found, @ does not exist, not found :? @"),
            None => words.any_of("@"),
        };
        // A stored text comes as itself, so a place for it that was left empty is the tool's.
        let lacks_content = object.get("content").is_some_and(Node::is_null);
        cannot_be_json
            || names_target
            || lacks_content
            || (voice::is_hosted(subject) && payload(subject).next().is_none())
    };
    subject.role == Role::Content && subject.command().is_none() && subject.text.len() < 1000 && is_own()
}

/// Whether `error` is one entry in a set of labels, colours or switches, beside `ok`, `warn` and their kin.
fn is_vocabulary(object: &Object<'_>) -> bool {
    let Some(error) = object.get("error") else { return false };
    let is_label = |member: &Member<'_>| match (member.value.as_str(), error.kind()) {
        (Some(text), Kind::String) => {
            let is_flag = || Words::of(head(&text, 10)).has("^ true|false|no|yes|# $, ^ $");
            (member.key.is("ok success cancel retry loading") && !is_flag())
                || (member.key.is("warn warning") && !text.contains(' ') && !error.raw().contains(' '))
        }
        (_, kind) => kind == Kind::Bool && member.key.is("warn info debug") && member.value.kind() == kind,
    };
    object.members.iter().any(is_label) && !object.has(CODE_KEYS)
}

/// The members that are the answer itself, as opposed to the envelope and echoed arguments.
pub(super) fn payload<'a, 'b>(subject: &'b Subject<'a>) -> impl Iterator<Item = &'b Member<'a>> {
    let envelope =
        [SUCCESS_FLAGS, FAILURE_FLAGS, STATUS_KEYS, ERROR_KEYS, MESSAGE_KEYS, CODE_KEYS, TRIMMINGS];
    subject.object.members.iter().filter(move |member| {
        let is_envelope = envelope.iter().any(|keys| member.key.is(keys))
            && !(member.key.is("result response") && is_container(member.value));
        !is_envelope
            && holds_something(member.value, 2)
            && (is_container(member.value) || !subject.arguments.holds(&member.value.to_text()))
    })
}

pub(super) fn holds_something(value: Node<'_>, depth: usize) -> bool {
    match value.kind() {
        Kind::Object if depth > 0 && value.raw().len() < 2000 => {
            value.entries().any(|(_, inner)| holds_something(inner, depth - 1))
        }
        _ => is_set(value),
    }
}

/// Whether the call asks how something else is getting on.
pub(super) fn watches(subject: &Subject<'_>) -> bool {
    subject.role != Role::Write
        && subject.tool_words().has("status|state|progress|health|poll|wait, _ result")
}

/// Whether the object describes a stored thing or another process, whose failure is not this call's.
pub(super) fn is_about_something_else(subject: &Subject<'_>) -> bool {
    let object = &subject.object;
    // "Failed" is what became of the thing that was looked up, where "error" is how envelopes put it.
    let has_failed =
        || object.get("status state").is_some_and(|it| Words::of(head(it.raw(), 20)).has("^ failed|failure"));
    let is_own_refusal =
        || subject.arguments.mask(&describe(object, 2)).has("@ * not found|exist, not found :? @, no such");
    (object.is_record()
        || watches(subject)
        || subject.role == Role::Check
        || (is_looked_up(subject) && has_failed())
        || has_own_life(subject))
        && !is_own_refusal()
}

/// Whether a read returned a thing with a life of its own: it is in a state that no envelope reports, or it is
/// something that runs, is described by more than its error, and that error is no refusal of the read.
pub(super) fn has_own_life(subject: &Subject<'_>) -> bool {
    let object = &subject.object;
    let says = |names, phrases: &'static str| {
        object.get(names).is_some_and(|it| Words::of(head(it.raw(), 30)).has(phrases))
    };
    let has_state = || {
        says(
            "state phase status",
            "^ exited|running|stopped|pending|queued|cancelled|canceled|killed|crashed|down $",
        ) || says("state phase", "^ failed $")
            || object.flag("done finished").is_some()
    };
    let runs = || {
        let words = subject.tool_words();
        words.iter().any(|word| is_listed(PROCESSES, word.strip_suffix('s').unwrap_or(word)))
    };
    let is_described = || {
        payload(subject).any(|member| !member.key.is("data items results"))
            || says("status result", "^ failed|failure $")
    };
    let is_refusal = || {
        let cause = Cause::of(&Words::of(&describe(object, 2)), None);
        matches!(cause.status, NotFound | Unauthorized | RateLimited)
    };
    subject.only_reads
        && !object.has("data jsonrpc")
        && (has_state() || (runs() && is_described() && !is_refusal()))
}

/// Whether the object names itself by the id that a read asked for.
pub(super) fn is_looked_up(subject: &Subject<'_>) -> bool {
    let address = subject.address().filter(|_| subject.only_reads).unwrap_or_default();
    let is_asked = |value: &str| {
        (subject.role == Role::Lookup && subject.arguments.holds(value))
            || address.strip_suffix(value).is_some_and(|rest| rest.ends_with('/') && !value.is_empty())
    };
    subject
        .object
        .members
        .iter()
        .any(|member| !is_container(member.value) && is_asked(&member.value.to_text()))
}
