//! Which config files apply to a command: the user's own, and a project's.
//!
//! A host starts `wrap`, `serve` and `hook` in whatever folder is open, so they take a folder's file only
//! if the user has trusted it. A typed command reads it in any case, but does not let it remove any history.

mod merge;
pub mod trust;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use toolsight_core::config::Config;

pub use self::merge::overlay_tools;
use self::trust::Trust;
use crate::input;
use crate::terminal::{count, remark};

/// The name of a project's config.
pub const PROJECT_FILE: &str = "toolsight.toml";

/// Who chose the working directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartedBy {
    User,
    Host,
}

/// A config file that has been checked.
#[derive(Debug)]
pub struct ConfigFile {
    pub config: Config,
    bytes: Vec<u8>,
    /// Whether the user wrote, named or trusted it.
    is_chosen: bool,
}

impl ConfigFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(path, input::read(Some(path))?)
    }

    pub fn parse(path: &Path, bytes: Vec<u8>) -> anyhow::Result<Self> {
        Ok(Self { config: Config::read(&path.to_string_lossy(), &bytes)?, bytes, is_chosen: true })
    }

    /// The working directory's file, as far as it may be used.
    pub fn of_folder(started_by: StartedBy) -> anyhow::Result<Option<Self>> {
        let (folder, path) = (Path::new("."), Path::new(PROJECT_FILE));
        if !exists(path) {
            return Ok(None);
        }
        let trust = Trust::of(folder)?;
        if started_by == StartedBy::Host {
            trust.warning(folder).into_iter().for_each(remark);
            return trust.into_copy().map(|bytes| Self::parse(path, bytes)).transpose();
        }
        let mut file = Self::read(path)?;
        if !matches!(&trust, Trust::Current(bytes) if *bytes == file.bytes) {
            file.is_chosen = false;
            let sets_limits = file.config.history != Default::default();
            file.config.history.only_extends = true;
            file.config.redact.mask_history = None;
            // A host's log is seldom read, so a person who may count on the rules hears of it here too.
            if !file.config.rules.is_empty() && io::stderr().is_terminal() {
                trust.warning(folder).into_iter().for_each(remark);
            }
            if sets_limits && io::stderr().is_terminal() {
                remark(format_args!(
                    "warning: [history] in {PROJECT_FILE} can lower a limit only after `toolsight trust`"
                ));
            }
        }
        Ok(Some(file))
    }

    /// The version of a folder's file that applies under a host.
    pub fn as_trusted(folder: &Path) -> anyhow::Result<Option<Self>> {
        let path = folder.join(PROJECT_FILE);
        let copy = exists(&path).then(|| Trust::of(folder)).transpose()?.and_then(Trust::into_copy);
        copy.map(|bytes| Self::parse(&path, bytes)).transpose()
    }

    /// What the file does, for someone who decides whether to trust it.
    pub fn summary(&self) -> String {
        let declared = self.config.declared_names().count();
        let parts = [
            (self.config.rules.len(), "rule"),
            (self.config.tools.len() - declared, "contract"),
            (declared, "declared tool"),
        ];
        let [rules, contracts, tools] = parts.map(|(number, thing)| count(number, thing));
        match self.config.servers.len() {
            0 => format!("{rules}, {contracts} and {tools}"),
            servers => format!("{rules}, {contracts}, {tools} and {}", count(servers, "server")),
        }
    }
}

/// A broken link is an error to report, not a reason to run without the rules.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The user's own config, if there is one.
pub fn user_file() -> Option<PathBuf> {
    Some(toolsight::os::config_folder()?.join("toolsight/config.toml")).filter(|path| exists(path))
}

/// The user's own config, with a project's laid over it.
pub fn with_users(project: Option<ConfigFile>) -> anyhow::Result<Config> {
    let user = user_file().as_deref().map(ConfigFile::read).transpose()?;
    match (user, project) {
        (Some(user), Some(project)) if user.bytes != project.bytes => merge::merge(user, project),
        (user, project) => Ok(user.or(project).map(|file| file.config).unwrap_or_default()),
    }
}

/// Why hosts that start us in this folder do not use its config as it stands, if they do not.
pub fn trust_problem(folder: &Path) -> Option<String> {
    let warning = exists(&folder.join(PROJECT_FILE)).then(|| Trust::of(folder).ok()?.warning(folder))??;
    Some(warning.trim_start_matches("warning: ").to_owned())
}
