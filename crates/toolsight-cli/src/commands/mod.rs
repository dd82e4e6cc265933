//! One module for each command.

mod observe;

use clap::Subcommand;

use crate::output::Exit;

#[derive(Debug, Subcommand)]
pub enum Command {
    Observe(observe::Observe),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Observe(command) => command.run(),
        }
    }
}
