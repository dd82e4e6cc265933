//! Calls on several items, of which some failed.

use keys::FAILED_ITEMS as FAILED;

use super::prelude::*;
use crate::Counts;

/// Batches are read item by item, so larger results are left to the other rules.
const LARGEST: usize = 256 << 10;

/// The list in which the call names the things to work on, as opposed to filters.
fn given_items<'a>(facts: &Facts<'a>) -> Option<Node<'a>> {
    let arguments = facts.evidence.call.arguments.node();
    let is_all = || arguments.entries().nth(1).is_none() && facts.role != Role::Query;
    arguments.entries().filter(|(_, value)| value.kind() == Json::Array).find_map(|(name, list)| {
        let name = Words::of(&name);
        let is_naming = name.iter().next_back().is_some_and(|last| keys::ITEM_LISTS.holds(last));
        ((is_naming || (is_all() && list.items().any(is_container))) && !name.any_of(keys::ITEM_FILTERS))
            .then_some(list)
    })
}

/// Whether the result has a member for each thing that the call named.
fn is_map(facts: &Facts<'_>) -> bool {
    let members = &facts.object.members;
    !members.is_empty() && members.iter().all(|it| facts.arguments.holds(&it.name.to_text()))
}

/// `counts` is how many failed, and of how many.
fn some_failed(quote: &str, counts: Option<(u64, u64)>) -> Signal {
    let mut signal = Signal::items_failed(quote);
    if let Some((failed, total)) = counts {
        signal.verdict.counts = items(total - failed, total);
        signal =
            signal.with_message(format!("There were {total} items in total, and {failed} of them failed."));
    }
    signal
}

fn items(returned: u64, total: u64) -> Option<Counts> {
    Some(Counts { unit: "items".into(), total: Some(total), returned: Some(returned), shown: None })
}

pub const FAILED_ITEMS: Rule = Rule {
    name: "failed-items",
    explanation: "A batch reports failed items: in a list or count of failures, in `errors: true`, or in \
        each item's own flag. Some is `partial`, all is a failure. A report on another job's failures is \
        data.",
    examples: r#"
        + partial send_invites => {"sent":["ada"],"failed":[{"to":"bo","error":"bounced"}]}
        + unauthorized delete_files => [{"path":"a","success":false,"error":"permission denied"}]
        + partial POST /batch => [200] {"responses":[{"id":"1","status":200},{"id":"2","status":404}]}
        - ok get_test_report => {"passed":40,"failed":2}
        - ok list_deliveries => [{"id":1,"success":true},{"id":2,"success":false}]
    "#,
    detector: OnSuccess(failed_items),
};

fn failed_items(facts: &Facts<'_>) -> Option<Signal> {
    if facts.json.is_err() || facts.object.is_record() || matches!(facts.role, Role::Check | Role::Query) {
        return None;
    }
    let is_given_list = given_items(facts).is_some();
    let names_argument = || {
        facts.command().is_none() && facts.text.len() < 1000 && facts.arguments.mask(facts.text).any_of("@")
    };
    if facts.is_content() && !is_given_list && !names_argument() {
        return None;
    } else if facts.text.len() > LARGEST {
        let flag = facts.object.all("errors haserrors").find(|it| it.value.raw() == "true")?;
        return Some(some_failed(&flag.quote(), None));
    }
    let is_batch = is_given_list
        || matches!(facts.role, Role::Write | Role::Content | Role::Page)
        || facts.tool_words().any_of("batch bulk multi multiple many");
    is_batch.then(|| by_item(facts).or_else(|| by_summary(facts)))?
}

fn by_item(facts: &Facts<'_>) -> Option<Signal> {
    let listing = facts.listing();
    let lists_failures = facts.object.set(FAILED).is_some_and(|it| it.kind() == Json::Array);
    let items: Vec<_> = match is_map(facts) {
        true => facts.object.members.iter().map(|it| it.value).collect(),
        false => listing.list.filter(|_| !listing.in_record && !lists_failures)?.items().collect(),
    };
    let failure_of = |node| {
        let item = Object::of(node);
        let item = match item.members[..] {
            [only] if only.value.kind() == Json::Object && !only.key.is("error") => Object::of(only.value),
            _ => item,
        };
        let has_error = item.all("error errors errorcode errortext").any(|member| is_error(member.value));
        let code = item.failure_code("status statuscode code");
        let has_failed = code.is_some()
            || item.flag("success ok") == Some(false)
            || item.says("status result", "^ error|failed|failure $");
        // What a read returns is stored things, whose errors are their own.
        let is_stored = facts.only_reads && item.is_record() && (item.members.len() > 3 || !has_error);
        ((has_error || has_failed) && !is_stored).then(|| (node, describe(&item, 2), code))
    };
    let mut failures = items.iter().copied().filter_map(failure_of);
    let (first, reason, code) = failures.next()?;
    let (failed, total) = (failures.count() as u64 + 1, items.len() as u64);
    // A list of the errors says nothing of the items that went through.
    let lists_errors = listing.name.is_some_and(|name| name.ends_with("errors"));
    Some(match failed < total || (listing.has_siblings && !is_map(facts)) || lists_errors {
        true => some_failed(first.raw(), (failed < total).then_some((failed, total))),
        false => Signal::failure(facts.failure_with_code(&reason, code)),
    })
}

