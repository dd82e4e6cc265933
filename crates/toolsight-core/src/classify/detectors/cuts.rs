//! Fields that say that the work or the data was cut, or is not finished.

use super::prelude::*;

const CUT: &str = "The tool cut its result short.";
const IN_PART: &str = "The tool reports that it succeeded only in part.";
const AT_CONFLICTS: &str = "The work stopped at conflicts, and is not finished.";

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
    let cut = |member: &Member<'_>, message| {
        Signal::incomplete(&member.quote(), message, "ask for less at a time, or say that this is a part.")
    };
    let Some(listing) = facts.page() else {
        // A tool that wraps a file's text in fields of its own can still say that it cut it.
        let flag = object.all("truncated istruncated hasmore").find(|it| it.value.raw() == "true")?;
        return (facts.command().is_none() && object.has("content text lines")).then(|| cut(flag, CUT));
    };
    let (member, message) = listing.around.members.iter().find_map(|it| Some((it, reason(facts, it)?)))?;
    let part = facts.part(listing, None);
    Some(if member.key.is("timedout") && listing.is_empty() && !listing.has_siblings {
        let verdict = Verdict { effect: facts.only_reads.then_some(Effect::None), ..inferred(Timeout) };
        let message = format!("{} timed out before it found anything.", facts.tool());
        Signal::of(Kind::Failure, &member.quote(), verdict).with_message(message)
    } else if message == AT_CONFLICTS {
        cut(member, message).with_next("resolve the conflicts or abort. Do not say that it is done.")
    } else if part.total.is_some() && message == CUT {
        part.signal(facts, &member.quote())
    } else {
        cut(member, message)
    })
}

/// What a member says was cut.
fn reason(facts: &Facts<'_>, &Member { key, value, .. }: &Member<'_>) -> Option<&'static str> {
    let listing = facts.listing();
    let has_stopped = |it: &Object<'_>| it.says("finishreason stopreason donereason", "^ length, ^ max");
    let is_flag = matches!(value.raw(), "true" | "True" | "1") && !listing.in_record;
    // A refund may be partial and a collection capped, and a report counts what is incomplete.
    let has_data = || listing.list.is_some() || facts.role == Search || listing.around.has(keys::TEXTS);
    let by_shards = "Part of the index did not answer, so results may be missing.";
    let by_length = "The reply stopped at its length limit.";
    match key.as_str() {
        _ if !is_set(value) => None,
        "shards" => Object::of(value).set("failed").map(|_| by_shards),
        "shardfailures" => Some(by_shards),
        "incompletedetails" => Some(by_length),
        "choices" | "candidates" => has_stopped(&Object::of(value.items().next()?)).then_some(by_length),
        "finishreason" | "stopreason" | "donereason" => has_stopped(&facts.object).then_some(by_length),
        "timedout" => is_flag.then_some("The tool timed out, so this is only what it had found by then."),
        "status" if !says(value, "^ partial success|failure? $") => None,
        "status" | "partialsuccess" => (!listing.in_record && !facts.is_looked_up()).then_some(IN_PART),
        // To a status, a trial run or a step in resolving them, conflicts are only news.
        _ if key.is(keys::CONFLICTS) && facts.is_named("merge rebase cherry pull revert") => {
            let is_news =
                facts.only_reads || facts.is_named("resolve abort preview") || facts.arguments.has("dryrun");
            (!is_news).then_some(AT_CONFLICTS)
        }
        _ if !(key.is(keys::CUT_FLAGS) || key.as_str().ends_with("truncated"))
            || facts.cursor(listing).is_some() =>
        {
            None
        }
        // Cutting something short may be what the call is for.
        _ if facts.is_named("truncate") || facts.arguments.mentions("truncate") => None,
        name => ((name.ends_with("truncated") && value.raw().len() < 10) || (is_flag && has_data()))
            .then_some(CUT),
    }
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
        _ if facts.text.len() > 600 || facts.is(&[Content, Shell]) => return None,
        Some(text) if !names_job(text) => return None,
        Some(text) => lines(text).find(|line| Words::of(line).has(phrases::IN_BACKGROUND))?.to_owned(),
        None => {
            let status = facts.object.all("status state").find(|it| says(it.value, phrases::UNFINISHED))?;
            // A task in a list of chores has a title.
            let is_chore = facts.object.has("title name description");
            facts.payload().find(|it| names_job(&it.name.to_text()) && !is_chore)?;
            status.quote()
        }
    };
    let is_asked = facts.watches() || facts.arguments.iter().any(|it| names_job(&it.name));
    let is_about_jobs = facts.is_named("job jobs task tasks operation execution");
    if is_asked || (is_about_jobs && facts.only_reads) {
        return None;
    } else if !facts.only_reads {
        let warning = "The work was accepted, but is not finished yet.";
        return Some(Signal::weak(Kind::Incomplete, &quote, warning));
    }
    let next = "ask for the job's result later. Do not start it again.";
    Some(Signal::incomplete(&quote, "The work was only started, and this is not its answer.", next))
}
