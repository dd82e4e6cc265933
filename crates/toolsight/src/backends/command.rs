//! Runs a program as a tool.

use std::convert::Infallible;
use std::ffi::OsString;
use std::future::pending;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};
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

/// The rule of an observation of a program that could not be started.
pub const NOT_STARTED_RULE: &str = "not-started";

const LEFT_RUNNING: &str = "It left a process running in the background, whose further output is not shown.";
const BACKGROUND_ENDED: &str = "The processes that it left in the background were ended.";

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program, and then its arguments.
    pub argv: Vec<OsString>,
    /// The working directory, if not ours.
    pub cwd: Option<PathBuf>,
    /// Variables to set beside our own.
    pub env: Vec<(OsString, OsString)>,
    /// How it is connected to us.
    pub stdin: Input,
    /// The most bytes that stdout or stderr may take.
    pub size_limit: usize,
}

/// What a [`Command`] reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// Its stdin is empty.
    #[default]
    Nothing,
    /// It reads these bytes.
    Bytes(Vec<u8>),
    /// It stands in our place, as under `time`: it has our stdin and our terminal, gets the signals that are
    /// sent to us, and may leave processes in the background. Under the other two, those end with the call.
    Foreground,
}

impl Command {
    /// The command whose first word is the program.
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
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        let stdin = match self.stdin {
            Input::Foreground => return ProcessTree::spawn_in_foreground(command.envs(self.env.clone())),
            Input::Bytes(_) => Stdio::piped(),
            Input::Nothing => Stdio::null(),
        };
        // Git would otherwise ask the terminal for a password, and wait there until the deadline.
        ProcessTree::spawn(command.stdin(stdin).env("GIT_TERMINAL_PROMPT", "0").envs(self.env.clone()))
    }

    async fn run(&self, mut tree: ProcessTree, call: &Call, deadline: Duration) -> Reply {
        let mut streams = Streams::of(&mut tree, self.size_limit);
        let stdin = tree.child.stdin.take();
        let ended = tokio::select! {
            status = tree.child.wait() => status.ok(),
            () = streams.until_flooded() => None,
            () = self.feed(stdin) => None,
            () = sleep(deadline) => None,
        };
        let is_late = ended.is_none() && !streams.is_flooded();
        let (status, warning) = match ended {
            Some(status) => (Ok(status), self.settle_background(tree, &mut streams).await),
            // It may print while it cleans up.
            None => tokio::select! {
                status = tree.stop(Duration::ZERO, GRACE) => (status, None),
                never = streams.read_for_ever() => match never {},
            },
        };
        streams.linger().await;
        let response = match status {
            _ if streams.is_flooded() => self.flooded(call, &streams),
            Ok(status) => self.output(status, is_late.then_some(deadline), streams),
            Err(error) => Response::Fault(Fault::Crashed { detail: error.to_string() }),
        };
        Reply { warnings: Vec::from_iter(warning.map(str::to_owned)), ..response.into() }
    }

    /// Writes the input and closes it. It never completes.
    async fn feed(&self, stdin: Option<ChildStdin>) {
        if let (Some(mut stdin), Input::Bytes(bytes)) = (stdin, &self.stdin) {
            // A program need not read all of its input.
            let _ = stdin.write_all(bytes).await;
        }
        pending().await
    }

    /// Deals with what a program that has exited left running, and returns what the model must know of that.
    async fn settle_background(&self, tree: ProcessTree, streams: &mut Streams) -> Option<&'static str> {
        streams.linger().await;
        if self.stdin != Input::Foreground || streams.is_flooded() {
            return tree.kill_rest().await.then_some(BACKGROUND_ENDED);
        }
        tree.release().await;
        streams.discard_rest().then_some(LEFT_RUNNING)
    }

    fn output(&self, status: ExitStatus, missed_deadline: Option<Duration>, streams: Streams) -> Response {
        Response::Command(CommandOutput {
            argv: self.words(),
            exit_code: status.code(),
            signal: os::exit_signal(status),
            timed_out_after_s: missed_deadline.map(|deadline| deadline.as_secs_f64()),
            stdout: streams.stdout.bytes,
            stderr: streams.stderr.bytes,
        })
    }

    fn flooded(&self, call: &Call, streams: &Streams) -> Response {
        let flood = if streams.stdout.is_flooded() { &streams.stdout.bytes } else { &streams.stderr.bytes };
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
            Verdict::new(status, Basis::Protocol, NOT_STARTED_RULE).with_message(message).with_next(next);
        Response::Stated(Box::new(verdict.with_effect(Effect::None)), Some(error.to_string()))
    }
}

