use std::sync::Arc;

use anyhow::ensure;
use clap::Args;
use toolsight::Run;
use toolsight::backends::declared::DeclaredTools;
use toolsight::mcp::{ConfiguredServer, Served};

use super::HOW_TO_DECLARE;
use crate::options::Options;
use crate::options::listen::ListenOptions;
use crate::options::results::ResultOptions;
use crate::output::Exit;

/// Offer the config's servers, and its HTTP and command tools, as one MCP server
#[derive(Debug, Args)]
#[command(after_help = r#"Examples:
  toolsight serve --config crm.toml
  toolsight serve --config crm.toml --listen 8080

where crm.toml holds servers, tools or both:
  [servers.files]
  command = ["npx", "-y", "@modelcontextprotocol/server-filesystem", "notes"]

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
    results: ResultOptions,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    listen: ListenOptions,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve_as(self.listen.started_by())?);
        let config = &run.options().config;
        ensure!(
            config.offers_tools(),
            "there is nothing to serve; add a [servers.NAME], or {HOW_TO_DECLARE}"
        );
        let tools = Arc::new(DeclaredTools::load(&run)?);
        let served = Served::Tools(tools.clone(), ConfiguredServer::load_all(config)?);
        let options = self.results.for_relay(Some(self.name));
        self.listen.serve(run.options().clone(), served, options, move || tools.halt())
    }
}
