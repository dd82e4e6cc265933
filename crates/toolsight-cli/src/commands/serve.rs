use std::sync::Arc;

use anyhow::ensure;
use clap::Args;
use toolsight::declared::DeclaredServer;
use toolsight::mcp::{Relay, RelayOptions};
use toolsight::{Run, os};

use super::declared::{HOW_TO_DECLARE, locate};
use crate::options::Options;
use crate::output::Exit;

/// Offer the config's HTTP and command tools as an MCP server
#[derive(Debug, Args)]
#[command(after_help = r#"Example:
  toolsight serve --config crm.toml

where crm.toml holds:
  [tools.get_contact]
  description = "Looks up a contact."
  inputs.id = "integer"
  http.url = "https://crm.example.com/contacts/{id}"
  http.headers.Authorization = "Bearer ${CRM_TOKEN}""#)]
pub struct Serve {
    /// The server's name in the history and in its read-back tool
    #[arg(long, default_value = "toolsight")]
    name: String,
    #[command(flatten)]
    options: Options,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve()?);
        ensure!(
            run.options().config.declared_names().next().is_some(),
            "there is nothing to serve; {HOW_TO_DECLARE}"
        );
        let server = DeclaredServer::load(&run, self.name).map_err(|it| locate(it, &self.options.config))?;
        let server = Arc::new(server);
        crate::block_on(async {
            // A task of its own, so that a signal also ends calls that outlast the client's input.
            let (termination, halting) = (os::termination()?, server.clone());
            tokio::spawn(async move {
                termination.await;
                halting.halt();
            });
            let streams = os::standard_streams();
            Relay::serve_streams(run, server.clone(), RelayOptions::default(), streams, server.halted())
                .await?;
            Ok(Exit::Success)
        })
    }
}
