//! An observation as the result of a `tools/call`.

use std::borrow::Cow;

use toolsight_core::fit::{Budget, REMINDER, before_data};
use toolsight_core::json::{self, Kind, Node, ObjectEdit, ObjectWriter, push_quoted};
use toolsight_core::model::mcp::{ContentBlock, OBSERVATION_KEY, Parts};
use toolsight_core::{Basis, Observation, Response, Status};

/// Embedded text resources are shown as data. Up to this size in all, their blocks may be kept as well.
const KEPT_RESOURCE_BYTES: usize = 2_000;

/// The key in a block's `_meta` for what the observation says of a result that a script gets.
const REMARKS_KEY: &str = "toolsight/remarks";

/// How much of the server's result stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// The observation takes the place of the text.
    ForModels(Budget, Structured),
    /// The same, but the structured result and the embedded resources always stay.
    KeepStructured,
    /// All of it, and beside it what the observation says.
    ForPrograms { parses_every_block: bool },
    /// All of it, with no observation unless the server gave no result.
    Untouched,
}

/// What becomes of a structured result, which some hosts show in place of the observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Structured {
    Removed,
    /// A schema promises it, and clients throw if a success has none.
    KeptOnSuccess,
    KeptIfNothingToSay,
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
    let keeps_structured = match shape {
        Shape::ForPrograms { parses_every_block }
            if let Some(original) = original.filter(|_| parts.is_result) =>
        {
            // `not_found` is an answer, and a program that needs the schema to hold checks it by itself.
            let is_failure = !observation.ok && observation.status != Status::NotFound && !breaks_schema;
            return for_programs(observation, original, &parts, is_failure, parses_every_block);
        }
        Shape::ForModels(_, Structured::Removed) => false,
        Shape::ForModels(_, Structured::KeptOnSuccess) => observation.ok,
        Shape::ForModels(_, Structured::KeptIfNothingToSay) => remarks(observation).is_none(),
        _ => !breaks_schema,
    } && parts.structured.is_some();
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

/// The server's own result. A hidden failure sets `isError`, and is told in a last block.
fn for_programs(
    observation: &Observation,
    original: Node<'_>,
    parts: &Parts<'_>,
    is_failure: bool,
    parses_every_block: bool,
) -> String {
    let Some(remarks) = remarks(observation) else { return original.raw().to_owned() };
    let remarks = json::quote(&format!("{remarks}\n</observation>"));
    let is_hidden_failure = is_failure && !parts.is_error.is_some_and(|flag| flag.spells("true"));
    let content = parts.content.filter(|content| !content.is_null());
    if content.is_some_and(|content| content.kind() != Kind::Array) {
        return ObjectEdit::of(original).set_some([("isError", is_failure.then_some("true"))]).finish();
    }
    let theirs: Vec<_> = content.into_iter().flat_map(Node::items).collect();
    let mut blocks: Vec<_> = theirs.iter().map(|block| block.raw().to_owned()).collect();
    if is_hidden_failure || !parses_every_block {
        blocks.push(format!(r#"{{"type":"text","text":{remarks}}}"#));
    } else if let Some(&first) = theirs.first().filter(|first| first.kind() == Kind::Object) {
        // No parser of the text meets it here, and a model does if its script prints the result.
        let meta = ObjectEdit::of(first.get("_meta")).set(REMARKS_KEY, remarks).finish();
        blocks[0] = ObjectEdit::of(first).set("_meta", meta).finish();
    }
    let edit = ObjectEdit::of(original).set("content", json::array(blocks));
    edit.set_some([("isError", is_hidden_failure.then_some("true"))]).finish()
}

/// An observation up to its data, unless that says no more than `ok`.
fn remarks(observation: &Observation) -> Option<&str> {
    let text = &observation.text;
    let remarks = before_data(text).or(text.strip_suffix("\n</observation>")).unwrap_or(text);
    (observation.status != Status::Ok || remarks.contains('\n')).then_some(remarks)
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
    let keeps_resources = matches!(shape, Shape::ForModels(budget, _) if !resources.is_empty() && are_harmless(&resources, observation, budget));
    let beside = |block: ContentBlock<'a>| match (block.text, block.kind.as_deref(), shape) {
        (None, ..) => block.to_pass_on(),
        (Some(_), Some("resource"), Shape::ForModels(..)) => {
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
