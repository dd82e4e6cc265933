use std::io::{self, Read, Write};
use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use serde_json::json;
use toolsight::{Call, Observation, Response, Run, Status, Tool};
use toolsight_core::fit::Budget;
use toolsight_core::json::{Node, RawJson};
use toolsight_core::{CommandOutput, HttpResponse};

use crate::config::StartedBy;
use crate::options::{Options, unused};
use crate::output::Exit;
use crate::terminal::remark;

/// The host waits for us, so a larger event is passed over.
const EVENT_LIMIT: u64 = 8 << 20;

/// Record and judge a result of a host's built-in tool (`install --hook` sets this up)
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  toolsight hook --from claude-code < event.json")]
#[command(mut_args(unused(&["budget", "timeout", "no_validate"])))]
pub struct Hook {
    /// The host that sends the event on stdin
    #[arg(long, value_name = "HOST", default_value = "claude-code", value_parser = ["claude-code"])]
    from: String,
    #[command(flatten)]
    options: Options,
}

/// A built-in tool's result, and when our verdict on it is news to the model.
struct Builtin {
    response: Response,
    is_news: fn(Status) -> bool,
}

impl Hook {
    /// Always succeeds: an exit code would show as the tool's own trouble, or block the host.
    pub fn run(self) -> anyhow::Result<Exit> {
        if let Err(error) = self.observe() {
            remark(format_args!("this result was not recorded: {error:#}"));
        }
        Ok(Exit::Success)
    }

    fn observe(&self) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        io::stdin().take(EVENT_LIMIT).read_to_end(&mut bytes)?;
        let rest = io::copy(&mut io::stdin(), &mut io::sink())?;
        anyhow::ensure!(rest == 0, "the event is over the limit of {} MiB", EVENT_LIMIT >> 20);
        let text = String::from_utf8_lossy(&bytes);
        let event = Node::parse(text.trim_start_matches('\u{feff}')).context("the event is not JSON")?;
        let name = event.get_str("tool_name").context("the event names no tool")?;
        let Some(Builtin { response, is_news }) = builtin(&name, event) else { return Ok(()) };

        // The model gets the host's own result, so nothing is cut and the record says so.
        let mut options = self.options.resolve_as(StartedBy::Host)?;
        Arc::make_mut(&mut options.config).budget = Some(Budget::Unlimited);
        options.mode = toolsight::Mode::DryRun;
        let run = Run::new(options);
        run.name_server(&self.from);
        let is_read = matches!(&*name, "WebFetch" | "WebSearch" | "Grep" | "Glob" | "Read");
        let tool = Tool { read_only: is_read.then_some(true), ..Tool::named(name) };
        let arguments = RawJson::parse(event.get("tool_input").map_or("{}", Node::raw))?;
        let observation = run.observe(Call::new(tool, arguments), response).observation;
        if is_news(observation.status) {
            let event_name = event.get_str("hook_event_name").unwrap_or("PostToolUse".into());
            let output = json!({"hookEventName": event_name, "additionalContext": advice(&observation)});
            writeln!(io::stdout(), "{}", json!({ "hookSpecificOutput": output }))?;
        }
        Ok(())
    }
}

/// `None` for what is no finished result of a built-in tool. MCP tools are `wrap`'s to judge.
fn builtin(name: &str, event: Node<'_>) -> Option<Builtin> {
    let [input, result, error] = event.fields(["tool_input", "tool_response", "error"]);
    let text = |node: Option<Node<'_>>, key| Some(node?.get_str(key)?.into_owned());
    let is_set = |node: Option<Node<'_>>, key| node.and_then(|it| it.get(key)?.as_bool()) == Some(true);
    let is_unfinished = is_set(Some(event), "is_interrupt")
        || is_set(result, "interrupted")
        || text(result, "backgroundTaskId").is_some();
    if name.starts_with("mcp__") || is_unfinished || is_set(result, "isImage") {
        return None;
    }
    let command = |exit_code, stdout: String, stderr: String| {
        let shell = if name == "PowerShell" { "pwsh" } else { "bash" };
        Response::Command(CommandOutput {
            argv: vec![shell.to_owned(), "-c".to_owned(), text(input, "command").unwrap_or_default()],
            exit_code: Some(exit_code),
            stdout: stdout.into_bytes(),
            stderr: stderr.into_bytes(),
            ..CommandOutput::default()
        })
    };
    if let Some(error) = error.and_then(Node::as_str) {
        let (first, output) = error.split_once('\n').unwrap_or((&error, ""));
        let response = match first.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok()) {
            Some(code) => command(code, String::new(), output.to_owned()),
            None => {
                let result = json!({"isError": true, "content": [{"type": "text", "text": error}]});
                Response::Mcp(result.to_string())
            }
        };
        // The model knows that it failed, but perhaps not that trying again at once is useless.
        let is_news = |status: Status| status.is_transient() || status == Status::Unauthorized;
        return Some(Builtin { response, is_news });
    }
    let is_hidden_failure = |status: Status| !status.is_ok();
    let code = result?.get("code").and_then(Node::as_u64).and_then(|code| u16::try_from(code).ok());
    Some(match (name, text(result, "stdout"), code) {
        // With an interpretation, the exit code was not 0, and the host has explained it.
        ("Bash" | "PowerShell", Some(stdout), _) if text(result, "returnCodeInterpretation").is_none() => {
            let response = command(0, stdout, text(result, "stderr").unwrap_or_default());
            Builtin { response, is_news: is_hidden_failure }
        }
        ("WebFetch", _, Some(status @ (200..300 | 400..))) => {
            let response = Response::Http(HttpResponse {
                method: "GET".to_owned(),
                url: text(input, "url").unwrap_or_default(),
                status,
                body: text(result, "result").unwrap_or_default().into_bytes(),
                ..HttpResponse::default()
            });
            Builtin { response, is_news: is_hidden_failure }
        }
        _ => Builtin { response: Response::Text(result?.to_text().into_owned()), is_news: |_| false },
    })
}

/// The host shows this outside the tool's result, so it holds our sentences and none of the data.
fn advice(observation: &Observation) -> String {
    let status = format!("toolsight reads this result as {}.", observation.status);
    // "Bash was refused access" would read as the host's own permission check.
    let message = observation.message.as_ref().map(|message| match message.split_once(' ') {
        Some(("Bash" | "PowerShell", rest)) => format!("The command {rest}"),
        _ => message.clone(),
    });
    let next = observation.next.as_ref().map(|next| format!("Next: {next}"));
    [Some(status), message, next].into_iter().flatten().collect::<Vec<_>>().join(" ")
}
