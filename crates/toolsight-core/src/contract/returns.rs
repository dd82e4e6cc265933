//! The "Returns:" line, which tells the model what to expect before it calls.

use serde_json::{Map, Value, json};

use super::fields::Selection;
use crate::config::ToolConfig;
use crate::schema::outline;
use crate::text::head;
use crate::{Status, Tool};

/// The lengths at which hosts and model APIs cut or refuse a description. We never cross one.
const LIMITS: [usize; 2] = [1024, 2048];
const LONGEST_LINE: usize = 400;
const SHORTEST_OUTLINE: usize = 16;

/// The tool's description with its "Returns:" line; `None` if there is nothing to change.
pub fn describe(tool: &Tool, own: &ToolConfig) -> Option<String> {
    let description = own.description.as_ref().unwrap_or(&tool.description).trim_end();
    let separator = if description.is_empty() { "" } else { "\n\n" };
    let used = description.len() + separator.len();
    let room =
        LIMITS.iter().find(|limit| description.len() <= **limit).map_or(0, |it| it.saturating_sub(used));
    match line(tool, own, room.min(LONGEST_LINE)).filter(|line| !description.ends_with(line)) {
        Some(line) => Some([description, separator, &line].concat()),
        None => own.description.clone().filter(|own| *own != tool.description),
    }
}

fn line(tool: &Tool, own: &ToolConfig, room: usize) -> Option<String> {
    let units = own.units.iter().map(|(field, unit)| format!(" {field} is in {unit}."));
    let remarks: String = units.chain(failures(own)).collect();
    let room =
        room.checked_sub("Returns: .".len() + remarks.len()).filter(|room| *room >= SHORTEST_OUTLINE)?;
    let shape = shape(tool, own, room).or_else(|| (!remarks.is_empty()).then(|| "data".to_owned()))?;
    Some(format!("Returns: {shape}.{remarks}"))
}

fn failures(own: &ToolConfig) -> Option<String> {
    let is_named = |status: &Status| {
        own.empty_means == Some(*status)
            || own.messages.contains_key(status)
            || own.next.contains_key(status)
            || own.conditions.iter().any(|condition| condition.status == *status)
            || own.status_values.values().any(|named| named == status)
    };
    let named: Vec<_> =
        Status::ALL.into_iter().filter(|it| !it.is_ok() && is_named(it)).map(Status::as_str).collect();
    (!named.is_empty()).then(|| format!(" Errors: {}.", named.join(", ")))
}

/// The most detailed outline that fits.
fn shape(tool: &Tool, own: &ToolConfig, room: usize) -> Option<String> {
    let declared = own.output_schema.as_ref().map(|schema| schema.source().clone());
    let root = declared.or_else(|| tool.output_schema.as_ref()?.read().ok()).unwrap_or_default();
    let mut schema = unwrapped(&root).clone();
    if let Some(label) = own.label.as_ref().filter(|_| schema.get("properties").is_none()) {
        let value = if schema["type"] == "string" { Value::Null } else { schema };
        schema = json!({"properties": {label: value}, "required": [label]});
    }
    if let Some(selection) = Selection::of(own) {
        let fields = Selection::of_fields(own).filter(|_| own.items.is_none());
        let wrapped = fields.and_then(|fields| selected_in_envelope(&schema, &fields, &root));
        schema = wrapped.unwrap_or_else(|| selected(&schema, &selection, &root));
    }
    let outlines = [3, 2, 1].map(|depth| outline::of(&schema, &root, depth));
    let mut outlines = outlines.into_iter().flatten().filter(|outline| outline.contains(['{', '|']));
    let last = outlines.clone().next_back()?;
    outlines.find(|outline| outline.len() <= room).or_else(|| {
        let start = head(&last, room - ", …".len());
        Some(format!("{}, …", start.rsplit_once(", ")?.0))
    })
}

/// SDKs put a value that is not an object into `{"result": …}`, and the model is shown it bare.
fn unwrapped(schema: &Value) -> &Value {
    let only = schema["properties"].as_object().filter(|properties| properties.len() == 1);
    only.and_then(|properties| properties.get("result")).unwrap_or(schema)
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let target = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
    target.unwrap_or(schema)
}

/// The schema of a list's items, or else the schema itself.
fn record_of<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let schema = resolved(schema, root);
    if schema["type"] == "array" { resolved(&schema["items"], root) } else { schema }
}

/// Like [`selected`], if only the members of the object have the fields.
fn selected_in_envelope(schema: &Value, fields: &Selection, root: &Value) -> Option<Value> {
    let has_fields = |schema: &Value| {
        fields.0.iter().any(|(name, _)| record_of(schema, root)["properties"].get(name).is_some())
    };
    let members = resolved(schema, root)["properties"].as_object().filter(|_| !has_fields(schema))?;
    let holders = members.iter().filter(|(_, member)| has_fields(member));
    let kept: Map<_, _> =
        holders.map(|(name, member)| (name.clone(), selected(member, fields, root))).collect();
    (!kept.is_empty()).then(|| json!({"required": kept.keys().collect::<Vec<_>>(), "properties": kept}))
}

/// The schema of what is left of a value when only these fields are shown.
fn selected(schema: &Value, Selection(members): &Selection, root: &Value) -> Value {
    if members.is_empty() {
        return schema.clone();
    }
    let is_list = resolved(schema, root)["type"] == "array";
    let record = record_of(schema, root);
    let properties = members.iter().map(|(name, inner)| {
        let field = selected(&record["properties"][name], inner, root);
        let is_certain = record["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let is_nullable = || outline::of(&field, root, 0).is_some_and(|outline| outline.ends_with("null"));
        let stays = is_certain || record.is_null() || is_nullable();
        (name.clone(), if stays { field } else { json!({"anyOf": [field, {"type": "null"}]}) })
    });
    let properties: Map<_, _> = properties.collect();
    let record = json!({"required": properties.keys().collect::<Vec<_>>(), "properties": properties});
    if is_list { json!({"type": "array", "items": record}) } else { record }
}
