use std::io::{self, Write};

use anyhow::ensure;
use clap::Args;
use toolsight::agent::{Ending, Report, Step};

use crate::options::agent::{self, AgentOptions};
use crate::options::server::ServerOptions;
use crate::options::{Options, approval};
use crate::output::{Exit, Format};
use crate::terminal;

/// How much of a long step is printed. The history has all of it.
const SHOWN_LINES: usize = 12;
const SHOWN_CHARACTERS: usize = 300;

/// Let a model work on a task with your tools, and check what it says
#[derive(Debug, Args)]
#[command(
    after_help = "Steps go to stderr, and the answer to stdout. The exit code is 1 if the answer fails a \
    check, and 3 if there is no whole answer.\n\n\
    Example:\n  toolsight agent \"How many orders are there?\" --model ollama:qwen3 -- toolsight demo-server"
)]
pub struct RunAgent {
    /// What to do
    task: String,
    /// How to print the outcome: the answer, or the whole run as JSON
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    agent: AgentOptions,
}

impl RunAgent {
    pub fn run(self) -> anyhow::Result<Exit> {
        ensure!(!self.task.trim().is_empty(), "the task is empty; say what the agent should do");
        let agent = self.agent.resolve()?;
        let options = self.options.resolve()?;
        let server = self.server.transport()?;
        ensure!(
            server.is_some() || options.config.offers_tools(),
            "the agent has no tools; name a server (toolsight agent TASK -- SERVER…), or declare tools or servers in toolsight.toml"
        );
        let work = async {
            let mut toolbox = agent::toolbox(&agent, options, server).await?;
            toolbox.set_approver(approval::at_terminal());
            let report = agent.run(&self.task, &toolbox, print_step).await;
            toolbox.close().await;
            Ok(report)
        };
        let report =
            crate::block_on_or_stop(work, "interrupted; a call that was under way may have taken effect")?;
        print_report(&report, self.format)
    }
}

fn print_step(step: Step<'_>) {
    let (label, text) = match step {
        Step::Thought(text) => ("think", text.to_owned()),
        Step::Note(note) => ("note", note.to_string()),
        Step::Call { tool, arguments } => ("call", format!("{tool} {arguments}")),
        Step::Observation(observation) => ("observe", observation.text.clone()),
        Step::FailedCheck(finding) => ("check", finding.to_string()),
        Step::Notice(text) => ("notice", text.to_owned()),
        _ => return,
    };
    let mut out = io::stderr().lock();
    for (index, line) in terminal::block(&text).lines().take(SHOWN_LINES).enumerate() {
        let start: String = line.chars().take(SHOWN_CHARACTERS).collect();
        let more = if start.len() < line.len() { "…" } else { "" };
        let _ = writeln!(out, "{:8}{start}{more}", if index == 0 { label } else { "" });
    }
    if let hidden @ 1.. = text.lines().count().saturating_sub(SHOWN_LINES) {
        let _ = writeln!(out, "{:8}… and {hidden} more lines", "");
    }
}

fn print_report(report: &Report, format: Format) -> anyhow::Result<Exit> {
    let mut out = io::stdout().lock();
    if format == Format::Json {
        writeln!(out, "{}", terminal::json(&serde_json::to_string(report)?))?;
    } else if let Some(answer) = &report.answer {
        writeln!(out, "{}", terminal::block(answer))?;
        // On stdout, so that whoever gets the answer gets the doubts too.
        if !report.findings.is_empty() {
            writeln!(out, "\nThis answer failed a check:")?;
        }
        report.findings.iter().try_for_each(|finding| writeln!(out, "- {finding}"))?;
    }
    for end in &report.loose_ends {
        writeln!(io::stderr(), "{:8}{}", "open", terminal::line(&end.message))?;
    }
    let fix = match report.ending {
        Ending::Answered => {
            return Ok(if report.findings.is_empty() { Exit::Success } else { Exit::Negative });
        }
        Ending::StepLimit => "; raise --max-steps",
        Ending::TokenLimit => "; raise --max-tokens",
        Ending::AnswerCut => "; ask for less, or raise --max-tokens or --context",
        Ending::ContextFull => "; use fewer tools, or a model with a larger context",
        _ => "",
    };
    writeln!(io::stderr(), "toolsight: {}{fix}", terminal::block(&report.ending.to_string()))?;
    Ok(Exit::Failure)
}
