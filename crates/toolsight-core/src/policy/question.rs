//! What a person is asked, when a rule with `ask` would deny a call.

use std::fmt;

use crate::json::RawJson;
use crate::text::visible;
use crate::{Call, Verdict};

/// Whether one call may be made. Its `Display` is the whole question, as plain text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Question {
    /// The name of the tool.
    pub tool: String,
    /// The name of its server, if it has one.
    pub server: Option<String>,
    /// What would be sent, but for the secrets that toolsight hides.
    pub arguments: RawJson,
    /// The names of the rules that ask.
    pub rules: Vec<String>,
    /// What those rules say.
    pub message: String,
}

impl Question {
    /// The question about a call to which rules have given these denials.
    pub fn new(call: &Call, denials: &[Verdict]) -> Self {
        let sentences = denials.iter().flat_map(|denial| denial.message.iter().chain(&denial.warnings));
        Self {
            tool: call.tool.name.clone(),
            server: call.tool.server.clone(),
            arguments: call.arguments.clone(),
            rules: denials.iter().map(|denial| denial.rule.to_string()).collect(),
            message: sentences.map(String::as_str).collect::<Vec<_>>().join(" "),
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.message.split_whitespace().collect::<Vec<_>>().join(" ");
        writeln!(formatter, "toolsight needs your approval for one call. {}", visible(&message))?;
        if let Some(server) = &self.server {
            writeln!(formatter, "Server: {}", visible(server))?;
        }
        write!(formatter, "Tool: {}\nArguments: {}", visible(&self.tool), visible(self.arguments.as_str()))
    }
}
