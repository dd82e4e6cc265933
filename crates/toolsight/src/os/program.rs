//! Finds programs as a shell would.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tokio::process::Command;

/// The endings that Windows can start. `PATHEXT` also lists `.js` and others, which need an interpreter.
const STARTABLE: [&str; 4] = [".com", ".exe", ".bat", ".cmd"];

/// A command for a program that a user named. Windows by itself tries only `.exe`, and `npx` is `npx.cmd`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let program = program.as_ref();
    let found = if cfg!(windows) { find_program(program) } else { None };
    Command::new(found.as_deref().map_or(program, Path::as_os_str))
}

/// The file that a program's name or path stands for.
pub fn find_program(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let endings = if cfg!(windows) { startable_endings(env::var("PATHEXT").ok().as_deref()) } else { vec![] };
    search(Path::new(&program), env::split_paths(&env::var_os("PATH").unwrap_or_default()), &endings)
}

fn startable_endings(pathext: Option<&str>) -> Vec<&'static str> {
    let startable = |ending: &str| STARTABLE.into_iter().find(|it| it.eq_ignore_ascii_case(ending.trim()));
    let listed: Vec<_> = pathext.unwrap_or_default().split(';').filter_map(startable).collect();
    if listed.is_empty() { STARTABLE.to_vec() } else { listed }
}

/// Where there are endings, a file without one is no program: beside `npx.cmd` lies a shell script, `npx`.
fn search(program: &Path, folders: impl IntoIterator<Item = PathBuf>, endings: &[&str]) -> Option<PathBuf> {
    let name = program.as_os_str().to_string_lossy().to_ascii_lowercase();
    let is_complete = endings.is_empty() || STARTABLE.iter().any(|ending| name.ends_with(ending));
    let endings = if is_complete { &[""] } else { endings };
    let complete = |path: PathBuf| {
        let spell = |ending: &&str| OsString::from_iter([path.as_os_str(), OsStr::new(ending)]).into();
        endings.iter().map(spell).find(|file: &PathBuf| file.is_file())
    };
    if program.components().count() > 1 {
        return complete(program.to_owned());
    }
    // An empty entry would mean the working directory, whose files nobody has chosen to trust.
    let mut folders = folders.into_iter().filter(|folder| !folder.as_os_str().is_empty());
    folders.find_map(|folder| complete(folder.join(program)))
}

/// Whether a name that was not found begins with a program's, and so is a whole command in one word.
pub(crate) fn looks_like_command_line(name: &str) -> bool {
    name.split_once(' ').is_some_and(|(first, _)| find_program(first).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches the folders `a` and `b`, which hold these files. A program with a slash is a path in them.
    fn found(files: &[&str], program: &str, endings: &[&str]) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| root.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let program = if program.contains('/') { root.path().join(program) } else { program.into() };
        let file = search(&program, ["a", "b"].map(|folder| root.path().join(folder)), endings)?;
        Some(file.strip_prefix(root.path()).unwrap().to_str().unwrap().replace('\\', "/"))
    }

    #[test]
    fn the_batch_file_is_found_and_not_the_shell_script_beside_it() {
        let files = ["a/npx", "a/npx.ps1", "a/npx.cmd"];
        assert_eq!(found(&files, "npx", &STARTABLE).unwrap(), "a/npx.cmd");
        assert_eq!(found(&files, "a/npx", &STARTABLE).unwrap(), "a/npx.cmd");
        assert_eq!(found(&files, "npx", &[]).unwrap(), "a/npx");
    }

    #[test]
    fn folders_rank_before_endings() {
        assert_eq!(found(&["a/uv.cmd", "b/uv.exe"], "uv", &STARTABLE).unwrap(), "a/uv.cmd");
        assert_eq!(found(&["b/uv.cmd", "b/uv.exe"], "uv", &STARTABLE).unwrap(), "b/uv.exe");
    }

    #[test]
    fn only_a_startable_ending_completes_a_name() {
        assert_eq!(found(&["a/uv.CMD", "a/uv.CMD.exe"], "uv.CMD", &STARTABLE).unwrap(), "a/uv.CMD");
        assert_eq!(found(&["a/python3.12.exe"], "python3.12", &STARTABLE).unwrap(), "a/python3.12.exe");
        assert_eq!(found(&["a/uv.exe/file", "a/uv.js"], "uv", &STARTABLE), None);
    }

    #[test]
    fn pathext_sets_the_order() {
        assert_eq!(startable_endings(Some(".CMD;.JS;;.EXE")), [".cmd", ".exe"]);
        assert_eq!(startable_endings(None), STARTABLE);
    }
}
