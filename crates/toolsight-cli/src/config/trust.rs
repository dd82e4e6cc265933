//! The projects' configs that the user has trusted.
//!
//! Trust is in a file's content at one place, as with direnv. It is kept as a copy, so that an edit neither
//! takes effect unasked nor switches off the rules that were trusted.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use toolsight::os;

use super::{ConfigFile, PROJECT_FILE};
use crate::terminal;

#[derive(Debug)]
pub(super) enum Trust {
    None,
    /// The file is as it was trusted.
    Current(Vec<u8>),
    /// It has changed since these bytes were.
    Outdated(Vec<u8>),
}

impl Trust {
    /// It reads no file that was never trusted, which may be a pipe or a device.
    pub fn of(folder: &Path) -> anyhow::Result<Self> {
        let Some(copy) = copy_path(folder).ok().filter(|copy| copy.is_file()) else { return Ok(Self::None) };
        let trusted = fs::read(&copy).with_context(|| format!("cannot read {}", copy.display()))?;
        let file = folder.join(PROJECT_FILE);
        let is_current = file.metadata().is_ok_and(|it| it.is_file() && it.len() == trusted.len() as u64)
            && fs::read(&file).is_ok_and(|bytes| bytes == trusted);
        Ok(if is_current { Self::Current(trusted) } else { Self::Outdated(trusted) })
    }

    pub fn into_copy(self) -> Option<Vec<u8>> {
        match self {
            Self::None => None,
            Self::Current(bytes) | Self::Outdated(bytes) => Some(bytes),
        }
    }

    pub fn warning(&self, folder: &Path) -> Option<String> {
        let problem = match self {
            Self::Current(_) => return None,
            Self::None => "is not trusted, so under a host its rules and contracts do not apply",
            Self::Outdated(_) => "has changed, and under a host the version that you trusted still applies",
        };
        let file = shown(folder);
        Some(format!("warning: {file} {problem}. Review it, and run `toolsight trust` in its folder"))
    }
}

/// The full path of a folder's config, for a message.
pub fn shown(folder: &Path) -> String {
    terminal::line(&os::real_path(folder).join(PROJECT_FILE).to_string_lossy())
}

/// Trusts this content in this folder.
pub fn grant(folder: &Path, file: &ConfigFile) -> anyhow::Result<()> {
    let copy = copy_path(folder)?;
    let draft = copy.with_extension(format!("{}.new", std::process::id()));
    let write = || {
        let mut written = os::open_private(&draft, OpenOptions::new().create(true).truncate(true))?;
        written.write_all(&file.bytes)?;
        written.sync_all()?;
        fs::rename(&draft, &copy)
    };
    write().with_context(|| format!("cannot write {}", copy.display()))
}

/// Returns whether the folder's config was trusted.
pub fn revoke(folder: &Path) -> anyhow::Result<bool> {
    let copy = copy_path(folder)?;
    match fs::remove_file(&copy) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("cannot remove {}", copy.display())),
    }
}

/// The copies lie in a tree that mirrors the real folders, where the user can look through them.
fn copy_path(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut path = os::data_folder().context("there is no home folder")?.join("toolsight/trusted");
    let folder = fs::canonicalize(folder).with_context(|| format!("cannot find {}", folder.display()))?;
    for component in folder.components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::Prefix(drive) => {
                path.push(drive.as_os_str().to_string_lossy().replace(['\\', '?', ':'], "_"));
            }
            _ => {}
        }
    }
    Ok(path.join(PROJECT_FILE))
}
