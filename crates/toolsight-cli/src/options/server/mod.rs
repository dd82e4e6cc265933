mod recorded;

use std::ffi::OsString;
use std::sync::Arc;

use clap::Args;
use toolsight::mcp::http::ServerUrl;
use toolsight::mcp::{ServerCommand, Transport};

use super::listen::TOKEN_VARIABLE;

/// Which MCP server a command speaks to.
#[derive(Debug, Args)]
pub struct ServerOptions {
    /// The URL of a remote server, in place of a command
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    url: Option<String>,
    /// A header for the remote server. ${VAR} in it is taken from the environment
    #[arg(long = "header", value_name = "'NAME: VALUE'", requires = "url", conflicts_with = "command")]
    headers: Vec<String>,
    /// The command that starts the server
    #[arg(last = true, value_name = "SERVER")]
    command: Vec<OsString>,
}

impl ServerOptions {
    /// The way to the server, if one was named.
    pub fn transport(&self) -> anyhow::Result<Option<Arc<dyn Transport>>> {
        self.transport_with(&[], Vec::new())
    }

    /// The same, with a header for each variable in `header_env`, and for a command that does not get `hidden_env`.
    pub fn transport_with(
        &self,
        header_env: &[String],
        hidden_env: Vec<OsString>,
    ) -> anyhow::Result<Option<Arc<dyn Transport>>> {
        if let Some(url) = &self.url {
            let more = header_env.iter().map(|name| format!("{name}: ${{{name}:-}}"));
            let headers: Vec<_> = self.headers.iter().cloned().chain(more).collect();
            return Ok(Some(Arc::new(ServerUrl::new(url, &headers, |name| std::env::var(name).ok())?)));
        }
        // The token of our own clients is not the server's to know.
        let env = std::env::var_os(TOKEN_VARIABLE).map(|_| (TOKEN_VARIABLE.into(), OsString::new()));
        let command =
            ServerCommand { env: Vec::from_iter(env), hidden_env, ..ServerCommand::new(&self.command) };
        Ok((!self.command.is_empty()).then(|| Arc::new(command) as _))
    }
}
