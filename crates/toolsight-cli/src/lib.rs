//! The `toolsight` command, as a library so that the Python package can offer it too.

mod commands;
mod config;
mod demo;
mod form;
mod hosts;
mod input;
mod launcher;
mod options;
mod original;
mod output;
mod terminal;
mod text_file;
mod ui;

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

pub use crate::launcher::Launcher;
use crate::output::Exit;

/// Turns each tool result into an honest observation for the model.
#[derive(Debug, Parser)]
#[command(name = "toolsight", version, max_term_width = 100)]
#[command(after_help = "Examples:
  toolsight demo                # see what it does
  toolsight install --dry-run   # see how it would wrap your hosts' servers
  toolsight help wrap           # any command's options")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Every command and option, for completions and for the tests that keep them stable.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command line, whose first word is the program, and returns the exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    toolsight::os::outlive_file_size_limit();
    let outcome = match Cli::try_parse_from(hosts::without_command_end(Vec::from_iter(arguments))) {
        Ok(cli) => cli.command.run(),
        Err(error) => {
            let error = with_tip(error);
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
        terminal::remark(format_args!("{error:#}"));
        Exit::WrongCall
    });
    exit.code()
}

/// A stray word is most often a server's command that lacks its `--`, of which clap says nothing.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let said = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let is_stray =
        error.kind() == ErrorKind::UnknownArgument && !said(ContextKind::InvalidArg).starts_with('-');
    if is_stray && said(ContextKind::Usage).contains("<SERVER>") {
        let tip = "put -- before the server's command";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// Runs async work to its end on this thread.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A blocked read of a terminal cannot be cancelled, and must not keep us alive.
    runtime.shutdown_background();
    outcome
}

/// The same, but Ctrl-C or SIGTERM drops the work, which stops its servers, and fails with `message`.
fn block_on_or_stop<T>(work: impl Future<Output = anyhow::Result<T>>, message: &str) -> anyhow::Result<T> {
    block_on(async {
        let termination = toolsight::os::termination()?;
        tokio::select! {
            outcome = work => outcome,
            () = termination => anyhow::bail!("{message}"),
        }
    })
}
