//! Schemas from Rust types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use toolsight_core::json::RawJson;

/// The schema of a function's arguments; `None` if `T` cannot be read from an object.
pub(crate) fn of_input<T: JsonSchema>() -> Option<RawJson> {
    let mut schema = generate::<T>(SchemaSettings::default().for_deserialize());
    match schema.get("type").map(Value::as_str) {
        Some(Some("null")) => schema = json!({"type": "object", "properties": {}}),
        Some(Some("object")) | None => schema["type"] = "object".into(),
        Some(_) => return None,
    }
    Some(schema.into())
}

/// The schema of a result, if that is a record or a list. Text is shown as it is, and not as JSON.
pub(super) fn of_output<T: JsonSchema>() -> Option<RawJson> {
    let schema = generate::<T>(SchemaSettings::default().for_serialize());
    let main_type = schema.get("type").map(|types| types.get(0).unwrap_or(types)).and_then(Value::as_str);
    matches!(main_type, Some("object" | "array")).then(|| schema.into())
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    // Small models, and some APIs, do not follow `$ref`.
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
