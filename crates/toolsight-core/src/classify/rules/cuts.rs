//! Fields that say that the work or the data was cut.

use super::next_call::Onward;
use super::paging::{cursor, listing, part};
use super::standing::{SUCCESS_FLAGS, is_looked_up};
use super::{Finding, Rule};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::listing::Listing;
use crate::classify::object::{Member, Object, is_set};
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head};
use crate::json::{Kind, Node};
use crate::{Effect, Verdict};

pub(super) const CUT_FLAGS: &str = "truncated istruncated wastruncated incomplete incompleteresults incompletesearch partial \
    ispartial partialresults timedout terminatedearly limitreached limitexceeded exceededtransferlimit capped";

pub(super) const CUT_SHORT: Rule = Rule {
    name: "cut-short",
    explanation: "A field says that the work or the data was cut: `truncated`, `incomplete_results`, `timed_out`, failed \
        shards, or a model's reply that hit its token limit. A timeout with nothing found is a `timeout`. A merge \
        that lists conflicted files has stopped part-way.",
    matches: &[
        tool("list_alerts", r#"{"alerts":[],"timed_out":true}"#, Timeout),
        tool("grep_code", r#"{"matches":["a.rs"],"truncated":true}"#, Partial),
        tool("merge_branch", r#"{"success":true,"conflicted_files":["kiln.c"]}"#, Partial),
        http(
            "POST /chat",
            200,
            r#"{"id":"c1","choices":[{"text":"First,","finish_reason":"length"}]}"#,
            Partial,
        ),
    ],
    spares: &[
        tool("grep_code", r#"{"matches":["a.rs"],"truncated":false}"#, Ok),
        tool(r#"get_run {"id":3}"#, r#"{"id":3,"timed_out":true}"#, Ok),
        tool("refund_order", r#"{"amount":5,"partial":true}"#, Ok),
    ],
    check: cut_short,
};

fn cut_short(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    let cut = |message: &str| {
        inferred(Partial)
            .with_message(message)
            .with_next("ask for less at a time, or say that this is a part.")
    };
    let Some(listing) = listing(subject) else {
        // A tool that wraps a file's text in fields of its own can still say that it cut it.
        let ends_early = || {
            object.count("endline").zip(object.count("totallines")).is_some_and(|(end, total)| end < total)
                && subject.arguments.get("endline end").is_none()
        };
        let is_wrapper = subject.command().is_none()
            && object.has("content text lines")
            && (object.flag("truncated istruncated hasmore") == Some(true) || ends_early());
        return is_wrapper.then(|| cut("The tool cut its result short.").into());
    };
    let around = &listing.around;
    let is_cut = |member: &Member<'_>| {
        let is_truncated = member.key.as_bytes().ends_with(b"truncated");
        let is_named = is_truncated || (!listing.in_record && member.key.is(CUT_FLAGS));
        is_named
            && matches!(member.value.kind(), Kind::Bool | Kind::Number)
            && is_set(member.value)
            && if is_truncated { !truncates(subject) } else { is_about_data(subject, listing, member) }
    };
    let first_item =
        || listing.list.filter(|list| list.raw().len() < 1 << 16)?.items().next().map(Object::of);
    let is_stopped = |object: &Object<'_>| {
        object
            .get("finishreason stopreason donereason")
            .is_some_and(|it| Words::of(head(it.raw(), 40)).has("^ length, ^ max"))
    };
    let has_timed_out = !listing.in_record && around.flag("timedout") == Some(true);
    if has_timed_out && listing.returned() == Some(0) && !listing.has_siblings {
        let message = format!("{} timed out before it found anything.", subject.tool());
        let verdict = inferred(Timeout).with_message(message);
        return Some(Verdict { effect: subject.only_reads.then_some(Effect::None), ..verdict }.into());
    }
    let message = if has_timed_out {
        "The tool timed out, so this is only what it had found by then."
    } else if around.members.iter().any(is_cut) && cursor(subject, listing).is_none() {
        "The tool cut its result short."
    } else if object.get("shards").is_some_and(|shards| Object::of(shards).set("failed").is_some()) {
        "Part of the index did not answer, so results may be missing."
    } else if object.set("incompletedetails").is_some()
        || is_stopped(object)
        || (object.has("choices candidates") && first_item().is_some_and(|it| is_stopped(&it)))
    {
        "The reply stopped at its length limit."
    } else {
        match unfinished(object)? {
            mark if !mark.key.is("status partialsuccess") => return stopped_at_conflicts(subject),
            _ if subject.role == Role::Lookup && is_looked_up(subject) => return None,
            _ => "The tool reports that it succeeded only in part.",
        }
    };
    let known = part(subject, listing, Onward::Unknown);
    Some(if known.total.is_some() && !has_timed_out { known.verdict(subject) } else { cut(message) }.into())
}

/// Whether cutting something short is what the call is for.
fn truncates(subject: &Subject<'_>) -> bool {
    let statement = subject.arguments.get("sql query statement").filter(|_| subject.role == Role::Query);
    subject.tool_words().any_of("truncate")
        || statement.is_some_and(|it| Words::of(head(it, 40)).has("^ truncate"))
}

/// A refund may be partial and a collection capped, and a report counts what is incomplete.
fn is_about_data(subject: &Subject<'_>, listing: &Listing<'_>, flag: &Member<'_>) -> bool {
    let has_data = listing.list.is_some()
        || matches!(subject.role, Role::Search | Role::Query | Role::Page)
        || listing.around.has(SUCCESS_FLAGS)
        || listing.around.has("text content markdown output stdout body data result answer summary");
    has_data && (flag.value.kind() == Kind::Bool || flag.value.raw() == "1")
}

/// The member which says that only some of the work was done.
fn unfinished<'o, 'a>(object: &'o Object<'a>) -> Option<&'o Member<'a>> {
    let says_partial = |status: Node<'_>| {
        status.raw().get(1..).is_some_and(|it| it.starts_with(['p', 'P']))
            && Words::of(head(status.raw(), 40)).has("^ partial success|failure? $")
    };
    let by_status = object.all("status").next().filter(|it| says_partial(it.value));
    let by_name = || {
        object
            .all("partialsuccess conflictedfiles conflictingfiles unmergedfiles unmergedpaths")
            .find(|it| is_set(it.value))
    };
    by_status.or_else(by_name).filter(|_| !object.is_record())
}

/// To a status, a trial run or a step in resolving them, conflicts are only news.
fn stopped_at_conflicts(subject: &Subject<'_>) -> Option<Finding> {
    let name = subject.tool_words();
    let merges = !subject.only_reads
        && subject.role != Role::Check
        && name.any_of("merge rebase cherry pull revert stash apply")
        && !name.any_of("resolve abort preview simulate request")
        && subject.arguments.get("dryrun preview check") != Some("true");
    merges.then(|| {
        inferred(Partial)
            .with_message(format!("{} stopped at conflicts, and is not finished.", subject.tool()))
            .with_next("resolve the conflicts or abort. Do not say that it is done.")
            .into()
    })
}
