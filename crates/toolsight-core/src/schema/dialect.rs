//! Reads schemas as their authors meant them, whatever draft or generator they came from.

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value};

use super::instance::InPlace;

/// Compiles in the declared draft, or else the newest that accepts the schema. No `$ref` is fetched, and
/// patterns run in linear time.
pub(super) fn compile(schema: &mut Value) -> Result<Validator<InPlace>, String> {
    let declared = Some(Draft::Draft202012.detect(schema)).filter(|draft| *draft != Draft::Unknown);
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("$schema");
    }
    super::fan_out::check(schema)?;
    normalise(schema);
    let build = |draft| {
        jsonschema::options_for::<InPlace>()
            .with_draft(draft)
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::regex())
            .build(schema)
    };
    let first = declared.unwrap_or(Draft::Draft202012);
    build(first).or_else(|error| {
        let others = [Draft::Draft202012, Draft::Draft7, Draft::Draft4].into_iter();
        others.filter(|draft| *draft != first).find_map(|draft| build(draft).ok()).ok_or_else(|| match error
            .instance_path()
            .as_str()
        {
            "" => error.to_string(),
            path => format!("at {path}: {error}"),
        })
    })
}

/// Only widens what a schema accepts, so it stays out of `not` and `if`, where wider would be stricter.
/// Its depth is bounded by serde_json's limit on nesting.
fn normalise(schema: &mut Value) {
    let keywords = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(normalise),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(schemas)) => {
                schemas.values_mut().for_each(normalise);
            }
            ("items" | "prefixItems" | "additionalProperties" | "then" | "else", inner)
            | ("anyOf" | "oneOf" | "allOf", inner) => normalise(inner),
            _ => {}
        }
    }
    // Old drafts assert these, and servers do not.
    keywords.shift_remove("contentEncoding");
    keywords.shift_remove("contentMediaType");
    if keywords.get("pattern").and_then(Value::as_str).is_some_and(needs_backtracking) {
        keywords.shift_remove("pattern");
    }
    excuse_defaults(keywords);
    if keywords.get("nullable") == Some(&Value::Bool(true)) {
        allow_null(keywords);
    }
}

fn needs_backtracking(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!", "(?>", r"\1", r"\2", r"\k<"].iter().any(|sign| pattern.contains(sign))
}

/// Generators list a property with a default as required, though the server fills it in.
fn excuse_defaults(keywords: &mut Map<String, Value>) {
    let Some(Value::Array(mut required)) = keywords.get("required").cloned() else { return };
    let default_of = |name: &Value| keywords.get("properties")?.get(name.as_str()?)?.get("default");
    required.retain(|name| default_of(name).is_none());
    match required.is_empty() {
        true => keywords.shift_remove("required"),
        false => keywords.insert("required".into(), required.into()),
    };
}

/// OpenAPI 3.0's `nullable`.
fn allow_null(keywords: &mut Map<String, Value>) {
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string() && **kind != "null") {
        *kind = vec![kind.take(), "null".into()].into();
    }
    if let Some(Value::Array(options)) = keywords.get_mut("enum")
        && !options.contains(&Value::Null)
    {
        options.push(Value::Null);
    }
}