impl Source for Command {
    type Interim = Infallible;

    async fn invoke(&self, call: &Call, timeout: Duration) -> Result<Reply, Infallible> {
        Ok(match self.spawn() {
            Ok(tree) => self.run(tree, call, timeout).await,
            Err(error) => self.not_started(&error).into(),
        })
    }
}

/// A program's stdout and stderr. What has been read stays here when the reading is cancelled.
struct Streams {
    stdout: Stream<ChildStdout>,
    stderr: Stream<ChildStderr>,
}

impl Streams {
    fn of(tree: &mut ProcessTree, limit: usize) -> Self {
        Self {
            stdout: Stream { pipe: tree.child.stdout.take(), bytes: Vec::new(), limit },
            stderr: Stream { pipe: tree.child.stderr.take(), bytes: Vec::new(), limit },
        }
    }

    fn is_flooded(&self) -> bool {
        self.stdout.is_flooded() || self.stderr.is_flooded()
    }

    /// Reads until both have ended, or one is over the limit.
    async fn read(&mut self) {
        let _ = tokio::try_join!(self.stdout.read(), self.stderr.read());
    }

    async fn until_flooded(&mut self) {
        self.read().await;
        if !self.is_flooded() {
            pending().await
        }
    }

    async fn read_for_ever(&mut self) -> Infallible {
        self.read().await;
        pending().await
    }

    async fn linger(&mut self) {
        let _ = timeout(LINGER, self.read()).await;
    }

    /// Gives up the pipes that are still open, and returns whether there were any.
    fn discard_rest(&mut self) -> bool {
        let open =
            [self.stdout.pipe.take().map(TryInto::try_into), self.stderr.pipe.take().map(TryInto::try_into)];
        open.into_iter().flatten().flatten().map(os::discard).count() > 0
    }
}

struct Stream<P> {
    /// `None` once it has ended.
    pipe: Option<P>,
    bytes: Vec<u8>,
    limit: usize,
}

/// A stream went over the size limit.
struct Flood;

impl<P: AsyncRead + Unpin> Stream<P> {
    fn is_flooded(&self) -> bool {
        self.bytes.len() > self.limit
    }

    async fn read(&mut self) -> Result<(), Flood> {
        if let Some(pipe) = &mut self.pipe {
            let mut pipe = pipe.take((self.limit + 1 - self.bytes.len()) as u64);
            while pipe.read_buf(&mut self.bytes).await.is_ok_and(|count| count > 0) {}
        }
        self.pipe = None;
        if self.is_flooded() { Err(Flood) } else { Ok(()) }
    }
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
    async fn the_end_of_a_background_process_is_told() {
        let starter = observe(Command::new(["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo started"])).await;
        assert_eq!(starter.warnings, [BACKGROUND_ENDED]);
        assert!(observe(Command::new(["sh", "-c", "echo a | cat"])).await.warnings.is_empty());
    }

    #[tokio::test]
    async fn endless_output_is_stopped_and_its_start_kept() {
        let observation = observe(Command { size_limit: 1 << 20, ..Command::new(["yes", "again"]) }).await;
        assert_eq!(observation.status, Status::BadOutput);
        assert!(observation.text.contains("\n1 (×10,922): again\n"), "{}", observation.text);
    }
}
