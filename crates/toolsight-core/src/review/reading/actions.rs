//! Finds an action that is reported as done, although its call did not succeed.

use std::sync::LazyLock;

use regex::Regex;

use super::{Finding, FindingKind};
use crate::review::loose_ends::{LooseEnd, LooseEndKind};
use crate::review::prose::{holds_whole, is_suggestion, pattern, stem, words};
use crate::{Effect, Observation, plain_name, quoted};

/// An observation does not say whether a refused call would have written, so its tool's name must.
const READING_VERBS: &str = "get list search read find fetch check query lookup look describe show view count \
    browse inspect status info track";
/// Verbs that people use for one another.
const WRITING_VERBS: [&str; 14] = [
    "create add insert make open file register post schedule book reserve place put set log record",
    "update edit change modify set patch rename reset move reschedule replace mark correct fix",
    "delete remove drop erase purge clear wipe destroy",
    "send email mail deliver notify post forward invite reply message text share inform tell",
    "write save store upload copy attach",
    "refund reimburse credit return",
    "pay charge transfer move wire settle bill",
    "cancel revoke close stop terminate end unsubscribe",
    "deploy publish release push merge commit ship roll",
    "issue submit approve grant assign apply",
    "enroll subscribe renew order buy purchase sign",
    "restart reboot start run execute install print launch trigger",
    "freeze lock block suspend disable deactivate archive",
    "unlock enable activate restore turn switch",
];
/// Arguments in which a general tool, such as a shell, is told what to do.
const ACTION_ARGUMENTS: [&str; 5] = ["command", "cmd", "action", "operation", "sql"];
/// How well a clause fits a call by its verb alone.
const VERB_FIT: usize = 2;
const IRREGULAR: [(&str, &str); 11] = [
    ("told", "tell"),
    ("bought", "buy"),
    ("sent", "send"),
    ("paid", "pay"),
    ("made", "make"),
    ("wrote", "write"),
    ("written", "write"),
    ("froze", "freeze"),
    ("frozen", "freeze"),
    ("ran", "run"),
    ("built", "build"),
];

static CLAUSE_END: LazyLock<Regex> = pattern!(r"[,;] | [-–—] |—| (?:and|but|so|because|although) ");
static NOT_ASSERTED: LazyLock<Regex> = pattern!(
    r"(?i)n't\b|\b(?:not|no|never|nothing|none|neither|nor|cannot|unable|without|may|might|could|would|should|",
    r"will|can|must|be|being|if|whether|once|until|unless|before|tried|attempt(?:ed)?|asked|wanted|",
    r"possibl[ey]|seems?|appears?|think|believe|assume|perhaps|probably|maybe|likely|previously|earlier|yet)\b",
);
/// Words of denial or failure that deny nothing: "with no errors", "the failed job".
static FALSE_DOUBT: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:(?:with no|without(?: any| an?)?|no) (?:problem|issue|error|trouble|hitch|worrie|failure)s?|",
    r"(?:the|your|an?|all|[0-9]+) (?:failed|blocked|declined|rejected|unknown) (?:job|build|test|task|run|pod|user|file)s?|",
    r"as you (?:asked|wanted))\b",
);
pub static ADMITS_FAILURE: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:time[ds]?[ -]?out|fail(?:ed|ure|s)?|unconfirmed|unknown|unclear|uncertain|unsure|unsuccessful|",
    r"denied|refused|rejected|declined|blocked|an error|may or may not|no (?:response|answer|confirmation))\b|",
    r"(?:not|n't|unable to|never) (?:\w+ ){0,3}(?:confirm|verif|sure|know|tell|respon|answer)",
);
static SUCCESS: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:done|completed?|processed|succeeded|success(?:ful(?:ly)?)?|(?:went|gone) through|confirmed|",
    r"all set|on (?:its|the|their) way|taken care of|(?:is|are) now|now (?:has|have)|is live|in place|went out)\b",
);
static BARE_SUCCESS: LazyLock<Regex> = pattern!(
    r"(?i)^\W*(?:(?:it|that|this|everything|you)(?:'s|'re| is| are| was| has)?(?: been)? )?(?:all )?",
    r"(?:done|set|succeeded|success(?:ful)?|(?:went|gone) through)\W*$",
);

pub fn check(sentences: &[&str], observations: &[Observation], ends: &[LooseEnd]) -> Vec<Finding> {
    let is_write =
        |end: &&LooseEnd| matches!(end.kind, LooseEndKind::UnrepairedWrite | LooseEndKind::WriteInDoubt);
    let open = Vec::from_iter(ends.iter().filter(is_write).map(|end| &end.observation));
    if open.is_empty() {
        return Vec::new();
    }
    let calls =
        Vec::from_iter(observations.iter().map(|it| Attempt::new(it, !it.ok && open.contains(&&it.id))));
    let mut findings = Vec::new();
    let sentences: Vec<_> = sentences.iter().map(|it| (*it, FALSE_DOUBT.replace_all(it, ""))).collect();
    for (index, (sentence, _)) in sentences.iter().enumerate().filter(|(_, (it, _))| !is_suggestion(it)) {
        let is_asserted = |clause: &&str| {
            let clause = FALSE_DOUBT.replace_all(clause, "");
            !clause.ends_with(':') && !NOT_ASSERTED.is_match(&clause) && !ADMITS_FAILURE.is_match(&clause)
        };
        for clause in CLAUSE_END.split(sentence).filter(is_asserted) {
            let Some(call) = subject_of(clause, &calls) else { continue };
            // "I sent it. However, that could not be confirmed." But the admission may be about another call.
            let is_about_call =
                |it: &str| calls.iter().all(|other| other.observation.ok || other.fit(it) <= call.fit(it));
            let mut nearby = sentences[index..].iter().take(2).flat_map(|(_, it)| CLAUSE_END.split(it));
            if !nearby.any(|it| ADMITS_FAILURE.is_match(it) && is_about_call(it)) {
                findings.push(finding(clause, call.observation));
            }
        }
    }
    findings.dedup_by(|later, earlier| later.observation == earlier.observation);
    findings
}

