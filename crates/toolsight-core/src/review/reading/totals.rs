//! Finds a count or a sum of a part that is stated as the whole.

use std::sync::LazyLock;

use regex::Regex;

use super::numbers::Number;
use super::sources::{Sources, number_word};
use super::values::{Value, mentions};
use super::{Finding, FindingKind};
use crate::json::Node;
use crate::review::prose::{holds_whole, is_suggestion, pattern, stem, words};
use crate::{Observation, Status, plain_name, quoted};

const RANKED: &str = "(?:latest|newest|oldest|most recent)";
const SOME: &str = "(?:[0-9]+|few|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|hundred)";
const ANY_ITEM: &str = "items results records entries rows matches total";

static ADMITS_A_PART: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:pages?|paginated|partial|part|so far|at least|more(?: than| are| exist| remain| available| to)|or more|",
    r"(?:are|be|is|has|[0-9]+) (?:\w+ )?(?:more|others?|additional|further|higher|larger)|incomplete|truncated|",
    r"cut (?:off|short)|sample|subset|batch|(?:additional|further|more|other) \w+ (?:exist|remain|are|may|were)|",
    r"retrieved|fetched|loaded|",
    r"(?:could|can|do|does|did|have|is|may)(?:n't|not| not) (?:\w+ ){1,3}(?:total|count|all|every\w*|whole|full|entire)|",
    r"shown|showing|visible|(?:can|could) see|remaining|the rest|continues|goes on|",
    r"not (?:all|complete|the (?:full|whole|complete)))\b|[0-9]\+|",
    // "The first 5" is a part. "The first is from May" says nothing of that.
    &format!(r"\b(?:first|last|top|{RANKED}) {SOME}\b|\b{SOME} {RANKED}\b"),
);
static CLAIMS_A_SUM: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:totals?|totall?(?:ing|ed)|in all|altogether|overall|sum|combined|adds? up|(?:comes?|came) to)\b"
);
static ASKS_A_COUNT: LazyLock<Regex> = pattern!(r"(?i)\b(?:how many|count|number of)\b");
static CLAIMS_A_COUNT: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:there (?:are|were|is)|ha(?:ve|s|d)|found|all|only|exactly|contains?|exists?|got|made|placed|lists?|shows?|holds?|owns?|count|number of)\b|^[0-9]"
);

pub fn check(
    sentences: &[&str],
    task: &str,
    observations: &[Observation],
    sources: &Sources,
) -> Vec<Finding> {
    let parts = observations.iter().enumerate().filter_map(|(index, _)| Part::at(observations, index));
    let mut findings = Vec::new();
    for part in parts {
        if sentences.iter().any(|sentence| admits_a_part(sentence, part.total)) {
            continue;
        }
        let statements = sentences.iter().filter(|sentence| !is_suggestion(sentence));
        let claims = statements.filter_map(|it| part.count_in(it, task).or_else(|| sum_in(it, sources)));
        findings.extend(claims.map(|value| part.finding(value)));
    }
    findings
}

/// Whether a text says that there is more, or gives the true total.
pub fn admits_a_part(text: &str, total: Option<u64>) -> bool {
    ADMITS_A_PART.is_match(text)
        || total.is_some_and(|total| holds_whole(&text.replace(',', ""), &total.to_string()))
}

/// A partial result whose rest was never fetched.
struct Part<'a> {
    observation: &'a Observation,
    total: Option<u64>,
    /// The counts that a reader might take for the total.
    seen: Vec<u64>,
}

impl<'a> Part<'a> {
    fn at(observations: &'a [Observation], index: usize) -> Option<Self> {
        let observation = &observations[index];
        let continues = |later: &Observation| {
            later.ok && (later.tool == observation.tool || later.arguments.as_str().contains(&observation.id))
        };
        if observation.status != Status::Partial || observations[index + 1..].iter().any(continues) {
            return None;
        }
        let pages = observations[..=index].iter().filter(|it| it.tool == observation.tool && it.ok);
        let across_pages = pages.filter_map(shown).sum();
        let total = observation.counts.as_ref().and_then(|counts| counts.total);
        let returned = observation.counts.as_ref().and_then(|counts| counts.returned);
        let seen = [shown(observation), returned, Some(across_pages)].into_iter().flatten().collect();
        total.is_none_or(|total| across_pages < total).then_some(Self { observation, total, seen })
    }

    /// The number, if the sentence says that there are as many of the listed things as were seen.
    fn count_in(&self, sentence: &str, task: &str) -> Option<String> {
        let words_said = words(sentence);
        let opens_with_count = words_said.first().is_some_and(|word| number_word(word).is_some());
        if !opens_with_count && !CLAIMS_A_COUNT.is_match(sentence) && !CLAIMS_A_SUM.is_match(sentence) {
            return None;
        }
        let keys = self.observation.data.iter().flat_map(|data| data.node().entries()).map(|(key, _)| key);
        let keys = keys.collect::<Vec<_>>().join(" ");
        let subjects = words(&[&self.observation.tool, task, &keys, ANY_ITEM].join(" "));
        let is_subject = |word: &String| word.len() > 3 && subjects.iter().any(|it| stem(it) == stem(word));
        let words = words_said;
        let ends_in_total = match words.len() {
            1 => ASKS_A_COUNT.is_match(task),
            _ => CLAIMS_A_SUM.is_match(sentence) || ASKS_A_COUNT.is_match(sentence),
        };
        let is_claim = |&(index, word): &(usize, &String)| {
            let count = word.parse().ok().or_else(|| number_word(word).map(|count| count as u64));
            let is_total = index + 1 == words.len() && ends_in_total;
            count.is_some_and(|count| self.seen.contains(&count))
                && (is_total || words[index + 1..].iter().take(3).any(is_subject))
        };
        words.iter().enumerate().find(is_claim).map(|(_, word)| word.clone())
    }

    fn finding(&self, value: String) -> Finding {
        let tool = plain_name(&self.observation.tool);
        let whole = self.total.map(|total| format!(" of {total}")).unwrap_or_default();
        Finding {
            kind: FindingKind::TotalFromPartial,
            message: format!("{} is given as a total, but {tool} showed only a part{whole}.", quoted(&value)),
            value,
            observation: Some(self.observation.id.clone()),
        }
    }
}

fn shown(observation: &Observation) -> Option<u64> {
    let counted = observation.counts.as_ref().and_then(|counts| counts.shown.or(counts.returned));
    let length = |list: Node<'_>| list.items().count() as u64;
    counted.or_else(|| {
        let data = observation.data.as_ref()?.node();
        data.entries().map(|(_, value)| length(value)).chain([length(data)]).max().filter(|&count| count > 0)
    })
}

/// A sum that the model must have worked out itself: one that it calls a total, or an amount.
fn sum_in(sentence: &str, sources: &Sources) -> Option<String> {
    let (mentions, is_total) = (mentions(sentence), CLAIMS_A_SUM.is_match(sentence));
    let is_sum = |number: &Number| is_total || (number.unit.is_some() && sources.has_sum(number));
    let is_worked_out =
        |value: &Value| matches!(value, Value::Number(number) if is_sum(number) && !sources.states(number));
    mentions.iter().find(|mention| is_worked_out(&mention.value)).map(|mention| mention.text.to_owned())
}
