//! The agent-level cases of `toolsight test`.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::Args;
use toolsight::RunOptions;
use toolsight::agent::{Agent, CaseReport, Ending};
use toolsight_core::config::{Case, Config};
use toolsight_core::quoted;

use super::Checked;
use crate::options::agent::{self, AgentOptions};
use crate::options::server::ServerOptions;
use crate::terminal;

#[derive(Debug, Args)]
pub struct CaseOptions {
    /// Leave out the agent's cases, which need a model
    #[arg(long)]
    no_cases: bool,
    #[command(flatten)]
    agent: AgentOptions,
}

impl CaseOptions {
    /// Runs each case in a run of its own, which is kept out of the history.
    pub(super) fn run(&self, config: &Config, server: &ServerOptions) -> anyhow::Result<Vec<Checked>> {
        if config.cases.is_empty() {
            return Ok(Vec::new());
        }
        if self.no_cases {
            writeln!(io::stdout(), "note  the agent's cases were not run")?;
            return Ok(Vec::new());
        }
        let agent = self.agent.resolve().context("the config's cases need a model, or --no-cases")?;
        let work = async {
            let mut checked = Vec::new();
            for case in &config.cases {
                checked.push(run_case(&agent, case, config, server).await?);
            }
            Ok(checked)
        };
        crate::block_on_or_stop(work, "interrupted")
    }
}

async fn run_case(
    agent: &Agent,
    case: &Case,
    config: &Config,
    server: &ServerOptions,
) -> anyhow::Result<Checked> {
    let options = RunOptions { config: Arc::new(config.clone()), ..RunOptions::default() };
    let toolbox = agent::toolbox(agent, options, server.transport()?).await?;
    let CaseReport { failures, report } = agent.run_case(case, &toolbox).await;
    toolbox.close().await;
    // That says nothing of the agent, and every other case would meet it too.
    if let Ending::ModelFailed(reason) = &report.ending {
        bail!("{}", terminal::line(reason));
    }
    let answer = report.answer.map(|answer| format!("\n      answer: {}", terminal::line(&answer)));
    Ok(Checked {
        name: format!("case {}", quoted(case.name.as_ref().unwrap_or(&case.task))),
        failure: (!failures.is_empty())
            .then(|| terminal::line(&failures.join(" ")) + &answer.unwrap_or_default()),
    })
}
