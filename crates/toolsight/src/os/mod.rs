//! Everything that differs between operating systems.

mod data;
mod files;
mod limits;
mod program;
mod sockets;
#[cfg(not(unix))]
#[path = "portable.rs"]
mod system;
#[cfg(unix)]
#[path = "unix.rs"]
mod system;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

pub use data::{data_folder, file_identity, is_ours_alone, open_private};
pub use files::{copy_access, settings_folder};
pub use limits::{limit_this_process, outlive_file_size_limit};
pub(crate) use program::looks_like_command_line;
pub use program::{command, find_program};
pub use sockets::prepare_to_listen;
pub(crate) use system::read_without_waiting;
pub use system::{exit_signal, restore_streams_on_drop, standard_streams, termination};
use tokio::process::{Child, Command};

/// A child process and everything that it starts. Dropping it kills them all, and so does our own death.
#[derive(Debug)]
pub struct ProcessTree {
    group: system::Group,
    pub child: Child,
}

impl ProcessTree {
    /// Starts a command, which should come from [`command`] if a user named its program.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let (child, group) = system::Group::spawn(command.kill_on_drop(true))?;
        Ok(Self { group, child })
    }

    /// Gives the child `patience` to exit by itself, then `grace` after a request to, and kills what is left.
    pub async fn stop(mut self, patience: Duration, grace: Duration) -> io::Result<ExitStatus> {
        self.group.note_descendants();
        if tokio::time::timeout(patience, self.child.wait()).await.is_err() {
            self.group.terminate();
            let _ = tokio::time::timeout(grace, self.child.wait()).await;
        }
        drop(self.group);
        let _ = self.child.start_kill();
        self.child.wait().await
    }
}
