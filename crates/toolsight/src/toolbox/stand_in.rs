//! Fixed responses in place of tools, for test cases.

use toolsight_core::json::RawJson;
use toolsight_core::{Response, Tool};

use super::entry::Entry;
use super::function::Function;
use super::{Outcome, Toolbox};

impl Toolbox {
    /// Makes the tool of this name answer `response`, through the same call path. A tool that is here
    /// already keeps its own definition.
    pub(crate) fn stand_in(&mut self, tool: Tool, response: Response) {
        let source = Function::blocking(move |_: RawJson| Ok(Outcome::raw(response.clone())));
        match self.entries.iter_mut().find(|entry| entry.tool.name == tool.name) {
            Some(entry) => *entry = Entry::new(entry.tool.clone(), source),
            None => self.entries.push(Entry::new(tool, source)),
        }
    }
}
