//! A server that is a child process, spoken to over its stdin and stdout.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use toolsight_core::Fault;
use toolsight_core::redact::Redactor;
use toolsight_core::redact::credentials::{is_possibly_secret, is_surely_secret};

use super::framing::{self, Frames};
use super::server_stderr::{ServerStderr, secrets_of};
use super::{Boxed, Incoming, Link, Message, Shutdown, Transport};
use crate::os::{self, ProcessTree};
use crate::{MESSAGE_LIMIT, Secrets};

/// How long a server gets to exit after its input is closed, and again after it is told to.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// How long the pipes of a dead server are still read. A process that escaped may hold them open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// How often a server that has not said anything yet is checked for a prompt on the terminal.
const PROMPT_POLL: Duration = Duration::from_millis(100);

/// What has been written to a server, for as long as a second process could safely be given it again.
type Opening = Option<Vec<u8>>;
const LONGEST_OPENING: usize = 64 << 10;

/// The command that starts a stdio MCP server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerCommand {
    /// A path, or a name to look up in `PATH`.
    pub program: OsString,
    /// Given to the program as they are, with no shell.
    pub arguments: Vec<OsString>,
    /// Set on top of our own environment.
    pub env: Vec<(OsString, OsString)>,
    /// Variables of our own environment that it does not inherit.
    pub hidden_env: Vec<OsString>,
    /// Its working directory, if not ours.
    pub directory: Option<PathBuf>,
}

