//! An MCP server that the caller names.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::{Error, Result, invalid};
use crate::Secrets;
use crate::mcp::http::ServerUrl;
use crate::mcp::{Client, ServerCommand, Transport};

#[derive(Debug, Deserialize)]
pub(super) struct Server {
    pub prefix: String,
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    env: Vec<(String, String)>,
    directory: Option<PathBuf>,
    url: Option<String>,
    #[serde(default)]
    headers: Vec<(String, String)>,
}

impl Server {
    /// Starts or reaches the server, and adds its credentials to `secrets`.
    pub async fn connect(&self, secrets: &Secrets) -> Result<Client> {
        let transport = self.transport()?;
        transport.add_secrets_to(secrets);
        Client::connect(transport)
            .await
            .map_err(|error| Error::Connection(secrets.redact(&error.0).into_owned()))
    }

    fn transport(&self) -> Result<Arc<dyn Transport>> {
        let Some(url) = &self.url else {
            let env = self.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
            let directory = self.directory.clone();
            return Ok(Arc::new(ServerCommand {
                env,
                directory,
                ..ServerCommand::new(self.command.clone())
            }));
        };
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        Ok(Arc::new(ServerUrl::new(url, &headers, |name| std::env::var(name).ok()).map_err(invalid)?))
    }
}
