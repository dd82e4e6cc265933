use anyhow::Context;
use clap::Args;
use toolsight::mcp::{Relay, RelayOptions};
use toolsight::{Run, RunOptions, os};

use crate::options::Options;
use crate::options::server::ServerOptions;
use crate::output::Exit;

/// Be an MCP server's stand-in, with honest results
#[derive(Debug, Args)]
#[command(
    after_help = "Example:\n  toolsight wrap -- npx -y @modelcontextprotocol/server-filesystem ~/notes"
)]
pub struct Wrap {
    /// The server's name in the history and in its read-back tool [default: the name that it gives]
    #[arg(long)]
    name: Option<String>,
    /// Keep outputSchema and structuredContent, for programs that read them
    #[arg(long)]
    keep_structured: bool,
    /// Judge and log, but pass results on unchanged
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    server: ServerOptions,
}

impl Wrap {
    pub fn run(self) -> anyhow::Result<Exit> {
        let transport = self.server.transport()?.context("name the server: toolsight wrap -- SERVER…")?;
        let run = Run::new(RunOptions { dry_run: self.dry_run, ..self.options.resolve()? });
        let options = RelayOptions { name: self.name, keep_structured: self.keep_structured };
        crate::block_on(async {
            Relay::serve_streams(run, transport, options, os::standard_streams(), os::termination()?).await?;
            Ok(Exit::Success)
        })
    }
}
