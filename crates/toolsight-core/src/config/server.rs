//! A `[servers.NAME]` table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::declared::{KeyPath, Mistake};
use crate::{Basis, Effect, Status, Tool, Verdict, plain_name};

/// An MCP server, given by `command` or by `url`. ${VAR} in a value is taken from the environment.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// The program that starts it, and its arguments.
    pub command: Vec<String>,
    /// Environment variables for `command`, on top of our own.
    pub env: BTreeMap<String, String>,
    /// The working directory of `command`.
    pub directory: Option<String>,
    /// The address of a remote server.
    pub url: Option<String>,
    /// Headers for `url`.
    pub headers: BTreeMap<String, String>,
    /// What stands before the names of its tools and prompts. The default is its name and `_`.
    pub prefix: Option<String>,
}

impl ServerConfig {
    /// What stands before the names of the tools of the server `name`.
    pub fn prefix_for(&self, name: &str) -> String {
        self.prefix.clone().unwrap_or_else(|| format!("{name}_"))
    }

    /// Checks that the table's keys fit together.
    pub fn check(&self, name: &str) -> Result<(), Mistake> {
        let at = KeyPath::of_server(name);
        let is_plain = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let (key, problem) = match (self.command.is_empty(), self.url.is_none()) {
            _ if name.is_empty() || !is_plain(name) => {
                return Err(at.mistake("name the server with A-Z, a-z, 0-9, _ and -"));
            }
            (true, true) => return Err(at.mistake(r#"add `command = ["program", "argument"]`, or `url`"#)),
            (false, false) => ("url", "give `command` or `url`, not both"),
            (false, _) if !self.headers.is_empty() => ("headers", "a command takes `env`, and no headers"),
            (true, _) if !self.env.is_empty() => ("env", "a URL takes `headers`, and no variables"),
            (true, _) if self.directory.is_some() => ("directory", "only a command has a directory"),
            _ if !is_plain(&self.prefix_for(name)) => ("prefix", "write it with A-Z, a-z, 0-9, _ and -"),
            _ => return Ok(()),
        };
        Err(at.key(key).mistake(problem))
    }
}

impl Config {
    /// The name of the server that a tool of this name would belong to: the one with the longest prefix of it.
    pub fn server_of(&self, tool: &str) -> Option<&str> {
        let prefixes = self.servers.iter().rev().map(|(name, server)| (name, server.prefix_for(name)));
        let fitting = prefixes.filter(|(_, prefix)| tool.starts_with(prefix) && !self.declares(tool));
        fitting.max_by_key(|(_, prefix)| prefix.len()).map(|(name, _)| &**name)
    }

    /// The denial of a call whose tool a rule names without its server's prefix. That rule would never apply.
    pub fn deny_for_missing_prefix(&self, tool: &Tool) -> Option<Verdict> {
        let (server, table) = self.servers.get_key_value(tool.server.as_deref()?)?;
        let own_name = tool.name.strip_prefix(&table.prefix_for(server))?;
        if self.declares(own_name) || self.server_of(own_name).is_some() {
            return None;
        }
        let unprefixed = Tool { name: own_name.into(), ..tool.clone() };
        let (place, rule) = self.rules.iter().enumerate().find(|(_, rule)| {
            let mut lists = [&rule.tool].into_iter().chain(&rule.except);
            rule.is_for(&unprefixed) && !lists.any(|names| names.has(&tool.name))
        })?;
        let (name, own_name) = (plain_name(&tool.name), plain_name(own_name));
        let denial = Verdict::new(Status::Denied, Basis::Contract, rule.label(place))
            .with_effect(Effect::None)
            .with_message(format!(
                "{name} was not called: a rule is for {own_name}, without its server's prefix."
            ))
            .with_next(format!(
                "tell the user to add {name} to that rule's `tool` or `except` in toolsight's config."
            ));
        Some(denial)
    }

    /// Whether it declares a tool or a server.
    pub fn offers_tools(&self) -> bool {
        !self.servers.is_empty() || self.declared_names().next().is_some()
    }
}
