//! The `toolsight` command, as a library so that the Python package can offer it too.

mod commands;
mod demo;
mod hosts;
mod input;
mod launcher;
mod options;
mod output;
mod ui;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;

pub use crate::launcher::Launcher;
use crate::output::Exit;

/// Turns each tool result into an honest observation for the model.
#[derive(Debug, Parser)]
#[command(name = "toolsight", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command line, whose first word is the program, and returns the exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command.run(),
        Err(error) => {
            let _ = error.print();
            Ok(if error.use_stderr() { Exit::WrongCall } else { Exit::Success })
        }
    };
    toolsight::telemetry::flush();
    toolsight::diagnostics::flush();
    let exit = outcome.unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, is no failure.
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return Exit::Success;
        }
        let _ = writeln!(std::io::stderr(), "toolsight: {error:#}");
        Exit::WrongCall
    });
    exit as u8
}

/// Runs async work to its end on this thread.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A blocked read of a terminal cannot be cancelled, and must not keep us alive.
    runtime.shutdown_background();
    outcome
}
