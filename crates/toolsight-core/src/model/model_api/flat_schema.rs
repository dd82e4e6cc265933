//! An input schema without choices at its top, for the model APIs that refuse them.

use serde_json::{Map, Value, json};

use crate::json::Node;

/// Anthropic and OpenAI refuse a whole request for one schema with these at its top.
const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const MOST_REFERENCES: usize = 256;

/// One object with the properties of every branch. It allows more than the tool's own schema, which still checks each call.
pub(super) fn without_top_level_choices(schema: String) -> String {
    let has_choices = Node::parse(&schema).is_ok_and(|node| node.fields(CHOICES).iter().any(Option::is_some));
    let Some(root) = has_choices.then(|| serde_json::from_str::<Value>(&schema).ok()).flatten() else {
        return schema;
    };
    let mut merged =
        Merged { root: &root, properties: Map::new(), choices: Vec::new(), followed: Vec::new() };
    let required = merged.add(&root);
    let mut flat = root.as_object().cloned().unwrap_or_default();
    flat.retain(|key, _| !CHOICES.contains(&&**key));
    flat.extend([("properties".into(), merged.properties.into()), ("required".into(), required.into())]);
    if !merged.choices.is_empty() {
        let own = root["description"].as_str().into_iter().map(str::to_owned);
        flat.insert("description".into(), own.chain(merged.choices).collect::<Vec<_>>().join(" ").into());
    }
    Value::from(flat).to_string()
}

struct Merged<'a> {
    root: &'a Value,
    properties: Map<String, Value>,
    /// A sentence for each choice between sets of required properties.
    choices: Vec<String>,
    /// References may go round in a circle, so each is followed once.
    followed: Vec<&'a str>,
}

impl<'a> Merged<'a> {
    /// Takes in a schema's properties, and returns those that it always requires.
    fn add(&mut self, schema: &'a Value) -> Vec<&'a str> {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let known = self.properties.entry(name).or_insert_with(|| property.clone());
            if known != property {
                *known = json!({"anyOf": [known.take(), property]});
            }
        }
        let list = |key| schema[key].as_array().into_iter().flatten();
        let mut required: Vec<_> = list("required").filter_map(Value::as_str).collect();
        let reference = schema["$ref"]
            .as_str()
            .filter(|it| !self.followed.contains(it) && self.followed.len() < MOST_REFERENCES);
        self.followed.extend(reference);
        let target = reference.and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        for part in target.into_iter().chain(list("allOf")) {
            required.extend(self.add(part));
        }
        for key in ["anyOf", "oneOf"] {
            let sets: Vec<_> = list(key).map(|branch| self.add(branch)).collect();
            let is_in_all = |name: &&str| sets.iter().all(|set| set.contains(name));
            required.extend(sets.iter().flatten().copied().filter(is_in_all));
            if !sets.iter().any(|set| set.iter().all(is_in_all)) && !sets.is_empty() {
                let sets: Vec<_> = sets.iter().map(|set| set.join(" and ")).collect();
                self.choices.push(format!("Give {}.", sets.join(", or ")));
            }
        }
        required.sort_unstable();
        required.dedup();
        required
    }
}