fn by_summary(facts: &Facts<'_>) -> Option<Signal> {
    let around = &facts.listing().around;
    let size = |it: &Member<'_>| {
        it.value.as_u64().or((it.value.kind() == Json::Array).then(|| it.value.items().count() as u64))
    };
    let counted = around.all("errors").filter(|it| it.value.as_u64().is_some());
    let failures = around.all(FAILED).chain(counted).find(|it| is_set(it.value));
    let failures = failures.filter(|it| it.value.kind() != Json::Bool && !facts.object.has("shards"))?;
    let is_done =
        |it: &&Member<'_>| it.key.is(keys::DONE_ITEMS) || (it.key.ends_with("ids") && !it.key.is(FAILED));
    let counts = match (size(failures), around.members.iter().filter(is_done).filter_map(size).max()) {
        (Some(_), Some(0)) => return Some(Signal::failure(facts.failure(failures.value.raw()))),
        (Some(failed), Some(done)) if !around.has("processed") => Some((failed, failed.checked_add(done)?)),
        // A job that was edited or restarted has failures in its past.
        (_, None) if around.has("failurecount errorcount") && facts.is_one_thing() => return None,
        _ => None,
    };
    Some(some_failed(&failures.quote(), counts))
}

pub const FAILED_LINES: Rule = Rule {
    name: "failed-lines",
    explanation: "The same in text: a line that is one of the given items followed by an error, an entry \
        tagged as unreadable in a listing, or a write's summary that counts failures.",
    examples: r#"
        + partial read_files {"paths":["a.md","b.md"]} => a.md:⏎Hello⏎---⏎b.md: Error - no such file
        + partial import_rows => Imported 8 rows, 2 failed.
        - ok read_files {"paths":["a.log"]} => a.log:⏎Error: no such file
        - ok import_rows => Imported 10 rows, 0 failed.
        - ok fix_spelling => Fixed 12 errors in 3 files.
    "#,
    detector: OnSuccess(failed_lines),
};

fn failed_lines(facts: &Facts<'_>) -> Option<Signal> {
    let text = head(facts.prose()?, LARGEST);
    let error_after = |item: Node<'_>| {
        let name = item.as_str().filter(|name| !name.is_empty())?;
        text.match_indices(&*name).take(8).find_map(|(at, _)| {
            let rest = head(&text[at + name.len()..], 300).lines().next()?;
            let starts_line = text[..at].trim_end_matches([' ', '-', '*']).ends_with('\n') || at < 3;
            (starts_line && Words::of(rest).has("^ :? error|failed, ^ :? not found")).then_some(rest)
        })
    };
    let given = given_items(facts).into_iter().flat_map(Node::items);
    let failures = Vec::from_iter(given.clone().take(64).filter_map(error_after));
    if let Some(first) = failures.first() {
        let (failed, total) = (failures.len() as u64, given.count() as u64);
        return Some(if failed < total {
            some_failed(first, Some((failed, total)))
        } else {
            Signal::failure(facts.failure(first))
        });
    } else if facts.role == Role::Search && text.starts_with('[') && lines(text).nth(1).is_some() {
        let is_unreadable = |line: &&str| {
            ["[DENIED]", "[UNREADABLE]", "[INACCESSIBLE]"].iter().any(|tag| line.starts_with(tag))
        };
        let line = lines(text).find(is_unreadable)?;
        return Some(Signal::new(Kind::ItemsFailed, line).with_message("Some entries could not be read."));
    }
    let summary = (facts.role == Role::Write && text.len() < 2000).then(|| facts.opening())?;
    let [failed, ..] = summary.numbers("failed|failures|errors : #, # _? failed|failures|errors")?;
    let counts_done = summary.matches("#").filter(|[count, ..]| *count > 0.0).count() > 1;
    (failed > 0.0 && counts_done && !summary.has(phrases::WORKED_ON)).then(|| some_failed(text, None))
}

pub const MISSING_ITEMS: Rule = Rule {
    name: "missing-items",
    explanation: "Several things were named in the call, and a shorter list came back that names some and \
        not the others.",
    examples: r#"
        + partial get_users {"ids":["u1","u2"]} => [{"id":"u1"}]
        + partial get_prices {"names":["jug","bowl"]} => {'jug': 4}
        - ok search_posts {"tags":["clay","glaze"]} => [{"tag":"clay"}]
    "#,
    detector: OnSuccess(missing_items),
};

fn missing_items(facts: &Facts<'_>) -> Option<Signal> {
    let given = given_items(facts).filter(|_| facts.json.is_ok() && facts.text.len() <= LARGEST)?;
    // These tools are meant to return fewer than they are given.
    if facts.role == Role::Check
        || facts.tool_words().any_of("search list find query filter pick choose sample merge dedupe")
    {
        return None;
    }
    let members = &facts.object.members;

    let returned = if is_map(facts) { members.len() as u64 } else { facts.listing().returned()? };
    let total =
        Some(given.items().count() as u64).filter(|&total| total <= 200 && (1..total).contains(&returned))?;
    let is_missing = |item: &Node<'_>| {
        let name =
            if item.kind() == Json::Object { Object::of(*item).get("id name key") } else { Some(*item) };
        name.is_none_or(|name| {
            !facts.text.contains(name.raw()) && !members.iter().any(|it| it.name.to_text() == name.to_text())
        })
    };
    let mut signal = Signal::new(Kind::Incomplete, facts.text)
        .with_message(format!(
            "The call named {total} items in total. The result has only {returned} of them."
        ))
        .with_next("see which are missing, and tell the user.");
    signal.verdict.counts = items(returned, total);
    (given.items().filter(is_missing).count() as u64 == total - returned).then_some(signal)
}
