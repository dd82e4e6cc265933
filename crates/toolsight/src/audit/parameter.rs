//! A tool's arguments, and what each stands for, as far as its input schema tells.

use serde_json::{Map, Value};
use toolsight_core::Tool;
use toolsight_core::classify::Role;

use super::words::{is_listed, mentions, stems};

pub(super) type Arguments = Map<String, Value>;

/// How far references and nested objects are followed.
const DEEPEST: usize = 4;
const MOST_PARAMETERS: usize = 64;

const IDS: &str =
    "id uuid guid slug sku isbn email username login handle sha commit revision ticker symbol identifier";
/// These are ids only after another word, as in `order_number`.
const ID_ENDINGS: &str = "number no ref reference key code hash";
const PATHS: &str = "path file filename filepath dir directory folder";
const THINGS: &str = "user customer account contact order product invoice ticket issue project repo repository branch \
    table database collection bucket channel team document city country location package service employee \
    timezone sheet entity company flight";
const LABELS: &str = "name title key code topic tag label";
const SEARCHES: &str = "query q search pattern keyword term regex glob needle";
const HOSTS: &str = "host hostname domain ip server endpoint dsn proxy webhook";

/// What an argument stands for. The first four name a thing, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sense {
    Id,
    Path,
    /// A thing's name, such as `city` or `table_name`.
    Thing,
    /// A word that may name a thing or be mere text, such as `name` or `key`.
    Label,
    Search,
    Sql,
    Url,
    /// A place on a network, for which no value is made up.
    Host,
    Limit,
    Other,
}

impl Sense {
    pub fn names_a_thing(self) -> bool {
        self <= Self::Label
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Url | Self::Host)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    /// Its keys from the top. There are several where the arguments sit inside an object.
    pub path: Vec<String>,
    /// The schema of its value, or of each of its values if it is a list.
    pub schema: Value,
    pub default: Option<Value>,
    pub is_required: bool,
    pub is_list: bool,
    pub sense: Sense,
    /// The members of its value, if that is an object.
    pub members: Vec<Parameter>,
}

impl Parameter {
    pub fn all(tool: &Tool) -> Vec<Self> {
        let root: Value = tool.input_schema.as_ref().and_then(|it| it.read().ok()).unwrap_or_default();
        let mut reader = Reader { tool, root: &root, room: MOST_PARAMETERS };
        reader.members(resolved(&root, &root), DEEPEST).into_iter().flat_map(Self::flattened).collect()
    }

    /// A required object stands for its members.
    fn flattened(self) -> Vec<Self> {
        if self.is_list || !self.is_required || !self.members.iter().any(|it| it.is_required) {
            return vec![self];
        }
        let inner = self.members.into_iter().flat_map(Self::flattened);
        inner.map(|member| Self { path: [&self.path[..], &member.path[..]].concat(), ..member }).collect()
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn kind(&self) -> &str {
        kind(&self.schema)
    }

    pub fn get<'a>(&self, arguments: &'a Arguments) -> Option<&'a Value> {
        let (first, rest) = self.path.split_first()?;
        rest.iter().try_fold(arguments.get(first)?, |value, key| value.get(key))
    }

    /// The arguments with this one set, or with `None` left out.
    pub fn set(&self, mut arguments: Arguments, value: Option<Value>) -> Arguments {
        let parents = &self.path[..self.path.len() - 1];
        let parent = parents.iter().try_fold(&mut arguments, |object, key| {
            object.entry(key).or_insert_with(|| Map::new().into()).as_object_mut()
        });
        match (parent, value) {
            (Some(parent), Some(value)) => _ = parent.insert(self.name().to_owned(), value),
            (Some(parent), None) => _ = parent.shift_remove(self.name()),
            (None, _) => {}
        }
        arguments
    }
}

struct Reader<'a> {
    tool: &'a Tool,
    root: &'a Value,
    room: usize,
}

