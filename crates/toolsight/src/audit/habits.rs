//! Answers that are true, but easy for a model to misread.

use std::collections::BTreeSet;

use toolsight_core::classify::Role;
use toolsight_core::config::{Config, ToolConfig};
use toolsight_core::json::{Kind, Node};
use toolsight_core::text::head;
use toolsight_core::{Fault, Response, Status, quoted, tokens};

use super::finding_kind::{FindingKind, Remark};
use super::lies::{logged_cause, says_absent};
use super::parameter::{Parameter, Sense};
use super::sample::{Purpose, Sample, leaves};
use super::words::{is_listed, mentions, words};

const MOST_RECORDS: usize = 200;
const LONGEST_PROSE: usize = 600;
const ADVICE: &str = "try retry use check call pass provide give specify must should expected required missing need \
    needs available valid allowed see list search ask wait instead mean";
const PAGE_MARKS: &str = "total more next cursor truncated page pages remaining last complete";

/// The warnings that one answer earns. `is_lie` says that another rule has already spoken of it.
pub(super) fn find(sample: &Sample, config: &Config, is_lie: bool) -> Vec<Remark> {
    let own = config.tool(&sample.call.tool.name);
    let remarks = match () {
        () if sample.is_wrapped => vec![ignored_argument(sample), unmarked_paging(sample)],
        () if sample.is_flagged() || is_lie => vec![unhelpful_failure(sample, own)],
        () => vec![ignored_argument(sample), logged_error(sample), blank(sample, own)],
    };
    let of_data = (sample.is_healthy() && !sample.is_wrapped && !is_lie).then(|| {
        [
            unmarked_paging(sample),
            oversized(sample, config),
            bare_value(sample, own),
            prose(sample),
            undocumented_shape(sample, own),
            undocumented_enum(sample, own),
        ]
    });
    remarks.into_iter().chain(of_data.into_iter().flatten()).flatten().collect()
}

fn ignored_argument(sample: &Sample) -> Option<Remark> {
    let has_data = matches!(sample.told.status, Status::Ok | Status::Partial) && !says_absent(sample);
    let is_ignored = match sample.purpose {
        Purpose::NoMatch => has_data && sample.data().and_then(list_of).is_some_and(|list| !list.is_empty()),
        _ => sample.purpose.is_malformed() && sample.told.status.is_ok(),
    };
    is_ignored.then(|| {
        FindingKind::IGNORED_ARGUMENT
            .says(format!("It answered {} as if all were well.", sample.purpose.describe()))
    })
}

fn logged_error(sample: &Sample) -> Option<Remark> {
    let cause = logged_cause(sample).filter(|_| sample.is_healthy())?;
    Some(
        FindingKind::LOGGED_ERROR
            .says(format!("It returned data, while its server logged a failure ({cause}).")),
    )
}

fn blank(sample: &Sample, own: &ToolConfig) -> Option<Remark> {
    (sample.is_blank() && own.empty_means.is_none() && !sample.purpose.is_malformed())
        .then(|| FindingKind::BLANK_ANSWER.says("Its answer is blank, which could mean anything."))
}

fn unhelpful_failure(sample: &Sample, own: &ToolConfig) -> Option<Remark> {
    let text = head(sample.text(), 8_000);
    match &sample.response {
        Response::Fault(Fault::TooLarge { .. }) => {
            Some(FindingKind::OVERSIZED.says("Its answer is over the size limit."))
        }
        Response::Fault(_) => None,
        _ if sample.plain.rule == "stack-trace"
            || (sample.plain.excerpt.is_some() && text.lines().count() > 2) =>
        {
            Some(FindingKind::STACK_TRACE.says("Its error is a stack trace."))
        }
        _ if !sample.is_flagged()
            || sample.plain.status.is_ok()
            || own.next.contains_key(&sample.told.status) =>
        {
            None
        }
        _ if sample.purpose.is_malformed() && sample.plain.status == Status::InvalidInput => None,
        _ => (!mentions(text, ADVICE))
            .then(|| FindingKind::NO_NEXT_STEP.says("Its error does not say what to do next.")),
    }
}

