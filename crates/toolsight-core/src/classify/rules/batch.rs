//! Calls on several items, of which some failed.

use super::{Finding, Rule, envelopes, error_body, paging};
use crate::Status::*;
use crate::classify::example::{http, tool};
use crate::classify::object::{Object, is_container, is_set};
use crate::classify::role::Role;
use crate::classify::subject::{Subject, inferred};
use crate::classify::words::{Words, head, lines};
use crate::json::{Kind, Node};
use crate::{Counts, Verdict};

/// Batches are read item by item, so larger results are left to the other rules.
const LARGEST: usize = 256 << 10;
const FAILED_KEYS: &str = "failed failures faileditems failedids failedcount failurecount errorcount numfailed \
    failedrecordcount failedentrycount failedputcount unprocesseditems unprocessedkeys writeerrors rejected notfound";
/// Failures that a write dealt with, or set a threshold for.
const WORKED_ON: &str = "fixed|resolved|cleared|deleted|removed|purged|dismissed|retried|requeued # failed _, \
    fixed|resolved|cleared|deleted|removed|purged|dismissed # failures|errors, than # failures|errors";
const DONE_KEYS: &str = "succeeded successful successes success successcount created updated deleted inserted \
    imported accepted sent processed";

pub(super) const FAILED_ITEMS: Rule = Rule {
    name: "failed-items",
    explanation: "A batch reports failed items: in a list or count of failures, in `errors: true`, or in each item's own \
        flag. Some is `partial`, all is a failure. A report on another job's failures is data.",
    matches: &[
        tool("send_invites", r#"{"sent":["ada"],"failed":[{"to":"bo","error":"bounced"}]}"#, Partial),
        tool("delete_files", r#"[{"path":"a","success":false,"error":"permission denied"}]"#, Unauthorized),
        http(
            "POST /batch",
            200,
            r#"{"responses":[{"id":"1","status":200},{"id":"2","status":404}]}"#,
            Partial,
        ),
    ],
    spares: &[
        tool("get_test_report", r#"{"passed":40,"failed":2}"#, Ok),
        tool("list_deliveries", r#"[{"id":1,"success":true},{"id":2,"success":false}]"#, Ok),
    ],
    check: failed_items,
};

pub(super) const FAILED_LINES: Rule = Rule {
    name: "failed-lines",
    explanation: "The same in text: a line that is one of the given items followed by an error, an entry tagged as \
        unreadable in a listing, or a write's summary that counts failures.",
    matches: &[
        tool(
            r#"read_files {"paths":["a.md","b.md"]}"#,
            "a.md:\nHello\n---\nb.md: Error - no such file",
            Partial,
        ),
        tool("import_rows", "Imported 8 rows, 2 failed.", Partial),
    ],
    spares: &[
        tool(r#"read_files {"paths":["a.log"]}"#, "a.log:\nError: no such file", Ok),
        tool("import_rows", "Imported 10 rows, 0 failed.", Ok),
        tool("fix_spelling", "Fixed 12 errors in 3 files.", Ok),
    ],
    check: failed_lines,
};

pub(super) const MISSING_ITEMS: Rule = Rule {
    name: "missing-items",
    explanation: "Several things were named in the call, and a shorter list came back that names some and not the others.",
    matches: &[
        tool(r#"get_users {"ids":["u1","u2"]}"#, r#"[{"id":"u1"}]"#, Partial),
        tool(r#"get_prices {"names":["jug","bowl"]}"#, "{'jug': 4}", Partial),
    ],
    spares: &[tool(r#"search_posts {"tags":["clay","glaze"]}"#, r#"[{"tag":"clay"}]"#, Ok)],
    check: missing_items,
};

/// `counts` is how many failed, and of how many.
pub(super) fn some_failed(counts: Option<(u64, u64)>) -> Verdict {
    let message = counts.map_or_else(
        || "Some of the items failed.".to_owned(),
        |(failed, total)| format!("There were {total} items in total, and {failed} of them failed."),
    );
    let counts = counts.map(|(failed, total)| Counts {
        unit: "items".into(),
        total: Some(total),
        returned: Some(total - failed),
        shown: None,
    });
    let next = "see the data for which. Do not repeat the items that succeeded.";
    Verdict { counts, ..inferred(Partial).with_message(message).with_next(next) }
}

fn failed_items(subject: &Subject<'_>) -> Option<Finding> {
    let object = &subject.object;
    subject.json.ok()?;
    let names_argument = || {
        subject.command().is_none()
            && subject.text.len() < 1000
            && subject.arguments.mask(subject.text).any_of("@")
    };
    let is_stored = subject.is_content() && !is_given_list(subject) && !names_argument();
    if is_stored || matches!(subject.role, Role::Check | Role::Query) || object.is_record() {
        return None;
    }
    if object.flag("errors haserrors") == Some(true) && subject.text.len() > LARGEST {
        return Some(some_failed(None).into());
    }
    let is_batch = matches!(subject.role, Role::Write | Role::Content)
        || subject.tool_words().any_of("batch bulk multi multiple many")
        || is_given_list(subject);
    if !is_batch || subject.text.len() > LARGEST {
        return None;
    }
    by_item(subject).or_else(|| by_summary(subject)).map(Finding::from)
}

/// Whether the call names the things to work on in a list, as opposed to filters.
fn is_given_list(subject: &Subject<'_>) -> bool {
    given_items(subject).is_some()
}

fn given_items<'a>(subject: &Subject<'a>) -> Option<Node<'a>> {
    let is_naming = |name: &str| {
        Words::of(name).has("ids|names|keys|paths|files|urls|uris|items|entities|requests|records $")
    };
    let is_filter = |name: &str| {
        Words::of(name).any_of("label tag field column include exclude filter status assignee project team")
    };
    let mut lists =
        subject.evidence.call.arguments.node().entries().filter(|(_, value)| value.kind() == Kind::Array);
    let is_all =
        || subject.evidence.call.arguments.node().entries().nth(1).is_none() && subject.role != Role::Query;
    lists
        .find(|(name, list)| {
            (is_naming(name) || (is_all() && list.items().any(is_container))) && !is_filter(name)
        })
        .map(|(_, list)| list)
}

fn by_item(subject: &Subject<'_>) -> Option<Verdict> {
    let listing = subject.listing();
    let list = listing.list.filter(|_| {
        !listing.in_record && subject.object.set(FAILED_KEYS).is_none_or(|it| it.kind() != Kind::Array)
    })?;
    let failure_of = |item| {
        let mut item = Object::of(item);
        if let [only] = item.members[..]
            && only.value.kind() == Kind::Object
            && !only.key.is("error")
        {
            item = Object::of(only.value);
        }
        let has_error =
            item.all("error errors errorcode errortext").any(|member| envelopes::is_error(member.value));
        let has_failed = item.flag("success ok") == Some(false)
            || item.integer("status statuscode code").is_some_and(|code| (400..600).contains(&code))
            || item
                .get("status result")
                .is_some_and(|status| Words::of(head(status.raw(), 20)).has("^ error|failed|failure $"));
        // What a read returns is stored things, whose errors are their own.
        let is_stored = subject.only_reads && item.is_record() && (item.members.len() > 3 || !has_error);
        ((has_error || has_failed) && !is_stored)
            .then(|| (error_body::describe(&item, 2), item.integer("status statuscode code")))
    };
    let mut failures = list.items().filter_map(failure_of);
    let (reason, code) = failures.next()?;
    let (failed, total) = (failures.count() as u64 + 1, listing.returned()?);
    let code = code.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code));
    // A list of the errors says nothing of the items that went through.
    let lists_errors = listing.name.is_some_and(|name| name.as_str().ends_with("errors"));
    Some(if failed < total || listing.has_siblings || lists_errors {
        some_failed((failed < total).then_some((failed, total)))
    } else {
        subject.failure_with_code(&reason, code)
    })
}

fn by_summary(subject: &Subject<'_>) -> Option<Verdict> {
    let around = &subject.listing().around;
    let size = |value: Node<'_>| {
        value.as_u64().or((value.kind() == Kind::Array).then(|| value.items().count() as u64))
    };
    let failures = around
        .set(FAILED_KEYS)
        .or_else(|| around.get("errors").filter(|it| it.as_u64().is_some_and(|count| count > 0)));
    let failures = failures.filter(|it| it.kind() != Kind::Bool && !subject.object.has("shards"))?;
    let done = around
        .members
        .iter()
        .filter(|it| it.key.is(DONE_KEYS) || it.key.as_str().ends_with("ids") && !it.key.is(FAILED_KEYS));
    match (size(failures), done.filter_map(|member| size(member.value)).max()) {
        (Some(_), Some(0)) => Some(subject.failure(failures.raw())),
        (Some(failed), Some(done)) if !around.has("processed") => {
            Some(some_failed(Some((failed, failed.checked_add(done)?))))
        }
        // A job that was edited or restarted has failures in its past.
        (_, None)
            if around.has("failurecount errorcount") && paging::is_one_thing(subject, subject.listing()) =>
        {
            None
        }
        _ => is_set(failures).then(|| some_failed(None)),
    }
}

fn failed_lines(subject: &Subject<'_>) -> Option<Finding> {
    let text = head(subject.prose()?, LARGEST);
    if let Some(items) = given_items(subject) {
        let error_after = |item: Node<'_>| {
            let name = item.as_str().filter(|name| !name.is_empty())?;
            text.match_indices(&*name).take(8).find_map(|(at, _)| {
                let rest = head(&text[at + name.len()..], 300).lines().next()?;
                let starts_line = text[..at].trim_end_matches([' ', '-', '*']).ends_with('\n') || at < 3;
                (starts_line && Words::of(rest).has("^ :? error|failed, ^ :? not found")).then_some(rest)
            })
        };
        let failures: Vec<&str> = items.items().take(64).filter_map(error_after).collect();
        let (failed, total) = (failures.len() as u64, items.items().count() as u64);
        if let Some(first) = failures.first() {
            return Some(
                if failed < total { some_failed(Some((failed, total))) } else { subject.failure(first) }
                    .into(),
            );
        }
    }
    match subject.role {
        Role::Search if text.starts_with('[') && lines(text).nth(1).is_some() => {
            let is_unreadable = |line: &str| {
                ["[DENIED]", "[UNREADABLE]", "[INACCESSIBLE]"].iter().any(|tag| line.starts_with(tag))
            };
            lines(text)
                .any(is_unreadable)
                .then(|| inferred(Partial).with_message("Some entries could not be read.").into())
        }
        Role::Write if text.len() < 2000 => {
            let summary = subject.arguments.mask(lines(head(text, 300)).next()?);
            summary
                .numbers("failed|failures|errors : #, # _? failed|failures|errors")
                .filter(|[failed, ..]| *failed > 0.0 && !summary.has(WORKED_ON))?;
            let counts_done = summary.matches("#").filter(|[count, ..]| *count > 0.0).count() > 1;
            counts_done.then(|| some_failed(None).into())
        }
        _ => None,
    }
}

fn missing_items(subject: &Subject<'_>) -> Option<Finding> {
    // These tools are meant to return fewer than they are given.
    let is_filter = || {
        subject.role == Role::Check
            || subject.tool_words().any_of("search list find query filter pick choose sample merge dedupe")
    };
    subject.json.ok().filter(|_| subject.text.len() <= LARGEST)?;
    let items = given_items(subject).filter(|_| !is_filter())?;
    let members = &subject.object.members;
    let is_map = !members.is_empty() && members.iter().all(|it| subject.arguments.holds(&it.name.to_text()));
    let returned = if is_map { members.len() as u64 } else { subject.listing().returned()? };
    let total = items.items().count() as u64;
    let is_back = |item: &Node<'_>| {
        let name =
            if item.kind() == Kind::Object { Object::of(*item).get("id name key") } else { Some(*item) };
        name.is_some_and(|name| {
            subject.text.contains(name.raw()) || members.iter().any(|it| it.name.to_text() == name.to_text())
        })
    };
    let is_short = (1..total).contains(&returned)
        && total <= 200
        && items.items().filter(is_back).count() as u64 == returned;
    is_short.then(|| {
        let message =
            format!("The call named {total} items in total. The result has only {returned} of them.");
        let counts =
            Counts { unit: "items".into(), total: Some(total), returned: Some(returned), shown: None };
        let verdict =
            inferred(Partial).with_message(message).with_next("see which are missing, and tell the user.");
        Verdict { counts: Some(counts), ..verdict }.into()
    })
}
