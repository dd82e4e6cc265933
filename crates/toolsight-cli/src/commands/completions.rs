use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;

use crate::output::Exit;

/// Print the script that completes toolsight's commands in a shell
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  source <(toolsight completions bash)\n  \
    toolsight completions fish > ~/.config/fish/completions/toolsight.fish")]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> anyhow::Result<Exit> {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::command(), "toolsight", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Exit::Success)
    }
}
