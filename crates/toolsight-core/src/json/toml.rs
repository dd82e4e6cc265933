//! Values that were written in TOML.

use serde_json::Value;

/// JSON has no dates, and serde hands a TOML date over as a table with one private key.
pub fn with_dates_as_text(value: Value) -> Value {
    match value {
        Value::Object(mut table) => table.remove("$__toml_private_datetime").unwrap_or_else(|| {
            table.into_iter().map(|(key, value)| (key, with_dates_as_text(value))).collect()
        }),
        Value::Array(items) => items.into_iter().map(with_dates_as_text).collect(),
        other => other,
    }
}
