//! A path to this program that works without our `PATH`, which a desktop app does not have.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, anyhow};
use toolsight::os::find_program;

use crate::Launcher;

pub fn own_path() -> anyhow::Result<String> {
    let program = Launcher::current().ok().and_then(Launcher::into_file);
    let program = program.context("cannot find my own path; give it with --program")?;
    // Package managers link a lasting name to a versioned folder, which the next upgrade deletes.
    let real = fs::canonicalize(&program)?;
    let links = [find_program("toolsight"), env::args_os().next().map(PathBuf::from)];
    let link = links
        .into_iter()
        .flatten()
        .find(|link| link.is_absolute() && fs::canonicalize(link).is_ok_and(|target| target == real));
    let path = link.unwrap_or(program).into_os_string().into_string();
    path.map_err(|path| anyhow!("my path, {}, is not Unicode; give another with --program", path.display()))
}
