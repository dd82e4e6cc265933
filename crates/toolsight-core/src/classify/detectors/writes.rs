//! Writes that changed nothing, or that do not say what they did.

use super::prelude::*;

pub const NOTHING_CHANGED: Rule = Rule {
    name: "nothing-changed",
    explanation: "A write reports that it touched no rows or made no changes.",
    examples: r#"
        + empty execute {"sql":"update pots set size=1 where id=9"} => {"affectedRows":0}
        + empty delete_pots => 0 rows deleted
        + empty delete_pot => {"deleted":false}
        + empty delete_pot => false
        - ok toggle_lock => {"locked":false}
        - ok place_order => {"order_id":"o7","executed":false}
        - ok execute {"sql":"create table pots (id int)"} => {"affectedRows":0}
    "#,
    detector: OnSuccess(nothing_changed),
};

fn nothing_changed(facts: &Facts<'_>) -> Option<Signal> {
    // Statements that change the schema touch no rows when they succeed, and one of several may have.
    let is_counted = |sql: &Sql| matches!(Vec::from_iter(sql.verbs())[..], ["update" | "delete" | "insert"]);
    let writes =
        !facts.only_reads && facts.is(&[Write, Query]) && facts.arguments.sql.as_ref().is_none_or(is_counted);
    let json = (writes && facts.text.len() < 2000).then_some(facts.json)?;
    let object = json.map(|json| Object::of(json.items().next().unwrap_or(json))).unwrap_or_default();
    let is_undone = |it: &Member<'_>| it.value.raw() == "false" && facts.is_own_deed(it.key);
    let says_no = matches!(facts.text, "false" | "False") && facts.is_named("delete remove drop update move");
    let is_change = |it: &Member<'_>| it.key.ends_with("count upsertedid") && is_set(it.value);
    let counts_none = object.count(keys::CHANGE_COUNTS) == Some(0) || object.members.iter().any(is_undone);
    let says_none =
        |words: &Words| words.has(phrases::NO_CHANGE) && words.matches("#").all(|it| it[0] == 0.0);
    ((counts_none && !object.is_record() && !object.members.iter().any(is_change))
        || says_no
        || (json.is_err() && says_none(facts.opening())))
    .then(|| Signal::of(Kind::Unchanged, facts.text, facts.unchanged()))
}

pub const DRY_RUN: Rule = Rule {
    name: "dry-run",
    explanation: "A write says that it was only a dry run, which the call did not ask for, or that it must be \
        confirmed first.",
    examples: r#"
        + empty delete_pot {"id":4} => DRY RUN: Would delete pot 4.
        + empty fire => {"dry_run":true,"pots":3}
        + empty fire => This fires 3 pots. Pass confirm=true to go on.
        - ok delete_pots => Deleted 3 pots. Pass confirm=true to delete the fired ones too.
        - ok delete_pot {"id":4,"dry_run":true} => DRY RUN: Would delete pot 4.
    "#,
    detector: OnSuccess(dry_run),
};

fn dry_run(facts: &Facts<'_>) -> Option<Signal> {
    let text = (facts.is(&[Write, Unknown]) && !facts.only_reads).then_some(facts.text)?;
    let is_preview = facts.object.flag("dryrun") == Some(true) && !facts.object.is_record();
    let says_so = |words: &Words| words.has(phrases::ONLY_PREVIEWED) && !words.has("^ successfully? ~ed _");
    (is_preview || (text.len() < 2000 && says_so(facts.opening()))).then_some(())?;
    let asks = |words: &str| Words::of(words).any_of("dry dryrun preview plan simulate");
    let is_asked = facts.arguments.iter().any(|it| it.value != "false" && asks(&it.name) || asks(&it.value));
    let signal =
        Signal::of(Kind::Unchanged, text, facts.unchanged()).with_next("do not say that it is done.");
    (!is_asked && !asks(&facts.tool())).then_some(signal)
}

pub const SILENT_WRITE: Rule = Rule {
    name: "silent-write",
    explanation: "A write or a build returns nothing. It is `ok`, and the model is told that there were no details, so \
        that it neither invents some nor repeats the call.",
    examples: r#"
        + ok delete_pot {"id":4} =>
        + ok PUT /pots/4 => [204]
        + ok glaze_pot => {}
        + ok execute {"sql":"/* faster */ create index on pots (size)"} => {"rows":[],"rowCount":null}
        + ok $ go build 2>&1 | head => [exit 0]
        - empty execute {"sql":"/* any? */ select 'delete' from pots"} => []
        - empty list_pots =>
        - empty all_pots =>
    "#,
    detector: OnSuccess(silent_write),
};

