//! An observation as the result of a `tools/call`.

use std::borrow::Cow;

use toolsight_core::fit::{Budget, REMINDER};
use toolsight_core::json::{Kind, Node, ObjectEdit, ObjectWriter, push_quoted};
use toolsight_core::model::mcp::{ContentBlock, OBSERVATION_KEY, Parts};
use toolsight_core::{Basis, Observation, Response, Status};

/// Embedded text resources are shown as data. Up to this size in all, their blocks may be kept as well.
const KEPT_RESOURCE_BYTES: usize = 2_000;

/// How much of the server's result stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// No structured result, since several hosts would show it in place of the observation.
    ForModels(Budget),
    KeepStructured,
    /// All of it, with no observation unless the server gave no result.
    Untouched,
}

/// The result as JSON text. Members that we do not know are kept.
pub(super) fn result(
    observation: &Observation,
    response: Option<&Response>,
    shape: Shape,
    is_modern: bool,
) -> String {
    let result = if let Some(Response::Mcp(result)) = response { Some(&**result) } else { None };
    if let Some(result) = result.filter(|_| shape == Shape::Untouched) {
        return result.to_owned();
    }
    let (original, parts) = result.and_then(Parts::parse).unzip();
    let parts = parts.unwrap_or_default();
    // Some clients check the structured result of a failure too, and throw if it breaks its schema.
    let breaks_schema = observation.status == Status::BadOutput && observation.basis != Basis::Inferred;
    let keeps_structured = !matches!(shape, Shape::ForModels(_)) && !breaks_schema;
    let ours = ["structuredContent", "content", "isError", "_meta", "resultType"];
    let is_error = match observation.ok {
        true => parts.is_error.filter(|flag| flag.kind() == Kind::Bool).map(Node::raw),
        false => Some("true"),
    };
    let kind = parts.result_type.map(Node::raw).or(is_modern.then_some(r#""complete""#));
    let mut text = String::new();
    ObjectWriter::write(&mut text, |result| {
        let content = result.member("content");
        let (first_text, beside) =
            parts.content.map(|_| sort_blocks(observation, &parts, shape)).unwrap_or_default();
        push_blocks(content, observation, first_text, &beside);
        // A result that is not of the protocol's shape has become the data as a whole.
        let has_others = parts.is_result && (parts.has_unknown_members || keeps_structured);
        if let Some(original) = original.filter(|_| has_others) {
            result.copy_except(original, &ours[usize::from(keeps_structured)..]);
        }
        is_error.into_iter().for_each(|flag| result.member("isError").push_str(flag));
        push_meta(result.member("_meta"), observation, parts.meta);
        kind.into_iter().for_each(|kind| result.member("resultType").push_str(kind));
    });
    text
}

fn push_meta(text: &mut String, observation: &Observation, original: Option<Node<'_>>) {
    ObjectWriter::write(text, |meta| {
        original.into_iter().for_each(|original| meta.copy_except(original, &[OBSERVATION_KEY]));
        ObjectWriter::write(meta.member(OBSERVATION_KEY), |mark| {
            push_quoted(mark.member("id"), &observation.id);
            push_quoted(mark.member("status"), observation.status.as_str());
        });
    });
}

/// The observation's block, with the other members of the first text block, then those that travel beside it.
fn push_blocks(
    text: &mut String,
    observation: &Observation,
    first_text: Option<Node<'_>>,
    beside: &[Cow<'_, str>],
) {
    text.push('[');
    ObjectWriter::write(text, |ours| {
        ours.member("type").push_str(r#""text""#);
        push_quoted(ours.member("text"), &observation.text);
        first_text.into_iter().for_each(|block| ours.copy_except(block, &["type", "text"]));
    });
    beside.iter().for_each(|block| text.extend([",", block]));
    text.push(']');
}

/// The first text block, and the blocks that travel beside the observation.
fn sort_blocks<'a>(
    observation: &Observation,
    parts: &Parts<'a>,
    shape: Shape,
) -> (Option<Node<'a>>, Vec<Cow<'a, str>>) {
    let blocks: Vec<_> = parts.blocks().collect();
    let shown = || blocks.iter().filter(|block| block.text.is_some());
    let first_text = shown().find(|block| block.kind.as_deref() == Some("text")).map(|block| block.whole);
    let resources = shown().filter(|block| block.kind.as_deref() == Some("resource"));
    let resources: Vec<_> = resources.filter_map(|block| Some((block.whole, block.text?))).collect();
    let keeps_resources = matches!(shape, Shape::ForModels(budget) if !resources.is_empty() && are_harmless(&resources, observation, budget));
    let beside = |block: ContentBlock<'a>| match (block.text, block.kind.as_deref(), shape) {
        (None, ..) => block.to_pass_on(),
        (Some(_), Some("resource"), Shape::ForModels(_)) => {
            keeps_resources.then(|| for_user(block.whole).into())
        }
        (Some(_), Some("resource"), _) => Some(block.whole.raw().into()),
        _ => None,
    };
    (first_text, blocks.into_iter().filter_map(beside).collect())
}

/// The model has the block's text in the observation, so a host need not show it to the model again.
fn for_user(block: Node<'_>) -> String {
    let annotations = ObjectEdit::of(block.get("annotations")).set("audience", r#"["user"]"#).finish();
    ObjectEdit::of(block).set("annotations", annotations).finish()
}

/// Whether resources may follow the observation raw: they show nothing that it does not, nothing that it
/// had to fence off, and there is room for them.
fn are_harmless(resources: &[(Node<'_>, Node<'_>)], observation: &Observation, budget: Budget) -> bool {
    let shown = &observation.text;
    if resources.iter().map(|(block, _)| block.raw().len()).sum::<usize>() > KEPT_RESOURCE_BYTES {
        return false;
    }
    let all: String = resources.iter().map(|(block, _)| block.raw()).chain([&**shown]).collect();
    let is_fenced = shown.contains("\n</data-") || shown.contains(REMINDER);
    budget.holds(&all) && !is_fenced && resources.iter().all(|(_, text)| shown.contains(&*text.to_text()))
}
