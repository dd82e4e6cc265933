//! Fields that say that the work or the data was cut, or is not finished.

use super::prelude::*;

const IN_PART: &str = "The tool reports that it succeeded only in part.";

pub const CUT_SHORT: Rule = Rule {
    name: "cut-short",
    explanation: "A field says that the work or the data was cut: `truncated`, `incomplete_results`, \
        `timed_out`, failed shards, or a model's reply that hit its token limit. A timeout with nothing \
        found is a `timeout`. A merge that lists conflicted files has stopped part-way.",
    examples: r#"
        + timeout list_alerts => {"alerts":[],"timed_out":true}
        + partial grep_code => {"matches":["a.rs"],"truncated":true}
        + partial merge_branch => {"success":true,"conflicted_files":["kiln.c"]}
        + partial POST /chat => [200] {"id":"c1","choices":[{"text":"First,","finish_reason":"length"}]}
        + partial search_logs => {"hits":[1],"shard_failures":[{"shard":2,"reason":"out of memory"}]}
        - ok grep_code => {"matches":["a.rs"],"truncated":false}
        - ok get_run {"id":3} => {"id":3,"timed_out":true}
        - ok refund_order => {"amount":5,"partial":true}
    "#,
    detector: OnSuccess(cut_short),
};

fn cut_short(facts: &Facts<'_>) -> Option<Signal> {
    let object = Some(&facts.object).filter(|it| !it.members.is_empty())?;
    let cut = |member: &Member<'_>, message: &str| {
        let signal = Signal::new(Kind::Incomplete, &member.quote()).with_message(message);
        signal.with_next("ask for less at a time, or say that this is a part.")
    };
    let Some(listing) = facts.page() else {
        // A tool that wraps a file's text in fields of its own can still say that it cut it.
        let ends_early = |it: &Member<'_>| {
            it.value.as_u64().zip(object.count("totallines")).is_some_and(|(end, all)| end < all)
        };
        let end =
            object.all("endline").find(|it| ends_early(it) && facts.arguments.get("endline end").is_none());
        let flag = object
            .all("truncated istruncated hasmore")
            .find(|it| it.value.as_bool() == Some(true))
            .or(end)?;
        return (facts.command().is_none() && object.has("content text lines"))
            .then(|| cut(flag, "The tool cut its result short."));
    };
    let around = &listing.around;
    if let Some(flag) = around.all("timedout").find(|it| !listing.in_record && says(it.value, "^ true $")) {
        if listing.returned() != Some(0) || listing.has_siblings {
            return Some(cut(flag, "The tool timed out, so this is only what it had found by then."));
        }
        let verdict =
            inferred(Timeout).with_message(format!("{} timed out before it found anything.", facts.tool()));
        return Some(Signal::of(
            Kind::Failure,
            &flag.quote(),
            Verdict { effect: facts.only_reads.then_some(Effect::None), ..verdict },
        ));
    }
    let has_stopped = |it: &Member<'_>| {
        it.key.is("finishreason stopreason donereason") && says(it.value, "^ length, ^ max")
    };
    let first_has_stopped =
        |list: Node<'_>| list.items().next().is_some_and(|it| Object::of(it).members.iter().any(has_stopped));
    let (by_shards, by_length) = (
        "Part of the index did not answer, so results may be missing.",
        "The reply stopped at its length limit.",
    );
    let is_own = || !(object.is_record() || (facts.role == Role::Lookup && facts.is_looked_up()));
    let reason = |it: &Member<'_>| match it.key.as_str() {
        "shards" => Object::of(it.value).set("failed").map(|_| by_shards),
        "shardfailures" => is_set(it.value).then_some(by_shards),
        "incompletedetails" => is_set(it.value).then_some(by_length),
        "choices" | "candidates" => first_has_stopped(it.value).then_some(by_length),
        "status" if says(it.value, "^ partial success|failure? $") && is_own() => Some(IN_PART),
        "partialsuccess" if is_set(it.value) && is_own() => Some(IN_PART),
        _ => has_stopped(it).then_some(by_length),
    };
    let flag =
        around.members.iter().find(|it| is_cut_flag(facts, it)).filter(|_| facts.cursor(listing).is_none());
    let by_reason = || object.members.iter().find_map(|it| Some((it, reason(it)?)));
    let Some((member, message)) = flag.map(|it| (it, "The tool cut its result short.")).or_else(by_reason)
    else {
        return stopped_at_conflicts(facts);
    };
    let part = facts.part(listing, None);
    Some(if part.total.is_some() { part.signal(facts, &member.quote()) } else { cut(member, message) })
}

