use std::ffi::OsString;
use std::sync::Arc;

use clap::Args;
use toolsight::mcp::{ServerCommand, Transport};

/// Which MCP server a command speaks to.
#[derive(Debug, Args)]
pub struct ServerOptions {
    /// The command that starts the server
    #[arg(last = true, value_name = "SERVER")]
    command: Vec<OsString>,
}

impl ServerOptions {
    /// The way to the server, if one was named.
    pub fn transport(&self) -> anyhow::Result<Option<Arc<dyn Transport>>> {
        Ok((!self.command.is_empty()).then(|| Arc::new(ServerCommand::new(&self.command)) as _))
    }
}
