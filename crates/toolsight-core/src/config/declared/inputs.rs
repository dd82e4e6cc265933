//! A declared tool's typed inputs.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::json::RawJson;
use crate::json::with_dates_as_text;
use crate::text::suggest::unknown_name;

const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

/// The keywords of JSON Schema that an input may use. Any other key is more likely a slip.
const KEYWORDS: &str = "type description required default enum const examples title format pattern minLength \
    maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items minItems maxItems uniqueItems \
    properties additionalProperties anyOf oneOf allOf not";

/// The inputs by name, in the order of the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs(Vec<(String, Input)>);

/// One input: a JSON Schema, in which `required = false` or a `default` makes it optional.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    schema: Map<String, Value>,
    pub is_required: bool,
    pub default: Option<RawJson>,
}

impl Inputs {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Input)> {
        self.0.iter().map(|(name, input)| (&**name, input))
    }

    pub fn get(&self, name: &str) -> Option<&Input> {
        self.iter().find(|(own, _)| *own == name).map(|(_, input)| input)
    }

    /// The tool's input schema.
    pub fn schema(&self) -> RawJson {
        let properties: Map<_, _> =
            self.iter().map(|(name, input)| (name.into(), json!(input.schema))).collect();
        let required: Vec<_> =
            self.iter().filter(|(_, input)| input.is_required).map(|(name, _)| name).collect();
        json!({"type": "object", "properties": properties, "required": required}).into()
    }
}

impl Input {
    /// Whether a call may leave this input without any value.
    pub(super) fn may_be_absent(&self) -> bool {
        !self.is_required && self.default.is_none()
    }

    pub fn has_type(&self, name: &str) -> bool {
        types(&self.schema).any(|own| own == name)
    }

    /// Whether the owner wrote this very text, as the default or as one of the choices.
    pub fn lists(&self, text: &str) -> bool {
        let choices = [self.schema.get("enum"), self.schema.get("items").and_then(|items| items.get("enum"))];
        let choices = choices.into_iter().flatten().filter_map(Value::as_array).flatten();
        choices.chain(self.schema.get("default")).any(|choice| RawJson::from(choice).node().to_text() == text)
    }

    fn read(value: Value) -> Result<Self, String> {
        let mut schema = match with_dates_as_text(value) {
            Value::String(name) => Map::from_iter([("type".to_owned(), name.into())]),
            Value::Object(schema) => schema,
            _ => {
                return Err(
                    r#"give a type, such as "string", or a table, such as { type = "integer" }"#.into()
                );
            }
        };
        let keywords: Vec<_> = KEYWORDS.split(' ').collect();
        match schema.keys().find(|key| !keywords.contains(&key.as_str())) {
            Some(key) if key == "optional" => return Err("write `required = false` for `optional`".into()),
            Some(key) => return Err(unknown_name("key", key, &keywords)),
            None => {}
        }
        if let Some(name) = types(&schema).find(|name| !TYPES.contains(name)) {
            return Err(unknown_name("type", name, &TYPES));
        }
        // OpenAI and Gemini refuse an array without it.
        if types(&schema).any(|name| name == "array") {
            schema.entry("items").or_insert(json!({}));
        }
        let default = schema.get("default").map(RawJson::from);
        let stated = schema.get("required").and_then(Value::as_bool);
        schema.retain(|key, value| key != "required" || !value.is_boolean());
        let validator = jsonschema::validator_for(&json!(schema))
            .map_err(|error| format!("this is not a valid JSON Schema: {error}"))?;
        if let Some(Err(error)) = schema.get("default").map(|default| validator.validate(default)) {
            return Err(format!("the default does not fit the input: {error}"));
        }
        Ok(Self { is_required: stated.unwrap_or(default.is_none()), default, schema })
    }
}

fn types(schema: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let named = schema.get("type").into_iter();
    named
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
        .filter_map(Value::as_str)
}

impl<'de> Deserialize<'de> for Input {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(input)?).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Inputs {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(r#"a table of names and types, such as { id = "integer" }"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(entry) = table.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl JsonSchema for Inputs {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Inputs".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let keywords: Vec<_> = KEYWORDS.split(' ').collect();
        let table = json!({"type": "object", "propertyNames": {"enum": keywords}});
        json_schema!({"type": "object", "additionalProperties": {"anyOf": [{"enum": TYPES}, table]}})
    }
}