fn is_cut_flag(facts: &Facts<'_>, Member { key, value, .. }: &Member<'_>) -> bool {
    let Listing { list, around, in_record, .. } = facts.listing();
    if !matches!(value.kind(), Json::Bool | Json::Number) || !is_set(*value) {
        return false;
    } else if key.as_str().ends_with("truncated") {
        // Cutting something short may be what the call is for.
        let statement = facts.arguments.get("sql query statement").filter(|_| facts.role == Role::Query);
        return !facts.tool_words().any_of("truncate")
            && !Words::of(head(statement.unwrap_or_default(), 40)).has("^ truncate");
    }
    // A refund may be partial and a collection capped, and a report counts what is incomplete.
    let has_data = || {
        list.is_some()
            || matches!(facts.role, Role::Search | Role::Query | Role::Page)
            || around.has(keys::SUCCESS_FLAGS)
            || around.has("text content markdown output stdout body data result answer summary")
    };
    !in_record && key.is(keys::CUT_FLAGS) && (value.kind() == Json::Bool || value.raw() == "1") && has_data()
}

/// To a status, a trial run or a step in resolving them, conflicts are only news.
fn stopped_at_conflicts(facts: &Facts<'_>) -> Option<Signal> {
    let files = facts
        .object
        .all("conflictedfiles conflictingfiles unmergedfiles unmergedpaths")
        .find(|it| is_set(it.value))?;
    let merges = !(facts.only_reads || facts.role == Role::Check || facts.object.is_record())
        && facts.tool_words().any_of("merge rebase cherry pull revert stash apply")
        && !facts.tool_words().any_of("resolve abort preview simulate request")
        && facts.arguments.get("dryrun preview check") != Some("true");
    let signal = Signal::new(Kind::Unfinished, &files.quote())
        .with_next("resolve the conflicts or abort. Do not say that it is done.");
    merges
        .then(|| signal.with_message(format!("{} stopped at conflicts, and is not finished.", facts.tool())))
}

pub const UNFINISHED_JOB: Rule = Rule {
    name: "unfinished-job",
    explanation: "The result names a job that is queued or running. From a read, which was to return data, that is \
        `partial`. From any other tool it is a warning. A tool that was asked about the job gives its state as the answer.",
    examples: r#"
        + partial get_sales {"year":2030} => {"job_id":"j7","status":"queued"}
        + partial list_pots => The query was submitted to run in the background.⏎Task ID: 7
        + ok export_pots => {"task_id":"t1","state":"PENDING"}
        - ok get_export {"job_id":"j7"} => {"job_id":"j7","status":"running"}
        - ok create_order => {"id":4,"status":"pending"}
    "#,
    detector: OnSuccess(unfinished_job),
};

fn unfinished_job(facts: &Facts<'_>) -> Option<Signal> {
    let names_job = |name: &str| Words::of(name).has("job|task|operation|execution id");
    let quote = match facts.prose() {
        _ if facts.text.len() > 600 || matches!(facts.role, Role::Content | Role::Shell) => return None,
        Some(text) if !names_job(text) => return None,
        Some(text) => lines(text).find(|line| Words::of(line).has(phrases::IN_BACKGROUND))?.to_owned(),
        None => {
            let status = facts.object.all("status state").find(|it| says(it.value, phrases::UNFINISHED))?;
            // A task in a list of chores has a title.
            facts
                .payload()
                .find(|it| names_job(&it.name.to_text()) && !facts.object.has("title name description"))?;
            status.quote()
        }
    };
    let is_asked = facts.watches() || facts.arguments.iter().any(|it| names_job(&it.name));
    let is_about_jobs = facts.tool_words().any_of("job jobs task tasks operation execution");
    if is_asked || (is_about_jobs && facts.only_reads) {
        return None;
    } else if !facts.only_reads {
        return Some(Signal::weak(
            Kind::Unfinished,
            &quote,
            "The work was accepted, but is not finished yet.",
        ));
    }
    let signal = Signal::new(Kind::Unfinished, &quote)
        .with_message("The work was only started, and this is not its answer.");
    Some(signal.with_next("ask for the job's result later. Do not start it again."))
}
