//! Where applications keep their settings, and who owns a file.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::{env, io};

/// The folder in which command-line tools keep their settings, which on macOS too is `~/.config`.
pub fn config_folder() -> Option<PathBuf> {
    match cfg!(windows) {
        true => settings_folder(),
        false => named_folder("XDG_CONFIG_HOME").or_else(|| in_home(".config")),
    }
}

/// The folder in which desktop applications keep their settings.
pub fn settings_folder() -> Option<PathBuf> {
    match env::consts::OS {
        "windows" => named_folder("APPDATA").or_else(|| in_home("AppData/Roaming")),
        "macos" => in_home("Library/Application Support"),
        _ => config_folder(),
    }
}

fn named_folder(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(folder))
}

/// A full path to show to a person. On Windows, a canonical one would start with `\\?\`.
pub fn real_path(path: &Path) -> PathBuf {
    let full = if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() };
    full.unwrap_or_else(|_| path.to_owned())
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

/// Whether a file has hard links.
pub fn has_other_names(file: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(file) > 1;
    #[cfg(not(unix))]
    {
        let _ = file;
        false
    }
}
