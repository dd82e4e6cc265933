//! Where a user's data lives, and files that only their owner can read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The folder in which programs keep this user's data.
pub fn data_folder() -> Option<PathBuf> {
    data_folder_with(|name| std::env::var_os(name))
}

/// The same, for a process that has these variables.
pub(crate) fn data_folder_with(variable: impl Fn(&str) -> Option<std::ffi::OsString>) -> Option<PathBuf> {
    let named = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = match std::env::consts::OS {
        "macos" => "Library/Application Support",
        "windows" => "AppData/Local",
        _ => ".local/share",
    };
    named("XDG_DATA_HOME")
        .or_else(|| named("LOCALAPPDATA").filter(|_| cfg!(windows)))
        .or_else(|| Some(std::env::home_dir()?.join(usual)))
}

/// Opens a file for writing. It and any folder that has to be made for it are for the owner alone.
///
/// On Windows they inherit their folder's rights, which inside a user's profile means the same.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    if let Some(folder) = path.parent() {
        folders.recursive(true).create(folder)?;
    }
    options.write(true).open(path)
}

/// What tells a file from another that later takes its name, for as long as it is open.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    let found = path.metadata().ok()?;
    #[cfg(unix)]
    return Some((found.dev(), found.ino()));
    // An open file cannot be replaced.
    #[cfg(not(unix))]
    return found.is_file().then_some((0, 0));
}

/// Whether a file is known to be this user's, and closed to all others.
pub fn is_ours_alone(path: &Path) -> bool {
    #[cfg(unix)]
    return path
        .metadata()
        .is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o066 == 0);
    #[cfg(not(unix))]
    {
        let _ = path;
        false
    }
}

/// The room that is left on a file's disk, where that can be learnt.
pub fn free_bytes(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    #[cfg(not(unix))]
    {
        let _ = path;
        None
    }
}