fn silent_write(facts: &Facts<'_>) -> Option<Signal> {
    let asks_for_rows = || facts.arguments.sql.as_ref().is_some_and(Sql::ends_in_query);
    let is_silent = match facts.role {
        _ if facts.command().is_some() || facts.role == Shell => {
            let is_blank = |run: &Run| run.stdout.is_empty() && run.exit_code.unwrap_or(0) == 0;
            let has_media = facts.evidence.body.attachments > 0;
            facts.run().map_or(facts.is_blank(), is_blank)
                && !has_media
                && !facts.script().is_silent_when_empty()
        }
        Write => facts.is_blank(),
        // A driver gives every statement a list of rows.
        Query => !facts.only_reads && !asks_for_rows() && facts.is_nothing(),
        Unknown => !facts.only_reads && facts.is_blank(),
        _ => facts.http().is_some_and(|http| http.method == "HEAD"),
    };
    let message = || format!("{} reported success and gave no details.", facts.tool());
    is_silent.then(|| Signal::of(Kind::Silent, facts.text, Verdict::success()).with_message(message()))
}

pub const UNCONFIRMED_WRITE: Rule = Rule {
    name: "unconfirmed-write",
    explanation: "A write replies with a few English sentences that do not say that it was done. A refusal that is \
        worded as a plain fact looks like this, and a small model would believe the `ok` over it. So a line after \
        the data tells the model to judge by the reply.",
    examples: r#"
        + ok book_kiln => The studio is closed on Sundays.
        + ok cancel_order => Your pots are in the van, and will be delivered today.
        + ok apply_coupon => That offer ended in May.
        - ok book_kiln => The kiln is booked for you.
        - ok book_kiln => We have reserved the large kiln.
        - ok rename_pot => The pot is now a vase.
        - ok send_invoice => Sent to the studio.
        - ok add_note => Note saved: do not open the kiln
        - ok book_kiln => Der Ofen gehört am Montag Ihnen.
        - ok get_hours => The studio is closed on Sundays.
    "#,
    detector: OnSuccess(unconfirmed_write),
};

/// Firmer words make a small model deny the successes that are worded so. Run `bench/eval` after any change.
const UNCONFIRMED: &str =
    r#"The tool did not say "done" or "succeeded". If that is a refusal, the action was not done."#;

fn unconfirmed_write(facts: &Facts<'_>) -> Option<Signal> {
    let is_declared = facts.role == Unknown && facts.evidence.call.tool.read_only == Some(false);
    let text = facts.prose().filter(|_| facts.role == Write || is_declared)?;
    let words = (text.len() <= 300 && text.lines().count() <= 2).then(|| facts.arguments.mask(text))?;
    let is_reply = words.any_of(phrases::ENGLISH) && !is_item(text);
    let is_confirmed = || {
        words.has(phrases::CONFIRMING)
            || text.contains(['✅', '✓', '✔'])
            || clauses(text)
                .flat_map(|it| it.split(": "))
                .any(|it| reports_work(facts, &facts.arguments.mask(it)))
    };
    (is_reply && !is_confirmed() && facts.speaker(false) == Speaker::Own).then(|| {
        let verdict = Verdict { conclusion: Some(UNCONFIRMED.to_owned()), ..Verdict::success() };
        Signal::of(Kind::Unconfirmed, text, verdict)
    })
}

/// A refusal has past tenses too, as in "The offer ended in May", so the verb or the grammar must be a report's.
fn reports_work(facts: &Facts<'_>, clause: &Words) -> bool {
    let is_past = |word: &&str| word.ends_with("ed") || verbs::IRREGULAR_PAST.holds(word);
    let is_own =
        |word: &str| facts.tool_words().iter().any(|own| word.starts_with(own.trim_end_matches(['e', 'y'])));
    let names_work = clause.iter().filter(is_past).any(|it| is_own(it) || causes::WORK_DONE.holds(it));
    (names_work || clause.has(phrases::REPORTED_WORK)) && !clause.any_of(phrases::NOT_YET)
}