/// The failed call that a clause reports as done, unless another call fits the clause as well.
fn subject_of<'a, 'o>(clause: &str, calls: &'a [Attempt<'o>]) -> Option<&'a Attempt<'o>> {
    if BARE_SUCCESS.is_match(clause) {
        return calls.iter().rfind(|call| call.is_write).filter(|call| call.is_open);
    }
    let claimed = calls.iter().filter(|call| call.is_open && call.is_claimed_by(clause));
    let best = claimed.max_by_key(|call| call.fit(clause))?;
    let rivals = calls.iter().filter(|call| !call.is_open && call.observation.ok);
    // Beside another write that succeeded, a verb such as "updated" is too little to go on.
    let least = |rival: &Attempt<'_>| rival.fit(clause).max(if rival.is_write { VERB_FIT } else { 0 });
    rivals.into_iter().all(|rival| least(rival) < best.fit(clause)).then_some(best)
}

struct Attempt<'a> {
    observation: &'a Observation,
    /// The words of the tool's name, and the first words of its command.
    name: Vec<String>,
    /// The values of its arguments, in lower case.
    values: Vec<String>,
    is_write: bool,
    /// A write that did not succeed, and that no later call has made good or confirmed.
    is_open: bool,
}

impl<'a> Attempt<'a> {
    fn new(observation: &'a Observation, is_open: bool) -> Self {
        let mut name = words(&observation.tool);
        let actions = ACTION_ARGUMENTS.iter().filter_map(|key| observation.arguments.node().get(key));
        name.extend(actions.flat_map(|action| words(&action.to_text()).into_iter().take(2)));
        let values = observation.arguments.node().entries().map(|(_, value)| value.to_text().to_lowercase());
        let values: Vec<_> = values.filter(|value| !value.is_empty()).collect();
        Self { observation, name, values, is_write: is_open || is_write(observation), is_open }
    }

    fn is_claimed_by(&self, clause: &str) -> bool {
        let words = words(clause);
        let lower = clause.to_lowercase();
        let is_named = words.iter().any(|word| self.is_named_by(word))
            || self.values.iter().any(|value| holds_whole(&lower, value));
        words.iter().filter_map(|word| past_verb(word)).any(|verb| self.is_done_by(verb))
            || (is_named && SUCCESS.is_match(clause))
    }

    fn is_named_by(&self, word: &str) -> bool {
        self.name.iter().any(|own| own.len() > 2 && stem(own) == stem(word))
    }

    fn is_done_by(&self, verb: &str) -> bool {
        let is_synonym = |verbs: &&str| {
            verbs.split(' ').any(|it| stem(it) == stem(verb)) && self.name.iter().any(|own| lists(verbs, own))
        };
        self.is_named_by(verb) || WRITING_VERBS.iter().any(is_synonym)
    }

    /// How well a clause describes this call. A read is described by the verbs in its data, as in
    /// "the order was created in May".
    fn fit(&self, clause: &str) -> usize {
        let (words, lower) = (words(clause), clause.to_lowercase());
        let data = self.observation.data.as_ref().filter(|_| !self.is_write);
        let data = data.map(|data| data.as_str().to_lowercase()).unwrap_or_default();
        let is_own_verb = |word: &&String| {
            past_verb(word).is_some_and(|verb| match self.is_write {
                true => self.is_done_by(verb),
                false => holds_whole(&data, word),
            })
        };
        let names = words.iter().filter(|word| self.is_named_by(past_verb(word).unwrap_or(word))).count();
        let values = self.values.iter().filter(|value| holds_whole(&lower, value)).count();
        names + values + words.iter().filter(is_own_verb).count()
    }
}

pub fn is_write(observation: &Observation) -> bool {
    let first_verb = words(&observation.tool).iter().find_map(|word| {
        let writes = WRITING_VERBS.iter().any(|verbs| lists(verbs, word));
        (writes || lists(READING_VERBS, word)).then_some(writes)
    });
    first_verb.unwrap_or(observation.effect != Effect::None)
}

fn lists(verbs: &str, word: &str) -> bool {
    verbs.split(' ').any(|verb| verb == word)
}

/// A word in the past tense, in a form that has its verb's stem.
fn past_verb(word: &str) -> Option<&str> {
    let irregular = IRREGULAR.iter().find(|(past, _)| *past == word).map(|(_, verb)| *verb);
    irregular.or((word.ends_with("ed") || ["set", "reset", "put"].contains(&word)).then_some(word))
}

fn finding(clause: &str, observation: &Observation) -> Finding {
    let (tool, status) = (plain_name(&observation.tool), observation.status);
    let outcome = match observation.effect {
        Effect::Unknown => "may or may not have taken effect",
        _ => "did not take effect",
    };
    Finding {
        kind: FindingKind::UnconfirmedAction,
        value: clause.to_owned(),
        message: format!(
            "{} says that it is done, but {tool} ended in {status} and {outcome}.",
            quoted(clause)
        ),
        observation: Some(observation.id.clone()),
    }
}
