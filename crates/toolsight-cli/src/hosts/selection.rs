//! Which config files a command works on.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};

use super::document::{Document, Syntax};
use super::hook_setting::HookSetting;
use super::host::Host;
use crate::text_file::TextFile;

#[derive(Debug, Args)]
pub struct Selection {
    /// Work on just this file; a change to it is made without asking
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    pub file: Option<PathBuf>,
    /// Only these hosts; with --file, the host that reads it
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    host: Vec<Host>,
    /// Also the shared configs of the project in this folder
    #[arg(long)]
    project: bool,
}

#[derive(Debug)]
pub struct Target {
    pub path: PathBuf,
    pub host: Host,
    /// Whether the hook is to be added here, even if the file has to be made.
    pub takes_hook: bool,
}

impl Target {
    pub fn heading(&self) -> String {
        format!("{}: {}", self.host.title(), self.path.display())
    }

    /// The folder of the project that shares this file.
    pub fn project_folder(&self) -> Option<PathBuf> {
        let path = std::path::absolute(&self.path).ok().filter(|it| !self.host.user_files().contains(it))?;
        let file = self.host.project_files().iter().find(|file| path.ends_with(file))?;
        path.ancestors().nth(Path::new(file).components().count()).map(Path::to_owned)
    }

    pub fn with_document<T>(&self, read: impl FnOnce(&Document<'_>) -> T) -> anyhow::Result<T> {
        let text = TextFile::read(&self.path)?.text;
        let syntax = Syntax::of(&self.path, text.as_deref());
        Ok(read(&Document::parse(text.as_deref().unwrap_or_default(), syntax)?))
    }
}

impl Selection {
    /// The files that may name servers, each once.
    pub fn targets(&self) -> anyhow::Result<Vec<Target>> {
        self.find(false, |_| false)
    }

    /// Those, the files that have the hook already, and with `hook` the places for a new one.
    pub fn install_targets(&self, hook: bool) -> anyhow::Result<Vec<Target>> {
        let targets = self.find(hook || self.file.is_none(), |setting| {
            setting.installed().is_some() || (hook && (!self.host.is_empty() || setting.is_default()))
        })?;
        ensure!(
            !hook || targets.iter().any(|target| target.takes_hook),
            "--hook is for claude-code, codex, gemini, opencode, cursor and copilot, in your home folder; add one to --host"
        );
        Ok(targets)
    }

    /// Each file that `install` may have changed or made.
    pub fn installed_targets(&self) -> anyhow::Result<Vec<Target>> {
        self.find(false, |_| true)
    }

    fn find(&self, hook: bool, wants: impl Fn(&HookSetting) -> bool) -> anyhow::Result<Vec<Target>> {
        if let Some(path) = &self.file {
            return Ok(vec![self.named_target(path, hook)?]);
        }
        let hosts = if self.host.is_empty() { Host::value_variants() } else { &self.host };
        let mut seen = HashSet::new();
        let mut targets = Vec::new();
        for &host in hosts {
            let hook_file =
                HookSetting::of(host).filter(|setting| wants(setting)).and_then(HookSetting::file);
            let shared = host.project_files().iter().filter(|_| self.project).map(PathBuf::from);
            for path in host.user_files().into_iter().chain(hook_file.clone()).chain(shared) {
                let takes_hook = hook && hook_file.as_ref() == Some(&path);
                let identity = fs::canonicalize(&path).unwrap_or(path.clone());
                if (takes_hook || path.exists()) && seen.insert(identity) {
                    targets.push(Target { path, host, takes_hook });
                }
            }
        }
        Ok(targets)
    }

    fn named_target(&self, path: &Path, takes_hook: bool) -> anyhow::Result<Target> {
        ensure!(self.host.len() <= 1, "one file has one host; give --host once with --file");
        let mut host = self.host.first().copied().unwrap_or_else(|| Host::of_file(path));
        if takes_hook {
            host = if host == Host::Unknown { HookSetting::host_of(path) } else { host };
            HookSetting::of(host)
                .with_context(|| format!("{} has no hooks", host.title()))?
                .check_name(path)?;
        } else {
            fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Target { path: path.to_owned(), host, takes_hook })
    }
}
