//! Runs a program as a tool.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use toolsight_core::{
    Basis, Call, CommandOutput, Effect, Fault, Response, Status, Verdict, decode_text, quoted,
};

use crate::os::{self, ProcessTree};
use crate::{MESSAGE_LIMIT, Reply, Source};

/// How long a program has to end after it is asked to.
const GRACE: Duration = Duration::from_millis(500);
/// How long the pipes are read after the program has ended. What it left running may hold them open.
const LINGER: Duration = Duration::from_millis(200);
/// How much is kept of output that went over the limit.
const KEPT_OF_FLOOD: usize = 64 << 10;

/// A program and its arguments. No shell reads them, and nothing that it starts outlives the call.
#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<OsString>,
    /// The working directory, if not ours.
    pub cwd: Option<PathBuf>,
    /// Variables to set beside our own.
    pub env: Vec<(OsString, OsString)>,
    pub stdin: Input,
    /// The most bytes that stdout or stderr may take.
    pub size_limit: usize,
}

/// What a [`Command`] reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Nothing,
    Bytes(Vec<u8>),
    /// Our own stdin, unless that is a terminal: a process group in the background would be stopped by it.
    Inherited,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self { argv, cwd: None, env: Vec::new(), stdin: Input::Nothing, size_limit: MESSAGE_LIMIT }
    }

    /// The call that stands for this command when no declared tool does.
    pub fn call(&self) -> Call {
        Call::of_command(&self.words())
    }

    fn words(&self) -> Vec<String> {
        self.argv.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }

    fn spawn(&self) -> io::Result<ProcessTree> {
        let (program, arguments) =
            self.argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let mut command = os::command(program);
        if let Some(cwd) = &self.cwd {
            if !cwd.is_dir() {
                return Err(io::Error::other(format!(
                    "the working directory {} does not exist",
                    cwd.display()
                )));
            }
            command.current_dir(cwd);
        }
        let stdin = match self.stdin {
            Input::Bytes(_) => Stdio::piped(),
            Input::Inherited if !io::stdin().is_terminal() => Stdio::inherit(),
            _ => Stdio::null(),
        };
        // Git would otherwise ask the terminal for a password, and wait there until the deadline.
        command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").envs(self.env.iter().cloned());
        ProcessTree::spawn(command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    async fn run(&self, mut tree: ProcessTree, call: &Call, deadline: Duration) -> Response {
        let mut output = CommandOutput { argv: self.words(), ..CommandOutput::default() };
        let (stdin, stdout, stderr) =
            (tree.child.stdin.take(), tree.child.stdout.take(), tree.child.stderr.take());
        let (mut is_flooded, mut is_read) = (false, false);
        let ended = {
            let feed = async {
                if let (Some(mut stdin), Input::Bytes(bytes)) = (stdin, &self.stdin) {
                    // A program need not read all of its input.
                    let _ = stdin.write_all(bytes).await;
                }
                Ok(())
            };
            let mut reading = pin!(async {
                let stdout = read(stdout, &mut output.stdout, self.size_limit);
                tokio::try_join!(stdout, read(stderr, &mut output.stderr, self.size_limit), feed)
            });
            let waiting = async {
                loop {
                    tokio::select! {
                        _ = tree.child.wait() => break,
                        outcome = &mut reading, if !is_read => {
                            (is_read, is_flooded) = (true, outcome.is_err());
                            if is_flooded {
                                break;
                            }
                        }
                    }
                }
            };
            let is_late = timeout(deadline, waiting).await.is_err();
            output.timed_out_after_s = is_late.then_some(deadline.as_secs_f64());
            if !is_read
                && !is_late
                && let Ok(outcome) = timeout(LINGER, &mut reading).await
            {
                (is_read, is_flooded) = (true, outcome.is_err());
            }
            let ended = tree.stop(Duration::ZERO, GRACE).await;
            if !is_read {
                is_flooded = matches!(timeout(LINGER, reading).await, Ok(Err(Flood)));
            }
            ended
        };
        match ended {
            _ if is_flooded => self.flooded(call, &output),
            Ok(status) => Response::Command(CommandOutput {
                exit_code: status.code(),
                signal: os::exit_signal(status),
                ..output
            }),
            Err(error) => Response::Fault(Fault::Crashed { detail: error.to_string() }),
        }
    }

    fn flooded(&self, call: &Call, output: &CommandOutput) -> Response {
        let flood = if output.stdout.len() > self.size_limit { &output.stdout } else { &output.stderr };
        let (start, _) = decode_text(&flood[..flood.len().min(KEPT_OF_FLOOD)], None);
        let mut verdict = Fault::TooLarge { limit_bytes: self.size_limit }.verdict(call);
        verdict
            .warnings
            .push("The command was stopped, and only the start of its output was kept.".to_owned());
        Response::Stated(Box::new(verdict), Some(start.into_owned()))
    }

    fn not_started(&self, error: &io::Error) -> Response {
        let name = self.words().into_iter().next().unwrap_or_default();
        let program = quoted(&name);
        let (status, message, next) = match error.kind() {
            // Not `not_found`, which would say that the answer is known.
            io::ErrorKind::NotFound => (
                Status::Error,
                format!("There is no program {program}."),
                match os::looks_like_command_line(&name) {
                    true => "give the program and each of its arguments as a word of its own.",
                    false => "check its name and that it is installed.",
                },
            ),
            io::ErrorKind::PermissionDenied => (
                Status::Unauthorized,
                format!("{program} may not be run."),
                "check that it is an executable file.",
            ),
            _ => (
                Status::Error,
                format!("{program} could not be started."),
                "fix the cause, or tell the user.",
            ),
        };
        let verdict =
            Verdict::new(status, Basis::Protocol, "not-started").with_message(message).with_next(next);
        Response::Stated(Box::new(verdict.with_effect(Effect::None)), Some(error.to_string()))
    }
}

impl Source for Command {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        Ok(match self.spawn() {
            Ok(tree) => self.run(tree, call, timeout).await.into(),
            Err(error) => self.not_started(&error).into(),
        })
    }
}

