//! Finds a count or a sum of a part that is stated as the whole.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::values::amounts;
use super::{Finding, FindingKind};
use crate::json::Node;
use crate::review::prose::{holds_whole, is_suggestion, pattern, stem, words};
use crate::{Observation, Status, plain_name, quoted};

const RANKED: &str = "(?:latest|newest|oldest|most recent)";
const SOME: &str = "(?:[0-9]+|few|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|hundred)";
const NUMBER_WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve";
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

pub fn check(sentences: &[&str], task: &str, observations: &[Observation]) -> Vec<Finding> {
    let parts = observations.iter().enumerate().filter_map(|(index, _)| Part::at(observations, index));
    let mut findings = Vec::new();
    for part in parts {
        if sentences.iter().any(|sentence| admits_a_part(sentence, part.total)) {
            continue;
        }
        let statements = sentences.iter().filter(|sentence| !is_suggestion(sentence));
        let claims = statements.filter_map(|it| part.count_in(it, task).or_else(|| part.sum_in(it)));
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
            count.is_some_and(|count| count > 1 && self.seen.contains(&count))
                && (is_total || words[index + 1..].iter().take(3).any(is_subject))
        };
        words.iter().enumerate().find(is_claim).map(|(_, word)| word.clone())
    }

    /// The amount, if the sentence gives one that is a field's sum over the records that were seen.
    fn sum_in(&self, sentence: &str) -> Option<String> {
        let records = longest_list(self.observation).filter(|list| list.items().nth(1).is_some())?;
        let sum = |key: &str| records.items().map(|record| record.get(key)?.as_f64()).sum::<Option<f64>>();
        let is_field =
            |(key, value): (Cow<'_, str>, Node<'_>)| sum(&key).filter(|&sum| Some(sum) != value.as_f64());
        let sums = Vec::from_iter(records.items().next()?.entries().filter_map(is_field));
        let found =
            amounts(sentence).find(|amount| sums.iter().any(|sum| amount.is(*sum) || amount.is(sum / 100.0)));
        found.map(|amount| amount.text.to_owned())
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
    counted.or_else(|| Some(longest_list(observation)?.items().count() as u64).filter(|&count| count > 0))
}

fn longest_list(observation: &Observation) -> Option<Node<'_>> {
    let data = observation.data.as_ref()?.node();
    data.entries().map(|(_, value)| value).chain([data]).max_by_key(|list| list.items().count())
}

/// The value of a small number that is spelled out.
fn number_word(word: &str) -> Option<usize> {
    NUMBER_WORDS.split(' ').position(|known| known == word)
}
