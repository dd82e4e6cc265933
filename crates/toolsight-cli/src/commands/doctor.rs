use clap::Args;

use crate::hosts::{self, Selection};
use crate::output::Exit;

/// Check how your hosts use toolsight, and say how to mend what is wrong
#[derive(Debug, Args)]
#[command(after_help = "It starts each wrapped server, and changes nothing. Run it in your project's folder.

Examples:
  toolsight doctor
  toolsight doctor --host codex --project")]
pub struct Doctor {
    #[command(flatten)]
    selection: Selection,
}

impl Doctor {
    pub fn run(self) -> anyhow::Result<Exit> {
        crate::block_on(hosts::doctor(&self.selection.installed_targets()?))
    }
}
