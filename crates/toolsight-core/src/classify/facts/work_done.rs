//! A write's answer that opens with a problem, and goes on to say that work was done.

use super::Facts;
use super::role::{Role, is_writing_verb};
use crate::classify::text::{WordList, Words, head};

/// How much of an answer is read.
const LONGEST: usize = 600;
const MOST_WORDS: usize = 12;
/// What any write may report.
const DONE: &str = "created saved sent updated added inserted posted written paid charged";
/// Verbs that leave open which of those will happen.
const VAGUE_VERBS: &str = "upsert put set save store sync";
/// Problems that a write can work around.
const ASIDES: &str = "not find|found, ^ no existing|matching, ^ rate limited, ^ _ expired $, ^ invalid _ $, \
    ^ unable|failed to load|attach";
/// Words that make a clause a denial, a condition, advice or history.
const NOT_A_REPORT: &str = "not no none nothing never 0 zero false cannot unchanged \
    if when once after until unless only or probably possibly perhaps maybe likely \
    be being must should may might can could would will you please that which \
    is are remains still current already previously earlier last before since";

/// What the clauses after the first report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkDone {
    /// Something was written, or a number of things that may be only a part.
    Part,
    /// What the tool is named for was done, and the problem was about something else.
    Whole,
}

impl WorkDone {
    pub fn of(facts: &Facts<'_>) -> Option<Self> {
        let text = facts.prose().filter(|_| facts.role == Role::Write && !facts.only_reads)?;
        let verb = facts.tool_words().iter().find(|word| is_writing_verb(word))?;
        let mut clauses = clauses(head(text, LONGEST)).map(|clause| facts.arguments.mask(clause));
        let problem = clauses.next()?;
        let is_aside = problem.has(ASIDES)
            && !problem.has("^ error|exception|fatal|failed :, ^ invalid request|input|arguments")
            && !problem.iter().any(|word| word.starts_with(stem(verb)));
        let reports: Vec<_> = clauses.map(|clause| report_in(&clause, verb, facts.tool_words())).collect();
        // What follows a report may take it back.
        let is_whole = is_aside && text.len() <= LONGEST && reports.last() == Some(&Some(Self::Whole));
        reports.iter().any(Option::is_some).then_some(if is_whole { Self::Whole } else { Self::Part })
    }
}

fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.split(['\n', ';']).flat_map(|line| line.split(". "));
    sentences.flat_map(|sentence| sentence.split(", ")).flat_map(|clause| clause.split(" but "))
}

fn report_in(clause: &Words, verb: &str, name: &Words) -> Option<WorkDone> {
    let words: Vec<_> = clause.iter().skip_while(|word| "so and but then".holds(word)).collect();
    if words.len() > MOST_WORDS || clause.any_of(NOT_A_REPORT) {
        return None;
    }
    let is_own = |word| is_past_of(verb, word) || (VAGUE_VERBS.holds(verb) && DONE.holds(word));
    let at = words.iter().position(|&word| is_own(word) || DONE.holds(word))?;
    let is_report = match words.get(at + 1) {
        // The field of a record, such as "Created: May 3".
        Some(&next) if at == 0 => !": at on by".holds(next),
        Some(next) => ": successfully to as with without".holds(next),
        None => true,
    };
    let is_thing = |word: &str| {
        word == "one"
            || (verb, word) == ("send", "message")
            || (word != verb && name.iter().any(|own| own == word))
    };
    // Other verbs, such as "locked" and "booked", may as well give the state that caused the refusal.
    let is_whole = is_own(words[at])
        && DONE.holds(words[at])
        && !clause.has("# _? ~s, # of #, draft|drafts|locally")
        && is_said_of(is_thing, &words[..at], words[at], &words[at + 1..]);
    is_report.then_some(if is_whole { WorkDone::Whole } else { WorkDone::Part })
}

/// Whether the words around a verb are a thing and no more: "created pot 12", "the pot was created".
fn is_said_of(is_thing: impl Fn(&str) -> bool, before: &[&str], verb: &str, after: &[&str]) -> bool {
    let is_filler =
        |word: &&&str| "a an the new was has been successfully @".holds(word) || word.parse::<u64>().is_ok();
    let has_id = after.iter().any(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let (mut before, mut after) =
        (before.iter().filter(|it| !is_filler(it)), after.iter().filter(|it| !is_filler(it)));
    let thing = before.next().or_else(|| after.next());
    thing.is_some_and(|thing| is_thing(thing))
        && before.next().is_none()
        && match after.copied().collect::<Vec<_>>()[..] {
            [] | ["id"] | ["without", "it" | "them"] => true,
            // A new thing's id. After another verb, it is the time of an earlier write.
            [":", ref id @ ..] => verb == "created" && id.len() < 2 && has_id,
            _ => false,
        }
}

fn stem(verb: &str) -> &str {
    verb.trim_end_matches(['e', 'y'])
}

pub fn is_past_of(verb: &str, word: &str) -> bool {
    match verb {
        "send" => word == "sent",
        "write" => word == "written",
        "pay" => word == "paid",
        _ => word.ends_with("ed") && word.starts_with(stem(verb)),
    }
}
