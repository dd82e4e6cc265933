//! Calls on several items, of which some failed.

use keys::FAILED_ITEMS as FAILED;

use super::prelude::*;

/// Batches are read item by item, so larger results are left to the other rules.
const LARGEST: usize = 256 << 10;

/// The list in which the call names the things to work on, as opposed to filters.
fn given_items<'a>(facts: &Facts<'a>) -> Option<Node<'a>> {
    let arguments = facts.evidence.call.arguments.node();
    let is_all = || arguments.entries().nth(1).is_none() && facts.role != Query;
    arguments.entries().filter(|(_, value)| value.kind() == Json::Array).find_map(|(name, list)| {
        let name = Words::of(&name);
        let is_naming = name.iter().next_back().is_some_and(|last| keys::ITEM_LISTS.holds(last));
        ((is_naming || (is_all() && list.items().any(is_container))) && !name.any_of(keys::ITEM_FILTERS))
            .then_some(list)
    })
}

/// The values of a result, or of its one member, that has a member for each thing which the call named.
fn by_name<'a>(facts: &Facts<'a>) -> Option<Vec<Node<'a>>> {
    let is_map =
        |it: &Object<'_>| !it.members.is_empty() && it.members.iter().all(|it| facts.arguments.echo(it.name));
    let map =
        [facts.object.clone(), Object::of(facts.object.members.first()?.value)].into_iter().find(is_map)?;
    Some(map.members.iter().map(|it| it.value).collect())
}

/// Some is partial, and all is a failure.
fn counted(facts: &Facts<'_>, quote: &str, failed: u64, total: u64, code: Option<u16>) -> Signal {
    if failed == total {
        return Signal::failure(facts.failure_with_code(quote, code));
    }
    let message = format!("There were {total} items in total, and {failed} of them failed.");
    with_counts(Signal::items_failed(quote).with_message(message), total - failed, total)
}

fn with_counts(mut signal: Signal, returned: u64, total: u64) -> Signal {
    let (total, returned) = (Some(total), Some(returned));
    signal.verdict.counts = Some(Counts { unit: "items".into(), total, returned, shown: None });
    signal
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
        + partial get_pots {"ids":["a","b"]} => {"a":{"size":1},"b":"Error: not found"}
        - ok get_test_report => {"passed":40,"failed":2}
        - ok list_deliveries => [{"id":1,"success":true},{"id":2,"success":false}]
    "#,
    detector: OnSuccess(failed_items),
};

fn failed_items(facts: &Facts<'_>) -> Option<Signal> {
    if facts.json.is_err() || facts.object.is_record() || facts.is(&[Check, Query]) {
        return None;
    } else if facts.text.len() > LARGEST {
        let flag = facts
            .object
            .all("errors haserrors")
            .find(|it| it.value.raw() == "true" && !facts.is_content())?;
        return Some(Signal::items_failed(&flag.quote()));
    }
    let is_batch = match facts.is_content() {
        true => {
            facts.command().is_none()
                && facts.text.len() < 1000
                && facts.arguments.mask(facts.text).any_of("@")
        }
        false => facts.is(&[Write, Page]) || facts.is_named("batch bulk multi multiple many"),
    };
    (is_batch || given_items(facts).is_some()).then(|| by_item(facts).or_else(|| by_summary(facts)))?
}

fn by_item(facts: &Facts<'_>) -> Option<Signal> {
    let listing = facts.listing();
    let lists_failures = facts.object.set(FAILED).is_some_and(|it| it.kind() == Json::Array);
    let (named, list) = (by_name(facts), listing.list.filter(|_| !listing.in_record && !lists_failures));
    let has_other_data = named.is_none() && listing.has_siblings;
    let items = named.or_else(|| Some(list?.items().collect()))?;
    let failure_of = |node: Node<'_>| {
        if let Some(text) = node.as_str() {
            return (!facts.is_content() && opens(&text, "^ error :")).then(|| (text.into_owned(), None));
        }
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
        ((has_error || has_failed) && !is_stored).then(|| (describe(&item, 2), code))
    };
    let mut failures = items.iter().copied().filter_map(failure_of);
    let (reason, code) = failures.next()?;
    let (failed, total) = (failures.count() as u64 + 1, items.len() as u64);
    // A list of the errors says nothing of the items that went through.
    let lists_errors = listing.name.is_some_and(|name| name.ends_with("errors"));
    let is_uncounted = failed == total && (has_other_data || lists_errors);
    Some(if is_uncounted {
        Signal::items_failed(&reason)
    } else {
        counted(facts, &reason, failed, total, code)
    })
}

fn by_summary(facts: &Facts<'_>) -> Option<Signal> {
    let around = &facts.listing().around;
    let size = |it: &Member<'_>| {
        it.value.as_u64().or((it.value.kind() == Json::Array).then(|| it.value.items().count() as u64))
    };
    let errors = around.all("errors").filter(|it| it.value.as_u64().is_some());
    let failures = around.all(FAILED).chain(errors).find(|it| is_set(it.value));
    let failures = failures.filter(|it| it.value.kind() != Json::Bool && !facts.object.has("shards"))?;
    let is_done =
        |it: &&Member<'_>| it.key.is(keys::DONE_ITEMS) || (it.key.ends_with("ids") && !it.key.is(FAILED));
    let quote = &failures.quote();
    match (size(failures), around.members.iter().filter(is_done).filter_map(size).max()) {
        (Some(failed), Some(done)) if !around.has("processed") => {
            Some(counted(facts, quote, failed, failed.checked_add(done)?, None))
        }
        // A job that was edited or restarted has failures in its past.
        (_, None) if around.has("failurecount errorcount") && facts.is_one_thing() => None,
        _ => Some(Signal::items_failed(quote)),
    }
}

