use std::io;
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, ChildStderr, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

/// A Windows job, whose members end when its handle closes, however we die. Without one, only the child
/// itself is ended.
#[derive(Debug)]
pub(super) struct Group {
    job: Option<win32job::Job>,
}

/// The child joins just after it starts, so a process that it starts in that instant stays outside.
fn job_around(child: &Child) -> Option<win32job::Job> {
    let mut limits = win32job::ExtendedLimitInfo::new();
    let job = win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close()).ok()?;
    job.assign_process(child.raw_handle()? as isize).ok()?;
    Some(job)
}

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.spawn()?;
        let group = Self { job: job_around(&child) };
        Ok((child, group))
    }

    /// The console sends Ctrl-C to the child too, so we need only outlast it.
    pub(super) fn spawn_in_foreground(command: &mut Command) -> io::Result<(Child, Self)> {
        tokio::spawn(tokio::signal::ctrl_c());
        Self::spawn(command)
    }

    pub(super) fn spawn_in_our_group(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::spawn(command)
    }

    pub(super) fn waits_for_terminal(&self) -> bool {
        false
    }

    pub(super) async fn release(self) {
        if let Some(job) = &self.job {
            let _ = job.set_extended_limit_info(&win32job::ExtendedLimitInfo::new());
        }
    }

    pub(super) async fn kill_rest(self) -> bool {
        self.job.is_some_and(|job| job.query_process_id_list().is_ok_and(|members| !members.is_empty()))
    }

    pub(super) fn note_descendants(&mut self) {}

    pub(super) fn terminate(&self) {}
}

/// That cannot be done here, where a thread of the runtime reads each pipe.
pub(crate) fn read_without_waiting(_pipe: &ChildStderr, _buffer: &mut [u8]) -> Option<usize> {
    None
}

/// The pipe is closed, which fails a later write but ends no process.
pub(crate) fn discard(_pipe: Stdio) {}

/// The signal that ended a process.
pub fn exit_signal(_: ExitStatus) -> Option<i32> {
    None
}

/// Completes when we are asked to stop. It listens from the call on, not from the first poll.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    // Ctrl-Break is the only request that a parent can send to one child, and not to the whole console.
    let (mut interrupt, mut stop, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = stop.recv() => {}
            _ = close.recv() => {}
        }
    })
}

/// Our stdin and stdout.
pub fn standard_streams() -> (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

/// [`standard_streams`] changes nothing here.
pub fn restore_streams_on_drop() -> impl Sized {}
