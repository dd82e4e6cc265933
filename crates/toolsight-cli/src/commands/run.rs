use std::ffi::OsString;

use clap::Args;
use toolsight::Run;
use toolsight::backends::command::{Command, Input};

use crate::options::{Options, unused};
use crate::output::{Exit, Format};

/// Run a command and print its observation
#[derive(Debug, Args)]
#[command(mut_args(unused(&["no_validate"])))]
#[command(
    after_help = "Examples:\n  toolsight run -- grep -rn TODO src\n  toolsight run --timeout 300 -- sh -c 'make test | tail'"
)]
pub struct RunCommand {
    /// How to print
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
    /// The program and its arguments. No shell reads them; piped input is passed on
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    argv: Vec<OsString>,
}

impl RunCommand {
    pub fn run(self) -> anyhow::Result<Exit> {
        let run = Run::new(self.options.resolve()?);
        let command = Command { stdin: Input::Inherited, ..Command::new(self.argv) };
        let calling = async { Ok(run.call(&command, command.call()).await) };
        let Ok(observed) = crate::block_on_or_stop(
            calling,
            "interrupted; the command was stopped, and may have taken effect",
        )?;
        Ok(self.format.print(&observed.observation)?)
    }
}
