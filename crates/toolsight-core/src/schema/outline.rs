//! A schema in a few words, such as `{id: integer, state?: "open"|"closed"|null}`.

use std::cell::Cell;

use serde_json::Value;

use crate::{plain_name, quoted};

const MOST_OPTIONS: usize = 12;
const LONGEST_LITERAL: usize = 60;

/// How many schemas one outline may visit, since references can loop and multiply.
const MOST_VISITS: usize = 400;

/// The outline of a part of `root`, with objects opened to `depth` levels. `None` if it allows anything.
pub(crate) fn of(schema: &Value, root: &Value, depth: usize) -> Option<String> {
    Outliner { root, visits: Cell::new(0) }.outline(schema, depth)
}

struct Outliner<'a> {
    root: &'a Value,
    visits: Cell<usize>,
}

impl Outliner<'_> {
    fn outline(&self, schema: &Value, depth: usize) -> Option<String> {
        if self.visits.replace(self.visits.get() + 1) > MOST_VISITS {
            return None;
        }
        let list = |keyword| schema.get(keyword).and_then(Value::as_array);
        if let Some(target) = schema["$ref"].as_str() {
            return self.outline(self.root.pointer(target.strip_prefix('#')?)?, depth);
        }
        let mut choices = if let Some(options) = list("enum") {
            listed(options)
        } else if let Some(constant) = schema.get("const") {
            vec![literal(constant)]
        } else if let Some(kinds) = list("type") {
            kinds.iter().filter_map(|kind| Some(self.of_kind(kind.as_str()?, schema, depth))).collect()
        } else if let Some(kind) = schema["type"].as_str().or(schema.get("properties").map(|_| "object")) {
            vec![self.of_kind(kind, schema, depth)]
        } else {
            let branches = list("anyOf").or(list("oneOf")).or(list("allOf").filter(|all| all.len() == 1))?;
            branches.iter().map(|branch| self.outline(branch, depth)).collect::<Option<_>>()?
        };
        if schema["nullable"] == true && !choices.iter().any(|choice| choice == "null") {
            choices.push("null".to_owned());
        }
        choices.dedup();
        Some(choices.join("|"))
    }

    fn of_kind(&self, kind: &str, schema: &Value, depth: usize) -> String {
        let properties = schema["properties"].as_object().filter(|all| depth > 0 && !all.is_empty());
        match (kind, properties) {
            ("object", Some(properties)) => {
                let required = schema["required"].as_array();
                let members = properties.iter().map(|(name, inner)| {
                    let is_optional = !required.is_some_and(|all| all.iter().any(|it| it == name));
                    let name = plain_name(name) + if is_optional { "?" } else { "" };
                    self.outline(inner, depth - 1).map_or(name.clone(), |inner| format!("{name}: {inner}"))
                });
                format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
            ("array", _) => self.outline(&schema["items"], depth).map_or(kind.into(), |it| format!("[{it}]")),
            _ => plain_name(kind),
        }
    }
}

/// The first few of an enum's values.
pub(super) fn listed(options: &[Value]) -> Vec<String> {
    let more = options.len().saturating_sub(MOST_OPTIONS);
    options.iter().take(MOST_OPTIONS).map(literal).chain((more > 0).then(|| format!("{more} more"))).collect()
}

/// A value for a sentence. A long one is not shortened, since half a credential could not be redacted.
pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::String(text) if text.len() > LONGEST_LITERAL => "a long string".to_owned(),
        Value::String(text) => quoted(text),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        scalar => scalar.to_string(),
    }
}