/// The data's list: itself, or its only member that is one.
fn list_of(data: Node<'_>) -> Option<Node<'_>> {
    let values = data.entries().map(|(_, value)| value).chain([data]);
    let mut lists = values.filter(|value| value.kind() == Kind::Array);
    lists.next().filter(|_| lists.next().is_none())
}

pub(super) fn item_count(sample: &Sample) -> Option<usize> {
    Some(list_of(sample.data()?)?.items().count())
}

fn unmarked_paging(sample: &Sample) -> Option<Remark> {
    let data = sample.data().filter(|_| sample.told.status == Status::Ok && sample.told.counts.is_none())?;
    let count = item_count(sample).filter(|&count| count > 0)?;
    let limit = Parameter::all(&sample.call.tool).into_iter().find(|it| it.sense == Sense::Limit)?;
    let arguments = sample.call.arguments.read().ok()?;
    // A limit of ours shows something only as the smallest page of a longer list.
    let given = limit.get(&arguments).filter(|_| sample.purpose != Purpose::Ordinary);
    let is_full = given.or(limit.default.as_ref())?.as_u64()? == count as u64;
    let keys = data.entries().flat_map(|(key, inner)| inner.entries().map(|(key, _)| key).chain([key]));
    let is_marked = keys.into_iter().any(|key| mentions(&key, PAGE_MARKS));
    (is_full && !is_marked).then(|| {
        FindingKind::UNMARKED_PAGING.says("It returned a full page, with no sign of whether there is more.")
    })
}

fn oversized(sample: &Sample, config: &Config) -> Option<Remark> {
    (!config.for_tool(&sample.call.tool.name).budget.holds(sample.text())).then(|| {
        let tokens = tokens::roughly_in(&sample.body);
        FindingKind::OVERSIZED
            .says(format!("Its answer takes about {tokens} tokens, which is over the budget."))
    })
}

fn bare_value(sample: &Sample, own: &ToolConfig) -> Option<Remark> {
    let is_bare = matches!(sample.data()?.kind(), Kind::Number | Kind::Bool);
    (is_bare && own.label.is_none() && Role::of(&sample.call.tool) != Role::Content)
        .then(|| FindingKind::BARE_VALUE.says("Its answer is a value with no name or unit."))
}

fn prose(sample: &Sample) -> Option<Remark> {
    let text = Some(sample.text()).filter(|it| it.len() <= LONGEST_PROSE && sample.data().is_none())?;
    let is_figure = |word: &&str| {
        word.trim_start_matches(['$', '€', '£', '(']).starts_with(|it: char| it.is_ascii_digit())
    };
    let is_sentence = mentions(text, "is are was were has have with and") && text.matches(": ").count() < 2;
    let is_stored = matches!(Role::of(&sample.call.tool), Role::Content | Role::Page | Role::Shell);
    (is_sentence && !is_stored && text.split_whitespace().filter(is_figure).count() >= 2)
        .then(|| FindingKind::PROSE_DATA.says("Its figures are inside a sentence."))
}

/// The records of an answer: the objects in its list, or the answer itself.
fn records(sample: &Sample) -> impl Iterator<Item = Node<'_>> {
    let data = sample.data().filter(|_| Role::of(&sample.call.tool) != Role::Content);
    let list = data.filter(|data| data.get("id").is_none()).and_then(list_of);
    let listed = list.into_iter().flat_map(Node::items).take(MOST_RECORDS);
    listed.chain(data.filter(|_| list.is_none())).filter(|it| it.kind() == Kind::Object && !it.is_empty())
}

fn documentation(sample: &Sample, own: &ToolConfig) -> String {
    own.description.as_ref().unwrap_or(&sample.call.tool.description).to_lowercase()
}

fn undocumented_shape(sample: &Sample, own: &ToolConfig) -> Option<Remark> {
    let is_declared =
        sample.call.tool.output_schema.is_some() || own.output_schema.is_some() || own.fields.is_some();
    let record =
        records(sample).next().filter(|_| !is_declared && Role::of(&sample.call.tool) != Role::Query)?;
    let documented = words(&documentation(sample, own));
    let is_named: Vec<_> =
        record.entries().map(|(key, _)| words(&key).iter().all(|it| documented.contains(it))).collect();
    (is_named.iter().filter(|&&it| it).count() * 2 < is_named.len()).then(|| {
        FindingKind::UNDOCUMENTED_SHAPE
            .says("Neither a schema nor the description says which fields it returns.")
    })
}

fn undocumented_enum(sample: &Sample, own: &ToolConfig) -> Option<Remark> {
    let schemas = [&sample.call.tool.output_schema, &sample.call.tool.input_schema].into_iter().flatten();
    let documented: String =
        schemas.map(|it| it.as_str().to_lowercase()).chain([documentation(sample, own)]).collect();
    let mut leaves = records(sample).take(5).flat_map(leaves).filter(|_| own.output_schema.is_none());
    let code = leaves.find(|leaf| {
        let value = head(&leaf.value.to_text(), 40).to_lowercase();
        words(&leaf.key)
            .last()
            .is_some_and(|it| is_listed("status state tier priority severity stage phase", it))
            && matches!(leaf.value.kind(), Kind::String | Kind::Number)
            && !value.contains(' ')
            && !is_listed("ok success", &value)
            && !documented.contains(&value)
    })?;
    let (key, value) = (quoted(&code.key), quoted(&code.value.to_text()));
    Some(
        FindingKind::UNDOCUMENTED_ENUM
            .says(format!("{key} is {value}, and nothing lists the values that it can have.")),
    )
}

/// The fields of the first record that a tool returned, to hold the later ones against.
#[derive(Debug, Default)]
pub(super) struct Fields(Option<BTreeSet<String>>);

impl Fields {
    pub fn compare(&mut self, sample: &Sample, config: &Config) -> Option<Remark> {
        let tool = &sample.call.tool;
        let is_free = config.tool(&tool.name).fields.is_some() || Role::of(tool) == Role::Query;
        if is_free || !sample.is_healthy() || says_absent(sample) {
            return None;
        }
        records(sample).find_map(|record| {
            let keys: BTreeSet<_> =
                record.entries().take(MOST_RECORDS).map(|(key, _)| key.into_owned()).collect();
            let first = self.0.get_or_insert_with(|| keys.clone());
            let odd = first.symmetric_difference(&keys).next().filter(|_| !first.is_disjoint(&keys))?;
            Some(
                FindingKind::UNSTABLE_FIELDS
                    .says(format!("{} is in some records and not in others.", quoted(odd))),
            )
        })
    }
}
