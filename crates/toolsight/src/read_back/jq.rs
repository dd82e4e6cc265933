//! Runs a jq filter in a child process, since nothing else can stop an endless or greedy one.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;
use std::{env, io};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use toolsight_core::Status;
use toolsight_core::json::quote;

use super::Failure;
use super::worker::{self, DEADLINE, SUBCOMMAND};

const PROGRAM: &str = "toolsight";
const SIMPLER: &str = "use a simpler filter, or grep or from.";

static CHOSEN: RwLock<Option<JqCommand>> = RwLock::new(None);

/// A command that runs [`worker::main`]. It is started with an empty environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JqCommand {
    /// The program to start.
    pub program: PathBuf,
    /// The arguments that make it run as the worker.
    pub arguments: Vec<OsString>,
}

impl JqCommand {
    /// The worker of the `toolsight` command at this path.
    pub fn of_toolsight(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: vec![SUBCOMMAND.into()] }
    }

    /// This program if it is `toolsight`, or else a `toolsight` on the `PATH`.
    fn find() -> Option<Self> {
        let own = env::current_exe().ok().filter(|path| path.file_stem().is_some_and(|name| name == PROGRAM));
        let on_path = || {
            let name = format!("{PROGRAM}{}", env::consts::EXE_SUFFIX);
            let folders = env::var_os("PATH")?;
            let mut paths = env::split_paths(&folders).map(|folder| folder.join(&name));
            paths.find(|path| path.is_absolute() && path.is_file())
        };
        own.filter(|path| path.is_file()).or_else(on_path).map(Self::of_toolsight)
    }
}

/// Sets the command that runs jq filters for this whole process. A program other than the `toolsight` command
/// needs this unless there is a `toolsight` on the `PATH`.
pub fn set_jq_command(command: JqCommand) {
    *CHOSEN.write().unwrap_or_else(PoisonError::into_inner) = Some(command);
}

/// The filter's output for `text`, one value a line, and any warnings about the filter.
pub(super) async fn run(
    filter: &str,
    text: String,
    timeout: Duration,
) -> Result<(String, Vec<String>), Failure> {
    let unavailable = |detail: &str| {
        let next = "use grep, or page with from and count.";
        Failure::new(Status::Unavailable, "jq is not available here.", next).with_detail(detail)
    };
    let chosen = CHOSEN.read().unwrap_or_else(PoisonError::into_inner).clone();
    let command =
        chosen.or_else(JqCommand::find).ok_or_else(|| unavailable("no toolsight command is on the PATH"))?;
    let deadline = timeout.min(DEADLINE);
    let Ok(output) = tokio::time::timeout(deadline, converse(&command, filter, text)).await else {
        let message = format!("The jq filter was stopped after {} s.", deadline.as_secs_f64());
        return Err(Failure::new(Status::Timeout, message, SIMPLER));
    };
    let output = output.map_err(|error| unavailable(&format!("{}: {error}", command.program.display())))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let wrong = |message| {
        Failure::new(Status::InvalidInput, message, "correct the filter.").with_detail(complaint.trim())
    };
    match output.status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(0) => {
            let warnings = complaint.lines().filter_map(|line| line.strip_prefix(worker::WARNING));
            let text = String::from_utf8(output.stdout)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
            Ok((text, warnings.map(str::to_owned).collect()))
        }
        Some(worker::BAD_FILTER) => Err(wrong("The jq filter is not valid.")),
        Some(worker::FAILED) => Err(wrong("The jq filter failed on this data.")),
        Some(worker::TOO_MUCH_OUTPUT) => {
            Err(Failure::new(Status::Error, "The jq filter gave too much output.", SIMPLER))
        }
        Some(1 | 2 | 126 | 127) => Err(unavailable(complaint.trim())),
        _ => Err(Failure::new(
            Status::Error,
            "The jq filter ran out of memory or recursed too deeply.",
            SIMPLER,
        )),
    }
}

/// Dropping the future kills the worker.
async fn converse(command: &JqCommand, filter: &str, text: String) -> io::Result<Output> {
    let mut child = Command::new(&command.program)
        .args(&command.arguments)
        .env_clear()
        // On Windows, system libraries that an interpreter needs do not load without it.
        .envs(env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let send = async move {
        stdin.write_all(format!("{}\n", quote(filter)).as_bytes()).await?;
        stdin.write_all(text.as_bytes()).await
    };
    // A worker that stops reading early says why through its exit code.
    let (_, output) = tokio::join!(send, child.wait_with_output());
    output
}