impl<'a> Reader<'a> {
    fn members(&mut self, object: &'a Value, depth: usize) -> Vec<Parameter> {
        let is_required =
            |name: &str| object["required"].as_array().is_some_and(|it| it.contains(&name.into()));
        let mut properties: Vec<_> = object["properties"].as_object().into_iter().flatten().collect();
        properties.sort_by_key(|(name, _)| !is_required(name));
        properties.truncate(if depth == 0 { 0 } else { self.room });
        self.room -= properties.len();
        let read = |(name, declared): (&String, &'a Value)| {
            let whole = resolved(declared, self.root);
            let is_list = kind(whole) == "array";
            let schema = if is_list { resolved(&whole["items"], self.root) } else { whole };
            Parameter {
                path: vec![name.clone()],
                schema: schema.clone(),
                default: declared.get("default").filter(|it| !it.is_null()).cloned(),
                is_required: is_required(name),
                is_list,
                sense: sense(self.tool, name, declared["description"].as_str().unwrap_or_default(), schema),
                members: self.members(schema, depth - 1),
            }
        };
        properties.into_iter().map(read).collect()
    }
}

/// The schema behind references, and the first of its choices that is not null.
fn resolved<'a>(mut schema: &'a Value, root: &'a Value) -> &'a Value {
    for _ in 0..DEEPEST {
        let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array());
        let choice = choices.flatten().find(|it| it["type"] != "null").filter(|_| schema["type"].is_null());
        let Some(inner) = target.or(choice) else { break };
        schema = inner;
    }
    schema
}

fn kind(schema: &Value) -> &str {
    let listed = schema["type"].as_array().into_iter().flatten().chain([&schema["type"]]);
    let usual = if schema["properties"].is_object() { "object" } else { "string" };
    listed.filter_map(Value::as_str).find(|kind| *kind != "null").unwrap_or(usual)
}

fn sense(tool: &Tool, name: &str, description: &str, schema: &Value) -> Sense {
    let words = stems(name);
    let last = words.last().map_or("", String::as_str);
    let is_id = is_listed(IDS, last) || (words.len() > 1 && is_listed(ID_ENDINGS, last));
    let is_choice = schema.get("enum").or(schema.get("const")).is_some();
    let format = schema["format"].as_str().unwrap_or_default();
    let is_sql =
        || [&*tool.name, &tool.description, description].iter().any(|it| mentions(it, "sql sqlite select"));
    match kind(schema) {
        _ if is_choice => Sense::Other,
        "integer" | "number" if is_id => Sense::Id,
        "integer" | "number" if is_limit(&words.concat()) => Sense::Limit,
        "string" if is_listed("uri url iri", format) || is_listed("url uri link href", last) => Sense::Url,
        "string" if is_listed("hostname ipv4 ipv6", format) || is_listed(HOSTS, last) => Sense::Host,
        "string" if last == "sql" || (is_listed("query statement", last) && is_sql()) => Sense::Sql,
        "string" if is_id || format == "uuid" => Sense::Id,
        "string" if is_listed(PATHS, last) || words == ["file", "name"] => Sense::Path,
        "string" if is_listed(SEARCHES, last) => Sense::Search,
        "string" if mentions(description, "url uri hostname") => Sense::Url,
        "string" if is_listed("name title text", last) && mentions(&tool.name, "search find") => {
            Sense::Search
        }
        "string" if is_listed(THINGS, last) => Sense::Thing,
        "string" if last == "name" && words.len() > 1 && is_listed(THINGS, &words[0]) => Sense::Thing,
        "string" if is_listed(LABELS, last) => Sense::Label,
        "string" if mentions(description, "id identifier") && Role::of(tool) == Role::Lookup => Sense::Label,
        _ => Sense::Other,
    }
}

fn is_limit(letters: &str) -> bool {
    is_listed("limit pagesize perpage maxresult maxitem maxcount maxrow topk first take top", letters)
}
