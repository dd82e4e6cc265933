use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use serde_json::json;
use toolsight::{Call, Run, Tool, read_back};

use crate::hosts::with_working_command;
use crate::options::{Options, unused};
use crate::output::{Exit, Format};

/// Page, search or query a stored result
#[derive(Debug, Args)]
#[command(after_help = "Examples:
  toolsight read ID --from 200 --count 50
  toolsight read ID.stderr --grep 'error|refused' --context 3
  toolsight read ID --jq 'map(.amount) | add'
  toolsight read ID --out result.json")]
#[command(mut_args(unused(&["no_validate", "run", "host_run"])))]
pub struct Read {
    /// The id that an observation gave, perhaps with a part such as .stderr
    id: String,
    /// The item, row or line to start at, counted from 1
    #[arg(long, value_name = "N")]
    from: Option<u64>,
    /// The most items, rows, lines or matches to show
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Show only what matches this regular expression; lower case matches any case
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    grep: Option<String>,
    /// With --grep, also show this many lines, rows or items on each side of a match
    #[arg(long, short = 'C', value_name = "N", requires = "grep")]
    context: Option<u64>,
    /// Run a jq filter; `.` is the JSON, or an array of values, row objects or lines
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    jq: Option<String>,
    /// Print the original bytes and nothing else
    #[arg(long, conflicts_with_all = ["from", "count", "grep", "jq", "format"])]
    raw: bool,
    /// Write the original bytes to a file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "count", "grep", "jq", "format"])]
    out: Option<PathBuf>,
    /// How to print [default: text]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    options: Options,
}

impl Read {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve()?);
        let arguments = json!({
            "id": self.id, "from": self.from, "count": self.count,
            "grep": self.grep, "context": self.context, "jq": self.jq,
        });
        let call = Call::new(Tool::named(read_back::COMMAND_NAME), arguments);
        if !self.raw && self.out.is_none() {
            let mut observation = crate::block_on(async { Ok(read_back::answer(&run, call).await) })?;
            let text = with_working_command(&observation.text, run.options().store.as_deref(), true);
            if run.options().config.for_tool(read_back::COMMAND_NAME).budget.holds(&text) {
                observation.text = text;
            }
            return Ok(self.format.unwrap_or_default().print(&observation)?);
        }
        match (crate::block_on(async { Ok(read_back::original(&run, call).await) })?, self.out) {
            (Ok(bytes), Some(file)) => {
                std::fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
            }
            (Ok(bytes), None) => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())?,
            // Whatever reads our output would take the observation for the data.
            (Err(observation), _) => {
                writeln!(io::stderr(), "{}", observation.text)?;
                return Ok(observation.status.into());
            }
        }
        Ok(Exit::Success)
    }
}

/// Run one jq filter for `read`, in a process of its own
#[derive(Debug, Args)]
pub struct JqWorker;

impl JqWorker {
    pub fn run(self) -> ! {
        std::process::exit(read_back::worker::main().into())
    }
}
