use std::ffi::OsString;

use anyhow::Context;
use clap::Args;
use toolsight::{Mode, RunOptions};

use crate::options::Options;
use crate::options::listen::ListenOptions;
use crate::options::results::ResultOptions;
use crate::options::server::ServerOptions;
use crate::output::Exit;

/// Be an MCP server's stand-in, with honest results
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  toolsight wrap -- npx -y @modelcontextprotocol/server-filesystem ~/notes\n  \
    toolsight wrap --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${TOKEN}'\n  \
    toolsight wrap --listen 8080 -- toolsight demo-server"
)]
pub struct Wrap {
    /// The server's name in the history and in its read-back tool [default: the name that it gives]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    results: ResultOptions,
    /// Judge and log, but pass results on unchanged
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    server: ServerOptions,
    /// A header for the remote server, whose value is in the variable of the same name
    #[arg(long, value_name = "NAME", requires = "url")]
    header_env: Vec<String>,
    /// Variables that the server does not inherit
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    hide_env: Vec<OsString>,
    /// The keys that `install` has replaced in a remote entry, for `uninstall` to read
    #[arg(long = "replaces", hide = true)]
    _replaces: Option<String>,
    #[command(flatten)]
    listen: ListenOptions,
}

impl Wrap {
    pub fn run(self) -> anyhow::Result<Exit> {
        let transport = self
            .server
            .transport_with(&self.header_env, self.hide_env)?
            .context("name the server: toolsight wrap -- SERVER…, or toolsight wrap --url URL")?;
        let mode = if self.dry_run { Mode::DryRun } else { Mode::Active };
        let run = RunOptions { mode, ..self.options.resolve_as(self.listen.started_by())? };
        let options = self.results.for_relay(self.name);
        self.listen.serve(run, transport.into(), options, || {})
    }
}
