use std::sync::Arc;

use anyhow::ensure;
use clap::Args;
use toolsight::Run;
use toolsight::backends::declared::DeclaredTools;
use toolsight::mcp::{RelayOptions, Served};

use super::HOW_TO_DECLARE;
use crate::options::Options;
use crate::options::listen::ListenOptions;
use crate::output::Exit;

/// Offer the config's HTTP and command tools as an MCP server
#[derive(Debug, Args)]
#[command(after_help = r#"Examples:
  toolsight serve --config crm.toml
  toolsight serve --config crm.toml --listen 8080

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
    #[command(flatten)]
    listen: ListenOptions,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve_as(self.listen.started_by())?);
        ensure!(
            run.options().config.declared_names().next().is_some(),
            "there is nothing to serve; {HOW_TO_DECLARE}"
        );
        let tools = Arc::new(DeclaredTools::load(&run)?);
        let options = RelayOptions { name: Some(self.name), ..RelayOptions::default() };
        self.listen.serve(run.options().clone(), Served::Tools(tools.clone()), options, move || tools.halt())
    }
}
