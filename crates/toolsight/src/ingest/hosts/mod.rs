//! What coding-agent hosts do to a tool's name and result, undone. Hooks and transcripts both need it.

mod claude_code;
mod codex;
mod gemini;
mod opencode;

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::json;
use toolsight_core::json::Node;
use toolsight_core::{CommandOutput, Response, Tool};

use crate::pipeline::canonical;
use crate::store::derived_id;

/// The warning on a result that [is cut](Output::is_cut). Reading back repeats it.
pub const DROPPED_BY_HOST: &str =
    "The host dropped part of this output. That part is not counted, and cannot be read back.";

/// A coding agent whose calls we read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodingHost {
    ClaudeCode,
    Codex,
    Gemini,
    OpenCode,
    Cursor,
    Copilot,
}

/// A tool's result as a host keeps it.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostResult<'a> {
    /// What the model is shown, with the host's notices.
    pub text: &'a str,
    /// Whether the host calls it an error.
    pub is_error: bool,
    /// The host's own record beside the text: Claude Code's `toolUseResult`, Codex's completed item, or
    /// OpenCode's `metadata`.
    pub details: Option<Node<'a>>,
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Finished(Output),
    /// It goes on in the background, or was interrupted, so this is not its result.
    Unfinished,
    /// The user, the host or a hook refused it, and it never ran.
    Refused,
}

/// What the tool itself gave, as far as the host has kept it.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub response: Response,
    /// Whether the host has left part of it out.
    pub is_cut: bool,
    /// The file in which the host's own record says that it saved all of it.
    pub saved_at: Option<PathBuf>,
}

impl CodingHost {
    pub const ALL: [Self; 6] =
        [Self::ClaudeCode, Self::Codex, Self::Gemini, Self::OpenCode, Self::Cursor, Self::Copilot];

    /// Its name after `--host`, in the ids of its runs, and as the server of its built-in tools.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    /// The id of a conversation's run.
    pub fn run_id(self, conversation: &str) -> String {
        format!("{}:{conversation}", self.name())
    }

    /// The tool that the host calls by this name, and its MCP server unless it is built in. An MCP tool has the
    /// name that its server gave it. `servers` tell where a server's name ends; without them that is a guess.
    pub fn tool(self, name: &str, servers: &[&str]) -> (Tool, Option<String>) {
        let listed = |name| servers.iter().filter_map(|it| split_after(name, it)).max_by_key(|it| it.0.len());
        let joined = |name| listed(name).or_else(|| str::split_once(name, '_'));
        let parts = match self {
            Self::ClaudeCode | Self::Codex => name.strip_prefix("mcp__").and_then(|it| it.split_once("__")),
            Self::Gemini => name.strip_prefix("mcp_").and_then(joined),
            Self::OpenCode if opencode::JOINED_BUILT_INS.contains(&name) => None,
            Self::OpenCode => joined(name),
            Self::Cursor => name.strip_prefix("MCP:").map(|it| it.split_once(':').unwrap_or(("mcp", it))),
            Self::Copilot => name.rsplit_once('-'),
        };
        match parts {
            Some((server, tool)) => (Tool::named(tool), Some(server.to_owned())),
            None => {
                let only_reads = self.reading_tools().split(' ').any(|it| it == name);
                (Tool { read_only: only_reads.then_some(true), ..Tool::named(name) }, None)
            }
        }
    }

