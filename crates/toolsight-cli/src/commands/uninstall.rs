use clap::Args;

use crate::hosts::{self, Consent, Goal, Selection};
use crate::output::Exit;

/// Take out of your hosts' configs what `install` put in
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight uninstall\n  toolsight uninstall --file .mcp.json")]
pub struct Uninstall {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    consent: Consent,
    /// Also unwrap the servers that you wrapped by hand
    #[arg(long)]
    all: bool,
}

impl Uninstall {
    pub fn run(mut self) -> anyhow::Result<Exit> {
        self.consent.yes |= self.selection.file.is_some();
        hosts::apply(
            &Goal::Uninstall { by_hand: self.all },
            &self.selection.installed_targets()?,
            &self.consent,
        )
    }
}
