//! `toolsight audit`.

mod junit;
pub(super) mod markdown;
mod merge;
mod summary;
mod text;
pub(super) mod write;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use toolsight::audit::{self, Progress, Repairs, Report, Servers, Severity};
use toolsight::mcp::ConfiguredServer;
use toolsight::store::Filter;
use toolsight::{Config, Secrets};
use toolsight_core::plain_name;

use super::HOW_TO_DECLARE;
use crate::options::server::ServerOptions;
use crate::options::{ConfigOptions, StoreOptions};
use crate::output::{Exit, even_if_unread};
use crate::{config, terminal};

/// Find the tools that report a failure as a success
#[derive(Debug, Args)]
#[command(after_help = "Only tools that are marked read-only, or named with --tool, are called.
Exits 1 if there is an error-level finding, and 3 if nothing was checked.

Examples:
  toolsight audit -- toolsight demo-server
  toolsight audit --write -- toolsight demo-server    # then: toolsight test
  toolsight audit --history --format markdown")]
#[command(mut_arg("timeout", |option| option.help("How long a silent call may take before it counts as a hang [default: 15]")))]
pub struct Audit {
    /// Call this tool too, although it is not marked read-only. With --history, report only on it
    #[arg(long = "tool", value_name = "NAME", value_delimiter = ',')]
    tools: Vec<String>,
    /// Call only the tools named with --tool
    #[arg(long, requires = "tools")]
    only: bool,
    /// Add the contracts that repair what is found, and regression cases, to the config
    #[arg(long)]
    write: bool,
    /// Report on recorded calls, and call nothing
    #[arg(long, conflicts_with_all = ["write", "command", "url"])]
    history: bool,
    /// The most calls to make
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u64).range(1..))]
    max_calls: u64,
    /// The most time to spend on calls
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    max_time: u64,
    /// How to print
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    server: ServerOptions,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Junit,
}

impl Audit {
    pub fn run(self) -> anyhow::Result<Exit> {
        let file = self.config.path();
        let is_new = self.write && !config::exists(file);
        let mut config = if is_new { self.config.load_without_project()? } else { self.config.load()? };
        // Whoever audits a server has not asked to run the commands of the folder that they are in.
        if self.server.is_named() && !self.config.is_named() {
            let declared: Vec<_> = config.declared_names().map(str::to_owned).collect();
            config.tools.retain(|name, _| !declared.contains(name));
        }
        let config = Arc::new(config);
        let secrets = Secrets::default();
        let (report, repairs) = match self.history {
            true => (self.read_history(&config)?, Repairs::default()),
            false => self.probe(&config, &secrets)?,
        };
        let printed = match self.format {
            Format::Text => text::render(&report, !self.write && !repairs.contracts.is_empty()),
            Format::Json => terminal::json(&serde_json::to_string_pretty(&report)?) + "\n",
            Format::Markdown => markdown::render(&report),
            Format::Junit => junit::render(&report),
        };
        even_if_unread(anstream::stdout().write_all(printed.as_bytes()))?;
        if self.write {
            let server = self.server.is_named().then(|| self.server.to_record(&secrets));
            for line in write::write(file, &config, &repairs, server)? {
                let _ = writeln!(std::io::stderr(), "{}", terminal::line(&line));
            }
        }
        Ok(match (report.count(Severity::Error), report.calls()) {
            (1.., _) => Exit::Negative,
            (0, 0) => Exit::Failure,
            (0, _) => Exit::Success,
        })
    }

    fn read_history(&self, config: &Arc<Config>) -> anyhow::Result<Report> {
        Ok(match self.store.existing()? {
            Some(history) => audit::of_history(&history, &Filter::default(), &self.tools, config)?,
            None => Report { from_history: true, ..Report::default() },
        })
    }

    fn probe(&self, config: &Arc<Config>, secrets: &Secrets) -> anyhow::Result<(Report, Repairs)> {
        ensure!(
            self.server.is_named() || config.offers_tools(),
            "name a server (toolsight audit -- SERVER…), use --history, or {HOW_TO_DECLARE}"
        );
        let audit = audit::Audit {
            config: config.clone(),
            servers: match self.server.transport_for_probes()? {
                Some(transport) => Servers::Given(transport),
                None => Servers::Configured(ConfiguredServer::load_all(config)?),
            },
            secrets: secrets.clone(),
            named: self.tools.clone(),
            only_named: self.only,
            history: self.store.if_any(),
            max_calls: self.max_calls,
            max_time: Duration::from_secs(self.max_time),
        };
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}")?);
        let show = |Progress { done, total, tool }: Progress<'_>| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(plain_name(tool));
        };
        let auditing =
            async { audit.run(show).await.map_err(|error| anyhow!(terminal::block(&error.to_string()))) };
        let outcome = crate::block_on_or_stop(auditing, "interrupted");
        bar.finish_and_clear();
        outcome
    }
}
