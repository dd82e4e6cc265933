//! Reads schemas as their authors meant them, whatever draft or generator they came from.

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::{Map, Value, json};

use super::instance::InPlace;

/// Compiles in the declared draft, or else the newest that accepts the schema. No `$ref` is fetched, and
/// patterns run in linear time. A property that has the `optional_if` keyword set is not required.
pub(super) fn compile(schema: &mut Value, optional_if: Option<&str>) -> Result<Validator<InPlace>, String> {
    let declared = Some(Draft::Draft202012.detect(schema)).filter(|draft| *draft != Draft::Unknown);
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("$schema");
    }
    super::fan_out::check(schema)?;
    normalise(schema, optional_if);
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
fn normalise(schema: &mut Value, optional_if: Option<&str>) {
    let normalise = |inner: &mut Value| normalise(inner, optional_if);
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
    excuse_absences(keywords, optional_if);
    if ["nullable", "x-nullable"].iter().any(|&keyword| keywords.get(keyword) == Some(&Value::Bool(true))) {
        allow_null(keywords);
    }
}

fn needs_backtracking(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!", "(?>", r"\1", r"\2", r"\k<"].iter().any(|sign| pattern.contains(sign))
}

/// Generators list a property with a default as required, though the server fills it in. In OpenAPI, a
/// property that travels one way is required only on that way.
fn excuse_absences(keywords: &mut Map<String, Value>, optional_if: Option<&str>) {
    let Some(Value::Array(mut required)) = keywords.get("required").cloned() else { return };
    let property = |name: &Value| keywords.get("properties")?.get(name.as_str()?);
    let is_excused =
        |it: &Value| it.get("default").is_some() || optional_if.is_some_and(|flag| it[flag] == true);
    required.retain(|name| !property(name).is_some_and(is_excused));
    match required.is_empty() {
        true => keywords.shift_remove("required"),
        false => keywords.insert("required".into(), required.into()),
    };
}

/// OpenAPI 3.0's `nullable`, and Swagger's `x-nullable`.
fn allow_null(keywords: &mut Map<String, Value>) {
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string()) {
        *kind = vec![kind.take()].into();
    }
    for (keyword, null) in [("type", "null".into()), ("enum", Value::Null)] {
        if let Some(Value::Array(options)) = keywords.get_mut(keyword)
            && !options.contains(&null)
        {
            options.push(null);
        }
    }
    let others = ["$ref", "allOf", "anyOf", "oneOf", "const"];
    let others: Map<_, _> =
        others.iter().filter_map(|&keyword| keywords.shift_remove_entry(keyword)).collect();
    if !others.is_empty() {
        keywords.insert("anyOf".into(), json!([others, {"type": "null"}]));
    }
}
