//! An observation as the result of a `tools/call`.

use std::borrow::Cow;

use toolsight_core::fit::{Budget, REMINDER};
use toolsight_core::json::{self, Dialect, Kind, Node, ObjectEdit};
use toolsight_core::mcp::{ContentBlock, OBSERVATION_KEY, Parts};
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
    let original = match response {
        Some(Response::Mcp(result)) if shape == Shape::Untouched => return result.clone(),
        Some(Response::Mcp(result)) => Node::parse_as(result, Dialect::NonFinite).ok(),
        _ => None,
    };
    let parts = original.map(Parts::of).unwrap_or_default();
    let mark =
        [r#"{"id":"#, &json::quote(&observation.id), r#","status":""#, observation.status.as_str(), "\"}"];
    // A result that is not of the protocol's shape has become the data as a whole.
    let mut result = ObjectEdit::of(original.filter(|_| parts.is_result))
        .set("content", blocks(observation, &parts, shape))
        .set("_meta", ObjectEdit::of(parts.meta).set(OBSERVATION_KEY, mark.concat()).finish());
    // Some clients check the structured result of a failure too, and throw if it breaks its schema.
    let breaks_schema = observation.status == Status::BadOutput && observation.basis != Basis::Inferred;
    if matches!(shape, Shape::ForModels(_)) || breaks_schema {
        result = result.remove("structuredContent");
    }
    if !observation.ok {
        result = result.set("isError", "true");
    } else if parts.is_error.is_some_and(|flag| flag.kind() != Kind::Bool) {
        result = result.remove("isError");
    }
    let kind = parts.result_type.map(Node::raw).or(is_modern.then_some(r#""complete""#));
    result.set_some([("resultType", kind)]).finish()
}

/// The observation's block, then those that travel beside it.
fn blocks(observation: &Observation, parts: &Parts<'_>, shape: Shape) -> String {
    let (mut first_text, mut beside, mut resources) = (None, Vec::new(), Vec::new());
    for ContentBlock { whole: block, kind, text, .. } in parts.blocks() {
        match (text, kind.as_deref()) {
            (None, _) => beside.push((block, false)),
            (Some(text), Some("resource")) => {
                resources.push((block, text));
                beside.push((block, true));
            }
            (Some(_), kind) => first_text = first_text.or((kind == Some("text")).then_some(block)),
        }
    }
    let keeps_resources = match shape {
        Shape::ForModels(budget) => !resources.is_empty() && are_harmless(&resources, observation, budget),
        _ => true,
    };
    let beside = beside.into_iter().filter(|&(_, is_resource)| keeps_resources || !is_resource);
    let ours =
        ObjectEdit::of(first_text).set("type", r#""text""#).set("text", json::quote(&observation.text));
    json::array([Cow::Owned(ours.finish())].into_iter().chain(beside.map(|(block, _)| block.raw().into())))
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