/// A stream went over the size limit.
struct Flood;

/// Reads into a buffer that the caller holds, so that what has arrived survives a deadline.
async fn read(
    stream: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    limit: usize,
) -> Result<(), Flood> {
    if let Some(stream) = stream {
        let mut stream = stream.take(limit as u64 + 1);
        while stream.read_buf(bytes).await.is_ok_and(|count| count > 0) {}
    }
    if bytes.len() > limit { Err(Flood) } else { Ok(()) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::{Observation, Run, RunOptions};

    async fn observe(command: Command) -> Observation {
        let Ok(observed) = Run::new(RunOptions::default()).call(&command, command.call()).await;
        observed.observation
    }

    #[tokio::test]
    async fn directory_variables_and_input_reach_the_program() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("here"), "one ").unwrap();
        let command = Command {
            cwd: Some(folder.path().into()),
            env: vec![("WORD".into(), "three".into())],
            stdin: Input::Bytes(b"two ".to_vec()),
            ..Command::new(["sh", "-c", "cat here -; printf %s $WORD"])
        };
        assert_eq!(observe(command).await.data.unwrap().as_str(), r#""one two three""#);
    }

    #[tokio::test]
    async fn input_that_is_never_read_holds_nothing_up() {
        let command = Command { stdin: Input::Bytes(vec![b'x'; 1 << 20]), ..Command::new(["echo", "done"]) };
        assert_eq!(observe(command).await.status, Status::Ok);
    }

    #[tokio::test]
    async fn endless_output_is_stopped_and_its_start_kept() {
        let observation = observe(Command { size_limit: 1 << 20, ..Command::new(["yes", "again"]) }).await;
        assert_eq!(observation.status, Status::BadOutput);
        assert!(observation.text.contains("\n1 (×10,922): again\n"), "{}", observation.text);
    }
}
