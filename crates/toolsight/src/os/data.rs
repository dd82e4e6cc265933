//! Where a user's data lives, and files that only their owner can read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// The folder in which programs keep this user's data.
pub fn data_folder() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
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
