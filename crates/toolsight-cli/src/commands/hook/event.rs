//! Events and answers, in the same terms for every host.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;

use toolsight::ingest::hosts::{CodingHost, Ending, HostResult, Output};
use toolsight::{Call, RawJson, Response, Tool};
use toolsight_core::json::Node;

/// A larger file of output is left to the host, which is waiting.
const SAVED_OUTPUT_LIMIT: u64 = 64 << 20;

#[expect(clippy::large_enum_variant, reason = "a process has only one")]
pub enum Event {
    /// A call is about to be made.
    Before(HostCall),
    After(HostCall, Outcome),
    /// These calls are over. Any that had no event of its own ended like this.
    Settled(Vec<(HostCall, Ending)>),
    /// The user has sent these words.
    Prompt(String),
    /// The agent has stopped, with these words.
    TurnEnd(String),
}

/// What we tell the host. Nothing here allows a call or changes its arguments.
pub enum Answer {
    Deny(String),
    /// The host is to put this question to its user.
    Ask(String),
    /// Sentences of ours for the model, beside the result.
    Note(String),
    /// The observation that takes the place of the result.
    View(String),
    WarnUser(String),
}

pub struct HostCall {
    pub host: CodingHost,
    /// The tool's name as the host spells it.
    pub name: String,
    /// The host's id for the call.
    pub id: Option<String>,
    /// The tool as rules and the history know it.
    pub tool: Tool,
    pub is_mcp: bool,
    pub arguments: RawJson,
}

impl HostCall {
    /// Reads a call whose name, arguments and id have these keys. `servers` are MCP servers that it may be for.
    pub fn read(host: CodingHost, event: Node<'_>, keys: [&str; 3], servers: &[&str]) -> Option<Self> {
        let [name, arguments, id] = event.fields(keys);
        let name = name?.as_str()?.into_owned();
        let (tool, server) = host.tool(&name, servers);
        // Some hosts give the arguments as JSON inside a string.
        let arguments =
            arguments.map_or_else(RawJson::empty_object, |it| RawJson::parse_or_string(&it.to_text()));
        Some(Self {
            host,
            id: id.and_then(Node::as_str).map(String::from),
            is_mcp: server.is_some(),
            tool: Tool { server: Some(server.unwrap_or_else(|| host.name().to_owned())), ..tool },
            name,
            arguments,
        })
    }

    pub fn to_call(&self) -> Call {
        Call::new(self.tool.clone(), self.arguments.clone())
    }

    pub fn is_shell(&self) -> bool {
        self.host.is_shell(&self.name)
    }

    /// The command line, if this is a call of the shell.
    pub fn command(&self) -> Option<Cow<'_, str>> {
        self.arguments.node().get_str("command").filter(|_| self.is_shell())
    }

    /// Our view in this many bytes, for a host whose own cut shows the end of an output. A view of a healthy
    /// output may be only its first page, and so lack all that the later steps of a command line have printed.
    pub fn view_unless_end_matters(&self, bytes: usize) -> View {
        let has_steps = self.command().is_some_and(|it| it.trim().contains([';', '\n']) || it.contains("&&"));
        if has_steps { View::OursIfFailed(bytes) } else { View::Ours(bytes) }
    }

    pub fn ending(&self, text: &str, is_error: bool, details: Option<Node<'_>>) -> Ending {
        self.host.read_result(&self.name, self.arguments.node(), HostResult { text, is_error, details })
    }
}

/// How a call ended, and what the model will see of that.
pub struct Outcome {
    pub ending: Ending,
    pub elapsed_ms: Option<f64>,
    pub view: View,
    /// What the host does not show of a failure, and the model is to be told.
    pub unshown: Option<String>,
    /// Whether the host gave no exit code, so that the ending's 0 only stands in for one.
    pub lacks_exit_code: bool,
}

/// Who chooses what the model sees of a command's output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The host, which shows all that we have, or takes no replacement.
    Host,
    /// We, in this many bytes.
    Ours(usize),
    /// The same, but only for a failure, since the host shows more than we may, or calls our view an error.
    OursIfFailed(usize),
    /// The host, and after a failure we say how to read the rest.
    HostAndReadBack,
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        Self { ending, elapsed_ms: None, view: View::Host, unshown: None, lacks_exit_code: false }
    }
}

impl Outcome {
    /// Puts a command's whole output in place of the host's cut of it, if the host has saved it.
    pub fn with_saved_output(mut self, view: View) -> Self {
        if let Ending::Finished(Output { response: Response::Command(output), is_cut, saved_at: Some(path) }) =
            &mut self.ending
            && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= SAVED_OUTPUT_LIMIT)
            && let mut whole = Vec::new()
            && File::open(path).and_then(|file| file.take(SAVED_OUTPUT_LIMIT).read_to_end(&mut whole)).is_ok()
        {
            (output.stdout, *is_cut, self.view) = (whole, false, view);
        }
        self
    }
}
