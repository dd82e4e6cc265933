//! A path to this program that works without our `PATH`, which a desktop app does not have.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, anyhow};
use toolsight::os::find_program;

pub fn own_path() -> anyhow::Result<String> {
    let running = env::current_exe().context("cannot find my own path; give it with --program")?;
    let program = if is_python(&running) { launcher()? } else { running };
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

fn is_python(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with("python") || name.starts_with("pypy")
}

/// The Python package runs us inside an interpreter, from a script that has our name.
fn launcher() -> anyhow::Result<PathBuf> {
    let scripts = env::args_os().map(PathBuf::from).filter(|word| word.components().count() > 1);
    let mut ours = scripts.filter(|script| script.file_stem().is_some_and(|stem| stem == "toolsight"));
    let script = ours.find_map(find_program).or_else(|| find_program("toolsight"));
    Ok(std::path::absolute(script.context("cannot find the toolsight script; give it with --program")?)?)
}
