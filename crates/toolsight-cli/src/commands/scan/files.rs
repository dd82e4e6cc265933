//! Finds the files that may be transcripts.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::terminal;

/// The endings of the files that are read in a folder. Compressed ones are taken so that they are reported.
const ENDINGS: [&str; 8] =
    [".jsonl", ".json", ".ndjson", "opencode.db", ".jsonl.gz", ".json.gz", ".jsonl.zst", ".json.zst"];

/// The files that are named, and those in the named folders, or else the hosts' own.
pub fn find(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        match path == "-"
            || !path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir()
        {
            true => files.push(path.clone()),
            false => walk(path, &mut files),
        }
    }
    if paths.is_empty() {
        return of_hosts();
    }
    ensure!(!files.is_empty(), "there is no .json or .jsonl file in there; to read any other, name it");
    Ok(files)
}

fn of_hosts() -> anyhow::Result<Vec<PathBuf>> {
    let home = env::home_dir().unwrap_or_default();
    let moved = |variable, usual: &str| {
        env::var_os(variable).filter(|it| !it.is_empty()).map_or(home.join(usual), PathBuf::from)
    };
    let (claude, codex) =
        (moved("CLAUDE_CONFIG_DIR", ".claude").join("projects"), moved("CODEX_HOME", ".codex"));
    let gemini = moved("GEMINI_CLI_HOME", "").join(".gemini/tmp");
    let opencode = moved("XDG_DATA_HOME", ".local/share").join("opencode/opencode.db");
    let mut files = Vec::new();
    walk(&claude, &mut files);
    // Its other files are indexes and saved results.
    files.retain(|file| file.extension().is_some_and(|it| it == "jsonl"));
    let chats = gemini.read_dir().into_iter().flatten().flatten().map(|project| project.path().join("chats"));
    chats
        .chain([codex.join("sessions"), codex.join("archived_sessions")])
        .for_each(|folder| walk(&folder, &mut files));
    files.extend(opencode.is_file().then(|| opencode.clone()));
    let places =
        [&claude, &codex.join("sessions"), &gemini, &opencode].map(|it| it.display().to_string()).join(", ");
    ensure!(
        !files.is_empty(),
        "there are no transcripts in {places}; name a file or a folder: toolsight scan PATH"
    );
    Ok(files)
}

/// Links to folders are not followed, since they may lead in a circle.
fn walk(folder: &Path, files: &mut Vec<PathBuf>) {
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(_) if !folder.is_dir() => return,
        Err(error) => return terminal::remark(terminal::line(&format!("{}: {error}", folder.display()))),
    };
    for entry in entries.flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true if name == ".git" || name == "node_modules" => {}
            true => walk(&path, files),
            false => {
                files.extend((ENDINGS.iter().any(|it| name.ends_with(it)) && path.is_file()).then_some(path))
            }
        }
    }
}
