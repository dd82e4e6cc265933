//! Everything that differs between operating systems.

mod ancestry;
mod data;
mod files;
mod limits;
#[cfg(feature = "listen")]
mod peer;
mod program;
#[cfg(unix)]
mod signals;
#[cfg(feature = "listen")]
mod sockets;
#[cfg(windows)]
#[path = "windows.rs"]
mod system;
#[cfg(unix)]
#[path = "unix.rs"]
mod system;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

pub(crate) use ancestry::{has_ended, host_process};
pub(crate) use data::data_folder_with;
pub use data::{data_folder, file_identity, free_bytes, is_ours_alone, open_private};
pub use files::{config_folder, copy_access, has_other_names, real_path, settings_folder};
pub(crate) use limits::limit_this_process;
pub use limits::outlive_file_size_limit;
#[cfg(feature = "listen")]
pub(crate) use peer::{can_tell_users_apart, is_our_user};
pub(crate) use program::looks_like_command_line;
pub use program::{command, find_program};
#[cfg(feature = "listen")]
pub(crate) use sockets::prepare_to_listen;
pub(crate) use system::{discard, exit_signal, read_without_waiting};
pub use system::{restore_streams_on_drop, standard_streams, termination};
use tokio::process::{Child, Command};

/// A child process and everything that it starts. Dropping it kills them all, and so does our own death.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    group: system::Group,
    pub child: Child,
}

impl ProcessTree {
    /// Starts a command, which should come from [`command`] if a user named its program.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let (child, group) = system::Group::spawn(command.kill_on_drop(true))?;
        Ok(Self { group, child })
    }

    /// Starts a command as a shell starts a foreground job: it has our terminal, and gets our signals.
    pub fn spawn_in_foreground(command: &mut Command) -> io::Result<Self> {
        let (child, group) = system::Group::spawn_in_foreground(command.kill_on_drop(true))?;
        Ok(Self { group, child })
    }

    /// Starts a command that can prompt on our terminal. Should we be killed, nothing ends it.
    pub fn spawn_with_terminal(command: &mut Command) -> io::Result<Self> {
        let (child, group) = system::Group::spawn_in_our_group(command.kill_on_drop(true))?;
        Ok(Self { group, child })
    }

    /// Whether the system has stopped the child because it wants our terminal.
    pub fn waits_for_terminal(&self) -> bool {
        self.group.waits_for_terminal()
    }

    /// Once the child has exited, lets whatever it left in the background live on.
    pub async fn release(self) {
        self.group.release().await;
    }

    /// Once the child has exited, kills whatever it left in the background, and returns whether there was any.
    pub async fn kill_rest(self) -> bool {
        self.group.kill_rest().await
    }

    /// Gives the child `wait` to exit by itself, then `grace` after a request to, and kills what is left.
    pub async fn stop(mut self, wait: Duration, grace: Duration) -> io::Result<ExitStatus> {
        self.group.note_descendants();
        if tokio::time::timeout(wait, self.child.wait()).await.is_err() {
            self.group.terminate();
            let _ = tokio::time::timeout(grace, self.child.wait()).await;
        }
        drop(self.group);
        let _ = self.child.start_kill();
        self.child.wait().await
    }
}
