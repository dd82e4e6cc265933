use std::ffi::OsString;
use std::sync::Arc;

use clap::Args;
use toolsight::backends::command::{Command, Input, NOT_STARTED_RULE};
use toolsight::{FrontEnd, Observed, Response, Run, Status};
use toolsight_core::config::LONGEST_TIMEOUT;

use crate::options::{Options, approval, unused};
use crate::output::{Exit, Format};

/// Run a command, print its observation, and exit with its code
#[derive(Debug, Args)]
#[command(mut_args(unused(&["no_validate"])))]
#[command(mut_arg("timeout", |option| option.help("How long the command may take [default: no limit]")))]
#[command(
    after_help = "Examples:\n  toolsight run -- grep -rn TODO src\n  toolsight run --timeout 300 -- sh -c 'make test | tail'"
)]
pub struct RunCommand {
    /// How to print
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
    /// The program and its arguments. No shell reads them
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    argv: Vec<OsString>,
}

impl RunCommand {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut options = self.options.resolve()?;
        Arc::make_mut(&mut options.config).timeout.get_or_insert(LONGEST_TIMEOUT);
        let run = Run::new(options);
        let command = Command { stdin: Input::Foreground, ..Command::new(self.argv) };
        let call = command.call();
        let reach = run.reach_for(&call.tool, Default::default);
        let front = FrontEnd { approver: Some(approval::at_terminal()), reach, ..FrontEnd::default() };
        let Ok(observed) = crate::block_on(async { Ok(run.call_from(front, &command, call).await) })?;
        self.format.print(&observed.observation)?;
        Ok(exit(&observed))
    }
}

/// What a shell would report, except that a failure is never 0.
fn exit(Observed { observation, response }: &Observed) -> Exit {
    match response {
        Response::Command(output) if output.timed_out_after_s.is_some() => Exit::Failure,
        Response::Command(output) => match output.signal.map(|signal| 128 + signal).or(output.exit_code) {
            Some(0) if observation.ok => Exit::Success,
            Some(0) | None => observation.status.into(),
            Some(code) => Exit::Code(code.try_into().unwrap_or(u8::MAX)),
        },
        _ if observation.rule.as_deref() != Some(NOT_STARTED_RULE) => Exit::Failure,
        _ => Exit::Code(if observation.status == Status::Unauthorized { 126 } else { 127 }),
    }
}
