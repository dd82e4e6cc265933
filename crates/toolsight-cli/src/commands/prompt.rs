use std::io::{self, Write};

use clap::Args;
use toolsight_core::prompt;

use crate::output::Exit;

/// Print the observation instructions, for the system prompt of any agent
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  toolsight prompt >> system.txt\n  toolsight prompt --notes")]
pub struct Prompt {
    /// Also ask for a Learned / Missing / Next note after each result
    #[arg(long)]
    notes: bool,
}

impl Prompt {
    pub fn run(self) -> anyhow::Result<Exit> {
        writeln!(io::stdout(), "{}", prompt::instructions(self.notes))?;
        Ok(Exit::Success)
    }
}
