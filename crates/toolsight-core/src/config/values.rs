//! Readers for single values. A mistake found here is reported at the value's own line.

use std::sync::Arc;
use std::time::Duration;

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::classify;
use crate::classify::planted::PLANTED_RULE;
use crate::fit::Budget;
use crate::json::{DataPath, RawJson, with_dates_as_text};
use crate::text::suggest::unknown_name;

pub fn budget<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Budget>, D::Error> {
    let value = Value::deserialize(input)?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text.parse().map(Some).map_err(D::Error::custom)
}

pub fn budget_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["integer", "string"], "minimum": 0, "pattern": "^([0-9]+b?|none)$"})
}

pub fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    match Value::deserialize(input)?.as_f64() {
        Some(number) if number > 0.0 => Ok(Some(number)),
        _ => Err(D::Error::custom("give a number above 0 with no quotes or unit, such as 30 or 0.5")),
    }
}

pub fn positive_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "number", "exclusiveMinimum": 0})
}

pub fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    match positive(input)? {
        Some(seconds) if seconds > super::LONGEST_TIMEOUT.as_secs_f64() => {
            Err(D::Error::custom("give at most a year, in seconds"))
        }
        seconds => Ok(seconds.map(Duration::from_secs_f64)),
    }
}

pub fn rule_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(input)?;
    let known: Vec<_> = classify::rules().map(|rule| rule.name).chain([PLANTED_RULE]).collect();
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(D::Error::custom(unknown_name("rule", name, &known))),
        None => Ok(names),
    }
}

pub fn any<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(with_dates_as_text).map(Some)
}

pub fn table<'de, D: Deserializer<'de>>(input: D) -> Result<Map<String, Value>, D::Error> {
    Ok(Map::deserialize(input)?.into_iter().map(|(key, value)| (key, with_dates_as_text(value))).collect())
}

pub fn tables<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<RawJson>, D::Error> {
    let tables = Vec::<Map<String, Value>>::deserialize(input)?;
    Ok(tables.into_iter().map(|table| with_dates_as_text(table.into()).into()).collect())
}

pub fn schema<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Arc<crate::schema::Schema>>, D::Error> {
    let schema = crate::schema::Schema::compile(table(input)?.into());
    schema
        .map(|it| Some(it.into()))
        .map_err(|why| D::Error::custom(format!("this is not a JSON Schema: {why}")))
}

pub fn fields<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<DataPath>>, D::Error> {
    let fields = Vec::<DataPath>::deserialize(input)?;
    match fields.is_empty() || fields.iter().any(|field| field.0.is_empty()) {
        true => Err(D::Error::custom("name the fields to show, or remove the key to show all")),
        false => Ok(Some(fields)),
    }
}
