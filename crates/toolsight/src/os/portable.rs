use std::io;
use std::process::ExitStatus;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{Child, Command};

/// Without process groups, only the child itself is ended.
#[derive(Debug)]
pub(super) struct Group;

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Ok((command.spawn()?, Self))
    }

    pub(super) fn note_descendants(&mut self) {}

    pub(super) fn terminate(&self) {}
}

/// The signal that ended a process.
pub fn exit_signal(_: ExitStatus) -> Option<i32> {
    None
}

/// Completes when we are asked to stop.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    Ok(async {
        let _ = tokio::signal::ctrl_c().await;
    })
}

/// Our stdin and stdout.
pub fn standard_streams() -> (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}
