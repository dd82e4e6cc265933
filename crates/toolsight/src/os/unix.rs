use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::{fs, io};

use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};
use rustix::stdio;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};

pub use super::signals::termination;
use super::signals::{self, RECIPIENT, Recipient};
use crate::locking::lock;

/// Waits for the end of its input, which comes however we die, and then ends its own process group.
const WATCHDOG: &str = "trap '' HUP INT QUIT TERM USR1 USR2; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";

/// A child's process group, and the descendants that were seen to leave it.
#[derive(Debug)]
pub(super) struct Group {
    leader: Pid,
    descendants: Vec<Process>,
    /// As a member it also keeps the group's id from being reused while we may still signal it.
    watchdog: Option<Child>,
    /// Whether the child is in our own group, so that only it and its descendants may be signalled.
    is_shared: bool,
    gets_our_signals: bool,
    is_released: bool,
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let (child, mut group) = Self::spawn_sharing(command.process_group(0), false)?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "toolsight-watchdog"])
            .process_group(group.leader.as_raw_pid())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        group.watchdog = watchdog.ok();
        Ok((child, group))
    }

    /// Under a terminal the child stays in our group, where it can read the keyboard and obeys job control.
    /// Elsewhere it gets a group of its own, so that a signal to ours reaches it once and not twice.
    pub(super) fn spawn_in_foreground(command: &mut Command) -> io::Result<(Child, Self)> {
        // A signal that comes while the child starts waits for this lock.
        let mut recipient = lock(&RECIPIENT);
        signals::start_forwarding();
        let has_terminal = fs::File::open("/dev/tty").is_ok();
        let (child, mut group) =
            if has_terminal { Self::spawn_sharing(command, true) } else { Self::spawn(command) }?;
        *recipient = Some(if has_terminal { Recipient::Process } else { Recipient::Group }(group.leader));
        group.gets_our_signals = true;
        Ok((child, group))
    }

    pub(super) fn spawn_in_our_group(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::spawn_sharing(command, true)
    }

    /// A group that is not in the foreground is stopped when one of its members prompts on the terminal.
    pub(super) fn waits_for_terminal(&self) -> bool {
        let status = waitid(WaitId::Pid(self.leader), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let signal = status.ok().flatten().and_then(|status| status.stopping_signal());
        !self.is_shared
            && matches!(signal.and_then(Signal::from_named_raw), Some(Signal::TTIN | Signal::TTOU))
    }

    fn spawn_sharing(command: &mut Command, is_shared: bool) -> io::Result<(Child, Self)> {
        let child = command.spawn()?;
        let leader =
            child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let group = Self {
            leader,
            descendants: Vec::new(),
            watchdog: None,
            is_shared,
            gets_our_signals: false,
            is_released: false,
        };
        Ok((child, group))
    }

    /// Lets what is left of the group live on.
    pub(super) async fn release(mut self) {
        self.is_released = true;
        self.end_watchdog().await;
    }

    /// Kills what is left of a group whose leader has exited, and returns whether there was anything.
    pub(super) async fn kill_rest(mut self) -> bool {
        self.end_watchdog().await;
        self.is_released = true;
        !self.is_shared && kill_process_group(self.leader, Signal::KILL).is_ok()
    }

    async fn end_watchdog(&mut self) {
        if let Some(mut watchdog) = self.watchdog.take() {
            let _ = watchdog.kill().await;
        }
    }

    /// Remembers the descendants while their parents live. Browsers, for one, start groups of their own.
    pub(super) fn note_descendants(&mut self) {
        let ours = rustix::process::getpid();
        let is_our_child =
            stat_field(self.leader, PARENT_FIELD) == Some(ours.as_raw_pid().unsigned_abs().into());
        let mut parents = if is_our_child { vec![self.leader] } else { Vec::new() };
        while let Some(parent) = parents.pop() {
            let children = children_of(parent);
            self.descendants.extend(children.iter().filter_map(|&id| Process::find(id)));
            parents.extend(children);
        }
    }

    pub(super) fn terminate(&self) {
        if self.is_shared {
            let _ = kill_process(self.leader, Signal::TERM);
        }
        self.send(Signal::TERM);
    }

    fn send(&self, signal: Signal) {
        if !self.is_shared {
            let _ = kill_process_group(self.leader, signal);
        }
        for process in
            self.descendants.iter().filter(|&process| Process::find(process.id).as_ref() == Some(process))
        {
            let _ = kill_process(process.id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.gets_our_signals {
            *lock(&RECIPIENT) = None;
        }
        if !self.is_released {
            self.note_descendants();
            self.send(Signal::KILL);
        }
    }
}

/// A process id with its start time, which tells it from a later process of the same id.
#[derive(Debug, PartialEq, Eq)]
struct Process {
    id: Pid,
    started: u64,
}

impl Process {
    fn find(id: Pid) -> Option<Self> {
        Some(Self { id, started: stat_field(id, START_TIME_FIELD)? })
    }
}

// Places in `/proc/PID/stat` after the command's name. Without `/proc`, only the group is known.
const PARENT_FIELD: usize = 1;
const START_TIME_FIELD: usize = 19;

fn stat_field(id: Pid, field: usize) -> Option<u64> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
    stat.rsplit(')').next()?.split_whitespace().nth(field)?.parse().ok()
}

fn children_of(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid())).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

