//! An observation as the result of a `tools/call`.

use std::borrow::Cow;

use toolsight_core::json::{self, Dialect, Kind, Node, ObjectEdit};
use toolsight_core::{Basis, Observation, Response, Status, mcp};

const META_KEY: &str = "toolsight/observation";

/// Embedded text resources are shown as data. Up to this size in all, their blocks are kept as well.
const KEPT_RESOURCE_BYTES: usize = 2_000;

/// How much of the server's result stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// No structured result, since several hosts would show it in place of the observation.
    ForModels,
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
    let [content, structured, meta, is_error, kind] = original.map_or([None; 5], |original| {
        original.fields(["content", "structuredContent", "_meta", "isError", "resultType"])
    });
    // A result that is not of the protocol's shape has become the data as a whole.
    let is_shaped = structured.is_some() || content.is_some_and(|content| content.kind() == Kind::Array);
    let mark = format!(r#"{{"id":{},"status":"{}"}}"#, json::quote(&observation.id), observation.status);
    let mut result = ObjectEdit::of(original.filter(|_| is_shaped))
        .set("content", blocks(observation, content, shape))
        .set("_meta", ObjectEdit::of(meta).set(META_KEY, mark).finish());
    // Some clients check the structured result of a failure too, and throw if it breaks its schema.
    let breaks_schema = observation.status == Status::BadOutput && observation.basis != Basis::Inferred;
    if shape == Shape::ForModels || breaks_schema {
        result = result.remove("structuredContent");
    }
    if !observation.ok {
        result = result.set("isError", "true");
    } else if is_error.is_some_and(|flag| flag.kind() != Kind::Bool) {
        result = result.remove("isError");
    }
    result.set_some([("resultType", kind.map(Node::raw).or(is_modern.then_some(r#""complete""#)))]).finish()
}

/// The observation's block, then those that travel beside it.
fn blocks(observation: &Observation, content: Option<Node<'_>>, shape: Shape) -> String {
    let (mut first_text, mut beside, mut resource_bytes) = (None, Vec::new(), 0);
    for block in content.into_iter().flat_map(Node::items) {
        match mcp::block_text(block) {
            None => beside.push((block, false)),
            Some(_) if block.get_str("type").is_some_and(|kind| kind == "text") => {
                _ = first_text.get_or_insert(block)
            }
            Some(text) => {
                resource_bytes += text.raw().len();
                beside.push((block, true));
            }
        }
    }
    let keeps_resources = shape == Shape::KeepStructured || resource_bytes <= KEPT_RESOURCE_BYTES;
    let beside = beside.into_iter().filter(|&(_, is_resource)| keeps_resources || !is_resource);
    let ours =
        ObjectEdit::of(first_text).set("type", r#""text""#).set("text", json::quote(&observation.text));
    json::array([Cow::Owned(ours.finish())].into_iter().chain(beside.map(|(block, _)| block.raw().into())))
}
