//! HTTP endpoints and commands that the config declares as tools.

mod command;
mod http;
mod inputs;
mod interpreters;
mod template;

use std::fmt;

pub use command::{CommandConfig, Words};
pub(super) use command::{list_or_table, list_or_table_schema};
pub use http::{HttpConfig, Method};
pub use inputs::{Input, Inputs};
pub use template::{Piece, Template};
use toml_edit::{Document, Key};

use super::{Config, ConfigError, ToolConfig};
use crate::text::saved;
use crate::text::suggest::closest;
use crate::{Call, Tool};

/// The keys that lead to a value in the config.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyPath(Vec<String>);

/// A mistake in a declared tool or server, which no single value shows by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    key: KeyPath,
    problem: String,
}

impl KeyPath {
    pub fn of_tool(name: &str) -> Self {
        Self::default().key("tools").key(name)
    }

    pub fn of_server(name: &str) -> Self {
        Self::default().key("servers").key(name)
    }

    #[must_use]
    pub fn key(&self, name: &str) -> Self {
        Self([&self.0[..], &[name.to_owned()]].concat())
    }

    pub fn mistake(&self, problem: impl Into<String>) -> Mistake {
        Mistake { key: self.clone(), problem: problem.into() }
    }

    /// The line of the last of these keys that `text` has.
    fn line_in(&self, text: &str) -> Option<usize> {
        let document = Document::parse(text).ok()?;
        let (mut start, mut item) = (0, document.as_item());
        for name in &self.0 {
            let Some((key, below)) = item.as_table_like().and_then(|table| table.get_key_value(name)) else {
                break;
            };
            (start, item) = (key.span().map_or(start, |span| span.start), below);
        }
        Some(saved::position(text, start).line)
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(|key| Key::new(key).to_string()).collect::<Vec<_>>().join("."))
    }
}

impl Mistake {
    pub(super) fn into_error(self, file: Option<String>, text: Option<&str>) -> ConfigError {
        let line = text.and_then(|text| self.key.line_in(text));
        ConfigError { file, line, key: Some(self.key.to_string()), problem: self.problem }
    }
}

impl Config {
    /// The mistake with its file and line, if this config was read from a file.
    pub fn locate(&self, mistake: Mistake) -> ConfigError {
        let origin = self.origin.as_deref();
        mistake.into_error(origin.map(|it| it.file.clone()), origin.map(|it| &*it.text))
    }

    /// Whether the tool has an `http` or a `command`.
    pub fn declares(&self, name: &str) -> bool {
        self.tool(name).is_declared()
    }

    /// The names of the tools that have an `http` or a `command`.
    pub fn declared_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter(|(_, own)| own.is_declared()).map(|(name, _)| &**name)
    }

    pub(super) fn check_declared(&self) -> Result<(), Mistake> {
        self.servers.iter().try_for_each(|(name, server)| server.check(name))?;
        self.tools.iter().try_for_each(|(name, own)| own.check_declaration(name))
    }
}

impl ToolConfig {
    fn is_declared(&self) -> bool {
        self.http.is_some() || self.command.is_some()
    }

    /// The declared tool as it is listed. Unless the owner says, an HTTP method tells whether it writes.
    pub fn declared_tool(&self, name: &str) -> Tool {
        let usual = self.http.as_ref().map(|http| Call::of_request(http.method.as_str(), "").tool);
        let usual = usual.filter(|usual| {
            !usual.is_read_only() || ![self.read_only, self.idempotent].contains(&Some(false))
        });
        Tool {
            input_schema: Some(self.inputs.schema()),
            read_only: self.read_only.or(usual.as_ref().and_then(|usual| usual.read_only)),
            idempotent: self
                .idempotent
                .or(self.read_only.filter(|&it| it))
                .or(usual.and_then(|it| it.idempotent)),
            ..Tool::new(name, self.description.clone().unwrap_or_default())
        }
    }

    /// Every text of the declaration that may name an input or a variable, and where it stands.
    pub fn templates(&self, name: &str) -> Vec<(KeyPath, Template)> {
        let at = KeyPath::of_tool(name);
        let http = self.http.iter().flat_map(|http| http.templates(&at.key("http")));
        http.chain(self.command.iter().flat_map(|command| command.templates(&at.key("command")))).collect()
    }

    /// The inputs that no text of the declaration names.
    pub fn unplaced_inputs(&self) -> Vec<&str> {
        let templates = self.templates("");
        let is_placed =
            |name: &str| templates.iter().any(|(_, template)| template.inputs().any(|it| it == name));
        self.inputs.iter().map(|(name, _)| name).filter(|name| !is_placed(name)).collect()
    }

    /// Checks that the declaration's parts fit together, and that arguments stay data.
    pub fn check_declaration(&self, name: &str) -> Result<(), Mistake> {
        let at = KeyPath::of_tool(name);
        if name.contains('*') {
            return Err(
                at.mistake("a table takes one tool's exact name, with no *; write a table for each tool")
            );
        }
        match (&self.http, &self.command) {
            (Some(_), Some(_)) => {
                return Err(at.key("command").mistake("give `http` or `command`, not both"));
            }
            (Some(http), None) => http.check(&self.inputs, &at.key("http"))?,
            (None, Some(command)) => command.check(&self.inputs, &at.key("command"))?,
            (None, None) if self.inputs.iter().next().is_none() => return Ok(()),
            (None, None) => {
                let problem =
                    "add `http` or `command`; for a server's tool, use `required` or `input_schema`";
                return Err(at.key("inputs").mistake(problem));
            }
        }
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
        if !(1..=128).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(at.mistake("name the tool with 1 to 128 of A-Z, a-z, 0-9, _, - and ."));
        }
        if let Some((input, _)) = self.inputs.iter().find(|(input, _)| !template::is_name(input)) {
            let problem = "name the input with letters, digits, _ and -, and start it with a letter";
            return Err(at.key("inputs").key(input).mistake(problem));
        }
        for (at, template) in self.templates(name) {
            self.check_template(&template).map_err(|problem| at.mistake(problem))?;
        }
        match self.unplaced_inputs().first() {
            Some(input) if !self.http.as_ref().is_some_and(HttpConfig::takes_other_inputs) => {
                Err(at.key("inputs").key(input).mistake(format!(
                    "this input would be ignored; write {{{input}}} where it belongs, or remove it"
                )))
            }
            _ => Ok(()),
        }
    }

    fn check_template(&self, template: &Template) -> Result<(), String> {
        let Some(name) = template.inputs().find(|name| self.inputs.get(name).is_none()) else {
            return Ok(());
        };
        let fix = match closest(name, self.inputs.iter().map(|(name, _)| name)) {
            Some(meant) => format!("did you mean {{{meant}}}?"),
            None => format!(
                r#"add inputs.{name} = "string", or write ${{{name}}} for an environment variable or {{{{{name}}}}} for plain text"#
            ),
        };
        Err(format!("{{{name}}} names no input; {fix}"))
    }
}
