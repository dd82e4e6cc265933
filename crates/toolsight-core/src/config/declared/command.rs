//! A command as a tool.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::interpreters::input_run_as_code;
use super::{Input, Inputs, KeyPath, Mistake, Piece, Template};

/// The program that a tool runs, with no shell.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandConfig {
    /// The program and its arguments.
    pub argv: Vec<Words>,
    /// Environment variables, on top of our own.
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// What the program reads. The default is nothing.
    pub stdin: Option<Template>,
    /// Where the program runs. The default is our own working directory.
    pub directory: Option<Template>,
}

/// One word of a command line, or a group of words that are given or left out together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Words {
    pub templates: Vec<Template>,
    pub is_group: bool,
}

impl CommandConfig {
    fn words(&self) -> impl Iterator<Item = &Template> {
        self.argv.iter().flat_map(|words| &words.templates)
    }

    pub(super) fn templates(&self, at: &KeyPath) -> Vec<(KeyPath, Template)> {
        let words = self.words().map(|word| (at.clone(), word));
        let env = self.env.iter().map(|(name, value)| (at.key("env").key(name), value));
        let others = [("stdin", &self.stdin), ("directory", &self.directory)];
        let others = others.into_iter().filter_map(|(key, template)| Some((at.key(key), template.as_ref()?)));
        words.chain(env).chain(others).map(|(at, template)| (at, template.clone())).collect()
    }

    pub(super) fn check(&self, inputs: &Inputs, at: &KeyPath) -> Result<(), Mistake> {
        let program =
            self.argv.first().filter(|first| !first.is_group).and_then(|first| first.templates.first());
        if program.is_none_or(|program| program.0.is_empty() || program.inputs().next().is_some()) {
            return Err(at.mistake("the first word must name the program, and cannot hold an input"));
        }
        if self.directory.as_ref().is_some_and(|directory| directory.inputs().next().is_some()) {
            return Err(at
                .key("directory")
                .mistake("an input cannot choose the directory; pass it as an argument"));
        }
        let mut paths = program.into_iter().chain(&self.directory).flat_map(|path| &path.0);
        if paths.any(|piece| matches!(piece, Piece::Text(text) if text.contains(char::is_control))) {
            return Err(at.mistake(
                r"in double quotes, \t and \n are a tab and a line break; put the path in 'single quotes'",
            ));
        }
        if let Some(name) = input_run_as_code(&self.words().collect::<Vec<_>>()) {
            return Err(at.mistake(format!(
                r#"{{{name}}} would be run as code; pass it as a word of its own, as in ["sh", "-c", 'echo "$1"', "sh", "{{{name}}}"], or in `command.env`"#
            )));
        }
        for [first, second] in
            self.argv.array_windows().filter(|pair| pair.iter().all(|words| !words.is_group))
        {
            let option = first.templates[0].as_text().filter(|text| text.starts_with('-') && *text != "--");
            let optional = second.templates[0]
                .as_input()
                .filter(|name| inputs.get(name).is_some_and(Input::may_be_absent));
            if let Some((option, name)) = option.zip(optional) {
                return Err(at.mistake(format!(
                    r#"without {name}, {option} could take the next word as its value; write ["{option}", "{{{name}}}"] to leave out both, or ["{{{name}}}"] to keep {option}"#
                )));
            }
        }
        Ok(())
    }
}

/// Reads `command`, which is the table or just its `argv`.
pub(in crate::config) fn list_or_table<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<CommandConfig>, D::Error> {
    input.deserialize_any(ListOrTable).map(Some)
}

pub(in crate::config) fn list_or_table_schema(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [generator.subschema_for::<Vec<Words>>(), generator.subschema_for::<CommandConfig>()]})
}

struct ListOrTable;

impl<'de> Visitor<'de> for ListOrTable {
    type Value = CommandConfig;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(r#"a list of words, such as ["wc", "-l", "{file}"], since no shell is used"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<CommandConfig, A::Error> {
        Ok(CommandConfig {
            argv: Vec::deserialize(SeqAccessDeserializer::new(list))?,
            ..CommandConfig::default()
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<CommandConfig, A::Error> {
        CommandConfig::deserialize(MapAccessDeserializer::new(table))
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (values, is_group) = match Value::deserialize(input)? {
            Value::Array(values) => (values, true),
            value => (vec![value], false),
        };
        let templates = values.into_iter().map(Template::try_from).collect::<Result<_, _>>();
        Ok(Self { templates: templates.map_err(D::Error::custom)?, is_group })
    }
}

impl JsonSchema for Words {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Template>(), generator.subschema_for::<Vec<Template>>()]})
    }
}