/// Reads what a pipe holds now, whether or not the runtime has noticed it, and returns how much that was.
pub(crate) fn read_without_waiting(pipe: &ChildStderr, buffer: &mut [u8]) -> Option<usize> {
    Some(rustix::io::read(pipe, buffer).unwrap_or(0))
}

/// Has a pipe read to its end after we have gone. Its writers would otherwise die of SIGPIPE.
pub(crate) fn discard(pipe: Stdio) {
    let mut reader = Command::new("cat");
    reader.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    let _ = reader.current_dir("/").process_group(0).spawn();
}

/// The signal that ended a process.
pub fn exit_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Our stdin and stdout. Pipes and sockets are polled, which saves two thread switches a message.
pub fn standard_streams() -> (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>) {
    let input = pollable(io::stdin()).and_then(|fd| pipe::Receiver::from_owned_fd_unchecked(fd).ok());
    let output = pollable(io::stdout()).and_then(|fd| pipe::Sender::from_owned_fd_unchecked(fd).ok());
    (
        input.map_or_else(
            || Box::new(tokio::io::stdin()) as Box<dyn AsyncRead + Send + Unpin>,
            |it| Box::new(it),
        ),
        output.map_or_else(
            || Box::new(tokio::io::stdout()) as Box<dyn AsyncWrite + Send + Unpin>,
            |it| Box::new(it),
        ),
    )
}

/// Puts back the modes that [`standard_streams`] changes. The next program on the same pipe would otherwise fail
/// where it should wait.
pub fn restore_streams_on_drop() -> impl Sized {
    struct Modes([(BorrowedFd<'static>, Option<OFlags>); 2]);
    impl Drop for Modes {
        fn drop(&mut self) {
            for (stream, mode) in self.0 {
                let _ = mode.map(|mode| fcntl_setfl(stream, mode));
            }
        }
    }
    Modes([stdio::stdin(), stdio::stdout()].map(|stream| (stream, fcntl_getfl(stream).ok())))
}

/// A non-blocking handle, unless the stream is a file or a terminal, or is stderr too and so must block.
fn pollable(stream: impl AsFd) -> Option<OwnedFd> {
    let stat = fstat(&stream).ok()?;
    let is_stderr =
        fstat(io::stderr()).is_ok_and(|other| (other.st_dev, other.st_ino) == (stat.st_dev, stat.st_ino));
    if is_stderr || !matches!(FileType::from_raw_mode(stat.st_mode), FileType::Fifo | FileType::Socket) {
        return None;
    }
    let handle = stream.as_fd().try_clone_to_owned().ok()?;
    rustix::io::ioctl_fionbio(&handle, true).ok().map(|()| handle)
}