pub const FAILED_LINES: Rule = Rule {
    name: "failed-lines",
    explanation: "A text reports failed items. It has a line with one of the given items and an error, an \
        entry tagged as unreadable in a listing, or a write's summary that counts failures.",
    examples: r#"
        + partial read_files {"paths":["a.md","b.md"]} => a.md:⏎Hello⏎---⏎b.md: Error - no such file
        + partial import_rows => Imported 8 rows, 2 failed.
        + partial import_rows => Import finished.⏎Created: 8⏎Failed: 2
        + partial delete_pots {"ids":[4,5]} => Deleted 1 of 2 pots.
        + partial close_tasks {"ids":[4,5]} => Closed task 4⏎Task 5 not found
        - ok read_files {"paths":["a.log"]} => a.log:⏎Error: no such file
        - ok add_tags {"names":["teal"]} => Tag teal not found, so it was created.
        - ok edit_file => @@ -1 +1 @@⏎-errors: 2⏎+errors: 3
        - ok import_rows => Imported 10 rows, 0 failed.
        - ok close_tasks {"ids":[4,5]} => Closed:⏎[X] Task 4⏎[X] Task 5
    "#,
    detector: OnSuccess(failed_lines),
};

fn failed_lines(facts: &Facts<'_>) -> Option<Signal> {
    let text = head(facts.prose()?, LARGEST);
    by_item_lines(facts, text)
        .or_else(|| by_tagged_entries(facts, text))
        .or_else(|| by_summary_line(facts, text))
}

/// Lines that name one of the given items with an error.
fn by_item_lines(facts: &Facts<'_>, text: &str) -> Option<Signal> {
    let given = given_items(facts)?.items();
    // `[X]` and 🚫 are left out: before an item, they may mean that it was ticked off or blocked as asked.
    let is_crossed = |line: &str| facts.role == Write && line.starts_with(['❌', '✗', '✘']);
    let has_sign = |lower: &str| ["error", "fail", "not ", "unable"].iter().any(|it| lower.contains(it));
    // Each item is looked for in each of these, so they are few.
    let bad_lines =
        lines(text).filter(|line| line.len() < 300 && (is_crossed(line) || has_sign(&line.to_lowercase())));
    let bad_lines = Vec::from_iter(bad_lines.take(256));
    let error_of = |item: Node<'_>| {
        let name =
            Some(Object::of(item).get(keys::NAMING).unwrap_or(item).to_text()).filter(|it| !it.is_empty())?;
        bad_lines.iter().find(|line| {
            let Some(at) = whole_word(line, &name, 0) else { return false };
            let words = Words::of(&format!("{}{ECHO}{}", &line[..at], &line[at + name.len()..]));
            is_crossed(line) || (words.has(phrases::FAILED_ITEM) && !words.any_of("creating created"))
        })
    };
    let failures = Vec::from_iter(given.clone().take(64).filter_map(error_of));
    Some(counted(facts, failures.first()?, failures.len() as u64, given.count() as u64, None))
}

/// A listing with an entry such as `[DENIED] secrets`.
fn by_tagged_entries(facts: &Facts<'_>, text: &str) -> Option<Signal> {
    (facts.role == Search && text.starts_with('[') && lines(text).nth(1).is_some()).then_some(())?;
    let line = lines(text).find(|it| it.starts_with('[') && opens(it, "^ denied|unreadable|inaccessible"))?;
    Some(Signal::new(Kind::ItemsFailed, line).with_message("Some entries could not be read."))
}

/// A write's count of what failed.
fn by_summary_line(facts: &Facts<'_>, text: &str) -> Option<Signal> {
    let summary = (facts.role == Write && text.len() < 2000).then(|| facts.opening())?;
    let given = given_items(facts).map_or(0, |it| it.items().count());
    let is_batch = |all: f64| given as f64 == all || facts.is_named("batch bulk all");
    if let Some([done, all, _]) = summary.numbers(phrases::DONE_OF_ALL).filter(|it| it[0] < it[1]) {
        return is_batch(all).then(|| counted(facts, text, (all - done) as u64, all as u64, None));
    }
    // An edit shows its lines, which may say anything.
    let later = lines(text).skip(1).take(if text.contains("@@") || text.contains("```") { 0 } else { 6 });
    let counts_later =
        later.filter_map(|line| facts.arguments.mask(line).numbers("^ failed|failures|errors :? # :? $"));
    let counts = summary.numbers("failed|failures|errors : #, # _? failed|failures|errors").into_iter();
    let counts_done =
        || facts.arguments.mask(text).matches("#").filter(|[count, ..]| *count > 0.0).count() > 1;
    let has_failures = counts.chain(counts_later).next().is_some_and(|it| it[0] > 0.0) && counts_done();
    (summary.has("^ partial|partially success|successful")
        || (has_failures && !summary.has(phrases::WORKED_ON)))
    .then(|| Signal::items_failed(text))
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
    let selects = facts.role == Check
        || facts.is_named("search list find query filter pick choose sample merge dedupe");
    let returned = by_name(facts).map(|it| it.len() as u64).or_else(|| facts.listing().returned())?;
    let total = Some(given.items().count() as u64)
        .filter(|&it| !selects && it <= 200 && (1..it).contains(&returned))?;
    let name = |item| Object::of(item).get("id name key").unwrap_or(item).to_text();
    let missing = given.items().filter(|&item| whole_word(facts.text, &name(item), 0).is_none());
    let message = format!("The call named {total} items in total. The result has only {returned} of them.");
    let signal = Signal::incomplete(facts.text, message, "see which are missing, and tell the user.");
    (missing.count() as u64 == total - returned).then(|| with_counts(signal, returned, total))
}
