//! Which calls a run can see. A rule that looks for others would find none, whatever the agent has done.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::requirement::Requirement;
use super::rule::matches_pattern;
use super::shape::value_of;
use crate::{Tool, plain_name};

/// The tools whose calls enter a run's history, each with its server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach(BTreeSet<(String, String)>);

impl Reach {
    /// Adds a server and its tools. For one whose list is not known, `PREFIX*` stands for them, and an
    /// empty name only says that the server is there.
    pub fn add(&mut self, server: &str, tools: impl IntoIterator<Item = String>) {
        self.0.extend(tools.into_iter().map(|tool| (server.to_owned(), tool)));
    }

    /// Adds all of another.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Requirement {
    /// What it looks for in `history`, on a call of `tool`, that is in none of the `reaches`.
    pub(super) fn unseen(&self, tool: &Tool, reaches: [&Reach; 2]) -> Option<String> {
        let own = (tool.server.clone().unwrap_or_default(), tool.name.clone());
        let visible = || [&own].into_iter().chain(reaches.iter().flat_map(|reach| &reach.0));
        let mut servers = self.names.earlier_servers.iter().filter(|name| !name.is_empty());
        if let Some(name) = servers.find(|name| visible().all(|(server, _)| server != *name)) {
            return Some(format!("calls to the server {}", plain_name(name)));
        }
        let mut tools = self.names.earlier_tools.iter();
        if let Some(name) = tools.find(|name| !visible().any(|(_, tool)| matches_pattern(tool, name))) {
            return Some(format!("calls of {}", plain_name(name)));
        }
        let entries = || {
            visible().filter(|(_, tool)| !tool.is_empty()).map(|(server, tool)| match tool.ends_with('*') {
                true => json!({"server": server}),
                false => json!({"server": server, "tool": self.names.respell(tool)}),
            })
        };
        let finds_nothing =
            |looping| !entries().any(|it| self.notices(looping, &value_of(&it.to_string()), Some(tool)));
        self.loops.iter().flatten().any(finds_nothing).then(|| "calls of other tools".to_owned())
    }
}