    /// The built-in tools that change nothing outside the conversation.
    fn reading_tools(self) -> &'static str {
        match self {
            Self::ClaudeCode => {
                "Read Grep Glob LSP WebFetch WebSearch ToolSearch Skill TodoWrite TaskCreate TaskGet TaskList \
                 TaskOutput TaskUpdate AskUserQuestion EnterPlanMode ExitPlanMode ListMcpResourcesTool \
                 ReadMcpResourceTool"
            }
            Self::Codex => {
                "view_image update_plan tool_search web_search request_user_input list_mcp_resources \
                 list_mcp_resource_templates read_mcp_resource"
            }
            Self::Gemini => {
                "read_file read_many_files list_directory glob grep_search search_file_content web_fetch \
                 google_web_search write_todos ask_user activate_skill get_internal_docs update_topic"
            }
            Self::OpenCode => {
                "read glob grep list lsp webfetch websearch codesearch skill todoread todowrite question invalid"
            }
            Self::Cursor => "Read Grep",
            Self::Copilot => "view grep rg glob web_fetch web_search ask_user update_todo",
        }
    }

    /// Whether the host's tool of this name runs a command line.
    pub fn is_shell(self, name: &str) -> bool {
        match self {
            Self::ClaudeCode => matches!(name, "Bash" | "PowerShell"),
            Self::Codex => {
                matches!(name, "Bash" | "exec_command" | "shell" | "shell_command" | "local_shell")
            }
            Self::Gemini => name == "run_shell_command",
            Self::OpenCode | Self::Copilot => matches!(name, "bash" | "shell" | "powershell"),
            Self::Cursor => name == "Shell",
        }
    }

    /// Takes the host's own words out of a result of the tool that it calls `name`.
    pub fn read_result(self, name: &str, arguments: Node<'_>, result: HostResult<'_>) -> Ending {
        let call = HostCall { name, arguments, is_shell: self.is_shell(name) };
        match self {
            Self::ClaudeCode => claude_code::read(call, result),
            Self::Codex => codex::read(call, result),
            Self::Gemini => gemini::read(call, result),
            Self::OpenCode => opencode::read(call, result),
            Self::Cursor | Self::Copilot => {
                let code = result.details.and_then(|it| it.get("exitCode")?.to_integer());
                call.response(code.filter(|_| call.is_shell), result.text, result.is_error).into()
            }
        }
    }
}

/// The id in the history of the call to which the host gave `call_id`. Whoever records the call finds the same.
pub fn record_id(run: &str, call_id: &str) -> String {
    derived_id(&[run, call_id])
}

/// The same for Gemini CLI and Copilot CLI, which tell hooks no id. `earlier` counts the calls before it in the
/// run that had this name and these arguments.
pub fn counted_record_id(run: &str, name: &str, arguments: Node<'_>, earlier: usize) -> String {
    derived_id(&[run, name, &canonical(arguments), &earlier.to_string()])
}

/// The texts of a list of content blocks, or of one, or a string itself.
pub fn text_of(content: Node<'_>) -> Cow<'_, str> {
    content.as_str().or_else(|| content.get_str("text")).unwrap_or_else(|| {
        let texts = content.items().filter_map(|block| block.as_str().or_else(|| block.get_str("text")));
        texts.collect::<Vec<_>>().join("\n").into()
    })
}

fn split_after<'a>(name: &'a str, server: &str) -> Option<(&'a str, &'a str)> {
    Some((name.get(..server.len())?, name.strip_prefix(server)?.strip_prefix('_')?))
}

#[derive(Clone, Copy)]
struct HostCall<'a> {
    name: &'a str,
    arguments: Node<'a>,
    is_shell: bool,
}

impl HostCall<'_> {
    /// A command if its exit code is known, and otherwise data or an error.
    fn response(self, exit_code: Option<i32>, text: &str, is_error: bool) -> Response {
        match exit_code {
            Some(code) => self.command(code, text, ""),
            None if is_error => Response::Mcp(
                json!({"isError": true, "content": [{"type": "text", "text": text}]}).to_string(),
            ),
            None => Response::Text(text.to_owned()),
        }
    }

    /// Hosts join a command's two streams, so `stdout` mostly holds both.
    fn command(self, exit_code: i32, stdout: &str, stderr: &str) -> Response {
        let shell = if self.name.eq_ignore_ascii_case("powershell") { "pwsh" } else { "bash" };
        let line = self.arguments.get("command").or_else(|| self.arguments.get("cmd"));
        let argv = match line.and_then(Node::as_str) {
            Some(line) => vec![shell.to_owned(), "-c".to_owned(), line.into_owned()],
            None => line.into_iter().flat_map(Node::items).map(|word| word.to_text().into_owned()).collect(),
        };
        Response::Command(CommandOutput {
            argv,
            exit_code: Some(exit_code),
            stdout: stdout.into(),
            stderr: stderr.into(),
            ..CommandOutput::default()
        })
    }
}

impl From<Response> for Ending {
    fn from(response: Response) -> Self {
        Self::Finished(Output { response, is_cut: false, saved_at: None })
    }
}

/// The text before a last element with this tag, or all of it.
fn before_last_element<'a>(text: &'a str, tag: &str) -> &'a str {
    let open = text.trim_end().strip_suffix(&format!("</{tag}>"));
    open.and_then(|it| it.rsplit_once(&format!("<{tag}>"))).map_or(text, |(before, _)| before.trim_end())
}