impl ServerCommand {
    /// The command whose first word is the program.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let mut words = words.into_iter().map(Into::into);
        Self { program: words.next().unwrap_or_default(), arguments: words.collect(), ..Self::default() }
    }

    /// Hides whatever may be a credential of this server, in what we would quote of it to the model.
    fn redactor(&self) -> Redactor {
        let mut redactor = Redactor::default();
        secrets_of(&self.arguments, &self.env, is_possibly_secret).iter().for_each(|it| redactor.add(it));
        redactor
    }

    fn spawn(&self, with_terminal: bool) -> io::Result<(ProcessTree, ChildStdin, ChildStdout, ChildStderr)> {
        let mut command = os::command(&self.program);
        self.hidden_env.iter().for_each(|name| _ = command.env_remove(name));
        command.args(&self.arguments).envs(self.env.iter().map(|(name, value)| (name, value)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        let spawn = if with_terminal { ProcessTree::spawn_with_terminal } else { ProcessTree::spawn };
        let mut tree = spawn(&mut command)?;
        match (tree.child.stdin.take(), tree.child.stdout.take(), tree.child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok((tree, stdin, stdout, stderr)),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// A server has a process group of its own, so that its children can be ended with it. One that prompts on the
    /// terminal as it starts, as `ssh` and `sudo` do, cannot do that there, and is started again in our group.
    async fn run_connection(&self, link: Link) -> io::Result<ExitStatus> {
        let (mut opening, mut with_terminal) = (Some(Vec::new()), false);
        loop {
            if let Some(status) = self.run_process(&link, with_terminal, &mut opening).await? {
                return Ok(status);
            }
            with_terminal = true;
        }
    }

    /// `None` if the process was ended because it needs the terminal.
    async fn run_process(
        &self,
        link: &Link,
        with_terminal: bool,
        opening: &mut Opening,
    ) -> io::Result<Option<ExitStatus>> {
        let (mut tree, mut stdin, stdout, stderr) = self.spawn(with_terminal)?;
        let stderr = ServerStderr::new(stderr, self.redactor(), link.clone());
        let logger = tokio::spawn(stderr.clone().follow());
        let ((alive, death), has_spoken) = (watch::channel(()), Arc::new(AtomicBool::new(false)));
        let mut reader = tokio::spawn(read_messages(stdout, stderr, link.clone(), death, has_spoken.clone()));
        let mut unsent = None;
        let shutdown = tokio::select! {
            biased;
            has_exited = exit_or_prompt(&mut tree, &has_spoken) => has_exited.then_some(Shutdown::Now),
            _ = &mut reader => Some(Shutdown::Orderly),
            _ = write_messages(&mut stdin, link, opening, &mut unsent) => Some(Shutdown::Orderly),
            shutdown = link.interrupted() => Some(shutdown),
        };
        if shutdown.is_none() && opening.is_some() {
            return Ok(None);
        }
        let shutdown = shutdown.unwrap_or(Shutdown::Now);
        link.closing();
        if let Some(request) = unsent.filter(Message::is_request) {
            let detail = format!("{} is not taking requests", self.describe());
            link.send_after_reconnect(request, Fault::Unreachable { detail });
        }
        // `stop` closes it, but only after it has noted the descendants that an exit would orphan.
        tree.child.stdin = Some(stdin);
        let status = tree
            .stop(if shutdown == Shutdown::Now { Duration::ZERO } else { EXIT_TIMEOUT }, EXIT_TIMEOUT)
            .await;
        drop(alive);
        for mut task in [reader, logger].into_iter().filter(|task| !task.is_finished()) {
            let _ = tokio::time::timeout(DRAIN_TIMEOUT, &mut task).await;
            task.abort();
        }
        status.map(Some)
    }
}

impl Transport for ServerCommand {
    fn describe(&self) -> String {
        let words = [&self.program].into_iter().chain(&self.arguments).map(|word| word.to_string_lossy());
        // A crash shows the command line to the model, and command lines often hold credentials.
        let redactor = self.redactor();
        let shown: Vec<_> = words.map(|word| redactor.text(&word).into_owned()).collect();
        format!("`{}`", shown.join(" "))
    }

    fn add_secrets_to(&self, secrets: &Secrets) {
        secrets_of(&self.arguments, &self.env, is_surely_secret)
            .iter()
            .for_each(|it| secrets.mask_in_history(it));
    }

    fn server_name(&self) -> String {
        Path::new(&self.program).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn run(&self, link: Link) -> Boxed<'_, String> {
        Box::pin(async move {
            match self.run_connection(link).await {
                Ok(status) => match (status.code(), os::exit_signal(status)) {
                    (_, Some(signal)) => format!("was ended by signal {signal}"),
                    (code, None) => format!("exited with code {}", code.unwrap_or_default()),
                },
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    let fix = match os::looks_like_command_line(&self.program.to_string_lossy()) {
                        true => "Give the program and each of its arguments as a word of its own",
                        false => "Install the program, or give its full path",
                    };
                    format!("could not be started: {error}. {fix}")
                }
                Err(error) => format!("could not be started: {error}"),
            }
        })
    }
}

/// True once the server has exited, and false if it waits for the terminal before its first message.
async fn exit_or_prompt(tree: &mut ProcessTree, has_spoken: &AtomicBool) -> bool {
    let is_starting = || !has_spoken.load(Ordering::Relaxed);
    loop {
        tokio::select! {
            status = tree.child.wait() => {
                // A launcher, such as `setsid`, may leave the server behind. The end of its output then tells.
                if is_starting() && status.is_ok_and(|status| status.success()) {
                    std::future::pending::<()>().await;
                }
                return true;
            }
            () = tokio::time::sleep(PROMPT_POLL), if is_starting() => {}
        }
        if is_starting() && tree.waits_for_terminal() {
            return false;
        }
    }
}

/// Writes until the pipe breaks. `unsent` holds each message until its first byte is written.
async fn write_messages(
    stdin: &mut ChildStdin,
    link: &Link,
    opening: &mut Opening,
    unsent: &mut Option<Message>,
) -> io::Result<()> {
    stdin.write_all(opening.as_deref().unwrap_or_default()).await?;
    loop {
        let message = unsent.insert(link.next_outgoing().await);
        let line = framing::line(message.as_ref().to_vec());
        opening.take_if(|so_far| {
            message.method() == Some("tools/call") || so_far.len() + line.len() > LONGEST_OPENING
        });
        opening.iter_mut().for_each(|so_far| so_far.extend(&line));
        let written = stdin.write(&line).await?;
        *unsent = None;
        stdin.write_all(&line[written..]).await?;
        stdin.flush().await?;
    }
}

async fn read_messages(
    stdout: ChildStdout,
    stderr: ServerStderr,
    link: Link,
    mut death: watch::Receiver<()>,
    has_spoken: Arc<AtomicBool>,
) {
    let mut frames = Frames::new(stdout, MESSAGE_LIMIT);
    while let Some(frame) = frames.next().await {
        let incoming = Incoming::from(frame);
        has_spoken.fetch_or(!matches!(incoming, Incoming::One(Err(_))), Ordering::Relaxed);
        // A line that was logged before an answer is evidence about it, but comes through another pipe.
        if !matches!(&incoming, Incoming::One(Ok(message)) if message.method().is_some()) {
            stderr.catch_up().await;
        }
        link.deliver(incoming, None).await;
        // The call goes first, so that its result counts as waiting before more is read.
        tokio::task::yield_now().await;
        // What a dead server has left in the pipe is little, and is lost unless it is read now.
        tokio::select! {
            biased;
            () = link.room() => {}
            _ = death.changed() => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_a_command_line_are_not_shown() {
        let words = "npx srv --api-key key-1 --token=key-2 PASSWORD=key-3 postgres://app:key@4@db/shop --no-auth --port 80";
        assert_eq!(
            ServerCommand::new(words.split(' ')).describe(),
            "`npx srv --api-key [redacted] --token=[redacted] PASSWORD=[redacted] \
             postgres://app:[redacted]@db/shop --no-auth --port 80`"
        );
    }
}
