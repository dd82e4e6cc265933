//! Writes that changed nothing, or that say nothing.

use super::prelude::*;

pub const NOTHING_CHANGED: Rule = Rule {
    name: "nothing-changed",
    explanation: "A write reports that it touched no rows or made no changes.",
    examples: r#"
        + empty execute {"sql":"update pots set size=1 where id=9"} => {"affectedRows":0}
        + empty delete_pots => 0 rows deleted
        + empty delete_pot => {"deleted":false}
        - ok execute {"sql":"create table pots (id int)"} => {"affectedRows":0}
    "#,
    detector: OnSuccess(nothing_changed),
};

/// A result that says "nothing" is short.
const LONGEST: usize = 2000;

const CHANGE_COUNTS: &str =
    "affectedrows rowsaffected changes rowcount matchedcount deletedcount numupdated numdeleted replacements";

fn nothing_changed(facts: &Facts<'_>) -> Option<Signal> {
    if facts.only_reads || !matches!(facts.role, Role::Write | Role::Query) || facts.text.len() > LONGEST {
        return None;
    }
    // Statements that change the schema touch no rows when they succeed, and one of several may have.
    let is_counted = |sql: &Sql| matches!(Vec::from_iter(sql.verbs())[..], ["update" | "delete" | "insert"]);
    if facts.arguments.sql.as_ref().is_some_and(|sql| !is_counted(sql)) {
        return None;
    }
    let is_unchanged = match facts.json {
        Ok(json) => {
            let object = Object::of(json.items().next().unwrap_or(json));
            let others_changed =
                object.members.iter().any(|it| it.key.as_str().ends_with("count") && is_set(it.value))
                    || object.set("upsertedid").is_some();
            let denies_deed = || {
                let deed = object
                    .all("deleted removed moved renamed updated")
                    .find(|it| it.value.as_bool() == Some(false));
                deed.is_some_and(|it| {
                    facts.tool_words().iter().any(|verb| it.key.as_str().strip_suffix('d') == Some(verb))
                })
            };
            (object.count(CHANGE_COUNTS) == Some(0) || denies_deed())
                && !object.is_record()
                && !others_changed
        }
        Err(_) => {
            let words = facts.opening();
            let says_none = words.has(
                "^ * 0 _? s? affected|updated|deleted|modified|changed|replaced, ^ * updated|deleted|modified|replaced|removed|affected :? 0, \
                 ^ update|delete 0 $, ^ no changes|occurrences|rows|matches, ^ nothing to|was|changed",
            );
            says_none && words.matches("#").all(|[number, ..]| number == 0.0)
        }
    };
    is_unchanged.then(|| Signal::of(Kind::Unchanged, facts.text, facts.unchanged()))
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
        _ if facts.command().is_some() || facts.role == Role::Shell => {
            let is_blank =
                facts.run().is_some_and(|run| run.stdout.is_empty() && run.exit_code.unwrap_or(0) == 0);
            let returned_nothing = facts.script().last().is_none() && facts.is_blank();
            (is_blank || returned_nothing)
                && facts.evidence.body.attachments == 0
                && !facts.script().is_silent_when_empty()
        }
        Role::Write => facts.is_blank(),
        // A driver gives every statement a list of rows.
        Role::Query => !facts.only_reads && !asks_for_rows() && facts.is_nothing(),
        Role::Unknown => !facts.only_reads && facts.is_blank(),
        _ => facts.http().is_some_and(|http| http.method == "HEAD"),
    };
    let message = || format!("{} reported success and gave no details.", facts.tool());
    is_silent.then(|| Signal::of(Kind::Silent, facts.text, Verdict::success()).with_message(message()))
}
