//! Where applications keep their settings, and who owns a file.

use std::fs::{File, Metadata};
use std::path::PathBuf;
use std::{env, io};

/// The folder in which desktop applications keep their settings.
pub fn settings_folder() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = |folder| Some(env::home_dir()?.join(folder));
    match env::consts::OS {
        "windows" => named("APPDATA").or_else(|| in_home("AppData/Roaming")),
        "macos" => in_home("Library/Application Support"),
        _ => named("XDG_CONFIG_HOME").or_else(|| in_home(".config")),
    }
}

/// Gives a new file the owner, group and permissions of the one that it will replace.
pub fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let new = to.metadata()?;
        if (new.uid(), new.gid()) != (from.uid(), from.gid()) {
            fchown(to, Some(from.uid()), Some(from.gid()))?;
        }
    }
    to.set_permissions(from.permissions())
}
